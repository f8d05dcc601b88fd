//! Finds, without running it, whether a call can get at a kind of library function.
//!
//! Code can call only what it names or is given. So this follows a function's free names, its
//! receiver and its arguments through the heap, and of classes and libraries only the members
//! that the code met so far mentions.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::mentions::{Mentions, Stored};
use super::{Host, Interp};
use crate::eval::domain::{Closure, Native, ObjId, ObjectKind, Value, work};
use crate::ir::{Function, Name};
use crate::lang::Resolution;
use crate::models::{ApiId, Model};

/// What the code that a search met may touch.
#[derive(Default)]
pub struct Reach {
    pub written_variables: Vec<(ObjId, Name, Stored)>,
    pub written_members: FxHashSet<(Name, Stored)>,
    /// The variables outside it that it reads and that hold data.
    pub state: FxHashSet<(ObjId, Name)>,
}

#[derive(Default)]
struct Search {
    pending: Vec<Value>,
    functions: FxHashSet<(*const Function, ObjId)>,
    objects: FxHashSet<ObjId>,
    /// Instances, classes and modules, of which only mentioned members count.
    owners: FxHashSet<ObjId>,
    /// The members of those that are not mentioned so far.
    waiting: FxHashMap<Name, Vec<Value>>,
    libraries: FxHashSet<ApiId>,
    globals: FxHashSet<Name>,
    members: FxHashSet<Name>,
    takes_all_members: bool,
    /// Something was met that could be anything.
    is_open: bool,
    /// The declared types whose subclasses have been taken.
    declared: FxHashSet<ObjId>,
    reach: Reach,
}

fn is_constructor(member: &str) -> bool {
    matches!(member, "constructor" | "__init__" | "__post_init__")
}

impl Search {
    fn mention(&mut self, mentions: &Mentions) {
        for member in &mentions.members {
            if !self.members.contains(member) {
                self.members.insert(member.clone());
                self.pending.extend(self.waiting.remove(member).into_iter().flatten());
            }
        }
        if mentions.computes_members {
            self.takes_all_members = true;
            self.pending.extend(self.waiting.drain().flat_map(|(_, values)| values));
        }
    }

    fn takes(&self, member: &str) -> bool {
        self.takes_all_members
            || self.members.contains(member)
            || member.starts_with("__") && !is_constructor(member)
    }
}

