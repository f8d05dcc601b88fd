//! Middleware that a module binds to routes when the application is put together.

use super::{members_of, routing};
use crate::eval::domain::{Args, Closure, PathFacts, Value};
use crate::eval::natives::{self, Call};
use crate::eval::rooms::Cx;
use crate::facts::Text;
use crate::models::Role;
use crate::source::Span;

const SET_UP_METHOD: &str = "configure";
const MIDDLEWARE_METHOD: &str = "use";
const CONSUMER: &str = "@nestjs/common:MiddlewareConsumer()";

#[derive(Clone)]
pub(super) struct Binding {
    pub handlers: Vec<Value>,
    routes: Vec<Value>,
    excluded: Vec<Value>,
    pub when: PathFacts,
}

/// A route, as middleware can name it.
pub(super) struct Target<'t> {
    pub path: &'t str,
    pub method: &'t str,
    pub controller: Option<&'t Value>,
}

/// `None` if a module's set-up was not followed to a binding.
pub fn bindings_of(cx: &mut Cx, modules: &[Value], span: Span) -> Option<Vec<Binding>> {
    let mut all = Vec::new();
    for class in modules.iter().filter_map(Value::as_obj) {
        if cx.class_info(class).is_none() || cx.inherited(class, SET_UP_METHOD).is_none() {
            continue;
        }
        let (module, consumer) = (cx.example_of(class, span), cx.instance_of(CONSUMER, None, span));
        let args = Args::of([consumer]);
        cx.perhaps(|cx| natives::call_method(cx, &module, SET_UP_METHOD, args, span));
        let found = std::mem::take(&mut cx.host.web.declared.bindings);
        if found.is_empty() {
            return None;
        }
        all.extend(found);
    }
    Some(all)
}

/// Gives the consumer back, for further bindings.
pub fn bind(cx: &mut Cx, call: &Call) -> Value {
    let (routes, mut excluded) = (listed(cx, call.args), Vec::new());
    for made in call.callee.chain() {
        let Some((row, made)) = super::maker(cx, made) else { continue };
        let given = listed(cx, made.args);
        if row.role == Role::Exclude {
            excluded.extend(given);
        } else if row.role == Role::Apply {
            let handlers = given.iter().map(|it| as_function(cx, it, call.span)).collect();
            let when = cx.facts().only_choices();
            cx.host.web.declared.bindings.push(Binding { handlers, routes, excluded, when });
            break;
        }
    }
    cx.instance_of(CONSUMER, None, call.span)
}

fn listed(cx: &mut Cx, args: &Args) -> Vec<Value> {
    let list = cx.list(args.positional.clone());
    members_of(cx, Some(list), 2)
}

/// A class stands for the method of its instance.
fn as_function(cx: &mut Cx, middleware: &Value, span: Span) -> Value {
    middleware.map(|middleware| match middleware {
        Value::Obj(class) => {
            match cx.class_info(*class).and(cx.inherited(*class, MIDDLEWARE_METHOD)) {
                Some(Value::Func(method)) => {
                    Closure { this: Some(cx.example_of(*class, span)), ..Closure::clone(&method) }
                        .into()
                }
                _ => Value::unknown(),
            }
        }
        other => other.clone(),
    })
}

impl Binding {
    /// `None` when that is not known.
    pub fn covers(&self, cx: &mut Cx, target: &Target) -> Option<bool> {
        let mut any = |names: &[Value], is_prefix| {
            let answers: Vec<_> =
                names.iter().map(|it| is_named(cx, it, target, is_prefix)).collect();
            let is_named = answers.contains(&Some(true));
            (is_named || !answers.contains(&None)).then_some(is_named)
        };
        match (any(&self.routes, true), any(&self.excluded, false)) {
            (Some(false), _) | (_, Some(true)) => Some(false),
            (is_bound, is_left_out) => is_bound.and(is_left_out).map(|_| true),
        }
    }
}

/// By a path, a path and a method, or a controller. Only a bare path can be a prefix.
fn is_named(cx: &mut Cx, name: &Value, target: &Target, is_prefix: bool) -> Option<bool> {
    match name {
        Value::Obj(class) if cx.class_info(*class).is_some() => {
            Some(target.controller.is_some_and(|it| it.same(name)))
        }
        Value::Obj(_) => {
            let method = cx.field(name, "method");
            let method = cx.name_of(method.as_lib()?);
            if method != "ALL" && method != target.method {
                return Some(false);
            }
            takes(&cx.field(name, "path").sketch(), target.path, false)
        }
        Value::Str(pattern) => takes(pattern, target.path, is_prefix),
        _ => None,
    }
}

fn takes(pattern: &str, path: &str, is_prefix: bool) -> Option<bool> {
    let pattern = pattern.replace("(.*)", "*");
    let segments = |it: &str| it.split('/').filter(|it| !it.is_empty()).count();
    let is_below = pattern.contains("/*") || pattern.contains("/{*");
    // `mcp/*` takes what is below `mcp`, and not `mcp` itself.
    if is_below && segments(&pattern) > segments(path).max(1) && !path.contains(Text::HOLE) {
        return Some(false);
    }
    routing::matches(&pattern, path, is_prefix)
}
