//! What the routes of a hand-written OAuth proxy do with their parameters, redirects and cookies.

use super::request::Outcome;
use super::{consent, request, response, tables};
use crate::eval::domain::{Traits, Value};
use crate::eval::natives::Call;
use crate::eval::rooms::Cx;
use crate::facts::exposure::{Callback, OauthUse, WeaknessKind};
use crate::facts::{Flow, Origin, Text};
use crate::models::{Model, Role, SinkKind, Style};
use crate::source::Span;

const REDIRECT_URI: &str = "redirect_uri";
const STATE: &str = "state";
/// Parameters that can be the URL of a document which the server then fetches.
const DOCUMENTS: [&str; 5] = ["client_id", "request_uri", "resource", "resource_metadata", "iss"];
const AUTHORIZE: [&str; 1] = ["/authorize"];
const CALLBACK: [&str; 1] = ["/callback"];

pub fn is_in_route(cx: &mut Cx, words: &[&str]) -> bool {
    let route = request::probe(cx).place.route.as_ref();
    route.is_some_and(|(_, path, _)| words.iter().any(|word| path.ends_with(word)))
}

pub fn is_in_callback(cx: &mut Cx) -> bool {
    is_in_route(cx, &CALLBACK)
}

/// The addresses that a client gives are input, so that checks of them are followed.
pub fn oauth_parameter(cx: &mut Cx, name: &str, span: Span) -> Option<Value> {
    let origin = || Origin::Argument(name.into());
    let is_callback = is_in_route(cx, &CALLBACK);
    let is_authorize = is_in_route(cx, &AUTHORIZE);
    let callback = &mut request::probe(cx).outcome.oauth.callback;
    match name {
        "code" if is_callback => {
            callback.reads_code.get_or_insert(span);
            Some(Value::unknown())
        }
        STATE if is_callback => {
            callback.reads_state = true;
            Some(Value::from_origins(vec![origin()]))
        }
        _ if name == REDIRECT_URI && is_authorize
            || DOCUMENTS.contains(&name) && (is_authorize || is_callback) =>
        {
            Some(Value::Input(cx.new_input(origin(), span, &format!("the client's `{name}`"))))
        }
        _ => None,
    }
}

/// The value is compared with something, or selects from a table. `Some` if it is the `state`.
pub fn note_checked_state<'c>(cx: &'c mut Cx, value: &Value) -> Option<&'c mut Callback> {
    let is_state = cx.host.web.probe.as_ref()?.outcome.oauth.callback.reads_state
        && cx.heap().gather([value]).1.contains(&Origin::Argument(STATE.into()));
    let callback = &mut request::probe(cx).outcome.oauth.callback;
    callback.checks_state |= is_state;
    is_state.then_some(callback)
}

/// A store or a verifier that is given `state` is taken to check it.
pub fn watch_state_parameter(cx: &mut Cx, models: &[&Model], call: &Call) {
    if !is_in_route(cx, &CALLBACK) {
        return;
    }
    let may_check = |model: &&Model| match &model.http {
        Some(http) => matches!(http.role, Role::Compare | Role::Decode | Role::Unseal),
        None => {
            matches!(model.sink_kind(), Some(SinkKind::Query | SinkKind::Filter | SinkKind::Send))
        }
    };
    if models.is_empty() || models.iter().any(may_check) {
        for value in call.args.values() {
            note_checked_state(cx, value);
        }
        let is_delegated = request::is_given_request(cx, call.args);
        request::probe(cx).outcome.oauth.callback.is_delegated |= is_delegated;
    }
}

pub fn note_stored_redirect(cx: &mut Cx, value: &Value, span: Span) {
    if !cx.host.web.is_probing() || !is_in_route(cx, &AUTHORIZE) {
        return;
    }
    let is_loose = cx.heap().gather([value]).0.iter().any(|input| {
        input.node.origin == Origin::Argument(REDIRECT_URI.into())
            && !cx.known(input).has(Traits::CONSTANT)
    });
    if is_loose && response::settings_here(cx).is_empty() {
        request::probe(cx).outcome.oauth.signs.push((WeaknessKind::StoredRedirect, span));
    }
}

