//! Traces a server's handlers in rounds. Each starts from what the earlier ones left in shared state,
//! so that what any handler writes is a constant in none.

use rustc_hash::{FxHashMap, FxHashSet};

use super::duplicates::{add_round, is_same_flow};
use super::relisting::note_later_listing;
use super::selection::{Selection, Usage, note_dependences};
use super::writes::{Key, Write, assume_earlier_calls, written_keys};
use super::{carry, estimates, later, tracing};
use crate::eval::domain::{Changes, ObjId};
use crate::eval::interp::{Footprint, Growth};
use crate::eval::rooms::Cx;
use crate::eval::{limits, natives};
use crate::facts::{Effect, EffectKind, Flow, Item, Loss, Text};
use crate::source::Span;

pub fn trace_server(cx: &mut Cx, server: usize) -> Vec<Item> {
    later::survey_workers(cx, server);
    let (mut items, mut footprints, first) = (Vec::new(), Vec::new(), cx.heap().next_id());
    let mut selection = Selection::of(cx, server);
    // A handler can register more.
    while items.len() < limits::ENTRIES
        && cx.host.registry.traced.has_room(cx.program(), limits::FACT_BYTES.1)
        && let Some(entry) = cx.host.registry.servers[server].entries.get(items.len()).cloned()
    {
        let (item, footprint) = selection.trace(cx, items.len(), &entry);
        cx.host.registry.traced.add(&item);
        items.push(item);
        footprints.push(footprint);
    }
    let first_left_out =
        cx.host.registry.servers[server].entries.get(items.len()).map(|it| it.item.span);
    cx.omissions_mut().cuts.extend(first_left_out);
    if cx.host.trial.is_some() {
        selection.prepare_rounds(cx, server, &items, &mut footprints);
    }
    let mut usages: Vec<_> = items.iter().map(|_| Usage::default()).collect();
    if footprints.iter().any(|it| !it.changes.is_empty()) {
        let checkpoint = cx.heap_mut().open();
        trace_again(cx, server, (&mut items, &mut footprints, &mut usages), first);
        note_later_listing(cx, server, &mut items);
        cx.heap_mut().rewind(checkpoint);
        cx.heap_mut().close(checkpoint);
    }
    let place = cx.host.registry.servers[server].server.span;
    items.iter_mut().for_each(|item| estimates::disclose(item, place));
    note_dependences(cx, server, first, (&mut items, &footprints, &usages));
    items
}

/// `first` is the first object that the handlers made.
fn trace_again(
    cx: &mut Cx,
    server: usize,
    (items, footprints, usages): (&mut [Item], &mut [Footprint], &mut [Usage]),
    first: ObjId,
) {
    let allowed = cx.raised(limits::FURTHER_ROUND_STEPS.0)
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
        for (usage, keys) in usages.iter_mut().zip(&written) {
            for (key, write) in keys.iter().filter(|it| *it.1 != Write::Held) {
                let is_first = usage.written.insert(key.clone());
                usage.follows_others |= round > 0 && is_first && *write == Write::Input;
            }
        }
        let is_news =
            |(_, written): &(&Changes, &FxHashMap<Key, Write>)| round == 0 || !written.is_empty();
        assume_earlier_calls(
            cx,
            changes.iter().zip(&written).filter(is_news).map(|it| it.0),
            first,
        );
        // How often a key's readers were traced again for nothing.
        let mut idle: FxHashMap<&Key, usize> = FxHashMap::default();
        let mut tried_sinks = FxHashSet::default();
        for (at, keys) in affected_handlers(items, footprints, &written) {
            let has_own_sink = !items[at].coverage.sinks.iter().all(|it| tried_sinks.contains(it));
            let is_tried = |(key, write): &(&Key, Write)| {
                (*write < Write::Guessed || *write == Write::Guessed && !has_own_sink)
                    && idle.get(key).is_some_and(|it| *it >= limits::READERS_TRIED)
            };
            if keys.iter().all(is_tried) {
                continue;
            }
            let left = allowed.saturating_sub(total_before - cx.steps_left());
            let steps = left.min(cx.raised(limits::RETRACE_STEPS).max(2 * footprints[at].steps));
            let entry = cx.host.registry.servers[server].entries[at].clone();
            let traced = (round < limits::FURTHER_ROUNDS && steps > 0)
                .then(|| tracing::trace_entry_within(cx, &entry, steps));
            let Some((mut item, mut footprint)) = traced.flatten() else {
                items[at].losses.push(not_traced_again(place));
                carry::note_limit(cx);
                continue;
            };
            if footprint.ran_out {
                item.losses.retain(|it| !it.blocking);
                item.losses.push(not_traced_again(place));
            }
            tried_sinks.extend(item.coverage.sinks.iter().copied());
            let deeds = |it: &Item| it.flows.len() + it.coverage.sinks.len() + it.calls.len();
            let (known, deeds_before) = (items[at].flows.len(), deeds(&items[at]));
            drop_unlocked(cx, &mut items[at].flows, &item.flows);
            add_round(&mut items[at], item);
            usages[at].follows_others |= deeds(&items[at]) > deeds_before;

            for (key, _) in keys {
                let count = idle.entry(key).or_default();
                *count = if items[at].flows.len() > known { 0 } else { *count + 1 };
            }
            footprint.reads.extend(footprints[at].reads.drain());
            footprints[at] = footprint;
        }
    }
}

/// A flow needs no setting if another call sets that variable.
fn drop_unlocked(cx: &Cx, known: &mut Vec<Flow>, later: &[Flow]) {
    known.retain(|flow| {
        !flow.setting.as_ref().is_some_and(|name| natives::is_preset(cx, name))
            || !later.iter().any(|it| it.setting.is_none() && is_same_flow(it, flow))
    });
}

/// It is placed at the server, so that all such handlers share one gap.
fn not_traced_again(server: Span) -> Loss {
    let what = "some handlers were not traced again with all that other calls store".into();
    let remedy = "Check what these tools do with state that calls share";
    Loss { span: server, what, remedy, blocking: false }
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
