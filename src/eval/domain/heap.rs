//! Objects and scopes. Writes are logged, so a branch costs only what it changes: run it, take
//! its changes, rewind, and run the next.

use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::{PathFacts, Value};
use crate::ir::{Class, Name};
use crate::source::{FileId, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjId(u32);

impl ObjId {
    /// The outermost scope.
    pub const FIRST: Self = Self(0);
}

#[derive(Clone, Debug, Default)]
pub struct Object {
    pub kind: ObjectKind,
    pub fields: IndexMap<Name, Value, FxBuildHasher>,
    /// A list's elements; for a mapping, the (key, value) pairs whose key is not constant.
    pub elements: Vec<Element>,
    /// What held on the paths where no element was added.
    pub if_empty: PathFacts,
    pub class: Option<ObjId>,
    /// Answers for members that are not in `fields`: a spread input, a library base class.
    pub fallback: Option<Value>,
    /// A Go zero value, which for a pointer type is really nil.
    pub maybe_nil: bool,
    pub span: Span,
}

#[derive(Clone, Debug, Default)]
pub enum ObjectKind {
    #[default]
    Record,
    List,
    /// A JavaScript `Map`, whose keys are not its properties.
    Map,
    Scope,
    /// The top scope of a file, or of a Go package.
    Module(FileId),
    Class(Rc<ClassInfo>),
}

#[derive(Debug)]
pub struct ClassInfo {
    pub code: Arc<Class>,
    pub scope: ObjId,
    pub bases: Vec<Value>,
}

/// Elements stay apart, since joining them would lose which name goes with which handler.
#[derive(Clone, Debug)]
pub struct Element {
    pub value: Value,
    pub presence: Presence,
    pub when: PathFacts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Sure,
    /// Elements of one group are present together.
    Maybe(u32),
    /// Stands for any number of elements.
    Many,
}

impl Element {
    pub fn sure(value: Value) -> Self {
        Self { value, presence: Presence::Sure, when: PathFacts::default() }
    }

    pub fn many(value: Value) -> Self {
        Self { presence: Presence::Many, ..Self::sure(value) }
    }

    pub fn is_sure(&self) -> bool {
        self.presence == Presence::Sure
    }

    /// Whether it stands for many, as a copy that a loop made of each element of an input does.
    pub fn is_repeated(&self) -> bool {
        let is_each = |value: &Value| matches!(value, Value::Input(input) if input.node.link() == Some(super::Link::Element));
        self.presence == Presence::Many || !self.is_sure() && self.value.alternatives().any(is_each)
    }

    #[must_use]
    pub fn holding(&self, value: Value) -> Self {
        Self { value, ..self.clone() }
    }

    /// The same element, present only on some paths.
    #[must_use]
    pub fn optional(&self, group: u32, when: &PathFacts) -> Self {
        let presence = if self.is_sure() { Presence::Maybe(group) } else { self.presence };
        Self { value: self.value.clone(), presence, when: when.and(&self.when) }
    }
}

struct Slot {
    object: Rc<Object>,
    /// The enclosing scope.
    parent: Option<ObjId>,
    logged_in: u32,
    captured: bool,
    dead: bool,
}

#[derive(Clone, Copy)]
pub struct Checkpoint {
    log: usize,
    /// The watermark to restore when this checkpoint is closed.
    outer: u32,
}

/// The objects that a path changed, as it left them, sorted by id.
pub type Changes = Vec<(ObjId, Rc<Object>)>;

#[derive(Default)]
pub struct Heap {
    slots: Vec<Slot>,
    log: Vec<(ObjId, Rc<Object>)>,
    /// Objects from here on are younger than the latest checkpoint, and need no logging.
    watermark: u32,
    epoch: u32,
    groups: u32,
    empty: Rc<Object>,
    /// No definitions are being collected, so objects with names and code may be merged too.
    pub is_serving: bool,
}

pub(super) const MAX_ELEMENTS: usize = 4096;

impl Heap {
    pub fn add(&mut self, object: Object) -> ObjId {
        self.add_slot(Rc::new(object), None)
    }

    /// An identity that costs no allocation until it is written.
    pub fn add_empty(&mut self) -> ObjId {
        self.add_slot(self.empty.clone(), None)
    }

    pub fn add_scope(&mut self, kind: ObjectKind, parent: Option<ObjId>) -> ObjId {
        self.add_slot(Rc::new(Object { kind, ..Object::default() }), parent)
    }

    fn add_slot(&mut self, object: Rc<Object>, parent: Option<ObjId>) -> ObjId {
        self.slots.push(Slot { object, parent, logged_in: 0, captured: false, dead: false });
        ObjId(self.slots.len() as u32 - 1)
    }

    /// The id that the next object will get.
    pub fn next_id(&self) -> ObjId {
        ObjId(self.slots.len() as u32)
    }

    pub fn since(&self, first: ObjId) -> impl Iterator<Item = ObjId> + use<> {
        (first.0..self.slots.len() as u32).map(ObjId)
    }

    /// Grows when an object that is older than the current checkpoint is written.
    pub fn logged_writes(&self) -> usize {
        self.log.len()
    }

    pub fn new_group(&mut self) -> u32 {
        self.groups += 1;
        self.groups
    }

    pub fn parent(&self, scope: ObjId) -> Option<ObjId> {
        self.slots[scope.0 as usize].parent
    }

    /// A closure keeps this scope, and so those around it, alive.
    pub fn capture(&mut self, scope: ObjId) {
        let mut next = Some(scope);
        while let Some(slot) =
            next.map(|id| &mut self.slots[id.0 as usize]).filter(|slot| !slot.captured)
        {
            slot.captured = true;
            next = slot.parent;
        }
    }

    pub fn release(&mut self, scope: ObjId) {
        let slot = &mut self.slots[scope.0 as usize];
        if !slot.captured {
            slot.dead = true;
            slot.object = self.empty.clone();
        }
    }

    pub(super) fn is_dead(&self, id: ObjId) -> bool {
        self.slots[id.0 as usize].dead
    }

    pub fn shared(&self, id: ObjId) -> Rc<Object> {
        self.slots[id.0 as usize].object.clone()
    }

    pub fn edit(&mut self, id: ObjId) -> &mut Object {
        let object = self.logged(id);
        if Rc::strong_count(object) > 1 {
            super::work::add(object.fields.len() + object.elements.len());
        }
        Rc::make_mut(object)
    }

    pub(super) fn logged(&mut self, id: ObjId) -> &mut Rc<Object> {
        let slot = &mut self.slots[id.0 as usize];
        if id.0 < self.watermark && slot.logged_in != self.epoch {
            slot.logged_in = self.epoch;
            self.log.push((id, slot.object.clone()));
        }
        &mut slot.object
    }

    pub fn push(&mut self, id: ObjId, element: Element) {
        let elements = &mut self.edit(id).elements;
        match elements.len() {
            0..MAX_ELEMENTS => elements.push(element),
            full => {
                elements[full - 1] =
                    Element::many(Value::any_of([elements[full - 1].value.clone(), element.value]))
            }
        }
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
        let logged = self.log.get(since.log..).unwrap_or_default().iter();
        let mut ids: Vec<ObjId> =
            logged.map(|(id, _)| *id).filter(|id| !self.slots[id.0 as usize].dead).collect();
        ids.sort_unstable();
        ids.dedup();
        ids.into_iter().map(|id| (id, self.shared(id))).collect()
    }

    pub fn rewind(&mut self, to: Checkpoint) {
        for (id, object) in self.log.drain(to.log..).rev() {
            let slot = &mut self.slots[id.0 as usize];
            if !slot.dead {
                slot.object = object;
            }
        }
        self.epoch += 1;
    }

    /// Keeps the current state, and of the log only what outer checkpoints need.
    pub fn close(&mut self, checkpoint: Checkpoint) {
        if self.log.len() > checkpoint.log {
            let mut recent = self.log.split_off(checkpoint.log);
            recent.retain(|(id, _)| id.0 < checkpoint.outer && !self.slots[id.0 as usize].dead);
            recent.sort_by_key(|(id, _)| *id);
            recent.dedup_by_key(|(id, _)| *id);
            self.log.append(&mut recent);
        }
        self.watermark = checkpoint.outer;
        self.epoch += 1;
    }
}

impl std::ops::Index<ObjId> for Heap {
    type Output = Object;

    fn index(&self, id: ObjId) -> &Object {
        &self.slots[id.0 as usize].object
    }
}
