//! State that a client carries between calls: handles that tools give out, and `requestState`.

use super::records::shared_lookups;
use crate::facts::exposure::{Lookup, Store};
use crate::facts::{Item, Origin, Server, Verdict};
use crate::finding::Finding;
use crate::severity::Severity;

/// An argument with one of these in its name stands for work in progress, and not for a record.
const PASSING_STATE: [&str; 6] = ["session", "handle", "token", "cursor", "lease", "ticket"];

pub fn check(server: &Server) -> Vec<Finding> {
    let mut found = Vec::new();
    for item in server.items.iter().filter(|_| !server.exposure.listeners.is_empty()) {
        found.extend(unsigned_request_state(item));
        for lookup in shared_lookups(server, item) {
            let mut stores = server.items.iter().flat_map(|it| &it.access.stores);
            if let Some(store) = stores.find(|it| it.table == lookup.table && it.is_minted) {
                let handle = Handle { store, lookup, reader: item };
                found.extend(handle.guessable(server).into_iter().chain(handle.lasting()));
            }
        }
    }
    found
}

/// A key that one tool makes up, and by which another looks an entry up.
struct Handle<'s> {
    store: &'s Store,
    lookup: &'s Lookup,
    reader: &'s Item,
}

impl Handle<'_> {
    fn is_for_passing_state(&self) -> bool {
        let name = self.lookup.argument.to_lowercase();
        PASSING_STATE.iter().any(|word| name.contains(word))
    }

    fn guessable(&self, server: &Server) -> Option<Finding> {
        // Numbered records are no fault where their owner is checked, or where there are no owners.
        let severity = match server.exposure.has_users() {
            true if self.reader.access.ignores_caller => Severity::Medium,
            false if self.is_for_passing_state() => Severity::Low,
            _ => return None,
        };
        let title = "Handles come from a counter, the clock or a weak generator";
        let link = "whether an entry is meant only for the caller that made it was not worked out";
        self.store.is_guessable.then(|| self.finding("guessable-session", severity, title, link))
    }

    fn lasting(&self) -> Option<Finding> {
        let title = "Handles hold no time and are never removed";
        let link = "code that was not reached may remove old entries";
        (self.is_for_passing_state() && !self.store.may_expire)
            .then(|| self.finding("unexpiring-session", Severity::Low, title, link))
    }

    fn finding(&self, rule: &'static str, severity: Severity, title: &str, link: &str) -> Finding {
        let looked_up = format!("`{}` looks it up by `{}`", self.reader.name, self.lookup.argument);
        Finding::new(rule, severity, self.store.span, title)
            .with_tool(&self.reader.name)
            .with_step(self.store.span, "an entry is stored under a new key")
            .with_step(self.lookup.span, looked_up)
            .with_doubt(link)
    }
}

fn unsigned_request_state(item: &Item) -> Option<Finding> {
    let (span, input) = item.access.request_state.as_ref()?;
    let flow = item.flows.iter().find(|flow| {
        flow.verdict == Verdict::Open
            && matches!(&flow.source, Origin::Argument(path) if path.starts_with(input))
    });
    let title = format!("`{}` acts on a `requestState` that nothing verifies", item.name);
    let link = "whether a changed value can do more than fail the request was not worked out";
    let mut finding = Finding::new("unsigned-state", Severity::Medium, *span, title);
    finding.trace = flow.map(|it| it.trace.clone()).unwrap_or_default();
    Some(finding.with_tool(&item.name).with_doubt(flow.is_none().then_some(link)))
}
