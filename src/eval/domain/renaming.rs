//! Makes an earlier call's results again, in terms of the present call's objects and inputs.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::pairing::Pairs;
use super::taint::Route;
use super::text::Text;
use super::union::Union;
use super::{
    Alt, Args, Closure, Element, EscapeSet, Heap, Input, Inputs, Lib, Native, Node, ObjId, Object,
    Origins, PathFacts, Premises, Sort, Unknown, Value,
};
use crate::facts::{Lost, Origin};

pub struct Renaming<'a> {
    premises: &'a Premises,
    escaping: &'a EscapeSet,
    pairs: Pairs,
    inputs: &'a mut Inputs,
    /// The earlier nodes that were paired, as opposed to made since.
    paired: FxHashSet<u32>,
    is_same_run: bool,
}

impl<'a> Renaming<'a> {
    /// `None` if the results refer to something that has no counterpart.
    pub fn new(
        premises: &'a Premises,
        escaping: &'a EscapeSet,
        pairs: Pairs,
        inputs: &'a mut Inputs,
    ) -> Option<Self> {
        let is_same_run = premises.moment.run == inputs.run && pairs.bridge.is_none();
        let is_whole = is_same_run
            || escaping.given.iter().all(|id| pairs.objects.contains_key(id))
                && escaping.roots.iter().all(|id| pairs.nodes.contains_key(id));
        let paired = pairs.nodes.keys().copied().collect();
        is_whole.then_some(Self { premises, escaping, pairs, inputs, paired, is_same_run })
    }

    /// The facts that the call cannot have touched, if the others are as they were for the earlier call.
    pub fn facts_beside(&mut self, facts: &PathFacts) -> Option<PathFacts> {
        let now = |ids: &FxHashSet<u32>| -> FxHashSet<u32> {
            ids.iter().filter_map(|id| self.pairs.nodes.get(id)).map(|node| node.id).collect()
        };
        let (paired, held, run) = (now(&self.paired), now(&self.pairs.held), self.inputs.run);
        let is_own = |node: &Node| node.run != run || is_within_reach(node, &paired, &held);
        let (own, earlier) =
            (facts.retaining(|it, _| is_own(it)), self.facts(&self.premises.facts));
        let mut pairs = own.inputs().iter().zip(earlier.inputs());
        (own.count() == earlier.count() && pairs.all(|(a, b)| (a.0.id, &a.1) == (b.0.id, &b.1)))
            .then(|| facts.retaining(|it, _| !is_own(it)).only_inputs())
    }

    /// Makes the objects that the call made.
    pub fn make(&mut self, heap: &mut Heap) {
        let (premises, escaping) = (self.premises, self.escaping);
        for (id, _) in premises.pristine.iter().chain(&premises.seen) {
            heap.notice(self.object(*id));
        }
        for (id, _) in &escaping.made {
            let parent = self.pairs.earlier_parent(heap, *id).map(|parent| self.object(parent));
            self.pairs.objects.insert(*id, heap.add_captured(parent));
        }
        let none = Object::default();
        for (id, object) in &escaping.made {
            let is_blank = object.values().next().is_none() && object.class.is_none();
            *heap.logged(self.object(*id)) = match is_blank && !object.if_empty.concerns_inputs() {
                true => object.clone(),
                false => Rc::new(self.contents(object, &none, &none)),
            };
        }
    }

    /// Repeats the call's writes to older objects.
    pub fn write(&mut self, heap: &mut Heap, changes: &[(ObjId, Rc<Object>)]) {
        for (id, after) in changes {
            let (id, object) = self.version(heap, *id, after);
            *heap.logged(id) = object;
        }
    }

    /// The counterpart of an older object, as the call had it at some point.
    pub fn version(&mut self, heap: &Heap, id: ObjId, then: &Object) -> (ObjId, Rc<Object>) {
        let none = Object::default();
        let before = self.premises.version_of(id).map_or(&none, |before| before);
        let id = self.object(id);
        (id, Rc::new(self.contents(then, before, &heap[id])))
    }

