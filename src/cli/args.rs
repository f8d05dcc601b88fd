//! The flags. Help, completions and the man page all come from these definitions.

use std::path::PathBuf;

use clap::{Args, Parser, ValueEnum};

use crate::finding::Severity;
use crate::report::Format;

/// Reviews the source of an MCP server without running it
#[derive(Debug, Parser)]
#[command(name = "mcp-review", version, after_help = EXIT_CODES)]
pub struct Cli {
    #[command(flatten)]
    pub review: ReviewArgs,
}

const EXIT_CODES: &str = "\
Exit codes:
  0  Reviewed, and the gate passed
  1  A finding at or above --fail-on
  2  Wrong usage, or the target could not be opened
  3  No MCP server was found, or code that it loads could not be analysed";

#[derive(Debug, Args)]
pub struct ReviewArgs {
    /// The server's folder, one of its files, or a saved tools/list result
    pub target: PathBuf,

    /// The format of the report
    #[arg(long, short)]
    pub format: Option<Format>,

    /// Write the report to a file, in the format that its extension names; may be repeated
    #[arg(long, short, value_name = "FILE")]
    pub output: Vec<PathBuf>,

    /// A minijinja template to use for the markdown report
    #[arg(long, value_name = "FILE")]
    pub template: Option<PathBuf>,

    /// On the terminal, also show minor findings, observations and every gap
    #[arg(long, short)]
    pub verbose: bool,

    /// Make no network request
    #[arg(long)]
    pub offline: bool,

    /// The server is local and single-user, and a person approves every call with its full
    /// arguments: lowers handler findings by one level
    #[arg(long)]
    pub approved_calls: bool,

    /// The least severity that fails the gate; a Candidate counts one level lower [default: high]
    #[arg(long, value_name = "SEVERITY")]
    pub fail_on: Option<Threshold>,

    /// Count Candidates at their full severity
    #[arg(long)]
    pub fail_on_candidates: bool,

    /// Pass even if code that the server loads could not be analysed
    #[arg(long)]
    pub allow_incomplete: bool,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub enum Threshold {
    Critical,
    #[default]
    High,
    Medium,
    Low,
    Never,
}

impl Threshold {
    pub fn severity(self) -> Option<Severity> {
        match self {
            Self::Critical => Some(Severity::Critical),
            Self::High => Some(Severity::High),
            Self::Medium => Some(Severity::Medium),
            Self::Low => Some(Severity::Low),
            Self::Never => None,
        }
    }
}
