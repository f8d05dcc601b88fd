//! Where files come from. Callers only name paths that an earlier listing showed them.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

pub type Listing = BTreeMap<String, Entry>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    File,
    Folder,
    /// With where it points, as written.
    Link(String),
    /// A FIFO, a socket or a device.
    Special,
}

pub trait Tree: std::fmt::Debug + Send + Sync {
    fn list(&self, folder: &str) -> io::Result<Listing>;

    /// Fails with [`io::ErrorKind::FileTooLarge`] above `limit` bytes.
    fn read(&self, path: &str, limit: u64) -> io::Result<Vec<u8>>;

    /// Enough of the start of a file to tell what it is.
    fn head(&self, path: &str) -> io::Result<Vec<u8>>;

    /// What git calls a file's content.
    fn object_id(&self, _path: &str) -> Option<String> {
        None
    }
}

pub const HEAD_BYTES: usize = 512;

#[derive(Debug)]
pub struct Disk {
    /// Canonical, so that `..` cannot pass through a link.
    base: PathBuf,
}

impl Disk {
    pub fn new(base: &Path) -> Self {
        Self { base: base.to_owned() }
    }

    fn locate(&self, path: &str) -> PathBuf {
        let mut full = self.base.clone();
        for part in super::paths::parts(path) {
            if part == ".." {
                full.pop();
            } else {
                full.push(part);
            }
        }
        full
    }
}

impl Tree for Disk {
    fn list(&self, folder: &str) -> io::Result<Listing> {
        let mut listing = Listing::new();
        for entry in fs::read_dir(self.locate(folder))? {
            let entry = entry?;
            let kind = match entry.file_type()? {
                kind if kind.is_symlink() => {
                    let to = fs::read_link(entry.path()).unwrap_or_default();
                    Entry::Link(to.to_string_lossy().replace('\\', "/"))
                }
                kind if kind.is_dir() => Entry::Folder,
                kind if kind.is_file() => Entry::File,
                _ => Entry::Special,
            };
            match entry.file_name().into_string() {
                Ok(name) => listing.insert(name, kind),
                // Its lossy name must not stand in for an entry that really has that name.
                Err(name) => listing.insert(format!("{name:?}").replace('"', "\0"), kind),
            };
        }
        Ok(listing)
    }

    fn read(&self, path: &str, limit: u64) -> io::Result<Vec<u8>> {
        read_regular(&self.locate(path), limit)
    }

    fn head(&self, path: &str) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(HEAD_BYTES);
        fs::File::open(self.locate(path))?.take(HEAD_BYTES as u64).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

/// Reads a regular file. A link is not followed, and a FIFO, which would block, is not opened.
pub fn read_regular(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let metadata = path.symlink_metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    if metadata.len() > limit {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    fs::File::open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}
