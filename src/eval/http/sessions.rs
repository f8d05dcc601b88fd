//! Session ids: how they are made, whether they end, and whether they are tied to a user.

use super::model::HttpModel;
use super::request::{Caller, Outcome};
use crate::eval::builtins::Call;
use crate::eval::domain::{Args, Element, Fields, ObjId, Value};
use crate::eval::machine::Machine;
use crate::exposure::{Weakness, WeaknessKind, names_a_user};
use crate::facts::Origin;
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

impl Machine<'_> {
    /// Called when a made-up request has a key looked for in a collection.
    pub fn note_membership(&mut self, collection: &Value, key: &Value, span: Span) {
        self.note_checked_state(key);
        if let (Some(table), Some(frame)) = (collection.as_obj(), self.frames.first())
            && table < self.reads.0
            && key.origins().contains(&session_origin())
        {
            let handler = Value::Func(frame.function.clone());
            self.observed.state.session_lookups.push(SessionLookup { table, span, handler });
        }
    }

    /// A key that is not known may be any entry's, so a caller with no session sees none at all.
    pub(super) fn close_sessions(&mut self) {
        for table in self.web.session_tables.clone() {
            let table = self.heap.edit(table);
            table.fields = Fields::default();
            table.elements.clear();
        }
    }

    /// Runs what the program gave its SDK to make ids with.
    pub(super) fn judge_sessions(&mut self, model: &HttpModel, call: &Call) {
        let given = self.option(model.sessions.as_ref(), call);
        let generator = match given.or_else(|| self.web.session_generator.clone()) {
            Some(manager @ Value::Obj(_)) => self.field(&manager, "Generate"),
            other => other.unwrap_or_default(),
        };
        let (Value::Func(generator), Caller::Trusted) = (generator, self.probe().caller) else {
            return;
        };
        let state = &mut self.observed.state;
        (state.used_weak_random, state.used_strong_random) = (false, false);
        let args = Args { positional: vec![Element::many(Value::unknown())], ..Args::default() };
        let Some(result) = self.perhaps(|it| it.call_closure(&generator, args, call.span)) else {
            return;
        };
        // In Go an error may follow it.
        let id = result.map(|it| match it {
            Value::Tuple(results) => results.first().cloned().unwrap_or_default(),
            other => other.clone(),
        });
        self.judge_session_id(&id, generator.code.span);
    }

    pub(super) fn judge_session_id(&mut self, id: &Value, span: Span) {
        if id.alternatives().any(|it| it.as_str() != Some("") && self.is_guessable(it)) {
            self.probe().outcome.weaknesses.push((WeaknessKind::GuessableSession, span));
        }
    }

    /// Judges the tables in which the program itself keeps its sessions.
    pub(super) fn session_weaknesses(
        &mut self,
        survey: &Outcome,
        has_users: bool,
    ) -> Vec<Weakness> {
        let lookups = &survey.state.session_lookups;
        let lasting = survey.state.access.stores.iter().find(|store| {
            !store.may_expire
                && !self.web.pruned.contains(&store.table)
                && lookups.iter().any(|it| self.heap[it.table].span == store.table)
        });
        let link = "code that was not reached may remove old sessions";
        let mut found: Vec<_> = (lasting.into_iter())
            .map(|store| Weakness::new(WeaknessKind::LastingSession, store.span, Some(link)))
            .collect();
        let handlers = lookups.iter().map(|it| it.handler.clone()).collect();
        if let Some(lookup) = lookups.first().filter(|_| has_users)
            && !self.may_mention(handlers, names_a_user)
        {
            let link = "middleware or a tool may compare the session's user with the token's";
            found.push(Weakness::new(WeaknessKind::UnboundSession, lookup.span, Some(link)));
        }
        found
    }
}
