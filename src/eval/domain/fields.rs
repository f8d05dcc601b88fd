//! The named parts of an object, or the variables of a scope, in the order of their first store.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Value;
use crate::ir::Name;

type Entry = (Name, Value);

/// Most have a few entries and are copied at each branch, where a hash table would cost most. A
/// bundle's scope has thousands, so its copies share the pages that neither has changed.
#[derive(Clone, Debug, Default)]
pub struct Fields {
    first: Vec<Entry>,
    /// Each is full, but for the last.
    pages: Vec<Rc<Vec<Entry>>>,
    /// Of all entries but the last few, which are scanned.
    positions: Option<Rc<FxHashMap<Name, usize>>>,
}

const MAX_SCANNED: usize = 12;
const PAGE: usize = 64;

impl Fields {
    pub fn entry(&self, at: usize) -> Option<&Entry> {
        match at.checked_sub(PAGE) {
            None => self.first.get(at),
            Some(at) => self.pages.get(at / PAGE)?.get(at % PAGE),
        }
    }

    fn entry_mut(&mut self, at: usize) -> Option<&mut Entry> {
        match at.checked_sub(PAGE) {
            None => self.first.get_mut(at),
            Some(at) => Rc::make_mut(self.pages.get_mut(at / PAGE)?).get_mut(at % PAGE),
        }
    }

    fn position(&self, name: &str) -> Option<usize> {
        let Some(positions) = &self.positions else {
            return self.first.iter().position(|(own, _)| is_same_name(own, name));
        };
        let is_it = |at: &usize| self.entry(*at).is_some_and(|(own, _)| is_same_name(own, name));
        positions.get(name).copied().or_else(|| (positions.len()..self.len()).find(is_it))
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.get_key_value(name).map(|(_, value)| value)
    }

    /// Versions of one object mostly have a name in the same place.
    pub fn get_near(&self, name: &str, likely_at: usize) -> Option<&Value> {
        match self.entry(likely_at) {
            Some((own, value)) if is_same_name(own, name) => Some(value),
            _ => self.get(name),
        }
    }

    pub fn get_key_value(&self, name: &str) -> Option<(&Name, &Value)> {
        self.entry(self.position(name)?).map(|(name, value)| (name, value))
    }

    pub fn contains_key(&self, name: &str) -> bool {
        self.position(name).is_some()
    }

    pub fn insert(&mut self, name: Name, value: Value) {
        if let Some(entry) = self.position(&name).and_then(|at| self.entry_mut(at)) {
            entry.1 = value;
            return;
        }
        match self.pages.last_mut() {
            None if self.first.len() < PAGE => self.first.push((name, value)),
            Some(last) if last.len() < PAGE => Rc::make_mut(last).push((name, value)),
            _ => self.pages.push(Rc::new(vec![(name, value)])),
        }
        let is_own = self.positions.as_ref().is_some_and(|it| Rc::strong_count(it) == 1);
        if is_own || self.len() - self.indexed() > MAX_SCANNED {
            self.index();
        }
    }

    fn indexed(&self) -> usize {
        self.positions.as_ref().map_or(0, |it| it.len())
    }

    fn index(&mut self) {
        let mut positions = self.positions.take().unwrap_or_default();
        let rest =
            (positions.len()..self.len()).filter_map(|at| Some((self.entry(at)?.0.clone(), at)));
        Rc::make_mut(&mut positions).extend(rest);
        self.positions = Some(positions);
    }

    /// The last entry takes its place.
    pub fn swap_remove(&mut self, name: &str) -> Option<Value> {
        let at = self.position(name)?;
        let is_indexed = at < self.indexed();
        if is_indexed {
            self.index();
        }
        let mut removed = self.pages.last_mut().map_or(&mut self.first, Rc::make_mut).pop()?;
        self.pages.pop_if(|last| last.is_empty());
        let moved = self.entry_mut(at).map(|entry| {
            std::mem::swap(entry, &mut removed);
            (entry.0.clone(), at)
        });
        if let Some(positions) = self.positions.as_mut().filter(|_| is_indexed).map(Rc::make_mut) {
            positions.remove(name);
            positions.extend(moved);
        }
        Some(removed.1)
    }

    pub fn retain(&mut self, mut keeps: impl FnMut(&Name, &Value) -> bool) {
        *self = std::mem::take(self).into_iter().filter(|it| keeps(&it.0, &it.1)).collect();
    }

    fn shares_page(&self, other: &Self, page: usize) -> bool {
        self.pages.get(page).zip(other.pages.get(page)).is_some_and(|(a, b)| Rc::ptr_eq(a, b))
    }

