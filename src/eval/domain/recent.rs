//! The latest results of operations on paths' facts. A join meets the same few facts in each of the
//! variables that differ.
//!
//! Entries are placed by the order in which a run made the facts, not by their addresses, so that
//! a run does the same work every time.

use std::cell::{Cell, RefCell};

use super::PathFacts;

const ENTRIES: usize = 1024;

#[derive(Clone, Copy)]
pub(super) enum Operation {
    And,
    Or,
}

/// Two operands and their result.
type Entry = [PathFacts; 3];

thread_local! {
    static MADE: Cell<u32> = const { Cell::new(0) };
    static RECENT: RefCell<Vec<Option<Entry>>> = const { RefCell::new(Vec::new()) };
}

pub fn start_run() {
    MADE.set(0);
    RECENT.with_borrow_mut(Vec::clear);
}

pub(super) fn next_serial() -> u32 {
    MADE.replace(MADE.get().wrapping_add(1))
}

pub(super) fn remembered(
    operation: Operation,
    (a, b): (&PathFacts, &PathFacts),
    work_out: impl FnOnce() -> PathFacts,
) -> PathFacts {
    let mixed = a.serial().wrapping_mul(61).wrapping_add(b.serial()) as usize;
    let at = (mixed % (ENTRIES / 2)) * 2 + operation as usize;
    let known = RECENT.with_borrow(|recent| {
        let [x, y, result] = recent.get(at)?.as_ref()?;
        (x.is(a) && y.is(b)).then(|| result.clone())
    });
    known.unwrap_or_else(|| {
        let result = work_out();
        RECENT.with_borrow_mut(|recent| {
            recent.resize(ENTRIES, None);
            recent[at] = Some([a.clone(), b.clone(), result.clone()]);
        });
        result
    })
}
