//! Downloads one package from npm or PyPI.

use std::cmp::Ordering;
use std::path::Path;
use std::{fs, io};

use serde_json::Value;

use super::{Remote, command, dates, invalid, run, scratch};
use crate::load::archive::{self, Format};
use crate::load::manifest::{Ecosystem, strings};
use crate::load::supply::compare_versions;
use crate::load::{Release, Target, has_word, paths};

const VERSION_PUNCTUATION: &str = "-_.+!";

#[derive(Debug, PartialEq, Eq)]
pub struct Package {
    ecosystem: Ecosystem,
    name: String,
    pub(super) version: Option<String>,
}

/// A git, URL or folder spec would make the client build the package, which runs its code.
fn is_plain(word: &str, punctuation: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphanumeric())
        && word.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
        && !has_word("tgz tar gz bz2 xz zip whl", &paths::extension(word).to_ascii_lowercase())
}

pub fn parse_npm(spec: &str) -> io::Result<Remote> {
    let (name, version) = match spec.rsplit_once('@') {
        Some((name, version)) if !name.is_empty() => (name, Some(version)),
        _ => (spec, None),
    };
    let is_name = match name.strip_prefix('@').and_then(|it| it.split_once('/')) {
        Some((scope, name)) => is_plain(scope, "-_.") && is_plain(name, "-_."),
        None => is_plain(name, "-_."),
    };
    package(Ecosystem::Npm, is_name, name, version)
        .ok_or_else(|| invalid("write npm:NAME or npm:NAME@VERSION"))
}

pub fn parse_pypi(spec: &str) -> io::Result<Remote> {
    let split = spec.split_once("==").or_else(|| spec.split_once('@'));
    let (name, version) = split.map_or((spec, None), |(name, version)| (name, Some(version)));
    package(Ecosystem::PyPI, is_plain(name, "-_."), name, version.filter(|it| *it != "latest"))
        .ok_or_else(|| invalid("write pypi:NAME or pypi:NAME==VERSION"))
}

fn package(
    ecosystem: Ecosystem,
    is_name: bool,
    name: &str,
    version: Option<&str>,
) -> Option<Remote> {
    let is_version = version.is_none_or(|version| is_plain(version, VERSION_PUNCTUATION));
    let (name, version) = (ecosystem.normalise(name), version.map(str::to_owned));
    (is_name && is_version).then_some(Remote::Package(Package { ecosystem, name, version }))
}

impl Package {
    /// Without a version, the one that installing it would give.
    pub fn open(&self, version: Option<&str>, title: &str) -> io::Result<Target> {
        let (folder, name) = (scratch()?, &self.name);
        let packed = match self.ecosystem {
            Ecosystem::Npm => {
                let spec = format!("{name}@{}", version.unwrap_or("latest"));
                let reply =
                    npm(folder.path(), &["pack", "--ignore-scripts", "--json", "--", &spec])?;
                // An array, or an object keyed by name.
                let reply: Value = serde_json::from_slice(&reply).unwrap_or_default();
                reply.get(0).unwrap_or(&reply[name])["version"].as_str().map(str::to_owned)
            }
            _ => download_wheel(name, version, folder.path()).map(|()| None)?,
        };
        let mut files = fs::read_dir(&folder)?.filter_map(|entry| Some(entry.ok()?.path()));
        let found = files.find_map(|path| Some((Format::of(&path)?, path)));
        let (format, path) =
            found.ok_or_else(|| io::Error::other("the download left no package"))?;
        let format = if format == Format::Tarball { Format::Npm } else { format };
        let mut target = archive::open(&path, format, title.to_owned())?;
        // What the package says of itself is its author's claim; this is what the registry served.
        let in_file_name = || Some(path.file_name()?.to_str()?.split('-').nth(1)?.to_owned());
        let served = if format == Format::Wheel { in_file_name() } else { packed };
        let version = served.ok_or_else(|| io::Error::other("the download named no version"))?;
        target.release = Some(Release { ecosystem: self.ecosystem, name: name.clone(), version });
        Ok(target)
    }

