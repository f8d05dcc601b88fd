//! Reads a target as it was at a commit, from git's objects and without a checkout.
//!
//! Only plumbing that applies no filter, hook or driver is run, and with every transport off, so
//! the repository's own configuration has nothing to start.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::paths::{self, Layout};
use super::trail::Trail;
use super::tree::{Entry, HEAD_BYTES, Listing, Tree};
use super::{MAX_FILE_BYTES, MAX_TOTAL_BYTES, Target, moves};
use crate::source::Sources;

/// A repository, as seen from the target's place in it.
#[derive(Clone, Debug)]
pub struct Repository {
    folder: PathBuf,
    /// The folder's path from the root.
    prefix: String,
    /// Set when the target is one file of the folder.
    file: Option<String>,
    objects: Arc<Mutex<Objects>>,
    /// A temporary clone, which is deleted when the last version of it is closed.
    _clone: Option<Arc<tempfile::TempDir>>,
}

#[derive(Clone, Debug)]
pub struct Tag {
    pub name: String,
    pub commit: String,
    /// When its commit was made, in seconds since 1970.
    pub time: i64,
}

impl Repository {
    /// `path` is a folder or file of a work tree, or a bare repository.
    pub fn open(path: &Path) -> io::Result<Self> {
        let path = std::path::absolute(path)?;
        let (folder, file) = match (path.parent(), path.file_name()) {
            (Some(folder), Some(name)) if path.metadata()?.is_file() => {
                (folder.to_owned(), Some(name.to_string_lossy().into_owned()))
            }
            _ => (path, None),
        };
        let prefix = ask(&folder, &["rev-parse", "--show-prefix"])?.trim_end_matches('\n').into();
        let objects = Arc::new(Mutex::new(Objects::start(&folder)?));
        Ok(Self { folder, prefix, file, objects, _clone: None })
    }

    /// A folder of a bare clone.
    pub(super) fn of_clone(clone: tempfile::TempDir, folder: &str) -> io::Result<Self> {
        let repository = Self::open(clone.path())?;
        Ok(Self { prefix: folder.to_owned(), _clone: Some(Arc::new(clone)), ..repository })
    }

    pub fn is_shallow(&self) -> bool {
        let answer = ask(&self.folder, &["rev-parse", "--is-shallow-repository"]);
        answer.is_ok_and(|answer| answer.trim() == "true")
    }

    /// The commit that a branch, tag or id names.
    pub fn resolve(&self, revision: &str) -> Option<String> {
        let name = format!("{revision}^{{commit}}");
        self.objects().describe(&name).ok().map(|(id, _)| id)
    }

    /// Where the present commit's history left that of another.
    pub fn merge_base(&self, commit: &str) -> Option<String> {
        Some(ask(&self.folder, &["merge-base", commit, "HEAD"]).ok()?.trim().to_owned())
    }

    /// The paths in the folder that git ignores and does not track.
    pub fn ignored(&self) -> BTreeSet<String> {
        let question =
            ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        let listing = self.file.is_none().then(|| ask(&self.folder, &question).ok()).flatten();
        let paths = listing.iter().flat_map(|it| it.split('\0')).map(|it| it.trim_end_matches('/'));
        paths.filter(|it| !matches!(*it, "" | ".")).map(String::from).collect()
    }

    /// The one file that is the target, from the root.
    pub fn path_of_file(&self) -> Option<String> {
        Some([&*self.prefix, self.file.as_ref()?].concat())
    }

    /// Whether git ignores that file, and does not track it.
    pub fn ignores_file(&self) -> bool {
        self.file.iter().any(|file| ask(&self.folder, &["check-ignore", "-q", "--", file]).is_ok())
    }

    /// The text of the one file that is the target.
    pub fn file_at(&self, commit: &str) -> Option<String> {
        self.text_at(commit, &self.path_of_file()?)
    }

    /// `path` starts at the root.
    fn text_at(&self, commit: &str, path: &str) -> Option<String> {
        let mut objects = self.objects();
        let (id, _) = objects.describe(&format!("{commit}:{path}")).ok()?;
        super::decode(objects.blob(&id, MAX_FILE_BYTES).ok()?.to_vec(), None).ok()
    }

    /// As seen from where the target was at a commit, if it has been moved since.
    #[must_use]
    pub fn before_move(self, commit: &str, present: &Sources) -> Self {
        let listing = || {
            ask(&self.folder, &["ls-tree", "-r", "-z", "--name-only", "--full-tree", commit])
                .unwrap_or_default()
        };
        let root = self.folder.join("../".repeat(paths::parts(&self.prefix).count()));
        let past = moves::Past {
            paths: listing(),
            is_gone: &|path| !root.join(path).exists(),
            text_of: &|path| self.text_at(commit, path),
        };
        match (past.place_of(present, &self.prefix, self.file.is_some()), &self.file) {
            (Some(path), Some(_)) => {
                let name = paths::name(&path);
                Self {
                    prefix: path[..path.len() - name.len()].into(),
                    file: Some(name.into()),
                    ..self
                }
            }
            (Some(prefix), None) => Self { prefix, ..self },
            (None, _) => self,
        }
    }

