//! Scopes, modules and imports: the node that each name stands for.

use rustc_hash::FxHashMap;

use super::graph::{ModuleId, Node, Token};
use super::survey::Survey;
use crate::ir::{Binding, Import};
use crate::lang::{Modules, Resolution};
use crate::source::{FileId, Span};

pub type ScopeId = usize;

#[derive(Default)]
struct Scope<'p> {
    parent: Option<ScopeId>,
    variables: FxHashMap<&'p str, Node>,
    /// Imports of libraries whose names are worked out and not written.
    packages: FxHashMap<String, Node>,
    /// The modules of which every name is imported.
    stars: Option<Node>,
}

/// A file, or a package.
struct Module<'p> {
    file: FileId,
    scope: ScopeId,
    exports: FxHashMap<&'p str, &'p str>,
    /// What CommonJS exports, and `export *`.
    more: Node,
    /// How it was first imported, which is how its submodules are found.
    imported_as: Option<(FileId, String)>,
    members: FxHashMap<Option<&'p str>, Node>,
}

#[derive(Default)]
pub struct Names<'p> {
    scopes: Vec<Scope<'p>>,
    modules: Vec<Module<'p>>,
    by_file: FxHashMap<FileId, ModuleId>,
    namespaces: FxHashMap<(FileId, String), ModuleId>,
    globals: FxHashMap<&'p str, Node>,
}

impl Names<'_> {
    pub fn open(&mut self, parent: Option<ScopeId>) -> ScopeId {
        self.scopes.push(Scope { parent, ..Scope::default() });
        self.scopes.len() - 1
    }

    /// Where a file's declarations go: its own scope, or the package around the file's imports.
    pub fn top_level(&self, file_scope: ScopeId) -> ScopeId {
        self.scopes[file_scope].parent.unwrap_or(file_scope)
    }
}

impl<'p> Survey<'p> {
    pub fn declare(&mut self, scope: ScopeId, name: &'p str) -> Node {
        *self.names.scopes[scope].variables.entry(name).or_insert_with(|| self.graph.node())
    }

    pub fn look_up(&mut self, from: ScopeId, name: &'p str) -> Node {
        let (mut next, mut stars) = (Some(from), Vec::new());
        while let Some(scope) = next.map(|id| &self.names.scopes[id]) {
            if let Some(node) = scope.variables.get(name).or_else(|| scope.packages.get(name)) {
                return *node;
            }
            stars.extend(scope.stars);
            next = scope.parent;
        }
        let global = *self.names.globals.entry(name).or_insert_with(|| {
            let all = self.apis.module("global");
            self.graph.holding(Token::Library(self.apis.member(all, name), Node::CONSTANT))
        });
        let imported = stars.into_iter().map(|module| self.graph.load(module, Some(name)));
        let all = imported.chain([global]).collect();
        self.graph.union(all)
    }

    fn add_module(&mut self, file: FileId) -> ModuleId {
        let (scope, more) = (self.names.open(None), self.graph.node());
        let (exports, members) = Default::default();
        self.names.modules.push(Module { file, scope, exports, more, imported_as: None, members });
        self.names.modules.len() - 1
    }

    pub fn module_of(&mut self, file: FileId) -> ModuleId {
        if let Some(known) = self.names.by_file.get(&file) {
            return *known;
        }
        let id = self.add_module(file);
        let scope = self.names.modules[id].scope;
        let is_package = self.lang.modules == Modules::Packages;
        for file in if is_package { self.program.package_of(file) } else { vec![file] } {
            self.names.by_file.insert(file, id);
            let Some(code) = self.program.module(file) else { continue };
            super::syntax::declared_in(&code.body, &mut |name| _ = self.declare(scope, name));
            let exports = code.exports.iter().map(|(exported, local)| (&**exported, &**local));
            self.names.modules[id].exports.extend(exports);
            let scope = if is_package { self.names.open(Some(scope)) } else { scope };
            self.add_routine(None, Span { file, start: 0, end: 0 }, scope, None);
        }
        if self.lang.modules == Modules::Exports {
            let [exports, holder] = [(); 2].map(|()| self.new_object());
            self.graph.store(holder, Some("exports"), exports);
            self.graph.load_into(holder, Some("exports"), self.names.modules[id].more);
            for (name, value) in [("exports", exports), ("module", holder)] {
                let variable = self.declare(scope, name);
                self.graph.flow(value, variable);
            }
        }
        id
    }

    pub fn export_all(&mut self, file: FileId, specifier: &str) {
        let (module, other) = (self.module_of(file), self.import_module(file, specifier));
        self.graph.flow(other, self.names.modules[module].more);
    }

