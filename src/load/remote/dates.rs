//! When each version of a package was released. A mirror need not say.

use chrono::DateTime;
use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::load::manifest::{entries, items};
use crate::load::supply::{BRIEF_TIMEOUT, Client};

/// Seconds since 1970, by version.
pub type Dates = FxHashMap<String, i64>;

fn seconds(date: &Value) -> Option<i64> {
    Some(DateTime::parse_from_rfc3339(date.as_str()?).ok()?.timestamp())
}

pub fn from_npm(times: &Value) -> Dates {
    entries(times).filter_map(|(version, date)| Some((version.clone(), seconds(date)?))).collect()
}

/// pip shows no dates, so the pages that its log names are asked for them (PEP 700).
pub fn from_index(pages: &[String]) -> Dates {
    let (client, mut dates) = (Client::new(BRIEF_TIMEOUT), Dates::default());
    let ask = |url: &String| client.get_as(url, "application/vnd.pypi.simple.v1+json").ok();
    for page in pages.iter().filter_map(ask) {
        for file in items(&page["files"]) {
            let version = file["filename"].as_str().and_then(version_in);
            if let Some((version, time)) = version.zip(seconds(&file["upload-time"])) {
                dates.entry(version).and_modify(|first| *first = time.min(*first)).or_insert(time);
            }
        }
    }
    dates
}

fn version_in(file: &str) -> Option<String> {
    let version = match file.strip_suffix(".tar.gz").or(file.strip_suffix(".zip")) {
        Some(source) => source.rsplit('-').next(),
        None => file.split('-').nth(1),
    };
    Some(version?.parse::<pep440_rs::Version>().ok()?.to_string())
}
