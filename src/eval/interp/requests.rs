//! Summarises a whole request, so that the evaluation of a later version can replay it.
//!
//! No object is the same there. So all that the request looked into is compared, and must be
//! reached from the handler or from one of the interpreter's tables.

use std::rc::Rc;

use super::modules::Late;
use super::watch::Literals;
use super::{Event, Footprint, Host, Interp, Phase};
use crate::eval::domain::{
    Args, Bridge, Changes, EscapeAnalysis, EscapeSet, Moment, ObjId, Object, ObjectKind, PathFacts,
    Premises, Renaming, Value,
};
use crate::eval::limits;
use crate::ir::Name;
use crate::models::Interned;
use crate::source::FileId;

pub struct RequestSummary {
    premises: Premises,
    /// Those whose top scope it looked into.
    modules: Vec<FileId>,
    /// Those that any request had read as data.
    documents: Vec<FileId>,
    changes: Changes,
    escaping: EscapeSet,
    reads: Vec<(ObjId, Name)>,
    steps: u64,
}

impl RequestSummary {
    pub fn size(&self) -> usize {
        self.premises.args.positional.len() + self.premises.seen.len() + self.documents.len()
    }
}

/// What the summaries of a finished evaluation need of it.
pub struct Remains {
    parents: Vec<Option<ObjId>>,
    apis: Interned,
    literals: Literals,
}

impl<'p, H: Host<'p>> Interp<'p, H> {
    /// While it is on, each footprint lists all that its run looked into.
    pub fn watch_requests(&mut self, is_on: bool) {
        self.watches_requests = is_on;
    }

    /// For the request that has just ended, and has left nothing outside the heap. `start` has its
    /// handler, and the values that the host may give it.
    pub fn summarise_request(
        &self,
        start: Vec<Value>,
        footprint: &Footprint,
    ) -> Option<RequestSummary> {
        if self.has_bundled_modules() || footprint.seen.len() >= limits::SUMMARY_OBJECTS {
            return None;
        }
        let moment = Moment { shared_below: ObjId::FIRST, ..footprint.start? };
        let seen: Changes =
            footprint.seen.iter().map(|id| (*id, self.heap.unnoticed(*id).clone())).collect();
        let module = |(_, object): &(_, Rc<Object>)| match object.kind {
            ObjectKind::Module(file) => Some(file),
            _ => None,
        };
        let modules: Vec<FileId> = seen.iter().filter_map(module).collect();
        let max_parts = limits::SUMMARY_PARTS + footprint.steps as usize;
        let mut escaping = EscapeAnalysis::new(&self.heap, moment, max_parts);
        footprint.changes.iter().for_each(|(id, after)| escaping.contents(after, &self.heap[*id]));
        let (args, facts) = (self.roots(start, &modules), PathFacts::default());
        Some(RequestSummary {
            premises: Premises { moment, callee: None, args, facts, pristine: Vec::new(), seen },
            modules,
            documents: self.modules.documents.borrow().iter().copied().collect(),
            changes: footprint.changes.clone(),
            escaping: escaping.finish()?,
            reads: footprint.reads.iter().cloned().collect(),
            steps: footprint.steps,
        })
    }

    /// Takes the steps that the request took, so that a version's budget does not depend on its neighbours.
    pub fn replay_request(
        &mut self,
        summary: &RequestSummary,
        start: &[Value],
        bridge: &Rc<Bridge>,
    ) -> Option<Footprint> {
        let RequestSummary { premises, modules, documents, steps, .. } = summary;
        if self.has_bundled_modules()
            || *steps >= self.budget.total / 4
            || !modules.iter().chain(documents).all(|it| bridge.has_file(*it))
        {
            return None;
        }
        let roots = self.roots(start.to_vec(), modules);
        let mut is_replayed = false;
        let (_, footprint) = self.isolated(steps + 1, Phase::Tracing, |cx| {
            let Some(mut renaming) = premises
                .pair_across(bridge, &cx.heap, cx.moment(), &roots)
                .and_then(|it| Renaming::new(premises, &summary.escaping, it, &mut cx.inputs))
            else {
                return;
            };
            renaming.make(&mut cx.heap);
            renaming.write(&mut cx.heap, &summary.changes);
            let read =
                |(id, key): &(ObjId, Name)| Event::SharedRead(renaming.object(*id), key.clone());
            Vec::from_iter(summary.reads.iter().map(read)).into_iter().for_each(|it| cx.emit(it));
            // This version rests on them too.
            documents.iter().for_each(|it| _ = cx.document(*it));
            cx.budget.steps -= steps;
            is_replayed = true;
        });
        is_replayed.then_some(footprint)
    }

    /// All that a request can come to other than through the heap.
    fn roots(&self, mut values: Vec<Value>, modules: &[FileId]) -> Args {
        values.push(Value::Obj(ObjId::FIRST));
        for class in &self.classes.all {
            let example = self.classes.examples.get(class).cloned().unwrap_or_default();
            values.extend([Value::Obj(*class), example]);
        }
        let mut typed_lists = Vec::from_iter(&self.classes.elements);
        typed_lists.sort_unstable();
        values.extend(typed_lists.into_iter().flat_map(|(a, b)| [Value::Obj(*a), Value::Obj(*b)]));
        for scope in modules.iter().filter_map(|it| self.modules.loaded.get(it)) {
            let mut late = Vec::from_iter(self.modules.late.get(scope).into_iter().flatten());
            late.sort_unstable_by_key(|it| it.0);
            let value = |(_, late): (_, &Late)| match late {
                Late::Import(value, _) | Late::Declared(value) => value.clone(),
                Late::Declaration(scope, _) => Value::Obj(*scope),
            };
            values.push(Value::Obj(*scope));
            values.extend(late.into_iter().map(value));
        }
        Args::of(values)
    }

    pub fn remains(&self) -> Remains {
        let parents = self.heap.since(ObjId::FIRST).map(|id| self.heap.parent(id)).collect();
        Remains { parents, apis: self.apis.interned(), literals: self.watch.literals.clone() }
    }

    /// `unchanged` is sorted.
    pub fn bridge_from(&mut self, earlier: Remains, unchanged: Vec<FileId>) -> Bridge {
        let apis = self.apis.adopt(&earlier.apis);
        let bridge = Bridge { parents: earlier.parents, apis, unchanged };
        // A replayed request may store a string that nothing here has evaluated.
        for (text, span) in earlier.literals.into_values() {
            if bridge.has_file(span.file) && std::sync::Arc::strong_count(&text) > 1 {
                self.note_literal(&text, span);
            }
        }
        bridge
    }
}
