//! Published packages. [`resolve`] finds the release that an install would pick, and [`fetch`]
//! downloads and unpacks a release. Neither runs any of its code.

use std::cmp::Ordering;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{Remote, invalid, npm, pypi};
use crate::load::archive::Format;
use crate::load::manifest::Ecosystem;
use crate::load::supply::compare_versions;
use crate::load::{Release, Target, has_word, paths};

const MAX_DEPENDENCY_BYTES: u64 = 24 << 20;
const VERSION_PUNCTUATION: &str = "-_.+!";

#[derive(Debug, PartialEq, Eq)]
pub struct Package {
    ecosystem: Ecosystem,
    name: String,
    /// A version, a range or one of npm's tags. Empty for any version.
    range: String,
}

/// What the registry said of a release that it served.
#[derive(Debug, Default)]
pub struct Served {
    /// How many accounts can publish it.
    pub maintainers: Option<usize>,
    /// It came from an index that the user has added to the usual one.
    pub is_private: bool,
    /// The version that the registry advertises, if it is a later one.
    pub latest: Option<String>,
}

#[derive(Clone, Copy)]
pub(super) struct Terms {
    /// On the bytes of the download.
    pub limit: Option<u64>,
    /// npm's record from an earlier run will do, though it also names the latest version.
    pub may_recall: bool,
}

/// The release that installing a name and a range would pick today. An empty range allows any.
pub fn resolve(ecosystem: Ecosystem, name: &str, range: &str) -> io::Result<Release> {
    if !is_name(ecosystem, name) || !is_range(ecosystem, range) {
        return Err(invalid("only a name and a range of versions can be looked up"));
    }
    let version = match ecosystem {
        Ecosystem::Npm => npm::resolve(name, range)?,
        _ => pypi::resolve(name, range)?,
    };
    Ok(Release { ecosystem, name: name.into(), version })
}

/// The releases of those among several that one start of npm can resolve, which is most of what
/// resolving costs. The others are left to [`resolve`], which also says why one fails.
pub fn resolve_at_once(wanted: &[(Ecosystem, &str, &str)]) -> Vec<Release> {
    let is_open = |&&(ecosystem, name, range): &&(Ecosystem, &str, &str)| {
        ecosystem == Ecosystem::Npm
            && is_name(ecosystem, name)
            && is_range(ecosystem, range)
            && !npm::is_exact(range)
            && wanted.iter().filter(|it| it.1 == name).count() == 1
    };
    let open = Vec::from_iter(wanted.iter().filter(is_open).map(|&(_, name, range)| (name, range)));
    let versions = (open.len() > 1).then(|| npm::resolve_together(&open).ok()).flatten();
    let release = |((name, _), version): (&(&str, &str), String)| Release {
        ecosystem: Ecosystem::Npm,
        name: name.to_string(),
        version,
    };
    open.iter().zip(versions.unwrap_or_default()).map(release).collect()
}

/// The user has not asked for it by name, so it must be small.
pub fn fetch_dependency(release: &Release) -> io::Result<Target> {
    fetch(release, &release.name, Terms { limit: Some(MAX_DEPENDENCY_BYTES), may_recall: true })
}

/// A release as installing would unpack it.
fn fetch(release: &Release, title: &str, terms: Terms) -> io::Result<Target> {
    let Release { ecosystem, name, version } = release;
    if !is_name(*ecosystem, name) || !is_plain(version, VERSION_PUNCTUATION) {
        return Err(invalid("only a name and a version can be downloaded"));
    }
    let mut target = match ecosystem {
        Ecosystem::Npm => npm::fetch(release, title, terms)?,
        _ => pypi::fetch(release, title, terms.limit)?,
    };
    // What the package says of itself is its author's claim; this is what the registry served.
    target.release = Some(release.clone());
    Ok(target)
}

/// The address that the package manager has built in, whatever it is configured to use.
pub fn default_registry(ecosystem: Ecosystem) -> Option<String> {
    let said = match ecosystem {
        Ecosystem::Npm => npm::default_registry(),
        _ => pypi::default_registry(),
    };
    said.filter(|it| it.starts_with("http"))
}

/// A git, URL or folder spec would make the client build the package, which runs its code.
fn is_plain(word: &str, punctuation: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphanumeric())
        && word.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
        && !has_word("tgz tar gz bz2 xz zip whl", &paths::extension(word).to_ascii_lowercase())
}

