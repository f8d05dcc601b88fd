//! Traces a server's handlers in rounds. Each starts from what the earlier ones left in shared state,
//! so that what any handler writes is a constant in none.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{dispatchers, later, texts, tracing};
use crate::eval::domain::{Changes, Choice, Element, ObjId, Object, PathFacts, Value};
use crate::eval::interp::{Footprint, Growth, is_guessed, sorted};
use crate::eval::limits;
use crate::eval::natives::STORED_GLOBALLY;
use crate::eval::rooms::Cx;
use crate::facts::{Effect, EffectKind, Item, ItemKind, Loss, Origin, Text};
use crate::ir::Name;
use crate::source::Span;

/// A field of a shared object. An empty name stands for whatever is added to it.
pub(super) type Key = (ObjId, Name);

pub fn trace_server(cx: &mut Cx, server: usize) -> Vec<Item> {
    later::survey_workers(cx, server);
    let (mut items, mut footprints) = (Vec::new(), Vec::new());
    // A handler can register more.
    while items.len() < limits::ENTRIES
        && let Some(entry) = cx.host.registry.servers[server].entries.get(items.len()).cloned()
    {
        let (item, footprint) = tracing::trace_entry(cx, &entry);
        items.push(item);
        footprints.push(footprint);
    }
    if let Some(span) =
        cx.host.registry.servers[server].entries.get(items.len()).map(|it| it.item.span)
    {
        cx.omissions_mut().cuts.push(span);
    }
    if footprints.iter().all(|it| it.changes.is_empty()) {
        return items;
    }
    let checkpoint = cx.heap_mut().open();
    trace_again(cx, server, &mut items, footprints);
    note_later_listing(cx, server, &mut items);
    cx.heap_mut().rewind(checkpoint);
    cx.heap_mut().close(checkpoint);
    items
}

fn trace_again(cx: &mut Cx, server: usize, items: &mut [Item], mut footprints: Vec<Footprint>) {
    let allowed = limits::FURTHER_ROUND_STEPS.0
        + limits::FURTHER_ROUND_STEPS.1 * footprints.iter().map(|it| it.steps).sum::<u64>() / 10;
    let (mut told, place) = (FxHashSet::default(), cx.host.registry.servers[server].server.span);
    let (total_before, mut lasting) = (cx.steps_left(), ObjId::FIRST);
    for round in 0..=limits::FURTHER_ROUNDS {
        let changes: Vec<Changes> =
            footprints.iter_mut().map(|it| std::mem::take(&mut it.changes)).collect();
        if round < 2 {
            lasting = cx.heap().next_id();
        }
        // Each round makes objects and constants of its own, which are like the last round's.
        let is_new =
            |(id, _): &Key, growth| *id < lasting && (round < 2 || growth == Growth::Input);
        let mut written: Vec<_> = changes.iter().map(|it| written_keys(cx, it, is_new)).collect();
        for (at, keys) in written.iter_mut().enumerate().filter(|_| round >= 2) {
            keys.retain(|key, _| told.insert((at, key.clone())));
        }
        let is_news =
            |(_, written): &(&Changes, &FxHashMap<Key, Write>)| round == 0 || !written.is_empty();
        assume_earlier_calls(cx, changes.iter().zip(&written).filter(is_news).map(|it| it.0));
        // How often a key's readers were traced again for nothing.
        let mut idle: FxHashMap<&Key, usize> = FxHashMap::default();
        let mut tried_sinks = FxHashSet::default();
        for (at, keys) in affected_handlers(items, &footprints, &written) {
            let has_own_sink = !items[at].coverage.sinks.iter().all(|it| tried_sinks.contains(it));
            let is_tried = |(key, write): &(&Key, Write)| {
                (*write < Write::Guessed || *write == Write::Guessed && !has_own_sink)
                    && idle.get(key).is_some_and(|it| *it >= limits::READERS_TRIED)
            };
            if keys.iter().all(is_tried) {
                continue;
            }
            let left = allowed.saturating_sub(total_before - cx.steps_left());
            let steps = left.min(limits::RETRACE_STEPS.max(2 * footprints[at].steps));
            let entry = cx.host.registry.servers[server].entries[at].clone();
            let traced = (round < limits::FURTHER_ROUNDS && steps > 0)
                .then(|| tracing::trace_entry_within(cx, &entry, steps));
            let Some((mut item, mut footprint)) = traced.flatten() else {
                items[at].losses.push(not_traced_again(place));
                continue;
            };
            if footprint.ran_out {
                item.losses.retain(|it| !it.blocking);
                item.losses.push(not_traced_again(place));
            }
            tried_sinks.extend(item.coverage.sinks.iter().copied());
            let known = items[at].flows.len();
            add_round(&mut items[at], item);

            for (key, _) in keys {
                let count = idle.entry(key).or_default();
                *count = if items[at].flows.len() > known { 0 } else { *count + 1 };
            }
            footprint.reads.extend(footprints[at].reads.drain());
            footprints[at] = footprint;
        }
    }
}

