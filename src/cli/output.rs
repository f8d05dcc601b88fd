//! Where reports go: standard output, or files that are replaced whole or not at all.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use clap::ValueEnum;

use super::args::Common;
use crate::Options;
use crate::error::Error;
use crate::report::{self, Format, Style};
use crate::review::{Gate, Outcome, Review};

/// Made before the analysis, so that a mistake in a flag costs no waiting.
pub struct Publisher<'a> {
    args: &'a Common,
    /// No file means standard output.
    destinations: Vec<(Format, Option<&'a Path>)>,
    template: Option<String>,
}

impl<'a> Publisher<'a> {
    pub fn new(args: &'a Common) -> Result<Self, Error> {
        let template = args.template.as_deref().map(super::input::text).transpose()?;
        let default = if template.is_some() { Format::Markdown } else { Format::Terminal };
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
            destinations
                .push((format.ok_or_else(|| Error::UnknownExtension(output.clone()))?, file));
        }
        if destinations.is_empty() {
            destinations.push((args.format.unwrap_or(default), None));
        }
        Ok(Self { args, destinations, template })
    }

    pub fn writes(&self, format: Format) -> bool {
        self.destinations.iter().any(|(own, _)| *own == format)
    }

    /// Writes every report, and applies the gate.
    pub fn publish(&self, review: &Review, options: &Options) -> Result<Outcome, Error> {
        self.write_all(|format, style| report::render(review, format, style))?;
        Ok(self.judge(review, options))
    }

    pub fn write_all(
        &self,
        render: impl Fn(Format, Style) -> Result<String, Error>,
    ) -> Result<(), Error> {
        for &(format, file) in &self.destinations {
            let template = self.template.as_deref();
            let style = Style { width: width(file), verbose: self.args.verbose, template };
            write(file, &render(format, style)?)?;
        }
        if self.destinations.iter().all(|(_, file)| file.is_some()) {
            eprint!("{}", render(Format::Summary, Style::default())?);
        }
        Ok(())
    }

    /// A flag wins over the config.
    pub fn judge(&self, review: &Review, options: &Options) -> Outcome {
        let (args, config) = (self.args, &options.config);
        let gate = Gate {
            fail_on: args.fail_on.or(config.fail_on).unwrap_or_default().severity(),
            fail_on_candidates: args.fail_on_candidates || config.fail_on_candidates,
            allow_incomplete: args.allow_incomplete || config.allow_incomplete,
        };
        gate.judge(review)
    }
}

/// Wide terminals get a little more, but long lines are hard to read.
pub fn width(file: Option<&Path>) -> usize {
    let terminal = terminal_size::terminal_size_of(io::stdout()).filter(|_| file.is_none());
    terminal.map_or(80, |(width, _)| usize::from(width.0).clamp(60, 110))
}

/// Colour is kept only for a terminal that wants it.
pub fn write(file: Option<&Path>, text: &str) -> Result<(), Error> {
    match file {
        Some(path) => {
            let plain = anstream::adapter::strip_str(text).to_string();
            replace(path, &plain).map_err(|error| Error::Write(path.into(), error))
        }
        None => match anstream::stdout().lock().write_all(text.as_bytes()) {
            // A reader such as `head` has seen all that it wants.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(Error::Write("standard output".into(), error))
            }
            _ => Ok(()),
        },
    }
}

fn replace(path: &Path, text: &str) -> io::Result<()> {
    // A device or a pipe cannot be renamed over.
    if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return fs::write(path, text);
    }
    let mut temporary = path.as_os_str().to_owned();
    temporary.push(format!(".{}.tmp", std::process::id()));
    let mut file = fs::File::create_new(&temporary)?;
    let written = file.write_all(text.as_bytes());
    drop(file);
    written.and_then(|()| fs::rename(&temporary, path)).inspect_err(|_| {
        let _ = fs::remove_file(&temporary);
    })
}
