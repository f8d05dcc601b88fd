//! The `http` table of a library model. `docs/auth.md` has the format.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Selector;
use crate::facts::TransportKind;
use crate::facts::exposure::{Resource, WeaknessKind};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HttpModel {
    pub role: Role,
    #[serde(default)]
    pub style: Style,
    /// The row whose guards, notes and overrides it has too.
    pub like: Option<String>,
    pub path: Option<Selector>,
    /// The application that an endpoint adds itself to, at `path` or else at `serves`. For what is
    /// declared, something further that requests go through.
    pub on: Option<Selector>,
    /// What requests are handed to: functions, applications, or lists of them.
    pub handlers: Option<Selector>,
    pub middleware: Option<Selector>,
    pub host: Option<Selector>,
    /// Host and port in one string.
    pub address: Option<Selector>,
    /// Where it binds when no host is given. The first that applies counts.
    #[serde(default)]
    pub binds: Vec<DefaultBind>,
    pub tls: Option<Selector>,
    /// The option that makes a listener demand a client certificate.
    pub certificate: Option<Setting>,
    pub kind: Option<TransportKind>,
    /// The argument that the role is about: a transport's name, allowed origins, a token.
    pub at: Option<Selector>,
    pub key: Option<Selector>,
    /// Says whether an endpoint adds its own route.
    pub mounts: Option<Selector>,
    /// The path that library middleware answers itself.
    pub serves: Option<String>,
    /// Makes session ids.
    pub sessions: Option<Selector>,
    #[serde(default)]
    pub guards: Vec<HttpGuard>,
    #[serde(default)]
    pub flaws: Vec<Flaw>,
    /// A project's class with one of these methods may change what is served.
    #[serde(default)]
    pub overrides: Vec<String>,
    /// What the library does about Host and Origin by default, for each SDK.
    #[serde(default)]
    pub notes: BTreeMap<String, String>,
    /// It sets a header that keeps pages out of frames.
    #[serde(default)]
    pub forbids_framing: bool,
    pub files: Option<RouteFiles>,
    /// What it bounds. For middleware, of the requests that go through it.
    pub caps: Option<Resource>,
    /// It bounds nothing unless this option is given.
    pub caps_if: Option<Selector>,
    /// What it finds or changes is an entry of a cache, and nobody's record.
    #[serde(default)]
    pub is_cache: bool,
}

/// How a host finds routes among a project's files.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RouteFiles {
    /// A file with one of these names serves its folder's path.
    pub stems: Vec<String>,
    /// Any file below one of these serves its own path.
    pub folders: Vec<String>,
    /// The folders at which paths start.
    pub roots: Vec<String>,
    /// The first of these that the file exports takes the request.
    pub exports: Vec<String>,
    /// The names of files whose code runs before every route.
    pub fronts: Vec<String>,
}

