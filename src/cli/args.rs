//! The flags. Help, completions and the man page all come from these definitions.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::config::Threshold;
use crate::launch::Launch;
use crate::report::{Client, Format};

/// Reviews the source of an MCP server without running it
#[derive(Debug, Parser)]
#[command(name = "mcp-review", version, after_help = AFTER_HELP, arg_required_else_help = true)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,

    #[command(flatten)]
    pub review: ReviewArgs,
}

const AFTER_HELP: &str = "\
Words after the target and `--` are the server's own arguments: it is reviewed as it runs with them.

Exit codes:
  0  Reviewed, and the gate passed
  1  A finding at or above --fail-on
  2  Wrong usage, or the target could not be opened
  3  No MCP server was found, or code that it loads could not be analysed";

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Review the servers in the clients' configs on this machine and in this folder
    Installed(Common),
    /// Compare two versions, and fail on a rug pull or a new finding
    Diff {
        /// Any target; PATH@REF reads a git revision without a checkout
        old: PathBuf,
        /// Any target
        new: PathBuf,
        #[command(flatten)]
        common: Common,
    },
    /// Compare each version with the one before, and fail on a rug pull anywhere
    History(HistoryArgs),
    /// Record the approved surface, powers and defaults, for --pinned
    Pin {
        /// Any target
        target: PathBuf,
        /// Where to write the pin [default: standard output]
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
        /// Pin it even if code that the server loads could not be analysed
        #[arg(long)]
        allow_incomplete: bool,
        #[command(flatten)]
        analysis: AnalysisArgs,
    },
    /// Print only the tools, resources and prompts, and what each can do
    Surface {
        /// Any target
        target: PathBuf,
        /// Also print descriptions
        #[arg(long, short)]
        verbose: bool,
        /// The format of the table
        #[arg(long, short, default_value = "terminal")]
        format: ListFormat,
        #[command(flatten)]
        analysis: AnalysisArgs,
    },
    /// Download OSV's database, for --osv-db
    DownloadOsv(super::lookups::DownloadArgs),
    /// List the rules
    Rules {
        /// The format of the list
        #[arg(long, short, default_value = "terminal")]
        format: ListFormat,
    },
    /// Say why a rule matters, with a vulnerable and a safe example
    Explain {
        /// An id that `rules` lists
        rule: String,
    },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum ListFormat {
    Terminal,
    Markdown,
    Json,
}

#[derive(Debug, Args)]
pub struct ReviewArgs {
    /// A client's config, a folder, a source file, a saved tools/list result, an archive, npm:NAME[@VERSION],
    /// pypi:NAME[==VERSION] or a git URL; several give a table that compares them
    #[arg(required = true, value_name = "TARGET")]
    pub targets: Vec<PathBuf>,

    #[command(flatten)]
    pub common: Common,

    /// Fail only on findings that this earlier JSON report lacks
    #[arg(long, value_name = "REPORT.json", help_heading = GATE)]
    pub baseline: Option<PathBuf>,

    /// Fail only on what is new since the merge base with this git revision, and on rug pulls
    #[arg(long, value_name = "GIT_REF", help_heading = GATE)]
    pub since: Option<String>,

    /// Also fail when the server has drifted from this pin
    #[arg(long, value_name = "FILE", help_heading = GATE)]
    pub pinned: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub struct HistoryArgs {
    /// A git repository or a folder in one, a git URL, npm:NAME or pypi:NAME
    pub target: PathBuf,

    /// Only the latest N versions
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..))]
    pub last: Option<u32>,

    /// Only the versions whose names match, for a repository that tags several packages
    #[arg(long, value_name = "GLOB")]
    pub tags: Option<globset::Glob>,

    #[command(flatten)]
    pub common: Common,
}

const REPORT: &str = "Report";
const ANALYSIS: &str = "Analysis";
const GATE: &str = "Gate";

/// The flags of every command that ends in a report and a gate.
#[derive(Debug, Args)]
pub struct Common {
    /// The format of the report [default: terminal]
    #[arg(long, short, help_heading = REPORT)]
    pub format: Option<Format>,

