//! Keeps calls that cannot teach anything from using up the budget. Most of a handler's code
//! formats responses or logs, and no input reaches a sink through it.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::start_up::StartUp;
use crate::eval::domain::{Args, Closure, Known, ObjId, PathFacts, Value};
use crate::eval::machine::{Eval, Machine, Phase};
use crate::ir::Function;
use crate::source::Span;

/// A call that takes fewer steps than this is simply evaluated again.
const COSTLY_STEPS: u64 = 200;
/// What one call with no input may take in a handler, and one far from the SDK at start-up.
const ALLOWANCE: (u64, u64) = (12_000, 150_000);
/// What a function may take in one run, over calls that find nothing, before it is passed over.
const IDLE_STEPS: u64 = 20_000;
const SAMPLES: u32 = 3;

#[derive(Default)]
pub struct Memo {
    this_run: FxHashMap<(*const Function, ObjId), Summary>,
    /// Functions that, given no input, only computed data or ran past their allowance.
    barren: FxHashMap<*const Function, (u32, Value)>,
    is_on_allowance: bool,
    pub start_up: StartUp,
    pub(super) flags: super::flags::Flags,
    pub(super) mentions: super::reach::MentionCache,
    /// How often input was read. A call during which this stays the same saw none.
    pub input_reads: std::cell::Cell<u32>,
}

impl Memo {
    pub fn start_run(&mut self) {
        self.this_run.clear();
        self.is_on_allowance = false;
    }
}

/// The calls of one function, since the last that found something.
struct Summary {
    args: Args,
    this: Option<Value>,
    result: Value,
    calls: u32,
    steps: u64,
    saw_input: bool,
    /// It tested input, or passed it on.
    used_input: bool,
}

