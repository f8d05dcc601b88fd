//! Behaviour that needs control flow or string shapes, and so is written in Rust.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(untagged, expecting = "no builtin has this name")]
pub enum Builtin {
    Disguise(Disguise),
    Function(FunctionOp),
    Indirection(Indirection),
    Collection(Collection),
    Text(TextOp),
    Path(PathOp),
    Url(UrlOp),
    Predicate(Predicate),
    Facility(Facility),
    Injection(Injection),
    Setting(SettingOp),
    Protocol(Protocol),
}

impl Builtin {
    /// It leaves the call's result to the other rows.
    pub fn only_observes(self) -> bool {
        matches!(self, Self::Facility(Facility::InspectLink | Facility::ScreenRequests))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Disguise {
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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FunctionOp {
    Require,
    CreateRequire,
    ImportModule,
    Submodules,
    DefaultExport,
    /// What `import * as` gives of a CommonJS module.
    Namespace,
    /// The modules whose paths fit a pattern, by their paths.
    ImportGlob,
    Later,
    ExportAll,
    ExportGetters,
    Awaiter,
    Partial,
    Promise,
    Race,
    Settled,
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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Indirection {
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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Collection {
    GetAttribute,
    SetAttribute,
    HasAttribute,
    DefineProperty,
    DefineProperties,
    DescribeProperties,
    Assign,
    IsInstance,
    IsList,
    IsFunction,
    IsClass,
    IsAsync,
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
    MemberNames,
    Enumerate,
    Zip,
    /// The elements of each list in its argument.
    Chain,
    Next,
    Any,
    All,
    Apply,
    Keep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TextOp {
    String,
    Number,
    LeadingNumber,
    Truth,
    Arithmetic,
    Boolean,
    IsNumber,
    IsNotNumber,
    Printf,
    PrintTo,
    Concat,
    Dedent,
    /// Respells a constant in the case that `dialect` names: `snake`, `kebab` or `camel`.
    ChangeCase,
    Serialize,
    Parse,
    Decode,
    Buffer,
    ShellJoin,
    Regex,
    RegexMethod,
    Replacer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[expect(clippy::enum_variant_names, reason = "rows spell them so")]
pub enum PathOp {
    PathJoin,
    PathConcat,
    PathResolve,
    PathReal,
    PathNormalise,
    PathParent,
    PathSibling,
    PathOfPackage,
    PathExtension,
    PathSplitExtension,
    PathSplit,
    PathParts,
    PathRelative,
    PathCommon,
    PathAssertInside,
    PathIsInside,
    PathIsAbsolute,
    PathExists,
    PathIsLocal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum UrlOp {
    Url,
    UrlJoin,
    UrlHost,
    UrlScheme,
    UrlPart,
    UrlFromParts,
    QueryString,
    Consume,
    Attach,
    PinHost,
    ResolveHost,
    IsAddress,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Predicate {
    Matches,
    /// Whether it matches the glob in `rest`.
    Glob,
    /// How often it holds `rest`.
    Count,
    /// Zero when it equals `rest`.
    Compare,
    /// These throw unless their test passes.
    Assert,
    AssertEqual,
    AssertMatch,
    AssertNoMatch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Facility {
    /// Writes `rest` to the writer in `at`.
    Write,
    /// Fills the template in `at` from `rest`, and returns the text or writes it to `with`.
    Render,
    /// The list of a command's words.
    CommandArguments,
    /// Sets the variable in `0` to `rest`, or without `rest` all those of a mapping.
    SetVariables,
    /// Stores its last argument in a holder of one value, or with no argument reads that value.
    Cell,
    /// Changes a client or connection for the calls that follow.
    Configure,
    /// Asks the database whether a prepared statement only reads.
    IsReadOnly,
    /// Fills its arguments from a query's row, and gives an error if there is none.
    ScanRow,
    /// The text of the file in `at`, which was built into the program.
    Embedded,
    /// The JSON or YAML document that `at` is, or is the path of.
    Document,
    /// Asks about the path in `at` without following a link.
    InspectLink,
    /// Gives a browser's requests that match `at` to the function in `rest`, which may refuse them
    /// by address if it uses each name in `pattern`.
    ScreenRequests,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Injection {
    /// Binds the token in `at` to `rest`, which is a `dialect`: `value`, `class` or `factory`.
    Provide,
    Resolve,
    ResolveAll,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SettingOp {
    Environment,
    EnvironmentVariable,
    LookupVariable,
    Option,
    OptionDecorator,
    OptionAlias,
    OptionTable,
    ParsedTable,
    Arguments,
    ParsedOptions,
    Platform,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Protocol {
    Validate,
    TryValidate,
    /// As `schema.internals.run({ value })` does, which gives the value and a list of issues.
    ValidatePayload,
    /// Makes a schema from its definition, as `rules/bundled_schemas.toml` says.
    BundledSchema,
    /// Decodes into a Go struct, and checks the `enum` tags of its fields.
    ValidateInto,
    /// The tools that a Go server has so far, by name.
    RegisteredTools,
    Argument,
    Definition,
    Redefine,
    /// Takes away the tools that `at` names.
    Remove,
    Mount,
    /// Mounts each element of the list in `at`.
    MountEach,
    /// Makes a server that refuses `..` and absolute paths in a resource's variables, unless
    /// it is given `at` or the resource is given `rest`.
    ConfineVariables,
    /// Registers each module in the folder that `at` selects from the framework's config, or else
    /// in `pattern`. The selectors see its exports, with the fields of `rest` among them.
    /// On a transport's row, `at` turns that on.
    CollectFiles,
    Lifespan,
    Run,
    RuntimeTools,
    /// The server that it makes has a tool for each operation of the OpenAPI document in `at`, and
    /// sends requests with the client in `rest`. With `register`, they are an application's routes.
    Operations,
    /// The server that it makes serves what the one in `at` does.
    ServeAnother,
    Roots,
}
