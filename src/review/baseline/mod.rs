//! The findings of an earlier review, so that a gate can fail on new ones only.

mod matching;
mod saved;

use super::gate::Judged;
use super::inert::Scrubber;
use super::model::{Review, SCHEMA_VERSION};
use crate::prose::{abridged, ticked};
use crate::severity::Severity;
use crate::versioned;
pub(super) use matching::Matches;
use saved::Saved;

/// How many of the entries that are gone are named.
const GONE_SHOWN: usize = 6;

#[derive(Debug)]
pub struct Baseline(Saved);

impl Baseline {
    pub fn parse(text: &str) -> Result<Self, String> {
        versioned::from_json(text, SCHEMA_VERSION).map(Self)
    }

    pub fn has_findings(&self) -> bool {
        self.0.all_findings().next().is_some()
    }

    /// The review must be settled afterwards.
    pub fn mark(&self, review: &mut Review) {
        let matches = Matches::with_saved(&self.0, review);
        let scrubber = Scrubber::plain().knowing(review.secrets());
        let earlier = self.0.all_findings().zip(&matches.remains);
        let gone = earlier.filter(|(_, remains)| !remains.contains(&true));
        let mut gone: Vec<_> = gone.map(|(finding, _)| finding).collect();
        gone.sort_by_key(|it| std::cmp::Reverse(it.severity));
        if !gone.is_empty() && !review.servers.is_empty() {
            let named =
                gone.iter().map(|it| format!("{} `{}` ({})", it.severity, it.rule, it.title));
            let is_minor = gone[0].severity < Severity::Medium;
            let named = abridged(named.collect(), if is_minor { 2 } else { GONE_SHOWN });
            review.notes.push(scrubber.text(&format!(
                "The baseline has entries that are no longer found: {named}. Renew it, or such a flaw can come back unnoticed."
            )));
        }
        mark(review, &matches.known);
        review.gate.judges = Judged::Change;
    }
}

/// `known` says of each finding, for each of its tools, whether the fault was there before.
pub(super) fn mark(review: &mut Review, known: &[Vec<bool>]) {
    let findings = review.findings.iter_mut().chain(&mut review.known).chain(&mut review.accepted);
    for (finding, known) in findings.zip(known).filter(|(finding, _)| !finding.is_known) {
        finding.is_known = !known.contains(&false);
        if !finding.is_known && known.contains(&true) {
            let new = finding.tools.iter().zip(known).filter(|(_, known)| !**known);
            let new = ticked(new.map(|(tool, _)| tool));
            let text = format!("The fault is known from before, but new for {}", new.join(", "));
            let text = Scrubber::plain().text(&text);
            finding.evidence.extend((!finding.evidence.contains(&text)).then_some(text));
        }
    }
}
