//! What a run selects from a database or a cache: records by an argument, or the OAuth `state`.

use super::{oauth, request};
use crate::eval::domain::Value;
use crate::eval::interp::Phase;
use crate::eval::limits;
use crate::eval::natives::Call;
use crate::eval::rooms::Cx;
use crate::facts::Origin;
use crate::facts::exposure::names_a_record;
use crate::models::{Gives, HttpModel, Model, Role, SinkKind};
use crate::source::Span;

/// What stores that have no rows call a read that also removes, or a removal.
const REMOVALS: [&str; 6] = ["del", "remove", "consume", "take", "pop", "destroy"];

pub fn note_call(cx: &mut Cx, models: &[&Model], call: &Call) {
    if cx.phase() != Phase::Tracing {
        return;
    }
    let mut rows = models.iter().filter_map(|it| it.http.as_deref());
    let row = rows.find(|it| matches!(it.role, Role::Find | Role::Change));
    if cx.host.web.is_probing() {
        watch_stored_state(cx, row, models, call);
    } else if row.is_some_and(|it| !it.is_cache) {
        note_selection(cx, call.args.values(), call.span);
    }
}

/// Called for each test of a value against another.
pub fn note_column_test(cx: &mut Cx, column: &Value, other: &Value, span: Span) {
    let made_by = column.as_lib().and_then(|it| super::maker(cx, it));
    if made_by.is_none_or(|(row, _)| row.role != Role::Column) {
        return;
    }
    if !cx.host.web.is_probing() {
        note_selection(cx, [other], span);
    } else if let Some(callback) = oauth::note_checked_state(cx, other) {
        callback.looks_up_state.get_or_insert(span);
    }
}

fn note_selection<'v>(cx: &mut Cx, given: impl IntoIterator<Item = &'v Value>, span: Span) {
    let argument = cx.heap().inputs_in(given).iter().find_map(|it| match &it.node.origin {
        Origin::Argument(name) if names_a_record(name) => Some(name.clone()),
        _ => None,
    });
    if let Some(argument) = argument {
        cx.prevent_reuse();
        let known = &mut cx.host.web.state.access.selections;
        known.extend((known.len() < limits::TABLE_USES).then_some((span, argument)));
    }
}

fn watch_stored_state(cx: &mut Cx, row: Option<&HttpModel>, models: &[&Model], call: &Call) {
    if !request::probe(cx).outcome.oauth.callback.reads_state || !oauth::is_in_callback(cx) {
        return;
    }
    let is_statement =
        |it: &&Model| it.sink_kind() == Some(SinkKind::Query) || it.gives == Some(Gives::Database);
    let verb = models.iter().any(is_statement).then(|| verb_of(call)).flatten();
    let name = cx.name_of(call.callee).to_lowercase();
    let role = verb.or(row.map(|it| it.role)).or_else(|| {
        (models.is_empty() && REMOVALS.iter().any(|it| name.contains(it))).then_some(Role::Change)
    });
    let Some(role) = role else { return };
    let has_state = call.args.values().any(|it| oauth::note_checked_state(cx, it).is_some());
    let callback = &mut request::probe(cx).outcome.oauth.callback;
    if role == Role::Find {
        callback.looks_up_state = callback.looks_up_state.or(has_state.then_some(call.span));
    } else {
        // A record that was found is removed by its own key, or through its own object.
        let may_be_of_record = verb.is_some() || row.is_some_and(|it| !it.is_cache);
        callback.removes_state |= has_state || may_be_of_record;
    }
}

/// What the statement does that is given to the call, or from which its receiver was prepared.
fn verb_of(call: &Call) -> Option<Role> {
    let given = call.args.values().chain(call.callee.chain().flat_map(|it| it.args.values()));
    given.map(|it| it.content().sketch().to_lowercase()).find_map(|text| {
        match text.split_whitespace().next()? {
            "select" => Some(Role::Find),
            "delete" | "update" | "with" => Some(Role::Change),
            _ => None,
        }
    })
}
