//! Walks the target and reads its files under the limits. No ignore file hides a file that is shipped.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use super::classify::{self, Folder, Kind};
use super::tree::{Entry, Listing, Tree};
use super::view::Want;
use super::{MAX_DATA_BYTES, MAX_DEPTH, MAX_FILE_BYTES, MAX_FILES, MAX_TOTAL_BYTES};
use super::{Spent, Target, decode, paths, unsupported};
use crate::budget::Account;
use crate::gap::{Gap, READ_BY_HAND, READ_IF_USED, Weight};
use crate::source::{Language, SourceFile};

/// Gaps with one reason are listed this many times, and then counted.
const MAX_ALIKE: usize = 10;
pub(super) const NATIVE: &str = "it is compiled code";
pub(super) const SPECIAL: &str = "it is a FIFO, a socket or a device";

#[derive(Default)]
struct Found {
    files: Vec<(String, Kind)>,
    entries: usize,
    /// Paths by the reason that they were left out, and what that weighs.
    skipped: BTreeMap<(String, Weight), Vec<String>>,
}

impl Found {
    fn skip(&mut self, path: String, why: &str, weight: Weight) {
        self.skipped.entry((format!("not read: {why}"), weight)).or_default().push(path);
    }
}

impl Target {
    pub(super) fn walk(&mut self) -> io::Result<()> {
        let mut found = self.find_files()?;
        let mut files = std::mem::take(&mut found.files);
        files.sort_by(|a, b| a.0.cmp(&b.0));
        // If the limits are reached, documents are what is lost.
        let (data, code): (Vec<_>, Vec<_>) = files.iter().partition(|it| it.1 == Kind::Data);
        let mut read = Vec::new();
        for (path, kind) in code.into_iter().chain(data) {
            let (language, limit) = match kind {
                Kind::Source(language) => (Some(*language), MAX_FILE_BYTES),
                Kind::Manifest => (None, MAX_FILE_BYTES),
                Kind::Data => (None, MAX_DATA_BYTES),
                _ => continue,
            };
            match self.read(path, language, limit) {
                Ok(file) => read.push(file),
                Err(why) => {
                    found.skip(path.clone(), &why, Weight::Remark);
                    if language.is_some() {
                        self.unread_source.push(path.clone());
                    }
                }
            }
        }
        read.sort_by(|a, b| a.path.cmp(&b.path));
        self.walked = read.len();
        for file in read {
            self.sources.add(file);
        }
        let mut foreign = unsupported::Survey::default();
        for (path, kind) in files.iter().filter(|(path, _)| !paths::is_incidental(path)) {
            if let Kind::Unsupported(language) = kind {
                foreign.add(language, path, self.read(path, None, MAX_DATA_BYTES).ok().as_ref());
            }
        }
        self.list_archives();
        self.spent = Spent::default();
        let submodules = self.sources.find(".gitmodules").map_or("", |it| &self.sources[it].text);
        for path in submodules.lines().filter_map(|line| line.trim().strip_prefix("path = ")) {
            if self.listings.get(path).is_some_and(Listing::is_empty) {
                found.skip(
                    path.to_owned(),
                    "it is a git submodule that is not checked out",
                    Weight::Remark,
                );
            }
        }
        self.gaps.extend(foreign.gaps(&self.sources));
        for ((reason, weight), mut skipped) in found.skipped {
            let remedy = if weight == Weight::Remark { READ_IF_USED } else { READ_BY_HAND };
            skipped.sort();
            if reason.ends_with(NATIVE) {
                self.native.extend(skipped.iter().map(|path| paths::name(path).to_owned()));
            }
            for path in skipped.iter().take(MAX_ALIKE) {
                self.gaps.push(Gap::new(&path.replace('\0', ""), weight, &reason, remedy));
            }
            if let Some(more @ 1..) = skipped.len().checked_sub(MAX_ALIKE) {
                self.gaps.push(Gap::new("", weight, format!("{more} more, each {reason}"), remedy));
            }
        }
        Ok(())
    }

    fn list_archives(&mut self) {
        let archives =
            self.listed_files().filter(|(_, name)| classify::is_importable_archive(name));
        let archives: BTreeSet<_> =
            archives.map(|(folder, name)| paths::child(folder, name)).collect();
        for path in archives.into_iter().filter(|path| !paths::is_incidental(path)) {
            let is_file = self.view().real_file(&path).is_some_and(|real| real == path);
            if is_file
                && self.spent.bytes < MAX_TOTAL_BYTES
                && let Ok(bytes) = self.tree().and_then(|tree| tree.read(&path, MAX_FILE_BYTES))
            {
                self.spent.bytes += bytes.len() as u64;
                self.archives.insert(path, super::archive::python_modules(&bytes));
            }
        }
    }

