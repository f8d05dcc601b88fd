//! Decides which findings are open. Every format and the exit code read the result of this.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::inert::{Inert, Scrubber};
use super::model::{Finding, Review};
use super::{groups, verdict};
use crate::config::Acceptance;
use crate::gap::Weight;
use crate::options::Options;

impl Review {
    /// Orders, numbers and sorts out all findings, then decides. Run it after any change to them.
    pub fn settle(&mut self, options: &Options) {
        let scrubber = &Scrubber::plain();
        let mut all = std::mem::take(&mut self.findings);
        all.append(&mut self.known);
        all.append(&mut self.accepted);
        all.sort_by_cached_key(|finding| {
            let rank = Reverse((finding.severity, !finding.advice, finding.status));
            (rank, finding.rank, finding.repeats.is_some(), finding.location.clone())
        });
        for (index, mut finding) in all.into_iter().enumerate() {
            finding.id = format!("MCP-{:03}", index + 1);
            if let Some(reason) = reason_to_accept(&finding, options) {
                finding.accepted_because = Some(scrubber.text(reason));
            }
            match (&finding.accepted_because, finding.is_known) {
                (Some(_), _) => self.accepted.push(finding),
                (None, true) => self.known.push(finding),
                (None, false) => self.findings.push(finding),
            }
        }
        for list in [&mut self.findings, &mut self.known] {
            groups::assign(list);
            accept_causes(list, options);
            self.accepted.extend(list.extract_if(.., |it| it.accepted_because.is_some()));
        }
        groups::assign(&mut self.accepted);
        for gap in &mut self.gaps {
            if &*gap.path != "." && is_excluded(&gap.path, options) {
                (gap.weight, gap.blocking) = (Weight::Remark, false);
            }
        }
        verdict::conclude(self, scrubber);
        super::scorecard::score(self, scrubber);
        super::gate::judge(self, &options.config);
    }

    /// Open or not.
    pub fn all_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().chain(&self.known).chain(&self.accepted)
    }
}

/// The fingerprint of a cause accepts all of its places.
fn accept_causes(findings: &mut [Finding], options: &Options) {
    let reason = |members: Vec<&Finding>| {
        let mut live = options.config.accept.iter().filter(|it| !it.has_expired(options.today));
        let acceptance = live.find(|it| covers_cause(it, &members))?;
        Some((members[0].id.clone(), Scrubber::plain().text(&acceptance.reason)))
    };
    let reasons: FxHashMap<_, _> = groups::members(findings).filter_map(reason).collect();
    for finding in findings {
        finding.accepted_because = reasons.get(finding.told_as()).cloned();
    }
}

fn covers_cause(acceptance: &Acceptance, members: &[&Finding]) -> bool {
    members.len() > 1
        && acceptance.fingerprint.as_ref().is_some_and(|it| *it == groups::fingerprint(members))
        && members
            .iter()
            .all(|it| (0..it.tool_fingerprints.len()).all(|tool| fits(acceptance, it, tool)))
}

fn is_excluded(path: &str, options: &Options) -> bool {
    options.config.exclude.iter().any(|pattern| pattern.covers(path))
}

pub(super) fn is_accepted_by_config(finding: &Finding, options: &Options) -> bool {
    reason_to_accept(finding, options).is_some()
}

fn reason_to_accept<'a>(finding: &Finding, options: &'a Options) -> Option<&'a str> {
    if options.config.disable.contains(&finding.rule) {
        return Some("the config turns this rule off");
    }
    if is_excluded(&finding.location.path, options) {
        return Some("the config excludes this path");
    }
    // Accepting a fault in one tool says nothing of another tool that reaches it.
    let mut reasons = (0..finding.tool_fingerprints.len()).map(|index| {
        let mut live = options.config.accept.iter().filter(|it| !it.has_expired(options.today));
        live.find(|acceptance| covers(acceptance, finding, index)).map(|it| &*it.reason)
    });
    reasons.try_fold(None, |first: Option<&str>, reason| Some(first.or(Some(reason?))))?
}

fn covers(acceptance: &Acceptance, finding: &Finding, tool: usize) -> bool {
    let is_its =
        |print: &String| *print == finding.fingerprint || *print == finding.tool_fingerprints[tool];
    fits(acceptance, finding, tool) && acceptance.fingerprint.as_ref().is_none_or(is_its)
}

/// Whether all but the fingerprint agrees.
fn fits(acceptance: &Acceptance, finding: &Finding, tool: usize) -> bool {
    let is_its_tool = |name: &str| finding.tools.get(tool).is_some_and(|it| &**it == name);
    acceptance.rule.as_ref().is_none_or(|rule| *rule == finding.rule)
        && acceptance.tool.as_deref().is_none_or(is_its_tool)
        && acceptance.path.as_ref().is_none_or(|path| path.covers(&finding.location.path))
}

/// Says which acceptances have ended, or cover no finding of any of these reviews.
pub fn idle_acceptances(reviews: &[&Review], options: &Options) -> Vec<Inert> {
    let findings = || reviews.iter().flat_map(|review| review.all_findings());
    let causes = || reviews.iter().flat_map(|review| groups::members(&review.accepted));
    let note = |acceptance: &Acceptance| {
        let what = acceptance.rule.as_ref().or(acceptance.fingerprint.as_ref())?;
        let covers_some = |finding: &Finding| {
            (0..finding.tool_fingerprints.len()).any(|tool| covers(acceptance, finding, tool))
        };
        let problem = match acceptance.expires.filter(|_| acceptance.has_expired(options.today)) {
            Some(date) => format!("has expired; it ended on {date}"),
            None if findings().any(covers_some)
                || causes().any(|it| covers_cause(acceptance, &it)) =>
            {
                return None;
            }
            None => "matches no finding, and can be removed".into(),
        };
        Some(format!("The acceptance of `{what}` {problem}: {}", acceptance.reason))
    };
    Scrubber::plain().all(options.config.accept.iter().filter_map(note))
}
