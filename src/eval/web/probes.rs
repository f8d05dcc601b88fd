//! Sends each kind of caller to each route of a listener, and notes who gets through.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::request::{Arrival, Caller, Outcome, Probe, Refusal};
use super::{
    Listening, access, context, dispatch, further_settings, mirrors, oauth, request, sessions,
};
use crate::eval::domain::{ObjId, PathFacts};
use crate::eval::interp::Phase;
use crate::eval::rooms::Cx;
use crate::eval::{limits, mcp};
use crate::facts::exposure::{Defence, Listener, Route, Weakness, WeaknessKind};
use crate::facts::{EffectKind, Origin, Step, TransportKind};
use crate::secrets::is_credential_name;
use crate::source::Span;

type Ask = (Option<String>, Option<String>);
pub(super) type Outcomes = FxHashMap<(Caller, Ask), Rc<Outcome>>;

/// What one listener turned out to serve.
pub(super) struct Served {
    pub listener: Listener,
    pub weaknesses: Vec<Weakness>,
    pub server: Option<Span>,
    pub apps: Vec<ObjId>,
    pub factories: Vec<Span>,
}

pub fn send(
    cx: &mut Cx,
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
    cx.host.web.probe = Some(Probe { caller, path, method, passes, ..Probe::default() });
    let (span, limits) = (to.listener.span, cx.omissions().cuts.len());
    let style = cx.lang().handler_style;
    let (observed, _) = mcp::isolated(cx, Phase::Tracing, |cx| {
        cx.assume(&to.when);
        request::make_request_objects(cx, span);
        if caller == Caller::Stranger {
            sessions::close_sessions(cx);
        }
        // A server can name its application as `module:name`.
        let app = match to.app.as_str().and_then(|it| it.split_once(':')) {
            Some((module, name)) => {
                let module = cx.import_module(module, span);
                cx.member(&module, name, span).unwrap_or_default()
            }
            None => to.app.clone(),
        };
        let _ = dispatch::handle_with(cx, &app, style, span);
    });
    let mut outcome = cx.host.web.probe.take().unwrap_or_default().outcome;
    outcome.is_cut_short |= cx.omissions().cuts.len() > limits;
    let is_credential =
        |it: &Origin| matches!(it, Origin::Header(name) if !name.starts_with("mcp-"));
    outcome.token.asks_elsewhere = observed.effects.iter().any(|effect| {
        matches!(effect.kind, EffectKind::Network | EffectKind::Database)
            && effect.carries.iter().any(is_credential)
    });
    (outcome.state, outcome.flows) = (std::mem::take(&mut cx.host.web.state), observed.flows);
    outcome.state.access.stores = observed.stores;
    sent.entry((caller, ask.clone())).or_insert(Rc::new(outcome)).clone()
}

pub fn serve(cx: &mut Cx, listening: &Listening) -> Served {
    let mut sent = Outcomes::default();
    let survey = send(cx, listening, Caller::Trusted, &(None, None), &mut sent);
    let mut listener = listening.listener.clone();
    listener.settings = further_settings(&listening.when, &PathFacts::default());
    listener.paths.extend(survey.paths.iter().cloned());
    listener.token_slots.clone_from(&survey.token_slots);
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
        if !seen.contains(&key) && seen.len() >= limits::ROUTES {
            cx.lose_at_limit(listener.span, "more routes lead to the server than were judged");
        } else if !seen.contains(&key) {
            seen.push(key);
            listener.routes.push(probe_route(cx, listening, arrival, &mut sent, &mut weaknesses));
        }
    }
    listener.oauth = oauth::seen_in(cx, &survey);
    let has_users = listener.routes.iter().any(|it| it.tells_users_apart);
    weaknesses.extend(sessions::session_weaknesses(cx, &survey, has_users));
    listener.may_check_scopes = has_users && access::routes_check_scopes(cx, &survey);
    let server = arrivals.iter().find_map(|it| it.server);
    let (apps, factories) = (survey.apps.clone(), survey.factories.clone());
    Served { listener, weaknesses, server, apps, factories }
}

