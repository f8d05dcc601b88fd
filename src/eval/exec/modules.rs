//! Loads modules on first import, and resolves their names.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::eval::domain::{Args, Lib, ObjId, ObjectKind, Value};
use crate::eval::library::Family;
use crate::eval::machine::{Eval, Machine, Phase};
use crate::ir::{Binding, ExprKind, Import, Module, Name, Pattern, Stmt};
use crate::link::Resolution;
use crate::source::{FileId, Span};

#[derive(Default)]
pub struct Modules<'p> {
    pub loaded: FxHashMap<FileId, ObjId>,
    /// The file being run as the program.
    pub main: Option<FileId>,
    /// Imports whose specifier could not be worked out.
    pub computed: Vec<Span>,
    /// Costly code, far from any input, that was cut short.
    pub partial: Vec<Span>,
    /// How often something was run that belongs to no path.
    pub asides: usize,
    late: FxHashMap<ObjId, FxHashMap<Name, Late<'p>>>,
    /// How a Python package was imported, from which its submodules are found.
    packages: FxHashMap<ObjId, (FileId, Name)>,
    resolutions: FxHashMap<FileId, FxHashMap<Name, Resolution>>,
    resolving: FxHashSet<(ObjId, Name)>,
    /// Where the present search found nothing. Asking again would be exponential in a cycle.
    searched: FxHashSet<(ObjId, Name)>,
}

impl<'p> Modules<'p> {
    fn bind_late(&mut self, scope: ObjId, name: &Name, late: Late<'p>) {
        self.late.entry(scope).or_default().insert(name.clone(), late);
    }
}

/// A top-level name that is worked out when it is read.
#[derive(Clone)]
enum Late<'p> {
    /// An import, which stays live and may be part of a cycle.
    Import(Value, Name),
    /// A declaration of Go, where any order goes, or of a bundle; with the scope of its file.
    Declaration(ObjId, &'p Stmt),
}

/// The part of an import specifier that names the library.
pub fn library_root(family: Family, specifier: &str) -> String {
    let is_version =
        |part: &str| part.strip_prefix('v').is_some_and(|rest| rest.parse::<u32>().is_ok());
    match family {
        Family::Python => specifier.split('.').next().unwrap_or_default().into(),
        Family::Go => {
            specifier.split('/').filter(|part| !is_version(part)).collect::<Vec<_>>().join("/")
        }
        Family::JavaScript => {
            let name = ["node:", "npm:", "jsr:"]
                .iter()
                .find_map(|scheme| specifier.strip_prefix(scheme))
                .unwrap_or(specifier);
            let package = name
                .split('/')
                .take(if name.starts_with('@') { 2 } else { 1 })
                .collect::<Vec<_>>()
                .join("/");
            package
                .rfind('@')
                .filter(|at| *at > 0)
                .map_or(package.clone(), |at| package[..at].into())
        }
    }
}

