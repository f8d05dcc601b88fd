//! Compares versions of a server: with each other, or with a pin.

mod changes;
mod pin;
mod rug_pull;
#[cfg(test)]
mod tests;

pub use pin::{Kind, Pin};

use super::baseline::Baseline;
use super::comparison::{Aspect, Comparison, Fate, Mention};
use super::inert::{Inert, Scrubber};
use super::model::{Finding, Review, Status};
use crate::Options;
use crate::finding::Severity;

/// The review of the last version, with a comparison for each step. Its open findings are the
/// rug pulls of every step and, with `new_is_open`, those that the last step introduced.
pub fn timeline(mut versions: Vec<Review>, new_is_open: bool, options: &Options) -> Option<Review> {
    let (mut comparisons, mut rug_pulls) = (Vec::new(), Vec::new());
    let mut previous = versions.first()?;
    for version in &versions[1..] {
        let (comparison, found) = step(previous, version);
        comparisons.push(comparison);
        rug_pulls.extend(found);
        // A version in which no server is found must not hide what changed across it.
        if !version.servers.is_empty() {
            previous = version;
        }
    }
    let mut last = versions.pop()?;
    let earlier = versions.last().filter(|_| new_is_open).unwrap_or(&last);
    Baseline::of(earlier).mark(&mut last);
    last.findings.extend(rug_pulls);
    last.comparisons = comparisons;
    for version in &versions {
        last.notes.extend(incompleteness(version));
    }
    last.settle(options);
    Some(last)
}

fn incompleteness(version: &Review) -> Option<Inert> {
    let gap = version.gaps.iter().find(|gap| gap.blocking)?;
    let note = format!("The review of {} is incomplete: {}.", version.target.name, gap.reason);
    Some(Scrubber::plain().text(&note))
}

fn step(old: &Review, new: &Review) -> (Comparison, Vec<Finding>) {
    let version = &new.target.name;
    let mut comparison = Comparison {
        old: old.target.name.clone(),
        new: version.clone(),
        comparable: !new.servers.is_empty(),
        ..Comparison::default()
    };
    if !comparison.comparable {
        return (comparison, Vec::new());
    }
    let (old_pin, new_pin) = (Pin::of(old), Pin::of(new));
    // What the first version of a server has, nobody approved before.
    let mut rug_pulls =
        if old.servers.is_empty() { Vec::new() } else { rug_pull::from_markers(old, new, version) };
    for pair in changes::pairs(&old_pin, &new_pin) {
        comparison.changes.extend(changes::between(pair));
        if let (Some(before), Some(after)) = pair
            && !rug_pulls.iter().any(|found| found.tools.iter().any(|tool| **tool == after.name))
        {
            rug_pulls.extend(rug_pull::from_scope(before, after, new, version));
        }
    }
    comparison.rug_pulls = rug_pulls.iter().map(|finding| finding.title.clone()).collect();
    let baseline = Baseline::of(old);
    comparison.findings = (new.findings.iter())
        .filter(|finding| baseline.knows(finding).any(|known| !known))
        .map(|finding| mention(finding, Fate::Introduced))
        .chain(old.findings.iter().filter_map(|it| Some(mention(it, fate_in(new, it)?))))
        .collect();
    (comparison, rug_pulls)
}

/// What became of an old finding. `None` if it is still there, even on a rewritten line.
fn fate_in(new: &Review, finding: &Finding) -> Option<Fate> {
    let shares_tool = |other: &Finding| other.tools.iter().any(|tool| finding.tools.contains(tool));
    let is_successor = |other: &&Finding| {
        other.rule == finding.rule
            && (shares_tool(other)
                || other.fingerprint == finding.fingerprint
                || (other.tools.is_empty() && other.title == finding.title))
    };
    let items: Vec<_> = new.items().filter(|item| finding.tools.contains(&item.name)).collect();
    match new.all_findings().filter(is_successor).map(|other| other.status).max() {
        Some(Status::Candidate) if finding.status == Status::Confirmed => Some(Fate::NowCandidate),
        Some(_) => None,
        None if items.is_empty() && !finding.tools.is_empty() => Some(Fate::ToolRemoved),
        None if finding.definition.handler && items.iter().any(|it| it.handler.is_none()) => {
            Some(Fate::NotReviewed)
        }
        None => Some(Fate::Fixed),
    }
}

fn mention(finding: &Finding, fate: Fate) -> Mention {
    Mention {
        fate,
        rule: finding.rule.clone(),
        title: finding.title.clone(),
        severity: finding.severity,
        status: finding.status,
        tools: finding.tools.clone(),
        location: finding.location.clone(),
    }
}

impl Pin {
    /// Adds a finding for each entry that has drifted. The review must be settled afterwards.
    pub fn check(&self, name: &str, review: &mut Review) {
        let Some(first_server) = review.servers.first() else { return };
        let scrubber = Scrubber::plain();
        let current = Pin::of(review);
        let (mut all_changes, mut findings) = (Vec::new(), Vec::new());
        for pair in changes::pairs(self, &current) {
            let changes = changes::between(pair);
            let Some(first) = changes.first() else { continue };
            let (place, tools) = match pair.1 {
                Some(it) if it.kind == Kind::Server => {
                    (&review.servers[it.source].location, vec![])
                }
                Some(it) => {
                    let item = review.items().nth(it.source);
                    (
                        item.map_or(&first_server.location, |it| &it.location),
                        vec![first.name.clone()],
                    )
                }
                None => (&first_server.location, Vec::new()),
            };
            let what = match first.aspect {
                Aspect::Added => "is not in the pin",
                Aspect::Removed => "is in the pin, but is gone",
                _ => "differs from the pin",
            };
            let title = format!("`{}` {what}", first.name);
            let evidence = scrubber.all(changes.iter().map(|change| change.in_words()));
            findings.push(Finding::derived(
                "pin-drift",
                Severity::High,
                &title,
                place.clone(),
                tools,
                evidence,
            ));
            all_changes.extend(changes);
        }
        review.findings.extend(findings);
        review.comparisons.push(Comparison {
            old: scrubber.text(name),
            new: review.target.name.clone(),
            comparable: true,
            changes: all_changes,
            ..Comparison::default()
        });
    }
}
