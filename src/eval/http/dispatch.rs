//! Takes a request through an application as its framework would.

use std::rc::Rc;

use super::defaults::Switch;
use super::model::{Check, HttpModel, Role, Style};
use super::request::{Arrival, Caller, ENDED, Refusal};
use super::{Layer, further_settings};
use crate::eval::builtins::Call;
use crate::eval::domain::{Args, Lib, ObjId, PathFacts, Value};
use crate::eval::library::Family;
use crate::eval::machine::{Ended, Eval, Machine};
use crate::facts::Text;
use crate::source::Span;

const MAX_ARRIVALS: usize = 64;
/// Applications inside applications, and handlers inside handlers.
const MAX_DEPTH: usize = 24;

impl Machine<'_> {
    /// Runs a handler. `Ok` on the paths where the request goes on to the next one.
    pub(super) fn handle_with(&mut self, handler: &Value, style: Style, span: Span) -> Eval {
        if self.probe().passes.len() > MAX_DEPTH {
            self.probe().outcome.is_cut_short = true;
            return Err(Ended);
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
        let is_live = |alt: &crate::eval::domain::Alt| {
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
        let passed = self.probe().passes.pop().flatten().ok_or(Ended)?;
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
        let state = response.as_lib().and_then(|lib| lib.state).ok_or(Ended)?;
        self.heap.edit(state).fields.insert(ENDED.into(), Value::Bool(false));
        self.call(handler, args, span)?;
        let ended = self.heap[state].fields.get(ENDED).cloned().unwrap_or_default();
        let goes_on = self.split(&ended, span).no.ok_or(Ended)?;
        self.assume(&goes_on);
        Ok(Value::Nil)
    }

    /// The program gives the request to a library: an application, a transport or middleware.
    pub(super) fn hand_over(
        &mut self,
        model: Option<&HttpModel>,
        call: &Call,
    ) -> Eval<Option<Value>> {
        let is_next = |it: &Lib| self.http_model(it).is_some_and(|it| it.role == Role::Next);
        let has_next = call.args.values().filter_map(Value::as_lib).any(|it| is_next(it));
        if model.is_some_and(|it| it.role == Role::Endpoint) {
            let made = self.term(call);
            let _ = self.handle_with(&Value::Lib(made), Style::Chain, call.span);
            return Ok(None);
        }
        let name = self.apis.name(call.callee.api);
        if has_next || name == "ServeHTTP" || call.callee.chain().any(|it| self.is_web_part(it)) {
            let style = match self.family {
                Family::JavaScript => Style::Chain,
                Family::Python => Style::Asgi,
                Family::Go => Style::Handler,
            };
            let callee = Value::Lib(Rc::new(Lib { span: call.span, ..Lib::clone(call.callee) }));
            self.perhaps(|machine| {
                machine.handle_with(&callee, style, call.span)?;
                if has_next || machine.wraps_next(call.callee, 0) {
                    machine.pass_on();
                }
                Ok(Value::Nil)
            });
            return Ok(Some(Value::unknown()));
        }
        let shown = self.apis.display(call.callee.api);
        if ["auth", "verif", "valid", "session"].iter().any(|it| shown.to_lowercase().contains(it))
        {
            self.note_doubt(format!(
                "`{shown}` is given the request, and its code was not available"
            ));
        }
        Ok(None)
    }

    fn is_web_part(&self, lib: &Lib) -> bool {
        lib.state.is_some_and(|state| self.web.layers.contains_key(&state))
            || self.maker(lib).is_some_and(|(model, _)| {
                matches!(
                    model.role,
                    Role::App | Role::Endpoint | Role::Middleware | Role::Cors | Role::OpenCors
                )
            })
    }

    fn wraps_next(&self, lib: &Lib, depth: u32) -> bool {
        lib.chain().any(|link| {
            self.http_model(link).is_some_and(|it| it.role == Role::Next)
                || depth < 4
                    && link
                        .args
                        .values()
                        .filter_map(Value::as_lib)
                        .any(|it| self.wraps_next(it, depth + 1))
        })
    }

    fn handle_by_library(&mut self, lib: &Rc<Lib>, style: Style) -> Eval {
        if let Some((_, call)) =
            self.maker(lib).filter(|it| matches!(it.0.role, Role::Recipe | Role::Use))
        {
            return self.follow_recipe(&call);
        }
        let mut states: Vec<ObjId> = lib.chain().filter_map(|link| link.state).collect();
        states.dedup();
        let mut is_known = lib.chain().any(|it| self.apis.module_name(it.api) == "web");
        for state in states {
            if let Some(layers) = self.web.layers.get(&state).cloned() {
                is_known = true;
                if let Some((model, call)) = self.maker(lib).filter(|it| it.0.role == Role::App) {
                    self.apply_guards(model, &call)?;
                }
                self.probe().outcome.apps.push(state);
                self.run_layers(layers)?;
            }
        }
        for link in lib.chain() {
            // Middleware that is named and not called.
            is_known |= self.http_model(link).is_some_and(|it| it.role == Role::Middleware);
            let Some((model, call)) = self.maker(link) else { continue };
            is_known = true;
            match model.role {
                Role::Endpoint | Role::Serve => return self.arrive(lib, model, &call),
                Role::Cors | Role::OpenCors => self.apply_cors(model, &call),
                Role::Middleware => {
                    // A list of allowed hosts with a wildcard allows them all.
                    if self
                        .select(model.at.as_ref(), &call)
                        .is_some_and(|it| self.allows_any_origin(&it))
                    {
                        continue;
                    }
                    self.apply_guards(model, &call)?;
                    if let Some(inner) = self.select(model.handlers.as_ref(), &call) {
                        return self.handle_with(
                            &inner,
                            if model.style == Style::Chain { style } else { model.style },
                            call.span,
                        );
                    }
                }
                _ => return Ok(Value::Nil),
            }
        }
        if !is_known {
            let name = self.apis.display(lib.api);
            self.note_doubt(format!(
                "the middleware `{name}` comes first, and its code was not available"
            ));
        }
        // A wrapper takes the handler that it wraps. A modelled one may also take callbacks.
        let outermost = lib.chain().find(|link| link.state.is_some());
        let takes_callbacks = outermost.is_some_and(|link| self.maker(link).is_some());
        let wrapped = outermost.into_iter().flat_map(|link| link.args.values()).find(|value| {
            value.alternatives().any(|value| match value {
                Value::Lib(inner) => self.leads_to_app(inner, 0),
                Value::Func(_) => !takes_callbacks,
                Value::Obj(id) => self.heap[*id].class.is_some_and(|class| {
                    ["ServeHTTP", "__call__"].iter().any(|it| self.inherited(class, it).is_some())
                }),
                _ => false,
            })
        });
        match wrapped {
            Some(inner @ Value::Func(_)) if !self.is(Family::Go) => {
                self.perhaps(|machine| machine.handle_with(inner, style, lib.span));
                Ok(Value::Nil)
            }
            Some(inner) => self.handle_with(inner, style, lib.span),
            None => Ok(Value::Nil),
        }
    }

    fn leads_to_app(&self, lib: &Lib, depth: u32) -> bool {
        lib.chain().any(|link| {
            let mut inner = link.args.values().filter_map(Value::as_lib);
            self.is_web_part(link) || depth < 4 && inner.any(|it| self.leads_to_app(it, depth + 1))
        })
    }

    fn run_layers(&mut self, mut layers: Vec<Layer>) -> Eval {
        let is_ordered =
            |it: &Layer| matches!(it.style, Style::Chain | Style::Context | Style::Abort);
        layers.sort_by_key(|layer| layer.role != Role::Use && !is_ordered(layer));
        self.drop_dependencies_of_mounts(&mut layers);
        for layer in &layers {
            let probe = self.probe();
            let outer = probe.place.clone();
            let path = format!("{}{}", outer.prefix, layer.path);
            if layer.role != Role::Use || !layer.path.is_empty() {
                probe.outcome.paths.push(path.clone());
            }
            let is_for_method =
                probe.method.as_ref().zip(layer.method.as_ref()).map(|(a, b)| a == b);
            let is_for_path = match &probe.path {
                _ if layer.role != Role::Route && matches!(&*layer.path, "" | "/" | "*" | "/*") => {
                    Some(true)
                }
                Some(asked) => matches(&path, asked, layer.role != Role::Route),
                None => None,
            };
            if is_for_method == Some(false) || is_for_path == Some(false) {
                continue;
            }
            let place = &mut probe.place;
            if !layer.path.is_empty() || place.route.is_none() {
                place.route = Some((layer.span, path.clone(), layer.method.clone()));
            }
            if layer.role != Role::Route {
                place.prefix = path.trim_end_matches(['/', '*']).into();
            }
            let falls_through = matches!(layer.style, Style::Chain | Style::Context);
            let is_in_the_way =
                is_for_path == Some(true) && (layer.role == Role::Use || falls_through);
            let run = |machine: &mut Self| {
                machine.assume(&layer.when);
                let mut handlers = layer.handlers.iter();
                handlers
                    .try_fold(Value::Nil, |_, it| machine.handle_with(it, layer.style, layer.span))
            };
            let result = if is_in_the_way && further_settings(&layer.when, &self.facts).is_empty() {
                run(self)
            } else {
                let facts = self.facts.clone();
                self.perhaps(run);
                self.facts = facts;
                if layer.role != Role::Use {
                    self.probe().place.doubts.clone_from(&outer.doubts);
                }
                Ok(Value::Nil)
            };
            let place = &mut self.probe().place;
            (place.prefix, place.route) = (outer.prefix, outer.route);
            result?;
        }
        Ok(Value::Nil)
    }

    /// FastAPI runs an application's dependencies for its own routes, and not for what it mounts.
    fn drop_dependencies_of_mounts(&mut self, layers: &mut [Layer]) {
        let probe = self.probe();
        let is_asked = |layer: &Layer| {
            let path = format!("{}{}", probe.place.prefix, layer.path);
            let is_match = probe.path.as_ref().and_then(|asked| matches(&path, asked, true));
            (layer.role, layer.style, is_match) == (Role::Mount, Style::Asgi, Some(true))
                && !layer.path.is_empty()
        };
        if layers.iter().any(is_asked) {
            let is_dependency = |it: &Value| {
                it.as_lib().and_then(|it| self.maker(it)).is_some_and(|it| {
                    (it.0.role, it.0.style) == (Role::Middleware, Style::Injected)
                })
            };
            layers.iter_mut().for_each(|layer| layer.handlers.retain(|it| !is_dependency(it)));
        }
    }

    fn apply_cors(&mut self, model: &HttpModel, call: &Call) {
        let allowed = self.option(model.at.as_ref(), call);
        let is_open_by_default = model.role == Role::OpenCors
            && call.args.values().all(|it| it.as_obj().is_some() || it.is_nil());
        match allowed {
            // A function that decides can also fail the request.
            Some(decides) if decides.is_callable() && self.is(Family::JavaScript) => {
                self.probe().outcome.origin_read = Some(call.span);
                self.refuse(421, call.span);
            }
            Some(origins) if !self.allows_any_origin(&origins) => {}
            None if !is_open_by_default => {}
            _ => self.note_open_cors(call.span),
        }
    }

    fn apply_guards(&mut self, model: &HttpModel, call: &Call) -> Eval {
        let caller = self.probe().caller;
        for guard in &model.guards {
            let state = self.guard_state(guard, call);
            let is_oauth = guard.checks.contains(&Check::Oauth);
            let for_credential = is_oauth || guard.checks.contains(&Check::Credential);
            let stops = match caller {
                Caller::Trusted if state == Switch::On => {
                    self.probe().outcome.has_sdk_oauth |= is_oauth;
                    self.run_verifier(guard, call);
                    false
                }
                Caller::Trusted => false,
                Caller::Anonymous | Caller::Forged => for_credential,
                Caller::Rebound => !for_credential,
                Caller::CrossSite => guard.checks.contains(&Check::Origin),
            };
            let mut settings = self.settings_here();
            match &state {
                _ if !stops => continue,
                Switch::Off => continue,
                Switch::Unknown => {
                    let name = self.apis.name(call.callee.api).to_owned();
                    self.note_doubt(format!(
                        "whether the options of `{name}` turn its check on was not worked out"
                    ));
                    continue;
                }
                Switch::Optional(setting) => settings.insert(0, setting.clone()),
                Switch::On => {}
            }
            let status = if for_credential { 401 } else { 403 };
            let refusal = Refusal {
                span: call.span,
                status,
                for_credential,
                for_origin: !for_credential,
                settings,
            };
            self.probe().outcome.refusals.push(refusal);
            if state == Switch::On {
                return Err(Ended);
            }
        }
        Ok(Value::Nil)
    }

    fn arrive(&mut self, used: &Lib, model: &HttpModel, call: &Call) -> Eval {
        let like = model.like.as_ref().map(|path| Lib::named(self.apis.path(path), call.span));
        let shared = like.and_then(|it| self.http_model(&it)).unwrap_or(model);
        if let Some(name) =
            shared.overrides.iter().find(|it| !self.classes_with_method(it).is_empty())
        {
            self.note_doubt(format!("the program has its own `{name}`, which may add a check"));
        }
        self.apply_guards(shared, call)?;
        self.run_context_function(model, call);
        self.judge_sessions(model, call);
        let sdk = self.sdk_of(call);
        let sdk_note = shared.notes.iter().find(|(name, _)| sdk.is_none_or(|it| it == *name));
        let given = call.args.values().filter_map(Value::as_lib).map(|it| &**it);
        let mut parts = call.callee.chain().chain(given);
        let arrival = Arrival {
            kind: model.kind.or_else(|| call.callee.chain().find_map(|it| self.maker(it)?.0.kind)),
            server: parts.find(|it| self.web.sdks.contains_key(&it.span)).map(|it| it.span),
            needs_session: self.apis.name(used.api).to_lowercase().contains("message"),
            is_inferred: false,
            sdk_note: sdk_note.map(|(_, note)| note.clone()),
            ..self.arrival(call.span)
        };
        self.add_arrival(arrival);
        Err(Ended)
    }

    /// A function that sees each request and cannot refuse it, but may hand a credential to tools.
    fn run_context_function(&mut self, model: &HttpModel, call: &Call) {
        if let Some(function) = self.option(model.middleware.as_ref(), call)
            && self.is(Family::Go)
        {
            let mut args = Args::of([self.probe().request.clone()]);
            if matches!(&function, Value::Func(it) if it.code.params.len() == 2) {
                args = args.prepend(Value::unknown());
            }
            self.perhaps(|machine| machine.call(&function, args, call.span));
        }
    }

    fn arrival(&mut self, transport: Span) -> Arrival {
        let when: PathFacts = self.facts.only_choices();
        let place = self.probe().place.clone();
        Arrival {
            place,
            transport,
            kind: None,
            server: None,
            needs_session: false,
            is_inferred: true,
            sdk_note: None,
            when,
        }
    }

    pub(super) fn infer_arrival(&mut self, span: Span) {
        let arrival = self.arrival(span);
        let route = |it: &Arrival| it.place.route.as_ref().map(|it| it.0);
        let is_twin = |it: &Arrival| {
            it.is_inferred
                && route(it) == route(&arrival)
                && !it.when.needs_more_than(&arrival.when)
        };
        if !self.probe().outcome.arrivals.iter().any(is_twin) {
            self.add_arrival(arrival);
        }
    }

    fn add_arrival(&mut self, arrival: Arrival) {
        let arrivals = &mut self.probe().outcome.arrivals;
        arrivals.extend((arrivals.len() < MAX_ARRIVALS).then_some(arrival));
    }
}

/// Whether a route's pattern takes this path. `None` when the pattern is not known.
fn matches(pattern: &str, path: &str, is_prefix: bool) -> Option<bool> {
    if pattern == path {
        return Some(true);
    } else if pattern.contains(Text::HOLE) || path.contains(Text::HOLE) {
        return None;
    }
    let mut segments = path.split('/').filter(|it| !it.is_empty());
    for wanted in pattern.split('/').filter(|it| !it.is_empty()) {
        let segment = segments.next();
        if let Some((start, _)) = wanted.split_once('*') {
            return Some(segment.unwrap_or_default().starts_with(start.trim_start_matches('{')));
        } else if segment.is_none() || !wanted.starts_with([':', '{']) && segment != Some(wanted) {
            return Some(false);
        }
    }
    Some(is_prefix || segments.next().is_none())
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn patterns_match_by_segment() {
        assert_eq!(matches("/mcp", "/mcp/v1", true), Some(true));
        assert_eq!(matches("/mcp", "/mcp/v1", false), Some(false));
        assert_eq!(matches("/mcp", "/mcp_message", true), Some(false));
        assert_eq!(matches("/mcp/*", "/mcp", false), Some(true));
        assert_eq!(matches("/:tenant/mcp", "/a/mcp", false), Some(true));
        assert_eq!(matches("…/mcp", "/mcp", false), None);
    }
}
