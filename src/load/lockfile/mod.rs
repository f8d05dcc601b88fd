//! Reads every lockfile into one graph of exact versions.

mod npm;
pub(super) mod outline;
mod pnpm;
mod python;
mod tarball;
#[cfg(test)]
mod tests;
mod yarn;

use indexmap::IndexSet;
use nodejs_semver::{Range, Version};
use rustc_hash::FxHashMap;

use super::manifest::{self, Dependency, Ecosystem};
use super::{View, has_word, paths};
use crate::source::{FileId, SourceFile};

/// In the order in which the package managers prefer them.
const NPM: &str = "npm-shrinkwrap.json package-lock.json pnpm-lock.yaml yarn.lock bun.lock";
const PYPI: &str = "uv.lock poetry.lock pdm.lock Pipfile.lock pylock.toml";

/// The error says why the file was not understood.
pub type Parsed = Result<Lock, String>;

#[derive(Debug, Default)]
pub struct Lock {
    pub packages: Vec<Locked>,
    /// What the file itself lists as direct dependencies, and whether for development only.
    roots: Vec<(usize, bool)>,
    /// Packages by the ways in which a manifest can name them: see [`Lock::direct`].
    by_request: FxHashMap<String, usize>,
    /// An install replaces a version that the manifest does not allow, as npm's does.
    yields_to_manifest: bool,
    /// A requirements file that no tool resolved, and so need not list indirect packages.
    pub is_handwritten: bool,
    /// The files that a requirements file includes.
    pub includes: Vec<String>,
    /// The addresses of the registries that it names for all of its packages.
    pub indexes: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Locked {
    pub name: String,
    pub version: String,
    pub origin: Origin,
    pub index: Index,
    /// Text that is found at its entry in the file.
    pub marker: String,
    /// `None` when the format does not say.
    dev: Option<bool>,
    needs: Vec<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    #[default]
    Registry,
    /// A folder or file of the project.
    Local,
    /// A git repository or a URL, so advisories about the name need not apply.
    Elsewhere,
}

/// Which registry a package comes from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Index {
    /// The installer's configuration decides.
    #[default]
    Unstated,
    Public,
    /// With its address.
    At(String),
}

impl Origin {
    /// From a requirement, or from the version or range of a JavaScript lockfile.
    pub fn of(reference: &str) -> Self {
        match reference.split_once(':') {
            Some(("file" | "@ file" | "link" | "portal" | "workspace" | "root", _)) => Self::Local,
            None if reference.starts_with('.') => Self::Local,
            None if !reference.contains('/') => Self::Registry,
            _ => Self::Elsewhere,
        }
    }
}

impl Lock {
    /// The package that a dependency resolves to, for a project in a folder below the lockfile.
    pub fn direct(&self, project: &str, dependency: &Dependency) -> Option<usize> {
        self.entry(project, dependency).filter(|at| !self.is_stale(*at, dependency))
    }

    /// The package that is locked for a dependency, but that an install would replace.
    pub fn stale(&self, project: &str, dependency: &Dependency) -> Option<usize> {
        self.entry(project, dependency).filter(|at| self.is_stale(*at, dependency))
    }

    fn is_stale(&self, index: usize, Dependency { requirement, .. }: &Dependency) -> bool {
        let package = &self.packages[index];
        let is_refused = || {
            let range = Range::parse(requirement).ok().zip(Version::parse(&package.version).ok());
            range.is_some_and(|(range, version)| !range.satisfies_with_prerelease(&version, true))
        };
        self.yields_to_manifest
            && package.origin == Origin::Registry
            && (Origin::of(requirement), requirement.is_empty()) == (Origin::Registry, false)
            && is_refused()
    }

    fn entry(&self, project: &str, dependency: &Dependency) -> Option<usize> {
        let Dependency { name, requirement, .. } = dependency;
        let requests = [
            request_from(project, name),
            format!("{name}@{requirement}"),
            format!("{name}@npm:{requirement}"),
            name.clone(),
        ];
        requests.iter().find_map(|request| self.by_request.get(request).copied())
    }

