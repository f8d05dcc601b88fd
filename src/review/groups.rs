//! Which findings have one cause. Each place is matched and accepted by itself, and told as one.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};

use super::findings::digest;
use super::inert::{Inert, Scrubber};
use super::model::{Finding, Review, Step};
use crate::finding::Cause;

pub fn describe(cause: &Cause, is_certain: bool, scrubber: &Scrubber) -> Inert {
    scrubber.text(&match cause.check.map(|span| scrubber.place(span)) {
        Some(at) => {
            let verb = if is_certain { "does" } else { "may" };
            format!("The check at `{}:{}` {verb} not keep {}", at.path, at.line, cause.aim)
        }
        None if is_certain => format!("No check keeps {}", cause.aim),
        None => format!("No check is known to keep {}", cause.aim),
    })
}

/// Groups numbered findings by their cause or, where none is named, by all that they say. One that
/// repeats another goes with that one.
pub fn assign(findings: &mut [Finding]) {
    let mut groups: IndexMap<_, Vec<usize>> = IndexMap::new();
    for (index, own) in findings.iter().enumerate() {
        let it = repeated_by(own, findings).unwrap_or(own);
        let kind = (it.server, &it.rule, it.severity, it.status, it.by_design, it.advice);
        let place = it.definition.stands_alone.then_some(index);
        // One capability has one control, whichever tools have it.
        let details = (!it.by_design).then_some((&it.tools, &it.evidence));
        let words = it.cause.as_ref().ok_or((&it.title, details, &it.fix, place));
        let diff = it.patch.as_ref().filter(|_| it.cause.is_none()).map(|patch| &patch.diff);
        groups
            .entry((kind, words, &it.missing_link, &it.condition, &it.accepted_because, diff))
            .or_default()
            .push(index);
    }
    for members in groups.into_values().collect::<Vec<_>>() {
        let first = (members.len() > 1).then(|| findings[members[0]].id.clone());
        members.iter().for_each(|&member| findings[member].group.clone_from(&first));
    }
}

fn repeated_by<'f>(later: &Finding, findings: &'f [Finding]) -> Option<&'f Finding> {
    let first = later.repeats.as_ref()?;
    findings.iter().find(|it| {
        (&*it.rule, &it.location, it.by_design) == (first.rule, &first.place, first.by_design)
            && (it.server, it.status) == (later.server, later.status)
            && it.accepted_because == later.accepted_because
            && it.repeats.is_none()
            && it.severity >= later.severity
    })
}

/// The findings of each group, in the order of their first.
pub fn members(findings: &[Finding]) -> impl Iterator<Item = Vec<&Finding>> {
    let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
    findings.iter().for_each(|it| groups.entry(it.told_as()).or_default().push(it));
    groups.into_values()
}

pub fn fingerprint(members: &[&Finding]) -> String {
    digest(std::collections::BTreeSet::from_iter(members.iter().map(|it| &it.fingerprint)))
}

fn as_one(members: Vec<&Finding>) -> Finding {
    let mut one = members[0].clone();
    if members.len() == 1 {
        return one;
    }
    if let Some(cause) = &one.cause
        && members.iter().any(|it| it.title != one.title)
    {
        one.title = cause.clone();
    }
    let prints = members.iter().rev().flat_map(|it| it.tools.iter().zip(&it.tool_fingerprints));
    let prints: BTreeMap<_, _> = prints.collect();
    if !prints.is_empty() {
        (one.tools, one.tool_fingerprints) =
            prints.into_iter().map(|(tool, print)| (tool.clone(), print.clone())).unzip();
    }
    one.trace.extend(members[1..].iter().map(|it| Step {
        place: it.location.clone(),
        note: Scrubber::plain().text(&format!("the same cause: {}", &*it.title)),
        excerpt: it.excerpt.clone(),
    }));
    one.settings.retain(|setting| members.iter().all(|it| it.settings.contains(setting)));
    one.changed_at = members.iter().find_map(|it| it.changed_at.clone());
    one.fingerprint = fingerprint(&members);
    one.places = members.into_iter().cloned().collect();
    one
}

fn causes(findings: &[Finding]) -> Vec<Finding> {
    members(findings).map(as_one).collect()
}

impl Review {
    /// The open findings, one for each cause.
    pub fn causes(&self) -> Vec<Finding> {
        causes(&self.findings)
    }

    /// With one finding for each cause, as programs are told of it.
    pub fn by_cause(&self) -> Self {
        let mut review = self.clone();
        (review.findings, review.known, review.accepted) =
            (self.causes(), causes(&self.known), causes(&self.accepted));
        review.gate.failing = self.failing_causes().into_iter().map(String::from).collect();
        review
    }

    pub fn failing_causes(&self) -> IndexSet<&str> {
        self.failing().map(Finding::told_as).collect()
    }
}

impl Finding {
    /// Whether it stands alone, or is the first of its cause.
    pub fn leads(&self) -> bool {
        self.told_as() == self.id
    }

    /// The id under which readers are told of it.
    pub fn told_as(&self) -> &str {
        self.group.as_deref().unwrap_or(&self.id)
    }
}
