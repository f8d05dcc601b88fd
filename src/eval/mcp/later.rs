//! Runs what may still happen with a request's input after its handler has returned.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::writes::{Key, grown_keys};
use super::{bundles, tracing};
use crate::eval::domain::{Args, Checkpoint, Known, Value};
use crate::eval::interp::{Eval, Growth, Phase, Task};
use crate::eval::limits;
use crate::eval::rooms::Cx;
use crate::models::{Model, SinkKind};
use crate::source::{FileId, Span};

/// A task that start-up left running, and the shared state that it reads.
pub struct Worker {
    task: Task,
    reads: FxHashSet<Key>,
}

impl Worker {
    pub fn callee(&self) -> &Value {
        &self.task.callee
    }

    /// All that decides whether a request wakes it, and what it then does.
    pub fn values(&self) -> impl Iterator<Item = Value> {
        let mut reads = Vec::from_iter(&self.reads);
        reads.sort_unstable();
        let reads =
            reads.into_iter().flat_map(|(id, key)| [Value::Obj(*id), Value::Str(key.clone())]);
        reads.chain([self.task.callee.clone()])
    }
}

fn judges(model: &Model) -> bool {
    !matches!(model.sink_kind(), None | Some(SinkKind::Log | SinkKind::Stdout | SinkKind::Regex))
}

/// Finds which state each task of start-up reads, so that it can be run after a handler writes that.
pub fn survey_workers(cx: &mut Cx, server: usize) {
    let mut seen = FxHashSet::default();
    let entry_points = cx.host.registry.servers[server].server.entry_points.clone();
    // A module is loaded only once, so what its own code starts belongs to whoever imports it.
    let is_ours = |(main, task): &(Option<FileId>, Task)| {
        entry_points.is_empty()
            || main.is_none_or(|it| entry_points.contains(&it) || it != task.span.file)
    };
    for (_, task) in cx.take_background_tasks(is_ours) {
        let Some(function) = cx.unwrapped(&task.callee) else { continue };
        if cx.host.registry.is_handler(&function)
            || !seen.insert(Arc::as_ptr(&function.code))
            || !bundles::has_room_for(cx, function.code.span)
        {
            continue;
        }
        let callee = vec![task.callee.clone()];
        let mut is_worker = false;
        let (exhausted, known) = (cx.omissions().cuts.len(), cx.host.registry.additions);
        let (_, footprint) = tracing::isolated(cx, Phase::Tracing, |cx| {
            is_worker =
                !cx.can_reach(callee.clone(), false, limits::TASK_SEARCH * 8, Model::registers)
                    && cx.can_reach(callee, false, limits::TASK_SEARCH, judges);
            if is_worker {
                cx.briefly(limits::SURVEY_STEPS, |cx| {
                    drop(cx.call(&task.callee, Args::default(), task.span))
                });
            }
        });
        // A worker reads its queue early, and nothing is concluded from this run.
        cx.omissions_mut().cuts.truncate(exhausted);
        if is_worker && known == cx.host.registry.additions {
            cx.host.registry.workers.push(Rc::new(Worker { task, reads: footprint.reads }));
        }
    }
}

