//! Reads the target into memory. No later stage touches the disk or the network.
//!
//! The folder is walked once. What the walk leaves out (installed packages, code above the
//! folder) is read only when linking asks for it through [`Target::ask`].

mod archive;
mod cache;
mod classify;
mod decode;
mod density;
pub mod dependencies;
mod git;
pub mod lockfile;
pub mod manifest;
mod memory;
mod moves;
pub mod paths;
pub mod remote;
mod revision;
mod source_map;
pub mod supply;
mod trail;
mod tree;
mod unread_digests;
mod unsupported;
mod user_settings;
mod view;
mod walk;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;

use crate::budget::Budget;
use crate::gap::Gap;
use crate::source::{FileId, Sources};
pub use classify::{has_word, is_importable_archive};
pub use decode::decode;
pub use git::is_object_id;
use paths::Layout;
pub use revision::{Repository, Tag};
use tree::{Disk, Entry, Listing, Tree};
pub use unsupported::is_script;
pub use view::View;

/// Above the largest real bundles.
const MAX_FILE_BYTES: u64 = 32 << 20;
/// Documents and data, unless code imports them.
const MAX_DATA_BYTES: u64 = 4 << 20;
/// These two apply to the walk, and again to what is read on demand, so that padding a target
/// cannot push out the code that its entry points name.
const MAX_TOTAL_BYTES: u64 = 256 << 20;
const MAX_FILES: usize = 100_000;
const MAX_DEPTH: usize = 64;

#[derive(Debug, Default)]
pub struct Target {
    /// As the user named it.
    pub name: String,
    pub commit: Option<String>,
    /// The target's path from the root of its git work tree, ending in `/`, or empty.
    pub repository_prefix: String,
    pub sources: Sources,
    pub budget: Budget,
    /// `Program::gaps` includes these, and knows which of them concern loaded code.
    pub gaps: Vec<Gap>,
    /// The user named one file, not a folder.
    pub single_file: bool,
    /// A package as it is installed, so its build output is what runs.
    pub published: bool,
    /// The release that a registry served.
    pub release: Option<Release>,
    pub served: remote::Served,
    /// Remarks on how it was opened.
    pub notes: Vec<String>,
    /// The hash of the archive.
    pub sha256: Option<String>,
    /// The URL that it was cloned from.
    pub repository: Option<String>,
    pub supply: supply::Supply,
    pub layout: Layout,
    /// The name of the target's folder, by which Python imports it if it is a package.
    pub folder_name: String,
    /// Source files that the walk found but could not read, sorted.
    pub unread_source: Vec<String>,
    /// The names, without their folders, of the files of compiled code that the walk found.
    pub native: BTreeSet<String>,
    /// The folders that the walk took for installed packages by what they hold.
    pub installed: Vec<String>,
    /// The archives that Python could import from, each with the modules at its top.
    pub archives: BTreeMap<String, BTreeSet<String>>,
    /// A folder of the user's, who may have installed packages in it.
    pub on_disk: bool,
    /// Of the files that are not among the sources. Only a comparison asks for them.
    pub unread_digests: BTreeMap<String, crate::source::Digest>,
    /// The address of its work tree's `origin`.
    pub origin: Option<String>,
    /// The files and folders that git ignores and does not track, when a change is reviewed.
    pub uncommitted: BTreeSet<String>,
    pub dependencies: dependencies::Dependencies,
    /// Those of opening the dependencies that were downloaded, whether or not they are followed.
    pub download_gaps: Vec<Gap>,
    /// The folders under which dependencies from elsewhere appear.
    mounts: Vec<String>,
    git_index: String,
    /// How many of the sources the walk found. The rest were read on demand.
    walked: usize,
    listings: rustc_hash::FxHashMap<String, Listing>,
    /// The first `.dist-info` in each listing that has one. It is asked for at every import.
    wheels: rustc_hash::FxHashMap<String, String>,
    /// Files that exist but could not be read, with the reason.
    unread: BTreeMap<String, String>,
    spent: Spent,
    trail: Option<std::sync::Arc<trail::Trail>>,
    documents: view::Documents,
    /// `None` once the target is closed.
    tree: Option<Box<dyn Tree>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    pub ecosystem: manifest::Ecosystem,
    pub name: String,
    pub version: String,
}

