//! The parts of the interpreter's state, and its most basic steps.

use std::rc::Rc;

use super::{Host, Interp};
use crate::eval::domain::{
    Alt, Closure, Element, Input, Known, Lib, Link, ObjId, Object, ObjectKind, PathFacts, Presence,
    Value, weight, work,
};
use crate::eval::limits;
use crate::facts::Origin;
use crate::source::Span;

/// Why a path does not go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ended {
    /// It returned, left a loop or the program, or cannot be taken.
    Left,
    Threw,
    /// The program goes on, but evaluation does not. The run is a gap.
    OutOfSteps,
}

pub type Eval<T = Value> = Result<T, Ended>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Start-up, where registrations are found.
    Discovering,
    /// A handler that answers a list request.
    Listing,
    /// A handler with tainted input.
    Tracing,
}

/// Whether work that was done before is reused. It saves time, and must change no result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reuse {
    #[default]
    On,
    Off,
}

/// A call in progress.
#[derive(Clone)]
pub struct Frame {
    pub function: Rc<Closure>,
    pub site: Span,
    /// The list that `yield` adds to.
    pub yields: Option<ObjId>,
    /// It has a loop that waits for work.
    pub waits: bool,
    /// Its caller waits for its result, or returns it to one that does.
    pub is_awaited: bool,
    /// The calls by which its function was entered again, each with the arguments that held input.
    pub reentries: Vec<(Span, u64)>,
    /// A bit for each argument that holds input.
    pub tainted: u64,
    /// Those that were open when it was called.
    pub forks: u32,
}

/// Counts steps and never seconds, so that results do not depend on the machine.
#[derive(Default)]
pub struct Budget {
    pub steps: u64,
    /// Only grows. It counts the steps through code as if nothing were reused, so that a limit
    /// which is no gap is met at the same place with and without reuse.
    pub effort: u64,
    /// What is left for all further runs.
    pub total: u64,
    /// What all runs so far have taken.
    pub spent: u64,
    /// What this run gains if it turns out to make a new server.
    pub held_back: u64,
    pub nesting: u32,
    /// The part of that which is forks.
    pub forks: u32,
    /// It holds all the memory that it may, so no run gets any further.
    pub is_full: bool,
    pub was_full: bool,
    pub further_room: u64,
    /// The call in progress has only a part of the steps.
    pub is_on_allowance: bool,
    /// How many calls were cut at an allowance.
    pub cut_calls: u32,
    /// How often input was read. A call during which this stays the same saw none.
    pub input_reads: std::cell::Cell<u32>,
    /// Where a limit first cut this run short.
    pub exhausted_at: Option<Span>,
}

