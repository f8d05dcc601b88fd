//! The checklist of one target, and the table that compares several.

use unicode_width::UnicodeWidthStr;

use super::page::{BOLD, DIM, GREEN, Page, RED, YELLOW};
use crate::finding::Mark;
use crate::report::several::Row;
use crate::report::{Style, words};
use crate::review::Scorecard;

/// Unless `verbose`, the rows that pass share a line, and so do those that are unknown.
pub fn checklist(page: &mut Page, card: &Scorecard, verbose: bool) {
    page.heading(&words::score(card));
    let marks = [
        (Mark::Fail, "fail", RED),
        (Mark::Warn, "warn", YELLOW),
        (Mark::Pass, "pass", GREEN),
        (Mark::Unknown, "unknown", DIM),
    ];
    for (mark, word, colour) in marks {
        let rows = card.checks.iter().filter(|row| row.result == mark);
        let lines: Vec<String> = if verbose || matches!(mark, Mark::Fail | Mark::Warn) {
            let separator = |detail: &str| if detail.is_empty() { "" } else { ": " };
            rows.map(|row| format!("{}{}{}", row.name, separator(&row.detail), row.detail))
                .collect()
        } else {
            vec![rows.map(|row| &*row.name).collect::<Vec<_>>().join(", ")]
        };
        for line in lines.iter().filter(|line| !line.is_empty()) {
            page.tagged(colour, &format!("  {word:<13}"), line);
        }
    }
}

pub fn several(rows: &[&Row], style: Style) -> String {
    let mut page = Page::new(style.width);
    let outcomes: Vec<String> = rows.iter().map(|row| row.outcome()).collect();
    let width = outcomes.iter().map(|it| it.width()).max().unwrap_or_default().max(8);
    let lead = |score: &str, tools: &str, decision: &str| {
        format!("{score:>5}  {tools:>5}  {decision:<width$}  ")
    };
    page.hang((BOLD, &lead("Score", "Tools", "Decision")), (BOLD, "Target"));
    for (row, outcome) in rows.iter().zip(&outcomes) {
        let number = |value: Option<usize>| value.map_or("-".to_owned(), |it| it.to_string());
        let cells = lead(&number(row.score.map(|it| it as usize)), &number(row.tools), outcome);
        let version = row.version.as_ref().filter(|it| !row.target.ends_with(*it));
        let version = version.map_or(String::new(), |it| format!(" ({it})"));
        let colour = row.decision.map_or(RED, super::decision_colour);
        page.tagged(colour, &cells, &format!("{}{version}", row.target));
        let details = [
            ("Error", row.error.clone()),
            ("Can", row.powers_in_words()),
            ("Findings", row.findings.clone()),
            ("Fails", (!row.failing.is_empty()).then(|| row.failing.join(", "))),
            ("Change", row.what_to_change.clone()),
        ];
        for (label, text) in details {
            text.iter().for_each(|text| page.tagged(DIM, &format!("{:14}{label:<10}", ""), text));
        }
    }
    if !style.verbose {
        page.blank();
        page.paragraph(DIM, "--verbose also prints each target's review.");
    }
    page.text
}
