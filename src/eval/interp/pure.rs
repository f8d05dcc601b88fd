//! Decides which calls are stood in for once a handler has taken too many steps: costly ones that
//! can reach no sink, such as formatting.
//!
//! Such a call gives an unknown that holds its input as lost, and a mark, and so does what it may write. If that mark gets to a
//! sink's target or is called, or if the call may have checked the input of a flow, the handler is
//! traced again with the function evaluated. So this saves time and decides no finding, except in
//! a handler that is running out of steps: there a flow that may have been checked is a Candidate and a gap.

use std::collections::BTreeSet;
use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::pace::Pace;
use super::reach::Reach;
use super::stand_ins::{Sample, is_guessed};
use super::{Eval, Event, Host, Interp};
use crate::eval::domain::{
    Args, Closure, Input, Known, ObjId, Object, ObjectKind, PathFacts, Value,
};
use crate::eval::limits;
use crate::facts::{Flow, Hazard, Origin};
use crate::models::{ApiId, Builtin, Disguise, FunctionOp, Gives, Model, Protocol, SinkKind};
use crate::source::Span;

#[derive(Default)]
pub struct Pure {
    pub(super) pace: Pace,
    /// Where a flow follows a call that was stood in for in a hurry.
    unchecked: BTreeSet<Span>,
    /// The calls of this run that were stood in for, or that showed their function to be costly.
    calls: IndexSet<Rc<PureCall>, FxBuildHasher>,
    /// One of those came to matter.
    pub is_invalid: bool,
    pub(super) flows_of_any_argument: u32,
    /// By function, and then by the code that it was given or had captured.
    costly: FxHashMap<Span, FxHashMap<u64, Sample>>,
    needed: FxHashSet<Span>,
    /// The functions whose results no unknown can stand for.
    unfit: FxHashSet<Span>,
    reaches: FxHashMap<(Span, ObjId, Vec<Kind>), Option<Rc<Reach>>>,
}

#[derive(PartialEq, Eq, Hash)]
pub struct PureCall {
    pub function: Span,
    stood: Stood,
    /// The inputs that it may have checked.
    inputs: Vec<Origin>,
}

