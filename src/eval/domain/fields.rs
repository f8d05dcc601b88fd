//! The named parts of an object, or the variables of a scope, in the order of their first store.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Value;
use crate::ir::Name;

/// Most have a few entries and are copied at each branch, where a hash table would cost most.
#[derive(Clone, Debug, Default)]
pub struct Fields {
    entries: Vec<(Name, Value)>,
    /// Only for many entries. Copies share it until one gains a name.
    positions: Option<Rc<FxHashMap<Name, usize>>>,
}

const MAX_SCANNED: usize = 12;

impl Fields {
    fn position(&self, name: &str) -> Option<usize> {
        match &self.positions {
            Some(positions) => positions.get(name).copied(),
            None => self.entries.iter().position(|(own, _)| is_same_name(own, name)),
        }
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.get_key_value(name).map(|(_, value)| value)
    }

    /// Versions of one object mostly have a name in the same place.
    pub fn get_near(&self, name: &str, likely_at: usize) -> Option<&Value> {
        match self.entries.get(likely_at) {
            Some((own, value)) if is_same_name(own, name) => Some(value),
            _ => self.get(name),
        }
    }

    pub fn get_key_value(&self, name: &str) -> Option<(&Name, &Value)> {
        self.position(name).map(|at| (&self.entries[at].0, &self.entries[at].1))
    }

    pub fn contains_key(&self, name: &str) -> bool {
        self.position(name).is_some()
    }

    pub fn insert(&mut self, name: Name, value: Value) {
        if let Some(at) = self.position(&name) {
            self.entries[at].1 = value;
            return;
        }
        if let Some(positions) = &mut self.positions {
            Rc::make_mut(positions).insert(name.clone(), self.entries.len());
        }
        self.entries.push((name, value));
        if self.positions.is_none() {
            self.index();
        }
    }

    fn index(&mut self) {
        let positions = || Rc::new(self.keys().cloned().zip(0..).collect());
        self.positions = (self.len() > MAX_SCANNED).then(positions);
    }

    /// The last entry takes its place.
    pub fn swap_remove(&mut self, name: &str) -> Option<Value> {
        let at = self.position(name)?;
        let (_, value) = self.entries.swap_remove(at);
        if let Some(positions) = self.positions.as_mut().map(Rc::make_mut) {
            positions.remove(name);
            positions.extend(self.entries.get(at).map(|(moved, _)| (moved.clone(), at)));
        }
        Some(value)
    }

    pub fn retain(&mut self, mut keeps: impl FnMut(&Name, &Value) -> bool) {
        self.entries.retain(|(name, value)| keeps(name, value));
        self.index();
    }

    /// The same names with other values, each worked out from its position, name and old value.
    #[must_use]
    pub fn map(&self, mut change: impl FnMut(usize, &Name, &Value) -> Value) -> Self {
        let entry =
            |(at, (name, value)): (usize, (&Name, &Value))| (name.clone(), change(at, name, value));
        let entries = self.iter().enumerate().map(entry).collect();
        Self { entries, positions: self.positions.clone() }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn iter(&self) -> Iter<'_> {
        self.entries.iter().map(|(name, value)| (name, value))
    }

    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &Name> + Clone {
        self.entries.iter().map(|(name, _)| name)
    }

    pub fn values(&self) -> impl DoubleEndedIterator<Item = &Value> + Clone {
        self.entries.iter().map(|(_, value)| value)
    }
}

/// Most names differ in their length or first letter, which spares a call to compare them.
fn is_same_name(a: &str, b: &str) -> bool {
    a.len() == b.len()
        && a.as_bytes().first() == b.as_bytes().first()
        && (std::ptr::eq(a, b) || a == b)
}

type Iter<'f> =
    std::iter::Map<std::slice::Iter<'f, (Name, Value)>, fn(&(Name, Value)) -> (&Name, &Value)>;

impl<'f> IntoIterator for &'f Fields {
    type Item = (&'f Name, &'f Value);
    type IntoIter = Iter<'f>;

    fn into_iter(self) -> Iter<'f> {
        self.iter()
    }
}

impl IntoIterator for Fields {
    type Item = (Name, Value);
    type IntoIter = std::vec::IntoIter<(Name, Value)>;

    fn into_iter(self) -> Self::IntoIter {
        self.entries.into_iter()
    }
}

impl Extend<(Name, Value)> for Fields {
    fn extend<T: IntoIterator<Item = (Name, Value)>>(&mut self, entries: T) {
        entries.into_iter().for_each(|(name, value)| self.insert(name, value));
    }
}

impl FromIterator<(Name, Value)> for Fields {
    fn from_iter<T: IntoIterator<Item = (Name, Value)>>(entries: T) -> Self {
        let mut fields = Self::default();
        fields.extend(entries);
        fields
    }
}
