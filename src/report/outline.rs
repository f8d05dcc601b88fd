//! Arranges findings for reading, so that nothing is said twice.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::Serialize;

use crate::review::{Finding, Inert};
use crate::severity::Severity;

/// A finding, and those that have the same cause at other lines.
#[derive(Serialize)]
pub struct Flaw<'a> {
    pub finding: &'a Finding,
    pub repeats: Vec<&'a Finding>,
    /// The title that they share, or else their cause.
    pub title: &'a Inert,
    /// All of them under their own titles, if those differ.
    pub by_title: Vec<(&'a Inert, Vec<&'a Finding>)>,
    pub tools: Vec<&'a Inert>,
    /// Without what the trace says already. What holds of the first place alone says so.
    pub evidence: Vec<String>,
    pub impact: &'a str,
    pub fix: String,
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
    let mut kinds: IndexMap<_, IndexMap<&str, Vec<&Finding>>> = IndexMap::new();
    for it in findings {
        let kind = (is_minor(it), it.severity, it.status, it.by_design, &it.rule);
        let id = if fold { it.told_as() } else { &it.id };
        kinds.entry(kind).or_default().entry(id).or_default().push(it);
    }
    let group = |(kind, flaws): ((bool, _, _, _, _), IndexMap<_, Vec<_>>)| {
        let mut flaws: Vec<_> = flaws.values().filter_map(|members| flaw(members)).collect();
        refer_back(&mut flaws);
        Group { is_minor: kind.0, flaws }
    };
    kinds.into_iter().map(group).collect()
}

fn flaw<'a>(members: &[&'a Finding]) -> Option<Flaw<'a>> {
    let (&finding, repeats) = members.split_first()?;
    let all_share =
        |part: fn(&Finding) -> &Inert| repeats.iter().all(|it| part(it) == part(finding));
    let cause = finding.cause.as_ref().filter(|_| !all_share(|it| &it.title));
    let tools: BTreeSet<_> = members.iter().flat_map(|it| &it.tools).collect();
    let mut titles: IndexMap<_, Vec<_>> = IndexMap::new();
    for &it in members.iter().filter(|_| cause.is_some()) {
        titles.entry(&it.title).or_default().push(it);
    }
    let elsewhere = if all_share(|it| &it.fix) { "" } else { " Do the same at the other places." };
    let evidence = finding.evidence.iter().filter(|text| !is_in_trace(text, finding));
    let scoped = |text: &Inert| match repeats.iter().all(|it| it.evidence.contains(text)) {
        true => text.to_string(),
        false => format!("For {}: {text}", finding.id),
    };
    Some(Flaw {
        finding,
        repeats: repeats.to_vec(),
        title: cause.unwrap_or(&finding.title),
        by_title: titles.into_iter().collect(),
        tools: tools.into_iter().collect(),
        evidence: evidence.map(scoped).collect(),
        impact: if all_share(|it| &it.impact) {
            &finding.impact
        } else {
            &finding.definition.impact
        },
        fix: format!("{}{elsewhere}", finding.fix),
        impact_as: None,
        fix_as: None,
        patch_as: None,
    })
}

/// Points each flaw at an earlier one that has said the same.
fn refer_back<'a>(flaws: &mut [Flaw<'a>]) {
    let (mut impacts, mut fixes, mut patches) = (IndexMap::new(), IndexMap::new(), IndexMap::new());
    for flaw in flaws {
        let Finding { id, patch, .. } = flaw.finding;
        let earlier = |first: &mut &'a str| Some(*first).filter(|first| first != id);
        flaw.impact_as = earlier(impacts.entry(flaw.impact).or_insert(id.as_str()));
        flaw.fix_as = earlier(fixes.entry((flaw.impact, flaw.fix.clone())).or_insert(id.as_str()));
        flaw.patch_as =
            patch.as_ref().and_then(|it| earlier(patches.entry(&it.diff).or_insert(id.as_str())));
    }
}

/// Why a check fails is both evidence and a note on that check.
fn is_in_trace(evidence: &str, finding: &Finding) -> bool {
    evidence.split_once(", but ").is_some_and(|(_, why)| {
        finding.trace.iter().any(|step| step.note.ends_with(why.trim_end_matches('.')))
    })
}
