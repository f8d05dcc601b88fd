//! Runs the work that a handler leaves in a queue of the program's own.

use std::sync::Arc;

use crate::eval::domain::{Args, Checkpoint, Element, Known, Value};
use crate::eval::machine::Machine;

const MAX_TASKS: usize = 4;

impl Machine<'_> {
    /// A task is a function that this request made, stored in shared state, and did not call.
    pub(super) fn run_queued(&mut self, since: Checkpoint) {
        let mut tasks = Vec::new();
        for (id, _) in self.heap.changes(since) {
            self.heap.visit_deep(&Value::Obj(id), &mut |value| {
                if let Value::Func(task) = value
                    && task.scope >= self.reads.0
                    && !self.observed.coverage.functions.contains(&task.code.span)
                    && self.heap.parent(task.scope).is_some()
                    && task.owner.is_none_or(|_| task.this.is_none())
                {
                    tasks.push(task.clone());
                }
            });
        }
        tasks.dedup_by_key(|task| Arc::as_ptr(&task.code));
        for task in tasks.into_iter().take(MAX_TASKS) {
            let span = task.code.span;
            let doubt = "the function is queued, and the code that runs it later was not followed";
            self.observed.guesses.push(Known::unresolved(doubt, span));
            let args =
                Args { positional: vec![Element::many(Value::unknown())], ..Args::default() };
            self.perhaps(|machine| machine.call_closure(&task, args, span));
            self.observed.guesses.pop();
        }
    }
}
