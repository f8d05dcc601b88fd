//! Hashes what a handler can see when its request begins, alike in every evaluation.
//!
//! Objects have other ids under another launch, so they are known by the way to them: from the
//! handler, along the fields that it was seen to read. Where hashes are equal, a
//! trial takes the traces to be.

use std::collections::VecDeque;
use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHashSet, FxHasher};

use super::registry::Entry;
use crate::eval::domain::{Args, Element, Lib, Native, ObjId, Object, ObjectKind, Value};
use crate::eval::interp::SETTING_READ;
use crate::eval::rooms::Cx;
use crate::facts::dependence::Slot;
use crate::ir::Name;
use crate::source::Span;

pub struct View<'v, 'p> {
    cx: &'v Cx<'p>,
    reads: &'v [Slot],
    hasher: FxHasher,
    /// In the order in which they were met.
    objects: FxHashMap<ObjId, usize>,
    terms: FxHashMap<*const Lib, usize>,
    pending: VecDeque<Part<'v>>,
    pub size: usize,
}

enum Part<'v> {
    Value(&'v Value),
    Object(ObjId),
    Term(&'v Lib),
}

/// Where an object was made. Scopes have no place, so their variables go by name alone.
pub fn site_of(object: &Object) -> Span {
    match object.kind {
        ObjectKind::Module(file) => Span { file, start: 0, end: 1 },
        _ => object.span,
    }
}

/// The objects of start-up that have each of these slots. A slot with no place and no name has none.
pub fn holders<'s>(
    cx: &Cx,
    slots: impl Iterator<Item = &'s Slot>,
) -> FxHashMap<&'s Slot, Vec<ObjId>> {
    let mut holders: FxHashMap<&Slot, Vec<ObjId>> = slots.map(|it| (it, Vec::new())).collect();
    let sites: FxHashSet<Span> = holders.keys().map(|it| it.0).collect();
    for id in cx.heap().since(ObjId::FIRST).take_while(|_| !sites.is_empty()) {
        let object = cx.heap().unnoticed(id);
        let site = site_of(object);
        let whole = (site != Span::default()).then(Name::default);
        for name in object.fields.keys().cloned().chain(whole).take_while(|_| sites.contains(&site))
        {
            holders.get_mut(&(site, name)).into_iter().for_each(|it| it.push(id));
        }
    }
    holders
}

impl<'v, 'p> View<'v, 'p> {
    /// It also starts from the `strays`. `None` if it takes more than this many values.
    pub fn of(
        cx: &'v Cx<'p>,
        entry: &'v Entry,
        reads: &'v [Slot],
        strays: &[ObjId],
        most: usize,
    ) -> Option<Self> {
        let (hasher, objects, terms, pending) = Default::default();
        let mut view = Self { cx, reads, hasher, objects, terms, pending, size: 0 };
        view.add_roots(entry);
        view.follow_objects(strays.iter().copied());
        view.add_launch();
        while let Some(part) = view.pending.pop_front() {
            view.size += 1;
            if view.size + view.pending.len() > most {
                return None;
            }
            match part {
                Part::Value(value) => view.add_value(value),
                Part::Object(id) => view.add_object(id),
                Part::Term(lib) => view.add_term(lib),
            }
        }
        Some(view)
    }

    pub fn hash(&self) -> u64 {
        self.hasher.finish()
    }

    pub fn reaches(&self, id: ObjId) -> bool {
        self.objects.contains_key(&id)
    }

    fn add(&mut self, it: impl Hash) {
        it.hash(&mut self.hasher);
    }

    fn follow(&mut self, values: impl IntoIterator<Item = &'v Value>) {
        self.pending.extend(values.into_iter().map(Part::Value));
        self.add(self.pending.len());
    }

    fn follow_objects(&mut self, ids: impl IntoIterator<Item = ObjId>) {
        self.pending.extend(ids.into_iter().map(Part::Object));
        self.add(self.pending.len());
    }

    fn add_roots(&mut self, entry: &'v Entry) {
        let (cx, registry) = (self.cx, &self.cx.host.registry);
        // A switch may narrow the schema, which bounds the arguments.
        self.add((format!("{:?}", entry.item.params), entry.item.unlisted));
        self.follow(entry.handler.iter().map(|it| &it.function).chain(&registry.lifespan));
        self.follow(registry.workers.iter().map(|it| it.callee()));
        let sites = self.reads.chunk_by(|a, b| a.0 == b.0).map(|it| it[0].0);
        let modules = sites.filter_map(|site| cx.loaded_modules().get(&site.file).copied());
        self.follow_objects(modules.chain([ObjId::FIRST]));
        self.size += cx.classes().all.len() / 8;
        // One instance stands for each value of which only the class is known.
        for (class, example) in
            cx.classes().all.iter().filter_map(|it| cx.classes().examples.get_key_value(it))
        {
            let mut made = example.alternatives().filter_map(Value::as_obj);
            if made.any(|id| !self.reads_at(site_of(cx.heap().unnoticed(id))).is_empty()) {
                self.follow([example]);
                self.follow_objects([*class]);
            }
        }
    }

