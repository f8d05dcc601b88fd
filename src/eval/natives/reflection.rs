//! Looks through the members of instances, classes and modules, as code that collects tools does.

use crate::eval::domain::{Args, Element, Value};
use crate::eval::rooms::Cx;
use crate::source::Span;

/// As (name, value) tuples.
pub fn members(cx: &mut Cx, owner: &Value, span: Span) -> Vec<Element> {
    match owner.as_obj().and_then(|id| cx.heap()[id].class) {
        Some(class) => cx.methods_of(owner, class, span),
        None => cx.entries(owner),
    }
}

pub fn may_pass(cx: &mut Cx, member: &Element, test: &Value, span: Span) -> bool {
    let Some([_, value]) = member.value.as_tuple().filter(|_| !test.is_nil()) else { return true };
    let outcome = cx.perhaps(|cx| cx.call(test, Args::of([value.clone()]), span));
    !matches!(outcome, Some(Value::Bool(false)))
}

pub fn member_names(cx: &mut Cx, owner: &Value, span: Span) -> Value {
    let name = |member: Element| {
        let name = member.value.as_tuple().and_then(<[Value]>::first).filter(|it| it.is_text());
        member.holding(name.cloned().unwrap_or_else(Value::unknown))
    };
    let names = members(cx, owner, span).into_iter().map(name).collect();
    cx.list(names)
}

pub fn is_class(cx: &Cx, value: &Value) -> Value {
    value.map(|value| match value {
        Value::Obj(id) => Value::Bool(cx.heap().is_class(*id)),
        Value::Func(_) | Value::Text(_) => Value::Bool(false),
        value if value.is_constant() => Value::Bool(false),
        _ => Value::unknown(),
    })
}

/// A library's decorator may put any attribute on a function. But one that the program puts on
/// the functions beside it is its own mark, which this one is then known to lack.
pub fn lacks_mark(cx: &Cx, function: &Value, name: &Value) -> bool {
    let (Value::Func(function), Some(name)) = (function, name.as_str()) else { return false };
    let has_it = |properties| cx.heap()[properties].fields.contains_key(name);
    let mut beside = cx.heap()[function.owner.unwrap_or(function.scope)].fields.values();
    !name.starts_with("__")
        && !has_it(function.properties)
        && beside.any(|it| matches!(it, Value::Func(other) if has_it(other.properties)))
}
