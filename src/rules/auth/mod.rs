//! Rules on who can reach a server, and on how it treats credentials and connections.

mod conformance;
mod fixes;
mod handlers;
mod listeners;
mod records;
mod state;
mod tokens;
mod weaknesses;
mod wording;

use super::Context;
use super::shared::merged;
use crate::finding::Results;
use crate::load::paths::is_vendored;

pub fn check(context: &Context, results: &mut Results) {
    for (index, server) in context.analysis.servers.iter().enumerate() {
        let mut found = listeners::check(server, index, results);
        found.extend(tokens::check(server));
        found.extend(merged(handlers::check(server, context.program.sources)));
        found.extend(merged(records::check(server)));
        found.extend(merged(state::check(server)));
        for finding in &mut found {
            finding.fix = finding.fix.take().or_else(|| fixes::fix(finding.rule, server));
            let path = &context.program.sources[finding.span.file].path;
            finding.evidence.extend(whose_fault(finding.rule, path).map(Into::into));
        }
        results.conformance.extend(conformance::table(server, index, &found));
        results.add(index, found);
    }
}

/// `None` for the rules that SDK defaults decide, whose findings name the default and its versions.
fn whose_fault(rule: &str, path: &str) -> Option<&'static str> {
    Some(match rule {
        "open-bind" | "missing-origin-check" => return None,
        "missing-auth" => "SDKs demand no credential by default, in any version.",
        _ if is_vendored(path) => "The line is in a library that the server ships.",
        _ => "The line is the server's own, and no default of its SDK.",
    })
}
