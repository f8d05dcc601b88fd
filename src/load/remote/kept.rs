//! Keeps downloads under their hashes, so that a copy never stands for another file.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use base64::Engine;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256, Sha512};

use crate::load::tree::read_regular;
use crate::load::{archive, cache};

const MAX_BYTES: u64 = 256 << 20;
const UNUSED_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// A SHA-256 or SHA-512 hash.
#[derive(Serialize, Deserialize)]
pub struct Integrity(Vec<u8>);

impl Integrity {
    /// From npm's `sha512-BASE64`.
    pub fn of_record(stated: &str) -> Option<Self> {
        let hash = stated.split(' ').find_map(|it| it.strip_prefix("sha512-"))?;
        base64::engine::general_purpose::STANDARD.decode(hash).ok().map(Self)
    }

    /// From the `#sha256=HEX` of a link on an index.
    pub fn of_link(url: &str) -> Option<Self> {
        hex::decode(url.split_once("#sha256=")?.1).ok().map(Self)
    }

    /// For a download of which the registry states none.
    pub fn of_file(path: &Path) -> io::Result<Self> {
        hex::decode(archive::hash(File::open(path)?)?).map(Self).map_err(io::Error::other)
    }

    /// Writes the kept copy to a path, if there is one and it still has its hash.
    pub fn restore(&self, to: &Path) -> Option<()> {
        let kept = self.place()?;
        fs::write(to, self.read(&kept)?).ok()?;
        let _ = File::options().write(true).open(kept).map(|it| it.set_modified(SystemTime::now()));
        Some(())
    }

    /// Keeps a download if it has this hash.
    pub fn keep(&self, download: &Path) -> Option<()> {
        let kept = self.place()?;
        cache::store(&kept, &self.read(download)?)?;
        for entry in fs::read_dir(kept.parent()?).ok()?.flatten() {
            let age = entry.metadata().ok().and_then(|it| it.modified().ok()?.elapsed().ok());
            if age.is_some_and(|age| age > UNUSED_FOR) {
                let _ = fs::remove_file(entry.path());
            }
        }
        Some(())
    }

    pub fn is_of(&self, bytes: &[u8]) -> bool {
        match self.0.len() {
            32 => Sha256::digest(bytes)[..] == self.0[..],
            _ => Sha512::digest(bytes)[..] == self.0[..],
        }
    }

    fn read(&self, path: &Path) -> Option<Vec<u8>> {
        read_regular(path, MAX_BYTES).ok().filter(|bytes| self.is_of(bytes))
    }

    fn place(&self) -> Option<PathBuf> {
        Some(cache::folder("packages")?.join(hex::encode(&self.0)))
    }
}
