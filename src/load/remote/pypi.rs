//! Asks pip about packages. It builds a source distribution even to download it, which runs its
//! code, so pip downloads only wheels.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use pep440_rs::{Version, VersionSpecifiers};
use serde::{Deserialize, Serialize};

use super::dates::{self, Dates};
use super::kept::Integrity;
use super::pip::{self, pip};
use super::registry::downloaded;
use super::{answers, invalid, run, scratch, watched};
use crate::load::archive::{self, Format};
use crate::load::manifest::Ecosystem;
use crate::load::supply::Client;
use crate::load::{Release, Target, paths};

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

/// The file that an install of one release downloads.
#[derive(Serialize, Deserialize)]
struct Choice {
    /// Our own, since pip's log has none where the index answers in JSON.
    hash: Integrity,
    name: String,
    is_source: bool,
    is_private: bool,
}

/// The newest that the range allows, wheel or not. A pre-release only if it is named, or all there is.
pub fn resolve(name: &str, range: &str) -> io::Result<String> {
    let specifiers: VersionSpecifiers =
        range.parse().map_err(|_| invalid("it is no range of versions"))?;
    let exact = range.strip_prefix("==").and_then(|it| it.parse::<Version>().ok());
    let is_known = |version: &String| {
        let (name, version) = (name.to_owned(), version.clone());
        answers::recall::<Choice>(&Release { ecosystem: Ecosystem::PyPI, name, version }).is_some()
    };
    if let Some(version) = exact.as_ref().map(Version::to_string).filter(is_known) {
        return Ok(version);
    }
    let listing = Listing::of(name);
    let allowed =
        || listing.iter().flat_map(|it| &it.versions).filter(|it| specifiers.contains(it));
    let wants_early = specifiers.iter().any(|it| it.any_prerelease());
    let newest =
        allowed().filter(|it| wants_early || !it.any_prerelease()).max().or(allowed().max());
    // An exact pin installs even a yanked release.
    match newest.cloned().or(exact) {
        Some(version) => Ok(version.to_string()),
        None => listing.and(Err(io::Error::other("no release fits the range and this platform"))),
    }
}

pub fn fetch(release: &Release, title: &str, limit: Option<u64>) -> io::Result<Target> {
    let folder = scratch()?;
    let choice = answers::in_turn(release, || download(release, folder.path(), limit))?;
    let (format, path) = downloaded(folder.path())?;
    let mut target = archive::open(&path, format, title.to_owned())?;
    if choice.is_source {
        target.published = true;
        target.notes.push(format!(
            "{} has no wheel for this platform, so its source distribution was reviewed. \
             Installing that runs its build code.",
            release.version
        ));
    }
    target.served.is_private = choice.is_private;
    Ok(target)
}

/// Leaves the release's file in the folder.
fn download(release: &Release, folder: &Path, limit: Option<u64>) -> io::Result<Choice> {
    let restore = |hash: &Integrity, name: &str| hash.restore(&folder.join(paths::name(name)));
    let recalled = answers::recall::<Choice>(release);
    if let Some(choice) = recalled.filter(|it| restore(&it.hash, &it.name).is_some()) {
        return Ok(choice);
    }
    let Release { name, version, .. } = release;
    let (listing, wanted) = (Listing::of(name), version.parse::<Version>().ok());
    let files = listing.iter().flat_map(|it| &it.files);
    let files: Vec<&Link> = files.filter(|it| Some(&it.version) == wanted.as_ref()).collect();
    let source = files.first().filter(|_| !files.iter().any(|it| it.name().ends_with(".whl")));
    let wheels = files.iter().filter(|it| it.name().ends_with(".whl"));
    let kept = |it: &&Link| restore(&Integrity::of_link(&it.url)?, it.saved_as()?);
    match source {
        _ if source.into_iter().chain(wheels).find_map(kept).is_some() => {}
        Some(link) => link.download(folder, limit.unwrap_or(MAX_SOURCE_BYTES))?,
        None => {
            let spec = format!("{name}=={version}");
            let order = ["download", "--no-deps", "--only-binary", ":all:", "--dest", ".", &spec];
            pip(folder, &order, limit)?;
        }
    }
    let (_, path) = downloaded(folder)?;
    let choice = Choice {
        hash: Integrity::of_file(&path)?,
        name: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        is_source: source.is_some(),
        is_private: !files.is_empty() && !files.iter().any(|it| it.is_from_first_page),
    };
    choice.hash.keep(&path).and_then(|()| answers::remember(release, &choice));
    Ok(choice)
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
        let mut bytes = Vec::new();
        if body.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
            return Err(watched::too_large(limit));
        }
        if Integrity::of_link(&self.url).is_some_and(|hash| !hash.is_of(&bytes)) {
            let problem = "the download does not have the hash that the index gives";
            return Err(io::Error::other(problem));
        }
        std::fs::write(folder.join(name), bytes)
    }
}
