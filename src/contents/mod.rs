//! What a version holds besides its surface, in a form that formatting does not change. Two
//! versions in which all of it is equal have no change.

mod files;
mod pieces;
mod reach;

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::facts::Analysis;
use crate::link::Program;
use crate::load::manifest::{Ecosystem, Manifest};
use crate::load::{View, paths, supply};
use crate::source::{Digest, FileId};

/// Its texts are the target's own, and are not scrubbed.
#[derive(Debug, Default)]
pub struct Contents {
    /// By path. A single file that is the target has the empty path.
    pub files: BTreeMap<String, Digest>,
    pub version: Option<String>,
    /// What each runtime dependency is required to be.
    pub dependencies: BTreeMap<String, String>,
    /// What runs on installation.
    pub hooks: BTreeMap<String, String>,
    /// Those of the addresses that the code spells out.
    pub hosts: BTreeSet<String>,
    /// The digests of all its functions, cases and constants.
    pub units: FxHashSet<u64>,
    /// For each item of each server, the code that it runs. Its handler comes first.
    pub code: Vec<Vec<Vec<Arc<Unit>>>>,
    /// With the name of each file, since a line stays the same when its file is moved.
    lines: Vec<(String, Arc<Lines>)>,
}

/// The sorted keys of a file's lines.
#[derive(Debug)]
struct Lines(Vec<u64>);

impl Lines {
    fn of(text: &str) -> Self {
        let mut keys = Vec::from_iter(text.lines().map(line_key));
        keys.sort_unstable();
        keys.dedup();
        Self(keys)
    }
}

/// A function, one case of a dispatcher, or a constant.
#[derive(Debug)]
pub struct Unit {
    /// It holds only within this process.
    pub digest: u64,
    pub name: Option<String>,
    pub path: String,
    pub lines: (u32, u32),
}

impl Contents {
    pub fn of(program: &Program, analysis: &Analysis) -> Self {
        let own: BTreeSet<FileId> =
            program.own_files().iter().chain(&analysis.loaded).copied().collect();
        let view = program.target.view();
        let manifests = supply::projects(&view);
        let code = reach::Code::read(program, &own);
        let lines = own
            .iter()
            .map(|id| &program.sources[*id])
            .map(|file| (paths::name(&file.path).to_owned(), file.noted(|| Lines::of(&file.text))));
        let of_server = analysis.servers.first().and_then(|it| program.manifest_of(it.span.file));
        let release = program.target.release.as_ref().map(|it| it.version.clone());
        Self {
            files: files::digests(program, &own),
            version: release.or_else(|| of_server?.version.clone()),
            dependencies: dependencies(&manifests),
            hooks: hooks(&view, &manifests),
            hosts: code.hosts(),
            units: code.digests(),
            code: code.of_items(analysis),
            lines: lines.collect(),
        }
    }

    /// Whether a file of its own code has such a line, be it one that could not be parsed.
    pub fn has_line(&self, path: &str, line: &str) -> bool {
        let (name, key) = (paths::name(path), line_key(line));
        self.lines.iter().any(|(file, lines)| file == name && lines.0.binary_search(&key).is_ok())
    }
}

fn line_key(line: &str) -> u64 {
    let words: String = line.chars().filter(|c| c.is_alphanumeric()).collect();
    FxBuildHasher.hash_one(words)
}

fn dependencies(manifests: &[Arc<Manifest>]) -> BTreeMap<String, String> {
    let mut required: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for dependency in manifests.iter().flat_map(|it| &it.dependencies).filter(|it| !it.dev) {
        let requirement = Some(&*dependency.requirement).filter(|it| !it.is_empty());
        required.entry(&dependency.name).or_default().insert(requirement.unwrap_or("any version"));
    }
    required.into_iter().map(|(name, all)| (name.into(), Vec::from_iter(all).join(", "))).collect()
}

fn hooks(view: &View, manifests: &[Arc<Manifest>]) -> BTreeMap<String, String> {
    let mut hooks: BTreeMap<String, String> = BTreeMap::new();
    for manifest in manifests.iter().filter(|it| it.ecosystem == Ecosystem::Npm) {
        let package = view.document(manifest.file).unwrap_or_default();
        for hook in ["preinstall", "install", "postinstall", "prepare"] {
            let Some(command) = package["scripts"][hook].as_str() else { continue };
            let commands = hooks.entry(hook.into()).or_default();
            commands.extend([if commands.is_empty() { "" } else { "; " }, command]);
        }
    }
    for (_, file) in view
        .sources
        .iter()
        .filter(|(id, it)| view.target.was_walked(*id) && !paths::is_incidental(&it.path))
    {
        let what = match paths::name(&file.path) {
            "binding.gyp" => "builds a native addon",
            "setup.py" => "runs on a source install",
            name if name.ends_with(".pth") => "is read by every Python process",
            _ => continue,
        };
        hooks.insert(paths::name(&file.path).into(), what.into());
    }
    hooks
}
