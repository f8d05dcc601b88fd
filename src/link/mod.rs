//! Joins lowered modules into a program: which file an import names, and where execution starts.
//!
//! The resolvers only look at a [`View`]. While [`link_reusing`] runs, what they miss is read and they
//! are asked again; the program that it returns reads nothing from disk.

mod answers;
mod as_built;
mod dependencies;
mod entries;
mod gaps;
pub mod helper_scripts;
mod idle;
mod lowered;
mod own;
mod shipped;
mod stow;
#[cfg(test)]
mod tests;
pub mod triggers;
mod versions;

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use crate::ir::Module;
use crate::lang::go::imports as go;
use crate::lang::{self, Modules, Resolution, Workspace};
use crate::load::manifest::{Ecosystem, Manifest};
use crate::load::{Target, View, paths};
use crate::memo::Memo;
use crate::source::{FileId, Sources};
pub use answers::Answers;
pub use lowered::Lowered;
pub use own::{could_run, mentions_sdk, names_sdk};
pub use versions::Versions;

/// No file system has longer paths, and resolving takes time in the square of the length.
const MAX_SPECIFIER_BYTES: usize = 4096;

pub struct Program<'t> {
    pub target: &'t Target,
    pub sources: &'t Sources,
    modules: Arc<Lowered>,
    workspace: Arc<Workspace>,
    shipped: Vec<shipped::Package>,
    /// Imports lead to build output, and not to its source.
    as_built: bool,
    /// Some build output was passed over for its source.
    has_output: bool,
    own: Vec<FileId>,
    other: Vec<FileId>,
    entry_points: Vec<(FileId, Option<String>)>,
    /// The files of Go packages by folder, since each of them asks for all the others.
    packages: Memo<String, Vec<FileId>>,
    resolutions: Memo<(FileId, String), Resolution>,
    /// The manifest that starts the project of each folder.
    projects: Memo<(String, Ecosystem), Option<FileId>>,
    versions: Memo<(FileId, String), Option<Versions>>,
    /// The file that a command names.
    scripts: Memo<(FileId, String), Option<FileId>>,
    /// Each listed file, as its name and its folder.
    names: OnceLock<BTreeSet<(String, String)>>,
}

#[cfg(any(test, feature = "fuzzing"))]
pub fn link(target: &mut Target) -> Program<'_> {
    link_reusing(target, Lowered::default())
}

/// What has been lowered is not lowered again.
pub fn link_reusing(target: &mut Target, mut modules: Lowered) -> Program<'_> {
    let workspace = target.ask(Workspace::discover);
    let (mut own, mut other) = target.ask(|view| own::split(view, &workspace));
    let mut entry_points = target.ask(|view| entries::declared(view, &workspace));
    own.extend(entry_points.iter().map(|(file, _)| *file));

    let reached = lower_reachable(target, &workspace, &mut modules, own.clone(), false);
    // Real source can be named like a test or an example; being imported shows that it is not.
    own.extend(other.iter().filter(|file| {
        reached.contains(file) && !paths::is_vendored(&target.sources[**file].path)
    }));
    other.retain(|file| !own.contains(file));
    let mut all = reached.clone();
    // What is left out is lowered only on request, when it is too late to read what it imports.
    if own.is_empty() || !reached.iter().any(|it| own::mentions_sdk(&target.sources[*it])) {
        all.extend(lower_reachable(target, &workspace, &mut modules, other.clone(), false));
    }
    own.extend(reached.iter().filter(|file| dependencies::may_serve(&target.view(), **file)));
    let lowered: Vec<_> = all.iter().filter_map(|it| modules.get(*it)).collect();
    let shipped = target.ask(|view| shipped::packages(view, &workspace, &lowered));
    let output = target.ask(|view| as_built::passed_over(view, &workspace, &lowered));
    let has_output = !output.is_empty();
    lower_reachable(target, &workspace, &mut modules, output, true);
    reached.iter().for_each(|file| target.read_source_map(*file));
    target.read_project_files();

    modules.fit(target);
    for module in own.iter().filter_map(|it| modules.get(*it)) {
        entry_points.extend(entries::conventional(&target.sources, module));
    }
    let mut seen = BTreeSet::new();
    entry_points.retain(|entry| seen.insert(entry.clone()));
    let (own, other) = (own.into_iter().collect(), other.into_iter().collect());
    let (packages, resolutions, projects, versions) = Default::default();
    let sources = &target.sources;
    Program {
        target,
        sources,
        modules: modules.into(),
        workspace: workspace.into(),
        shipped,
        as_built: false,
        has_output,
        own,
        other,
        entry_points,
        packages,
        resolutions,
        projects,
        versions,
        scripts: Memo::default(),
        names: OnceLock::new(),
    }
}

