//! Keeps objects and scopes, and undoes writes to them.
//!
//! Writes are logged, so a branch costs only what it changes.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use super::contents::Digest;
use super::{Element, EscapeSet, Object, ObjectKind, Value, push_within_limit, weight};
use crate::ir::Name;
use crate::paged::Paged;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjId(u32);

impl ObjId {
    /// The outermost scope.
    pub const FIRST: Self = Self(0);

    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

struct Slot {
    object: Rc<Object>,
    /// The enclosing scope.
    parent: Option<ObjId>,
    digest: OnceCell<Box<Digest>>,
    logged_in: u32,
    noticed_in: Cell<u32>,
    walked_in: Cell<u32>,
    captured: bool,
    dead: bool,
}

#[derive(Clone, Copy)]
pub struct Checkpoint {
    log: usize,
    /// The watermark to restore when this checkpoint is closed.
    outer: u32,
}

#[derive(Clone, Copy)]
pub struct Watch {
    noticed: usize,
    outer: u32,
}

/// The objects that a path changed, as it left them, sorted by id.
pub type Changes = Vec<(ObjId, Rc<Object>)>;

/// For `if (c) a.x = 1`: `open` a checkpoint, run one arm and take its `changes`, `rewind`, and run
/// the other. `apply` then makes `a.x` either 1 or what it was.
#[derive(Default)]
pub struct Heap {
    slots: Paged<Slot>,
    log: Vec<(ObjId, Rc<Object>)>,
    /// Objects from here on are younger than the latest checkpoint, and need no logging.
    watermark: u32,
    epoch: u32,
    /// The epoch in which the present request began.
    request: u32,
    /// Objects below this are older than that request.
    shared_below: u32,
    request_log: usize,
    /// Objects below this are noted in `noticed` when they are looked into.
    watched_below: Cell<u32>,
    watches: u32,
    noticed: RefCell<Vec<ObjId>>,
    walks: Cell<u32>,
    groups: u32,
    empty: Rc<Object>,
    empty_scope: EmptyScope,
    /// No definitions are being collected, so objects with names and code may be merged too.
    pub is_serving: bool,
    /// What requests made starts here. Nothing outside the heap knows those objects by their ids.
    pub copies_from: Option<ObjId>,
}

struct EmptyScope(Rc<Object>);

impl Default for EmptyScope {
    fn default() -> Self {
        Self(Rc::new(Object { kind: ObjectKind::Scope, ..Object::default() }))
    }
}

impl Heap {
    pub fn add(&mut self, object: Object) -> ObjId {
        self.add_slot(Rc::new(object), None)
    }

    /// An identity that costs no allocation until it is written.
    pub fn add_empty(&mut self) -> ObjId {
        self.add_slot(self.empty.clone(), None)
    }

    pub fn add_scope(&mut self, kind: ObjectKind, parent: Option<ObjId>) -> ObjId {
        match kind {
            ObjectKind::Scope => self.add_slot(self.empty_scope.0.clone(), parent),
            kind => self.add_slot(Rc::new(Object { kind, ..Object::default() }), parent),
        }
    }

    fn add_slot(&mut self, object: Rc<Object>, parent: Option<ObjId>) -> ObjId {
        weight::made(weight::of(&object));
        self.slots.push(Slot {
            object,
            parent,
            digest: OnceCell::new(),
            logged_in: 0,
            noticed_in: Cell::new(0),
            walked_in: Cell::new(0),
            captured: false,
            dead: false,
        });
        ObjId(self.slots.len() as u32 - 1)
    }

    /// An empty object, or a scope that a closure holds.
    pub(super) fn add_captured(&mut self, parent: Option<ObjId>) -> ObjId {
        let id = self.add_slot(self.empty.clone(), parent);
        self.capture(id);
        id
    }

    /// About how many bytes it holds, with the versions that it can go back to.
    pub fn bytes(&self) -> usize {
        let objects = self.slots.iter().map(|it| &it.object).chain(self.log.iter().map(|it| &it.1));
        let shares = objects.map(|it| weight::of(it) / Rc::strong_count(it));
        size_of::<Slot>() * self.slots.len() + shares.sum::<usize>()
    }

    /// The id that the next object will get.
    pub fn next_id(&self) -> ObjId {
        ObjId(self.slots.len() as u32)
    }

    pub fn since(&self, first: ObjId) -> impl Iterator<Item = ObjId> + use<> {
        (first.0..self.slots.len() as u32).map(ObjId)
    }

    /// Each write to an older object since a checkpoint, with the version that it replaced.
    pub fn writes(&self, since: Checkpoint) -> impl Iterator<Item = &(ObjId, Rc<Object>)> {
        self.log.get(since.log..).unwrap_or_default().iter().filter(|(id, _)| !self.is_dead(*id))
    }

