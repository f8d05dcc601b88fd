//! Finds the libraries of which the target brings its own copy. A library is known by its name
//! and its models, which say nothing of a copy that the target's author could have changed.

use std::collections::{BTreeMap, BTreeSet};

use super::{Program, resolve};
use crate::gap::{Gap, Weight};
use crate::ir::Module;
use crate::lang::Resolution;
use crate::lang::Workspace;
use crate::lang::javascript::imports as javascript;
use crate::load::manifest::Ecosystem;
use crate::load::{View, paths};
use crate::source::FileId;

/// What package managers leave in a `node_modules` that they filled.
const INSTALLERS: [&str; 7] = [
    ".package-lock.json",
    ".modules.yaml",
    ".yarn-integrity",
    ".yarn-state.yml",
    ".bin",
    ".bun",
    ".deno",
];

pub struct Package {
    importer: FileId,
    folder: String,
    name: String,
    weight: Weight,
}

pub fn packages(view: &View, workspace: &Workspace, modules: &[&Module]) -> Vec<Package> {
    let mut found = Vec::new();
    for module in modules {
        let (from, ecosystem) = (view.folder_of(module.file), Ecosystem::of(module.language));
        let holders: Vec<String> = match ecosystem {
            Ecosystem::Npm => (view.layout.ancestors(from))
                .filter(|folder| view.has(folder, "node_modules"))
                .map(|folder| paths::child(&folder, "node_modules"))
                .collect(),
            _ => view.target.installed.iter().chain(view.target.archives.keys()).cloned().collect(),
        };
        for specifier in module.specifiers.iter().filter(|_| !holders.is_empty()) {
            let copy = match ecosystem {
                Ecosystem::Npm => of_npm(view, &holders, specifier),
                Ecosystem::PyPI => of_python(view, &holders, specifier),
                Ecosystem::Go => of_go(view, &holders, specifier),
            };
            if let Some((folder, name)) = copy
                && resolve(view, workspace, module, specifier) == Resolution::Library
            {
                // `go install` takes a module from the proxy, whatever it vendors.
                let weight = Weight::blocking_if(ecosystem != Ecosystem::Go, Weight::Open);
                let (folder, name) = (folder.clone(), name.to_owned());
                found.push(Package { importer: module.file, folder, name, weight });
            }
        }
    }
    found
}

type Copy<'a> = Option<(&'a String, &'a str)>;

fn of_npm<'a>(view: &View, holders: &'a [String], specifier: &'a str) -> Copy<'a> {
    let (name, _) = javascript::split_package(specifier);
    if javascript::is_relative(specifier) || javascript::is_built_in(name) {
        return None;
    }
    let has = |holder: &&String| {
        view.is_folder(&paths::child(holder, name)) || view.has(holder, &format!("{name}.js"))
    };
    let holder = holders.iter().find(has)?;
    let is_installed = view.target.on_disk
        && holders.iter().any(|holder| INSTALLERS.iter().any(|it| view.has(holder, it)))
        && !view.target.commits_package(&paths::child(holder, name));
    (!is_installed).then_some((holder, name))
}

fn of_python<'a>(view: &View, holders: &'a [String], specifier: &'a str) -> Copy<'a> {
    let top = specifier.split('.').next().filter(|top| !top.is_empty())?;
    let has = |folder: &str| view.has(folder, top) || view.has(folder, &format!("{top}.py"));
    let provides = |holder: &&String| {
        if let Some(modules) = view.target.archives.get(*holder) {
            return modules.contains(top);
        }
        if !view.has(holder, "pyvenv.cfg") && !view.has(holder, "conda-meta") {
            return has(holder);
        }
        let lib = paths::child(holder, "lib");
        let versions = view.folder_names(&lib).map(|it| format!("{lib}/{it}/site-packages"));
        !view.target.on_disk
            && versions.chain([format!("{holder}/Lib/site-packages")]).any(|it| has(&it))
    };
    Some((holders.iter().find(provides)?, top))
}

fn of_go<'a>(view: &View, holders: &'a [String], import: &'a str) -> Copy<'a> {
    let host = import.split('/').next().filter(|host| host.contains('.'))?;
    Some((holders.iter().find(|it| paths::name(it) == "vendor" && view.has(it, host))?, import))
}

impl Program<'_> {
    /// One gap for each folder or archive of packages from which the `loaded` files import.
    pub(super) fn shipped_packages(&self, loaded: &[FileId]) -> Vec<Gap> {
        let mut folders: BTreeMap<_, BTreeSet<&str>> = BTreeMap::new();
        for package in self.shipped.iter().filter(|it| loaded.binary_search(&it.importer).is_ok()) {
            folders.entry((&package.folder, package.weight)).or_default().insert(&package.name);
        }
        let gap = |((folder, weight), names): ((&String, Weight), BTreeSet<&str>)| {
            let more = match names.len() - 1 {
                0 => String::new(),
                count => format!(" (and {count} more packages)"),
            };
            let first = names.first().unwrap_or(&"");
            let reason = format!(
                "the server loads the target's own copy of `{first}`{more}, which was not read"
            );
            let remedy = "Delete this copy, and install the packages from their registry";
            Gap::new(folder, weight, reason, remedy)
        };
        folders.into_iter().map(gap).collect()
    }
}
