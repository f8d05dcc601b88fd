//! Lists the exact versions that installing the target brings in, and what it cannot list.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use super::homes::{Home, Registries};
use super::projects::{folders, is_advertised, is_script, projects};
use crate::load::lockfile::{self, Index, Lock, Origin};
use crate::load::manifest::{Dependency, Ecosystem, Manifest, go_directives};
use crate::load::{Release, View, paths};
use crate::prose::{abridged, ticked};
use crate::source::FileId;

pub const MOST_NAMES: usize = 5;
const BINARY_LOCK: &str = "bun.lockb is binary, and \
    `bun install --save-text-lockfile --frozen-lockfile --lockfile-only` writes it as text";

#[derive(Debug)]
pub struct Installed {
    pub release: Release,
    pub role: Role,
    pub home: Home,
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
    /// The standard library of the oldest Go that may build it.
    Toolchain,
    /// The name and version in the target's manifest, which may be another's on the registry.
    Claimed,
}

#[derive(Default)]
pub struct Inventory {
    /// Each release once for each home, in its most telling role.
    pub installed: Vec<Installed>,
    /// Runtime dependencies that have a range and no lock.
    unpinned: BTreeSet<String>,
    /// Nothing lists what some runtime dependencies bring in.
    pub lacks_lock: bool,
    off_registry: BTreeSet<String>,
    in_folders: BTreeSet<String>,
    unreadable: BTreeSet<String>,
    manifest: FileId,
    /// The names of the target's projects, which a workspace takes from their folders.
    own: BTreeSet<(Ecosystem, String)>,
    /// The packages that a manifest says are in a folder.
    local: BTreeSet<(Ecosystem, String)>,
    /// Dependencies that are left out only for having such a name.
    namesakes: BTreeSet<String>,
    registries: BTreeMap<(Ecosystem, String), Rc<Registries>>,
}

/// A lockfile's projects.
struct Governed<'m> {
    ecosystem: Ecosystem,
    folder: &'m str,
    manifests: Vec<&'m Manifest>,
}

pub fn has_dependencies(view: &View) -> bool {
    let is_locked = |it: &Ecosystem| !lockfile::in_folder(view, "", *it).is_empty();
    !projects(view).is_empty() || Ecosystem::ALL.iter().any(is_locked)
}

/// The lockfiles that installing a project goes by.
pub fn locks_of(view: &View, manifest: &Manifest) -> Vec<FileId> {
    let file = &view.sources[manifest.file];
    if is_script(file) {
        return Vec::from_iter(view.file(&format!("{}.lock", file.path)));
    }
    lockfile::governing(view, paths::folder(&file.path), manifest.ecosystem)
}

pub fn take(view: &View) -> Inventory {
    let projects = projects(view);
    let mut inventory = Inventory {
        manifest: projects.first().map(|it| it.file).unwrap_or_default(),
        own: projects.iter().filter_map(|it| Some((it.ecosystem, it.name.clone()?))).collect(),
        local: projects.iter().flat_map(local_names).collect(),
        ..Inventory::default()
    };
    // A published package is installed from its ranges. Only npm before 12 obeys a shrinkwrap.
    let binds = !view.target.published || view.has("", "manifest.json");
    let applies = |file: &FileId| binds || view.sources[*file].path == "npm-shrinkwrap.json";
    let mut locks: BTreeMap<FileId, Governed> = BTreeMap::new();
    let governed = |ecosystem, folder| Governed { ecosystem, folder, manifests: Vec::new() };
    for folder in folders(view) {
        for ecosystem in Ecosystem::ALL {
            for file in lockfile::in_folder(view, folder, ecosystem).into_iter().filter(applies) {
                locks.entry(file).or_insert(governed(ecosystem, folder));
            }
        }
    }
    for manifest in &projects {
        let mut files = locks_of(view, manifest);
        files.retain(applies);
        for file in &files {
            let new = governed(manifest.ecosystem, view.folder_of(manifest.file));
            locks.entry(*file).or_insert(new).manifests.push(manifest);
        }
        inventory.add_manifest(view, manifest, if binds { &files } else { &[] });
    }
    for (file, governed) in &locks {
        match &*view.lock(*file) {
            Ok(lock) => inventory.add_lock(view, *file, lock, governed),
            Err(why) => {
                _ = inventory.unreadable.insert(format!("{}: {why}", view.sources[*file].path))
            }
        }
    }
    inventory.note_handwritten(view, &locks);
    if let Some(release) = view.target.release.clone() {
        let home = match view.target.served.is_private {
            true => Home::Private,
            false => inventory
                .registries(view, release.ecosystem, "")
                .home(&release.name, &Index::Unstated),
        };
        inventory.add(release, Role::Itself, home, inventory.manifest, "");
    }
    inventory.deduplicate();
    inventory
}

