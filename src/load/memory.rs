//! The files of an archive, held in memory. Nothing is ever unpacked to disk.

use std::collections::BTreeMap;
use std::io::{self, Read};

use super::classify::{self, Kind};
use super::paths::{self, Layout};
use super::tree::{Entry, HEAD_BYTES, Listing, Tree};
use super::{MAX_DEPTH, MAX_FILE_BYTES, MAX_FILES, Target};

/// Above either, the whole is refused as a bomb.
const MAX_KEPT_BYTES: u64 = 512 << 20;
const MAX_ENTRIES: usize = 2 * MAX_FILES;

#[derive(Debug)]
pub enum Content {
    Bytes(Vec<u8>),
    /// A binary, an image, or a file over the limit.
    NotKept(io::ErrorKind),
    Link(String),
    Special,
}

/// In the order of the archive, since a later entry replaces an earlier one of its name.
#[derive(Debug, Default)]
pub struct Entries {
    pub list: Vec<(String, Content)>,
    kept_bytes: u64,
}

impl Entries {
    pub fn add(&mut self, name: &str, content: Content) -> io::Result<()> {
        let name = name.replace('\\', "/");
        let parts: Vec<&str> = paths::parts(&name).collect();
        let has_drive = name.get(1..3) == Some(":/");
        if name.starts_with('/') || has_drive || parts.contains(&"..") {
            return Err(refusal(format!("the entry {name:?} would be unpacked outside it")));
        }
        if parts.len() > MAX_DEPTH || name.len() > 4096 {
            return Err(refusal(format!(
                "an entry is over {MAX_DEPTH} folders or 4096 bytes deep"
            )));
        }
        if self.list.len() >= MAX_ENTRIES {
            return Err(refusal(format!("it has over {MAX_ENTRIES} entries")));
        }
        self.list.push((parts.join("/"), content));
        Ok(())
    }

    /// The stated size only saves work: no more than the limit is read, whatever it claims.
    pub fn add_file(&mut self, name: &str, size: u64, reader: impl Read) -> io::Result<()> {
        if let Some(why) = reason_to_skip(name, size) {
            return self.add(name, Content::NotKept(why));
        }
        let mut bytes = Vec::with_capacity(size as usize);
        reader.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
        self.kept_bytes += bytes.len() as u64;
        if self.kept_bytes > MAX_KEPT_BYTES {
            return Err(refusal(format!("it unpacks to over {} MB", MAX_KEPT_BYTES >> 20)));
        }
        self.add(name, Content::Bytes(bytes))
    }

    pub fn into_target(self, name: String) -> io::Result<Target> {
        let mut tree = Memory::default();
        for (path, content) in self.list {
            tree.insert(path, content);
        }
        let mut target = Target::new(name, Box::new(tree), Layout::default());
        target.walk()?;
        Ok(target)
    }
}

fn reason_to_skip(name: &str, size: u64) -> Option<io::ErrorKind> {
    match classify::by_name(name) {
        _ if size > MAX_FILE_BYTES => Some(io::ErrorKind::FileTooLarge),
        Kind::Native => Some(io::ErrorKind::InvalidData),
        Kind::Media if paths::extension(name) != "map" => Some(io::ErrorKind::InvalidData),
        _ => None,
    }
}

pub fn refusal(why: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("refused: {why}"))
}

#[derive(Debug, Default)]
struct Memory {
    folders: BTreeMap<String, Listing>,
    contents: BTreeMap<String, Content>,
}

impl Memory {
    fn insert(&mut self, path: String, content: Content) {
        let mut entry = match &content {
            Content::Bytes(_) | Content::NotKept(_) => Entry::File,
            Content::Link(to) => Entry::Link(to.clone()),
            Content::Special => Entry::Special,
        };
        let mut at = path.as_str();
        while !at.is_empty() {
            let listing = self.folders.entry(paths::folder(at).to_owned()).or_default();
            let slot = listing.entry(paths::name(at).to_owned()).or_insert(Entry::File);
            // A file of the same name must not hide a folder's content.
            if *slot == Entry::Folder {
                break;
            }
            *slot = entry;
            (at, entry) = (paths::folder(at), Entry::Folder);
        }
        self.contents.insert(path, content);
    }

    fn bytes(&self, path: &str) -> io::Result<&[u8]> {
        match self.contents.get(path) {
            Some(Content::Bytes(bytes)) => Ok(bytes),
            Some(Content::NotKept(why)) => Err((*why).into()),
            _ => Err(io::ErrorKind::NotFound.into()),
        }
    }
}

impl Tree for Memory {
    fn list(&self, folder: &str) -> io::Result<Listing> {
        let listing = self.folders.get(folder).cloned();
        listing.ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "it is empty"))
    }

    fn read(&self, path: &str, limit: u64) -> io::Result<Vec<u8>> {
        match self.bytes(path)? {
            bytes if bytes.len() as u64 > limit => Err(io::ErrorKind::FileTooLarge.into()),
            bytes => Ok(bytes.to_vec()),
        }
    }

    fn head(&self, path: &str) -> io::Result<Vec<u8>> {
        self.bytes(path).map(|bytes| bytes[..bytes.len().min(HEAD_BYTES)].to_vec())
    }
}

#[cfg(any(test, feature = "fuzzing"))]
impl Target {
    pub fn of_files<'f>(files: impl IntoIterator<Item = (&'f str, &'f [u8])>) -> Self {
        let mut entries = Entries::default();
        for (path, bytes) in files {
            entries.add(path, Content::Bytes(bytes.to_vec())).expect("a plain path");
        }
        entries.into_target("test".into()).expect("at least one file")
    }

    #[cfg(test)]
    pub fn of_texts(files: &[(&str, &str)]) -> Self {
        Self::of_files(files.iter().map(|(path, text)| (*path, text.as_bytes())))
    }
}
