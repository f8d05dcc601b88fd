//! Rules that set what a server says against what its code does.

pub(super) mod actions;
mod annotations;
mod exfiltration;
mod hygiene;
mod mutable;
mod trust;

use indexmap::IndexMap;
use indexmap::map::Entry;

use super::Context;
use crate::facts::{Item, ItemKind, Server, Step};
use crate::finding::{Finding, Results};
use crate::severity::Severity;

pub fn check(context: &Context, results: &mut Results) {
    for (index, server) in context.analysis.servers.iter().enumerate() {
        let mut found = mutable::check(server, index, context.program.sources, results);
        found.extend(annotations::check(server));
        found.extend(exfiltration::check(server));
        found.extend(trust::check(server, index, results));
        found.extend(hygiene::check(server));
        results.add(index, merged(found));
    }
}

/// Findings that differ only in their tool become one, which speaks of the first.
pub(super) fn merged(findings: Vec<Finding>) -> impl Iterator<Item = Finding> {
    let mut kept = IndexMap::new();
    for finding in findings {
        let name = finding.tools.first().map_or(String::new(), |tool| format!("`{tool}`"));
        let says = finding.title.replace(&name, "");
        match kept.entry((
            finding.rule,
            finding.span,
            finding.severity,
            finding.missing_link.clone(),
            says,
        )) {
            Entry::Vacant(entry) => drop(entry.insert(finding)),
            Entry::Occupied(first) => first.into_mut().tools.extend(finding.tools),
        }
    }
    kept.into_values()
}

fn tools(server: &Server) -> impl Iterator<Item = &Item> {
    server.items.iter().filter(|item| item.kind == ItemKind::Tool)
}

/// The tool's name and its whole description.
fn says(item: &Item) -> String {
    format!("{} {}", item.name, item.description.as_ref().map_or("", |text| &text.value))
}

pub(super) fn on_handler(
    rule: &'static str,
    severity: Severity,
    item: &Item,
    title: String,
) -> Finding {
    let finding = Finding::new(rule, severity, item.handler.unwrap_or(item.span), title);
    Finding { tools: vec![item.name.clone()], ..finding }
}

/// One finding for several tools, each with a note that continues its name.
pub(super) fn grouped(
    rule: &'static str,
    severity: Severity,
    title: &str,
    notes: Vec<(&Item, String)>,
) -> Option<Finding> {
    const TRACED: usize = 12;
    let mut finding = on_handler(rule, severity, notes.first()?.0, title.into());
    finding.tools = notes.iter().map(|(item, _)| item.name.clone()).collect();
    let step = |(item, note): &(&Item, String)| Step {
        span: item.handler.unwrap_or(item.span),
        note: format!("`{}` {note}", item.name),
    };
    finding.trace = notes.iter().take(TRACED).map(step).collect();
    Some(finding)
}
