//! Puts each server together from what was registered, and says what stayed unresolved.

use super::duplicates::{absorb, is_built_again, without_repeats};
use super::{dispatchers, duplicates, gaps, inference, registration, rounds};
use crate::eval::domain::ObjId;
use crate::eval::limits;
use crate::eval::rooms::Cx;
use crate::facts::{Analysis, ItemKind, Server, Text};
use crate::source::{FileId, Span};

/// `first` is the first object that discovery made.
pub fn finish(cx: &mut Cx, first: ObjId, analysis: &mut Analysis) {
    adopt_stand_ins(cx);
    duplicates::mount_delegates(cx);
    let mounted: Vec<usize> = cx
        .host
        .registry
        .servers
        .iter()
        .flat_map(|record| &record.mounts)
        .map(|(child, _)| *child)
        .collect();
    let roots: Vec<usize> =
        (0..cx.host.registry.servers.len()).filter(|index| !mounted.contains(index)).collect();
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
            absorb(first, std::mem::take(&mut cx.host.registry.servers[index].server));
            continue;
        }
        let mut items = rounds::trace_server(cx, index);
        for (name, text, cause) in &cx.host.registry.redefined {
            for description in items
                .iter_mut()
                .filter(|item| item.name == *name)
                .filter_map(|item| item.description.as_mut())
            {
                description.variants.push(text.clone());
                description.origins.push(cause.clone());
            }
        }
        let items = without_repeats(items);
        let server =
            Server { items, ..std::mem::take(&mut cx.host.registry.servers[index].server) };
        match servers.iter_mut().find(|(_, first)| is_built_again(first, &server)) {
            Some((first_index, first)) => {
                absorb(first, server);
                cx.host.registry.hand_over_gaps(index, *first_index);
            }
            None => servers.push((index, server)),
        }
    }
    // A bare server beside others is a mock or a placeholder.
    let has_surface = |(index, server): &(usize, Server)| {
        !server.items.is_empty() || !cx.host.registry.servers[*index].runtime_tools.is_empty()
    };
    let any_surface = servers.iter().any(has_surface);
    servers.retain(|entry| {
        has_surface(entry)
            || !any_surface
                && cx.host.registry.servers[entry.0].is_constructed
                && entry.1.sdk.is_some()
    });
    for (index, mut server) in servers {
        add_shared_facts(cx, &mut server);
        analysis.gaps.extend(gaps::surface_gaps(cx, index, &server));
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
        let project_of = |index: usize| cx.program().project_of(servers[index].server.span.file);
        let is_mounted = |other: usize| {
            servers.iter().any(|record| record.mounts.iter().any(|(child, _)| *child == other))
        };
        let closeness = |other: &usize| {
            (
                project_of(*other) == project_of(index),
                !is_mounted(*other),
                servers[*other].entries.len() + servers[*other].handlers.len(),
                usize::MAX - other,
            )
        };
        let real =
            (0..servers.len()).filter(|other| servers[*other].is_constructed).max_by_key(closeness);
        let Some(real) = real.filter(|_| !servers[index].is_constructed) else { continue };
        let stand_in = &mut cx.host.registry.servers[index];
        let (entries, handlers, mounts) = (
            std::mem::take(&mut stand_in.entries),
            std::mem::take(&mut stand_in.handlers),
            std::mem::take(&mut stand_in.mounts),
        );
        let (transports, runtime_tools) = (
            std::mem::take(&mut stand_in.server.transports),
            std::mem::take(&mut stand_in.runtime_tools),
        );
        for entry in entries {
            let span = entry.item.span;
            registration::add_entry(cx, real, entry, span);
        }
        let record = &mut cx.host.registry.servers[real];
        let handlers: Vec<_> = handlers
            .into_iter()
            .filter(|(_, new)| record.handlers.iter().all(|(_, old)| old.span != new.span))
            .collect();
        record.handlers.extend(handlers);
        record.mounts.extend(mounts);
        record.runtime_tools.extend(runtime_tools);
        record.server.transports.extend(transports);
        cx.host
            .registry
            .unresolved
            .iter_mut()
            .filter(|(server, _)| *server == index)
            .for_each(|(server, _)| *server = real);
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
    let registered: Vec<String> = cx.host.registry.servers[index]
        .entries
        .iter()
        .map(|entry| entry.item.name.clone())
        .collect();
    for (entry, site) in dispatchers::listed_entries(cx, index)
        .into_iter()
        .filter(|(entry, _)| !registered.contains(&entry.item.name))
    {
        registration::add_entry(cx, index, entry, site);
    }
    // A name with holes is what a sweep made of a wrapper before its callers were found.
    let entries = &mut cx.host.registry.servers[index].entries;
    let site = |entry: &super::registry::Entry| entry.handler.as_ref().map(|handler| handler.span);
    let is_whole = |entry: &super::registry::Entry| !entry.item.name.contains(Text::HOLE);
    let settled: rustc_hash::FxHashSet<_> =
        entries.iter().filter(|entry| is_whole(entry)).map(site).collect();
    entries.retain(|entry| {
        is_whole(entry) || entry.item.kind != ItemKind::Tool || !settled.contains(&site(entry))
    });
    let has_tools = cx.host.registry.servers[index]
        .entries
        .iter()
        .any(|entry| entry.item.kind == ItemKind::Tool);
    if !has_tools && cx.host.registry.unresolved.iter().any(|(server, _)| *server == index) {
        inference::infer_tools(cx, index, first);
    }
    let unlisted = dispatchers::unlisted_entries(cx, index);
    cx.host.registry.servers[index].entries.extend(unlisted);
}

fn add_shared_facts(cx: &Cx, server: &mut Server) {
    let project = cx.program().project_of(server.span.file);
    let is_ours = |entry: Option<FileId>, span: Span| match entry {
        Some(entry) if !server.entry_points.is_empty() => server.entry_points.contains(&entry),
        _ => cx.program().project_of(span.file) == project,
    };
    let loose = cx
        .host
        .registry
        .transports
        .iter()
        .filter(|(entry, transport)| is_ours(*entry, transport.span))
        .map(|(_, transport)| transport.clone());
    let mut transports: Vec<_> = server.transports.iter().cloned().chain(loose).collect();
    transports
        .sort_by_key(|transport| (transport.kind, transport.span, transport.setting.is_some()));
    transports.dedup_by_key(|transport| (transport.kind, transport.span));
    let startup = cx
        .host
        .registry
        .startup
        .iter()
        .flat_map(|(entry, effects)| effects.iter().filter(|effect| is_ours(*entry, effect.span)))
        .cloned()
        .collect();
    let is_alone =
        cx.host.registry.servers.iter().filter(|record| record.is_constructed).count() <= 1;
    let files: Vec<_> = server
        .items
        .iter()
        .flat_map(|item| item.effects.iter().map(|effect| effect.span.file).chain([item.span.file]))
        .chain([server.span.file])
        .collect();
    let is_read_here = |span: &Span| {
        is_alone
            || files.contains(&span.file)
            || !cx.program().entry_points().is_empty()
                && cx.program().project_of(span.file) == project
    };
    server.environment = cx
        .environment()
        .iter()
        .filter(|(_, span)| is_read_here(span))
        .map(|(name, span)| (name.clone(), *span))
        .collect();
    server.roots_requested = cx.host.registry.roots_requested.iter().copied().find(is_read_here);
    (server.transports, server.startup) = (transports, startup);
}
