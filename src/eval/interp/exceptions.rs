//! `throw`, `catch` and `finally`.
//!
//! A `catch` starts from any state in which its body can fail, with the facts of the earliest
//! failure. So it sees what the body had stored, and a check whose failure is swallowed
//! establishes nothing.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{Ended, Eval, Host, Interp, Phase};
use crate::eval::domain::{
    Alt, Changes, Checkpoint, Flavor, Lib, ObjId, Object, ObjectKind, Origins, PathFacts, Value,
};
use crate::eval::limits;
use crate::facts::Origin;
use crate::ir::{Block, Catch, Name, Stmt};
use crate::source::Span;

/// The ways in which a `try` body was seen to fail.
#[derive(Clone, Default)]
pub struct Try {
    /// What held at the first library call, any of which may throw.
    pub implicit: Option<PathFacts>,
    pub thrown: Vec<Alt>,
    /// The inputs that a library's error may quote, as lost.
    pub(super) quoted: Origins,
    /// Where the body began, and the first object that it made.
    pub(super) start: Option<(Checkpoint, ObjId)>,
    pub(super) versions: Vec<Version>,
    /// The position of each object's latest version.
    pub(super) latest: FxHashMap<ObjId, usize>,
}

/// An object as it was at a point where the body may fail.
#[derive(Clone)]
pub(super) struct Version {
    pub id: ObjId,
    pub object: Rc<Object>,
    pub when: PathFacts,
}

impl Try {
    pub(super) fn starting(checkpoint: Checkpoint, first: ObjId) -> Self {
        Self { start: Some((checkpoint, first)), ..Self::default() }
    }

    fn keep(&mut self, id: ObjId, object: &Rc<Object>, when: &PathFacts) {
        if self.start.is_none_or(|(_, first)| id >= first) {
            return;
        }
        match self.latest.get(&id).and_then(|at| self.versions.get_mut(*at)) {
            Some(latest) if Rc::ptr_eq(&latest.object, object) => {}
            // It keeps the earlier facts, which are the weaker.
            Some(latest) if only_adds(&latest.object, object) => {
                latest.object = object.clone();
                latest.when = latest.when.or(when);
            }
            _ => {
                self.latest.insert(id, self.versions.len());
                self.versions.push(Version { id, object: object.clone(), when: when.clone() })
            }
        }
    }
}

fn only_adds(old: &Object, new: &Object) -> bool {
    let (mut fields, mut elements) =
        (old.fields.apart_from(&new.fields), old.elements.iter().zip(&new.elements));
    old.elements.len() <= new.elements.len()
        && fields
            .all(|(at, name, value)| new.fields.get_near(name, at).is_some_and(|it| it.same(value)))
        && elements.all(|(old, new)| old.value.same(&new.value))
}