    /// Those that name a commit, in no particular order.
    pub fn tags(&self) -> io::Result<Vec<Tag>> {
        let format = "--format=%(refname:strip=2) %(committerdate:unix)%(*committerdate:unix)";
        let listing = ask(&self.folder, &["for-each-ref", format, "refs/tags"])?;
        let tags = listing.lines().filter_map(|line| {
            let (name, time) = line.split_once(' ')?;
            let commit = self.resolve(&format!("refs/tags/{name}"))?;
            Some(Tag { name: name.into(), commit, time: time.parse().unwrap_or_default() })
        });
        Ok(tags.collect())
    }

    /// The target at a commit. It is empty if the target's path did not exist then.
    pub fn target(&self, commit: &str, name: String) -> io::Result<Target> {
        let layout = Layout::new(&self.prefix);
        let root = self.objects().describe(&format!("{commit}^{{tree}}"))?.0;
        let trail = Arc::<Trail>::default();
        let tree =
            Commit { repository: self.clone(), layout: layout.clone(), root, trail: trail.clone() };
        let exists = match tree.find(self.file.as_deref().unwrap_or_default()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => false,
            found => found.map(|_| true)?,
        };
        let mut target = Target::new(name, Box::new(tree), layout);
        (target.commit, target.trail) = (Some(commit.into()), Some(trail));
        let folder = self.folder.canonicalize()?;
        target.folder_name = folder.file_name().unwrap_or_default().to_string_lossy().into();
        match &self.file {
            _ if !exists => target.close(),
            Some(file) => target.read_single(file)?,
            None => target.walk()?,
        }
        Ok(target)
    }

    fn objects(&self) -> std::sync::MutexGuard<'_, Objects> {
        self.objects.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn plumbing(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.args(["--no-pager", "--no-replace-objects", "-c", "core.fsmonitor=false", "-C"]);
    command.arg(folder).env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "");
    // A hook of the user's sets these for its own repository, and they would override `-C`.
    command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE");
    command
}

/// The present commit. No flag asked for git here, so a repository that stalls it is given up on.
pub(super) fn head(folder: &Path) -> Option<String> {
    const PATIENCE: Duration = Duration::from_secs(5);
    let mut command = plumbing(folder);
    command.args(["rev-parse", "--verify", "HEAD"]).stdin(Stdio::null()).stderr(Stdio::null());
    let (mut child, start) = (command.stdout(Stdio::piped()).spawn().ok()?, Instant::now());
    while matches!(child.try_wait(), Ok(None)) && start.elapsed() < PATIENCE {
        std::thread::sleep(PATIENCE / 1000);
    }
    let _ = child.kill();
    Some(String::from_utf8_lossy(&child.wait_with_output().ok()?.stdout).trim().to_owned())
}

