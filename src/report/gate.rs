//! What the gate says to the author of a change, in the words that every format uses.

use serde::Serialize;

use super::words;
use crate::review::{Finding, Judged, Outcome, Review};

#[derive(Serialize)]
pub struct Lead {
    /// `Gate passed` or `Gate failed`.
    pub result: &'static str,
    /// It names no rule, tool or file, and completes a sentence that starts with `result`.
    pub reason: String,
    /// What the change did, and what else the author must know.
    pub lines: Vec<String>,
}

impl Lead {
    /// `None` where nothing is compared, so that the decision is the news.
    pub fn of(review: &Review) -> Option<Self> {
        let gate = Some(&review.gate).filter(|it| it.judges != Judged::Server)?;
        let noun = if gate.judges == Judged::Change { "new finding" } else { "open finding" };
        let reason = match (gate.outcome, gate.fail_on) {
            (Outcome::Incomplete, _) => "the review is incomplete".into(),
            (_, None) => "it is set to fail on no finding".into(),
            (Outcome::Passed, Some(least)) => format!("no {noun} counts as {least} or above"),
            (Outcome::Failed, Some(least)) => {
                format!("{} of {least} or above", words::count(review.failing_causes().len(), noun))
            }
        };
        let mut lines = Vec::new();
        let is_one_step = gate.judges == Judged::Change || review.comparisons.len() == 1;
        if let Some(step) = review.comparisons.first().filter(|_| is_one_step) {
            lines.push(format!("Since {}: {}.", step.old, words::step(step)));
        }
        lines.extend(gate.warnings.iter().map(ToString::to_string));
        let decision = words::decision(review.verdict.decision);
        match gate.earlier_decision {
            _ if gate.judges != Judged::Change || review.comparisons.is_empty() => {}
            None => lines
                .push(format!("The decision on {} as a whole: {decision}.", review.target.name)),
            Some(earlier) if earlier == review.verdict.decision => {}
            Some(earlier) => lines.push(format!(
                "The decision on the server goes from \"{}\" to \"{decision}\".",
                words::decision(earlier)
            )),
        }
        Some(Self { result: result(gate.outcome), reason, lines })
    }

    pub fn headline(&self) -> String {
        format!("{}: {}.", self.result, self.reason)
    }
}

pub fn result(outcome: Outcome) -> &'static str {
    if outcome == Outcome::Passed { "Gate passed" } else { "Gate failed" }
}

/// The lines to paste into a config.
pub fn acceptance(finding: &Finding) -> [String; 4] {
    [
        "[[accept]]".into(),
        format!("rule = {}", toml::Value::from(&*finding.rule)),
        format!("fingerprint = \"{}\"", finding.fingerprint),
        "reason = \"Say why this is safe here\"".into(),
    ]
}
