//! Tools that start-up takes away again. A tool that is dropped is not reviewed, so one goes only
//! if every path removes it before the server can serve.

use super::registry::{Entry, Registry};
use crate::eval::domain::{ObjId, Value};
use crate::eval::interp::Phase;
use crate::eval::natives::Call;
use crate::eval::rooms::Cx;
use crate::facts::{Item, ItemKind};
use crate::source::Span;

pub struct Removal {
    name: String,
    span: Span,
    /// The server's state. A field of it marks the removal, so a path without that leaves a union.
    state: ObjId,
}

impl Removal {
    pub fn is_of(&self, item: &Item) -> bool {
        (item.kind, &item.name, item.span) == (ItemKind::Tool, &self.name, self.span)
    }

    fn mark(&self) -> String {
        format!("%removed {} {}", self.span.start, self.name)
    }
}

pub fn note(cx: &mut Cx, names: &Value, call: &Call) {
    cx.prevent_reuse();
    let registry = &cx.host.registry;
    // What a registration gave back does not know its server.
    let only = registry.by_state.keys().copied().filter(|_| registry.by_state.len() == 1);
    let mut states = call
        .callee
        .chain()
        .filter_map(|it| it.state)
        .chain(only.filter(|_| call.args.get(0).is_none()));
    let Some((state, &server)) = states.find_map(|it| Some((it, registry.by_state.get(&it)?)))
    else {
        return;
    };
    if !is_before_serving(cx, server, call.span) {
        return;
    }
    let names = match cx.is_list(names) {
        true => {
            cx.elements(names).into_iter().filter(|it| it.is_sure()).map(|it| it.value).collect()
        }
        false => vec![names.clone()],
    };
    let tools = cx.host.registry.servers[server].items_of(ItemKind::Tool);
    let named = tools.filter(|tool| names.iter().any(|it| it.as_str() == Some(&tool.name)));
    let removals = named.map(|tool| Removal { name: tool.name.clone(), span: tool.span, state });
    for removal in Vec::from_iter(removals) {
        cx.heap_mut().set_field(state, &*removal.mark(), Value::Bool(true));
        cx.host.registry.servers[server].removals.push(removal);
    }
}

/// Entry points share one evaluation, so what only one of several does must not count for all.
fn is_before_serving(cx: &Cx, server: usize, call: Span) -> bool {
    let (registry, entry_points) = (&cx.host.registry, cx.program().entry_points());
    let server = &registry.servers[server].server;
    let is_on_every_way = match entry_points.first() {
        Some(first) if entry_points.iter().all(|it| it == first) => cx.main_file() == Some(first.0),
        Some(_) => call.file == server.span.file && cx.frames().is_empty(),
        None => call.file == server.span.file,
    };
    // Only the function that makes the server is known to be awaited before it serves.
    let may_wait = cx.frames().iter().map(|it| &it.function.code).any(|code| {
        let Span { file, start, end } = code.span;
        code.is_async && !(file == server.span.file && (start..end).contains(&server.span.start))
    });
    is_on_every_way
        && !may_wait
        && registry.tasks_running == 0
        && cx.phase() == Phase::Discovering
        && !cx.is_sweeping()
        && server.transports.is_empty()
        && registry.transports.is_empty()
}

/// Once start-up is over.
pub fn apply(cx: &mut Cx) {
    for server in 0..cx.host.registry.servers.len() {
        let mut removals = std::mem::take(&mut cx.host.registry.servers[server].removals);
        removals
            .retain(|it| matches!(cx.heap().field(it.state, &it.mark()), Some(Value::Bool(true))));
        let Registry { servers, removed, .. } = &mut cx.host.registry;
        let is_removed = |entry: &mut Entry| removals.iter().any(|it| it.is_of(&entry.item));
        removed.extend(
            servers[server].entries.extract_if(.., is_removed).flat_map(|it| it.item.handler),
        );
    }
}
