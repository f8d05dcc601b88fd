//! Reuses a call whose operands, and the state that it reads, are like those of an earlier one.
//!
//! Handlers share their clients, checks and logging. A summary holds all that such a call depended
//! on and all that it did, so that doing it again by the summary is the same as evaluating it.

use std::hash::{Hash, Hasher};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet, FxHasher};

use super::events::without_repeats;
use super::exceptions::{Try, Version};
use super::pure::PureCall;
use super::{Eval, Event, Host, Interp, Phase, Reuse};
use crate::eval::domain::{
    Args, Changes, Closure, EscapeAnalysis, EscapeSet, Known, Moment, ObjId, PathFacts, Premises,
    Renaming, Value,
};
use crate::eval::limits;
use crate::facts::Origin;
use crate::ir::Function;
use crate::lang::Receiver;
use crate::source::Span;

/// A reused call is charged a part of its steps, since it takes a part of the time.
const STEPS_PER_REUSED_STEP: u64 = 4;

#[derive(Default)]
pub struct Summaries {
    functions: FxHashMap<*const Function, History>,
    by_shape: FxHashMap<u64, Vec<Rc<Summary>>>,
    recordings: Vec<Recording>,
    /// Grows with every recording.
    serial: u64,
}

/// A call that is being recorded.
#[derive(Default)]
struct Recording {
    depth: usize,
    serial: u64,
    /// It can still be summarised.
    is_whole: bool,
}

impl Summaries {
    pub fn start_run(&mut self) {
        self.recordings.clear();
    }

    pub fn is_recording(&self) -> bool {
        !self.recordings.is_empty()
    }

    /// The calls in progress did something that a summary cannot hold.
    pub fn invalidate(&mut self) {
        self.recordings.iter_mut().for_each(|it| it.is_whole = false);
    }

    pub(super) fn now(&self) -> u64 {
        self.serial
    }

    /// What happens depends on something that was done at this time, which later recordings lack.
    pub(super) fn depend_on(&mut self, then: u64) {
        self.recordings.iter_mut().for_each(|it| it.is_whole &= it.serial <= then);
    }

    /// What happens depends on the call at this depth, which later ones do not include.
    pub(super) fn depend_on_caller(&mut self, depth: usize) {
        self.recordings.iter_mut().for_each(|it| it.is_whole &= it.depth <= depth);
    }
}

#[derive(Clone, Copy, Default)]
struct History {
    was_cheap: bool,
    recorded: u32,
    reused: u32,
    /// The calls that were evaluated.
    missed: u32,
}

impl History {
    fn is_worth_comparing(self) -> bool {
        let (free, earned) = limits::SUMMARY_MISSES;
        self.recorded > 0
            && (self.missed < free + earned * self.reused || self.missed % earned == 1)
    }

    /// The first calls often set something up, so later ones get a chance now and then.
    fn has_credit(self) -> bool {
        self.recorded < limits::SUMMARY_CREDIT.0 + limits::SUMMARY_CREDIT.1 * self.reused
            || self.missed.is_power_of_two()
    }
}

struct Summary {
    premises: Premises,
    setting: Circumstances,
    depth: usize,
    result: Value,
    facts: PathFacts,
    failures: Try,
    changes: Changes,
    escaping: EscapeSet,
    events: Vec<Event>,
    pure_calls: Vec<Rc<PureCall>>,
    /// It may hold estimates, which only a run that is past its limit can take.
    is_estimated: bool,
    steps: u64,
    effort: u64,
    input_reads: u32,
}

/// What sinks are judged by, besides their operands.
struct Circumstances {
    guesses: Vec<Known>,
    checked_as_resolved: FxHashSet<Origin>,
    resolved_hosts: FxHashSet<u32>,
}

