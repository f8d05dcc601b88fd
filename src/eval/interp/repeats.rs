//! Widens the calls of a function on which one handler has already spent many steps.
//!
//! It is evaluated once more, with unknowns that may hold any argument in the place of its data.
//! That covers every further call. The unknowns carry the mark of `stand_ins.rs`, so if they matter at
//! a sink the handler is traced again without widening this function.

use rustc_hash::FxHashMap;

use super::pure::{Kind, Stood};
use super::stand_ins::{THROUGH_COSTLY_CODE, lost_in, mark};
use super::{Eval, Event, Host, Interp};
use crate::eval::domain::{Args, Closure, ObjId, Value};
use crate::eval::limits;
use crate::facts::{Handoff, Origin};
use crate::source::Span;

#[derive(Default)]
pub struct Repeats(FxHashMap<(Span, ObjId), Calls>);

#[derive(Default)]
struct Calls {
    count: u32,
    steps: u64,
    /// One of them tested its input, or passed it on.
    checks: bool,
    had_input: bool,
    handoffs: Vec<Handoff>,
    /// Each with the time at which it was evaluated.
    widened: Vec<(Context, Value, u64)>,
}

/// What a widened call depends on: the code among its operands, and the input that it can get at.
#[derive(PartialEq)]
struct Context {
    shape: (usize, Vec<crate::ir::Name>),
    kinds: Vec<Kind>,
    is_given_input: bool,
    stored: Vec<Origin>,
}

impl Repeats {
    pub fn start_run(&mut self) {
        self.0.clear();
    }

    /// Counts a call that took these steps, unless it was cheap.
    fn tally(&mut self, closure: &Closure, steps: u64) -> Option<&mut Calls> {
        (steps >= limits::BEFORE_WIDENING.1 / 100).then(|| {
            let calls = self.0.entry((closure.code.span, closure.scope)).or_default();
            (calls.count, calls.steps) = (calls.count + 1, calls.steps + steps);
            calls
        })
    }
}

impl<'p, H: Host<'p>> Interp<'p, H> {
    pub(super) fn unless_repeated(
        &mut self,
        closure: &Closure,
        args: &Args,
        run: impl FnOnce(&mut Self, &Args) -> Eval,
    ) -> Eval {
        let key = (closure.code.span, closure.scope);
        let is_worn = |it: &Calls| {
            it.count >= limits::BEFORE_WIDENING.0 && it.steps >= limits::BEFORE_WIDENING.1
        };
        let had_input = self.repeats.0.get(&key).filter(|it| is_worn(it)).map(|it| it.had_input);
        if had_input.is_some_and(|had| had || !self.heap.has_input(args.values()))
            && !self.is_active(closure)
            && !args.values().any(Value::is_callable)
        {
            return self.widened_call(closure, args, run);
        }
        let (steps, handoffs, facts) =
            (self.budget.steps, self.log.handoffs.len(), self.facts.clone());
        let result = run(self, args)?;
        if self.repeats.tally(closure, steps.saturating_sub(self.budget.steps)).is_some() {
            let (had_input, checks) =
                (self.heap.has_input(args.values()), self.has_checked(&facts, &result));
            let calls = self.repeats.0.entry(key).or_default();
            (calls.had_input, calls.checks) = (calls.had_input | had_input, calls.checks | checks);
            calls.handoffs.extend_from_slice(&self.log.handoffs[handoffs..]);
        }
        Ok(result)
    }

    /// Runs a function that may not be widened, and notes what its calls take.
    pub(super) fn counting(
        &mut self,
        closure: &Closure,
        args: &Args,
        run: impl FnOnce(&mut Self, &Args) -> Eval,
    ) -> Eval {
        let steps = self.budget.steps;
        let result = run(self, args);
        self.repeats.tally(closure, steps.saturating_sub(self.budget.steps));
        result
    }

    /// For a handler that is in a hurry: even such a function is given up, where it has no input.
    pub(super) fn unless_worn_out(
        &mut self,
        closure: &Closure,
        args: &Args,
        run: impl FnOnce(&mut Self, &Args) -> Eval,
    ) -> Eval {
        let is_worn =
            |it: &Calls| it.count >= limits::REPEATED_CALLS && it.steps >= limits::REPEATED_STEPS;
        if self.repeats.0.get(&(closure.code.span, closure.scope)).is_some_and(is_worn)
            && self.is_shared(closure)
            && !args.values().any(Value::is_callable)
            && !self.heap.has_input(closure.operands(args))
        {
            self.summaries.invalidate();
            self.may_throw();
            return Ok(self.cut_short(closure, args, None));
        }
        self.counting(closure, args, run)
    }

    fn widened_call(
        &mut self,
        closure: &Closure,
        args: &Args,
        run: impl FnOnce(&mut Self, &Args) -> Eval,
    ) -> Eval {
        let (function, key) = (closure.code.span, (closure.code.span, closure.scope));
        let context = Context {
            shape: (args.positional.len(), args.named.iter().map(|it| it.0.clone()).collect()),
            kinds: self.kinds_of(closure.operands(args)),
            is_given_input: self.heap.has_source(args.values()),
            stored: self.stored_sources(closure),
        };
        let calls = &self.repeats.0[&key];
        let (checks, handoffs) = (calls.checks, calls.handoffs.clone());
        let known = calls.widened.iter().find(|it| it.0 == context).map(|it| (it.1.clone(), it.2));
        self.note_pure_call(closure, args, Stood::In, checks);
        self.repeat_handoffs(&handoffs, args);
        let mut losses = vec![mark(function)];
        if context.is_given_input {
            let any_argument = Some(Origin::Argument(String::new()));
            losses.push(lost_in(function, any_argument, THROUGH_COSTLY_CODE));
            self.forget_operands(closure, args, &losses);
        }
        if let Some((result, then)) = known {
            self.summaries.depend_on(then);
            self.may_throw();
            return Ok(result);
        }
        let widen = |value: &Value| match self.kinds_of([value]).is_empty() {
            true => Value::from_origins([&losses[..], &self.heap.origins_in([value])].concat()),
            false => value.clone(),
        };
        let widest = args.map(widen);
        if !context.is_given_input && self.repeats.0[&key].steps >= limits::REPEATED_STEPS {
            return Ok(self.cut_short(closure, args, None));
        }
        let then = self.summaries.now();
        let (flows, steps) = (self.pure.flows_of_any_argument, self.budget.steps);
        let result = run(self, &widest)?;
        self.repeats.0.entry(key).or_default().steps += steps.saturating_sub(self.budget.steps);
        if self.pure.flows_of_any_argument != flows {
            self.emit(Event::Needed(function));
        }
        self.repeats.0.entry(key).or_default().widened.push((context, result.clone(), then));
        Ok(result)
    }

    /// The inputs in a call's receiver, in what it closes over and in what this request has stored.
    fn stored_sources(&self, closure: &Closure) -> Vec<Origin> {
        let scopes = self.heap.scopes(closure.scope).take_while(|it| *it >= self.reads.0);
        let holders: Vec<ObjId> = scopes.chain(self.heap.written_by_request()).collect();
        self.heap.sources_held_by(&holders, closure.this.as_ref())
    }
}