    fn reads_at(&self, site: Span) -> &'v [Slot] {
        let reads = &self.reads[self.reads.partition_point(|it| it.0 < site)..];
        &reads[..reads.partition_point(|it| it.0 == site)]
    }

    fn add_launch(&mut self) {
        let Some(launch) = self.cx.launch() else { return };
        for name in self.reads.iter().filter_map(|it| it.1.strip_prefix(SETTING_READ)) {
            match name.starts_with('-') {
                true if name == "-" => self.add(launch.arguments()),
                true => launch
                    .occurrences(&[name])
                    .iter()
                    .for_each(|it| self.add((name, it.attached, it.following))),
                false => self.add(launch.variable(name)),
            }
        }
    }

    fn add_value(&mut self, value: &'v Value) {
        self.add(std::mem::discriminant(value));
        match value {
            Value::Nil | Value::Input(_) => {}
            Value::Bool(truth) => self.add(truth),
            Value::Num(number) => self.add(number.to_bits()),
            Value::Str(text) => self.add(text),
            Value::Text(text) => self.follow(&text.parts),
            Value::Tuple(values) => self.follow(&**values),
            Value::Obj(id) => self.add_object(*id),
            Value::Lib(lib) => self.add_term(lib),
            Value::Func(closure) => {
                self.add(closure.code.span);
                self.follow(&closure.this);
                self.follow_objects([closure.scope, closure.properties]);
                self.follow_objects(closure.owner);
            }
            Value::Native(native) => match &**native {
                Native::Partial { target, leading } => {
                    self.follow([target]);
                    self.add_arguments(leading);
                }
                Native::Decorator { args, .. } => self.add_arguments(args),
                Native::Super { this, .. } => self.follow([this]),
                Native::Resolve(_) => {}
            },
            Value::Unknown(unknown) => {
                self.add((&*unknown.origins, unknown.truthy));
                self.follow_objects(unknown.class);
            }
            Value::Union(union) => {
                union.alts.iter().for_each(|alt| self.add(alt.when.last_setting()));
                self.follow(value.alternatives());
            }
        }
    }

    fn add_arguments(&mut self, args: &'v Args) {
        args.named.iter().for_each(|(name, _)| self.add(name));
        self.follow(args.values());
    }

    fn add_term(&mut self, lib: &'v Lib) {
        let next = self.terms.len();
        let number = *self.terms.entry(lib).or_insert(next);
        self.add(number);
        if number == next {
            self.add((lib.span, self.cx.name_of(lib), lib.truthy));
            self.add_arguments(&lib.args);
            self.follow(&lib.content);
            self.follow_objects(lib.state);
            self.pending.extend(lib.receiver.as_deref().map(Part::Term));
        }
    }

    fn add_object(&mut self, id: ObjId) {
        let next = self.objects.len();
        let number = *self.objects.entry(id).or_insert(next);
        self.add(number);
        if number < next {
            return;
        }
        let heap = self.cx.heap();
        let object: &Object = heap.unnoticed(id);
        let site = site_of(object);
        let read = self.reads_at(site);
        let is_read = |name: &str| read.binary_search_by(|it| (*it.1).cmp(name)).is_ok();
        let is_whole = match object.kind {
            ObjectKind::Scope | ObjectKind::Module(_) | ObjectKind::Class(_) => false,
            // Options are given to a library without a field being read.
            _ if object.class.is_none() && (read.is_empty() || site == Span::default()) => true,
            _ => is_read(""),
        };
        // The evaluator's own fields, such as a library's listeners, are read without a note.
        let is_seen = |name: &str| is_whole || name.starts_with('%') || is_read(name);
        let fields: Vec<_> = match object.kind {
            ObjectKind::Module(_) => {
                read.iter().filter_map(|it| object.fields.get_key_value(&it.1)).collect()
            }
            _ => object.fields.iter().filter(|it| is_seen(it.0)).collect(),
        };
        for (name, value) in fields {
            self.add(name);
            self.follow([value]);
        }
        object.elements.iter().map(Element::is_sure).for_each(|is_sure| self.add(is_sure));
        self.follow(object.elements.iter().map(|it| &it.value).chain(&object.fallback));
        self.follow_objects(heap.parent(id).into_iter().chain(object.class));
        if let ObjectKind::Class(class) = &object.kind {
            self.follow_objects(class.ancestors.iter().copied().chain([class.scope]));
            self.follow(&class.bases);
        }
    }
}
