//! Tests that choose how an input is spelled, and let it reach the sink either way.

use super::flows;
use crate::eval::domain::{Alt, Input, Mark, Value};
use crate::eval::limits;
use crate::eval::rooms::Cx;

/// An operand that is one input in several forms, without the marks of such tests.
pub fn dropped_from(cx: &Cx, operand: Value) -> Value {
    if !(2..=limits::FORMS_COMPARED).contains(&operand.alternatives().count()) {
        return operand;
    }
    let places = flows::places(cx, &operand);
    let forms = || places.iter().map(|(_, known)| &known.marks);
    let is_idle = |mark: &Mark| {
        let is_other_way = |it: &Mark| it.span == mark.span && it.is_weak_test();
        forms().any(|marks| !marks.contains(mark) && marks.iter().any(is_other_way))
    };
    let tests: Vec<_> = forms().flat_map(|it| it.iter()).filter(|it| it.is_weak_test()).collect();
    // In `a || b`, the input gets past both outcomes of `a`, and is still checked by `b`.
    if tests.is_empty()
        || places.windows(2).any(|it| it[0].0.input.node.origin != it[1].0.input.node.origin)
        || !tests.into_iter().all(is_idle)
    {
        return operand;
    }
    let unmarked = |alt: Alt| {
        let value = alt.value.map_inputs(&mut |input| {
            let mut known = input.known.clone().and(&alt.when.of(&input.node).unwrap_or_default());
            known.marks.edit().retain(|it| !it.is_weak_test());
            Input { known, ..Input::clone(input) }.into()
        });
        Alt::new(value, alt.when.only_choices())
    };
    Value::either(operand.alts().into_iter().map(unmarked).collect())
}