    /// Its entries with their positions, less some that are surely the same in another version.
    pub fn apart_from<'f>(
        &'f self,
        other: &'f Self,
    ) -> impl Iterator<Item = (usize, &'f Name, &'f Value)> {
        let own =
            self.pages.iter().enumerate().filter(move |(page, _)| !self.shares_page(other, *page));
        let further = own.flat_map(|(page, entries)| ((page + 1) * PAGE..).zip(entries.iter()));
        self.first.iter().enumerate().chain(further).map(|(at, (name, value))| (at, name, value))
    }

    /// The same names with other values, each worked out from its position, name and old value. A
    /// page that is as it was `before` is taken from `present`, which has the names of `before`.
    #[must_use]
    pub fn rebased(
        &self,
        before: &Self,
        present: &Self,
        mut change: impl FnMut(usize, &Name, &Value) -> Value,
    ) -> Self {
        let mut changed = |entries: &[Entry], start: usize| -> Vec<Entry> {
            let entry =
                |(at, (name, value)): (usize, &Entry)| (name.clone(), change(at, name, value));
            (start..).zip(entries).map(entry).collect()
        };
        let first = changed(&self.first, 0);
        let pages =
            self.pages.iter().enumerate().map(|(page, own)| match present.pages.get(page) {
                Some(kept) if self.shares_page(before, page) && kept.len() == own.len() => {
                    kept.clone()
                }
                _ => Rc::new(changed(own, (page + 1) * PAGE)),
            });
        Self { first, pages: pages.collect(), positions: self.positions.clone() }
    }

    #[must_use]
    pub fn map(&self, mut change: impl FnMut(&Value) -> Value) -> Self {
        let none = Self::default();
        self.rebased(&none, &none, |_, _, value| change(value))
    }

    /// About what a copy with one change takes, in entries.
    pub fn weight(&self) -> usize {
        self.len().min(2 * PAGE) + self.pages.len()
    }

    /// Its entries, with only a share of those that copies have too.
    pub(super) fn own_share(&self) -> usize {
        self.first.len()
            + self.pages.iter().map(|it| PAGE / Rc::strong_count(it)).sum::<usize>()
            + self.pages.len()
    }

    pub fn len(&self) -> usize {
        self.pages.last().map_or(self.first.len(), |last| self.pages.len() * PAGE + last.len())
    }

    pub fn is_empty(&self) -> bool {
        self.first.is_empty()
    }

    pub fn iter(&self) -> Iter<'_> {
        Iter { fields: self, left: 0..self.len() }
    }

    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &Name> + Clone {
        self.iter().map(|(name, _)| name)
    }

    pub fn values(&self) -> impl DoubleEndedIterator<Item = &Value> + Clone {
        self.iter().map(|(_, value)| value)
    }
}

/// Most names differ in their length or first letter, which spares a call to compare them.
fn is_same_name(a: &str, b: &str) -> bool {
    a.len() == b.len()
        && a.as_bytes().first() == b.as_bytes().first()
        && (std::ptr::eq(a, b) || a == b)
}

#[derive(Clone)]
pub struct Iter<'f> {
    fields: &'f Fields,
    left: std::ops::Range<usize>,
}

impl<'f> Iterator for Iter<'f> {
    type Item = (&'f Name, &'f Value);

    fn next(&mut self) -> Option<Self::Item> {
        self.fields.entry(self.left.next()?).map(|(name, value)| (name, value))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.left.size_hint()
    }
}

impl DoubleEndedIterator for Iter<'_> {
    fn next_back(&mut self) -> Option<Self::Item> {
        self.fields.entry(self.left.next_back()?).map(|(name, value)| (name, value))
    }
}

impl<'f> IntoIterator for &'f Fields {
    type Item = (&'f Name, &'f Value);
    type IntoIter = Iter<'f>;

    fn into_iter(self) -> Iter<'f> {
        self.iter()
    }
}

impl IntoIterator for Fields {
    type Item = Entry;
    type IntoIter = std::vec::IntoIter<Entry>;

    fn into_iter(mut self) -> Self::IntoIter {
        self.first.extend(self.pages.into_iter().flat_map(Rc::unwrap_or_clone));
        self.first.into_iter()
    }
}

impl Extend<Entry> for Fields {
    fn extend<T: IntoIterator<Item = Entry>>(&mut self, entries: T) {
        entries.into_iter().for_each(|(name, value)| self.insert(name, value));
    }
}

impl FromIterator<Entry> for Fields {
    fn from_iter<T: IntoIterator<Item = Entry>>(entries: T) -> Self {
        let mut fields = Self::default();
        fields.extend(entries);
        fields
    }
}

#[cfg(test)]
mod tests {
    use indexmap::IndexMap;

    use super::*;

    #[test]
    fn versions_behave_as_ordered_maps_and_tell_where_they_differ() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut versions = vec![(Fields::default(), IndexMap::<Name, i64>::new())];
        for step in 0..600 {
            let base = versions[versions.len() - 1 - random.usize(..versions.len().min(3))].clone();
            let (mut fields, mut expected) = base.clone();
            for _ in 0..4 {
                let name = Name::from(random.usize(..400).to_string());
                if random.u8(..4) == 0 {
                    let removed = fields.swap_remove(&name).and_then(|it| it.as_index());
                    assert_eq!(removed, expected.swap_remove(&name));
                } else {
                    fields.insert(name.clone(), Value::Num(step as f64));
                    expected.insert(name, step);
                }
            }
            assert!(fields.keys().eq(expected.keys()));
            assert!(
                expected
                    .iter()
                    .all(|(name, it)| fields.get(name).and_then(Value::as_index) == Some(*it))
            );
            let apart: Vec<_> = fields.apart_from(&base.0).map(|it| it.1).collect();
            assert!(
                expected
                    .iter()
                    .all(|(name, it)| base.1.get(name) == Some(it) || apart.contains(&name))
            );
            versions.push((fields, expected));
        }
        assert!(versions.iter().any(|it| it.0.pages.len() > 2));
    }
}