fn is_name(ecosystem: Ecosystem, name: &str) -> bool {
    match (ecosystem, name.strip_prefix('@').and_then(|it| it.split_once('/'))) {
        (Ecosystem::Npm, Some((scope, name))) => is_plain(scope, "-_.") && is_plain(name, "-_."),
        (Ecosystem::Go, _) => false,
        _ => is_plain(name, "-_."),
    }
}

fn is_range(ecosystem: Ecosystem, range: &str) -> bool {
    let signs = if ecosystem == Ecosystem::Npm { "^~<>=|* " } else { "~<>=!,* " };
    let mut words = range.split(|c| signs.contains(c)).filter(|it| !matches!(*it, "" | "-"));
    words.all(|word| is_plain(word, VERSION_PUNCTUATION))
}

pub fn parse_npm(spec: &str) -> io::Result<Remote> {
    let (name, range) = spec.rsplit_once('@').filter(|it| !it.0.is_empty()).unwrap_or((spec, ""));
    package(Ecosystem::Npm, name, range)
        .ok_or_else(|| invalid("write npm:NAME or npm:NAME@VERSION"))
}

pub fn parse_pypi(spec: &str) -> io::Result<Remote> {
    let (name, rest) =
        spec.split_at(spec.find(['@', '=', '<', '>', '~', '!']).unwrap_or(spec.len()));
    let range = match rest.strip_prefix('@').or(rest.strip_prefix("==")) {
        Some("latest") => String::new(),
        Some(version) => format!("=={version}"),
        None => rest.to_owned(),
    };
    package(Ecosystem::PyPI, name, &range)
        .ok_or_else(|| invalid("write pypi:NAME or pypi:NAME==VERSION"))
}

fn package(ecosystem: Ecosystem, name: &str, range: &str) -> Option<Remote> {
    let package = Package { ecosystem, name: ecosystem.normalise(name), range: range.into() };
    (is_name(ecosystem, name) && is_range(ecosystem, range)).then_some(Remote::Package(package))
}

impl Package {
    pub fn open(&self, title: &str) -> io::Result<Target> {
        let release = resolve(self.ecosystem, &self.name, &self.range)?;
        // Without a version, the note below needs to know today's latest.
        let terms = Terms { limit: None, may_recall: !self.range.is_empty() };
        let mut target = fetch(&release, title, terms)?;
        if let Some(latest) = target.served.latest.as_ref().filter(|_| self.range.is_empty()) {
            target.notes.push(format!(
                "An install picks {}, so that was reviewed. npm passes over the latest version, \
                 {latest}, if it is deprecated, too new for your settings, or needs another Node.",
                release.version
            ));
        }
        Ok(target)
    }

    pub fn open_at(&self, version: &str) -> io::Result<Target> {
        let (ecosystem, name) = (self.ecosystem, self.name.clone());
        let terms = Terms { limit: None, may_recall: true };
        fetch(&Release { ecosystem, name, version: version.into() }, version, terms)
    }

    /// Oldest first, as far as the version that was named, and whether that order is by their dates.
    /// No pre-releases.
    pub fn releases(&self) -> io::Result<(Vec<String>, bool)> {
        let (mut versions, dates) = match self.ecosystem {
            Ecosystem::Npm => npm::releases(&self.name)?,
            _ => pypi::releases(&self.name)?,
        };
        let order = |a: &str, b: &str| compare_versions(self.ecosystem, a, b);
        versions.retain(|it| is_plain(it, VERSION_PUNCTUATION) && order(it, it).is_some());
        versions.sort_by(|a, b| order(a, b).unwrap_or(Ordering::Equal));
        let is_dated = versions.iter().all(|it| dates.contains_key(it));
        if is_dated {
            versions.sort_by_key(|it| dates.get(it));
        }
        if !self.range.is_empty() {
            let last = &resolve(self.ecosystem, &self.name, &self.range)?.version;
            match versions.iter().position(|it| order(it, last) == Some(Ordering::Equal)) {
                Some(at) => versions.truncate(at + 1),
                None => versions.retain(|it| order(it, last).is_none_or(Ordering::is_le)),
            }
        }
        Ok((versions, is_dated))
    }
}

/// The archive that a client left in a folder.
pub(super) fn downloaded(folder: &Path) -> io::Result<(Format, PathBuf)> {
    let mut files = fs::read_dir(folder)?.filter_map(|entry| Some(entry.ok()?.path()));
    let found = files.find_map(|path| Some((Format::of(&path)?, path)));
    found.ok_or_else(|| io::Error::other("the download left no package"))
}