#[derive(Debug, Default)]
struct Spent {
    bytes: u64,
    files: usize,
}

/// Opens whatever the user can name: a path, a published package or a git URL.
pub fn open_named(name: &Path, offline: bool) -> io::Result<Target> {
    match remote::Remote::named(name, offline)? {
        Some(remote) => remote.open(&name.to_string_lossy()),
        None => open(name),
    }
}

/// Opens a folder, an archive, a source file or a JSON file.
pub fn open(path: &Path) -> io::Result<Target> {
    open_without(path, BTreeSet::new())
}

/// The `uncommitted` paths of a folder are read only if an import or a manifest names them.
pub fn open_without(path: &Path, uncommitted: BTreeSet<String>) -> io::Result<Target> {
    let real = path.canonicalize()?;
    let kind = real.metadata()?;
    if let Some(format) = archive::Format::of(path).filter(|_| kind.is_file()) {
        return archive::open(&real, format, path.display().to_string());
    }
    let (folder, file) = match (real.parent(), real.file_name()) {
        _ if kind.is_dir() => (real.as_path(), None),
        (Some(folder), Some(name)) if kind.is_file() => (folder, Some(name.to_string_lossy())),
        _ => return Err(io::Error::other("it is neither a folder nor a regular file")),
    };
    let work_tree = git::work_tree(folder);
    let layout = Layout::new(&work_tree.as_ref().map(|it| it.prefix.clone()).unwrap_or_default());
    let mut target = Target::new(path.display().to_string(), Box::new(Disk::new(folder)), layout);
    (target.on_disk, target.uncommitted) = (true, uncommitted);
    (target.commit, target.git_index, target.origin) =
        work_tree.map(|it| (it.commit, it.index, it.origin)).unwrap_or_default();
    target.folder_name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
    match file {
        Some(name) => target.read_single(&name)?,
        None => target.walk()?,
    }
    Ok(target)
}

impl Target {
    fn new(name: String, tree: Box<dyn Tree>, layout: Layout) -> Self {
        let repository_prefix = layout.prefix();
        Self { name, repository_prefix, layout, tree: Some(tree), ..Self::default() }
    }

    /// Whether the walk found the file, as opposed to an import or a manifest naming it.
    pub fn was_walked(&self, file: FileId) -> bool {
        (file.0 as usize) < self.walked
    }

    pub fn is_uncommitted(&self, path: &str) -> bool {
        let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        folders.chain([path]).any(|it| self.uncommitted.contains(it))
    }

    /// Whether a folder in a `node_modules` is committed to the enclosing repository.
    pub fn commits_package(&self, folder: &str) -> bool {
        self.git_index.contains(&format!("{}/", self.layout.rooted(folder)))
    }

    /// Each file that was listed, read or not, as its folder and its name.
    pub fn listed_files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.listings.iter().flat_map(|(folder, listing)| {
            let files = listing.iter().filter(|(_, entry)| **entry != Entry::Folder);
            files.map(move |(name, _)| (&**folder, &**name))
        })
    }

    /// What has been read so far.
    pub fn view(&self) -> View<'_> {
        View::new(self)
    }

    /// Answers a question about the files, reading whatever it turns out to need.
    /// The question is asked again after each read, so it must have no side effects.
    pub fn ask<T>(&mut self, question: impl Fn(&View) -> T) -> T {
        loop {
            let view = self.view();
            let answer = question(&view);
            let wants = view.into_wants();
            if wants.is_empty() || self.tree.is_none() {
                return answer;
            }
            for want in wants {
                self.supply(want);
            }
        }
    }

    /// Ends all I/O: from here on, what has not been read does not exist.
    pub fn close(&mut self) {
        self.tree = None;
    }
}
