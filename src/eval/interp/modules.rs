//! Loads modules on first import.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::mem::{replace, take};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Host, Interp, Phase};
use crate::eval::domain::{Args, ObjId, ObjectKind, Value};
use crate::ir::{Expr, ExprKind, Module, Name, Pattern, Stmt};
use crate::lang::{Modules, Resolution};
use crate::source::{FileId, SourceFile, Span};

#[derive(Default)]
pub struct Loaded<'p> {
    pub loaded: FxHashMap<FileId, ObjId>,
    /// The file being run as the program.
    pub main: Option<FileId>,
    /// How often something was run that belongs to no path.
    pub asides: usize,
    /// The shared state that those runs read, while a handler was traced.
    pub(super) read_aside: FxHashSet<(ObjId, Name)>,
    /// The files that requests have read as data.
    pub(super) documents: RefCell<BTreeSet<FileId>>,
    /// The steps that are kept from the statement of a bundle that is running.
    pub(super) withheld: u64,
    /// The values of a bundle's declarations that were given up.
    pub(super) too_costly: FxHashSet<Span>,
    /// The files that were imported only when a setting was given, with that setting.
    pub optional: FxHashMap<FileId, std::rc::Rc<str>>,
    pub(super) wrappers: super::wrappers::Wrappers,
    pub(super) libraries: super::bundled_libraries::Libraries,
    /// Whether a function with the name of a compiler's helper is something else.
    pub(super) impostors: FxHashMap<Span, bool>,
    pub(super) late: FxHashMap<ObjId, FxHashMap<Name, Late<'p>>>,
    /// How a package was imported, from which its submodules are found.
    pub(super) packages: FxHashMap<ObjId, (FileId, Name)>,
    pub(super) resolutions: FxHashMap<FileId, FxHashMap<Name, Resolution>>,
    pub(super) resolving: FxHashSet<(ObjId, Name)>,
    /// Where the present search found nothing. Asking again would be exponential in a cycle.
    pub(super) searched: FxHashSet<(ObjId, Name)>,
}

impl<'p> Loaded<'p> {
    pub(super) fn bind_late(&mut self, scope: ObjId, name: &Name, late: Late<'p>) {
        self.late.entry(scope).or_default().insert(name.clone(), late);
    }
}

/// A top-level name that is worked out when it is read.
#[derive(Clone)]
pub(super) enum Late<'p> {
    /// An import, which stays live and may be part of a cycle.
    Import(Value, Name),
    /// A declaration of a package, where any order goes, or of a bundle; with the scope of its file.
    Declaration(ObjId, &'p Stmt),
    /// What such a declaration gave when a request read it. It is kept here, since the request's writes are undone.
    Declared(Value),
}

