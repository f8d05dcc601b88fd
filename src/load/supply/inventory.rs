//! Lists the exact versions that installing the target brings in.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::load::lockfile::{self, Lock, Origin};
use crate::load::manifest::{Dependency, Ecosystem, Manifest};
use crate::load::{Release, View, paths};
use crate::source::{FileId, SourceFile};

#[derive(Debug)]
pub struct Installed {
    pub release: Release,
    pub role: Role,
    /// The lockfile or manifest that names it, and text that is found at that place.
    pub file: FileId,
    pub marker: String,
}

/// The most telling first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// The target, as the registry served it.
    Itself,
    Runtime,
    Development,
    /// The name and version in the target's manifest, which may be another's on the registry.
    Claimed,
}

#[derive(Default)]
pub struct Inventory {
    /// Each release once, in its most telling role.
    pub installed: Vec<Installed>,
    /// Runtime dependencies that have a range and no lock.
    unpinned: usize,
    /// A manifest names runtime dependencies that no readable lockfile has.
    pub lacks_lock: bool,
    off_registry: usize,
    unreadable: Vec<String>,
    manifest: FileId,
}

/// The manifests of the target's projects. A folder inside a project has those of that project.
pub fn projects(view: &View) -> Vec<Arc<Manifest>> {
    let mut found = Vec::new();
    for ecosystem in Ecosystem::ALL {
        let before = found.len();
        for folder in folders(view) {
            found.extend(view.manifests_in(folder, ecosystem));
        }
        let is_used = |(id, file): (FileId, &SourceFile)| {
            view.target.was_walked(id) && file.language.map(Ecosystem::of) == Some(ecosystem)
        };
        if found.len() == before && view.sources.iter().any(is_used) {
            found.extend(view.manifests_above("", ecosystem).next());
        }
    }
    found
}

/// In a published package, only the top folder is a project.
fn folders<'t>(view: &View<'t>) -> BTreeSet<&'t str> {
    let files = view.sources.iter().filter(|(id, file)| {
        view.target.was_walked(*id) && file.language.is_none() && !paths::is_incidental(&file.path)
    });
    let below = files.map(|(_, file)| paths::folder(&file.path));
    let is_bundle = view.has("", "manifest.json");
    below.filter(|_| !view.target.published || is_bundle).chain([""]).collect()
}

/// Manifests of the target's projects that do not parse, and so declare nothing that we can see.
pub fn damaged(view: &View) -> Vec<String> {
    let names = ["package.json", "pyproject.toml", "Pipfile", "server.json", "go.mod"];
    let paths =
        folders(view).into_iter().flat_map(|folder| names.map(|name| paths::child(folder, name)));
    let is_damaged = |file: FileId| match paths::name(&view.sources[file].path) {
        // Without its name, the module's own packages are taken for libraries.
        "go.mod" => view.manifest(file).is_none_or(|module| module.name.is_none()),
        _ => view.document(file).is_none_or(|document| !document.is_object()),
    };
    paths.filter(|path| view.sources.find(path).is_some_and(is_damaged)).collect()
}

pub fn has_dependencies(view: &View) -> bool {
    let is_locked = |it: &Ecosystem| !lockfile::in_folder(view, "", *it).is_empty();
    !projects(view).is_empty() || Ecosystem::ALL.iter().any(is_locked)
}

pub fn take(view: &View) -> Inventory {
    let projects = projects(view);
    let mut inventory = Inventory {
        manifest: projects.first().map(|it| it.file).unwrap_or_default(),
        ..Inventory::default()
    };
    let mut locks: BTreeMap<FileId, (Ecosystem, Vec<&Manifest>)> = BTreeMap::new();
    // Installing a published package ignores any lockfile in it, except a shrinkwrap.
    let applies = |file: &FileId| {
        !view.target.published
            || view.has("", "manifest.json")
            || view.sources[*file].path == "npm-shrinkwrap.json"
    };
    for ecosystem in Ecosystem::ALL {
        let files =
            folders(view).into_iter().flat_map(|it| lockfile::in_folder(view, it, ecosystem));
        locks.extend(files.filter(applies).map(|file| (file, (ecosystem, Vec::new()))));
    }
    for manifest in &projects {
        let mut files =
            lockfile::governing(view, view.folder_of(manifest.file), manifest.ecosystem);
        files.retain(applies);
        for file in &files {
            locks.entry(*file).or_insert((manifest.ecosystem, Vec::new())).1.push(manifest);
        }
        inventory.add_manifest(view, manifest, &files);
    }
    for (file, (ecosystem, manifests)) in locks {
        match &*view.lock(file) {
            Ok(lock) => inventory.add_lock(view, file, ecosystem, lock, &manifests),
            Err(why) => inventory.unreadable.push(format!("{}: {why}", view.sources[file].path)),
        }
    }
    if let Some(release) = view.target.release.clone() {
        inventory.add(release, Role::Itself, inventory.manifest, String::new());
    }
    inventory.deduplicate();
    inventory
}

