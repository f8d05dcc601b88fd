//! Makes one of what the source builds more than once.

use rustc_hash::FxHashMap;

use crate::eval::domain::Value;
use crate::eval::interp::sorted;
use crate::eval::rooms::Cx;
use crate::facts::{Flow, Item, Server, Text, Verdict};

/// The method by which a server's subclass takes over the calls of its tools.
const CALL_TOOL: &str = "call_tool";

/// A server that answers calls itself, and holds other servers, serves their tools.
pub fn mount_delegates(cx: &mut Cx) {
    let mut mounts = Vec::new();
    for class in &cx.classes().all {
        let Some(instance @ Value::Obj(id)) = cx.classes().examples.get(class) else {
            continue;
        };
        let Some(outer) = cx.host.registry.server_of(instance, cx.heap()) else { continue };
        if cx.inherited(*class, CALL_TOOL).is_none() {
            continue;
        }
        let held = cx.heap()[*id].fields.values();
        let held = held.filter_map(|value| cx.host.registry.server_of(value, cx.heap()));
        let is_inner = |inner: &usize| {
            *inner != outer && cx.host.registry.servers[*inner].server.transports.is_empty()
        };
        mounts.extend(held.filter(is_inner).map(|inner| (outer, inner)));
    }
    for (outer, inner) in mounts {
        cx.host.registry.servers[outer].mounts.push((inner, String::new()));
    }
}

/// Whether two constructions, such as one for each transport, give the model the same server.
pub(super) fn is_built_again(first: &Server, other: &Server) -> bool {
    let instructions = |it: &Server| it.instructions.as_ref().map(|text| text.value.clone());
    let is_same = |(one, other): (&Item, &Item)| {
        (one.kind, &one.name, one.span, one.handler)
            == (other.kind, &other.name, other.span, other.handler)
    };
    !first.items.is_empty()
        && (&first.name, first.items.len()) == (&other.name, other.items.len())
        && instructions(first) == instructions(other)
        && first.items.iter().zip(&other.items).all(is_same)
}

/// The twin may be set up differently, so what was traced in it is kept.
pub(super) fn absorb(first: &mut Server, twin: Server) {
    first.transports.extend(twin.transports);
    first.added_tools.extend(twin.added_tools);
    first.entry_points.extend(twin.entry_points);
    first.entry_points.sort_unstable();
    first.entry_points.dedup();
    for (item, again) in first.items.iter_mut().zip(twin.items) {
        merge(item, again);
    }
}

/// One name with one handler and one description is one tool, as in both arms of an `if`.
pub(super) fn without_repeats(items: Vec<Item>) -> Vec<Item> {
    let mut kept: Vec<Item> = Vec::with_capacity(items.len());
    let mut places = FxHashMap::default();
    for item in items {
        let description = item.description.as_ref().map(|text| text.value.clone());
        let key = (item.kind, item.name.clone(), item.handler, description);
        let at = *places.entry(key).or_insert(kept.len());
        match kept.get_mut(at) {
            Some(first) if item.handler.is_some() && !item.name.contains(Text::HOLE) => {
                merge(first, item)
            }
            _ => kept.push(item),
        }
    }
    kept
}

fn merge(first: &mut Item, again: Item) {
    let reads = |item: &Item| Some(item.dependence.as_ref()?.reads.clone());
    if reads(first) != reads(&again) {
        first.dependence = None;
    }
    let known: Vec<&Text> = first.texts().flat_map(Text::forms).collect();
    let is_new = |text: &&Text| known.iter().all(|it| it.value != text.value);
    let new: Vec<Text> = again.texts().flat_map(Text::forms).filter(is_new).cloned().collect();
    first.other_texts.extend(new);
    add_missing(&mut first.params, again.params.clone(), |a, b| a.name == b.name);
    // A flow that is guarded in one and open in the other is open.
    for flow in &again.flows {
        let same = first.flows.iter_mut().filter(|it| is_same_flow(it, flow));
        if let Some(known) =
            same.max_by_key(|it| openness(it)).filter(|it| openness(it) < openness(flow))
        {
            *known = flow.clone();
        }
    }
    add_round(first, again);
}

fn openness(flow: &Flow) -> (bool, bool, bool) {
    let is_guarded = matches!(flow.verdict, Verdict::Guarded(_));
    (!is_guarded, flow.verdict == Verdict::Open, flow.setting.is_none())
}

pub fn is_same_flow(one: &Flow, other: &Flow) -> bool {
    (one.hazard, one.sink, &one.source) == (other.hazard, other.sink, &other.source)
}

/// What is new may repeat itself: it is compared only with what was known before.
pub(super) fn add_missing<T>(known: &mut Vec<T>, mut more: Vec<T>, is_same: fn(&T, &T) -> bool) {
    more.retain(|new| !known.iter().any(|old| is_same(old, new)));
    known.extend(more);
}

/// The first round's results stand; the second only adds to them.
pub(super) fn add_round(first: &mut Item, second: Item) {
    for flow in second.flows {
        if !first.flows.iter().any(|known| is_same_flow(known, &flow)) {
            first.flows.push(flow);
        }
    }
    add_missing(&mut first.effects, second.effects, |a, b| a.span == b.span);
    add_missing(&mut first.result_texts, second.result_texts, |a, b| a.value == b.value);
    add_missing(&mut first.used_params, second.used_params, PartialEq::eq);
    add_missing(&mut first.handoffs, second.handoffs, PartialEq::eq);
    add_missing(&mut first.calls, second.calls, PartialEq::eq);
    first.result_origins = sorted([&first.result_origins[..], &second.result_origins].concat());
    first.losses.extend(second.losses);
    first.losses.sort();
    first.losses.dedup();
    first.coverage.functions.extend(second.coverage.functions);
    first.coverage.sinks.extend(second.coverage.sinks);
    first.coverage.stood_in.extend(second.coverage.stood_in);
    first.always_fails &= second.always_fails;
    first.coverage.exits.extend(second.coverage.exits);
    first.coverage.cases.extend(second.coverage.cases);
}
