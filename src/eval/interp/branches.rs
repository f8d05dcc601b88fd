//! Forks a path, and joins the paths that go on.

use std::rc::Rc;

use super::{Ended, Eval, Host, Interp, Split};
use crate::eval::domain::{
    Alt, Changes, Checkpoint, Input, Known, Link, Node, PathFacts, Value, work,
};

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

impl Path {
    /// Replaces each input in its value, and in the variables and fields that it changed.
    fn map_inputs(&mut self, change: &mut impl FnMut(&Rc<Input>) -> Option<Value>) {
        let mut changed = |value: &Value| {
            let mut is_changed = false;
            value.visit_inputs(&mut |it| is_changed = is_changed || change(it).is_some());
            is_changed.then(|| {
                value.map_inputs(&mut |it| change(it).unwrap_or_else(|| Value::Input(it.clone())))
            })
        };
        if let Some(value) = changed(&self.value) {
            self.value = value;
        }
        for (_, object) in &mut self.changes {
            let fields = object.fields.iter();
            let fields: Vec<_> =
                fields.filter_map(|(name, it)| Some((name.clone(), changed(it)?))).collect();
            for (name, value) in fields {
                Rc::make_mut(object).fields.insert(name, value);
            }
        }
    }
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
        self.budget.forks += 1;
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
        self.budget.forks -= 1;
        self.merge(checkpoint, &base, paths).map_err(|_| ended)
    }

    /// Whether the present function is on one of several paths that it could take.
    pub fn is_in_fork(&self) -> bool {
        self.budget.forks > self.frames.last().map_or(0, |frame| frame.forks)
    }

    pub fn branch(&mut self, split: Split, mut run: impl FnMut(&mut Self, bool) -> Eval) -> Eval {
        match (split.yes, split.no) {
            (Some(_), Some(_)) if self.facts.is_sampling() => Err(Ended::Left),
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
        // A word that is carried out of the loop is one word, and a later check of it is no check
        // of the others.
        let is_word = |node: &Node| {
            node.parent.as_ref().is_some_and(|(whole, _)| whole.link() == Some(Link::Split))
        };
        let words: Vec<_> =
            each.iter().filter(|it| is_word(&it.node)).map(|it| it.node.id).collect();
        let mut as_one = |input: &Rc<Input>| {
            let node = words
                .contains(&input.node.id)
                .then(|| self.inputs.child(&input.node, Link::First, ""))?;
            Some(Input { node, ..Input::clone(input) }.into())
        };
        for (junction, seen) in self.junctions.iter_mut().zip(seen).filter(|_| !each.is_empty()) {
            for path in junction.paths.iter_mut().skip(seen) {
                path.facts = before.and(&path.facts.retaining(is_other));
                if !words.is_empty() {
                    path.map_inputs(&mut as_one);
                }
            }
        }
        result
    }
}
