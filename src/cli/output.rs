//! Where reports go: standard output, or files.

use std::io;
use std::path::Path;

use clap::ValueEnum;

use super::args::Common;
use super::protection::{Inputs, Output};
use super::{console, files, input};
use crate::error::Error;
use crate::options::Options;
use crate::own_output::Kind;
use crate::report::{self, Format, Style};
use crate::review::{self, Baseline, Outcome, Review};
use crate::severity::Severity;

/// Made before the analysis, so that a mistake in a flag costs no waiting.
pub struct Publisher<'a> {
    args: &'a Common,
    /// No file means standard output.
    destinations: Vec<(Format, Option<&'a Path>)>,
    template: Option<String>,
    inputs: Inputs<'a>,
}

impl<'a> Publisher<'a> {
    pub fn new(args: &'a Common, mut inputs: Inputs<'a>) -> Result<Self, Error> {
        let template = args.template.as_deref().map(super::input::text).transpose()?;
        let default = match (args.client, &template) {
            (Some(_), _) => Format::Policy,
            (None, Some(_)) => Format::Markdown,
            (None, None) => Format::Terminal,
        };
        let mut destinations = Vec::new();
        for output in &args.output {
            let named = output.to_str().and_then(|text| {
                let (format, file) = text.split_once('=')?;
                Some((Format::from_str(format, true).ok()?, Path::new(file)))
            });
            let file = Some(named.map_or(&**output, |(_, file)| file)).filter(|it| *it != "-");
            let inferred = file.map_or(args.format.or(Some(default)), Format::of_file);
            // `--format` decides for a single file, and where an extension names no format.
            let format = match (named, args.output.len()) {
                (Some((format, _)), _) => Some(format),
                (None, 1) => args.format.or(inferred),
                (None, _) => inferred.or(args.format),
            };
            let format = format.ok_or_else(|| Error::UnknownExtension(output.clone()))?;
            destinations.push((format, file));
        }
        if destinations.is_empty() {
            destinations.push((args.format.unwrap_or(default), None));
        }
        inputs.files.push(("config", args.analysis.config.as_ref()));
        inputs.files.push(("template", args.template.as_ref()));
        let publisher = Self { args, destinations, template, inputs };
        if args.client.is_some() && !publisher.writes(Format::Policy) {
            return Err(Error::ClientWithoutPolicy);
        }
        publisher.inputs.check(&publisher.outputs())?;
        Ok(publisher)
    }

    fn outputs(&self) -> Vec<Output<'a>> {
        let output = |&(format, file): &(Format, Option<&'a Path>)| {
            let is_custom = format == Format::Markdown && self.template.is_some();
            Some(Output { path: file?, kind: Kind::Report, is_custom })
        };
        self.destinations.iter().filter_map(output).collect()
    }

    pub fn writes(&self, format: Format) -> bool {
        self.destinations.iter().any(|(own, _)| *own == format)
    }

    /// Writes every report, and gives the gate's outcome.
    pub fn publish(mut self, mut review: Review, options: &Options) -> Result<Outcome, Error> {
        review.notes.extend(review::idle_acceptances(&[&review], options));
        let is_empty = review.lacks_surface()
            || review.all_findings().all(|it| it.severity < Severity::Medium);
        if is_empty && review.is_incomplete(&options.config) {
            self.spare_baselines(&review);
        }
        self.write_all(&[&review], |format, style| report::render(&review, format, style))?;
        Ok(review.gate.outcome)
    }

    /// Any JSON report may be someone's baseline, which would then know nothing.
    fn spare_baselines(&mut self, review: &Review) {
        let holds_baseline = |path: &&Path| {
            let saved =
                path.is_file().then(|| input::parsed("baseline", path, Baseline::parse).ok());
            saved.flatten().is_some_and(|it| it.has_findings()) && !files::is_stream(path)
        };
        let why = review.gaps.first().map_or("", |gap| &gap.reason);
        self.destinations.retain(|(format, file)| {
            let Some(path) = file.filter(|_| *format == Format::Json).filter(holds_baseline) else { return true };
            console::say(&format!(
                "{} was kept: it may be a baseline, and this review is incomplete and found next to nothing ({why}). Remove the file to have it written.",
                path.display()
            ));
            false
        });
    }

    pub fn write_all(
        &self,
        reviews: &[&Review],
        render: impl Fn(Format, Style) -> Result<String, Error>,
    ) -> Result<(), Error> {
        self.inputs.check_read(&self.outputs(), reviews)?;
        let (mut for_files, mut printed) = (Vec::new(), String::new());
        for &(format, file) in &self.destinations {
            let template = self.template.as_deref();
            let client = self.args.client.unwrap_or_default();
            let style = Style { width: width(file), verbose: self.args.verbose, template, client };
            let text = render(format, style)?;
            if format == Format::Patch && text.is_empty() {
                console::say("No finding has a mechanical patch, so there is nothing to apply.");
            }
            match file {
                Some(path) => for_files.push((path, text)),
                None => printed += &text,
            }
        }
        files::write_all(&for_files)?;
        if for_files.len() == self.destinations.len() {
            console::say(&render(Format::Summary, Style::default())?);
        }
        console::print(&printed)
    }
}

/// Wide terminals get a little more, but long lines are hard to read.
pub fn width(file: Option<&Path>) -> usize {
    let terminal = terminal_size::terminal_size_of(io::stdout()).filter(|_| file.is_none());
    terminal.map_or(80, |(width, _)| usize::from(width.0).clamp(60, 110))
}
