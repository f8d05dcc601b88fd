//! All that differs between one version and the next.

use super::pin::{Entry, Kind, Pin};
use super::{changes, code, credentials, rug_pull, unseen};
use crate::prose::abridged;
use crate::review::baseline::Matches;
use crate::review::comparison::Mention;
use crate::review::inert::Scrubber;
use crate::review::{Aspect, Change, Comparison, Fate, Finding, Review, Status};

const FILES_NAMED: usize = 8;

#[derive(Default)]
pub(super) struct Step {
    pub comparison: Comparison,
    /// How the new version turns against someone who approved the old.
    pub findings: Vec<Finding>,
    /// For each tool of each of the new version's findings, whether the old one had the fault.
    pub known: Vec<Vec<bool>>,
}

impl Step {
    pub fn between(old: &Review, new: &Review, scrubber: &Scrubber) -> Self {
        let matches = Matches::between(old, new);
        let mut step = Self { known: matches.known, ..Self::default() };
        step.comparison.old = old.target.name.clone();
        step.comparison.new = new.target.name.clone();
        step.comparison.comparable = !new.servers.is_empty();
        if !step.comparison.comparable {
            return step;
        }
        let pins = (Pin::of(old), Pin::of(new));
        step.note_changes(old, new, &pins, scrubber);
        // What the first version of a server has, nobody approved before.
        if !old.servers.is_empty() {
            step.note_turns(old, new, &pins, scrubber);
        }
        step.note_new_findings(old, new, scrubber);
        for (finding, remains) in old.all_findings().zip(&matches.remains) {
            let fate = fate_in(new, finding, remains.contains(&true))
                .filter(|_| finding.accepted_because.is_none());
            step.comparison.findings.extend(fate.map(|fate| mention(finding, fate, scrubber)));
        }
        step
    }

    /// Drops the turns that another comparison of the same version does not show.
    pub fn keep_turns_of(&mut self, other: &Self) {
        let is_shared = |title: &str| other.findings.iter().any(|it| *it.title == *title);
        let dropped: Vec<_> = self.findings.extract_if(.., |it| !is_shared(&it.title)).collect();
        self.comparison.rug_pulls.retain(|title| is_shared(title));
        self.comparison.findings.retain(|it| dropped.iter().all(|turn| turn.title != it.title));
    }

    fn note_changes(&mut self, old: &Review, new: &Review, pins: &(Pin, Pin), scrubber: &Scrubber) {
        let Comparison { changes, files, .. } = &mut self.comparison;
        let (old_items, new_items) = (Vec::from_iter(old.items()), Vec::from_iter(new.items()));
        for pair in changes::pairs(&pins.0, &pins.1) {
            changes.extend(changes::between(pair, scrubber));
            changes.extend(changes::of_settings(pair, new, scrubber));
            if let (Some(before), Some(after)) = pair
                && after.kind != Kind::Server
                && let Some(places) =
                    code::of_item((old_items[before.source], old), (new_items[after.source], new))
            {
                let texts = [None, Some(&*places)];
                changes.push(Change::new(after.kind, &after.name, Aspect::Code, texts, scrubber));
            }
        }
        let name = &new.servers[0].name;
        if let Some((before, after)) = pins.0.package.as_ref().zip(pins.1.package.as_ref()) {
            if after.is_older_than(before) {
                changes.extend(before.version_change(after, name, scrubber));
            }
            changes.extend(before.changes(after, changes, scrubber));
        }
        *files = code::files(old, new, scrubber);
        // No tool accounts for them, and an empty list must mean that nothing changed.
        if changes.is_empty() && !files.is_empty() {
            let paths = abridged(files.iter().map(|it| it.path.to_string()).collect(), FILES_NAMED);
            let texts = [None, Some(&*paths)];
            changes.push(Change::new(Kind::Package, name, Aspect::Code, texts, scrubber));
        }
    }

    fn note_turns(&mut self, old: &Review, new: &Review, pins: &(Pin, Pin), scrubber: &Scrubber) {
        let open = new.all_findings().zip(&self.known).filter(|it| it.0.accepted_because.is_none());
        let fresh = open.filter(|(_, known)| known.contains(&false));
        let mut turns = rug_pull::from_markers(old, fresh.map(|it| it.0), &new.target.name);
        for pair in changes::pairs(&pins.0, &pins.1) {
            let is_told = |entry: &Entry| {
                turns.iter().any(|it| it.tools.iter().any(|tool| **tool == entry.name))
            };
            if let (Some(before), Some(after)) = pair
                && !is_told(after)
            {
                turns.extend(rug_pull::from_scope((before, old), (after, new), scrubber));
            }
        }
        self.comparison.rug_pulls = turns.iter().map(|finding| finding.title.clone()).collect();
        let routes = credentials::to_new_hosts(&pins.0, new, |tool| unseen::was_blind(old, tool));
        let mentions = routes.iter().map(|it| mention(it, Fate::Introduced, scrubber));
        self.comparison.findings.extend(mentions);
        self.findings = [turns, routes].concat();
    }

    fn note_new_findings(&mut self, old: &Review, new: &Review, scrubber: &Scrubber) {
        let findings = new.all_findings().zip(&mut self.known);
        for (finding, known) in findings.filter(|(_, known)| known.contains(&false)) {
            for (tool, is_known) in finding.tools.iter().zip(known.iter_mut()) {
                *is_known = *is_known || unseen::was_there(finding, tool, old, new);
            }
            let fate = if known.contains(&false) { Fate::Introduced } else { Fate::NewlySeen };
            self.comparison.findings.extend(
                finding.accepted_because.is_none().then(|| mention(finding, fate, scrubber)),
            );
        }
    }
}

/// What became of an old finding. `None` if it is still there, even on a rewritten line.
fn fate_in(new: &Review, finding: &Finding, remains: bool) -> Option<Fate> {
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
        None if remains => None,
        None if items.is_empty() && !finding.tools.is_empty() => Some(Fate::ToolRemoved),
        None if finding.definition.handler && items.iter().any(|it| !it.traced_in_full) => {
            Some(Fate::NotReviewed)
        }
        None => Some(Fate::Fixed),
    }
}

fn mention(finding: &Finding, fate: Fate, scrubber: &Scrubber) -> Mention {
    Mention {
        fate,
        rule: finding.rule.clone(),
        title: scrubber.text(&finding.title),
        severity: finding.severity,
        status: finding.status,
        tools: scrubber.all(finding.tools.iter().map(|it| &**it)),
        location: finding.location.clone(),
    }
}
