//! Decides whether a call's operands are those of an earlier call in all but identity.
//!
//! Two handlers that build the same client have different objects and inputs, of the same shape.
//! Only the objects that the earlier call looked into are compared; the others are just paired.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::taint::Route;
use super::{
    Alt, Args, Bridge, ClassInfo, Closure, Element, Fields, Heap, Input, Lib, Native, Node, ObjId,
    Object, ObjectKind, PathFacts, Presence, Sort, Unknown, Value,
};
use crate::eval::limits;
use crate::models::ApiId;
use crate::source::Span;

/// A point in a run, which tells the objects and inputs of each age apart.
#[derive(Clone, Copy)]
pub struct Moment {
    pub run: u32,
    /// Objects below this are older than the run.
    pub shared_below: ObjId,
    pub next_object: ObjId,
    pub next_node: u32,
}

/// All that a call depended on, as it was when the call began.
pub struct Premises {
    pub moment: Moment,
    /// `None` where only values are compared.
    pub callee: Option<Rc<Closure>>,
    pub args: Args,
    pub facts: PathFacts,
    /// Shared objects that the run had not written.
    pub pristine: Vec<(ObjId, Rc<Object>)>,
    /// The other objects that it looked into, sorted by id.
    pub seen: Vec<(ObjId, Rc<Object>)>,
}

type Operands<'a> = (Option<&'a Closure>, &'a Args);

/// What now stands for each thing of the earlier call.
#[derive(Default)]
pub struct Pairs {
    pub(super) objects: FxHashMap<ObjId, ObjId>,
    pub(super) nodes: FxHashMap<u32, Rc<Node>>,
    pub(super) routes: FxHashMap<*const Route, Rc<Route>>,
    /// Where inputs enter, for those that enter elsewhere now.
    pub(super) sources: FxHashMap<Span, Span>,
    pub(super) values: FxHashMap<*const (), Value>,
    /// The earlier nodes of values that the call could derive others from.
    pub(super) held: FxHashSet<u32>,
    /// For a call of an earlier version.
    pub(super) bridge: Option<Rc<Bridge>>,
}

impl Pairs {
    pub(super) fn earlier_parent(&self, heap: &Heap, then: ObjId) -> Option<ObjId> {
        self.bridge.as_ref().map_or_else(|| heap.parent(then), |it| it.parent(then))
    }

    pub(super) fn api(&self, then: ApiId) -> ApiId {
        self.bridge.as_ref().map_or(then, |it| it.apis.of(then))
    }

    /// Within one version, a result takes the place of the present operand.
    fn places(&self, then: Span, now: Span) -> bool {
        self.bridge.as_ref().is_none_or(|it| it.is_same_place(then, now))
    }

    pub fn counterpart<'v>(&'v self, then: &'v Value) -> &'v Value {
        then.address().and_then(|it| self.values.get(&it)).unwrap_or(then)
    }

    /// The ids of the earlier and the present nodes.
    pub fn node_ids(&self) -> impl Iterator<Item = (u32, u32)> {
        self.nodes.iter().map(|(then, now)| (*then, now.id))
    }
}

impl Premises {
    /// `None` unless a call with these operands would find all as the earlier one did. It gives
    /// up once comparing would cost more than the `steps` that the call took.
    pub fn pair(&self, heap: &Heap, now: Moment, call: Operands, steps: u64) -> Option<Pairs> {
        if !self.pristine.iter().all(|(id, then)| Rc::ptr_eq(then, heap.unnoticed(*id))) {
            return None;
        }
        let most = steps.saturating_mul(2).min(limits::COMPARISONS.into()) as u32;
        self.pair_within(Pairs::default(), heap, now, call, most)
    }

    /// The same for a call of an earlier version, with which no object is shared.
    pub fn pair_across(
        &self,
        bridge: &Rc<Bridge>,
        heap: &Heap,
        now: Moment,
        args: &Args,
    ) -> Option<Pairs> {
        let pairs = Pairs { bridge: Some(bridge.clone()), ..Pairs::default() };
        let now = Moment { shared_below: ObjId::FIRST, ..now };
        self.pair_within(pairs, heap, now, (None, args), limits::COMPARISONS_ACROSS)
    }

