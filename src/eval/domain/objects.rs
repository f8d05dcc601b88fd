//! What the heap holds: records, lists, scopes and classes, and their elements.

use std::rc::Rc;
use std::sync::Arc;

use super::{Fields, Link, ObjId, PathFacts, Value};
use crate::eval::limits;
use crate::ir::Class;
use crate::source::{FileId, Span};

#[derive(Clone, Debug, Default)]
pub struct Object {
    pub kind: ObjectKind,
    pub fields: Fields,
    /// A list's elements; for a mapping, the (key, value) pairs whose key is not constant.
    pub elements: Vec<Element>,
    /// What held on the paths where no element was added.
    pub if_empty: PathFacts,
    pub class: Option<ObjId>,
    /// Answers for members that are not in `fields`: a spread input, a library base class.
    pub fallback: Option<Value>,
    /// A zero value, which for a pointer type is really nil.
    pub maybe_nil: bool,
    /// A function made it with `new`, so it is an instance though it has no class.
    pub is_constructed: bool,
    pub span: Span,
}

impl Object {
    /// An empty record, made at this place.
    pub fn at(span: Span) -> Self {
        Self { span, ..Self::default() }
    }

    pub fn list(elements: Vec<Element>) -> Self {
        Self { kind: ObjectKind::List, elements, ..Self::default() }
    }

    pub(super) fn is_class(&self) -> bool {
        matches!(self.kind, ObjectKind::Class(_))
    }

    /// The values of a mapping whose keys are not constant.
    pub fn computed_values(&self) -> impl Iterator<Item = &Value> {
        self.elements.iter().filter_map(|pair| pair.value.as_tuple()?.get(1))
    }

    /// Its fields, its elements and its fallback.
    pub fn values(&self) -> impl Iterator<Item = &Value> {
        let elements = self.elements.iter().map(|element| &element.value);
        self.fields.values().chain(elements).chain(&self.fallback)
    }
}

#[derive(Clone, Debug, Default)]
pub enum ObjectKind {
    #[default]
    Record,
    List,
    /// A `Map`, whose keys are not its properties.
    Map,
    Scope,
    /// The top scope of a file, or of a package.
    Module(FileId),
    Class(Rc<ClassInfo>),
}

#[derive(Debug)]
pub struct ClassInfo {
    pub code: Arc<Class>,
    pub scope: ObjId,
    pub bases: Vec<Value>,
    /// The class, then its bases, each after all that derive from it.
    pub ancestors: Vec<ObjId>,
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
        let is_each = |value: &Value| matches!(value, Value::Input(input) if input.node.link() == Some(Link::Element));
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

/// Past the limit, the last element stands for all further ones.
pub fn push_within_limit(elements: &mut Vec<Element>, element: Element) {
    if elements.len() < limits::ELEMENTS {
        elements.push(element);
    } else if let Some(last) = elements.last_mut() {
        *last = Element::many(Value::any_of([last.value.clone(), element.value]));
    }
}
