//! Pairs the entries of two versions and says how each pair differs.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::pin::{Entry, Kind, Pin};
use super::settings;
use crate::powers::PowerKind;
use crate::review::inert::Scrubber;
use crate::review::{Aspect, Change, Review};

/// The old and the new form of an entry. At least one is there.
pub(super) type Pair<'a> = (Option<&'a Entry>, Option<&'a Entry>);

pub(super) fn pairs<'a>(old: &'a Pin, new: &'a Pin) -> Vec<Pair<'a>> {
    // Later keys are looser, so that renaming a server does not make its tools look new.
    let keys: [fn(&Entry) -> String; 4] = [
        |it| format!("{:?} {:?} {:?}", it.server, it.name, it.description),
        |it| format!("{:?} {:?}", it.server, it.name),
        |it| it.name.clone(),
        |it| if it.kind == Kind::Server { String::new() } else { it.name.clone() },
    ];
    let mut pairs: Vec<Pair> = new.list.iter().map(|entry| (None, Some(entry))).collect();
    let mut rest: Vec<&Entry> = old.list.iter().collect();
    for key in keys {
        let mut waiting = BTreeMap::<_, VecDeque<&Entry>>::new();
        for entry in rest {
            waiting.entry((entry.kind, key(entry))).or_default().push_back(entry);
        }
        for (old, new) in pairs.iter_mut().filter(|(old, _)| old.is_none()) {
            *old = new.and_then(|new| waiting.get_mut(&(new.kind, key(new)))?.pop_front());
        }
        rest = waiting.into_values().flatten().collect();
    }
    pairs.extend(rest.into_iter().map(|entry| (Some(entry), None)));
    pairs
}

pub(super) fn between(pair: Pair, scrubber: &Scrubber) -> Vec<Change> {
    let described = |entry: &Entry| entry.description.clone();
    let (entry, differences) = match pair {
        (Some(old), Some(new)) => (new, differences(old, new)),
        (None, Some(new)) => {
            let risky = new.powers.iter().filter(|it| it.needs_control());
            (
                new,
                vec![
                    (Aspect::Added, None, described(new)),
                    (Aspect::PowerGained, None, phrases(risky)),
                ],
            )
        }
        (Some(old), None) => (old, vec![(Aspect::Removed, described(old), None)]),
        (None, None) => return Vec::new(),
    };
    let change = |(aspect, before, after): Difference| {
        let texts = [before.as_deref(), after.as_deref()];
        Change::new(entry.kind, &entry.name, aspect, texts, scrubber)
    };
    // They are compared once scrubbed, since one version may know of a secret that the other shows.
    let is_one =
        |it: &Change| matches!(it.aspect, Aspect::Added | Aspect::Removed) || it.before != it.after;
    let differs = |it: &Difference| it.1 != it.2 || pair.0.is_none() || pair.1.is_none();
    differences.into_iter().filter(differs).map(change).filter(is_one).collect()
}

pub(super) fn of_settings(pair: Pair, new_review: &Review, scrubber: &Scrubber) -> Vec<Change> {
    let (Some(old), Some(new)) = pair else { return Vec::new() };
    let is_complete = new.kind == Kind::Server
        && !new_review.servers[new.source].languages.is_empty()
        && new_review.gaps.iter().all(|gap| !gap.blocking);
    settings::changes(&old.settings, &new.settings, is_complete, scrubber)
}

type Difference = (Aspect, Option<String>, Option<String>);

fn differences(old: &Entry, new: &Entry) -> Vec<Difference> {
    let words = |set: &BTreeSet<String>| joined(set.iter());
    let listing = |it: &Entry| Some(if it.unlisted { "unlisted" } else { "listed" }.to_owned());
    let handler = |it: &Entry| Some(if it.unreviewed { "not reviewed" } else { "reviewed" }.into());
    let mut all = vec![
        (Aspect::Title, old.title.clone(), new.title.clone()),
        (Aspect::Description, old.description.clone(), new.description.clone()),
        (Aspect::Uri, old.uri.clone(), new.uri.clone()),
        (Aspect::Annotations, words(&old.annotations), words(&new.annotations)),
        (Aspect::Listing, listing(old), listing(new)),
        (Aspect::Handler, handler(old), handler(new)),
    ];
    for path in old.params.keys().chain(new.params.keys()).collect::<BTreeSet<_>>() {
        let line = |it: &Entry| it.params.get(path).map(|line| format!("`{path}` {line}"));
        all.push((Aspect::Parameter, line(old), line(new)));
    }
    let beyond =
        |own: &Entry, other: &Entry| joined(own.capabilities.difference(&other.capabilities));
    // What a handler that was not found could do is not known.
    if new.unreviewed || !old.unreviewed {
        all.push((Aspect::PowerGained, None, phrases(new.powers.difference(&old.powers))));
    }
    all.push((Aspect::CapabilityGained, None, beyond(new, old)));
    if !new.unreviewed {
        all.push((Aspect::CapabilityLost, beyond(old, new), None));
    }

    all
}

fn phrases<'a>(powers: impl Iterator<Item = &'a PowerKind>) -> Option<String> {
    joined(Vec::from_iter(powers.map(|it| it.phrase().to_owned())).iter())
}

fn joined<'a>(entries: impl Iterator<Item = &'a String>) -> Option<String> {
    Some(entries.map(String::as_str).collect::<Vec<_>>().join(", ")).filter(|it| !it.is_empty())
}
