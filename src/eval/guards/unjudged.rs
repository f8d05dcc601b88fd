//! Tests that are not understood, and which sample hostile values are known to pass them.

use super::{Anchoring, View};
use crate::eval::domain::{Known, MarkKind, PathFacts, Samples, Traits, Value};
use crate::eval::rooms::Cx;
use crate::source::Span;

/// What holds if a test passes, and what if it fails.
pub type Outcomes = (PathFacts, PathFacts);

fn went(way: bool, admits: Samples, span: Span) -> Known {
    Known::marked(MarkKind::Unjudged(way), span, None).admitting(admits)
}

pub fn unjudged(cx: &Cx, value: &Value, span: Span) -> Outcomes {
    unjudged_admitting(cx, value, Samples::default(), span)
}

pub fn unjudged_admitting(cx: &Cx, value: &Value, admits: Samples, span: Span) -> Outcomes {
    let facts = |way| cx.facts_for(value, &went(way, admits, span));
    (facts(true), facts(false))
}

/// Only the first operand is checked: that a value holds all of some set leaves the rest free.
pub fn unjudged_test(cx: &mut Cx, operands: &[Value], span: Span) -> Value {
    cx.heap().inputs_in(operands).iter().for_each(|input| cx.touch(input));
    let inputs = cx.heap().inputs_in(operands.first());
    let (yes, no) = unjudged(cx, &Value::any_of(inputs.into_iter().map(Value::Input)), span);
    Value::test(yes, no)
}

/// A test against a pattern that is not constant. If the caller chooses that too, all passes.
pub fn unjudged_against(cx: &Cx, text: &Value, pattern: &Value, span: Span) -> Outcomes {
    let admits = if is_free_choice(cx, pattern) { Samples::ALL } else { Samples::default() };
    unjudged_admitting(cx, text, admits, span)
}

/// Whether it is nothing but input on which no check was made.
pub fn is_free_choice(cx: &Cx, value: &Value) -> bool {
    matches!(value, Value::Input(input) if {
        let known = cx.known(input);
        known.guard.is_none() && known.marks.is_empty() && !known.has(Traits::CONSTANT)
    })
}

/// A search for a pattern that could not be read.
pub fn tried(
    cx: &mut Cx,
    text: &Value,
    source: &str,
    anchoring: Anchoring,
    span: Span,
) -> Outcomes {
    let mut facts = |way| {
        text.inputs().iter().fold(PathFacts::default(), |all, input| {
            let admits = cx.host.patterns.admitted(source, anchoring, View::of(text, input), way);
            all.and(&PathFacts::about(input, went(way, admits, span)))
        })
    };
    (facts(true), facts(false))
}
