//! Says what a change lets through by editing the files that the gate goes by.

use rustc_hash::FxHashSet;

use crate::prose::abridged;
use crate::review::inert::Scrubber;
use crate::review::{Finding, Outcome, Place, Review};

const FINDINGS_NAMED: usize = 5;

pub(super) fn named<'f>(findings: impl Iterator<Item = &'f Finding>) -> String {
    let name = |it: &Finding| {
        let Place { path, line, .. } = &it.location;
        format!("{} `{}` at {path}:{line} ({})", it.severity, it.rule, it.title)
    };
    abridged(findings.map(name).collect(), FINDINGS_NAMED)
}

/// `edits` names the files. `unedited` is the same review under them as they were before the change.
pub fn edited_terms(review: &mut Review, edits: &[String], unedited: &Review) {
    let failing: FxHashSet<_> = review.failing().map(|it| &it.fingerprint).collect();
    let let_through = named(unedited.failing().filter(|it| !failing.contains(&it.fingerprint)));
    let effect = match (unedited.gate.outcome, review.gate.outcome) {
        _ if !let_through.is_empty() => format!("That lets through {let_through}"),
        (Outcome::Incomplete, Outcome::Passed) => {
            "That lets through a review that is incomplete".into()
        }
        _ => "That lets nothing through in this change".into(),
    };
    let warning = format!("This change itself {}. {effect}.", edits.join(" and "));
    let warning = Scrubber::plain().knowing(review.secrets()).text(&warning);
    review.gate.warnings.push(warning);
}
