//! What one evaluation may take of the review's budget.

use super::{Cx, limits};
use crate::budget::{Account, Budget};
use crate::gap::Gap;
use crate::link::Program;
use crate::source::FileId;

/// Finding imports and registrations takes no steps, but costs as much as this many bytes to a step.
const BYTES_PER_STEP: u64 = 32;

pub struct Allowance<'p> {
    budget: &'p Budget,
    /// What the size of the code would give it, and what the budget does.
    wanted: u64,
    steps: u64,
}

impl<'p> Allowance<'p> {
    /// `None` if nothing is left. Launches run side by side, so theirs is the same whatever is left.
    pub fn of(program: &'p Program, files: &[FileId], is_launched: bool) -> Option<Self> {
        let budget = &program.target.budget;
        let left = Some(budget.left(Account::Evaluation)).filter(|it| *it > 0)?;
        let own = files.iter().filter(|file| program.dependency_of(**file).is_none());
        let bytes: u64 = own.map(|file| program.sources[*file].text.len() as u64).sum();
        budget.spend(Account::Evaluation, bytes / BYTES_PER_STEP);
        let wanted = limits::TOTAL_STEPS.0 + limits::TOTAL_STEPS.1 * bytes;
        // No one evaluation leaves the others nothing.
        let steps = wanted.min(budget.limit(Account::Evaluation) / 2);
        Some(Self { budget, wanted, steps: if is_launched { steps } else { steps.min(left) } })
    }

    pub fn grant(&self, cx: &mut Cx) {
        cx.allow_steps(self.steps);
    }

    /// Pays for all runs so far. It gives a gap if the budget is what cut them short.
    pub fn settle(&self, cx: &Cx) -> Option<Gap> {
        self.budget.spend(Account::Evaluation, self.steps.saturating_sub(cx.steps_left()));
        (cx.steps_left() == 0 && self.steps < self.wanted).then(|| Account::Evaluation.gap(""))
    }

    pub fn pay(&self, steps: u64) {
        self.budget.spend(Account::Evaluation, steps);
    }
}
