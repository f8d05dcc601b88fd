//! One row of `rules/libraries/`: an API path and what it does. `docs/models.md` has the format.

use serde::Deserialize;

use super::api::Paths;
use super::{Builtin, FunctionOp, HttpModel, Protocol, Selector};
use crate::facts::{Dialect, ItemKind, TransportKind};
use crate::source::Family;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ModelFile {
    pub language: Family,
    pub models: Vec<Model>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "super::row::Row")]
pub struct Model {
    pub api: Paths,
    /// The path is another name for this one.
    pub alias: Option<String>,
    /// The alias is another library with the same calls, so reports keep the name that is imported.
    pub keeps_name: bool,
    /// A class with all of these methods is a bundled copy of this one.
    pub shape: Vec<String>,
    /// It is read as a property, and these roles apply to that read.
    pub property: bool,
    pub constant: Option<String>,
    /// The type of the call's result; `self` for a builder.
    pub returns: Option<String>,
    /// Where the result comes from, when it is new data.
    pub gives: Option<Gives>,
    /// The type of what it hands to a callback.
    pub hands: Option<String>,
    pub result: Option<Computation>,
    pub sink: Option<SinkModel>,
    pub keeps: Option<Keeps>,

    /// Requests through what is reached from here may leave from another machine.
    pub remote: bool,
    /// The connection that it opens takes one statement at a time, unless this option is set.
    pub stacks_if: Option<Selector>,
    /// With a value in this list the query is prepared, and so is one statement.
    pub prepared_by: Option<Selector>,
    /// The query is always prepared.
    pub prepared: bool,
    /// The transaction that it begins is read-only when this says so.
    pub read_only_if: Option<Selector>,
    /// In the query's string literals, a backslash escapes the next character.
    pub backslash_escapes: bool,
    /// It parses a query, as a check would. Such a row has no other role.
    pub parses_query: bool,

    /// It constructs a server of this SDK.
    pub server: Option<String>,
    pub register: Option<Register>,
    pub handles: Option<Handles>,
    /// The parameters that a registered handler is called with.
    pub takes: Vec<Takes>,
    /// The SDK checks arguments against the schema: always (`0`), or from this version on.
    pub validates: Option<String>,
    pub transport: Option<TransportKind>,
    /// Its request opens a client's connection to a remote MCP server.
    pub connects: bool,
    /// It is the process's standard input.
    pub standard_input: bool,
    pub lists: Option<Lists>,
    /// Its part in serving HTTP. Such a row has no other role, but may have a type.
    pub http: Option<Box<HttpModel>>,
}

/// A call that lists a folder.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lists {
    /// The folder, which may end in a glob.
    pub at: Selector,
    /// A glob below the folder.
    pub pattern: Option<Selector>,
    /// The glob matches at any depth.
    #[serde(default)]
    pub deep: bool,
    /// It gives whole paths, and not names.
    #[serde(default)]
    pub paths: bool,
    /// The type that wraps each of them; with `of_if`, only when that is given.
    pub of: Option<String>,
    pub of_if: Option<Selector>,
}

/// The characters that a sanitiser lets through, beyond those of its kind.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Keeps {
    pub characters: String,
    /// An argument that lists them instead.
    pub at: Option<Selector>,
    /// With this argument it keeps none.
    pub unless: Option<Selector>,
}

/// How a call's result comes from its arguments.
#[derive(Clone, Debug)]
pub enum Computation {
    Builtin(BuiltinModel),
    /// This method of a string or collection, called on `of` or else on the first argument.
    Method {
        name: String,
        of: Option<Selector>,
        with: Option<Selector>,
    },
    /// It calls this function at once, and returns its result.
    Calls {
        function: Selector,
        with: Option<Selector>,
    },
    /// The result is or wraps this value.
    Passes(Selector),
    /// Of this value, or else of the first argument.
    Clears(Clears, Option<Selector>),
}

#[derive(Clone, Debug)]
pub struct BuiltinModel {
    pub kind: Builtin,
    pub at: Option<Selector>,
    pub rest: Option<Selector>,
    pub with: Option<Selector>,
    /// For the builtin `matches`: the call is true when all of its text matches this.
    pub pattern: Option<String>,
    pub form: Option<Form>,
    /// For the builtin `platform`: its name for Windows, and then the others.
    pub platforms: Vec<String>,
}

/// Which of its forms a builtin has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Form {
    #[serde(alias = "base64url")]
    Base64,
    Hex,
    #[serde(rename = "HTML")]
    Html,
    Reordered,
    Item,
    Call,
    Class,
    Factory,
    Yaml,
    Toml,
    Snake,
    Kebab,
    Camel,
}

#[derive(Clone, Debug)]
pub struct SinkModel {
    pub kind: SinkKind,
    pub at: Option<Selector>,
    /// The rest of a process's command line; the base of a request's URL; a file's content.
    pub rest: Option<Selector>,
    /// When this is true, a process is run by a shell; for `open`, the mode.
    pub mode: Option<Selector>,
    /// The environment of a process.
    pub env: Option<Selector>,
    /// The sink is safe when this argument is given and not false.
    pub unless: Option<Selector>,
    /// The values of `unless` that make nothing safe.
    pub except: Vec<String>,
    /// From this version of the library on, it is safe when `unless` is not given.
    pub safe_from: Option<[u64; 3]>,
    /// It runs nothing until its result is used.
    pub compiles: bool,
    /// It mostly takes the library's own objects, and is a sink only for text.
    pub only_text: bool,
    /// A command that is one string is split into words, with no shell.
    pub splits: bool,
    /// The sink is safe when it is the base of a class that has this method.
    pub unless_defined: Option<String>,
    /// The sink is dangerous only when this argument is given and not false.
    pub only_if: Option<Selector>,
    /// The process can be given as a tagged template.
    pub template: bool,
    /// The process runs in a container.
    pub isolated: bool,
    /// The words that a binding puts at the start of its command.
    pub program: Vec<String>,
    pub dialect: Option<Dialect>,
    pub follows_redirects: bool,
}

