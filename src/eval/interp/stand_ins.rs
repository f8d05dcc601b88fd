//! What stands for the result and the writes of a call that is not evaluated.

use std::rc::Rc;
use std::sync::Arc;

use super::mentions::Stored;
use super::reach::Reach;
use super::{Event, Host, Interp};
use crate::eval::domain::{Args, Closure, Value};
use crate::facts::{Handoff, Lost, Origin};
use crate::source::Span;

/// What the costly call of a function returned.
#[derive(Clone, Default)]
pub(super) struct Sample {
    pub origins: Vec<Origin>,
    /// The number of results, when there are several.
    pub width: Option<usize>,
    pub had_input: bool,
    pub checks: bool,
    pub handoffs: Vec<Handoff>,
}

pub(super) const THROUGH_COSTLY_CODE: &str = "it passes through costly code";

/// Marks what stands for the result or the arguments of a call of this function.
pub(super) fn mark(function: Span) -> Origin {
    lost_in(function, None, "")
}

pub(super) fn lost_in(function: Span, input: Option<Origin>, reason: &str) -> Origin {
    let lost =
        Lost { input, is_answer: true, source: function, span: function, reason: reason.into() };
    Origin::Lost(Arc::new(lost))
}

/// Whether some of these origins come from a stand-in, which takes any store for one of its input.
pub fn is_guessed(origins: &[Origin]) -> bool {
    origins.iter().any(|it| marked(it).is_some())
}

/// The function whose result an origin stands for.
fn marked(origin: &Origin) -> Option<Span> {
    match origin {
        Origin::Lost(lost) if lost.input.is_none() && lost.is_answer => Some(lost.span),
        _ => None,
    }
}

impl<'p, H: Host<'p>> Interp<'p, H> {
    pub(super) fn stand_in_for(
        &mut self,
        closure: &Closure,
        args: &Args,
        reach: &Reach,
        sample: Sample,
    ) -> Value {
        self.may_throw();
        let is_flat = |it: &&Value| {
            it.as_obj().is_none_or(|id| !self.heap[id].fields.values().any(Value::holds_objects))
        };
        let mut origins =
            self.heap.origins_in(args.values().chain(closure.this.iter().filter(is_flat)));
        // What the operands hold is no sign of what is returned: a client holds its credential.
        origins.retain(|origin| !matches!(origin, Origin::Environment(_)));
        origins.extend(sample.origins);
        reach.state.iter().for_each(|(id, name)| self.note_read(*id, name));
        let state = reach.state.iter().filter_map(|(id, name)| self.heap[*id].fields.get(name));
        let held = closure.operands(args).chain(state.filter(|it| !it.is_constant()));
        let mut losses = self.losses_in(held, THROUGH_COSTLY_CODE, closure.code.span);
        losses.push(mark(closure.code.span));
        self.repeat_handoffs(&sample.handoffs, args);
        self.forget_writes(closure, args, reach, &losses);
        let value = Value::from_origins([origins, losses].concat());
        sample.width.map_or(value.clone(), |width| Value::tuple((0..width).map(|_| value.clone())))
    }

    pub(super) fn repeat_handoffs(&mut self, handoffs: &[Handoff], args: &Args) {
        if handoffs.is_empty() {
            return;
        }
        let given = self.with_captured(args.values().cloned().collect());
        for input in self.heap.inputs_in(&given) {
            for handoff in handoffs {
                let source = input.node.origin.clone();
                self.emit(Event::Handoff(Rc::new(Handoff { source, ..handoff.clone() })));
            }
        }
    }

    /// Lets the lists and mappings that a call changes hold its input.
    pub(super) fn forget_operands(&mut self, closure: &Closure, args: &Args, losses: &[Origin]) {
        if self.mentions.of(&closure.code).changes_operands {
            for id in args.values().flat_map(Value::alternatives).filter_map(Value::as_obj) {
                if id >= self.reads.0 {
                    self.fill_object(id, losses, true);
                }
            }
        }
    }

    /// Makes unknown whatever the call may have stored into.
    fn forget_writes(&mut self, closure: &Closure, args: &Args, reach: &Reach, losses: &[Origin]) {
        let has_input = losses.iter().any(|it| marked(it).is_none());
        if has_input {
            self.forget_operands(closure, args, losses);
        }
        let mut places = reach.written_variables.clone();
        let operands = closure.operands(args).flat_map(Value::alternatives);
        for id in operands.filter_map(Value::as_obj) {
            let written = reach.written_members.iter();
            let own = written.filter(|(name, _)| self.heap[id].fields.contains_key(name));
            places.extend(own.map(|(name, stored)| (id, name.clone(), *stored)));
        }
        let only_mark = [mark(closure.code.span)];
        for (id, name, stored) in places {
            let losses = if stored == Stored::Scalar { &only_mark[..] } else { losses };
            let has_input = has_input && stored == Stored::Anything;
            let Some(old) = self.heap.field(id, &name) else { continue };
            // A collection that stayed empty would make a later look-up surely fail.
            for collection in old.alternatives().filter_map(Value::as_obj) {
                let object = &self.heap[collection];
                if object.class.is_none() && object.fallback.is_none() {
                    self.fill_object(collection, losses, false);
                }
            }
            let new = Value::any_of([old.clone(), Value::from_origins(losses.to_vec())]);
            if (has_input || old.alternatives().all(Value::is_constant)) && !new.same(&old) {
                self.heap.set_field(id, name, new);
            }
        }
    }

    /// A value is about to matter, so whatever stood in for a part of it must be evaluated.
    pub fn need_exact(&mut self, value: &Value) {
        for function in self.heap.origins_in([value]).iter().filter_map(marked) {
            self.emit(Event::Needed(function));
        }
    }
}
