//! Reads and binds variables.

use crate::eval::domain::{Alt, Element, Lib, ObjId, Object, ObjectKind, Presence, Value};
use crate::eval::library::Family;
use crate::eval::machine::{Eval, Machine};
use crate::eval::sinks::Sighting;
use crate::ir::{Expr, ExprKind, Name, Pattern, UnaryOp};
use crate::source::Span;

impl Machine<'_> {
    pub fn find_variable(&self, name: &str) -> Option<(ObjId, Value)> {
        let mut scopes = std::iter::successors(Some(self.scope), |&scope| self.heap.parent(scope));
        scopes.find_map(|scope| Some((scope, self.heap[scope].fields.get(name)?.clone())))
    }

    pub fn variable(&mut self, name: &Name, span: Span) -> Value {
        if let Some(helper) = self.compiler_helper(name, span) {
            return helper;
        }
        if let Some((scope, value)) = self.find_variable(name) {
            self.note_read(scope, name);
            return self.refreshed(value);
        }
        let mut next = Some(self.scope);
        while let Some(scope) = next {
            if let Some(value) = self.late_binding(scope, name, span) {
                return value;
            }
            next = self.heap.parent(scope);
        }
        match &**name {
            "this" | "arguments" if self.is(Family::JavaScript) => Value::unknown(),
            _ => self.global(name, span),
        }
    }

    pub fn global(&mut self, name: &str, span: Span) -> Value {
        let globals = self.apis.module("global");
        self.library_member(&Lib::named(globals, span).into(), name, span)
    }

    /// Compilers emit these into each file, and what they mean is known better than their code shows.
    fn compiler_helper(&mut self, name: &str, span: Span) -> Option<Value> {
        if !self.is(Family::JavaScript) || !name.starts_with('_') {
            return None;
        }
        let helpers = self.apis.module("tslib");
        let api = self.apis.member(helpers, name);
        (!self.apis.models(api).is_empty()).then(|| Lib::named(api, span).into())
    }

    pub fn note_read(&mut self, object: ObjId, key: &str) {
        if object < self.reads.0 {
            let key = self.heap[object]
                .fields
                .get_key_value(key)
                .map_or_else(Name::default, |(key, _)| key.clone());
            self.sight(Sighting::SharedRead(object, key));
        }
    }

    pub fn define(&mut self, name: &Name, value: Value) {
        let scope = self.scope;
        self.heap.edit(scope).fields.insert(name.clone(), value);
    }

    pub fn assign_variable(&mut self, name: &Name, value: Value) {
        let scopes = || std::iter::successors(Some(self.scope), |&scope| self.heap.parent(scope));
        let is_top = |scope: &ObjId| matches!(self.heap[*scope].kind, ObjectKind::Module(_));
        let owner =
            self.find_variable(name).map(|(scope, _)| scope).or_else(|| scopes().find(is_top));
        let scope = owner.unwrap_or(self.scope);
        self.heap.edit(scope).fields.insert(name.clone(), value);
    }

    pub fn bind(&mut self, target: &Pattern, value: Value, declares: bool) -> Eval<()> {
        match target {
            Pattern::Ignore => {}
            Pattern::Name(name) if declares => self.define(name, value),
            Pattern::Name(name) => self.assign_variable(name, value),
            Pattern::Place(place) => self.store(place, value)?,
            Pattern::Default(inner, default) => {
                let value = self.or_default(value, default)?;
                self.bind(inner, value, declares)?;
            }
            Pattern::Sequence { items, rest } => {
                for (at, item) in items.iter().enumerate() {
                    let part = value.map(|value| self.unpacked(value, at));
                    self.bind(item, part, declares)?;
                }
                if let Some(rest) = rest {
                    let remaining = self.elements_from(&value, items.len());
                    let remaining = self.list(remaining);
                    self.bind(rest, remaining, declares)?;
                }
            }
            Pattern::Record { fields, rest } => {
                let mut taken = Vec::new();
                for (key, field) in fields {
                    let name = self.eval(key)?;
                    let part = self.index(&value, &name, key.span)?;
                    self.bind(field, part, declares)?;
                    taken.push(name);
                }
                if let Some(rest) = rest {
                    let copy = self.heap.add(Object::default());
                    self.spread_into(copy, &value);
                    self.heap
                        .edit(copy)
                        .fields
                        .retain(|key, _| !taken.iter().any(|name| name.as_str() == Some(key)));
                    self.bind(rest, Value::Obj(copy), declares)?;
                }
            }
        }
        Ok(())
    }

    fn unpacked(&mut self, value: &Value, at: usize) -> Value {
        match value {
            Value::Tuple(values) => values.get(at).cloned().unwrap_or_default(),
            // A library's result is followed by an error or a flag.
            value if self.is(Family::Go) && at == 0 => value.clone(),
            _ if self.is(Family::Go) => Value::unknown(),
            value => self.element_at(value, at as i64),
        }
    }

    pub fn elements_from(&mut self, value: &Value, skipped: usize) -> Vec<Element> {
        let elements = self.elements(value);
        let fixed =
            elements.iter().take_while(|element| element.presence != Presence::Many).count();
        elements.into_iter().skip(skipped.min(fixed)).collect()
    }

    /// Fills in a default where the value is, or may be, missing.
    pub fn or_default(&mut self, value: Value, default: &Expr) -> Eval {
        let may_be_missing = |value: &Value| matches!(value, Value::Nil | Value::Unknown(_));
        if !value.alternatives().any(may_be_missing) {
            return Ok(value);
        }
        let default = self.eval(default)?;
        let is_set = |alt: &Alt| {
            !alt.when.is_default()
                || matches!(&alt.value, Value::Unknown(unknown) if unknown.truthy)
        };
        let alts = value.alts().into_iter().flat_map(|alt| match &alt.value {
            Value::Nil => vec![Alt::new(default.clone(), alt.when)],
            Value::Unknown(_) if !is_set(&alt) => {
                vec![Alt::new(default.clone(), alt.when.clone()), alt]
            }
            _ => vec![alt],
        });
        Ok(Value::either(alts.collect()))
    }

    pub fn store(&mut self, place: &Expr, value: Value) -> Eval<()> {
        match &place.kind {
            ExprKind::Name(name) => self.assign_variable(name, value),
            ExprKind::Member(owner, name) => {
                let owner = self.eval(owner)?;
                self.set(&owner, &Value::Str(name.clone()), value, place.span);
            }
            ExprKind::Index(owner, key) => {
                let (owner, key) = (self.eval(owner)?, self.eval(key)?);
                self.registry.note_call(place.span);
                self.set(&owner, &key, value, place.span);
            }
            ExprKind::Unary(UnaryOp::Dereference, pointer) => {
                if let (Value::Obj(target), Value::Obj(source)) = (self.eval(pointer)?, &value) {
                    *self.heap.edit(target) = self.heap[*source].clone();
                } else {
                    self.store(pointer, value)?;
                }
            }
            ExprKind::Cast { value: inner, .. } => self.store(inner, value)?,
            _ => {}
        }
        Ok(())
    }
}
