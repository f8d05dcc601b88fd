//! How a server is exposed over HTTP, as plain data: its listeners, their MCP routes, and what
//! stands between a request and those routes, or between one caller and another's state.

use std::collections::BTreeSet;

use crate::facts::{Flow, Step, TransportKind};
use crate::source::Span;

#[derive(Clone, Debug, Default)]
pub struct Exposure {
    pub listeners: Vec<Listener>,
    pub weaknesses: Vec<Weakness>,
    /// The program points its own printing somewhere other than standard output.
    pub redirects_stdout: bool,
    /// The calls that make a file which only its owner can read.
    pub private_writes: BTreeSet<Span>,
    /// A handler reads the caller's scopes, or a library is told to check them for a tool.
    pub handlers_may_check_scopes: bool,
    /// The functions that make a server for each connection. Callers do not share what is made there.
    pub factories: Vec<Span>,
    /// Those that the SDK applies to every call, whatever its transport.
    pub caps: Vec<Cap>,
}

/// Something that bounds what calls can use up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cap {
    pub on: Resource,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Resource {
    Rate,
    Time,
    RequestSize,
    /// Of a file, an answer or a process's output.
    DataSize,
}

impl Exposure {
    /// Callers have tokens of their own, and not one secret between them.
    pub fn has_users(&self) -> bool {
        self.listeners.iter().flat_map(|it| &it.routes).any(|it| it.tells_users_apart)
    }
}

/// What a handler does with state that outlives the call.
#[derive(Clone, Debug, Default)]
pub struct Access {
    pub lookups: Vec<Lookup>,
    pub stores: Vec<Store>,
    /// Where it reads a `requestState` that it uses and nothing verifies, and that input's name.
    pub request_state: Option<(Span, String)>,
    /// The server has users, and nothing that the handler can reach asks which one is calling.
    pub ignores_caller: bool,
    /// What the client says about itself can end the call.
    pub refuses_by_client: bool,
    /// It tests an input for the name of a credential file.
    pub screens_credential_files: bool,
    /// The requests that carry a token which its server was given when it was made.
    pub relays: Vec<Span>,
    /// Where an argument picks a record through an ORM, and that argument.
    pub selections: Vec<(Span, String)>,
    pub caps: Vec<Cap>,
}

/// An argument selects an entry of a table.
#[derive(Clone, Debug)]
pub struct Lookup {
    /// Where the table is made.
    pub table: Span,
    pub span: Span,
    pub argument: String,
    /// The entries that it starts with name a user.
    pub has_owners: bool,
}

#[derive(Clone, Debug)]
pub struct Store {
    pub table: Span,
    pub span: Span,
    /// The server makes the key up.
    pub is_minted: bool,
    pub is_guessable: bool,
    /// The entry holds a time, or entries are removed somewhere.
    pub may_expire: bool,
    pub holds_input: bool,
}

pub fn names_a_record(name: &str) -> bool {
    name.eq_ignore_ascii_case("id") || ["_id", "Id", "ID"].iter().any(|it| name.ends_with(it))
}

/// Whether a field or a column is named like the user that something belongs to.
pub fn names_a_user(name: &str) -> bool {
    const NAMES: [&str; 12] = [
        "user",
        "username",
        "sub",
        "subject",
        "account",
        "author",
        "creator",
        "createdby",
        "org",
        "uid",
        "identity",
        "email",
    ];
    let name = name.to_lowercase().replace('_', "");
    name == "clientid"
        || [&*name, name.trim_end_matches("id")].iter().any(|it| NAMES.contains(it))
        || ["owner", "tenant", "principal"].iter().any(|it| name.contains(it))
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
    /// A route or middleware reads the caller's scopes together with the tool that is called.
    pub may_check_scopes: bool,
    /// The slots of the request's context in which middleware keeps the caller's token.
    pub token_slots: Vec<String>,
    /// Every path that it routes, with holes.
    pub paths: Vec<String>,
    pub routes: Vec<Route>,
    pub oauth: OauthUse,
}

/// What the routes of a hand-written OAuth proxy were seen to do.
#[derive(Clone, Debug, Default)]
pub struct OauthUse {
    /// Consent can be remembered in one.
    pub reads_cookie: bool,
    pub signs: Vec<(WeaknessKind, Span)>,
    /// The callback matches the stored address before it sends the user there.
    pub matches_redirect_late: bool,
    pub callback: Callback,
    /// The flows from parameters that can be the address of a document.
    pub document_flows: Vec<Flow>,
    pub consent_form: Option<ConsentForm>,
    pub is_cut_short: bool,
}

#[derive(Clone, Debug)]
pub struct ConsentForm {
    pub span: Span,
    /// It holds a random value or asks for a password, or the program speaks of forged requests.
    pub may_resist_forgery: bool,
    pub may_forbid_framing: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Callback {
    pub reads_code: Option<Span>,
    pub reads_state: bool,
    pub checks_state: bool,
    /// Where `state` selects from a table, a cache or a database.
    pub looks_up_state: Option<Span>,
    pub removes_state: bool,
    /// A library is given the request, and may check it.
    pub is_delegated: bool,
}

/// What a route does with a good token.
#[derive(Clone, Debug, Default)]
pub struct TokenUse {
    pub signs: Vec<(WeaknessKind, Span)>,
    /// The claims that the program reads itself.
    pub claims: Vec<String>,
    /// A token library verifies it.
    pub verifies: bool,
    /// It is sent to another service, which may check it.
    pub asks_elsewhere: bool,
    /// It is compared with a setting, or a signature check or an unknown library may verify it.
    pub may_verify: bool,
    /// It is compared with a secret that the server can make up itself.
    pub meets_minted_secret: bool,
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
    /// A platform serves the project's route files.
    Hosted,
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
    /// The check of Host or Origin that a name which only starts like a local one gets past.
    pub admits_look_alike: Option<Span>,
    /// Where any other site is allowed to call it and read the answer.
    pub open_cors: Option<Span>,
    /// What the SDK does about Host and Origin by default, and in which versions.
    pub sdk_note: Option<String>,
    /// The SDK does the OAuth challenge and publishes the resource's metadata.
    pub has_sdk_oauth: bool,
    pub token: TokenUse,
    /// The check that a made-up credential gets past.
    pub admits_forged: Option<Span>,
    pub tells_users_apart: bool,
    /// A request without a credential is refused only if it has no session id either.
    pub session_suffices: bool,
    /// The program reads the protocol's messages itself.
    pub is_hand_written: bool,
    /// The statuses with which the program refuses a request that has no credential.
    pub refuses_with: Vec<u16>,
    /// It can answer 403 for a reason that is neither a known credential nor Host or Origin.
    pub has_unexplained_refusal: bool,
    /// Those that a request meets on its way.
    pub caps: Vec<Cap>,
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
    pub trace: Vec<Step>,
}

impl Weakness {
    pub fn new(kind: WeaknessKind, span: Span, missing_link: Option<&str>) -> Self {
        Self { kind, span, missing_link: missing_link.map(Into::into), trace: Vec::new() }
    }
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
    /// The client's address is kept for the callback without an exact match.
    StoredRedirect,
    UncheckedState,
    ReusableState,
    ForgeableConsent,
    FrameableConsent,
    /// An OAuth parameter chooses the host of a request.
    FetchedDocument,
    LastingSession,
    UnboundSession,
    /// `Mcp-Method` or `Mcp-Name` is read, and not compared with the body.
    TrustedMirror,
    /// Neither is read.
    IgnoredMirrors,
    UnstableOrder,
    /// The name of the transport to run can be `sse`.
    SseByName,
}
