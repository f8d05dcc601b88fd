//! Asks the user's npm about packages.

use std::path::Path;
use std::process::Command;
use std::{fs, io};

use serde::Deserialize;
use serde_json::{Value, json};

use super::dates::{self, Dates};
use super::kept::Integrity;
use super::registry::{Served, Terms, downloaded};
use super::{answers, command, record, run, scratch, watched};
use crate::load::archive::{self, Format};
use crate::load::manifest::{Ecosystem, strings};
use crate::load::supply::compare_versions;
use crate::load::{Release, Target, has_word};

/// What is read of the registry's record of a release.
const FIELDS: &str =
    "bin dependencies dist dist-tags maintainers optionalDependencies peerDependencies scripts";

/// Added to a remembered record, for a registry that states no strong hash.
const OWN_HASH: &str = "downloaded";

/// npm is asked, since its choice depends on deprecations, on Node, and on the user's settings.
pub fn resolve(name: &str, range: &str) -> io::Result<String> {
    if is_exact(range) {
        return Ok(range.to_owned());
    }
    let version = resolve_together(&[(name, range)])?.pop();
    version.ok_or_else(|| io::Error::other("npm named no version"))
}

pub fn is_exact(range: &str) -> bool {
    semver::Version::parse(range).is_ok()
}

/// The version of each of these different packages, from one start of npm. If one fails, all do.
pub fn resolve_together(wanted: &[(&str, &str)]) -> io::Result<Vec<String>> {
    // `NAME@latest` would take that tag even where an install passes over it.
    let spec = |&(name, range): &(&str, &str)| match range {
        "" => name.to_owned(),
        _ => format!("{name}@{range}"),
    };
    let reply = pack(scratch()?.path(), "--dry-run=true", wanted.iter().map(spec))?;
    // An array, or an object keyed by name.
    let version = |(at, (name, _)): (usize, &(&str, &str))| {
        reply.get(at).unwrap_or(&reply[name])["version"].as_str().map(String::from)
    };
    let versions: Option<Vec<_>> = wanted.iter().enumerate().map(version).collect();
    versions.ok_or_else(|| io::Error::other("npm named no version"))
}

pub fn fetch(release: &Release, title: &str, terms: Terms) -> io::Result<Target> {
    let (folder, version) = (scratch()?, &release.version);
    let listed = answers::in_turn(release, || download(release, folder.path(), terms))?;
    let (_, path) = downloaded(folder.path())?;
    let mut gap = None;
    let amend = |entries: &mut _| gap = record::merge(&listed, entries);
    let mut target = archive::open_amended(&path, Format::Npm, title.to_owned(), amend)?;
    target.gaps.extend(gap);
    let is_later =
        |it: &&str| compare_versions(Ecosystem::Npm, it, version).is_some_and(|it| it.is_gt());
    let maintainers = match &listed["maintainers"] {
        Value::Array(all) => all.len(),
        one => usize::from(one.is_string()),
    };
    target.served = Served {
        maintainers: (maintainers > 0).then_some(maintainers),
        latest: listed["dist-tags"]["latest"].as_str().filter(is_later).map(String::from),
        is_private: false,
    };
    Ok(target)
}

/// Leaves the tarball in the folder, and gives the registry's record of it.
fn download(release: &Release, folder: &Path, terms: Terms) -> io::Result<Value> {
    let spec = format!("{}@{}", release.name, release.version);
    let hash = |listed: &Value| {
        let stated = listed["dist"]["integrity"].as_str().and_then(Integrity::of_record);
        stated.or_else(|| Integrity::deserialize(&listed[OWN_HASH]).ok())
    };
    let restore = |listed: &Value| hash(listed)?.restore(&folder.join("package.tgz"));
    // The record has only the unpacked size, which for source is about four times the download's.
    let weigh = |listed: &Value| {
        let size = listed["dist"]["unpackedSize"].as_u64().unwrap_or(0) / 4;
        terms.limit.filter(|it| size > *it).map_or(Ok(()), |it| Err(watched::too_large(it)))
    };
    if let Some(listed) = answers::recall(release).filter(|_| terms.may_recall) {
        weigh(&listed)?;
        if restore(&listed).is_some() {
            return Ok(listed);
        }
    }
    let mut listed = view(folder, &spec)?;
    listed.as_object_mut().into_iter().for_each(|it| it.retain(|key, _| has_word(FIELDS, key)));
    // Its address can hold a token.
    listed["dist"].as_object_mut().and_then(|it| it.remove("tarball"));
    answers::remember(release, &listed);
    weigh(&listed)?;
    if restore(&listed).is_none() {
        pack(folder, "--dry-run=false", [spec])?;
        let (_, path) = downloaded(folder)?;
        listed[OWN_HASH] = json!(Integrity::of_file(&path)?);
        hash(&listed)
            .and_then(|it| it.keep(&path))
            .and_then(|()| answers::remember(release, &listed));
    }
    Ok(listed)
}

pub fn releases(name: &str) -> io::Result<(Vec<String>, Dates)> {
    let listed = view(scratch()?.path(), name)?;
    let versions = strings(&listed["versions"]).filter(|it| !it.contains('-')).map(String::from);
    Ok((versions.collect(), dates::from_npm(&listed["time"])))
}

pub fn default_registry() -> Option<String> {
    let folder = scratch().ok()?;
    let mut npm = npm(folder.path()).ok()?;
    let names = std::env::vars_os().map(|(name, _)| name);
    for name in names.filter(|it| it.eq_ignore_ascii_case("npm_config_registry")) {
        npm.env_remove(name);
    }
    let unconfigured = ["--userconfig=no-user", "--globalconfig=no-global", "--offline"];
    let said = run(npm.args(["config", "get", "registry"]).args(unconfigured)).ok()?;
    Some(String::from_utf8_lossy(&said).trim().to_owned())
}

/// The user's settings could otherwise send the file elsewhere, or write none.
fn pack(
    folder: &Path,
    dry_run: &str,
    specs: impl IntoIterator<Item = String>,
) -> io::Result<Value> {
    let options = ["pack", "--ignore-scripts", "--json", "--pack-destination=.", dry_run, "--"];
    Ok(serde_json::from_slice(&run(npm(folder)?.args(options).args(specs))?).unwrap_or_default())
}

/// The registry's record of a release, with what it says of the package.
fn view(folder: &Path, spec: &str) -> io::Result<Value> {
    let reply = run(npm(folder)?.args(["view", "--json", "--", spec]))?;
    // From version 12, npm wraps even one record in an array.
    let record = match serde_json::from_slice(&reply).unwrap_or_default() {
        Value::Array(mut records) => records.pop().unwrap_or_default(),
        record => record,
    };
    record.is_object().then_some(record).ok_or_else(|| io::Error::other("npm gave no record of it"))
}

fn npm(folder: &Path) -> io::Result<Command> {
    // This stops npm from taking a project's configuration from a folder above.
    fs::write(folder.join("package.json"), "{}")?;
    let mut npm = command(if cfg!(windows) { "npm.cmd" } else { "npm" }, folder);
    npm.env("npm_config_update_notifier", "false");
    Ok(npm)
}
