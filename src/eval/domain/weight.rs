//! Estimates the memory that an evaluation holds, from its values and never from the allocator.
//! Like the count of work, it relies on an evaluation staying on one thread.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use super::{Object, Value, recent, work};
use crate::ir::Name;

/// Shorter strings count as a part of whatever holds them.
const LONG_STRING: usize = 128;
const PART_BYTES: usize = 72;
pub(super) const OBJECT_BYTES: usize = 200;
/// Once this much has been made, it is time to see how much of it is still held.
const BYTES_BETWEEN_WEIGHINGS: usize = 32 << 20;

thread_local! {
    static MADE: Cell<usize> = const { Cell::new(0) };
    static IN_PARTS: Cell<usize> = const { Cell::new(0) };
    static IN_PARTS_WHEN_WEIGHED: Cell<usize> = const { Cell::new(0) };
    static STRINGS: RefCell<Strings> = RefCell::default();
}

/// The long strings that were made, and may still be in use.
#[derive(Default)]
struct Strings {
    all: Vec<Name>,
    bytes: usize,
    bytes_after_sweep: usize,
}

impl Strings {
    fn sweep(&mut self) -> usize {
        self.all.retain(|it| Arc::strong_count(it) > 1);
        self.bytes = self.all.iter().map(|it| it.len()).sum();
        self.bytes_after_sweep = self.bytes;
        self.bytes
    }
}

pub(super) fn of(object: &Object) -> usize {
    OBJECT_BYTES + PART_BYTES * (object.fields.own_share() + object.elements.len())
}

pub(super) fn made(bytes: usize) {
    let before = MADE.replace(MADE.get() + bytes);
    if before < BYTES_BETWEEN_WEIGHINGS && is_due() {
        // The interpreter looks here only when there is work to pay for.
        work::add(work::UNITS_PER_STEP);
    }
}

/// The bytes of a union or of a path's facts, which count for as long as this lives.
#[derive(Debug)]
pub(super) struct Part(u32);

impl Part {
    pub fn of(bytes: usize) -> Self {
        let bytes = u32::try_from(bytes + PART_BYTES).unwrap_or(u32::MAX);
        IN_PARTS.set(IN_PARTS.get() + bytes as usize);
        Self(bytes)
    }
}

impl Drop for Part {
    fn drop(&mut self) {
        IN_PARTS.set(IN_PARTS.get().saturating_sub(self.0 as usize));
    }
}

/// The bytes of those that live. Their growth counts from here toward the next weighing.
pub fn of_parts() -> usize {
    IN_PARTS_WHEN_WEIGHED.set(IN_PARTS.get());
    IN_PARTS.get()
}

pub(super) fn string(text: &str) -> Name {
    let name = Name::from(text);
    if text.len() >= LONG_STRING {
        made(text.len());
        STRINGS.with_borrow_mut(|strings| {
            strings.all.push(name.clone());
            strings.bytes += text.len();
            if strings.bytes > strings.bytes_after_sweep / 4 * 5 + (1 << 18) {
                strings.sweep();
            }
        });
    }
    name
}

pub fn is_due() -> bool {
    let grown = IN_PARTS.get().saturating_sub(IN_PARTS_WHEN_WEIGHED.get());
    MADE.get() + grown >= BYTES_BETWEEN_WEIGHINGS
}

/// The bytes of the long strings in use. It starts the wait for the next weighing.
pub fn of_strings() -> usize {
    MADE.set(0);
    STRINGS.with_borrow_mut(Strings::sweep)
}

pub fn reset() {
    // What a thread keeps between evaluations must count for none of them.
    recent::start_run();
    Value::any_boolean();
    IN_PARTS.set(0);
    IN_PARTS_WHEN_WEIGHED.set(0);
    MADE.set(0);
    STRINGS.take();
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::eval::domain::{Alt, Choice, PathFacts};

    #[test]
    fn unions_and_their_facts_count_while_they_live() {
        reset();
        let alt = |at: u32| {
            Alt::new(Value::Num(at.into()), PathFacts::choosing(Choice::Flag(at.into(), true)))
        };
        let union = Value::either((0..8).map(alt).collect());
        let held = of_parts();
        assert!(held >= 8 * (size_of::<Alt>() + PART_BYTES));

        let copy = union.clone();
        assert_eq!(of_parts(), held);
        drop((union, copy));
        recent::start_run();
        assert_eq!(of_parts(), 0);
    }
}
