//! Decides when one more turn of a loop can show something that the last did not.
//!
//! In `for (p of parts) { run(last); last = p }` the first turn gives `last` an input, so there
//! is a second. That changes nothing more, and is undone.

use super::{Eval, Frame, Host, Interp, Phase};
use crate::eval::domain::{Element, ObjId, Object, ObjectKind, Value};
use crate::eval::limits;
use crate::facts::Origin;
use crate::source::Span;

/// What a turn changed of the state that it began with.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Growth {
    None,
    /// A constant became something else, which may send the next turn another way.
    Constant,
    /// Input got to a place that did not hold it.
    Input,
}

impl<'p, H: Host<'p>> Interp<'p, H> {
    /// Runs a turn that stands for any number of them.
    pub(super) fn until_stable(
        &mut self,
        span: Span,
        mut turn: impl FnMut(&mut Self, u32) -> Eval,
    ) -> Eval {
        let (before, first) = (self.facts.clone(), self.heap.next_id());
        let mut growth = self.growth_of(first, |cx| turn(cx, 0))?;
        let (after, mut turns) = (self.facts.clone(), 0);
        while self.needs_another_turn(growth, turns, span) {
            // What one turn learnt of its element says nothing of the next.
            (self.facts, growth, turns) = (before.clone(), Growth::None, turns + 1);
            let checkpoint = self.heap.open();
            self.perhaps(|cx| {
                growth = cx.growth_of(first, |cx| turn(cx, turns))?;
                Ok(Value::Nil)
            });
            if growth == Growth::None {
                self.heap.rewind(checkpoint);
            }
            self.heap.close(checkpoint);
        }
        self.facts = after;
        Ok(Value::Nil)
    }

    pub(super) fn needs_another_turn(&mut self, growth: Growth, further: u32, span: Span) -> bool {
        let code = |frame: &Frame| frame.function.code.span;
        let frames = self.frames.split_last();
        let is_recursion =
            frames.is_some_and(|(own, outer)| outer.iter().any(|it| code(it) == code(own)));
        match growth {
            // The outer call's further turns run the same code.
            _ if is_recursion => false,
            Growth::None => false,
            Growth::Constant => further < limits::FURTHER_TURNS.0 && !self.is_hurried(),
            Growth::Input
                if further < limits::FURTHER_TURNS.1 && (further == 0 || !self.is_hurried()) =>
            {
                true
            }
            Growth::Input => {
                self.lose(span, "input was still moving between variables in the last turn of this loop that was followed".into());
                false
            }
        }
    }

    /// Runs a turn of a loop whose own objects start at `first`, and forgets the counts and positions that further turns would change again.
    pub(super) fn growth_of(
        &mut self,
        first: ObjId,
        turn: impl FnOnce(&mut Self) -> Eval,
    ) -> Eval<Growth> {
        if self.phase != Phase::Tracing {
            return turn(self).map(|_| Growth::None);
        }
        let (checkpoint, effort) = (self.heap.open(), self.budget.effort);
        let result = turn(self);
        let originals = self.heap.originals(checkpoint, first);
        self.heap.close(checkpoint);
        result?;
        let mut growth = Growth::None;
        for (id, old) in originals {
            self.forget_counts(id, &old);
            growth = growth.max(self.growth_between(&old, &self.heap[id]));
        }
        // A sink that only another turn of a costly loop would reach is left for the ledger to list.
        let is_costly = self.budget.effort - effort > limits::COSTLY_TURN_STEPS;
        Ok(if is_costly && growth == Growth::Constant { Growth::None } else { growth })
    }

    fn forget_counts(&mut self, id: ObjId, old: &Object) {
        let new = self.heap.shared(id);
        let is_number = |value: &Value| value.alternatives().all(|it| matches!(it, Value::Num(_)));
        for (at, name, value) in old.fields.apart_from(&new.fields).filter(|it| is_number(it.2)) {
            if new.fields.get_near(name, at).is_some_and(|new| !new.same(value) && is_number(new)) {
                self.heap.set_field(id, name.clone(), Value::unknown());
            }
        }
        let sure = |object: &Object| object.elements.iter().filter(|it| it.is_sure()).count();
        if sure(&new) < sure(old) && !new.elements.is_empty() {
            let any = Value::any_of(new.elements.iter().map(|it| it.value.clone()));
            self.heap.edit(id).elements = vec![Element::many(any)];
        }
    }

    fn growth_between(&self, old: &Object, new: &Object) -> Growth {
        // A variable that the turn declared is set again before it is read.
        let is_scope = matches!(new.kind, ObjectKind::Scope);
        let fields = new.fields.apart_from(&old.fields).map(|(at, name, value)| {
            match old.fields.get_near(name, at) {
                None if is_scope => Growth::None,
                old => self.growth_of_value(old.unwrap_or(&Value::Nil), value),
            }
        });
        let elements = match old.elements.len().cmp(&new.elements.len()) {
            std::cmp::Ordering::Less if self.has_gained_sources(old, new) => Growth::Input,
            std::cmp::Ordering::Equal => {
                let pairs = old.elements.iter().zip(&new.elements);
                let growths = pairs.map(|(old, new)| self.growth_of_value(&old.value, &new.value));
                growths.max().unwrap_or(Growth::None)
            }
            std::cmp::Ordering::Greater if !new.elements.is_empty() => Growth::Constant,
            _ => Growth::None,
        };
        fields.fold(elements, Growth::max)
    }

    /// Whether a list or a mapping has elements that hold more inputs than before.
    pub fn has_gained_sources(&self, old: &Object, new: &Object) -> bool {
        let count =
            |it: &Object| self.heap.sources_in(it.elements.iter().map(|it| &it.value)).len();
        let now = count(new);
        now > 0 && now > count(old)
    }

    pub fn growth_of_value(&self, old: &Value, new: &Value) -> Growth {
        if old.same(new) {
            return Growth::None;
        }
        let sources = self.heap.sources_in([new]);
        let had = if sources.is_empty() { Vec::new() } else { self.heap.sources_in([old]) };
        let is_new = |value: &Value| !old.alternatives().any(|it| it.same(value));
        let had_all_arguments = had.contains(&Origin::Argument(String::new()));
        let is_old =
            |source: &Origin| had.contains(source) || source.is_argument() && had_all_arguments;
        if !sources.iter().all(is_old) {
            Growth::Input
        } else if old.alternatives().all(Value::is_constant) && new.alternatives().any(is_new) {
            Growth::Constant
        } else {
            Growth::None
        }
    }
}
