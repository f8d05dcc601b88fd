//! The command line: turns flags into a review, a report and an exit code.

mod args;
mod history;
mod input;
mod lookups;
mod output;
mod several;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::error::Error;
use crate::load::Target;
use crate::report::{self, Style, terminal};
use crate::review::{self, Baseline, Gate, Outcome, Pin, Review};
use crate::{catalogue, review_target};
use args::{AnalysisArgs, Cli, Command, Common, ListFormat, ReviewArgs};
use output::Publisher;

const USAGE_ERROR: u8 = 2;

/// Runs the `mcp-review` command with these arguments, the program's name first.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    let cli = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            return ExitCode::from(if error.use_stderr() { USAGE_ERROR } else { 0 });
        }
    };
    match crate::with_deep_stacks(|| dispatch(&cli)) {
        Ok(outcome) => ExitCode::from(outcome as u8),
        Err(error) => {
            eprintln!("{:?}", miette::Report::new(error));
            ExitCode::from(USAGE_ERROR)
        }
    }
}

fn dispatch(cli: &Cli) -> Result<Outcome, Error> {
    let style = Style { width: output::width(None), ..Style::default() };
    let text = match &cli.command {
        None => return review(&cli.review),
        Some(Command::Diff { old, new, common }) => return diff(old, new, common),
        Some(Command::History(args)) => return history::run(args),
        Some(Command::Pin { target, output, analysis }) => {
            return pin(target, output.as_deref(), analysis);
        }
        Some(Command::Surface { target, verbose, format, analysis }) => {
            return surface(target, *format, Style { verbose: *verbose, ..style }, analysis);
        }
        Some(Command::DownloadOsv(args)) => lookups::download(args)?,
        Some(Command::Rules { format }) => {
            let mut rules: Vec<_> = catalogue::rules().iter().collect();
            rules.sort_by_key(|rule| &rule.id);
            match format {
                ListFormat::Terminal => terminal::rules(&rules, style),
                ListFormat::Markdown => report::markdown::rules(&rules)?,
                ListFormat::Json => report::json(&rules),
            }
        }
        Some(Command::Explain { rule }) => {
            terminal::explanation(catalogue::rule(rule).ok_or_else(|| unknown_rule(rule))?, style)
        }
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "mcp-review", &mut script);
            String::from_utf8_lossy(&script).into_owned()
        }
        Some(Command::Man) => {
            let mut page = Vec::new();
            let written = clap_mangen::Man::new(Cli::command()).render(&mut page);
            written.map_err(|error| Error::Write("the man page".into(), error))?;
            String::from_utf8_lossy(&page).into_owned()
        }
    };
    output::write(None, &text).map(|()| Outcome::Passed)
}

fn unknown_rule(id: &str) -> Error {
    let ids = catalogue::rules().iter().map(|rule| &rule.id);
    let likeness = |other: &str| strsim::jaro_winkler(id, other);
    let nearest = ids.max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    Error::UnknownRule(id.into(), nearest.cloned().unwrap_or_default())
}

fn review(args: &ReviewArgs) -> Result<Outcome, Error> {
    let [path] = args.targets.as_slice() else {
        if args.baseline.is_some() || args.since.is_some() || args.pinned.is_some() {
            return Err(Error::OneTargetOnly("each of --baseline, --since and --pinned"));
        }
        return several::run(&args.targets, &args.common);
    };
    let publisher = Publisher::new(&args.common)?;
    let baseline = args.baseline.as_ref().map(|it| input::parsed("baseline", it, Baseline::parse));
    let pin = args.pinned.as_ref().map(|path| input::parsed("pin", path, Pin::parse));
    let (baseline, pin) = (baseline.transpose()?, pin.transpose()?);

    let target = input::target(path, &args.common.analysis)?;
    let options = input::options(&args.common.analysis, Some(&target))?;
    let old = args.since.as_ref().map(|since| input::at_revision(path, since, since.clone()));
    let mut review = match old.transpose()? {
        Some(old) => compare(old, target, &options)?,
        None => review_target(target, &options)?,
    };
    if let Some(baseline) = baseline {
        baseline.mark(&mut review);
    }
    if let Some((pin, path)) = pin.zip(args.pinned.as_ref()) {
        pin.check(&path.to_string_lossy(), &mut review);
    }
    review.settle(&options);
    publisher.publish(&review, &options)
}

fn diff(old: &Path, new: &Path, common: &Common) -> Result<Outcome, Error> {
    let publisher = Publisher::new(common)?;
    let (old, new) = (input::target(old, &common.analysis)?, input::target(new, &common.analysis)?);
    let options = input::options(&common.analysis, Some(&new))?;
    publisher.publish(&compare(old, new, &options)?, &options)
}

fn compare(old: Target, new: Target, options: &crate::Options) -> Result<Review, Error> {
    let (old, new) = rayon::join(|| review_target(old, options), || review_target(new, options));
    review::timeline(vec![old?, new?], true, options).ok_or(Error::TooFewVersions(0))
}

/// For the commands that judge no finding, but still must not pass on what they could not see.
fn without_gate(target: &Path, args: &AnalysisArgs) -> Result<(Review, Outcome), Error> {
    let target = input::target(target, args)?;
    let options = input::options(args, Some(&target))?;
    // No finding is shown, so there is nothing to look up.
    let options = crate::Options { lookups: Default::default(), ..options };
    let review = review_target(target, &options)?;
    let allow_incomplete = options.config.allow_incomplete;
    let outcome =
        Gate { fail_on: None, fail_on_candidates: false, allow_incomplete }.judge(&review);
    Ok((review, outcome))
}

fn pin(target: &Path, file: Option<&Path>, args: &AnalysisArgs) -> Result<Outcome, Error> {
    let (review, outcome) = without_gate(target, args)?;
    if !review.servers.is_empty() {
        output::write(file, &Pin::of(&review).to_text())?;
    }
    eprint!("{}", report::render(&review, report::Format::Summary, Style::default())?);
    Ok(outcome)
}

fn surface(
    target: &Path,
    format: ListFormat,
    style: Style,
    args: &AnalysisArgs,
) -> Result<Outcome, Error> {
    let (review, outcome) = without_gate(target, args)?;
    let text = match format {
        ListFormat::Terminal => terminal::surface(&review, style),
        ListFormat::Markdown => report::markdown::surface(&review)?,
        ListFormat::Json => report::json(&serde_json::json!({
            "schema_version": review.schema_version,
            "servers": review.servers,
            "surface": review.surface,
            "unlisted": review.unlisted,
            "gaps": review.gaps,
        })),
    };
    output::write(None, &text).map(|()| outcome)
}
