//! The command line: turns flags into a review, a report and an exit code.

mod args;
mod clients;
mod console;
mod files;
mod gated;
mod history;
mod input;
mod lookups;
mod output;
mod progress;
mod protection;
mod several;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::CommandFactory;

use crate::catalogue;
use crate::config::Threshold;
use crate::error::Error;
use crate::options::Options;
use crate::own_output::Kind;
use crate::pipeline::review_target;
use crate::report::{self, Style, terminal};
use crate::review::{Outcome, Pin, Review};
use args::{AnalysisArgs, Cli, Command, Common, ListFormat, ReviewArgs};
use output::Publisher;
use protection::{Inputs, Output};

const USAGE_ERROR: u8 = 2;

/// Runs the `mcp-review` command with these arguments, the program's name first.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    let cli = match Cli::read(&Vec::from_iter(arguments)) {
        Ok(cli) => cli,
        Err(mistake) if mistake.use_stderr() => {
            console::say(&crate::load::remote::without_credentials(&mistake.to_string()));
            return ExitCode::from(USAGE_ERROR);
        }
        Err(help) => {
            let _ = help.print();
            return ExitCode::SUCCESS;
        }
    };
    match crate::threads::with_deep_stacks(|| dispatch(&cli)) {
        Ok(outcome) => ExitCode::from(outcome as u8),
        Err(error) => {
            console::fail(&error);
            ExitCode::from(USAGE_ERROR)
        }
    }
}

fn dispatch(cli: &Cli) -> Result<Outcome, Error> {
    let style = Style { width: output::width(None), ..Style::default() };
    let text = match &cli.command {
        None => return review(&cli.review),
        Some(Command::Diff { old, new, common }) => return diff(old, new, common),
        Some(Command::Installed(common)) => return clients::installed(common),
        Some(Command::History(args)) => return history::run(args),
        Some(Command::Pin { target, output, allow_incomplete, analysis }) => {
            return pin(target, output.as_deref(), *allow_incomplete, analysis);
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
    console::print(&text).map(|()| Outcome::Passed)
}

fn unknown_rule(id: &str) -> Error {
    let ids = catalogue::rules().iter().map(|rule| &rule.id);
    let likeness = |other: &str| strsim::jaro_winkler(id, other);
    let nearest = ids.max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    Error::UnknownRule(id.into(), nearest.cloned().unwrap_or_default())
}

fn review(args: &ReviewArgs) -> Result<Outcome, Error> {
    if let Some(outcome) = clients::named(args) {
        return outcome;
    }
    let targets = args.targets.iter().map(|it| &**it).collect();
    let files = vec![("baseline", args.baseline.as_ref()), ("pin", args.pinned.as_ref())];
    let publisher = Publisher::new(&args.common, Inputs { targets, files })?;
    match &args.targets[..] {
        [path] => gated::review(path, args)
            .and_then(|(review, options)| publisher.publish(review, &options)),
        _ if args.baseline.is_some() || args.pinned.is_some() => {
            Err(Error::OneTargetOnly("each of --baseline and --pinned"))
        }
        _ => several::run(args, &publisher),
    }
}

fn diff(old: &Path, new: &Path, common: &Common) -> Result<Outcome, Error> {
    let publisher =
        Publisher::new(common, Inputs { targets: vec![old, new], ..Inputs::default() })?;
    [old, new].iter().try_for_each(|it| clients::refuse(it, "this command"))?;
    let (old, new) = (input::target(old, &common.analysis)?, input::target(new, &common.analysis)?);
    let options = input::gated_options(common, &new)?;
    let mut review = gated::compare(old, new, &options)?;
    // Whoever compares two versions is choosing between them, so the decision is always told.
    review.gate.earlier_decision = None;
    publisher.publish(review, &options)
}

/// For the commands that judge no finding, but still must not pass on what they could not see.
fn without_gate(
    target: &Path,
    args: &AnalysisArgs,
    adjust: impl FnOnce(&mut Options),
) -> Result<Review, Error> {
    clients::refuse(target, "this command")?;
    let target = input::target(target, args)?;
    let mut options = input::options(args, Some(&target))?;
    // No finding is shown, so there is nothing to look up.
    (options.lookups, options.config.fail_on) = (Default::default(), Some(Threshold::Never));
    options.skips_trials = true;
    adjust(&mut options);
    review_target(target, &options)
}

fn pin(
    target: &Path,
    file: Option<&Path>,
    allow_incomplete: bool,
    args: &AnalysisArgs,
) -> Result<Outcome, Error> {
    let file = file.filter(|it| *it != "-");
    let inputs = Inputs { targets: vec![target], files: vec![("config", args.config.as_ref())] };
    let outputs =
        Vec::from_iter(file.map(|path| Output { path, kind: Kind::Pin, is_custom: false }));
    inputs.check(&outputs)?;
    let review = without_gate(target, args, |options| {
        options.compares = true;
        options.config.allow_incomplete |= allow_incomplete;
    })?;
    inputs.check_read(&outputs, &[&review])?;
    let holds_pin =
        |path: &Path| !files::is_stream(path) && path.metadata().is_ok_and(|it| it.len() > 0);
    match file {
        Some(path) if review.gate.outcome == Outcome::Incomplete && holds_pin(path) => {
            let why = review.gaps.first().map_or("", |gap| &gap.reason);
            console::say(&format!(
                "{} was kept, since this review is incomplete: {why}. --allow-incomplete replaces it.",
                path.display()
            ));
        }
        _ if review.servers.is_empty() => {}
        Some(path) => files::write_all(&[(path, Pin::of(&review).to_text())])?,
        None => console::print(&Pin::of(&review).to_text())?,
    }
    console::say(&report::render(&review, report::Format::Summary, Style::default())?);
    Ok(review.gate.outcome)
}

fn surface(
    target: &Path,
    format: ListFormat,
    style: Style,
    args: &AnalysisArgs,
) -> Result<Outcome, Error> {
    let review = without_gate(target, args, |_| {})?;
    let text = match format {
        ListFormat::Terminal => terminal::surface(&review, style),
        ListFormat::Markdown => report::markdown::surface(&review)?,
        ListFormat::Json => report::json(&serde_json::json!({
            "schema_version": review.schema_version,
            "servers": review.servers,
            "surface": review.surface,
            "unlisted": review.unlisted,
            "tool_list": review.tool_list,
            "gaps": review.gaps,
        })),
    };
    console::print(&text).map(|()| review.gate.outcome)
}
