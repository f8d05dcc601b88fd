//! One row of `rules/libraries/`: an API path and what it does. `docs/models.md` has the format.

use serde::Deserialize;

use super::Selector;
use super::api::Paths;
use crate::eval::http::HttpModel;
use crate::facts::{ItemKind, TransportKind};
use crate::source::Language;

/// Languages that share their libraries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Family {
    #[serde(alias = "typescript")]
    JavaScript,
    Python,
    Go,
}

impl Family {
    pub const ALL: [Self; 3] = [Self::JavaScript, Self::Python, Self::Go];

    pub fn of(language: Language) -> Self {
        match language {
            Language::TypeScript | Language::JavaScript => Self::JavaScript,
            Language::Python => Self::Python,
            Language::Go => Self::Go,
        }
    }

    pub(super) fn folder(self) -> &'static str {
        match self {
            Self::JavaScript => "javascript",
            Self::Python => "python",
            Self::Go => "go",
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ModelFile {
    pub language: Family,
    pub models: Vec<Model>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Model {
    pub api: Paths,
    /// The path is another name for this one.
    pub alias: Option<String>,
    /// A class with all of these methods is a bundled copy of this one.
    #[serde(default)]
    pub shape: Vec<String>,
    /// The type of the call's result; `self` for a builder.
    pub returns: Option<String>,
    /// The value that the result is or wraps.
    pub passes: Option<Selector>,
    pub clears: Option<Clears>,
    /// Where the result comes from, when it is new data.
    pub gives: Option<Gives>,
    /// It is read as a property, and these roles apply to that read.
    #[serde(default)]
    pub property: bool,
    /// The process can be given as a tagged template.
    #[serde(default)]
    pub template: bool,
    pub constant: Option<String>,
    /// For the builtin `matches`: the call is true when all of its text matches this.
    pub pattern: Option<String>,
    pub builtin: Option<Builtin>,
    /// The same as this method of a string or collection, called on the first argument.
    pub method: Option<String>,
    /// A function that it calls at once, with the arguments in `with`, and whose result it returns.
    pub calls: Option<Selector>,
    pub with: Option<Selector>,
    /// The type of what it hands to a callback.
    pub hands: Option<String>,

    pub sink: Option<SinkKind>,
    /// The argument that the sink or builtin acts on.
    pub at: Option<Selector>,
    /// The rest of a process's command line; the base of a request's URL; a setting's default.
    pub rest: Option<Selector>,
    /// When this is true, a process is run by a shell; for `open`, the mode.
    pub mode: Option<Selector>,
    /// The environment of a process.
    pub env: Option<Selector>,
    /// The sink is safe when this argument is given and not false.
    pub unless: Option<Selector>,
    /// The sink is safe when it is the base of a class that has this method.
    pub unless_defined: Option<String>,
    /// The sink is dangerous only when this argument is given and not false.
    pub only_if: Option<Selector>,
    /// The program that a binding runs, or the language of a query or script.
    pub dialect: Option<String>,
    /// A request follows redirects unless told not to. Defaults to true.
    pub redirects: Option<bool>,
    /// Requests through what is reached from here may leave from another machine.
    #[serde(default)]
    pub remote: bool,
    /// The process runs in a container.
    #[serde(default)]
    pub isolated: bool,
    /// The connection that it opens takes one statement at a time, unless this option is set.
    pub stacks_if: Option<Selector>,
    /// With a value in this list the query is prepared, and so is one statement.
    pub prepared_by: Option<Selector>,
    /// It parses a query, as a check would. Such a row has no other role.
    #[serde(default)]
    pub parses_query: bool,

    /// It constructs a server of this SDK.
    pub server: Option<String>,
    pub register: Option<Register>,
    pub handles: Option<Handles>,
    /// The parameters that a registered handler is called with.
    #[serde(default)]
    pub takes: Vec<Takes>,
    /// The SDK checks arguments against the schema: always (`0`), or from this version on.
    pub validates: Option<String>,
    pub transport: Option<TransportKind>,
    /// Its part in serving HTTP. Such a row has no other role, but may have a type.
    pub http: Option<Box<HttpModel>>,
}

impl Model {
    /// Whether it makes or fills a server, or loads code that may.
    pub fn serves(&self) -> bool {
        self.registers()
            || matches!(self.builtin, Some(Builtin::Require | Builtin::ImportModule | Builtin::Run))
    }

    pub fn registers(&self) -> bool {
        self.server.is_some()
            || self.register.is_some()
            || self.handles.is_some()
            || self.transport.is_some()
    }

    /// Whether a call can be taken never to throw.
    pub fn is_harmless(&self) -> bool {
        matches!(self.sink, Some(SinkKind::Log | SinkKind::Stdout))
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
    /// The optional middle arguments are told apart by their type.
    #[serde(default)]
    pub overloaded: bool,
    /// A function that returns a library's wrapper; the other selectors see the wrapper's arguments.
    pub factory: Option<Selector>,
    /// An application, each route of which is registered; they see its function as `0`.
    pub routes: Option<Selector>,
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

/// Behaviour that needs control flow or string shapes, and so is written in Rust.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Builtin {
    // Disguises
    /// Decodes its argument; `dialect` is `base64` or `hex` where that can be done for a constant.
    Unpack,
    /// Node's `Buffer.from`, whose second argument may name an encoding.
    Bytes,
    /// Text from character codes.
    Characters,
    Prototype,
    /// For the row of `module:[]`, the member that a key which is not known selects.
    ComputedCall,
    LoadNative,
    LoadByPath,
    SearchPath,
    // Modules and functions
    Require,
    CreateRequire,
    ImportModule,
    Submodules,
    DefaultExport,
    ExportAll,
    ExportGetters,
    Awaiter,
    Partial,
    Promise,
    Race,
    Settled,
    Later,
    Exit,
    Wraps,
    Getter,
    StaticMethod,
    ClassMethod,
    ContextManager,
    Super,
    ReflectCall,
    Docstring,
    FunctionName,
    CallNamed,
    /// Throws its argument, as a rejection or a panic does.
    Throw,
    /// What a Go panic was given.
    Recover,
    Proxy,
    /// Calls its first argument with the second and a list of the rest, as a proxy's trap is called.
    ApplyTrap,
    /// Reads the member that `at` names from its argument; `dialect` is `item` or `call` for those.
    Accessor,
    /// A copy of its first argument, with the fields that its keywords give.
    CopyWith,
    Locals,
    SetEnvironment,
    // Dependency injection
    /// Binds the token in `at` to `rest`, which is a `dialect`: `value`, `class` or `factory`.
    Provide,
    Resolve,
    ResolveAll,
    // Objects and collections
    GetAttribute,
    SetAttribute,
    HasAttribute,
    DefineProperty,
    Assign,
    IsInstance,
    IsList,
    IsFunction,
    TypeOf,
    Length,
    List,
    Dict,
    Map,
    Record,
    Make,
    Append,
    Copy,
    Globals,
    Members,
    Enumerate,
    Zip,
    Next,
    Any,
    All,
    Apply,
    Keep,
    // Text
    String,
    Number,
    LeadingNumber,
    Arithmetic,
    Boolean,
    IsNumber,
    IsNotNumber,
    Printf,
    PrintTo,
    Concat,
    Dedent,
    Serialize,
    Parse,
    Decode,
    Buffer,
    ShellJoin,
    Regex,
    RegexMethod,
    Replacer,
    /// Writes `rest` to the writer in `at`.
    Write,
    /// Fills the template in `at` from `rest`, and returns the text or writes it to `with`.
    Render,
    // Tests of the text in `at`
    Matches,
    /// Whether it matches the glob in `rest`.
    Glob,
    /// How often it holds `rest`.
    Count,
    /// Zero when it equals `rest`.
    Compare,
    // Paths and URLs
    PathJoin,
    PathConcat,
    PathResolve,
    PathReal,
    PathNormalise,
    PathParent,
    PathExtension,
    PathSplitExtension,
    PathSplit,
    PathParts,
    PathRelative,
    PathCommon,
    PathAssertInside,
    PathIsInside,
    PathIsAbsolute,
    PathIsLocal,
    PathExists,
    Url,
    UrlJoin,
    UrlHost,
    UrlScheme,
    UrlPart,
    UrlFromParts,
    QueryString,
    Consume,
    Attach,
    /// Stores its last argument in a holder of one value, or with no argument reads that value.
    Cell,
    /// Changes a client or connection for the calls that follow.
    Configure,
    /// Asks the database whether a prepared statement only reads.
    IsReadOnly,
    PinHost,
    ResolveHost,
    IsAddress,
    /// The list of a command's words.
    CommandArguments,
    // Settings
    /// Sets the variable in `0` to `rest`, or without `rest` all those of a mapping.
    SetVariables,
    Environment,
    EnvironmentVariable,
    LookupVariable,
    Option,
    OptionTable,
    ParsedOptions,
    Platform,
    // Schemas and servers
    Validate,
    TryValidate,
    /// Decodes into a Go struct, and checks the `enum` tags of its fields.
    ValidateInto,
    /// The tools that a Go server has so far, by name.
    RegisteredTools,
    Argument,
    Definition,
    Redefine,
    Mount,
    Lifespan,
    Run,
    RuntimeTools,
    Roots,
}