    fn pair_within(
        &self,
        pairs: Pairs,
        heap: &Heap,
        now: Moment,
        (callee, args): Operands,
        most_comparisons: u32,
    ) -> Option<Pairs> {
        let mut pairing = Pairing {
            premises: self,
            heap,
            now,
            pairs,
            taken_objects: FxHashSet::default(),
            taken_nodes: FxHashSet::default(),
            pending: Vec::new(),
            comparisons: 0,
            most_comparisons,
        };
        let is_alike = both(self.callee.as_deref(), callee, |a, b| pairing.closure(a, b))
            && pairing.args(&self.args, args)
            && pairing.pending_objects()
            && pairing.unpaired_objects();
        super::work::add(pairing.comparisons as usize);
        is_alike.then_some(pairing.pairs)
    }

    pub fn version_of(&self, id: ObjId) -> Option<&Rc<Object>> {
        self.seen.binary_search_by_key(&id, |(id, _)| *id).ok().map(|at| &self.seen[at].1)
    }
}

struct Pairing<'a> {
    premises: &'a Premises,
    heap: &'a Heap,
    now: Moment,
    pairs: Pairs,
    taken_objects: FxHashSet<ObjId>,
    taken_nodes: FxHashSet<u32>,
    /// Paired objects whose contents are still to be compared.
    pending: Vec<(ObjId, ObjId)>,
    comparisons: u32,
    most_comparisons: u32,
}

