//! A made-up request, and what the program does with it.

use super::further_settings;
use super::model::{HttpModel, Role};
use crate::eval::builtins::Call;
use crate::eval::domain::{Args, Lib, ObjId, Object, PathFacts, Value};
use crate::eval::library::{Family, Model};
use crate::eval::machine::{Eval, Machine};
use crate::exposure::WeaknessKind;
use crate::facts::{Origin, Text, TransportKind};
use crate::source::Span;

const FOREIGN_HOST: &str = "elsewhere.example";
const FOREIGN_ORIGIN: &str = "http://elsewhere.example";
const ALLOW_ORIGIN: &str = "access-control-allow-origin";
pub(super) const ENDED: &str = "%ended";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Caller {
    /// Its headers are whatever they need to be.
    #[default]
    Trusted,
    Anonymous,
    /// It has a credential that nobody issued.
    Forged,
    /// A page whose host name now points at the server.
    Rebound,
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
}

/// Where in the application a request is.
#[derive(Clone, Default)]
pub(super) struct Place {
    pub prefix: String,
    pub route: Option<(Span, String, Option<String>)>,
    pub doubts: Vec<String>,
}

#[derive(Default)]
pub(super) struct Outcome {
    pub arrivals: Vec<Arrival>,
    pub refusals: Vec<Refusal>,
    pub credentials_read: Vec<(String, Span)>,
    pub origin_read: Option<Span>,
    pub open_cors: Option<Span>,
    pub paths: Vec<String>,
    pub apps: Vec<ObjId>,
    pub has_sdk_oauth: bool,
    pub verifies: bool,
    pub claims: Vec<String>,
    pub weaknesses: Vec<(WeaknessKind, Span)>,
    pub used_weak_random: bool,
    /// A credential was sent to another service, which may check it.
    pub asks_elsewhere: bool,
    pub is_cut_short: bool,
    pub oauth: super::oauth::Sightings,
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

pub(super) struct Refusal {
    pub span: Span,
    pub status: u16,
    pub for_credential: bool,
    pub for_origin: bool,
    /// The settings that it takes.
    pub settings: Vec<String>,
}

fn is_credential(name: &str) -> bool {
    let words = ["auth", "token", "key", "secret", "password", "cookie", "credential", "jwt"];
    let is_protocol = name.contains("idempotency") || name.contains("websocket");
    name.contains(Text::HOLE) || !is_protocol && words.iter().any(|word| name.contains(word))
}

impl<'p> Machine<'p> {
    pub(super) fn probe(&mut self) -> &mut Probe {
        self.web.probe.get_or_insert_default()
    }

    /// One object of each kind stands for those of every framework.
    pub(super) fn make_request_objects(&mut self, span: Span) {
        let known = |text: &Option<String>| text.as_deref().map_or_else(Value::unknown, Value::str);
        let (path, method) = (known(&self.probe().path), known(&self.probe().method));
        let [request, plain, response, context, url] =
            ["Request", "Request", "Response", "Context", "Url"]
                .map(|name| self.instance_of(&format!("web:{name}()"), None, span));
        let [headers, query, cookies] =
            ["Headers", "Queries", "Cookies"].map(|name| self.lazy_map(name, span));
        let scope = self.record([
            ("type", Value::str("http")),
            ("path", path.clone()),
            ("method", method.clone()),
            ("headers", headers.clone()),
        ]);
        scope
            .as_obj()
            .into_iter()
            .for_each(|id| self.heap.edit(id).fallback = Some(Value::unknown()));
        let whole_url = if self.is(Family::JavaScript) { &path } else { &url };
        let fields = [
            (&request, "headers Header", &headers),
            (&request, "query query_params", &query),
            (&request, "cookies signedCookies", &cookies),
            (&request, "method Method", &method),
            (&request, "path originalUrl RequestURI", &path),
            (&request, "url URL", whole_url),
            (&request, "scope", &scope),
            (&request, "raw", &request),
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
            for (id, name) in
                state(owner).into_iter().flat_map(|id| names.split(' ').map(move |it| (id, it)))
            {
                self.heap.edit(id).fields.insert(name.into(), value.clone());
            }
        }
        // Branches must be able to undo what they write to these.
        self.heap.age();
        let own = [&request, &plain, &response, &context].into_iter().filter_map(state);
        let own = own.chain(scope.as_obj()).collect();
        let probe = self.probe();
        (probe.request, probe.response, probe.context) = (request, response, context);
        (probe.scope, probe.headers, probe.own) = (scope, headers, own);
    }