/// Lowers the files and all that they import, a wave at a time, and returns them all.
fn lower_reachable(
    target: &mut Target,
    workspace: &Workspace,
    modules: &mut Lowered,
    mut reached: BTreeSet<FileId>,
    as_built: bool,
) -> BTreeSet<FileId> {
    let mut wave: Vec<FileId> = reached.iter().copied().collect();
    while !wave.is_empty() {
        modules.fit(target);
        modules.lower_all(target, &wave);
        let lowered: Vec<&Module> = wave.iter().filter_map(|it| modules.get(*it)).collect();
        let imported = target.ask(|view| {
            view.as_built.set(as_built);
            imports(view, workspace, &lowered)
        });
        wave = imported.into_iter().filter(|file| reached.insert(*file)).collect();
    }
    reached
}

/// The files that loading these modules brings in.
fn imports(view: &View, workspace: &Workspace, modules: &[&Module]) -> Vec<FileId> {
    let mut files = Vec::new();
    // The files of a Go package share their imports' meaning, and each has a long answer.
    let mut asked = BTreeSet::new();
    for module in modules {
        let system = lang::frontend(module.language).semantics.modules;
        let is_package = system == Modules::Packages;
        let mut is_new =
            |specifier| !is_package || asked.insert((view.folder_of(module.file), specifier));
        if is_package && !go::is_ignored(view, module.file) && is_new("") {
            files.extend(go::files_in(view, view.folder_of(module.file)));
        }
        for specifier in module.specifiers.iter().filter(|it| is_new(it)) {
            let resolution = resolve(view, workspace, module, specifier);
            files.extend(resolution.files());
            let is_local = !matches!(resolution, Resolution::Library | Resolution::Missing);
            if system == Modules::Attributes && is_local {
                // Importing `a.b.c` runs `a` and `a.b` first.
                for (end, _) in specifier.match_indices('.').filter(|(end, _)| *end > 0) {
                    files.extend(resolve(view, workspace, module, &specifier[..end]).files());
                }
            }
        }
    }
    files
}

fn resolve(view: &View, workspace: &Workspace, from: &Module, specifier: &str) -> Resolution {
    if specifier.len() > MAX_SPECIFIER_BYTES {
        return Resolution::Missing;
    }
    match (lang::frontend(from.language).resolve)(view, workspace, from, specifier) {
        Resolution::Library => {
            dependencies::resolve(view, from, specifier).unwrap_or(Resolution::Library)
        }
        own => own,
    }
}

