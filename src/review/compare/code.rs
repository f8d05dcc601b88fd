//! Which tools' code, and which files, differ between two versions beyond formatting.

use std::collections::BTreeMap;

use indexmap::IndexSet;

use crate::contents::Unit;
use crate::prose::abridged;
use crate::review::inert::Scrubber;
use crate::review::{FileChange, Item, Review};
use crate::source::Digest;

const PLACES_NAMED: usize = 4;

/// The parts of a tool's code that the other version has nowhere. What one review merely followed
/// further than the other is in both, and so is no change.
pub(super) fn units_beyond<'i>(item: &'i Item, other: &Review) -> impl Iterator<Item = &'i Unit> {
    let units = other.unshown.contents.clone();
    item.code.iter().map(|unit| &**unit).filter(move |unit| !units.units.contains(&unit.digest))
}

/// Where a tool's code has changed, if it has.
pub(super) fn of_item(
    (before, old): (&Item, &Review),
    (after, new): (&Item, &Review),
) -> Option<String> {
    let (own, earlier) = (after.code.first()?, before.code.first()?);
    let mut changed: Vec<&Unit> = units_beyond(after, old).collect();
    let has_other_handler =
        own.digest != earlier.digest && after.code.iter().all(|it| it.digest != earlier.digest);
    if changed.is_empty() && (has_other_handler || units_beyond(before, new).next().is_some()) {
        changed.push(own);
    }
    // The innermost comes last, and is the most telling.
    let mut named = IndexSet::new();
    let places = changed.iter().rev().filter(|it| named.insert((&it.name, &it.path))).map(|unit| {
        let name = unit.name.as_ref().map_or(String::new(), |name| format!("`{name}` "));
        format!("{name}at {}:{}", unit.path, unit.lines.0)
    });
    Some(abridged(places.collect(), PLACES_NAMED)).filter(|it| !it.is_empty())
}

/// A file that was only moved is none of them.
pub(super) fn files(old: &Review, new: &Review, scrubber: &Scrubber) -> Vec<FileChange> {
    let (before, after) = (&old.unshown.contents.files, &new.unshown.contents.files);
    let only_in = |own: &BTreeMap<String, Digest>, other: &BTreeMap<String, Digest>| {
        let files = own.iter().filter(|(path, _)| !other.contains_key(*path));
        files.map(|(_, digest)| *digest).collect::<IndexSet<_>>()
    };
    let (gone, added) = (only_in(before, after), only_in(after, before));
    let present = after.iter().filter_map(|(path, digest)| match before.get(path) {
        Some(earlier) => (earlier != digest).then_some((path, "changed")),
        None => (!gone.contains(digest)).then_some((path, "added")),
    });
    let removed = before
        .iter()
        .filter(|(path, digest)| !after.contains_key(*path) && !added.contains(*digest));
    let change = |(path, how): (&String, _)| {
        let path = if path.is_empty() { new.unshown.paths.first().unwrap_or(path) } else { path };
        FileChange { path: scrubber.text(path), how }
    };
    present.chain(removed.map(|(path, _)| (path, "removed"))).map(change).collect()
}