    /// The packages that these direct dependencies install, each with whether it is for
    /// development only. With `whole`, so is every other package in the file.
    pub fn installed(&self, direct: &[(usize, bool)], whole: bool) -> Vec<(&Locked, bool)> {
        let reach = |dev: bool| {
            let roots = direct.iter().chain(self.roots.iter().filter(|_| whole));
            let mut pending: Vec<usize> = roots.filter(|it| it.1 == dev).map(|it| it.0).collect();
            let mut reached = vec![false; self.packages.len()];
            while let Some(index) = pending.pop() {
                if !std::mem::replace(&mut reached[index], true) {
                    pending.extend(&self.packages[index].needs);
                }
            }
            reached
        };
        let (runtime, development) = (reach(false), reach(true));
        let packages = self.packages.iter().enumerate();
        (packages.filter(|(at, _)| whole || runtime[*at] || development[*at]))
            .map(|(at, package)| {
                let flagged = package.dev.filter(|_| whole);
                (package, !runtime[at] && flagged.unwrap_or(development[at]))
            })
            .collect()
    }

    /// For each package that one of the chosen needs, however indirectly, the name of that one.
    pub fn needed_by(&self, is_chosen: impl Fn(&str) -> bool) -> FxHashMap<&str, &str> {
        let mut found = FxHashMap::default();
        let mut is_seen = vec![false; self.packages.len()];
        for chosen in self.packages.iter().filter(|it| is_chosen(&it.name)) {
            let mut pending = chosen.needs.clone();
            while let Some(index) = pending.pop() {
                if !std::mem::replace(&mut is_seen[index], true) {
                    found.entry(&*self.packages[index].name).or_insert(&*chosen.name);
                    pending.extend(&self.packages[index].needs);
                }
            }
        }
        found
    }

    pub fn has_graph(&self) -> bool {
        self.packages.iter().any(|package| !package.needs.is_empty())
    }

    fn add(&mut self, package: Locked) -> usize {
        self.packages.push(package);
        self.packages.len() - 1
    }
}

fn request_from(project: &str, name: &str) -> String {
    format!("{project}\0{name}")
}

/// `@scope/name@rest` as the name and the rest.
pub(super) fn split_descriptor(descriptor: &str) -> (&str, &str) {
    let at = descriptor.match_indices('@').map(|(at, _)| at).find(|at| *at > 0);
    at.map_or((descriptor, ""), |at| (&descriptor[..at], &descriptor[at + 1..]))
}

fn unknown_version(version: impl std::fmt::Display) -> String {
    format!("its format version, {version}, is not one that we know")
}

fn document(file: &SourceFile) -> Result<serde_json::Value, String> {
    let document = manifest::parse_document(file).filter(|it| it.is_object());
    document.ok_or_else(|| "it does not parse".to_owned())
}

/// The lockfiles in a folder. A requirements file counts, with the files that it includes.
pub fn in_folder(view: &View, folder: &str, ecosystem: Ecosystem) -> Vec<FileId> {
    let names = match ecosystem {
        Ecosystem::Npm => NPM,
        Ecosystem::PyPI => PYPI,
        Ecosystem::Go => "go.mod",
    };
    let mut names: Vec<&str> = names.split(' ').filter(|name| view.has(folder, name)).collect();
    if names.contains(&"npm-shrinkwrap.json") {
        names.retain(|name| *name != "package-lock.json");
    }
    if ecosystem == Ecosystem::PyPI {
        names.extend(view.file_names(folder).filter(|name| {
            (name.contains("requirements") && name.ends_with(".txt"))
                || (name.starts_with("pylock.")
                    && name.ends_with(".toml")
                    && *name != "pylock.toml")
        }));
    }
    let mut files: IndexSet<FileId> =
        names.iter().filter_map(|it| view.file_in(folder, it)).collect();
    match ecosystem {
        // `go.sum` is read now, since what `go.mod` parses to is cached.
        Ecosystem::Go => _ = view.file_in(folder, "go.sum"),
        Ecosystem::PyPI => add_requirements(view, folder, &mut files),
        Ecosystem::Npm => {}
    }
    Vec::from_iter(files)
}

