//! What a library does with a request: its applications, wrappers and checks.

use std::rc::Rc;

use super::defaults::Switch;
use super::model::{Check, HttpModel, Role, Style};
use super::request::{Caller, Refusal};
use crate::eval::builtins::Call;
use crate::eval::domain::{Lib, ObjId, Value};
use crate::eval::library::Family;
use crate::eval::machine::{Ended, Eval, Machine};

pub(super) fn is_named_like_check(name: &str) -> bool {
    let name = name.to_lowercase();
    ["auth", "verif", "valid", "session"].iter().any(|word| name.contains(word))
}

impl Machine<'_> {
    /// Plug-ins add their checks to the request as methods, such as `isAuthenticated`.
    pub(super) fn doubt_added_method(&mut self, call: &Call) {
        let name = self.apis.name(call.callee.api).to_owned();
        let owner = call.callee.receiver.as_ref().and_then(|it| it.state);
        if owner.is_some_and(|it| self.probe().own.contains(&it)) && is_named_like_check(&name) {
            self.note_doubt(format!(
                "a library adds `{name}` to the request, and its code was not available"
            ));
        }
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
        if is_named_like_check(&shown) {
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

    pub(super) fn handle_by_library(&mut self, lib: &Rc<Lib>, style: Style) -> Eval {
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
                Role::Endpoint | Role::Serve => {
                    self.probe().outcome.apps.extend(link.state);
                    return self.arrive(lib, model, &call);
                }
                Role::Cors | Role::OpenCors => self.apply_cors(model, &call),
                Role::Middleware => {
                    self.probe().outcome.paths.extend(model.serves.clone());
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

    pub(super) fn apply_guards(&mut self, model: &HttpModel, call: &Call) -> Eval {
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
                Caller::Trusted | Caller::Steering | Caller::InQuery { has_headers: true } => false,
                Caller::Anonymous | Caller::Stranger | Caller::Forged | Caller::InQuery { .. } => {
                    for_credential
                }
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
                return Err(Ended::Left);
            }
        }
        Ok(Value::Nil)
    }
}
