//! Records what start-up builds: applications, their routes and middleware, and listeners.

use std::rc::Rc;

use super::defaults::likeliest;
use super::model::{HttpModel, Role, Style};
use super::{Layer, Listening, further_settings};
use crate::eval::builtins::Call;
use crate::eval::domain::{Args, Lib, Native, ObjId, PathFacts, Value};
use crate::eval::library::{Family, Model};
use crate::eval::limits;
use crate::eval::machine::{Eval, Machine, Phase};
use crate::exposure::{Bind, Listener, Weakness, WeaknessKind};
use crate::facts::{Origin, Text, TransportKind};

const METHODS: [&str; 7] = ["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "HEAD"];

impl<'p> Machine<'p> {
    pub(super) fn wire(
        &mut self,
        model: &'p HttpModel,
        models: &[&'p Model],
        call: &Call,
    ) -> Eval<Option<Value>> {
        let receiver = call.callee.receiver.clone().map_or_else(Value::unknown, Value::Lib);
        let result = match model.role {
            Role::App | Role::Endpoint => return self.make_app(model, models, call).map(Some),
            Role::Route | Role::Use | Role::Mount => return Ok(Some(self.add_route(model, call))),
            Role::Group => return Ok(Some(self.add_group(model, call))),
            Role::Plugin if matches!(call.args.at(0), Value::Func(_)) => {
                let args = Args::of([receiver.clone(), call.args.at(1), Value::unknown()]);
                self.perhaps(|machine| machine.call(&call.args.at(0), args, call.span));
                return Ok(Some(receiver));
            }
            Role::Plugin => {
                let plugin = self.made_from(&call.args.at(0), &call.args.skip(1), call);
                self.add_layer(owner(call), self.layer(Role::Use, model.style, vec![plugin], call));
                receiver
            }
            Role::Listen | Role::Serve => {
                self.add_listener(model, call);
                return Ok(None);
            }
            Role::Middleware | Role::Cors | Role::OpenCors | Role::Recipe => {
                Value::Lib(self.term(call))
            }
            Role::Same => receiver,
            Role::Setter => {
                let key = Value::str(&format!("%{}", self.apis.name(call.callee.api)));
                if let Some(state) = call.callee.chain().find_map(|lib| lib.state) {
                    self.set(&Value::Obj(state), &key, call.args.at(0), call.span);
                }
                receiver
            }
            Role::JoinAddress => Value::concat([call.args.at(0), Value::str(":"), call.args.at(1)]),
            Role::Token => {
                let origin = Origin::Header("authorization".into());
                Value::Input(self.new_input(origin, call.span, "the caller's token"))
            }
            Role::Header if self.web.steering.is_some() => {
                return Ok(Some(self.read_entry(model, call)));
            }
            Role::Keep => {
                self.keep_in_context(model, call);
                return Ok(None);
            }
            Role::Kept => return Ok(self.read_from_context(model, call)),
            Role::Decode if let Some(claims) = self.stored_claims(model, call) => {
                return Ok(Some(claims));
            }
            Role::RedirectStdout => {
                self.web.redirects_stdout = true;
                return Ok(None);
            }
            _ => return Ok(self.apply_state_role(model, call)),
        };
        self.defer_callbacks(call);
        Ok(Some(result))
    }

    /// The claims of a token that the server keeps in a file or a variable are not that token.
    fn stored_claims(&mut self, model: &HttpModel, call: &Call) -> Option<Value> {
        let token = self.select(model.at.as_ref(), call).filter(|it| !it.is_tainted())?;
        let origins = token.origins();
        let is_stored = |it: &Origin| matches!(it, Origin::File(_) | Origin::Environment(_));
        origins.iter().any(is_stored).then(|| {
            Value::from_origins(
                origins.iter().filter(|it| !is_stored(it)).cloned().collect::<Vec<_>>(),
            )
        })
    }

    /// A server is often made inside a route, so discovery must still run those.
    fn defer_callbacks(&mut self, call: &Call) {
        if self.phase == Phase::Discovering {
            self.run_callbacks(call.args, &Value::unknown(), call.span);
        }
    }

    /// What calling a library's function or class would give. Anything else is left as it is.
    pub(super) fn made_from(&mut self, class: &Value, args: &Args, call: &Call) -> Value {
        match class {
            Value::Lib(callee) if callee.state.is_none() => {
                Value::Lib(self.term(&Call { callee, args, span: call.span }))
            }
            other => other.clone(),
        }
    }

    fn make_app(&mut self, model: &HttpModel, models: &[&'p Model], call: &Call) -> Eval {
        let mut handed = Value::unknown();
        for other in models {
            self.apply_protocol_roles(other, call)?;
            if let Some(path) = &other.hands {
                handed = self.instance_of(path, None, call.span);
            }
        }
        if self.phase == Phase::Discovering {
            self.run_callbacks(call.args, &handed, call.span);
        }
        let app = self.term(call);
        self.fill_app(app.state, model, call);
        if let Some(Value::Lib(host)) = self.select(model.on.as_ref(), call) {
            let path = self.select(model.path.as_ref(), call).map(|it| it.sketch());
            let route = self.layer(Role::Route, model.style, vec![Value::Lib(app.clone())], call);
            let path = path.or(model.serves.clone()).unwrap_or_default();
            self.add_layer(host.state, Layer { path, ..route });
        }
        let is_known = self.web.roots.iter().any(|root| root.listener.span == call.span);
        if self.web.probe.is_none() && !is_known && self.web.roots.len() < limits::APPLICATIONS {
            let root = self.listening(Value::Lib(app.clone()), Bind::NotFound, call);
            self.web.roots.push(root);
        }
        Ok(Value::Lib(app))
    }

    /// The middleware and routes that are given to a constructor.
    fn fill_app(&mut self, app: Option<ObjId>, model: &HttpModel, call: &Call) {
        let middleware = self.select(model.middleware.as_ref(), call);
        let middleware = self.members_of(middleware, 2);
        if model.role != Role::Endpoint || !self.is(Family::Go) {
            self.add_layer(app, self.layer(Role::Use, model.style, middleware, call));
        }
        let handlers =
            self.select(model.handlers.as_ref(), call).filter(|_| model.role == Role::App);
        let path = self.select(model.path.as_ref(), call).map(|it| it.sketch()).unwrap_or_default();
        for handler in self.members_of(handlers, 2) {
            let role = if model.style == Style::Injected { Role::Route } else { Role::Mount };
            let layer = self.layer(role, model.style, vec![handler], call);
            self.add_layer(app, Layer { path: path.clone(), ..layer });
        }
    }

    fn layer(&self, role: Role, style: Style, handlers: Vec<Value>, call: &Call) -> Layer {
        let when = self.facts.only_choices();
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

    fn add_layer(&mut self, app: Option<ObjId>, layer: Layer) {
        if let Some(app) = app.filter(|_| !layer.handlers.is_empty()) {
            let layers = self.web.layers.entry(app).or_default();
            match layers.len() < limits::LAYERS {
                true => layers.push(layer),
                false => self.lose_at_limit(
                    layer.span,
                    "an application has more routes and middleware than were followed",
                ),
            }
        }
    }

    fn add_route(&mut self, model: &HttpModel, call: &Call) -> Value {
        let decorated = call.args.keyword("%handler").cloned();
        let given = decorated.clone().or_else(|| self.select(model.handlers.as_ref(), call));
        let mut handlers = self.members_of(given, 3);
        if model.handlers.is_none() && decorated.is_none() {
            // The call names a class and its options, as a recipe does.
            handlers.push(Value::Lib(self.term(call)));
        } else if handlers.is_empty() && self.is(Family::Python) {
            let (callee, args) = (call.callee.clone(), call.args.clone());
            return Native::Decorator { callee, args, span: call.span }.into();
        }
        let first = self.select(model.path.as_ref(), call);
        let paths: Vec<String> = (self.members_of(first, 1).iter())
            .filter(|it| is_text(it) || model.role != Role::Use)
            .map(Value::sketch)
            .collect();
        handlers.retain(|it| !is_text(it));
        // A library's own handler, such as a profiler's, is a weakness by being served.
        for named in handlers.iter().filter_map(Value::as_lib).filter(|it| it.state.is_none()) {
            if let Some(model) = self.http_model(named).filter(|it| it.role == Role::Options) {
                self.note_weaknesses(model, call);
            }
        }
        let middleware = self.select(model.middleware.as_ref(), call);
        handlers.splice(..0, self.members_of(middleware, 2));
        let name = self.apis.name(call.callee.api).to_uppercase();
        for path in paths.iter().map(String::as_str).chain(paths.is_empty().then_some("")) {
            // A Go pattern can start with a method.
            let (method, path) = path.split_once(' ').unwrap_or((&name, path));
            let layer = Layer {
                path: path.into(),
                method: METHODS.contains(&method).then(|| method.into()),
                ..self.layer(model.role, model.style, handlers.clone(), call)
            };
            self.add_layer(owner(call), layer);
        }
        self.note_passed_in(call);
        self.defer_callbacks(call);
        call.callee.receiver.clone().map_or_else(Value::unknown, Value::Lib)
    }

    /// An application that is known only by its declared type.
    fn note_passed_in(&mut self, call: &Call) {
        let Some(app) = call.callee.receiver.clone().filter(|it| it.receiver.is_none()) else {
            return;
        };
        let app = Value::Lib(app);
        if self.web.roots.len() < limits::APPLICATIONS
            && !self.web.roots.iter().any(|it| it.app.same(&app))
        {
            let root = self.listening(app, Bind::NotFound, call);
            self.web.roots.push(root);
        }
    }

    fn add_group(&mut self, model: &HttpModel, call: &Call) -> Value {
        // Without its receiver, or serving it would serve its parent again.
        let group = Rc::new(Lib { receiver: None, ..Lib::clone(&self.term(call)) });
        self.fill_app(group.state, model, call);
        let path = self.select(model.path.as_ref(), call).filter(is_text).map(|it| it.sketch());
        let layer = self.layer(Role::Mount, model.style, vec![Value::Lib(group.clone())], call);
        self.add_layer(owner(call), Layer { path: path.unwrap_or_default(), ..layer });
        self.note_passed_in(call);
        if let Some(setup) = self.select(model.handlers.as_ref(), call) {
            let args = Args::of([Value::Lib(group.clone())]);
            self.perhaps(|machine| machine.call(&setup, args, call.span));
        }
        Value::Lib(group)
    }

    fn listening(&self, app: Value, bind: Bind, call: &Call) -> Listening {
        let listener = Listener {
            span: call.span,
            bind,
            bind_note: None,
            settings: Vec::new(),
            is_started: !self.web.is_sweeping && !self.registry.is_sweeping,
            has_tls: false,
            may_check_scopes: false,
            token_slots: Vec::new(),
            paths: Vec::new(),
            routes: Vec::new(),
        };
        let (when, entry) = (self.facts.only_choices(), self.modules.main);
        Listening {
            app,
            listener,
            kind: None,
            doubt: None,
            demands_certificate: false,
            when,
            demanded: self.demanded_here(),
            entry,
        }
    }

    fn add_listener(&mut self, model: &HttpModel, call: &Call) {
        if self.web.probe.is_some() {
            return;
        }
        let app = if model.role == Role::Serve {
            let app = self.term(call);
            self.fill_app(app.state, model, call);
            Value::Lib(app)
        } else {
            self.served_app(model, call)
        };
        let (bind, bind_note) = self.bind_at(model, call);
        let mut new = self.listening(app, bind, call);
        new.listener.bind_note = bind_note;
        // A callback that listens later has lost the path on which the application was made.
        if let Some(made) = self.web.roots.iter().find(|root| root.app.same(&new.app)) {
            new.when = new.when.and(&made.when);
        }
        new.listener.has_tls = self.apis.display(call.callee.api).contains("TLS")
            || call.callee.chain().any(|it| self.apis.module_name(it.api) == "https")
            || self.option(model.tls.as_ref(), call).is_some();
        new.demands_certificate = new.listener.has_tls
            && model.certificate.as_ref().is_some_and(|it| {
                let is_waived = |at| self.option_is(at, &["false".into()], call);
                !it.unless_false.as_ref().is_some_and(is_waived)
                    && self.option_is(&it.at, &it.is, call)
            });
        if model.at.is_some() && !self.choose_transport(&mut new, model, call) {
            return;
        }
        let cost = |it: &Listening| (!it.listener.is_started, it.when.settings().count());
        let is_twin = |it: &&mut Listening| it.listener.span == call.span && it.entry == new.entry;
        let twins = self.web.listeners.iter_mut().filter(is_twin);
        // One helper can start several transports.
        if twins.filter(|old| cost(old) <= cost(&new)).count() < 3 {
            self.web.listeners.push(new);
        }
    }

    fn served_app(&mut self, model: &HttpModel, call: &Call) -> Value {
        let given = self.option(model.handlers.as_ref(), call).filter(|it| !it.is_nil());
        match given {
            Some(app) => app,
            None if self.is(Family::Go) && self.apis.module_name(call.callee.api) == "net/http" => {
                self.default_router(call)
            }
            None => call.callee.receiver.clone().map_or_else(Value::unknown, Value::Lib),
        }
    }

    /// The router that Go's package-level functions add to.
    fn default_router(&mut self, call: &Call) -> Value {
        let api = self.apis.path("net/http:ServeMux()");
        Lib { state: Some(ObjId::FIRST), ..Lib::named(api, call.span) }.into()
    }

    /// False when the call can only ever serve stdio.
    fn choose_transport(&mut self, new: &mut Listening, model: &HttpModel, call: &Call) -> bool {
        let names = self.select(model.at.as_ref(), call).unwrap_or_default().spellings();
        let is_http = |name: &str| name == "sse" || name.contains("http");
        let names: Vec<(String, PathFacts)> =
            names.into_iter().filter(|(it, _)| is_http(it) || it.contains(Text::HOLE)).collect();
        let can_be_sse = names.iter().any(|(name, _)| name == "sse");
        let Some((name, when)) = likeliest(names, &self.facts).into_iter().next() else {
            return false;
        };
        let has_port = call.args.keyword("port").is_some() || call.args.keyword("host").is_some();
        if !is_http(&name) && !has_port && further_settings(&when, &self.facts).is_empty() {
            new.doubt = Some("which transport is run here was not worked out".into());
        }
        let may_be_sse =
            !is_http(&name) && new.doubt.is_none() && self.has_literal(call.span.file, &["sse"]);
        if name != "sse" && (can_be_sse || may_be_sse) {
            let link = (!can_be_sse).then_some(
                "whether the setting that names the transport can be `sse` here was not worked out",
            );
            self.add_weakness(Weakness::new(WeaknessKind::SseByName, call.span, link));
        }
        new.kind =
            Some(if name == "sse" { TransportKind::Sse } else { TransportKind::StreamableHttp });
        new.when = new.when.and(&when.only_choices());
        true
    }
}

/// The application that a method is called on. A package's own functions share one.
fn owner(call: &Call) -> Option<ObjId> {
    call.callee.chain().find_map(|lib| lib.state).or(Some(ObjId::FIRST))
}

/// A path, as opposed to a handler.
fn is_text(value: &Value) -> bool {
    value.alternatives().any(|it| matches!(it, Value::Str(_) | Value::Text(_)))
}
