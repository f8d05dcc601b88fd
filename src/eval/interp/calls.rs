//! Calls. A project function is evaluated with each call's own operands, so that tools which share
//! a helper or a wrapper stay apart.

use std::borrow::Cow;
use std::rc::Rc;
use std::sync::Arc;

use super::branches::Jump;
use super::exceptions::Try;
use super::recursion::tainted_positions;
use super::{Ended, Eval, Event, Frame, Host, Interp, Phase};
use crate::eval::domain::{
    Alt, Args, Closure, Element, Flavor, Lib, Native, Object, ObjectKind, Value,
};
use crate::eval::limits;
use crate::ir::{Arg, Expr, ExprKind, Stmt, UnaryOp};
use crate::lang::Receiver;
use crate::source::Span;

impl<'p, H: Host<'p>> Interp<'p, H> {
    pub(super) fn call_expression(
        &mut self,
        callee: &Expr,
        args: &[Arg],
        is_new: bool,
        span: Span,
    ) -> Eval {
        self.note_call(span);
        let discarded = self.discarded;
        let result = match &callee.kind {
            ExprKind::Member(receiver, name) if !is_new => {
                if &**name == "catch" || &**name == "then" && args.len() == 2 {
                    return self.caught_promise(receiver, name, args, span);
                }
                let (receiver, values) = (self.eval(receiver)?, self.eval_args(args)?);
                (self.stored, self.discarded) = (None, discarded);
                H::call_method(self, &receiver, name, values, span)?
            }
            _ => {
                let (callee, values) = (self.eval(callee)?, self.eval_args(args)?);
                (self.stored, self.discarded) = (None, discarded);
                if is_new {
                    self.construct(&callee, values, span)?
                } else {
                    self.call(&callee, values, span)?
                }
            }
        };
        if let Some(stored) = self.stored.take() {
            self.store_through_pointers(args, &stored)?;
        }
        Ok(result)
    }

    /// `promise.catch(handler)` or `then(next, handler)`, whose handler gets what the promise's own expression threw.
    fn caught_promise(&mut self, promise: &Expr, name: &str, args: &[Arg], span: Span) -> Eval {
        let (value, failures, _) =
            self.trying(|cx| Ok(cx.perhaps(|it| it.eval(promise)).unwrap_or_else(Value::unknown)));
        let error = self.caught_error(&failures.thrown, &failures.quoted);
        self.rethrow(Try { thrown: Vec::new(), ..failures });
        let (value, args) = (value?, self.eval_args(args)?);
        let handler = args.at(usize::from(name == "then"));
        if !handler.is_callable() {
            return H::call_method(self, &value, name, args, span);
        }
        let recovered = self.perhaps(|cx| cx.call(&handler, Args::of([error]), span));
        let value =
            if name == "then" { H::call_method(self, &value, name, args, span)? } else { value };
        Ok(Value::any_of(std::iter::once(value).chain(recovered)))
    }

    fn store_through_pointers(&mut self, args: &[Arg], stored: &Value) -> Eval<()> {
        for arg in args {
            if let Arg::Plain(Expr { kind: ExprKind::Unary(UnaryOp::AddressOf, place), .. }) = arg
                && matches!(place.kind, ExprKind::Name(_) | ExprKind::Member(..))
            {
                match self.eval(place)? {
                    target @ Value::Obj(_) => self.fill(&target, stored, place.span),
                    Value::Lib(_) => {}
                    Value::Num(_) | Value::Bool(_) if stored.is_tainted() => {
                        let number = self.number_from(std::slice::from_ref(stored), place.span);
                        self.store(place, number)?;
                    }
                    Value::Num(_) | Value::Bool(_) => self.store(place, stored.without_losses())?,
                    old if stored.is_unknown() && old.is_tainted() => {}
                    _ => self.store(place, stored.clone())?,
                }
            }
        }
        Ok(())
    }

    pub fn eval_args(&mut self, args: &[Arg]) -> Eval<Args> {
        let mut values = Args { positional: Vec::with_capacity(args.len()), ..Args::default() };
        for arg in args {
            match arg {
                Arg::Plain(expr) => values.positional.push(Element::sure(self.eval(expr)?)),
                Arg::Named(name, expr) => values.named.push((name.clone(), self.eval(expr)?)),
                Arg::Spread(expr) => {
                    let spread = self.eval(expr)?;
                    let elements = self.elements(&spread);
                    self.spend(elements.len() / 4, expr.span)?;
                    values.positional.extend(elements);
                }
                Arg::SpreadNamed(expr) => {
                    let spread = self.eval(expr)?;
                    let copy = self.heap.add(Object::default());
                    self.spread_into(copy, &spread);
                    let copy = &self.heap[copy];
                    values.named.extend(copy.fields.clone());
                    let more = copy.fallback.as_ref().or(copy.computed_values().next());
                    values.more_named = more.cloned().or(values.more_named);
                }
            }
        }
        // A call's several results are the arguments of the next.
        if self.lang.multiple_results
            && let ([Arg::Plain(_)], Some(Value::Tuple(results))) = (args, values.get(0))
        {
            return Ok(Args::of(results.iter().cloned()));
        }
        Ok(values)
    }

    /// Runs `run` on each alternative that is not nil. A nil one is an optional chain that stops,
    /// and counts as a path only when it is what the default configuration gives.
    pub fn each_present(
        &mut self,
        value: &Value,
        mut run: impl FnMut(&mut Self, Value) -> Eval,
    ) -> Eval {
        let Value::Union(union) = value else { return run(self, value.clone()) };
        let Some(nil) = union.alts.iter().find(|alt| alt.value.is_nil()) else {
            return self.each(value, run);
        };
        if union.alts.iter().all(|alt| alt.value.is_nil() || alt.when.needs_more_than(&nil.when)) {
            return self
                .each(value, |cx, value| if value.is_nil() { Ok(value) } else { run(cx, value) });
        }
        self.each(&value.non_nil(), run)
    }

    pub fn call(&mut self, callee: &Value, args: Args, span: Span) -> Eval {
        if self.lang.ships_bundles
            && let Some(result) = H::call_bundled(self, callee, &args, span)
        {
            return result;
        }
        match callee {
            Value::Func(closure) => self.call_closure(closure, args, span),
            Value::Native(native) => self.nested(span, |cx| cx.call_native(native, args, span)),
            Value::Lib(lib) => self.nested(span, |cx| H::call_library(cx, lib, args, span)),
            Value::Obj(id) if self.heap.is_class(*id) => {
                self.nested(span, |cx| cx.instantiate(*id, args, span))
            }
            Value::Obj(id) if self.defines(self.heap[*id].class, "__call__") => {
                self.nested(span, |cx| H::call_method(cx, callee, "__call__", args, span))
            }
            Value::Union(_) => {
                self.each_present(callee, |cx, callee| cx.call(&callee, args.clone(), span))
            }
            Value::Nil if self.phase != Phase::Discovering => Ok(Value::Nil),
            _ => self.nested(span, |cx| H::call_unknown(cx, "", callee, args, span)),
        }
    }

    pub fn construct(&mut self, callee: &Value, args: Args, span: Span) -> Eval {
        match callee {
            Value::Union(_) => {
                self.each_present(callee, |cx, callee| cx.construct(&callee, args.clone(), span))
            }
            Value::Func(closure) => {
                let fallback = self.heap.field(closure.properties, "prototype");
                let this = Value::Obj(self.heap.add(Object {
                    fallback,
                    is_constructed: true,
                    ..Object::at(span)
                }));
                let bound = Closure { this: Some(this.clone()), ..Closure::clone(closure) };
                let made = self.call_closure(&Rc::new(bound), args, span)?;
                Ok(if made.as_obj().is_some() { made } else { this })
            }
            _ => Ok(match self.call(callee, args, span)? {
                Value::Lib(lib) => Lib { truthy: true, ..(*lib).clone() }.into(),
                other => other,
            }),
        }
    }

    fn call_native(&mut self, native: &Native, args: Args, span: Span) -> Eval {
        match native {
            Native::Partial { target, leading } => {
                let mut all = leading.clone();
                all.positional.extend(args.positional);
                all.named.splice(..0, args.named);
                all.more_named = args.more_named.or(all.more_named);
                self.call(target, all, span)
            }
            Native::Resolve(promise) => {
                let settled = Alt::new(args.at(0), self.facts.clone());
                if let Some(values) = self.settled.get_mut(*promise) {
                    values.push(settled);
                }
                self.settle_later(*promise, &args, span);
                Ok(Value::Nil)
            }
            Native::Decorator { callee, args: first, span } => {
                H::decorate(self, callee, first, args.at(0), *span)?;
                Ok(args.at(0))
            }
            Native::Super { this, class } => self.construct_base(this, *class, args, span),
        }
    }

    pub fn call_closure(&mut self, closure: &Rc<Closure>, args: Args, span: Span) -> Eval {
        self.note_state();
        if self.lang.ships_bundles
            && args.positional.is_empty()
            && let Some(module) = self.load_wrapped(closure, span)
        {
            return module;
        }
        let unbound = self.without_idle_receiver(closure);
        let closure = unbound.as_ref().unwrap_or(closure);
        let enter = |cx: &mut Self, args: &Args| cx.enter_closure(closure, args, span);
        if self.phase == Phase::Tracing && !self.host.is_probing() {
            if self.enters_library(closure, &args) {
                return self.call_into_library(closure, args, span);
            }
            self.unless_pure(closure, &args, |cx, args| {
                cx.summarised(closure, args, span, |cx, args| {
                    cx.within_allowance(closure, args, enter)
                })
            })
        } else {
            self.setting_up(closure, &args, enter)
        }
    }

    pub(super) fn enter_closure(&mut self, closure: &Rc<Closure>, args: &Args, span: Span) -> Eval {
        let (as_given, mut args) = (args, Cow::Borrowed(args));
        let (code, sent) = (&closure.code, self.sent.take());
        let (tainted, is_awaited) = (tainted_positions(as_given), self.is_waited_for(span));
        let is_active = |frame: &Frame| Arc::ptr_eq(&frame.function.code, code);
        if let Some(outermost) = self.frames.iter().position(is_active) {
            let is_reentry = (self.frames[outermost..].iter())
                .any(|frame| is_active(frame) && frame.function.scope == closure.scope);
            let is_cut = self.recurs_too_often(closure, &args, span)
                && !self.brings_other_input(closure, tainted)
                || is_reentry && self.walks_unknown_data(closure, &args);
            // A loop's further turns, and other branches, would only repeat the same inner call.
            let receivers =
                closure.this.as_ref().zip(self.frames[outermost].function.this.as_ref());
            let is_repeat = is_reentry
                && self.phase == Phase::Tracing
                && receivers.is_none_or(|(a, b)| a.same(b))
                && !args.values().any(|it| it.is_callable() || it.holds_objects())
                && (self.frames[outermost].reentries.contains(&(span, tainted))
                    || self.is_hurried() && !self.brings_other_input(closure, tainted));
            if is_cut || is_repeat {
                self.summaries.depend_on_caller(outermost);
                return Ok(self.recursive_result(&args, span));
            }
            if self.phase == Phase::Tracing {
                self.frames[outermost].reentries.push((span, tainted));
            }
            // Only a few levels of recursion are followed, so they stand for every count.
            if self.phase == Phase::Tracing && is_reentry {
                let given = args.to_mut().positional.iter_mut();
                for counter in given.filter(|it| matches!(it.value, Value::Num(_))) {
                    counter.value = Value::unknown();
                    self.summaries.depend_on_caller(outermost);
                }
            }
        }
        if self.frames.len() >= limits::CALL_DEPTH {
            self.summaries.invalidate();
            let values: Vec<Value> = args.values().cloned().collect();
            if self.heap.has_input(&values) {
                self.budget.exhausted_at.get_or_insert(span);
            }
            let what = "calls are nested too deeply to follow";
            return Ok(self.unresolved_result(&values, what, span));
        }
        self.spend(4, span)?;
        if self.phase == Phase::Tracing {
            self.emit(Event::Entered(code.span));
        }
        let scope = self.heap.add_scope(ObjectKind::Scope, Some(closure.scope));
        match (&code.receiver, &closure.this) {
            // `Type.Method(receiver, …)`.
            (Some(name), Some(Value::Obj(class)))
                if self.lang.receiver == Receiver::Declared
                    && self.class_info(*class).is_some() =>
            {
                self.heap.set_field(scope, name.clone(), args.at(0));
                args = Cow::Owned(args.skip(1));
            }
            (Some(name), this) => {
                let this = this.clone().unwrap_or_else(Value::unknown);
                self.heap.set_field(scope, name.clone(), this);
            }
            (None, Some(this)) if self.lang.receiver == Receiver::FirstParameter => {
                args = Cow::Owned(args.prepended(this.clone()))
            }
            (None, _) => {}
        }
        let collects = code.is_generator && closure.flavor == Flavor::Plain;
        let yields = collects.then(|| self.generator(closure, as_given, sent));
        self.frames.push(Frame {
            function: closure.clone(),
            site: span,
            yields,
            waits: false,
            is_awaited,
            reentries: Vec::new(),
            tainted,
            forks: self.budget.forks,
        });
        let mark = self.tasks.mark();
        let mut given = Vec::new();
        args.values().for_each(|value| value.visit_inputs(&mut |it| given.push(it.clone())));
        given.sort_by_key(|it| it.node.id);
        given.dedup_by_key(|it| it.node.id);
        let (collecting, before) = (self.collecting.take(), self.facts.clone());
        let result = self.in_scope(scope, |cx| {
            cx.junction(Jump::Return, |cx| {
                let result =
                    cx.bind_parameters(closure, args).and_then(|()| cx.run_body(&code.body));
                // The end of a context manager's clean-up gives no value to `with`.
                let has_yielded = closure.flavor == Flavor::ContextManager
                    && code.is_generator
                    && cx.phase == Phase::Tracing;
                let result = if has_yielded { Err(Ended::Left) } else { result };
                cx.heap.release(scope);
                result
            })
        });
        if result.is_err() && (collects || self.tasks.mark() > mark) {
            self.facts = before.clone();
        }
        let (recovers, late) = self.run_at_exit(mark, scope);
        self.collecting = collecting;
        let waits = self.frames.pop().is_some_and(|frame| frame.waits);
        if waits && code.is_async && !collects && !is_awaited {
            self.also_later(&Value::Func(closure.clone()), as_given.clone(), true, span);
        }
        self.stored = None;
        let value = match (yields, result) {
            // A generator's caller goes on, though its body may never end.
            (Some(list), Ok(_) | Err(Ended::Left | Ended::Threw)) => Value::Obj(list),
            (_, Err(Ended::Threw)) if recovers => Value::unknown(),
            (_, result) => result?,
        };
        let value = match &value {
            Value::Tuple(results) if !late.is_empty() => {
                Value::tuple(results.iter().map(|it| it.or_lost(&late)))
            }
            other => other.or_lost(&late),
        };
        let value = self.widened_result(value, &before, &given);
        Ok(self.in_scope(closure.scope, |cx| cx.hinted(value, code.returns.as_ref())))
    }

    /// A final `return` is the body's value, which saves a join in the common case.
    fn run_body(&mut self, body: &[Stmt]) -> Eval {
        match body {
            [rest @ .., Stmt::Return(value, _)] => {
                self.run(rest)?;
                self.eval_or_nil(value.as_ref())
            }
            _ => self.run(body),
        }
    }

    /// The function that a wrapper stands for, whose signature and docstring count.
    pub fn unwrapped(&self, handler: &Value) -> Option<Rc<Closure>> {
        let mut current = handler.non_nil().by_default().content();
        for _ in 0..limits::WRAPPERS {
            current = match &current {
                Value::Func(closure) => match self.heap.field(closure.properties, "__wrapped__") {
                    Some(inner) => inner,
                    None => return Some(closure.clone()),
                },
                Value::Native(it) if let Native::Partial { target, .. } = &**it => target.clone(),
                _ => return None,
            };
        }
        None
    }
}