impl PureCall {
    pub fn is_stood_in(&self) -> bool {
        self.stood != Stood::No
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Stood {
    /// It was evaluated, and showed its function to be costly.
    No,
    In,
    /// There were no steps left to do otherwise.
    InHurry,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Class(ObjId),
    Function(Span, ObjId),
    Library(ApiId),
}

impl Pure {
    pub fn start_run(&mut self, is_on: bool) {
        (self.pace, self.is_invalid) = (Pace::starting(is_on), false);
        self.calls.clear();
        self.unchecked.clear();
    }

    pub fn note(&mut self, call: &Rc<PureCall>) {
        self.calls.insert(call.clone());
    }

    pub(super) fn may_estimate(&self, function: Span) -> bool {
        self.pace.estimates() && !self.needed.contains(&function)
    }

    /// Whether such a call would still be stood in for.
    pub(super) fn allows(&self, call: &PureCall) -> bool {
        !call.is_stood_in() || self.pace.may_estimate && !self.needed.contains(&call.function)
    }

    pub fn need(&mut self, function: Span) {
        if self.calls.iter().any(|it| it.function == function && it.stood == Stood::InHurry) {
            return;
        }
        self.is_invalid |= self.needed.insert(function)
            || self.calls.iter().any(|it| it.function == function && it.stood == Stood::In);
    }

    /// A call that had a flow's input before the sink may have checked it.
    pub fn need_for(&mut self, flow: &Flow, input: &Input) {
        if flow.hazard != Hazard::UrlPath {
            let is_stood_in = |span: &Span| {
                self.costly.contains_key(span) || self.calls.iter().any(|it| it.function == *span)
            };
            let passed: Vec<Span> =
                input.known.marks.iter().map(|mark| mark.span).filter(is_stood_in).collect();
            passed.into_iter().for_each(|function| self.need(function));
        }
        self.flows_of_any_argument += u32::from(flow.source == Origin::Argument(String::new()));
        let overlaps = |seen: &Origin| match (seen, &flow.source) {
            (Origin::Argument(a), Origin::Argument(b)) => a.starts_with(b) || b.starts_with(a),
            (Origin::Header(_), Origin::Header(_)) => true,
            (seen, source) => seen == source,
        };
        // Most API clients put input in a URL's path, and it is enough to know where that came from.
        let had_it = |it: &&Rc<PureCall>| it.inputs.iter().any(overlaps);
        for call in self.calls.iter().filter(|it| flow.hazard != Hazard::UrlPath && had_it(it)) {
            if call.stood == Stood::InHurry {
                self.unchecked.insert(call.function);
                continue;
            }
            self.needed.insert(call.function);
            self.is_invalid |= call.stood == Stood::In;
        }
    }
}

fn acts(model: &Model) -> bool {
    model.sink_kind().is_some_and(|sink| !matches!(sink, SinkKind::Log | SinkKind::Regex))
        || model.register.is_some()
        || matches!(model.gives, Some(Gives::ClientInput | Gives::Headers))
        || matches!(
            model.builtin(),
            Some(
                Builtin::Function(
                    FunctionOp::Require | FunctionOp::ImportModule | FunctionOp::ImportGlob
                ) | Builtin::Protocol(Protocol::Redefine | Protocol::Remove | Protocol::Roots)
                    | Builtin::Disguise(Disguise::ComputedCall)
            )
        )
}

impl<'p, H: Host<'p>> Interp<'p, H> {
    pub(super) fn unless_pure(
        &mut self,
        closure: &Closure,
        args: &Args,
        run: impl FnOnce(&mut Self, &Args) -> Eval,
    ) -> Eval {
        let function = closure.code.span;
        self.update_pace();
        // A query that leaves by HTTP is known only by its shape.
        if !self.pure.pace.estimates()
            || self.frames.is_empty()
            || args.values().any(H::is_judged_by_shape)
        {
            return run(self, args);
        }
        let is_needed = self.pure.pace.is_last_attempt() || self.pure.needed.contains(&function);
        let is_hurried = self.is_hurried();
        if is_needed && !is_hurried {
            return self.counting(closure, args, run);
        }
        let run = |cx: &mut Self, args: &Args| {
            if is_needed {
                cx.unless_worn_out(closure, args, run)
            } else {
                cx.unless_repeated(closure, args, run)
            }
        };
        if !self.is_shared(closure) || self.pure.unfit.contains(&function) {
            return run(self, args);
        }
        let code = self.code_at_hand(closure, args);
        let sample = self.pure.costly.get(&function).and_then(|it| it.get(&code)).cloned();
        let has_input = sample.is_some() && self.heap.has_input(closure.operands(args));
        if let Some(sample) = sample.filter(|it| it.had_input || !has_input || is_hurried) {
            let Some(reach) = self.pure_reach(closure, args) else { return run(self, args) };
            if is_needed {
                self.summaries.invalidate();
            }
            let stood = if is_needed { Stood::InHurry } else { Stood::In };
            self.note_pure_call(closure, args, stood, sample.checks || !sample.had_input);
            return Ok(self.stand_in_for(closure, args, &reach, sample));
        }
        let (steps, handoffs, facts) =
            (self.budget.steps, self.log.handoffs.len(), self.facts.clone());
        let (first, operands) = (self.heap.next_id(), self.unannounced_operands(closure, args));
        let result = run(self, args)?;
        if steps.saturating_sub(self.budget.steps) < limits::PURE_STEPS {
            return Ok(result);
        }
        let is_filled =
            |(id, before): &(ObjId, Rc<Object>)| !Rc::ptr_eq(before, self.heap.unnoticed(*id));
        // What a test decides is not marked, so a function that is only that is not stood in for.
        let is_decision = result.alternatives().all(Value::is_constant) && !result.is_nil();
        if result.is_callable()
            || operands.iter().any(is_filled)
            || self.has_kept_instance(closure, args, first)
            || self.can_reach(vec![result.clone()], true, limits::PURE_SEARCH, acts)
            || is_decision && !self.heap.has_source(args.values())
        {
            self.pure.unfit.insert(function);
            return Ok(result);
        }
        let mut origins = self.heap.origins_in([&result]);
        origins.retain(|origin| !origin.is_lost());
        let checks = self.has_checked(&facts, &result);
        let sample = Sample {
            checks,
            origins,
            width: result.as_tuple().map(<[Value]>::len),
            had_input: self.heap.has_input(closure.operands(args)),
            handoffs: self.log.handoffs[handoffs..].to_vec(),
        };
        self.pure.costly.entry(function).or_default().insert(code, sample);
        self.note_pure_call(closure, args, Stood::No, checks);
        Ok(result)
    }

    /// The objects among the arguments of a function whose own code shows no store into them. It
    /// may still have a library or a helper fill them, which a stand-in would leave out.
    fn unannounced_operands(&mut self, closure: &Closure, args: &Args) -> Vec<(ObjId, Rc<Object>)> {
        if self.mentions.of(&closure.code).changes_operands {
            return Vec::new();
        }
        let objects = args.values().flat_map(Value::alternatives).filter_map(Value::identity);
        objects.map(|id| (id, self.heap.unnoticed(id).clone())).collect()
    }

    /// Whether a call left a new instance in older state, where later code expects to find it.
    fn has_kept_instance(&self, closure: &Closure, args: &Args, first: ObjId) -> bool {
        let objects =
            |value: &Value| value.alternatives().filter_map(Value::as_obj).collect::<Vec<_>>();
        let mut holders: Vec<ObjId> = closure.operands(args).flat_map(objects).collect();
        holders.extend(self.heap.written_by_request());
        let mut seen = FxHashSet::default();
        (0..limits::KEPT_DEPTH).any(|_| {
            holders.retain(|id| seen.insert(*id));
            let held = holders.iter().flat_map(|id| self.heap.unnoticed(*id).values());
            holders = held.flat_map(objects).collect();
            holders.iter().any(|id| *id >= first && self.heap.unnoticed(*id).class.is_some())
        })
    }

    /// Whether a closure is older than this request, and so has captured none of its input.
    pub(super) fn is_shared(&self, closure: &Closure) -> bool {
        closure.scope < self.reads.0 || self.heap.parent(closure.scope).is_none()
    }

    /// Whether a call learnt something of an input, or its result can tell something.
    pub(super) fn has_checked(&self, before: &PathFacts, result: &Value) -> bool {
        self.facts.since(before).has_guard() || result.tells_of_inputs()
    }

    pub(super) fn note_pure_call(
        &mut self,
        closure: &Closure,
        args: &Args,
        stood: Stood,
        checks: bool,
    ) {
        let mut inputs =
            self.heap.inputs_in(args.values().chain(closure.this.iter().filter(|_| checks)));
        let mut call = PureCall { function: closure.code.span, stood, inputs: Vec::new() };
        inputs.iter().filter(|_| call.is_stood_in()).for_each(|input| self.touch(input));
        inputs.retain(|_| checks);
        let what =
            "it is given to a function that was too costly to follow, and may be checked there";
        for input in inputs.iter().filter(|_| stood == Stood::InHurry) {
            self.assume(&PathFacts::about(input, Known::unresolved(what, closure.code.span)));
        }
        call.inputs.extend(inputs.iter().map(|input| input.node.origin.clone()));
        self.emit(Event::Pure(Rc::new(call)));
    }

    pub(super) fn kinds_of<'v>(&self, values: impl IntoIterator<Item = &'v Value>) -> Vec<Kind> {
        let (mut kinds, mut seen) = (Vec::new(), FxHashSet::default());
        values.into_iter().for_each(|value| self.note_kinds(value, &mut seen, &mut kinds));
        kinds
    }