/// Those in a `requirements` folder, those that a manifest names, and all that they include.
fn add_requirements(view: &View, folder: &str, files: &mut IndexSet<FileId>) {
    if view.has(folder, "requirements") {
        let below = paths::child(folder, "requirements");
        let names = view.file_names(&below).filter(|name| name.ends_with(".txt"));
        files.extend(names.filter_map(|name| view.file_in(&below, name)));
    }
    for manifest in view.manifests_in(folder, Ecosystem::PyPI) {
        files.extend(manifest.includes.iter().filter_map(|path| view.file_in(folder, path)));
    }
    let mut next = 0;
    while let Some(&file) = files.get_index(next) {
        next += 1;
        if is_requirements(&view.sources[file].path)
            && let Ok(lock) = &*view.lock(file)
        {
            files.extend(
                lock.includes.iter().filter_map(|it| view.file_in(view.folder_of(file), it)),
            );
        }
    }
}

/// The lockfiles that govern a project: those of the nearest folder that has any.
pub fn governing(view: &View, project: &str, ecosystem: Ecosystem) -> Vec<FileId> {
    let mut nearest = view.layout.ancestors(project).map(|it| in_folder(view, &it, ecosystem));
    nearest.find(|files| !files.is_empty()).unwrap_or_default()
}

pub fn is_requirements(path: &str) -> bool {
    !has_word("json yaml lock toml mod", paths::extension(path))
}

pub(super) fn parse(view: &View, file: FileId) -> Parsed {
    let source = &view.sources[file];
    match paths::name(&source.path) {
        _ if super::density::is_too_dense(&source.text) => {
            Err("it has too many entries".to_owned())
        }
        _ if !view.target.affords_lockfile(source) => Err("the review's budget ran out".to_owned()),
        "package-lock.json" | "npm-shrinkwrap.json" => npm::package_lock(&document(source)?),
        "bun.lock" => npm::bun(&document(source)?),
        "pnpm-lock.yaml" => pnpm::parse(&source.text),
        "yarn.lock" => yarn::parse(&source.text),
        "uv.lock" => python::uv(&document(source)?),
        "poetry.lock" | "pdm.lock" => python::poetry_or_pdm(&document(source)?),
        "Pipfile.lock" => python::pipfile(&document(source)?),
        "go.mod" => go(view, file),
        name if name.ends_with(".py.lock") => python::uv(&document(source)?),
        name if name.ends_with(".toml") => python::pylock(&document(source)?),
        name => Ok(python::requirements(&source.text, manifest::is_dev(name))),
    }
}

fn go(view: &View, file: FileId) -> Parsed {
    let module = view.manifest(file).filter(|it| it.name.is_some() || !it.dependencies.is_empty());
    let module = module.ok_or("it names no module")?;
    let mut versions: indexmap::IndexMap<&str, &str> =
        module.dependencies.iter().map(|it| (&*it.name, &*it.requirement)).collect();
    // Before Go 1.17, indirect modules are only in `go.sum`, where the highest version is last.
    let directives = manifest::go_directives(&view.sources[file].text);
    let go = directives.iter().find(|(verb, _)| *verb == "go").and_then(|(_, it)| it.first());
    let minor = go.and_then(|it| it.split('.').nth(1)?.parse::<u32>().ok());
    let sum =
        view.file_in(view.folder_of(file), "go.sum").filter(|_| minor.is_some_and(|it| it < 17));
    for line in sum.iter().flat_map(|sum| view.sources[*sum].text.lines().rev()) {
        if let [name, version, _] = line.split_whitespace().collect::<Vec<_>>()[..]
            && !version.ends_with("/go.mod")
        {
            versions.entry(name).or_insert(version);
        }
    }
    let mut lock = Lock::default();
    let local: IndexSet<&str> = module.local.iter().map(|(name, _)| &**name).collect();
    for (name, version) in versions {
        let is_local = local.contains(name);
        let index = lock.add(Locked {
            name: name.to_owned(),
            version: version.trim_start_matches('v').to_owned(),
            origin: if is_local { Origin::Local } else { Origin::Registry },
            marker: format!("{name} {version}"),
            ..Locked::default()
        });
        lock.by_request.insert(name.to_owned(), index);
    }
    Ok(lock)
}
