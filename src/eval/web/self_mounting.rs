//! Endpoints that add their own route to an application, unless a controller has claimed them.

use std::rc::Rc;

use super::{Layer, members_of, receiver_of, wiring};
use crate::eval::domain::{Lib, ObjId, Value};
use crate::eval::natives::{Call, select};
use crate::eval::rooms::Cx;
use crate::models::{HttpModel, Role, Style};
use crate::source::Span;

#[derive(Default)]
pub(super) struct Endpoints {
    /// Where the servers that can list them are made.
    servers: Vec<Span>,
    /// Each with the place where the server that lists it is made.
    listed: Vec<(Span, Rc<Lib>)>,
    /// Applications, and where the servers that they were given are made.
    connected: Vec<(Option<ObjId>, Span)>,
    claimed: Vec<Rc<Lib>>,
    /// The applications that some have added themselves to.
    pub hosts: Vec<ObjId>,
}

impl Endpoints {
    pub fn size(&self) -> usize {
        let Self { servers, listed, connected, claimed, hosts } = self;
        servers.len() + listed.len() + connected.len() + claimed.len() + hosts.len()
    }
}

pub fn list(cx: &mut Cx, model: &HttpModel, call: &Call) {
    let given = select(cx, &model.at, call);
    let given = members_of(cx, given, 2);
    cx.host.web.self_mounting.servers.push(call.span);
    for endpoint in given.iter().flat_map(Value::alternatives).filter_map(Value::as_lib) {
        if super::maker(cx, endpoint).is_some_and(|(row, _)| row.role == Role::Endpoint) {
            cx.host.web.self_mounting.listed.push((call.span, endpoint.clone()));
        }
    }
}

pub fn connect(cx: &mut Cx, model: &HttpModel, call: &Call) {
    let given = select(cx, &model.at, call).unwrap_or_default();
    let Endpoints { servers, connected, .. } = &mut cx.host.web.self_mounting;
    let made_at = given.alternatives().filter_map(Value::as_lib).map(|it| it.span);
    let known = made_at.filter(|it| servers.contains(it));
    connected.extend(known.map(|server| (call.state(), server)));
}

pub fn claim(cx: &mut Cx, model: &HttpModel, call: &Call) -> Value {
    let endpoint = select(cx, &model.at, call).unwrap_or_else(|| receiver_of(call));
    cx.host.web.self_mounting.claimed.extend(endpoint.as_lib().cloned());
    if model.at.is_some() { Value::Lib(super::term(cx, call)) } else { endpoint }
}

/// The routes go on the framework underneath, so no prefix, guard or module's middleware applies.
pub fn mount(cx: &mut Cx, call: &Call) {
    let Some(app) = call.state() else { return };
    let project = cx.program().project_of(call.span.file);
    let Endpoints { listed, connected, .. } = &cx.host.web.self_mounting;
    let mut listed = listed.clone();
    // A server that comes from a container may be any of the project's.
    if connected.iter().any(|(host, _)| *host == Some(app)) {
        listed.retain(|(server, _)| connected.contains(&(Some(app), *server)));
    }
    for (_, endpoint) in listed {
        let Some((row, made)) = super::maker(cx, &endpoint) else { continue };
        let is_claimed =
            cx.host.web.self_mounting.claimed.iter().any(|it| it.state == endpoint.state);
        let mounts = match select(cx, &row.mounts, &made) {
            Some(Value::Bool(mounts)) => mounts,
            _ => !is_claimed,
        };
        if !mounts || cx.program().project_of(endpoint.span.file) != project {
            continue;
        }
        let path = select(cx, &row.path, &made).map(|it| it.by_default().sketch());
        let path =
            format!("/{}", path.or(row.serves.clone()).unwrap_or_default().trim_matches('/'));
        let handlers = vec![Value::Lib(endpoint.clone())];
        let layer = wiring::layer(cx, Role::Route, Style::Chain, handlers, call);
        wiring::add_layer(cx, Some(app), Layer { path, span: endpoint.span, ..layer });
        cx.host.web.self_mounting.hosts.push(app);
        cx.host.web.layers.entry(app).or_default().sort_by_key(|it| it.style == Style::Guard);
    }
}

/// The endpoint that a controller serves by what it inherits.
pub fn inherited_by(cx: &mut Cx, controller: &Value) -> Option<Value> {
    cx.library_bases(controller.as_obj()?).iter().find_map(|base| match super::maker(cx, base) {
        Some((row, made)) if row.role == Role::Claims => select(cx, &row.at, &made),
        _ if super::has_role(cx, base, Role::EndpointController) => {
            cx.host.web.self_mounting.claimed.last().cloned().map(Value::Lib)
        }
        _ => None,
    })
}
