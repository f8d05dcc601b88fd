//! Arranges findings for reading, so that nothing is said twice.

use indexmap::IndexMap;
use serde::Serialize;

use crate::finding::Severity;
use crate::review::{Finding, Inert};

/// A finding, and those that say the same of other lines.
#[derive(Serialize)]
pub struct Flaw<'a> {
    pub finding: &'a Finding,
    pub repeats: Vec<&'a Finding>,
    /// Without what the trace says already.
    pub evidence: Vec<&'a Inert>,
    /// The id of an earlier finding with the same impact.
    pub impact_as: Option<&'a str>,
    /// The id of an earlier finding with the same impact and fix.
    pub fix_as: Option<&'a str>,
    /// The id of an earlier finding with the same patch.
    pub patch_as: Option<&'a str>,
}

/// The flaws of one rule, severity and status.
#[derive(Serialize)]
pub struct Group<'a> {
    pub is_minor: bool,
    pub flaws: Vec<Flaw<'a>>,
}

pub fn is_minor(finding: &Finding) -> bool {
    finding.severity < Severity::Medium || finding.advice
}

/// Unless `fold`, every finding is a flaw of its own.
pub fn groups<'a>(findings: impl IntoIterator<Item = &'a Finding>, fold: bool) -> Vec<Group<'a>> {
    let mut groups: IndexMap<_, IndexMap<_, Flaw>> = IndexMap::new();
    let (mut impacts, mut fixes, mut patches) = (IndexMap::new(), IndexMap::new(), IndexMap::new());
    for it in findings {
        let kind = (is_minor(it), it.severity, it.status, it.by_design, &it.rule);
        let diff = it.patch.as_ref().map(|patch| &patch.diff);
        let own = ((!fold).then_some(&it.id), diff);
        let says = (it.server, &it.title, &it.tools, &it.evidence, &it.missing_link, &it.fix, own);
        let flaws = groups.entry(kind).or_default();
        if let Some(flaw) = flaws.get_mut(&says) {
            flaw.repeats.push(it);
            continue;
        }
        let earlier = |first: &mut &'a str| Some(*first).filter(|first| *first != it.id);
        let flaw = Flaw {
            finding: it,
            repeats: Vec::new(),
            evidence: it.evidence.iter().filter(|text| !is_in_trace(text, it)).collect(),
            impact_as: earlier(impacts.entry((kind, &it.impact)).or_insert(it.id.as_str())),
            fix_as: earlier(fixes.entry((kind, &it.impact, &it.fix)).or_insert(it.id.as_str())),
            patch_as: diff
                .and_then(|diff| earlier(patches.entry((kind, diff)).or_insert(it.id.as_str()))),
        };
        flaws.insert(says, flaw);
    }
    let group = |(kind, flaws): ((bool, _, _, _, _), IndexMap<_, _>)| Group {
        is_minor: kind.0,
        flaws: flaws.into_values().collect(),
    };
    groups.into_iter().map(group).collect()
}

/// Why a check fails is both evidence and a note on that check.
fn is_in_trace(evidence: &str, finding: &Finding) -> bool {
    evidence.split_once(", but ").is_some_and(|(_, why)| {
        finding.trace.iter().any(|step| step.note.ends_with(why.trim_end_matches('.')))
    })
}
