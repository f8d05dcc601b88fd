//! What a library does with a request: its applications, wrappers and checks.

use std::rc::Rc;

use super::defaults::Switch;
use super::request::{Caller, Refusal};
use super::{
    arrival, asgi, caps, defaults, dispatch, has_role, request, response, routing, tokens,
};
use crate::eval::domain::{Lib, ObjId, Value};
use crate::eval::interp::{Ended, Eval};
use crate::eval::natives::{Call, select};
use crate::eval::rooms::Cx;
use crate::models::{Check, HttpModel, Role, Style};

pub(super) fn is_named_like_check(name: &str) -> bool {
    let name = name.to_lowercase();
    // An error reports what a check found.
    !["error", "exception"].iter().any(|word| name.ends_with(word))
        && ["auth", "verif", "valid", "session"].iter().any(|word| name.contains(word))
}

/// Plug-ins add their checks to the request as methods, such as `isAuthenticated`.
pub fn doubt_added_method(cx: &mut Cx, call: &Call) {
    let name = cx.name_of(call.callee).to_owned();
    let owner = call.callee.receiver.as_ref().and_then(|it| it.state);
    if owner.is_some_and(|it| request::probe(cx).own.contains(&it)) && is_named_like_check(&name) {
        let doubt =
            format!("a library adds `{name}` to the request, and its code was not available");
        dispatch::note_doubt(cx, doubt);
    }
}

/// The program gives the request to a library: an application, a transport or middleware.
pub fn hand_over(cx: &mut Cx, model: Option<&HttpModel>, call: &Call) -> Eval<Option<Value>> {
    let has_next =
        call.args.values().filter_map(Value::as_lib).any(|it| has_role(cx, it, Role::Next));
    if model.is_some_and(|it| it.role == Role::Endpoint) {
        let made = super::term(cx, call);
        let _ = dispatch::handle_with(cx, &Value::Lib(made), Style::Chain, call.span);
        return Ok(None);
    }
    let name = cx.name_of(call.callee);
    if has_next || name == "ServeHTTP" || call.callee.chain().any(|it| is_web_part(cx, it)) {
        let style = cx.lang().handler_style;
        let callee = Value::Lib(Rc::new(Lib { span: call.span, ..Lib::clone(call.callee) }));
        cx.perhaps(|cx| {
            dispatch::handle_with(cx, &callee, style, call.span)?;
            if has_next || wraps(call.callee, 0, &|it| has_role(cx, it, Role::Next)) {
                request::pass_on(cx);
            }
            Ok(Value::Nil)
        });
        return Ok(Some(Value::unknown()));
    }
    let shown = cx.apis().display(call.callee.api);
    if is_named_like_check(&shown) {
        let doubt = format!("`{shown}` is given the request, and its code was not available");
        dispatch::note_doubt(cx, doubt);
    }
    Ok(None)
}

fn is_web_part(cx: &Cx, lib: &Lib) -> bool {
    let parts = [Role::App, Role::Endpoint, Role::Middleware, Role::Cors, Role::OpenCors];
    lib.state.is_some_and(|state| cx.host.web.layers.contains_key(&state))
        || super::maker(cx, lib).is_some_and(|(model, _)| parts.contains(&model.role))
}

/// Whether the value, or one that it was made from or was given, passes the test.
fn wraps(lib: &Lib, depth: u32, is_it: &dyn Fn(&Lib) -> bool) -> bool {
    lib.chain().any(|link| {
        let mut inner = link.args.values().filter_map(Value::as_lib);
        is_it(link) || depth < 4 && inner.any(|it| wraps(it, depth + 1, is_it))
    })
}

