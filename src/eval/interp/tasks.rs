//! Calls that do not run where they are written: when their function ends, or at any later time.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{Ended, Eval, Event, Frame, Growth, Host, Interp, Phase, Split, waits};
use crate::eval::domain::{Args, Closure, Native, ObjId, Origins, PathFacts, Value};
use crate::facts::Origin;
use crate::ir::{Expr, ExprKind, Function, Name, Stmt, UnaryOp};
use crate::source::{FileId, Span};

#[derive(Clone)]
pub struct Task {
    /// A function with its arguments, or an instance whose methods unknown code may call.
    pub callee: Value,
    /// What such methods are given.
    pub data: Value,
    /// What held where it was set up.
    pub facts: PathFacts,
    /// How many inputs it could get at then.
    pub inputs: usize,
    /// It surely runs apart from its handler, as a timer or a thread does.
    pub is_detached: bool,
    pub span: Span,
}

#[derive(Default)]
pub struct Tasks {
    /// What the calls in progress will run as they end.
    at_exit: Vec<Task>,
    /// What start-up left running.
    /// Each has the entry point that started it.
    pub background: Vec<(Option<FileId>, Task)>,
    /// The function, entry point and file of each of those. Only the first of its kind is looked at.
    in_background: FxHashSet<(*const Function, Option<FileId>, FileId)>,
    /// The input that `panic` was given in this run, as lost.
    pub panicked: Origins,
    /// The promises of this run that their executors left open, each with its state.
    pub promises: Vec<(usize, ObjId)>,
}

impl Tasks {
    pub fn start_run(&mut self) {
        self.at_exit.clear();
        self.promises.clear();
        self.panicked = Origins::default();
    }

    pub(super) fn mark(&self) -> usize {
        self.at_exit.len()
    }
}

