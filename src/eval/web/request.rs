//! A made-up request, and what becomes of it.

use std::rc::Rc;

use super::mirrors::Mirrors;
use super::tables::StateUse;
use super::{arrival, consent, headers, middleware, oauth, response, tokens};
use crate::eval::domain::{Args, Closure, ObjId, Object, PathFacts, Value};
use crate::eval::guards;
use crate::eval::interp::Eval;
use crate::eval::natives::Call;
use crate::eval::rooms::Cx;
use crate::facts::exposure::{Cap, OauthUse, TokenUse};
use crate::facts::{Flow, TransportKind};
use crate::models::{HttpModel, Model, Role, Style};
use crate::source::Span;

pub(super) const FOREIGN_HOST: &str = "elsewhere.example";
pub(super) const LOOK_ALIKE_HOST: &str = "localhost.elsewhere.example";
pub(super) const FOREIGN_ORIGIN: &str = "http://elsewhere.example";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Caller {
    /// Its headers are whatever they need to be.
    #[default]
    Trusted,
    /// The same, and those that are no credential are input.
    Steering,
    /// It has no credential, but may know a session's id.
    Anonymous,
    /// It has neither.
    Stranger,
    /// Its credential is in the query string, and perhaps in its headers too.
    InQuery { has_headers: bool },
    /// It has a credential that nobody issued.
    Forged,
    /// A page whose host name now points at the server.
    Rebound,
    /// The same, under a name that starts like a local one.
    LookAlike,
    /// A page that calls the server by the server's own name.
    CrossSite,
}

#[derive(Default)]
pub(super) struct Probe {
    pub caller: Caller,
    /// `None` stands for every one.
    pub path: Option<String>,
    pub method: Option<String>,
    pub request: Value,
    pub response: Value,
    pub context: Value,
    pub scope: Value,
    pub headers: Value,
    /// The identities of the objects above.
    pub own: Vec<ObjId>,
    pub place: Place,
    /// For each handler in progress, the paths on which it passed the request on.
    pub passes: Vec<Option<PathFacts>>,
    pub outcome: Outcome,
    /// How many calls of a web framework or a transport it has met.
    pub calls: usize,
}

/// Where in the application a request is.
#[derive(Clone, Default)]
pub(super) struct Place {
    pub prefix: String,
    pub route: Option<(Span, String, Option<String>)>,
    pub doubts: Vec<String>,
    pub caps: Vec<Cap>,
}

#[derive(Default)]
pub(super) struct Outcome {
    pub arrivals: Vec<Arrival>,
    pub refusals: Vec<Refusal>,
    /// Answers with other error statuses, which have many causes besides a check.
    pub errors: Vec<Refusal>,
    pub credentials_read: Vec<(String, Span)>,
    pub origin_read: Option<Span>,
    pub open_cors: Option<Span>,
    pub paths: Vec<String>,
    pub apps: Vec<ObjId>,
    pub has_sdk_oauth: bool,
    pub token: TokenUse,
    /// The SDK hands the token to the program's own verifier.
    pub has_verifier: bool,
    pub reads_session: bool,
    pub token_slots: Vec<String>,
    /// The slots of the context that hold any credential of the caller's, where they are known.
    pub credential_slots: Vec<Option<String>>,
    /// Those that hold a credential of the operator's instead.
    pub operator_slots: Vec<String>,
    /// The program's handlers and middleware that ran.
    pub functions: Vec<Rc<Closure>>,
    /// The functions that made a server for this request, and so give it tables of its own.
    pub factories: Vec<Span>,
    pub state: StateUse,
    pub flows: Vec<Flow>,
    pub mirrors: Mirrors,

    pub is_cut_short: bool,
    pub oauth: OauthUse,
}

/// The request reached the protocol's handler.
#[derive(Clone)]
pub(super) struct Arrival {
    pub place: Place,
    pub transport: Span,
    pub kind: Option<TransportKind>,
    pub server: Option<Span>,
    pub needs_session: bool,
    /// Only a sign of the protocol was seen, and not the SDK's transport.
    pub is_inferred: bool,
    pub sdk_note: Option<String>,
    pub when: PathFacts,
}

impl Arrival {
    pub fn route(&self) -> Option<Span> {
        self.place.route.as_ref().map(|(span, ..)| *span)
    }
}

pub(super) struct Refusal {
    pub span: Span,
    pub status: u16,
    pub for_credential: bool,
    pub for_origin: bool,
    /// The settings that it takes.
    pub settings: Vec<String>,
}

pub fn probe<'c>(cx: &'c mut Cx) -> &'c mut Probe {
    cx.host.web.probe.get_or_insert_default()
}

