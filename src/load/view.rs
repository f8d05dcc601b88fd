//! Looks files up among those already read, and notes what else would have been needed.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::lockfile;
use super::manifest::{self, Ecosystem, Manifest};
use super::paths::{self, Layout};
use super::tree::{Entry, Listing};
use super::{Target, walk};
use crate::memo::Memo;
use crate::source::{FileId, Language, Sources};

const MAX_LINK_HOPS: usize = 8;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Want {
    Listing(String),
    /// With the language to assume if the file does not say.
    File(String, Option<Language>),
}

pub struct View<'t> {
    pub target: &'t Target,
    pub layout: &'t Layout,
    pub sources: &'t Sources,
    wants: RefCell<BTreeSet<Want>>,
    obstacles: RefCell<Vec<(String, String)>>,
    /// Imports lead to build output where it exists, and not to its source.
    pub as_built: Cell<bool>,
    /// The build output that a look-up named, and for which its source was taken.
    pub passed_over: RefCell<BTreeSet<FileId>>,
}

enum Place {
    File(String),
    Folder(String),
    /// Something is there, but it will not be opened.
    Barred(String, &'static str),
    Nothing,
}

impl<'t> View<'t> {
    pub(super) fn new(target: &'t Target) -> Self {
        let (layout, sources) = (&target.layout, &target.sources);
        let (wants, obstacles, as_built, passed_over) = Default::default();
        Self { target, layout, sources, wants, obstacles, as_built, passed_over }
    }

    pub(super) fn into_wants(self) -> BTreeSet<Want> {
        self.wants.into_inner()
    }

    /// The files that were looked for and exist but cannot be read, each with the reason.
    pub fn into_obstacles(self) -> Vec<(String, String)> {
        self.obstacles.into_inner()
    }

    pub fn file(&self, path: &str) -> Option<FileId> {
        self.file_as(path, None)
    }

    /// For a file that a runtime would execute whatever its name.
    pub fn file_as(&self, path: &str, assumed: Option<Language>) -> Option<FileId> {
        if let Some(file) = self.sources.find(path) {
            return Some(file);
        }
        match self.locate(path, 0) {
            Place::File(real) => {
                if let Some(file) = self.sources.find(&real) {
                    return Some(file);
                }
                match self.target.unread.get(&real) {
                    Some(why) => self.obstacles.borrow_mut().push((real, why.clone())),
                    None => drop(self.wants.borrow_mut().insert(Want::File(real, assumed))),
                }
            }
            Place::Barred(path, why) => self.obstacles.borrow_mut().push((path, why.to_owned())),
            Place::Folder(_) | Place::Nothing => {}
        }
        None
    }

    pub fn file_in(&self, folder: &str, relative: &str) -> Option<FileId> {
        self.file(&self.layout.join(folder, relative)?)
    }

    /// Whether a folder has an entry of this name. Nothing is read.
    pub fn has(&self, folder: &str, name: &str) -> bool {
        self.listing_of(folder).is_some_and(|listing| listing.contains_key(name))
    }

    pub fn is_folder(&self, path: &str) -> bool {
        matches!(self.locate(path, 0), Place::Folder(_))
    }

    /// The sorted names in a folder that are not folders themselves.
    pub fn file_names(&self, folder: &str) -> impl Iterator<Item = &'t str> + use<'t> {
        let entries = self.listing_of(folder).into_iter().flatten();
        entries.filter(|(_, entry)| **entry != Entry::Folder).map(|(name, _)| name.as_str())
    }

    /// The names in a folder that start with `start`.
    pub fn names_starting(&self, folder: &str, start: &str) -> Vec<&'t str> {
        let from = self.listing_of(folder).into_iter().flat_map(|it| it.range(start.to_owned()..));
        from.map(|(name, _)| name.as_str()).take_while(|name| name.starts_with(start)).collect()
    }

    pub fn folder_names(&self, folder: &str) -> impl Iterator<Item = &'t str> + use<'t> {
        let entries = self.listing_of(folder).into_iter().flatten();
        entries.filter(|(_, entry)| **entry == Entry::Folder).map(|(name, _)| name.as_str())
    }