impl RouteFiles {
    /// The path that a file of the project serves, if it is a route.
    pub fn route_of(&self, file: &str) -> Option<String> {
        let has = |names: &[String], name: &str| names.iter().any(|it| it == name);
        let mut parts: Vec<&str> = file.rsplit_once('.')?.0.split('/').collect();
        let root = parts.iter().position(|it| has(&self.roots, it));
        parts.drain(..root.map_or(0, |at| at + 1));
        if root.is_some() && has(&self.stems, parts.last()?) {
            parts.pop();
        } else if !has(&self.folders, parts.first()?) {
            return None;
        }
        Some(format!("/{}", parts.join("/")))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    // Wiring
    App,
    Route,
    Use,
    /// A route for a path and all below it.
    Mount,
    /// A router inside another.
    Group,
    /// Calls a function with the application, or installs a library's middleware.
    Plugin,
    Listen,
    /// The protocol's handler.
    Endpoint,
    /// An endpoint that also listens.
    Serve,
    /// Library middleware, which checks only what its `guards` say.
    Middleware,
    /// Middleware that allows any origin unless `at` says otherwise.
    OpenCors,
    /// Middleware that allows the origins in `at`.
    Cors,
    /// A middleware class, with the arguments to make it from.
    Recipe,
    /// The same object under another name.
    Same,
    /// Keeps its argument, which a later call's selector finds as `%` and this method's name.
    Setter,
    JoinAddress,
    // Routes that are declared, and served by a listener of the `guard` style
    /// Decorates a class whose methods are routes under `path`.
    Controller,
    /// Decorates such a method.
    Action,
    /// Decorates either with the guards that it is given.
    Guarded,
    /// Lists in `at` what the application provides.
    Providers,
    /// The token under which a guard of every route is provided.
    EveryRoute,
    /// The protocol's handler, for the transports in `at`, behind the guards in `middleware`.
    DeclaredEndpoint,
    /// Puts the middleware that earlier calls in its chain named in front of some routes.
    ForRoutes,
    /// Names that middleware.
    Apply,
    /// Names routes that it leaves out.
    Exclude,
    /// Lists in `at` the endpoints that add their own routes to the application, at their `path`.
    SelfMounting,
    /// Gives the application the server in `at`, which lists such endpoints.
    Connect,
    /// Has them add their routes.
    MountDeclared,
    /// Takes the endpoint in `at`, or the receiver, for a controller, so that it adds no route.
    Claims,
    /// The base of a controller whose route is a claimed endpoint.
    EndpointController,
    // A request
    /// Gives an answer if its `guards` refuse the request, and otherwise nothing.
    Screen,
    Next,
    Request,
    Headers,
    Header,
    Query,
    QueryMap,
    Cookie,
    Claim,
    Respond,
    /// Answers, so that no later handler runs.
    End,
    Compare,
    // Tokens and other options
    /// The caller's token, as the SDK hands it to a tool.
    Token,
    /// Reads a token's claims, and verifies it unless a flaw applies.
    Decode,
    /// Tells a handler who calls it.
    Caller,
    /// Puts `at` in the request's context, under `key` or in the receiver.
    Keep,
    /// Reads that back.
    Kept,
    /// Can refuse a caller some tools, when `at` is given or there is no `at`.
    Gate,
    RedirectStdout,
    /// Asks the user to fill in the form in `at`.
    Elicit,
    /// Makes a file with the permissions in `at`.
    FileMode,
    /// Has only `flaws`.
    Options,
    /// Puts its `caps` around the function that it is given.
    Decorator,
    // State
    WeakRandom,
    /// Gives random data, or fills the buffer in `at` with it.
    StrongRandom,
    Counter,
    /// Takes the generator in `sessions` for every transport of the server.
    Sessions,
    /// Removes an entry from the table that it is given.
    Remove,
    RequestState,
    /// Has the SDK verify `requestState`, when `at` is given or there is no `at`.
    SealState,
    /// Checks a signature, or decrypts.
    Unseal,
    /// Reads the stored records that its arguments select.
    Find,
    /// Changes or removes them.
    Change,
    /// Declares a column, a comparison with which selects records.
    Column,
    /// Makes a page from a template that it, or a call that made its receiver, names or holds.
    Render,
    // The order of a list
    /// Makes a collection that has no order.
    Set,
    Shuffle,
    Sort,
}

/// How a framework calls its handlers, and how they pass a request on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Style {
    /// `(request, response, next)`, in the order of registration.
    #[default]
    Chain,
    /// `(context, next)`, in the order of registration.
    Context,
    /// `(request, reply)`; the request goes on unless it was answered.
    Hook,
    /// `(context)`; the request goes on unless it was aborted.
    Abort,
    /// Go's `(writer, request)`; middleware takes a handler and returns one.
    Handler,
    /// `(scope, receive, send)`.
    Asgi,
    /// A function whose parameters say what it is given.
    Injected,
    /// `(request, call_next)`.
    Dispatch,
    /// An object whose method is given the context; the request goes on if that returns true.
    Guard,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DefaultBind {
    pub host: String,
    pub sdk: Option<String>,
    pub before: Option<[u64; 3]>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Setting {
    pub at: Selector,
    /// As in [`Flaw`].
    pub is: Vec<String>,
    /// It has no effect when this is given and false.
    pub unless_false: Option<Selector>,
}

/// A check that a library makes when all of these conditions hold.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HttpGuard {
    pub checks: Vec<Check>,
    #[serde(default)]
    pub when: Vec<Selector>,
    pub unless: Option<Selector>,
    /// It is off when this is given and false.
    pub unless_false: Option<Selector>,
    /// This host is a loopback one, or is not given.
    pub loopback: Option<Selector>,
    pub sdk: Option<String>,
    pub since: Option<[u64; 3]>,
    pub before: Option<[u64; 3]>,
    /// The program's function, or object with `method`, that is given the token.
    pub verifier: Option<Selector>,
    pub method: Option<String>,
    /// Why the check may or may not be made, even then.
    pub doubt: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Check {
    Credential,
    /// A credential, with the OAuth challenge and the resource's metadata.
    Oauth,
    Host,
    Origin,
}

/// A weakness that the call has when all of these conditions hold.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Flaw {
    pub kind: WeaknessKind,
    pub at: Option<Selector>,
    /// What `at`, or one of its elements, is: `false`, `0`, a library constant's name.
    #[serde(default)]
    pub is: Vec<String>,
    pub without: Option<Selector>,
}
