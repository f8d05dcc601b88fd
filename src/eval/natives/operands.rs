//! Finds the operand that a model's selector names.

use super::Call;
use crate::eval::domain::{Args, Lib, Value};
use crate::eval::rooms::Cx;
use crate::models::{Head, Selector};

pub fn select<'s>(
    cx: &mut Cx,
    selector: impl Into<Option<&'s Selector>>,
    call: &Call,
) -> Option<Value> {
    selector.into()?.0.iter().find_map(|(head, fields)| {
        let start = select_head(cx, head, call.callee, call.args)?;
        let value = fields.iter().fold(start, |value, field| match field.as_str() {
            "*" if !value.is_nil() => cx.any_element(&value.non_nil()),
            _ => cx.field(&value, field),
        });
        (!value.is_nil()).then_some(value)
    })
}

fn select_head(cx: &mut Cx, head: &Head, callee: &Lib, args: &Args) -> Option<Value> {
    match head {
        Head::Position(at) => args.get(*at).cloned(),
        Head::From(at) => Some(cx.list(args.skip(*at).positional)),
        Head::Keyword(name) => args.keyword(name).cloned().or_else(|| {
            let more = args.more_named.as_ref()?.clone();
            more.is_tainted().then(|| cx.index(&more, &Value::str(name), callee.span).ok())?
        }),
        Head::Receiver => callee.content.clone(),
        Head::Constructor(head) => callee
            .chain()
            .filter(|lib| lib.state.is_some())
            .find_map(|made| select_head(cx, head, made, &made.args)),
        Head::Callable => args.values().filter(|value| value.is_callable()).last().cloned(),
        Head::Last => args.positional.last().map(|element| element.value.clone()),
    }
}
