//! Records what start-up builds: applications, their routes and middleware.

use std::rc::Rc;

use super::listening::{add_listener, listening};
use super::{
    Layer, context, controllers, headers, module_middleware, receiver_of, self_mounting, tables,
    weaknesses,
};
use crate::eval::domain::{Args, Lib, Native, ObjId, Value};
use crate::eval::interp::{Eval, Phase};
use crate::eval::natives::{Call, select};
use crate::eval::rooms::Cx;
use crate::eval::{limits, mcp, natives};
use crate::facts::Origin;
use crate::facts::exposure::Bind;
use crate::models::{HttpModel, Model, Role, Style};

pub const METHODS: [&str; 7] = ["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "HEAD"];

pub fn wire<'p>(
    cx: &mut Cx<'p>,
    model: &'p HttpModel,
    models: &[&'p Model],
    call: &Call,
) -> Eval<Option<Value>> {
    let receiver = receiver_of(call);
    let result = match model.role {
        Role::App | Role::Endpoint => return make_app(cx, model, models, call).map(Some),
        Role::Route | Role::Use | Role::Mount => return Ok(Some(add_route(cx, model, call))),
        Role::Group => return Ok(Some(add_group(cx, model, call))),
        Role::Plugin if matches!(call.args.at(0), Value::Func(_)) => {
            let args = Args::of([receiver.clone(), call.args.at(1), Value::unknown()]);
            cx.perhaps(|cx| cx.call(&call.args.at(0), args, call.span));
            return Ok(Some(receiver));
        }
        Role::Plugin => {
            let plugin = made_from(cx, &call.args.at(0), &call.args.skip(1), call);
            add_layer(cx, owner(call), self::layer(cx, Role::Use, model.style, vec![plugin], call));
            receiver
        }
        Role::Listen | Role::Serve => {
            add_listener(cx, model, call);
            return Ok(None);
        }
        Role::Middleware
        | Role::Cors
        | Role::OpenCors
        | Role::Recipe
        | Role::Apply
        | Role::Exclude => Value::Lib(super::term(cx, call)),
        Role::Controller
        | Role::Action
        | Role::Guarded
        | Role::Providers
        | Role::DeclaredEndpoint => {
            controllers::declare(cx, model, call);
            return Ok(None);
        }
        Role::ForRoutes => {
            return Ok(Some(module_middleware::bind(cx, call)));
        }
        Role::SelfMounting => {
            self_mounting::list(cx, model, call);
            return Ok(None);
        }
        Role::Connect => {
            self_mounting::connect(cx, model, call);
            return Ok(None);
        }
        Role::MountDeclared => {
            self_mounting::mount(cx, call);
            receiver
        }
        Role::Claims => self_mounting::claim(cx, model, call),
        Role::Same => receiver,
        Role::Setter => {
            let key = Value::str(&format!("%{}", cx.name_of(call.callee)));
            if let Some(state) = call.callee.chain().find_map(|lib| lib.state) {
                cx.set(&Value::Obj(state), &key, call.args.at(0), call.span);
            }
            receiver
        }
        Role::JoinAddress => Value::concat([call.args.at(0), Value::str(":"), call.args.at(1)]),
        Role::Token => {
            let origin = Origin::Header("authorization".into());
            Value::Input(cx.new_input(origin, call.span, "the caller's token"))
        }
        Role::Header if cx.host.web.steering.is_some() => {
            return Ok(Some(headers::read_entry(cx, model, call)));
        }
        Role::Keep => {
            context::keep_in_context(cx, model, call);
            return Ok(None);
        }
        Role::Kept => return Ok(context::read_from_context(cx, model, call)),
        Role::Decode if let Some(claims) = stored_claims(cx, model, call) => {
            return Ok(Some(claims));
        }
        Role::RedirectStdout => {
            cx.host.web.redirects_stdout = true;
            return Ok(None);
        }
        _ => return Ok(tables::apply_state_role(cx, model, call)),
    };
    defer_callbacks(cx, call);
    Ok(Some(result))
}

/// The claims of a token that the server keeps in a file or a variable are not that token.
fn stored_claims(cx: &mut Cx, model: &HttpModel, call: &Call) -> Option<Value> {
    let token = select(cx, &model.at, call).filter(|it| !it.is_tainted())?;
    let is_stored = |it: &Origin| matches!(it, Origin::File(_) | Origin::Environment(_));
    let (stored, others): (Vec<_>, Vec<_>) = token.origins().iter().cloned().partition(is_stored);
    (!stored.is_empty()).then(|| Value::from_origins(others))
}

/// A server is often made inside a route, so discovery must still run those.
fn defer_callbacks(cx: &mut Cx, call: &Call) {
    if cx.phase() == Phase::Discovering {
        natives::run_callbacks(cx, call.args, &Value::unknown(), call.span);
    }
}

/// What calling a library's function or class would give. Anything else is left as it is.
pub fn made_from(cx: &mut Cx, class: &Value, args: &Args, call: &Call) -> Value {
    match class {
        Value::Lib(callee) if callee.state.is_none() => {
            Value::Lib(super::term(cx, &Call { callee, args, span: call.span }))
        }
        other => other.clone(),
    }
}

fn make_app<'p>(cx: &mut Cx<'p>, model: &HttpModel, models: &[&'p Model], call: &Call) -> Eval {
    let mut handed = Value::unknown();
    for other in models {
        mcp::apply_protocol_roles(cx, other, call)?;
        if let Some(path) = &other.hands {
            handed = cx.instance_of(path, None, call.span);
        }
    }
    if cx.phase() == Phase::Discovering {
        natives::run_callbacks(cx, call.args, &handed, call.span);
    }
    let app = super::term(cx, call);
    fill_app(cx, app.state, model, call);
    if let Some(Value::Lib(host)) = select(cx, &model.on, call) {
        let path = select(cx, &model.path, call).map(|it| it.sketch());
        let route = self::layer(cx, Role::Route, model.style, vec![Value::Lib(app.clone())], call);
        let path = path.or(model.serves.clone()).unwrap_or_default();
        add_layer(cx, host.state, Layer { path, ..route });
    }
    let is_known = cx.host.web.roots.iter().any(|root| root.listener.span == call.span);
    if cx.host.web.probe.is_none() && !is_known && cx.host.web.roots.len() < limits::APPLICATIONS {
        let root = listening(cx, Value::Lib(app.clone()), Bind::NotFound, call);
        cx.host.web.roots.push(root);
    }
    Ok(Value::Lib(app))
}

/// The middleware and routes that are given to a constructor.
pub fn fill_app(cx: &mut Cx, app: Option<ObjId>, model: &HttpModel, call: &Call) {
    let middleware = select(cx, &model.middleware, call);
    let middleware = super::members_of(cx, middleware, 2);
    if model.role != Role::Endpoint || cx.lang().handler_style != Style::Handler {
        add_layer(cx, app, self::layer(cx, Role::Use, model.style, middleware, call));
    }
    let handlers = select(cx, &model.handlers, call).filter(|_| model.role == Role::App);
    let path = select(cx, &model.path, call).map(|it| it.sketch()).unwrap_or_default();
    for handler in super::members_of(cx, handlers, 2) {
        let role = if model.style == Style::Injected { Role::Route } else { Role::Mount };
        let layer = self::layer(cx, role, model.style, vec![handler], call);
        add_layer(cx, app, Layer { path: path.clone(), ..layer });
    }
}

pub fn layer(cx: &Cx, role: Role, style: Style, handlers: Vec<Value>, call: &Call) -> Layer {
    let (when, span) = (cx.facts().only_choices(), call.span);
    let options = Args { named: call.args.named.clone(), ..Args::default() };
    Layer { role, style, path: String::new(), method: None, handlers, options, when, span }
}

pub fn add_layer(cx: &mut Cx, app: Option<ObjId>, layer: Layer) {
    let Some(app) = app.filter(|_| !layer.handlers.is_empty()) else { return };
    let layers = cx.host.web.layers.entry(app).or_default();
    if layers.len() < limits::LAYERS {
        return layers.push(layer);
    }
    let what = "an application has more routes and middleware than were followed";
    cx.lose_at_limit(layer.span, what);
}

fn add_route(cx: &mut Cx, model: &HttpModel, call: &Call) -> Value {
    let decorated = call.args.keyword("%handler").cloned();
    let given = decorated.clone().or_else(|| select(cx, &model.handlers, call));
    let mut handlers = super::members_of(cx, given, 3);
    if model.handlers.is_none() && decorated.is_none() {
        // The call names a class and its options, as a recipe does.
        handlers.push(Value::Lib(super::term(cx, call)));
    } else if handlers.is_empty() && cx.lang().plain_decorators {
        let (callee, args) = (call.callee.clone(), call.args.clone());
        return Native::Decorator { callee, args, span: call.span }.into();
    }
    let first = select(cx, &model.path, call);
    let paths: Vec<String> = (super::members_of(cx, first, 1).iter())
        .filter(|it| is_text(it) || model.role != Role::Use)
        .map(Value::sketch)
        .collect();
    handlers.retain(|it| !is_text(it));
    // A library's own handler, such as a profiler's, is a weakness by being served.
    for named in handlers.iter().filter_map(Value::as_lib).filter(|it| it.state.is_none()) {
        if let Some(model) = super::http_model(cx, named).filter(|it| it.role == Role::Options) {
            weaknesses::note_weaknesses(cx, model, call);
        }
    }
    let middleware = select(cx, &model.middleware, call);
    handlers.splice(..0, super::members_of(cx, middleware, 2));
    let name = cx.name_of(call.callee).to_uppercase();
    for path in paths.iter().map(String::as_str).chain(paths.is_empty().then_some("")) {
        // A pattern can start with a method.
        let (method, path) = path.split_once(' ').unwrap_or((&name, path));
        let layer = Layer {
            path: path.into(),
            method: METHODS.contains(&method).then(|| method.into()),
            ..self::layer(cx, model.role, model.style, handlers.clone(), call)
        };
        add_layer(cx, owner(call), layer);
    }
    note_passed_in(cx, call);
    defer_callbacks(cx, call);
    receiver_of(call)
}

/// An application that is known only by its declared type.
fn note_passed_in(cx: &mut Cx, call: &Call) {
    let Some(app) = call.callee.receiver.clone().filter(|it| it.receiver.is_none()) else {
        return;
    };
    let app = Value::Lib(app);
    if cx.host.web.roots.len() < limits::APPLICATIONS
        && !cx.host.web.roots.iter().any(|it| it.app.same(&app))
    {
        let root = listening(cx, app, Bind::NotFound, call);
        cx.host.web.roots.push(root);
    }
}

fn add_group(cx: &mut Cx, model: &HttpModel, call: &Call) -> Value {
    // Without its receiver, or serving it would serve its parent again.
    let group = Rc::new(Lib { receiver: None, ..Lib::clone(&super::term(cx, call)) });
    fill_app(cx, group.state, model, call);
    let path = select(cx, &model.path, call).filter(is_text).map(|it| it.sketch());
    let layer = self::layer(cx, Role::Mount, model.style, vec![Value::Lib(group.clone())], call);
    add_layer(cx, owner(call), Layer { path: path.unwrap_or_default(), ..layer });
    note_passed_in(cx, call);
    if let Some(setup) = select(cx, &model.handlers, call) {
        let args = Args::of([Value::Lib(group.clone())]);
        cx.perhaps(|cx| cx.call(&setup, args, call.span));
    }
    Value::Lib(group)
}

/// The application that a method is called on. A package's own functions share one.
fn owner(call: &Call) -> Option<ObjId> {
    call.callee.chain().find_map(|lib| lib.state).or(Some(ObjId::FIRST))
}

/// A path, as opposed to a handler.
fn is_text(value: &Value) -> bool {
    value.alternatives().any(|it| matches!(it, Value::Str(_) | Value::Text(_)))
}
