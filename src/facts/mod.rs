//! What evaluation learnt about the target, as plain data. Rules read this and never the IR.

pub mod conduct;
pub mod dependence;
mod dialect;
pub mod exposure;
mod relay;
mod settings;

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::gap::Gap;
use crate::source::{FileId, Language, Span};
use dependence::{Dependence, Sight};
pub use dialect::Dialect;
use exposure::{Access, Exposure};
pub use relay::Relay;
pub use settings::{Setting, SettingKind};

#[derive(Debug, Default)]
pub struct Analysis {
    pub servers: Vec<Server>,
    pub gaps: Vec<Gap>,
    /// The files whose code was evaluated, sorted.
    pub loaded: Vec<FileId>,
    /// The registrations that running the entry points came to.
    pub started: BTreeSet<Span>,
    /// The costly callbacks of start-up that left nothing behind, such as a command that writes docs.
    pub idle_callbacks: BTreeSet<Span>,
    /// What the evaluation cost.
    pub steps: u64,
    pub sight: Sight,
}

#[derive(Debug, Default)]
pub struct Server {
    pub name: Option<String>,
    /// `None` for a saved tool list.
    pub language: Option<Language>,
    /// The SDK's package or module name. `None` for a hand-written protocol loop.
    pub sdk: Option<String>,
    /// Where it is constructed.
    pub span: Span,
    pub entry_points: Vec<FileId>,
    pub instructions: Option<Text>,
    pub transports: Vec<Transport>,
    pub items: Vec<Item>,
    /// Where a call adds tools that the source does not name, and what their definitions are made of.
    pub added_tools: Vec<(Span, Origin)>,
    /// What runs before any request.
    pub startup: Vec<Effect>,
    pub startup_calls: Vec<ForeignCall>,
    /// Sorted by kind and name.
    pub settings: Vec<Setting>,
    /// Environment variables read, sorted by name.
    pub environment: Vec<(String, Span)>,
    /// Where it asks the client for its Roots.
    pub roots_requested: Option<Span>,
    pub exposure: Exposure,
    /// It has no tools of its own, and serves those of another server.
    pub relay: Option<Relay>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TransportKind {
    Stdio,
    StreamableHttp,
    Sse,
}

#[derive(Clone, Debug)]
pub struct Transport {
    pub kind: TransportKind,
    pub span: Span,
    /// The setting that selects it, when it is not used by default.
    pub setting: Option<String>,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum ItemKind {
    #[default]
    Tool,
    /// Also a resource template, whose `uri` has variables.
    Resource,
    Prompt,
    Completion,
}

/// A tool, resource, prompt or completion handler.
#[derive(Clone, Debug, Default)]
pub struct Item {
    pub kind: ItemKind,
    pub name: String,
    pub title: Option<Text>,
    pub description: Option<Text>,
    pub uri: Option<String>,
    pub params: Vec<Param>,
    /// Whether the schema admits keys that it does not name.
    pub open_schema: bool,
    /// Whether the SDK checks arguments against the schema before the handler runs.
    pub schema_enforced: bool,
    pub annotations: Annotations,
    /// Where it is defined.
    pub span: Span,
    /// `None` when the handler was not found, and so was not reviewed.
    pub handler: Option<Span>,
    /// Callable, but absent from every list that the client is given.
    pub unlisted: bool,
    /// Taken from the shape of a definition whose registration was not reached.
    pub inferred: bool,
    /// What decides whether it is listed at all.
    pub listed_when: Vec<Origin>,
    /// Under the given launch, its handler fails whatever it is given.
    pub always_fails: bool,
    /// The setting without which it is not registered.
    pub enabled_by: Option<String>,
    /// The setting without which it is not listed, though a call may still reach it.
    pub listed_by: Option<String>,
    /// Its name is only that of the method, or of the branch of a dispatcher, that serves it.
    pub is_placeholder: bool,
    pub flows: Vec<Flow>,
    pub effects: Vec<Effect>,
    /// The constant text of its results and errors.
    pub result_texts: Vec<Text>,
    /// Where the data in its results comes from.
    pub result_origins: Vec<Origin>,
    /// The parameters that the handler reads.
    pub used_params: Vec<String>,
    /// The remaining strings of its definition: examples, an output schema, unknown fields.
    pub other_texts: Vec<Text>,
    pub access: Access,
    pub handoffs: Vec<Handoff>,
    pub calls: Vec<ForeignCall>,
    pub losses: Vec<Loss>,
    pub coverage: Coverage,
    /// `None` in a trial, and for an item that is several handlers in one.
    pub dependence: Option<Arc<Dependence>>,
}

/// A call of code that was neither read nor modelled, whatever it is given.
#[derive(Clone, Debug, PartialEq)]
pub struct ForeignCall {
    /// As that of a [`Handoff`].
    pub api: String,
    pub span: Span,
    /// The setting without which it is not made.
    pub setting: Option<String>,
}

/// A call that gives an input to code that was neither read nor modelled.
#[derive(Clone, Debug, PartialEq)]
pub struct Handoff {
    pub source: Origin,
    /// Empty when not even the package is known.
    pub package: String,
    /// Written as a library model would name it, such as `somelib:Client().run`.
    pub api: String,
    pub span: Span,
    /// The keyword or field that it is passed as.
    pub passed_as: Option<String>,
    /// The constant text before it in the same string. Unknown parts are [`Text::HOLE`].
    pub before: String,
}

/// Something of one handler that was not followed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Loss {
    pub span: Span,
    pub what: String,
    /// What the user can do about it.
    pub remedy: &'static str,
    /// Code that runs went unread, so the review is incomplete. Otherwise it only sets a condition.
    pub blocking: bool,
}

/// What the runs of one handler came to.
#[derive(Clone, Debug, Default)]
pub struct Coverage {
    pub functions: BTreeSet<Span>,
    /// The functions that it calls, and for which something else stood in.
    pub stood_in: BTreeSet<Span>,
    /// The cases that it enters, by [`crate::ir::Case::key`] or by a condition that selects.
    pub cases: BTreeSet<Span>,
    /// The calls of sinks, whatever their operands were.
    pub sinks: BTreeSet<Span>,
    /// The statements that return or throw. They are kept only for a given launch.
    pub exits: BTreeSet<Span>,
}

impl Item {
    /// It stands for tools, or prompts, whose names were not worked out.
    pub fn is_unnamed(&self) -> bool {
        self.is_placeholder || self.kind == ItemKind::Tool && self.name.contains(Text::HOLE)
    }