impl Program<'_> {
    /// The file's IR, lowered on first use. `None` for a file that is not source code.
    pub fn module(&self, file: FileId) -> Option<&Module> {
        self.modules.lower(self.target, file)
    }

    /// Lowers many files at once, in parallel.
    pub fn lower_all(&self, files: &[FileId]) {
        self.modules.lower_all(self.target, files);
    }

    pub fn into_lowered(self) -> Lowered {
        Arc::into_inner(self.modules).unwrap_or_default()
    }

    /// Works for any specifier, a computed one too. Python's may start with dots.
    pub fn resolve(&self, from: FileId, specifier: &str) -> Resolution {
        let host = triggers::inline_host(from, &self.sources[from]);
        let Some(module) = self.module(from).or(host.as_ref()) else { return Resolution::Library };
        let find = || {
            let view = self.target.view();
            view.as_built.set(self.as_built);
            resolve(&view, &self.workspace, module, specifier)
        };
        self.sources.unwatched(|| self.resolutions.get((from, specifier.to_owned()), find))
    }

    /// The target's own source files, sorted: no tests, examples, vendored code, or build output
    /// whose source is present, unless an entry point names them or own code imports them.
    pub fn own_files(&self) -> &[FileId] {
        &self.own
    }

    /// The target's remaining source files, sorted: where to look if own code holds no server.
    pub fn other_files(&self) -> &[FileId] {
        &self.other
    }

    /// Where manifests say that execution starts, with the function to call if they name one.
    pub fn entry_points(&self) -> &[(FileId, Option<String>)] {
        &self.entry_points
    }

    /// The files whose names start so, read or not, each as its name and its folder.
    pub fn files_starting<'a>(
        &'a self,
        start: &'a str,
    ) -> impl Iterator<Item = (&'a str, &'a str)> {
        let all = || self.target.listed_files().map(|(folder, name)| (name.into(), folder.into()));
        let from =
            self.names.get_or_init(|| all().collect()).range((start.into(), String::new())..);
        let from = from.map(|(name, folder)| (name.as_str(), folder.as_str()));
        from.take_while(move |(name, _)| name.starts_with(start))
    }

    /// The files of the Go package that a file belongs to.
    pub fn package_of(&self, file: FileId) -> Vec<FileId> {
        let view = self.target.view();
        if go::is_ignored(&view, file) {
            return vec![file];
        }
        let folder = view.folder_of(file);
        let mut files = self.packages.get(folder.to_owned(), || go::files_in(&view, folder));
        if let Err(place) = files.binary_search(&file) {
            files.insert(place, file);
        }
        files
    }

    /// The folder of the nearest manifest, which tells one project of a repository from another.
    /// It is empty for the target itself.
    pub fn project_of(&self, file: FileId) -> &str {
        self.sources.unwatched(|| self.nearest_project(file))
    }

    fn nearest_project(&self, file: FileId) -> &str {
        let view = self.target.view();
        let ecosystem = self.sources[file].language.map(Ecosystem::of).unwrap_or_default();
        let start = view.folder_of(file);
        let nearest = self.projects.get((start.to_owned(), ecosystem), || {
            let mut manifests = view.manifests_above(start, ecosystem);
            // A `package.json` that only sets the module type does not start a project.
            manifests.find(|it| it.name.is_some() || !it.dependencies.is_empty()).map(|it| it.file)
        });
        let folder = nearest.map_or("", |manifest| view.folder_of(manifest));
        if folder.ends_with(".dist-info") { paths::folder(folder) } else { folder }
    }

    /// The nearest manifest that names the package that a source file belongs to.
    /// Code of a dependency counts for the package of the target that is written in its language.
    pub fn manifest_of(&self, file: FileId) -> Option<Arc<Manifest>> {
        let ecosystem = |file: FileId| self.sources[file].language.map(Ecosystem::of);
        let mut own = self.entry_points.iter().map(|(file, _)| file).chain(&self.own).copied();
        let file = match self.dependency_of(file) {
            Some(_) => own.find(|it| ecosystem(*it) == ecosystem(file))?,
            None => file,
        };
        let (view, ecosystem) = (self.target.view(), Ecosystem::of(self.sources[file].language?));
        view.manifests_above(view.folder_of(file), ecosystem).find(|it| it.name.is_some())
    }

    /// The versions of a dependency that the project of this file can be installed with.
    pub fn version_of(&self, file: FileId, package: &str) -> Option<Versions> {
        let find = || versions::of(&self.target.view(), file, package);
        self.sources.unwatched(|| self.versions.get((file, package.to_owned()), find))
    }
}