impl Pairing<'_> {
    fn is_same_run(&self) -> bool {
        self.premises.moment.run == self.now.run && self.pairs.bridge.is_none()
    }

    fn pending_objects(&mut self) -> bool {
        while let Some((then, now)) = self.pending.pop() {
            let (premises, heap) = (self.premises, self.heap);
            if premises.version_of(then).is_some_and(|it| !self.contents(it, heap.unnoticed(now))) {
                return false;
            }
        }
        true
    }

    /// What the operands did not lead to was reached through shared state, and must be itself.
    fn unpaired_objects(&mut self) -> bool {
        let premises = self.premises;
        premises.seen.iter().all(|(id, _)| {
            if *id < premises.moment.shared_below {
                self.pending.push((*id, *id));
                return self.pending_objects();
            }
            self.pairs.objects.contains_key(id)
                || self.is_same_run() && self.object(*id, *id) && self.pending_objects()
        })
    }

    fn object(&mut self, then: ObjId, now: ObjId) -> bool {
        if then < self.premises.moment.shared_below {
            return then == now;
        }
        if let Some(paired) = self.pairs.objects.get(&then) {
            return *paired == now;
        }
        if now < self.now.shared_below || !self.taken_objects.insert(now) {
            return false;
        }
        self.pairs.objects.insert(then, now);
        self.pending.push((then, now));
        self.objects(self.pairs.earlier_parent(self.heap, then), self.heap.parent(now))
    }

    fn objects(&mut self, then: Option<ObjId>, now: Option<ObjId>) -> bool {
        both(then, now, |then, now| self.object(then, now))
    }

    fn contents(&mut self, then: &Rc<Object>, now: &Rc<Object>) -> bool {
        if Rc::ptr_eq(then, now) && !self.is_same_run() {
            return true;
        }
        let is_same_kind = match (&then.kind, &now.kind) {
            (ObjectKind::Class(a), ObjectKind::Class(b)) => self.class(a, b),
            (ObjectKind::Module(a), ObjectKind::Module(b)) => a == b,
            (a, b) => std::mem::discriminant(a) == std::mem::discriminant(b),
        };
        is_same_kind
            && self.pairs.places(then.span, now.span)
            && (then.maybe_nil, then.fields.len()) == (now.maybe_nil, now.fields.len())
            && then.is_constructed == now.is_constructed
            && self.objects(then.class, now.class)
            && self.fields(&then.fields, &now.fields)
            && self.elements(&then.elements, &now.elements)
            && self.facts(&then.if_empty, &now.if_empty)
            && self.values(then.fallback.as_ref(), now.fallback.as_ref())
    }

    fn class(&mut self, then: &Rc<ClassInfo>, now: &Rc<ClassInfo>) -> bool {
        if self.pairs.bridge.is_none() {
            return Rc::ptr_eq(then, now);
        }
        Arc::ptr_eq(&then.code, &now.code)
            && self.lists(&then.bases, &now.bases)
            && then.ancestors.len() == now.ancestors.len()
            && then.ancestors.iter().zip(&now.ancestors).all(|(a, b)| self.object(*a, *b))
    }

    fn fields(&mut self, then: &Fields, now: &Fields) -> bool {
        // Within one run, what both hold must still be paired with itself.
        let none = Fields::default();
        let shared = if self.is_same_run() { &none } else { now };
        then.apart_from(shared).all(|(at, name, value)| {
            self.comparisons += u32::from(at % 8 == 7);
            self.comparisons < self.most_comparisons
                && now.entry(at).is_some_and(|it| it.0 == *name && self.value(value, &it.1))
        })
    }

    fn elements(&mut self, then: &[Element], now: &[Element]) -> bool {
        let presence = |elements: &[Element], at: usize| {
            let own = elements[at].presence;
            let continues = matches!(own, Presence::Maybe(_))
                && elements[..at].last().is_some_and(|before| before.presence == own);
            (std::mem::discriminant(&own), continues)
        };
        then.len() == now.len()
            && (0..then.len()).all(|at| {
                presence(then, at) == presence(now, at)
                    && self.value(&then[at].value, &now[at].value)
                    && self.facts(&then[at].when, &now[at].when)
            })
    }

    fn args(&mut self, then: &Args, now: &Args) -> bool {
        then.named.len() == now.named.len()
            && self.elements(&then.positional, &now.positional)
            && (then.named.iter().zip(&now.named))
                .all(|(a, b)| a.0 == b.0 && self.value(&a.1, &b.1))
            && self.values(then.more_named.as_ref(), now.more_named.as_ref())
    }

    fn values(&mut self, then: Option<&Value>, now: Option<&Value>) -> bool {
        both(then, now, |then, now| self.value(then, now))
    }

    fn lists(&mut self, then: &[Value], now: &[Value]) -> bool {
        then.len() == now.len() && then.iter().zip(now).all(|(a, b)| self.value(a, b))
    }

    fn value(&mut self, then: &Value, now: &Value) -> bool {
        let Some(address) = then.address() else {
            return match (then, now) {
                (Value::Obj(a), Value::Obj(b)) => self.object(*a, *b),
                _ => then.same(now),
            };
        };
        let is_identical = now.address() == Some(address);
        // What two runs both hold is older than either.
        if is_identical && (!self.is_same_run() || is_inert(then))
            || self.pairs.values.get(&address).is_some_and(|it| it.address() == now.address())
        {
            return true;
        }
        self.comparisons += 1;
        let is_alike = self.comparisons < self.most_comparisons && self.parts(then, now);
        if is_alike {
            self.pairs.values.insert(address, now.clone());
        }
        is_alike
    }

    fn parts(&mut self, then: &Value, now: &Value) -> bool {
        match (then, now) {
            (Value::Str(a), Value::Str(b)) => a == b,
            (Value::Text(a), Value::Text(b)) => self.lists(&a.parts, &b.parts),
            (Value::Tuple(a), Value::Tuple(b)) => self.lists(a, b),
            (Value::Func(a), Value::Func(b)) => self.closure(a, b),
            (Value::Native(a), Value::Native(b)) => self.native(a, b),
            (Value::Lib(a), Value::Lib(b)) => self.library(a, b),
            (Value::Input(a), Value::Input(b)) => self.input(a, b),
            (Value::Unknown(a), Value::Unknown(b)) => self.unknown(a, b),
            (Value::Union(a), Value::Union(b)) => {
                let is_alike = |(a, b): (&Alt, &Alt)| {
                    self.value(&a.value, &b.value) && self.facts(&a.when, &b.when)
                };
                a.alts.len() == b.alts.len() && a.alts.iter().zip(&b.alts).all(is_alike)
            }
            _ => false,
        }
    }

    fn closure(&mut self, then: &Closure, now: &Closure) -> bool {
        Arc::ptr_eq(&then.code, &now.code)
            && then.flavor == now.flavor
            && self.object(then.scope, now.scope)
            && self.object(then.properties, now.properties)
            && self.objects(then.owner, now.owner)
            && self.values(then.this.as_ref(), now.this.as_ref())
    }

    fn native(&mut self, then: &Native, now: &Native) -> bool {
        match (then, now) {
            (
                Native::Partial { target: a, leading: x },
                Native::Partial { target: b, leading: y },
            ) => self.value(a, b) && self.args(x, y),
            (Native::Super { this: a, class: x }, Native::Super { this: b, class: y }) => {
                self.value(a, b) && self.object(*x, *y)
            }
            // What these do is kept outside the heap.
            _ => false,
        }
    }

    fn library(&mut self, then: &Lib, now: &Lib) -> bool {
        let receiver = |lib: &Lib| lib.receiver.clone().map(Value::Lib);
        (self.pairs.api(then.api), then.truthy) == (now.api, now.truthy)
            && self.pairs.places(then.span, now.span)
            && self.objects(then.state, now.state)
            && self.values(then.content.as_ref(), now.content.as_ref())
            && self.args(&then.args, &now.args)
            && self.values(receiver(then).as_ref(), receiver(now).as_ref())
    }

    fn unknown(&mut self, then: &Unknown, now: &Unknown) -> bool {
        let is_same_sort = match (&then.sort, &now.sort) {
            (Sort::Any, Sort::Any) | (Sort::Path, Sort::Path) => true,
            (Sort::TypeOf(a), Sort::TypeOf(b)) => self.input(a, b),
            (Sort::Position(a), Sort::Position(b)) | (Sort::Length(a), Sort::Length(b)) => {
                self.value(a, b)
            }
            _ => false,
        };
        is_same_sort
            && (then.truthy, &then.origins) == (now.truthy, &now.origins)
            && self.objects(then.class, now.class)
            && self.values(then.at_start.as_ref(), now.at_start.as_ref())
    }

    fn input(&mut self, then: &Input, now: &Input) -> bool {
        self.pairs.held.insert(then.node.id);
        self.pairs.routes.entry(Rc::as_ptr(&then.route)).or_insert_with(|| now.route.clone());
        let sources = (then.source_span(), now.source_span());
        self.pairs.sources.extend((sources.0 != sources.1).then_some(sources));
        then.known == now.known && self.node(&then.node, &now.node)
    }

    fn node(&mut self, then: &Rc<Node>, now: &Rc<Node>) -> bool {
        if let Some(paired) = self.pairs.nodes.get(&then.id) {
            return paired.id == now.id;
        }
        let is_stored = then.run != self.premises.moment.run;
        if (then.link(), &then.origin) != (now.link(), &now.origin)
            || is_stored != (now.run != self.now.run)
            || !self.taken_nodes.insert(now.id)
        {
            return false;
        }
        self.pairs.nodes.insert(then.id, now.clone());
        both(then.parent.as_ref(), now.parent.as_ref(), |a, b| self.node(&a.0, &b.0))
    }

    fn facts(&mut self, then: &PathFacts, now: &PathFacts) -> bool {
        then.has_choices_of(now)
            && then.count() == now.count()
            && (then.inputs().iter().zip(now.inputs()))
                .all(|(a, b)| a.1 == b.1 && self.node(&a.0, &b.0))
    }
}

/// Whether it plainly refers to no object and no input.
fn is_inert(value: &Value) -> bool {
    match value {
        Value::Str(_) => true,
        Value::Unknown(it) => it.class.is_none() && matches!(it.sort, Sort::Any | Sort::Path),
        _ => false,
    }
}

fn both<T>(then: Option<T>, now: Option<T>, is_alike: impl FnOnce(T, T) -> bool) -> bool {
    match (then, now) {
        (Some(then), Some(now)) => is_alike(then, now),
        (then, now) => then.is_none() && now.is_none(),
    }
}
