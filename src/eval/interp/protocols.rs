//! The methods that a language calls by itself: to convert, store, index or decorate.

use super::{Eval, Host, Interp, Phase};
use crate::eval::domain::{Args, Closure, ObjId, ObjectKind, Value};
use crate::ir::{BinaryOp, Expr, ExprKind, setter_name};
use crate::source::Span;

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
/// What makes the missing values of a `defaultdict`.
pub const FACTORY: &str = "%factory";

impl<'p, H: Host<'p>> Interp<'p, H> {
    pub(super) fn special(&self, id: ObjId, name: &str) -> Option<Value> {
        let object = &self.heap[id];
        if !matches!(object.kind, ObjectKind::Record | ObjectKind::Class(_)) {
            return None;
        }
        let own = object.fields.get(name).filter(|_| self.lang.prototypes).cloned();
        own.or_else(|| self.inherited(object.class?, name)).filter(Value::is_callable)
    }

    /// Calls the first of these methods that the program gave a value.
    pub(super) fn call_special(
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

    /// `owner[key]`, where the program or a factory makes the item.
    pub(super) fn special_item(&mut self, owner: &Value, key: &Value, span: Span) -> Option<Eval> {
        let id = owner.as_obj()?;
        let Some(factory) = self.heap.field(id, FACTORY) else {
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
        let then = value.as_obj().and_then(|id| self.special(id, "then"));
        if let Some(then) = then.filter(|_| self.lang.promises) {
            let then = self.bound(&then, &value, span)?;
            return self.promise(&then, span);
        }
        let done = self.call_special(&value, &["__await__"], Args::default(), span);
        let Some(done) = done else { return Ok(value) };
        Ok(value.or_lost(&self.losses_in([&done?], "it is given by `__await__`", span)))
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
            Value::Native(native)
                if let crate::eval::domain::Native::Partial {
                    target: target @ Value::Func(_),
                    ..
                } = &**native =>
            {
                return self.assign(target, key, value, is_item, span);
            }
            _ => {
                self.set(owner, key, value, span);
                return Ok(Value::Nil);
            }
        };
        let is_attribute = !is_item || !self.lang.special_methods;
        if let Some(name) = key.as_str().filter(|_| is_attribute) {
            let (setter, args) = (setter_name(name), Args::of([value.clone()]));
            if let Some(done) = self.call_special(owner, &[&setter], args, span) {
                return done;
            }
            let class = self.heap[id].class.filter(|_| self.lang.special_methods);
            if let Some(descriptor) = class.and_then(|class| self.inherited(class, name)) {
                let args = Args::of([owner.clone(), value.clone()]);
                self.call_special(&descriptor, &["__set__"], args, span).transpose()?;
            }
            self.store_promoted(id, name, &value, span);
        }
        let hook = if is_attribute { "__setattr__" } else { "__setitem__" };
        if self.phase == Phase::Tracing && !self.is_running(id, hook) {
            let args = Args::of([key.clone(), value.clone()]);
            self.call_special(owner, &[hook], args, span).transpose()?;
        }
        self.trapped(id, "set", [key.clone(), value.clone()], span);
        self.set(owner, key, value, span);
        Ok(Value::Nil)
    }

    fn is_running(&self, owner: ObjId, method: &str) -> bool {
        matches!(self.special(owner, method), Some(Value::Func(it)) if self.is_active(&it))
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
        let handler = traps.as_obj()?;
        // Inside a trap the target is reached directly.
        if self.is_running(handler, "get") || self.is_running(handler, "set") {
            self.summaries.invalidate();
            return None;
        }
        self.special(handler, trap)?;
        let args =
            Args::of(std::iter::once(Value::Obj(id)).chain(operands).chain([Value::Obj(id)]));
        self.perhaps(|cx| cx.call_special(&traps, &[trap], args, span).unwrap_or(Ok(Value::Nil)))
    }

    pub(super) fn overloads(&self, op: BinaryOp, operand: &Value) -> bool {
        let methods = operator_methods(op).filter(|_| self.lang.special_methods);
        let Some((names, id)) = methods.zip(operand.as_obj()) else { return false };
        names.iter().any(|name| self.special(id, name).is_some())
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
        let method = self.heap.field(id, &name).unwrap_or_else(|| given.at(0));
        let key = Value::Str(name);
        let replacement = if own.code.params.len() > 2 {
            let descriptor = self.record([("value", method)]);
            let args = Args::of([class.clone(), key.clone(), descriptor.clone()]);
            let returned = self.call(&decorator, args, span)?;
            self.field(if returned.as_obj().is_some() { &returned } else { &descriptor }, "value")
        } else {
            let context = self.record([("kind", Value::str("method")), ("name", key.clone())]);
            self.call(&decorator, Args::of([method, context]), span)?
        };
        // Reading it from the descriptor bound it to that.
        if let Value::Func(replacement) = replacement {
            let unbound = Closure { this: None, ..Closure::clone(&replacement) };
            self.set(&class, &key, unbound.into(), span);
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
