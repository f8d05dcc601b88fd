//! What one evaluation may take of the review's budget.

use super::{Cx, limits};
use crate::budget::{Account, Budget};
use crate::gap::Gap;
use crate::link::Program;
use crate::source::FileId;

/// Finding imports and registrations takes no steps, but costs as much as this many bytes to a step.
const BYTES_PER_STEP: u64 = 32;
/// Handlers get at least one part in this many.
const HANDLERS_SHARE: u64 = 16;

pub struct Allowance<'p> {
    budget: &'p Budget,
    /// What the size of the code would give it, and what the budget does.
    wanted: u64,
    steps: u64,
    /// What the handlers got on top of that.
    extra: u64,
    was_cut: bool,
}

impl<'p> Allowance<'p> {
    /// `None` if nothing is left. Launches run side by side, so theirs is the same whatever is left.
    pub fn of(
        program: &'p Program,
        files: &[FileId],
        is_launched: bool,
        most: u64,
    ) -> Option<Self> {
        let budget = &program.target.budget;
        let left = Some(budget.left(Account::Evaluation)).filter(|it| *it > 0)?;
        let own = files.iter().filter(|file| program.dependency_of(**file).is_none());
        let bytes: u64 = own.map(|file| program.sources[*file].text.len() as u64).sum();
        budget.spend(Account::Evaluation, bytes / BYTES_PER_STEP);
        let wanted = limits::TOTAL_STEPS.0 + limits::TOTAL_STEPS.1 * bytes;
        let wanted = most.min(budget.raised(wanted));
        // No one evaluation leaves the others nothing.
        let steps = wanted.min(budget.limit(Account::Evaluation) / 2);
        let steps = if is_launched { steps } else { steps.min(left) };
        Some(Self { budget, wanted, steps, extra: 0, was_cut: false })
    }

    pub fn grant(&self, cx: &mut Cx) {
        cx.allow_steps(self.steps);
    }

    /// However costly start-up was, the handlers that it registered are traced for a while.
    pub fn grant_for_handlers(&mut self, cx: &mut Cx) {
        self.was_cut = self.is_used_up(cx);
        let more = (self.steps / HANDLERS_SHARE).saturating_sub(cx.steps_left());
        cx.allow_steps(cx.steps_left() + more);
        cx.make_room_for_handlers();
        self.extra = more;
    }

    fn is_used_up(&self, cx: &Cx) -> bool {
        cx.steps_left() == 0 && self.steps < self.wanted && !cx.was_full()
    }

    /// Pays for all runs so far. It gives a gap if the budget is what cut them short.
    pub fn settle(&self, cx: &Cx) -> Option<Gap> {
        self.pay((self.steps + self.extra).saturating_sub(cx.steps_left()));
        (self.was_cut || self.is_used_up(cx)).then(|| Account::Evaluation.gap(""))
    }

    pub fn pay(&self, steps: u64) {
        self.budget.spend(Account::Evaluation, steps);
    }
}
