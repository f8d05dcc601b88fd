//! Keeps what a call added to the observations of its run, so that a like call can add it too.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::traces::JudgedFlow;
use crate::eval::domain::{CensusTaker, Node, ObjId, Renaming, Value};
use crate::eval::exec::{PureCall, Task};
use crate::eval::machine::{Frame, Machine};
use crate::facts::{Effect, Handoff, Loss, Origin, Text};
use crate::ir::Name;
use crate::source::Span;

#[derive(Clone)]
pub enum Sighting {
    Flow(Rc<JudgedFlow>),
    Effect(Rc<Effect>),
    Errors(Rc<[Text]>),
    Use(Rc<Node>),
    SharedRead(ObjId, Name),
    Entered(Span),
    Case(Span),
    Sink(Span),
    Handoff(Rc<Handoff>),
    Loss(Rc<Loss>),
    Later(Rc<Task>),
    Pure(Rc<PureCall>),
    /// A function that was stood in for came to matter.
    Needed(Span),
    Program(Span, Name),
    CheckedAsResolved(Origin),
    Inspected(Origin),
    ResolvedHost(Rc<Node>),
    /// A file's path, and content that holds input.
    Written(Value, Value),
    Random {
        is_strong: bool,
    },
}

impl Sighting {
    pub fn count_in(&self, census: &mut CensusTaker) {
        match self {
            Self::Flow(judged) => drop(census.node(&judged.input.node)),
            Self::ResolvedHost(node) => drop(census.node(node)),
            Self::Later(task) => drop(census.value(&task.callee) | census.value(&task.data)),
            Self::Written(path, content) => drop(census.value(path) | census.value(content)),
            _ => {}
        }
    }

    /// As it is when `calls` lead to the call at `site`, which was at `depth` before.
    #[must_use]
    pub fn renamed(
        &self,
        renaming: &mut Renaming,
        calls: &[Frame],
        site: Span,
        depth: usize,
    ) -> Self {
        match self {
            Self::Flow(judged) => {
                let mut frames = [calls, judged.frames.get(depth..).unwrap_or_default()].concat();
                frames.iter_mut().skip(calls.len()).take(1).for_each(|own| own.site = site);
                let input = Rc::new(renaming.input(&judged.input));
                Self::Flow(Rc::new(JudgedFlow { input, frames, ..JudgedFlow::clone(judged) }))
            }
            Self::ResolvedHost(node) => Self::ResolvedHost(renaming.node(node)),
            Self::Later(task) => Self::Later(Rc::new(Task {
                callee: renaming.value(&task.callee),
                data: renaming.value(&task.data),
                facts: renaming.facts(&task.facts),
                ..**task
            })),
            Self::Written(path, content) => {
                Self::Written(renaming.value(path), renaming.value(content))
            }
            other => other.clone(),
        }
    }
}

/// Drops the sightings that add nothing to earlier ones.
pub fn without_repeats(mut sightings: Vec<Sighting>) -> Vec<Sighting> {
    let mut handoffs = Vec::new();
    let (mut reads, mut places) = (FxHashSet::default(), FxHashSet::default());
    let (mut uses, mut effects, mut flows) = (Vec::<Rc<Node>>::new(), Vec::new(), Vec::new());
    fn is_new<T: Clone>(seen: &mut Vec<T>, it: &T, is_same: impl Fn(&T) -> bool) -> bool {
        let is_new = !seen.iter().any(is_same);
        seen.extend(is_new.then(|| it.clone()));
        is_new
    }
    sightings.retain(|sighting| match sighting {
        Sighting::SharedRead(object, key) => reads.insert((*object, key.clone())),
        Sighting::Entered(span) | Sighting::Case(span) | Sighting::Sink(span) => {
            places.insert((*span, std::mem::discriminant(sighting)))
        }
        Sighting::Handoff(it) => is_new(&mut handoffs, it, |seen| seen == it),
        Sighting::Use(node) => is_new(&mut uses, node, |seen| seen.origin == node.origin),
        Sighting::Effect(effect) => is_new(&mut effects, effect, |seen| seen == effect),
        Sighting::Flow(judged) => is_new(&mut flows, judged, |seen| seen.flow == judged.flow),
        _ => true,
    });
    sightings
}

impl Machine<'_> {
    /// All that a handler's run observes must pass through here, or a reused call would lose it.
    pub fn sight(&mut self, sighting: Sighting) {
        let observed = &mut self.observed;

        match &sighting {
            Sighting::Flow(judged) => {
                self.pure.need_for(&judged.flow, &judged.input);
                self.keep_flow(judged)
            }
            Sighting::Pure(call) => {
                observed.coverage.stood_in.insert(call.function);
                self.pure.note(call)
            }
            Sighting::Case(key) => _ = observed.coverage.cases.insert(*key),
            Sighting::Needed(function) => self.pure.need(*function),
            Sighting::Effect(effect) => observed.keep_effect(effect),
            Sighting::Errors(texts) if observed.has_room_for_errors() => {
                observed.errors.extend(texts.iter().cloned())
            }
            Sighting::Use(node) if !observed.used.contains(&node.origin) => {
                observed.used.push(node.origin.clone())
            }
            Sighting::Errors(_) | Sighting::Use(_) => {}
            Sighting::SharedRead(object, key) => drop(self.reads.1.insert((*object, key.clone()))),
            Sighting::Entered(function) => drop(observed.coverage.functions.insert(*function)),
            Sighting::Sink(call) => drop(observed.coverage.sinks.insert(*call)),
            Sighting::Later(task) => observed.later.push(task.clone()),
            Sighting::Handoff(handoff) => observed.keep_handoff(handoff),
            Sighting::Loss(loss) => drop(observed.losses.insert(Loss::clone(loss))),
            Sighting::Program(test, name) => observed.keep_program(*test, name),
            Sighting::CheckedAsResolved(origin) => {
                observed.checked_as_resolved.insert(origin.clone());
            }
            Sighting::Inspected(origin) => drop(observed.inspected.insert(origin.clone())),
            Sighting::ResolvedHost(host) => {
                observed.resolved_hosts.extend(host.lineage().map(|node| node.id))
            }
            Sighting::Written(path, content) => {
                observed.written.push((path.clone(), content.clone()))
            }
            Sighting::Random { is_strong } => observed.state.note_random(*is_strong),
        }
        if self.summaries.is_recording() {
            self.observed.journal.push(sighting);
        }
    }
}