impl<'p, H: Host<'p>> Interp<'p, H> {
    /// Runs something that does not belong to the present path, such as a module's first load.
    pub fn aside<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        self.summaries.invalidate();
        self.modules.asides += 1;
        let (facts, tries, frames) =
            (take(&mut self.facts), take(&mut self.tries), take(&mut self.frames));
        let (junctions, phase) =
            (take(&mut self.junctions), replace(&mut self.phase, Phase::Discovering));
        let (collecting, forced_depth) = (self.collecting.take(), self.forced_depth.take());
        let outer_reads = take(&mut self.reads.1);
        let result = run(self);
        let reads = replace(&mut self.reads.1, outer_reads);
        self.modules.read_aside.extend(reads.iter().filter(|_| self.heap.is_serving).cloned());
        self.reads.1.extend(reads);
        (self.junctions, self.facts, self.tries, self.frames) = (junctions, facts, tries, frames);
        (self.phase, self.collecting, self.forced_depth) = (phase, collecting, forced_depth);
        // What was made here outlives the handler, so the handler's changes to it must be undone.
        if self.phase != Phase::Discovering {
            self.heap.age();
        }
        result
    }

    pub fn read_aside(&self) -> &FxHashSet<(ObjId, Name)> {
        &self.modules.read_aside
    }

    pub fn load(&mut self, file: FileId) -> Value {
        let setting = self.facts.last_setting().cloned();
        if let Some(&scope) = self.modules.loaded.get(&file) {
            if self.phase == Phase::Discovering
                && self.modules.optional.get(&file) != setting.as_ref()
            {
                self.modules.optional.remove(&file);
            }
            return Value::Obj(scope);
        }
        self.modules.optional.extend(setting.map(|setting| (file, setting)));
        let Some(module) = self.program.module(file) else { return self.json_file(file) };
        let scope = self.heap.add_scope(ObjectKind::Module(file), None);
        self.heap.capture(scope);
        self.modules.loaded.insert(file, scope);
        let run = |cx: &mut Self| {
            let _ = cx.nested(Span { file, start: 0, end: 0 }, |cx| {
                cx.in_scope(scope, |cx| match cx.lang.modules {
                    Modules::Packages => cx.run_package(file),
                    _ => cx.run_module(module),
                });
                Ok(())
            });
        };
        self.aside(|cx| cx.with_withheld_steps(run));
        Value::Obj(scope)
    }

    /// The setting without which nothing imports a file.
    pub fn setting_that_imports(&self, file: FileId) -> Option<&str> {
        self.modules.optional.get(&file).map(|it| &**it)
    }

    fn run_module(&mut self, module: &'p Module) {
        let is_main = self.modules.main == Some(module.file);
        let path = Value::concat([
            Value::from_origins(Vec::new()),
            Value::str(&format!("/{}", self.program.sources[module.file].path)),
        ]);
        if self.lang.modules == Modules::Attributes {
            let name = if is_main { "__main__".into() } else { format!("%{}", module.file.0) };
            self.define(&"__name__".into(), Value::str(&name));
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
            * usize::from(self.lang.modules == Modules::Exports);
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
            let is_declared = |name: &&Name| self.heap[package].fields.contains_key(name);
            let is_done =
                rank(statement) == 3 && declared_names(statement).first().is_some_and(is_declared);
            if is_init(statement) {
                let Stmt::Declare { value: Some(function), .. } = statement else { continue };
                let _ = self.in_scope(scope, |cx| {
                    let init = cx.eval(function)?;
                    cx.call(&init, Args::default(), function.span)
                });
            } else if !is_done {
                self.declare_in_package(package, scope, statement);
            }
        }
    }

    /// Evaluates among the file's imports, and binds in the package.
    pub(super) fn declare_in_package(
        &mut self,
        package: ObjId,
        file_scope: ObjId,
        statement: &Stmt,
    ) {
        let names = declared_names(statement);
        for name in &names {
            self.modules.late.entry(package).or_default().remove(*name);
        }
        let _ = self.in_scope(file_scope, |cx| cx.statement(statement));
        for name in names {
            let value =
                self.heap.edit(file_scope).fields.swap_remove(name).unwrap_or_else(Value::unknown);
            // Files with opposite build tags define one function twice.
            let twin = self.heap.field(package, name).filter(|old| matches!(old, Value::Func(_)));
            let value = Value::any_of(twin.into_iter().chain([value]));
            self.heap.set_field(package, name.clone(), value);
        }
    }

    /// A file that the program reads as data.
    pub fn document(&self, file: FileId) -> &'p SourceFile {
        self.modules.documents.borrow_mut().extend(self.heap.is_serving.then_some(file));
        &self.program.sources[file]
    }

    pub(super) fn has_bundled_modules(&self) -> bool {
        self.modules.wrappers.has_loaded() || !self.large_libraries().is_empty()
    }

    fn json_file(&mut self, file: FileId) -> Value {
        let source = self.document(file);
        match serde_json::from_str(&source.text) {
            Ok(json) => self.json_value(&json, Span { file, start: 0, end: 0 }),
            Err(_) if source.path.ends_with(".json") => Value::unknown(),
            Err(_) => Value::str(&source.text),
        }
    }
}

/// The names that a declaration or a plain assignment binds.
pub(super) fn declared_names(statement: &Stmt) -> Vec<&Name> {
    fn name(pattern: &Pattern) -> Option<&Name> {
        if let Pattern::Name(name) = pattern { Some(name) } else { None }
    }
    let target = match statement {
        Stmt::Declare { target, .. } => target,
        Stmt::Expr(Expr { kind: ExprKind::Assign(target, _), .. }) => target,
        _ => return Vec::new(),
    };
    match target {
        Pattern::Sequence { items, .. } => items.iter().filter_map(name).collect(),
        Pattern::Record { fields, .. } => fields.iter().filter_map(|(_, it)| name(it)).collect(),
        _ => name(target).into_iter().collect(),
    }
}
