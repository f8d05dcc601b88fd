//! Calls. A project function is evaluated with each call's own operands, so that tools which share
//! a helper or a wrapper stay apart.

use std::borrow::Cow;
use std::rc::Rc;
use std::sync::Arc;

use super::branches::Jump;
use crate::eval::domain::{
    Alt, Args, Closure, Element, Flavor, Known, Link, Native, Object, ObjectKind, PathFacts,
    Presence, Value,
};
use crate::eval::library::Family;
use crate::eval::machine::{Eval, Frame, Machine, Phase};
use crate::eval::sinks::Sighting;
use crate::ir::{Arg, Expr, ExprKind, Param, ParamKind, Pattern, Stmt, UnaryOp};
use crate::source::Span;

const MAX_DEPTH: usize = 60;
/// How often one closure, and one function with any closure, may be active at once.
const MAX_REENTRY: (usize, usize) = (2, 6);

impl Machine<'_> {
    pub fn call_expression(
        &mut self,
        callee: &Expr,
        args: &[Arg],
        is_new: bool,
        span: Span,
    ) -> Eval {
        self.registry.note_call(span);
        let result = match &callee.kind {
            ExprKind::Member(receiver, name) if !is_new => {
                let receiver = if &**name == "catch" {
                    self.perhaps(|machine| machine.eval(receiver)).unwrap_or_else(Value::unknown)
                } else {
                    self.eval(receiver)?
                };
                let values = self.eval_args(args)?;
                self.stored = None;
                self.call_method(&receiver, name, values, span)?
            }
            _ => {
                let (callee, values) = (self.eval(callee)?, self.eval_args(args)?);
                self.stored = None;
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
                    old if matches!(stored, Value::Unknown(_)) && old.is_tainted() => {}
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
                    let pairs = copy.elements.iter().filter_map(|pair| {
                        if let Value::Tuple(pair) = &pair.value {
                            pair.get(1).cloned()
                        } else {
                            None
                        }
                    });
                    values.more_named =
                        copy.fallback.clone().or(pairs.into_iter().next()).or(values.more_named);
                }
            }
        }
        // Go passes a call's several results as the arguments of the next.
        if let (Family::Go, [Arg::Plain(_)], Some(Value::Tuple(results))) =
            (self.family, args, values.get(0))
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
            return self.each(
                value,
                |machine, value| if value.is_nil() { Ok(value) } else { run(machine, value) },
            );
        }
        self.each(&value.non_nil(), run)
    }

    pub fn call(&mut self, callee: &Value, args: Args, span: Span) -> Eval {
        match callee {
            Value::Func(closure) => self.call_closure(closure, args, span),
            Value::Native(native) => {
                self.nested(span, |machine| machine.call_native(native, args, span))
            }
            Value::Lib(lib) => self.nested(span, |machine| machine.call_library(lib, args, span)),
            Value::Obj(id) if matches!(self.heap[*id].kind, ObjectKind::Class(_)) => {
                self.nested(span, |machine| machine.instantiate(*id, args, span))
            }
            Value::Obj(id)
                if self.heap[*id]
                    .class
                    .is_some_and(|class| self.inherited(class, "__call__").is_some()) =>
            {
                self.nested(span, |machine| machine.call_method(callee, "__call__", args, span))
            }
            Value::Union(_) => self
                .each_present(callee, |machine, callee| machine.call(&callee, args.clone(), span)),
            Value::Nil if self.phase != Phase::Discovering => Ok(Value::Nil),
            _ => self.call_unknown("", callee, args, span),
        }
    }

    pub fn construct(&mut self, callee: &Value, args: Args, span: Span) -> Eval {
        match callee {
            Value::Union(_) => self.each_present(callee, |machine, callee| {
                machine.construct(&callee, args.clone(), span)
            }),
            Value::Func(closure) => {
                let fallback = self.heap[closure.properties].fields.get("prototype").cloned();
                let this =
                    Value::Obj(self.heap.add(Object { fallback, span, ..Object::default() }));
                let bound =
                    Rc::new(Closure { this: Some(this.clone()), ..Closure::clone(closure) });
                Ok(Some(self.call_closure(&bound, args, span)?)
                    .filter(|made| matches!(made, Value::Obj(_)))
                    .unwrap_or(this))
            }
            _ => Ok(match self.call(callee, args, span)? {
                Value::Lib(lib) => {
                    crate::eval::domain::Lib { truthy: true, ..(*lib).clone() }.into()
                }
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
                Ok(Value::Nil)
            }
            Native::Decorator { callee, args: first, span } => {
                self.register_decorated(callee, first, args.at(0), *span)?;
                Ok(args.at(0))
            }
            Native::Super { this, class } => self.construct_base(this, *class, args, span),
        }
    }

    pub fn call_closure(&mut self, closure: &Rc<Closure>, args: Args, span: Span) -> Eval {
        self.unless_skipped(closure, &args, span, |machine, args| {
            machine.memoised(closure, args, |machine, args| {
                machine.summarised(closure, args, span, |it, args| {
                    it.enter_closure(closure, args, span)
                })
            })
        })
    }

    fn enter_closure(&mut self, closure: &Rc<Closure>, args: &Args, span: Span) -> Eval {
        let mut args = Cow::Borrowed(args);
        let code = &closure.code;
        let is_active = |frame: &Frame| Arc::ptr_eq(&frame.function.code, code);
        if let Some(outermost) = self.frames.iter().position(is_active) {
            let is_reentry = (self.frames[outermost..].iter())
                .any(|frame| is_active(frame) && frame.function.scope == closure.scope);
            let is_cut = self.recurs_too_often(closure, &args, span)
                || is_reentry && self.walks_unknown_data(closure, &args);
            if is_cut {
                self.summaries.depend_on_caller(outermost);
                return Ok(self.recursive_result(&args));
            }
            // Only a few levels of recursion are followed, so they stand for every count.
            if self.phase == Phase::Tracing && is_reentry {
                for counter in args
                    .to_mut()
                    .positional
                    .iter_mut()
                    .filter(|it| matches!(it.value, Value::Num(_)))
                {
                    counter.value = Value::unknown();
                    self.summaries.depend_on_caller(outermost);
                }
            }
        }
        if self.frames.len() >= MAX_DEPTH {
            self.summaries.spoil();
            let values: Vec<Value> = args.values().cloned().collect();
            if self.heap.has_input(&values) {
                self.budget.exhausted_at.get_or_insert(span);
            }
            return Ok(self.unresolved_result(
                &values,
                "calls are nested too deeply to follow",
                span,
            ));
        }
        self.spend(4, span)?;
        if closure.scope >= self.reads.0 && self.phase == Phase::Tracing {
            self.sight(Sighting::Entered(Arc::as_ptr(code)));
        }
        let scope = self.heap.add_scope(ObjectKind::Scope, Some(closure.scope));
        match (&code.receiver, &closure.this) {
            (Some(name), this) => {
                self.heap
                    .edit(scope)
                    .fields
                    .insert(name.clone(), this.clone().unwrap_or_else(Value::unknown));
            }
            (None, Some(this)) if self.is(Family::Python) => {
                args = Cow::Owned(args.prepended(this.clone()))
            }
            (None, _) => {}
        }
        let collects = code.is_generator && closure.flavor == Flavor::Plain;
        let yields =
            collects.then(|| self.heap.add(Object { kind: ObjectKind::List, ..Object::default() }));
        self.frames.push(Frame { function: closure.clone(), site: span, yields });
        let mut given = Vec::new();
        args.values().for_each(|value| value.visit_inputs(&mut |it| given.push(it.clone())));
        let (collecting, before) = (self.collecting.take(), self.facts.clone());
        let result = self.in_scope(scope, |machine| {
            machine.junction(Jump::Return, |machine| {
                let result = machine
                    .bind_parameters(closure, args)
                    .and_then(|()| machine.run_body(&code.body));
                machine.heap.release(scope);
                result
            })
        });
        self.collecting = collecting;
        self.frames.pop();
        self.stored = None;
        let value = self.widened_result(yields.map_or(result?, Value::Obj), &before, &given);
        Ok(self.in_scope(closure.scope, |machine| machine.hinted(value, code.returns.as_ref())))
    }

    fn recurs_too_often(&self, closure: &Closure, args: &Args, span: Span) -> bool {
        let active =
            || self.frames.iter().filter(|it| Arc::ptr_eq(&it.function.code, &closure.code));
        let own = || active().filter(|frame| frame.function.scope == closure.scope);
        let from_here = MAX_REENTRY.0 + usize::from(self.phase == Phase::Discovering) * 2;
        let from_anywhere = MAX_REENTRY.0 + usize::from(args.values().any(Value::is_callable)) * 4;
        own().filter(|frame| frame.site == span).count() + 1 >= from_here
            || self.phase == Phase::Tracing
                && own().filter(|frame| frame.function.this.is_none()).count() >= from_anywhere
            || active().count() >= MAX_REENTRY.1
    }

    /// Recursion into data of unknown shape would only repeat what the outer call is doing.
    fn walks_unknown_data(&self, closure: &Closure, args: &Args) -> bool {
        let is_vague = |value: &Value| match value {
            Value::Lib(lib) => !self.apis.is_known(lib.api) && !value.is_callable(),
            other => matches!(other, Value::Unknown(_) | Value::Text(_)),
        };
        let mut values = args.values().flat_map(Value::alternatives);
        let is_same_receiver = |frame: &Frame| match (&frame.function.this, &closure.this) {
            (Some(outer), Some(inner)) => outer.same(inner) || is_vague(inner),
            _ => true,
        };
        args.values().flat_map(Value::alternatives).any(is_vague)
            && values.all(|value| {
                !value.is_tainted()
                    && (is_vague(value) || value.is_constant() || self.is_blank(value))
            })
            && self
                .frames
                .iter()
                .filter(|frame| Arc::ptr_eq(&frame.function.code, &closure.code))
                .any(is_same_receiver)
    }

    fn is_blank(&self, value: &Value) -> bool {
        value.as_obj().is_some_and(|id| {
            let object = &self.heap[id];
            let inner = object.fields.values().chain(object.elements.iter().map(|it| &it.value));
            let mut inner = inner.chain(&object.fallback).flat_map(Value::alternatives);
            object.class.is_none()
                && inner.all(|value| {
                    !value.is_tainted() && !value.is_callable() && value.as_obj().is_none()
                })
        })
    }

    /// A recursive call has been seen once already; its result is taken to be like its arguments.
    fn recursive_result(&mut self, args: &Args) -> Value {
        let tainted = args.values().filter(|value| value.is_tainted()).cloned();
        let value = Value::any_of(tainted.chain([Value::unknown()]));
        let doubt = Known::unresolved(
            crate::eval::domain::Mark::RECURSION,
            self.frames.last().map(|frame| frame.site).unwrap_or_default(),
        );
        value.map_inputs(&mut |input| input.knowing(&doubt).into())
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

    fn bind_parameters(&mut self, closure: &Closure, mut args: Cow<Args>) -> Eval<()> {
        let code = &closure.code;
        let has_rest = code.params.iter().any(|param| param.kind == ParamKind::Rest);
        if self.is(Family::JavaScript)
            && code.receiver.is_some()
            && !has_rest
            && args.positional.len() > code.params.len()
        {
            let all = self.list(args.positional.clone());
            self.define(&"arguments".into(), all);
        }
        for (at, param) in code.params.iter().enumerate() {
            let value = match param.kind {
                ParamKind::Rest => {
                    let fixed = args
                        .positional
                        .iter()
                        .take_while(|element| element.presence != Presence::Many)
                        .count();
                    self.list(args.positional.iter().skip(at.min(fixed)).cloned().collect())
                }
                ParamKind::RestNamed => {
                    let fields = std::mem::take(&mut args.to_mut().named).into_iter().collect();
                    Value::Obj(self.heap.add(Object {
                        fields,
                        fallback: args.more_named.clone(),
                        ..Object::default()
                    }))
                }
                ParamKind::Plain | ParamKind::KeywordOnly => {
                    let value = self.argument_for(closure, param, at, &mut args)?;
                    self.hinted(value, param.hint.as_ref())
                }
            };
            self.bind(&param.target, value, true)?;
        }
        Ok(())
    }

    fn argument_for(
        &mut self,
        closure: &Closure,
        param: &Param,
        at: usize,
        args: &mut Cow<Args>,
    ) -> Eval {
        let name = if let Pattern::Name(name) = &param.target { Some(name) } else { None };
        let keyword = args
            .named
            .iter()
            .position(|(key, _)| Some(key) == name)
            .map(|at| args.to_mut().named.remove(at).1);
        let is_exact =
            args.positional.get(at).is_some_and(|element| element.presence != Presence::Many);
        let mut given = keyword
            .clone()
            .or_else(|| args.get(at).filter(|_| param.kind == ParamKind::Plain).cloned());
        if let (None, Some(more), Some(name)) = (&given, &args.more_named, name) {
            given = Some(self.index(more, &Value::Str(name.clone()), param.span)?);
        }
        let Some(default) = &param.default else { return Ok(given.unwrap_or_default()) };
        if self.is(Family::Python)
            && (keyword.is_some() || is_exact && param.kind == ParamKind::Plain)
        {
            return Ok(given.unwrap_or_default());
        }
        let early = name
            .filter(|_| given.is_none() && self.is(Family::Python))
            .and_then(|name| self.heap[closure.properties].fields.get(&format!("%default {name}")));
        match early {
            Some(value) => Ok(value.clone()),
            None => self.or_default(given.unwrap_or_default(), default),
        }
    }

    /// What comes out of a step that is not modelled: its operands' taint, with a doubt.
    pub fn unresolved_result(&mut self, operands: &[Value], what: &str, span: Span) -> Value {
        let (inputs, origins) = self.heap.gather(operands);
        if inputs.is_empty() {
            return Value::from_origins(origins);
        }
        let doubt = Known::unresolved(what, span);
        let key = format!("{}:{}", span.file.0, span.start);
        let mut parts: Vec<Value> = Vec::new();
        for input in inputs.iter().take(6) {
            self.touch(input);
            parts.push(self.derive(input, Link::Opaque, &key).knowing(&doubt).into());
        }
        if !origins.is_empty() {
            parts.push(Value::from_origins(origins));
        }
        Value::either(parts.into_iter().map(|part| Alt::new(part, PathFacts::default())).collect())
    }
}
