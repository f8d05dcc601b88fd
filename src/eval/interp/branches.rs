//! Forks a path, and joins the paths that go on.

use super::{Ended, Eval, Host, Interp, Split};
use crate::eval::domain::{Alt, Changes, Checkpoint, Known, Link, Node, PathFacts, Value, work};

/// A place that `return`, `break` or `continue` jumps to.
pub struct Junction {
    kind: Jump,
    checkpoint: Checkpoint,
    pub(super) paths: Vec<Path>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Jump {
    Return,
    Break,
    Continue,
}

pub(super) struct Path {
    pub changes: Changes,
    pub facts: PathFacts,
    value: Value,
}

impl<'p, H: Host<'p>> Interp<'p, H> {
    /// Runs each option from the present state, under its facts, and joins those that go on.
    pub fn fork<T>(
        &mut self,
        options: impl IntoIterator<Item = (PathFacts, T), IntoIter: ExactSizeIterator>,
        mut run: impl FnMut(&mut Self, T) -> Eval,
    ) -> Eval {
        let mut options = options.into_iter();
        if options.len() == 1 {
            let (when, option) = options.next().ok_or(Ended::Left)?;
            self.assume(&when);
            return run(self, option);
        }
        let base = self.facts.clone();
        let checkpoint = self.heap.open();
        let (mut paths, mut ended) = (Vec::new(), Ended::Left);
        self.budget.nesting += 1;
        for (when, option) in options {
            work::add(4);
            self.heap.rewind(checkpoint);
            self.facts = base.and(&when);
            match run(self, option) {
                Ok(value) => paths.push(self.path(checkpoint, value)),
                Err(why) => ended = ended.max(why),
            }
        }
        self.budget.nesting -= 1;
        self.merge(checkpoint, &base, paths).map_err(|_| ended)
    }

    pub fn branch(&mut self, split: Split, mut run: impl FnMut(&mut Self, bool) -> Eval) -> Eval {
        match (split.yes, split.no) {
            (Some(yes), Some(no)) => self.fork([(yes, true), (no, false)], run),
            (yes, no) => {
                let truth = yes.is_some();
                self.assume(&yes.or(no).ok_or(Ended::Left)?);
                run(self, truth)
            }
        }
    }

    /// Runs something that may not happen, and whose failure does not end this path.
    pub fn perhaps(&mut self, run: impl FnOnce(&mut Self) -> Eval) -> Option<Value> {
        let (mut run, mut result) = (Some(run), None);
        let _ = self.branch(Split::open(PathFacts::default(), PathFacts::default()), |cx, _| {
            if let Some(run) = run.take() {
                result = Some(run(cx)?);
            }
            Ok(Value::Nil)
        });
        result
    }

    /// Runs `run` on each alternative of a value.
    pub fn each(&mut self, value: &Value, mut run: impl FnMut(&mut Self, Value) -> Eval) -> Eval {
        match value {
            Value::Union(union) => {
                self.fork(union.alts.iter().map(|alt| (alt.when.clone(), alt.value.clone())), run)
            }
            _ => run(self, value.clone()),
        }
    }

    fn path(&self, since: Checkpoint, value: Value) -> Path {
        Path { changes: self.heap.changes(since), facts: self.facts.clone(), value }
    }

    fn merge(&mut self, checkpoint: Checkpoint, base: &PathFacts, paths: Vec<Path>) -> Eval {
        if paths.is_empty() {
            self.heap.close(checkpoint);
            return Err(Ended::Left);
        }
        self.heap.rewind(checkpoint);
        self.heap.close(checkpoint);
        let first = &paths[0].value;
        let is_unanimous = !matches!(first, Value::Input(_))
            && paths.iter().all(|path| path.changes.is_empty() && path.value.same(first));
        let value = if is_unanimous { first.clone() } else { self.join(base, &paths) };
        let value = self.heap.widened(value);
        let facts = paths.into_iter().rev().map(|path| path.facts);
        self.facts = facts.reduce(|later, earlier| earlier.or(&later)).unwrap_or_default();
        Ok(value)
    }

    fn join(&mut self, base: &PathFacts, paths: &[Path]) -> Value {
        let learnt: Vec<_> =
            paths.iter().map(|path| (&path.changes, path.facts.since(base))).collect();
        self.heap.apply(&learnt);
        let alts =
            paths.iter().zip(learnt).map(|(path, (_, when))| Alt::new(path.value.clone(), when));
        Value::either(alts.collect())
    }

    /// Runs `body`, and joins its end with every jump of this kind out of it.
    pub(super) fn junction(&mut self, kind: Jump, body: impl FnOnce(&mut Self) -> Eval) -> Eval {
        let base = self.facts.clone();
        let checkpoint = self.heap.open();
        self.junctions.push(Junction { kind, checkpoint, paths: Vec::new() });
        let result = body(self);
        let mut paths = self.junctions.pop().map(|junction| junction.paths).unwrap_or_default();
        if paths.is_empty() {
            self.heap.close(checkpoint);
            return result;
        }
        paths.extend(result.ok().map(|value| self.path(checkpoint, value)));
        self.merge(checkpoint, &base, paths)
    }

    pub fn jump(&mut self, kind: Jump, value: Value) -> Eval {
        let target = self.junctions.iter().rposition(|it| [kind, Jump::Return].contains(&it.kind));
        if let Some(at) = target.filter(|&at| self.junctions[at].kind == kind) {
            let path = self.path(self.junctions[at].checkpoint, value);
            self.junctions[at].paths.push(path);
        }
        Err(Ended::Left)
    }

    /// Runs a loop's turn for elements that stand for many. A path that jumps out of the loop has
    /// seen only some of them, so what it learnt of one must not be taken to hold of all.
    pub(super) fn for_some(
        &mut self,
        element: &Value,
        turn: impl FnOnce(&mut Self) -> Eval,
    ) -> Eval {
        let seen: Vec<usize> = self.junctions.iter().map(|it| it.paths.len()).collect();
        let (before, result) = (self.facts.clone(), turn(self));
        let mut each = element.inputs();
        each.retain(|input| input.node.link() == Some(Link::Element));
        let is_other = |node: &Node, _: &Known| !each.iter().any(|it| node.comes_from(&it.node));
        for (junction, seen) in self.junctions.iter_mut().zip(seen).filter(|_| !each.is_empty()) {
            for path in junction.paths.iter_mut().skip(seen) {
                path.facts = before.and(&path.facts.retaining(is_other));
            }
        }
        result
    }
}