    /// The objects below `first` that were written since a checkpoint, as they were then.
    pub fn originals(&self, since: Checkpoint, first: ObjId) -> Changes {
        let mut originals: Changes =
            self.writes(since).filter(|(id, _)| *id < first).cloned().collect();
        originals.sort_by_key(|(id, _)| *id);
        originals.dedup_by_key(|(id, _)| *id);
        originals
    }

    /// The shared objects that the present request has written.
    pub fn written_by_request(&self) -> Vec<ObjId> {
        let is_own = |id: &ObjId| id.0 < self.shared_below && self.is_logged_in_request(*id);
        let log = self.log.get(self.request_log..).unwrap_or_default();
        let mut written: Vec<ObjId> = log.iter().map(|it| it.0).filter(is_own).collect();
        written.sort_unstable();
        written.dedup();
        written
    }

    pub(super) fn is_touched_by_request(&self, id: ObjId) -> bool {
        self.is_serving && (id.0 >= self.shared_below || self.is_logged_in_request(id))
    }

    fn is_logged_in_request(&self, id: ObjId) -> bool {
        self.slots[id.index()].logged_in >= self.request
    }

    pub fn new_group(&mut self) -> u32 {
        self.groups += 1;
        self.groups
    }

    pub fn parent(&self, scope: ObjId) -> Option<ObjId> {
        self.slots[scope.index()].parent
    }

    /// This scope, then each around it.
    pub fn scopes(&self, innermost: ObjId) -> impl Iterator<Item = ObjId> {
        std::iter::successors(Some(innermost), |scope| self.parent(*scope))
    }

    /// A closure keeps this scope, and so those around it, alive.
    pub fn capture(&mut self, scope: ObjId) {
        let mut next = Some(scope);
        while let Some(slot) = next.map(|id| &mut self.slots[id.index()]).filter(|it| !it.captured)
        {
            slot.captured = true;
            next = slot.parent;
        }
    }

    pub fn is_captured(&self, scope: ObjId) -> bool {
        self.slots[scope.index()].captured
    }

    pub fn release(&mut self, scope: ObjId) {
        let slot = &mut self.slots[scope.index()];
        if !slot.captured {
            slot.dead = true;
            slot.digest.take();
            slot.object = self.empty.clone();
        }
    }

    /// Empties the objects from `first` on, except those that `escaping` lists.
    pub fn free(&mut self, first: ObjId, escaping: &EscapeSet) {
        let mut kept = escaping.made.iter().map(|(id, _)| *id).peekable();
        for id in self.since(first).filter(|id| kept.next_if_eq(id).is_none()) {
            let slot = &mut self.slots[id.index()];
            (slot.object, slot.digest) = (self.empty.clone(), OnceCell::new());
        }
    }

    pub(super) fn is_dead(&self, id: ObjId) -> bool {
        self.slots[id.index()].dead
    }

    pub(super) fn digest(&self, id: ObjId) -> &Digest {
        let slot = &self.slots[id.index()];
        slot.digest.get_or_init(|| Box::new(Digest::of(slot.object.values())))
    }

    /// Walks must not be nested, since each object has one mark.
    pub(super) fn start_walk(&self) -> u32 {
        self.walks.update(|walks| walks.wrapping_add(1).max(1));
        self.walks.get()
    }

    pub(super) fn is_first_visit(&self, id: ObjId, walk: u32) -> bool {
        self.slots[id.index()].walked_in.replace(walk) != walk
    }

    pub fn shared(&self, id: ObjId) -> Rc<Object> {
        self.notice(id);
        self.unnoticed(id).clone()
    }

    pub fn edit(&mut self, id: ObjId) -> &mut Object {
        let object = self.logged(id);
        if Rc::strong_count(object) > 1 {
            super::work::add(object.fields.weight() + object.elements.len());
            weight::made(weight::of(object));
        }
        Rc::make_mut(object)
    }

    pub(super) fn logged(&mut self, id: ObjId) -> &mut Rc<Object> {
        self.notice(id);
        let slot = &mut self.slots[id.index()];
        if id.0 < self.watermark && slot.logged_in != self.epoch {
            slot.logged_in = self.epoch;
            self.log.push((id, slot.object.clone()));
        }
        slot.digest.take();
        &mut slot.object
    }

    pub fn field(&self, id: ObjId, name: &str) -> Option<Value> {
        self[id].fields.get(name).cloned()
    }

    pub fn set_field(&mut self, id: ObjId, name: impl Into<Name>, value: Value) {
        self.edit(id).fields.insert(name.into(), value);
    }

    pub fn is_class(&self, id: ObjId) -> bool {
        self[id].is_class()
    }

    pub fn is_module(&self, id: ObjId) -> bool {
        matches!(self[id].kind, ObjectKind::Module(_))
    }