    /// A field that the call left alone keeps its present value.
    fn contents(&mut self, after: &Object, before: &Object, present: &Object) -> Object {
        let fields = after.fields.rebased(&before.fields, &present.fields, |at, name, value| {
            let is_kept = before.fields.get_near(name, at).is_some_and(|old| old.same(value));
            let kept = present.fields.get_near(name, at).filter(|_| is_kept);
            kept.cloned().unwrap_or_else(|| self.value(value))
        });
        Object {
            // A class is described in terms of its own heap.
            kind: if present.is_class() { &present.kind } else { &after.kind }.clone(),
            fields,
            elements: self.elements(&after.elements),
            if_empty: self.facts(&after.if_empty),
            class: after.class.map(|class| self.object(class)),
            fallback: self.optional(&after.fallback),
            maybe_nil: after.maybe_nil,
            is_constructed: after.is_constructed,
            span: if after.span == before.span { present.span } else { after.span },
        }
    }

    pub fn object(&self, id: ObjId) -> ObjId {
        self.pairs.objects.get(&id).copied().unwrap_or(id)
    }

    pub fn node(&mut self, node: &Rc<Node>) -> Rc<Node> {
        if let Some(known) = self.pairs.nodes.get(&node.id) {
            return known.clone();
        }
        let start = self.premises.moment;
        let is_older = node.id < start.next_node;
        let is_kept = is_older && (node.run != start.run || self.is_same_run);
        let renamed = match &node.parent {
            _ if is_kept && !self.has_paired_parent(node) => node.clone(),
            Some((parent, link)) => {
                let parent = self.node(parent);
                self.inputs.child(&parent, *link, &node.key)
            }
            None => self.inputs.root(node.origin.clone()),
        };
        self.pairs.nodes.insert(node.id, renamed.clone());
        renamed
    }

    fn has_paired_parent(&self, node: &Node) -> bool {
        node.lineage().any(|it| self.pairs.held.contains(&it.id))
    }

    /// Leaves out what the earlier run knew of inputs that the call could not get at.
    pub fn facts(&mut self, facts: &PathFacts) -> PathFacts {
        let start = self.premises.moment;
        facts.renamed(|node| {
            let is_own = node.id >= start.next_node
                || node.run != start.run
                || is_within_reach(node, &self.paired, &self.pairs.held);
            is_own.then(|| self.node(node))
        })
    }

    pub fn input(&mut self, input: &Input) -> Input {
        let (node, route) = (self.node(&input.node), self.route(&input.route));
        Input { node, known: input.known.clone(), route }
    }

    fn route(&mut self, route: &Rc<Route>) -> Rc<Route> {
        if let Some(known) = self.pairs.routes.get(&Rc::as_ptr(route)) {
            return known.clone();
        }
        let Some(earlier) = &route.earlier else {
            let source = self.pairs.sources.get(&route.step.span);
            return source
                .map_or_else(|| route.clone(), |it| Route::start(*it, route.step.note.clone()));
        };
        let renamed = self.route(earlier).then(route.step.span, &route.step.note);
        self.pairs.routes.insert(Rc::as_ptr(route), renamed.clone());
        renamed
    }

    pub fn alt(&mut self, alt: &Alt) -> Alt {
        Alt::new(self.value(&alt.value), self.facts(&alt.when))
    }

    fn optional(&mut self, value: &Option<Value>) -> Option<Value> {
        value.as_ref().map(|value| self.value(value))
    }

    fn elements(&mut self, elements: &[Element]) -> Vec<Element> {
        let element = |it: &Element| Element {
            value: self.value(&it.value),
            presence: it.presence,
            when: self.facts(&it.when),
        };
        elements.iter().map(element).collect()
    }

    fn args(&mut self, args: &Args) -> Args {
        Args {
            positional: self.elements(&args.positional),
            named: args.named.iter().map(|(name, it)| (name.clone(), self.value(it))).collect(),
            more_named: self.optional(&args.more_named),
        }
    }