    /// Write the report to a file, in the format that its extension names, or as FORMAT=FILE;
    /// `-` is standard output; may be repeated
    #[arg(long, short, value_name = "FILE", help_heading = REPORT)]
    pub output: Vec<PathBuf>,

    /// The client that the policy is for; implies --format policy [default: claude-code]
    #[arg(long, help_heading = REPORT)]
    pub client: Option<Client>,

    /// A minijinja template to use for the markdown report
    #[arg(long, value_name = "FILE", help_heading = REPORT)]
    pub template: Option<PathBuf>,

    /// On the terminal, also show minor findings, observations and every gap
    #[arg(long, short, help_heading = REPORT)]
    pub verbose: bool,

    #[command(flatten)]
    pub analysis: AnalysisArgs,

    /// The least severity that fails the gate; a Candidate counts one level lower [default: high]
    #[arg(long, value_name = "SEVERITY", help_heading = GATE)]
    pub fail_on: Option<Threshold>,

    /// Count Candidates at their full severity
    #[arg(long, help_heading = GATE)]
    pub fail_on_candidates: bool,

    /// Pass even if code that the server loads could not be analysed
    #[arg(long, help_heading = GATE)]
    pub allow_incomplete: bool,
}

#[derive(Debug, Args)]
pub struct AnalysisArgs {
    /// A TOML file of thresholds, accepted findings, rules and library models
    #[arg(long, value_name = "FILE", help_heading = ANALYSIS)]
    pub config: Option<PathBuf>,

    /// Obey the target's own mcp-review.toml and suppression comments
    #[arg(long, help_heading = ANALYSIS)]
    pub trust_target: bool,

    /// The server is local and single-user, and a person approves every call with its full
    /// arguments: lowers handler findings by one level
    #[arg(long, help_heading = ANALYSIS)]
    pub approved_calls: bool,

    /// Review the server as it runs with this variable set; may be repeated
    #[arg(long = "env", value_name = "NAME=VALUE", value_parser = assignment, help_heading = ANALYSIS)]
    pub environment: Vec<(String, String)>,

    /// Multiply the limits on a review's work and memory by this [default: 1]
    #[arg(long, value_name = "FACTOR", value_parser = factor, help_heading = ANALYSIS)]
    pub budget: Option<f64>,

    /// What follows `--`.
    #[arg(skip)]
    pub arguments: Vec<String>,

    #[command(flatten)]
    pub network: super::lookups::LookupArgs,
}

impl AnalysisArgs {
    pub fn launch(&self) -> Option<Launch> {
        let mut launch = Launch::default();
        self.environment.iter().for_each(|(name, value)| launch.set(name, value));
        self.arguments.iter().for_each(|argument| launch.push(argument));
        (launch != Launch::default()).then_some(launch)
    }
}

fn factor(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|it| *it > 0.0 && *it <= 1000.0)
        .ok_or("expected a number above 0, up to 1000")
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let parts = text.split_once('=').filter(|(name, _)| !name.is_empty());
    let (name, value) = parts.ok_or("write NAME=VALUE; for a secret, any value will do")?;
    Ok((name.into(), value.into()))
}

impl Cli {
    /// A `--` that comes before the target only ends our own flags.
    pub fn read(words: &[OsString]) -> Result<Self, clap::Error> {
        let end = words.iter().position(|word| word == "--");
        let split = end
            .and_then(|end| Some((Self::try_parse_from(&words[..end]).ok()?, &words[end + 1..])));
        if let Some((mut cli, theirs)) = split
            && let Some(analysis) = cli.analysis()
        {
            analysis.arguments = theirs.iter().map(|word| word.to_string_lossy().into()).collect();
            return Ok(cli);
        }
        Self::try_parse_from(words)
    }

    fn analysis(&mut self) -> Option<&mut AnalysisArgs> {
        match &mut self.command {
            None => Some(&mut self.review.common.analysis),
            Some(Command::Diff { common, .. } | Command::History(HistoryArgs { common, .. })) => {
                Some(&mut common.analysis)
            }
            Some(Command::Installed(common)) => Some(&mut common.analysis),
            Some(Command::Pin { analysis, .. } | Command::Surface { analysis, .. }) => {
                Some(analysis)
            }
            Some(_) => None,
        }
    }
}