pub fn watch_oauth(cx: &mut Cx, call: &Call) {
    if !is_in_route(cx, &["/authorize", "/consent", "/approve", "/callback"]) {
        return;
    }
    let name = cx.name_of(call.callee).to_lowercase();
    let kinds = if name.contains("redirect") && is_in_route(cx, &AUTHORIZE) {
        redirect_weaknesses(cx, call)
    } else if name.contains("redirect") {
        let target = redirect_target(cx, call);
        let is_matched = starts_with_matched_address(cx, &target) == Some(true);
        request::probe(cx).outcome.oauth.matches_redirect_late |= is_matched;
        Vec::new()
    } else if name.ends_with("cookie") && is_loose_cookie(cx, call) {
        vec![WeaknessKind::LooseCookie]
    } else {
        Vec::new()
    };
    if response::settings_here(cx).is_empty() {
        request::probe(cx).outcome.oauth.signs.extend(kinds.into_iter().map(|it| (it, call.span)));
    }
}

pub fn redirect_target(cx: &Cx, call: &Call) -> Value {
    let position = if cx.lang().handler_style == Style::Handler {
        call.args.get(2)
    } else {
        call.args.values().find(|it| it.as_index().is_none())
    };
    position.map(Value::content).unwrap_or_default()
}

/// `None` when it does not start with the client's address.
fn starts_with_matched_address(cx: &Cx, target: &Value) -> Option<bool> {
    let place = target.occurrences().into_iter().find(|it| it.before.is_empty())?;
    (place.input.node.origin == Origin::Argument(REDIRECT_URI.into()))
        .then(|| cx.known(&place.input).has(Traits::CONSTANT))
}

fn redirect_weaknesses(cx: &mut Cx, call: &Call) -> Vec<WeaknessKind> {
    let target = redirect_target(cx, call);
    if let Some(is_matched) = starts_with_matched_address(cx, &target) {
        return (!is_matched).then_some(WeaknessKind::UncheckedRedirect).into_iter().collect();
    }
    let text = target.sketch();
    let is_upstream =
        text.starts_with("https://") || text.starts_with(Text::HOLE) && text.contains("client_id=");
    if !is_upstream {
        return Vec::new();
    }
    let parts = target.parts();
    let state = parts.iter().position(|it| it.as_str().is_some_and(|it| it.ends_with("state=")));
    let is_weak = match state {
        Some(at) => parts.get(at + 1).is_some_and(|it| tables::is_guessable(cx, it)),
        None => {
            text.split(['?', '&']).any(|it| it.starts_with("state=") && !it.contains(Text::HOLE))
        }
    };
    let weak_state = is_weak.then_some(WeaknessKind::GuessableState);
    std::iter::once(WeaknessKind::ConsentSkipped).chain(weak_state).collect()
}

fn is_loose_cookie(cx: &mut Cx, call: &Call) -> bool {
    let options = call.args.positional.last().map(|it| it.value.clone()).unwrap_or_default();
    let name = if cx.lang().structs {
        cx.field(&options, "Name")
    } else {
        call.args.keyword("key").cloned().unwrap_or_else(|| call.args.at(0))
    };
    let name = name.sketch().to_lowercase();
    let is_written_out = call.args.more_named.is_none()
        && (options.as_obj().is_some() || call.args.positional.len() <= 2 && !cx.lang().structs);
    let is_removal = matches!(cx.name_of(call.callee), "clearCookie" | "delete_cookie");
    is_written_out
        && !is_removal
        && ["consent", "approv", "state"].iter().any(|word| name.contains(word))
        && ["secure", "httponly"].iter().any(|flag| {
            let value =
                call.args.keyword(flag).cloned().unwrap_or_else(|| cx.field(&options, flag));
            matches!(value, Value::Nil | Value::Bool(false))
        })
}

pub fn seen_in(cx: &Cx, survey: &Outcome) -> OauthUse {
    let is_of_document = |flow: &&Flow| matches!(&flow.source, Origin::Argument(name) if DOCUMENTS.contains(&&**name));
    let document_flows = survey.flows.iter().filter(is_of_document).cloned().collect();
    let consent_form = survey.oauth.consent_form.as_ref().map(|it| consent::with_defences(cx, it));
    OauthUse {
        document_flows,
        consent_form,
        is_cut_short: survey.is_cut_short,
        ..survey.oauth.clone()
    }
}