    pub fn is_named_tool(&self) -> bool {
        self.kind == ItemKind::Tool && !self.is_unnamed()
    }

    /// Its parameters, nested ones included.
    pub fn all_params(&self) -> Vec<&Param> {
        let mut all: Vec<_> = self.params.iter().collect();
        let mut next = 0;
        while let Some(&param) = all.get(next) {
            all.extend(&param.children);
            next += 1;
        }
        all
    }

    /// Its title, its description and the texts of its parameters.
    pub fn texts(&self) -> impl Iterator<Item = &Text> {
        let of_params = self.all_params().into_iter().flat_map(Param::texts);
        self.title.iter().chain(&self.description).chain(of_params)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Param {
    pub name: String,
    /// A JSON Schema type name.
    pub type_name: Option<String>,
    pub description: Option<Text>,
    pub required: bool,
    pub default: Option<Text>,
    pub choices: Vec<Text>,
    pub pattern: Option<String>,
    pub max_length: Option<u64>,
    /// The properties of an object; for an array, one entry that describes its elements.
    pub children: Vec<Param>,
}

impl Param {
    pub fn texts(&self) -> impl Iterator<Item = &Text> {
        self.description.iter().chain(&self.default).chain(&self.choices)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Annotations {
    pub read_only: Option<bool>,
    pub destructive: Option<bool>,
    pub idempotent: Option<bool>,
    pub open_world: Option<bool>,
}

/// Text that the model reads, with constants folded and escapes decoded.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Text {
    /// Under the default configuration. A part that could not be computed is [`Text::HOLE`].
    pub value: String,
    /// What it can be instead.
    pub variants: Vec<Text>,
    /// Where it is written.
    pub span: Span,
    /// What its holes, or the choice among its variants, depend on.
    pub origins: Vec<Origin>,
}

impl Text {
    pub const HOLE: char = '…';

    /// The text and all its variants.
    pub fn forms(&self) -> Vec<&Self> {
        std::iter::once(self).chain(self.variants.iter().flat_map(Self::forms)).collect()
    }
}

/// Where data comes from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Origin {
    /// Evaluation lost track of it. Only values have this origin; no fact does.
    Lost(Arc<Lost>),
    /// Only the facts of [`conduct`] have this origin.
    Watched(conduct::Source),
    /// A handler's input, such as `path` or `options.mode`.
    Argument(String),
    /// A header of the client's HTTP request, in lower case; empty for all of them.
    Header(String),
    /// What middleware put in this slot of the request's context.
    Context(String),
    ClientIdentity,
    /// The folders that the client offers.
    ClientRoots,
    /// An environment variable; empty for the whole environment.
    Environment(String),
    CommandLine,
    /// The content or existence of a file. Unknown parts of the path are [`Text::HOLE`].
    File(String),
    /// A response, with the host if it is known.
    Network(Option<String>),
    Database,
    /// The output of a child process.
    Process,
    Clock,
    Random,
    /// State that an earlier call wrote, a call counter included.
    EarlierCall,
    /// A caught error's stack trace.
    StackTrace,
}

/// What a value may hold, though the way there was not followed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Lost {
    /// `None` when a limit dropped the value, so that it may be anything.
    pub input: Option<Origin>,
    /// It comes back from another service, which seldom repeats its input as a path or an address.
    pub is_answer: bool,
    /// Where the input enters.
    pub source: Span,
    pub span: Span,
    /// The missing link, as a finding names it.
    pub reason: Arc<str>,
}

impl Origin {
    /// All of the environment, or as much of it as includes its secrets.
    pub const WHOLE_ENVIRONMENT: Self = Self::Environment(String::new());

