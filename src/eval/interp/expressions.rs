//! Expressions other than calls and operators.

use std::sync::Arc;

use super::branches::Jump;
use super::{Action, Eval, Host, Interp, Phase};
use crate::eval::domain::{
    Args, Closure, Element, Flavor, Native, ObjId, Object, ObjectKind, Value,
};
use crate::ir::{Arg, Block, Entry, Expr, ExprKind, Function, Pattern};
use crate::source::Span;

impl<'p, H: Host<'p>> Interp<'p, H> {
    pub fn eval(&mut self, expr: &Expr) -> Eval {
        Ok(match &expr.kind {
            ExprKind::Nil => Value::Nil,
            ExprKind::Bool(value) => Value::Bool(*value),
            ExprKind::Number(value) => Value::Num(*value),
            ExprKind::Str(text) => {
                self.note_literal(text, expr.span);
                Value::Str(text.clone())
            }
            ExprKind::Name(name) => self.variable(name, expr.span),
            _ => return self.nested(expr.span, |cx| cx.compound(expr)),
        })
    }

    fn compound(&mut self, expr: &Expr) -> Eval {
        let span = expr.span;
        Ok(match &expr.kind {
            ExprKind::Nil
            | ExprKind::Bool(_)
            | ExprKind::Number(_)
            | ExprKind::Str(_)
            | ExprKind::Name(_) => self.eval(expr)?,
            ExprKind::Regex { pattern, flags } => {
                H::regex(self, Value::Str(pattern.clone()), Value::Str(flags.clone()), span)
            }
            ExprKind::Template(parts) => {
                let parts = self.eval_all(parts)?;
                H::build_text(self, parts, span)
            }
            ExprKind::Super => self.super_of_this(),
            ExprKind::Member(owner, name) => {
                let owner = self.eval(owner)?;
                let value = self.member(&owner, name, span)?;
                self.current(value)
            }
            ExprKind::Index(owner, key) => {
                let (owner, key) = (self.eval(owner)?, self.eval(key)?);
                let value = self.index(&owner, &key, span)?;
                self.current(value)
            }
            ExprKind::Slice { of, from, to } => {
                let value = self.eval(of)?;
                let bounds = [self.eval_or_nil(from.as_deref())?, self.eval_or_nil(to.as_deref())?];
                H::call_method(self, &value, "slice", Args::of(bounds), span)?
            }
            ExprKind::Call { callee, args, is_new } => {
                self.call_expression(callee, args, *is_new, span)?
            }
            ExprKind::List(items) => {
                let elements = self.eval_args(items)?.positional;
                self.list(elements)
            }
            ExprKind::Tuple(items) => self.tuple(items)?,
            ExprKind::Record(entries) => self.record_literal(entries, span)?,
            ExprKind::Composite { of, entries } => {
                let declared = of.as_ref().map_or_else(Value::unknown, |of| self.hint(of));
                self.composite(&declared, entries, span)?
            }
            ExprKind::Comprehension { body, is_dict } => {
                self.comprehension(body, *is_dict, span)?
            }
            ExprKind::Function(code) => self.closure(code).into(),
            ExprKind::Class(code) => self.class(code)?,
            ExprKind::Assign(target, value) if self.is_append_to(target, value) => {
                self.append_in_place(target, value)?
            }
            ExprKind::Assign(target, value) => {
                let value = self.eval_for(target, value)?;
                self.bind(target, value.clone(), false)?;
                value
            }
            ExprKind::Unary(op, operand) => self.unary(*op, operand, span)?,
            ExprKind::Binary(op, operands) => self.binary(*op, operands, span)?,
            ExprKind::Conditional { condition, then, otherwise } => {
                let split = self.condition(condition)?;
                let split = self.noting_flags(condition, split);
                self.branch(split, |cx, truth| {
                    cx.narrow(condition, truth);
                    cx.eval(if truth { then } else { otherwise })
                })?
            }
            ExprKind::Await(value) => {
                let outer = std::mem::replace(&mut self.awaited, value.span);
                let result = self.eval(value);
                self.awaited = outer;
                self.settled_value(result?, span)?
            }
            ExprKind::Yield { value, spreads } => {
                let value = self.eval(value)?;
                self.give(value, *spreads)?
            }
            ExprKind::Enter(manager) => {
                let manager = self.eval(manager)?;
                H::observe(self, Action::Enter { manager: &manager, span });
                self.enter(&manager, span)?
            }
            ExprKind::Cast { value, to } => {
                let value = self.eval(value)?;
                self.hinted(value, Some(to))
            }
            ExprKind::ListOf(element) | ExprKind::MapOf(element) => {
                let name = if matches!(expr.kind, ExprKind::ListOf(_)) { "list" } else { "dict" };
                let (generic, element) = (self.global(name, span), self.hint(element));
                self.index(&generic, &element, span)?
            }
            ExprKind::Sequence(parts) => self.eval_all(parts)?.pop().unwrap_or_default(),
            ExprKind::Opaque(parts) => {
                let parts = self.eval_all(parts)?;
                // A slice with a step is lowered so, and this one reads a constant backwards.
                if let [Value::Str(text), Value::Num(-1.0)] = &parts[..] {
                    let text = &text.chars().rev().collect::<String>().into();
                    H::observe(self, Action::Reversal { text, span: expr.span });
                    return Ok(Value::Str(text.clone()));
                }
                let what = "it passes through syntax that was not understood";
                self.unresolved_result(&parts, what, span)
            }
        })
    }

    /// `x = append(x, …)`, which is a push; copying would leave a list for each branch.
    fn is_append_to(&self, target: &Pattern, value: &Expr) -> bool {
        let ExprKind::Call { callee, args, .. } = &value.kind else { return false };
        let (ExprKind::Name(name), [Arg::Plain(list), ..]) = (&callee.kind, &args[..]) else {
            return false;
        };
        if self.lang.append_function != Some(name) {
            return false;
        }
        let written = self.program.sources.text(list.span);
        match target {
            Pattern::Name(name) => **name == *written,
            Pattern::Place(place) => self.program.sources.text(place.span) == written,
            _ => false,
        }
    }

    fn append_in_place(&mut self, target: &Pattern, call: &Expr) -> Eval {
        let ExprKind::Call { args, .. } = &call.kind else { return Ok(Value::Nil) };
        let args = self.eval_args(args)?;
        let list = match args.at(0) {
            Value::Obj(id) if matches!(self.heap[id].kind, ObjectKind::List) => id,
            other => {
                let elements = self.elements(&other);
                self.heap.add(Object::list(elements))
            }
        };
        args.skip(1).positional.into_iter().for_each(|element| self.heap.push(list, element));
        self.bind(target, Value::Obj(list), false)?;
        Ok(Value::Obj(list))
    }

    pub(super) fn eval_all(&mut self, exprs: &[Expr]) -> Eval<Vec<Value>> {
        exprs.iter().map(|expr| self.eval(expr)).collect()
    }

    /// The value that is bound to `target`, which is a pair in the `v, ok :=` forms.
    pub(super) fn eval_for(&mut self, target: &Pattern, expr: &Expr) -> Eval {
        let is_pair = matches!(target, Pattern::Sequence { items, .. } if items.len() == 2);
        let (value, ok) = match &expr.kind {
            _ if !is_pair || !self.lang.multiple_results => return self.eval(expr),
            ExprKind::Index(owner, key) => {
                let (owner, key) = (self.eval(owner)?, self.eval(key)?);
                (self.index(&owner, &key, expr.span)?, H::contains(self, &owner, &key, expr.span)?)
            }
            ExprKind::Unary(crate::ir::UnaryOp::Receive, _) => (self.eval(expr)?, Value::unknown()),
            ExprKind::Cast { value, to } => {
                let (value, class) = (self.eval(value)?, self.hint(to));
                let ok = self.is_instance(&value, &class, expr.span);
                (self.declared_as(value, &class, expr.span), ok)
            }
            _ => return self.eval(expr),
        };
        Ok(Value::tuple([value, ok]))
    }

    fn tuple(&mut self, items: &[Arg]) -> Eval {
        let elements = self.eval_args(items)?.positional;
        let is_deep = |value: &Value| {
            value.as_tuple().is_some_and(|it| it.iter().any(|part| part.as_tuple().is_some()))
        };
        if elements.iter().any(|it| !it.is_sure() || is_deep(&it.value)) {
            return Ok(self.list(elements));
        }
        Ok(Value::tuple(elements.into_iter().map(|element| element.value)))
    }

    pub fn closure(&mut self, code: &Arc<Function>) -> Closure {
        // A method does not see the names of its class's body.
        let in_class = self.heap.is_class(self.scope);
        let scope = self.heap.parent(self.scope).filter(|_| in_class).unwrap_or(self.scope);
        self.heap.capture(scope);
        let properties = self.heap.add_empty();
        if self.lang.early_defaults {
            self.bind_defaults_early(code, properties);
        }
        let outer = self.frames.last().and_then(|frame| frame.function.owner);
        let (code, owner) = (code.clone(), if in_class { Some(self.scope) } else { outer });
        let closure = Closure { code, scope, properties, this: None, owner, flavor: Flavor::Plain };
        if self.phase == Phase::Discovering {
            self.note_closure(&closure);
        }
        closure
    }

    /// `lambda item=item:` keeps a loop's variable, and `seen=[]` is one list for all calls.
    fn bind_defaults_early(&mut self, code: &Function, properties: ObjId) {
        for param in &code.params {
            let is_early = |default: &&Expr| match &default.kind {
                ExprKind::List(items) => items.is_empty(),
                ExprKind::Record(entries) => entries.is_empty(),
                other => matches!(other, ExprKind::Name(_)),
            };
            if let (Pattern::Name(name), Some(default)) =
                (&param.target, param.default.as_ref().filter(is_early))
            {
                let value = self.eval(default).unwrap_or_default();
                self.heap.set_field(properties, format!("%default {name}"), value);
            }
        }
    }

    fn super_of_this(&mut self) -> Value {
        let class = self.frames.last().and_then(|frame| frame.function.owner);
        match (self.find_variable("this"), class) {
            (Some((_, this)), Some(class)) => Native::Super { this, class }.into(),
            _ => Value::unknown(),
        }
    }

    fn record_literal(&mut self, entries: &[Entry], span: Span) -> Eval {
        let id = self.heap.add(Object::at(span));
        let record = Value::Obj(id);
        for entry in entries {
            match entry {
                Entry::Pair(key, value) => {
                    let (key, value) = (self.eval(key)?, self.eval(value)?);
                    self.set(&record, &key, value, span);
                }
                Entry::Getter(key, code) => {
                    let key = self.eval(key)?;
                    let getter = Closure { flavor: Flavor::Getter, ..self.closure(code) };
                    self.set(&record, &key, getter.into(), span);
                }
                Entry::Spread(source) => {
                    let source = self.eval(source)?;
                    self.spread_into(id, &source);
                }
            }
        }
        Ok(record)
    }

    fn comprehension(&mut self, body: &Block, is_dict: bool, span: Span) -> Eval {
        let list = self.heap.add(Object::list(Vec::new()));
        let outer = self.collecting.replace(list);
        let result = self.in_new_scope(|cx| cx.run(body));
        self.collecting = outer;
        result?;
        let list = Value::Obj(list);
        Ok(if is_dict { self.mapping_from(ObjectKind::Record, &list, span) } else { list })
    }

    fn give(&mut self, value: Value, spreads: bool) -> Eval {
        let frame = self.frames.last();
        if self.collecting.is_none()
            && frame.is_some_and(|frame| frame.function.flavor == Flavor::ContextManager)
        {
            if self.phase != Phase::Tracing {
                return self.jump(Jump::Return, value);
            }
            self.may_throw();
            self.perhaps(|cx| cx.jump(Jump::Return, value));
            return Ok(Value::Nil);
        }
        // With nothing to collect into, the generator is a compiled `async` function.
        let Some(list) = self.collecting.or(frame.and_then(|frame| frame.yields)) else {
            return Ok(value);
        };
        for element in if spreads { self.elements(&value) } else { vec![Element::sure(value)] } {
            self.heap.push(list, element);
        }
        Ok(self.heap.field(list, super::iterators::SENT).unwrap_or_else(Value::unknown))
    }

    pub fn enter(&mut self, manager: &Value, span: Span) -> Eval {
        self.each(manager, |cx, manager| {
            let class = manager.as_obj().and_then(|id| cx.heap[id].class);
            let method = ["__aenter__", "__enter__"].into_iter().find(|it| cx.defines(class, it));
            for name in ["__aexit__", "__exit__"] {
                if cx.phase == Phase::Tracing && cx.defines(class, name) {
                    let exit = cx.member(&manager, name, span)?;
                    cx.at_exit(&exit, Args::all(Value::unknown()), span);
                }
            }
            match method {
                Some(name) => H::call_method(cx, &manager, name, Args::default(), span),
                None => Ok(manager),
            }
        })
    }
}