fn local_names(manifest: &Arc<Manifest>) -> impl Iterator<Item = (Ecosystem, String)> {
    // Go's lockfile has the local replacements already, each for its own version.
    let local = manifest.local.iter().filter(|_| manifest.ecosystem != Ecosystem::Go);
    local.map(|(name, _)| (manifest.ecosystem, name.clone()))
}

impl Inventory {
    fn add(&mut self, release: Release, role: Role, home: Home, file: FileId, marker: &str) {
        // One malformed query would fail a whole batch.
        let is_sound = |text: &str| {
            !text.is_empty() && text.len() <= 256 && text.bytes().all(|it| it.is_ascii_graphic())
        };
        if is_sound(&release.name) && is_sound(&release.version) {
            self.installed.push(Installed { release, role, home, file, marker: marker.into() });
        } else if role == Role::Runtime {
            self.unpinned.insert(release.name);
        }
    }

    fn is_own(&mut self, ecosystem: Ecosystem, name: &str) -> bool {
        let key = (ecosystem, name.to_owned());
        let (is_local, is_own) = (self.local.contains(&key), self.own.contains(&key));
        self.namesakes.extend((is_own && !is_local).then_some(key.1));
        is_local || is_own
    }

    fn registries(&mut self, view: &View, ecosystem: Ecosystem, folder: &str) -> Rc<Registries> {
        let entry = self.registries.entry((ecosystem, folder.to_owned()));
        entry.or_insert_with(|| Registries::of(view, folder, ecosystem).into()).clone()
    }