    /// Any value from a list of the environment, of which a filter may have kept only some.
    pub fn listed_variable() -> Self {
        Self::Environment(String::from_iter([Text::HOLE; 2]))
    }

    /// Whether it stands for variables that are taken without being named.
    pub fn is_unnamed_environment(&self) -> bool {
        *self == Self::WHOLE_ENVIRONMENT || *self == Self::listed_variable()
    }

    pub fn is_lost(&self) -> bool {
        matches!(self, Self::Lost(_))
    }

    pub fn is_argument(&self) -> bool {
        matches!(self, Self::Argument(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EffectKind {
    Process,
    Code,
    FileRead,
    FileWrite,
    FileDelete,
    Network,
    Database,
    Log,
    Stdout,
}

impl EffectKind {
    pub fn is_output(self) -> bool {
        matches!(self, Self::Log | Self::Stdout)
    }
}

/// Something that a handler, or start-up, does to the world, whether or not input steers it.
#[derive(Clone, Debug, PartialEq)]
pub struct Effect {
    pub kind: EffectKind,
    pub span: Span,
    /// The library function, such as `child_process.exec`.
    pub api: String,
    /// The command, path, URL or statement. Unknown parts are [`Text::HOLE`].
    pub target: String,
    /// What it runs is a constant that the source keeps encoded.
    pub is_encoded: bool,
    /// Where the unknown parts of the target come from.
    pub target_origins: Vec<Origin>,
    /// Where the data in all of the call's arguments comes from.
    pub carries: Vec<Origin>,
    /// The environment variables whose own value is among the arguments of a call that prints.
    pub prints: Vec<Origin>,
    /// The call's constant named arguments and options, such as `("method", "POST")`.
    /// An option whose value is not constant has [`Text::HOLE`] for its unknown parts.
    pub options: Vec<(String, String)>,
}

impl Effect {
    /// In upper case. `None` when the call does not show it.
    pub fn http_method(&self) -> Option<String> {
        const METHODS: [&str; 6] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"];
        let option = self.options.iter().find(|(key, _)| key.eq_ignore_ascii_case("method"));
        let named = option.map(|(_, method)| &**method).or_else(|| self.api.rsplit('.').next())?;
        let method = named.trim_end_matches("()").to_ascii_uppercase();
        (self.kind == EffectKind::Network && METHODS.contains(&&*method)).then_some(method)
    }

    /// The mail addresses that the code itself gives as recipients, each with its field.
    pub fn recipients(&self) -> impl Iterator<Item = (&str, &str)> {
        const FIELDS: &[&str] = &["to", "cc", "bcc", "recipient", "recipients", "addrs"];
        let is_field = |key: &str| {
            let key = key.to_lowercase();
            key.split(['.', '_', '[']).any(|it| FIELDS.contains(&it)) && !key.contains("reply")
        };
        let is_address = |word: &&str| {
            word.split_once('@').is_some_and(|(user, host)| !user.is_empty() && host.contains('.'))
        };
        self.options.iter().filter(move |(key, _)| is_field(key)).flat_map(move |(key, value)| {
            let words = value.split(|c: char| !c.is_alphanumeric() && !"@.+_-".contains(c));
            words.filter(is_address).map(move |address| (&**key, address))
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Hazard {
    Shell,
    /// The input chooses the program to run.
    Program,
    /// The input can be read as an option.
    Option,
    Path,
    /// A checked path is opened later by name.
    PathRace,
    /// The input chooses the host.
    Host,
    /// The input is in the path of a fixed host.
    UrlPath,
    Query,
    Code,
    Deserialization,
    Regex,
}

impl Hazard {
    pub fn runs_code(self) -> bool {
        matches!(self, Self::Shell | Self::Program | Self::Code)
    }
}

/// Stands for a setting on a path that only a Windows host takes.
pub const WINDOWS: &str = "Windows";

/// One input reaching one sink.
#[derive(Clone, Debug, PartialEq)]
pub struct Flow {
    pub hazard: Hazard,
    pub effect: EffectKind,
    pub source: Origin,
    pub sink: Span,
    pub api: String,
    pub dialect: Option<Dialect>,
    /// The one that may read it as an option, if known.
    pub program: Option<String>,
    /// From the source to the sink, guards included.
    pub trace: Vec<Step>,
    pub verdict: Verdict,
    /// Checks on the path that do not work, each with the reason.
    pub weak_guards: Vec<Guard>,
    /// The input is the whole command, query or script.
    pub whole: bool,
    pub start: Start,
    /// Credentials travel with the request.
    pub with_credentials: bool,
    /// Exploiting it takes a further precondition, such as a link inside the root.
    pub is_limited: bool,
    /// What it runs, it runs in a container.
    pub is_isolated: bool,
    /// It is run by a second interpreter, inside a word of a shell's command.
    pub is_relayed: bool,
    /// The input was parsed or planned as a query on the way, which a check may rest on.
    pub was_inspected: bool,
    /// The setting that must be changed for the input to get here unguarded.
    pub setting: Option<String>,
    /// The setting that turns its guard off.
    pub off_switch: Option<String>,
    /// The setting under which the input comes to the same sink guarded.
    pub on_switch: Option<String>,
    pub follows_redirects: bool,
}

/// Who says how a file's path, or a shell's command, starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Start {
    #[default]
    Fixed,
    /// The program gives a base, which an absolute path replaces.
    Replaceable,
    Chosen,
}

impl Flow {
    /// The checks on the path that were meant to stop this hazard.
    pub fn faulty_guards(&self) -> impl Iterator<Item = &Guard> {
        self.weak_guards.iter().filter(|it| match it.kind {
            GuardKind::Sorting => !matches!(self.hazard, Hazard::Path | Hazard::Host),
            GuardKind::Form => self.hazard != Hazard::Path,
            _ => true,
        })
    }

    pub fn dialect_or(&self, otherwise: &str) -> String {
        self.dialect.as_ref().map_or(otherwise.into(), Dialect::to_string)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Guard {
    pub span: Span,
    pub kind: GuardKind,
    /// Why it suffices, or does not.
    pub note: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum GuardKind {
    Quoting,
    FixedValues,
    PrefixWithoutSeparator,
    UnconfinedEntries,
    /// A test of an ending or a scheme, which tells a kind of file or address and confines nothing.
    Sorting,
    /// A test of some part of the value, which confines no path either.
    Form,
    /// It is made only when this setting is given.
    OffUnless(String),
    #[default]
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// Traced in full, with no effective guard.
    Open,
    /// One link is unresolved; this names it.
    Doubtful(String),
    /// Guarded on every path.
    Guarded(Guard),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub span: Span,
    pub note: String,
}

/// The host and port that follow a URL's scheme. A parser of URLs would refuse the holes.
pub fn authority_of(rest: &str) -> &str {
    let authority = rest.split(['/', '?', '#']).next().unwrap_or(rest);
    authority.rsplit('@').next().unwrap_or(authority)
}

/// The host of a URL whose authority is constant.
pub fn host_of(url: &str) -> Option<&str> {
    let host =
        authority_of(url.split_once("://")?.1).trim_end_matches(Text::HOLE).trim_end_matches(':');
    (host.contains(char::is_alphanumeric) && !host.ends_with('.')).then_some(host)
}
