//! Reads and writes members and elements.

use std::rc::Rc;

use crate::eval::domain::{
    Alt, Args, Closure, Element, Flavor, Known, Link, Native, ObjId, Object, ObjectKind, PathFacts,
    Presence, Traits, Value,
};
use crate::eval::library::Family;
use crate::eval::machine::{Eval, Machine};
use crate::facts::Text;
use crate::ir::Name;
use crate::source::Span;

impl Machine<'_> {
    pub fn member(&mut self, owner: &Value, name: &str, span: Span) -> Eval {
        let is_length = matches!(name, "length" | "size") && self.is(Family::JavaScript);
        Ok(match owner {
            Value::Nil => Value::Nil,
            Value::Union(union) => {
                let mut alts = Vec::with_capacity(union.alts.len());
                for alt in &union.alts {
                    alts.extend(
                        self.member(&alt.value, name, span)
                            .ok()
                            .map(|value| Alt::new(value, alt.when.clone())),
                    );
                }
                Value::either(alts)
            }
            Value::Obj(id)
                if is_length
                    && matches!(self.heap[*id].kind, ObjectKind::List | ObjectKind::Map) =>
            {
                self.length(owner, span)
            }
            Value::Obj(id) => {
                self.nested(span, |machine| machine.object_member(*id, name, span))?
            }
            Value::Lib(lib) => self.library_member(lib, name, span),
            Value::Func(closure) => match self.heap[closure.properties]
                .fields
                .get("%class")
                .and_then(Value::as_obj)
                .and_then(|class| self.inherited(class, name))
            {
                Some(method) => self.bound(&method, owner, span)?,
                None => self.function_member(closure, name),
            },
            Value::Native(native) => match &**native {
                Native::Super { this, class } => self.base_member(this, *class, name, span)?,
                Native::Partial { target, .. } => self.member(target, name, span)?,
                _ => Value::unknown(),
            },
            Value::Unknown(unknown) => match unknown.class {
                Some(class) => self.declared_member(class, name, span)?,
                None if name == "stack" => {
                    Value::from_origins(vec![crate::facts::Origin::StackTrace])
                }
                None => Value::from_origins(unknown.origins.clone()),
            },
            _ if is_length && name == "length" => self.length(owner, span),
            // An enum member stands for its value.
            _ if name == "value" && self.is(Family::Python) => owner.clone(),
            Value::Input(input) => self.input_field(input, name, span),
            Value::Text(_) if owner.is_tainted() => {
                self.derive_all(owner, Link::Field, name, &Known::default())
            }
            _ if self.is(Family::JavaScript) && owner.is_constant() => Value::Nil,
            _ => Value::from_origins(owner.origins()),
        })
    }

    pub fn input_field(
        &mut self,
        input: &crate::eval::domain::Input,
        name: &str,
        span: Span,
    ) -> Value {
        let field = self.derive(input, Link::Field, name);
        match &field.node.origin {
            crate::facts::Origin::Argument(path)
                if input.node.parent.is_none() && field.node.origin != input.node.origin =>
            {
                let source = crate::eval::domain::Input::new(
                    field.node.clone(),
                    span,
                    format!("argument `{path}`"),
                );
                source.knowing(&field.known).into()
            }
            _ => field.into(),
        }
    }

    fn function_member(&mut self, closure: &Closure, name: &str) -> Value {
        if let Some(value) = self.heap[closure.properties].fields.get(name) {
            return value.clone();
        }
        match (self.family, name) {
            (Family::JavaScript, "name") | (Family::Python, "__name__" | "__qualname__") => {
                closure.code.name.clone().map_or_else(Value::unknown, Value::Str)
            }
            (Family::Python, "__doc__") => {
                closure.code.doc.as_ref().map_or(Value::Nil, |(text, span)| {
                    self.registry.note_literal(text, *span);
                    Value::Str(text.clone())
                })
            }
            (Family::JavaScript, "constructor") => self.global("Function", closure.code.span),
            (Family::JavaScript, "prototype") => {
                let prototype = self.record([]);
                self.heap.edit(closure.properties).fields.insert(name.into(), prototype.clone());
                prototype
            }
            (Family::JavaScript, name) if name != "length" => Value::Nil,
            _ => Value::unknown(),
        }
    }

    fn object_member(&mut self, id: ObjId, name: &str, span: Span) -> Eval {
        let owner = Value::Obj(id);
        match self.heap[id].kind {
            ObjectKind::Module(_) => {
                return Ok(self
                    .module_member(id, name, span)
                    .unwrap_or_else(|| self.missing_export()));
            }
            ObjectKind::Class(_) => return self.class_member(id, name, span),
            ObjectKind::Map | ObjectKind::List if !self.heap[id].fields.contains_key(name) => {
                return Ok(Value::Nil);
            }
            _ => {}
        }
        self.note_read(id, name);
        if let Some(value) = self.heap[id].fields.get(name).cloned() {
            // A sweep enters a method without the set-up that fills its instance.
            if value.is_nil() && self.registry.is_sweeping && self.heap[id].class.is_some() {
                return Ok(Value::unknown());
            }
            // Python binds only what it finds on the class.
            return if self.is(Family::JavaScript) {
                self.bound(&value, &owner, span)
            } else {
                Ok(value)
            };
        }
        if let Some(class) = self.heap[id].class {
            return self.instance_member(id, class, name, span);
        }
        self.computed_field(id, name, span)
    }

    /// A field that no constant key set: it may be under a computed key, or in the fallback.
    pub fn computed_field(&mut self, id: ObjId, name: &str, span: Span) -> Eval {
        let object = self.heap.shared(id);
        let mut values = self.values_under_computed_keys(&object);
        match &object.fallback {
            Some(fallback @ Value::Obj(_)) => {
                let inherited =
                    match fallback.as_obj().and_then(|parent| self.heap[parent].fields.get(name)) {
                        Some(value) => value.clone(),
                        None => self.member(fallback, name, span)?,
                    };
                values.push(self.bound(&inherited, &Value::Obj(id), span)?);
            }
            Some(fallback) => values.push(self.member(fallback, name, span)?),
            None => values.push(Value::Nil),
        }
        Ok(Value::any_of(values))
    }

    fn values_under_computed_keys(&self, object: &Object) -> Vec<Value> {
        let value = |pair: &Element| {
            if let Value::Tuple(pair) = &pair.value { pair.get(1).cloned() } else { None }
        };
        object.elements.iter().filter_map(value).collect()
    }

    /// A function read from an object has that object as its receiver; a getter is called.
    pub fn bound(&mut self, value: &Value, owner: &Value, span: Span) -> Eval {
        match value {
            Value::Func(closure) if closure.this.is_none() => {
                let is_class = owner
                    .as_obj()
                    .is_some_and(|id| matches!(self.heap[id].kind, ObjectKind::Class(_)));
                let this = match (closure.flavor, self.family) {
                    (Flavor::Static, _) => None,
                    (Flavor::ClassMethod, _) if !is_class => Some(self.class_of(owner)),
                    (Flavor::ClassMethod, _) => Some(owner.clone()),
                    (_, Family::Python) => (!is_class).then(|| owner.clone()),
                    _ => closure.code.receiver.as_ref().map(|_| owner.clone()),
                };
                let calls = closure.flavor == Flavor::Getter
                    && (this.is_some() || !self.is(Family::Python));
                let bound = if this.is_some() {
                    Rc::new(Closure { this, ..Closure::clone(closure) })
                } else {
                    closure.clone()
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

    pub fn key_name(key: &Value) -> Option<Name> {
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
        let is_mapping = owner
            .as_obj()
            .is_some_and(|id| matches!(self.heap[id].kind, ObjectKind::Record | ObjectKind::Map));
        let is_method_key = matches!(key, Value::Str(_)) && self.is(Family::JavaScript);
        Ok(match (owner, key) {
            (Value::Func(closure), _) if self.is(Family::Go) => self.instantiated(closure, key),
            (Value::Obj(id), _)
                if matches!(self.heap[*id].kind, ObjectKind::Class(_))
                    && !self.is(Family::JavaScript)
                    && !matches!(key, Value::Str(_) | Value::Input(_)) =>
            {
                owner.clone()
            }
            (Value::Lib(lib), _) => self.library_index(lib, key, span),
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
            self.registry.note_lookup(&name, &self.heap[id]);
            if !matches!(self.heap[id].kind, ObjectKind::Map) {
                return self.member(&Value::Obj(id), &name, span);
            }
            self.note_read(id, &name);
            return match self.heap[id].fields.get(&name) {
                Some(value) => Ok(value.clone()),
                None => self.computed_field(id, &name, span),
            };
        }
        self.note_table_lookup(id, key, span);
        // An input that selects from a table is thereby one of its keys, and taints nothing.
        self.touch_all(key);
        let object = self.heap.shared(id);
        let is_closed = object.elements.is_empty() && object.fallback.is_none();
        if is_closed && key.is_tainted() {
            for name in object.fields.keys().take(32) {
                self.note_program(&Value::Str(name.clone()), span);
            }
        }
        let selected = if is_closed {
            self.facts_for(key, &Known::with(Traits::CONSTANT, span))
        } else {
            PathFacts::default()
        };
        let sketch = key.sketch();
        let (start, end) = (
            sketch.split(Text::HOLE).next().unwrap_or_default(),
            sketch.rsplit(Text::HOLE).next().unwrap_or_default(),
        );
        let mut entries = self.entries(&Value::Obj(id));
        if let Some(class) = object.class.filter(|_| !start.is_empty() || !end.is_empty()) {
            entries.extend(self.methods_of(&Value::Obj(id), class, span));
        }
        let exact =
            |entry: &Element| matches!(&entry.value, Value::Tuple(pair) if pair[0].same(key));
        if let Some(Value::Tuple(pair)) =
            entries.iter().rfind(|entry| exact(entry) && entry.is_sure()).map(|entry| &entry.value)
        {
            return Ok(pair[1].clone());
        }
        let found = entries.iter().filter_map(|entry| match &entry.value {
            Value::Tuple(pair) if matches!((&pair[0], key), (Value::Obj(a), Value::Obj(b)) if a != b) => None,
            Value::Tuple(pair) if pair[0].as_str().is_none_or(|name| name.starts_with(start) && name.ends_with(end)) => {
                Some(Alt::new(pair[1].clone(), selected.and(&entry.when.only_choices())))
            }
            _ => None,
        });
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
                    let key = if at == 0 { String::new() } else { at.to_string() };
                    self.derive_all(&element.value, Link::First, &key, &Known::default())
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

    pub fn set(&mut self, owner: &Value, key: &Value, value: Value, span: Span) {
        let id = match owner {
            Value::Obj(id) => *id,
            Value::Func(closure) => closure.properties,
            Value::Lib(lib) => return self.set_on_library(lib, key, value, span),
            Value::Union(_) => {
                let _ = self.each_present(owner, |machine, owner| {
                    machine.set(&owner, key, value.clone(), span);
                    Ok(Value::Nil)
                });
                return;
            }
            _ => return,
        };
        self.note_table_store(id, key, &value, span);
        self.note_option_store(id, key, &value, span);
        if self.is_list(owner) && !matches!(key, Value::Str(_)) {
            let elements = &self.heap[id].elements;
            match key.as_index().map(|at| at as usize) {
                Some(at) if at < elements.len() && elements[..=at].iter().all(Element::is_sure) => {
                    self.heap.edit(id).elements[at].value = value
                }
                Some(at) if at == elements.len() => self.heap.push(id, Element::sure(value)),
                _ => self.heap.push(id, Element::many(value)),
            }
        } else if let Some(name) = Self::key_name(key) {
            self.heap.edit(id).fields.insert(name, value);
        } else if key.alternatives().all(|key| matches!(key, Value::Str(_))) {
            for alt in key.alts() {
                let name = Self::key_name(&alt.value).unwrap_or_default();
                let old = self.heap[id].fields.get(&name).cloned().unwrap_or_default();
                self.heap.edit(id).fields.insert(
                    name,
                    Value::either(vec![Alt::new(value.clone(), alt.when), old.into()]),
                );
            }
        } else if let Value::Obj(_) | Value::Func(_) = key {
            let is_it = |entry: &Element| matches!(&entry.value, Value::Tuple(pair) if pair.first().is_some_and(|own| own.same(key)));
            self.heap.edit(id).elements.retain(|entry| !is_it(entry));
            self.heap.push(id, Element::sure(Value::tuple([key.clone(), value])));
        } else if let Some((at, old)) = self.entry_under_unknown_key(id, key) {
            let both = self.heap.thinned(Value::any_of([old, value]));
            self.heap.edit(id).elements[at].value = Value::tuple([key.clone(), both]);
        } else {
            self.heap.push(id, Element::many(Value::tuple([key.clone(), value])));
        }
    }

    /// A cache would otherwise gain an entry for each store, though none can be told from another.
    fn entry_under_unknown_key(&self, id: ObjId, key: &Value) -> Option<(usize, Value)> {
        let entries = &self.heap[id].elements;
        let at = entries.len().checked_sub(1).filter(|at| *at >= 3 && !key.is_tainted())?;
        match &entries[at].value {
            Value::Tuple(pair)
                if [key, &pair[0]]
                    .iter()
                    .all(|key| key.alternatives().any(|it| matches!(it, Value::Unknown(_)))) =>
            {
                Some((at, pair.get(1)?.clone()))
            }
            _ => None,
        }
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
                self.budget.steps =
                    self.budget.steps.saturating_sub(object.fields.len() as u64 / 4);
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
                copy.elements.extend(object.elements.iter().take(64).cloned());
                copy.fallback = object.fallback.clone().or(copy.fallback.take());
            }
            Value::Union(_) => {
                let _ = self.each(source, |machine, source| {
                    machine.spread_into(target, &source);
                    Ok(Value::Nil)
                });
            }
            Value::Input(input) => {
                for key in self.heap[target].fields.keys().cloned().collect::<Vec<_>>() {
                    let field = self.input_field(input, &key, input.source_span());
                    let old = self.heap[target].fields.get(&key).cloned().unwrap_or_default();
                    self.heap.edit(target).fields.insert(key, Value::any_of([field, old]));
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
            let value = pair.value.map(|pair| self.element_at(pair, 1));
            let value = if matches!(pair.presence, Presence::Maybe(_)) {
                Value::either(vec![Alt::new(value, pair.when), Value::Nil.into()])
            } else {
                value
            };
            self.set(&Value::Obj(id), &key, value, span);
        }
        Value::Obj(id)
    }
}