pub fn run_later(cx: &mut Cx, start: Checkpoint) {
    let mut done = FxHashSet::default();
    run_queued(cx, start);
    let mut next = 0;
    loop {
        if cx.host.registry.workers.is_empty() && next == cx.log().later.len() {
            return;
        }
        let filled = filled_keys(cx, start);
        let is_woken = |it: &&Rc<Worker>| {
            !it.reads.is_disjoint(&filled) && done.insert((Rc::as_ptr(it).addr(), None))
        };
        let workers: Vec<_> = cx.host.registry.workers.iter().filter(is_woken).cloned().collect();
        let tasks = cx.log().later.get(next..).unwrap_or_default().to_vec();
        next += tasks.len();
        if workers.is_empty() && tasks.is_empty() {
            return;
        }
        let doubt = "it is stored, and read by code that runs in the background";
        workers.iter().for_each(|worker| run_task(cx, &worker.task, doubt));
        let doubt =
            "the function may run after the value is stored, in an order that was not checked";
        for task in tasks {
            let function = cx.unwrapped(&task.callee);
            let identity =
                function.map(|it| (Arc::as_ptr(&it.code).addr(), Some(task.span))).or_else(|| {
                    let class = cx.class_info(cx.heap()[task.callee.as_obj()?].class?)?;
                    Some((Arc::as_ptr(&class.code).addr(), Some(task.span)))
                });
            if task.callee.as_obj().is_some() {
                if identity.is_some_and(|it| done.insert(it)) {
                    run_hooks(cx, &task);
                }
            } else if (task.is_detached && !filled.is_empty()
                || cx.inputs_within_reach(&task.callee) > task.inputs)
                && identity.is_some_and(|it| done.insert(it))
            {
                run_task(cx, &task, doubt);
            }
        }
    }
}

/// The shared state that this request has put input in.
fn filled_keys(cx: &Cx, start: Checkpoint) -> FxHashSet<Key> {
    let mut keys = FxHashSet::default();
    for (id, before) in cx.heap().originals(start, cx.first_of_run()) {
        let grown = grown_keys(cx, &before, &cx.heap()[id]).into_iter();
        keys.extend(grown.filter(|(_, growth)| *growth == Growth::Input).map(|(key, _)| (id, key)));
    }
    keys
}

fn run_task(cx: &mut Cx, task: &Task, doubt: &str) {
    guess(cx, doubt, task.span, |cx| {
        cx.set_facts(task.facts.clone());
        cx.call(&task.callee, Args::default(), task.span)
    });
}

/// Calls the methods of an escaped instance that the program itself did not.
fn run_hooks(cx: &mut Cx, task: &Task) {
    let Some(class) = cx.class_of(&task.callee).as_obj() else { return };
    let methods = cx.methods_of(&task.callee, class, task.span);
    for method in methods.iter().filter(|_| methods.len() <= limits::HOOKS) {
        let method = cx.element_at(&method.value, 1);
        let is_new = matches!(&method, Value::Func(it) if !cx.log().coverage.functions.contains(&it.code.span));
        if is_new && cx.can_reach(vec![method.clone()], false, limits::TASK_SEARCH, judges) {
            let doubt = "its object is handed to a library, which may or may not call this method";
            let args = Args::all(task.data.clone());
            guess(cx, doubt, task.span, |cx| {
                cx.set_facts(task.facts.clone());
                cx.call(&method, args, task.span)
            });
        }
    }
}

/// Runs each function that this request made, stored in shared state, and did not call.
fn run_queued(cx: &mut Cx, since: Checkpoint) {
    let mut tasks = Vec::new();
    for (id, object) in cx.heap().changes(since).into_iter().filter(|it| it.0 < cx.first_of_run()) {
        let whole = Value::Obj(id);
        for root in object.fields.values().chain([&whole]) {
            cx.heap().visit_deep(root, &mut |value| {
                if let Value::Func(task) = value
                    && task.scope >= cx.first_of_run()
                    && cx.heap().parent(task.scope).is_some()
                    && task.owner.is_none_or(|_| task.this.is_none())
                {
                    tasks.push(task.clone());
                }
            });
        }
    }
    for task in tasks {
        if !cx.log().coverage.functions.contains(&task.code.span) {
            let doubt = "the function is queued, and the code that runs it later was not followed";
            let (args, span) = (Args::all(Value::unknown()), task.code.span);
            guess(cx, doubt, span, |cx| cx.call_closure(&task, args, span));
        }
    }
}

fn guess<'p>(cx: &mut Cx<'p>, doubt: &str, span: Span, run: impl FnOnce(&mut Cx<'p>) -> Eval) {
    cx.doubting(Some(Known::unresolved(doubt, span)), |cx| cx.perhaps(run));
}
