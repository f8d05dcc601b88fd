//! The adoption decision, and what to watch at run time.

use indexmap::IndexSet;

use super::inert::Scrubber;
use super::model::{Decision, Finding, Review, Status, Verdict};
use super::{controls, settings};
use crate::severity::Severity;

pub fn conclude(review: &mut Review, scrubber: &Scrubber) {
    settings::name_closed_findings(review);
    let verdict = controls::choose(review, scrubber);
    let is_fatal = |it: &Finding| {
        it.decides() && (it.severity, it.status) == (Severity::Critical, Status::Confirmed)
    };
    let decision = if review.findings.iter().chain(&review.known).any(is_fatal) {
        Decision::DoNotAdopt
    } else if review.lacks_surface() {
        Decision::Inconclusive
    } else if verdict.conditions.is_empty() {
        Decision::Adopt
    } else {
        Decision::AdoptWithConditions
    };
    let detections: IndexSet<_> = (review.findings.iter())
        .filter(|finding| finding.severity >= Severity::Medium)
        .filter_map(|finding| finding.definition.detection.as_ref())
        .collect();
    review.detections = scrubber.all(detections);
    review.verdict = Verdict { decision, ..verdict };
}

impl Finding {
    /// Whether it leads to a condition, or to a refusal.
    pub fn decides(&self) -> bool {
        let least = match self.status {
            Status::Confirmed => Severity::Medium,
            Status::Candidate => Severity::High,
        };
        !self.advice && self.severity >= least
    }
}