    pub fn import_module(&mut self, from: FileId, specifier: &str) -> Node {
        let module = match self.program.resolve(from, specifier) {
            Resolution::File(file) => self.module_of(file),
            Resolution::Package(files) if !files.is_empty() => self.module_of(files[0]),
            Resolution::Namespace => {
                let key = (from, specifier.to_owned());
                let known = self.names.namespaces.get(&key).copied();
                let module = known.unwrap_or_else(|| self.add_module(from));
                *self.names.namespaces.entry(key).or_insert(module)
            }
            Resolution::Package(_) | Resolution::Missing => return self.graph.node(),
            Resolution::Library => {
                let mut api = self.apis.module(&(self.lang.library_root)(specifier));
                if self.lang.modules == Modules::Attributes {
                    for name in specifier.split('.').skip(1) {
                        api = self.apis.member(api, name);
                    }
                }
                return self.graph.holding(Token::Library(api, Node::CONSTANT));
            }
        };
        let node = self.graph.holding(Token::Module(module));
        let module = &mut self.names.modules[module];
        if self.lang.modules == Modules::Attributes {
            module.imported_as.get_or_insert_with(|| (from, specifier.into()));
        } else if module.exports.is_empty() {
            self.graph.flow(module.more, node);
        }
        node
    }

    pub fn import(&mut self, scope: ScopeId, import: &'p Import) {
        let (file, specifier) = (import.span.file, &*import.specifier);
        let module = self.import_module(file, specifier);
        for binding in &import.binds {
            let (local, value) = match binding {
                Binding::Module(local) => (&**local, module),
                Binding::Member { member, local } => {
                    (&**local, self.graph.load(module, Some(member)))
                }
                Binding::Implicit if self.lang.modules == Modules::Attributes => {
                    let root = specifier.split('.').next().unwrap_or_default();
                    (root, self.import_module(file, root))
                }
                Binding::Implicit => {
                    let names = self.package_names(module, specifier).into_iter();
                    self.names.scopes[scope].packages.extend(names.map(|name| (name, module)));
                    continue;
                }
                Binding::All => {
                    let all =
                        self.names.scopes[scope].stars.get_or_insert_with(|| self.graph.node());
                    self.graph.flow(module, *all);
                    continue;
                }
            };
            let variable = self.declare(scope, local);
            self.graph.flow(value, variable);
        }
    }

    /// The name in a package's clause or, for a library, its usual spellings.
    fn package_names(&self, package: Node, specifier: &str) -> Vec<String> {
        if let [Token::Module(id), ..] = self.graph.tokens(package) {
            let code = self.program.module(self.names.modules[*id].file);
            return Vec::from_iter(code.and_then(|code| code.package.as_deref()).map(String::from));
        }
        let root = (self.lang.library_root)(specifier);
        let last = root.rsplit('/').next().and_then(|it| it.split('.').next()).unwrap_or_default();
        let bare = last.trim_start_matches("go-").trim_end_matches("-go");
        vec![bare.replace('-', ""), bare.replace('-', "_")]
    }

    /// With no name, all that the module declares.
    pub fn module_member(&mut self, id: ModuleId, name: Option<&'p str>) -> Node {
        if let Some(known) = self.names.modules[id].members.get(&name) {
            return *known;
        }
        let member = self.graph.node();
        self.names.modules[id].members.insert(name, member);
        let module = &self.names.modules[id];
        let scope = &self.names.scopes[module.scope];
        let has_exports = self.lang.modules == Modules::Exports;
        let locals: Vec<&str> = match name {
            Some(name) if has_exports => module.exports.get(name).copied().into_iter().collect(),
            Some(name) => vec![name],
            None if has_exports => module.exports.values().copied().collect(),
            None => scope.variables.keys().copied().collect(),
        };
        let variables: Vec<Node> =
            locals.iter().filter_map(|local| scope.variables.get(local)).copied().collect();
        variables.iter().for_each(|variable| self.graph.flow(*variable, member));
        if name.is_none() || variables.is_empty() {
            for other in scope.stars.iter().chain([&module.more]) {
                self.graph.load_into(*other, name, member);
            }
            if name == Some("default") {
                self.graph.flow(module.more, member);
            }
        }
        if let (Some(name), Some((from, parent))) = (name, module.imported_as.clone()) {
            let specifier =
                format!("{parent}{}{name}", if parent.ends_with('.') { "" } else { "." });
            let found = self.program.resolve(from, &specifier);
            if matches!(found, Resolution::File(_) | Resolution::Namespace) {
                let submodule = self.import_module(from, &specifier);
                self.graph.flow(submodule, member);
            }
        }
        member
    }
}
