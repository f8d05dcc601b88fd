//! All that a run observes is an event, so that a summary can replay a call by its events.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::log::Written;
use super::pure::PureCall;
use super::{Frame, Host, Interp, JudgedFlow, Log, Task};
use crate::eval::domain::{EscapeAnalysis, Input, Known, Node, ObjId, Renaming, Value};
use crate::facts::exposure::{Cap, Lookup, Store};
use crate::facts::{Effect, ForeignCall, Handoff, Loss, Origin, Text};
use crate::ir::Name;
use crate::source::Span;

#[derive(Clone)]
pub enum Event {
    Flow(Rc<JudgedFlow>),
    Effect(Rc<Effect>),
    Errors(Rc<[Text]>),
    Use(Rc<Node>),
    SharedRead(ObjId, Name),
    Entered(Span),
    Case(Span),
    Sink(Span),
    Exit(Span),
    Call(Rc<ForeignCall>),
    Handoff(Rc<Handoff>),
    Loss(Rc<Loss>),
    Later(Rc<Task>),
    Pure(Rc<PureCall>),
    /// A function that was stood in for came to matter.
    Needed(Span),
    Program(Span, Name),
    CheckedAsResolved(Origin),
    /// A test of whether the input lies inside a folder.
    FolderCheck(Origin, Span),
    Inspected(Origin),
    /// The input, or something made of it, was searched for `;`.
    SeparatorSearch(Origin),
    ResolvedHost(Rc<Node>),
    /// A file's path, and content that holds input.
    Written(Value, Value),
    /// A file was read to which the run had written no input.
    Unwritten(Value),
    Lookup(Rc<Lookup>),
    /// With whether its key is guessable only if the run used no strong generator.
    Store(Rc<Store>, bool),
    Random {
        is_strong: bool,
    },
    /// A host was looked up, or parsed as an address.
    AddressCheck,
    Cap(Cap),
}

impl Event {
    pub fn escape_into(&self, escaping: &mut EscapeAnalysis) {
        match self {
            Self::Flow(judged) => drop(escaping.node(&judged.input.node)),
            Self::ResolvedHost(node) => drop(escaping.node(node)),
            Self::Later(task) => drop(escaping.value(&task.callee) | escaping.value(&task.data)),
            Self::Unwritten(path) => drop(escaping.value(path)),
            Self::Written(path, content) => drop(escaping.value(path) | escaping.value(content)),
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
            Self::Unwritten(path) => Self::Unwritten(renaming.value(path)),
            other => other.clone(),
        }
    }
}

/// Drops the events that add nothing to earlier ones.
pub fn without_repeats(mut events: Vec<Event>) -> Vec<Event> {
    let (mut handoffs, mut calls, mut unwritten) = (Vec::new(), Vec::new(), Vec::new());
    let (mut reads, mut places) = (FxHashSet::default(), FxHashSet::default());
    let (mut uses, mut effects, mut flows) = (Vec::<Rc<Node>>::new(), Vec::new(), Vec::new());
    fn is_new<T: Clone>(seen: &mut Vec<T>, it: &T, is_same: impl Fn(&T) -> bool) -> bool {
        let is_new = !seen.iter().any(is_same);
        seen.extend(is_new.then(|| it.clone()));
        is_new
    }
    events.retain(|event| match event {
        Event::SharedRead(object, key) => reads.insert((*object, key.clone())),
        Event::Entered(span) | Event::Case(span) | Event::Sink(span) | Event::Exit(span) => {
            places.insert((*span, std::mem::discriminant(event)))
        }
        Event::Lookup(it) => places.insert((it.table, std::mem::discriminant(event))),
        Event::Store(it, _) => places.insert((it.table, std::mem::discriminant(event))),
        Event::Unwritten(path) => is_new(&mut unwritten, path, |seen| seen.same(path)),
        Event::Cap(cap) => places.insert((cap.span, std::mem::discriminant(event))),
        Event::Call(it) => is_new(&mut calls, it, |seen| seen == it),
        Event::Handoff(it) => is_new(&mut handoffs, it, |seen| seen == it),
        Event::Use(node) => is_new(&mut uses, node, |seen| seen.origin == node.origin),
        Event::Effect(effect) => is_new(&mut effects, effect, |seen| seen == effect),
        Event::Flow(judged) => is_new(&mut flows, judged, |seen| seen.flow == judged.flow),
        _ => true,
    });
    events
}

