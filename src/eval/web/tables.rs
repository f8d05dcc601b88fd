//! What a request does with the tables that outlive it: the keys that it stores and looks up.

use std::rc::Rc;

use super::sessions::SessionLookup;
use super::{oauth, sessions};
use crate::eval::domain::{Element, ObjId, ObjectKind, Value};
use crate::eval::interp::{Event, Log, Phase};
use crate::eval::natives::{Call, select};
use crate::eval::rooms::Cx;
use crate::facts::Origin;
use crate::facts::exposure::{Access, Lookup, Store, names_a_user};
use crate::models::{HttpModel, Role};
use crate::source::Span;

/// What one run was seen to do.
#[derive(Default)]
pub struct StateUse {
    pub(super) access: Access,
    pub(super) session_lookups: Vec<SessionLookup>,

    /// The latest test of the client's name, and the calls that led to it.
    pub(super) client_test: Vec<Span>,
    /// Where `requestState` is read, and the input that it is.
    request_state: Option<(Span, String)>,
}

impl StateUse {
    pub fn into_access(self, log: &Log) -> Access {
        let is_used = |(_, name): &(Span, String)| {
            let is_it =
                |it: &Origin| matches!(it, Origin::Argument(path) if path.starts_with(name));
            // As the key of the server's own table it is only a handle.
            log.used.iter().any(is_it) && !log.lookups.iter().any(|it| it.argument == *name)
        };
        let (lookups, stores) = (log.lookups.clone(), log.stores.clone());
        Access { request_state: self.request_state.filter(is_used), lookups, stores, ..self.access }
    }
}

fn is_shared_table(cx: &Cx, id: ObjId) -> bool {
    id < cx.first_of_run()
        && cx.phase() == Phase::Tracing
        && matches!(cx.heap()[id].kind, ObjectKind::Record | ObjectKind::Map)
}

/// Called for a key that is not constant.
pub fn note_table_lookup(cx: &mut Cx, id: ObjId, key: &Value, span: Span) {
    if cx.host.web.is_probing() {
        return sessions::note_membership(cx, &Value::Obj(id), key, span);
    } else if !is_shared_table(cx, id) {
        return;
    }
    let table = cx.heap()[id].span;
    let Value::Input(input) = key else { return };
    let Origin::Argument(argument) = &input.node.origin else { return };
    let entry = cx.heap()[id].fields.values().find_map(Value::as_obj);
    let has_owners =
        entry.is_some_and(|it| cx.heap()[it].fields.keys().any(|key| names_a_user(key)));
    cx.emit(Event::Lookup(Rc::new(Lookup { table, span, argument: argument.clone(), has_owners })));
}

pub fn note_table_store(cx: &mut Cx, id: ObjId, key: &Value, value: &Value, span: Span) {
    if !is_shared_table(cx, id) {
        return;
    }
    // A counter is a constant in any one run.
    let is_counted =
        |it: &Value| it.is_constant() && it.sketch().ends_with(|c: char| c.is_ascii_digit());
    if key.is_constant() && !is_counted(key) {
        return;
    }
    oauth::note_stored_redirect(cx, value, span);
    let table = cx.heap()[id].span;
    let is_fresh = |it: &Origin| matches!(it, Origin::Random | Origin::Clock | Origin::EarlierCall);
    let is_minted = key.alternatives().all(is_counted) || key.origins().iter().any(is_fresh);
    let (inputs, origins) = cx.heap().gather([value]);
    let store = Store {
        table,
        span,
        is_minted,
        is_guessable: is_minted && is_guessable_with(key, true),
        may_expire: origins.contains(&Origin::Clock),
        holds_input: !inputs.is_empty(),
    };
    cx.emit(Event::Store(Rc::new(store), !is_guessable_with(key, false)));
}

pub fn note_table_removal(cx: &mut Cx, table: &Value, key: &Value) {
    if let Some(callback) = oauth::note_checked_state(cx, key) {
        callback.removes_state = true;
    }
    let tables = table.alternatives().filter_map(Value::as_obj);
    let made_at: Vec<Span> = tables.map(|id| cx.heap()[id].span).collect();
    cx.host.web.pruned.extend(made_at);
}

/// Made only of constants, counters, the clock and a weak generator.
pub fn is_guessable(cx: &Cx, value: &Value) -> bool {
    is_guessable_with(value, cx.log().draws_weakly())
}

fn is_guessable_with(value: &Value, draws_weakly: bool) -> bool {
    let is_plain = |it: &Origin| match it {
        Origin::Random => draws_weakly,
        other => matches!(other, Origin::Clock | Origin::EarlierCall),
    };
    let mut is_guessable = true;
    value.visit_leaves(&mut |leaf| {
        let origins = leaf.origins();
        is_guessable &= matches!(leaf, Value::Str(_) | Value::Num(_))
            || !origins.is_empty() && origins.iter().all(is_plain);
    });
    is_guessable
}

/// The roles of calls that make, protect or end state. `Some` when this is the call's result.
pub fn apply_state_role(cx: &mut Cx, model: &HttpModel, call: &Call) -> Option<Value> {
    match model.role {
        Role::WeakRandom => cx.emit(Event::Random { is_strong: false }),
        Role::StrongRandom => {
            cx.emit(Event::Random { is_strong: true });
            let buffer = select(cx, &model.at, call)?.as_obj()?;
            let bytes = Value::from_origins(vec![Origin::Random]);
            cx.heap_mut().edit(buffer).elements = vec![Element::many(bytes)];
        }
        Role::Counter if cx.phase() == Phase::Tracing => {
            return Some(Value::from_origins(vec![Origin::EarlierCall]));
        }
        Role::Remove => note_table_removal(cx, &call.args.at(0), &call.args.at(1)),
        Role::RequestState => {
            cx.prevent_reuse();
            let input = format!("({})", cx.name_of(call.callee));
            cx.host.web.state.request_state.get_or_insert((call.span, input));
        }
        Role::SealState | Role::Gate => {
            let is_on = model.at.is_none() || select(cx, &model.at, call).is_some();
            cx.host.web.seals_state |= is_on && model.role == Role::SealState;
            cx.host.web.has_gate |= is_on && model.role == Role::Gate;
        }
        Role::Sessions => {
            let generator = select(cx, &model.sessions, call)?;
            cx.host.web.session_generator = Some(generator);
        }
        Role::Set => {
            let elements = cx.elements(&call.args.at(0));
            let list = cx.list(elements);
            return Some(cx.unordered(list));
        }
        Role::Shuffle if cx.phase() == Phase::Listing => {
            cx.host.web.order.shuffled = Some(call.span)
        }
        _ => {}
    }
    None
}
