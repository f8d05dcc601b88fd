//! One piece of start-up, or one request, under a budget of its own.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::{Host, Interp, Log, Phase};
use crate::eval::domain::{Changes, EscapeAnalysis, Moment, ObjId, PathFacts, recent, work};
use crate::facts::Effect;
use crate::ir::Name;
use crate::source::Span;

/// The shared state that a handler read and wrote.
#[derive(Default)]
pub struct Footprint {
    pub reads: FxHashSet<(ObjId, Name)>,
    pub changes: Changes,
    pub steps: u64,
    pub ran_out: bool,
    /// If requests are watched: when it began, and all the older objects that it looked into.
    pub(super) start: Option<Moment>,
    pub(super) seen: Vec<ObjId>,
}

/// What was not followed, and belongs to no one request.
#[derive(Default)]
pub struct Omissions {
    /// Where a limit cut a run short.
    pub cuts: Vec<Span>,
    /// What other limits left out, and where.
    pub left_out: BTreeSet<(&'static str, Span)>,
    /// Imports whose specifier could not be worked out.
    pub computed_imports: Vec<Span>,
    /// Costly code, far from any input, that was cut short.
    pub partial: Vec<Span>,
}

impl<'p, H: Host<'p>> Interp<'p, H> {
    /// Runs under a budget of its own, out of what is left for the whole target. A panic ends only this run.
    fn budgeted(&mut self, steps: u64, run: impl FnOnce(&mut Self)) {
        let granted = steps.min(self.budget.total / 4).max(self.budget.total.min(20_000));
        (self.budget.steps, self.budget.nesting, self.budget.forks) = (granted, 0, 0);
        self.tasks.start_run();
        self.repeats.start_run();
        self.heard.start_run();
        self.budget.is_on_allowance = false;
        self.summaries.start_run();
        work::reset();
        recent::start_run();
        let scope = self.scope;
        if std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| run(self))).is_err() {
            self.budget.exhausted_at = Some(self.somewhere_near(Span::default()));
            (self.frames, self.junctions, self.tries) = Default::default();
            (self.scope, self.collecting) = (scope, None);
        }
        let spent = granted - self.budget.steps.min(granted);
        self.budget.total = self.budget.total.saturating_sub(spent);
        self.budget.spent += spent;
        self.omissions.cuts.extend(self.budget.exhausted_at.take());
    }

    /// Runs a request, and then undoes what it wrote.
    pub fn isolated(
        &mut self,
        steps: u64,
        phase: Phase,
        run: impl FnOnce(&mut Self),
    ) -> (Log, Footprint) {
        self.inputs.start_run();
        self.heap.start_request();
        self.facts = PathFacts::default();
        self.reads = (self.heap.next_id(), FxHashSet::default());
        (self.phase, self.heap.is_serving) = (phase, phase == Phase::Tracing);
        self.heap.copies_from = self.heap.is_serving.then_some(self.reads.0);
        self.log = Log::default();
        let checkpoint = self.heap.open();
        let total = self.budget.total;
        let (start, watch) =
            self.watches_requests.then(|| (self.moment(), self.heap.start_watching())).unzip();
        self.budgeted(steps, run);
        let seen = watch.map(|it| self.heap.stop_watching(it)).unwrap_or_default();
        let (steps, ran_out) = (total - self.budget.total, self.budget.steps == 0);
        let changes = self.heap.changes(checkpoint);
        self.heap.rewind(checkpoint);
        self.heap.close(checkpoint);
        (self.phase, self.heap.is_serving) = (Phase::Discovering, false);
        self.heap.copies_from = None;
        self.settled.clear();
        let observed = std::mem::take(&mut self.log);
        let reads = std::mem::take(&mut self.reads.1);
        (observed, Footprint { reads, changes, steps, ran_out, start, seen })
    }

    /// Of the objects that the latest request made, only those in shared state are used again.
    pub fn free_garbage(&mut self, changes: &Changes) {
        let start = Moment { next_object: self.reads.0, ..self.moment() };
        let mut escaping = EscapeAnalysis::new(&self.heap, start, usize::MAX);
        changes.iter().for_each(|(id, after)| escaping.contents(after, &self.heap[*id]));
        if let Some(escaping) = escaping.finish() {
            self.heap.free(start.next_object, &escaping);
        }
    }

    /// Runs a piece of start-up, and gives its effects. It gets the steps `in_reserve` too if it asks for them.
    pub fn set_up(
        &mut self,
        steps: u64,
        in_reserve: u64,
        run: impl FnOnce(&mut Self),
    ) -> Vec<Effect> {
        self.facts = PathFacts::default();
        let held_back = in_reserve.min(self.budget.total / 4);
        self.budget.held_back = held_back;
        self.budgeted(steps, run);
        let gained = held_back - std::mem::take(&mut self.budget.held_back);
        self.budget.total =
            self.budget.total.saturating_sub(gained.saturating_sub(self.budget.steps));
        std::mem::take(&mut self.log.effects)
    }

    pub fn draw_on_reserve(&mut self) {
        self.budget.steps += std::mem::take(&mut self.budget.held_back);
    }

    pub fn has_long_set_up(&self) -> bool {
        self.set_up.is_long()
    }

    /// Spends at most these steps of the present run.
    pub fn briefly(&mut self, steps: u64, run: impl FnOnce(&mut Self)) {
        let rest = self.budget.steps.saturating_sub(steps);
        self.budget.is_on_allowance = true;
        self.budget.steps -= rest;
        run(self);
        self.budget.steps += rest;
    }

    pub fn steps_left_in_run(&self) -> u64 {
        self.budget.steps
    }

    /// What is left for all further runs.
    pub fn steps_left(&self) -> u64 {
        self.budget.total
    }

    pub fn steps_spent(&self) -> u64 {
        self.budget.spent
    }

    pub fn raised(&self, limit: u64) -> u64 {
        self.program.target.budget.raised(limit)
    }

    pub fn allow_steps(&mut self, total: u64) {
        self.budget.total = total;
    }

    /// Grows when a run leaves something that may refer to its objects.
    pub fn kept_outside_the_heap(&self) -> usize {
        self.lasting_things()
            + self.classes.all.len()
            + self.modules.asides
            + self.tasks.background.len()
    }

    /// Until it is turned off, code is entered without the set-up that would fill its objects.
    pub fn set_sweeping(&mut self, is_sweeping: bool) {
        self.is_sweeping = is_sweeping;
    }

    /// Runs with no branch hidden by a constant condition, at this depth of calls.
    pub fn forcing_branches(&mut self, depth: usize, run: impl FnOnce(&mut Self)) {
        self.forced_depth = Some(depth);
        run(self);
        self.forced_depth = None;
    }

    /// For when what calls read has changed in a way that the heap does not show.
    pub fn forget_summaries(&mut self) {
        (self.summaries, self.pure) = Default::default();
    }

    pub fn omissions(&self) -> &Omissions {
        &self.omissions
    }

    pub fn omissions_mut(&mut self) -> &mut Omissions {
        &mut self.omissions
    }
}