fn ask(folder: &Path, arguments: &[&str]) -> io::Result<String> {
    let output = plumbing(folder).args(arguments).stdin(Stdio::null()).output();
    let output = output.map_err(|error| io::Error::other(format!("cannot run git: {error}")))?;
    if !output.status.success() {
        return Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim().to_owned()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// A folder's entries: name, then mode and object id.
type Folder = FxHashMap<String, (u32, String)>;

/// What `git cat-file` has given, which versions share. One process for both sizes and contents
/// would need git 2.36.
#[derive(Debug)]
struct Objects {
    sizes: Batch,
    contents: Batch,
    folders: FxHashMap<String, Arc<Folder>>,
    blobs: FxHashMap<String, Vec<u8>>,
    blob_bytes: u64,
}

#[derive(Debug)]
struct Batch {
    child: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
}

impl Batch {
    fn start(folder: &Path, mode: &str) -> io::Result<Self> {
        let mut command = plumbing(folder);
        command.args(["cat-file", mode]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.stderr(Stdio::null()).spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (requests, replies) = pipes.ok_or_else(|| io::Error::other("git has no pipes"))?;
        Ok(Self { child, requests, replies: BufReader::new(replies) })
    }

    /// An object's id and size.
    fn request(&mut self, name: &str) -> io::Result<(String, u64)> {
        let absent = || io::Error::other("git does not have the object");
        if name.contains(char::is_control) {
            return Err(absent());
        }
        self.requests.write_all(format!("{name}\n").as_bytes())?;
        let mut header = String::new();
        self.replies.read_line(&mut header)?;
        match header.split_whitespace().collect::<Vec<_>>()[..] {
            [id, _, size] => Ok((id.into(), size.parse().map_err(|_| absent())?)),
            _ => Err(absent()),
        }
    }
}

impl Objects {
    fn start(folder: &Path) -> io::Result<Self> {
        let (sizes, contents) =
            (Batch::start(folder, "--batch-check")?, Batch::start(folder, "--batch")?);
        let (folders, blobs) = Default::default();
        Ok(Self { sizes, contents, folders, blobs, blob_bytes: 0 })
    }

    fn describe(&mut self, name: &str) -> io::Result<(String, u64)> {
        self.sizes.request(name)
    }

    fn contents(&mut self, id: &str, limit: u64) -> io::Result<Vec<u8>> {
        if self.describe(id)?.1 > limit {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let size = self.contents.request(id)?.1 as usize;
        // A line feed follows the contents.
        let mut bytes = vec![0; size + 1];
        self.contents.replies.read_exact(&mut bytes)?;
        bytes.truncate(size);
        Ok(bytes)
    }

    fn blob(&mut self, id: &str, limit: u64) -> io::Result<&[u8]> {
        if !self.blobs.contains_key(id) {
            let bytes = self.contents(id, limit)?;
            if self.blob_bytes > MAX_TOTAL_BYTES / 2 {
                (self.blobs, self.blob_bytes) = Default::default();
            }
            self.blob_bytes += bytes.len() as u64;
            self.blobs.insert(id.into(), bytes);
        }
        let bytes = Some(&*self.blobs[id]).filter(|bytes| bytes.len() as u64 <= limit);
        bytes.ok_or_else(|| io::ErrorKind::FileTooLarge.into())
    }

    fn folder(&mut self, id: &str) -> io::Result<Arc<Folder>> {
        if !self.folders.contains_key(id) {
            let folder = parse_tree(&self.contents(id, MAX_FILE_BYTES)?, id.len() / 2);
            let folder = folder.ok_or_else(|| io::Error::other("a git tree is damaged"))?;
            self.folders.insert(id.into(), Arc::new(folder));
        }
        Ok(self.folders[id].clone())
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Each entry is `mode name\0` and then the raw id.
fn parse_tree(mut bytes: &[u8], id_length: usize) -> Option<Folder> {
    let mut folder = Folder::default();
    while !bytes.is_empty() {
        let (header, rest) = bytes.split_at(bytes.iter().position(|&byte| byte == 0)?);
        let (id, rest) = rest[1..].split_at_checked(id_length)?;
        let header = String::from_utf8_lossy(header);
        let (mode, name) = header.split_once(' ')?;
        // No checkout would make these, and they would let one entry pose as another.
        if !matches!(name, "" | "." | "..") && !name.contains('/') {
            let id = id.iter().map(|byte| format!("{byte:02x}")).collect();
            folder.insert(name.into(), (u32::from_str_radix(mode, 8).ok()?, id));
        }
        bytes = rest;
    }
    Some(folder)
}

const FOLDER: u32 = 0o040_000;
const LINK: u32 = 0o120_000;
const SUBMODULE: u32 = 0o160_000;

#[derive(Debug)]
struct Commit {
    repository: Repository,
    layout: Layout,
    root: String,
    trail: Arc<Trail>,
}

impl Commit {
    fn find(&self, path: &str) -> io::Result<(u32, String)> {
        let mut objects = self.repository.objects();
        let mut entry = (FOLDER, self.root.clone());
        for name in paths::parts(&self.layout.rooted(path)) {
            let folder = if entry.0 == FOLDER { objects.folder(&entry.1)? } else { Arc::default() };
            entry = folder.get(name).ok_or(io::ErrorKind::NotFound)?.clone();
        }
        Ok(entry)
    }

    fn id_to_read(&self, path: &str) -> io::Result<String> {
        let id = self.find(path).map(|(_, id)| id);
        self.trail.answers().object_ids.insert(path.into(), id.as_ref().ok().cloned());
        id
    }

    fn listing(&self, folder: &str) -> io::Result<Listing> {
        let (mode, id) = self.find(folder)?;
        let mut objects = self.repository.objects();
        // A submodule is an empty folder, as in a fresh clone.
        let entries = if mode == FOLDER { objects.folder(&id)? } else { Arc::default() };
        let listing = entries.iter().map(|(name, (mode, id))| {
            let entry = match *mode {
                FOLDER | SUBMODULE => Entry::Folder,
                LINK => {
                    let to = objects.blob(id, 4096).unwrap_or_default();
                    Entry::Link(String::from_utf8_lossy(to).into_owned())
                }
                _ => Entry::File,
            };
            (name.clone(), entry)
        });
        Ok(listing.collect())
    }
}

impl Tree for Commit {
    fn list(&self, folder: &str) -> io::Result<Listing> {
        let listing = self.listing(folder);
        self.trail.answers().listings.insert(folder.into(), listing.as_ref().ok().cloned());
        listing
    }

    fn object_id(&self, path: &str) -> Option<String> {
        self.find(path).ok().map(|(_, id)| id)
    }

    fn read(&self, path: &str, limit: u64) -> io::Result<Vec<u8>> {
        let id = self.id_to_read(path)?;
        Ok(self.repository.objects().blob(&id, limit)?.to_vec())
    }

    fn head(&self, path: &str) -> io::Result<Vec<u8>> {
        let id = self.id_to_read(path)?;
        let mut objects = self.repository.objects();
        let bytes = objects.blob(&id, MAX_FILE_BYTES)?;
        Ok(bytes[..bytes.len().min(HEAD_BYTES)].to_vec())
    }
}