impl<'p> Machine<'p> {
    /// Runs something that does not belong to the present path, such as a module's first load.
    pub fn aside<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        self.summaries.spoil();
        self.modules.asides += 1;
        let outer = (
            std::mem::take(&mut self.facts),
            std::mem::take(&mut self.tries),
            std::mem::take(&mut self.frames),
        );
        let others = (
            std::mem::replace(&mut self.phase, Phase::Discovering),
            self.collecting.take(),
            self.forced_depth.take(),
        );
        let junctions = std::mem::take(&mut self.junctions);
        let result = run(self);
        self.junctions = junctions;
        (self.facts, self.tries, self.frames) = outer;
        (self.phase, self.collecting, self.forced_depth) = others;
        // What was made here outlives the handler, so the handler's changes to it must be undone.
        if self.phase != Phase::Discovering {
            self.heap.age();
        }
        result
    }

    pub fn load(&mut self, file: FileId) -> Value {
        if let Some(&scope) = self.modules.loaded.get(&file) {
            return Value::Obj(scope);
        }
        let Some(module) = self.program.module(file) else { return self.json_file(file) };
        let scope = self.heap.add_scope(ObjectKind::Module(file), None);
        self.heap.capture(scope);
        self.modules.loaded.insert(file, scope);
        self.aside(|machine| {
            let _ = machine.nested(Span { file, start: 0, end: 0 }, |machine| {
                machine.in_scope(scope, |machine| {
                    if machine.is(Family::Go) {
                        machine.run_package(file)
                    } else {
                        machine.run_module(module)
                    }
                });
                Ok(())
            });
        });
        Value::Obj(scope)
    }

    fn run_module(&mut self, module: &'p Module) {
        let is_main = self.modules.main == Some(module.file);
        let path = Value::concat([
            Value::from_origins(Vec::new()),
            Value::str(&format!("/{}", self.program.sources[module.file].path)),
        ]);
        if self.is(Family::Python) {
            let name = if is_main {
                Value::str("__main__")
            } else {
                Value::str(&format!("%{}", module.file.0))
            };
            self.define(&"__name__".into(), name);
            self.define(&"__file__".into(), path);
        } else {
            let exports = self.record([]);
            let commonjs = self.record([("exports", exports.clone())]);
            self.define(&"exports".into(), exports);
            self.define(&"%module".into(), commonjs.clone());
            self.define(&"module".into(), commonjs);
        }
        if self.is_bundle(module) {
            return self.run_bundle(module);
        }
        // In a cycle of imports, a module's functions can be called before its imports have run.
        let is_function = |statement: &&Stmt| matches!(statement, Stmt::Declare { value: Some(value), .. } if matches!(value.kind, ExprKind::Function(_)));
        let is_hoisted =
            |statement: &&Stmt| matches!(statement, Stmt::Import(_)) || is_function(statement);
        let hoisted = module.body.iter().take_while(is_hoisted).count()
            * usize::from(self.is(Family::JavaScript));
        let (front, rest) = module.body.split_at(hoisted);
        let (functions, imports): (Vec<_>, Vec<_>) = front.iter().partition(is_function);
        // One statement that seems never to return must not hide the definitions after it.
        for statement in functions.into_iter().chain(imports).chain(rest) {
            let facts = self.facts.clone();
            if self.statement(statement).is_err() {
                self.facts = facts;
            }
        }
    }

    fn run_package(&mut self, file: FileId) {
        let package = self.scope;
        let mut files = self.program.package_of(file);
        if files.is_empty() {
            files.push(file);
        }
        let mut statements: Vec<(ObjId, &'p Stmt)> = Vec::new();
        for module in files.iter().filter_map(|file| self.program.module(*file)) {
            self.modules.loaded.insert(module.file, package);
            let scope = self.heap.add_scope(ObjectKind::Scope, Some(package));
            self.heap.capture(scope);
            statements.extend(module.body.iter().map(|statement| (scope, statement)));
        }
        let is_init = |statement: &Stmt| matches!(statement, Stmt::Declare { target: Pattern::Name(name), .. } if &**name == "init");
        let rank = |statement: &Stmt| match statement {
            Stmt::Import(_) => 0,
            _ if is_init(statement) => 4,
            Stmt::Declare { value: Some(value), .. }
                if matches!(value.kind, ExprKind::Class(_) | ExprKind::Function(_)) =>
            {
                1
            }
            Stmt::Method { .. } => 2,
            _ => 3,
        };
        statements.sort_by_key(|(_, statement)| rank(statement));
        for &(scope, statement) in statements.iter().filter(|(_, statement)| rank(statement) == 3) {
            for name in declared_names(statement) {
                self.modules.bind_late(package, name, Late::Declaration(scope, statement));
            }
        }
        for (scope, statement) in statements {
            let is_done = rank(statement) == 3
                && declared_names(statement)
                    .first()
                    .is_some_and(|name| self.heap[package].fields.contains_key(*name));
            if is_init(statement) {
                let Stmt::Declare { value: Some(function), .. } = statement else { continue };
                let _ = self.in_scope(scope, |machine| {
                    machine
                        .eval(function)
                        .and_then(|init| machine.call(&init, Args::default(), function.span))
                });
            } else if !is_done {
                self.declare_in_package(package, scope, statement);
            }
        }
    }

    pub(super) fn declare_later(&mut self, name: &Name, statement: &'p Stmt) {
        self.modules.bind_late(self.scope, name, Late::Declaration(self.scope, statement));
    }

    /// Evaluates among the file's imports, and binds in the package.
    fn declare_in_package(&mut self, package: ObjId, file_scope: ObjId, statement: &Stmt) {
        let names = declared_names(statement);
        for name in &names {
            self.modules.late.entry(package).or_default().remove(*name);
        }
        let _ = self.in_scope(file_scope, |machine| machine.statement(statement));
        for name in names {
            let value =
                self.heap.edit(file_scope).fields.swap_remove(name).unwrap_or_else(Value::unknown);
            // Files with opposite build tags define one function twice.
            let twin = self.heap[package]
                .fields
                .get(name)
                .filter(|old| matches!(old, Value::Func(_)))
                .cloned();
            self.heap
                .edit(package)
                .fields
                .insert(name.clone(), Value::any_of(twin.into_iter().chain([value])));
        }
    }

    fn json_file(&mut self, file: FileId) -> Value {
        let source = &self.program.sources[file];
        match serde_json::from_str(&source.text) {
            Ok(json) => self.json_value(&json, Span { file, start: 0, end: 0 }),
            Err(_) if source.path.ends_with(".json") => Value::unknown(),
            Err(_) => Value::str(&source.text),
        }
    }

    /// An import inside a function is met at each call.
    pub(super) fn resolve(&mut self, from: FileId, specifier: &str) -> Resolution {
        let known = self.modules.resolutions.entry(from).or_default();
        known.get(specifier).cloned().unwrap_or_else(|| {
            let resolution = self.program.resolve(from, specifier);
            known.insert(specifier.into(), resolution.clone());
            resolution
        })
    }

    pub fn import_module(&mut self, specifier: &str, span: Span) -> Value {
        let module = match self.resolve(span.file, specifier) {
            Resolution::File(file) => {
                if let (Family::Python, Some((parent, _))) = (
                    self.family,
                    specifier
                        .rsplit_once('.')
                        .filter(|(parent, _)| !parent.is_empty() && !parent.ends_with('.')),
                ) {
                    self.import_module(parent, span);
                }
                self.load(file)
            }
            Resolution::Package(files) => {
                files.first().map_or_else(Value::unknown, |file| self.load(*file))
            }
            Resolution::Namespace => {
                Value::Obj(self.heap.add_scope(ObjectKind::Module(span.file), None))
            }
            Resolution::Missing => Value::unknown(),
            Resolution::Library => {
                let root = self.apis.module(&library_root(self.family, specifier));
                let members = specifier
                    .split('.')
                    .skip(1)
                    .filter(|_| self.family == Family::Python)
                    .collect::<Vec<_>>();
                Lib::named(
                    members.into_iter().fold(root, |api, name| self.apis.member(api, name)),
                    span,
                )
                .into()
            }
        };
        if let (Value::Obj(id), Family::Python) = (&module, self.family) {
            self.modules.packages.entry(*id).or_insert_with(|| (span.file, specifier.into()));
        }
        module
    }

    /// What `require` gives.
    pub fn require_module(&mut self, specifier: &str, span: Span) -> Value {
        let module = self.import_module(specifier, span);
        module.as_obj().and_then(|id| self.commonjs_exports(id)).unwrap_or(module)
    }

    fn commonjs_exports(&self, module: ObjId) -> Option<Value> {
        let ObjectKind::Module(file) = self.heap[module].kind else { return None };
        let code = self
            .program
            .module(file)
            .filter(|code| code.exports.is_empty() && code.star_exports.is_empty())?;
        let holder = self.heap[self.modules.loaded.get(&code.file).copied()?]
            .fields
            .get("%module")?
            .as_obj()?;
        self.heap[holder].fields.get("exports").cloned()
    }

    pub fn import(&mut self, import: &Import) -> Eval {
        let module = self.import_module(&import.specifier, import.span);
        for binding in &import.binds {
            match binding {
                Binding::Module(local) => {
                    let value = module
                        .as_obj()
                        .filter(|_| self.is(Family::JavaScript))
                        .and_then(|id| self.commonjs_exports(id));
                    self.define(local, value.unwrap_or_else(|| module.clone()));
                }
                Binding::Implicit if self.is(Family::Python) => {
                    let root = library_root(self.family, &import.specifier);
                    let package = self.import_module(&root, import.span);
                    self.define(&root.into(), package);
                }
                Binding::Implicit => {
                    for name in self.package_names(&module, &import.specifier) {
                        if !self.heap[self.scope].fields.contains_key(&name) {
                            self.define(&name, module.clone());
                        }
                    }
                }
                Binding::All => match &module {
                    Value::Obj(id) => {
                        let public = self.heap[*id]
                            .fields
                            .clone()
                            .into_iter()
                            .filter(|(name, _)| !name.starts_with('_'));
                        self.heap.edit(self.scope).fields.extend(public);
                    }
                    library => {
                        let earlier = self.heap[self.scope].fallback.clone();
                        self.heap.edit(self.scope).fallback =
                            Some(Value::any_of(earlier.into_iter().chain([library.clone()])));
                    }
                },
                Binding::Member { member, local } => {
                    self.import_member(&module, member, local, import.span)
                }
            }
        }
        Ok(Value::Nil)
    }

    fn import_member(&mut self, module: &Value, member: &Name, local: &Name, span: Span) {
        let is_module = |id: &ObjId| matches!(self.heap[*id].kind, ObjectKind::Module(_));
        let value = match module.as_obj().filter(is_module) {
            Some(_) if self.is(Family::JavaScript) => None,
            Some(id) => self.module_member(id, member, span),
            None if &**member == "default" => Some(module.clone()),
            None => self.member(module, member, span).ok(),
        };
        match value {
            Some(value) => self.define(local, value),
            None => {
                let late = Late::Import(module.clone(), member.clone());
                self.modules.bind_late(self.scope, local, late);
            }
        }
    }

    /// The names that a Go import may bind. A library's package clause is not to be had, so
    /// its usual spellings are all bound.
    fn package_names(&self, package: &Value, specifier: &str) -> Vec<Name> {
        if let Some(ObjectKind::Module(file)) = package.as_obj().map(|id| &self.heap[id].kind) {
            return self
                .program
                .module(*file)
                .and_then(|module| module.package.clone())
                .into_iter()
                .collect();
        }
        let root = library_root(Family::Go, specifier);
        let last = root.rsplit('/').next().unwrap_or_default();
        let bare = last
            .split('.')
            .next()
            .unwrap_or_default()
            .trim_start_matches("go-")
            .trim_end_matches("-go");
        let version = specifier.rsplit('/').next().unwrap_or_default();
        [bare.replace('-', ""), bare.replace('-', "_"), version.into()]
            .into_iter()
            .map(Name::from)
            .collect()
    }

    pub fn late_binding(&mut self, scope: ObjId, name: &Name, span: Span) -> Option<Value> {
        match self.modules.late.get(&scope).and_then(|names| names.get(name)).cloned() {
            Some(Late::Declaration(file_scope, statement)) => {
                self.aside(|machine| machine.declare_in_package(scope, file_scope, statement));
                // The path that read it may be undone.
                self.modules.bind_late(scope, name, Late::Declaration(file_scope, statement));
                self.heap[scope].fields.get(name).cloned()
            }
            Some(Late::Import(module, member)) => {
                let value = module.as_obj().and_then(|id| self.module_member(id, &member, span));
                Some(value.unwrap_or_else(Value::unknown))
            }
            None => {
                let libraries: Vec<Rc<Lib>> = self.heap[scope]
                    .fallback
                    .as_ref()?
                    .alternatives()
                    .filter_map(Value::as_lib)
                    .cloned()
                    .collect();
                let members = libraries
                    .iter()
                    .map(|library| self.library_member(library, name, span))
                    .collect::<Vec<_>>();
                members
                    .into_iter()
                    .find(|member| member.as_lib().is_some_and(|lib| self.apis.is_known(lib.api)))
            }
        }
    }

    pub fn missing_export(&self) -> Value {
        if self.is(Family::JavaScript) { Value::Nil } else { Value::unknown() }
    }

    pub fn module_member(&mut self, module: ObjId, name: &str, span: Span) -> Option<Value> {
        let local = if self.is(Family::JavaScript) {
            self.exported_as(module, name).map(|it| &**it)
        } else {
            Some(name)
        };
        if let Some(local) = local
            && let Some(value) = self.heap[module].fields.get(local).cloned()
        {
            self.note_read(module, local);
            return Some(value);
        }
        let key = (module, Name::from(name));
        if self.modules.resolving.len() > 200
            || self.modules.searched.contains(&key)
            || !self.modules.resolving.insert(key.clone())
        {
            return None;
        }
        let value = match self.family {
            Family::JavaScript => self.export(module, name, span),
            _ => self
                .submodule(module, name)
                .or_else(|| self.late_binding(module, &key.1, span))
                .or_else(|| self.module_getattr(module, name, span)),
        };
        self.modules.resolving.remove(&key);
        if self.modules.resolving.is_empty() {
            self.modules.searched.clear();
        } else if value.is_none() && self.is(Family::JavaScript) {
            self.modules.searched.insert(key);
        }
        value
    }

    fn module_getattr(&mut self, module: ObjId, name: &str, span: Span) -> Option<Value> {
        let hook = self.heap[module].fields.get("__getattr__")?.clone();
        self.perhaps(|machine| machine.call(&hook, Args::of([Value::str(name)]), span))
    }

    fn submodule(&mut self, package: ObjId, name: &str) -> Option<Value> {
        let (file, parent) = self.modules.packages.get(&package)?.clone();
        let specifier = format!("{parent}{}{name}", if parent.ends_with('.') { "" } else { "." });
        let exists =
            matches!(self.resolve(file, &specifier), Resolution::File(_) | Resolution::Namespace);
        exists.then(|| self.import_module(&specifier, Span { file, start: 0, end: 0 }))
    }

    /// The variable that a module exports under this name.
    fn exported_as(&self, module: ObjId, name: &str) -> Option<&'p Name> {
        let ObjectKind::Module(file) = self.heap[module].kind else { return None };
        let mut exports = self.program.module(file)?.exports.iter();
        exports.find(|(exported, _)| &**exported == name).map(|(_, local)| local)
    }

    fn export(&mut self, module: ObjId, name: &str, span: Span) -> Option<Value> {
        if let Some(exports) = self.commonjs_exports(module) {
            let value = self.member(&exports, name, span).ok().filter(|value| !value.is_nil());
            return if name == "default" { value.or(Some(exports)) } else { value };
        }
        let ObjectKind::Module(file) = self.heap[module].kind else { return None };
        let code = self.program.module(file)?;
        if let Some(local) = self.exported_as(module, name) {
            self.note_read(module, local);
            return self.late_binding(module, local, span);
        }
        let sources: Vec<Value> = code
            .star_exports
            .iter()
            .map(|specifier| self.import_module(specifier, Span { file, ..span }))
            .collect();
        let own = sources
            .iter()
            .filter_map(Value::as_obj)
            .find_map(|source| self.module_member(source, name, span));
        own.or_else(|| {
            let members: Vec<Value> = sources
                .iter()
                .filter_map(Value::as_lib)
                .map(|library| self.library_member(library, name, span))
                .collect();
            members
                .iter()
                .find(|member| member.as_lib().is_some_and(|lib| self.apis.is_known(lib.api)))
                .or(members.first())
                .cloned()
        })
    }

    pub fn export_names(&mut self, file: FileId) -> Vec<Name> {
        let (mut names, mut files) = (Vec::<Name>::new(), vec![file]);
        let mut at = 0;
        while let Some(code) = files.get(at).and_then(|file| self.program.module(*file)) {
            names.extend(code.exports.iter().map(|(exported, _)| exported.clone()));
            for specifier in &code.star_exports {
                if let Resolution::File(next) = self.resolve(code.file, specifier)
                    && !files.contains(&next)
                {
                    files.push(next);
                }
            }
            at += 1;
        }
        if let Some(Value::Obj(exports)) =
            self.modules.loaded.get(&file).and_then(|module| self.commonjs_exports(*module))
        {
            names.extend(self.heap[exports].fields.keys().cloned());
        }
        names
    }
}

fn declared_names(statement: &Stmt) -> Vec<&Name> {
    fn name(pattern: &Pattern) -> Option<&Name> {
        if let Pattern::Name(name) = pattern { Some(name) } else { None }
    }
    match statement {
        Stmt::Declare { target: Pattern::Sequence { items, .. }, .. } => {
            items.iter().filter_map(name).collect()
        }
        Stmt::Declare { target, .. } => name(target).into_iter().collect(),
        _ => Vec::new(),
    }
}
