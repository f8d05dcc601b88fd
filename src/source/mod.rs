//! The target's files as decoded text, and positions in them. Every stage shares these.

mod columns;
mod looks;
mod map;
mod notes;

use std::borrow::Cow;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;

use serde::{Deserialize, Serialize};

pub use map::SourceMap;

/// Index into [`Sources`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(pub u32);

/// A byte range of a file's decoded text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// Whether the other starts within this one.
    pub fn holds(self, other: Self) -> bool {
        self.file == other.file && (self.start..self.end).contains(&other.start)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    TypeScript,
    JavaScript,
    Python,
    Go,
}

/// Languages that share their libraries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Family {
    #[serde(alias = "typescript")]
    JavaScript,
    Python,
    Go,
}

/// A SHA-256 hash.
pub type Digest = [u8; 32];

#[derive(Debug)]
pub struct SourceFile {
    /// Relative to the target, with `/`. Workspace files outside the target start with `../`.
    pub path: String,
    /// Decoded, with every line ending as `\n`.
    pub text: String,
    /// `None` for manifests, documents and other data.
    pub language: Option<Language>,
    /// For compiled JavaScript that ships one.
    pub source_map: OnceLock<SourceMap>,
    /// The name and version of the dependency that it belongs to.
    pub package: OnceLock<String>,
    /// `None` when the bytes cannot be had back from the text, so that no patch would apply.
    pub storage: Option<Storage>,
    line_starts: OnceLock<Vec<u32>>,
    notes: notes::Notes,
    was_seen: AtomicBool,
}

/// How the bytes of a UTF-8 file differ from its decoded text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Storage {
    pub bom: bool,
    pub crlf: bool,
}

impl Storage {
    fn of(bytes: &[u8], text: &str) -> Option<Self> {
        let body = bytes.strip_prefix("\u{FEFF}".as_bytes());
        let (bom, body) = (body.is_some(), body.unwrap_or(bytes));
        let storage = Self { bom, crlf: body.len() != text.len() };
        (storage.line_ends(text).as_bytes() == body).then_some(storage)
    }

    /// The text with the file's own line ends.
    pub fn line_ends(self, text: &str) -> Cow<'_, str> {
        if self.crlf { text.replace('\n', "\r\n").into() } else { text.into() }
    }
}

impl SourceFile {
    pub fn new(path: String, text: String, language: Option<Language>) -> Self {
        Self {
            path,
            text,
            language,
            source_map: OnceLock::new(),
            package: OnceLock::new(),
            storage: None,
            line_starts: OnceLock::new(),
            notes: Default::default(),
            was_seen: Default::default(),
        }
    }

    /// Notes the bytes that the text was decoded from.
    pub fn stored_as(self, bytes: &[u8]) -> Self {
        Self { storage: Storage::of(bytes, &self.text), ..self }
    }

    /// The line of a byte offset, counted from 1, and the offset at which that line starts.
    pub fn line_of(&self, offset: u32) -> (u32, u32) {
        let starts = self.line_starts.get_or_init(|| {
            let breaks = self.text.match_indices('\n').map(|(at, _)| at as u32 + 1);
            std::iter::once(0).chain(breaks).collect()
        });
        let line = starts.partition_point(|&start| start <= offset);
        (line as u32, starts[line - 1])
    }
}

/// The files that were read, in an order that depends only on the target's content.
#[derive(Debug, Default)]
pub struct Sources {
    files: Vec<SourceFile>,
    by_path: rustc_hash::FxHashMap<String, FileId>,
    is_watched: AtomicBool,
}

impl Sources {
    pub fn add(&mut self, file: SourceFile) -> FileId {
        let id = FileId(self.files.len() as u32);
        self.by_path.insert(file.path.clone(), id);
        self.files.push(file);
        id
    }

    pub fn get(&self, id: FileId) -> Option<&SourceFile> {
        self.files.get(id.0 as usize).map(|file| self.look_at(file))
    }

    pub fn find(&self, path: &str) -> Option<FileId> {
        self.by_path.get(path).copied()
    }

    pub fn iter(&self) -> impl Iterator<Item = (FileId, &SourceFile)> {
        (0..).map(FileId).zip(self.files.iter().map(|file| self.look_at(file)))
    }

    /// Unlike [`Self::iter`], it does not count as a look at each file.
    pub fn paths(&self) -> impl ExactSizeIterator<Item = (FileId, &str)> {
        self.files.iter().enumerate().map(|(id, file)| (FileId(id as u32), &*file.path))
    }

    pub fn text(&self, span: Span) -> &str {
        self[span.file].text.get(span.start as usize..span.end as usize).unwrap_or_default()
    }
}

impl std::ops::Index<FileId> for Sources {
    type Output = SourceFile;

    fn index(&self, id: FileId) -> &SourceFile {
        self.look_at(&self.files[id.0 as usize])
    }
}
