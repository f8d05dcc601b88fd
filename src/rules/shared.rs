//! What several families of rules need: walks over a server, and findings about its tools.

use indexmap::IndexMap;
use indexmap::map::Entry;

use crate::facts::{Effect, Item, ItemKind, Server, Step};
use crate::finding::Finding;
use crate::severity::Severity;
use crate::source::{Language, Span};

pub fn tools(server: &Server) -> impl Iterator<Item = &Item> {
    server.items.iter().filter(|item| item.kind == ItemKind::Tool)
}

/// Those of start-up, and then those of each handler with its item.
pub fn effects(server: &Server) -> impl Iterator<Item = (&Effect, Option<&Item>)> {
    let of_items =
        server.items.iter().flat_map(|item| item.effects.iter().map(move |it| (it, Some(item))));
    server.startup.iter().map(|effect| (effect, None)).chain(of_items)
}

/// Its definition stands in for a handler that was not found.
pub fn handler_of(item: &Item) -> Span {
    item.handler.unwrap_or(item.span)
}

pub fn pick<'t>(language: Language, javascript: &'t str, python: &'t str, go: &'t str) -> &'t str {
    match language {
        Language::TypeScript | Language::JavaScript => javascript,
        Language::Python => python,
        Language::Go => go,
    }
}

/// Findings that differ only in their tool become one, which speaks of the first.
pub fn merged(findings: Vec<Finding>) -> impl Iterator<Item = Finding> {
    let mut kept = IndexMap::new();
    for finding in findings {
        let name = finding.tools.first().map_or(String::new(), |tool| format!("`{tool}`"));
        let says = finding.title.replace(&name, "");
        let doubt = finding.missing_link.clone();
        match kept.entry((finding.rule, finding.span, finding.severity, doubt, says)) {
            Entry::Vacant(entry) => drop(entry.insert(finding)),
            Entry::Occupied(first) => first.into_mut().tools.extend(finding.tools),
        }
    }
    kept.into_values()
}

/// One finding for several tools, each with a note that continues its name.
pub fn grouped(
    rule: &'static str,
    severity: Severity,
    title: &str,
    notes: Vec<(&Item, String)>,
) -> Option<Finding> {
    const TRACED: usize = 12;
    let mut finding = Finding::new(rule, severity, handler_of(notes.first()?.0), title);
    for (item, note) in notes.iter().take(TRACED) {
        let note = format!("`{}` {note}", item.name);
        finding.trace.push(Step { span: handler_of(item), note });
    }
    finding.tools = notes.iter().map(|(item, _)| item.name.clone()).collect();
    Some(finding)
}
