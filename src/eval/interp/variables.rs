//! Reads and binds variables.

use super::{Eval, Event, Host, Interp};
use crate::eval::domain::{Alt, Element, Lib, ObjId, Object, Presence, Value};
use crate::ir::{Expr, ExprKind, Name, Pattern, UnaryOp};
use crate::lang::Receiver;
use crate::source::Span;

const FURTHER_RESULT: &str = "it may be in a further result of a library's function";

impl<'p, H: Host<'p>> Interp<'p, H> {
    pub fn find_variable(&self, name: &str) -> Option<(ObjId, Value)> {
        self.find_variable_from(self.scope, name)
    }

    pub(super) fn find_variable_from(&self, scope: ObjId, name: &str) -> Option<(ObjId, Value)> {
        self.heap.scopes(scope).find_map(|scope| Some((scope, self.heap.field(scope, name)?)))
    }

    pub fn variable(&mut self, name: &Name, span: Span) -> Value {
        self.declared_variable(name, span).unwrap_or_else(|| self.global(name, span))
    }

    /// `None` for one of the language's globals.
    pub(super) fn declared_variable(&mut self, name: &Name, span: Span) -> Option<Value> {
        let written = self.written_variable(name, span);
        self.compiler_helper(name, written.as_ref(), span).or(written)
    }

    fn written_variable(&mut self, name: &Name, span: Span) -> Option<Value> {
        if let Some((scope, value)) = self.find_variable(name) {
            self.note_read(scope, name);
            return Some(self.current(value));
        }
        let mut next = Some(self.scope);
        while let Some(scope) = next {
            if let Some(value) = self.late_binding(scope, name, span) {
                return Some(value);
            }
            next = self.heap.parent(scope);
        }
        let is_implicit = matches!(&**name, "this" | "arguments");
        (is_implicit && self.lang.receiver == Receiver::This).then(Value::unknown)
    }

    /// A value as it is read, with what has been learnt of it or stored in it since it was written.
    pub(super) fn current(&mut self, value: Value) -> Value {
        let value = H::with_held(self, value);
        self.refreshed(value)
    }

    pub fn global(&mut self, name: &str, span: Span) -> Value {
        let globals = self.apis.module("global");
        H::library_member(self, &Lib::named(globals, span).into(), name, span)
    }

    pub fn note_read(&mut self, object: ObjId, key: &str) {
        if object < self.reads.0 {
            let field = self.heap[object].fields.get_key_value(key);
            let key = field.map_or_else(Name::default, |(key, _)| key.clone());
            self.emit(Event::SharedRead(object, key));
        }
    }

    pub fn define(&mut self, name: &Name, value: Value) {
        self.heap.set_field(self.scope, name.clone(), value);
    }

    pub(super) fn assign_variable(&mut self, name: &Name, value: Value) {
        let top = || self.heap.scopes(self.scope).find(|scope| self.heap.is_module(*scope));
        let owner = self.find_variable(name).map(|(scope, _)| scope).or_else(top);
        self.heap.set_field(owner.unwrap_or(self.scope), name.clone(), value);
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
                    let is_taken = |key: &str| taken.iter().any(|name| name.as_str() == Some(key));
                    self.heap.edit(copy).fields.retain(|key, _| !is_taken(key));
                    self.bind(rest, Value::Obj(copy), declares)?;
                }
            }
        }
        Ok(())
    }

    fn unpacked(&mut self, value: &Value, at: usize) -> Value {
        match value {
            Value::Tuple(values) => values.get(at).cloned().unwrap_or_default(),
            // A library's further results are mostly an error or a flag, which must not look like a check.
            value if self.lang.multiple_results && at == 0 => value.clone(),
            Value::Lib(lib) if self.lang.multiple_results => {
                self.lost([value], FURTHER_RESULT, lib.span)
            }
            _ if self.lang.multiple_results => {
                let source = value.inputs().first().map(|it| it.source_span());
                self.lost([value], FURTHER_RESULT, source.unwrap_or_default())
            }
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

    /// An owner that is no object cannot keep a value, so its variable is marked instead.
    fn store_in(&mut self, place: &Expr, owner: &Value, key: &Value, value: Value) -> Eval {
        let is_shapeless = |it: &Value| {
            it.is_unknown()
                || it.as_lib().is_some_and(|lib| lib.state.is_none() && lib.content.is_some())
        };
        if owner.alternatives().any(is_shapeless) {
            let what = "it is stored in an object whose origin was not followed";
            let losses = self.losses_as([&value], what, place.span, true);
            self.mark_root(place, &losses);
        }
        self.assign(owner, key, value, matches!(place.kind, ExprKind::Index(..)), place.span)
    }

    /// Adds losses to the unknown that a place such as `a.b[0].c` lies in.
    fn mark_root(&mut self, place: &Expr, losses: &[crate::facts::Origin]) {
        match &place.kind {
            _ if losses.is_empty() => {}
            ExprKind::Name(name) => {
                if let Some((scope, value)) = self.find_variable(name) {
                    self.heap.set_field(scope, name.clone(), value.with_losses(losses));
                }
            }
            ExprKind::Member(owner, name)
                if let ExprKind::Name(variable) = &owner.kind
                    && let Some((_, Value::Obj(id))) = self.find_variable(variable) =>
            {
                let value = self.heap.field(id, name).unwrap_or_else(Value::unknown);
                if value.alternatives().any(|it| matches!(it, Value::Unknown(_) | Value::Lib(_))) {
                    self.heap.set_field(id, name.clone(), value.with_losses(losses));
                }
            }
            ExprKind::Member(owner, _) | ExprKind::Index(owner, _) => self.mark_root(owner, losses),
            _ => {}
        }
    }

    pub fn store(&mut self, place: &Expr, value: Value) -> Eval<()> {
        match &place.kind {
            ExprKind::Name(name) => self.assign_variable(name, value),
            ExprKind::Member(owner, name) => {
                let owner = self.eval(owner)?;
                self.store_in(place, &owner, &Value::Str(name.clone()), value)?;
            }
            ExprKind::Index(owner, key) => {
                let (owner, key) = (self.eval(owner)?, self.eval(key)?);
                self.note_call(place.span);
                self.store_in(place, &owner, &key, value)?;
            }
            ExprKind::Unary(UnaryOp::Dereference, pointer) => {
                let target = self.eval(pointer)?;
                if let (Value::Obj(target), Value::Obj(source)) = (&target, &value) {
                    *self.heap.edit(*target) = self.heap[*source].clone();
                } else if target.alternatives().any(|it| self.pointee(it).is_some()) {
                    self.each_present(&target, |cx, target| {
                        if let Some((owner, key)) = cx.pointee(&target) {
                            cx.heap.set_field(owner, key, value.clone());
                        }
                        Ok(Value::Nil)
                    })?;
                } else {
                    self.store(pointer, value)?;
                }
            }
            ExprKind::Cast { value: inner, .. } => self.store(inner, value)?,
            ExprKind::Slice { of, .. } => {
                let lists = self.eval(of)?;
                for list in lists.alternatives().filter_map(Value::as_obj) {
                    self.elements(&value).into_iter().for_each(|it| self.heap.push(list, it));
                    self.forget_positions(list);
                }
            }
            _ => {}
        }
        Ok(())
    }
}
