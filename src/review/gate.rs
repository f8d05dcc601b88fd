//! Whether a review passes.

use serde::Serialize;

use super::inert::Inert;
use super::model::{Finding, Review, Status};
use crate::config::Config;
use crate::gap::Weight;
use crate::severity::Severity;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Judgement {
    pub outcome: Outcome,
    pub judges: Judged,
    /// `None` never fails.
    pub fail_on: Option<Severity>,
    /// The ids of the findings that fail it.
    pub failing: Vec<String>,
    /// How the change under review alters the gate itself.
    pub warnings: Vec<Inert>,
    /// For a change, the decision before it.
    #[serde(skip)]
    pub earlier_decision: Option<super::Decision>,
}

/// As an exit code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    #[default]
    Passed = 0,
    Failed = 1,
    Incomplete = 3,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Judged {
    #[default]
    Server,
    /// The server, and how it differs from a pin or from its earlier versions.
    Drift,
    /// Only what is new.
    Change,
}

pub(super) fn judge(review: &mut Review, config: &Config) {
    let failing = review.findings.iter().filter(|finding| trips(finding, config));
    let failing: Vec<String> = failing.map(|finding| finding.id.clone()).collect();
    review.gate.outcome = match failing[..] {
        [_, ..] => Outcome::Failed,
        [] if review.is_incomplete(config) => Outcome::Incomplete,
        [] => Outcome::Passed,
    };
    (review.gate.failing, review.gate.fail_on) =
        (failing, config.fail_on.unwrap_or_default().severity());
}

/// A Candidate counts one level lower, so that a junk check cannot hide a shell injection.
pub(super) fn trips(finding: &Finding, config: &Config) -> bool {
    let in_full = finding.status == Status::Confirmed || config.fail_on_candidates;
    let weight = if in_full { finding.severity } else { finding.severity.lowered() };
    config.fail_on.unwrap_or_default().severity().is_some_and(|threshold| weight >= threshold)
}

impl Review {
    pub fn is_incomplete(&self, config: &Config) -> bool {
        self.servers.is_empty()
            || !config.allow_incomplete && (self.has_gap(Weight::Blocking) || self.lacks_surface())
    }

    /// The findings that fail the gate.
    pub fn failing(&self) -> impl Iterator<Item = &Finding> {
        let ids: rustc_hash::FxHashSet<&String> = self.gate.failing.iter().collect();
        self.findings.iter().filter(move |finding| ids.contains(&finding.id))
    }
}
