//! Finds, without running it, whether a call can get at a kind of library function.
//!
//! Code can call only what it names or is given. So this follows a function's free names, its
//! receiver and its arguments through the heap, and of classes and libraries only the members
//! that the code met so far mentions.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Host, Interp};
use crate::eval::domain::{Closure, Native, ObjId, ObjectKind, Value, work};
use crate::ir::walk::{Visitor, within_expr, within_function, within_statement};
use crate::ir::{Binding, Expr, ExprKind, Function, Name, Pattern, Stmt};
use crate::lang::Resolution;
use crate::models::{ApiId, Model};
use crate::source::Span;

/// What a function's code names, nested functions included.
#[derive(Default)]
pub(super) struct Mentions {
    /// Each variable, with the member that is read from it.
    variables: FxHashSet<(Name, Option<Name>)>,
    members: FxHashSet<Name>,
    imports: Vec<(Name, Span)>,
    computes_members: bool,
    /// The names that it declares, its parameters aside.
    locals: FxHashSet<Name>,
    /// What it stores into: a variable, and the member of it if that is what changes.
    stores: FxHashSet<(Name, Option<Name>, Stored)>,

    /// It stores into a parameter as a whole, as a push or a store under a computed key does.
    pub changes_operands: bool,
}

/// What a store puts in its place, as far as its syntax shows.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Stored {
    /// A flag, a count or nothing, which carries no input.
    Scalar,
    Anything,
}

impl Stored {
    fn of(target: &Pattern, value: &Expr) -> Self {
        let is_scalar = match &value.kind {
            ExprKind::Nil | ExprKind::Bool(_) | ExprKind::Number(_) => true,
            ExprKind::Binary(_, operands) => match (target, &operands[..]) {
                (Pattern::Name(own), [Expr { kind: ExprKind::Name(read), .. }, step]) => {
                    own == read && matches!(step.kind, ExprKind::Number(_))
                }
                _ => false,
            },
            _ => false,
        };
        if is_scalar { Self::Scalar } else { Self::Anything }
    }
}

/// What the code that a search met may touch.
#[derive(Default)]
pub struct Reach {
    pub written_variables: Vec<(ObjId, Name, Stored)>,
    pub written_members: FxHashSet<(Name, Stored)>,
    /// The variables outside it that it reads and that hold data.
    pub state: FxHashSet<(ObjId, Name)>,
}

/// Methods that change the collection that they are called on.
const MUTATORS: [&str; 14] = [
    "push",
    "append",
    "add",
    "set",
    "extend",
    "update",
    "unshift",
    "insert",
    "splice",
    "put",
    "setdefault",
    "pop",
    "shift",
    "%send",
];

impl Mentions {
    pub(super) fn names(&self, variable: &str) -> bool {
        self.variables.iter().any(|(name, _)| **name == *variable)
    }

    fn note_store(&mut self, place: &Expr, member: Option<&Name>, stored: Stored) {
        match &place.kind {
            ExprKind::Name(name) => _ = self.stores.insert((name.clone(), member.cloned(), stored)),
            ExprKind::Member(owner, name) => self.note_store(owner, Some(name), stored),
            ExprKind::Index(owner, _) => self.note_store(owner, None, Stored::Anything),
            ExprKind::Unary(_, owner) => self.note_store(owner, None, stored),
            _ => {}
        }
    }

    /// With no `stored`, the target is being declared.
    fn note_target(&mut self, target: &Pattern, stored: Option<Stored>) {
        let of_part = stored.and(Some(Stored::Anything));
        match (target, stored) {
            (Pattern::Name(name), None) => drop(self.locals.insert(name.clone())),
            (Pattern::Name(name), Some(stored)) => {
                _ = self.stores.insert((name.clone(), Some(Name::default()), stored))
            }
            (Pattern::Place(place), _) => {
                self.note_store(place, None, stored.unwrap_or(Stored::Anything))
            }
            (Pattern::Sequence { items, rest }, _) => {
                items.iter().chain(rest.as_deref()).for_each(|it| self.note_target(it, of_part))
            }
            (Pattern::Record { fields, rest }, _) => fields
                .iter()
                .map(|it| &it.1)
                .chain(rest.as_deref())
                .for_each(|it| self.note_target(it, of_part)),
            (Pattern::Default(inner, _), _) => self.note_target(inner, of_part),
            (Pattern::Ignore, _) => {}
        }
    }

    fn note_key(&mut self, key: &Expr) {
        if let ExprKind::Str(name) = &key.kind {
            self.members.insert(name.clone());
        }
    }

    fn note_keys(&mut self, pattern: &Pattern) {
        if let Pattern::Record { fields, .. } = pattern {
            for (key, inner) in fields {
                self.note_key(key);
                self.note_keys(inner);
            }
        }
    }
}

