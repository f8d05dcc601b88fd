//! Counts the bytes of the facts that an evaluation keeps.

use crate::facts::{Item, Text};
use crate::link::Program;

#[derive(Default)]
pub struct Stock {
    bytes: u64,
    /// Something was left out for want of room.
    pub is_full: bool,
}

impl Stock {
    pub fn has_room(&mut self, program: &Program, limit: u64) -> bool {
        self.is_full |= self.bytes > program.target.budget.scaled(limit);
        !self.is_full
    }

    pub fn add(&mut self, item: &Item) {
        let texts = item.texts().chain(&item.other_texts).chain(&item.result_texts);
        let texts = texts.flat_map(Text::forms).map(|it| 100 + it.value.len());
        let flows = item.flows.iter().map(|it| 600 + 100 * it.trace.len());
        let effects = item.effects.iter().map(|it| 400 + it.target.len());
        let records = item.handoffs.len() + item.calls.len() + item.losses.len();
        let rest = 1500 + item.name.len() + 300 * item.all_params().len() + 150 * records;
        let covered = 20 * item.coverage.functions.len();
        // The rules hold each of these against every other, so they count for their time.
        let pairs = item.flows.iter().filter(|it| it.hazard.runs_code()).count().pow(2);
        self.bytes +=
            (texts.chain(flows).chain(effects).sum::<usize>() + rest + covered + 32 * pairs) as u64;
    }
}