impl Machine<'_> {
    pub(super) fn memoised(
        &mut self,
        closure: &Closure,
        args: &Args,
        run: impl Fn(&mut Self, &Args) -> Eval,
    ) -> Eval {
        if let Some(result) = self.set_up_before(closure, args) {
            return Ok(result);
        }
        if args.values().any(Value::is_callable) && self.phase != Phase::Discovering {
            return run(self, args);
        }
        let key = (Arc::as_ptr(&closure.code), closure.scope);
        let has_input = self.phase == Phase::Tracing
            && self.heap.unwatched(|| self.heap.has_input(args.values().chain(&closure.this)));
        let takes_code = args.values().any(Value::is_callable);
        if !takes_code && let Some(result) = self.spared(closure, args, has_input) {
            return Ok(result);
        }
        let progress = |machine: &Self| (machine.observed.sinks_judged, machine.registry.additions);
        let (steps, facts, before) = (self.budget.steps, self.facts.clone(), progress(self));
        let (reads, reached, writes) =
            (self.memo.input_reads.get(), self.observed.sinks_reached, self.heap.logged_writes());
        let result = match self.allowance(closure, args, has_input).filter(|_| !takes_code) {
            Some(allowance) => self.on_allowance(allowance, closure, args, run)?,
            None => run(self, args)?,
        };
        let spent = steps.saturating_sub(self.budget.steps);
        if spent < COSTLY_STEPS {
            return Ok(result);
        }
        self.note_set_up(closure, args, &result, spent, self.registry.additions != before.1);
        if takes_code {
            return Ok(result);
        }
        let saw_input = has_input || self.memo.input_reads.get() != reads;
        let is_pure = !saw_input
            && self.observed.sinks_reached == reached
            && self.heap.logged_writes() == writes;
        if is_pure
            && self.phase == Phase::Tracing
            && self.is_shared(closure)
            && result.alternatives().all(is_data)
            && !result.is_constant()
        {
            self.memo.barren.entry(key.0).or_insert((0, result.clone())).0 += 1;
        }
        let earlier = self.memo.this_run.remove(&key);
        if progress(self) == before {
            let used_input = saw_input
                && (self.facts.since(&facts).concerns_inputs()
                    || result.tells_of_inputs()
                    || self.heap.has_input([&result]));
            let mut summary = Summary {
                args: args.clone(),
                this: closure.this.clone(),
                result: result.clone(),
                calls: 1,
                steps: spent,
                saw_input,
                used_input,
            };
            if let Some(earlier) = earlier {
                (summary.calls, summary.steps) = (earlier.calls + 1, earlier.steps + spent);
                summary.saw_input |= earlier.saw_input;
                summary.used_input |= earlier.used_input;
            }
            self.memo.this_run.insert(key, summary);
        }
        Ok(result)
    }

    /// Whether a closure is older than this request, and so has captured none of its input.
    pub(super) fn is_shared(&self, closure: &Closure) -> bool {
        closure.scope < self.reads.0 || self.heap.parent(closure.scope).is_none()
    }

    /// The result of a call that need not be evaluated.
    fn spared(&mut self, closure: &Closure, args: &Args, has_input: bool) -> Option<Value> {
        // Where a made-up request goes is what the call is evaluated for.
        if self.web.is_probing() && self.is_given_request(args) {
            return None;
        }
        let code = Arc::as_ptr(&closure.code);
        let is_tracing = self.phase == Phase::Tracing;
        if let Some((SAMPLES.., result)) =
            self.memo.barren.get(&code).filter(|_| is_tracing && !has_input)
        {
            return Some(Value::from_origins(
                [result.origins(), self.heap.origins_in(args.values())].concat(),
            ));
        }
        let summary = self.memo.this_run.get(&(code, closure.scope))?;
        let same_this =
            summary.this.as_ref().zip(closure.this.as_ref()).is_none_or(|(a, b)| a.same(b));
        let is_repeat = same_this
            && args.values().count() == summary.args.values().count()
            && args.values().zip(summary.args.values()).all(|(a, b)| a.same(b));
        let may_have_changed = args.values().any(|value| value.as_obj().is_some()) || !is_tracing;
        if is_repeat && !summary.used_input && summary.calls > u32::from(may_have_changed) {
            return Some(summary.result.clone());
        }
        // At start-up, constant arguments decide what is registered, so only what returns nothing is spared.
        let is_known = if is_tracing {
            summary.calls >= SAMPLES
        } else {
            summary.calls >= 200 && summary.result.is_nil()
        };
        if !is_known || has_input && !summary.saw_input {
            return None;
        }
        if !(has_input && summary.used_input) {
            let blank = |value: &Value| {
                if is_data(value) && !value.is_nil() || value.is_tainted() {
                    Value::from_origins(value.origins())
                } else {
                    value.clone()
                }
            };
            return (!summary.used_input).then(|| summary.result.map(blank));
        }
        (summary.steps > IDLE_STEPS * 4).then(|| self.passed_over(args, closure.code.span))
    }

    fn passed_over(&mut self, args: &Args, span: Span) -> Value {
        let what = "it passes through a function that was too costly to follow again";
        let values: Vec<Value> = args.values().cloned().collect();
        let doubt = Known::unresolved(what, span);
        for input in self.heap.inputs_in(&values) {
            self.assume(&PathFacts::about(&input, doubt.clone()));
        }
        self.unresolved_result(&values, what, span)
    }

    fn allowance(&mut self, closure: &Closure, args: &Args, has_input: bool) -> Option<u64> {
        let phase = self.phase;
        let allowance = match phase {
            _ if self.memo.is_on_allowance || self.frames.is_empty() => return None,
            Phase::Tracing if !has_input && self.is_shared(closure) => ALLOWANCE.0,
            Phase::Discovering if self.delays_start_up(closure, args) => ALLOWANCE.0,
            Phase::Discovering if !self.registry.leads_to_site(closure.code.span.file) => {
                ALLOWANCE.1
            }
            _ => return None,
        };
        (self.budget.steps > 2 * allowance).then_some(allowance)
    }

    /// A call that runs past its allowance is cut short, and noted, unless it met input after all.
    fn on_allowance(
        &mut self,
        allowance: u64,
        closure: &Closure,
        args: &Args,
        run: impl Fn(&mut Self, &Args) -> Eval,
    ) -> Eval {
        let (spared, exhausted_at) =
            (self.budget.steps - allowance, self.budget.exhausted_at.take());
        let (facts, before) =
            (self.facts.clone(), (self.memo.input_reads.get(), self.registry.additions));
        (self.budget.steps, self.memo.is_on_allowance) = (allowance, true);
        let result = run(self, args);
        let was_cut = self.budget.steps == 0;
        (self.budget.steps, self.memo.is_on_allowance) = (self.budget.steps + spared, false);
        self.budget.exhausted_at = exhausted_at.or(self.budget.exhausted_at.filter(|_| !was_cut));
        if !was_cut {
            return result;
        }
        self.facts = facts;
        if before != (self.memo.input_reads.get(), self.registry.additions) {
            return run(self, args);
        }
        self.modules.partial.push(closure.code.span);
        let partial = result
            .ok()
            .filter(|value| value.alternatives().any(|value| !is_data(value)))
            .map(|value| value.non_nil());
        if self.phase == Phase::Tracing && partial.is_none() && closure.code.returns.is_none() {
            self.memo.barren.insert(Arc::as_ptr(&closure.code), (SAMPLES, Value::unknown()));
        }
        Ok(partial.unwrap_or_else(|| {
            self.in_scope(closure.scope, |machine| {
                machine.hinted(Value::unknown(), closure.code.returns.as_ref())
            })
        }))
    }
}

fn is_data(value: &Value) -> bool {
    value.is_constant()
        || matches!(value, Value::Text(_))
        || matches!(value, Value::Unknown(unknown) if unknown.class.is_none())
}
