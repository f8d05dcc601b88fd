//! The findings of an earlier review, so that a gate can fail on new ones only.

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::inert::Scrubber;
use super::model::{Finding, Review, SCHEMA_VERSION, Status};
use crate::finding::Severity;
use crate::versioned;

/// How bad each fault was, by the fingerprint that it has for one tool.
#[derive(Debug, Default)]
pub struct Baseline(FxHashMap<String, (Severity, Status)>);

/// The part of a JSON report that a baseline needs. Accepted findings are not in it, so that they
/// open again when their acceptance ends.
#[derive(Deserialize)]
struct Saved {
    findings: Vec<SavedFinding>,
    #[serde(default)]
    known: Vec<SavedFinding>,
}

#[derive(Deserialize)]
struct SavedFinding {
    severity: Severity,
    status: Status,
    tool_fingerprints: Vec<String>,
}

impl Baseline {
    pub fn parse(text: &str) -> Result<Self, String> {
        let saved: Saved = versioned::from_json(text, SCHEMA_VERSION)?;
        let entries = saved.findings.into_iter().chain(saved.known).flat_map(|finding| {
            let rank = (finding.severity, finding.status);
            finding.tool_fingerprints.into_iter().map(move |print| (print, rank))
        });
        Ok(Self(entries.collect()))
    }

    pub fn of(review: &Review) -> Self {
        let entries = review.findings.iter().chain(&review.known).flat_map(|finding| {
            let rank = (finding.severity, finding.status);
            finding.tool_fingerprints.iter().map(move |print| (print.clone(), rank))
        });
        Self(entries.collect())
    }

    /// For each of the finding's tools, whether the fault was there, and was no milder.
    pub(super) fn knows<'a>(&'a self, finding: &'a Finding) -> impl Iterator<Item = bool> + 'a {
        finding.tool_fingerprints.iter().map(|print| {
            let is_as_bad =
                |&(severity, status)| severity >= finding.severity && status >= finding.status;
            self.0.get(print).is_some_and(is_as_bad)
        })
    }

    /// The review must be settled afterwards.
    pub fn mark(&self, review: &mut Review) {
        for finding in &mut review.findings {
            let known: Vec<_> = self.knows(finding).collect();
            finding.is_known = !known.contains(&false);
            if !finding.is_known && known.contains(&true) {
                let new = finding.tools.iter().zip(known).filter(|(_, known)| !known);
                let new: Vec<_> = new.map(|(tool, _)| format!("`{tool}`")).collect();
                let text =
                    format!("The fault is known from before, but new for {}", new.join(", "));
                finding.evidence.push(Scrubber::plain().text(&text));
            }
        }
    }
}
