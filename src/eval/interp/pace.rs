//! Says whether a run has come to the limit past which it estimates calls, and whether it hurries.

use super::{Host, Interp};

#[derive(Clone, Copy, Default)]
pub struct Pace {
    /// Otherwise every call is evaluated, whatever the stage.
    pub(super) may_estimate: bool,
    stage: Stage,
}

/// A threshold is a number of steps that are left.
#[derive(Clone, Copy, Default)]
enum Stage {
    #[default]
    Unlimited,
    Exact {
        estimates_from: u64,
        hurries_from: u64,
    },
    Estimating {
        hurries_from: u64,
    },
    /// It hurries from its start and will not be repeated, so any call is taken to matter.
    LastAttempt,
}

impl Pace {
    pub(super) fn starting(may_estimate: bool) -> Self {
        Self { may_estimate, stage: Stage::Unlimited }
    }

    pub(super) fn is_past_limit(self) -> bool {
        matches!(self.stage, Stage::Estimating { .. } | Stage::LastAttempt)
    }

    pub(super) fn estimates(self) -> bool {
        self.may_estimate && self.is_past_limit()
    }

    pub(super) fn is_last_attempt(self) -> bool {
        matches!(self.stage, Stage::LastAttempt)
    }
}

impl<'p, H: Host<'p>> Interp<'p, H> {
    /// Estimates begin after these `steps`, and the hurry after the `further` ones.
    pub fn estimate_after(&mut self, steps: u64, further: u64) {
        let estimates_from = self.budget.steps.saturating_sub(steps);
        let hurries_from = estimates_from.saturating_sub(further);
        self.pure.pace.stage = match self.pure.pace.may_estimate && steps == 0 {
            true => Stage::Estimating { hurries_from },
            false => Stage::Exact { estimates_from, hurries_from },
        };
    }

    pub fn hurry_from_start(&mut self) {
        self.pure.pace.stage = Stage::LastAttempt;
    }

    pub(super) fn update_pace(&mut self) {
        if let Pace { may_estimate: true, stage: Stage::Exact { estimates_from, hurries_from } } =
            self.pure.pace
            && self.has_fewer_steps_than(estimates_from)
        {
            self.pure.pace.stage = Stage::Estimating { hurries_from };
        }
    }

    /// In a hurry, nothing that is pure is evaluated.
    pub(super) fn is_hurried(&self) -> bool {
        self.pure.pace.may_estimate
            && match self.pure.pace.stage {
                Stage::Unlimited | Stage::Exact { .. } => false,
                Stage::Estimating { hurries_from } => self.has_fewer_steps_than(hurries_from),
                Stage::LastAttempt => !self.budget.is_on_allowance,
            }
    }

    fn has_fewer_steps_than(&self, steps: u64) -> bool {
        !self.budget.is_on_allowance && self.budget.steps < steps
    }
}
