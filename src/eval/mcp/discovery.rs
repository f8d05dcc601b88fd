//! Runs the program from its entry points, then sweeps up the registrations that this missed.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::import_graph::Imports;
use super::registration::adds_to_surface;
use super::sites::{Site, can_change, find_sites, holds_call};
use super::{callbacks, declared, folders, hand_written, import_graph, relays, subclasses};
use crate::eval::domain::{Args, Closure, ObjId, Value};
use crate::eval::interp::Omissions;
use crate::eval::limits;
use crate::eval::rooms::Cx;
use crate::ir::{Function, Name, Stmt};
use crate::lang::Modules;
use crate::source::{FileId, Span};

pub const WIRE_METHODS: [&str; 6] =
    ["tools/call", "tools/list", "resources/list", "resources/read", "prompts/list", "prompts/get"];

/// Gives the sites that the entry points came to. Those that they came to with every setting open
/// are `startable`: if one is not reached now, the launch turns it off, and it is not swept up.
pub fn discover(
    cx: &mut Cx,
    files: &[FileId],
    startable: Option<&BTreeSet<Span>>,
) -> BTreeSet<Span> {
    let (first, imports) = (cx.heap().next_id(), import_graph::imports_among(cx, files));
    let used =
        cx.models().iter().filter(|it| adds_to_surface(it) && imports.may_use(it, cx.lang()));
    let mut names: Vec<&str> = used.flat_map(|model| model.api.names()).collect();
    names.sort_unstable();
    names.dedup();
    let projects: FxHashSet<&str> =
        imports.with_sdk.iter().map(|file| cx.program().project_of(*file)).collect();
    let users = imports.reaching(imports.with_sdk.iter().copied());
    let is_candidate = |file: &FileId| {
        users.contains(file)
            || cx.program().dependency_of(*file).is_some()
            || projects.contains(cx.program().project_of(*file))
            || projects.is_empty() && names_protocol(cx, *file)
    };
    let candidates: Vec<FileId> = files.iter().copied().filter(is_candidate).collect();
    cx.host.registry.imports = imports.clone();
    cx.host.registry.imports.near_sdk = users;
    let mut sites = watch(cx, &candidates, &names);
    if !sites.iter().any(|site| is_constructor_name(cx, &site.name))
        && relays::names_both_ends(cx, &candidates)
    {
        cx.skim_bundles();
    }
    let mut wire_sites = watch(cx, files, &WIRE_METHODS);
    cx.stop_watching(|call| wire_sites.iter().any(|site| site.span == call));
    let loops = wire_sites.iter().filter(|site| !site.is_table);
    let site_files: Vec<FileId> = sites.iter().chain(loops).map(|site| site.span.file).collect();
    cx.host.registry.imports.near_sites = imports.reaching(site_files.iter().copied());
    let relevant = imports.reaching(site_files.iter().chain(&imports.with_sdk).copied());

    for (file, function) in cx.program().entry_points() {
        if files.binary_search(file).is_ok() && relevant.contains(file) {
            run_entry(cx, *file, function.as_deref());
        }
    }
    let mut pending = files_with_unreached(cx, &sites, &imports);
    for &root in files.iter().filter(|file| !imports.importers.contains_key(file)) {
        if pending.contains(&root) && !cx.loaded_modules().contains_key(&root) {
            run_entry(cx, root, None);
            pending = files_with_unreached(cx, &sites, &imports);
        }
    }

    let reached = sites.iter().filter(|site| is_reached(cx, site));
    let mut started: BTreeSet<Span> = reached.map(|site| site.span).collect();
    let is_off =
        |site: &Site| !is_reached(cx, site) && startable.is_some_and(|it| it.contains(&site.span));
    // Of a dependency that was seen to register, the rest is what this server does not use.
    let package_of = |site: &Site| cx.program().dependency_of(site.span.file);
    let used = sites.iter().filter(|it| is_reached(cx, it) && !is_constructor_name(cx, &it.name));
    let used: FxHashSet<usize> = used.filter_map(package_of).collect();
    let is_unused =
        |it: &Site| !is_reached(cx, it) && package_of(it).is_some_and(|it| used.contains(&it));
    let is_idle = |it: &Site| subclasses::is_idle_in_override(it, &sites, |it| is_reached(cx, it));
    let off = sites.iter().filter(|it| is_off(it) || is_unused(it) || is_idle(it));
    let off: FxHashSet<Span> = off.map(|it| it.span).collect();
    wire_sites.retain(|site| package_of(site).is_none_or(|it| !used.contains(&it)));
    sites.retain(|site| !off.contains(&site.span));
    cx.stop_watching(|call| off.contains(&call));

    cx.set_sweeping(true);
    call_exported_factories(cx, &sites, &imports);
    sites.sort_by_key(|site| !is_constructor_name(cx, &site.name));
    for round in 0..limits::CALLER_ROUNDS {
        let known = distinct_items(cx);
        let wrappers = sweep(cx, &sites);
        // Such a caller only repeats start-up, and would do so without the settings of a launch.
        if round > 0 && distinct_items(cx) == known {
            started.extend(sites.iter().map(|site| site.span));
        }
        if wrappers.is_empty() {
            break;
        }
        sites = watch(cx, &candidates, &wrappers.iter().map(|name| &**name).collect::<Vec<_>>());
        sites.retain(|site| startable.is_none_or(|it| !it.contains(&site.span)));
    }
    relays::sweep_connections(cx, &candidates);
    cx.set_sweeping(false);
    declared::register_declared(cx, files);
    folders::register_folders(cx, files);
    hand_written::find_hand_written(cx, &wire_sites, &imports, first);
    started
}

