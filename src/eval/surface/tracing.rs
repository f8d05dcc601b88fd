//! Runs each handler on tainted input, from the state that start-up left.

use rustc_hash::FxHashSet;

use super::dispatchers::serving_method;
use super::handlers::Request;
use super::registry::Entry;
use crate::eval::domain::{CensusTaker, Changes, Moment, ObjId, PathFacts, Value, work};
use crate::eval::exec::READ_IT;
use crate::eval::limits;
use crate::eval::machine::{Machine, Phase};
use crate::eval::sinks::{Observed, sorted};
use crate::facts::{Item, Loss, Origin, Text};
use crate::ir::Name;

/// The shared state that a handler read and wrote.
#[derive(Default)]
pub struct Footprint {
    pub(super) reads: FxHashSet<(ObjId, Name)>,
    pub(super) changes: Changes,
    pub(super) steps: u64,
    pub(super) ran_out: bool,
}

impl<'p> Machine<'p> {
    /// Runs under a budget of its own, out of what is left for the whole target. A panic ends only this run.
    pub(super) fn budgeted(&mut self, steps: u64, run: impl FnOnce(&mut Self)) {
        let granted = steps.min(self.budget.total / 4).max(self.budget.total.min(20_000));
        (self.budget.steps, self.budget.nesting) = (granted, 0);
        self.tasks.start_run();
        self.repeats.start_run();
        self.heard.start_run();
        self.budget.is_on_allowance = false;
        self.summaries.start_run();
        work::reset();
        let scope = self.scope;
        if std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| run(self))).is_err() {
            self.budget.exhausted_at =
                self.frames.last().map(|frame| frame.site).or(Some(Default::default()));
            (self.frames, self.junctions, self.tries) = Default::default();
            (self.scope, self.collecting) = (scope, None);
        }
        self.budget.total =
            self.budget.total.saturating_sub(granted - self.budget.steps.min(granted));
        self.registry.exhausted.extend(self.budget.exhausted_at.take());
    }

    /// Runs a request, and then undoes what it wrote.
    pub fn isolated(&mut self, phase: Phase, run: impl FnOnce(&mut Self)) -> (Observed, Footprint) {
        self.isolated_within(limits::HANDLER_STEPS, phase, run)
    }

    fn isolated_within(
        &mut self,
        steps: u64,
        phase: Phase,
        run: impl FnOnce(&mut Self),
    ) -> (Observed, Footprint) {
        self.inputs.start_run();
        self.heap.start_request();
        self.facts = PathFacts::default();
        self.reads = (self.heap.next_id(), FxHashSet::default());
        (self.phase, self.heap.is_serving) = (phase, phase == Phase::Tracing);
        let environment = std::mem::take(&mut self.observed.environment);
        self.observed = Observed { environment, ..Observed::default() };
        let checkpoint = self.heap.open();
        let total = self.budget.total;
        self.budgeted(steps, run);
        let (steps, ran_out) = (total - self.budget.total, self.budget.steps == 0);
        let changes = self.heap.changes(checkpoint);
        self.heap.rewind(checkpoint);
        self.heap.close(checkpoint);
        (self.phase, self.heap.is_serving) = (Phase::Discovering, false);
        self.settled.clear();
        let environment = std::mem::take(&mut self.observed.environment);
        let observed =
            std::mem::replace(&mut self.observed, Observed { environment, ..Observed::default() });
        (observed, Footprint { reads: std::mem::take(&mut self.reads.1), changes, steps, ran_out })
    }

    pub fn trace_entry(&mut self, entry: &Entry<'p>) -> (Item, Footprint) {
        let attempt = |attempts| self.attempt_trace(entry, attempts, limits::HANDLER_STEPS).ok();
        (0..).find_map(attempt).unwrap_or_else(|| (entry.item.clone(), Footprint::default()))
    }

    /// The same with these steps for all attempts together. `None` if none of them stands.
    pub(super) fn trace_entry_within(
        &mut self,
        entry: &Entry<'p>,
        mut steps: u64,
    ) -> Option<(Item, Footprint)> {
        for attempts in 0.. {
            match self.attempt_trace(entry, attempts, steps) {
                Ok(traced) => return Some(traced),
                Err(spent) if spent < steps => steps -= spent,
                Err(_) => break,
            }
        }
        None
    }

    /// Gives the steps that were wasted if a call that was stood in for came to matter.
    fn attempt_trace(
        &mut self,
        entry: &Entry<'p>,
        attempts: u32,
        steps: u64,
    ) -> Result<(Item, Footprint), u64> {
        let has_stand_ins = attempts < limits::ATTEMPTS_WITH_STAND_INS;
        self.pure.start_run(has_stand_ins);
        let traced = self.trace_once(entry, steps);
        let is_invalid = has_stand_ins && self.pure.is_invalid;
        self.pure.start_run(false);
        if is_invalid { Err(traced.1.steps) } else { Ok(traced) }
    }

    fn trace_once(&mut self, entry: &Entry<'p>, steps: u64) -> (Item, Footprint) {
        let mut item = entry.item.clone();
        let Some(handler) = &entry.handler else { return (item, Footprint::default()) };
        let fixed_uri = entry.item.uri.as_deref().filter(|uri| !uri.contains(['{', Text::HOLE]));
        let request = Request {
            method: serving_method(item.kind),
            kind: item.kind,
            name: &entry.item.name,
            fixed_uri,
            schema: entry.schema.as_deref(),
        };
        let (lasting, exhausted) = (self.kept_outside_the_heap(), self.registry.exhausted.len());
        let (observed, footprint) = self.isolated_within(steps, Phase::Tracing, |machine| {
            let start = machine.heap.open();
            machine.pure.hurries_below = machine.budget.steps.saturating_sub(limits::HURRY_STEPS);
            let result = machine.invoke(handler, &request);
            machine.run_later(start);
            machine.heap.close(start);
            let Ok(result) = result else { return };
            item.result_texts = machine.texts_in(&result, item.handler.unwrap_or(item.span));
            let mut parts = vec![result.clone()];
            machine.visit_terms(&result, &mut parts);
            let (inputs, mut origins) = machine.heap.gather(&parts);
            inputs.iter().for_each(|input| machine.touch(input));
            origins.extend(inputs.iter().map(|input| input.node.origin.clone()));
            origins.extend(machine.heap.sources_in(&parts));
            item.result_origins = sorted(origins);
        });
        if !handler.function.is_callable() {
            item.handler = None;
        }
        item.access = observed.state.into_access(&observed.used);
        item.result_texts.extend(observed.errors);
        (item.flows, item.effects) = (observed.flows, observed.effects);
        (item.handoffs, item.coverage) = (observed.handoffs, observed.coverage);
        let what =
            || "evaluation reached a limit here, so the code after it was not followed".into();
        let cuts = self.registry.exhausted.drain(exhausted..).map(|span| Loss {
            span,
            what: what(),
            remedy: READ_IT,
            blocking: true,
        });
        let what = || "this function may check a flow's input, and was too costly to follow".into();
        let unchecked = self.pure.unchecked.iter().map(|&span| Loss {
            span,
            what: what(),
            remedy: READ_IT,
            blocking: true,
        });
        item.losses = observed.losses.into_iter().chain(cuts).chain(unchecked).collect();
        item.losses.sort();
        item.losses.dedup();
        let stored = self.heap.inputs_in(footprint.changes.iter().flat_map(|(_, object)| {
            object.fields.values().chain(object.elements.iter().map(|element| &element.value))
        }));
        let used =
            observed.used.into_iter().chain(stored.iter().map(|input| input.node.origin.clone()));
        let used: Vec<String> = used
            .filter_map(
                |origin| if let Origin::Argument(path) = origin { Some(path) } else { None },
            )
            .collect();
        let is_used = |name: &String| {
            used.iter().any(|path| path.is_empty() || path.split('.').next() == Some(name))
        };
        item.used_params =
            item.params.iter().map(|param| param.name.clone()).filter(is_used).collect();
        if lasting == self.kept_outside_the_heap() {
            self.free_garbage(&footprint.changes);
        }
        (item, footprint)
    }

    /// Grows when a run leaves something that may refer to its objects.
    fn kept_outside_the_heap(&self) -> usize {
        let registry = &self.registry;
        self.lasting_things()
            + self.classes.all.len()
            + self.modules.asides
            + registry.additions as usize
            + registry.deferred.len()
            + self.tasks.background.len()
            + self.options.len()
    }

    /// Of the objects that the latest request made, only those in shared state are used again.
    fn free_garbage(&mut self, changes: &Changes) {
        let start = Moment { next_object: self.reads.0, ..self.moment() };
        let mut census = CensusTaker::new(&self.heap, start, usize::MAX);
        changes.iter().for_each(|(id, after)| census.contents(after, &self.heap[*id]));
        if let Some(census) = census.finish() {
            self.heap.free(start.next_object, &census);
        }
    }

    /// The arguments of the library calls that a result is wrapped in.
    fn visit_terms(&self, value: &Value, found: &mut Vec<Value>) {
        for value in value.alternatives().take(if found.len() < limits::RESULT_TERMS {
            limits::RESULT_TERMS
        } else {
            0
        }) {
            let inner: Vec<Value> = match value {
                Value::Tuple(values) => values.to_vec(),
                Value::Lib(lib) if self.apis.module_name(lib.api).contains("mcp") => {
                    lib.args.values().cloned().collect()
                }
                _ => continue,
            };
            found.extend(inner.iter().cloned());
            inner.iter().for_each(|value| self.visit_terms(value, found));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::eval::library::Family;
    use crate::load::Target;

    #[test]
    fn a_panic_ends_one_run_and_undoes_its_writes() {
        let mut target = Target::of_files([("a.py", &b"pass"[..])]);
        let program = crate::link::link(&mut target);
        let mut machine = Machine::new(&program, Family::Python, &[]);
        machine.budget.total = limits::HANDLER_STEPS;
        let name = Name::from("written");

        machine.isolated(Phase::Tracing, |machine| {
            let _ = machine.perhaps(|machine| {
                machine.define(&name, Value::Bool(true));
                panic!("a fault in the evaluator")
            });
        });
        assert_eq!(machine.registry.exhausted.len(), 1, "the run is a gap");
        assert!(machine.find_variable(&name).is_none());

        let (_, next) = machine.isolated(Phase::Tracing, |it| it.define(&name, Value::Bool(true)));
        assert_eq!((next.changes.len(), machine.registry.exhausted.len()), (1, 1));
    }
}
