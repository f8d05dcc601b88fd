//! Routes and guards that are declared on classes, and put together when the application listens.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::module_middleware::{self, Binding, Target};
use super::{
    Layer, Listening, defaults, dispatch, has_role, members_of, request, response, self_mounting,
    wiring,
};
use crate::eval::domain::{Args, Closure, Lib, ObjId, Value};
use crate::eval::interp::{Ended, Eval, Phase};
use crate::eval::natives::{self, Call, select};
use crate::eval::rooms::Cx;
use crate::facts::TransportKind;
use crate::facts::exposure::Bind;
use crate::ir::Pattern;
use crate::models::{HttpModel, Role, Style};
use crate::source::Span;

const GUARD_METHOD: &str = "canActivate";

#[derive(Default)]
pub(super) struct Declared {
    all: Vec<Declaration>,
    kinds: FxHashMap<ObjId, TransportKind>,
    /// Those of the module whose set-up is running.
    pub bindings: Vec<Binding>,
}

impl Declared {
    pub fn size(&self) -> usize {
        self.all.len() + self.kinds.len() + self.bindings.len()
    }

    pub fn kind_of(&self, endpoint: &Lib) -> Option<TransportKind> {
        self.kinds.get(&endpoint.state?).copied()
    }
}

#[derive(Clone)]
struct Declaration {
    role: Role,
    /// The class or method that is decorated, or the endpoint.
    subject: Value,
    path: String,
    method: Option<String>,
    guards: Vec<Value>,
    controller: Option<Value>,
    doubt: Option<&'static str>,
    span: Span,
}

pub fn declare(cx: &mut Cx, model: &HttpModel, call: &Call) {
    if cx.phase() != Phase::Discovering {
        return;
    }
    let given = match model.role {
        Role::Guarded => Some(cx.list(call.callee.args.positional.clone())),
        _ => select(cx, &model.middleware, call),
    };
    let path = select(cx, &model.path, call).map(|it| it.sketch()).or(model.serves.clone());
    let method =
        Some(cx.name_of(call.callee).to_uppercase()).filter(|it| wiring::METHODS.contains(&&**it));
    let mut new = Declaration {
        role: model.role,
        subject: call.args.at(0),
        path: path.unwrap_or_default(),
        method,
        guards: members_of(cx, given, 2),
        controller: None,
        doubt: None,
        span: call.span,
    };
    match model.role {
        Role::DeclaredEndpoint => return declare_endpoints(cx, model, call, new),
        Role::Providers => new.guards = provided_guards(cx, model, call),
        _ => {}
    }
    cx.host.web.declared.all.push(new);
}

fn provided_guards(cx: &mut Cx, model: &HttpModel, call: &Call) -> Vec<Value> {
    let providers = select(cx, &model.at, call);
    let providers = members_of(cx, providers, 2);
    let is_token = |it: &Value| it.as_lib().is_some_and(|it| has_role(cx, it, Role::EveryRoute));
    let records = providers.iter().flat_map(Value::alternatives).filter_map(Value::as_obj);
    let fields = records.map(|it| &cx.heap()[it].fields).filter(|it| it.values().any(is_token));
    let given = fields.flat_map(|it| it.values()).filter(|it| !is_token(it) && !cx.is_list(it));
    given.cloned().collect()
}

fn declare_endpoints(cx: &mut Cx, model: &HttpModel, call: &Call, mut new: Declaration) {
    let named = select(cx, &model.at, call);
    let named = members_of(cx, named, 1);
    let kind_of = |it: &Value| {
        it.as_lib()?.chain().find_map(|it| cx.models_of(it).iter().find_map(|it| it.transport))
    };
    let kinds: Vec<_> =
        named.iter().flat_map(Value::alternatives).filter(|it| !it.is_nil()).map(kind_of).collect();
    if kinds.contains(&None) {
        new.doubt = Some("which transport is run here was not worked out");
    } else if select(cx, &model.on, call).is_some() {
        new.doubt = Some("the route is given decorators, which may add a check");
    }
    for (kind, path) in [(TransportKind::StreamableHttp, &*new.path), (TransportKind::Sse, "sse")] {
        let is_guessed = kinds.contains(&None) && kind != TransportKind::Sse;
        if kinds.is_empty() || kinds.contains(&Some(kind)) || is_guessed {
            let endpoint = super::term(cx, call);
            let declared = &mut cx.host.web.declared;
            declared.kinds.extend(endpoint.state.zip(Some(kind)));
            declared.all.push(Declaration {
                subject: Value::Lib(endpoint),
                path: path.into(),
                ..new.clone()
            });
        }
    }
}

