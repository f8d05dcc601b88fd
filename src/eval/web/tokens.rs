//! How a token is read and verified.

use super::middleware::is_named_like_check;
use super::opt_in::OptIn;
use super::request::Caller;
use super::{access, defaults, headers, opt_in, request, response, weaknesses};
use crate::eval::domain::{Args, Value};
use crate::eval::interp::Eval;
use crate::eval::natives::{self, Call, select};
use crate::eval::rooms::Cx;
use crate::facts::exposure::WeaknessKind;
use crate::models::{HttpGuard, HttpModel, Model, Role, Style, Term};

pub fn decode_token(cx: &mut Cx, model: &HttpModel, call: &Call) -> Eval {
    let token = select(cx, &model.at, call).unwrap_or_default();
    let flaws = model.flaws.iter().filter(|it| weaknesses::has_flaw(cx, it, call));
    let kinds: Vec<WeaknessKind> = flaws.map(|it| it.kind).collect();
    let verifies = !kinds.contains(&WeaknessKind::UnverifiedSignature);
    cx.may_throw();
    let caller = request::probe(cx).caller;
    if verifies && matches!(caller, Caller::Anonymous | Caller::Stranger | Caller::Forged) {
        let error = Value::something();
        if cx.lang().multiple_results {
            return Ok(Value::tuple([Value::unknown(), error]));
        }
        return match call.args.values().filter(|it| it.is_callable()).last() {
            Some(done) if Term::of(cx.module_of(call.callee)) == Some(Term::ReportsToCallback) => {
                cx.call(done, Args::of([error]), call.span)
            }
            _ => cx.throw(error),
        };
    }
    if token.is_tainted() && response::settings_here(cx).is_empty() {
        let is_chosen = opt_in::opt_in(cx, call.span) == OptIn::Yes;
        note_claims_in_structs(cx);
        let outcome = &mut request::probe(cx).outcome;
        outcome.token.verifies |= verifies;
        let matters = |kind: &WeaknessKind| {
            verifies || *kind == WeaknessKind::UnverifiedSignature && !is_chosen
        };
        outcome.token.signs.extend(kinds.into_iter().filter(matters).map(|it| (it, call.span)));
    }
    let claims = request::lazy_map(cx, "Claims", call.span);
    let either = Value::any_of([Value::Nil, Value::something()]);
    if let Some(done) = call.args.values().filter(|it| it.is_callable()).last()
        && cx.lang().handler_style == Style::Chain
    {
        cx.perhaps(|it| it.call(done, Args::of([either.clone(), claims.clone()]), call.span));
    }
    Ok(match Term::of(cx.name_of(call.callee)) {
        Some(Term::GivesPayload) => cx.record([("payload", claims)]),
        Some(Term::GivesParts) => Value::tuple([Value::unknown(), Value::unknown(), either]),
        _ if cx.lang().multiple_results => Value::tuple([Value::unknown(), either]),
        _ => claims,
    })
}

pub fn note_other_verifier(cx: &mut Cx, models: &[&Model], call: &Call) {
    let unseals = |it: &&Model| super::role_of(it) == Some(Role::Unseal);
    let is_unknown_check = models.is_empty()
        && is_named_like_check(&cx.apis().display(call.callee.api))
        && cx.heap().has_input(call.args.values());
    request::probe(cx).outcome.token.may_verify |= is_unknown_check || models.iter().any(unseals);
}

/// Claims may be fields and methods of the program's own types, so their names must do.
fn note_claims_in_structs(cx: &mut Cx) {
    let frames = cx.frames().iter().rev().take(if cx.lang().structs { 2 } else { 0 });
    let code: Vec<Value> = frames.map(|frame| Value::Func(frame.function.clone())).collect();
    for (claim, word) in [("aud", "Audience"), ("iss", "Issuer"), ("exp", "Expir")] {
        // The parser's options are judged where they are given.
        let is_it = |name: &str| name == claim || name.contains(word) && !name.starts_with("With");
        if access::may_mention(cx, code.clone(), is_it) {
            request::probe(cx).outcome.token.claims.push(claim.into());
        }
    }
}

/// The SDK demands a token, and the program's own code says whether it is good.
pub fn run_verifier(cx: &mut Cx, guard: &HttpGuard, call: &Call) {
    let Some(verifier) = defaults::option(cx, &guard.verifier, call) else { return };
    request::probe(cx).outcome.has_verifier = true;
    let token = headers::entry(cx, Role::Header, "authorization", call.span);
    cx.perhaps(|cx| match &guard.method {
        Some(method) => natives::call_method(cx, &verifier, method, Args::of([token]), call.span),
        None if cx.lang().passes_context => {
            cx.call(&verifier, Args::of([Value::unknown(), token, Value::unknown()]), call.span)
        }
        None => {
            let request = request::probe(cx).request.clone();
            cx.call(&verifier, Args::of([request, token]), call.span)
        }
    });
}