impl<'p, H: Host<'p>> Interp<'p, H> {
    /// All that a handler's run observes must pass through here, or a reused call would lose it.
    pub fn emit(&mut self, event: Event) {
        let log = &mut self.log;
        match &event {
            Event::Flow(judged) => {
                self.pure.need_for(&judged.flow, &judged.input);
                if !log.keep_flow(judged) {
                    self.budget.exhausted_at.get_or_insert(judged.flow.sink);
                }
            }
            Event::Pure(call) => {
                log.coverage.stood_in.extend(call.is_stood_in().then_some(call.function));
                self.pure.note(call)
            }
            Event::Case(key) => _ = log.coverage.cases.insert(*key),
            Event::Needed(function) => self.pure.need(*function),
            Event::Effect(effect) => log.keep_effect(effect),
            Event::Errors(texts) if log.has_room_for_errors() => {
                log.errors.extend(texts.iter().cloned())
            }
            Event::Use(node) if !log.used.contains(&node.origin) => {
                log.used.push(node.origin.clone())
            }
            Event::Errors(_) | Event::Use(_) | Event::Unwritten(_) => {}
            Event::SharedRead(object, key) => drop(self.reads.1.insert((*object, key.clone()))),
            Event::Entered(function) => drop(log.coverage.functions.insert(*function)),
            Event::Sink(call) => drop(log.coverage.sinks.insert(*call)),
            Event::Exit(statement) => drop(log.coverage.exits.insert(*statement)),
            Event::Call(call) => log.keep_call(call),
            Event::Later(task) => log.later.push(task.clone()),
            Event::Handoff(handoff) => log.keep_handoff(handoff),
            Event::Loss(loss) => drop(log.losses.insert(Loss::clone(loss))),
            Event::Program(test, name) => log.keep_program(*test, name),
            Event::CheckedAsResolved(origin) => _ = log.checked_as_resolved.insert(origin.clone()),
            Event::FolderCheck(origin, test) => _ = log.folder_checks.insert(origin.clone(), *test),
            Event::SeparatorSearch(origin) => _ = log.searched_for_separator.insert(origin.clone()),
            Event::Inspected(origin) => drop(log.inspected.insert(origin.clone())),
            Event::ResolvedHost(host) => {
                log.resolved_hosts.extend(host.lineage().map(|node| node.id))
            }
            Event::Written(path, content) => {
                let (path, content, time) = (path.clone(), content.clone(), self.summaries.now());
                log.written.push(Written { path, content, time })
            }
            Event::Lookup(lookup) => log.keep_lookup(lookup),
            Event::Store(store, is_drawn) => log.keep_store(store, *is_drawn),
            Event::Random { is_strong: true } => log.used_strong_random = true,
            Event::Random { is_strong: false } => log.used_weak_random = true,
            Event::AddressCheck => log.address_checks += 1,
            Event::Cap(cap) => log.keep_cap(*cap),
        }
        if self.summaries.is_recording() {
            self.log.journal.push(event);
        }
    }

    /// The input that this run last wrote to a file.
    pub fn written_to(&mut self, path: &Value) -> Option<Value> {
        if path.same(&Value::unknown()) {
            return None;
        }
        let Some(write) = self.log.written.iter().rfind(|it| it.path.same(path)) else {
            self.emit(Event::Unwritten(path.clone()));
            return None;
        };
        self.summaries.depend_on(write.time);
        Some(write.content.clone())
    }

    /// Notes that an input has a use.
    pub fn touch(&mut self, input: &Input) {
        self.emit(Event::Use(input.node.clone()));
    }

    /// Runs with a doubt on every sink that is reached meanwhile.
    pub fn doubting<T>(&mut self, doubt: Option<Known>, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.log.guesses.len();
        self.log.guesses.extend(doubt);
        let result = run(self);
        self.log.guesses.truncate(outer);
        result
    }

    /// The log so far, for a call that learns more of what is in it. Such a call is not reused.
    pub fn amend_log(&mut self) -> &mut Log {
        self.summaries.invalidate();
        &mut self.log
    }

    pub fn wants_errors(&self) -> bool {
        self.log.has_room_for_errors() || self.summaries.is_recording()
    }
}