impl Model {
    pub fn sink_kind(&self) -> Option<SinkKind> {
        self.sink.as_ref().map(|it| it.kind)
    }

    pub fn builtin(&self) -> Option<Builtin> {
        if let Some(Computation::Builtin(it)) = &self.result { Some(it.kind) } else { None }
    }

    pub fn passed(&self) -> Option<&Selector> {
        match &self.result {
            Some(Computation::Passes(value) | Computation::Clears(_, Some(value))) => Some(value),
            _ => None,
        }
    }

    pub fn clears(&self) -> Option<Clears> {
        if let Some(Computation::Clears(clears, _)) = self.result { Some(clears) } else { None }
    }

    /// Whether it makes or fills a server, or loads code that may.
    pub fn serves(&self) -> bool {
        self.registers()
            || matches!(
                self.builtin(),
                Some(
                    Builtin::Function(FunctionOp::Require | FunctionOp::ImportModule)
                        | Builtin::Protocol(Protocol::Run)
                )
            )
    }

    pub fn registers(&self) -> bool {
        self.server.is_some()
            || self.register.is_some()
            || self.handles.is_some()
            || self.transport.is_some()
    }

    /// Whether a call can be taken never to throw.
    pub fn is_harmless(&self) -> bool {
        matches!(self.sink_kind(), Some(SinkKind::Log | SinkKind::Stdout))
            || matches!(self.gives, Some(Gives::Error | Gives::Clock))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SinkKind {
    Shell,
    Process,
    Read,
    Write,
    Delete,
    /// Reads or writes, as `mode` says.
    Open,
    /// Asks about a file without opening it.
    Probe,
    /// Unpacks an archive without confining its entries.
    Extract,
    Request,
    /// Sends data to a service whose address the call does not name.
    Send,
    Query,
    /// A document store's filter, where an object can hold operators.
    Filter,
    Code,
    /// A template that can call only what its engine was configured with, or the methods of `rest`.
    Template,
    Deserialize,
    Regex,
    /// Feeds a process, which may be an interpreter.
    Stdin,
    /// Starts a command that was made earlier, or gives it the words in `at`.
    Start,
    /// Puts `rest` in a file, which an interpreter may run later.
    Content,
    Log,
    Stdout,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Gives {
    /// Nothing of its arguments.
    Plain,
    /// Nothing of its arguments, and of a type that only the caller knows.
    Unknown,
    /// Never null.
    Error,
    /// A normalised path that the caller does not choose.
    Folder,
    Network,
    File,
    Database,
    Process,
    Clock,
    Random,
    /// Random, and never empty.
    Token,
    CommandLine,
    ClientIdentity,
    /// The name of any environment variable.
    VariableName,
    StackTrace,
    /// Further input from the client, such as an elicitation reply.
    ClientInput,
    Headers,
    /// The entries of an archive that the input chose.
    ArchiveEntries,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Clears {
    /// A number, a digest or a member of a fixed set.
    Everything,
    Shell,
    Sql,
    Regex,
    UrlComponent,
    /// Only letters, digits and a few harmless marks are left, as in a slug or in base64.
    Symbols,
    /// Quotes and angle brackets became HTML's entities.
    Markup,
    /// A bare file name.
    Folders,
    Path,
    Host,
    /// A complete string literal.
    Literal,
    /// Undoes earlier checks, as decoding does.
    Nothing,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Register {
    pub kind: ItemKind,
    /// The server, when it is not the receiver.
    pub on: Option<Selector>,
    /// An object with the name, description, schema and annotations under their usual keys.
    pub definition: Option<Selector>,
    pub name: Option<Selector>,
    pub description: Option<Selector>,
    pub uri: Option<Selector>,
    pub handler: Option<Selector>,
    /// Registers each element of this list; the other selectors see the element as `0`.
    pub each: Option<Selector>,
    /// The same for the values of this mapping; they see the key as `1`.
    pub each_named: Option<Selector>,
    /// The optional middle arguments are told apart by their type.
    #[serde(default)]
    pub overloaded: bool,
    /// A function that returns a library's wrapper; the other selectors see the wrapper's arguments.
    pub factory: Option<Selector>,
    /// An application, each route of which is registered; they see its function as `0`.
    pub routes: Option<Selector>,
    /// The method that this decorator of the SDK calls to register, which a subclass may override.
    pub through: Option<String>,
    /// The API is a class, and each subclass is registered; they see an instance as `0`.
    #[serde(default)]
    pub subclasses: bool,
    /// The handler is a decorated method, which is called on an instance of its class.
    #[serde(default)]
    pub method: bool,
}

/// A low-level request handler.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Handles {
    /// A protocol method such as `tools/call`. When absent, the first argument names it.
    pub method: Option<String>,
    pub handler: Selector,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Takes {
    Context,
    Request,
    Params,
    /// The name or URI and the arguments in one struct, which has them under other names too.
    Call,
    /// The tool's or prompt's name, or the resource's URI.
    Subject,
    Arguments,
    /// The arguments, but only when there is a schema.
    ArgumentsIfSchema,
    /// The arguments, after a context if the handler has two parameters.
    LastArguments,
    /// One parameter for each argument, by name.
    Signature,
}
