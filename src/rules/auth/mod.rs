//! Rules on who can reach a server, and on how it treats credentials and connections.

mod conformance;
mod fixes;
mod handlers;
mod listeners;
mod records;
mod state;
mod tokens;

use super::Context;
use super::behaviour::merged;
use crate::finding::Results;

pub fn check(context: &Context, results: &mut Results) {
    for (index, server) in context.analysis.servers.iter().enumerate() {
        let mut found = listeners::check(server, index, results);
        found.extend(tokens::check(server));
        found.extend(merged(handlers::check(server, context.program.sources)));
        found.extend(merged(records::check(server)));
        found.extend(merged(state::check(server)));
        for finding in found.iter_mut().filter(|finding| finding.fix.is_none()) {
            finding.fix = fixes::fix(finding.rule, server);
        }
        results.conformance.extend(conformance::table(server, index, &found));
        results.add(index, found);
    }
}
