//! The adoption decision, its conditions, and what to watch at run time.

use indexmap::{IndexMap, IndexSet};

use super::inert::{Inert, Scrubber};
use super::model::{Decision, Finding, Gap, Item, Review, Status, Verdict};
use crate::facts::ItemKind;
use crate::gap::Weight;
use crate::prose::{abridged, ticked};
use crate::severity::Severity;

const BY_DESIGN: &str =
    "Run the server in a sandbox, and have a person approve each call to {tools}";

pub fn conclude(review: &mut Review, scrubber: &Scrubber) {
    let deciding =
        || review.findings.iter().chain(&review.known).filter(|finding| finding.decides());
    let mut conditions = actions(review, deciding());
    conditions.extend(unreviewed(review));
    conditions.extend(remedies(review));
    conditions.extend(suspect_handoffs(review));
    let is_fatal = |f: &Finding| (f.severity, f.status) == (Severity::Critical, Status::Confirmed);
    let decision = if deciding().any(is_fatal) {
        Decision::DoNotAdopt
    } else if review.lacks_surface() {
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
        let usual = if finding.by_design { BY_DESIGN } else { &finding.definition.condition };
        let action = finding.condition.as_deref().unwrap_or(usual);
        groups.entry(action).or_default().push(finding);
    }
    let sentence = |(action, findings): (&str, Vec<&Finding>)| {
        let tools = tool_list(review, findings.iter().flat_map(|finding| &finding.tools));
        let ids: IndexSet<_> = findings.iter().map(|finding| finding.told_as()).collect();
        let ids = abridged(ids.into_iter().map(str::to_owned).collect(), 4);
        format!("{} ({ids}).", action.trim_end_matches('.').replace("{tools}", &tools))
    };
    groups.into_iter().map(sentence).collect()
}

fn unreviewed(review: &Review) -> Option<String> {
    let is_blind = |item: &&Item| item.handler.is_none() && item.kind == ItemKind::Tool;
    let mut names = review.items().filter(is_blind).map(|item| &item.name).peekable();
    names.peek()?;
    let tools = tool_list(review, names);
    Some(format!("Review or disable {tools}: the code behind was not analysed."))
}

/// One action for each remedy, naming the places and tools behind it.
fn remedies(review: &Review) -> Vec<String> {
    let blind: IndexSet<_> =
        review.items().filter(|item| item.handler.is_none()).map(|item| &item.name).collect();
    let is_told = |gap: &Gap| {
        !gap.hides_surface && !gap.tools.is_empty() && gap.tools.iter().all(|it| blind.contains(it))
    };
    let mut groups: IndexMap<&str, Vec<&Gap>> = IndexMap::new();
    for gap in review.gaps.iter().filter(|gap| gap.weight != Weight::Remark && !is_told(gap)) {
        groups.entry(gap.remedy).or_default().push(gap);
    }
    let action = |(remedy, gaps): (&str, Vec<&Gap>)| {
        let located = gaps.iter().filter(|gap| &*gap.path != ".");
        let places: IndexSet<_> = located.map(|gap| format!("`{}`", gap.place())).collect();
        let colon = if places.is_empty() { "" } else { ": " };
        let places = abridged(places.into_iter().collect(), 4);
        let mut tools = gaps.iter().flat_map(|gap| &gap.tools).peekable();
        let tools = match tools.peek() {
            Some(_) => format!(", for {}", tool_list(review, tools)),
            None => String::new(),
        };
        format!("{remedy}{colon}{places}{tools}.")
    };
    groups.into_iter().filter(|_| !review.servers.is_empty()).map(action).collect()
}

/// One action for each package that is handed what looks dangerous.
fn suspect_handoffs(review: &Review) -> Vec<String> {
    let mut groups: IndexMap<&str, (IndexSet<&str>, Vec<&Inert>)> = IndexMap::new();
    for item in review.items() {
        for handoff in &item.handoffs {
            if let Some(likeness) = handoff.looks_like {
                let (kinds, tools) = groups.entry(handoff.taker()).or_default();
                kinds.insert(likeness.phrase());
                tools.push(&item.name);
            }
        }
    }
    let action = |(taker, (kinds, tools)): (&str, (IndexSet<&str>, Vec<&Inert>))| {
        format!(
            "Check what `{taker}` does with what looks like {}, or have a person approve each call to {}: its code was not read.",
            Vec::from_iter(kinds).join(" or "),
            tool_list(review, tools.into_iter()),
        )
    };
    groups.into_iter().map(action).collect()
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
    let mut names = ticked(names);
    match names.len() {
        0 => "the server".into(),
        2..=MOST_NAMES => {
            let last = names.split_off(names.len() - 1).concat();
            format!("{} and {last}", names.join(", "))
        }
        _ => abridged(names, MOST_NAMES),
    }
}
