//! What handlers depend on, by which a trial of a switch traces only those that it can change.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Item, ItemKind};
use crate::source::Span;

/// A field of the objects that are made at one place. It is the same in every evaluation.
pub type Slot = (Span, Arc<str>);

/// An item and its namesakes, in every evaluation. Its place is no part of it, since a tool that a
/// switch takes off the list is known only by its branch of a dispatcher.
pub type ItemKey = (ItemKind, String);

/// The shared state that one handler uses.
#[derive(Debug, Default)]
pub struct Dependence {
    /// Sorted. An empty name stands for every field.
    pub reads: Vec<Slot>,
    /// Those of the reads to which no way from the handler was found.
    pub strays: Vec<Slot>,
    /// Sorted. What most handlers write is bookkeeping, and is left out.
    pub writes: Vec<Slot>,
    /// It does more once other calls have stored something.
    pub follows_others: bool,
    /// The values that lead from the handler to all that it reads. `None` if they are too many.
    pub view_size: Option<usize>,
}

/// What a trial saw of the handlers.
#[derive(Debug, Default)]
pub struct Sight {
    /// A hash of all that each handler can see when its request begins.
    pub views: BTreeMap<ItemKey, u64>,
    /// The others were taken from an earlier evaluation.
    pub traced: BTreeSet<ItemKey>,
    /// Those of them that soon refused every call, with more steps than that took.
    pub refusing: BTreeMap<ItemKey, u64>,
}

impl Sight {
    /// Trials in which this is the same can be compared with one and the same run.
    pub fn selection(&self) -> (&BTreeSet<ItemKey>, &BTreeMap<ItemKey, u64>) {
        (&self.traced, &self.refusing)
    }

    pub fn add(&mut self, other: Self) {
        self.views.extend(other.views);
        self.traced.extend(other.traced);
        self.refusing.extend(other.refusing);
    }
}

impl Item {
    pub fn key(&self) -> ItemKey {
        (self.kind, self.name.clone())
    }
}
