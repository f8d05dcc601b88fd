//! Binds what an import names.

use super::modules::Late;
use super::{Eval, Host, Interp};
use crate::eval::domain::{Lib, ObjId, ObjectKind, Value};
use crate::ir::{Binding, Import, Name};
use crate::lang::{Modules, Resolution};
use crate::source::{FileId, Span};

impl<'p, H: Host<'p>> Interp<'p, H> {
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
        let is_dotted = self.lang.modules == Modules::Attributes;
        let module = match self.resolve(span.file, specifier) {
            Resolution::File(file) => {
                let parent = specifier.rsplit_once('.').map_or("", |(parent, _)| parent);
                if is_dotted && !parent.is_empty() && !parent.ends_with('.') {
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
                let root = self.apis.module(&(self.lang.library_root)(specifier));
                let members = specifier.split('.').skip(1).filter(|_| is_dotted);
                Lib::named(members.fold(root, |api, name| self.apis.member(api, name)), span).into()
            }
        };
        if let Some(id) = module.as_obj().filter(|_| is_dotted) {
            self.modules.packages.entry(id).or_insert_with(|| (span.file, specifier.into()));
        }
        module
    }

    /// What `require` gives.
    pub fn require_module(&mut self, specifier: &str, span: Span) -> Value {
        let module = self.import_module(specifier, span);
        module.as_obj().and_then(|id| self.commonjs_exports(id)).unwrap_or(module)
    }

    pub fn commonjs_exports(&self, module: ObjId) -> Option<Value> {
        let ObjectKind::Module(file) = self.heap[module].kind else { return None };
        let code = self.program.module(file)?;
        let has_no_exports = code.exports.is_empty() && code.star_exports.is_empty();
        let scope = self.modules.loaded.get(&code.file).filter(|_| has_no_exports)?;
        let holder = self.heap.field(*scope, "%module")?.as_obj()?;
        self.heap.field(holder, "exports")
    }

    pub fn import(&mut self, import: &Import) -> Eval {
        let module = self.import_module(&import.specifier, import.span);
        for binding in &import.binds {
            match binding {
                Binding::Module(local) => {
                    let id = module.as_obj().filter(|_| self.lang.modules == Modules::Exports);
                    let value = id.and_then(|id| self.commonjs_exports(id));
                    self.define(local, value.unwrap_or_else(|| module.clone()));
                }
                Binding::Implicit if self.lang.modules == Modules::Attributes => {
                    let root = (self.lang.library_root)(&import.specifier);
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
                        let all = self.heap[*id].fields.clone().into_iter();
                        let public = all.filter(|(name, _)| !name.starts_with('_'));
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
        let value = match module.as_obj().filter(|id| self.heap.is_module(*id)) {
            Some(_) if self.lang.modules == Modules::Exports => None,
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

    /// The names that an import may bind. A library's package clause is not to be had, so
    /// its usual spellings are all bound.
    fn package_names(&self, package: &Value, specifier: &str) -> Vec<Name> {
        if let Some(ObjectKind::Module(file)) = package.as_obj().map(|id| &self.heap[id].kind) {
            return Vec::from_iter(self.program.module(*file).and_then(|it| it.package.clone()));
        }
        let root = (self.lang.library_root)(specifier);
        let last = root.rsplit('/').next().unwrap_or_default();
        let stem = last.split('.').next().unwrap_or_default();
        let bare = stem.trim_start_matches("go-").trim_end_matches("-go");
        let version = specifier.rsplit('/').next().unwrap_or_default();
        [bare.replace('-', ""), bare.replace('-', "_"), version.into()].map(Name::from).into()
    }
}