/// The most definite request that still takes this way in, so that an exception for another
/// path or method is not taken for a way round a check.
fn request_for(cx: &mut Cx, to: &Listening, arrival: &Arrival, sent: &mut Outcomes) -> Ask {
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
        let outcome = send(cx, to, Caller::Trusted, &ask, sent);
        if outcome.arrivals.iter().any(|it| is_same_way(it, arrival)) {
            return ask;
        }
    }
    (None, None)
}

/// Whether the query string is read only to turn away a request that has its token there.
fn refuses_query_token(cx: &mut Cx, to: &Listening, ask: &Ask, sent: &mut Outcomes) -> bool {
    let tries =
        [false, true].map(|has_headers| send(cx, to, Caller::InQuery { has_headers }, ask, sent));
    let reads_it =
        |it: &&Rc<Outcome>| it.token.signs.iter().any(|it| it.0 == WeaknessKind::TokenInQuery);
    tries.iter().filter(reads_it).all(|it| it.arrivals.is_empty() && !it.is_cut_short)
}

/// Whether it is a session id that lets a request without a credential through.
fn refuses_stranger(
    cx: &mut Cx,
    to: &Listening,
    way: &Arrival,
    ask: &Ask,
    sent: &mut Outcomes,
) -> bool {
    let anonymous = send(cx, to, Caller::Anonymous, ask, sent);
    if !anonymous.reads_session || !anonymous.arrivals.iter().any(|it| is_same_way(it, way)) {
        return false;
    }
    cx.host.web.session_tables =
        anonymous.state.session_lookups.iter().map(|it| it.table).collect();
    let stranger = send(cx, to, Caller::Stranger, ask, sent);
    matches!(defence(to, way, &stranger, |it| it.for_credential), Defence::Present(_))
}