impl<'p, H: Host<'p>> Interp<'p, H> {
    pub fn throw(&mut self, error: Value) -> Eval {
        self.set_up.throws = self.set_up.throws.wrapping_add(1);
        self.note_state();
        // The writes of this path are about to be undone, and the error must keep its own.
        let error = error.map(|error| match error {
            Value::Obj(id)
                if self.phase == Phase::Tracing
                    && matches!(self.heap[*id].kind, ObjectKind::Record) =>
            {
                Value::Obj(self.heap.add(self.heap[*id].clone()))
            }
            Value::Lib(lib) if let Some(state) = lib.state => {
                error.with_losses(&self.losses_in([&Value::Obj(state)], IN_ERROR, lib.span))
            }
            other => other.clone(),
        });
        let facts = self.facts.clone();
        if let Some(enclosing) = self.tries.last_mut() {
            enclosing.thrown.push(Alt::new(error, facts));
        }
        Err(Ended::Threw)
    }

    pub fn may_throw(&mut self) {
        self.note_state();
        if self.tries.last().is_some_and(|enclosing| enclosing.implicit.is_none()) {
            self.may_throw_where(&self.facts.clone());
        }
    }

    /// A library's error may quote the text that the call was given.
    pub fn may_throw_about<'v>(&mut self, operands: impl Iterator<Item = &'v Value>, span: Span) {
        self.may_throw();
        let mut texts = operands.filter(|it| it.is_tainted()).peekable();
        if texts.peek().is_some() && !self.tries.is_empty() {
            let what = "it may be quoted in the error of a library's function";
            let quoted = self.losses_as(texts, what, span, true).into();
            if let Some(enclosing) = self.tries.last_mut() {
                enclosing.quoted = enclosing.quoted.union(&quoted);
            }
        }
    }

    /// A library's error may hold data from these origins.
    pub fn may_throw_holding(&mut self, origins: Vec<Origin>) {
        self.may_throw();
        if let Some(enclosing) = self.tries.last_mut() {
            enclosing.quoted = enclosing.quoted.union(&origins.into());
        }
    }

    /// Keeps the present state as one that a `catch` may start from.
    pub(super) fn note_state(&mut self) {
        let Some(enclosing) = self.tries.last_mut() else { return };
        let Some((checkpoint, _)) = enclosing.start else { return };
        for (id, _) in self.heap.writes(checkpoint) {
            enclosing.keep(*id, self.heap.unnoticed(*id), &self.facts);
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
            enclosing.quoted = enclosing.quoted.union(&failures.quoted);
            failures.versions.iter().for_each(|it| enclosing.keep(it.id, &it.object, &it.when));
        }
    }

    /// Runs `body`, and gives its failures and the objects that it wrote, as they were before.
    pub(super) fn trying(&mut self, body: impl FnOnce(&mut Self) -> Eval) -> (Eval, Try, Changes) {
        self.note_state();
        let (checkpoint, first) = (self.heap.open(), self.heap.next_id());
        let keeps_state = self.phase == Phase::Tracing;
        let start = keeps_state.then_some((checkpoint, first));
        self.tries.push(Try { start, ..Try::default() });
        let result = body(self);
        let failures = self.tries.pop().unwrap_or_default();
        let originals = self.heap.originals(checkpoint, first);
        self.heap.close(checkpoint);
        (result, failures, originals)
    }

    /// Makes the heap what it is, or what it was in any of these versions.
    fn assume_versions(&mut self, versions: &[Version], base: &PathFacts) {
        let mut versions: Vec<&Version> = versions.iter().collect();
        versions.sort_by_key(|it| it.id);
        for of_one in versions.chunk_by(|a, b| a.id == b.id) {
            let learnt = |it: &&Version| match of_one.len() > limits::VERSIONS_APART {
                true => it.when.only_choices().since(base),
                false => it.when.since(base),
            };
            let learnt: Vec<PathFacts> = of_one.iter().map(learnt).collect();
            let others: Vec<_> = of_one.iter().map(|it| &it.object).zip(&learnt).collect();
            self.heap.widen(of_one[0].id, &others);
        }
    }

    pub(super) fn attempt(&mut self, body: &Block, catches: &[Catch], otherwise: &Block) -> Eval {
        if catches.is_empty() {
            return self.run(body);
        }
        let (mut failures, mut completed, base) = (Try::default(), None, self.facts.clone());
        let options = std::iter::once(None).chain(catches.iter().map(Some));
        let options: Vec<_> = options.map(|catch| (PathFacts::default(), catch)).collect();
        let result = self.fork(options, |cx, catch| {
            let Some(catch) = catch else {
                let result;
                (result, failures, _) = cx.trying(|cx| cx.run(body));
                completed = result.is_ok().then(|| cx.facts.clone());
                result?;
                return cx.run(otherwise);
            };
            let types: Vec<Value> = catch.types.iter().map(|expr| cx.hint(expr)).collect();
            let thrown = std::mem::take(&mut failures.thrown).into_iter();
            let (caught, passed): (Vec<Alt>, _) =
                thrown.partition(|alt| cx.catches(&types, &alt.value));
            failures.thrown = passed;
            let entries = caught.iter().map(|alt| &alt.when).chain(&failures.implicit);
            // With no failure in sight the handler is still reviewed, but takes no fact away.
            let entry = PathFacts::any_of(entries.cloned()).or_else(|| completed.clone());
            cx.assume(&entry.unwrap_or_default().only_inputs());
            cx.assume_versions(&cx.seen_by(catch, &failures.versions), &base);
            let error = cx.caught_error(&caught, &failures.quoted);
            match cx.lang.function_scope {
                true => cx.run_catch(catch, error),
                false => cx.in_new_scope(|cx| cx.run_catch(catch, error)),
            }
        });
        self.rethrow(Try { implicit: None, ..failures });
        result
    }

    /// A `catch` that leaves its function can see only those of its variables that it names.
    fn seen_by(&self, catch: &Catch, versions: &[Version]) -> Vec<Version> {
        let is_inner = |it: &Try| it.start.is_some_and(|(_, first)| first <= self.scope);
        let leaves = matches!(catch.body.last(), Some(Stmt::Return(..) | Stmt::Throw(..)))
            && self.tries.last().is_none_or(is_inner);
        if !leaves || versions.is_empty() || self.heap.is_captured(self.scope) {
            return versions.to_vec();
        }
        let (names, present) = (super::mentions::names_in(&catch.body), &self.heap[self.scope]);
        let is_seen = |version: &&Version| {
            let differs = |name: &Name| {
                let new = version.object.fields.get(name);
                new.is_some_and(|new| !present.fields.get(name).is_some_and(|old| old.same(new)))
            };
            version.id != self.scope || names.iter().any(differs)
        };
        versions.iter().filter(is_seen).cloned().collect()
    }

    fn run_catch(&mut self, catch: &Catch, error: Value) -> Eval {
        if let Some(binding) = &catch.binding {
            self.bind(binding, error.clone(), true)?;
        }
        let earlier = self.tries.last().map_or(0, |outer| outer.thrown.len());
        let result = self.run(&catch.body);
        // A bare `raise`.
        if let Some(outer) = self.tries.last_mut() {
            let thrown = outer.thrown.iter_mut().skip(earlier);
            thrown.filter(|it| it.value.is_nil()).for_each(|it| it.value = error.clone());
        }
        result
    }

    /// Any error, or one of those thrown that hold input in a form of their own.
    pub(super) fn caught_error(&mut self, caught: &[Alt], quoted: &Origins) -> Value {
        let thrown = caught.iter().flat_map(|alt| alt.value.alternatives());
        let (own, rest): (Vec<&Value>, Vec<_>) =
            thrown.partition(|it| it.as_lib().is_none() && self.heap.has_input([*it]));
        let mut origins = [&quoted[..], &self.heap.origins_in(rest.iter().copied())].concat();
        for error in rest.iter().filter_map(|it| it.as_lib()) {
            let given = error.args.values().chain(&error.content);
            origins.extend(self.losses_in(given, IN_ERROR, error.span));
        }
        let api = self.apis.path("global:Error()");
        let content = Some(Value::from_origins(origins));
        let any = Lib { truthy: true, content, ..Lib::named(api, Span::default()) };
        self.heap.widened(Value::any_of(own.into_iter().cloned().chain([any.into()])))
    }

    fn catches(&mut self, types: &[Value], error: &Value) -> bool {
        let is_catch_all = |class: &Value| {
            class.as_lib().is_some_and(|it| self.name_of(it).ends_with("Exception"))
        };
        if types.is_empty() || types.iter().any(is_catch_all) {
            return true;
        }
        types.iter().any(|class| {
            !matches!(self.is_instance(error, class, Span::default()), Value::Bool(false))
        })
    }

    pub(super) fn with_finally(
        &mut self,
        finally: &Block,
        body: impl FnOnce(&mut Self) -> Eval,
    ) -> Eval {
        if finally.is_empty() {
            return body(self);
        }
        let before = self.facts.clone();
        if self.phase != Phase::Tracing {
            let result = body(self);
            if result.is_err() {
                self.facts = before;
            }
            return self.run(finally).and(result);
        }
        let earlier: Vec<usize> = self.junctions.iter().map(|it| it.paths.len()).collect();
        let (result, mut failures, originals) = self.trying(body);
        self.finish_abruptly(finally, &mut failures, originals, &earlier, &before);
        self.rethrow(failures);
        result?;
        self.run(finally)
    }

    /// Runs `finally` once for all the paths that threw or jumped out of its body.
    fn finish_abruptly(
        &mut self,
        finally: &Block,
        failures: &mut Try,
        originals: Changes,
        earlier: &[usize],
        base: &PathFacts,
    ) {
        let junctions = self.junctions.iter().zip(earlier);
        let jumps = || junctions.clone().flat_map(|(it, earlier)| it.paths.iter().skip(*earlier));
        let exits = (failures.thrown.iter().map(|it| &it.when))
            .chain(&failures.implicit)
            .chain(jumps().map(|it| &it.facts));
        let Some(facts) = PathFacts::any_of(exits.cloned()) else { return };
        let version = |(id, object): &(ObjId, Rc<Object>), when: &PathFacts| Version {
            id: *id,
            object: object.clone(),
            when: when.clone(),
        };
        let mut versions: Vec<_> = originals.iter().map(|it| version(it, base)).collect();
        versions.extend(failures.versions.iter().cloned());
        for path in jumps() {
            versions.extend(path.changes.iter().map(|it| version(it, &path.facts)));
        }
        let ends: Vec<usize> = self.junctions.iter().map(|it| it.paths.len()).collect();

        let (onward, outer) = (std::mem::replace(&mut self.facts, facts), self.heap.open());
        self.assume_versions(&versions, base);
        let inner = self.heap.open();
        let _ = self.run(finally);
        let written = self.heap.changes(inner);
        written.iter().for_each(|(id, object)| failures.keep(*id, object, &self.facts));
        self.heap.close(inner);
        self.heap.rewind(outer);
        self.heap.close(outer);
        self.facts = onward;

        // What a context manager yields is used before its clean-up runs.
        if self.frames.last().is_some_and(|it| it.function.flavor == Flavor::ContextManager) {
            return;
        }
        for ((junction, from), to) in self.junctions.iter_mut().zip(earlier).zip(ends) {
            for path in junction.paths.iter_mut().take(to).skip(*from) {
                path.changes.splice(..0, written.iter().cloned());
                path.changes.sort_by_key(|(id, _)| *id);
                path.changes.dedup_by_key(|(id, _)| *id);
            }
        }
    }

    /// Whether it can throw on purpose. What it throws goes no further.
    pub fn throws(&mut self, run: impl FnOnce(&mut Self) -> Eval) -> bool {
        self.tries.push(Try::default());
        // What stands in for a costly function neither throws nor checks.
        let was_on = std::mem::replace(&mut self.pure.pace.may_estimate, false);
        self.perhaps(run);
        self.pure.pace.may_estimate = was_on;
        self.tries.pop().is_some_and(|failures| !failures.thrown.is_empty())
    }
}

pub const IN_ERROR: &str = "it is put in an error, and which part of that is used was not followed";
