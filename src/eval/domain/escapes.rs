//! Lists the objects and inputs that a call's results refer to, so that they can be made again.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Args, Element, Heap, Moment, Native, Node, ObjId, Object, ObjectKind, PathFacts, Sort, Value,
};

/// What the results of one call refer to.
#[derive(Default)]
pub struct EscapeSet {
    /// The objects that the call made, as it left them.
    pub made: Vec<(ObjId, Rc<Object>)>,
    /// The objects that its run had made before it.
    pub(super) given: Vec<ObjId>,
    /// The inputs that its run had before it, by their roots.
    pub(super) roots: FxHashSet<u32>,
    /// Whether each value that was met refers to any of these. One that does not is used as it is.
    pub(super) varies: FxHashMap<*const (), bool>,
}

pub struct EscapeAnalysis<'a> {
    heap: &'a Heap,
    start: Moment,
    escaping: EscapeSet,
    max_parts: usize,
    met: FxHashSet<ObjId>,
    /// Something was met that cannot be copied.
    is_invalid: bool,
}

impl<'a> EscapeAnalysis<'a> {
    pub fn new(heap: &'a Heap, start: Moment, max_parts: usize) -> Self {
        let (escaping, met) = Default::default();
        Self { heap, start, max_parts, escaping, met, is_invalid: false }
    }

    pub fn finish(mut self) -> Option<EscapeSet> {
        let mut next = 0;
        while let Some((_, object)) = self.escaping.made.get(next).cloned() {
            next += 1;
            self.contents(&object, &Object::default());
        }
        self.escaping.made.sort_unstable_by_key(|(id, _)| *id);
        (!self.is_invalid).then_some(self.escaping)
    }

    /// The parts of an object that are not as they were.
    pub fn contents(&mut self, object: &Object, before: &Object) {
        for (at, name, value) in object.fields.apart_from(&before.fields) {
            if !before.fields.get_near(name, at).is_some_and(|old| old.same(value)) {
                self.value(value);
            }
        }
        self.elements(&object.elements);
        self.values(&object.fallback);
        self.objects(object.class);
    }

    pub fn object(&mut self, id: ObjId) -> bool {
        if id < self.start.shared_below {
            return false;
        }
        if !self.met.insert(id) {
            return true;
        }
        if id < self.start.next_object {
            self.escaping.given.push(id);
            return true;
        }
        let object = self.heap.unnoticed(id);
        // These are also known by their identity, outside the heap.
        self.is_invalid |= matches!(object.kind, ObjectKind::Class(_) | ObjectKind::Module(_));
        self.escaping.made.push((id, object.clone()));
        self.objects(self.heap.parent(id));
        true
    }

    fn objects(&mut self, ids: impl IntoIterator<Item = ObjId>) -> bool {
        ids.into_iter().fold(false, |varies, id| self.object(id) | varies)
    }

    pub fn node(&mut self, node: &Node) -> bool {
        let root = node.lineage().last().unwrap_or(node);
        if root.run == self.start.run && root.id < self.start.next_node {
            self.escaping.roots.insert(root.id);
        }
        true
    }

    fn values<'v>(&mut self, values: impl IntoIterator<Item = &'v Value>) -> bool {
        values.into_iter().fold(false, |varies, value| self.value(value) | varies)
    }

    fn elements(&mut self, elements: &[Element]) -> bool {
        self.values(elements.iter().map(|element| &element.value))
            | elements.iter().any(|element| element.when.concerns_inputs())
    }

    fn args(&mut self, args: &Args) -> bool {
        self.elements(&args.positional)
            | self.values(args.named.iter().map(|(_, value)| value).chain(&args.more_named))
    }

    pub fn value(&mut self, value: &Value) -> bool {
        let address = match value {
            Value::Obj(id) => return self.object(*id),
            _ if value.is_constant() || self.is_invalid => return false,
            _ => value.address().unwrap_or(std::ptr::null()),
        };
        if let Some(varies) = self.escaping.varies.get(&address) {
            return *varies;
        }
        self.is_invalid |= self.escaping.varies.len() + self.met.len() > self.max_parts;
        let varies = self.parts(value);
        self.escaping.varies.insert(address, varies);
        varies
    }

    fn parts(&mut self, value: &Value) -> bool {
        match value {
            Value::Nil | Value::Bool(_) | Value::Num(_) | Value::Str(_) | Value::Obj(_) => false,
            Value::Text(text) => self.values(&text.parts),
            Value::Tuple(values) => self.values(values.iter()),
            Value::Input(input) => self.node(&input.node),
            Value::Union(union) => {
                self.values(value.alternatives())
                    | union.alts.iter().map(|alt| &alt.when).any(PathFacts::concerns_inputs)
            }
            Value::Func(it) => {
                self.objects([it.scope, it.properties].into_iter().chain(it.owner))
                    | self.values(&it.this)
            }
            Value::Lib(lib) => {
                self.objects(lib.state)
                    | self.values(&lib.content)
                    | self.args(&lib.args)
                    | self.values(&lib.receiver.clone().map(Value::Lib))
            }
            Value::Unknown(unknown) => {
                let sort_varies = match &unknown.sort {
                    Sort::Any | Sort::Path => false,
                    Sort::TypeOf(input) => self.node(&input.node),
                    Sort::Position(value) | Sort::Length(value) => self.value(value),
                };
                let has_losses = !unknown.origins.lost().is_empty();
                sort_varies
                    | has_losses
                    | self.objects(unknown.class)
                    | self.values(&unknown.at_start)
            }
            Value::Native(native) => match &**native {
                Native::Partial { target, leading } => self.value(target) | self.args(leading),
                Native::Super { this, class } => self.value(this) | self.object(*class),
                // Its promise was settled when the executor returned.
                Native::Resolve(_) => false,
                Native::Decorator { .. } => {
                    self.is_invalid = true;
                    false
                }
            },
        }
    }
}
