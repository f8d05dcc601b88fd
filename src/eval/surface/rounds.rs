//! Traces a server's handlers in two rounds. The second starts from what the first left in shared
//! state, which shows flows from one call to another, and a list that changes after a call.

use rustc_hash::{FxHashMap, FxHashSet};

use super::tracing::Footprint;
use crate::eval::domain::{Changes, Choice, ObjId, PathFacts, Value};
use crate::eval::machine::Machine;
use crate::eval::sinks::sorted;
use crate::facts::{EffectKind, Item, ItemKind, Origin, Text};
use crate::ir::Name;

const MAX_ENTRIES: usize = 20_000;
const MAX_WRITERS: usize = 256;
const SECOND_ROUND_STEPS: u64 = 250_000;
const COSTLY_HANDLER_STEPS: u64 = 2_000;

/// A field of a shared object. An empty name stands for whatever is added to it.
type Key = (ObjId, Name);

impl Machine<'_> {
    pub fn trace_server(&mut self, server: usize) -> Vec<Item> {
        let (mut items, mut footprints) = (Vec::new(), Vec::new());
        // A handler can register more.
        while items.len() < MAX_ENTRIES
            && let Some(entry) = self.registry.servers[server].entries.get(items.len()).cloned()
        {
            let (item, footprint) = self.trace_entry(&entry);
            items.push(item);
            footprints.push(footprint);
        }
        let written: Vec<_> = footprints.iter().map(|it| self.written_keys(&it.changes)).collect();
        if written.iter().all(FxHashSet::is_empty) {
            return items;
        }
        let checkpoint = self.heap.open();
        self.assume_earlier_calls(&footprints);
        let total_before = self.budget.total;
        for at in self.affected_handlers(&items, &footprints, &written) {
            if total_before - self.budget.total >= SECOND_ROUND_STEPS {
                self.registry.order_unchecked.extend(items[at].handler);
                break;
            }
            let entry = self.registry.servers[server].entries[at].clone();
            add_round(&mut items[at], self.trace_entry(&entry).0);
        }
        self.note_later_listing(server, &mut items);
        self.heap.rewind(checkpoint);
        self.heap.close(checkpoint);
        items
    }

    /// Makes shared state what it is after any one call, or after none.
    fn assume_earlier_calls(&mut self, footprints: &[Footprint]) {
        let after_call =
            PathFacts::choosing(Choice::Setting(Origin::EarlierCall, "%earlier call".into()));
        let untouched = Changes::new();
        let changed = footprints.iter().map(|it| &it.changes).filter(|it| !it.is_empty());
        let changed: Vec<_> =
            changed.take(MAX_WRITERS).map(|it| self.with_counters_unknown(it)).collect();
        let paths: Vec<_> = std::iter::once((&untouched, PathFacts::default()))
            .chain(changed.iter().map(|changes| (changes, after_call.clone())))
            .collect();
        self.heap.apply(&paths);
    }

    /// The handlers that read what others wrote. State that most of them read is the server's
    /// bookkeeping, so those that read rarer state come first, in case the budget runs out.
    fn affected_handlers(
        &self,
        items: &[Item],
        footprints: &[Footprint],
        written: &[FxHashSet<Key>],
    ) -> Vec<usize> {
        let mut readers: FxHashMap<&Key, usize> =
            written.iter().flatten().map(|key| (key, 0)).collect();
        for key in footprints.iter().flat_map(|footprint| &footprint.reads) {
            readers.entry(key).and_modify(|count| *count += 1);
        }
        let holds_input = |(id, key): &&Key| {
            let value = self.heap[*id].fields.get(key).cloned().unwrap_or(Value::Obj(*id));
            self.heap.inputs_in([&value]).iter().any(|input| input.node.origin.is_argument())
        };
        let holding_input: FxHashSet<&Key> = readers.keys().copied().filter(holds_input).collect();
        let fewest_readers = |at: usize| {
            // A costly handler that already acts was not waiting for another to prepare it.
            let acts = items[at].effects.iter().any(|effect| effect.kind != EffectKind::Log);
            let is_costly = footprints[at].steps > COSTLY_HANDLER_STEPS * if acts { 1 } else { 3 };
            // What a handler sets up for itself, such as a client, it has seen already.
            let read = footprints[at].reads.iter().filter(|key| !written[at].contains(key));
            let read = read.filter(|key| !is_costly || holding_input.contains(key));
            read.filter_map(|key| readers.get(key)).min()
        };
        let mut affected: Vec<_> =
            (0..items.len()).filter_map(|at| Some((fewest_readers(at)?, at))).collect();
        affected.sort_unstable();
        affected.into_iter().map(|(_, at)| at).collect()
    }

    /// A number that one call changes can be anything after several.
    fn with_counters_unknown(&self, changes: &Changes) -> Changes {
        let mut changes = changes.clone();
        for (id, after) in &mut changes {
            for (key, old) in &self.heap[*id].fields {
                let new = after.fields.get(key);
                if matches!((old, new), (Value::Num(old), Some(Value::Num(new))) if old != new) {
                    let counted = Value::from_origins(vec![Origin::EarlierCall]);
                    std::rc::Rc::make_mut(after).fields.insert(key.clone(), counted);
                }
            }
        }
        changes
    }

    fn written_keys(&self, changes: &Changes) -> FxHashSet<Key> {
        let mut keys = FxHashSet::default();
        for (id, after) in changes {
            let before = &self.heap[*id];
            for (key, _) in after
                .fields
                .iter()
                .filter(|(key, value)| !before.fields.get(key).is_some_and(|old| old.same(value)))
            {
                keys.insert((
                    *id,
                    if before.fields.contains_key(key) { key.clone() } else { "".into() },
                ));
            }
            keys.extend((after.elements.len() != before.elements.len()).then(|| (*id, "".into())));
        }
        keys
    }

    /// What the model is told once other calls have been made.
    fn note_later_listing(&mut self, server: usize, items: &mut Vec<Item>) {
        let descriptions = items.iter().filter_map(|item| item.description.as_ref());
        let listed: FxHashSet<String> =
            descriptions.flat_map(Text::forms).map(|it| it.value.trim().to_owned()).collect();
        for (later, _) in self.listed_entries(server) {
            let is_it =
                |item: &&mut Item| (item.kind, &item.name) == (later.item.kind, &later.item.name);
            match items.iter_mut().find(is_it) {
                Some(item) if item.unlisted => {
                    *item = Item {
                        description: later.item.description,
                        params: later.item.params,
                        listed_when: vec![Origin::EarlierCall],
                        unlisted: false,
                        ..item.clone()
                    }
                }
                Some(item) => note_change(item, later.item.description, &listed),
                None if !later.item.name.contains(Text::HOLE) => items.push(Item {
                    listed_when: vec![Origin::EarlierCall],
                    ..self.trace_entry(&later).0
                }),
                None => {}
            }
        }
        for (item, entry) in items.iter_mut().zip(self.registry.servers[server].entries.clone()) {
            let function =
                entry.handler.as_ref().and_then(|handler| self.unwrapped(&handler.function));
            let doc = function
                .and_then(|function| self.heap[function.properties].fields.get("__doc__").cloned());
            if let Some(doc @ Value::Union(_)) = doc.filter(|_| item.kind == ItemKind::Tool) {
                note_change(item, self.text(&doc, item.span), &FxHashSet::default());
            }
        }
    }
}

