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

pub fn query(folder: &Path, releases: &BTreeSet<&Release>) -> Answers {
    let mut answers = Answers::default();
    for ecosystem in Ecosystem::ALL {
        let mut by_name: BTreeMap<&str, Vec<&Release>> = BTreeMap::new();
        for release in releases.iter().filter(|it| it.ecosystem == ecosystem) {
            by_name.entry(&release.name).or_default().push(release);
        }
        if by_name.is_empty() {
            continue;
        }
        let name = ecosystem.name();
        let candidates = LAYOUTS.map(|layout| folder.join(layout).join(name).join("all.zip"));
        let problem = match candidates.iter().find(|path| path.is_file()) {
            None => Some(format!("the database has no {name}/all.zip")),
            Some(path) => match search(path, ecosystem, &by_name, &mut answers) {
                Ok(0) => None,
                Ok(count) => Some(format!("{count} records in {name}/all.zip could not be read")),
                Err(error) => Some(format!("{name}/all.zip could not be read: {error}")),
            },
        };
        answers.problems.extend(problem);
    }
    answers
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
    by_name: &BTreeMap<&str, Vec<&Release>>,
    answers: &mut Answers,
) -> io::Result<usize> {
    let mut archive = zip::ZipArchive::new(BufReader::new(File::open(path)?))?;
    if archive.is_empty() {
        return Err(io::Error::other("it holds no records"));
    }
    let mut found: BTreeMap<Release, Vec<Record>> =
        by_name.values().flatten().map(|it| ((*it).clone(), Vec::new())).collect();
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
        let named = named.filter_map(|it| by_name.get(&*ecosystem.normalise(&it.name)));
        let releases: BTreeSet<&Release> = named.flatten().copied().collect();
        if releases.is_empty() {
            continue;
        }
        let Some(record) = serde_json::from_slice(&bytes).ok().and_then(Record::parse) else {
            unreadable += 1;
            continue;
        };
        for release in releases.into_iter().filter(|release| record.affects(release)) {
            found.entry(release.clone()).or_default().push(record.clone());
        }
    }
    answers.records.extend(found);
    Ok(unreadable)
}

/// Replaces one ecosystem's file only once the new one has arrived whole and opens.
pub fn download(base: &str, folder: &Path, ecosystem: Ecosystem) -> io::Result<(PathBuf, usize)> {
    let folder = folder.join(ecosystem.name());
    fs::create_dir_all(&folder)?;
    let url = format!("{}/{}/all.zip", base, ecosystem.name());
    let client = Client::new();
    let mut body =
        client.download(&url).map_err(|why| io::Error::other(format!("the server {why}")))?;
    let mut file = tempfile::NamedTempFile::new_in(&folder)?;
    io::copy(&mut body, &mut file)?;
    let records = zip::ZipArchive::new(BufReader::new(file.reopen()?))?.len();
    let path = folder.join("all.zip");
    file.persist(&path)?;
    Ok((path, records))
}