/// Gives an application that is about to listen the routes that its project declares.
pub fn assemble(cx: &mut Cx, listening: &mut Listening, model: &HttpModel, call: &Call) {
    let project = |span: Span| cx.program().project_of(span.file);
    let mut all = cx.host.web.declared.all.clone();
    all.retain(|it| project(it.span) == project(call.span));
    let with_role = |role| all.iter().filter(move |it| it.role == role);
    let mut routes: Vec<Declaration> = with_role(Role::DeclaredEndpoint).cloned().collect();
    let is_mounted = call.state().is_some_and(|it| cx.host.web.self_mounting.hosts.contains(&it));
    let mut has_endpoint = is_mounted || !routes.is_empty();
    let mut loose: Vec<&Declaration> = with_role(Role::Guarded).collect();
    for controller in with_role(Role::Controller) {
        loose.retain(|it| !is_within(cx, &it.subject, &controller.subject));
        let actions = with_role(Role::Action);
        routes.extend(actions.filter_map(|it| route_of(cx, controller, it, &all)));
        if let Some(subject) = self_mounting::inherited_by(cx, &controller.subject) {
            let guards = guards_around(cx, &controller.subject, &all);
            let class = Some(controller.subject.clone());
            routes.push(Declaration { subject, guards, controller: class, ..controller.clone() });
            has_endpoint = true;
        }
    }
    // A route that mounts itself has no guards, but those of every route may run for its tools.
    let layers = call.state().and_then(|it| cx.host.web.layers.get(&it));
    let has_global_guards = with_role(Role::Providers).any(|it| !it.guards.is_empty())
        || layers.is_some_and(|all| all.iter().any(|it| it.style == Style::Guard));
    let on_tools = (has_endpoint && !loose.is_empty() || is_mounted && has_global_guards)
        .then_some("some tools have guards of their own, which were not followed");
    let modules: Vec<Value> = with_role(Role::Providers).map(|it| it.subject.clone()).collect();
    let bindings = module_middleware::bindings_of(cx, &modules, call.span);
    let unbound =
        bindings.is_none().then_some("a module sets up middleware in a way that was not followed");
    listening.doubt =
        routes.iter().find_map(|it| it.doubt).or(on_tools).or(unbound).map(Into::into);
    note_adapter(cx, listening, model, call);

    let prefix = defaults::option(cx, &model.path, call).map(|it| it.sketch()).unwrap_or_default();
    for route in routes {
        let guards = with_role(Role::Providers).flat_map(|it| &it.guards).chain(&route.guards);
        let mut handlers: Vec<Value> = guards.map(|it| as_guard(cx, it, route.span)).collect();
        handlers.push(route.subject.clone());
        let parts = [&prefix, &route.path].into_iter().flat_map(|it| it.split('/'));
        let parts: Vec<&str> = parts.filter(|it| !it.is_empty()).collect();
        let layer = wiring::layer(cx, Role::Route, Style::Guard, handlers, call);
        let (path, method) = (format!("/{}", parts.join("/")), route.method.clone());
        let layer = Layer { path, method, span: route.span, ..layer };
        for binding in bindings.iter().flatten() {
            add_middleware(cx, binding, &route, &layer, call);
        }
        wiring::add_layer(cx, call.state(), layer);
    }
}

fn add_middleware(cx: &mut Cx, binding: &Binding, route: &Declaration, own: &Layer, call: &Call) {
    let (method, controller) =
        (route.method.as_deref().unwrap_or("POST"), route.controller.as_ref());
    let handlers = match binding.covers(cx, &Target { path: &route.path, method, controller }) {
        Some(true) => binding.handlers.clone(),
        Some(false) => return,
        None => vec![Value::unknown()],
    };
    let layer = Layer { style: Style::Chain, handlers, when: binding.when.clone(), ..own.clone() };
    wiring::add_layer(cx, call.state(), layer);
}

