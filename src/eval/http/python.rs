//! Python's handlers: ASGI applications, middleware classes and injected dependencies.

use std::rc::Rc;

use super::model::{Role, Style};
use crate::eval::builtins::Call;
use crate::eval::domain::{Args, Closure, Lib, Value};
use crate::eval::machine::{Ended, Eval, Machine};
use crate::ir::Pattern;
use crate::source::Span;

/// The methods of a middleware object that take a request and the next handler.
const DISPATCHERS: [&str; 4] = ["dispatch", "on_message", "on_request", "on_call_tool"];

impl Machine<'_> {
    pub(super) fn handle_in_python(&mut self, handler: &Value, style: Style, span: Span) -> Eval {
        let next = self.next_handler(span);
        let probe = self.probe();
        let dispatched = Args::of([probe.request.clone(), next]);
        let asgi = Args::of([probe.scope.clone(), Value::unknown(), probe.response.clone()]);
        let Value::Obj(id) = handler else {
            return match (handler, style) {
                (_, Style::Dispatch) => self.if_passed(|it| it.call(handler, dispatched, span)),
                (Value::Func(function), Style::Injected) => {
                    let response = self.call_injected(function, span)?;
                    // The framework calls a response as an application.
                    for own in response.alternatives().filter_map(Value::as_obj) {
                        if self.heap[own]
                            .class
                            .is_some_and(|it| self.inherited(it, "__call__").is_some())
                        {
                            self.perhaps(|it| it.call(&Value::Obj(own), asgi.clone(), span));
                        }
                    }
                    Ok(response)
                }
                _ => self.if_passed(|it| it.call(handler, asgi, span)),
            };
        };
        let class = self.heap[*id].class.ok_or(Ended::Left)?;
        let has = |name: &&str| self.inherited(class, name).is_some();
        let methods: Vec<&str> = DISPATCHERS.into_iter().filter(has).collect();
        if has(&"__call__") {
            let args = if style == Style::Dispatch { dispatched } else { asgi };
            return self.if_passed(|it| it.call(handler, args, span));
        } else if methods.is_empty() && style != Style::Dispatch {
            self.note_doubt(
                "a middleware class before it inherits what it does from a library".into(),
            );
        }
        for method in methods {
            self.if_passed(|it| it.call_method(handler, method, dispatched.clone(), span))?;
        }
        // The base class holds the application that is wrapped.
        let base = self.heap[*id].fallback.clone().unwrap_or_default();
        match base.as_lib().and_then(|base| base.args.keyword("app").or(base.args.get(0))) {
            Some(inner) => self.handle_with(inner, Style::Asgi, span),
            None => Ok(Value::Nil),
        }
    }

    /// `Middleware(Class, **options)`, or the same arguments to `add_middleware`.
    pub(super) fn follow_recipe(&mut self, call: &Call) -> Eval {
        let (class, options) = (call.args.at(0), call.args.skip(1));
        if let Some(function) = options.keyword("dispatch") {
            return self.handle_with(function, Style::Dispatch, call.span);
        } else if class.as_lib().is_some() {
            let made = self.made_from(&class, &options, call);
            return self.handle_with(&made, Style::Asgi, call.span);
        }
        let args = options.prepended(self.next_handler(call.span));
        self.if_passed(|machine| {
            let made = machine.call(&class, args, call.span)?;
            machine.serve_inner(&made, Style::Asgi, call.span)
        })
    }

    /// Each parameter's default or annotation says what it is given.
    fn call_injected(&mut self, function: &Rc<Closure>, span: Span) -> Eval {
        let mut args = Args::default();
        for param in function.code.params.iter().skip(usize::from(function.this.is_some())) {
            let Pattern::Name(name) = &param.target else { continue };
            let declared: Vec<Value> = self.in_scope(function.scope, |machine| {
                param.default.iter().chain(&param.hint).map(|it| machine.hint(it)).collect()
            });
            let annotations =
                declared.iter().filter_map(Value::as_lib).flat_map(|it| it.args.values());
            let markers = declared.iter().chain(annotations).filter_map(Value::as_lib);
            let marker = markers.filter(|it| it.state.is_some()).last().cloned();
            let mut types = declared.iter().filter_map(Value::as_lib);
            let is_request =
                types.any(|it| self.http_model(it).is_some_and(|it| it.role == Role::Request));
            let value = match marker {
                Some(marker) => self.injected_by(&marker, name, span)?,
                None if let Some(value) = self.oauth_parameter(name, param.span) => value,
                None if is_request
                    || name.starts_with("req")
                    || function.code.params.len() == 1 =>
                {
                    self.probe().request.clone()
                }
                None => Value::unknown(),
            };
            args.named.push((name.clone(), value));
        }
        self.call_closure(function, args, span)
    }

    fn injected_by(&mut self, marker: &Rc<Lib>, name: &str, span: Span) -> Eval {
        let alias = marker.args.keyword("alias").map(Value::sketch);
        let name = alias.unwrap_or_else(|| name.into()).to_lowercase();
        Ok(match (self.apis.name(marker.api), marker.args.at(0)) {
            ("Header", _) => self.entry(Role::Header, &name.replace('_', "-"), marker.span),
            ("Query", _) => self.entry(Role::Query, &name, marker.span),
            ("Cookie", _) => self.entry(Role::Cookie, &name, marker.span),
            ("Depends" | "Security", Value::Func(function)) => {
                self.nested(span, |machine| machine.call_injected(&function, span))?
            }
            ("Depends" | "Security", scheme) => {
                self.handle_with(&scheme, Style::Injected, span)?;
                self.entry(Role::Header, "authorization", marker.span)
            }
            _ => Value::unknown(),
        })
    }
}
