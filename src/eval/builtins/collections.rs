//! Mappings, and the functions that build or inspect objects and collections.

use crate::eval::domain::{
    Alt, Args, Closure, Element, Flavor, Known, ObjId, Object, ObjectKind, PathFacts, Traits, Value,
};
use crate::eval::exec::{CHANNEL, FACTORY};
use crate::eval::library::{Builtin, Family};
use crate::eval::machine::{Eval, Machine};
use crate::source::Span;

impl Machine<'_> {
    pub(super) fn mapping_method(
        &mut self,
        mapping: &Value,
        name: &str,
        args: &Args,
        span: Span,
    ) -> Eval<Option<Value>> {
        let key = args.at(0);
        let is_object = matches!(mapping, Value::Obj(_));
        if matches!(name, "pop" | "delete" | "clear") {
            self.note_table_removal(mapping, &key);
        }
        Ok(Some(match name {
            "get" | "Get" | "pop" | "setdefault"
                if args.get(0).is_some()
                    && (is_object || mapping.is_tainted() || !key.is_tainted())
                    && !matches!(key, Value::Num(_)) =>
            {
                let default = args.keyword("default").cloned().unwrap_or_else(|| args.at(1));
                let found = match mapping {
                    Value::Input(input) if matches!(key, Value::Str(_)) => {
                        self.input_field(input, &key.sketch(), span)
                    }
                    // A table that input is looked up in was filled by code that was not followed.
                    Value::Obj(id)
                        if name == "get" && key.is_tainted() && self.is_empty_table(*id) =>
                    {
                        let listed = self.facts_for(&key, &Known::described(Traits::CONSTANT));
                        let missing = self.index(mapping, &key, span)?;
                        Value::either(vec![missing.into(), Alt::new(Value::something(), listed)])
                    }
                    _ => self.index(mapping, &key, span)?,
                };
                let value = found.map(|found| match found {
                    Value::Nil => default.clone(),
                    Value::Unknown(_) if !default.is_nil() => {
                        Value::any_of([default.clone(), found.clone()])
                    }
                    _ => found.clone(),
                });
                if name == "setdefault" {
                    self.set(mapping, &key, value.clone(), span);
                }
                self.refreshed(value)
            }
            "set" if is_object => {
                self.set(mapping, &key, args.at(1), span);
                mapping.clone()
            }
            "has" | "hasOwnProperty" => self.contains(mapping, &key, span)?,
            "keys" | "values" => {
                let parts = self.entry_parts(mapping, usize::from(name == "values"));
                self.list(parts)
            }
            "items" | "entries" => {
                let entries = self.entries(mapping);
                self.list(entries)
            }
            "update" if is_object => {
                if let Some(id) = mapping.as_obj() {
                    self.spread_into(id, &key);
                    self.heap.edit(id).fields.extend(args.named.iter().cloned());
                }
                Value::Nil
            }
            "copy" if is_object => self.mapping_from(ObjectKind::Record, mapping, span),
            "copy" => mapping.clone(),
            "delete" | "clear" if is_object => Value::unknown(),
            _ => return Ok(None),
        }))
    }

    fn is_empty_table(&self, id: ObjId) -> bool {
        let object = &self.heap[id];
        object.fields.is_empty() && object.elements.is_empty() && object.fallback.is_none()
    }

    pub(super) fn collection_builtin(&mut self, builtin: Builtin, args: &Args, span: Span) -> Eval {
        let (first, second) = (args.at(0), args.at(1));
        Ok(match builtin {
            Builtin::GetAttribute => self.attribute(&first, &second, args.get(2), span)?,
            Builtin::SetAttribute => {
                self.assign(&first, &second, args.at(2), false, span)?;
                Value::Bool(true)
            }
            Builtin::HasAttribute => {
                match self.attribute(&first, &second, Some(&Value::Nil), span)? {
                    Value::Func(_) | Value::Obj(_) | Value::Str(_) => Value::Bool(true),
                    _ => Value::unknown(),
                }
            }
            Builtin::DefineProperty => {
                let value = match self.field(&args.at(2), "get") {
                    Value::Func(getter) => {
                        Closure { flavor: Flavor::Getter, this: None, ..Closure::clone(&getter) }
                            .into()
                    }
                    _ => self.field(&args.at(2), "value"),
                };
                if let (Value::Func(setter), Some(name)) =
                    (self.field(&args.at(2), "set"), second.as_str())
                {
                    let setter = Closure { this: None, ..Closure::clone(&setter) };
                    self.set(
                        &first,
                        &Value::Str(crate::ir::setter_name(name)),
                        setter.into(),
                        span,
                    );
                }
                self.set(&first, &second, value, span);
                first
            }
            Builtin::Assign => {
                let target = match &first {
                    Value::Func(closure) => Some(closure.properties),
                    other => other.identity(),
                };
                target.into_iter().for_each(|id| {
                    args.skip(1).values().for_each(|source| self.spread_into(id, source))
                });
                first
            }
            Builtin::IsInstance => {
                match (first.as_obj().filter(|id| self.class_info(*id).is_some()), second.as_obj())
                {
                    (Some(class), Some(base)) => Value::Bool(self.ancestors(class).contains(&base)),
                    _ => self.is_instance(&first, &second, span),
                }
            }
            Builtin::IsList => {
                let list = self.global("list", span);
                self.is_instance(&first, &list, span)
            }
            Builtin::IsFunction => first.map(|value| match value {
                Value::Func(_) => Value::Bool(true),
                value if value.is_constant() => Value::Bool(false),
                _ => Value::unknown(),
            }),
            Builtin::TypeOf => self.class_of(&first),
            Builtin::Length => self.length(&first, span),
            Builtin::List if second.is_callable() && self.is(Family::JavaScript) => {
                self.mapped(&first, &second, "map", span)?
            }
            Builtin::List if self.is(Family::JavaScript) && args.get(1).is_some() => {
                self.list(args.positional.clone())
            }
            Builtin::List => {
                let elements = self.elements(&first);
                self.list(elements)
            }
            Builtin::Dict | Builtin::Map => {
                let mapping = self.mapping_from(
                    if builtin == Builtin::Map { ObjectKind::Map } else { ObjectKind::Record },
                    &first,
                    span,
                );
                args.named.iter().for_each(|(key, value)| {
                    self.set(&mapping, &Value::Str(key.clone()), value.clone(), span)
                });
                mapping
            }
            Builtin::Record => {
                let mut record = Object { span, ..Object::default() };
                match self.family {
                    Family::JavaScript => record.fallback = first.as_obj().map(Value::Obj),
                    Family::Python if !first.is_nil() => {
                        record.fields.insert(FACTORY.into(), first)
                    }
                    _ => {}
                }
                Value::Obj(self.heap.add(record))
            }
            Builtin::Make if first.as_lib().is_some_and(|it| self.apis.name(it.api) == "chan") => {
                let channel = self.list_of([]);
                self.set(&channel, &Value::str(CHANNEL), Value::Bool(true), span);
                channel
            }
            Builtin::Make => {
                let made = match self.zero(&first, span) {
                    Value::Nil if matches!(first, Value::Unknown(_)) => self.list(Vec::new()),
                    made => made,
                };
                made.as_obj().into_iter().for_each(|id| self.heap.edit(id).maybe_nil = false);
                made
            }
            Builtin::Append => {
                let mut elements = self.elements(&first);
                args.skip(1)
                    .positional
                    .into_iter()
                    .for_each(|it| crate::eval::domain::push_within_limit(&mut elements, it));
                self.spend(elements.len() / 16, span)?;
                self.list(elements)
            }
            Builtin::Copy => {
                let elements = self.elements(&second);
                first
                    .as_obj()
                    .into_iter()
                    .for_each(|id| self.heap.edit(id).elements = elements.clone());
                Value::unknown()
            }
            Builtin::Globals => {
                std::iter::successors(Some(self.scope), |scope| self.heap.parent(*scope))
                    .last()
                    .map_or_else(Value::unknown, Value::Obj)
            }
            Builtin::Members => {
                let members = match first.as_obj().and_then(|id| self.heap[id].class) {
                    Some(class) => self.methods_of(&first, class, span),
                    None => self.entries(&first),
                };
                self.list(members)
            }
            Builtin::Enumerate => {
                let pairs = self.numbered(&first);
                self.list(pairs)
            }
            Builtin::Zip => {
                let elements = self.elements(&first);
                let is_exact = elements.iter().all(Element::is_sure);
                let row = |(at, element): (usize, Element)| {
                    let others = args.positional.iter().skip(1).map(|other| match is_exact {
                        true => self.element_at(&other.value, at as i64),
                        false => self.any_element(&other.value),
                    });
                    element
                        .holding(Value::tuple(std::iter::once(element.value.clone()).chain(others)))
                };
                let rows = elements.into_iter().enumerate().map(row).collect();
                self.list(rows)
            }
            Builtin::Next if let Some(item) = self.next_of(&first, span) => item,
            Builtin::Next => self
                .taken(&first, true)
                .map(|value| if value.is_nil() { second.clone() } else { value.clone() }),
            Builtin::Any | Builtin::All => {
                let tests = self.elements(&first);
                self.any_true(tests, builtin == Builtin::Any, span)
            }
            Builtin::Apply => self.mapped(&second, &first, "map", span)?,
            Builtin::Keep if first.is_nil() => second,
            Builtin::Keep => self.searched(&second, &first, "filter", span)?,
            _ => Value::unknown(),
        })
    }

    pub(super) fn attribute(
        &mut self,
        owner: &Value,
        name: &Value,
        default: Option<&Value>,
        span: Span,
    ) -> Eval {
        let value = match (name, owner) {
            (_, Value::Lib(lib)) if let Some(member) = self.reflected_index(lib, name, span) => {
                member
            }
            (Value::Str(name), _) => self.member(owner, name, span)?,
            (_, Value::Obj(id)) if !matches!(name, Value::Union(_)) => {
                self.lookup(*id, name, span)?
            }
            (Value::Union(_), _) => {
                name.map(|name| self.attribute(owner, name, None, span).unwrap_or_default())
            }
            _ => self.lost([owner], "it is read by a name that was not worked out", span),
        };
        let Some(default) = default else { return Ok(value) };
        Ok(value.map(|value| match value {
            Value::Unknown(unknown) if unknown.class.is_none() => Value::either(vec![
                Alt::new(default.clone(), PathFacts::default()),
                value.clone().into(),
            ]),
            Value::Nil => default.clone(),
            _ => value.clone(),
        }))
    }
}