    fn add_manifest(&mut self, view: &View, manifest: &Manifest, locks: &[FileId]) {
        let (ecosystem, file) = (manifest.ecosystem, manifest.file);
        let (path, folder) = (&view.sources[file].path, view.folder_of(file));
        let mut registries = self.registries(view, ecosystem, folder);
        if !manifest.indexes.is_empty() {
            let mut own = Registries::of(view, folder, ecosystem);
            manifest.indexes.iter().for_each(|(name, url)| own.add(name.as_deref(), url));
            registries = own.into();
        }
        if let (Some(name), Some(version)) = (manifest.name.clone(), manifest.version.clone())
            && !manifest.private
            && view.target.release.is_none()
        {
            let home = match view.target.published || is_advertised(view, folder, &name) {
                true => registries.home(&name, &Index::Unstated),
                false => Home::Private,
            };
            self.add(Release { ecosystem, name, version }, Role::Claimed, home, file, "");
        }
        if ecosystem == Ecosystem::Go {
            self.add_toolchain(view, file);
        }
        if manifest.is_partial && locks.is_empty() {
            self.unreadable.insert(format!("{path} computes its dependencies"));
        }
        if !view.target.published {
            self.note_missing(view, file, &manifest.includes);
        }
        let is_above = |name| view.layout.ancestors(folder).any(|it| view.has(&it, name));
        if ecosystem == Ecosystem::Npm && locks.is_empty() && is_above("bun.lockb") {
            self.unreadable.insert(BINARY_LOCK.into());
        }
        // What a stale lockfile lacks is installed from its range, as if there were none.
        let locks: Vec<_> = locks.iter().map(|it| (view.folder_of(*it), view.lock(*it))).collect();
        let is_locked = |dependency: &Dependency| {
            locks.iter().any(|(above, lock)| {
                let project = view.layout.below(above, folder).unwrap_or_default();
                (**lock).as_ref().map_or(true, |lock| lock.direct(&project, dependency).is_some())
            })
        };
        let is_in_folder = |it: &&Dependency| {
            let is_local = self.local.contains(&(ecosystem, it.name.clone()));
            !it.dev && (is_local || Origin::of(&it.requirement) == Origin::Local)
        };
        let in_folders =
            manifest.dependencies.iter().filter(is_in_folder).map(|it| it.name.clone());
        self.in_folders.extend(in_folders.collect::<Vec<_>>());
        let installed = manifest.dependencies.iter().filter(|it| !it.dev || !view.target.published);
        for dependency in installed.filter(|it| !is_locked(it)) {
            let dependency = dependency.without_alias();
            let Dependency { name, requirement, dev } = &dependency;
            let origin = Origin::of(requirement);
            // One extra of a Python project can ask for its others.
            let is_itself = ecosystem == Ecosystem::PyPI && manifest.name.as_ref() == Some(name);
            if origin == Origin::Local || is_itself || self.is_own(ecosystem, name) {
                continue;
            }
            self.lacks_lock |= !dev;
            match dependency.exact_version(ecosystem) {
                Some(version) => {
                    let home = registries.home(name, &Index::Unstated);
                    let release =
                        Release { ecosystem, name: name.clone(), version: version.into() };
                    self.add(release, Role::of(*dev), home, file, "");
                }
                None if *dev => {}
                None if origin == Origin::Elsewhere => _ = self.off_registry.insert(name.clone()),
                None => _ = self.unpinned.insert(name.clone()),
            }
        }
    }

    fn add_toolchain(&mut self, view: &View, file: FileId) {
        let directives = go_directives(&view.sources[file].text);
        let stated = ["toolchain", "go"].into_iter().find_map(|wanted| {
            let word = directives.iter().find(|(verb, _)| *verb == wanted)?.1.first()?;
            let mut numbers = word.trim_start_matches("go").split('.').map_while(|it| {
                it.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u32>().ok()
            });
            let version =
                format!("{}.{}.{}", numbers.next()?, numbers.next()?, numbers.next().unwrap_or(0));
            Some((format!("{wanted} {word}"), version))
        });
        if let Some((marker, version)) = stated {
            let release = Release { ecosystem: Ecosystem::Go, name: "stdlib".into(), version };
            self.add(release, Role::Toolchain, Home::Public, file, &marker);
        }
    }

    fn add_lock(&mut self, view: &View, file: FileId, lock: &Lock, governed: &Governed) {
        let ecosystem = governed.ecosystem;
        let registries = self.registries(view, ecosystem, governed.folder);
        self.note_missing(view, file, &lock.includes);
        // Of a workspace's lockfile, only what the target's projects need counts, if we can tell.
        let mut whole = !paths::is_outside(&view.sources[file].path) || !lock.has_graph();
        let (mut direct, mut stale) = (Vec::new(), BTreeSet::new());
        for manifest in &governed.manifests {
            let project = view.layout.below(view.folder_of(file), view.folder_of(manifest.file));
            let project = project.as_deref().unwrap_or_default();
            for dependency in &manifest.dependencies {
                match (lock.direct(project, dependency), lock.stale(project, dependency)) {
                    (Some(index), _) => direct.push((index, dependency.dev)),
                    (None, Some(index)) => _ = stale.insert(&lock.packages[index].marker),
                    (None, None) => whole |= !dependency.dev,
                }
            }
        }
        // One project of a workspace may still take the version that another refuses.
        direct.iter().for_each(|(index, _)| _ = stale.remove(&lock.packages[*index].marker));
        for (package, dev) in lock.installed(&direct, whole) {
            let name = package.name.clone();
            let is_member = ecosystem != Ecosystem::Npm
                && package.index == Index::Unstated
                && package.origin == Origin::Registry
                && self.is_own(ecosystem, &name);
            match package.origin {
                _ if is_member || stale.contains(&package.marker) => {}
                // A lockfile lists the project itself too.
                Origin::Local
                    if dev || name.is_empty() || self.own.contains(&(ecosystem, name.clone())) => {}
                Origin::Local => _ = self.in_folders.insert(name),
                Origin::Elsewhere => self.off_registry.extend((!dev).then_some(name)),
                Origin::Registry if package.version.is_empty() => {
                    self.unpinned.extend((!dev).then_some(name));
                }
                Origin::Registry => {
                    let home = registries.home(&name, &package.index);
                    let release = Release { ecosystem, name, version: package.version.clone() };
                    self.add(release, Role::of(dev), home, file, &package.marker);
                }
            }
        }
    }

