//! Every failure that ends a run with exit code 2, each with its advice.

use std::io;
use std::path::PathBuf;

use miette::Diagnostic;

#[derive(Debug, thiserror::Error, Diagnostic)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot open the target {}", .0.display())]
    #[diagnostic(help("name the server's folder, one of its files, or a saved tools/list result"))]
    Open(PathBuf, #[source] io::Error),

    #[error("cannot read {}", .0.display())]
    Read(PathBuf, #[source] io::Error),

    #[error("cannot write {}", .0.display())]
    Write(PathBuf, #[source] io::Error),

    #[error("cannot tell a format from the name {}", .0.display())]
    #[diagnostic(help("end the name in .md, .json, .sarif or .txt, or pass --format"))]
    UnknownExtension(PathBuf),

    #[error("--approved-calls does not apply: `{0}` only serves HTTP")]
    #[diagnostic(help("whoever can reach the port can call its tools without anyone's approval"))]
    ApprovedCallsOverHttp(String),

    #[error("cannot render the template")]
    #[diagnostic(help("a template sees the fields of the JSON report"))]
    Template(#[from] minijinja::Error),

    #[error("cannot start the analysis threads: {0}")]
    Threads(String),
}
