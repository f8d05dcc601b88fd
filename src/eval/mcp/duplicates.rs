//! Makes one of what the source builds more than once.

use rustc_hash::FxHashMap;

use super::rounds::add_round;
use crate::eval::domain::Value;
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
    let known: Vec<&Text> = first.texts().flat_map(Text::forms).collect();
    let is_new = |text: &&Text| known.iter().all(|it| it.value != text.value);
    let new: Vec<Text> = again.texts().flat_map(Text::forms).filter(is_new).cloned().collect();
    first.other_texts.extend(new);
    let is_extra = |name: &str| first.params.iter().all(|it| it.name != name);
    let extra: Vec<_> = again.params.iter().filter(|it| is_extra(&it.name)).cloned().collect();
    first.params.extend(extra);
    // A flow that is guarded in one and open in the other is open.
    for flow in &again.flows {
        let same = first.flows.iter_mut().filter(|it| {
            (it.hazard, it.sink, &it.source) == (flow.hazard, flow.sink, &flow.source)
        });
        if let Some(known) =
            same.max_by_key(|it| openness(it)).filter(|it| openness(it) < openness(flow))
        {
            *known = flow.clone();
        }
    }
    add_round(first, again);
}

fn openness(flow: &Flow) -> (bool, bool, bool) {
    (
        !matches!(flow.verdict, Verdict::Guarded(_)),
        flow.verdict == Verdict::Open,
        flow.setting.is_none(),
    )
}
