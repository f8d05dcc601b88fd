//! Promises that a program makes from an executor of its own.

use super::{Eval, Host, Interp, Phase};
use crate::eval::domain::{Alt, Args, Lib, Native, PathFacts, Value};
use crate::source::Span;

impl<'p, H: Host<'p>> Interp<'p, H> {
    pub fn promise(&mut self, executor: &Value, span: Span) -> Eval {
        let promise = self.settled.len();
        self.settled.push(Vec::new());
        let base = self.facts.clone();
        let reject = Lib::named(self.apis.path("global:Promise.reject"), span);
        self.perhaps(|cx| {
            cx.call(executor, Args::of([Native::Resolve(promise).into(), reject.into()]), span)
        });
        let outcomes = std::mem::take(&mut self.settled[promise]);
        if outcomes.is_empty() {
            return Ok(self.pending_promise(promise, span));
        }
        let outcomes: Vec<Alt> =
            outcomes.into_iter().map(|alt| Alt::new(alt.value, alt.when.since(&base))).collect();
        let common = PathFacts::any_of(outcomes.iter().map(|alt| alt.when.only_inputs()));
        self.assume(&common.unwrap_or_default());
        Ok(Value::either(outcomes))
    }

    /// A promise whose `resolve` was kept for later.
    fn pending_promise(&mut self, promise: usize, span: Span) -> Value {
        if self.phase != Phase::Tracing {
            return Value::unknown();
        }
        let pending = self.instance_of("global:%pending()", Some(Value::unknown()), span);
        self.tasks.promises.extend(pending.identity().map(|state| (promise, state)));
        pending
    }

    pub(super) fn settle_later(&mut self, promise: usize, args: &Args, span: Span) {
        if let Some(&(_, state)) = self.tasks.promises.iter().find(|it| it.0 == promise) {
            let losses =
                self.losses_in(args.values(), "it settles a promise that was made elsewhere", span);
            self.keep_losses(state, &losses);
        }
    }
}
