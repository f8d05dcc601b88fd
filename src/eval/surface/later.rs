//! Runs what may still happen with a request's input after its handler has returned.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::rounds::Key;
use crate::eval::domain::{Args, Checkpoint, Element, Known, Value};
use crate::eval::exec::{Growth, Task};
use crate::eval::library::{Model, SinkKind};
use crate::eval::limits;
use crate::eval::machine::{Machine, Phase};
use crate::source::{FileId, Span};

/// A task that start-up left running, and the shared state that it reads.
pub struct Worker {
    task: Task,
    reads: FxHashSet<Key>,
}

fn judges(model: &Model) -> bool {
    model
        .sink
        .is_some_and(|sink| !matches!(sink, SinkKind::Log | SinkKind::Stdout | SinkKind::Regex))
}

impl Machine<'_> {
    /// Finds which state each task of start-up reads, so that it can be run after a handler writes that.
    pub(super) fn survey_workers(&mut self, server: usize) {
        let (mut seen, entry_points) =
            (FxHashSet::default(), &self.registry.servers[server].server.entry_points);
        // A module is loaded only once, so what its own code starts belongs to whoever imports it.
        let is_ours = |(main, task): &(Option<FileId>, Task)| {
            entry_points.is_empty()
                || main.is_none_or(|it| entry_points.contains(&it) || it != task.span.file)
        };
        let (ours, others): (Vec<_>, _) =
            std::mem::take(&mut self.tasks.background).into_iter().partition(is_ours);
        self.tasks.background = others;
        for (_, task) in ours {
            let Some(function) = self.unwrapped(&task.callee) else { continue };
            let code = Arc::as_ptr(&function.code);
            if self.registry.handler_code.contains(&code) || !seen.insert(code) {
                continue;
            }
            let callee = vec![task.callee.clone()];
            let mut is_worker = false;
            let (exhausted, known) = (self.registry.exhausted.len(), self.registry.additions);
            let (_, footprint) = self.isolated(Phase::Tracing, |machine| {
                is_worker = !machine.can_reach(
                    callee.clone(),
                    false,
                    limits::TASK_SEARCH * 8,
                    Model::registers,
                ) && machine.can_reach(callee, false, limits::TASK_SEARCH, judges);
                if is_worker {
                    let rest = machine.budget.steps.saturating_sub(limits::SURVEY_STEPS);
                    machine.budget.is_on_allowance = true;
                    machine.budget.steps -= rest;
                    let _ = machine.call(&task.callee, Args::default(), task.span);
                    machine.budget.steps += rest;
                }
            });
            // A worker reads its queue early, and nothing is concluded from this run.
            self.registry.exhausted.truncate(exhausted);
            if is_worker && known == self.registry.additions {
                self.registry.workers.push(Rc::new(Worker { task, reads: footprint.reads }));
            }
        }
    }

    pub(super) fn run_later(&mut self, start: Checkpoint) {
        let mut done = FxHashSet::default();
        self.run_queued(start);
        let mut next = 0;
        loop {
            if self.registry.workers.is_empty() && next == self.observed.later.len() {
                return;
            }
            let filled = self.filled_keys(start);
            let is_woken = |it: &&Rc<Worker>| {
                !it.reads.is_disjoint(&filled) && done.insert((Rc::as_ptr(it).addr(), None))
            };
            let workers: Vec<_> = self.registry.workers.iter().filter(is_woken).cloned().collect();
            let tasks = self.observed.later.get(next..).unwrap_or_default().to_vec();
            next += tasks.len();
            if workers.is_empty() && tasks.is_empty() {
                return;
            }
            for worker in workers {
                self.run_task(
                    &worker.task,
                    "it is stored, and read by code that runs in the background",
                );
            }
            for task in tasks {
                let function = self.unwrapped(&task.callee);
                let identity = function
                    .map(|it| (Arc::as_ptr(&it.code).addr(), Some(task.span)))
                    .or_else(|| {
                        let class = self.class_info(self.heap[task.callee.as_obj()?].class?)?;
                        Some((Arc::as_ptr(&class.code).addr(), Some(task.span)))
                    });
                if task.callee.as_obj().is_some() {
                    if identity.is_some_and(|it| done.insert(it)) {
                        self.run_hooks(&task);
                    }
                } else if (task.is_detached && !filled.is_empty()
                    || self.inputs_within_reach(&task.callee) > task.inputs)
                    && identity.is_some_and(|it| done.insert(it))
                {
                    self.run_task(&task, "the function may run after the value is stored, in an order that was not checked");
                }
            }
        }
    }

    /// The shared state that this request has put input in.
    fn filled_keys(&self, start: Checkpoint) -> FxHashSet<Key> {
        let mut keys = FxHashSet::default();
        for (id, before) in self.heap.originals(start, self.reads.0) {
            let grown = self.grown_keys(&before, &self.heap[id]).into_iter();
            keys.extend(
                grown.filter(|(_, growth)| *growth == Growth::Input).map(|(key, _)| (id, key)),
            );
        }
        keys
    }

    fn run_task(&mut self, task: &Task, doubt: &str) {
        self.guess(doubt, task.span, |machine| {
            machine.facts = task.facts.clone();
            machine.call(&task.callee, Args::default(), task.span)
        });
    }

    /// Calls the methods of an escaped instance that the program itself did not.
    fn run_hooks(&mut self, task: &Task) {
        let Some(class) = self.class_of(&task.callee).as_obj() else { return };
        let methods = self.methods_of(&task.callee, class, task.span);
        for method in methods.iter().filter(|_| methods.len() <= limits::HOOKS) {
            let method = self.element_at(&method.value, 1);
            let is_new = matches!(&method, Value::Func(it) if !self.observed.coverage.functions.contains(&it.code.span));
            if is_new && self.can_reach(vec![method.clone()], false, limits::TASK_SEARCH, judges) {
                let doubt =
                    "its object is handed to a library, which may or may not call this method";
                let args =
                    Args { positional: vec![Element::many(task.data.clone())], ..Args::default() };
                self.guess(doubt, task.span, |machine| {
                    machine.facts = task.facts.clone();
                    machine.call(&method, args, task.span)
                });
            }
        }
    }

    /// Runs each function that this request made, stored in shared state, and did not call.
    fn run_queued(&mut self, since: Checkpoint) {
        let mut tasks = Vec::new();
        for (id, object) in self.heap.changes(since).into_iter().filter(|it| it.0 < self.reads.0) {
            let whole = Value::Obj(id);
            for root in object.fields.values().chain([&whole]) {
                self.heap.visit_deep(root, &mut |value| {
                    if let Value::Func(task) = value
                        && task.scope >= self.reads.0
                        && self.heap.parent(task.scope).is_some()
                        && task.owner.is_none_or(|_| task.this.is_none())
                    {
                        tasks.push(task.clone());
                    }
                });
            }
        }
        for task in tasks {
            if !self.observed.coverage.functions.contains(&task.code.span) {
                let (span, doubt) = (
                    task.code.span,
                    "the function is queued, and the code that runs it later was not followed",
                );
                let args =
                    Args { positional: vec![Element::many(Value::unknown())], ..Args::default() };
                self.guess(doubt, span, |machine| machine.call_closure(&task, args, span));
            }
        }
    }

    fn guess(
        &mut self,
        doubt: &str,
        span: Span,
        run: impl FnOnce(&mut Self) -> crate::eval::machine::Eval,
    ) {
        self.observed.guesses.push(Known::unresolved(doubt, span));
        self.perhaps(run);
        self.observed.guesses.pop();
    }
}
