//! Opens npm tarballs, wheels, source distributions, MCP bundles and plain archives.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::path::Path;

use sha2::{Digest, Sha256};

use super::memory::{Content, Entries, refusal};
use super::{Target, paths};
use crate::gap::{Gap, Weight};

/// A tar stream has to be inflated even where its entries are skipped.
const MAX_INFLATED_BYTES: u64 = 1 << 30;
const MAX_TAR_HEADER_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Tarball,
    /// A tarball that is known to be an npm package.
    Npm,
    Wheel,
    Bundle,
    Zip,
}

impl Format {
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
        match paths::extension(&name) {
            "tgz" => Some(Self::Tarball),
            "gz" if name.ends_with(".tar.gz") => Some(Self::Tarball),
            "whl" => Some(Self::Wheel),
            "mcpb" | "dxt" => Some(Self::Bundle),
            "zip" => Some(Self::Zip),
            _ => None,
        }
    }
}

pub fn open(path: &Path, format: Format, name: String) -> io::Result<Target> {
    open_amended(path, format, name, |_| {})
}

/// `amend` gets the files once they are where installing would put them.
pub(super) fn open_amended(
    path: &Path,
    format: Format,
    name: String,
    amend: impl FnOnce(&mut Entries),
) -> io::Result<Target> {
    let mut file = BufReader::new(File::open(path)?);
    let sha256 = hash(&mut file)?;
    file.rewind()?;
    let mut entries =
        if matches!(format, Format::Tarball | Format::Npm) { tar(file)? } else { zip(file)? };
    let is_package = place(&mut entries, format);
    amend(&mut entries);
    let cached = entries
        .list
        .iter()
        .find(|(path, _)| path.contains("__pycache__/") && !paths::is_vendored(path));
    let cached = cached.map(|(path, _)| path.clone());
    let mut target = entries.into_target(name)?;
    if let Some(path) = cached {
        let reason = "not read: it ships bytecode, which Python can run in place of the source";
        let remedy = "Delete the `__pycache__` folders after you install it";
        target.gaps.push(Gap::new(&path, Weight::Open, reason, remedy));
    }
    target.published = is_package;
    target.sha256 = Some(sha256);
    Ok(target)
}

pub(super) fn hash(mut reader: impl Read) -> io::Result<String> {
    let (mut hasher, mut buffer) = (Sha256::new(), vec![0; 1 << 16]);
    while let length @ 1.. = reader.read(&mut buffer)? {
        hasher.update(&buffer[..length]);
    }
    Ok(hex(&hasher.finalize()))
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Moves the entries to where installing would put them. True for an installable package.
fn place(entries: &mut Entries, format: Format) -> bool {
    let top = |path: &str| path.split_once('/').map(|(top, _)| top.to_owned());
    entries.list.retain(|(path, _)| !path.starts_with("__MACOSX/"));
    let has = |entries: &Entries, name: &str| entries.list.iter().any(|(path, _)| path == name);
    let is_npm = format == Format::Npm
        || (format == Format::Tarball && has(entries, "package/package.json"));
    let first = entries.list.first().and_then(|(path, _)| top(path));
    let has_one_top = first.is_some() && entries.list.iter().all(|(path, _)| top(path) == first);
    for (path, _) in &mut entries.list {
        let moved = match format {
            Format::Wheel => {
                [".data/purelib/", ".data/platlib/"].iter().find_map(|it| path.split_once(it))
            }
            Format::Bundle => None,
            // npm drops the first name whatever it is, so `other/a.js` replaces `package/a.js`.
            Format::Npm | Format::Tarball | Format::Zip => {
                path.split_once('/').filter(|_| is_npm || has_one_top)
            }
        };
        if let Some((_, rest)) = moved {
            *path = rest.to_owned();
        }
    }
    is_npm || matches!(format, Format::Wheel | Format::Bundle) || has(entries, "PKG-INFO")
}

fn tar(file: impl Read) -> io::Result<Entries> {
    let allowance = std::cell::Cell::new(MAX_TAR_HEADER_BYTES);
    let inflated = flate2::read::MultiGzDecoder::new(file);
    let mut archive = tar::Archive::new(Metered { inner: inflated, allowance: &allowance });
    let mut entries = Entries::default();
    let mut total = 0u64;
    for entry in archive.entries()? {
        let entry = entry?;
        total = total
            .saturating_add(entry.size())
            .saturating_add(entry.raw_file_position() - entry.raw_header_position());
        if total.max(entry.raw_file_position()) > MAX_INFLATED_BYTES {
            return Err(refusal(format!("it unpacks to over {} MB", MAX_INFLATED_BYTES >> 20)));
        }
        allowance.set(entry.size() + MAX_TAR_HEADER_BYTES);
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let link = || String::from_utf8_lossy(&entry.link_name_bytes().unwrap_or_default()).into();
        match entry.header().entry_type() {
            tar::EntryType::Directory | tar::EntryType::XGlobalHeader => {}
            tar::EntryType::Symlink => entries.add(&name, Content::Link(link()))?,
            tar::EntryType::Link => entries.add(&name, Content::Link("/".to_owned()))?,
            tar::EntryType::Fifo | tar::EntryType::Char | tar::EntryType::Block => {
                entries.add(&name, Content::Special)?;
            }
            _ => entries.add_file(&name, entry.size(), entry)?,
        }
    }
    Ok(entries)
}

/// The tar reader takes a long name or extended header into memory whole, whatever its size.
struct Metered<'a, R> {
    inner: R,
    allowance: &'a std::cell::Cell<u64>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.read(buffer)?;
        let left = self.allowance.get().checked_sub(length as u64);
        self.allowance.set(left.ok_or_else(|| refusal("an entry's header is too large".into()))?);
        Ok(length)
    }
}

fn zip(file: impl Read + Seek) -> io::Result<Entries> {
    let mut archive = zip::ZipArchive::new(file)?;
    let mut entries = Entries::default();
    for index in 0..archive.len() {
        let entry = archive.by_index(index)?;
        let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
        // pip unpacks an entry that is marked as a link as a plain file, so it is read as one.
        if !entry.is_dir() {
            entries.add_file(&name, entry.size(), entry)?;
        }
    }
    Ok(entries)
}

/// The top-level names that Python would find in a zip. Only its directory is read.
pub(super) fn python_modules(bytes: &[u8]) -> std::collections::BTreeSet<String> {
    let Ok(archive) = zip::ZipArchive::new(io::Cursor::new(bytes)) else {
        return Default::default();
    };
    let code = archive
        .file_names()
        .flatten()
        .filter(|name| matches!(paths::extension(name), "py" | "pyc"));
    code.filter_map(|name| name.split(['/', '.']).next().map(str::to_owned)).collect()
}
