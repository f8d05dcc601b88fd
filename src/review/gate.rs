//! Whether a review passes, as an exit code.

use super::model::{Review, Status};
use crate::finding::Severity;
use crate::gap::Weight;

#[derive(Clone, Copy, Debug)]
pub struct Gate {
    /// `None` never fails.
    pub fail_on: Option<Severity>,
    pub fail_on_candidates: bool,
    pub allow_incomplete: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Passed = 0,
    Failed = 1,
    Incomplete = 3,
}

impl Gate {
    pub fn judge(&self, review: &Review) -> Outcome {
        if review.findings.iter().any(|finding| self.trips(finding.severity, finding.status)) {
            Outcome::Failed
        } else if review.servers.is_empty()
            || (!self.allow_incomplete
                && (review.has_gap(Weight::Blocking) || review.lacks_surface()))
        {
            Outcome::Incomplete
        } else {
            Outcome::Passed
        }
    }

    /// A Candidate counts one level lower, so that a junk check cannot hide a shell injection.
    pub fn trips(&self, severity: Severity, status: Status) -> bool {
        let in_full = status == Status::Confirmed || self.fail_on_candidates;
        let weight = if in_full { severity } else { severity.lowered() };
        self.fail_on.is_some_and(|threshold| weight >= threshold)
    }
}
