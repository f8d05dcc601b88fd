//! What each kind of caller has in its headers, query and cookies.

use super::mirrors::MIRRORS;
use super::request::{Caller, FOREIGN_HOST, FOREIGN_ORIGIN, LOOK_ALIKE_HOST, Probe};
use super::sessions::{is_session_id, session_origin};
use super::{oauth, request, steering};
use crate::eval::domain::{Element, Lib, Value};
use crate::eval::natives::{Call, select};
use crate::eval::rooms::Cx;
use crate::facts::exposure::WeaknessKind;
use crate::facts::{Origin, Text};
use crate::models::{HttpModel, Role};
use crate::secrets::is_credential_name;
use crate::source::Span;

pub(super) fn is_credential(name: &str) -> bool {
    let words =
        ["auth", "token", "key", "secret", "password", "cookie", "credential", "jwt", "signature"];
    let is_protocol = name.contains("idempotency") || name.contains("websocket");
    name.contains(Text::HOLE) || !is_protocol && words.iter().any(|word| name.contains(word))
}

/// With `at` it is a method that takes the name; without, a property of that name.
pub fn read_entry(cx: &mut Cx, model: &HttpModel, call: &Call) -> Value {
    let own_name = cx.name_of(call.callee).to_owned();
    let name = match select(cx, &model.at, call) {
        Some(name) => name.sketch(),
        None if matches!(&*own_name, "get" | "Get" | "has" | "Values") => {
            let getter = format!("web:{:?}", model.role);
            return Lib::named(cx.apis_mut().path(&getter), call.span).into();
        }
        None if matches!(&*own_name, "Set" | "Del" | "Add") => return Value::unknown(),
        None => own_name,
    };
    entry(cx, model.role, &name.to_lowercase(), call.span)
}

/// What a loop over the headers of an ASGI scope goes through.
pub fn header_pairs(cx: &mut Cx, collection: &Value, span: Span) -> Option<Value> {
    let scope = cx.host.web.probe.as_ref()?.scope.clone();
    if !cx.field(&scope, "headers").same(collection) {
        return None;
    }
    let mut pairs = Vec::new();
    for name in ["host", "origin", "authorization"] {
        let value = entry(cx, Role::Header, name, span);
        if !value.is_nil() {
            pairs.push(Element::sure(Value::tuple([Value::str(name), value])));
        }
    }
    // The program may want its credential under a name of its own.
    if !matches!(request::probe(cx).caller, Caller::Anonymous | Caller::Stranger) {
        pairs.push(Element::many(Value::tuple([Value::unknown(), Value::unknown()])));
    }
    Some(cx.list(pairs))
}

pub fn entry(cx: &mut Cx, role: Role, name: &str, span: Span) -> Value {
    if !cx.host.web.is_probing() {
        return steering::steering_header(cx, name, span);
    }
    let absent = if cx.lang().zero_values { Value::str("") } else { Value::Nil };
    if role == Role::Query
        && let Some(value) = oauth::oauth_parameter(cx, name, span)
    {
        return value;
    }
    let Probe { caller, outcome, .. } = request::probe(cx);
    outcome.oauth.reads_cookie |= role == Role::Cookie || name == "cookie";
    if role == Role::Claim {
        outcome.token.claims.push(name.into());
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
            (Caller::LookAlike, "origin") => Value::str(&format!("http://{LOOK_ALIKE_HOST}")),
            (Caller::LookAlike, _) => Value::str(LOOK_ALIKE_HOST),
            (_, "origin") => absent,
            _ => Value::unknown(),
        };
    }
    if role != Role::Cookie && is_session_id(name) {
        outcome.reads_session = true;
        return match caller {
            Caller::Stranger => absent,
            _ => Value::from_origins(vec![session_origin()]),
        };
    }
    if role == Role::Header && MIRRORS.contains(&name) {
        outcome.mirrors.read.push((name.into(), span));
        return Value::from_origins(vec![Origin::Header(name.into())]);
    }
    if role == Role::Header && !is_credential(name) {
        return steering::steering_header(cx, name, span);
    }
    if role != Role::Cookie && !is_credential(name) {
        return Value::unknown();
    }
    outcome.credentials_read.push((name.into(), span));
    if role == Role::Query && is_credential_name(name) {
        outcome.token.signs.push((WeaknessKind::TokenInQuery, span));
    }
    match *caller {
        Caller::Anonymous | Caller::Stranger => absent,
        Caller::InQuery { .. } if role == Role::Query => Value::something(),
        Caller::InQuery { has_headers: false } => absent,
        Caller::Forged | Caller::InQuery { .. } => {
            Value::str(if name == "authorization" { "Bearer made-up" } else { "made-up" })
        }
        _ => Value::Input(cx.new_input(Origin::Header(name.into()), span, "the credential")),
    }
}
