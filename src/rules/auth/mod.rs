//! Rules on who can reach a server, and on how it treats credentials and connections.

mod conformance;
mod fixes;
mod handlers;
mod listeners;
mod tokens;

use super::Context;
use crate::finding::Results;

pub fn check(context: &Context, results: &mut Results) {
    for (index, server) in context.analysis.servers.iter().enumerate() {
        let mut found = listeners::check(server, index, results);
        found.extend(tokens::check(server));
        found.extend(super::behaviour::merged(handlers::check(server, context.program.sources)));
        for finding in found.iter_mut().filter(|finding| finding.fix.is_none()) {
            finding.fix = fixes::fix(finding.rule, server);
        }
        results.conformance.extend(conformance::table(server, index, &found));
        results.add(index, found);
    }
}
