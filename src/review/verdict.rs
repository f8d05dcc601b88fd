//! The adoption decision, its conditions, and what to watch at run time.

use indexmap::{IndexMap, IndexSet};

use super::inert::{Inert, Scrubber};
use super::model::{Decision, Finding, Review, Status, Verdict};
use crate::facts::ItemKind;
use crate::finding::Severity;

const BY_DESIGN: &str =
    "Run the server in a sandbox, and have a person approve each call to {tools}";

pub fn conclude(review: &mut Review, scrubber: &Scrubber) {
    let deciding =
        || review.findings.iter().chain(&review.known).filter(|finding| finding.decides());
    let mut conditions = actions(review, deciding());
    conditions.extend(unreviewed(review));
    let is_fatal = |f: &Finding| (f.severity, f.status) == (Severity::Critical, Status::Confirmed);
    let decision = if deciding().any(is_fatal) {
        Decision::DoNotAdopt
    } else if review.servers.is_empty() {
        Decision::Inconclusive
    } else if conditions.is_empty() {
        Decision::Adopt
    } else {
        Decision::AdoptWithConditions
    };
    let advice = actions(review, review.findings.iter().filter(|finding| finding.advice));
    let detections: IndexSet<_> = (review.findings.iter())
        .filter(|finding| finding.severity >= Severity::Medium)
        .filter_map(|finding| finding.definition.detection.as_ref())
        .collect();
    review.detections = scrubber.all(detections);
    review.verdict =
        Verdict { decision, conditions: scrubber.all(conditions), advice: scrubber.all(advice) };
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

/// One action for each rule, naming the tools and findings behind it.
fn actions<'a>(review: &Review, findings: impl Iterator<Item = &'a Finding>) -> Vec<String> {
    let mut groups: IndexMap<&str, Vec<&Finding>> = IndexMap::new();
    for finding in findings {
        let own = finding.condition.as_deref().unwrap_or(&finding.definition.condition);
        let action = if finding.by_design { BY_DESIGN } else { own };
        groups.entry(action).or_default().push(finding);
    }
    groups
        .into_iter()
        .map(|(action, findings)| {
            let tools = tool_list(review, findings.iter().flat_map(|finding| &finding.tools));
            let ids: IndexSet<_> = findings.iter().map(|finding| finding.told_as()).collect();
            let ids = abridged(ids.into_iter().map(str::to_owned).collect(), 4);
            format!("{} ({ids}).", action.trim_end_matches('.').replace("{tools}", &tools))
        })
        .collect()
}

fn unreviewed(review: &Review) -> Vec<String> {
    let mut conditions = Vec::new();
    let items = review.items();
    let blind: Vec<_> =
        items.filter(|item| item.handler.is_none() && item.kind == ItemKind::Tool).collect();
    if !blind.is_empty() {
        let tools = tool_list(review, blind.iter().map(|item| &item.name));
        conditions.push(format!("Review or disable {tools}: the code behind was not analysed."));
    }
    let unread: IndexSet<_> = review
        .gaps
        .iter()
        .filter(|gap| gap.blocking)
        .map(|gap| format!("`{}`", gap.path))
        .collect();
    if !unread.is_empty() && !review.servers.is_empty() {
        let paths = abridged(unread.into_iter().collect(), 4);
        conditions.push(format!("Review by hand what could not be analysed in {paths}."));
    }
    conditions
}

/// A condition is carried out name by name, so the list is cut only when it is very long.
fn tool_list<'a>(review: &Review, names: impl Iterator<Item = &'a Inert>) -> String {
    const MOST_NAMES: usize = 24;
    let names: IndexSet<_> = names.collect();
    let tools = || review.surface.iter().filter(|item| item.kind == ItemKind::Tool);
    if names.len() > 3
        && names.len() == tools().count()
        && tools().all(|it| names.contains(&it.name))
    {
        return "every tool".into();
    }
    let mut names: Vec<_> = names.iter().map(|name| format!("`{name}`")).collect();
    match names.len() {
        0 => "the server".into(),
        2..=MOST_NAMES => {
            let last = names.split_off(names.len() - 1).concat();
            format!("{} and {last}", names.join(", "))
        }
        _ => abridged(names, MOST_NAMES),
    }
}

/// A list in prose, cut to `most` entries.
pub fn abridged(entries: Vec<String>, most: usize) -> String {
    match entries.len().saturating_sub(most) {
        0 | 1 => entries.join(", "),
        more => format!("{} and {more} more", entries[..most].join(", ")),
    }
}