fn distinct_items(cx: &Cx) -> usize {
    let entries = cx.host.registry.servers.iter().flat_map(|it| &it.entries);
    entries.map(|it| (it.item.kind, &it.item.name)).collect::<FxHashSet<_>>().len()
}

/// A bundle has no import of the SDK, but still holds the protocol's words.
fn names_protocol(cx: &Cx, file: FileId) -> bool {
    cx.program().sources[file].text.contains(WIRE_METHODS[0])
}

fn is_constructor_name(cx: &Cx, name: &str) -> bool {
    cx.models().iter().any(|it| it.server.is_some() && it.api.names().any(|own| own == name))
}

/// Finds the sites of these names, and starts to note which are reached.
pub fn watch(cx: &mut Cx, files: &[FileId], names: &[&str]) -> Vec<Site> {
    let mentions =
        |file: &&FileId| names.iter().any(|name| cx.program().sources[**file].text.contains(name));
    let modules = files.iter().filter(mentions).filter_map(|file| cx.program().module(*file));
    let sites: Vec<Site> =
        modules.flat_map(|module| find_sites(module, &|name| names.contains(&name))).collect();
    for site in &sites {
        cx.watch_call(site.span);
    }
    sites
}

fn is_reached(cx: &Cx, site: &Site) -> bool {
    cx.watched_calls().get(&site.span) == Some(&true)
}

fn files_with_unreached(cx: &Cx, sites: &[Site], imports: &Imports) -> FxHashSet<FileId> {
    imports.reaching(sites.iter().filter(|site| !is_reached(cx, site)).map(|site| site.span.file))
}

pub fn load(cx: &mut Cx, file: FileId) {
    start_up(cx, limits::ENTRY_STEPS, false, |cx| drop(cx.load(file)));
}

pub fn run_entry(cx: &mut Cx, file: FileId, function: Option<&str>) {
    cx.set_main_file(file);
    let span = Span { file, start: 0, end: 0 };
    start_up(cx, limits::ENTRY_STEPS, true, |cx| {
        let module = cx.load(file);
        if let Some(name) = function.or(cx.lang().entry_function) {
            let main =
                name.split('.').try_fold(module, |owner, name| cx.member(&owner, name, span));
            if let Some(main) = main.ok().filter(Value::is_callable) {
                callbacks::call_with_options(cx, &main, &Value::Nil, span);
            }
        }
    });
    callbacks::run_deferred(cx);
}

/// A package can export a function that builds its server, for a host to call.
fn call_exported_factories(cx: &mut Cx, sites: &[Site], imports: &Imports) {
    if cx.lang().modules != Modules::Exports {
        return;
    }
    let mut roots = Vec::from_iter(files_with_unreached(cx, sites, imports));
    roots.retain(|it| !imports.importers.contains_key(it) && cx.loaded_modules().contains_key(it));
    roots.sort_unstable();
    for file in roots {
        let module = cx.load(file);
        for name in cx.export_names(file).into_iter().take(limits::EXPORTED_FACTORIES) {
            let span = Span { file, start: 0, end: 0 };
            let mut exported = None;
            start_up(cx, limits::GLANCE_STEPS, false, |cx| {
                exported = cx.member(&module, &name, span).ok()
            });
            if let Some(Value::Func(function)) = exported
                && function.code.params.len() <= 1
                && !is_served_bundle(cx, function.code.span.file)
                && files_with_unreached(cx, sites, imports).contains(&function.code.span.file)
            {
                enter_unprepared(cx, Closure::clone(&function), span);
            }
        }
    }
}

/// Every export of a bundle shares a file with its unreached sites, which are left to the sweep.
fn is_served_bundle(cx: &Cx, file: FileId) -> bool {
    let mut entries = cx.host.registry.servers.iter().flat_map(|it| &it.entries);
    cx.program().sources[file].text.len() > limits::LARGE_FILE
        && entries.any(|it| it.item.span.file == file)
}

