//! What a request does with the tables that outlive it: the keys that it stores and looks up.

use super::model::{HttpModel, Role};
use super::sessions::SessionLookup;
use crate::eval::builtins::Call;
use crate::eval::domain::{Element, ObjId, ObjectKind, Value};
use crate::eval::limits;
use crate::eval::machine::{Machine, Phase};
use crate::eval::sinks::Sighting;
use crate::exposure::{Access, Lookup, Store, names_a_user};
use crate::facts::Origin;
use crate::source::Span;

/// What one run was seen to do.
#[derive(Default)]
pub struct StateUse {
    pub(super) access: Access,
    pub(super) session_lookups: Vec<SessionLookup>,
    /// All generators give [`Origin::Random`], so their kinds are kept for the run as a whole.
    pub(super) used_weak_random: bool,
    pub(super) used_strong_random: bool,
    /// The latest test of the client's name, and the calls that led to it.
    pub(super) client_test: Vec<Span>,
    /// Where `requestState` is read, and the input that it is.
    request_state: Option<(Span, String)>,
}

impl StateUse {
    pub fn note_random(&mut self, is_strong: bool) {
        self.used_strong_random |= is_strong;
        self.used_weak_random |= !is_strong;
    }

    /// `used` are the inputs that had any use beyond being logged.
    pub fn into_access(self, used: &[Origin]) -> Access {
        let is_used = |(_, name): &(Span, String)| {
            let is_it =
                |it: &Origin| matches!(it, Origin::Argument(path) if path.starts_with(name));
            // As the key of the server's own table it is only a handle.
            used.iter().any(is_it) && !self.access.lookups.iter().any(|it| it.argument == *name)
        };
        Access { request_state: self.request_state.filter(is_used), ..self.access }
    }
}

impl Machine<'_> {
    fn is_shared_table(&self, id: ObjId) -> bool {
        id < self.reads.0
            && self.phase == Phase::Tracing
            && matches!(self.heap[id].kind, ObjectKind::Record | ObjectKind::Map)
    }

    /// Called for a key that is not constant.
    pub fn note_table_lookup(&mut self, id: ObjId, key: &Value, span: Span) {
        if self.web.is_probing() {
            return self.note_membership(&Value::Obj(id), key, span);
        } else if !self.is_shared_table(id) {
            return;
        }
        let table = self.heap[id].span;
        let Value::Input(input) = key else { return };
        let Origin::Argument(argument) = &input.node.origin else { return };
        self.summaries.spoil();
        let known = &self.observed.state.access.lookups;
        if known.len() < limits::TABLE_USES && known.iter().all(|it| it.table != table) {
            let entry = self.heap[id].fields.values().find_map(Value::as_obj);
            let has_owners =
                entry.is_some_and(|it| self.heap[it].fields.keys().any(|key| names_a_user(key)));
            let lookup = Lookup { table, span, argument: argument.clone(), has_owners };
            self.observed.state.access.lookups.push(lookup);
        }
    }

    pub fn note_table_store(&mut self, id: ObjId, key: &Value, value: &Value, span: Span) {
        if !self.is_shared_table(id) {
            return;
        }
        // A counter is a constant in any one run.
        let is_counted =
            |it: &Value| it.is_constant() && it.sketch().ends_with(|c: char| c.is_ascii_digit());
        if key.is_constant() && !is_counted(key) {
            return;
        }
        self.summaries.spoil();
        self.note_stored_redirect(value, span);
        let (table, known) = (self.heap[id].span, &self.observed.state.access.stores);
        if known.len() >= limits::TABLE_USES || known.iter().any(|it| it.table == table) {
            return;
        }
        let is_fresh =
            |it: &Origin| matches!(it, Origin::Random | Origin::Clock | Origin::EarlierCall);
        let is_minted = key.alternatives().all(is_counted) || key.origins().iter().any(is_fresh);
        let (inputs, origins) = self.heap.gather([value]);
        let store = Store {
            table,
            span,
            is_minted,
            is_guessable: is_minted && self.is_guessable(key),
            may_expire: origins.contains(&Origin::Clock),
            holds_input: !inputs.is_empty(),
        };
        self.observed.state.access.stores.push(store);
    }

    pub fn note_table_removal(&mut self, table: &Value, key: &Value) {
        self.note_checked_state(key);
        let tables = table.alternatives().filter_map(Value::as_obj);
        self.web.pruned.extend(tables.map(|id| self.heap[id].span));
    }

    /// Made only of constants, counters, the clock and a weak generator.
    pub(super) fn is_guessable(&self, value: &Value) -> bool {
        let StateUse { used_weak_random, used_strong_random, .. } = self.observed.state;
        let is_plain = |it: &Origin| match it {
            Origin::Random => used_weak_random && !used_strong_random,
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
    pub(super) fn apply_state_role(&mut self, model: &HttpModel, call: &Call) -> Option<Value> {
        match model.role {
            Role::WeakRandom => self.sight(Sighting::Random { is_strong: false }),
            Role::StrongRandom => {
                self.sight(Sighting::Random { is_strong: true });
                let buffer = self.select(model.at.as_ref(), call)?.as_obj()?;
                let bytes = Value::from_origins(vec![Origin::Random]);
                self.heap.edit(buffer).elements = vec![Element::many(bytes)];
            }
            Role::Counter if self.phase == Phase::Tracing => {
                return Some(Value::from_origins(vec![Origin::EarlierCall]));
            }
            Role::Remove => self.note_table_removal(&call.args.at(0), &call.args.at(1)),
            Role::RequestState => {
                self.summaries.spoil();
                let input = format!("({})", self.apis.name(call.callee.api));
                self.observed.state.request_state.get_or_insert((call.span, input));
            }
            Role::SealState | Role::Gate => {
                let is_on = model.at.is_none() || self.select(model.at.as_ref(), call).is_some();
                self.web.seals_state |= is_on && model.role == Role::SealState;
                self.web.has_gate |= is_on && model.role == Role::Gate;
            }
            Role::Sessions => {
                let generator = self.select(model.sessions.as_ref(), call)?;
                self.web.session_generator = Some(generator);
            }
            Role::Set => {
                let elements = self.elements(&call.args.at(0));
                let list = self.list(elements);
                return Some(self.unordered(list));
            }
            Role::Shuffle if self.phase == Phase::Listing => {
                self.web.order.shuffled = Some(call.span)
            }
            _ => {}
        }
        None
    }
}