/// Makes shared state what it is after any one of these calls, or after none.
fn assume_earlier_calls<'c>(cx: &mut Cx, calls: impl Iterator<Item = &'c Changes>) {
    let after_call =
        PathFacts::choosing(Choice::Setting(Origin::EarlierCall, "%earlier call".into()));
    let mut versions: Vec<_> = calls.flat_map(|it| with_counters_unknown(cx, it)).collect();
    versions.sort_by_key(|(id, _)| *id);
    for of_one in versions.chunk_by(|a, b| a.0 == b.0) {
        let others: Vec<_> = of_one.iter().map(|(_, object)| (object, &after_call)).collect();
        cx.heap_mut().widen(of_one[0].0, &others);
    }
}

/// A number that one call changes can be anything after several.
fn with_counters_unknown(cx: &Cx, changes: &Changes) -> Changes {
    let mut changes = changes.clone();
    for (id, after) in &mut changes {
        for (key, old) in &cx.heap()[*id].fields {
            let new = after.fields.get(key);
            if matches!((old, new), (Value::Num(old), Some(Value::Num(new))) if old != new) {
                let counted = Value::from_origins(vec![Origin::EarlierCall]);
                std::rc::Rc::make_mut(after).fields.insert(key.clone(), counted);
            }
        }
    }
    changes
}

fn written_keys(
    cx: &Cx,
    changes: &Changes,
    is_new: impl Fn(&Key, Growth) -> bool,
) -> FxHashMap<Key, Write> {
    let mut keys = FxHashMap::default();
    for (id, after) in changes {
        let mut added =
            after.fields.keys().filter(|key| !cx.heap()[*id].fields.contains_key(key)).peekable();
        let is_library_state =
            *id != ObjId::FIRST && added.peek().is_some() && added.all(|key| key.starts_with('%'));
        for (key, growth) in grown_keys(cx, &cx.heap()[*id], after) {
            let is_plain =
                |it: &Value| it.is_constant() || matches!(it, Value::Text(_) | Value::Unknown(_));
            let write = match growth {
                _ if is_library_state || key.starts_with("%held") || key.starts_with("%stored") => {
                    Write::Held
                }
                Growth::Input if let Some(write) = argument_in(cx, after, &key) => write,
                _ if !after.fields.get(&key).is_some_and(|it| it.alternatives().all(is_plain)) => {
                    Write::SetUp
                }
                _ => Write::Data,
            };
            let key = (*id, key);
            if is_new(&key, growth) {
                keys.insert(key, write);
            }
        }
    }
    keys
}

fn argument_in(cx: &Cx, object: &Object, key: &str) -> Option<Write> {
    let values: Vec<&Value> =
        object.fields.get(key).map_or_else(|| object.values().collect(), |it| vec![it]);
    let values = || values.iter().copied();
    cx.heap().sources_in(values()).iter().find(|it| it.is_argument())?;
    let (inputs, losses) = cx.heap().inputs_and_losses(values());
    Some(if inputs.is_empty() && is_guessed(&losses) { Write::Guessed } else { Write::Input })
}

/// The fields of an object that now hold input or are no constant any more.
pub fn grown_keys(cx: &Cx, before: &Object, after: &Object) -> Vec<(Name, Growth)> {
    let sources = |it: &Object| cx.heap().sources_in(it.elements.iter().map(|it| &it.value)).len();
    let mut added = match after.elements.len() > before.elements.len() {
        true if sources(after) > sources(before) => Growth::Input,
        true if before.elements.iter().all(Element::is_sure) => Growth::Constant,
        _ => Growth::None,
    };
    let mut keys = Vec::new();
    for (at, (key, value)) in after.fields.iter().enumerate() {
        match before.fields.get_near(key, at) {
            Some(old) => {
                keys.push((key.clone(), cx.growth_of_value(old, value).max(replaced(old, value))))
            }
            None if key.starts_with(STORED_GLOBALLY) => keys.push((key.clone(), Growth::Input)),
            None => added = added.max(cx.growth_of_value(&Value::Nil, value)),
        }
    }
    keys.push((Name::default(), added));
    keys.retain(|(_, growth)| *growth != Growth::None);
    keys
}