    pub fn push(&mut self, id: ObjId, element: Element) {
        push_within_limit(&mut self.edit(id).elements, element);
    }

    pub fn open(&mut self) -> Checkpoint {
        let checkpoint = Checkpoint { log: self.log.len(), outer: self.watermark };
        self.watermark = self.slots.len() as u32;
        self.epoch += 1;
        checkpoint
    }

    /// Makes every existing object older than the current checkpoint.
    pub fn age(&mut self) {
        self.watermark = self.slots.len() as u32;
    }

    pub fn changes(&self, since: Checkpoint) -> Changes {
        let mut changes: Changes =
            self.writes(since).map(|&(id, _)| (id, self.shared(id))).collect();
        changes.sort_unstable_by_key(|(id, _)| *id);
        changes.dedup_by_key(|(id, _)| *id);
        changes
    }

    pub fn rewind(&mut self, to: Checkpoint) {
        for (id, object) in self.log.drain(to.log..).rev() {
            let slot = &mut self.slots[id.index()];
            if !slot.dead {
                (slot.object, slot.digest) = (object, OnceCell::new());
            }
        }
        self.epoch += 1;
    }

    /// Keeps the current state, and of the log only what outer checkpoints need.
    pub fn close(&mut self, checkpoint: Checkpoint) {
        let recent = self.log.get_mut(checkpoint.log..).unwrap_or_default();
        recent.sort_by_key(|(id, _)| *id);
        let (mut kept, mut latest) = (0, None);
        for at in 0..recent.len() {
            let id = recent[at].0;
            if id.0 < checkpoint.outer
                && !self.slots[id.index()].dead
                && latest.replace(id) != Some(id)
            {
                recent.swap(kept, at);
                kept += 1;
            }
        }
        self.log.truncate(checkpoint.log + kept);
        self.watermark = checkpoint.outer;
        self.epoch += 1;
    }
}

impl std::ops::Index<ObjId> for Heap {
    type Output = Object;

    fn index(&self, id: ObjId) -> &Object {
        self.notice(id);
        self.unnoticed(id)
    }
}

/// Finds which objects a call depends on.
impl Heap {
    pub fn start_request(&mut self) {
        self.epoch += 1;
        (self.request, self.shared_below) = (self.epoch, self.slots.len() as u32);
        self.request_log = self.log.len();
        self.watched_below.set(0);
        self.noticed.get_mut().clear();
    }

    pub fn start_watching(&mut self) -> Watch {
        self.watches += 1;
        let outer = self.watched_below.replace(self.slots.len() as u32);
        Watch { noticed: self.noticed.get_mut().len(), outer }
    }

    /// The objects that are older than the watch and were read or written during it, sorted.
    pub fn stop_watching(&mut self, watch: Watch) -> Vec<ObjId> {
        let noticed = self.noticed.get_mut();
        let mut own = noticed.split_off(watch.noticed);
        own.sort_unstable();
        own.dedup();
        noticed.extend(own.iter().filter(|id| id.0 < watch.outer));
        self.watched_below.set(watch.outer);
        own
    }

    /// For a look that decides only how much work to do.
    pub fn unwatched<T>(&self, look: impl FnOnce() -> T) -> T {
        let outer = self.pause_watching();
        let result = look();
        self.resume_watching(outer);
        result
    }

    pub fn pause_watching(&self) -> ObjId {
        ObjId(self.watched_below.replace(0))
    }

    pub fn resume_watching(&self, below: ObjId) {
        self.watched_below.set(below.0);
    }

    pub(super) fn notice(&self, id: ObjId) {
        if id.0 < self.watched_below.get()
            && self.slots[id.index()].noticed_in.replace(self.watches) != self.watches
        {
            self.noticed.borrow_mut().push(id);
        }
    }

    pub fn unnoticed(&self, id: ObjId) -> &Rc<Object> {
        &self.slots[id.index()].object
    }

    /// These objects as they were at a checkpoint: the shared ones that this request has not
    /// written, and the others.
    pub fn as_opened(
        &self,
        at: Checkpoint,
        ids: &[ObjId],
        shared_below: ObjId,
    ) -> (Changes, Changes) {
        let mut written: Vec<_> = self.log[at.log..].iter().collect();
        written.sort_by_key(|(id, _)| *id);
        written.dedup_by_key(|(id, _)| *id);
        let version = |id: &ObjId| {
            let at = written.binary_search_by_key(id, |(id, _)| *id);
            (*id, at.map_or_else(|_| self.unnoticed(*id), |at| &written[at].1).clone())
        };
        let is_pristine = |id: ObjId| id < shared_below && !self.is_logged_in_request(id);
        ids.iter().map(version).partition(|(id, _)| is_pristine(*id))
    }
}
