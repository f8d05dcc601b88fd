//! Puts each server together from what was registered, and says what stayed unresolved.

use std::mem::take;

use rustc_hash::FxHashSet;

use super::duplicates::{absorb, add_missing, is_built_again, without_repeats};
use super::registry::{Entry, Registry};
use super::{
    dispatchers, duplicates, gaps, inference, openapi, registration, relays, removals, rounds,
};
use crate::eval::domain::ObjId;
use crate::eval::limits;
use crate::eval::rooms::Cx;
use crate::facts::{Analysis, ItemKind, Server};
use crate::source::{FileId, Span};

/// `first` is the first object that discovery made.
pub fn finish(cx: &mut Cx, first: ObjId, analysis: &mut Analysis) {
    removals::apply(cx);
    relays::add_bridge(cx);
    adopt_stand_ins(cx);
    duplicates::mount_delegates(cx);
    let registry = &cx.host.registry;
    let roots: Vec<_> =
        (0..registry.servers.len()).filter(|it| !registry.is_mounted(*it)).collect();
    let mut servers: Vec<(usize, Server)> = Vec::new();
    for index in roots {
        gather_mounted(cx, index, index, "", 0);
        complete_surface(cx, index, first);
        // A factory may construct its server in several ways, and fill each alike.
        let entries = |index: usize| {
            cx.host.registry.servers[index].entries.iter().map(|it| (&it.item.name, it.item.span))
        };
        let file = cx.host.registry.servers[index].server.span.file;
        let is_twin = |(other, first): &&mut (usize, Server)| {
            first.span.file == file && !first.items.is_empty() && entries(*other).eq(entries(index))
        };
        if let Some((_, first)) = servers.iter_mut().find(is_twin) {
            absorb(first, take(&mut cx.host.registry.servers[index].server));
            continue;
        }
        let mut items = rounds::trace_server(cx, index);
        for (name, text, cause) in &cx.host.registry.redefined {
            let named = items.iter_mut().filter(|item| item.name == *name);
            for description in named.filter_map(|item| item.description.as_mut()) {
                description.variants.push(text.clone());
                description.origins.push(cause.clone());
            }
        }
        openapi::add_requests(cx, first, &mut items);
        for item in items.iter_mut().filter(|it| it.listed_by.is_none()) {
            item.listed_by = cx.setting_that_imports(item.span.file).map(str::to_owned);
        }
        let items = without_repeats(items);
        let server = Server { items, ..take(&mut cx.host.registry.servers[index].server) };
        match servers.iter_mut().find(|(_, first)| is_built_again(first, &server)) {
            Some((first_index, first)) => {
                absorb(first, server);
                cx.host.registry.hand_over_gaps(index, *first_index);
            }
            None => servers.push((index, server)),
        }
    }
    for (_, server) in &mut servers {
        server.relay = relays::relay_of(cx, server);
    }
    // A bare server beside others is a mock or a placeholder.
    let has_surface = |(index, server): &(usize, Server)| {
        !server.items.is_empty() || !cx.host.registry.servers[*index].runtime_tools.is_empty()
    };
    let any_surface = servers.iter().any(has_surface);
    let is_real = |(index, server): &(usize, Server)| {
        cx.host.registry.servers[*index].is_constructed
            && (server.sdk.is_some() || server.relay.is_some())
    };
    servers.retain(|it| if any_surface { has_surface(it) } else { is_real(it) });
    for (index, mut server) in servers {
        add_shared_facts(cx, &mut server);
        if server.relay.is_none() {
            analysis.gaps.extend(gaps::surface_gaps(cx, index, &server));
        }
        analysis.servers.push(server);
    }
    if !analysis.servers.is_empty() {
        analysis.gaps.extend(gaps::evaluation_gaps(cx));
    }
    analysis.loaded.extend(cx.loaded_modules().keys());
}

/// What was registered on a server of unknown origin belongs to the nearest real one.
fn adopt_stand_ins(cx: &mut Cx) {
    for index in 0..cx.host.registry.servers.len() {
        let servers = &cx.host.registry.servers;
        if servers[index].is_constructed {
            continue;
        }
        let project_of = |index: usize| cx.program().project_of(servers[index].server.span.file);
        let closeness = |&other: &usize| {
            let size = servers[other].entries.len() + servers[other].handlers.len();
            let is_root = !cx.host.registry.is_mounted(other);
            (project_of(other) == project_of(index), is_root, size, usize::MAX - other)
        };
        let real =
            (0..servers.len()).filter(|other| servers[*other].is_constructed).max_by_key(closeness);
        let Some(real) = real else { continue };
        for entry in take(&mut cx.host.registry.servers[index].entries) {
            let span = entry.item.span;
            registration::add_entry(cx, real, entry, span);
        }
        let Registry { servers, unresolved, .. } = &mut cx.host.registry;
        let Ok([stand_in, record]) = servers.get_disjoint_mut([index, real]) else { continue };
        let handlers = take(&mut stand_in.handlers);
        add_missing(&mut record.handlers, handlers, |(_, old), (_, new)| old.span == new.span);
        record.mounts.append(&mut stand_in.mounts);
        record.runtime_tools.append(&mut stand_in.runtime_tools);
        record.server.transports.append(&mut stand_in.server.transports);
        for (server, _) in unresolved.iter_mut().filter(|(server, _)| *server == index) {
            *server = real;
        }
    }
}