    /// `None` if the call can get to a sink.
    fn pure_reach(&mut self, closure: &Closure, args: &Args) -> Option<Rc<Reach>> {
        let kinds = self.kinds_of(closure.operands(args));
        self.reach_of(closure, kinds, args.values().cloned().chain([closure.clone().into()]))
    }

    /// Searches from `values` only once for a closure and the kinds of its operands.
    fn reach_of(
        &mut self,
        closure: &Closure,
        kinds: Vec<Kind>,
        values: impl Iterator<Item = Value>,
    ) -> Option<Rc<Reach>> {
        let key = (closure.code.span, closure.scope, kinds);
        self.pure.reaches.get(&key).cloned().unwrap_or_else(|| {
            let reach =
                self.reach_without(values.collect(), limits::PURE_SEARCH, acts).map(Rc::new);
            self.pure.reaches.insert(key, reach.clone());
            reach
        })
    }

    /// The parts of a value that are more than data.
    fn note_kinds(&self, value: &Value, seen: &mut FxHashSet<ObjId>, kinds: &mut Vec<Kind>) {
        for value in value.alternatives() {
            let kind = match value {
                Value::Func(closure) => Kind::Function(closure.code.span, closure.scope),
                Value::Lib(lib) if self.apis.is_known(lib.api) => Kind::Library(lib.api),
                Value::Tuple(values) => {
                    values.iter().for_each(|value| self.note_kinds(value, seen, kinds));
                    continue;
                }
                Value::Obj(id) => match (&self.heap[*id].kind, self.heap[*id].class) {
                    (ObjectKind::Class(_) | ObjectKind::Module(_), _) => Kind::Class(*id),
                    (_, Some(class)) => Kind::Class(class),
                    (_, None) if *id < self.reads.0 => Kind::Class(*id),
                    (_, None) => {
                        if seen.insert(*id) {
                            self.heap[*id].values().for_each(|it| self.note_kinds(it, seen, kinds));
                        }
                        continue;
                    }
                },
                _ => continue,
            };
            kinds.extend((!kinds.contains(&kind)).then_some(kind));
        }
    }

