//! Asks pip about packages. It builds a source distribution even to download it, which runs its
//! code, so pip downloads only wheels.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use pep440_rs::{Version, VersionSpecifiers};

use super::dates::{self, Dates};
use super::kept::Integrity;
use super::pip::{self, pip};
use super::registry::downloaded;
use super::{invalid, run, scratch, watched};
use crate::load::archive::{self, Format};
use crate::load::supply::Client;
use crate::load::{Target, paths};

const MAX_SOURCE_BYTES: u64 = 512 << 20;

/// What pip's log says of a project: the releases that are not yanked and fit this platform.
struct Listing {
    /// The addresses of the project's pages, that of the usual index first.
    pages: Vec<String>,
    files: Vec<Link>,
    versions: Vec<Version>,
}

struct Link {
    url: String,
    version: Version,
    is_from_first_page: bool,
}

/// The newest that the range allows, wheel or not. A pre-release only if it is named, or all there is.
pub fn resolve(name: &str, range: &str) -> io::Result<String> {
    let specifiers: VersionSpecifiers =
        range.parse().map_err(|_| invalid("it is no range of versions"))?;
    let listing = Listing::of(name);
    let allowed =
        || listing.iter().flat_map(|it| &it.versions).filter(|it| specifiers.contains(it));
    let wants_early = specifiers.iter().any(|it| it.any_prerelease());
    let newest =
        allowed().filter(|it| wants_early || !it.any_prerelease()).max().or(allowed().max());
    // An exact pin installs even a yanked release.
    let pinned = || range.strip_prefix("==")?.parse().ok();
    match newest.cloned().or_else(pinned) {
        Some(version) => Ok(version.to_string()),
        None => listing.and(Err(io::Error::other("no release fits the range and this platform"))),
    }
}

pub fn fetch(name: &str, version: &str, title: &str, limit: Option<u64>) -> io::Result<Target> {
    let (folder, listing) = (scratch()?, Listing::of(name));
    let wanted = version.parse::<Version>().ok();
    let files = listing.iter().flat_map(|it| &it.files);
    let files: Vec<&Link> = files.filter(|it| Some(&it.version) == wanted.as_ref()).collect();
    let source = files.first().filter(|_| !files.iter().any(|it| it.name().ends_with(".whl")));
    let chosen = || files.iter().filter(|it| source.is_some() || it.name().ends_with(".whl"));
    let hashed = || chosen().filter_map(|it| Some((Integrity::of_link(&it.url)?, it.saved_as()?)));
    let is_kept = hashed().any(|(hash, name)| hash.restore(&folder.path().join(name)).is_some());
    match source {
        _ if is_kept => {}
        Some(link) => link.download(folder.path(), limit.unwrap_or(MAX_SOURCE_BYTES))?,
        None => {
            let spec = format!("{name}=={version}");
            let order = ["download", "--no-deps", "--only-binary", ":all:", "--dest", ".", &spec];
            pip(folder.path(), &order, limit)?;
        }
    }
    let (format, path) = downloaded(folder.path())?;
    if !is_kept {
        hashed().find_map(|(hash, _)| hash.keep(&path));
    }
    let mut target = archive::open(&path, format, title.to_owned())?;
    if let Some(link) = source {
        let stated = link.url.split_once("#sha256=").map(|(_, hash)| hash);
        if stated.is_some_and(|it| Some(it) != target.sha256.as_deref()) {
            return Err(io::Error::other(
                "the download does not have the hash that the index gives",
            ));
        }
        target.published = true;
        target.notes.push(format!(
            "{version} has no wheel for this platform, so its source distribution was reviewed. \
             Installing that runs its build code."
        ));
    }
    target.served.is_private = !files.is_empty() && !files.iter().any(|it| it.is_from_first_page);
    Ok(target)
}

