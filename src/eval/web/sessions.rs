//! Session ids: how they are made, whether they end, and whether they are tied to a user.

use super::request::{Caller, Outcome};
use super::{access, defaults, oauth, request, tables};
use crate::eval::domain::{Args, Fields, ObjId, Value};
use crate::eval::natives::Call;
use crate::eval::rooms::Cx;
use crate::facts::Origin;
use crate::facts::exposure::{Weakness, WeaknessKind, names_a_user};
use crate::models::HttpModel;
use crate::source::Span;

pub(super) const SESSION_HEADER: &str = "mcp-session-id";

/// HTTP+SSE carries the id in the query string.
pub(super) fn is_session_id(name: &str) -> bool {
    matches!(name, SESSION_HEADER | "sessionid" | "session_id")
}

pub(super) fn session_origin() -> Origin {
    Origin::Header(SESSION_HEADER.into())
}

/// A session id selects from a table of the program's.
pub(super) struct SessionLookup {
    pub table: ObjId,
    span: Span,
    /// The route's handler.
    handler: Value,
}

/// Called when a made-up request has a key looked for in a collection.
pub fn note_membership(cx: &mut Cx, collection: &Value, key: &Value, span: Span) {
    let is_lasting = collection.as_obj().is_some_and(|it| it < cx.first_of_run());
    if let Some(callback) = oauth::note_checked_state(cx, key).filter(|_| is_lasting) {
        callback.looks_up_state.get_or_insert(span);
    }
    if let (Some(table), Some(frame)) = (collection.as_obj(), cx.frames().first())
        && table < cx.first_of_run()
        && key.origins().contains(&session_origin())
    {
        let handler = Value::Func(frame.function.clone());
        cx.host.web.state.session_lookups.push(SessionLookup { table, span, handler });
    }
}

/// A key that is not known may be any entry's, so a caller with no session sees none at all.
pub fn close_sessions(cx: &mut Cx) {
    for table in cx.host.web.session_tables.clone() {
        let table = cx.heap_mut().edit(table);
        table.fields = Fields::default();
        table.elements.clear();
    }
}

/// Runs what the program gave its SDK to make ids with.
pub fn judge_sessions(cx: &mut Cx, model: &HttpModel, call: &Call) {
    let given = defaults::option(cx, &model.sessions, call);
    let generator = match given.or_else(|| cx.host.web.session_generator.clone()) {
        Some(manager @ Value::Obj(_)) => cx.field(&manager, "Generate"),
        other => other.unwrap_or_default(),
    };
    let (Value::Func(generator), Caller::Trusted) = (generator, request::probe(cx).caller) else {
        return;
    };
    let log = cx.amend_log();
    (log.used_weak_random, log.used_strong_random) = (false, false);
    let args = Args::all(Value::unknown());
    let Some(result) = cx.perhaps(|it| it.call_closure(&generator, args, call.span)) else {
        return;
    };
    // An error may follow it.
    let id = result.map(|it| match it {
        Value::Tuple(results) => results.first().cloned().unwrap_or_default(),
        other => other.clone(),
    });
    judge_session_id(cx, &id, generator.code.span);
}

pub fn judge_session_id(cx: &mut Cx, id: &Value, span: Span) {
    if id.alternatives().any(|it| it.as_str() != Some("") && tables::is_guessable(cx, it)) {
        request::probe(cx).outcome.token.signs.push((WeaknessKind::GuessableSession, span));
    }
}

/// Judges the tables in which the program itself keeps its sessions.
pub fn session_weaknesses(cx: &mut Cx, survey: &Outcome, has_users: bool) -> Vec<Weakness> {
    let lookups = &survey.state.session_lookups;
    let lasting = survey.state.access.stores.iter().find(|store| {
        !store.may_expire
            && !cx.host.web.pruned.contains(&store.table)
            && lookups.iter().any(|it| cx.heap()[it.table].span == store.table)
    });
    let mut found: Vec<_> = (lasting.into_iter())
        .map(|store| Weakness::new(WeaknessKind::LastingSession, store.span, None))
        .collect();
    let handlers = lookups.iter().map(|it| it.handler.clone()).collect();
    if let Some(lookup) = lookups.first().filter(|_| has_users)
        && !access::may_mention(cx, handlers, names_a_user)
    {
        found.push(Weakness::new(WeaknessKind::UnboundSession, lookup.span, None));
    }
    found
}