pub fn handle_by_library(cx: &mut Cx, lib: &Rc<Lib>, style: Style) -> Eval {
    if let Some((_, call)) =
        super::maker(cx, lib).filter(|it| matches!(it.0.role, Role::Recipe | Role::Use))
    {
        return asgi::follow_recipe(cx, &call);
    }
    caps::note_passage(cx, lib);
    let mut states: Vec<ObjId> = lib.chain().filter_map(|link| link.state).collect();
    states.dedup();
    let mut is_known = lib.chain().any(|it| cx.module_of(it) == "web");
    for state in states {
        if let Some(layers) = cx.host.web.layers.get(&state).cloned() {
            is_known = true;
            if let Some((model, call)) = super::maker(cx, lib).filter(|it| it.0.role == Role::App) {
                apply_guards(cx, model, &call)?;
            }
            request::probe(cx).outcome.apps.push(state);
            routing::run_layers(cx, layers)?;
        }
    }
    for link in lib.chain() {
        // Middleware that is named and not called.
        is_known |= has_role(cx, link, Role::Middleware);
        let Some((model, call)) = super::maker(cx, link) else { continue };
        is_known = true;
        match model.role {
            Role::Endpoint | Role::Serve | Role::DeclaredEndpoint => {
                request::probe(cx).outcome.apps.extend(link.state);
                return arrival::arrive(cx, lib, model, &call);
            }
            Role::Cors | Role::OpenCors => apply_cors(cx, model, &call),
            Role::Middleware => {
                request::probe(cx).outcome.paths.extend(model.serves.clone());
                // A list of allowed hosts with a wildcard allows them all.
                let hosts = select(cx, &model.at, &call);
                if hosts.is_some_and(|it| response::allows_any_origin(cx, &it)) {
                    continue;
                }
                apply_guards(cx, model, &call)?;
                if let Some(inner) = select(cx, &model.handlers, &call) {
                    let style = if model.style == Style::Chain { style } else { model.style };
                    return dispatch::handle_with(cx, &inner, style, call.span);
                }
            }
            _ => return Ok(Value::Nil),
        }
    }
    if !is_known {
        let name = cx.apis().display(lib.api);
        let doubt = format!("the middleware `{name}` comes first, and its code was not available");
        dispatch::note_doubt(cx, doubt);
    }
    // A wrapper takes the handler that it wraps. A modelled one may also take callbacks.
    let outermost = lib.chain().find(|link| link.state.is_some());
    let takes_callbacks = outermost.is_some_and(|link| super::maker(cx, link).is_some());
    let wrapped = outermost.into_iter().flat_map(|link| link.args.values()).find(|value| {
        value.alternatives().any(|value| match value {
            Value::Lib(inner) => wraps(inner, 0, &|it| is_web_part(cx, it)),
            Value::Func(_) => !takes_callbacks,
            Value::Obj(id) => cx.heap()[*id].class.is_some_and(|class| {
                ["ServeHTTP", "__call__"].iter().any(|it| cx.inherited(class, it).is_some())
            }),
            _ => false,
        })
    });
    match wrapped {
        Some(inner @ Value::Func(_)) if cx.lang().handler_style != Style::Handler => {
            cx.perhaps(|cx| dispatch::handle_with(cx, inner, style, lib.span));
            Ok(Value::Nil)
        }
        Some(inner) => dispatch::handle_with(cx, inner, style, lib.span),
        None => Ok(Value::Nil),
    }
}

fn apply_cors(cx: &mut Cx, model: &HttpModel, call: &Call) {
    let allowed = defaults::option(cx, &model.at, call);
    let is_open_by_default = model.role == Role::OpenCors
        && call.args.values().all(|it| it.as_obj().is_some() || it.is_nil());
    match allowed {
        // A function that decides can also fail the request.
        Some(decides) if decides.is_callable() && cx.lang().handler_style == Style::Chain => {
            request::probe(cx).outcome.origin_read = Some(call.span);
            response::refuse(cx, 421, call.span);
        }
        Some(origins) if !response::allows_any_origin(cx, &origins) => {}
        None if !is_open_by_default => {}
        _ => response::note_open_cors(cx, call.span),
    }
}

/// It is for the program to return the answer, so a check whose result is dropped is none.
pub fn screen(cx: &mut Cx, model: &HttpModel, call: &Call) -> Value {
    let refuses = !cx.is_discarded(call.span) && apply_guards(cx, model, call).is_err();
    if refuses { Value::something() } else { Value::Nil }
}

pub fn apply_guards(cx: &mut Cx, model: &HttpModel, call: &Call) -> Eval {
    let caller = request::probe(cx).caller;
    for guard in &model.guards {
        let state = defaults::guard_state(cx, guard, call);
        let is_oauth = guard.checks.contains(&Check::Oauth);
        let for_credential = is_oauth || guard.checks.contains(&Check::Credential);
        let stops = match caller {
            Caller::Trusted if state == Switch::On => {
                request::probe(cx).outcome.has_sdk_oauth |= is_oauth;
                tokens::run_verifier(cx, guard, call);
                false
            }
            Caller::Trusted | Caller::Steering | Caller::InQuery { has_headers: true } => false,
            Caller::Anonymous | Caller::Stranger | Caller::Forged | Caller::InQuery { .. } => {
                for_credential
            }
            Caller::Rebound | Caller::LookAlike => !for_credential,
            Caller::CrossSite => guard.checks.contains(&Check::Origin),
        };
        let mut settings = response::settings_here(cx);
        match &state {
            _ if !stops => continue,
            Switch::Off => continue,
            _ if let Some(doubt) = &guard.doubt => {
                dispatch::note_doubt(cx, doubt.clone());
                continue;
            }
            Switch::Unknown => {
                let name = cx.name_of(call.callee);
                let doubt =
                    format!("whether the options of `{name}` turn its check on was not worked out");
                dispatch::note_doubt(cx, doubt);
                continue;
            }
            Switch::Optional(setting) => settings.insert(0, setting.clone()),
            Switch::On => {}
        }
        let status = if for_credential { 401 } else { 403 };
        let (span, for_origin) = (call.span, !for_credential);
        let refusal = Refusal { span, status, for_credential, for_origin, settings };
        request::probe(cx).outcome.refusals.push(refusal);
        if state == Switch::On {
            return Err(Ended::Left);
        }
    }
    Ok(Value::Nil)
}
