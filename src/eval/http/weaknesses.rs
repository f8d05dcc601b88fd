//! Options that weaken a connection or a token check, and what is done with tokens.

use super::further_settings;
use super::model::{Flaw, Guard, HttpModel, Role};
use super::request::Caller;
use crate::eval::builtins::Call;
use crate::eval::domain::{Args, PathFacts, Value};
use crate::eval::library::Family;
use crate::eval::machine::{Eval, Machine};
use crate::exposure::{Weakness, WeaknessKind};
use crate::facts::Origin;
use crate::ir::Stmt;
use crate::secrets::is_credential_name;
use crate::source::Span;

/// A condition or setting with one of these in its name is the operator's choice to be weak.
const OPT_INS: [&str; 10] =
    ["ssl", "tls", "secure", "verif", "cert", "skip", "debug", "dev", "unauthorized", "signed"];

fn is_opt_in(name: &str) -> bool {
    let name = name.to_lowercase();
    OPT_INS.iter().any(|word| name.contains(word))
}

fn is_surely_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    ["pass", "secret", "api", "access", "private", "auth"].iter().any(|word| name.contains(word))
}

impl Machine<'_> {
    pub(super) fn note_weaknesses(&mut self, model: &HttpModel, call: &Call) {
        for flaw in model.flaws.iter().filter(|_| model.role != Role::Decode) {
            if self.has_flaw(flaw, call) && !self.is_chosen(call.span) {
                self.add_weakness(flaw.kind, call.span);
            }
        }
        if let Some(form) =
            self.select(model.at.as_ref().filter(|_| model.role == Role::Elicit), call)
        {
            let mut fields = self.schema_of(&form).fields.into_iter().flatten();
            // A bare `key` or `token` is as often the name of a record or a currency.
            if fields.any(|it| {
                is_credential_name(&it.param.name)
                    && !it.is_pinned
                    && is_surely_secret(&it.param.name)
            }) {
                self.add_weakness(WeaknessKind::ElicitedCredential, call.span);
            }
        }
    }

    fn add_weakness(&mut self, kind: WeaknessKind, span: Span) {
        let found = (self.modules.main, Weakness { kind, span, missing_link: None });
        let all = &mut self.web.weaknesses;
        all.extend((!all.contains(&found)).then_some(found));
    }

    fn has_flaw(&mut self, flaw: &Flaw, call: &Call) -> bool {
        let value = self.option(flaw.at.as_ref(), call).unwrap_or_default();
        let is_it = |value: &Value| {
            let name = value.as_lib().map(|lib| self.apis.name(lib.api).to_owned());
            flaw.is.contains(&name.unwrap_or_else(|| value.sketch()))
        };
        let holds = self.usual(&value).iter().all(|value| match value {
            Value::Obj(id) => self.heap[*id].elements.iter().any(|it| is_it(&it.value)),
            other => is_it(other),
        });
        (holds || flaw.at.is_none()) && self.option(flaw.without.as_ref(), call).is_none()
    }

    /// Whether a setting, or a test of something that could not be followed, leads here.
    fn is_chosen(&self, span: Span) -> bool {
        let module = self.program.module(span.file).map(|module| &module.body[..]);
        let bodies = self.frames.iter().rev().take(3).map(|frame| &frame.function.code.body[..]);
        let sites = std::iter::once(span).chain(self.frames.iter().rev().map(|frame| frame.site));
        further_settings(&self.facts, &PathFacts::default()).iter().any(|it| is_opt_in(it))
            || bodies.chain(module).zip(sites).any(|(body, site)| self.tests_opt_in(body, site))
    }

    fn tests_opt_in(&self, block: &[Stmt], before: Span) -> bool {
        block.iter().any(|statement| match statement {
            Stmt::If { arms, otherwise } => {
                self.tests_opt_in(otherwise, before)
                    || arms.iter().any(|(condition, body)| {
                        let Span { file, start, end } = condition.span;
                        let text =
                            self.program.sources[file].text.get(start as usize..end as usize);
                        start < before.start && text.is_some_and(is_opt_in)
                            || self.tests_opt_in(body, before)
                    })
            }
            Stmt::Scope(body) | Stmt::Try { body, .. } => self.tests_opt_in(body, before),
            _ => false,
        })
    }

    pub(super) fn decode_token(&mut self, model: &HttpModel, call: &Call) -> Eval {
        let token = self.select(model.at.as_ref(), call).unwrap_or_default();
        let kinds: Vec<WeaknessKind> =
            model.flaws.iter().filter(|it| self.has_flaw(it, call)).map(|it| it.kind).collect();
        let verifies = !kinds.contains(&WeaknessKind::UnverifiedSignature);
        self.may_throw();
        let caller = self.probe().caller;
        if verifies && matches!(caller, Caller::Anonymous | Caller::Forged) {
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
            let is_chosen = self.is_chosen(call.span);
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

    /// The SDK demands a token, and the program's own code says whether it is good.
    pub(super) fn run_verifier(&mut self, guard: &Guard, call: &Call) {
        let Some(verifier) = self.option(guard.verifier.as_ref(), call) else { return };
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

    pub(super) fn judge_sessions(&mut self, model: &HttpModel, call: &Call) {
        let Some(Value::Func(generator)) = self.option(model.sessions.as_ref(), call) else {
            return;
        };
        self.probe().outcome.used_weak_random = false;
        let id = self.perhaps(|it| it.call_closure(&generator, Args::default(), call.span));
        if id.is_some_and(|id| self.is_guessable(&id)) {
            let found = (WeaknessKind::GuessableSession, generator.code.span);
            self.probe().outcome.weaknesses.push(found);
        }
    }

    /// Made only of constants, the clock and a weak generator.
    pub(super) fn is_guessable(&mut self, value: &Value) -> bool {
        let is_weak = self.probe().outcome.used_weak_random;
        let is_plain = |it: &Origin| *it == Origin::Clock || *it == Origin::Random && is_weak;
        let mut is_guessable = true;
        value.visit_leaves(&mut |leaf| {
            let origins = leaf.origins();
            is_guessable &= matches!(leaf, Value::Str(_) | Value::Num(_))
                || !origins.is_empty() && origins.iter().all(is_plain);
        });
        is_guessable
    }
}
