//! Tests that are not understood, and which sample hostile values are known to pass them.

use super::samples::after_any_start;
use super::{Anchoring, View};
use crate::eval::domain::{Known, Link, MarkKind, Node, PathFacts, Samples, Traits, Value};
use crate::eval::machine::Machine;
use crate::source::Span;

fn went(way: bool, admits: Samples, span: Span) -> Known {
    Known::marked(MarkKind::Unjudged(way), span, None).admitting(admits)
}

/// What a check of a node says of its parent, if the node is only one end of that: a hostile value
/// can be padded until the check sees none of it.
pub fn beyond_excerpt(node: &Node, known: Known) -> Known {
    if node.link() != Some(Link::Slice) || known.marks.is_empty() {
        return known;
    }
    let bounds = node.key.strip_prefix("slice ").and_then(|bounds| bounds.split_once(':'));
    match bounds {
        Some((from, _)) if from.parse::<i64>().is_ok_and(i64::is_negative) => {
            known.admitting(Samples::ALL)
        }
        Some((_, to)) if to.parse::<u32>().is_ok() => known.admitting(after_any_start()),
        _ if &*node.key == "extension" => known.admitting(Samples::ALL),
        _ => known,
    }
}

impl Machine<'_> {
    pub fn unjudged(&self, value: &Value, span: Span) -> (PathFacts, PathFacts) {
        self.unjudged_admitting(value, Samples::default(), span)
    }

    pub(super) fn unjudged_admitting(
        &self,
        value: &Value,
        admits: Samples,
        span: Span,
    ) -> (PathFacts, PathFacts) {
        let facts = |way| self.facts_for(value, &went(way, admits, span));
        (facts(true), facts(false))
    }

    /// Only the first operand is checked: that a value holds all of some set leaves the rest free.
    pub fn unjudged_test(&mut self, operands: &[Value], span: Span) -> Value {
        self.heap.inputs_in(operands).iter().for_each(|input| self.touch(input));
        let inputs = self.heap.inputs_in(operands.first());
        let (yes, no) = self.unjudged(&Value::any_of(inputs.into_iter().map(Value::Input)), span);
        Value::test(yes, no)
    }

    /// A test against a pattern that is not constant. If the caller chooses that too, all passes.
    pub fn unjudged_against(
        &self,
        text: &Value,
        pattern: &Value,
        span: Span,
    ) -> (PathFacts, PathFacts) {
        let admits = if self.is_free_choice(pattern) { Samples::ALL } else { Samples::default() };
        self.unjudged_admitting(text, admits, span)
    }

    /// Whether it is nothing but input on which no check was made.
    pub(super) fn is_free_choice(&self, value: &Value) -> bool {
        matches!(value, Value::Input(input) if {
            let known = self.known(input);
            known.guard.is_none() && known.marks.is_empty() && !known.has(Traits::CONSTANT)
        })
    }

    /// A search for a pattern that could not be read.
    pub fn tried(
        &mut self,
        text: &Value,
        source: &str,
        anchoring: Anchoring,
        span: Span,
    ) -> (PathFacts, PathFacts) {
        let mut facts = |way| {
            text.inputs().iter().fold(PathFacts::default(), |all, input| {
                let admits = self.patterns.admitted(source, anchoring, View::of(text, input), way);
                all.and(&PathFacts::about(input, went(way, admits, span)))
            })
        };
        (facts(true), facts(false))
    }
}
