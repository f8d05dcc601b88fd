//! Forks a path, and joins the paths that go on.

use crate::eval::domain::{
    Alt, Changes, Checkpoint, Choice, Known, Link, MarkKind, Node, ObjectKind, PathFacts, Sort,
    Traits, Unknown, Value,
};
use crate::eval::library::Family;
use crate::eval::machine::{Ended, Eval, Machine, Phase};
use crate::ir::{BinaryOp, Expr, ExprKind, UnaryOp};
use crate::source::Span;

/// A place that `return`, `break` or `continue` jumps to.
pub struct Junction {
    kind: Jump,
    checkpoint: Checkpoint,
    paths: Vec<Path>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Jump {
    Return,
    Break,
    Continue,
}

struct Path {
    changes: Changes,
    facts: PathFacts,
    value: Value,
}

/// The ways in which a `try` body was seen to fail.
#[derive(Clone, Default)]
pub struct Try {
    /// What held at the first library call, any of which may throw.
    pub implicit: Option<PathFacts>,
    pub thrown: Vec<Alt>,
}

/// What each outcome of a test establishes; `None` for one that cannot happen.
pub struct Split {
    pub yes: Option<PathFacts>,
    pub no: Option<PathFacts>,
}

impl Split {
    fn sure(truth: bool) -> Self {
        Self { yes: truth.then(PathFacts::default), no: (!truth).then(PathFacts::default) }
    }

    fn open(yes: PathFacts, no: PathFacts) -> Self {
        Self { yes: Some(yes), no: Some(no) }
    }

    pub fn into_value(self) -> Value {
        match (self.yes, self.no) {
            (Some(yes), Some(no)) => Value::test(yes, no),
            (yes, _) => Value::Bool(yes.is_some()),
        }
    }

    pub fn negated(self) -> Self {
        Self { yes: self.no, no: self.yes }
    }
}

impl Machine<'_> {
    /// Runs each option from the present state, under its facts, and joins those that go on.
    pub fn fork<T>(
        &mut self,
        options: impl IntoIterator<Item = (PathFacts, T), IntoIter: ExactSizeIterator>,
        mut run: impl FnMut(&mut Self, T) -> Eval,
    ) -> Eval {
        let mut options = options.into_iter();
        if options.len() == 1 {
            let (when, option) = options.next().ok_or(Ended)?;
            self.assume(&when);
            return run(self, option);
        }
        let base = self.facts.clone();
        let checkpoint = self.heap.open();
        let mut paths = Vec::new();
        self.budget.nesting += 1;
        let skipped = self.skipping.point();
        for (when, option) in options {
            self.skipping.enter_branch(skipped);
            crate::eval::domain::work::add(4);
            self.heap.rewind(checkpoint);
            self.facts = base.and(&when);
            if let Ok(value) = run(self, option) {
                paths.push(self.path(checkpoint, value));
            }
        }
        self.budget.nesting -= 1;
        self.skipping.join(skipped);
        self.merge(checkpoint, &base, paths)
    }

    pub fn branch(&mut self, split: Split, mut run: impl FnMut(&mut Self, bool) -> Eval) -> Eval {
        match (split.yes, split.no) {
            (Some(yes), Some(no)) => self.fork([(yes, true), (no, false)], run),
            (yes, no) => {
                let truth = yes.is_some();
                self.assume(&yes.or(no).ok_or(Ended)?);
                run(self, truth)
            }
        }
    }