/// One object of each kind stands for those of every framework.
pub fn make_request_objects(cx: &mut Cx, span: Span) {
    let known = |text: &Option<String>| text.as_deref().map_or_else(Value::unknown, Value::str);
    let (path, method) = (known(&self::probe(cx).path), known(&self::probe(cx).method));
    let [request, plain, response, context, url] =
        ["Request", "Request", "Response", "Context", "Url"]
            .map(|name| cx.instance_of(&format!("web:{name}()"), None, span));
    let [headers, raw_headers, query, cookies] =
        ["Headers", "Headers", "Queries", "Cookies"].map(|name| lazy_map(cx, name, span));
    let scope = cx.record([
        ("type", Value::str("http")),
        ("path", path.clone()),
        ("method", method.clone()),
        ("headers", raw_headers),
    ]);
    if let Some(id) = scope.as_obj() {
        cx.heap_mut().edit(id).fallback = Some(Value::unknown());
    }
    let whole_url = if cx.lang().handler_style == Style::Chain { &path } else { &url };
    let fields = [
        (&request, "headers Header", &headers),
        (&request, "query query_params", &query),
        (&request, "cookies signedCookies", &cookies),
        (&request, "method Method", &method),
        (&request, "path originalUrl RequestURI", &path),
        (&request, "url URL", whole_url),
        (&request, "scope", &scope),
        (&request, "raw request", &request),
        (&request, "_send", &response),
        (&plain, "method", &method),
        (&plain, "path", &path),
        (&plain, "raw", &request),
        (&url, "path Path", &path),
        (&context, "req", &plain),
        (&context, "Request", &request),
        (&context, "Writer res", &response),
    ];
    let state = |value: &Value| value.as_lib().and_then(|lib| lib.state);
    for (owner, names, value) in fields {
        let Some(id) = state(owner) else { continue };
        for name in names.split(' ') {
            cx.heap_mut().edit(id).fields.insert(name.into(), value.clone());
        }
    }
    // Branches must be able to undo what they write to these.
    cx.heap_mut().age();
    let own = [&request, &plain, &response, &context].into_iter().filter_map(state);
    let own = own.chain(scope.as_obj()).collect();
    let probe = self::probe(cx);
    (probe.request, probe.response, probe.context) = (request, response, context);
    (probe.scope, probe.headers, probe.own) = (scope, headers, own);
}

/// A mapping whose entries are worked out when they are read.
pub fn lazy_map(cx: &mut Cx, name: &str, span: Span) -> Value {
    let fallback = Some(cx.instance_of(&format!("web:{name}()"), None, span));
    Value::Obj(cx.heap_mut().add(Object { fallback, span, ..Object::default() }))
}

pub fn call_in_probe<'p>(
    cx: &mut Cx<'p>,
    models: &[&'p Model],
    call: &Call,
) -> Eval<Option<Value>> {
    let model = models.iter().find_map(|model| model.http.as_deref());
    let makes_server = models.iter().any(|model| model.server.is_some());
    note_running(cx, makes_server);
    self::probe(cx).calls += usize::from(model.is_some());
    oauth::watch_state_parameter(cx, models, call);
    consent::watch_page(cx, models, call);
    if let Some(model) = model
        && let Some(result) = request_role(cx, model, call)?
    {
        return Ok(Some(result));
    }
    let is_own_loop = cx.frames().last().is_some_and(|frame| arrival::is_protocol_loop(cx, frame));
    if is_own_loop || makes_server {
        arrival::infer_arrival(cx, call.span);
    }
    if models.is_empty() {
        middleware::doubt_added_method(cx, call);
    }
    tokens::note_other_verifier(cx, models, call);
    if is_given_request(cx, call.args) {
        return middleware::hand_over(cx, model, call);
    }
    Ok(None)
}

fn note_running(cx: &mut Cx, makes_server: bool) {
    let running: Vec<_> = cx.frames().iter().map(|frame| frame.function.clone()).collect();
    let (Some(probe), Some(outermost)) = (&mut cx.host.web.probe, running.first()) else { return };
    let Outcome { functions, factories, .. } = &mut probe.outcome;
    if functions.iter().all(|it| it.code.span != outermost.code.span) {
        functions.push(outermost.clone());
    }
    if makes_server {
        factories.extend(running.iter().map(|function| function.code.span));
    }
}

pub fn is_given_request(cx: &mut Cx, args: &Args) -> bool {
    let own = &self::probe(cx).own;
    let given = args.values().flat_map(Value::alternatives);
    given.filter_map(Value::identity).any(|id| own.contains(&id))
}

fn request_role(cx: &mut Cx, model: &HttpModel, call: &Call) -> Eval<Option<Value>> {
    Ok(Some(match model.role {
        Role::Next => {
            // Express takes an argument of `next` for an error.
            let is_error = cx.lang().handler_style == Style::Chain && !call.args.at(0).is_nil();
            if is_error {
                response::refuse(cx, 403, call.span);
            } else {
                pass_on(cx);
            }
            self::probe(cx).response.clone()
        }
        Role::Screen => middleware::screen(cx, model, call),
        Role::Request => self::probe(cx).request.clone(),
        Role::Headers => self::probe(cx).headers.clone(),
        Role::QueryMap => lazy_map(cx, "Queries", call.span),
        Role::Header | Role::Query | Role::Cookie | Role::Claim => {
            headers::read_entry(cx, model, call)
        }
        Role::Respond | Role::End => {
            oauth::watch_oauth(cx, call);
            response::respond(cx, model.role, call)
        }
        Role::Compare => {
            let (left, right) = (call.args.at(0).content(), call.args.at(1).content());
            let same = guards::equal(cx, &left, &right, call.span);
            match cx.name_of(call.callee) {
                "ConstantTimeCompare" => same.map(|it| match it {
                    Value::Bool(same) => Value::Num(f64::from(u8::from(*same))),
                    other => other.clone(),
                }),
                _ => same,
            }
        }
        Role::Decode => return tokens::decode_token(cx, model, call).map(Some),
        _ => return Ok(None),
    }))
}

pub fn pass_on(cx: &mut Cx) {
    let facts = cx.facts().clone();
    if let Some(passes) = self::probe(cx).passes.last_mut() {
        *passes = Some(passes.as_ref().map_or_else(|| facts.clone(), |it| it.or(&facts)));
    }
}
