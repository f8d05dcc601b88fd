//! Reads plain data: JSON, the fields of options, and settings.

use super::{Host, Interp};
use crate::eval::domain::{Element, Object, Value};
use crate::eval::limits;
use crate::source::Span;

impl<'p, H: Host<'p>> Interp<'p, H> {
    /// A field of a definition or of options, however its name is cased. Nil when it is not known to be there.
    pub fn field(&mut self, owner: &Value, name: &str) -> Value {
        fn letters(name: &str) -> impl Iterator<Item = u8> {
            name.bytes().filter(|byte| *byte != b'_').map(|byte| byte.to_ascii_lowercase())
        }
        let is_it =
            |key: &str| key.len().abs_diff(name.len()) < 4 && letters(key).eq(letters(name));
        owner.map(|owner| match owner {
            Value::Obj(id) => {
                let object = self.heap.shared(*id);
                let exact = object.fields.get_key_value(name).map(|(key, _)| key);
                let own = exact.or_else(|| object.fields.keys().find(|key| is_it(key))).cloned();
                let inherited = self.defines(object.class, name).then(|| name.into());
                match (own.or(inherited), &object.fallback) {
                    (Some(key), _) => self.member(owner, &key, object.span).unwrap_or_default(),
                    (None, Some(fallback @ (Value::Lib(_) | Value::Obj(_)))) => self
                        .nested(object.span, |cx| Ok(cx.field(fallback, name)))
                        .unwrap_or_default(),
                    (None, _) => Value::Nil,
                }
            }
            Value::Lib(lib) => {
                let written = lib.state.map(|state| self.field(&Value::Obj(state), name));
                let given = || lib.args.named.iter().find(|it| is_it(&it.0)).map(|it| it.1.clone());
                match (written.filter(|value| !value.is_nil()).or_else(given), &lib.content) {
                    (Some(value), _) => value,
                    (None, Some(content @ Value::Obj(_))) => self.field(content, name),
                    (None, _) => Value::Nil,
                }
            }
            _ => Value::Nil,
        })
    }

    pub fn json_value(&mut self, json: &serde_json::Value, span: Span) -> Value {
        self.json_within(json, span, &mut { limits::JSON_VALUES })
    }

    fn json_within(&mut self, json: &serde_json::Value, span: Span, left: &mut usize) -> Value {
        use serde_json::Value as Json;
        *left = left.saturating_sub(1);
        match json {
            _ if *left == 0 => Value::unknown(),
            Json::Null => Value::Nil,
            Json::Bool(value) => Value::Bool(*value),
            Json::Number(number) => number.as_f64().map_or_else(Value::unknown, Value::Num),
            Json::String(text) => Value::str(text),
            Json::Array(items) => {
                let items = items.iter().map(|it| Element::sure(self.json_within(it, span, left)));
                let items = items.collect();
                self.list(items)
            }
            Json::Object(fields) => {
                let fields = fields
                    .iter()
                    .map(|(key, value)| (key.as_str().into(), self.json_within(value, span, left)))
                    .collect();
                Value::Obj(self.heap.add(Object { fields, span, ..Object::default() }))
            }
        }
    }

    pub fn place_at(&mut self, object: &Value, span: Span) {
        object.as_obj().into_iter().for_each(|id| self.heap.edit(id).span = span);
    }
}
