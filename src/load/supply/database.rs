//! Matches releases against a downloaded copy of OSV's database, one `all.zip` to an ecosystem.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Answers;
use super::advisory::Record;
use super::http::Client;
use crate::load::manifest::Ecosystem;
use crate::load::{MAX_FILE_BYTES, Release};

pub const DEFAULT_URL: &str = "https://osv-vulnerabilities.storage.googleapis.com";
/// Our own layout, and the two that osv-scanner has used.
const LAYOUTS: [&str; 3] = ["", "osv-scanner", "osv-scalibr"];

/// The records that name some packages, at any version.
#[derive(Default)]
pub struct Database {
    records: BTreeMap<(Ecosystem, String), Vec<Record>>,
    failures: Vec<String>,
    problems: Vec<String>,
}

impl Database {
    pub fn read(folder: &Path, releases: &BTreeSet<&Release>) -> Self {
        let mut database = Self::default();
        for ecosystem in Ecosystem::ALL {
            let ours = releases.iter().filter(|it| it.ecosystem == ecosystem);
            let mut found: BTreeMap<_, _> = ours.map(|it| (it.name.clone(), Vec::new())).collect();
            if found.is_empty() {
                continue;
            }
            let name = ecosystem.name();
            let candidates = LAYOUTS.map(|layout| folder.join(layout).join(name).join("all.zip"));
            let path = candidates.iter().find(|path| path.is_file());
            match path.map(|path| search(path, ecosystem, &mut found)) {
                None => database.failures.push(format!("the database has no {name}/all.zip")),
                Some(Err(error)) => {
                    database.failures.push(format!("{name}/all.zip could not be read: {error}"));
                }
                Some(Ok(unreadable)) => {
                    let problem =
                        format!("{unreadable} records in {name}/all.zip could not be read");
                    database.problems.extend((unreadable > 0).then_some(problem));
                    database
                        .records
                        .extend(found.into_iter().map(|(name, it)| ((ecosystem, name), it)));
                }
            }
        }
        database
    }

    pub fn query(&self, releases: &BTreeSet<&Release>) -> Answers {
        let (failures, problems) = (self.failures.clone(), self.problems.clone());
        let mut answers = Answers { failures, problems, ..Answers::default() };
        for &release in releases {
            let Some(records) = self.records.get(&(release.ecosystem, release.name.clone())) else {
                continue;
            };
            let (affecting, others): (Vec<_>, Vec<_>) =
                records.iter().cloned().partition(|record| record.affects(release));
            let Release { name, version, .. } = release;
            answers.problems.extend(others.iter().find(|it| it.is_silent_on(release)).map(|it| {
                format!("the versions in {} cannot be compared with `{name}` {version}", it.id)
            }));
            answers.records.insert(release.clone(), affecting);
        }
        answers
    }
}

/// Just enough of a record to tell whether it is worth parsing in full.
#[derive(Deserialize)]
struct Outline {
    affected: Option<Vec<Affected>>,
}

#[derive(Deserialize)]
struct Affected {
    package: Option<Named>,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

/// Returns how many records could not be read.
fn search(
    path: &Path,
    ecosystem: Ecosystem,
    found: &mut BTreeMap<String, Vec<Record>>,
) -> io::Result<usize> {
    let mut archive = zip::ZipArchive::new(BufReader::new(File::open(path)?))?;
    if archive.is_empty() {
        return Err(io::Error::other("it holds no records"));
    }
    let (mut bytes, mut unreadable) = (Vec::new(), 0);
    for index in 0..archive.len() {
        let entry = archive.by_index(index)?;
        if !entry.name_raw().ends_with(b".json") {
            continue;
        }
        bytes.clear();
        entry.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
        let Ok(outline) = serde_json::from_slice::<Outline>(&bytes) else {
            unreadable += 1;
            continue;
        };
        let named = outline.affected.into_iter().flatten().filter_map(|it| it.package);
        let named = named.map(|it| ecosystem.normalise(&it.name));
        let names: BTreeSet<String> = named.filter(|name| found.contains_key(name)).collect();
        if names.is_empty() {
            continue;
        }
        let Some(record) = serde_json::from_slice(&bytes).ok().and_then(Record::parse) else {
            unreadable += 1;
            continue;
        };
        for name in names {
            found.entry(name).or_default().push(record.clone());
        }
    }
    Ok(unreadable)
}

/// Replaces one ecosystem's file only once the new one has arrived whole and opens.
pub fn download(base: &str, folder: &Path, ecosystem: Ecosystem) -> io::Result<(PathBuf, usize)> {
    let folder = folder.join(ecosystem.name());
    fs::create_dir_all(&folder)?;
    let url = format!("{}/{}/all.zip", base, ecosystem.name());
    let mut body =
        Client::download(&url).map_err(|why| io::Error::other(format!("the server {why}")))?;
    let mut file = tempfile::NamedTempFile::new_in(&folder)?;
    io::copy(&mut body, &mut file)?;
    let records = zip::ZipArchive::new(BufReader::new(file.reopen()?))?.len();
    let path = folder.join("all.zip");
    file.persist(&path)?;
    Ok((path, records))
}