    fn note_missing(&mut self, view: &View, file: FileId, includes: &[String]) {
        let path = &view.sources[file].path;
        let missing = includes.iter().find(|it| view.file_in(view.folder_of(file), it).is_none());
        self.unreadable
            .extend(missing.map(|it| format!("{path} includes `{it}`, which was not read")));
    }

    /// The Python lockfiles of a folder are read as one: any may pin what another only names.
    fn note_handwritten(&mut self, view: &View, locks: &BTreeMap<FileId, Governed>) {
        let mut is_resolved: BTreeMap<&str, bool> = BTreeMap::new();
        for (file, governed) in locks.iter().filter(|(_, it)| it.ecosystem == Ecosystem::PyPI) {
            if let Ok(lock) = &*view.lock(*file)
                && lock.installed(&[], true).iter().any(|(_, dev)| !dev)
            {
                *is_resolved.entry(governed.folder).or_default() |= !lock.is_handwritten;
            }
        }
        self.lacks_lock |= is_resolved.values().any(|it| !it);
        let is_pin = |it: &&Installed| {
            locks.get(&it.file).is_some_and(|it| it.ecosystem == Ecosystem::PyPI)
                && it.role == Role::Runtime
        };
        for pinned in self.installed.iter().filter(is_pin) {
            self.unpinned.remove(&pinned.release.name);
        }
    }

    /// Takes the versions that the package's ranges resolve to today.
    pub fn add_resolved(&mut self, resolved: Vec<Release>) {
        for release in resolved {
            self.unpinned.remove(&release.name);
            self.add(release, Role::Runtime, Home::Public, self.manifest, "");
        }
        // A marker can leave a Python requirement out, but npm installs all that are named.
        if self.installed.iter().all(|it| it.release.ecosystem == Ecosystem::PyPI) {
            self.unpinned.clear();
        }
        self.lacks_lock = false;
        self.deduplicate();
    }

    fn deduplicate(&mut self) {
        self.installed.sort_by(|a, b| {
            (&a.release, &a.home, a.role, a.file).cmp(&(&b.release, &b.home, b.role, b.file))
        });
        self.installed.dedup_by(|a, b| (&a.release, &a.home) == (&b.release, &b.home));
    }

    pub fn problems(&self) -> Vec<String> {
        let named = [
            (&self.unpinned, "no exact version"),
            (&self.off_registry, "a git or URL source"),
            (&self.namesakes, "the name of a project of the target"),
        ];
        let told = |(names, what): (&BTreeSet<String>, &str)| {
            let verb = if names.len() == 1 { "has" } else { "have" };
            (!names.is_empty())
                .then(|| format!("{} {verb} {what}", abridged(ticked(names), MOST_NAMES)))
        };
        let named = named.into_iter().filter_map(told);
        let local = told((&self.in_folders, "a workspace or a folder for a source"));
        let indirect = "no readable lockfile lists the indirect ones";
        let indirect = (self.lacks_lock && self.unpinned.is_empty()).then(|| indirect.to_owned());
        self.unreadable.iter().cloned().chain(named).chain(indirect).chain(local).collect()
    }
}

impl Role {
    fn of(dev: bool) -> Self {
        if dev { Self::Development } else { Self::Runtime }
    }
}
