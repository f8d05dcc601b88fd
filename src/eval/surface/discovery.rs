//! Runs the program from its entry points, then sweeps up the registrations that this missed.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::import_graph::Imports;
use super::sites::{Site, can_change, find_sites, holds_call};
use crate::eval::domain::{Args, Closure, Element, PathFacts, Value};
use crate::eval::library::Family;
use crate::eval::limits;
use crate::eval::machine::Machine;
use crate::ir::{Function, Name, Stmt};
use crate::source::{FileId, Span};

const WIRE_METHODS: [&str; 6] =
    ["tools/call", "tools/list", "resources/list", "resources/read", "prompts/list", "prompts/get"];

impl Machine<'_> {
    pub fn discover(&mut self, files: &[FileId]) {
        let imports = self.imports_among(files);
        let mut names: Vec<&str> = self
            .models
            .iter()
            .filter(|model| {
                model.server.is_some() || model.register.is_some() || model.handles.is_some()
            })
            .filter(|model| imports.may_use(model, self.family))
            .flat_map(|model| model.api.names())
            .collect();
        names.sort_unstable();
        names.dedup();
        let projects: FxHashSet<&str> =
            imports.with_sdk.iter().map(|file| self.program.project_of(*file)).collect();
        let users = imports.reaching(imports.with_sdk.iter().copied());
        let candidates: Vec<FileId> = files
            .iter()
            .copied()
            .filter(|file| {
                users.contains(file)
                    || projects.contains(self.program.project_of(*file))
                    || projects.is_empty() && self.names_protocol(*file)
            })
            .collect();
        self.registry.imports = imports.clone();
        self.registry.imports.near_sdk = users;
        let mut sites = self.watch(&candidates, &names);
        let wire_sites = self.watch(files, &WIRE_METHODS);
        self.registry.sites.retain(|span, _| wire_sites.iter().all(|site| site.span != *span));
        let loops = wire_sites.iter().filter(|site| !site.is_table);
        let site_files: Vec<FileId> =
            sites.iter().chain(loops).map(|site| site.span.file).collect();
        self.registry.imports.near_sites = imports.reaching(site_files.iter().copied());
        let relevant = imports.reaching(site_files.iter().chain(&imports.with_sdk).copied());

        for (file, function) in self
            .program
            .entry_points()
            .iter()
            .filter(|(file, _)| files.binary_search(file).is_ok() && relevant.contains(file))
        {
            self.run_entry(*file, function.as_deref());
        }
        let mut pending = self.files_with_unreached(&sites, &imports);
        for &root in files.iter().filter(|file| !imports.importers.contains_key(file)) {
            if pending.contains(&root) && !self.modules.loaded.contains_key(&root) {
                self.run_entry(root, None);
                pending = self.files_with_unreached(&sites, &imports);
            }
        }

        self.registry.is_sweeping = true;
        self.call_exported_factories(&sites, &imports);
        sites.sort_by_key(|site| !self.is_constructor_name(&site.name));
        for _ in 0..limits::CALLER_ROUNDS {
            let wrappers = self.sweep(&sites);
            if wrappers.is_empty() {
                break;
            }
            sites =
                self.watch(&candidates, &wrappers.iter().map(|name| &**name).collect::<Vec<_>>());
        }
        self.registry.is_sweeping = false;
        self.register_declared(files);
        self.find_hand_written(&wire_sites, &imports);
    }

    /// A bundle has no import of the SDK, but still holds the protocol's words.
    fn names_protocol(&self, file: FileId) -> bool {
        self.program.sources[file].text.contains(WIRE_METHODS[0])
    }

    fn is_constructor_name(&self, name: &str) -> bool {
        self.models
            .iter()
            .any(|model| model.server.is_some() && model.api.names().any(|own| own == name))
    }

    /// Finds the sites of these names, and starts to note which are reached.
    pub fn watch(&mut self, files: &[FileId], names: &[&str]) -> Vec<Site> {
        let mentions = |file: &&FileId| {
            names.iter().any(|name| self.program.sources[**file].text.contains(name))
        };
        let modules = files.iter().filter(mentions).filter_map(|file| self.program.module(*file));
        let sites: Vec<Site> =
            modules.flat_map(|module| find_sites(module, &|name| names.contains(&name))).collect();
        for site in &sites {
            self.registry.sites.entry(site.span).or_insert(false);
        }
        sites
    }

    fn is_reached(&self, site: &Site) -> bool {
        self.registry.sites.get(&site.span) == Some(&true)
    }

    fn files_with_unreached(&self, sites: &[Site], imports: &Imports) -> FxHashSet<FileId> {
        imports
            .reaching(sites.iter().filter(|site| !self.is_reached(site)).map(|site| site.span.file))
    }

    pub(super) fn run_entry(&mut self, file: FileId, function: Option<&str>) {
        self.modules.main = Some(file);
        let span = Span { file, start: 0, end: 0 };
        self.start_up(limits::ENTRY_STEPS, true, |machine| {
            let module = machine.load(file);
            if let Some(name) = function.or(machine.is(Family::Go).then_some("main")) {
                let main = name
                    .split('.')
                    .try_fold(module, |owner, name| machine.member(&owner, name, span));
                if let Some(main) = main.ok().filter(Value::is_callable) {
                    machine.call_with_options(&main, &Value::Nil, span);
                }
            }
        });
        self.run_deferred();
    }

    /// A package can export a function that builds its server, for a host to call.
    fn call_exported_factories(&mut self, sites: &[Site], imports: &Imports) {
        let mut roots: Vec<FileId> = self
            .files_with_unreached(sites, imports)
            .into_iter()
            .filter(|file| {
                !imports.importers.contains_key(file) && self.modules.loaded.contains_key(file)
            })
            .collect();
        roots.sort_unstable();
        for file in
            roots.into_iter().filter(|_| self.family == Family::JavaScript).collect::<Vec<_>>()
        {
            let module = self.load(file);
            for name in self.export_names(file).into_iter().take(limits::EXPORTED_FACTORIES) {
                let span = Span { file, start: 0, end: 0 };
                let mut exported = None;
                self.start_up(limits::GLANCE_STEPS, false, |machine| {
                    exported = machine.member(&module, &name, span).ok()
                });
                let is_factory = |function: &Closure| {
                    function.code.params.len() <= 1
                        && self
                            .files_with_unreached(sites, imports)
                            .contains(&function.code.span.file)
                };
                if let Some(Value::Func(function)) = exported
                    .filter(|value| matches!(value, Value::Func(function) if is_factory(function)))
                {
                    self.enter_unprepared(Closure::clone(&function), span);
                }
            }
        }
    }

    /// Enters the function around each site that is still unreached. Returns the names of those
    /// that turn out to register what their callers pass in.
    pub fn sweep(&mut self, sites: &[Site]) -> Vec<Name> {
        let mut wrappers = Vec::new();
        let mut entered = FxHashSet::default();
        for site in sites {
            if !self.modules.loaded.contains_key(&site.span.file) {
                self.start_up(limits::ENTRY_STEPS, false, |machine| {
                    drop(machine.load(site.span.file))
                });
                self.run_deferred();
            }
            if site.functions.is_empty()
                && !self.is_reached(site)
                && !self.is_constructor_name(&site.name)
            {
                self.force_statement(site.span);
            }
            for function in &site.functions {
                let key = Arc::as_ptr(function);
                let is_unresolved =
                    self.registry.unresolved.iter().any(|(_, span)| *span == site.span);
                if self.is_reached(site) && !is_unresolved || !entered.insert(key) {
                    continue;
                }
                let Some(closure) = self.closure_of(key) else { continue };
                let before = self.registry.unresolved.len();
                self.enter_unprepared(closure, site.span);
                if self.registry.unresolved.len() > before {
                    wrappers.extend(
                        function
                            .name
                            .clone()
                            .filter(|name| name.len() > 3 && !wrappers.contains(name)),
                    );
                }
            }
        }
        wrappers
    }

    /// Runs the `if` around a registration of a module's own code whatever its condition gives,
    /// since a callback that was not followed may change that.
    fn force_statement(&mut self, site: Span) {
        let (Some(module), Some(&scope)) =
            (self.program.module(site.file), self.modules.loaded.get(&site.file))
        else {
            return;
        };
        let is_around = |statement: &&Stmt| {
            matches!(statement, Stmt::If { arms, .. } if arms.iter().all(|(test, _)| can_change(test)))
                && holds_call(statement, site)
        };
        let Some(statement) = module.body.iter().find(is_around) else { return };
        self.start_up(limits::CALLBACK_STEPS, false, |machine| {
            machine.forced_depth = Some(0);
            let _ = machine.in_scope(scope, |machine| machine.statement(statement));
            machine.forced_depth = None;
        });
    }

    /// A function's latest closure, as a method of an instance if it is one.
    pub(super) fn closure_of(&mut self, code: *const Function) -> Option<Closure> {
        let closure = self.registry.closures.get(&code)?.clone();
        let is_it = |value: &Value| matches!(value, Value::Func(method) if Arc::as_ptr(&method.code) == code);
        let owner = self
            .classes
            .all
            .iter()
            .copied()
            .rfind(|class| self.heap[*class].fields.values().any(is_it));
        let Some(owner) = owner else { return Some(closure) };
        let method = self.heap[owner].fields.values().find(|value| is_it(value))?.clone();
        let mut bound = None;
        self.start_up(limits::CALLBACK_STEPS, false, |machine| {
            let this = machine.example_of(owner, closure.code.span);
            bound = machine.bound(&method, &this, closure.code.span).ok();
        });
        if let Some(Value::Func(bound)) = bound { Some(Closure::clone(&bound)) } else { None }
    }

    fn enter_unprepared(&mut self, closure: Closure, span: Span) {
        let unknowns = Args {
            positional: vec![Element::many(Value::unknown())],
            more_named: Some(Value::unknown()),
            ..Args::default()
        };
        self.start_up(limits::ENTRY_STEPS, false, |machine| {
            machine.forced_depth = Some(1);
            let _ = machine.call(&closure.into(), unknowns, span);
            machine.forced_depth = None;
        });
        self.run_deferred();
    }

    /// One piece of start-up under its own budget. Its effects count as start-up's if it is an
    /// entry point or makes a server; other callbacks may never run.
    pub(super) fn start_up(&mut self, steps: u64, is_entry: bool, run: impl FnOnce(&mut Self)) {
        let known = self.registry.servers.len();
        self.facts = PathFacts::default();
        let is_late = self.set_up.is_long()
            && !self.registry.is_sweeping
            && self.registry.servers.iter().any(|it| it.is_constructed);
        let exhausted = self.registry.exhausted.len();
        let late_steps = if is_entry { limits::LATE_STEPS * 2 } else { limits::LATE_STEPS };
        let granted = if is_late { steps.min(late_steps) } else { steps };
        self.budget.held_back = (steps - granted).min(self.budget.total / 4);
        let held_back = self.budget.held_back;
        self.budgeted(granted, run);
        let gained = held_back - std::mem::take(&mut self.budget.held_back);
        self.budget.total =
            self.budget.total.saturating_sub(gained.saturating_sub(self.budget.steps));
        if is_late && self.registry.servers.len() == known {
            self.modules.partial.extend(self.registry.exhausted.drain(exhausted..));
        }
        let effects = std::mem::take(&mut self.observed.effects);
        if is_entry || self.registry.servers.len() > known {
            self.registry.startup.push((self.modules.main, effects));
        }
    }
}
