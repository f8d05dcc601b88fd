//! Skips costly calls that can reach no sink, such as the formatting of a response.
//!
//! Such a function is evaluated once and skipped from then on. If a flow follows a skipped call, or
//! its result goes to a sink, the handler is traced again with that function evaluated. So skipping
//! saves time and decides no finding.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::eval::domain::{Args, Closure, ObjId, ObjectKind, Value};
use crate::eval::library::{ApiId, Builtin, Gives, Model, SinkKind};
use crate::eval::machine::{Eval, Machine, Phase};
use crate::eval::sinks::is_built_query;
use crate::facts::Origin;
use crate::ir::Function;
use crate::source::Span;

/// A call that takes fewer steps than this is simply evaluated again.
const COSTLY_STEPS: u64 = 120;
const MAX_FUNCTIONS_SEARCHED: usize = 300;

#[derive(Default)]
pub struct Skipping {
    pub is_on: bool,
    /// A call that was skipped in this run turned out to matter.
    pub was_wrong: bool,
    pub(super) calls: Vec<IdleCall>,
    /// The parts of `calls` that belong to other branches than the present one.
    elsewhere: Vec<std::ops::Range<usize>>,
    samples: FxHashMap<*const Function, Sample>,
    needed: FxHashSet<*const Function>,
    /// Whether a function can act, given receivers and arguments of these kinds.
    verdicts: FxHashMap<(*const Function, ObjId, Vec<Kind>), bool>,
}

impl Skipping {
    pub fn start_run(&mut self, is_on: bool) {
        (self.is_on, self.was_wrong) = (is_on, false);
        self.calls.clear();
        self.elsewhere.clear();
    }

    /// A point before a fork, for [`Self::enter_branch`] and [`Self::join`].
    pub fn point(&self) -> (usize, usize) {
        (self.calls.len(), self.elsewhere.len())
    }

    pub fn enter_branch(&mut self, fork: (usize, usize)) {
        if self.calls.len() > fork.0 {
            self.join(fork);
            self.elsewhere.push(fork.0..self.calls.len());
        }
    }

    pub fn join(&mut self, fork: (usize, usize)) {
        self.elsewhere.truncate(fork.1);
    }

    /// Whether a call was skipped that would now be evaluated.
    pub(super) fn regrets(&self, call: &IdleCall) -> bool {
        call.was_skipped && self.needed.contains(&call.code)
    }

    /// The result of a skipped call is about to matter, and which call made it is not known.
    pub fn regret(&mut self) {
        self.regret_where(|_| true);
    }

    /// A flow may depend on a call that saw its input, or that worked out a setting.
    pub fn regret_for(&mut self, source: &Origin) {
        let overlaps = |seen: &Origin| match (seen, source) {
            (Origin::Argument(a), Origin::Argument(b)) => a.starts_with(b) || b.starts_with(a),
            (Origin::Header(_), Origin::Header(_)) => true,
            _ => seen == source,
        };
        self.regret_where(|call| call.data.is_empty() || call.data.iter().any(overlaps));
    }

    fn regret_where(&mut self, matters: impl Fn(&IdleCall) -> bool) {
        for (at, call) in self.calls.iter().enumerate() {
            if matters(call) && !self.elsewhere.iter().any(|range| range.contains(&at)) {
                self.was_wrong |= call.was_skipped;
                self.needed.insert(call.code);
            }
        }
    }
}

/// A call that was skipped, or that served as a sample.
#[derive(Clone)]
pub(super) struct IdleCall {
    code: *const Function,
    pub was_skipped: bool,
    /// The inputs and responses among its operands.
    data: Vec<Origin>,
}

/// What one full evaluation returned.
#[derive(Clone)]
struct Sample {
    origins: Vec<Origin>,
    /// The number of results, when there are several.
    width: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Class(ObjId),
    Function(*const Function, ObjId),
    Library(ApiId),
}

fn acts(model: &Model) -> bool {
    model.sink.is_some_and(|sink| !matches!(sink, SinkKind::Log | SinkKind::Regex))
        || model.register.is_some()
        || matches!(model.gives, Some(Gives::ClientInput | Gives::Headers))
        || matches!(
            model.builtin,
            Some(Builtin::Require | Builtin::ImportModule | Builtin::Redefine | Builtin::Roots)
        )
}

