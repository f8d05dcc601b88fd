//! Counts the work of joining and copying values, so that a budget of steps bounds time too.
//! A run stays on one thread, and takes the count before it starts.

use std::cell::Cell;

thread_local! {
    static UNITS: Cell<usize> = const { Cell::new(0) };
}

pub(super) const UNITS_PER_STEP: usize = 24;

pub fn add(units: usize) {
    UNITS.set(UNITS.get() + units);
}

/// The work done since the last call, in whole steps.
pub fn take_steps() -> usize {
    let units = UNITS.get();
    UNITS.set(units % UNITS_PER_STEP);
    units / UNITS_PER_STEP
}

pub fn reset() {
    UNITS.set(0);
}