impl<'p, H: Host<'p>> Interp<'p, H> {
    /// How many inputs a function holds or closes over, through the request's other closures too.
    pub fn inputs_within_reach(&mut self, function: &Value) -> usize {
        let values = self.with_captured(vec![function.clone()]);
        values.iter().map(|value| self.heap.sources_in([value]).len()).sum()
    }

    /// These values, and what the functions among them hold or have captured in this request.
    pub(super) fn with_captured(&mut self, mut values: Vec<Value>) -> Vec<Value> {
        let (mut seen, mut next) = (FxHashSet::default(), 0);
        while let Some(value) = values.get(next).cloned() {
            next += 1;
            for value in value.alternatives() {
                match value {
                    Value::Native(native)
                        if let Native::Partial { target, leading } = &**native =>
                    {
                        values.extend(leading.values().chain([target]).cloned())
                    }
                    Value::Lib(lib) => {
                        values.extend(lib.chain().filter_map(|it| it.state).map(Value::Obj))
                    }
                    Value::Func(closure) if seen.insert(closure.properties) => {
                        values.extend(closure.this.clone());
                        if closure.scope < self.reads.0 {
                            continue;
                        }
                        for name in self.mentions.of(&closure.code).variables.keys() {
                            let found = self.find_variable_from(closure.scope, name);
                            values.extend(found.filter(|it| it.0 >= self.reads.0).map(|it| it.1));
                        }
                    }
                    _ => {}
                }
            }
        }
        values
    }

    /// Whether calling or reading these values can lead to a wanted model. With `in_any_way`, so
    /// can code that is not yet known. Past `limit` functions the answer is yes.
    pub fn can_reach(
        &mut self,
        values: Vec<Value>,
        in_any_way: bool,
        limit: usize,
        is_wanted: fn(&Model) -> bool,
    ) -> bool {
        let search = Search { pending: values, takes_all_members: in_any_way, ..Search::default() };
        self.finish_search(search, limit, Some(is_wanted)).is_none()
    }

    /// What calling these values may touch. `None` if they can lead to a wanted model.
    pub(super) fn reach_without(
        &mut self,
        values: Vec<Value>,
        limit: usize,
        is_wanted: fn(&Model) -> bool,
    ) -> Option<Reach> {
        let search = Search { pending: values, ..Search::default() };
        self.finish_search(search, limit, Some(is_wanted)).map(|search| search.reach)
    }

    /// The members that these values' code, and what it can call, mention. `None` past `limit`.
    pub fn members_reached(&mut self, values: Vec<Value>, limit: usize) -> Option<FxHashSet<Name>> {
        let search = Search { pending: values, ..Search::default() };
        self.finish_search(search, limit, None).map(|search| search.members)
    }

    /// `None` if the search met what is wanted, or something that could be anything.
    fn finish_search(
        &mut self,
        mut search: Search,
        limit: usize,
        is_wanted: Option<fn(&Model) -> bool>,
    ) -> Option<Search> {
        // Looking is not reading.
        let shared_below = std::mem::replace(&mut self.reads.0, ObjId::FIRST);
        let watched_below = self.heap.pause_watching();
        // Some sinks are known by a method's name alone, whatever it is called on.
        let unknown = self.apis.module("unknown");
        let by_name = is_wanted.map(|it| self.apis.wanted_members(unknown, it)).unwrap_or_default();
        let mut is_found = false;
        // Breadth first, since what is wanted is mostly near if it is there at all.
        while !search.pending.is_empty() && !is_found {
            let known = (search.libraries.len(), search.members.len(), search.takes_all_members);
            for value in std::mem::take(&mut search.pending) {
                self.search_value(&value, &mut search);
                search.is_open |= search.functions.len() > limit;
                if search.is_open {
                    break;
                }
            }
            let has_grown =
                known != (search.libraries.len(), search.members.len(), search.takes_all_members);
            is_found = search.is_open
                || by_name.iter().any(|name| search.members.contains(name.as_str()))
                || has_grown
                    && is_wanted.is_some_and(|is_wanted| {
                        self.apis.lead_to(&search.libraries, &|it| search.takes(it), is_wanted)
                    });
        }
        self.reads.0 = shared_below;
        self.heap.resume_watching(watched_below);
        work::add(search.functions.len() * 8 + search.objects.len());
        (!is_found).then_some(search)
    }

    fn search_value(&mut self, value: &Value, search: &mut Search) {
        match value {
            Value::Union(_) => search.pending.extend(value.alternatives().cloned()),
            Value::Tuple(values) => search.pending.extend(values.iter().cloned()),
            Value::Func(closure) => self.search_function(closure, search),
            Value::Obj(id) if search.objects.insert(*id) => self.search_object(*id, search),
            Value::Lib(lib) => {
                search.libraries.insert(lib.api);
                search.pending.extend(lib.content.clone());
                search.pending.extend(lib.state.map(Value::Obj));
            }
            Value::Native(native) => match &**native {
                Native::Partial { target, leading } => {
                    search.pending.extend(leading.values().chain([target]).cloned())
                }
                Native::Super { this, .. } => search.pending.push(this.clone()),
                Native::Decorator { .. } | Native::Resolve(_) => search.is_open = true,
            },
            Value::Unknown(unknown) if let Some(class) = unknown.class => {
                if search.declared.insert(class) {
                    let subclasses = self.subclasses(class, false);
                    search.pending.extend(subclasses.into_iter().map(Value::Obj));
                }
                search.pending.push(Value::Obj(class));
            }
            _ => {}
        }
    }

    fn search_function(&mut self, closure: &Closure, search: &mut Search) {
        search.pending.extend(closure.this.clone());
        if !search.functions.insert((Arc::as_ptr(&closure.code), closure.scope)) {
            return;
        }
        let mentions = self.mentions.of(&closure.code);
        search.mention(&mentions);
        let span = closure.code.span;
        // A constructor's stores are into the object that it makes.
        let is_making = closure.code.name.as_deref().is_some_and(is_constructor);
        for (name, member, stored) in &mentions.stores {
            let outer = self.find_variable_from(closure.scope, name).filter(|(_, value)| {
                !mentions.locals.contains(name) && &**name != "this" && !value.is_callable()
            });
            search.reach.written_variables.extend(outer.map(|(scope, value)| {
                match (value.as_obj(), member) {
                    (Some(id), Some(member)) if !member.is_empty() => (id, member.clone(), *stored),
                    _ => (scope, name.clone(), *stored),
                }
            }));
            let member = member.clone().filter(|_| !is_making);
            search.reach.written_members.extend(member.map(|it| (it, *stored)));
        }
        for (name, members) in &mentions.variables {
            let is_local = mentions.locals.contains(name);
            if !is_local && self.is_costly_to_read(closure.scope, name) {
                search.is_open = true;
                return;
            }
            if !is_local
                && let Some((scope, value)) = self.find_variable_from(closure.scope, name)
                && !value.is_callable()
                && value.as_lib().is_none()
            {
                search.reach.state.insert((scope, name.clone()));
            }
            let value = match self.in_scope(closure.scope, |cx| cx.declared_variable(name, span)) {
                Some(value) => value,
                None if search.globals.insert(name.clone()) => self.global(name, span),
                None => continue,
            };
            let Some(module) = value.as_obj().filter(|id| self.heap.is_module(*id)) else {
                search.pending.push(value);
                continue;
            };
            for member in members {
                search.pending.push(match member {
                    Some(member) => self.module_member(module, member, span).unwrap_or_default(),
                    None => value.clone(),
                });
            }
        }
        for (specifier, span) in &mentions.imports {
            match self.resolve(span.file, specifier) {
                Resolution::File(file) if !self.modules.loaded.contains_key(&file) => {
                    search.is_open = true
                }
                _ => search.pending.push(self.import_module(specifier, *span)),
            }
        }
    }

    fn search_object(&mut self, id: ObjId, search: &mut Search) {
        let object = self.heap.shared(id);
        search.pending.extend(object.fallback.clone());
        search.pending.extend(object.elements.iter().map(|element| element.value.clone()));
        match &object.kind {
            ObjectKind::Class(info) => {
                search.pending.extend(info.bases.iter().cloned());
                // A class that is named may be constructed.
                let constructors = object.fields.iter().filter(|(name, _)| is_constructor(name));
                search.pending.extend(constructors.map(|(_, value)| value.clone()));
                self.add_owner(id, search);
            }
            ObjectKind::Module(file) => {
                for name in self.export_names(*file) {
                    let export = self.module_member(id, &name, object.span);
                    search.pending.extend(export);
                }
                self.add_owner(id, search);
            }
            _ if let Some(class) = object.class => {
                let owners = self.ancestors(class).iter().chain([&id]);
                owners.for_each(|it| self.add_owner(*it, search));
            }
            _ => search.pending.extend(object.fields.values().cloned()),
        }
    }

    fn add_owner(&self, owner: ObjId, search: &mut Search) {
        if !search.owners.insert(owner) {
            return;
        }
        for (name, value) in self.heap[owner].fields.iter().filter(|(_, it)| !it.is_constant()) {
            // A struct has the methods of the fields that it embeds.
            let is_embedded = self.lang.structs
                && name.starts_with(char::is_uppercase)
                && value.as_obj().is_some();
            match is_embedded || search.takes(name) {
                true => search.pending.push(value.clone()),
                false => search.waiting.entry(name.clone()).or_default().push(value.clone()),
            }
        }
    }
}