impl<'p, H: Host<'p>> Interp<'p, H> {
    pub(super) fn summarised(
        &mut self,
        closure: &Rc<Closure>,
        args: &Args,
        span: Span,
        run: impl FnOnce(&mut Self, &Args) -> Eval,
    ) -> Eval {
        if !self.can_summarise() {
            return run(self, args);
        }
        let code = Arc::as_ptr(&closure.code);
        let mut history = self.summaries.functions.get(&code).copied().unwrap_or_default();
        let shape = history.is_worth_comparing().then(|| self.shape_of(closure, args));
        if let Some(result) = shape.and_then(|shape| self.reused(shape, closure, args, span)) {
            self.summaries.functions.entry(code).or_default().reused += 1;
            return Ok(result);
        }
        let steps = self.budget.steps;
        let is_recorded = !history.was_cheap && history.has_credit() && !self.pure.is_invalid;
        let result = if is_recorded {
            self.recorded(closure, args, history.missed >= limits::CUTS_RETRIED, run)
        } else {
            run(self, args)
        };
        history.was_cheap = steps.saturating_sub(self.budget.steps) < limits::SUMMARY_STEPS;
        let latest = self.summaries.functions.entry(code).or_default();
        latest.was_cheap = history.was_cheap;
        latest.missed += 1;
        latest.recorded += u32::from(is_recorded && !history.was_cheap && !self.pure.is_invalid);
        result
    }

    /// A plain function that each tool keeps as a member would otherwise be another call for each.
    pub(super) fn without_idle_receiver(&mut self, closure: &Closure) -> Option<Rc<Closure>> {
        let is_idle = self.phase == Phase::Tracing
            && self.lang.receiver == Receiver::This
            && closure.this.is_some()
            && closure.owner.is_none()
            && closure.code.receiver.is_some()
            && !self.mentions.of(&closure.code).uses_receiver;
        is_idle.then(|| Rc::new(Closure { this: None, ..closure.clone() }))
    }

    /// The rest is state that few runs have, and that summaries do not cover.
    fn can_summarise(&self) -> bool {
        self.reuse == Reuse::On
            && self.phase == Phase::Tracing
            && !self.frames.is_empty()
            && self.forced_depth.is_none()
            && self.host.allows_summaries()
    }

    /// The same for calls that can be alike, and quick to work out.
    fn shape_of(&self, closure: &Closure, args: &Args) -> u64 {
        let mut hasher = FxHasher::default();
        let shared = |id: ObjId| Some(id).filter(|id| *id < self.reads.0);
        (Arc::as_ptr(&closure.code), shared(closure.scope)).hash(&mut hasher);
        self.facts.choices().count().hash(&mut hasher);
        for value in closure.operands(args) {
            std::mem::discriminant(value).hash(&mut hasher);
            match value {
                Value::Str(text) => text.hash(&mut hasher),
                Value::Num(number) => number.to_bits().hash(&mut hasher),
                Value::Obj(id) => {
                    (shared(*id), self.heap.unnoticed(*id).fields.len()).hash(&mut hasher)
                }
                Value::Func(function) => Arc::as_ptr(&function.code).hash(&mut hasher),
                Value::Lib(lib) => lib.api.hash(&mut hasher),
                Value::Input(input) => input.node.origin.hash(&mut hasher),
                Value::Text(text) => text.parts.iter().for_each(|it| it.as_str().hash(&mut hasher)),
                other => other.alternatives().count().hash(&mut hasher),
            }
        }
        hasher.finish()
    }

    pub(super) fn moment(&self) -> Moment {
        Moment {
            run: self.inputs.run,
            shared_below: self.reads.0,
            next_object: self.heap.next_id(),
            next_node: self.inputs.next_id(),
        }
    }

    /// Grows when something is made that is known by its identity, outside the heap.
    pub(super) fn lasting_things(&self) -> usize {
        self.host.lasting_things() + self.classes.examples.len()
    }

    fn recorded(
        &mut self,
        closure: &Rc<Closure>,
        args: &Args,
        is_seasoned: bool,
        run: impl FnOnce(&mut Self, &Args) -> Eval,
    ) -> Eval {
        let (moment, facts, effort) = (self.moment(), self.facts.clone(), self.budget.effort);
        let (steps, input_reads) = (self.budget.steps, self.budget.input_reads.get());
        let (shape, things) = (self.shape_of(closure, args), self.lasting_things());
        let (journal, cut_calls) = (self.log.journal.len(), self.budget.cut_calls);
        let setting = Circumstances {
            guesses: self.log.guesses.clone(),
            checked_as_resolved: self.log.checked_as_resolved.clone(),
            resolved_hosts: self.log.resolved_hosts.clone(),
        };
        let exhausted_at = self.budget.exhausted_at.take();
        let (checkpoint, watch) = (self.heap.open(), self.heap.start_watching());
        self.summaries.serial += 1;
        let (depth, serial) = (self.frames.len(), self.summaries.serial);
        self.summaries.recordings.push(Recording { depth, serial, is_whole: true });
        self.tries.push(Try::starting(checkpoint, moment.next_object));

        let result = run(self, args);

        let failures = self.tries.pop().unwrap_or_default();
        let Recording { depth, is_whole, .. } = self.summaries.recordings.pop().unwrap_or_default();
        let steps = steps.saturating_sub(self.budget.steps);
        // A call that was cut may get to its end once the calls inside it are summarised.
        let is_kept = is_whole
            && (is_seasoned || self.budget.cut_calls == cut_calls)
            && !self.pure.is_invalid
            && steps >= limits::SUMMARY_STEPS
            && self.budget.steps > 0
            && self.budget.exhausted_at.is_none()
            && self.lasting_things() == things
            && self.can_summarise();
        let noticed = self.heap.stop_watching(watch);
        if let Ok(result) = &result
            && is_kept
            && noticed.len() < limits::SUMMARY_OBJECTS
        {
            let (pristine, seen) = self.heap.as_opened(checkpoint, &noticed, moment.shared_below);
            let events = without_repeats(self.log.journal.split_off(journal));
            self.log.journal.extend(events.iter().cloned());
            let (callee, args) = (Some(closure.clone()), args.clone());
            let pure_calls = events.iter().filter_map(|event| match event {
                Event::Pure(call) => Some(call.clone()),
                _ => None,
            });
            let summary = Summary {
                premises: Premises { moment, callee, args, facts, pristine, seen },
                setting,
                depth,
                result: result.clone(),
                facts: self.facts.clone(),
                failures: failures.clone(),
                changes: self.heap.changes(checkpoint),
                escaping: EscapeSet::default(),
                pure_calls: pure_calls.collect(),
                events,
                is_estimated: self.pure.pace.is_past_limit(),
                steps,
                // Nested summaries multiply it, and no limit is anywhere near this.
                effort: (self.budget.effort - effort).min(u32::MAX.into()),
                input_reads: self.budget.input_reads.get().wrapping_sub(input_reads),
            };
            self.keep(shape, summary);
        }
        self.heap.close(checkpoint);
        self.budget.exhausted_at = exhausted_at.or(self.budget.exhausted_at);
        self.rethrow(failures);
        if !self.summaries.is_recording() {
            self.log.journal.clear();
        }
        result
    }

    fn keep(&mut self, shape: u64, mut summary: Summary) {
        let max_parts = limits::SUMMARY_PARTS + summary.steps as usize;
        let mut escaping = EscapeAnalysis::new(&self.heap, summary.premises.moment, max_parts);
        escaping.value(&summary.result);
        for thrown in &summary.failures.thrown {
            escaping.value(&thrown.value);
        }
        let versions = summary.failures.versions.iter().map(|it| (&it.id, &it.object));
        for (id, after) in summary.changes.iter().map(|(id, it)| (id, it)).chain(versions) {
            let Some(before) = summary.premises.version_of(*id) else { return };
            escaping.contents(after, before);
        }
        summary.events.iter().for_each(|event| event.escape_into(&mut escaping));
        let Some(escaping) = escaping.finish() else { return };
        summary.escaping = escaping;
        let alike = self.summaries.by_shape.entry(shape).or_default();
        alike.truncate(limits::SUMMARIES_ALIKE - 1);
        alike.insert(0, Rc::new(summary));
    }

    fn reused(&mut self, shape: u64, closure: &Closure, args: &Args, span: Span) -> Option<Value> {
        let alike = self.summaries.by_shape.get_mut(&shape)?;
        let before = alike.len();
        alike.retain(|summary| summary.pure_calls.iter().all(|call| self.pure.allows(call)));
        let history = self.summaries.functions.entry(Arc::as_ptr(&closure.code)).or_default();
        history.recorded = history.recorded.saturating_sub((before - alike.len()) as u32);
        let alike = alike.clone();
        let (at, result) = (alike.iter().enumerate())
            .find_map(|(at, summary)| Some((at, self.replayed(summary, closure, args, span)?)))?;
        self.summaries.by_shape.get_mut(&shape)?[..=at].rotate_right(1);
        Some(result)
    }

    fn replayed(
        &mut self,
        summary: &Summary,
        closure: &Closure,
        args: &Args,
        span: Span,
    ) -> Option<Value> {
        let Summary { premises, setting, .. } = summary;
        let steps = summary.steps / STEPS_PER_REUSED_STEP;
        let judges = summary.events.iter().any(|it| match it {
            Event::Effect(effect) => !effect.kind.is_output(),
            other => matches!(other, Event::Flow(_)),
        });
        let is_same_setting = setting.guesses == self.log.guesses
            && setting.checked_as_resolved == self.log.checked_as_resolved;
        if steps >= self.budget.steps
            || summary.is_estimated && !self.pure.pace.is_past_limit()
            || !premises.facts.has_choices_of(&self.facts)
            || judges && !is_same_setting
        {
            return None;
        }
        let pairs =
            premises.pair(&self.heap, self.moment(), (Some(closure), args), summary.steps)?;
        let (then, now) = (&setting.resolved_hosts, &self.log.resolved_hosts);
        if pairs.node_ids().any(|(old, new)| then.contains(&old) != now.contains(&new)) {
            return None;
        }
        let is_written_now = |event: &Event| {
            matches!(event, Event::Unwritten(path)
                if self.log.written.iter().any(|it| it.path.same(pairs.counterpart(path))))
        };
        if !self.log.written.is_empty() && summary.events.iter().any(is_written_now) {
            return None;
        }
        let mut renaming = Renaming::new(premises, &summary.escaping, pairs, &mut self.inputs)?;
        let beside = renaming.facts_beside(&self.facts)?;

        renaming.make(&mut self.heap);
        let versions = summary.failures.versions.iter().map(|it| {
            let (id, object) = renaming.version(&self.heap, it.id, &it.object);
            Version { id, object, when: beside.and(&renaming.facts(&it.when)) }
        });
        let versions = versions.collect();
        renaming.write(&mut self.heap, &summary.changes);
        let result = renaming.value(&summary.result);
        self.facts = beside.and(&renaming.facts(&summary.facts));
        let thrown = summary.failures.thrown.iter().map(|thrown| renaming.alt(thrown));
        let mut thrown: Vec<_> = thrown.collect();
        thrown.iter_mut().for_each(|thrown| thrown.when = beside.and(&thrown.when));
        let implicit = summary.failures.implicit.as_ref().map(|it| beside.and(&renaming.facts(it)));
        let events: Vec<Event> = (summary.events.iter())
            .map(|it| it.renamed(&mut renaming, &self.frames, span, summary.depth))
            .collect();
        let quoted = renaming.origins(&summary.failures.quoted);
        events.into_iter().for_each(|event| self.emit(event));
        self.rethrow(Try { implicit, thrown, quoted, versions, ..Try::default() });

        self.budget.steps -= steps;
        self.budget.effort += summary.effort;
        self.budget.input_reads.update(|reads| reads.wrapping_add(summary.input_reads));
        self.stored = None;
        Some(result)
    }
}