/// Enters the function around each site that is still unreached. Returns the names of those
/// that turn out to register what their callers pass in.
pub fn sweep(cx: &mut Cx, sites: &[Site]) -> Vec<Name> {
    let mut wrappers = Vec::new();
    let mut entered = FxHashSet::default();
    for site in sites {
        if !cx.loaded_modules().contains_key(&site.span.file) {
            load(cx, site.span.file);
            callbacks::run_deferred(cx);
        }
        let is_at_top = site.functions.is_empty();
        if is_at_top && !is_reached(cx, site) && !is_constructor_name(cx, &site.name) {
            force_statement(cx, site.span);
        }
        for function in &site.functions {
            let key = Arc::as_ptr(function);
            let is_unresolved =
                cx.host.registry.unresolved.iter().any(|(_, span)| *span == site.span);
            if is_reached(cx, site) && !is_unresolved || !entered.insert(key) {
                continue;
            }
            let Some(closure) = closure_of(cx, key) else { continue };
            let before = cx.host.registry.unresolved.len();
            enter_unprepared(cx, closure, site.span);
            if cx.host.registry.unresolved.len() > before {
                let name = function.name.clone();
                wrappers.extend(name.filter(|name| name.len() > 3 && !wrappers.contains(name)));
            }
        }
    }
    wrappers
}

/// Runs the `if` around a registration of a module's own code whatever its condition gives,
/// since a callback that was not followed may change that.
fn force_statement(cx: &mut Cx, site: Span) {
    let Some(module) = cx.program().module(site.file) else { return };
    let Some(&scope) = cx.loaded_modules().get(&site.file) else { return };
    let is_around = |statement: &&Stmt| {
        matches!(statement, Stmt::If { arms, .. } if arms.iter().all(|(test, _)| can_change(test)))
            && holds_call(statement, site)
    };
    let Some(statement) = module.body.iter().find(is_around) else { return };
    start_up(cx, limits::CALLBACK_STEPS, false, |cx| {
        cx.forcing_branches(0, |cx| drop(cx.in_scope(scope, |cx| cx.statement(statement))));
    });
}

/// A function's latest closure, as a method of an instance if it is one.
pub fn closure_of(cx: &mut Cx, code: *const Function) -> Option<Closure> {
    let closure = cx.latest_closure(code)?.clone();
    let is_it =
        |value: &Value| matches!(value, Value::Func(method) if Arc::as_ptr(&method.code) == code);
    let in_class = |&class: &ObjId| {
        Some((class, cx.heap()[class].fields.values().find(|it| is_it(it))?.clone()))
    };
    let Some((owner, method)) = cx.classes().all.iter().rev().find_map(in_class) else {
        return Some(closure);
    };
    let mut bound = None;
    start_up(cx, limits::CALLBACK_STEPS, false, |cx| {
        let this = cx.example_of(owner, closure.code.span);
        bound = cx.bound(&method, &this, closure.code.span).ok();
    });
    if let Some(Value::Func(bound)) = bound { Some(Closure::clone(&bound)) } else { None }
}

fn enter_unprepared(cx: &mut Cx, closure: Closure, span: Span) {
    let unknowns = Args { more_named: Some(Value::unknown()), ..Args::all(Value::unknown()) };
    start_up(cx, limits::ENTRY_STEPS, false, |cx| {
        cx.forcing_branches(1, |cx| drop(cx.call(&closure.into(), unknowns, span)));
    });
    callbacks::run_deferred(cx);
}

/// One piece of start-up under its own budget. Its effects count as start-up's if it is an
/// entry point or makes a server; other callbacks may never run.
pub fn start_up<'p>(cx: &mut Cx<'p>, steps: u64, is_entry: bool, run: impl FnOnce(&mut Cx<'p>)) {
    let known = cx.host.registry.servers.len();
    let is_late = cx.has_long_set_up()
        && !cx.is_sweeping()
        && cx.host.registry.servers.iter().any(|it| it.is_constructed);
    let exhausted = cx.omissions().cuts.len();
    let late_steps = if is_entry { limits::LATE_STEPS * 2 } else { limits::LATE_STEPS };
    let granted = if is_late { steps.min(late_steps) } else { steps };
    let effects = cx.set_up(granted, steps - granted, run);
    if is_late && cx.host.registry.servers.len() == known {
        let Omissions { cuts, partial, .. } = cx.omissions_mut();
        partial.extend(cuts.drain(exhausted..));
    }

    if is_entry || cx.host.registry.servers.len() > known {
        cx.host.registry.startup.push((cx.main_file(), effects));
    }
}
