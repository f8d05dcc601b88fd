//! Counts only. A public log must not disclose a flaw, so this names no rule, tool or file.

use super::gate::Lead;
use super::words;
use crate::gap::{LOOK_UP_AGAIN, Weight};
use crate::review::{Judged, Review};

pub fn counts(review: &Review) -> String {
    let blocking = review.gaps.iter().filter(|gap| gap.blocking).count();
    let open = review.gaps.iter().filter(|gap| gap.weight == Weight::Open).count();
    let handoffs: usize = review.items().map(|item| item.handoffs.len()).sum();
    let changes: usize = review.comparisons.iter().map(|step| step.changes.len()).sum();
    let mut lines = Vec::from_iter(Lead::of(review).map(|lead| lead.headline()));
    if !review.gate.warnings.is_empty() {
        lines.push("The change itself edits what the gate goes by.".into());
    }
    if !review.comparisons.is_empty() {
        lines.push(format!("Changes: {changes}."));
    }
    let (servers, gaps) = (words::count(review.servers.len(), "server"), review.gaps.len());
    lines.extend([
format!("Reviewed: {servers} with {}.", words::surface_line(review, None)),
words::findings_line(review),
format!("Gaps: {gaps}, of which {blocking} leave the review incomplete and {open} set a condition."),
format!("Inputs handed to code that was not read: {handoffs}."),
]);
    if review.gaps.iter().any(|gap| gap.remedy == LOOK_UP_AGAIN) {
        lines.push(format!("A look-up of advisories failed. {LOOK_UP_AGAIN}."));
    }
    if review.gate.judges != Judged::Change {
        lines.push(format!("Decision: {}.", words::decision(review.verdict.decision)));
    }
    lines.iter().map(|line| format!("- {line}\n")).collect()
}
