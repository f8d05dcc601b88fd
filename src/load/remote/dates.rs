//! When each version of a package was released. A mirror need not say.

use chrono::DateTime;
use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::load::manifest::entries;
use crate::load::supply::Client;

/// Seconds since 1970, by version.
type Dates = FxHashMap<String, i64>;

fn seconds(date: &Value) -> Option<i64> {
    Some(DateTime::parse_from_rfc3339(date.as_str()?).ok()?.timestamp())
}

pub fn from_npm(reply: &[u8]) -> Dates {
    let reply: Value = serde_json::from_slice(reply).unwrap_or_default();
    entries(&reply).filter_map(|(version, date)| Some((version.clone(), seconds(date)?))).collect()
}

/// pip shows no dates, so the pages that its log names are asked for them (PEP 700).
pub fn from_index(log: &str) -> Dates {
    let pages =
        log.lines().filter_map(|line| line.strip_prefix("* ")).filter(|it| it.starts_with("http"));
    let mut dates = Dates::default();
    for page in pages
        .filter_map(|url| Client::new().get_as(url, "application/vnd.pypi.simple.v1+json").ok())
    {
        for file in page["files"].as_array().into_iter().flatten() {
            let wheel = file["filename"].as_str().filter(|it| it.ends_with(".whl"));
            if let Some((version, time)) =
                wheel.and_then(|it| it.split('-').nth(1)).zip(seconds(&file["upload-time"]))
            {
                dates
                    .entry(version.to_owned())
                    .and_modify(|first| *first = time.min(*first))
                    .or_insert(time);
            }
        }
    }
    dates
}
