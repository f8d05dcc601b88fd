//! Finds the listeners to judge, and the server that each belongs to.

use rustc_hash::FxHashSet;

use super::{access, route_files, start_up, steering};
use crate::eval::domain::Value;
use crate::eval::rooms::Cx;
use crate::eval::{limits, mcp};
use crate::facts::exposure::{Bind, Listener};
use crate::facts::{Server, Transport, TransportKind};
use crate::models::Role;
use crate::source::{FileId, Span};

/// Runs last, so that what its requests register changes no server's surface.
pub fn expose(cx: &mut Cx, files: &[FileId], servers: &mut [Server]) {
    if servers.is_empty() {
        return;
    }
    cx.allow_steps(limits::LISTENER_STEPS);
    cx.host.web.files = files.to_vec();
    find_unstarted(cx, files, servers);
    route_files::find(cx, files);
    let is_served = !cx.host.web.listeners.is_empty() || !cx.host.web.roots.is_empty();
    cx.host.web.may_read_context = is_served && access::may_read_context(cx, servers);
    let (mut apps, mut transports) = (FxHashSet::default(), FxHashSet::default());
    let mut listeners = std::mem::take(&mut cx.host.web.listeners);
    listeners.sort_by_key(|it| (!it.listener.is_started, it.when.settings().count()));
    // An application is made after what it mounts, so the last made is the outermost.
    let mut roots = std::mem::take(&mut cx.host.web.roots);
    roots.reverse();
    roots.sort_by_key(|root| is_bare_transport(cx, &root.app));
    let mut steered = steering::Steered::default();
    for listening in listeners.into_iter().chain(roots) {
        let is_root = listening.listener.bind == Bind::NotFound;
        let state = listening.app.as_lib().and_then(|app| app.state);
        if is_root
            && (state.is_some_and(|it| apps.contains(&it)) || is_bare_transport(cx, &listening.app))
        {
            continue;
        }
        let mut served = start_up::serve_as_started(cx, &listening);
        apps.extend(served.apps);
        let routes = &mut served.listener.routes;
        routes.retain(|route| !is_root || !transports.contains(&route.transport));
        transports.extend(routes.iter().map(|route| route.transport));
        let span = listening.listener.span;
        if let Some(server) = owner_of(cx, servers, served.server, listening.entry, span)
            && !routes.is_empty()
        {
            add_transports(server, &served.listener);
            if !served.factories.is_empty() || !cx.host.web.slot_readers.is_empty() {
                steering::trace_headers(cx, &listening, server, &mut steered);
            }
            server.exposure.listeners.push(served.listener);
            server.exposure.factories.extend(served.factories);
            server.exposure.weaknesses.extend(served.weaknesses);
        }
    }
    for (entry, weakness) in std::mem::take(&mut cx.host.web.weaknesses) {
        if let Some(server) = owner_of(cx, servers, None, entry, weakness.span) {
            server.exposure.weaknesses.push(weakness);
        }
    }
    for (entry, cap) in std::mem::take(&mut cx.host.web.caps.of_servers) {
        if let Some(server) = owner_of(cx, servers, None, entry, cap.span) {
            server.exposure.caps.push(cap);
        }
    }
    for server in servers {
        access::survey_access(cx, server);
        super::caps::add_decorations(cx, server);
        server.exposure.private_writes.clone_from(&cx.host.web.private_writes);
        server.exposure.redirects_stdout = cx.host.web.redirects_stdout;
    }
}

/// A transport that is no application: it serves nothing until a route is given to it.
fn is_bare_transport(cx: &Cx, app: &Value) -> bool {
    app.as_lib().is_some_and(|lib| {
        super::maker(cx, lib).is_some_and(|it| it.0.role == Role::Endpoint)
            && cx.module_of(lib) != "starlette"
    })
}

fn owner_of<'s>(
    cx: &Cx,
    servers: &'s mut [Server],
    known: Option<Span>,
    entry: Option<FileId>,
    span: Span,
) -> Option<&'s mut Server> {
    servers.iter_mut().max_by_key(|server| {
        (
            Some(server.span) == known,
            cx.program().project_of(server.span.file) == cx.program().project_of(span.file),
            server.span.file == span.file,
            entry.is_some_and(|entry| server.entry_points.contains(&entry)),
            server.items.len(),
        )
    })
}

/// Enters the functions that set up routes, in files where start-up was seen to set up none.
fn find_unstarted(cx: &mut Cx, files: &[FileId], servers: &[Server]) {
    let is_http = |it: &Transport| it.kind != TransportKind::Stdio;
    let may_serve_http =
        |it: &Server| it.transports.is_empty() || it.transports.iter().any(is_http);
    if !cx.host.web.listeners.is_empty() || !servers.iter().any(may_serve_http) {
        return;
    }
    let models = cx.models();
    let with_role = |roles: &'static [Role]| {
        models.iter().filter(move |it| super::role_of(it).is_some_and(|it| roles.contains(&it)))
    };
    let frameworks = with_role(&[Role::App, Role::Listen, Role::Endpoint]);
    let frameworks: FxHashSet<&str> = frameworks.flat_map(|it| it.api.modules()).collect();
    let wired: FxHashSet<FileId> =
        cx.host.web.layers.values().flatten().map(|it| it.span.file).collect();
    let imports_framework = |file: &FileId| {
        let mut specifiers = cx.program().module(*file).into_iter().flat_map(|it| &it.specifiers);
        specifiers.any(|it| frameworks.contains((cx.lang().library_root)(it).as_str()))
    };
    let speaks_of_mcp = |file: &FileId| {
        ["mcp", "MCP", "Mcp"].iter().any(|it| cx.program().sources[*file].text.contains(it))
    };
    let mut files = files.to_vec();
    files.retain(|it| !wired.contains(it) && imports_framework(it) && speaks_of_mcp(it));
    let setting_up = with_role(&[Role::Listen, Role::Serve, Role::Route]);
    let mut names: Vec<&str> = setting_up.flat_map(|it| it.api.names()).collect();
    names.retain(|name| !["get", "Get", "delete", "Delete", "run", "Run", "all"].contains(name));
    let sites = mcp::watch(cx, &files, &names);
    cx.host.web.is_sweeping = true;
    mcp::sweep(cx, &sites);
    cx.allow_steps(limits::LISTENER_STEPS);
}

/// A hand-written transport, or one that is made for each request, shows only as a route.
fn add_transports(server: &mut Server, listener: &Listener) {
    for route in &listener.routes {
        if server.transports.iter().all(|it| it.kind != route.kind) {
            let setting = listener.settings.last().cloned();
            server.transports.push(Transport { kind: route.kind, span: route.transport, setting });
        }
    }
}
