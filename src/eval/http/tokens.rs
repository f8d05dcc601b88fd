//! How a token is read and verified.

use super::middleware::is_named_like_check;
use super::model::{Guard, HttpModel, Role};
use super::opt_in::OptIn;
use super::request::{Caller, Outcome};
use crate::eval::builtins::Call;
use crate::eval::domain::{Args, Value};
use crate::eval::library::{Family, Model};
use crate::eval::machine::{Eval, Machine};
use crate::exposure::{Weakness, WeaknessKind};

impl Machine<'_> {
    pub(super) fn decode_token(&mut self, model: &HttpModel, call: &Call) -> Eval {
        let token = self.select(model.at.as_ref(), call).unwrap_or_default();
        let kinds: Vec<WeaknessKind> =
            model.flaws.iter().filter(|it| self.has_flaw(it, call)).map(|it| it.kind).collect();
        let verifies = !kinds.contains(&WeaknessKind::UnverifiedSignature);
        self.may_throw();
        let caller = self.probe().caller;
        if verifies && matches!(caller, Caller::Anonymous | Caller::Stranger | Caller::Forged) {
            let error = Value::something();
            if self.is(Family::Go) {
                return Ok(Value::tuple([Value::unknown(), error]));
            }
            return match call.args.values().filter(|it| it.is_callable()).last() {
                Some(done) if self.apis.module_name(call.callee.api) == "jsonwebtoken" => {
                    self.call(done, Args::of([error]), call.span)
                }
                _ => self.throw(error),
            };
        }
        if token.is_tainted() && self.settings_here().is_empty() {
            let is_chosen = self.opt_in(call.span) == OptIn::Yes;
            self.note_claims_in_structs();
            let outcome = &mut self.probe().outcome;
            outcome.verifies |= verifies;
            let matters = |kind: &WeaknessKind| {
                verifies || *kind == WeaknessKind::UnverifiedSignature && !is_chosen
            };
            outcome.weaknesses.extend(kinds.into_iter().filter(matters).map(|it| (it, call.span)));
        }
        let claims = self.lazy_map("Claims", call.span);
        let either = Value::any_of([Value::Nil, Value::something()]);
        if let Some(done) = call.args.values().filter(|it| it.is_callable()).last()
            && self.is(Family::JavaScript)
        {
            self.perhaps(|it| it.call(done, Args::of([either.clone(), claims.clone()]), call.span));
        }
        Ok(match self.apis.name(call.callee.api) {
            "jwtVerify" => self.record([("payload", claims)]),
            "ParseUnverified" => Value::tuple([Value::unknown(), Value::unknown(), either]),
            _ if self.is(Family::Go) => Value::tuple([Value::unknown(), either]),
            _ => claims,
        })
    }

    pub(super) fn note_other_verifier(&mut self, models: &[&Model], call: &Call) {
        let unseals = |it: &&Model| it.http.as_ref().is_some_and(|it| it.role == Role::Unseal);
        let is_unknown_check = models.is_empty()
            && is_named_like_check(&self.apis.display(call.callee.api))
            && self.heap.has_input(call.args.values());
        self.probe().outcome.may_verify |= is_unknown_check || models.iter().any(unseals);
    }

    /// Go's claims are fields and methods of the program's own types, so their names must do.
    fn note_claims_in_structs(&mut self) {
        let frames = self.frames.iter().rev().take(if self.is(Family::Go) { 2 } else { 0 });
        let code: Vec<Value> = frames.map(|frame| Value::Func(frame.function.clone())).collect();
        for (claim, word) in [("aud", "Audience"), ("iss", "Issuer"), ("exp", "Expir")] {
            // The parser's options are judged where they are given.
            let is_it =
                |name: &str| name == claim || name.contains(word) && !name.starts_with("With");
            if self.may_mention(code.clone(), is_it) {
                self.probe().outcome.claims.push(claim.into());
            }
        }
    }

    /// The SDK demands a token, and the program's own code says whether it is good.
    pub(super) fn run_verifier(&mut self, guard: &Guard, call: &Call) {
        let Some(verifier) = self.option(guard.verifier.as_ref(), call) else { return };
        self.probe().outcome.has_verifier = true;
        let token = self.entry(Role::Header, "authorization", call.span);
        self.perhaps(|machine| match &guard.method {
            Some(method) => machine.call_method(&verifier, method, Args::of([token]), call.span),
            None if machine.is(Family::Go) => machine.call(
                &verifier,
                Args::of([Value::unknown(), token, Value::unknown()]),
                call.span,
            ),
            None => {
                let request = machine.probe().request.clone();
                machine.call(&verifier, Args::of([request]), call.span)
            }
        });
    }
}

pub(super) fn token_weaknesses(
    outcome: &Outcome,
    is_guarded: bool,
) -> impl Iterator<Item = Weakness> {
    let reads = |claim: &str| outcome.claims.iter().any(|it| it == claim);
    outcome.weaknesses.iter().filter_map(move |&(kind, span)| {
        let missing_link = match kind {
            WeaknessKind::UnverifiedSignature if outcome.verifies || !is_guarded => return None,
            WeaknessKind::UnverifiedSignature if outcome.asks_elsewhere => {
                Some("the token is also sent to another service, which may verify it")
            }
            WeaknessKind::UnverifiedSignature if outcome.may_verify => {
                Some("it is also given to another check, which may be enough")
            }
            WeaknessKind::UncheckedExpiry if reads("exp") => return None,
            WeaknessKind::UncheckedIssuer if reads("iss") => return None,
            WeaknessKind::UncheckedAudience if reads("aud") => return None,
            WeaknessKind::UncheckedAudience | WeaknessKind::UncheckedIssuer => {
                Some("the key may sign tokens for this server alone")
            }
            _ => None,
        };
        Some(Weakness::new(kind, span, missing_link))
    })
}
