//! Keeps a call that has no input from using up the steps of a handler or of start-up. One that is
//! cut short is a gap.

use super::{Eval, Host, Interp, Phase};
use crate::eval::domain::{Args, Closure, Value};
use crate::eval::limits;

const FOLLOWED_IN_PART: &str =
    "this code is costly and no input was seen to reach it, so it was followed only in part";

impl<'p, H: Host<'p>> Interp<'p, H> {
    pub(super) fn within_allowance(
        &mut self,
        closure: &Closure,
        args: &Args,
        run: impl Fn(&mut Self, &Args) -> Eval,
    ) -> Eval {
        let remote = self.remote_work(closure, args);
        let allowance = match &remote {
            Some(work) if self.modules.libraries.costly_work.contains(work) => {
                self.may_throw();
                return Ok(self.cut_short(closure, args, None));
            }
            Some(_) => Some(limits::BUNDLED_CALL_STEPS).filter(|it| self.budget.steps > 2 * it),
            None => self.allowance(closure, args),
        };
        let Some(allowance) = allowance else { return run(self, args) };
        let progress = |it: &Self| (it.budget.input_reads.get(), it.host.registrations());
        let (rest, exhausted_at) = (self.budget.steps - allowance, self.budget.exhausted_at.take());
        let (facts, before) = (self.facts.clone(), progress(self));
        (self.budget.steps, self.budget.is_on_allowance) = (allowance, true);
        let result = run(self, args);
        let was_cut = self.budget.steps == 0;
        (self.budget.steps, self.budget.is_on_allowance) = (self.budget.steps + rest, false);
        self.budget.exhausted_at = exhausted_at.or(self.budget.exhausted_at.filter(|_| !was_cut));
        if !was_cut {
            return result;
        }
        self.facts = facts;
        if before != progress(self) {
            return run(self, args);
        }
        self.budget.cut_calls += 1;
        self.modules.libraries.costly_work.extend(remote);
        Ok(self.cut_short(closure, args, result.ok()))
    }

    /// Records that a call was not followed to its end, and gives what stands for its result.
    pub(super) fn cut_short(
        &mut self,
        closure: &Closure,
        args: &Args,
        partial: Option<Value>,
    ) -> Value {
        let span = closure.code.span;
        match self.phase {
            Phase::Tracing => self.lose(span, FOLLOWED_IN_PART.into()),
            _ => self.omissions.partial.push(span),
        }
        self.leave_exports_open(args, span);
        if let Some(partial) = partial.filter(|value| !value.alternatives().all(is_data)) {
            return partial.non_nil();
        }
        let what = "it passes through code that was followed only in part";
        let unknown = match self.set_up.skims_bundles && self.phase == Phase::Discovering {
            true => Value::from_origins(self.heap.origins_in(closure.operands(args))),
            false => self.lost(closure.operands(args), what, span),
        };
        self.in_scope(closure.scope, |cx| cx.hinted(unknown, closure.code.returns.as_ref()))
    }

    fn allowance(&mut self, closure: &Closure, args: &Args) -> Option<u64> {
        // A client that connects again after each kind of failure calls itself in many places.
        let is_retry = || {
            self.frames.iter().any(|it| std::sync::Arc::ptr_eq(&it.function.code, &closure.code))
        };
        let is_given_code =
            args.values().any(Value::is_callable) && !(self.set_up.skims_bundles && is_retry());
        if self.budget.is_on_allowance || self.frames.is_empty() {
            return None;
        }
        if self.is_large_library(closure.code.span) {
            return Some(limits::BUNDLED_LIBRARY_STEPS).filter(|it| self.budget.steps > 2 * it);
        }
        if is_given_code {
            return None;
        }
        let has_input = || self.heap.unwatched(|| self.heap.has_input(closure.operands(args)));
        let allowance = match self.phase {
            Phase::Tracing if self.is_shared(closure) && !has_input() => limits::ALLOWANCE,
            Phase::Discovering
                if self.set_up.skims_bundles
                    && self.program.sources[closure.code.span.file].text.len()
                        > limits::LARGE_FILE =>
            {
                limits::ALLOWANCE
            }
            Phase::Discovering => {
                let is_near_sdk = self.host.may_register(closure.code.span.file);
                match (self.delays_start_up(closure, args), is_near_sdk) {
                    (true, false) => limits::ALLOWANCE,
                    (false, true) if !self.is_in_foreign_bundle(closure.code.span.file) => {
                        return None;
                    }
                    _ => limits::START_UP_ALLOWANCE,
                }
            }
            _ => return None,
        };
        Some(self.raised(allowance)).filter(|it| self.budget.steps > 2 * it)
    }
}

fn is_data(value: &Value) -> bool {
    value.is_constant()
        || matches!(value, Value::Text(_))
        || matches!(value, Value::Unknown(unknown) if unknown.class.is_none())
}