    /// Runs something that may not happen, and whose failure does not end this path.
    pub fn perhaps(&mut self, run: impl FnOnce(&mut Self) -> Eval) -> Option<Value> {
        let (mut run, mut result) = (Some(run), None);
        let _ =
            self.branch(Split::open(PathFacts::default(), PathFacts::default()), |machine, _| {
                if let Some(run) = run.take() {
                    result = Some(run(machine)?);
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
            return Err(Ended);
        }
        self.heap.rewind(checkpoint);
        self.heap.close(checkpoint);
        let first = &paths[0].value;
        let is_unanimous = !matches!(first, Value::Input(_))
            && paths.iter().all(|path| path.changes.is_empty() && path.value.same(first));
        let value = if is_unanimous { first.clone() } else { self.join(base, &paths) };
        let value = self.heap.thinned(value);
        self.facts = paths
            .into_iter()
            .rev()
            .map(|path| path.facts)
            .reduce(|later, earlier| earlier.or(&later))
            .unwrap_or_default();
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
    pub fn junction(&mut self, kind: Jump, body: impl FnOnce(&mut Self) -> Eval) -> Eval {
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
        let target = self
            .junctions
            .iter()
            .rposition(|junction| junction.kind == kind || junction.kind == Jump::Return);
        if let Some(at) = target.filter(|&at| self.junctions[at].kind == kind) {
            let path = self.path(self.junctions[at].checkpoint, value);
            self.junctions[at].paths.push(path);
        }
        Err(Ended)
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
        let is_other = |node: &Node, _: &Known| {
            !node.lineage().any(|node| each.iter().any(|input| input.node.id == node.id))
        };
        for (junction, seen) in self.junctions.iter_mut().zip(seen).filter(|_| !each.is_empty()) {
            for path in junction.paths.iter_mut().skip(seen) {
                path.facts = before.and(&path.facts.retaining(is_other));
            }
        }
        result
    }

    pub fn throw(&mut self, error: Value) -> Eval {
        let facts = self.facts.clone();
        if let Some(enclosing) = self.tries.last_mut() {
            enclosing.thrown.push(Alt::new(error, facts));
        }
        Err(Ended)
    }

    pub fn may_throw(&mut self) {
        if self.tries.last().is_some_and(|enclosing| enclosing.implicit.is_none()) {
            self.may_throw_where(&self.facts.clone());
        }
    }

    fn may_throw_where(&mut self, facts: &PathFacts) {
        let enclosing = self.tries.iter_mut().rev();
        for enclosing in enclosing.take_while(|enclosing| enclosing.implicit.is_none()) {
            enclosing.implicit = Some(facts.clone());
        }
    }

    /// Hands failures that nothing caught to the enclosing `try`.
    pub(super) fn rethrow(&mut self, mut failures: Try) {
        if let Some(facts) = &failures.implicit {
            self.may_throw_where(facts);
        }
        if let Some(enclosing) = self.tries.last_mut() {
            enclosing.thrown.append(&mut failures.thrown);
        }
    }

    /// Goes on only where the value is true, as after an assertion.
    pub fn require(&mut self, value: &Value, span: Span) -> Eval<()> {
        self.may_throw();
        let yes = self.split(value, span).yes.ok_or(Ended)?;
        self.assume(&yes);
        Ok(())
    }

    pub fn split(&mut self, value: &Value, span: Span) -> Split {
        let unknown = || Split::open(PathFacts::default(), PathFacts::default());
        match value {
            Value::Nil => Split::sure(false),
            Value::Bool(truth) => Split::sure(*truth),
            Value::Num(number) => Split::sure(*number != 0.0),
            Value::Str(text) => Split::sure(!text.is_empty()),
            Value::Tuple(values) => Split::sure(!values.is_empty()),
            Value::Text(text) if text.parts.iter().any(Value::is_constant) => Split::sure(true),
            Value::Text(text) => {
                let empty = text.parts.iter().filter_map(|part| self.split(part, span).no);
                Split::open(
                    PathFacts::default(),
                    empty.fold(PathFacts::default(), |all, one| all.and(&one)),
                )
            }
            Value::Func(_) | Value::Native(_) => Split::sure(true),
            Value::Obj(id) => {
                let object = &self.heap[*id];
                let is_collection = object.class.is_none()
                    && matches!(object.kind, ObjectKind::List | ObjectKind::Record);
                if self.is(Family::Python) && is_collection {
                    let length = self.length(value, span);
                    return self.split(&length, span);
                }
                if object.maybe_nil { unknown() } else { Split::sure(true) }
            }
            Value::Lib(lib) if lib.truthy => Split::sure(true),
            Value::Lib(lib) => match &lib.content {
                Some(content) if !content.is_constant() => {
                    let inner = self.split(content, span);
                    Split::open(inner.yes.unwrap_or_default(), inner.no.unwrap_or_default())
                }
                _ => unknown(),
            },
            Value::Input(input) => {
                self.touch(input);
                if input.known.has(Traits::NOT_EMPTY) {
                    Split::sure(true)
                } else if input.known.has(Traits::CONSTANT) {
                    unknown()
                } else if input.node.derives_by(Link::Opaque) {
                    let went = |way| {
                        PathFacts::about(input, Known::marked(MarkKind::Unjudged(way), span, None))
                    };
                    Split::open(went(true), went(false))
                } else {
                    let empty = Known::described(Traits::CONSTANT);
                    Split::open(PathFacts::default(), PathFacts::about(input, empty))
                }
            }
            Value::Unknown(value) if value.truthy => Split::sure(true),
            Value::Unknown(value) => {
                // Only what is listed to the client needs to know what it depends on.
                let origins = value.origins.iter().filter(|_| self.phase != Phase::Tracing).take(2);
                let went = |way| {
                    origins.clone().fold(PathFacts::default(), |all, origin| {
                        all.and(&PathFacts::choosing(Choice::Test(origin.clone(), way)))
                    })
                };
                Split::open(went(true), went(false))
            }
            Value::Union(union) => {
                let mut all = Split { yes: None, no: None };
                for alt in union.alts.iter().rev() {
                    let one = self.split(&alt.value, span);
                    let when = alt.when.beyond_choices_of(&self.facts);
                    for (side, facts) in [(&mut all.yes, one.yes), (&mut all.no, one.no)] {
                        if let Some(facts) = facts.map(|facts| when.and(&facts)) {
                            *side = Some(
                                side.as_ref()
                                    .map_or_else(|| facts.clone(), |later| facts.or(later)),
                            );
                        }
                    }
                }
                all
            }
        }
    }

    /// The part of a value that is true, or the part that is false.
    pub fn part_that_is(&mut self, value: &Value, truth: bool, span: Span) -> Value {
        let mut kept = Vec::new();
        for alt in value.alts() {
            let split = self.split(&alt.value, span);
            let is_open = split.yes.is_some() && split.no.is_some();
            let Some(facts) = (if truth { split.yes } else { split.no }) else { continue };
            let value = match &alt.value {
                _ if !is_open => alt.value,
                Value::Obj(_) => alt.value,
                _ if !truth => Value::Nil,
                Value::Unknown(unknown) if !matches!(unknown.sort, Sort::Position(_)) => {
                    Unknown { truthy: true, ..Unknown::clone(unknown) }.into()
                }
                Value::Lib(lib) => {
                    crate::eval::domain::Lib { truthy: true, ..(**lib).clone() }.into()
                }
                Value::Input(input) => input.knowing(&Known::described(Traits::NOT_EMPTY)).into(),
                _ => alt.value,
            };
            kept.push(Alt::new(value, alt.when.and(&facts)));
        }
        Value::either(kept)
    }

    /// Tells variables what a condition showed of them, so that `if err != nil { return err }`
    /// returns an error for sure.
    pub fn narrow(&mut self, condition: &Expr, truth: bool) {
        match &condition.kind {
            ExprKind::Unary(UnaryOp::Not, inner) => self.narrow(inner, !truth),
            ExprKind::Binary(BinaryOp::And, operands) if truth => {
                operands.iter().for_each(|operand| self.narrow(operand, true))
            }
            ExprKind::Binary(BinaryOp::Or, operands) if !truth => {
                operands.iter().for_each(|operand| self.narrow(operand, false))
            }
            ExprKind::Binary(BinaryOp::Equal, operands)
                if !truth && matches!(operands.last().map(|e| &e.kind), Some(ExprKind::Nil)) =>
            {
                self.narrow_variable(&operands[0], |machine, value| match machine.family {
                    Family::Go => machine.part_that_is(value, true, condition.span),
                    _ => value.non_nil(),
                });
            }
            ExprKind::Name(_) if truth => self.narrow_variable(condition, |machine, value| {
                machine.part_that_is(value, true, condition.span)
            }),
            _ => {}
        }
    }

    fn narrow_variable(
        &mut self,
        variable: &Expr,
        narrowed: impl FnOnce(&mut Self, &Value) -> Value,
    ) {
        let ExprKind::Name(name) = &variable.kind else { return };
        let Some((scope, value)) = self.find_variable(name) else { return };
        let is_shared = self.phase != Phase::Discovering && scope < self.reads.0;
        let gains = match &value {
            Value::Union(_) => true,
            Value::Unknown(unknown) => !unknown.truthy,
            Value::Lib(lib) => self.is(Family::Go) && !lib.truthy,
            _ => false,
        };
        if gains && !is_shared {
            let value = narrowed(self, &value);
            self.heap.edit(scope).fields.insert(name.clone(), value);
        }
    }
}
