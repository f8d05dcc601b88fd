//! Rules that set what a server says against what its code does.

mod actions;
mod annotations;
mod exfiltration;
mod hygiene;
mod mutable;
mod trust;

use super::Context;
use crate::facts::{Item, ItemKind, Server, Step};
use crate::finding::{Finding, Results, Severity};

pub fn check(context: &Context, results: &mut Results) {
    for (index, server) in context.analysis.servers.iter().enumerate() {
        let mut found = mutable::check(server, index, context.program.sources, results);
        found.extend(annotations::check(server));
        found.extend(exfiltration::check(server));
        found.extend(trust::check(server, index, results));
        found.extend(hygiene::check(server));
        results.add(index, found);
    }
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
