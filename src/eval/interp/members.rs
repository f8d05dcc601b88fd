//! Reads members and elements.

use std::rc::Rc;

use super::{Action, Eval, Host, Interp};
use crate::eval::domain::{
    Alt, Args, Closure, Element, Flavor, Input, Known, Link, Native, ObjId, Object, ObjectKind,
    PathFacts, Traits, Value,
};
use crate::facts::{Origin, Text};
use crate::ir::Name;
use crate::lang::Receiver;
use crate::source::Span;

impl<'p, H: Host<'p>> Interp<'p, H> {
    pub fn member(&mut self, owner: &Value, name: &str, span: Span) -> Eval {
        let is_length = self.lang.length_members.contains(&name);
        Ok(match owner {
            Value::Nil => Value::Nil,
            Value::Union(union) => {
                let mut alts = Vec::with_capacity(union.alts.len());
                for alt in &union.alts {
                    let member = self.member(&alt.value, name, span).ok();
                    alts.extend(member.map(|value| Alt::new(value, alt.when.clone())));
                }
                Value::either(alts)
            }
            Value::Obj(id)
                if is_length
                    && matches!(self.heap[*id].kind, ObjectKind::List | ObjectKind::Map) =>
            {
                H::length(self, owner, span)
            }
            Value::Obj(id) => {
                let plain = self.nested(span, |cx| cx.object_member(*id, name, span))?;
                match self.trapped(*id, "get", std::iter::once_with(|| Value::str(name)), span) {
                    Some(trapped) => Value::any_of([plain, trapped]).non_nil(),
                    None => plain,
                }
            }
            Value::Lib(lib) => H::library_member(self, lib, name, span),
            Value::Func(closure) => {
                let class = self.heap.field(closure.properties, "%class");
                match class.and_then(|class| self.inherited(class.as_obj()?, name)) {
                    Some(method) => self.bound(&method, owner, span)?,
                    None => self.function_member(closure, name),
                }
            }
            Value::Native(native) => match &**native {
                Native::Super { this, class } => self.base_member(this, *class, name, span)?,
                Native::Partial { target, .. } => self.member(target, name, span)?,
                _ => Value::unknown(),
            },
            Value::Unknown(unknown) => match unknown.class {
                Some(class) => match self.declared_member(class, name, span)? {
                    data if !data.is_callable() && !data.holds_objects() => {
                        data.or_lost(unknown.origins.lost())
                    }
                    other => other,
                },
                None if name == "stack" => Value::from_origins(vec![Origin::StackTrace]),
                None => Value::from_origins(unknown.origins.clone()),
            },
            _ if is_length && name == "length" => H::length(self, owner, span),
            // An enum member stands for its value.
            _ if self.lang.enum_value_member == Some(name) => owner.clone(),
            Value::Input(input) => self.input_field(input, name, span),
            Value::Text(_) if owner.is_tainted() => {
                self.derive_all(owner, Link::Field, name, &Known::default())
            }
            _ if self.lang.missing_is_nil && owner.is_constant() => Value::Nil,
            _ => Value::from_origins(owner.origins()),
        })
    }

    pub fn input_field(&mut self, input: &Input, name: &str, span: Span) -> Value {
        let field = self.derive(input, Link::Field, name);
        match &field.node.origin {
            Origin::Argument(path)
                if input.node.parent.is_none() && field.node.origin != input.node.origin =>
            {
                let source = Input::new(field.node.clone(), span, format!("argument `{path}`"));
                source.knowing(&field.known).into()
            }
            _ => field.into(),
        }
    }

    fn function_member(&mut self, closure: &Closure, name: &str) -> Value {
        if let Some(value) = self.heap[closure.properties].fields.get(name) {
            return value.clone();
        }
        match name {
            _ if self.lang.name_members.contains(&name) => {
                closure.code.name.clone().map_or_else(Value::unknown, Value::Str)
            }
            _ if self.lang.doc_member == Some(name) => {
                closure.code.doc.as_ref().map_or(Value::Nil, |(text, span)| {
                    self.note_literal(text, *span);
                    Value::Str(text.clone())
                })
            }
            "constructor" if self.lang.prototypes => self.global("Function", closure.code.span),
            "prototype" if self.lang.prototypes => {
                let prototype = self.record([]);
                self.heap.set_field(closure.properties, name, prototype.clone());
                prototype
            }
            _ if self.lang.missing_is_nil && name != "length" => Value::Nil,
            _ => Value::unknown(),
        }
    }

    fn object_member(&mut self, id: ObjId, name: &str, span: Span) -> Eval {
        let owner = Value::Obj(id);
        match self.heap[id].kind {
            ObjectKind::Module(_) if name == "__builtins__" => return Ok(self.global(name, span)),
            ObjectKind::Module(file) if name == "__path__" => {
                let folder = self.program.sources[file].path.rsplit_once('/').map_or("", |it| it.0);
                let folder = Value::concat([Value::unknown(), Value::str(&format!("/{folder}"))]);
                return Ok(Value::tuple([folder]));
            }
            ObjectKind::Module(_) => {
                let member = self.module_member(id, name, span);
                return Ok(member.unwrap_or_else(|| self.missing_export()));
            }
            ObjectKind::Class(_) => return self.class_member(id, name, span),
            ObjectKind::Map | ObjectKind::List if !self.heap[id].fields.contains_key(name) => {
                return Ok(Value::Nil);
            }
            _ => {}
        }
        self.note_read(id, name);
        if let Some(value) = self.heap.field(id, name) {
            // A sweep enters a method without the set-up that fills its instance.
            if value.is_nil() && self.is_sweeping && self.heap[id].class.is_some() {
                return Ok(Value::unknown());
            }
            // A store under a key that is not known may have replaced it.
            let others = self.heap[id].computed_values().filter(|it| it.is_tainted());
            let what = "it is stored under a key that may be this one";
            let value = value.or_lost(&self.losses_in(others, what, span));
            // Without prototypes, only what is found on the class is bound.
            return if self.lang.prototypes { self.bound(&value, &owner, span) } else { Ok(value) };
        }
        if let Some(class) = self.heap[id].class {
            return self.instance_member(id, class, name, span);
        }
        self.computed_field(id, name, span)
    }

    /// A field that no constant key set: it may be under a computed key, or in the fallback.
    fn computed_field(&mut self, id: ObjId, name: &str, span: Span) -> Eval {
        let object = self.heap.shared(id);
        let mut values = self.values_under_computed_keys(&object);
        match &object.fallback {
            Some(fallback @ Value::Obj(parent)) => {
                let own = self.heap.field(*parent, name);
                let inherited = own.map_or_else(|| self.member(fallback, name, span), Ok)?;
                values.push(self.bound(&inherited, &Value::Obj(id), span)?);
            }
            Some(fallback) => values.push(self.member(fallback, name, span)?),
            None => values.push(Value::Nil),
        }
        Ok(Value::any_of(values))
    }

    pub fn values_under_computed_keys(&self, object: &Object) -> Vec<Value> {
        object.computed_values().cloned().collect()
    }

    /// A function read from an object has that object as its receiver; a getter is called.
    pub fn bound(&mut self, value: &Value, owner: &Value, span: Span) -> Eval {
        match value {
            Value::Func(closure) if closure.this.is_none() => {
                let is_class = owner.as_obj().is_some_and(|id| self.heap.is_class(id));
                let this = match (closure.flavor, self.lang.receiver) {
                    (Flavor::Static, _) => None,
                    (Flavor::ClassMethod, _) if !is_class => Some(self.class_of(owner)),
                    (Flavor::ClassMethod, _) => Some(owner.clone()),
                    (_, Receiver::FirstParameter) => (!is_class).then(|| owner.clone()),
                    _ => closure.code.receiver.as_ref().map(|_| owner.clone()),
                };
                let calls = closure.flavor == Flavor::Getter
                    && (this.is_some() || self.lang.receiver != Receiver::FirstParameter);
                let bound = match this {
                    Some(_) => Rc::new(Closure { this, ..Closure::clone(closure) }),
                    None => closure.clone(),
                };
                if calls {
                    self.call_closure(&bound, Args::default(), span)
                } else {
                    Ok(Value::Func(bound))
                }
            }
            Value::Union(_) if value.is_callable() => {
                Ok(value.map(|value| self.bound(value, owner, span).unwrap_or_default()))
            }
            other => Ok(other.clone()),
        }
    }

    pub(super) fn key_name(key: &Value) -> Option<Name> {
        match key {
            Value::Str(name) => Some(name.clone()),
            Value::Num(_) | Value::Bool(_) => Some(key.sketch().into()),
            _ => None,
        }
    }

    pub fn index(&mut self, owner: &Value, key: &Value, span: Span) -> Eval {
        if let Value::Union(_) = owner {
            return Ok(owner.map(|owner| self.index(owner, key, span).unwrap_or_default()));
        }
        if self.lang.special_methods
            && let Some(item) = self.special_item(owner, key, span)
        {
            return item;
        }
        let is_mapping = owner
            .as_obj()
            .is_some_and(|id| matches!(self.heap[id].kind, ObjectKind::Record | ObjectKind::Map));
        let is_method_key = matches!(key, Value::Str(_)) && self.lang.keys_are_members;
        Ok(match (owner, key) {
            (Value::Func(closure), _) if self.lang.structs => self.instantiated(closure, key),
            (Value::Obj(id), _)
                if self.heap.is_class(*id)
                    && self.lang.generics_by_index
                    && !matches!(key, Value::Str(_) | Value::Input(_)) =>
            {
                owner.clone()
            }
            (Value::Lib(lib), _) => H::library_index(self, lib, key, span),
            (_, Value::Union(_)) => key.map(|key| self.index(owner, key, span).unwrap_or_default()),
            (_, Value::Num(at)) if !is_mapping => self.element_at(owner, *at as i64),
            (Value::Obj(id), _) if !self.is_list(owner) || is_method_key => {
                self.lookup(*id, key, span)?
            }
            (Value::Input(input), Value::Str(name)) if !is_method_key => {
                self.input_field(input, name, span)
            }
            (_, Value::Str(name)) => self.member(owner, name, span)?,
            _ => {
                self.touch_all(key);
                self.any_element(owner)
            }
        })
    }

    pub fn touch_all(&mut self, value: &Value) {
        value.visit_inputs(&mut |input| self.touch(input));
    }

    pub fn lookup(&mut self, id: ObjId, key: &Value, span: Span) -> Eval {
        if let Some(name) = Self::key_name(key) {
            H::observe(self, Action::NamedLookup { table: id, name: &name });
            if !matches!(self.heap[id].kind, ObjectKind::Map) {
                return self.member(&Value::Obj(id), &name, span);
            }
            self.note_read(id, &name);
            return match self.heap[id].fields.get(&name) {
                Some(value) => Ok(value.clone()),
                None => self.computed_field(id, &name, span),
            };
        }
        H::observe(self, Action::Lookup { table: id, key, span });
        // An input that selects from a table is thereby one of its keys, and taints nothing.
        self.touch_all(key);
        let object = self.heap.shared(id);
        let is_closed = object.elements.is_empty() && object.fallback.is_none();
        if is_closed && key.is_tainted() {
            H::observe(self, Action::Selection { table: &object, span });
        }
        let selected = if is_closed {
            self.facts_for(key, &Known::with(Traits::CONSTANT, span))
        } else {
            PathFacts::default()
        };
        let sketch = key.sketch();
        let start = sketch.split(Text::HOLE).next().unwrap_or_default();
        let end = sketch.rsplit(Text::HOLE).next().unwrap_or_default();
        let mut entries = self.entries(&Value::Obj(id));
        let has_shape = !start.is_empty() || !end.is_empty();
        if let Some(class) = object.class
            && (has_shape || key.is_tainted() && !self.lang.structs)
        {
            entries.extend(self.methods_of(&Value::Obj(id), class, span));
        }
        let pairs = || entries.iter().filter_map(|it| Some((it, it.value.as_tuple()?)));
        if let Some((_, pair)) = pairs().rfind(|(it, pair)| pair[0].same(key) && it.is_sure()) {
            return Ok(pair[1].clone());
        }
        let may_be_key = |own: &Value| match (own, key) {
            (Value::Obj(a), Value::Obj(b)) => a == b,
            _ => own.as_str().is_none_or(|name| name.starts_with(start) && name.ends_with(end)),
        };
        let found = pairs()
            .filter(|(_, pair)| may_be_key(&pair[0]))
            .map(|(it, pair)| Alt::new(pair[1].clone(), selected.and(&it.when.only_choices())));
        Ok(Value::either(found.chain([Value::Nil.into()]).collect()))
    }

    pub fn element_at(&mut self, owner: &Value, at: i64) -> Value {
        if let Value::Input(input) = owner {
            let element = self.derive(input, Link::Element, "");
            return match at {
                0 => self.derive(&element, Link::First, "").into(),
                _ => self.derive(&element, Link::Slice, &at.to_string()).into(),
            };
        }
        let mut elements = self.elements(owner);
        if at < 0 {
            elements.reverse();
        }
        let wanted = if at < 0 { -(at + 1) } else { at } as usize;
        let mut candidates = Vec::new();
        let mut sure_before = 0;
        for (position, element) in elements.iter().enumerate() {
            let reaches =
                position >= wanted || elements[..=position].iter().any(Element::is_repeated);
            if reaches && sure_before <= wanted {
                // A check of one word is no check of the others.
                let value = if at >= 0 && element.is_repeated() {
                    self.derive_at(&element.value, wanted)
                } else {
                    element.value.clone()
                };
                candidates.push(Alt::new(value, element.when.clone()));
            }
            sure_before += usize::from(element.is_sure());
            if sure_before > wanted {
                break;
            }
        }
        if sure_before <= wanted && !candidates.iter().any(|alt| alt.value.is_tainted()) {
            candidates.push(Value::Nil.into());
        }
        Value::either(candidates)
    }
}