/// What the model is told once other calls have been made.
fn note_later_listing(cx: &mut Cx, server: usize, items: &mut Vec<Item>) {
    let descriptions = items.iter().filter_map(|item| item.description.as_ref());
    let listed: FxHashSet<String> =
        descriptions.flat_map(Text::forms).map(|it| it.value.trim().to_owned()).collect();
    for (later, _) in dispatchers::listed_entries(cx, server) {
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
                ..tracing::trace_entry(cx, &later).0
            }),
            None => {}
        }
    }
    for (item, entry) in items.iter_mut().zip(cx.host.registry.servers[server].entries.clone()) {
        let function = entry.handler.as_ref().and_then(|handler| cx.unwrapped(&handler.function));
        let doc = function
            .and_then(|function| cx.heap()[function.properties].fields.get("__doc__").cloned());
        if let Some(doc @ Value::Union(_)) = doc.filter(|_| item.kind == ItemKind::Tool) {
            note_change(item, texts::text(cx, &doc, item.span), &FxHashSet::default());
        }
    }
}

/// It is placed at the server, so that all such handlers share one gap.
fn not_traced_again(server: Span) -> Loss {
    let what = "some handlers were not traced again with all that other calls store".into();
    Loss {
        span: server,
        what,
        remedy: "Check what these tools do with state that calls share",
        blocking: false,
    }
}

/// One function or object in the place of another is as much of a change as a new constant.
fn replaced(old: &Value, new: &Value) -> Growth {
    let is_single = matches!(old, Value::Func(_) | Value::Obj(_));
    if is_single && !old.same(new) { Growth::Constant } else { Growth::None }
}

/// What kind of thing a handler left in shared state.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Write {
    /// An object with no argument in it, such as a client. A handler that sets it up has seen it already.
    SetUp,
    /// Input inside a library's instance, which can come out only as an unknown.
    Held,
    /// A flag, a count or a text.
    Data,
    /// What a stand-in may have stored, though no call that was evaluated did.
    Guessed,
    Input,
}

/// The handlers that read what was written. State that most of them read is the server's
/// bookkeeping, so those that read rarer state come first, in case the budget runs out.
fn affected_handlers<'k>(
    items: &[Item],
    footprints: &[Footprint],
    written: &'k [FxHashMap<Key, Write>],
) -> Vec<(usize, Vec<(&'k Key, Write)>)> {
    let mut readers: FxHashMap<&Key, (Write, usize)> = FxHashMap::default();
    for (key, write) in written.iter().flatten() {
        let known = readers.entry(key).or_insert((*write, 0));
        known.0 = known.0.max(*write);
    }
    for key in footprints.iter().flat_map(|footprint| &footprint.reads) {
        readers.get_mut(key).into_iter().for_each(|(_, count)| *count += 1);
    }
    let keys_of = |at: usize| {
        let is_open = |it: &Effect| {
            !matches!(it.kind, EffectKind::Log | EffectKind::Stdout)
                && it.target.contains(Text::HOLE)
        };
        let matters = |key: &Key| match readers.get_key_value(key)? {
            (_, (Write::SetUp, _)) if written[at].contains_key(key) => None,
            (_, (Write::Held, _)) if !items[at].effects.iter().any(is_open) => None,
            (key, (write, _)) => Some((*key, *write)),
        };
        (at, footprints[at].reads.iter().filter_map(matters).collect::<Vec<_>>())
    };
    let mut affected: Vec<_> =
        (0..items.len()).map(keys_of).filter(|(_, keys)| !keys.is_empty()).collect();
    affected.sort_by_key(|(_, keys)| keys.iter().map(|(key, _)| readers[key].1).min());
    affected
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
    let is_listed = |form: &Text| {
        listed.contains(form.value.trim()) || form.value.lines().all(|line| listed.contains(line))
    };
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
    first.coverage.stood_in.extend(second.coverage.stood_in);
    first.coverage.cases.extend(second.coverage.cases);
}