impl Inventory {
    fn add(&mut self, release: Release, role: Role, file: FileId, marker: String) {
        // One malformed query would fail a whole batch.
        let is_sound = |text: &str| {
            !text.is_empty() && text.len() <= 256 && text.bytes().all(|it| it.is_ascii_graphic())
        };
        if is_sound(&release.name) && is_sound(&release.version) {
            self.installed.push(Installed { release, role, file, marker });
        }
    }

    fn add_manifest(&mut self, view: &View, manifest: &Manifest, locks: &[FileId]) {
        let (ecosystem, file) = (manifest.ecosystem, manifest.file);
        if let (Some(name), Some(version)) = (manifest.name.clone(), manifest.version.clone())
            && !manifest.private
            && view.target.release.is_none()
        {
            self.add(Release { ecosystem, name, version }, Role::Claimed, file, String::new());
        }
        // What a stale lockfile lacks is installed from its range, as if there were none.
        let locks: Vec<_> = locks.iter().map(|it| (view.folder_of(*it), view.lock(*it))).collect();
        let is_locked = |dependency: &Dependency| {
            locks.iter().any(|(folder, lock)| {
                let project = view.layout.below(folder, view.folder_of(file)).unwrap_or_default();
                (**lock).as_ref().map_or(true, |lock| lock.direct(&project, dependency).is_some())
            })
        };
        let installed = manifest.dependencies.iter().filter(|it| !it.dev || !view.target.published);
        for dependency in installed.filter(|it| !is_locked(it)) {
            let is_local = Origin::of(&dependency.requirement) == Origin::Local;
            self.lacks_lock |= !dependency.dev && !is_local;
            match dependency.exact_version(ecosystem) {
                Some(version) => {
                    let release = Release {
                        ecosystem,
                        name: dependency.name.clone(),
                        version: version.into(),
                    };
                    self.add(release, Role::of(dependency.dev), file, String::new());
                }
                None => self.unpinned += usize::from(!dependency.dev && !is_local),
            }
        }
    }

    fn add_lock(
        &mut self,
        view: &View,
        file: FileId,
        ecosystem: Ecosystem,
        lock: &Lock,
        manifests: &[&Manifest],
    ) {
        // Of a workspace's lockfile, only what the target's projects need counts, if we can tell.
        let mut whole = !paths::is_outside(&view.sources[file].path) || !lock.has_graph();
        let mut direct = Vec::new();
        for manifest in manifests {
            let project = view.layout.below(view.folder_of(file), view.folder_of(manifest.file));
            for dependency in &manifest.dependencies {
                match lock.direct(project.as_deref().unwrap_or_default(), dependency) {
                    Some(index) => direct.push((index, dependency.dev)),
                    None => whole |= !dependency.dev,
                }
            }
        }
        for (package, dev) in lock.installed(&direct, whole) {
            match package.origin {
                Origin::Local => {}
                Origin::Elsewhere => self.off_registry += usize::from(!dev),
                Origin::Registry if package.version.is_empty() => {
                    self.unpinned += usize::from(!dev)
                }
                Origin::Registry => {
                    let release = Release {
                        ecosystem,
                        name: package.name.clone(),
                        version: package.version.clone(),
                    };
                    self.add(release, Role::of(dev), file, package.marker.clone());
                }
            }
        }
    }

    /// Takes the versions that the package's ranges resolve to today, if they could be had.
    pub fn add_resolved(&mut self, resolved: Option<Vec<Release>>) {
        let Some(resolved) = resolved else { return };
        (self.unpinned, self.lacks_lock) = (0, false);
        for release in resolved {
            self.add(release, Role::Runtime, self.manifest, String::new());
        }
        self.deduplicate();
    }

    fn deduplicate(&mut self) {
        self.installed
            .sort_by(|a, b| (&a.release, a.role, a.file).cmp(&(&b.release, b.role, b.file)));
        self.installed.dedup_by(|a, b| a.release == b.release);
    }

    pub fn problems(&self) -> Vec<String> {
        let counted =
            [(self.unpinned, "no exact version"), (self.off_registry, "a git or URL source")];
        let counted = counted.into_iter().filter(|(count, _)| *count > 0);
        let counted = counted.map(|(count, what)| {
            format!("{count} {} {what}", if count == 1 { "has" } else { "have" })
        });
        let indirect = "no readable lockfile lists the indirect ones";
        let indirect = (self.lacks_lock && self.unpinned == 0).then(|| indirect.to_owned());
        self.unreadable.iter().cloned().chain(counted).chain(indirect).collect()
    }
}

impl Role {
    fn of(dev: bool) -> Self {
        if dev { Self::Development } else { Self::Runtime }
    }
}