    pub fn value(&mut self, value: &Value) -> Value {
        let Some(address) = value.address() else {
            return value.as_obj().map_or_else(|| value.clone(), |id| Value::Obj(self.object(id)));
        };
        if let Some(known) = self.pairs.values.get(&address) {
            return known.clone();
        }
        if self.pairs.bridge.is_none() && self.escaping.varies.get(&address) != Some(&true) {
            return value.clone();
        }
        let renamed = self.parts(value);
        self.pairs.values.insert(address, renamed.clone());
        renamed
    }

    fn parts(&mut self, value: &Value) -> Value {
        match value {
            Value::Text(text) => {
                let parts = text.parts.iter().map(|part| self.value(part)).collect();
                Value::Text(Rc::new(Text { parts, ..**text }))
            }
            Value::Union(union) => {
                let alts = union.alts.iter().map(|alt| self.alt(alt)).collect();
                Value::Union(Rc::new(Union::of(alts)))
            }
            Value::Tuple(values) => Value::tuple(values.iter().map(|value| self.value(value))),
            Value::Input(input) => self.input(input).into(),
            Value::Func(closure) => self.closure(closure).into(),
            Value::Lib(lib) => self.library(lib).into(),
            Value::Unknown(unknown) => self.unknown(unknown).into(),
            Value::Native(native) => match &**native {
                Native::Partial { target, leading } => {
                    let (target, leading) = (self.value(target), self.args(leading));
                    Native::Partial { target, leading }.into()
                }
                Native::Super { this, class } => {
                    Native::Super { this: self.value(this), class: self.object(*class) }.into()
                }
                Native::Resolve(_) | Native::Decorator { .. } => value.clone(),
            },
            _ => value.clone(),
        }
    }

    fn closure(&mut self, closure: &Closure) -> Closure {
        Closure {
            code: closure.code.clone(),
            scope: self.object(closure.scope),
            properties: self.object(closure.properties),
            this: self.optional(&closure.this),
            owner: closure.owner.map(|owner| self.object(owner)),
            flavor: closure.flavor,
        }
    }

    fn library(&mut self, lib: &Lib) -> Lib {
        let receiver = self.optional(&lib.receiver.clone().map(Value::Lib));
        Lib {
            api: self.pairs.api(lib.api),
            receiver: receiver.as_ref().and_then(Value::as_lib).cloned(),
            args: self.args(&lib.args),
            content: self.optional(&lib.content),
            state: lib.state.map(|state| self.object(state)),
            ..*lib
        }
    }

    /// Input that the call lost is that of the present tool, and enters where this one's does.
    pub fn origins(&self, origins: &Origins) -> Origins {
        let moved = |origin: &Origin| {
            let Origin::Lost(lost) = origin else { return None };
            let source = *self.pairs.sources.get(&lost.source)?;
            Some(Origin::Lost(Arc::new(Lost { source, ..Lost::clone(lost) })))
        };
        if origins.lost().iter().all(|it| moved(it).is_none()) {
            return origins.clone();
        }
        Vec::from_iter(origins.iter().map(|it| moved(it).unwrap_or_else(|| it.clone()))).into()
    }

    fn unknown(&mut self, unknown: &Unknown) -> Unknown {
        let sort = match &unknown.sort {
            Sort::TypeOf(input) => Sort::TypeOf(Rc::new(self.input(input))),
            Sort::Length(value) => Sort::Length(self.value(value)),
            Sort::Position(value) => Sort::Position(self.value(value)),
            plain => plain.clone(),
        };
        Unknown {
            origins: self.origins(&unknown.origins),
            class: unknown.class.map(|class| self.object(class)),
            truthy: unknown.truthy,
            sort,
            at_start: self.optional(&unknown.at_start),
        }
    }
}

fn is_within_reach(node: &Node, paired: &FxHashSet<u32>, held: &FxHashSet<u32>) -> bool {
    paired.contains(&node.id) || node.lineage().any(|it| held.contains(&it.id))
}
