//! Writes members and elements.

use super::{Action, Host, Interp};
use crate::eval::domain::{
    Alt, Element, ObjId, Object, ObjectKind, Presence, Value, push_within_limit,
};
use crate::source::Span;

impl<'p, H: Host<'p>> Interp<'p, H> {
    pub fn set(&mut self, owner: &Value, key: &Value, value: Value, span: Span) {
        let id = match owner {
            Value::Obj(id) => *id,
            Value::Func(closure) => closure.properties,
            Value::Lib(lib) => return H::set_on_library(self, lib, key, value, span),
            Value::Union(_) => {
                let _ = self.each_present(owner, |cx, owner| {
                    cx.set(&owner, key, value.clone(), span);
                    Ok(Value::Nil)
                });
                return;
            }
            _ => return,
        };
        H::observe(self, Action::Store { object: id, key, value: &value, span });
        if self.is_list(owner) && !matches!(key, Value::Str(_)) {
            let elements = &self.heap[id].elements;
            match key.as_index().map(|at| at as usize) {
                Some(at) if at < elements.len() && elements[..=at].iter().all(Element::is_sure) => {
                    self.heap.edit(id).elements[at].value = value
                }
                Some(at) if at == elements.len() => self.heap.push(id, Element::sure(value)),
                _ => {
                    if self.heap.has_source([&value]) {
                        self.forget_positions(id);
                    }
                    self.heap.push(id, Element::many(value))
                }
            }
        } else if let Some(name) = Self::key_name(key) {
            self.heap.set_field(id, name, value);
        } else if key.alternatives().all(|key| matches!(key, Value::Str(_))) {
            for alt in key.alts() {
                let name = Self::key_name(&alt.value).unwrap_or_default();
                let old = self.heap.field(id, &name).unwrap_or_default();
                let either = Value::either(vec![Alt::new(value.clone(), alt.when), old.into()]);
                self.heap.set_field(id, name, either);
            }
        } else if let Value::Obj(_) | Value::Func(_) = key {
            let is_it = |entry: &Element| matches!(&entry.value, Value::Tuple(pair) if pair.first().is_some_and(|own| own.same(key)));
            self.heap.edit(id).elements.retain(|entry| !is_it(entry));
            self.heap.push(id, Element::sure(Value::tuple([key.clone(), value])));
        } else if let Some((at, old)) = self.entry_under_unknown_key(id, key) {
            let both = self.heap.widened(Value::any_of([old, value]));
            self.heap.edit(id).elements[at].value = Value::tuple([key.clone(), both]);
        } else {
            self.heap.push(id, Element::many(Value::tuple([key.clone(), value])));
        }
    }

    /// Makes each element of a list one that may be missing, so that any may be at a position.
    pub fn forget_positions(&mut self, list: ObjId) {
        let elements = std::mem::take(&mut self.heap.edit(list).elements);
        let loose = |it: &Element| it.optional(self.heap.new_group(), &Default::default());
        self.heap.edit(list).elements = elements.iter().map(loose).collect();
    }

    /// A cache would otherwise gain an entry for each store, though none can be told from another.
    fn entry_under_unknown_key(&self, id: ObjId, key: &Value) -> Option<(usize, Value)> {
        let entries = &self.heap[id].elements;
        let at = entries.len().checked_sub(1).filter(|at| *at >= 3 && !key.is_tainted())?;
        let pair = entries[at].value.as_tuple()?;
        let is_unknown = |key: &Value| key.alternatives().any(Value::is_unknown);
        (is_unknown(key) && is_unknown(&pair[0])).then_some((at, pair.get(1)?.clone()))
    }

    /// Copies the fields of `source`, as a spread or `update` does.
    pub fn spread_into(&mut self, target: ObjId, source: &Value) {
        match source {
            Value::Obj(id) => {
                let object = self.heap.shared(*id);
                if matches!(object.kind, ObjectKind::Module(_) | ObjectKind::List) {
                    for entry in self.entries(source) {
                        if let Value::Tuple(pair) = &entry.value {
                            self.set(&Value::Obj(target), &pair[0], pair[1].clone(), object.span);
                        }
                    }
                    return;
                }
                self.note_read(*id, "");
                self.charge(object.fields.len() / 4);
                let copy = self.heap.edit(target);
                for (key, value) in &object.fields {
                    // A key that is only sometimes present leaves the old value in place otherwise.
                    let old = copy.fields.get(key).filter(|_| matches!(value, Value::Union(_)));
                    let merged = old.map_or_else(
                        || value.clone(),
                        |old| value.map(|new| if new.is_nil() { old } else { new }.clone()),
                    );
                    copy.fields.insert(key.clone(), merged);
                }
                for element in &object.elements {
                    push_within_limit(&mut copy.elements, element.clone());
                }
                copy.fallback = object.fallback.clone().or(copy.fallback.take());
            }
            Value::Union(_) => {
                let _ = self.each(source, |cx, source| {
                    cx.spread_into(target, &source);
                    Ok(Value::Nil)
                });
            }
            Value::Input(input) => {
                for key in self.heap[target].fields.keys().cloned().collect::<Vec<_>>() {
                    let field = self.input_field(input, &key, input.source_span());
                    let old = self.heap.field(target, &key).unwrap_or_default();
                    self.heap.set_field(target, key, Value::any_of([field, old]));
                }
                self.heap.edit(target).fallback = Some(source.clone());
            }
            Value::Lib(lib) if matches!(lib.content, Some(Value::Obj(_) | Value::Input(_))) => {
                self.spread_into(target, &source.content())
            }
            Value::Lib(_) | Value::Unknown(_)
                if !self.heap[target].fallback.as_ref().is_some_and(Value::is_tainted) =>
            {
                self.heap.edit(target).fallback = Some(source.clone());
            }
            _ => {}
        }
    }

    /// A mapping from (key, value) pairs, or a copy of another mapping.
    pub fn mapping_from(&mut self, kind: ObjectKind, source: &Value, span: Span) -> Value {
        let id = self.heap.add(Object { kind, span, ..Object::default() });
        if !source.alternatives().any(|source| self.is_list(source)) {
            self.spread_into(id, source);
            return Value::Obj(id);
        }
        for pair in self.elements(source) {
            let key = pair.value.map(|pair| self.element_at(pair, 0));
            let mut value = pair.value.map(|pair| self.element_at(pair, 1));
            if matches!(pair.presence, Presence::Maybe(_)) {
                value = Value::either(vec![Alt::new(value, pair.when), Value::Nil.into()]);
            }
            self.set(&Value::Obj(id), &key, value, span);
        }
        Value::Obj(id)
    }
}
