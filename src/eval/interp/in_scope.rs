//! The declarations around a place in a function, while its syntax is walked. They hide outer
//! variables, whose names a minifier gives them all the time.

use rustc_hash::FxHashMap;

use crate::ir::{Name, Pattern};

#[derive(Default)]
pub struct InScope {
    order: Vec<Name>,
    counts: FxHashMap<Name, u32>,
}

impl InScope {
    /// For [`Self::truncate`] to go back to.
    pub fn mark(&self) -> usize {
        self.order.len()
    }

    pub fn has(&self, name: &str) -> bool {
        self.counts.get(name).is_some_and(|count| *count > 0)
    }

    pub fn add(&mut self, target: &Pattern) {
        match target {
            Pattern::Name(name) => {
                self.order.push(name.clone());
                *self.counts.entry(name.clone()).or_default() += 1;
            }
            Pattern::Sequence { items, .. } => items.iter().for_each(|it| self.add(it)),
            Pattern::Record { fields, .. } => fields.iter().for_each(|it| self.add(&it.1)),
            Pattern::Default(inner, _) => self.add(inner),
            Pattern::Place(_) | Pattern::Ignore => {}
        }
    }

    pub fn truncate(&mut self, mark: usize) {
        for name in self.order.drain(mark..) {
            self.counts.entry(name).and_modify(|count| *count -= 1);
        }
    }
}
