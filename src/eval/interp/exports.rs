//! Finds a module's members, and names that are bound on first use.

use super::modules::{Late, declared_names};
use super::{Host, Interp, Phase};
use crate::eval::domain::{Args, ObjId, ObjectKind, Value};
use crate::eval::limits;
use crate::ir::Name;
use crate::lang::{Modules, Resolution};
use crate::source::{FileId, Span};

impl<'p, H: Host<'p>> Interp<'p, H> {
    pub(super) fn late_binding(&mut self, scope: ObjId, name: &Name, span: Span) -> Option<Value> {
        match self.modules.late.get(&scope).and_then(|names| names.get(name)).cloned() {
            Some(Late::Declaration(file_scope, statement)) => {
                let cuts = (self.omissions.partial.len(), self.budget.exhausted_at);
                self.aside(|cx| cx.declare_late(scope, file_scope, statement));
                let is_final = self.phase == Phase::Tracing
                    && self.budget.steps > 0
                    && cuts == (self.omissions.partial.len(), self.budget.exhausted_at);
                // The path that read it may be undone.
                for name in declared_names(statement) {
                    let value = self
                        .heap
                        .field(scope, name)
                        .filter(|it| is_final && !self.heap.has_source([it]));
                    let late =
                        value.map_or(Late::Declaration(file_scope, statement), Late::Declared);
                    self.modules.bind_late(scope, name, late);
                }
                let value = self.heap.field(scope, name);
                if self.budget.steps == 0 {
                    // It was cut short, and its next reader may have more steps.
                    for name in declared_names(statement) {
                        self.heap.edit(scope).fields.swap_remove(name);
                    }
                }
                value
            }
            Some(Late::Declared(value)) => {
                self.note_read(scope, name);
                Some(self.current(value))
            }
            Some(Late::Import(module, member)) => {
                let value = module.as_obj().and_then(|id| self.module_member(id, &member, span));
                Some(value.unwrap_or_else(Value::unknown))
            }
            None => {
                let libraries = self.heap[scope].fallback.clone()?;
                let members = self.library_members(libraries.alternatives(), name, span);
                members.into_iter().find(|member| self.is_modelled(member))
            }
        }
    }

    fn library_members<'v>(
        &mut self,
        owners: impl Iterator<Item = &'v Value>,
        name: &str,
        span: Span,
    ) -> Vec<Value> {
        owners.filter_map(Value::as_lib).map(|it| H::library_member(self, it, name, span)).collect()
    }

    fn is_modelled(&self, value: &Value) -> bool {
        value.as_lib().is_some_and(|lib| self.apis.is_known(lib.api))
    }

    pub(super) fn missing_export(&self) -> Value {
        if self.lang.missing_is_nil { Value::Nil } else { Value::unknown() }
    }

    pub fn module_member(&mut self, module: ObjId, name: &str, span: Span) -> Option<Value> {
        let local = match self.lang.modules {
            Modules::Exports => self.exported_as(module, name).map(|it| &**it),
            _ => Some(name),
        };
        if let Some(local) = local
            && let Some(value) = self.heap.field(module, local)
        {
            self.note_read(module, local);
            return Some(value);
        }
        let key = (module, Name::from(name));
        if self.modules.resolving.len() > limits::EXPORT_CHAIN
            || self.modules.searched.contains(&key)
            || !self.modules.resolving.insert(key.clone())
        {
            return None;
        }
        let value = match self.lang.modules {
            Modules::Exports => self.export(module, name, span),
            _ => self
                .submodule(module, name)
                .or_else(|| self.late_binding(module, &key.1, span))
                .or_else(|| self.module_getattr(module, name, span)),
        };
        self.modules.resolving.remove(&key);
        if self.modules.resolving.is_empty() {
            self.modules.searched.clear();
        } else if value.is_none() && self.lang.modules == Modules::Exports {
            self.modules.searched.insert(key);
        }
        value
    }

    fn module_getattr(&mut self, module: ObjId, name: &str, span: Span) -> Option<Value> {
        let hook = self.heap[module].fields.get("__getattr__")?.clone();
        self.perhaps(|cx| cx.call(&hook, Args::of([Value::str(name)]), span))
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
        let import = |specifier: &Name| self.import_module(specifier, Span { file, ..span });
        let sources: Vec<Value> = code.star_exports.iter().map(import).collect();
        let mut modules = sources.iter().filter_map(Value::as_obj);
        modules.find_map(|source| self.module_member(source, name, span)).or_else(|| {
            let members = self.library_members(sources.iter(), name, span);
            members.iter().find(|member| self.is_modelled(member)).or(members.first()).cloned()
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
        let module = self.modules.loaded.get(&file);
        if let Some(Value::Obj(exports)) = module.and_then(|it| self.commonjs_exports(*it)) {
            names.extend(self.heap[exports].fields.keys().cloned());
        }
        names
    }
}
