//! ASGI applications, middleware classes and injected dependencies.

use std::rc::Rc;

use super::{dispatch, headers, oauth, request, wiring};
use crate::eval::domain::{Args, Closure, Lib, Value};
use crate::eval::interp::{Ended, Eval};
use crate::eval::natives::{self, Call};
use crate::eval::rooms::Cx;
use crate::ir::Pattern;
use crate::models::{Role, Style};
use crate::source::Span;

/// The methods of a middleware object that take a request and the next handler.
const DISPATCHERS: [&str; 4] = ["dispatch", "on_message", "on_request", "on_call_tool"];

pub fn handle(cx: &mut Cx, handler: &Value, style: Style, span: Span) -> Eval {
    let next = dispatch::next_handler(cx, span);
    let probe = request::probe(cx);
    let dispatched = Args::of([probe.request.clone(), next]);
    let asgi = Args::of([probe.scope.clone(), Value::unknown(), probe.response.clone()]);
    let Value::Obj(id) = handler else {
        return match (handler, style) {
            (_, Style::Dispatch) => {
                dispatch::if_passed(cx, |it| it.call(handler, dispatched, span))
            }
            (Value::Func(function), Style::Injected) => {
                let response = call_injected(cx, function, span)?;
                // The framework calls a response as an application.
                for own in response.alternatives().filter_map(Value::as_obj) {
                    let class = cx.heap()[own].class;
                    if class.is_some_and(|it| cx.inherited(it, "__call__").is_some()) {
                        cx.perhaps(|it| it.call(&Value::Obj(own), asgi.clone(), span));
                    }
                }
                Ok(response)
            }
            _ => dispatch::if_passed(cx, |it| it.call(handler, asgi, span)),
        };
    };
    let class = cx.heap()[*id].class.ok_or(Ended::Left)?;
    let has = |name: &&str| cx.inherited(class, name).is_some();
    let methods: Vec<&str> = DISPATCHERS.into_iter().filter(has).collect();
    if has(&"__call__") {
        let args = if style == Style::Dispatch { dispatched } else { asgi };
        return dispatch::if_passed(cx, |it| it.call(handler, args, span));
    } else if methods.is_empty() && style != Style::Dispatch {
        let doubt = "a middleware class before it inherits what it does from a library";
        dispatch::note_doubt(cx, doubt.into());
    }
    for method in methods {
        dispatch::if_passed(cx, |cx| {
            natives::call_method(cx, handler, method, dispatched.clone(), span)
        })?;
    }
    // The base class holds the application that is wrapped.
    let base = cx.heap()[*id].fallback.clone().unwrap_or_default();
    match base.as_lib().and_then(|base| base.args.keyword("app").or(base.args.get(0))) {
        Some(inner) => dispatch::handle_with(cx, inner, Style::Asgi, span),
        None => Ok(Value::Nil),
    }
}

/// `Middleware(Class, **options)`, or the same arguments to `add_middleware`.
pub fn follow_recipe(cx: &mut Cx, call: &Call) -> Eval {
    let (class, options) = (call.args.at(0), call.args.skip(1));
    if let Some(function) = options.keyword("dispatch") {
        return dispatch::handle_with(cx, function, Style::Dispatch, call.span);
    } else if class.as_lib().is_some() {
        let made = wiring::made_from(cx, &class, &options, call);
        return dispatch::handle_with(cx, &made, Style::Asgi, call.span);
    }
    let args = options.prepended(dispatch::next_handler(cx, call.span));
    dispatch::if_passed(cx, |cx| {
        let made = cx.call(&class, args, call.span)?;
        dispatch::serve_inner(cx, &made, Style::Asgi, call.span)
    })
}

/// Each parameter's default or annotation says what it is given.
fn call_injected(cx: &mut Cx, function: &Rc<Closure>, span: Span) -> Eval {
    let mut args = Args::default();
    for param in function.code.params.iter().skip(usize::from(function.this.is_some())) {
        let Pattern::Name(name) = &param.target else { continue };
        let declared: Vec<Value> = cx.in_scope(function.scope, |cx| {
            param.default.iter().chain(&param.hint).map(|it| cx.hint(it)).collect()
        });
        let annotations = declared.iter().filter_map(Value::as_lib).flat_map(|it| it.args.values());
        let markers = declared.iter().chain(annotations).filter_map(Value::as_lib);
        let marker = markers.filter(|it| it.state.is_some()).last().cloned();
        let mut types = declared.iter().filter_map(Value::as_lib);
        let is_request = types.any(|it| super::has_role(cx, it, Role::Request));
        let value = match marker {
            Some(marker) => injected_by(cx, &marker, name, span)?,
            None if let Some(value) = oauth::oauth_parameter(cx, name, param.span) => value,
            None if is_request || name.starts_with("req") || function.code.params.len() == 1 => {
                request::probe(cx).request.clone()
            }
            None => Value::unknown(),
        };
        args.named.push((name.clone(), value));
    }
    cx.call_closure(function, args, span)
}

fn injected_by(cx: &mut Cx, marker: &Rc<Lib>, name: &str, span: Span) -> Eval {
    let alias = marker.args.keyword("alias").map(Value::sketch);
    let name = alias.unwrap_or_else(|| name.into()).to_lowercase();
    Ok(match (cx.name_of(marker), marker.args.at(0)) {
        ("Header", _) => headers::entry(cx, Role::Header, &name.replace('_', "-"), marker.span),
        ("Query", _) => headers::entry(cx, Role::Query, &name, marker.span),
        ("Cookie", _) => headers::entry(cx, Role::Cookie, &name, marker.span),
        ("Depends" | "Security", Value::Func(function)) => {
            cx.nested(span, |cx| call_injected(cx, &function, span))?
        }
        ("Depends" | "Security", scheme) => {
            dispatch::handle_with(cx, &scheme, Style::Injected, span)?;
            headers::entry(cx, Role::Header, "authorization", marker.span)
        }
        _ => Value::unknown(),
    })
}