impl<'p, H: Host<'p>> Interp<'p, H> {
    pub fn spend(&mut self, steps: usize, span: Span) -> Eval<()> {
        self.budget.effort += steps as u64;
        let work = work::take_steps();
        if work > 0 && weight::is_due() {
            self.weigh();
        }
        let steps = if self.budget.is_full { usize::MAX } else { steps + work };
        if self.budget.steps < steps as u64 || self.budget.nesting > limits::NESTING {
            self.budget.exhausted_at =
                self.budget.exhausted_at.or_else(|| Some(self.somewhere_near(span)));
            self.budget.steps =
                if self.budget.nesting > limits::NESTING { self.budget.steps } else { 0 };
            return Err(Ended::OutOfSteps);
        }
        self.budget.steps -= steps as u64;
        self.set_up.steps += if self.phase == Phase::Discovering { steps as u64 } else { 0 };
        Ok(())
    }

    /// Work that has no place of its own is placed at the call in progress, or else in its module.
    pub(super) fn somewhere_near(&self, span: Span) -> Span {
        let module =
            self.heap.scopes(self.scope).find_map(|id| match self.heap.unnoticed(id).kind {
                ObjectKind::Module(file) => Some(file),
                _ => None,
            });
        let start = module.or(self.main_file()).map(|file| Span { file, start: 0, end: 0 });
        let near = self.frames.last().map(|frame| frame.site).or(start);
        near.filter(|_| span == Span::default()).unwrap_or(span)
    }

    #[cold]
    fn weigh(&mut self) {
        // Lists have spare capacity, and values hold more than their place in an object.
        let held = 2 * (weight::of_strings() + self.heap.bytes()) + weight::of_parts();
        let room = self.program.target.budget.room();
        self.budget.is_full |= held as u64 > room + self.budget.further_room;
        self.budget.was_full |= self.budget.is_full;
    }

    /// Whether runs were stopped because it held all the memory that it may.
    pub fn was_full(&self) -> bool {
        self.budget.was_full
    }

    pub fn make_room_for_handlers(&mut self) {
        if std::mem::take(&mut self.budget.is_full) {
            self.budget.further_room = self.program.target.budget.room() / 4;
        }
    }

    /// Runs one level deeper. Expressions, calls and branches share the limit, as they share the stack.
    pub fn nested<T>(&mut self, span: Span, run: impl FnOnce(&mut Self) -> Eval<T>) -> Eval<T> {
        self.spend(1, span)?;
        self.budget.nesting += 1;
        let result = run(self);
        self.budget.nesting -= 1;
        result
    }

    pub fn in_scope<T>(&mut self, scope: ObjId, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.scope, scope);
        let result = run(self);
        self.scope = outer;
        result
    }

    pub(super) fn in_new_scope<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        let scope = self.heap.add_scope(ObjectKind::Scope, Some(self.scope));
        let result = self.in_scope(scope, run);
        self.heap.release(scope);
        result
    }

    pub fn assume(&mut self, facts: &PathFacts) {
        self.facts = self.facts.and(facts);
    }

    pub fn list(&mut self, elements: Vec<Element>) -> Value {
        Value::Obj(self.heap.add(Object::list(elements)))
    }

    pub fn list_of(&mut self, values: impl IntoIterator<Item = Value>) -> Value {
        self.list(values.into_iter().map(Element::sure).collect())
    }

    pub fn record<'k>(&mut self, fields: impl IntoIterator<Item = (&'k str, Value)>) -> Value {
        let fields = fields.into_iter().map(|(key, value)| (key.into(), value)).collect();
        Value::Obj(self.heap.add(Object { fields, ..Object::default() }))
    }

    /// An instance of a library type that stands for `content`.
    pub fn instance_of(&mut self, path: &str, content: Option<Value>, span: Span) -> Value {
        let api = self.apis.path(path);
        Lib { content, state: Some(self.heap.add_empty()), ..Lib::named(api, span) }.into()
    }

    pub fn new_input(&mut self, origin: Origin, span: Span, note: &str) -> Rc<Input> {
        Rc::new(Input::new(self.inputs.root(origin), span, note.into()))
    }

    /// The same derivation of the same input is the same node, so a check of one holds for both.
    pub fn derive(&mut self, input: &Input, link: Link, key: &str) -> Input {
        let parent = &input.node;
        let known = link.down(&self.known(input));
        if parent.depth >= limits::DERIVATIONS {
            return Input { known, ..input.clone() };
        }
        Input { node: self.inputs.child(parent, link, key), known, route: input.route.clone() }
    }

    /// Derives each input in a value, keeping the text around it.
    pub fn derive_all(&mut self, value: &Value, link: Link, key: &str, known: &Known) -> Value {
        value.map_inputs(&mut |input| self.derive(input, link, key).knowing(known).into())
    }

    /// The element at one position, of a value that stands for many.
    pub(super) fn derive_at(&mut self, value: &Value, at: usize) -> Value {
        let key = if at == 0 { String::new() } else { at.to_string() };
        self.derive_all(value, Link::First, &key, &Known::default())
    }

    /// All that holds of an input here.
    pub fn known(&self, input: &Input) -> Known {
        match self.facts.of(&input.node) {
            Some(known) => input.known.clone().and(&known),
            None => input.known.clone(),
        }
    }

    /// Writes this path's facts into a value, so that they survive a join with paths where
    /// some other value was used.
    pub fn refreshed(&self, value: Value) -> Value {
        if !value.is_tainted() {
            return value;
        }
        self.budget.input_reads.update(|reads| reads.wrapping_add(1));
        if !self.facts.concerns_inputs() {
            return value;
        }
        let fresher = |input: &Input| Some(self.known(input)).filter(|known| *known != input.known);
        let mut is_stale = false;
        value.visit_inputs(&mut |input| is_stale = is_stale || fresher(input).is_some());
        if !is_stale {
            return value;
        }
        value.map_inputs(&mut |input| match fresher(input) {
            Some(known) => Input { known, ..Input::clone(input) }.into(),
            None => Value::Input(input.clone()),
        })
    }

    /// What iterating over a value yields, taken as one value.
    pub fn any_element(&mut self, value: &Value) -> Value {
        let elements = self.elements(value);
        if elements.is_empty() {
            return Value::unknown();
        }
        let alts = elements.into_iter().map(|element| match element.presence {
            Presence::Many => element.value.into(),
            _ => Alt::new(element.value, element.when),
        });
        Value::either(alts.collect())
    }
}