/// Another framework underneath has its own default address, and may come with middleware.
fn note_adapter(cx: &mut Cx, listening: &mut Listening, model: &HttpModel, call: &Call) {
    let Some(Value::Lib(adapter)) = select(cx, &model.on, call) else { return };
    if listening.listener.bind_note.take().is_some() {
        listening.listener.bind = Bind::Unknown;
    }
    if adapter.args.values().any(|it| it.as_lib().is_some()) {
        listening.doubt = Some("it is built on another application, which may add a check".into());
    }
}

fn code_of(cx: &Cx, subject: &Value) -> Option<Span> {
    match subject {
        Value::Func(function) => Some(function.code.span),
        other => Some(cx.class_info(other.as_obj()?)?.code.span),
    }
}

fn is_within(cx: &Cx, inner: &Value, outer: &Value) -> bool {
    code_of(cx, inner).zip(code_of(cx, outer)).is_some_and(|(inner, outer)| outer.holds(inner))
}

fn route_of(
    cx: &mut Cx,
    controller: &Declaration,
    action: &Declaration,
    all: &[Declaration],
) -> Option<Declaration> {
    let class = controller
        .subject
        .as_obj()
        .filter(|_| is_within(cx, &action.subject, &controller.subject))?;
    let guards = guards_around(cx, &action.subject, all);
    let Value::Func(method) = &action.subject else { return None };
    let this = Some(cx.example_of(class, action.span));
    let subject = Closure { this, ..Closure::clone(method) }.into();
    let path = format!("{}/{}", controller.path, action.path);
    let controller = Some(controller.subject.clone());
    Some(Declaration { subject, path, guards, controller, ..action.clone() })
}

fn guards_around(cx: &Cx, code: &Value, all: &[Declaration]) -> Vec<Value> {
    let applies = |it: &&Declaration| it.role == Role::Guarded && is_within(cx, code, &it.subject);
    all.iter().filter(applies).flat_map(|it| it.guards.clone()).collect()
}

/// A class stands for its instance. What a factory would make is not known.
fn as_guard(cx: &mut Cx, guard: &Value, span: Span) -> Value {
    guard.map(|guard| match guard {
        Value::Obj(class) if cx.class_info(*class).is_some() => cx.example_of(*class, span),
        Value::Func(_) => Value::unknown(),
        other => other.clone(),
    })
}

pub fn handle(cx: &mut Cx, handler: &Value, span: Span) -> Eval {
    if let Value::Func(action) = handler {
        return call_action(cx, action, span);
    }
    let guard = handler.as_obj().ok_or(Ended::Left)?;
    let Some(class) = cx.heap()[guard].class else {
        return dispatch::handle_with(cx, &Value::unknown(), Style::Guard, span);
    };
    let Some(method) = cx.inherited(class, GUARD_METHOD) else {
        let base = cx.library_bases(class).pop().map_or_else(Value::unknown, Value::Lib);
        return dispatch::handle_with(cx, &base, Style::Guard, span);
    };
    let span = code_of(cx, &method).unwrap_or(span);
    let args = Args::of([request::probe(cx).context.clone()]);
    let verdict = natives::call_method(cx, handler, GUARD_METHOD, args, span)?;
    let split = cx.split(&verdict, span);
    cx.branch(split, |cx, admits| {
        if admits {
            return Ok(Value::Nil);
        }
        response::refuse(cx, 403, span);
        Err(Ended::Left)
    })
}

/// The decorators of parameters are not kept with them, so their names must do.
fn call_action(cx: &mut Cx, action: &Rc<Closure>, span: Span) -> Eval {
    let probe = request::probe(cx);
    let args = Args::of(action.code.params.iter().map(|param| match &param.target {
        Pattern::Name(name) if name.starts_with("req") => probe.request.clone(),
        Pattern::Name(name) if name.starts_with("res") || &**name == "reply" => {
            probe.response.clone()
        }
        Pattern::Name(name) if &**name == "headers" => probe.headers.clone(),
        _ => Value::unknown(),
    }));
    cx.call_closure(action, args, span)?;
    Err(Ended::Left)
}
