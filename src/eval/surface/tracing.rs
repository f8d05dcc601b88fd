//! Runs each handler on tainted input, from the state that start-up left.

use rustc_hash::FxHashSet;

use super::dispatchers::serving_method;
use super::handlers::Request;
use super::registry::Entry;
use crate::eval::domain::{CensusTaker, Changes, Choice, Moment, ObjId, PathFacts, Value};
use crate::eval::machine::{Machine, Phase};
use crate::eval::sinks::{Observed, sorted};
use crate::facts::{EffectKind, Item, ItemKind, Origin};
use crate::ir::Name;

const HANDLER_STEPS: u64 = 1_000_000;
const SECOND_ROUND_STEPS: u64 = 250_000;
const COSTLY_HANDLER_STEPS: u64 = 2_000;
/// After this many runs that skipped a call wrongly, a handler is traced in full.
const SKIPPING_ATTEMPTS: u32 = 3;

/// The shared state that a handler read and wrote.
#[derive(Default)]
pub struct Footprint {
    reads: FxHashSet<(ObjId, Name)>,
    changes: Changes,
    steps: u64,
}

impl<'p> Machine<'p> {
    /// Runs under a budget of its own, out of what is left for the whole target. A panic ends only this run.
    pub(super) fn budgeted(&mut self, steps: u64, run: impl FnOnce(&mut Self)) {
        let granted = steps.min(self.budget.total / 4).max(self.budget.total.min(20_000));
        (self.budget.steps, self.budget.nesting, self.budget.loops) = (granted, 0, 0);
        self.memo.start_run();
        self.summaries.start_run();
        crate::eval::domain::work::reset();
        let scope = self.scope;
        if std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| run(self))).is_err() {
            self.budget.exhausted_at =
                self.frames.last().map(|frame| frame.site).or(Some(Default::default()));
            (self.frames, self.junctions, self.tries) = Default::default();
            (self.scope, self.collecting) = (scope, None);
        }
        self.budget.total =
            self.budget.total.saturating_sub(granted - self.budget.steps.min(granted));
        self.registry.exhausted.extend(self.budget.exhausted_at.take());
    }

    /// Runs a request, and then undoes what it wrote.
    pub fn isolated(&mut self, phase: Phase, run: impl FnOnce(&mut Self)) -> (Observed, Footprint) {
        self.inputs.start_run();
        self.heap.start_request();
        self.facts = PathFacts::default();
        self.reads = (self.heap.next_id(), FxHashSet::default());
        (self.phase, self.heap.is_serving) = (phase, phase == Phase::Tracing);
        let environment = std::mem::take(&mut self.observed.environment);
        self.observed = Observed { environment, ..Observed::default() };
        let checkpoint = self.heap.open();
        let total = self.budget.total;
        self.budgeted(HANDLER_STEPS, run);
        let steps = total - self.budget.total;
        let changes = self.heap.changes(checkpoint);
        self.heap.rewind(checkpoint);
        self.heap.close(checkpoint);
        (self.phase, self.heap.is_serving) = (Phase::Discovering, false);
        self.settled.clear();
        let environment = std::mem::take(&mut self.observed.environment);
        let observed =
            std::mem::replace(&mut self.observed, Observed { environment, ..Observed::default() });
        (observed, Footprint { reads: std::mem::take(&mut self.reads.1), changes, steps })
    }

    fn trace_entry(&mut self, entry: &Entry<'p>) -> (Item, Footprint) {
        let mut attempts = 0;
        loop {
            let exhausted = self.registry.exhausted.len();
            self.skipping.start_run(attempts < SKIPPING_ATTEMPTS);
            let traced = self.trace_once(entry);
            let was_wrong = self.skipping.was_wrong;
            self.skipping.start_run(false);
            if !was_wrong {
                return traced;
            }
            self.registry.exhausted.truncate(exhausted);
            attempts += 1;
        }
    }

    fn trace_once(&mut self, entry: &Entry<'p>) -> (Item, Footprint) {
        let mut item = entry.item.clone();
        let Some(handler) = &entry.handler else { return (item, Footprint::default()) };
        let fixed_uri =
            entry.item.uri.as_deref().filter(|uri| !uri.contains(['{', crate::facts::Text::HOLE]));
        let request = Request {
            method: serving_method(item.kind),
            kind: item.kind,
            name: &entry.item.name,
            fixed_uri,
            schema: entry.schema.as_deref(),
        };
        let lasting = self.kept_outside_the_heap();
        let (observed, footprint) = self.isolated(Phase::Tracing, |machine| {
            let start = machine.heap.open();
            let result = machine.invoke(handler, &request);
            machine.run_queued(start);
            machine.heap.close(start);
            let Ok(result) = result else { return };
            item.result_texts = machine.texts_in(&result, item.handler.unwrap_or(item.span));
            let mut parts = vec![result.clone()];
            machine.visit_terms(&result, &mut parts);
            let (inputs, mut origins) = machine.heap.gather(&parts);
            inputs.iter().for_each(|input| machine.touch(input));
            origins.extend(inputs.iter().map(|input| input.node.origin.clone()));
            item.result_origins = sorted(origins);
        });
        if !handler.function.is_callable() {
            item.handler = None;
        }
        item.access = observed.state.into_access(&observed.used);
        item.result_texts.extend(observed.errors);
        (item.flows, item.effects) = (observed.flows, observed.effects);
        let stored = self.heap.inputs_in(footprint.changes.iter().flat_map(|(_, object)| {
            object.fields.values().chain(object.elements.iter().map(|element| &element.value))
        }));
        let used =
            observed.used.into_iter().chain(stored.iter().map(|input| input.node.origin.clone()));
        let used: Vec<String> = used
            .filter_map(
                |origin| if let Origin::Argument(path) = origin { Some(path) } else { None },
            )
            .collect();
        let is_used = |name: &String| {
            used.iter().any(|path| path.is_empty() || path.split('.').next() == Some(name))
        };
        item.used_params =
            item.params.iter().map(|param| param.name.clone()).filter(is_used).collect();
        if lasting == self.kept_outside_the_heap() {
            self.free_garbage(&footprint.changes);
        }
        (item, footprint)
    }

    /// Grows when a run leaves something that may refer to its objects.
    fn kept_outside_the_heap(&self) -> usize {
        let registry = &self.registry;
        self.lasting_things()
            + self.classes.all.len()
            + self.modules.asides
            + registry.additions as usize
            + registry.deferred.len()
            + self.options.len()
    }

    /// Of the objects that the latest request made, only those in shared state are used again.
    fn free_garbage(&mut self, changes: &Changes) {
        let start = Moment { next_object: self.reads.0, ..self.moment() };
        let mut census = CensusTaker::new(&self.heap, start, usize::MAX);
        changes.iter().for_each(|(id, after)| census.contents(after, &self.heap[*id]));
        if let Some(census) = census.finish() {
            self.heap.free(start.next_object, &census);
        }
    }

    /// The arguments of the library calls that a result is wrapped in.
    fn visit_terms(&self, value: &Value, found: &mut Vec<Value>) {
        for value in value.alternatives().take(if found.len() < 64 { 16 } else { 0 }) {
            let inner: Vec<Value> = match value {
                Value::Tuple(values) => values.to_vec(),
                Value::Lib(lib) if self.apis.module_name(lib.api).contains("mcp") => {
                    lib.args.values().cloned().collect()
                }
                _ => continue,
            };
            found.extend(inner.iter().cloned());
            inner.iter().for_each(|value| self.visit_terms(value, found));
        }
    }

    /// Traces every entry of a server. State that one handler writes and another reads gets one
    /// more round, which also shows a list that changes after a call.
    pub fn trace_server(&mut self, server: usize) -> Vec<Item> {
        let mut traced: Vec<(Item, Footprint)> = Vec::new();
        // A handler can register more.
        while let Some(entry) = self.registry.servers[server]
            .entries
            .get(traced.len())
            .cloned()
            .filter(|_| traced.len() < 20_000)
        {
            traced.push(self.trace_entry(&entry));
        }
        let written: Vec<FxHashSet<(ObjId, Name)>> =
            traced.iter().map(|(_, footprint)| self.written_keys(&footprint.changes)).collect();
        let mut writers: rustc_hash::FxHashMap<&(ObjId, Name), usize> = Default::default();
        written.iter().flatten().for_each(|key| *writers.entry(key).or_default() += 1);
        if writers.is_empty() {
            return traced.into_iter().map(|(item, _)| item).collect();
        }
        let checkpoint = self.heap.open();
        let after_call =
            PathFacts::choosing(Choice::Setting(Origin::EarlierCall, "%earlier call".into()));
        let untouched = Changes::new();
        let changed = traced
            .iter()
            .map(|(_, footprint)| &footprint.changes)
            .filter(|changes| !changes.is_empty());
        let changed: Vec<_> = changed.take(256).map(|it| self.with_counters_unknown(it)).collect();
        let paths: Vec<_> = std::iter::once((&untouched, PathFacts::default()))
            .chain(changed.iter().map(|changes| (changes, after_call.clone())))
            .collect();
        self.heap.apply(&paths);
        let holds_input = |(id, key): &&(ObjId, Name)| {
            let value = self.heap[*id].fields.get(key).cloned().unwrap_or(Value::Obj(*id));
            self.heap.inputs_in([&value]).iter().any(|input| input.node.origin.is_argument())
        };
        let holding_input: FxHashSet<_> = writers.keys().copied().filter(holds_input).collect();
        let (mut items, mut cut_at, total_before) = (Vec::new(), None, self.budget.total);
        for (at, ((first, footprint), own)) in traced.iter().zip(&written).enumerate() {
            // What a handler sets up for itself, such as a client, it has seen already.
            let mut read = footprint
                .reads
                .iter()
                .filter(|key| writers.contains_key(key) && !own.contains(key));
            // A costly handler that already acts was not waiting for another to prepare it.
            let acts = first.effects.iter().any(|effect| effect.kind != EffectKind::Log);
            let is_affected =
                match footprint.steps > COSTLY_HANDLER_STEPS * if acts { 1 } else { 3 } {
                    true => read.any(|key| holding_input.contains(key)),
                    false => read.next().is_some(),
                };
            let entry = self.registry.servers[server].entries[at].clone();
            let is_afforded = total_before - self.budget.total < SECOND_ROUND_STEPS;
            if is_affected && !is_afforded {
                cut_at = cut_at.or(first.handler);
            }
            items.push(match is_affected && is_afforded {
                true => merged(first.clone(), self.trace_entry(&entry).0),
                false => first.clone(),
            });
        }
        self.registry.order_unchecked.extend(cut_at);
        self.note_later_listing(server, &mut items);
        self.heap.rewind(checkpoint);
        self.heap.close(checkpoint);
        items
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

    fn written_keys(&self, changes: &Changes) -> FxHashSet<(ObjId, Name)> {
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
                Some(item) => note_change(item, later.item.description),
                None if !later.item.name.contains(crate::facts::Text::HOLE) => items.push(Item {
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
                note_change(item, self.text(&doc, item.span));
            }
        }
    }
}

fn note_change(item: &mut Item, later: Option<crate::facts::Text>) {
    let (Some(first), Some(later)) = (&mut item.description, later) else { return };
    let known: Vec<String> =
        first.forms().iter().map(|form| form.value.trim().to_owned()).collect();
    let new: Vec<_> = later
        .forms()
        .into_iter()
        .filter(|form| !known.contains(&form.value.trim().to_owned()))
        .map(|form| crate::facts::Text { variants: Vec::new(), ..form.clone() })
        .collect();
    if !new.is_empty() || later.origins.contains(&Origin::EarlierCall) {
        first.variants.extend(new);
        first.origins.push(Origin::EarlierCall);
    }
}

/// The first round's results stand; the second only adds to them.
fn merged(mut first: Item, second: Item) -> Item {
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
    first.result_origins = sorted([first.result_origins, second.result_origins].concat());
    let params: Vec<_> =
        second.used_params.into_iter().filter(|name| !first.used_params.contains(name)).collect();
    first.used_params.extend(params);
    first
}