    pub fn folder_of(&self, file: FileId) -> &'t str {
        paths::folder(&self.sources[file].path)
    }

    /// The content of a TOML file, or of a JSON file, which may have comments.
    pub fn document(&self, file: FileId) -> Option<Arc<Value>> {
        let source = &self.sources[file];
        let parse =
            || self.target.affords_document(source).then(|| manifest::parse_document(source));
        self.target.documents.values.get(file, || parse().flatten().map(Arc::new))
    }

    pub fn manifest(&self, file: FileId) -> Option<Arc<Manifest>> {
        self.target.documents.manifests.get(file, || manifest::parse(self, file).map(Arc::new))
    }

    pub fn lock(&self, file: FileId) -> Arc<lockfile::Parsed> {
        self.target.documents.locks.get(file, || {
            let lock = lockfile::parse(self, file);
            lock.iter().for_each(|it| self.target.pay_for_packages(it.packages.len()));
            Arc::new(lock)
        })
    }

    pub fn licence_file(&self, folder: &str) -> Option<FileId> {
        let name = self.file_names(folder).find(|name| {
            let name = name.to_ascii_uppercase();
            ["LICENSE", "LICENCE", "COPYING"].iter().any(|start| name.starts_with(start))
        });
        self.file_in(folder, name?)
    }

    /// The GitHub workflows of a repository whose root is this folder.
    pub fn workflows(&self, folder: &str) -> Vec<FileId> {
        let folder = paths::child(folder, ".github/workflows");
        self.file_names(&folder).filter_map(|name| self.file_in(&folder, name)).collect()
    }

    /// The manifests that a folder has for an ecosystem, the most telling first.
    pub fn manifests_in(&self, folder: &str, ecosystem: Ecosystem) -> Vec<Arc<Manifest>> {
        let mut paths: Vec<String> = (ecosystem.manifest_names().iter())
            .filter(|name| self.has(folder, name))
            .map(|name| paths::child(folder, name))
            .collect();
        // The records in a folder of installed packages describe no project of the target.
        if ecosystem == Ecosystem::PyPI && paths::name(folder) != "site-packages" {
            let wheel = self.target.wheels.get(folder);
            paths.extend(wheel.map(|it| paths::child(folder, &format!("{it}/METADATA"))));
        }
        paths.iter().filter_map(|path| self.manifest(self.file(path)?)).collect()
    }

    /// The manifests of a folder and of those above it, the nearest first.
    pub fn manifests_above(
        &self,
        folder: &str,
        ecosystem: Ecosystem,
    ) -> impl Iterator<Item = Arc<Manifest>> {
        self.layout.ancestors(folder).flat_map(move |it| self.manifests_in(&it, ecosystem))
    }

    /// The path of the regular file that a path leads to. It is not read.
    pub(super) fn real_file(&self, path: &str) -> Option<String> {
        match self.locate(path, 0) {
            Place::File(real) => Some(real),
            _ => None,
        }
    }

    /// The same for a folder.
    pub(super) fn real_folder(&self, path: &str) -> Option<String> {
        match self.locate(path, 0) {
            Place::Folder(real) => Some(real),
            _ => None,
        }
    }

    fn listing_of(&self, folder: &str) -> Option<&'t Listing> {
        self.target.listings.get(folder).or_else(|| match self.locate(folder, 0) {
            Place::Folder(real) => self.listing(&real),
            _ => None,
        })
    }

    fn listing(&self, real_folder: &str) -> Option<&'t Listing> {
        let listing = self.target.listings.get(real_folder);
        if listing.is_none() {
            self.wants.borrow_mut().insert(Want::Listing(real_folder.to_owned()));
        }
        listing
    }

    /// Goes one name at a time through the listings, so the system never follows a link for us.
    /// A link that stays inside the tree is another name for what it points to.
    fn locate(&self, path: &str, hops: usize) -> Place {
        // Resolving an import tries many names that a known folder does not have.
        let (name, folder) = (paths::name(path), self.target.listings.get(paths::folder(path)));
        if !matches!(name, "" | "." | "..") && folder.is_some_and(|it| !it.contains_key(name)) {
            return Place::Nothing;
        }
        let mut at = String::new();
        let mut parts = paths::parts(path).peekable();
        while let Some(part) = parts.next() {
            if part == ".." {
                let Some(above) = self.layout.join(&at, part) else { return Place::Nothing };
                at = above;
                continue;
            }
            let Some(entry) = self.listing(&at).and_then(|listing| listing.get(part)) else {
                return Place::Nothing;
            };
            let here = paths::child(&at, part);
            match entry {
                Entry::Folder if part == ".git" => return Place::Barred(here, "it is git's data"),
                Entry::Folder => at = here,
                Entry::File if parts.peek().is_none() => return Place::File(here),
                Entry::File => return Place::Nothing,
                Entry::Special => return Place::Barred(here, walk::SPECIAL),
                Entry::Link(to) => {
                    let rest = parts.fold(to.clone(), |path, part| paths::child(&path, part));
                    return match self.layout.join(&at, &rest) {
                        Some(_) if hops == MAX_LINK_HOPS => Place::Barred(here, "its links loop"),
                        Some(next) => self.locate(&next, hops + 1),
                        None => Place::Barred(here, "it is a link out of the target"),
                    };
                }
            }
        }
        Place::Folder(at)
    }
}

/// What files parse to. It depends on their text alone, so the order of asking does not matter.
#[derive(Debug, Default)]
pub(super) struct Documents {
    values: Memo<FileId, Option<Arc<Value>>>,
    manifests: Memo<FileId, Option<Arc<Manifest>>>,
    locks: Memo<FileId, Arc<lockfile::Parsed>>,
}
