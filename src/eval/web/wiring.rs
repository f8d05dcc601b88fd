//! Records what start-up builds: applications, their routes and middleware, and listeners.

use std::rc::Rc;

use super::defaults::likeliest;
use super::{
    Layer, Listening, context, defaults, further_settings, headers, mirrors, start_up, tables,
    weaknesses,
};
use crate::eval::domain::{Args, Lib, Native, ObjId, PathFacts, Value};
use crate::eval::interp::{Eval, Phase};
use crate::eval::natives::{Call, select};
use crate::eval::rooms::Cx;
use crate::eval::{limits, mcp, natives};
use crate::facts::exposure::{Bind, Listener, OauthUse, Weakness, WeaknessKind};
use crate::facts::{Origin, Text, TransportKind};
use crate::models::{HttpModel, Model, Role, Style};

const METHODS: [&str; 7] = ["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "HEAD"];

pub fn wire<'p>(
    cx: &mut Cx<'p>,
    model: &'p HttpModel,
    models: &[&'p Model],
    call: &Call,
) -> Eval<Option<Value>> {
    let receiver = call.callee.receiver.clone().map_or_else(Value::unknown, Value::Lib);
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
        Role::Middleware | Role::Cors | Role::OpenCors | Role::Recipe => {
            Value::Lib(super::term(cx, call))
        }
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
    let origins = token.origins();
    let is_stored = |it: &Origin| matches!(it, Origin::File(_) | Origin::Environment(_));
    origins.iter().any(is_stored).then(|| {
        Value::from_origins(origins.iter().filter(|it| !is_stored(it)).cloned().collect::<Vec<_>>())
    })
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
fn fill_app(cx: &mut Cx, app: Option<ObjId>, model: &HttpModel, call: &Call) {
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

fn layer(cx: &Cx, role: Role, style: Style, handlers: Vec<Value>, call: &Call) -> Layer {
    let when = cx.facts().only_choices();
    let options = Args { named: call.args.named.clone(), ..Args::default() };
    Layer {
        role,
        style,
        path: String::new(),
        method: None,
        handlers,
        options,
        when,
        span: call.span,
    }
}

fn add_layer(cx: &mut Cx, app: Option<ObjId>, layer: Layer) {
    if let Some(app) = app.filter(|_| !layer.handlers.is_empty()) {
        let layers = cx.host.web.layers.entry(app).or_default();
        match layers.len() < limits::LAYERS {
            true => layers.push(layer),
            false => cx.lose_at_limit(
                layer.span,
                "an application has more routes and middleware than were followed",
            ),
        }
    }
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
    call.callee.receiver.clone().map_or_else(Value::unknown, Value::Lib)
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

fn listening(cx: &Cx, app: Value, bind: Bind, call: &Call) -> Listening {
    let listener = Listener {
        span: call.span,
        bind,
        bind_note: None,
        settings: Vec::new(),
        is_started: !cx.host.web.is_sweeping && !cx.is_sweeping(),
        has_tls: false,
        may_check_scopes: false,
        token_slots: Vec::new(),
        paths: Vec::new(),
        routes: Vec::new(),
        oauth: OauthUse::default(),
    };
    let (when, entry) = (cx.facts().only_choices(), cx.main_file());
    Listening {
        app,
        listener,
        kind: None,
        doubt: None,
        demands_certificate: false,
        when,
        demanded: start_up::demanded_here(cx),
        entry,
    }
}

fn add_listener(cx: &mut Cx, model: &HttpModel, call: &Call) {
    if cx.host.web.probe.is_some() {
        return;
    }
    let app = if model.role == Role::Serve {
        let app = super::term(cx, call);
        fill_app(cx, app.state, model, call);
        Value::Lib(app)
    } else {
        served_app(cx, model, call)
    };
    let (bind, bind_note) = defaults::bind_at(cx, model, call);
    let mut new = listening(cx, app, bind, call);
    new.listener.bind_note = bind_note;
    // A callback that listens later has lost the path on which the application was made.
    if let Some(made) = cx.host.web.roots.iter().find(|root| root.app.same(&new.app)) {
        new.when = new.when.and(&made.when);
    }
    new.listener.has_tls = cx.apis().display(call.callee.api).contains("TLS")
        || call.callee.chain().any(|it| cx.module_of(it) == "https")
        || defaults::option(cx, &model.tls, call).is_some();
    new.demands_certificate = new.listener.has_tls
        && model.certificate.as_ref().is_some_and(|it| {
            let is_waived = |at| weaknesses::option_is(cx, at, &["false".into()], call);
            !it.unless_false.as_ref().is_some_and(is_waived)
                && weaknesses::option_is(cx, &it.at, &it.is, call)
        });
    if model.at.is_some() && !choose_transport(cx, &mut new, model, call) {
        return;
    }
    let cost = |it: &Listening| (!it.listener.is_started, it.when.settings().count());
    let is_twin = |it: &&mut Listening| it.listener.span == call.span && it.entry == new.entry;
    let twins = cx.host.web.listeners.iter_mut().filter(is_twin);
    // One helper can start several transports.
    if twins.filter(|old| cost(old) <= cost(&new)).count() < 3 {
        cx.host.web.listeners.push(new);
    }
}

fn served_app(cx: &mut Cx, model: &HttpModel, call: &Call) -> Value {
    let given = defaults::option(cx, &model.handlers, call).filter(|it| !it.is_nil());
    match given {
        Some(app) => app,
        None if cx.lang().handler_style == Style::Handler
            && cx.module_of(call.callee) == "net/http" =>
        {
            default_router(cx, call)
        }
        None => call.callee.receiver.clone().map_or_else(Value::unknown, Value::Lib),
    }
}

/// The router that package-level functions add to.
fn default_router(cx: &mut Cx, call: &Call) -> Value {
    let api = cx.apis_mut().path("net/http:ServeMux()");
    Lib { state: Some(ObjId::FIRST), ..Lib::named(api, call.span) }.into()
}

/// False when the call can only ever serve stdio.
fn choose_transport(cx: &mut Cx, new: &mut Listening, model: &HttpModel, call: &Call) -> bool {
    let names = select(cx, &model.at, call).unwrap_or_default().spellings();
    let is_http = |name: &str| name == "sse" || name.contains("http");
    let names: Vec<(String, PathFacts)> =
        names.into_iter().filter(|(it, _)| is_http(it) || it.contains(Text::HOLE)).collect();
    let can_be_sse = names.iter().any(|(name, _)| name == "sse");
    let Some((name, when)) = likeliest(names, cx.facts()).into_iter().next() else {
        return false;
    };
    let has_port = call.args.keyword("port").is_some() || call.args.keyword("host").is_some();
    if !is_http(&name) && !has_port && further_settings(&when, cx.facts()).is_empty() {
        new.doubt = Some("which transport is run here was not worked out".into());
    }
    let may_be_sse = !is_http(&name)
        && new.doubt.is_none()
        && mirrors::has_literal(cx, call.span.file, &["sse"]);
    if name != "sse" && (can_be_sse || may_be_sse) {
        let link = (!can_be_sse).then_some(
            "whether the setting that names the transport can be `sse` here was not worked out",
        );
        weaknesses::add_weakness(cx, Weakness::new(WeaknessKind::SseByName, call.span, link));
    }
    new.kind = Some(if name == "sse" { TransportKind::Sse } else { TransportKind::StreamableHttp });
    new.when = new.when.and(&when.only_choices());
    true
}

/// The application that a method is called on. A package's own functions share one.
fn owner(call: &Call) -> Option<ObjId> {
    call.callee.chain().find_map(|lib| lib.state).or(Some(ObjId::FIRST))
}

/// A path, as opposed to a handler.
fn is_text(value: &Value) -> bool {
    value.alternatives().any(|it| matches!(it, Value::Str(_) | Value::Text(_)))
}
