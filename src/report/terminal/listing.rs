//! What the `surface`, `rules` and `explain` commands print.

use unicode_width::UnicodeWidthStr;

use super::page::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, RED};
use crate::catalogue::Rule;
use crate::facts::ItemKind;
use crate::report::{Style, words};
use crate::review::Review;

pub fn surface(review: &Review, style: Style) -> String {
    let mut page = Page::new(style.width);
    for (index, server) in review.servers.iter().enumerate() {
        let counts = words::surface_line(review, Some(index));
        page.heading(&format!("Server {}: {counts}", server.name));
        let named = review.surface.iter().chain(&review.unlisted);
        let items = named.enumerate().filter(|(_, item)| item.server == index);
        let width = items.clone().map(|(_, item)| item.name.width()).max().unwrap_or_default();
        let width = width.min(style.width * 2 / 5);
        let indent = " ".repeat(width + 4);
        for (position, item) in items {
            let mut facts = Vec::new();
            facts.extend(
                (item.kind != ItemKind::Tool).then(|| format!("{:?}", item.kind).to_lowercase()),
            );
            facts.extend((position >= review.surface.len()).then(|| "unlisted".into()));
            facts.extend(item.enabled_by.as_ref().map(|setting| format!("only with {setting}")));
            facts.push(words::powers(item));
            facts.extend(Some(words::inputs(item)).filter(|inputs| !inputs.is_empty()));
            let lead = match width.checked_sub(item.name.width()) {
                Some(padding) => format!("  {}{:padding$}  ", item.name, ""),
                None => {
                    page.hang((PLAIN, "  "), (BOLD, &item.name));
                    indent.clone()
                }
            };
            page.tagged(BOLD, &lead, &facts.join("; "));
            if let Some(description) = item.description.as_ref().filter(|_| style.verbose) {
                page.hang((PLAIN, &indent), (DIM, description));
            }
        }
    }
    super::gaps(&mut page, review, super::gaps_shown(style.verbose));
    super::notes(&mut page, review);
    page.text
}

pub fn rules(rules: &[&Rule], style: Style) -> String {
    let mut page = Page::new(style.width);
    let width = rules.iter().map(|rule| rule.id.len()).max().unwrap_or_default();
    for rule in rules {
        let lead = format!("{:width$}  {:8}  ", rule.id, rule.severity);
        page.tagged(super::findings::colour(rule.severity), &lead, &rule.title);
    }
    page.text
}

pub fn explanation(rule: &Rule, style: Style) -> String {
    let mut page = Page::new(style.width);
    page.heading(&format!("{}: {}", rule.id, rule.title));
    page.blank();
    let advice = if rule.advice { "; advice, which changes no decision" } else { "" };
    page.field("Severity", &format!("usually {}{advice}", rule.severity));
    page.field("Why", &rule.why);
    page.field("Impact", &rule.impact);
    page.field("Fix", &rule.fix);
    if let Some(detection) = &rule.detection {
        page.field("At run time", detection);
    }
    let examples = [("Vulnerable", RED, &rule.vulnerable), ("Safe", GREEN, &rule.safe)];
    for (heading, colour, code) in examples {
        page.heading(heading);
        code.lines().for_each(|line| page.line(&[(colour, "  │ "), (PLAIN, line)]));
    }
    page.heading("References");
    for citation in rule.citations(false) {
        page.bullet(&format!("{}: {}", citation.id, citation.title));
        page.line(&[(PLAIN, "    "), (CYAN, &citation.url)]);
    }
    page.text
}
