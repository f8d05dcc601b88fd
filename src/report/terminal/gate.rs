//! The gate's result, and how to accept what fails it.

use super::page::{DIM, GREEN, PLAIN, Page, RED, YELLOW};
use crate::report::gate::{self, Lead};
use crate::review::{Outcome, Review};

/// How many entries are shown unless `verbose`.
const ACCEPTANCES_SHOWN: usize = 3;

pub fn headline(page: &mut Page, review: &Review, lead: &Lead) {
    let colour = if review.gate.outcome == Outcome::Passed { GREEN } else { RED };
    page.blank();
    page.paragraph(colour, &lead.headline());
}

pub fn lead(page: &mut Page, review: &Review, lead: &Lead) {
    headline(page, review, lead);
    for line in &lead.lines {
        let is_warning = review.gate.warnings.iter().any(|it| **it == **line);
        page.hang((PLAIN, "  "), (if is_warning { YELLOW } else { PLAIN }, line));
    }
}

pub fn acceptances(page: &mut Page, review: &Review, verbose: bool) {
    let shown = if verbose { usize::MAX } else { ACCEPTANCES_SHOWN };
    for (at, finding) in review.failing().take(shown).enumerate() {
        if at == 0 {
            page.heading("To accept a finding, add its entry to the file of --config");
        }
        page.line(&[(DIM, &format!("  # {}", finding.id))]);
        for line in gate::acceptance(finding) {
            page.line(&[(PLAIN, "  "), (PLAIN, &line)]);
        }
    }
    if let Some(more @ 1..) = review.gate.failing.len().checked_sub(shown) {
        page.line(&[(DIM, &format!("  # and {more} more (--verbose shows them)"))]);
    }
}
