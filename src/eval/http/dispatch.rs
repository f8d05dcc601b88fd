//! Calls the program's own handlers as their framework would.

use super::further_settings;
use super::model::Style;
use super::response::ENDED;
use crate::eval::domain::{Alt, Args, Lib, Value};
use crate::eval::library::Family;
use crate::eval::limits;
use crate::eval::machine::{Ended, Eval, Machine};
use crate::source::Span;

impl Machine<'_> {
    /// Runs a handler. `Ok` on the paths where the request goes on to the next one.
    pub(super) fn handle_with(&mut self, handler: &Value, style: Style, span: Span) -> Eval {
        if self.probe().passes.len() > limits::HANDLER_DEPTH {
            self.probe().outcome.is_cut_short = true;
            return Err(Ended::Left);
        }
        self.probe().passes.push(None);
        let handler = self.without_displaced(handler);
        let result = self.each(&handler, |machine, handler| match &handler {
            Value::Nil => Ok(Value::Nil),
            Value::Lib(lib) => machine.nested(span, |it| it.handle_by_library(lib, style)),
            Value::Func(_) | Value::Native(_) | Value::Obj(_) => {
                machine.handle_by_program(&handler, style, span)
            }
            _ => Ok(machine.note_doubt("a handler before it was not resolved".into())),
        });
        self.probe().passes.pop();
        result
    }

    /// A variable that was set on the listener's own path no longer holds what it held before.
    fn without_displaced(&self, value: &Value) -> Value {
        let usual = self.usual(value);
        let is_live = |alt: &Alt| {
            usual.iter().any(|it| it.same(&alt.value))
                || !further_settings(&alt.when, &self.facts).is_empty()
        };
        Value::either(value.alts().into_iter().filter(is_live).collect())
    }

    pub(super) fn note_doubt(&mut self, reason: String) -> Value {
        if self.settings_here().is_empty() {
            self.probe().place.doubts.push(reason);
        }
        Value::Nil
    }

    pub(super) fn next_handler(&mut self, span: Span) -> Value {
        Lib { truthy: true, ..Lib::named(self.apis.path("web:next"), span) }.into()
    }

    /// Goes on where `run` called the next handler.
    pub(super) fn if_passed(&mut self, run: impl FnOnce(&mut Self) -> Eval) -> Eval {
        self.probe().passes.push(None);
        self.perhaps(run);
        let passed = self.probe().passes.pop().flatten().ok_or(Ended::Left)?;
        self.assume(&passed);
        Ok(Value::Nil)
    }

    fn handle_by_program(&mut self, handler: &Value, style: Style, span: Span) -> Eval {
        let next = self.next_handler(span);
        let probe = self.probe();
        let (request, response, context) =
            (probe.request.clone(), probe.response.clone(), probe.context.clone());
        let arity = if let Value::Func(it) = handler { it.code.params.len() } else { 2 };
        let args = match style {
            _ if self.is(Family::Python) => return self.handle_in_python(handler, style, span),
            Style::Handler if arity == 1 => {
                return self.if_passed(|machine| {
                    let inner = machine.call(handler, Args::of([next]), span)?;
                    machine.serve_inner(&inner, style, span)
                });
            }
            Style::Handler if handler.as_obj().is_some() => {
                let args = Args::of([response, request]);
                return self.if_passed(|it| it.call_method(handler, "ServeHTTP", args, span));
            }
            Style::Handler => Args::of([response, request]),
            // A route's options.
            _ if handler.as_obj().is_some() => {
                for hook in ["onRequest", "preValidation", "preHandler", "handler"] {
                    let hooks = Some(self.field(handler, hook));
                    for hook in self.members_of(hooks, 1) {
                        self.handle_with(&hook, style, span)?;
                    }
                }
                return Ok(Value::Nil);
            }
            // Express calls a function of four parameters only for errors.
            Style::Chain if arity == 4 => return Ok(Value::Nil),
            Style::Context => Args::of([context, next]),
            Style::Abort => return self.unless_ended(handler, Args::of([context]), span),
            Style::Hook if arity < 3 => {
                return self.unless_ended(handler, Args::of([request, response]), span);
            }
            _ => Args::of([request, response, next]),
        };
        self.if_passed(|machine| machine.call(handler, args, span))
    }

    /// Serves what a middleware factory returned, so that its `next` counts for the caller.
    pub(super) fn serve_inner(&mut self, inner: &Value, style: Style, span: Span) -> Eval {
        self.handle_with(inner, style, span)?;
        self.pass_on();
        Ok(Value::Nil)
    }

    fn unless_ended(&mut self, handler: &Value, args: Args, span: Span) -> Eval {
        let response = self.probe().response.clone();
        let state = response.as_lib().and_then(|lib| lib.state).ok_or(Ended::Left)?;
        self.heap.edit(state).fields.insert(ENDED.into(), Value::Bool(false));
        self.call(handler, args, span)?;
        let ended = self.heap[state].fields.get(ENDED).cloned().unwrap_or_default();
        let goes_on = self.split(&ended, span).no.ok_or(Ended::Left)?;
        self.assume(&goes_on);
        Ok(Value::Nil)
    }
}
