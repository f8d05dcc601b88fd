//! Which findings have one cause. Each keeps its own place and fingerprint, and readers see it once.

use indexmap::IndexMap;

use super::inert::{Inert, Scrubber};
use super::model::Finding;
use crate::finding::Cause;

pub fn describe(cause: &Cause, scrubber: &Scrubber) -> Inert {
    scrubber.text(&match cause.check.map(|span| scrubber.place(span)) {
        Some(at) => format!("The check at `{}:{}` does not keep {}", at.path, at.line, cause.aim),
        None => format!("No check keeps {}", cause.aim),
    })
}

/// Groups numbered findings by their cause or, where none is named, by all that they say.
pub fn assign(findings: &mut [Finding]) {
    let mut groups: IndexMap<_, Vec<usize>> = IndexMap::new();
    for (index, it) in findings.iter().enumerate() {
        let kind = (it.server, &it.rule, it.severity, it.status, it.by_design, it.advice);
        let words = it.cause.as_ref().ok_or((&it.title, &it.tools, &it.evidence, &it.fix));
        let diff = it.patch.as_ref().map(|patch| &patch.diff);
        groups.entry((kind, words, &it.missing_link, diff)).or_default().push(index);
    }
    for members in groups.into_values().collect::<Vec<_>>() {
        let first = (members.len() > 1).then(|| findings[members[0]].id.clone());
        members.iter().for_each(|&member| findings[member].group.clone_from(&first));
    }
}

impl Finding {
    /// The id under which readers are told of it.
    pub fn told_as(&self) -> &str {
        self.group.as_deref().unwrap_or(&self.id)
    }
}
