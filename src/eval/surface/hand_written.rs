//! Finds servers that speak the protocol without an SDK.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::import_graph::Imports;
use super::registry::{Handler, Record};
use super::sites::Site;
use crate::eval::limits;
use crate::eval::machine::Machine;
use crate::source::FileId;

impl Machine<'_> {
    /// A function that compares with `tools/call` is a server's own protocol loop, unless it is
    /// part of a program with an SDK's server, which it then only wraps or logs.
    pub(super) fn find_hand_written(&mut self, sites: &[Site], imports: &Imports) {
        let mut servers: FxHashMap<FileId, usize> = FxHashMap::default();
        for site in sites {
            let file = site.span.file;
            let answers_list = sites.iter().any(|other| {
                (other.span.file, other.is_table) == (file, site.is_table)
                    && &*other.name == "tools/list"
            });
            if !answers_list || self.belongs_to_sdk_server(file, imports) {
                continue;
            }
            if site.is_table {
                self.registry.unfollowed.extend((&*site.name == "tools/call").then_some(site.span));
                continue;
            }
            if !servers.contains_key(&file) {
                self.run_hosts(file, imports);
            }
            let Some(closure) = site
                .functions
                .iter()
                .rev()
                .find_map(|function| self.closure_of(Arc::as_ptr(function)))
            else {
                continue;
            };
            let server =
                *servers.entry(file).or_insert_with(|| self.add_server(None, site.span, true));
            let handler = Handler {
                function: closure.into(),
                model: None,
                validates: false,
                span: site.span,
            };
            self.registry.servers[server].handlers.push((site.name.to_string(), handler));
        }
        self.registry.unfollowed.retain(|table| !servers.contains_key(&table.file));
    }

    fn belongs_to_sdk_server(&self, file: FileId, imports: &Imports) -> bool {
        let project = self.program.project_of(file);
        let has_sdk = |record: &Record| {
            record.server.sdk.is_some()
                && (!record.entries.is_empty() || !record.handlers.is_empty())
                && self.program.project_of(record.server.span.file) == project
        };
        self.registry.servers.iter().any(has_sdk)
            && !imports.reaching([file]).is_disjoint(&self.registry.imports.near_sdk)
    }

    /// Unless an entry point has loaded the loop, the files at the top of its imports stand for one.
    fn run_hosts(&mut self, file: FileId, imports: &Imports) {
        if !self.modules.loaded.contains_key(&file) {
            let is_top = |it: &FileId| *it != file && !imports.importers.contains_key(it);
            let mut hosts: Vec<FileId> =
                imports.reaching([file]).into_iter().filter(is_top).collect();
            hosts.sort_unstable();
            hosts.into_iter().take(limits::LOOP_HOSTS).for_each(|host| self.run_entry(host, None));
        }
        self.start_up(limits::ENTRY_STEPS, false, |machine| drop(machine.load(file)));
    }
}