fn probe_route(
    cx: &mut Cx,
    to: &Listening,
    arrival: &Arrival,
    sent: &mut Outcomes,
    weaknesses: &mut Vec<Weakness>,
) -> Route {
    let ask = request_for(cx, to, arrival, sent);
    let [trusted, anonymous, rebound] = [Caller::Trusted, Caller::Anonymous, Caller::Rebound]
        .map(|it| send(cx, to, it, &ask, sent));
    let judged =
        |outcome: &Outcome, is_for: fn(&Refusal) -> bool| defence(to, arrival, outcome, is_for);
    let without_credential = judged(&anonymous, |it| it.for_credential);
    let auth = match (without_credential, anonymous.credentials_read.first()) {
        _ if to.demands_certificate => Defence::Present(Step {
            span: to.listener.span,
            note: "a client certificate is demanded".into(),
        }),
        // The server does not start without the secret that the check compares with.
        (Defence::Unjudged(step), _) if to.when.settings().any(|it| is_credential_name(it)) => {
            Defence::Present(step)
        }
        (Defence::Absent(None), Some((name, _)))
            if !context::makes_no_difference(cx, &trusted, &anonymous) =>
        {
            Defence::Doubtful(format!(
                "`{name}` is read from the request, so a tool or the service behind it may refuse later"
            ))
        }
        (other, _) => other,
    };
    let mut origin = judged(&rebound, |it| it.for_origin);
    let (mut open_cors, mut admits_look_alike) = (rebound.open_cors, None);
    if let (Defence::Present(step) | Defence::Unjudged(step), Some(_)) =
        (&origin, rebound.origin_read)
    {
        let alike = send(cx, to, Caller::LookAlike, &ask, sent);
        let is_check = |it: &Refusal| it.span == step.span;
        if rebound.refusals.iter().chain(&rebound.errors).any(is_check)
            && !alike.refusals.iter().chain(&alike.errors).any(is_check)
            && judged(&alike, |it| it.for_origin) == Defence::Absent(None)
        {
            (admits_look_alike, origin) = (Some(step.span), Defence::Absent(None));
        }
    }
    if matches!(origin, Defence::Present(_) | Defence::Unjudged(_)) {
        let cross = send(cx, to, Caller::CrossSite, &ask, sent);
        open_cors = cross.open_cors.filter(|_| {
            cross.refusals.iter().all(|it| !it.for_origin)
                && matches!(judged(&cross, |it| it.for_origin), Defence::Absent(_))
        });
    }
    let is_guarded = matches!(auth, Defence::Present(_) | Defence::Unjudged(_));
    let mut token = trusted.token.clone();
    let is_in_query = |it: &(WeaknessKind, Span)| it.0 == WeaknessKind::TokenInQuery;
    if token.signs.iter().any(is_in_query) && refuses_query_token(cx, to, &ask, sent) {
        token.signs.retain(|it| !is_in_query(it));
    }
    let is_hand_written = arrival.is_inferred && mirrors::has_own_loop(cx);
    weaknesses
        .extend(is_hand_written.then(|| mirrors::mirror_weakness(cx, &trusted, arrival)).flatten());
    let session_suffices =
        matches!(auth, Defence::Unjudged(_)) && refuses_stranger(cx, to, arrival, &ask, sent);
    let checks_token = trusted.token.verifies || trusted.token.asks_elsewhere;
    let admits_forged = match &auth {
        Defence::Present(step) if !checks_token && !to.demands_certificate => {
            let forged = send(cx, to, Caller::Forged, &ask, sent);
            let may_be_stopped = forged.errors.iter().any(|it| it.for_credential);
            let is_admitted = judged(&forged, |it| it.for_credential) == Defence::Absent(None);
            let is_error = anonymous.errors.iter().any(|it| it.span == step.span);
            (is_admitted && !(is_error && may_be_stopped)).then_some(step.span)
        }
        _ => None,
    };
    let (span, path) = match &arrival.place.route {
        Some((span, path, _)) if !path.is_empty() => (*span, Some(without_empty_segments(path))),
        Some((span, ..)) if arrival.is_inferred => (*span, None),
        _ => (arrival.transport, None),
    };
    let refusals = || anonymous.refusals.iter().filter(|it| it.settings.is_empty());
    let mut refuses_with: Vec<u16> =
        refusals().filter(|it| it.for_credential).map(|it| it.status).collect();
    if let (Defence::Present(step), true) = (&auth, refuses_with.is_empty()) {
        refuses_with
            .extend(anonymous.errors.iter().find(|it| it.span == step.span).map(|it| it.status));
    }
    let ways_in = trusted.arrivals.iter().filter(|it| is_same_way(it, arrival));
    let way_in = ways_in.min_by_key(|it| it.place.caps.len());
    Route {
        span,
        path,
        kind: to.kind.or(arrival.kind).unwrap_or(TransportKind::StreamableHttp),
        transport: arrival.transport,
        needs_session: arrival.needs_session,
        auth,
        origin,
        admits_look_alike,
        open_cors,
        sdk_note: arrival.sdk_note.clone(),
        has_sdk_oauth: trusted.has_sdk_oauth,
        token,
        admits_forged,
        tells_users_apart: is_guarded
            && (checks_token || trusted.has_sdk_oauth || trusted.has_verifier),
        session_suffices,
        is_hand_written,
        has_unexplained_refusal: refusals()
            .any(|it| it.status == 403 && !it.for_credential && !it.for_origin),
        refuses_with,
        caps: way_in.map(|it| it.place.caps.clone()).unwrap_or_default(),
    }
}

/// Joining a path to a prefix can double a slash, which routers take for one.
fn without_empty_segments(path: &str) -> String {
    let mut letters: Vec<char> = path.chars().collect();
    letters.dedup_by(|one, other| (*one, *other) == ('/', '/'));
    letters.into_iter().collect()
}

fn is_same_way(one: &Arrival, other: &Arrival) -> bool {
    (one.route(), one.kind, one.is_inferred) == (other.route(), other.kind, other.is_inferred)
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
        // Since the request never arrives, the last error that it can get is what stops it.
        let error = outcome.errors.iter().rfind(|it| is_for(it) && further(it).is_none());
        return match refused.or(error.map(|it| step(it.span))) {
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
