//! The checklist that a report opens with, and its score. `docs/supply-chain.md` gives the formula.

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use super::inert::{Inert, Scrubber};
use super::model::{Decision, Finding, Review, Status};
use crate::catalogue;
use crate::facts::ItemKind;
use crate::finding::{Mark, Project};
use crate::gap::Weight;
use crate::prose::abridged;
use crate::severity::Severity;

const DEPENDENCIES: &str = "Dependencies";
const ACCESS: &str = "Access and transport";
const PACKAGING: &str = "Packaging";
const VERSIONS: &str = "Changes";
const LAUNCH: &str = "Launch";
const INPUT: &str = "Handler input";
const BEHAVIOUR: &str = "Declared behaviour";
const TEXT: &str = "Model-facing text";
const ADVISORIES: &str = "vulnerable-dependency";

/// With the points for popularity, a flawless project has 100.
const START: u32 = 97;
const MOST_FOR_ADVISORIES: u32 = 15;
const MOST_FOR_ADVICE: u32 = 10;
const INCOMPLETE_CAP: u32 = 60;
const MOST_WITH_CONDITIONS: u32 = 80;
const MOST_IF_REFUSED: u32 = 20;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Scorecard {
    /// From 0 to 100. `None` when no server was found.
    pub score: Option<u32>,
    /// What holds the score down, when that is more than its deductions.
    pub capped_by: Option<&'static str>,
    pub checks: Vec<Row>,
    /// These do not depend on findings, so they outlast each new scoring.
    #[serde(skip)]
    health: Vec<Row>,
    #[serde(skip)]
    dependencies: Row,
    #[serde(skip)]
    popularity: (Row, u32),
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Row {
    pub name: String,
    pub result: Mark,
    pub detail: Inert,
}

impl Scorecard {
    pub(super) fn new(project: &Project, scrubber: &Scrubber) -> Self {
        let row = |name: &str, result, detail: &str| Row {
            name: name.into(),
            result,
            detail: scrubber.text(detail),
        };
        let dependencies = match (&project.unchecked, project.checked) {
            (Some(why), 0) => (Mark::Unknown, format!("not checked: {why}")),
            (Some(why), count) => (Mark::Unknown, format!("{count} checked, others not: {why}")),
            (None, 0) => (Mark::Unknown, "none declared".to_owned()),
            (None, count) => (Mark::Pass, format!("{count} checked, no advisories")),
        };
        let stars = project.stars.as_ref().map_or(0, |(_, stars)| *stars);
        let starred = project.stars.iter().map(|(name, _)| format!("{stars} stars on `{name}`"));
        let downloads = project.downloads.map(|count| format!("{count} downloads last week"));
        let popularity = match Vec::from_iter(starred.chain(downloads)).join(", ") {
            none if none.is_empty() => {
                (Mark::Unknown, project.no_metadata.clone().unwrap_or("no metadata".into()))
            }
            counts if stars >= 10 || project.downloads >= Some(1000) => (Mark::Pass, counts),
            counts => (Mark::Warn, counts),
        };
        let bonus = stars.max(1).ilog10().min(3);
        Self {
            health: project.health.iter().map(|it| row(it.name, it.mark, &it.detail)).collect(),
            dependencies: row(DEPENDENCIES, dependencies.0, &dependencies.1),
            popularity: (row("Popularity", popularity.0, &popularity.1), bonus),
            ..Self::default()
        }
    }
}

/// Findings that were known before still count; those that were accepted do not.
pub(super) fn score(review: &mut Review, scrubber: &Scrubber) {
    let findings: Vec<&Finding> = review.findings.iter().chain(&review.known).collect();
    let is_incomplete = review.has_gap(Weight::Blocking);
    let mut families: IndexMap<String, Vec<&Finding>> = IndexMap::new();
    let mut rules: Vec<_> = catalogue::rules().iter().collect();
    rules.sort_by_key(|rule| rule.family == "supply");
    families.extend(rules.into_iter().filter_map(family).map(|name| (name, Vec::new())));
    for finding in &findings {
        if let Some(name) = family(finding.definition) {
            families.entry(name).or_default().push(finding);
        }
    }
    if review.comparisons.is_empty() && families.get(VERSIONS).is_some_and(Vec::is_empty) {
        families.shift_remove(VERSIONS);
    }
    if review.entry.is_none() {
        families.shift_remove(LAUNCH);
    }
    let card = &review.scorecard;
    let mut checks: Vec<Row> = (families.into_iter())
        .map(|(name, found)| {
            let (result, detail) = match judge(&found) {
                Some(verdict) => verdict,
                None if name == DEPENDENCIES => return card.dependencies.clone(),
                None => without_findings(review, &name, is_incomplete),
            };
            Row { name, result, detail: scrubber.text(&detail) }
        })
        .collect();
    checks.extend(card.health.iter().cloned());

    let count = |mark| card.health.iter().filter(|row| row.result == mark).count() as u32;
    let health = 2 * count(Mark::Warn) + 8 * count(Mark::Fail);
    let has_failure = checks.iter().any(|row| row.result == Mark::Fail);
    let bonus = if has_failure { 0 } else { card.popularity.1 };
    let points = (START + bonus).saturating_sub(deductions(&findings) + health);
    checks.push(card.popularity.0.clone());
    let caps = findings.iter().filter_map(|it| cap(it));
    let decision = review.verdict.decision;
    // A better decision never has a lower score.
    let least = match decision {
        Decision::Adopt => MOST_WITH_CONDITIONS + 1,
        Decision::AdoptWithConditions => MOST_IF_REFUSED + 1,
        Decision::DoNotAdopt | Decision::Inconclusive => 0,
    };
    let points = points.max(least);
    let runs_anything = review.items().flat_map(|it| &it.powers).any(|it| it.kind.runs_anything());
    let has_suspect_handoff =
        review.items().flat_map(|it| &it.handoffs).any(|it| it.looks_like.is_some());
    let blind = [
        (is_incomplete, INCOMPLETE_CAP, "an incomplete review"),
        (!has_code(review), INCOMPLETE_CAP, "the lack of source"),
        (lacks_handlers(review), INCOMPLETE_CAP, "handlers that were not found"),
        (review.has_gap(Weight::Open), 70, "what was not followed"),
        (has_suspect_handoff, 70, "input that goes to code that was not read"),
        (runs_anything, 50, "a tool that runs commands or code"),
        (decision == Decision::Inconclusive, 40, "an inconclusive review"),
        (decision == Decision::AdoptWithConditions, MOST_WITH_CONDITIONS, "the conditions"),
    ];
    let cap = caps.chain(blind.into_iter().filter(|it| it.0).map(|it| (it.1, it.2))).min();
    let cap = cap.filter(|(most, _)| *most < points && !review.servers.is_empty());

    let score = (!review.servers.is_empty()).then(|| cap.map_or(points, |(most, _)| most));
    let card = &mut review.scorecard;
    (card.score, card.capped_by, card.checks) = (score, cap.map(|(_, why)| why), checks);
}

/// A rule's row, by the file under `rules/checks/` that defines it.
fn family(rule: &catalogue::Rule) -> Option<String> {
    let name = match (rule.family.as_str(), rule.id.as_str()) {
        // The row on maintenance says this.
        (_, "retired-project") => return None,
        (_, ADVISORIES) => DEPENDENCIES,
        ("supply", _) => PACKAGING,
        ("flows", _) => INPUT,
        ("behaviour", _) => BEHAVIOUR,
        ("text", _) => TEXT,
        ("auth", _) => ACCESS,
        ("versions", _) => VERSIONS,
        ("launch", _) => LAUNCH,
        ("", _) => "Your own rules",
        (other, _) => &(other[..1].to_uppercase() + &other[1..].replace(['-', '_'], " ")),
    };
    Some(name.to_owned())
}

fn judge(findings: &[&Finding]) -> Option<(Mark, String)> {
    let notable =
        || findings.iter().filter(|it| it.severity >= Severity::Medium || it.rule == ADVISORIES);
    let mut counts: IndexMap<&str, usize> = IndexMap::new();
    notable().for_each(|finding| *counts.entry(&finding.rule).or_default() += 1);
    let listed: Vec<String> =
        counts.iter().map(|(rule, count)| format!("{count} {rule}")).collect();
    let fails = notable().any(|it| cap(it).is_some() && it.severity >= Severity::High);
    (!listed.is_empty()).then(|| (if fails { Mark::Fail } else { Mark::Warn }, abridged(listed, 2)))
}

/// Finding nothing is a pass only where the rules had something to look at.
fn without_findings(review: &Review, family: &str, is_incomplete: bool) -> (Mark, String) {
    let hides_surface =
        review.gaps.iter().any(|it| it.hides_surface && it.weight != Weight::Remark);
    let handoffs = review.items().flat_map(|item| &item.handoffs);
    let takers: IndexSet<_> = handoffs.map(|it| format!("`{}`", it.taker())).collect();
    let handed =
        format!("input goes to unread code in {}", abridged(takers.iter().cloned().collect(), 2));
    let why = match family {
        _ if review.servers.is_empty() => "no server was found",
        TEXT if hides_surface && !is_incomplete => "some of it was not seen",
        TEXT | VERSIONS if !is_incomplete => "",
        _ if !has_code(review) => "there is no source to read",
        PACKAGING if !is_incomplete => "",
        _ if is_incomplete => "the review is incomplete",
        ACCESS if review.servers.iter().any(|it| it.authentication == "not determined") => {
            "how it is served was not worked out"
        }
        _ if lacks_handlers(review) => "some handlers were not found",
        INPUT | BEHAVIOUR if review.has_gap(Weight::Open) => "some code was not followed",
        INPUT if !takers.is_empty() => &handed,
        _ => "",
    };
    (if why.is_empty() { Mark::Pass } else { Mark::Unknown }, why.to_owned())
}

fn has_code(review: &Review) -> bool {
    review.servers.iter().any(|server| !server.languages.is_empty())
}

fn lacks_handlers(review: &Review) -> bool {
    review.items().any(|it| it.kind == ItemKind::Tool && it.handler.is_none())
}

fn cap(finding: &Finding) -> Option<(u32, &'static str)> {
    match finding.severity {
        _ if finding.status == Status::Candidate || finding.advice => None,
        Severity::Critical => Some((MOST_IF_REFUSED, "a Confirmed critical finding")),
        Severity::High => Some((50, "a Confirmed high finding")),
        Severity::Medium => Some((75, "a Confirmed medium finding")),
        Severity::Low | Severity::Info => None,
    }
}

/// Each rule costs the points of its worst finding, and one more for each other finding, up to
/// as much again.
fn deductions(findings: &[&Finding]) -> u32 {
    let mut by_rule: IndexMap<&str, Vec<&Finding>> = IndexMap::new();
    for finding in findings.iter().filter(|it| family(it.definition).is_some()) {
        by_rule.entry(&finding.rule).or_default().push(finding);
    }
    let (mut total, mut advice) = (0, 0);
    for (rule, found) in by_rule {
        let worst = found.iter().map(|it| points(it)).max().unwrap_or_default();
        let cost = worst + worst.min(found.len() as u32 - 1);
        match rule {
            ADVISORIES => total += cost.min(MOST_FOR_ADVISORIES),
            _ if found[0].advice => advice += worst.min(2),
            _ => total += cost,
        }
    }
    total + advice.min(MOST_FOR_ADVICE)
}

fn points(finding: &Finding) -> u32 {
    let is_confirmed = finding.status == Status::Confirmed;
    match if is_confirmed { finding.severity } else { finding.severity.lowered() } {
        Severity::Critical => 50,
        Severity::High => 25,
        Severity::Medium => 8,
        Severity::Low => 2,
        Severity::Info => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::super::sample::Sample;
    use super::*;
    use crate::finding;

    fn card(findings: &[(&'static str, Severity, bool)], stars: u64) -> Scorecard {
        let mut sample = Sample::clean();
        sample.results.project.stars = Some(("o/r".into(), stars));
        let span = sample.analysis.servers[0].span;
        let finding = |&(rule, severity, is_confirmed): &(_, _, bool)| finding::Finding {
            missing_link: (!is_confirmed).then(String::new),
            ..finding::Finding::new(rule, severity, span, String::new())
        };
        sample.results.findings = findings.iter().map(finding).collect();
        sample.review().scorecard
    }

    #[test]
    fn popularity_adds_a_little_and_never_offsets_a_failure() {
        assert_eq!((card(&[], 0).score, card(&[], 90_000).score), (Some(97), Some(100)));
        let failing = [("ssrf", Severity::High, true)];
        assert_eq!((card(&failing, 0).score, card(&failing, 90_000).score), (Some(50), Some(50)));
        assert_eq!(card(&failing, 0).capped_by, Some("a Confirmed high finding"));
    }

    #[test]
    fn advisories_cost_little_unless_the_package_is_malicious() {
        let vulnerable = card(&[(ADVISORIES, Severity::High, false); 40], 0);
        assert_eq!((vulnerable.score, vulnerable.capped_by), (Some(80), Some("the conditions")));
        assert_eq!(card(&[(ADVISORIES, Severity::Critical, true)], 0).score, Some(20));
    }
}
