//! Sends each kind of caller to each route of each listener, and says who gets through.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::model::{Role, Style};
use super::request::{Arrival, Caller, Outcome, Probe, Refusal};
use super::{Listening, further_settings};
use crate::eval::domain::{ObjId, PathFacts, Value};
use crate::eval::exec::library_root;
use crate::eval::library::Family;
use crate::eval::machine::{Machine, Phase};
use crate::exposure::{Bind, Defence, Listener, Route, Weakness, WeaknessKind};
use crate::facts::{EffectKind, Origin, Server, Step, TransportKind};
use crate::secrets::is_credential_name;
use crate::source::{FileId, Span};

/// For all requests together.
const STEPS: u64 = 12_000_000;
const MAX_ROUTES: usize = 8;

type Ask = (Option<String>, Option<String>);
type Outcomes = FxHashMap<(Caller, Ask), Rc<Outcome>>;

/// What one listener turned out to serve.
struct Served {
    listener: Listener,
    weaknesses: Vec<Weakness>,
    server: Option<Span>,
    apps: Vec<ObjId>,
}

impl Machine<'_> {
    /// Runs last, so that what its requests register changes no server's surface.
    pub fn expose(&mut self, files: &[FileId], servers: &mut [Server]) {
        if servers.is_empty() {
            return;
        }
        self.budget.total = STEPS;
        self.find_unstarted(files, servers);
        let (mut apps, mut transports) = (FxHashSet::default(), FxHashSet::default());
        let mut listeners = std::mem::take(&mut self.web.listeners);
        listeners.sort_by_key(|it| (!it.listener.is_started, it.when.settings().count()));
        // An application is made after what it mounts, so the last made is the outermost.
        let mut roots = std::mem::take(&mut self.web.roots);
        roots.reverse();
        roots.sort_by_key(|root| self.is_bare_transport(&root.app));
        for listening in listeners.into_iter().chain(roots) {
            let is_root = listening.listener.bind == Bind::NotFound;
            let state = listening.app.as_lib().and_then(|app| app.state);
            if is_root
                && (state.is_some_and(|it| apps.contains(&it))
                    || self.is_bare_transport(&listening.app))
            {
                continue;
            }
            let mut served = self.serve(&listening);
            apps.extend(served.apps);
            let routes = &mut served.listener.routes;
            routes.retain(|route| !is_root || !transports.contains(&route.transport));
            transports.extend(routes.iter().map(|route| route.transport));
            let span = listening.listener.span;
            if let Some(server) = self.owner_of(servers, served.server, listening.entry, span)
                && !routes.is_empty()
            {
                server.exposure.listeners.push(served.listener);
                server.exposure.weaknesses.extend(served.weaknesses);
            }
        }
        for (entry, weakness) in std::mem::take(&mut self.web.weaknesses) {
            if let Some(server) = self.owner_of(servers, None, entry, weakness.span) {
                server.exposure.weaknesses.push(weakness);
            }
        }
        for server in servers {
            server.exposure.redirects_stdout = self.web.redirects_stdout;
            server.exposure.weaknesses.sort_by_key(|it| (it.kind, it.span));
            server.exposure.weaknesses.dedup_by_key(|it| (it.kind, it.span));
        }
    }

    /// A transport that is no application: it serves nothing until a route is given to it.
    fn is_bare_transport(&self, app: &Value) -> bool {
        app.as_lib().is_some_and(|lib| {
            self.maker(lib).is_some_and(|it| it.0.role == Role::Endpoint)
                && self.apis.module_name(lib.api) != "starlette"
        })
    }

    fn owner_of<'s>(
        &self,
        servers: &'s mut [Server],
        known: Option<Span>,
        entry: Option<FileId>,
        span: Span,
    ) -> Option<&'s mut Server> {
        servers.iter_mut().max_by_key(|server| {
            (
                Some(server.span) == known,
                self.program.project_of(server.span.file) == self.program.project_of(span.file),
                server.span.file == span.file,
                entry.is_some_and(|entry| server.entry_points.contains(&entry)),
                server.items.len(),
            )
        })
    }

    /// Enters the functions that set up routes, in files where start-up was seen to set up none.
    fn find_unstarted(&mut self, files: &[FileId], servers: &[Server]) {
        let is_http = |it: &crate::facts::Transport| it.kind != TransportKind::Stdio;
        let may_serve_http =
            |it: &Server| it.transports.is_empty() || it.transports.iter().any(is_http);
        if !self.web.listeners.is_empty() || !servers.iter().any(may_serve_http) {
            return;
        }
        let models = self.models;
        let with_role = |roles: &'static [Role]| {
            models
                .iter()
                .filter(move |it| it.http.as_ref().is_some_and(|it| roles.contains(&it.role)))
        };
        let frameworks: FxHashSet<&str> = with_role(&[Role::App, Role::Listen, Role::Endpoint])
            .flat_map(|it| it.api.modules())
            .collect();
        let wired: FxHashSet<FileId> =
            self.web.layers.values().flatten().map(|it| it.span.file).collect();
        let imports_framework = |file: &FileId| {
            let mut specifiers =
                self.program.module(*file).into_iter().flat_map(|it| &it.specifiers);
            specifiers.any(|it| frameworks.contains(library_root(self.family, it).as_str()))
        };
        let speaks_of_mcp = |file: &FileId| {
            ["mcp", "MCP", "Mcp"].iter().any(|it| self.program.sources[*file].text.contains(it))
        };
        let files: Vec<FileId> = (files.iter().copied())
            .filter(|it| !wired.contains(it) && imports_framework(it) && speaks_of_mcp(it))
            .collect();
        let mut names: Vec<&str> = with_role(&[Role::Listen, Role::Serve, Role::Route])
            .flat_map(|it| it.api.names())
            .collect();
        names
            .retain(|name| !["get", "Get", "delete", "Delete", "run", "Run", "all"].contains(name));
        let sites = self.watch(&files, &names);
        self.web.is_sweeping = true;
        self.sweep(&sites);
        self.budget.total = STEPS;
    }

    fn send(
        &mut self,
        to: &Listening,
        caller: Caller,
        ask: &Ask,
        sent: &mut Outcomes,
    ) -> Rc<Outcome> {
        if let Some(known) = sent.get(&(caller, ask.clone())) {
            return known.clone();
        }
        let (path, method) = ask.clone();
        let passes = vec![Some(to.when.clone())];
        self.web.probe = Some(Probe { caller, path, method, passes, ..Probe::default() });
        let (span, limits) = (to.listener.span, self.registry.exhausted.len());
        let style = match self.family {
            Family::JavaScript => Style::Chain,
            Family::Python => Style::Asgi,
            Family::Go => Style::Handler,
        };
        let (observed, _) = self.isolated(Phase::Tracing, |machine| {
            machine.assume(&to.when);
            machine.make_request_objects(span);
            // A server can name its application as `module:name`.
            let app = match to.app.as_str().and_then(|it| it.split_once(':')) {
                Some((module, name)) => {
                    let module = machine.import_module(module, span);
                    machine.member(&module, name, span).unwrap_or_default()
                }
                None => to.app.clone(),
            };
            let _ = machine.handle_with(&app, style, span);
        });
        let mut outcome = self.web.probe.take().unwrap_or_default().outcome;
        outcome.is_cut_short |= self.registry.exhausted.len() > limits;
        outcome.asks_elsewhere = observed.effects.iter().any(|effect| {
            matches!(effect.kind, EffectKind::Network | EffectKind::Database)
                && effect.carries.iter().any(|it| matches!(it, Origin::Header(_)))
        });
        sent.entry((caller, ask.clone())).or_insert(Rc::new(outcome)).clone()
    }

    fn serve(&mut self, listening: &Listening) -> Served {
        let mut sent = Outcomes::default();
        let survey = self.send(listening, Caller::Trusted, &(None, None), &mut sent);
        let mut listener = listening.listener.clone();
        listener.settings = further_settings(&listening.when, &PathFacts::default());
        listener.paths.clone_from(&survey.paths);
        let mut arrivals: Vec<&Arrival> = survey.arrivals.iter().collect();
        // A route can make a server only to describe it, so a sign of the protocol is not enough.
        let sure: Vec<_> =
            arrivals.iter().filter(|it| !it.is_inferred).map(|it| it.place.route.clone()).collect();
        arrivals.retain(|it| {
            let (path, method) =
                it.place.route.as_ref().map_or(("", None), |it| (&*it.1, it.2.as_deref()));
            let is_likely =
                sure.is_empty() || path.ends_with("/mcp") && !sure.contains(&it.place.route);
            !it.is_inferred || is_likely && method.is_none_or(|it| it == "POST")
        });
        arrivals.sort_by_key(|it| (it.needs_session, it.when.settings().count()));
        let (mut seen, mut weaknesses) = (Vec::new(), Vec::new());
        for arrival in &arrivals {
            let key = (&arrival.place.route, arrival.kind, arrival.needs_session);
            if !seen.contains(&key) && seen.len() < MAX_ROUTES {
                seen.push(key);
                listener.routes.push(self.judge_route(
                    listening,
                    arrival,
                    &mut sent,
                    &mut weaknesses,
                ));
            }
        }
        weaknesses.extend(super::oauth::weaknesses(&survey));
        let server = arrivals.iter().find_map(|it| it.server);
        Served { listener, weaknesses, server, apps: survey.apps.clone() }
    }

    /// The most definite request that still takes this way in, so that an exception for another
    /// path or method is not taken for a way round a check.
    fn request_for(&mut self, to: &Listening, arrival: &Arrival, sent: &mut Outcomes) -> Ask {
        let (path, method) = match &arrival.place.route {
            Some((_, path, method)) => (path.trim_end_matches('*'), method.as_deref()),
            None => ("", None),
        };
        let usual = match arrival.kind.or(to.kind) {
            Some(TransportKind::Sse) if arrival.needs_session => ["/messages", "POST"],
            Some(TransportKind::Sse) => ["/sse", "GET"],
            _ => ["/mcp", "POST"],
        };
        let method = Some(method.unwrap_or(usual[1]).to_owned());
        let guess = format!("{}{}", path.trim_end_matches('/'), usual[0]);
        let exact = (path.len() > 1).then(|| Some(path.to_owned()));
        for path in exact.into_iter().chain([Some(guess), None]) {
            let ask = (path, method.clone());
            let outcome = self.send(to, Caller::Trusted, &ask, sent);
            if outcome.arrivals.iter().any(|it| is_same_way(it, arrival)) {
                return ask;
            }
        }
        (None, None)
    }

    fn judge_route(
        &mut self,
        to: &Listening,
        arrival: &Arrival,
        sent: &mut Outcomes,
        weaknesses: &mut Vec<Weakness>,
    ) -> Route {
        let ask = self.request_for(to, arrival, sent);
        let [trusted, anonymous, rebound] = [Caller::Trusted, Caller::Anonymous, Caller::Rebound]
            .map(|it| self.send(to, it, &ask, sent));
        let judged =
            |outcome: &Outcome, is_for: fn(&Refusal) -> bool| defence(to, arrival, outcome, is_for);
        let auth = match (
            judged(&anonymous, |it| it.for_credential),
            anonymous.credentials_read.first(),
        ) {
            // The server does not start without the secret that the check compares with.
            (Defence::Unjudged(step), _) if to.when.settings().any(|it| is_credential_name(it)) => {
                Defence::Present(step)
            }
            (Defence::Absent(None), Some((name, _))) => Defence::Doubtful(format!(
                "`{name}` is read from the request, so a tool or the service behind it may refuse later"
            )),
            (other, _) => other,
        };
        let origin = judged(&rebound, |it| it.for_origin);
        let mut open_cors = rebound.open_cors;
        if matches!(origin, Defence::Present(_) | Defence::Unjudged(_)) {
            let cross = self.send(to, Caller::CrossSite, &ask, sent);
            open_cors = cross.open_cors.filter(|_| {
                cross.refusals.iter().all(|it| !it.for_origin)
                    && matches!(judged(&cross, |it| it.for_origin), Defence::Absent(_))
            });
        }
        let is_guarded = matches!(auth, Defence::Present(_) | Defence::Unjudged(_));
        weaknesses.extend(token_weaknesses(&trusted, is_guarded));
        if let (Defence::Present(step), false) = (&auth, trusted.verifies || trusted.asks_elsewhere)
        {
            let forged = self.send(to, Caller::Forged, &ask, sent);
            let is_decoded =
                weaknesses.iter().any(|it| it.kind == WeaknessKind::UnverifiedSignature);
            if !is_decoded && judged(&forged, |it| it.for_credential) == Defence::Absent(None) {
                let missing_link =
                    Some("a tool, or the service behind it, may still check the value".into());
                weaknesses.push(Weakness {
                    kind: WeaknessKind::AnyToken,
                    span: step.span,
                    missing_link,
                });
            }
        }
        let (span, path) = match &arrival.place.route {
            Some((span, path, _)) if !path.is_empty() => (*span, Some(path.clone())),
            Some((span, ..)) if arrival.is_inferred => (*span, None),
            _ => (arrival.transport, None),
        };
        let refusals =
            anonymous.refusals.iter().filter(|it| it.for_credential && it.settings.is_empty());
        Route {
            span,
            path,
            kind: to.kind.or(arrival.kind).unwrap_or(TransportKind::StreamableHttp),
            transport: arrival.transport,
            needs_session: arrival.needs_session,
            auth,
            origin,
            open_cors,
            sdk_note: arrival.sdk_note.clone(),
            has_sdk_oauth: trusted.has_sdk_oauth,
            takes_jwt: trusted.verifies,
            refuses_with: refusals.map(|it| it.status).collect(),
        }
    }
}