    /// [`Self::need_exact`] for a receiver, unless no method of this name can do more than compute.
    pub fn need_exact_receiver(&mut self, receiver: &Value, name: &str, args: &Args) {
        if !is_guessed(&receiver.losses()) {
            return;
        }
        let classes = self.classes_with_method(name).into_iter();
        let methods: Vec<Value> = classes.filter_map(|class| self.inherited(class, name)).collect();
        if name.is_empty()
            || methods.is_empty() && self.heap.has_input(args.values())
            || methods.into_iter().any(|it| self.acts(it))
        {
            self.need_exact(receiver);
        }
    }

    fn acts(&mut self, method: Value) -> bool {
        let Value::Func(closure) = &method else { return true };
        let values = [method.clone()].into_iter().chain(closure.owner.map(Value::Obj));
        self.reach_of(closure, Vec::new(), values).is_none()
    }

    /// Also gives whether a call that was stood in for came to matter, so that the run must be repeated.
    pub fn with_stand_ins<T>(
        &mut self,
        is_on: bool,
        run: impl FnOnce(&mut Self) -> T,
    ) -> (T, bool) {
        self.pure.start_run(is_on);
        let result = run(self);
        let is_invalid = is_on && self.pure.is_invalid;
        self.pure.start_run(false);
        (result, is_invalid)
    }

    /// The functions that may check a flow's input, and were not evaluated.
    pub fn unchecked_stand_ins(&self) -> BTreeSet<Span> {
        self.pure.unchecked.clone()
    }
}