    /// Breadth first, so that a huge folder cannot use up the count before the top is seen.
    fn find_files(&mut self) -> io::Result<Found> {
        let mut found = Found::default();
        let mut queue = std::collections::VecDeque::from([(String::new(), 0)]);
        while let Some((folder, depth)) = queue.pop_front() {
            if found.entries > MAX_FILES {
                found.skip(
                    folder,
                    &format!("the target has over {MAX_FILES} files"),
                    Weight::Blocking,
                );
                continue;
            }
            let listing = match self.tree()?.list(&folder) {
                Ok(listing) => listing,
                Err(error) if depth == 0 => return Err(error),
                Err(error) => {
                    let weight = weight_of_unwalked(&folder);
                    found.skip(folder, &error.kind().to_string(), weight);
                    continue;
                }
            };
            match classify::folder_by_content(paths::name(&folder), &listing) {
                Folder::Installed if depth > 0 => {
                    self.installed.push(folder.clone());
                    found.skip(folder.clone(), INSTALLED, Weight::Remark)
                }
                Folder::Generated if depth > 0 => {
                    found.skip(folder.clone(), GENERATED, Weight::Remark)
                }
                _ => {
                    found.entries += listing.len();
                    for below in self.sort_entries(&folder, &listing, &mut found)? {
                        if depth < MAX_DEPTH {
                            queue.push_back((below, depth + 1));
                        } else {
                            let weight = weight_of_unwalked(&below);
                            found.skip(below, &format!("it is over {MAX_DEPTH} deep"), weight);
                        }
                    }
                }
            }
            self.keep_listing(folder, listing);
        }
        Ok(found)
    }

    /// Notes a folder's files, and returns the folders in it that are worth walking.
    fn sort_entries(
        &self,
        folder: &str,
        listing: &Listing,
        found: &mut Found,
    ) -> io::Result<Vec<String>> {
        let mut folders = Vec::new();
        for (name, entry) in listing {
            let path = paths::child(folder, name);
            match entry {
                _ if self.uncommitted.contains(&path) => {}
                Entry::Folder if name == "__pycache__" => self.check_bytecode(&path, found)?,
                Entry::Folder => match classify::folder_by_name(name) {
                    Folder::Generated => found.skip(path, GENERATED, Weight::Remark),
                    Folder::Walked => folders.push(path),
                    Folder::Installed => found.skip(path, INSTALLED, Weight::Remark),
                    Folder::Ignored => {}
                },
                Entry::Link(_) => found.skip(path, "it is a symbolic link", Weight::Remark),
                Entry::Special => found.skip(path, SPECIAL, Weight::Remark),
                Entry::File if name == ".git" => {}
                Entry::File => match kind_of(self.tree()?, &path) {
                    Kind::Native => found.skip(path, NATIVE, Weight::Remark),
                    Kind::Media => {}
                    kind => found.files.push((path, kind)),
                },
            }
        }
        Ok(folders)
    }

    /// Bytecode that is tied to its source's time cannot survive being shipped. Bytecode that is
    /// tied to a hash can, and Python runs it whatever the source says.
    fn check_bytecode(&self, folder: &str, found: &mut Found) -> io::Result<()> {
        let tree = self.tree()?;
        let listing = tree.list(folder).unwrap_or_default();
        found.entries += listing.len();
        let files =
            listing.iter().filter(|(name, it)| **it == Entry::File && name.ends_with(".pyc"));
        let is_hashed = |head: Vec<u8>| head.get(4).is_some_and(|flags| flags & 1 == 1);
        let mut files = files.map(|(name, _)| paths::child(folder, name)).take(MAX_FILES);
        if let Some(path) = files.find(|path| tree.head(path).is_ok_and(is_hashed)) {
            let weight = Weight::blocking_if(!paths::is_incidental(&path), Weight::Remark);
            found.skip(path, "it is bytecode that Python runs in place of the source", weight);
        }
        Ok(())
    }

