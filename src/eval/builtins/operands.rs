//! Finds the operand that a model's selector names.

use super::library::Call;
use crate::eval::domain::{Args, Lib, Value};
use crate::eval::library::{Head, Selector};
use crate::eval::machine::Machine;

impl Machine<'_> {
    pub fn select(&mut self, selector: Option<&Selector>, call: &Call) -> Option<Value> {
        selector?.0.iter().find_map(|(head, fields)| {
            let start = self.select_head(head, call.callee, call.args)?;
            let value = fields.iter().fold(start, |value, field| match field.as_str() {
                "*" if !value.is_nil() => self.any_element(&value.non_nil()),
                _ => self.field(&value, field),
            });
            (!value.is_nil()).then_some(value)
        })
    }

    fn select_head(&mut self, head: &Head, callee: &Lib, args: &Args) -> Option<Value> {
        match head {
            Head::Position(at) => args.get(*at).cloned(),
            Head::From(at) => Some(self.list(args.skip(*at).positional)),
            Head::Keyword(name) => args.keyword(name).cloned().or_else(|| {
                let more = args.more_named.as_ref()?.clone();
                more.is_tainted().then(|| self.index(&more, &Value::str(name), callee.span).ok())?
            }),
            Head::Receiver => callee.content.clone(),
            Head::Constructor(head) => callee
                .chain()
                .filter(|lib| lib.state.is_some())
                .find_map(|made| self.select_head(head, made, &made.args)),
            Head::Callable => args.values().filter(|value| value.is_callable()).last().cloned(),
            Head::Last => args.positional.last().map(|element| element.value.clone()),
        }
    }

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
                let own = object
                    .fields
                    .get_key_value(name)
                    .or_else(|| object.fields.iter().find(|(key, _)| is_it(key)))
                    .map(|(key, _)| key.clone());
                let inherited =
                    object.class.and_then(|class| self.inherited(class, name)).map(|_| name.into());
                match (own.or(inherited), &object.fallback) {
                    (Some(key), _) => self.member(owner, &key, object.span).unwrap_or_default(),
                    (None, Some(fallback @ (Value::Lib(_) | Value::Obj(_)))) => self
                        .nested(object.span, |machine| Ok(machine.field(fallback, name)))
                        .unwrap_or_default(),
                    (None, _) => Value::Nil,
                }
            }
            Value::Lib(lib) => {
                let written = lib
                    .state
                    .map(|state| self.field(&Value::Obj(state), name))
                    .filter(|value| !value.is_nil());
                let given = || {
                    lib.args
                        .named
                        .iter()
                        .find(|(key, _)| is_it(key))
                        .map(|(_, value)| value.clone())
                };
                written
                    .or_else(given)
                    .or_else(|| {
                        lib.content
                            .as_ref()
                            .filter(|content| matches!(content, Value::Obj(_)))
                            .map(|content| self.field(content, name))
                    })
                    .unwrap_or_default()
            }
            _ => Value::Nil,
        })
    }
}
