//! Puts each server together from what was registered, and says what stayed unresolved.

use super::duplicates::{absorb, is_built_again, without_repeats};
use crate::eval::domain::ObjId;
use crate::eval::limits;
use crate::eval::machine::Machine;
use crate::facts::{Analysis, ItemKind, Server, Text};
use crate::source::{FileId, Span};

impl Machine<'_> {
    /// `first` is the first object that discovery made.
    pub fn finish(&mut self, first: ObjId, analysis: &mut Analysis) {
        self.adopt_stand_ins();
        self.mount_delegates();
        let mounted: Vec<usize> = self
            .registry
            .servers
            .iter()
            .flat_map(|record| &record.mounts)
            .map(|(child, _)| *child)
            .collect();
        let roots: Vec<usize> =
            (0..self.registry.servers.len()).filter(|index| !mounted.contains(index)).collect();
        let mut servers: Vec<(usize, Server)> = Vec::new();
        for index in roots {
            self.gather_mounted(index, index, "", 0);
            self.complete_surface(index, first);
            // A factory may construct its server in several ways, and fill each alike.
            let entries = |index: usize| {
                self.registry.servers[index].entries.iter().map(|it| (&it.item.name, it.item.span))
            };
            let file = self.registry.servers[index].server.span.file;
            let is_twin = |(other, first): &&mut (usize, Server)| {
                first.span.file == file
                    && !first.items.is_empty()
                    && entries(*other).eq(entries(index))
            };
            if let Some((_, first)) = servers.iter_mut().find(is_twin) {
                absorb(first, std::mem::take(&mut self.registry.servers[index].server));
                continue;
            }
            let mut items = self.trace_server(index);
            for (name, text, cause) in &self.registry.redefined {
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
                Server { items, ..std::mem::take(&mut self.registry.servers[index].server) };
            match servers.iter_mut().find(|(_, first)| is_built_again(first, &server)) {
                Some((first_index, first)) => {
                    absorb(first, server);
                    self.registry.hand_over_gaps(index, *first_index);
                }
                None => servers.push((index, server)),
            }
        }
        // A bare server beside others is a mock or a placeholder.
        let has_surface = |(index, server): &(usize, Server)| {
            !server.items.is_empty() || !self.registry.servers[*index].runtime_tools.is_empty()
        };
        let any_surface = servers.iter().any(has_surface);
        servers.retain(|entry| {
            has_surface(entry)
                || !any_surface
                    && self.registry.servers[entry.0].is_constructed
                    && entry.1.sdk.is_some()
        });
        for (index, mut server) in servers {
            self.add_shared_facts(&mut server);
            analysis.gaps.extend(self.surface_gaps(index, &server));
            analysis.servers.push(server);
        }
        if !analysis.servers.is_empty() {
            analysis.gaps.extend(self.evaluation_gaps());
        }
        analysis.loaded.extend(self.modules.loaded.keys());
    }

    /// What was registered on a server of unknown origin belongs to the nearest real one.
    fn adopt_stand_ins(&mut self) {
        for index in 0..self.registry.servers.len() {
            let servers = &self.registry.servers;
            let project_of =
                |index: usize| self.program.project_of(servers[index].server.span.file);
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
            let real = (0..servers.len())
                .filter(|other| servers[*other].is_constructed)
                .max_by_key(closeness);
            let Some(real) = real.filter(|_| !servers[index].is_constructed) else { continue };
            let stand_in = &mut self.registry.servers[index];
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
                self.add_entry(real, entry, span);
            }
            let record = &mut self.registry.servers[real];
            let handlers: Vec<_> = handlers
                .into_iter()
                .filter(|(_, new)| record.handlers.iter().all(|(_, old)| old.span != new.span))
                .collect();
            record.handlers.extend(handlers);
            record.mounts.extend(mounts);
            record.runtime_tools.extend(runtime_tools);
            record.server.transports.extend(transports);
            self.registry
                .unresolved
                .iter_mut()
                .filter(|(server, _)| *server == index)
                .for_each(|(server, _)| *server = real);
        }
    }

    fn gather_mounted(&mut self, root: usize, parent: usize, prefix: &str, depth: u32) {
        for (child, own) in self.registry.servers[parent].mounts.clone() {
            if depth >= limits::MOUNT_DEPTH {
                let span = self.registry.servers[child].server.span;
                self.lose_at_limit(
                    span,
                    "this server is mounted too deeply for its tools to be listed",
                );
                continue;
            }
            let prefix = format!("{prefix}{own}");
            for mut entry in self.registry.servers[child].entries.clone() {
                if entry.item.kind != ItemKind::Resource {
                    entry.item.name.insert_str(0, &prefix);
                }
                let span = entry.item.span;
                self.add_entry(root, entry, span);
            }
            self.registry.hand_over_gaps(child, root);
            self.gather_mounted(root, child, &prefix, depth + 1);
        }
    }

    fn complete_surface(&mut self, index: usize, first: ObjId) {
        let registered: Vec<String> = self.registry.servers[index]
            .entries
            .iter()
            .map(|entry| entry.item.name.clone())
            .collect();
        for (entry, site) in self
            .listed_entries(index)
            .into_iter()
            .filter(|(entry, _)| !registered.contains(&entry.item.name))
        {
            self.add_entry(index, entry, site);
        }
        // A name with holes is what a sweep made of a wrapper before its callers were found.
        let entries = &mut self.registry.servers[index].entries;
        let site =
            |entry: &super::registry::Entry| entry.handler.as_ref().map(|handler| handler.span);
        let is_whole = |entry: &super::registry::Entry| !entry.item.name.contains(Text::HOLE);
        let settled: rustc_hash::FxHashSet<_> =
            entries.iter().filter(|entry| is_whole(entry)).map(site).collect();
        entries.retain(|entry| {
            is_whole(entry) || entry.item.kind != ItemKind::Tool || !settled.contains(&site(entry))
        });
        let has_tools = self.registry.servers[index]
            .entries
            .iter()
            .any(|entry| entry.item.kind == ItemKind::Tool);
        if !has_tools && self.registry.unresolved.iter().any(|(server, _)| *server == index) {
            self.infer_tools(index, first);
        }
        let unlisted = self.unlisted_entries(index);
        self.registry.servers[index].entries.extend(unlisted);
    }

    fn add_shared_facts(&self, server: &mut Server) {
        let project = self.program.project_of(server.span.file);
        let is_ours = |entry: Option<FileId>, span: Span| match entry {
            Some(entry) if !server.entry_points.is_empty() => server.entry_points.contains(&entry),
            _ => self.program.project_of(span.file) == project,
        };
        let loose = self
            .registry
            .transports
            .iter()
            .filter(|(entry, transport)| is_ours(*entry, transport.span))
            .map(|(_, transport)| transport.clone());
        let mut transports: Vec<_> = server.transports.iter().cloned().chain(loose).collect();
        transports
            .sort_by_key(|transport| (transport.kind, transport.span, transport.setting.is_some()));
        transports.dedup_by_key(|transport| (transport.kind, transport.span));
        let startup = self
            .registry
            .startup
            .iter()
            .flat_map(|(entry, effects)| {
                effects.iter().filter(|effect| is_ours(*entry, effect.span))
            })
            .cloned()
            .collect();
        let is_alone =
            self.registry.servers.iter().filter(|record| record.is_constructed).count() <= 1;
        let files: Vec<_> = server
            .items
            .iter()
            .flat_map(|item| {
                item.effects.iter().map(|effect| effect.span.file).chain([item.span.file])
            })
            .chain([server.span.file])
            .collect();
        let is_read_here = |span: &Span| {
            is_alone
                || files.contains(&span.file)
                || !self.program.entry_points().is_empty()
                    && self.program.project_of(span.file) == project
        };
        server.environment = self
            .observed
            .environment
            .iter()
            .filter(|(_, span)| is_read_here(span))
            .map(|(name, span)| (name.clone(), *span))
            .collect();
        server.roots_requested = self.registry.roots_requested.iter().copied().find(is_read_here);
        (server.transports, server.startup) = (transports, startup);
    }
}
