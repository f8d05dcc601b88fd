//! Standard output and standard error. A reader that has gone away is no failure of either.

use std::io::{self, Write};

use miette::{Diagnostic, MietteDiagnostic};

use crate::error::Error;
use crate::review::{defuse, scrubbed};

/// For a report, whose format has made its text safe. Colour is kept only for a terminal that wants it.
pub fn print(report: &str) -> Result<(), Error> {
    match anstream::stdout().lock().write_all(report.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::Write("standard output".into(), error))
        }
        _ => Ok(()),
    }
}

/// All else that we say goes through here.
pub fn say(line: &str) {
    write_error(&format!("{}\n", scrubbed(line.trim_end())));
}

/// Each part is scrubbed before the layout can wrap a secret over two lines.
pub fn fail(error: &Error) {
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |it| it.source());
    let mut messages: Vec<String> = causes.map(|it| scrubbed(&it.to_string())).collect();
    let mut innermost = MietteDiagnostic::new(messages.pop().unwrap_or_default());
    innermost.help = error.help().map(|help| scrubbed(&help.to_string()));
    let report =
        messages.into_iter().rev().fold(miette::Report::new(innermost), miette::Report::wrap_err);
    write_error(&format!("{report:?}\n"));
}

fn write_error(text: &str) {
    let _ = io::stderr().write_all(defuse(text).as_bytes());
}