fn gather_mounted(cx: &mut Cx, root: usize, parent: usize, prefix: &str, depth: u32) {
    for (child, own) in cx.host.registry.servers[parent].mounts.clone() {
        if depth >= limits::MOUNT_DEPTH {
            let span = cx.host.registry.servers[child].server.span;
            cx.lose_at_limit(span, "this server is mounted too deeply for its tools to be listed");
            continue;
        }
        let prefix = format!("{prefix}{own}");
        for mut entry in cx.host.registry.servers[child].entries.clone() {
            if entry.item.kind != ItemKind::Resource {
                entry.item.name.insert_str(0, &prefix);
            }
            let span = entry.item.span;
            registration::add_entry(cx, root, entry, span);
        }
        cx.host.registry.hand_over_gaps(child, root);
        gather_mounted(cx, root, child, &prefix, depth + 1);
    }
}

fn complete_surface(cx: &mut Cx, index: usize, first: ObjId) {
    let entries = cx.host.registry.servers[index].entries.iter();
    let registered: Vec<String> = entries.map(|entry| entry.item.name.clone()).collect();
    for (entry, site) in dispatchers::listed_entries(cx, index) {
        if !registered.contains(&entry.item.name) {
            registration::add_entry(cx, index, entry, site);
        }
    }
    // A name with holes is what a sweep made of a wrapper before its callers were found.
    let entries = &mut cx.host.registry.servers[index].entries;
    let settled: FxHashSet<_> =
        entries.iter().filter(|it| it.is_named()).map(Entry::site).collect();
    entries.retain(|it| {
        it.is_named() || it.item.kind != ItemKind::Tool || !settled.contains(&it.site())
    });
    let has_tools = entries.iter().any(|entry| entry.item.kind == ItemKind::Tool);
    if !has_tools && cx.host.registry.unresolved_in(index).next().is_some() {
        inference::infer_tools(cx, index, first);
    }
    let unlisted = dispatchers::unlisted_entries(cx, index);
    cx.host.registry.servers[index].entries.extend(unlisted);
}

pub fn add_shared_facts(cx: &Cx, server: &mut Server) {
    let project = cx.program().project_of(server.span.file);
    let is_ours = |entry: Option<FileId>, span: Span| match entry {
        Some(entry) if !server.entry_points.is_empty() => server.entry_points.contains(&entry),
        _ => cx.program().project_of(span.file) == project,
    };
    let registry = &cx.host.registry;
    let loose = registry.transports.iter().filter(|(entry, it)| is_ours(*entry, it.span));
    server.transports.extend(loose.map(|(_, transport)| transport.clone()));
    server.transports.sort_by_key(|it| (it.kind, it.span, it.setting.is_some()));
    server.transports.dedup_by_key(|it| (it.kind, it.span));
    let startup = registry.startup.iter().flat_map(|(entry, effects)| {
        effects.iter().filter(|effect| is_ours(*entry, effect.span)).cloned()
    });
    server.startup = startup.collect();
    let is_alone = registry.servers.iter().filter(|record| record.is_constructed).count() <= 1;
    let effects = server.items.iter().flat_map(|item| &item.effects).map(|effect| effect.span);
    let places = effects.chain(server.items.iter().map(|item| item.span)).chain([server.span]);
    let files: Vec<_> = places.map(|span| span.file).collect();
    let is_read_here = |span: &Span| {
        is_alone
            || files.contains(&span.file)
            || !cx.program().entry_points().is_empty()
                && cx.program().project_of(span.file) == project
    };
    let read = cx.environment().iter().filter(|(_, span)| is_read_here(span));
    server.environment = read.map(|(name, span)| (name.clone(), *span)).collect();
    server.settings = cx.settings_read().filter(|it| is_read_here(&it.span)).cloned().collect();
    server.settings.sort_by_key(|setting| setting.kind);
    let calls = cx.host.startup_calls.values();
    server.startup_calls = calls.filter(|it| is_read_here(&it.span)).cloned().collect();
    server.roots_requested = registry.roots_requested.iter().copied().find(is_read_here);
}