pub fn releases(name: &str) -> io::Result<(Vec<String>, Dates)> {
    let listing = Listing::of(name)?;
    let finals = listing.versions.iter().filter(|it| !it.any_prerelease());
    Ok((finals.map(Version::to_string).collect(), dates::from_index(&listing.pages)))
}

pub fn default_registry() -> Option<String> {
    let folder = scratch().ok()?;
    let nothing = if cfg!(windows) { "nul" } else { "/dev/null" };
    let help = pip::installed(folder.path()).find_map(|mut pip| {
        // Without its variables, and on lines too long to be wrapped.
        let names = std::env::vars_os().map(|(name, _)| name);
        names
            .filter(|it| it.to_string_lossy().starts_with("PIP_"))
            .for_each(|it| _ = pip.env_remove(it));
        run(pip.env("PIP_CONFIG_FILE", nothing).env("COLUMNS", "1000").args(["download", "--help"]))
            .ok()
    })?;
    let help = String::from_utf8_lossy(&help);
    let (_, default) = help.split_once("--index-url <")?.1.split_once("(default")?;
    Some(default.split(')').next()?.trim().to_owned())
}

impl Listing {
    /// Resolving and fetching both need it, and pip takes a second to give it.
    fn of(name: &str) -> io::Result<Arc<Self>> {
        static KNOWN: Mutex<BTreeMap<String, Arc<Listing>>> = Mutex::new(BTreeMap::new());
        let known = || KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(listing) = known().get(name) {
            return Ok(listing.clone());
        }
        let log = pip(scratch()?.path(), &["index", "versions", "-vv", "--pre", name], None)?;
        let listing = Arc::new(Self::parse(&log, name));
        known().insert(name.to_owned(), listing.clone());
        Ok(listing)
    }

    fn parse(log: &str, name: &str) -> Self {
        let after =
            |start: &'static str| log.lines().filter_map(move |it| it.trim().strip_prefix(start));
        let pages =
            after("* ").filter(|it| it.starts_with("http") && it.ends_with(&format!("/{name}/")));
        let pages: Vec<String> = pages.map(String::from).collect();
        let is_other =
            |line: &str| pages.iter().skip(1).any(|page| line.contains(&format!("(from {page}")));
        let link = |line: &str| {
            let (link, version) = line.rsplit_once(", version: ")?;
            let url = link.split(' ').next()?.to_owned();
            let is_from_first_page = url.starts_with("http") && !is_other(line);
            Some(Link { url, version: version.parse().ok()?, is_from_first_page })
        };
        let versions = after("Available versions: ").flat_map(|it| it.split(", "));
        let versions = versions.filter_map(|it| it.parse().ok()).collect();
        Self { files: after("Found link ").filter_map(link).collect(), versions, pages }
    }
}

impl Link {
    fn name(&self) -> &str {
        paths::name(self.url.split(['#', '?']).next().unwrap_or_default())
    }

    fn saved_as(&self) -> Option<&'static str> {
        match Format::of(Path::new(self.name()))? {
            Format::Wheel => Some("package.whl"),
            Format::Tarball => Some("source.tar.gz"),
            Format::Zip => Some("source.zip"),
            Format::Npm | Format::Bundle => None,
        }
    }

    fn download(&self, folder: &Path, limit: u64) -> io::Result<()> {
        let refusal = |why: &str| {
            io::Error::other(format!(
                "it has no wheel for this platform, and its source distribution {why}. Download {} \
                 from its page on the index, and review that file",
                self.name()
            ))
        };
        let name = self.saved_as().ok_or_else(|| refusal("is no .tar.gz or .zip"))?;
        let url = super::without_credentials(self.url.split('#').next().unwrap_or_default());
        let body = Client::download(&url)
            .map_err(|why| refusal(&format!("was refused: the server {why}")))?;
        let size = io::copy(&mut body.take(limit + 1), &mut File::create(folder.join(name))?)?;
        if size > limit { Err(watched::too_large(limit)) } else { Ok(()) }
    }
}