    /// A mapping whose entries are worked out when they are read.
    pub(super) fn lazy_map(&mut self, name: &str, span: Span) -> Value {
        let fallback = Some(self.instance_of(&format!("web:{name}()"), None, span));
        Value::Obj(self.heap.add(Object { fallback, span, ..Object::default() }))
    }

    pub(super) fn call_in_probe(
        &mut self,
        models: &[&'p Model],
        call: &Call,
    ) -> Eval<Option<Value>> {
        let model = models.iter().find_map(|model| model.http.as_deref());
        if let Some(model) = model
            && let Some(result) = self.request_role(model, call)?
        {
            return Ok(Some(result));
        }
        let is_own_loop = self.frames.last().is_some_and(|frame| self.is_protocol_loop(frame));
        if is_own_loop || models.iter().any(|model| model.server.is_some()) {
            self.infer_arrival(call.span);
        }
        if self.is_given_request(call.args) {
            return self.hand_over(model, call);
        }
        Ok(None)
    }

    fn is_protocol_loop(&self, frame: &crate::eval::machine::Frame) -> bool {
        let mut handlers = self.registry.servers.iter().flat_map(|record| &record.handlers);
        handlers.any(|(_, handler)| {
            handler.model.is_none()
                && matches!(&handler.function, Value::Func(it) if it.code.span == frame.function.code.span)
        })
    }

    fn is_given_request(&mut self, args: &Args) -> bool {
        let own = &self.probe().own;
        args.values().flat_map(Value::alternatives).any(|value| {
            let id = value.as_obj().or_else(|| value.as_lib()?.state);
            id.is_some_and(|id| own.contains(&id))
        })
    }

    fn request_role(&mut self, model: &HttpModel, call: &Call) -> Eval<Option<Value>> {
        Ok(Some(match model.role {
            Role::Next => {
                // Express takes an argument of `next` for an error.
                let is_error = self.is(Family::JavaScript) && !call.args.at(0).is_nil();
                if is_error {
                    self.refuse(403, call.span);
                } else {
                    self.pass_on();
                }
                self.probe().response.clone()
            }
            Role::Request => self.probe().request.clone(),
            Role::Headers => self.probe().headers.clone(),
            Role::QueryMap => self.lazy_map("Queries", call.span),
            Role::Header | Role::Query | Role::Cookie | Role::Claim => self.read_entry(model, call),
            Role::Respond | Role::End => {
                self.watch_oauth(call);
                self.respond(model.role, call)
            }
            Role::Compare => {
                let (left, right) = (call.args.at(0).content(), call.args.at(1).content());
                let same = self.equal(&left, &right, call.span);
                match self.apis.name(call.callee.api) {
                    "ConstantTimeCompare" => same.map(|it| match it {
                        Value::Bool(same) => Value::Num(f64::from(u8::from(*same))),
                        other => other.clone(),
                    }),
                    _ => same,
                }
            }
            Role::Decode => return self.decode_token(model, call).map(Some),
            Role::WeakRandom => {
                self.probe().outcome.used_weak_random = true;
                return Ok(None);
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn pass_on(&mut self) {
        let facts = self.facts.clone();
        if let Some(passes) = self.probe().passes.last_mut() {
            *passes = Some(passes.as_ref().map_or_else(|| facts.clone(), |it| it.or(&facts)));
        }
    }

    /// With `at` it is a method that takes the name; without, a property of that name.
    fn read_entry(&mut self, model: &HttpModel, call: &Call) -> Value {
        let own_name = self.apis.name(call.callee.api).to_owned();
        let name = match self.select(model.at.as_ref(), call) {
            Some(name) => name.sketch(),
            None if matches!(&*own_name, "get" | "Get" | "has" | "Values") => {
                let getter = format!("web:{:?}", model.role);
                return Lib::named(self.apis.path(&getter), call.span).into();
            }
            None if matches!(&*own_name, "Set" | "Del" | "Add") => return Value::unknown(),
            None => own_name,
        };
        self.entry(model.role, &name.to_lowercase(), call.span)
    }

    pub(super) fn entry(&mut self, role: Role, name: &str, span: Span) -> Value {
        let absent = if self.is(Family::Go) { Value::str("") } else { Value::Nil };
        if role == Role::Query
            && let Some(value) = self.oauth_parameter(name, span)
        {
            return value;
        }
        let Probe { caller, outcome, .. } = self.probe();
        outcome.oauth.reads_cookie |= role == Role::Cookie || name == "cookie";
        if role == Role::Claim {
            outcome.claims.push(name.into());
            return Value::unknown();
        }
        if role == Role::Header && matches!(name, "origin" | "host" | "hostname") {
            // A page that uses the server's own name passes any check of Host.
            if name == "origin" || *caller != Caller::CrossSite {
                outcome.origin_read = Some(span);
            }
            return match (*caller, name) {
                (Caller::Rebound | Caller::CrossSite, "origin") => Value::str(FOREIGN_ORIGIN),
                (Caller::Rebound, _) => Value::str(FOREIGN_HOST),
                (_, "origin") => absent,
                _ => Value::unknown(),
            };
        }
        if role != Role::Cookie && !is_credential(name) {
            return Value::unknown();
        }
        outcome.credentials_read.push((name.into(), span));
        if role == Role::Query && crate::secrets::is_credential_name(name) {
            outcome.weaknesses.push((WeaknessKind::TokenInQuery, span));
        }
        match *caller {
            Caller::Anonymous => absent,
            Caller::Forged if name == "authorization" => Value::str("Bearer made-up"),
            Caller::Forged => Value::str("made-up"),
            _ => Value::Input(self.new_input(Origin::Header(name.into()), span, "the credential")),
        }
    }

    fn respond(&mut self, role: Role, call: &Call) -> Value {
        let mut values: Vec<Value> = call.args.values().cloned().collect();
        let mut allowed = Vec::new();
        if call.args.at(0).sketch().eq_ignore_ascii_case(ALLOW_ORIGIN) {
            allowed.push(call.args.at(1));
        }
        for options in call.args.values().filter(|it| it.as_obj().is_some()) {
            values.push(self.field(options, "status"));
            allowed.push(self.field(options, ALLOW_ORIGIN));
        }
        for status in values.iter().flat_map(Value::alternatives) {
            let name = status.as_lib().map(|lib| self.apis.name(lib.api).to_lowercase());
            match (status.as_index(), name) {
                (Some(code @ (401 | 403 | 421)), _) => self.refuse(code as u16, call.span),
                (_, Some(name)) if name.ends_with("unauthorized") => self.refuse(401, call.span),
                (_, Some(name)) if name.ends_with("forbidden") => self.refuse(403, call.span),
                _ => {}
            }
        }
        // Behind a check of the origin, this may be a path that the request cannot take.
        let is_checked = self.probe().outcome.refusals.iter().any(|it| it.for_origin);
        if !is_checked && allowed.iter().any(|it| self.allows_any_origin(it)) {
            self.note_open_cors(call.span);
        }
        let response = self.probe().response.clone();
        if let (Role::End, Some(state)) = (role, response.as_lib().and_then(|lib| lib.state)) {
            self.heap.edit(state).fields.insert(ENDED.into(), Value::Bool(true));
        }
        response
    }

    pub(super) fn allows_any_origin(&self, value: &Value) -> bool {
        self.usual(value).iter().all(|value| match value {
            Value::Obj(id) => (self.heap[*id].elements.iter())
                .any(|it| it.when.is_default() && it.value.as_str() == Some("*")),
            other => {
                matches!(other, Value::Bool(true))
                    || matches!(other.as_str(), Some("*" | ".*" | FOREIGN_ORIGIN))
            }
        })
    }

    pub(super) fn note_open_cors(&mut self, span: Span) {
        if self.settings_here().is_empty() {
            self.probe().outcome.open_cors.get_or_insert(span);
        }
    }

    /// The settings that this path needs beyond those that start the listener.
    pub(super) fn settings_here(&self) -> Vec<String> {
        let started = self.web.probe.as_ref().and_then(|it| it.passes.first()?.clone());
        further_settings(&self.facts, &started.unwrap_or_default())
    }

    /// A 401 is about credentials. A 403 is about whatever was read before it.
    pub(super) fn refuse(&mut self, status: u16, span: Span) {
        let settings = self.settings_here();
        let outcome = &mut self.probe().outcome;
        let for_credential = status == 401 || status == 403 && !outcome.credentials_read.is_empty();
        let for_origin = status != 401 && outcome.origin_read.is_some();
        outcome.refusals.push(Refusal { span, status, for_credential, for_origin, settings });
    }
}
