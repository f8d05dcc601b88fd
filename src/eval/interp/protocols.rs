//! The methods that a language calls by itself: to iterate, convert, store, index or decorate.

use std::sync::Arc;

use super::{Eval, Host, Interp, Phase};
use crate::eval::domain::{Args, Closure, Element, Lib, Native, ObjId, Object, ObjectKind, Value};
use crate::ir::{BinaryOp, Expr, ExprKind, setter_name};
use crate::source::Span;

const ITERATE: [&str; 4] = ["%iterator", "%asyncIterator", "__iter__", "__aiter__"];
const TO_TEXT: [&str; 9] = [
    "%toPrimitive",
    "toString",
    "valueOf",
    "__str__",
    "__format__",
    "__repr__",
    "__fspath__",
    "Error",
    "String",
];
/// The handler of a `Proxy`, which is kept on its target.
pub const TRAPS: &str = "%traps";
/// The call that made a generator, and what its `yield` gives back.
const RESUME: &str = "%resume";
pub(super) const SENT: &str = "%sent";
/// What makes the missing values of a `defaultdict`.
pub const FACTORY: &str = "%factory";
/// Marks a list that stands for a channel.
pub const CHANNEL: &str = "%channel";

impl<'p, H: Host<'p>> Interp<'p, H> {
    fn special(&self, id: ObjId, name: &str) -> Option<Value> {
        let object = &self.heap[id];
        if !matches!(object.kind, ObjectKind::Record | ObjectKind::Class(_)) {
            return None;
        }
        let own = object.fields.get(name).filter(|_| self.lang.prototypes).cloned();
        own.or_else(|| self.inherited(object.class?, name)).filter(Value::is_callable)
    }

    /// Calls the first of these methods that the program gave a value.
    pub fn call_special(
        &mut self,
        value: &Value,
        names: &[&str],
        args: Args,
        span: Span,
    ) -> Option<Eval> {
        let id = value.as_obj()?;
        let method = names.iter().find_map(|name| self.special(id, name))?;
        Some(self.bound(&method, value, span).and_then(|method| self.call(&method, args, span)))
    }

    /// What iterating over an instance, or over an object with an iterator, yields.
    pub(super) fn iterated(&mut self, id: ObjId) -> Option<Vec<Element>> {
        let (value, object) = (Value::Obj(id), self.heap.shared(id));
        let span = object.span;
        let iterator = match self.call_special(&value, &ITERATE, Args::default(), span) {
            Some(iterator) => iterator.unwrap_or_default(),
            None if object.class.is_none() => return None,
            None => value.clone(),
        };
        if let Some(next) = self.next_of(&iterator, span) {
            return Some(vec![Element::many(next)]);
        }
        if !iterator.same(&value) {
            return self.nested(span, |cx| Ok(cx.elements(&iterator))).ok();
        }
        if let Some(base @ Value::Obj(_)) = object.fallback.as_ref().filter(|it| self.is_list(it)) {
            return Some(self.elements(base));
        }
        let item = self
            .call_special(&value, &["__getitem__"], Args::of([Value::unknown()]), span)
            .and_then(Result::ok);
        let what = "it is held by an object that is iterated in a way that was not followed";
        Some(vec![Element::many(item.unwrap_or_else(|| self.lost([&value], what, span)))])
    }

    /// Any item that an iterator of the program's own gives.
    pub fn next_of(&mut self, iterator: &Value, span: Span) -> Option<Value> {
        let id = iterator.as_obj()?;
        let names = self.lang.next_methods;
        names.iter().find_map(|name| self.special(id, name))?;
        let mut items = Vec::new();
        let _ = self.for_each(vec![Element::many(Value::Nil)], span, |cx, _| {
            let item = cx
                .call_special(iterator, names, Args::default(), span)
                .unwrap_or(Ok(Value::Nil))?;
            items.push(if cx.lang.wraps_next_results {
                cx.member(&item, "value", span)?
            } else {
                item
            });
            Ok(Value::Nil)
        });
        Some(Value::any_of(items))
    }

    /// What `range` gives for a function, a sequence or a channel, none of which has keys.
    pub(super) fn sequence(&mut self, value: &Value) -> Option<Vec<Element>> {
        let items = match value {
            Value::Func(function) => {
                let (list, span) = (self.list_of([]), function.code.span);
                let target = Lib::named(self.apis.path("iter:%yield"), span).into();
                let collect = Native::Partial { target, leading: Args::of([list.clone()]) };
                let _ = self.call(value, Args::of([collect.into()]), span);
                return Some(self.elements(&list));
            }
            Value::Lib(lib) if self.apis.name(lib.api) == "Seq" => self.elements(value),
            Value::Obj(id) if self.heap[*id].fields.contains_key(CHANNEL) => {
                vec![Element::many(self.received(value))]
            }
            _ => return None,
        };
        Some(items.into_iter().map(|it| it.holding(Value::tuple([it.value.clone()]))).collect())
    }

    pub(super) fn received(&mut self, channel: &Value) -> Value {
        self.note_waiting();
        channel.map(
            |channel| {
                if self.is_list(channel) { self.any_element(channel) } else { channel.clone() }
            },
        )
    }

    /// `owner[key]`, where the program or a factory makes the item.
    pub(super) fn special_item(&mut self, owner: &Value, key: &Value, span: Span) -> Option<Eval> {
        let id = owner.as_obj()?;
        let Some(factory) = self.heap[id].fields.get(FACTORY).cloned() else {
            return self.call_special(owner, &["__getitem__"], Args::of([key.clone()]), span);
        };
        Some(self.lookup(id, key, span).and_then(|found| {
            if !found.alternatives().any(Value::is_nil) {
                return Ok(found);
            }
            let made = self.call(&factory, Args::default(), span)?;
            let item = Value::any_of([found, made]).non_nil();
            self.set(owner, key, item.clone(), span);
            Ok(item)
        }))
    }

    /// What `await` gives for an object that says how it is awaited.
    pub(super) fn settled_value(&mut self, value: Value, span: Span) -> Eval {
        if let Some(then) =
            value.as_obj().and_then(|id| self.special(id, "then")).filter(|_| self.lang.promises)
        {
            let then = self.bound(&then, &value, span)?;
            return self.promise(&then, span);
        }
        match self.call_special(&value, &["__await__"], Args::default(), span) {
            Some(done) => {
                Ok(value.or_lost(&self.losses_in([&done?], "it is given by `__await__`", span)))
            }
            None => Ok(value),
        }
    }

    /// `items += […]`, which other names of the list see.
    pub(super) fn extended_in_place(&mut self, sum: &Expr) -> Eval {
        let ExprKind::Binary(_, operands) = &sum.kind else { return self.eval(sum) };
        let [left, right] = &self.eval_all(operands)?[..] else { return Ok(Value::unknown()) };
        match left {
            Value::Obj(id) if self.is_list(left) => {
                self.elements(right).into_iter().for_each(|it| self.heap.push(*id, it));
                Ok(left.clone())
            }
            _ => self.operate(BinaryOp::Add, left, right, sum.span),
        }
    }

    /// An instance where text is wanted. `None` for any other object.
    pub fn converted(&mut self, id: ObjId, span: Span) -> Option<Value> {
        let value = Value::Obj(id);
        if self.phase != Phase::Tracing {
            return None;
        }
        if let Some(text) = self.call_special(&value, &TO_TEXT, Args::of([Value::str("")]), span) {
            return Some(text.unwrap_or_else(|_| Value::unknown()));
        }
        self.heap[id].class?;
        Some(self.lost([&value], "it is held by an object that is turned into text", span))
    }

    /// Whether a sink takes this object for the text or path that it converts to.
    pub fn converts(&self, id: ObjId) -> bool {
        TO_TEXT.iter().any(|name| self.special(id, name).is_some())
    }

    /// Stores a member as an assignment does, through a setter, a descriptor or a trap.
    pub fn assign(
        &mut self,
        owner: &Value,
        key: &Value,
        value: Value,
        is_item: bool,
        span: Span,
    ) -> Eval {
        let id = match owner {
            Value::Obj(id) => *id,
            Value::Union(_) => {
                return self.each_present(owner, |it, owner| {
                    it.assign(&owner, key, value.clone(), is_item, span)
                });
            }
            _ => {
                self.set(owner, key, value, span);
                return Ok(Value::Nil);
            }
        };
        let is_attribute = !is_item || !self.lang.special_methods;
        if let Some(name) = key.as_str().filter(|_| is_attribute) {
            if let Some(done) =
                self.call_special(owner, &[&setter_name(name)], Args::of([value.clone()]), span)
            {
                return done;
            }
            let descriptor = self.heap[id]
                .class
                .filter(|_| self.lang.special_methods)
                .and_then(|class| self.inherited(class, name));
            if let Some(done) = descriptor.and_then(|it| {
                self.call_special(&it, &["__set__"], Args::of([owner.clone(), value.clone()]), span)
            }) {
                done?;
            }
            self.store_promoted(id, name, &value, span);
        }
        let hook = if is_attribute { "__setattr__" } else { "__setitem__" };
        if self.phase == Phase::Tracing
            && !self.special(id, hook).is_some_and(|it| self.is_running(&it))
            && let Some(done) =
                self.call_special(owner, &[hook], Args::of([key.clone(), value.clone()]), span)
        {
            done?;
        }
        self.trapped(id, "set", [key.clone(), value.clone()], span);
        self.set(owner, key, value, span);
        Ok(Value::Nil)
    }

    fn is_running(&self, function: &Value) -> bool {
        let Value::Func(function) = function else { return false };
        self.frames.iter().any(|frame| Arc::ptr_eq(&frame.function.code, &function.code))
    }

    /// What a trap of a `Proxy` around this object gives.
    pub(super) fn trapped(
        &mut self,
        id: ObjId,
        trap: &str,
        operands: impl IntoIterator<Item = Value>,
        span: Span,
    ) -> Option<Value> {
        let traps =
            self.heap[id].fields.get(TRAPS).filter(|_| self.phase == Phase::Tracing)?.clone();
        // Inside a trap the target is reached directly.
        let names = ["get", "set"];
        if names.iter().any(|name| {
            traps
                .as_obj()
                .and_then(|id| self.special(id, name))
                .is_some_and(|it| self.is_running(&it))
        }) {
            self.summaries.invalidate();
            return None;
        }
        self.special(traps.as_obj()?, trap)?;
        let args =
            Args::of(std::iter::once(Value::Obj(id)).chain(operands).chain([Value::Obj(id)]));
        self.perhaps(|cx| cx.call_special(&traps, &[trap], args, span).unwrap_or(Ok(Value::Nil)))
    }

    pub(super) fn overloads(&self, op: BinaryOp, operand: &Value) -> bool {
        let methods = operator_methods(op).filter(|_| self.lang.special_methods);
        methods
            .zip(operand.as_obj())
            .is_some_and(|(names, id)| names.iter().any(|name| self.special(id, name).is_some()))
    }

    pub(super) fn overloaded(
        &mut self,
        op: BinaryOp,
        left: &Value,
        right: &Value,
        span: Span,
    ) -> Option<Eval> {
        if op == BinaryOp::In && self.phase == Phase::Tracing && self.lang.special_methods {
            return self.call_special(right, &["__contains__"], Args::of([left.clone()]), span);
        }
        let [own, in_place, reflected] =
            operator_methods(op).filter(|_| self.lang.special_methods)?;
        self.call_special(left, &[own, in_place], Args::of([right.clone()]), span)
            .or_else(|| self.call_special(right, &[reflected], Args::of([left.clone()]), span))
    }

    /// The list of what a generator yields, which can be run again with a value that is sent to it.
    pub(super) fn generator(
        &mut self,
        closure: &std::rc::Rc<Closure>,
        args: &Args,
        sent: Option<Value>,
    ) -> ObjId {
        let resume =
            Native::Partial { target: Value::Func(closure.clone()), leading: args.clone() };
        let fields = [(RESUME.into(), resume.into())]
            .into_iter()
            .chain(sent.map(|it| (SENT.into(), it)))
            .collect();
        self.heap.add(Object { kind: ObjectKind::List, fields, ..Object::default() })
    }

    /// What a generator may yield next, once it has been sent this value.
    pub fn resumed(&mut self, generator: &Value, sent: Value, span: Span) -> Eval {
        let resume = generator.as_obj().and_then(|id| self.heap[id].fields.get(RESUME).cloned());
        if let Some(Value::Native(resume)) = resume
            && let Native::Partial { target: Value::Func(closure), leading } = &*resume
            && !self.heap.sources_in([&sent]).is_empty()
        {
            self.sent = Some(sent);
            let again = self.enter_closure(closure, leading, span)?;
            return Ok(self.any_element(&again));
        }
        Ok(self.any_element(generator))
    }

    /// Applies a method's decorator, in the standard form or in the experimental one.
    pub(super) fn decorate(&mut self, call: &Expr) -> Eval {
        let ExprKind::Call { callee, args, .. } = &call.kind else { return self.eval(call) };
        let (decorator, given, span) = (self.eval(callee)?, self.eval_args(args)?, call.span);
        self.note_call(span);
        let class = self.find_variable("this").map(|it| it.1).unwrap_or_default();
        let (Value::Func(own), Value::Func(written)) = (&decorator, given.at(0)) else {
            return self.call(&decorator, given, span);
        };
        let (Some(name), Some(id)) = (written.code.name.clone(), class.as_obj()) else {
            return Ok(Value::Nil);
        };
        let (method, key) = (
            self.heap[id].fields.get(&name).cloned().unwrap_or_else(|| given.at(0)),
            Value::Str(name),
        );
        let replacement = if own.code.params.len() > 2 {
            let descriptor = self.record([("value", method)]);
            let returned = self.call(
                &decorator,
                Args::of([class.clone(), key.clone(), descriptor.clone()]),
                span,
            )?;
            self.field(if returned.as_obj().is_some() { &returned } else { &descriptor }, "value")
        } else {
            let context = self.record([("kind", Value::str("method")), ("name", key.clone())]);
            self.call(&decorator, Args::of([method, context]), span)?
        };
        // Reading it from the descriptor bound it to that.
        if let Value::Func(replacement) = replacement {
            self.set(
                &class,
                &key,
                Closure { this: None, ..Closure::clone(&replacement) }.into(),
                span,
            );
        }
        Ok(Value::Nil)
    }
}

fn operator_methods(op: BinaryOp) -> Option<[&'static str; 3]> {
    Some(match op {
        BinaryOp::Add => ["__add__", "__iadd__", "__radd__"],
        BinaryOp::Subtract => ["__sub__", "__isub__", "__rsub__"],
        BinaryOp::Multiply => ["__mul__", "__imul__", "__rmul__"],
        BinaryOp::Divide => ["__truediv__", "__itruediv__", "__rtruediv__"],
        BinaryOp::Remainder => ["__mod__", "__imod__", "__rmod__"],
        BinaryOp::BitOr => ["__or__", "__ior__", "__ror__"],
        BinaryOp::Arithmetic => ["__lshift__", "__rshift__", "__rrshift__"],
        _ => return None,
    })
}