impl Machine<'_> {
    pub(super) fn unless_skipped(
        &mut self,
        closure: &Closure,
        args: &Args,
        span: Span,
        run: impl FnOnce(&mut Self, &Args) -> Eval,
    ) -> Eval {
        let code = Arc::as_ptr(&closure.code);
        if !self.skipping.is_on
            || self.phase != Phase::Tracing
            || self.frames.is_empty()
            || !self.is_shared(closure)
            || self.skipping.needed.contains(&code)
            // A query that leaves by HTTP is known only by its shape, which skipping would lose.
            || args.values().any(is_built_query)
        {
            return run(self, args);
        }
        if let Some(sample) = self.skipping.samples.get(&code).cloned() {
            return match self.can_act(closure, args) {
                true => run(self, args),
                false => Ok(self.skipped_result(closure, args, sample, span)),
            };
        }
        let (steps, reached) = (self.budget.steps, self.observed.sinks_reached);
        let checkpoint = self.heap.open();
        let result = run(self, args);
        let is_costly = steps.saturating_sub(self.budget.steps) >= COSTLY_STEPS;
        let is_idle = is_costly
            && self.observed.sinks_reached == reached
            && self.heap.changes(checkpoint).is_empty();
        self.heap.close(checkpoint);
        if let Some(value) = result.as_ref().ok().filter(|_| is_idle) {
            self.keep_sample(code, value);
            self.note_idle(closure, args, false);
        }
        result
    }

    fn note_idle(&mut self, closure: &Closure, args: &Args, was_skipped: bool) {
        let (inputs, mut data) = self.heap.gather(args.values().chain(&closure.this));
        data.retain(|origin| {
            matches!(origin, Origin::Network(_) | Origin::Database | Origin::Process)
        });
        data.extend(inputs.iter().map(|input| input.node.origin.clone()));
        self.skipping.calls.push(IdleCall { code: Arc::as_ptr(&closure.code), was_skipped, data });
    }

    fn keep_sample(&mut self, code: *const Function, result: &Value) {
        if result.is_callable()
            || self.can_reach(vec![result.clone()], true, MAX_FUNCTIONS_SEARCHED, acts)
        {
            self.skipping.needed.insert(code);
            return;
        }
        let width = if let Value::Tuple(values) = result { Some(values.len()) } else { None };
        self.skipping
            .samples
            .insert(code, Sample { origins: self.heap.origins_in([result]), width });
    }

    fn can_act(&mut self, closure: &Closure, args: &Args) -> bool {
        let mut kinds = Vec::new();
        args.values().chain(&closure.this).for_each(|value| self.note_kinds(value, 0, &mut kinds));
        let key = (Arc::as_ptr(&closure.code), closure.scope, kinds);
        if let Some(verdict) = self.skipping.verdicts.get(&key) {
            return *verdict;
        }
        let values = args.values().cloned().chain([closure.clone().into()]).collect();
        let verdict = self.can_reach(values, false, MAX_FUNCTIONS_SEARCHED, acts);
        self.skipping.verdicts.insert(key, verdict);
        verdict
    }

    /// The parts of a value that are more than data.
    fn note_kinds(&self, value: &Value, depth: u32, kinds: &mut Vec<Kind>) {
        for value in value.alternatives() {
            let kind = match value {
                Value::Func(closure) => Kind::Function(Arc::as_ptr(&closure.code), closure.scope),
                Value::Lib(lib) if self.apis.is_known(lib.api) => Kind::Library(lib.api),
                Value::Obj(id) => match (&self.heap[*id].kind, self.heap[*id].class) {
                    (ObjectKind::Class(_) | ObjectKind::Module(_), _) => Kind::Class(*id),
                    (_, Some(class)) => Kind::Class(class),
                    (_, None) => {
                        let object = &self.heap[*id];
                        let elements = object.elements.iter().map(|element| &element.value);
                        let inner = object.fields.values().chain(elements);
                        for inner in inner.take(if depth < 2 { 32 } else { 0 }) {
                            self.note_kinds(inner, depth + 1, kinds);
                        }
                        continue;
                    }
                },
                _ => continue,
            };
            kinds.extend((!kinds.contains(&kind)).then_some(kind));
        }
    }

    fn skipped_result(
        &mut self,
        closure: &Closure,
        args: &Args,
        sample: Sample,
        span: Span,
    ) -> Value {
        self.note_idle(closure, args, true);
        self.may_throw();
        let operands: Vec<Value> = args.values().chain(&closure.this).cloned().collect();
        self.heap.inputs_in(&operands).iter().for_each(|input| self.touch(input));
        let passed = self.unresolved_result(&operands, "it passes through costly code", span);
        // What the operands hold is no sign of what is returned: a client holds its credential.
        let mut origins = passed.origins();
        origins.retain(|origin| !matches!(origin, Origin::Environment(_)));
        origins.truncate(6);
        origins.extend(sample.origins.into_iter().take(5).chain([Origin::Skipped]));
        let inputs = passed.alternatives().filter(|part| part.is_tainted()).cloned();
        let value = Value::any_of(inputs.chain([Value::from_origins(origins)]));
        match sample.width {
            Some(width) => Value::tuple((0..width).map(|_| value.clone())),
            None => value,
        }
    }
}
