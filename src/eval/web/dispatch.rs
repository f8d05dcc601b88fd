//! Calls the program's own handlers as their framework would.

use super::middleware::handle_by_library;
use super::response::ENDED;
use super::{asgi, controllers, defaults, further_settings, request, response};
use crate::eval::domain::{Alt, Args, Lib, Value};
use crate::eval::interp::{Ended, Eval};
use crate::eval::rooms::Cx;
use crate::eval::{limits, natives};
use crate::models::Style;
use crate::source::Span;

/// Runs a handler. `Ok` on the paths where the request goes on to the next one.
pub fn handle_with(cx: &mut Cx, handler: &Value, style: Style, span: Span) -> Eval {
    if request::probe(cx).passes.len() > limits::HANDLER_DEPTH {
        request::probe(cx).outcome.is_cut_short = true;
        return Err(Ended::Left);
    }
    request::probe(cx).passes.push(None);
    let handler = without_displaced(cx, handler);
    let result = cx.each(&handler, |cx, handler| match &handler {
        Value::Nil => Ok(Value::Nil),
        Value::Lib(lib) => cx.nested(span, |cx| handle_by_library(cx, lib, style)),
        Value::Func(_) | Value::Native(_) | Value::Obj(_) => {
            handle_by_program(cx, &handler, style, span)
        }
        _ => Ok(note_doubt(cx, "a handler before it was not resolved".into())),
    });
    request::probe(cx).passes.pop();
    result
}

/// A variable that was set on the listener's own path no longer holds what it held before.
fn without_displaced(cx: &Cx, value: &Value) -> Value {
    let usual = defaults::usual(cx, value);
    let is_live = |alt: &Alt| {
        usual.iter().any(|it| it.same(&alt.value))
            || !further_settings(&alt.when, cx.facts()).is_empty()
    };
    Value::either(value.alts().into_iter().filter(is_live).collect())
}

pub fn note_doubt(cx: &mut Cx, reason: String) -> Value {
    if response::settings_here(cx).is_empty() {
        request::probe(cx).place.doubts.push(reason);
    }
    Value::Nil
}

pub fn next_handler(cx: &mut Cx, span: Span) -> Value {
    Lib { truthy: true, ..Lib::named(cx.apis_mut().path("web:next"), span) }.into()
}

/// Goes on where `run` called the next handler.
pub fn if_passed<'p>(cx: &mut Cx<'p>, run: impl FnOnce(&mut Cx<'p>) -> Eval) -> Eval {
    request::probe(cx).passes.push(None);
    cx.perhaps(run);
    let passed = request::probe(cx).passes.pop().flatten().ok_or(Ended::Left)?;
    cx.assume(&passed);
    Ok(Value::Nil)
}

fn handle_by_program(cx: &mut Cx, handler: &Value, style: Style, span: Span) -> Eval {
    let next = next_handler(cx, span);
    let probe = request::probe(cx);
    let (request, response, context) =
        (probe.request.clone(), probe.response.clone(), probe.context.clone());
    let arity = if let Value::Func(it) = handler { it.code.params.len() } else { 2 };
    let args = match style {
        _ if cx.lang().handler_style == Style::Asgi => {
            return asgi::handle(cx, handler, style, span);
        }
        Style::Guard => return controllers::handle(cx, handler, span),
        Style::Handler if arity == 1 => {
            return if_passed(cx, |cx| {
                let inner = cx.call(handler, Args::of([next]), span)?;
                serve_inner(cx, &inner, style, span)
            });
        }
        Style::Handler if handler.as_obj().is_some() => {
            let args = Args::of([response, request]);
            return if_passed(cx, |cx| natives::call_method(cx, handler, "ServeHTTP", args, span));
        }
        Style::Handler => Args::of([response, request]),
        // A route's options.
        _ if handler.as_obj().is_some() => {
            for hook in ["onRequest", "preValidation", "preHandler", "handler"] {
                let hooks = Some(cx.field(handler, hook));
                for hook in super::members_of(cx, hooks, 1) {
                    handle_with(cx, &hook, style, span)?;
                }
            }
            return Ok(Value::Nil);
        }
        // Express calls a function of four parameters only for errors.
        Style::Chain if arity == 4 => return Ok(Value::Nil),
        Style::Context => Args::of([context, next]),
        Style::Abort => return unless_ended(cx, handler, Args::of([context]), span),
        Style::Hook if arity < 3 => {
            return unless_ended(cx, handler, Args::of([request, response]), span);
        }
        _ => Args::of([request, response, next]),
    };
    if_passed(cx, |cx| cx.call(handler, args, span))
}

/// Serves what a middleware factory returned, so that its `next` counts for the caller.
pub fn serve_inner(cx: &mut Cx, inner: &Value, style: Style, span: Span) -> Eval {
    handle_with(cx, inner, style, span)?;
    request::pass_on(cx);
    Ok(Value::Nil)
}

fn unless_ended(cx: &mut Cx, handler: &Value, args: Args, span: Span) -> Eval {
    let response = request::probe(cx).response.clone();
    let state = response.as_lib().and_then(|lib| lib.state).ok_or(Ended::Left)?;
    cx.heap_mut().edit(state).fields.insert(ENDED.into(), Value::Bool(false));
    cx.call(handler, args, span)?;
    let ended = cx.heap()[state].fields.get(ENDED).cloned().unwrap_or_default();
    let goes_on = cx.split(&ended, span).no.ok_or(Ended::Left)?;
    cx.assume(&goes_on);
    Ok(Value::Nil)
}
