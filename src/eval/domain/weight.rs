//! Estimates the memory that an evaluation holds, from its values and never from the allocator.
//! Like the count of work, it relies on an evaluation staying on one thread.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use super::{Object, work};
use crate::ir::Name;

/// Shorter strings count as a part of whatever holds them.
const LONG_STRING: usize = 128;
const PART_BYTES: usize = 72;
pub(super) const OBJECT_BYTES: usize = 200;
/// Once this much has been made, it is time to see how much of it is still held.
const BYTES_BETWEEN_WEIGHINGS: usize = 32 << 20;

thread_local! {
    static MADE: Cell<usize> = const { Cell::new(0) };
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
    OBJECT_BYTES + PART_BYTES * (object.fields.len() + object.elements.len())
}

pub(super) fn made(bytes: usize) {
    let before = MADE.replace(MADE.get() + bytes);
    if before < BYTES_BETWEEN_WEIGHINGS && is_due() {
        // The interpreter looks here only when there is work to pay for.
        work::add(work::UNITS_PER_STEP);
    }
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
    MADE.get() >= BYTES_BETWEEN_WEIGHINGS
}

/// The bytes of the long strings in use. It starts the wait for the next weighing.
pub fn of_strings() -> usize {
    MADE.set(0);
    STRINGS.with_borrow_mut(Strings::sweep)
}

pub fn reset() {
    MADE.set(0);
    STRINGS.take();
}