    /// Oldest first, as far as the version that was named, and whether that order is by their dates.
    /// No pre-releases; for PyPI, only wheels.
    pub fn releases(&self) -> io::Result<(Vec<String>, bool)> {
        let folder = scratch()?;
        let (mut versions, dates): (Vec<String>, _) = match self.ecosystem {
            Ecosystem::Npm => {
                let view = |field| npm(folder.path(), &["view", "--json", "--", &self.name, field]);
                let reply: Value = serde_json::from_slice(&view("versions")?)?;
                let versions = strings(&reply).filter(|it| !it.contains('-')).map(str::to_owned);
                (versions.collect(), dates::from_npm(&view("time").unwrap_or_default()))
            }
            _ => {
                let log = pip(
                    folder.path(),
                    &["index", "versions", "-vv", "--only-binary", ":all:", &self.name],
                )?;
                let log = String::from_utf8_lossy(&log);
                (versions_in(&log), dates::from_index(&log))
            }
        };
        let order = |a: &str, b: &str| compare_versions(self.ecosystem, a, b);
        versions.retain(|it| is_plain(it, VERSION_PUNCTUATION) && order(it, it).is_some());
        versions.sort_by(|a, b| order(a, b).unwrap_or(Ordering::Equal));
        let is_dated = versions.iter().all(|it| dates.contains_key(it));
        if is_dated {
            versions.sort_by_key(|it| dates.get(it));
        }
        if let Some(last) = &self.version {
            match versions.iter().position(|it| order(it, last) == Some(Ordering::Equal)) {
                Some(at) => versions.truncate(at + 1),
                None => versions.retain(|it| order(it, last).is_none_or(Ordering::is_le)),
            }
        }
        Ok((versions, is_dated))
    }
}

fn versions_in(reply: &str) -> Vec<String> {
    let listed = reply.lines().filter_map(|line| line.strip_prefix("Available versions: "));
    listed.flat_map(|it| it.split(", ")).map(str::to_owned).collect()
}

fn pypi_versions(folder: &Path, arguments: &[&str]) -> io::Result<Vec<String>> {
    let reply = pip(folder, &[&["index", "versions"], arguments].concat())?;
    Ok(versions_in(&String::from_utf8_lossy(&reply)))
}

pub fn npm(folder: &Path, arguments: &[&str]) -> io::Result<Vec<u8>> {
    // This stops npm from taking a project's configuration from a folder above.
    fs::write(folder.join("package.json"), "{}")?;
    run(command(if cfg!(windows) { "npm.cmd" } else { "npm" }, folder).args(arguments))
}

fn download_wheel(name: &str, version: Option<&str>, folder: &Path) -> io::Result<()> {
    let spec = version.map_or(name.to_owned(), |version| format!("{name}=={version}"));
    // Without `--only-binary`, pip runs a source distribution's build code even to download it.
    let download = ["download", "--no-deps", "--only-binary", ":all:", "--dest", ".", &spec];
    let Err(error) = pip(folder, &download) else { return Ok(()) };
    let listed = pypi_versions(folder, &["--pre", name]).unwrap_or_default();
    if !listed.iter().any(|it| version.is_none_or(|version| it == version)) {
        return Err(error);
    }
    Err(io::Error::other(
        "it has a source distribution but no wheel for this platform, and pip would run its code \
         to download it. Download the .tar.gz from its page on the index, and review that file",
    ))
}

fn pip(folder: &Path, arguments: &[&str]) -> io::Result<Vec<u8>> {
    const OPTIONS: [&str; 3] =
        ["--ignore-requires-python", "--disable-pip-version-check", "--no-input"];
    let through = |program: &str, first: &[&str]| {
        run(command(program, folder).args(first).args(arguments).args(OPTIONS))
    };
    let mut result = through("pip", &[]);
    for (program, first) in [("pip3", &[][..]), ("python3", &["-m", "pip"]), ("py", &["-m", "pip"])]
    {
        if result.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
            result = match through(program, first) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => result,
                other => other,
            };
        }
    }
    result
}
