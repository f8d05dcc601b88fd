//! Spares the work of evaluating a costly function again within one run, when that could teach
//! nothing new. Nothing is shared between runs, so one tool's result never depends on another's.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::eval::domain::{Args, Closure, ObjId, Value};
use crate::eval::machine::{Eval, Machine, Phase};
use crate::ir::Function;

/// A call that takes fewer steps than this is simply evaluated again.
const COSTLY_STEPS: u64 = 250;
/// How many calls with different arguments are followed before a function is taken as known.
const SAMPLES: u32 = 4;
/// At start-up, constant arguments decide what is registered, so far more calls are followed.
const START_UP_SAMPLES: u32 = 400;

#[derive(Default)]
pub struct Memo(FxHashMap<(*const Function, ObjId, Option<ObjId>), Summary>);

struct Summary {
    args: Args,
    result: Value,
    /// Calls in a row that had no input, or made nothing of it.
    idle_calls: u32,
    saw_input: bool,
}

impl Machine<'_> {
    pub(super) fn memoised(
        &mut self,
        closure: &Closure,
        args: Args,
        run: impl FnOnce(&mut Self, Args) -> Eval,
    ) -> Eval {
        let key = (
            Arc::as_ptr(&closure.code),
            closure.scope,
            closure.this.as_ref().and_then(Value::as_obj),
        );
        if let Some(result) =
            self.memo.0.get(&key).and_then(|summary| self.reusable(summary, &args))
        {
            return Ok(result);
        }
        let progress = |machine: &Self| (machine.observed.sinks_judged, machine.registry.additions);
        let (steps, facts, before) = (self.budget.steps, self.facts.clone(), progress(self));
        let result = run(self, args.clone())?;
        if steps.saturating_sub(self.budget.steps) >= COSTLY_STEPS {
            let saw_input = self.holds_input(args.values());
            let is_idle = progress(self) == before
                && !self.facts.since(&facts).concerns_inputs()
                && !result.tells_of_inputs()
                && !self.holds_input([&result]);
            let earlier = self.memo.0.remove(&key);
            if is_idle && !args.values().any(Value::is_callable) {
                let idle_calls = earlier.as_ref().map_or(0, |summary| summary.idle_calls) + 1;
                let saw_input = saw_input || earlier.is_some_and(|summary| summary.saw_input);
                self.memo
                    .0
                    .insert(key, Summary { args, result: result.clone(), idle_calls, saw_input });
            }
        }
        Ok(result)
    }

    fn reusable(&self, summary: &Summary, args: &Args) -> Option<Value> {
        let is_repeat = args.values().count() == summary.args.values().count()
            && args.values().zip(summary.args.values()).all(|(a, b)| a.same(b));
        let is_starting = self.phase != Phase::Tracing;
        if is_repeat
            && (!is_starting || summary.idle_calls >= 2)
            && (summary.idle_calls >= 2 || args.values().all(|value| value.as_obj().is_none()))
        {
            return Some(summary.result.clone());
        }
        let samples = if is_starting && !summary.result.is_nil() {
            START_UP_SAMPLES
        } else if is_starting {
            SAMPLES * 40
        } else {
            SAMPLES
        };
        let is_known = summary.idle_calls >= samples
            && !args.values().any(Value::is_callable)
            && (summary.saw_input || !self.holds_input(args.values()));
        let is_data = |value: &Value| {
            matches!(value, Value::Bool(_) | Value::Num(_) | Value::Str(_) | Value::Text(_))
        };
        is_known.then(|| {
            summary.result.map(|value| {
                if is_data(value) { Value::from_origins(value.origins()) } else { value.clone() }
            })
        })
    }

    fn holds_input<'v>(&self, values: impl IntoIterator<Item = &'v Value>) -> bool {
        self.phase == Phase::Tracing && !self.gather(values).0.is_empty()
    }
}
