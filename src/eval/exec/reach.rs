//! Finds, without running it, whether a call can get at a kind of library function.
//!
//! Code can call only what it names or is given. So this follows a function's free names, its
//! receiver and its arguments through the heap, and of classes and libraries only the members
//! that the code met so far mentions.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::eval::domain::{Closure, Native, ObjId, ObjectKind, Value};
use crate::eval::library::{ApiId, Family, Model};
use crate::eval::machine::Machine;
use crate::eval::walk::{Visitor, within_expr, within_function, within_statement};
use crate::ir::{Expr, ExprKind, Function, Name, Pattern, Stmt};
use crate::link::Resolution;
use crate::source::Span;

/// What a function's code names, nested functions included.
#[derive(Default)]
struct Mentions {
    /// Each variable, with the member that is read from it.
    variables: FxHashSet<(Name, Option<Name>)>,
    members: FxHashSet<Name>,
    imports: Vec<(Name, Span)>,
    computes_members: bool,
}

impl Mentions {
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

impl Visitor for Mentions {
    fn function(&mut self, function: &Arc<Function>) {
        function.params.iter().for_each(|param| self.note_keys(&param.target));
        within_function(self, function);
    }

    fn statement(&mut self, statement: &Stmt) {
        if let Stmt::Import(import) = statement {
            self.imports.push((import.specifier.clone(), import.span));
            self.members.extend(import.binds.iter().filter_map(|binding| match binding {
                crate::ir::Binding::Member { member, .. } => Some(member.clone()),
                _ => None,
            }));
        }
        if let Stmt::Declare { target, .. } = statement {
            self.note_keys(target);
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
            ExprKind::Call { callee, .. } => {
                self.computes_members |= matches!(&callee.kind, ExprKind::Index(owner, _)
                    if matches!(&owner.kind, ExprKind::Name(name) if &**name == "this"));
            }
            _ => {}
        }
        within_expr(self, expr);
    }
}

#[derive(Default)]
pub struct MentionCache(FxHashMap<*const Function, Rc<Mentions>>);

impl MentionCache {
    fn of(&mut self, code: &Arc<Function>) -> Rc<Mentions> {
        let scan = || {
            let mut mentions = Mentions::default();
            mentions.function(code);
            let is_parameter = |name: &Name| {
                code.params.iter().any(|it| matches!(&it.target, Pattern::Name(own) if own == name))
            };
            mentions.variables.retain(|(name, _)| !is_parameter(name));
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
    owners: Vec<ObjId>,
    /// Classes that are named, and so may be constructed.
    constructed: FxHashSet<ObjId>,
    taken: FxHashSet<(ObjId, usize)>,
    libraries: FxHashSet<ApiId>,
    members: FxHashSet<Name>,
    takes_all_members: bool,
    /// Something was met that could be anything.
    is_open: bool,
}

fn is_constructor(member: &str) -> bool {
    matches!(member, "constructor" | "__init__" | "__post_init__")
}

impl Search {
    fn takes(&self, member: &str) -> bool {
        self.takes_all_members
            || self.members.contains(member)
            || member.starts_with("__") && !is_constructor(member)
    }
}

impl Machine<'_> {
    /// Whether calling or reading these values can lead to a wanted model. With `in_any_way`, so
    /// can code that is not yet known. Past `limit` functions the answer is yes.
    pub fn can_reach(
        &mut self,
        values: Vec<Value>,
        in_any_way: bool,
        limit: usize,
        is_wanted: fn(&Model) -> bool,
    ) -> bool {
        let search = self.search_from(values, in_any_way, limit);
        search.is_open
            || self.apis.lead_to(&search.libraries, &|member| search.takes(member), is_wanted)
    }

    /// The members that these values' code, and what it can call, mention. `None` past `limit`.
    pub fn members_reached(&mut self, values: Vec<Value>, limit: usize) -> Option<FxHashSet<Name>> {
        let search = self.search_from(values, false, limit);
        (!search.is_open).then_some(search.members)
    }

    fn search_from(&mut self, values: Vec<Value>, in_any_way: bool, limit: usize) -> Search {
        let mut search =
            Search { pending: values, takes_all_members: in_any_way, ..Search::default() };
        // Looking is not reading.
        let shared_below = std::mem::replace(&mut self.reads.0, ObjId::FIRST);
        while !search.pending.is_empty() && !search.is_open {
            while let Some(value) = search.pending.pop().filter(|_| !search.is_open) {
                self.search_value(&value, &mut search);
                search.is_open |= search.functions.len() > limit;
            }
            self.take_mentioned_members(&mut search);
        }
        self.reads.0 = shared_below;
        crate::eval::domain::work::add(search.functions.len() * 8 + search.objects.len());
        search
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
                let classes = unknown.class.map(|class| self.subclasses(class, false));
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
        let mentions = self.memo.mentions.of(&closure.code);
        search.members.extend(mentions.members.iter().cloned());
        search.takes_all_members |= mentions.computes_members;
        let span = closure.code.span;
        for (name, member) in &mentions.variables {
            let value = self.in_scope(closure.scope, |machine| machine.variable(name, span));
            let is_module = |id: &ObjId| matches!(self.heap[*id].kind, ObjectKind::Module(_));
            search.pending.push(match (value.as_obj().filter(is_module), member) {
                (Some(module), Some(member)) => {
                    self.module_member(module, member, span).unwrap_or_default()
                }
                _ => value,
            });
        }
        for (specifier, span) in &mentions.imports {
            match self.program.resolve(span.file, specifier) {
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
                search.constructed.insert(id);
                search.owners.push(id);
            }
            ObjectKind::Module(file) => {
                for name in self.export_names(*file) {
                    let export = self.module_member(id, &name, object.span);
                    search.pending.extend(export);
                }
                search.owners.push(id);
            }
            _ if object.class.is_some() => {
                let classes = object.class.map(|class| self.ancestors(class)).unwrap_or_default();
                let unseen: Vec<_> =
                    classes.into_iter().filter(|class| !search.owners.contains(class)).collect();
                search.owners.extend(unseen.into_iter().chain([id]));
            }
            _ => search.pending.extend(object.fields.values().cloned()),
        }
    }

    fn take_mentioned_members(&self, search: &mut Search) {
        for at in 0..search.owners.len() {
            let owner = search.owners[at];
            for (position, (name, value)) in self.heap[owner].fields.iter().enumerate() {
                // A Go struct has the methods of the fields that it embeds.
                let is_embedded = self.is(Family::Go)
                    && name.starts_with(char::is_uppercase)
                    && value.as_obj().is_some();
                let is_run = is_constructor(name) && search.constructed.contains(&owner);
                if (is_embedded || is_run || search.takes(name))
                    && search.taken.insert((owner, position))
                {
                    search.pending.push(value.clone());
                }
            }
        }
    }
}
