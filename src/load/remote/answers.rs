//! Remembers what the registry said of an exact release, so that reviewing it again starts no
//! package manager. Which release a range means is never remembered.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::load::tree::read_regular;
use crate::load::{Release, cache, user_settings};

/// A release can gain a wheel or a maintainer, and a private registry may let it be replaced.
const GOOD_FOR: Duration = Duration::from_secs(24 * 60 * 60);
const MAX_BYTES: u64 = 4 << 20;

pub fn recall<T: DeserializeOwned>(release: &Release) -> Option<T> {
    let place = place(release)?;
    let age = place.metadata().ok()?.modified().ok()?.elapsed().ok()?;
    serde_json::from_slice(&read_regular(&place, MAX_BYTES).ok().filter(|_| age < GOOD_FOR)?).ok()
}

pub fn remember(release: &Release, answer: &impl Serialize) -> Option<()> {
    cache::store(&place(release)?, &serde_json::to_vec(answer).ok()?)
}

/// Threads that want the same release take turns, so that only the first downloads it. `download`
/// must start no parallel work, in which its thread could come here again.
pub fn in_turn<T>(release: &Release, download: impl FnOnce() -> T) -> T {
    static TURNS: Mutex<BTreeMap<String, Arc<Mutex<()>>>> = Mutex::new(BTreeMap::new());
    let turns = || TURNS.lock().unwrap_or_else(PoisonError::into_inner);
    let turn = turns().entry(key(release)).or_default().clone();
    let _held = turn.lock().unwrap_or_else(PoisonError::into_inner);
    download()
}

fn key(Release { ecosystem, name, version }: &Release) -> String {
    format!("{} {name} {version}", ecosystem.name())
}

/// Under other settings the same name may be another registry's package.
fn place(release: &Release) -> Option<PathBuf> {
    let hash = Sha256::new_with_prefix(user_settings::digest(release.ecosystem));
    let name = hex::encode(hash.chain_update(key(release)).finalize());
    Some(cache::folder("packages")?.join(name + ".json"))
}
