//! Descriptions of properties, by which libraries copy and build their objects.

use crate::eval::domain::{Closure, Flavor, Object, Value};
use crate::eval::rooms::Cx;
use crate::ir::setter_name;
use crate::source::Span;

pub fn define_property(cx: &mut Cx, owner: &Value, key: &Value, descriptor: &Value, span: Span) {
    let value = match cx.field(descriptor, "get") {
        Value::Func(getter) => {
            Closure { flavor: Flavor::Getter, this: None, ..Closure::clone(&getter) }.into()
        }
        _ => cx.field(descriptor, "value"),
    };
    if let (Value::Func(setter), Some(name)) = (cx.field(descriptor, "set"), key.as_str()) {
        let setter = Closure { this: None, ..Closure::clone(&setter) };
        cx.set(owner, &Value::Str(setter_name(name)), setter.into(), span);
    }
    cx.set(owner, key, value, span);
}

pub fn define_properties(cx: &mut Cx, owner: &Value, descriptors: &Value, span: Span) {
    for entry in cx.entries(descriptors) {
        if let Some([key, descriptor]) = entry.value.as_tuple() {
            define_property(cx, owner, key, descriptor, span);
        }
    }
}

/// A getter stays a getter, so that a copy does not run it.
pub fn describe_properties(cx: &mut Cx, owner: &Value, span: Span) -> Value {
    let copy = cx.heap_mut().add(Object::at(span));
    for owner in owner.alternatives() {
        let object = owner.as_obj().map(|id| cx.heap().shared(id));
        let Some(object) = object.filter(|it| it.elements.is_empty() && it.fallback.is_none())
        else {
            for entry in cx.entries(owner) {
                if let Some([key, value]) = entry.value.as_tuple() {
                    let descriptor = cx.record([("value", value.clone())]);
                    cx.set(&Value::Obj(copy), key, descriptor, span);
                }
            }
            continue;
        };
        owner.as_obj().into_iter().for_each(|id| cx.note_read(id, ""));
        for (name, value) in &object.fields {
            let earlier = cx.heap().field(copy, name).map(|it| cx.field(&it, "value"));
            let value = Value::any_of(earlier.into_iter().chain([value.clone()]));
            let descriptor = match value {
                Value::Func(getter) if getter.flavor == Flavor::Getter => {
                    ("get", Closure { flavor: Flavor::Plain, ..Closure::clone(&getter) }.into())
                }
                other => ("value", other),
            };
            let descriptor = cx.record([descriptor]);
            cx.heap_mut().set_field(copy, name.clone(), descriptor);
        }
    }
    Value::Obj(copy)
}
