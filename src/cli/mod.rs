//! The command line: turns flags into a review, a report and an exit code.

mod args;
mod output;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;

use crate::error::Error;
use crate::report::{Format, Style};
use crate::review::{Gate, Outcome};
use crate::{Options, report};
use args::{Cli, ReviewArgs};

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
    match crate::with_deep_stacks(|| review(&cli.review)) {
        Ok(outcome) => ExitCode::from(outcome as u8),
        Err(error) => {
            eprintln!("{:?}", miette::Report::new(error));
            ExitCode::from(USAGE_ERROR)
        }
    }
}

fn review(args: &ReviewArgs) -> Result<Outcome, Error> {
    let template = args.template.as_deref().map(output::read).transpose()?;
    let implied = (template.is_some() && args.output.is_empty()).then_some(Format::Markdown);
    let destinations = output::destinations(args.format.or(implied), &args.output)?;
    let review =
        crate::review_path(&args.target, &Options { approved_calls: args.approved_calls })?;
    for destination in destinations {
        let file = destination.file.as_deref();
        let style = Style {
            width: output::width(file),
            verbose: args.verbose,
            template: template.as_deref(),
        };
        output::write(file, &report::render(&review, destination.format, style)?)?;
    }
    let gate = Gate {
        fail_on: args.fail_on.unwrap_or_default().severity(),
        fail_on_candidates: args.fail_on_candidates,
        allow_incomplete: args.allow_incomplete,
    };
    Ok(gate.judge(&review))
}
