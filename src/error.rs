//! Every failure that ends a run with exit code 2, each with its advice.

use std::io;
use std::path::PathBuf;

use miette::Diagnostic;

#[derive(Debug, thiserror::Error, Diagnostic)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot open the target {}", .0.display())]
    #[diagnostic(help(
        "a target is a folder, a file, an archive, npm:NAME, pypi:NAME or a git URL"
    ))]
    Open(PathBuf, #[source] io::Error),

    #[error("not every target could be reviewed:\n{0}")]
    NotAllReviewed(String),

    #[error("{0} takes one target")]
    OneTargetOnly(&'static str),

    #[error("--client is for the policy: pass --format policy, or --output policy=FILE")]
    ClientWithoutPolicy,

    #[error("{0} is for one server, not for a client's config")]
    #[diagnostic(help("name the server's folder or package as the target"))]
    NotForClientConfig(&'static str),

    #[error("cannot download the {0} advisories")]
    Download(&'static str, #[source] io::Error),

    #[error("cannot read {}", .0.display())]
    Read(PathBuf, #[source] io::Error),

    #[error("cannot write {}", .0.display())]
    Write(PathBuf, #[source] io::Error),

    #[error("will not write {}: it is {}", .0.display(), .1)]
    Overwrite(PathBuf, String, #[help] &'static str),

    #[error("cannot tell a format from the name {}", .0.display())]
    #[diagnostic(help("end the name in .md, .json, .sarif, .html or .txt, or write FORMAT=FILE"))]
    UnknownExtension(PathBuf),

    #[error("--approved-calls does not apply: `{0}` only serves HTTP")]
    #[diagnostic(help("whoever can reach the port can call its tools without anyone's approval"))]
    ApprovedCallsOverHttp(String),

    #[error("cannot render the template")]
    #[diagnostic(help("a template sees the fields of the JSON report"))]
    Template(#[from] minijinja::Error),

    #[error("cannot use the {kind} {}: {problem}", path.display())]
    Invalid { kind: &'static str, path: PathBuf, problem: String },

    #[error("cannot read the git history of {}: {}", .0.display(), .1)]
    Git(PathBuf, String),

    #[error("the repository has no revision `{0}`")]
    UnknownRevision(String, #[help] &'static str),

    #[error("a history needs two versions, and {0} were found")]
    #[diagnostic(help(
        "versions are git tags: run `git fetch --tags origin`, or compare two commits with \
         `mcp-review diff PATH@OLD PATH@NEW`"
    ))]
    TooFewVersions(usize),

    #[error("there is no rule `{0}`")]
    #[diagnostic(help("the nearest is `{1}`, and `mcp-review rules` lists them all"))]
    UnknownRule(String, String),

    #[error("cannot start the analysis threads: {0}")]
    Threads(String),
}
