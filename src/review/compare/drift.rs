//! Checks a review against a pin.

use std::collections::BTreeSet;

use super::changes::{self, Pair};
use super::package::Package;
use super::pin::{Entry, Kind, Pin};
use crate::facts::EffectKind;
use crate::powers::Basis;
use crate::review::gate::Judged;
use crate::review::inert::Scrubber;
use crate::review::{Aspect, Change, Comparison, Finding, Inert, Place, Review};
use crate::severity::Severity;

impl Pin {
    /// Adds a finding for each entry that has drifted. The review must be settled afterwards.
    pub fn check(&self, name: &str, review: &mut Review) {
        if review.gate.judges == Judged::Server {
            review.gate.judges = Judged::Drift;
        }
        let Some(first_server) = review.servers.first() else { return };
        let scrubber = &Scrubber::plain().knowing(review.secrets());
        let current = Pin::of(review).stored().comparable_with(self);
        let (mut all_changes, mut findings) = (Vec::new(), Vec::new());
        for pair in changes::pairs(self, &current) {
            let changes = changes::between(pair, scrubber);
            findings.extend(of_entry(pair, &changes, review, &first_server.location));
            all_changes.extend(changes);
            let settings = changes::of_settings(pair, review, scrubber);
            let loosened = settings.iter().filter(|it| it.aspect.loosens());
            findings.extend(loosened.map(|it| of_setting(it, review, &first_server.location)));
            all_changes.extend(settings);
        }
        if let Some((old, new)) = self.package.as_ref().zip(current.package.as_ref()) {
            let name = first_server.package.as_ref().map_or(&first_server.name, |it| &it.name);
            let mut changes = Vec::from_iter(old.version_change(new, name, scrubber));
            // A saved tool list has no code.
            if old.digest != new.digest && !first_server.languages.is_empty() {
                let digests = [old, new].map(|it| format!("digest {}", it.digest));
                let texts = digests.each_ref().map(|it| Some(&**it));
                changes.push(Change::new(Kind::Package, name, Aspect::Code, texts, scrubber));
            }
            changes.extend(old.changes(new, &all_changes, scrubber));
            findings.extend(of_package(old, new, name, &changes, &first_server.location));
            all_changes.extend(changes);
        }
        let was_unseen = |tool: &str| self.list.iter().any(|it| it.name == tool && it.unreviewed);
        findings.extend(super::credentials::to_new_hosts(self, review, was_unseen));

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

fn drift<'c>(
    severity: Severity,
    title: &str,
    place: &Place,
    tools: Vec<Inert>,
    changes: impl IntoIterator<Item = &'c Change>,
) -> Finding {
    let evidence = Scrubber::plain().all(changes.into_iter().map(Change::in_words));
    Finding::derived("pin-drift", severity, title, place.clone(), tools, evidence)
}

fn of_entry(pair: Pair, changes: &[Change], review: &Review, elsewhere: &Place) -> Option<Finding> {
    let first = changes.first()?;
    // An annotation that changes alone may declare a power.
    let is_annotated = |it: &Change| matches!(it.aspect, Aspect::Annotations | Aspect::PowerGained);
    let (severity, what) = match pair {
        (None, _) => (Severity::High, "is not in the pin"),
        (_, None) => (Severity::High, "is in the pin, but is gone"),
        (Some(old), Some(new))
            if first.aspect == Aspect::Annotations
                && changes.iter().all(is_annotated)
                && declares_its_gains(old, new, review) =>
        {
            (weight_of_annotations(old, new)?, "has other annotations than in the pin")
        }
        _ => (Severity::High, "differs from the pin"),
    };
    let (place, tools) = match pair.1 {
        Some(it) if it.kind == Kind::Server => (&review.servers[it.source].location, vec![]),
        Some(it) => (
            review.items().nth(it.source).map_or(elsewhere, |it| &it.location),
            vec![first.name.clone()],
        ),
        None => (elsewhere, Vec::new()),
    };
    Some(drift(severity, &format!("`{}` {what}", first.name), place, tools, changes))
}

fn declares_its_gains(old: &Entry, new: &Entry, review: &Review) -> bool {
    let powers = review.items().nth(new.source).into_iter().flat_map(|item| &item.powers);
    powers.filter(|it| !old.powers.contains(&it.kind)).all(|it| it.basis == Basis::Declared)
}

fn of_setting(change: &Change, review: &Review, elsewhere: &Place) -> Finding {
    let setting =
        review.servers.iter().flat_map(|it| &it.settings).find(|it| it.name == change.name);
    let title = match change.aspect {
        Aspect::SwitchRemoved => {
            format!("The switch `{}` is in the pin, but is no longer read", change.name)
        }
        _ => format!("`{}` has a less safe default than in the pin", change.name),
    };
    drift(
        Severity::High,
        &title,
        setting.map_or(elsewhere, |it| &it.location),
        Vec::new(),
        [change],
    )
}

/// What a client takes a tool to be. The defaults are the specification's.
#[derive(PartialEq)]
struct Claims {
    read_only: bool,
    harmless: bool,
    idempotent: bool,
    closed_world: bool,
}

impl Claims {
    fn of(annotations: &BTreeSet<String>) -> Self {
        let read_only = annotations.contains("readOnlyHint=true");
        Self {
            read_only,
            harmless: read_only || annotations.contains("destructiveHint=false"),
            idempotent: read_only || annotations.contains("idempotentHint=true"),
            closed_world: annotations.contains("openWorldHint=false"),
        }
    }
}

/// High where a client may now ask for less approval. `None` where only a default is spelled out.
fn weight_of_annotations(old: &Entry, new: &Entry) -> Option<Severity> {
    let (before, after) = (Claims::of(&old.annotations), Claims::of(&new.annotations));
    let hides_requests = after.closed_world
        && !before.closed_world
        && new.capabilities.contains(EffectKind::Network.phrase());
    let is_bolder = after.read_only && !before.read_only || after.harmless && !before.harmless;
    let severity = if is_bolder || hides_requests { Severity::High } else { Severity::Low };
    (before != after).then_some(severity)
}

/// A later version, other code and other dependencies are only listed.
fn of_package(
    old: &Package,
    new: &Package,
    name: &str,
    changes: &[Change],
    place: &Place,
) -> Vec<Finding> {
    let of = |aspect| changes.iter().filter(move |it: &&Change| it.aspect == aspect);
    let finding = |title: String, changes: Vec<&Change>| {
        drift(Severity::High, &title, place, Vec::new(), changes)
    };
    let hooks = of(Aspect::InstallHook).filter(|it| it.after.is_some());
    let mut findings: Vec<_> = hooks
        .map(|it| finding(format!("The install hook `{}` is not as in the pin", it.name), vec![it]))
        .collect();
    let [pinned, version] = [old, new].map(|it| it.version.as_deref().unwrap_or_default());
    let is_other_archive =
        old.sha256.as_ref().zip(new.sha256.as_ref()).is_some_and(|(a, b)| a != b);
    if new.is_older_than(old) {
        let title = format!("`{name}` {version} is a downgrade from the pinned {pinned}");
        findings.push(finding(title, of(Aspect::Version).collect()));
    } else if pinned == version && is_other_archive && old.digest != new.digest {
        let title = format!("`{name}` {version} has other code than when it was pinned");
        findings.push(finding(title, of(Aspect::Code).collect()));
    }
    findings
}
