//! Hashes the files that a review does not read, so that a comparison sees them change.

use sha2::{Digest as _, Sha256};

use super::classify::has_word;
use super::tree::Entry;
use super::{MAX_DEPTH, MAX_FILES, MAX_TOTAL_BYTES, Target, paths};

/// What no server runs.
const INERT: &str = "png jpg jpeg gif webp avif ico icns bmp svg pdf mp3 mp4 mov webm wav woff woff2 ttf otf eot map snap tsbuildinfo";

impl Target {
    /// A file past the limits gets the hash of its archive or commit, and so never passes for unchanged.
    pub fn digest_unread_files(&mut self) {
        let Some(tree) = self.tree.as_deref().filter(|_| !self.single_file) else { return };
        let whole = self.sha256.as_ref().or(self.commit.as_ref()).unwrap_or(&self.name);
        let (mut bytes_left, mut folders) = (MAX_TOTAL_BYTES, vec![(String::new(), 0)]);
        while let Some((folder, depth)) = folders.pop() {
            let is_within_limits = depth <= MAX_DEPTH && self.unread_digests.len() < MAX_FILES;
            let Some(listing) = tree.list(&folder).ok().filter(|_| is_within_limits) else {
                self.unread_digests.insert(folder + "/", Sha256::digest(whole).into());
                continue;
            };
            for (name, entry) in listing {
                let path = paths::child(&folder, &name);
                let is_inert = has_word(INERT, &paths::extension(&name).to_ascii_lowercase());
                let bytes = match entry {
                    _ if self.uncommitted.contains(&path) => continue,
                    // A package ships all that it holds, and a folder's installed packages are the user's.
                    Entry::Folder => {
                        let is_walked =
                            self.listings.contains_key(&path) && !self.installed.contains(&path);
                        folders.extend((self.published || is_walked).then_some((path, depth + 1)));
                        continue;
                    }
                    Entry::File
                        if !is_inert && name != ".git" && self.sources.find(&path).is_none() =>
                    {
                        tree.read(&path, bytes_left).unwrap_or_else(|_| whole.clone().into())
                    }
                    Entry::Link(to) => to.into(),
                    Entry::File | Entry::Special => continue,
                };
                bytes_left = bytes_left.saturating_sub(bytes.len() as u64);
                self.unread_digests.insert(path, Sha256::digest(bytes).into());
            }
        }
    }
}