impl Visitor<'_> for Mentions {
    fn function(&mut self, function: &Arc<Function>) {
        function.params.iter().for_each(|param| self.note_keys(&param.target));
        within_function(self, function);
    }

    fn statement(&mut self, statement: &Stmt) {
        if let Stmt::Import(import) = statement {
            self.imports.push((import.specifier.clone(), import.span));
            self.members.extend(import.binds.iter().filter_map(|binding| match binding {
                Binding::Member { member, .. } => Some(member.clone()),
                _ => None,
            }));
        }
        if let Stmt::Declare { target, .. } | Stmt::ForEach { target, .. } = statement {
            self.note_keys(target);
            self.note_target(target, None);
        }
        within_statement(self, statement);
    }

    fn expr(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Name(name) => {
                self.computes_members |= matches!(&**name, "getattr" | "Reflect" | "globals");
                self.variables.insert((name.clone(), None));
            }
            ExprKind::Member(owner, member) => {
                self.members.insert(member.clone());
                if let ExprKind::Name(name) = &owner.kind {
                    self.variables.insert((name.clone(), Some(member.clone())));
                    return;
                }
            }
            ExprKind::Index(_, key) => self.note_key(key),
            ExprKind::Call { callee, .. } => match &callee.kind {
                ExprKind::Index(_, key) => {
                    self.computes_members |=
                        !matches!(key.kind, ExprKind::Str(_) | ExprKind::Number(_))
                }
                ExprKind::Member(owner, method) if MUTATORS.contains(&&**method) => {
                    self.note_store(owner, None, Stored::Anything)
                }
                _ => {}
            },
            ExprKind::Assign(target, value) => {
                self.note_target(target, Some(Stored::of(target, value)))
            }
            _ => {}
        }
        within_expr(self, expr);
    }
}

pub(super) fn names_in(block: &[Stmt]) -> Vec<Name> {
    let mut mentions = Mentions::default();
    mentions.block(block);
    mentions.variables.into_iter().map(|(name, _)| name).collect()
}

#[derive(Default)]
pub struct MentionCache(FxHashMap<*const Function, Rc<Mentions>>);

impl MentionCache {
    pub(super) fn of(&mut self, code: &Arc<Function>) -> Rc<Mentions> {
        let scan = || {
            let mut mentions = Mentions::default();
            mentions.function(code);
            let is_parameter = |name: &Name| {
                code.params.iter().any(|it| matches!(&it.target, Pattern::Name(own) if own == name))
            };
            mentions.variables.retain(|(name, _)| !is_parameter(name));
            mentions.changes_operands = mentions
                .stores
                .iter()
                .any(|(name, member, _)| is_parameter(name) && member.is_none());
            let own = code.params.iter().filter_map(|it| {
                if let Pattern::Name(name) = &it.target { Some(name.clone()) } else { None }
            });
            let locals = &mentions.locals;
            mentions.stores.retain(|(name, ..)| !locals.contains(name));
            mentions.locals.extend(own.chain(code.receiver.clone()));
            Rc::new(mentions)
        };
        self.0.entry(Arc::as_ptr(code)).or_insert_with(scan).clone()
    }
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
        let (mut values, mut seen, mut next) = (vec![function.clone()], FxHashSet::default(), 0);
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
                        if closure.scope >= self.reads.0 {
                            let mentions = self.mentions.of(&closure.code);
                            let found = |(name, _): &(Name, _)| {
                                self.in_scope(closure.scope, |it| it.find_variable(name))
                            };
                            let variables: Vec<_> =
                                mentions.variables.iter().filter_map(found).collect();
                            values.extend(
                                variables
                                    .into_iter()
                                    .filter(|(scope, _)| *scope >= self.reads.0)
                                    .map(|it| it.1),
                            );
                        }
                    }
                    _ => {}
                }
            }
        }
        values.iter().map(|value| self.heap.sources_in([value]).len()).sum()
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
                search
                    .pending
                    .extend(lib.content.clone().into_iter().chain(lib.state.map(Value::Obj)));
            }
            Value::Native(native) => match &**native {
                Native::Partial { target, leading } => {
                    search.pending.extend(leading.values().chain([target]).cloned())
                }
                Native::Super { this, .. } => search.pending.push(this.clone()),
                Native::Decorator { .. } | Native::Resolve(_) => search.is_open = true,
            },
            Value::Unknown(unknown) => {
                let classes = unknown
                    .class
                    .filter(|it| search.declared.insert(*it))
                    .map(|class| self.subclasses(class, false));
                let classes = classes.into_iter().flatten().chain(unknown.class);
                search.pending.extend(classes.map(Value::Obj));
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
            let outer = self.in_scope(closure.scope, |it| it.find_variable(name));
            let outer = outer.filter(|(_, value)| {
                !mentions.locals.contains(name) && &**name != "this" && !value.is_callable()
            });
            search.reach.written_variables.extend(outer.map(|(scope, value)| {
                match (value.as_obj(), member) {
                    (Some(id), Some(member)) if !member.is_empty() => (id, member.clone(), *stored),
                    _ => (scope, name.clone(), *stored),
                }
            }));
            search
                .reach
                .written_members
                .extend(member.clone().filter(|_| !is_making).map(|it| (it, *stored)));
        }
        for (name, member) in &mentions.variables {
            if let Some((scope, value)) = self.in_scope(closure.scope, |it| it.find_variable(name))
                && !mentions.locals.contains(name)
                && !value.is_callable()
                && value.as_lib().is_none()
            {
                search.reach.state.insert((scope, name.clone()));
            }
            let value = self.in_scope(closure.scope, |cx| cx.variable(name, span));
            let is_module = |id: &ObjId| matches!(self.heap[*id].kind, ObjectKind::Module(_));
            search.pending.push(match (value.as_obj().filter(is_module), member) {
                (Some(module), Some(member)) => {
                    self.module_member(module, member, span).unwrap_or_default()
                }
                _ => value,
            });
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
            _ if object.class.is_some() => {
                let classes = object.class.map(|class| self.ancestors(class)).unwrap_or_default();
                classes.iter().copied().chain([id]).for_each(|owner| self.add_owner(owner, search));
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