/// A long list that changes is joined, so that each name seems to have the others' descriptions.
/// `listed` holds those, and they are no change.
fn note_change(item: &mut Item, later: Option<Text>, listed: &FxHashSet<String>) {
    let (Some(first), Some(later)) = (&mut item.description, later) else { return };
    let known: Vec<String> =
        first.forms().iter().map(|form| form.value.trim().to_owned()).collect();
    let mut new: Vec<_> = later
        .forms()
        .into_iter()
        .filter(|form| !known.contains(&form.value.trim().to_owned()))
        .map(|form| Text { variants: Vec::new(), ..form.clone() })
        .collect();
    let is_listed = |form: &Text| listed.contains(form.value.trim());
    let is_joined = new.iter().filter(|form| is_listed(form)).count() > 1;
    if is_joined && !item.listed_when.contains(&Origin::EarlierCall) {
        item.listed_when.push(Origin::EarlierCall);
    }
    new.retain(|form| !is_joined || !is_listed(form));
    if !new.is_empty() || !is_joined && later.origins.contains(&Origin::EarlierCall) {
        first.variants.extend(new);
        first.origins.push(Origin::EarlierCall);
    }
}

/// The first round's results stand; the second only adds to them.
pub(super) fn add_round(first: &mut Item, second: Item) {
    for flow in second.flows {
        if !first.flows.iter().any(|known| {
            (known.hazard, known.sink, &known.source) == (flow.hazard, flow.sink, &flow.source)
        }) {
            first.flows.push(flow);
        }
    }
    let effects: Vec<_> = second
        .effects
        .into_iter()
        .filter(|effect| !first.effects.iter().any(|known| known.span == effect.span))
        .collect();
    first.effects.extend(effects);
    let texts: Vec<_> = second
        .result_texts
        .into_iter()
        .filter(|text| !first.result_texts.iter().any(|known| known.value == text.value))
        .collect();
    first.result_texts.extend(texts);
    first.result_origins = sorted([&first.result_origins[..], &second.result_origins].concat());
    let params: Vec<_> =
        second.used_params.into_iter().filter(|name| !first.used_params.contains(name)).collect();
    first.used_params.extend(params);
    let handoffs: Vec<_> =
        second.handoffs.into_iter().filter(|it| !first.handoffs.contains(it)).collect();
    first.handoffs.extend(handoffs);
    first.losses.extend(second.losses);
    first.losses.sort();
    first.losses.dedup();
    first.coverage.functions.extend(second.coverage.functions);
    first.coverage.sinks.extend(second.coverage.sinks);
}