    pub(super) fn read_single(&mut self, name: &str) -> io::Result<()> {
        self.single_file = true;
        let is_json = ["json", "jsonc"].contains(&&*paths::extension(name).to_ascii_lowercase());
        let language = match kind_of(self.tree()?, name) {
            Kind::Source(language) => Some(language),
            Kind::Unsupported(language) => {
                let reason = unsupported::reason(language);
                self.gaps.push(Gap::new(name, Weight::Blocking, reason, READ_BY_HAND));
                return Ok(());
            }
            _ if is_json || self.is_captured_reply(name) => None,
            _ => {
                return Err(io::Error::other(
                    "expected a folder, an archive, a saved tool list, \
                     or TypeScript, JavaScript, Python or Go source",
                ));
            }
        };
        // A file that cannot be opened is the user's to mend; one that cannot be analysed is a gap.
        self.tree()?.head(name)?;
        match self.read(name, language, MAX_FILE_BYTES) {
            Ok(file) => {
                self.sources.add(file);
                self.walked = 1;
            }
            Err(why) => {
                let reason = format!("not read: {why}");
                self.gaps.push(Gap::new(name, Weight::Blocking, reason, READ_BY_HAND));
            }
        }
        // A saved tool list has nothing to do with the project whose folder it was saved in.
        if language.is_none() {
            self.close();
        }
        Ok(())
    }

    /// What a server wrote is saved under any name.
    fn is_captured_reply(&mut self, name: &str) -> bool {
        let is_reply =
            |text: &str| ["\"jsonrpc\"", "\"inputSchema\""].iter().any(|it| text.contains(it));
        self.read(name, None, MAX_FILE_BYTES).is_ok_and(|file| is_reply(&file.text))
    }

    /// Afterwards the same thing is never wanted again, which is what ends [`Target::ask`].
    pub(super) fn supply(&mut self, want: Want) {
        let Ok(tree) = self.tree() else { return };
        match want {
            Want::Listing(folder) => {
                let listing = tree.list(&folder).unwrap_or_default();
                self.keep_listing(folder, listing);
            }
            Want::File(path, _) if self.sources.find(&path).is_some() => {}
            Want::File(path, assumed) => {
                let read = match kind_of(tree, &path) {
                    Kind::Native => Err(NATIVE.to_owned()),
                    Kind::Source(language) => self.read(&path, Some(language), MAX_FILE_BYTES),
                    _ => self.read(&path, assumed, MAX_FILE_BYTES),
                };
                match read {
                    Ok(file) if !self.dependencies.afford(&path, file.text.len()) => {
                        self.unread.insert(path, "its package is too large".into());
                    }
                    Ok(file) => drop(self.sources.add(file)),
                    Err(why) => drop(self.unread.insert(path, why)),
                }
            }
        }
    }

    fn keep_listing(&mut self, folder: String, listing: Listing) {
        let wheel =
            listing.iter().find(|it| *it.1 == Entry::Folder && it.0.ends_with(".dist-info"));
        self.wheels.extend(wheel.map(|(name, _)| (folder.clone(), name.clone())));
        self.listings.insert(folder, listing);
    }

    fn read(
        &mut self,
        path: &str,
        language: Option<Language>,
        limit: u64,
    ) -> Result<SourceFile, String> {
        if self.spent.files >= MAX_FILES {
            return Err(format!("the target has over {MAX_FILES} files"));
        }
        if self.spent.bytes >= MAX_TOTAL_BYTES {
            return Err(format!("the target has over {} MB of text", MAX_TOTAL_BYTES >> 20));
        }
        if self.budget.left(Account::Memory) == 0 {
            return Err("the review's budget for memory ran out".into());
        }
        let bytes = self.tree().and_then(|tree| tree.read(path, limit));
        let bytes = bytes.map_err(|error| match error.kind() {
            io::ErrorKind::FileTooLarge => format!("it is over {} MB", limit >> 20),
            kind => kind.to_string(),
        })?;
        self.spent.files += 1;
        self.spent.bytes += bytes.len() as u64;
        let text = decode::decode(bytes.clone(), language)?;
        self.budget.spend(Account::Memory, text.len() as u64);
        Ok(SourceFile::new(path.to_owned(), text, language).stored_as(&bytes))
    }

    fn tree(&self) -> io::Result<&dyn Tree> {
        self.tree.as_deref().ok_or_else(|| io::Error::other("the target is closed"))
    }
}

const GENERATED: &str =
    "it holds what a tool generated, of which only files named by path are read";
const INSTALLED: &str = "it holds installed packages, of which only files named by path are read";

/// Nothing need import a server, so one may lie in any folder of own code.
fn weight_of_unwalked(folder: &str) -> Weight {
    if paths::is_incidental(&format!("{folder}/")) { Weight::Remark } else { Weight::Open }
}

fn kind_of(tree: &dyn Tree, path: &str) -> Kind {
    match classify::by_name(path) {
        // If it cannot be opened, reading it as data will say so.
        Kind::Unknown => tree.head(path).map_or(Kind::Data, |head| classify::by_content(&head)),
        kind => kind,
    }
}
