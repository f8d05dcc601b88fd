//! How a server is exposed over HTTP, as plain data: its listeners, their MCP routes, and what
//! stands between a request and those routes.

use crate::facts::{Step, TransportKind};
use crate::source::Span;

#[derive(Clone, Debug, Default)]
pub struct Exposure {
    pub listeners: Vec<Listener>,
    pub weaknesses: Vec<Weakness>,
    /// The program points its own printing somewhere other than standard output.
    pub redirects_stdout: bool,
}

#[derive(Clone, Debug)]
pub struct Listener {
    pub span: Span,
    pub bind: Bind,
    /// Why the address is what it is, when the program does not give one.
    pub bind_note: Option<String>,
    /// The settings that must be changed for it to start.
    pub settings: Vec<String>,
    /// An entry point was seen to start it.
    pub is_started: bool,
    pub has_tls: bool,
    /// Every path that it routes, with holes.
    pub paths: Vec<String>,
    pub routes: Vec<Route>,
}

/// Where a listener binds under the default configuration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Bind {
    /// Also a Unix socket.
    Loopback,
    Everywhere,
    /// Everywhere on some paths, and what chooses among them is not known.
    Perhaps,
    Unknown,
    /// The routes were found, but not the code that serves them.
    NotFound,
}

/// A way for a request to reach the protocol's handler.
#[derive(Clone, Debug)]
pub struct Route {
    pub span: Span,
    pub path: Option<String>,
    pub kind: TransportKind,
    /// Where the SDK's transport is made.
    pub transport: Span,
    /// It takes only the messages of a session that another route opened.
    pub needs_session: bool,
    pub auth: Defence,
    /// Against a page whose name is rebound to this machine.
    pub origin: Defence,
    /// Where any other site is allowed to call it and read the answer.
    pub open_cors: Option<Span>,
    /// What the SDK does about Host and Origin by default, and in which versions.
    pub sdk_note: Option<String>,
    /// The SDK does the OAuth challenge and publishes the resource's metadata.
    pub has_sdk_oauth: bool,
    /// A token library verifies the credential.
    pub takes_jwt: bool,
    /// The statuses with which the program refuses a request that has no credential.
    pub refuses_with: Vec<u16>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Defence {
    /// The request never arrives.
    Present(Step),
    /// The request arrives. A setting may turn a check on.
    Absent(Option<String>),
    /// It arrives unless something that could not be followed stops it; this names it.
    Doubtful(String),
    /// A check can refuse it, but whether it always does was not worked out.
    Unjudged(Step),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Weakness {
    pub kind: WeaknessKind,
    pub span: Span,
    pub missing_link: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WeaknessKind {
    TlsOff,
    DebugMode,
    UnverifiedSignature,
    UncheckedExpiry,
    UncheckedAudience,
    UncheckedIssuer,
    /// A credential must be present, but a made-up one is let through.
    AnyToken,
    TokenInQuery,
    GuessableSession,
    WildcardScope,
    NoConsent,
    /// The authorization route sends the user straight on to another service.
    ConsentSkipped,
    UncheckedRedirect,
    GuessableState,
    LooseCookie,
    ElicitedCredential,
}
