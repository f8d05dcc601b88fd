//! Counts only. A public log must not disclose a flaw, so this names no rule, tool or file.

use super::gate::Lead;
use super::words;
use crate::gap::Weight;
use crate::review::{Judged, Review};

pub fn counts(review: &Review) -> String {
    let blocking = review.gaps.iter().filter(|gap| gap.blocking).count();
    let open = review.gaps.iter().filter(|gap| gap.weight == Weight::Open).count();
    let handoffs: usize = review.items().map(|item| item.handoffs.len()).sum();
    let lines = [
        format!(
            "Reviewed: {} with {}.",
            words::count(review.servers.len(), "server"),
            words::surface_line(review, None)
        ),
        words::findings_line(review),
        format!(
            "Gaps: {}, of which {blocking} leave the review incomplete and {open} set a condition.",
            review.gaps.len()
        ),
        format!("Inputs handed to code that was not read: {handoffs}."),
    ];
    let changes: usize = review.comparisons.iter().map(|step| step.changes.len()).sum();
    let changes = (!review.comparisons.is_empty()).then(|| format!("Changes: {changes}."));
    let gate = Lead::of(review).map(|lead| lead.headline());
    let edits = (!review.gate.warnings.is_empty())
        .then(|| "The change itself edits what the gate goes by.".into());
    let decision = (review.gate.judges != Judged::Change)
        .then(|| format!("Decision: {}.", words::decision(review.verdict.decision)));
    gate.into_iter()
        .chain(edits)
        .chain(changes)
        .chain(lines)
        .chain(decision)
        .map(|line| format!("- {line}\n"))
        .collect()
}
