//! What the program answers to a made-up request.

use super::request::{FOREIGN_ORIGIN, Refusal};
use super::sessions::SESSION_HEADER;
use super::{defaults, further_settings, oauth, request, sessions};
use crate::eval::domain::Value;
use crate::eval::natives::Call;
use crate::eval::rooms::Cx;
use crate::models::Role;
use crate::source::Span;

const ALLOW_ORIGIN: &str = "access-control-allow-origin";
const STATUSES: [(&str, u16); 5] = [
    ("badrequest", 400),
    ("unauthorized", 401),
    ("forbidden", 403),
    ("notfound", 404),
    ("misdirectedrequest", 421),
];
pub(super) const ENDED: &str = "%ended";

pub fn respond(cx: &mut Cx, role: Role, call: &Call) -> Value {
    let mut values: Vec<Value> = call.args.values().cloned().collect();
    let allowed = header_values(cx, ALLOW_ORIGIN, call);
    for id in header_values(cx, SESSION_HEADER, call) {
        sessions::judge_session_id(cx, &id, call.span);
    }
    for options in call.args.values().filter(|it| it.as_obj().is_some()) {
        values.push(cx.field(options, "status"));
    }
    // An exception's class can stand for its status.
    values.push(Value::Lib(call.callee.clone()));
    for value in values.iter().flat_map(Value::alternatives) {
        match status_of(cx, value) {
            Some(status @ (401 | 403 | 421)) => refuse(cx, status, call.span),
            Some(status @ 400..500) => note_error(cx, status, call.span),
            _ => {}
        }
    }
    if sends_to_sign_in(cx, call) {
        refuse(cx, 401, call.span);
    }
    // Behind a check of the origin, this may be a path that the request cannot take.
    let is_checked = request::probe(cx).outcome.refusals.iter().any(|it| it.for_origin);
    if !is_checked && allowed.iter().any(|it| allows_any_origin(cx, it)) {
        note_open_cors(cx, call.span);
    }
    let response = request::probe(cx).response.clone();
    if let (Role::End, Some(state)) = (role, response.as_lib().and_then(|lib| lib.state)) {
        cx.heap_mut().edit(state).fields.insert(ENDED.into(), Value::Bool(true));
    }
    response
}

fn status_of(cx: &Cx, value: &Value) -> Option<u16> {
    let Some(lib) = value.as_lib() else { return value.as_index()?.try_into().ok() };
    let name = cx.name_of(lib).to_lowercase().replace('_', "");
    let name = name.trim_end_matches("exception");
    STATUSES.iter().find(|(word, _)| name.ends_with(word)).map(|(_, status)| *status)
}

fn note_error(cx: &mut Cx, status: u16, span: Span) {
    let settings = settings_here(cx);
    let outcome = &mut request::probe(cx).outcome;
    let (for_credential, for_origin) =
        (!outcome.credentials_read.is_empty(), outcome.origin_read.is_some());
    outcome.errors.push(Refusal { span, status, for_credential, for_origin, settings });
}

fn sends_to_sign_in(cx: &Cx, call: &Call) -> bool {
    cx.name_of(call.callee).to_lowercase().contains("redirect") && {
        let target =
            oauth::redirect_target(cx, call).sketch().to_lowercase().replace(['-', '_'], "");
        target.contains("login") || target.contains("signin")
    }
}

/// The values that a call gives to a header, by its name or in a mapping.
fn header_values(cx: &mut Cx, name: &str, call: &Call) -> Vec<Value> {
    let is_named = call.args.at(0).sketch().eq_ignore_ascii_case(name);
    let mut values: Vec<Value> = is_named.then(|| call.args.at(1)).into_iter().collect();
    for options in call.args.values().filter(|it| it.as_obj().is_some()) {
        let nested = cx.field(options, "headers");
        values.extend([cx.field(options, name), cx.field(&nested, name)]);
    }
    values
}

pub fn allows_any_origin(cx: &Cx, value: &Value) -> bool {
    defaults::usual(cx, value).iter().all(|value| match value {
        Value::Obj(id) => (cx.heap()[*id].elements.iter())
            .any(|it| it.when.is_default() && it.value.as_str() == Some("*")),
        other => {
            matches!(other, Value::Bool(true))
                || matches!(other.as_str(), Some("*" | ".*" | FOREIGN_ORIGIN))
        }
    })
}

pub fn note_open_cors(cx: &mut Cx, span: Span) {
    if settings_here(cx).is_empty() {
        request::probe(cx).outcome.open_cors.get_or_insert(span);
    }
}

/// The settings that this path needs beyond those that start the listener.
pub fn settings_here(cx: &Cx) -> Vec<String> {
    let started = cx.host.web.probe.as_ref().and_then(|it| it.passes.first()?.clone());
    further_settings(cx.facts(), &started.unwrap_or_default())
}

/// A 401 is about credentials. A 403 is about whatever was read before it.
pub fn refuse(cx: &mut Cx, status: u16, span: Span) {
    let settings = settings_here(cx);
    let outcome = &mut request::probe(cx).outcome;
    let for_credential = status == 401 || status == 403 && !outcome.credentials_read.is_empty();
    let for_origin = status != 401 && outcome.origin_read.is_some();
    outcome.refusals.push(Refusal { span, status, for_credential, for_origin, settings });
}
