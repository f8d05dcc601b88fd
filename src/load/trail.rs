//! All that a review asked of a git revision. Another that answers alike would get the same review.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use sha2::{Digest as _, Sha256};

use super::Target;
use super::tree::Listing;

#[derive(Debug, Default)]
pub struct Trail(Mutex<Answers>);

/// By path. `None` where the question failed.
#[derive(Debug, Default)]
pub(super) struct Answers {
    pub listings: BTreeMap<String, Option<Listing>>,
    pub object_ids: BTreeMap<String, Option<String>>,
}

impl Trail {
    pub(super) fn answers(&self) -> MutexGuard<'_, Answers> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Target {
    /// Whether it has all the same files and folders that the review of another revision looked at.
    pub fn repeats(&self, earlier: &Self) -> bool {
        let (Some(tree), Some(trail), Some(commit)) = (&self.tree, &earlier.trail, &earlier.commit)
        else {
            return false;
        };
        // What is past the limits has the hash of its commit, and so must seem to change.
        let past_limits: crate::source::Digest = Sha256::digest(commit).into();
        let Answers { listings, object_ids } = &*trail.answers();
        earlier.tree.is_some()
            && !earlier.unread_digests.values().any(|it| *it == past_limits)
            && object_ids.iter().all(|(path, id)| tree.object_id(path) == *id)
            && listings.iter().all(|(folder, listing)| tree.list(folder).ok() == *listing)
    }
}