fn is_same_way(one: &Arrival, other: &Arrival) -> bool {
    let route = |it: &Arrival| it.place.route.as_ref().map(|it| it.0);
    (route(one), one.kind, one.is_inferred) == (route(other), other.kind, other.is_inferred)
}

/// What became of an unwelcome request, given the way by which a welcome one arrives.
fn defence(
    to: &Listening,
    way: &Arrival,
    outcome: &Outcome,
    is_for: fn(&Refusal) -> bool,
) -> Defence {
    let needed = to.when.and(&way.when);
    let arrived = (outcome.arrivals.iter())
        .filter(|it| is_same_way(it, way) && further_settings(&it.when, &needed).is_empty())
        .min_by_key(|it| it.place.doubts.len());
    let further = |refusal: &Refusal| {
        refusal.settings.iter().find(|name| !needed.settings().any(|it| **it == ***name)).cloned()
    };
    let refusals = || outcome.refusals.iter().filter(|it| is_for(it));
    let step = |span| Step { span, note: "the request is refused here".into() };
    let refused = refusals().find(|it| further(it).is_none()).map(|it| step(it.span));
    let Some(arrived) = arrived else {
        return match refused {
            Some(step) if !outcome.is_cut_short => Defence::Present(step),
            other => Defence::Unjudged(other.unwrap_or_else(|| step(way.transport))),
        };
    };
    match (refused, arrived.place.doubts.first().or(to.doubt.as_ref())) {
        (Some(step), _) => Defence::Unjudged(step),
        (None, Some(doubt)) => Defence::Doubtful(doubt.clone()),
        (None, None) => Defence::Absent(refusals().find_map(further)),
    }
}

fn token_weaknesses(outcome: &Outcome, is_guarded: bool) -> impl Iterator<Item = Weakness> {
    let reads = |claim: &str| outcome.claims.iter().any(|it| it == claim);
    outcome.weaknesses.iter().filter_map(move |&(kind, span)| {
        let missing_link = match kind {
            WeaknessKind::UnverifiedSignature if outcome.verifies || !is_guarded => return None,
            WeaknessKind::UnverifiedSignature if outcome.asks_elsewhere => {
                Some("the token is also sent to another service, which may verify it")
            }
            WeaknessKind::UncheckedExpiry if reads("exp") => return None,
            WeaknessKind::UncheckedIssuer if reads("iss") => return None,
            WeaknessKind::UncheckedAudience if reads("aud") => return None,
            WeaknessKind::UncheckedAudience | WeaknessKind::UncheckedIssuer => {
                Some("the key may sign tokens for this server alone")
            }
            _ => None,
        };
        Some(Weakness { kind, span, missing_link: missing_link.map(Into::into) })
    })
}