impl<'p, H: Host<'p>> Interp<'p, H> {
    fn task(&self, callee: Value, span: Span) -> Task {
        let facts = self.facts.clone();
        Task { callee, data: Value::Nil, facts, inputs: 0, is_detached: false, span }
    }

    fn call_task(&self, function: &Value, args: Args, span: Span) -> Task {
        self.task(Native::Partial { target: function.clone(), leading: args }.into(), span)
    }

    /// `go` and `defer`. A library's function reads no variable of ours, so it is called at once.
    pub(super) fn schedule(&mut self, op: UnaryOp, call: &Expr) -> Eval {
        let ExprKind::Call { callee, args, .. } = &call.kind else { return self.eval(call) };
        let (owner, name) = match &callee.kind {
            ExprKind::Member(owner, name) => (self.eval(owner)?, Some(name)),
            _ => (self.eval(callee)?, None),
        };
        let args = self.eval_args(args)?;
        let function =
            name.map_or(Ok(owner.clone()), |name| self.member(&owner, name, call.span))?;
        self.note_call(call.span);
        self.discarded = call.span;
        match (op, name) {
            (_, Some(name)) if !function.is_callable() => {
                return H::call_method(self, &owner, name, args, call.span);
            }
            (UnaryOp::Defer, _) if function.is_callable() => {
                self.at_exit(&function, args, call.span)
            }
            _ => {
                let (is_joined, mut has_ended) = (self.is_joined(&function, call.span), false);
                let either = Split::open(PathFacts::default(), PathFacts::default());
                let _ = self.branch(either, |cx, has_run| {
                    if has_run {
                        cx.call(&function, args.clone(), call.span)?;
                        has_ended = true;
                    } else if is_joined && has_ended {
                        return Err(Ended::Left);
                    }
                    Ok(Value::Nil)
                });
                self.also_later(&function, args, true, call.span);
            }
        }
        Ok(Value::Nil)
    }

    /// Whether a task says when it is done, and the function that starts it waits for that before
    /// it passes on anything that the task has.
    fn is_joined(&mut self, task: &Value, start: Span) -> bool {
        let starter = self.frames.last().map(|frame| frame.function.clone());
        let (Some((done, wait)), Some(starter), Some(task)) =
            (self.lang.task_joins, starter, self.unwrapped(task))
        else {
            return false;
        };
        self.phase == Phase::Tracing
            && self.uses_member(&task, done)
            && waits::comes_first(&starter.code, start, wait)
    }

    /// Whether a function's own code reads a member of this name.
    pub fn uses_member(&mut self, function: &Closure, name: &str) -> bool {
        self.mentions.of(&function.code).members.contains(name)
    }

    pub(super) fn at_exit(&mut self, function: &Value, args: Args, span: Span) {
        if !self.frames.is_empty() {
            self.tasks.at_exit.push(self.call_task(function, args, span));
        }
    }

    /// Runs what a function left for its end. Gives whether any of it can stop a panic, and the
    /// input that it put in the function's variables, which may be its results.
    pub(super) fn run_at_exit(&mut self, mark: usize, scope: ObjId) -> (bool, Vec<Origin>) {
        if self.tasks.mark() <= mark {
            return (false, Vec::new());
        }
        let before = self.heap.shared(scope);
        let (mut recovers, span) = (false, self.tasks.at_exit[mark].span);
        for task in self.tasks.at_exit.split_off(mark).into_iter().rev() {
            let function = self.unwrapped(&task.callee);
            recovers |= function.is_some_and(|it| self.mentions.of(&it.code).names("recover"));
            self.perhaps(|cx| {
                cx.assume(&task.facts);
                cx.call(&task.callee, Args::default(), task.span)
            });
        }
        let is_filled = |(name, new): &(&Name, &Value)| {
            let old = before.fields.get(name);
            old.is_some_and(|old| self.growth_of_value(old, new) == Growth::Input)
        };
        let filled = self.heap[scope].fields.iter().filter(is_filled).map(|it| it.1);
        let what = "a deferred function stores it, perhaps in a result";
        (recovers, self.losses_in(filled, what, span))
    }

    /// A function that has just been run may also run later, when more has been stored.
    pub fn also_later(&mut self, function: &Value, args: Args, is_detached: bool, span: Span) {
        if !function.is_callable() {
            return;
        }
        if self.phase == Phase::Discovering
            && let Some(own) = self.unwrapped(function)
            && !self.tasks.in_background.insert((
                Arc::as_ptr(&own.code),
                self.modules.main,
                span.file,
            ))
        {
            return;
        }
        let task = self.call_task(function, args, span);
        match self.phase {
            Phase::Discovering => self.tasks.background.push((self.modules.main, task)),
            Phase::Tracing => {
                let inputs = self.inputs_within_reach(&task.callee);
                self.emit(Event::Later(Rc::new(Task { inputs, is_detached, ..task })));
            }
            Phase::Listing => {}
        }
    }

    /// Unknown code has an instance that this request made, and may call its methods.
    pub fn escape(&mut self, instance: &Value, data: &Value, span: Span) {
        let task = Task { data: data.clone(), ..self.task(instance.clone(), span) };
        self.emit(Event::Later(Rc::new(task)));
    }

    /// Whether a call is awaited, as a handler is, or is the result of a function that is.
    pub(super) fn is_waited_for(&self, call: Span) -> bool {
        let returns_it = |frame: &Frame| matches!(frame.function.code.body.last(), Some(Stmt::Return(Some(it), _)) if it.span == call);
        let is_handler = self.phase == Phase::Tracing;
        self.awaited == call
            || self.frames.last().map_or(is_handler, |it| it.is_awaited && returns_it(it))
    }

    /// The present function loops on something outside it, as a worker does.
    pub(super) fn note_waiting(&mut self) {
        if let Some(frame) = self.frames.last_mut() {
            frame.waits = true;
        }
    }

    /// Takes some of what start-up left running, each with the entry point that started it.
    pub fn take_background_tasks(
        &mut self,
        is_wanted: impl Fn(&(Option<FileId>, Task)) -> bool,
    ) -> Vec<(Option<FileId>, Task)> {
        self.tasks.in_background.clear();
        self.tasks.background.extract_if(.., |it| is_wanted(it)).collect()
    }

    pub fn background_tasks(&self) -> usize {
        self.tasks.background.len()
    }

    /// The input that panics were given in this run, these losses included.
    pub fn panicked_with(&mut self, losses: Vec<Origin>) -> Origins {
        self.summaries.invalidate();
        self.tasks.panicked = self.tasks.panicked.union(&losses.into());
        self.tasks.panicked.clone()
    }
}
