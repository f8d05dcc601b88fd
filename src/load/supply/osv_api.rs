//! Asks OSV about releases. Only ecosystems, names and versions are sent.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::Answers;
use super::advisory::Record;
use super::http::{self, Client, Failure};
use crate::load::manifest::items;
use crate::load::{Release, archive, cache};

const BATCH: usize = 1000;
/// After these the service is taken to be down.
const MAX_FAILED_BATCHES: usize = 3;
const MAX_PAGES: usize = 20;
const PARALLEL_REQUESTS: usize = 8;

/// An advisory's id, and when it last changed.
type Hit = (String, String);

pub fn query(client: &Client, base: &str, releases: &BTreeSet<&Release>) -> Answers {
    let releases: Vec<&Release> = releases.iter().copied().collect();
    let mut answers = Answers::default();
    let mut hits = Vec::new();
    let mut failures = Vec::new();
    for batch in releases.chunks(BATCH) {
        match query_batch(client, base, batch) {
            Ok(found) => hits.extend(batch.iter().zip(found)),
            Err(failure) => failures.push(failure),
        }
        if failures.len() == MAX_FAILED_BATCHES {
            break;
        }
    }
    answers.failures.extend(failures.first().map(|failure| format!("OSV {failure}")));
    let distinct: BTreeSet<&Hit> = hits.iter().flat_map(|(_, hits)| hits).collect();
    let records = fetch_all(client, base, &distinct.into_iter().collect::<Vec<_>>());
    let missing = records.values().filter(|record| record.details.is_none()).count();
    if missing > 0 {
        answers
            .failures
            .push(format!("the details of {missing} of OSV's advisories could not be read"));
    }
    for (release, hits) in &hits {
        answers
            .records
            .insert((**release).clone(), hits.iter().map(|hit| records[hit].clone()).collect());
    }
    answers
}

/// Paging is by query: only those that got a token are asked again.
fn query_batch(
    client: &Client,
    base: &str,
    batch: &[&Release],
) -> Result<Vec<BTreeSet<Hit>>, Failure> {
    let mut hits = vec![BTreeSet::new(); batch.len()];
    let mut open: Vec<(usize, Option<String>)> = (0..batch.len()).map(|at| (at, None)).collect();
    for _ in 0..MAX_PAGES {
        let queries = open.iter().map(|(at, token)| {
            let Release { ecosystem, name, version } = batch[*at];
            let mut query = json!({"package": {"name": name, "ecosystem": ecosystem.name()}, "version": version});
            if let Some(token) = token {
                query["page_token"] = json!(token);
            }
            query
        });
        let body = json!({"queries": queries.collect::<Vec<_>>()});
        let reply = client.insist(|| {
            let reply = client.post(&format!("{base}/v1/querybatch"), &body)?;
            let results = items(&reply["results"]);
            let is_whole = results.len() == open.len() && results.iter().all(Value::is_object);
            is_whole.then_some(reply).ok_or(Failure::Garbled("did not answer each query"))
        })?;
        let mut next = Vec::new();
        for ((at, _), result) in open.iter().zip(items(&reply["results"])) {
            for hit in items(&result["vulns"]) {
                let id =
                    hit["id"].as_str().ok_or(Failure::Garbled("named an advisory with no id"))?;
                hits[*at].insert((
                    id.to_owned(),
                    hit["modified"].as_str().unwrap_or_default().to_owned(),
                ));
            }
            let token = result["next_page_token"].as_str().filter(|it| !it.is_empty());
            next.extend(token.map(|token| (*at, Some(token.to_owned()))));
        }
        if next.is_empty() {
            return Ok(hits);
        }
        open = next;
    }
    Err(Failure::Garbled("had too many pages of results"))
}

fn fetch_all<'h>(client: &Client, base: &str, hits: &[&'h Hit]) -> BTreeMap<&'h Hit, Record> {
    // Once the service stops answering, waiting for every other record would take minutes.
    let is_down = AtomicBool::new(false);
    let fetch = |hit: &&'h Hit| {
        let cache = cache_file(base, hit);
        let cached = cache.as_ref().and_then(|it| serde_json::from_slice(&fs::read(it).ok()?).ok());
        let record = cached.and_then(Record::parse).or_else(|| {
            let url = format!("{base}/v1/vulns/{}", http::segment(&hit.0));
            let reply = (!is_down.load(Ordering::Relaxed))
                .then(|| client.insist(|| client.get(&url, None)))?;
            if reply.as_ref().is_err_and(Failure::may_pass) {
                is_down.store(true, Ordering::Relaxed);
            }
            let reply = reply.ok()?;
            let record = Record::parse(reply.clone())?;
            cache.and_then(|path| cache::store(&path, reply.to_string().as_bytes()));
            Some(record)
        });
        (*hit, record.unwrap_or_else(|| Record::unread(hit.0.clone())))
    };
    std::thread::scope(|scope| {
        let chunks = hits.chunks(hits.len().div_ceil(PARALLEL_REQUESTS).max(1));
        let workers: Vec<_> =
            chunks.map(|it| scope.spawn(|| it.iter().map(&fetch).collect::<Vec<_>>())).collect();
        workers
            .into_iter()
            .flat_map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

/// A record is kept under its modification time, so the cache is never stale. Which advisories
/// concern a release is not cached, so that a new one is seen at once.
fn cache_file(base: &str, (id, modified): &Hit) -> Option<PathBuf> {
    let folder = cache::folder("osv")?;
    let key = archive::hex(&Sha256::digest(format!("{base}\n{id}\n{modified}")));
    (!modified.is_empty()).then(|| folder.join(key + ".json"))
}
