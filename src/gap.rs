//! What was not analysed, and how much that weighs. Every stage can report one.

use serde::Serialize;

use crate::source::{Sources, Span};

pub const READ_BY_HAND: &str = "Read this code by hand";
pub const READ_IF_USED: &str = "Read it by hand if the server uses it";
pub const READ_OR_DISABLE: &str = "Read this code by hand, or disable the tools that run it";
pub const LIST_TOOLS: &str =
    "Save the server's `tools/list` result in a sandbox, and review that too";
pub const LOOK_UP_AGAIN: &str = "Run it again, or use a whole copy of the advisories with \
    `--osv-db`. `--no-lookups` or `--allow-incomplete` passes without them";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gap {
    /// Relative to the target; `.` for the target as a whole.
    pub path: String,
    pub line: Option<u32>,
    pub reason: String,
    pub weight: Weight,
    /// What the user can do about it.
    pub remedy: &'static str,
    /// The handlers that it bears on, where those are known.
    pub tools: Vec<String>,
    /// Tools, or some of their text, may be missing from the report.
    pub hides_surface: bool,
    /// The library whose code would close it, as its models would name it.
    pub library: Option<String>,
}

/// The heaviest sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Weight {
    /// Code that the server loads went unread, so the review is incomplete.
    Blocking,
    /// Something that the server does was not followed. It sets a condition, and fails no gate.
    Open,
    /// Nothing shows that the server uses what was left out.
    Remark,
}

impl Weight {
    pub fn blocking_if(blocks: bool, otherwise: Self) -> Self {
        if blocks { Self::Blocking } else { otherwise }
    }
}

impl Gap {
    /// For a whole file or folder. The empty path is the target.
    pub fn new(
        path: &str,
        weight: Weight,
        reason: impl Into<String>,
        remedy: &'static str,
    ) -> Self {
        Self {
            path: if path.is_empty() { "." } else { path }.to_owned(),
            line: None,
            reason: reason.into(),
            weight,
            remedy: remedy.trim_end_matches('.'),
            tools: Vec::new(),
            hides_surface: false,
            library: None,
        }
    }

    pub fn at(
        sources: &Sources,
        span: Span,
        weight: Weight,
        reason: impl Into<String>,
        remedy: &'static str,
    ) -> Self {
        let file = &sources[span.file];
        let line = Some(file.line_of(span.start).0);
        Self { line, ..Self::new(&file.path, weight, reason, remedy) }
    }

    pub fn for_tools(self, tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { tools: tools.into_iter().map(Into::into).collect(), ..self }
    }

    pub fn for_want_of(self, library: &str) -> Self {
        Self { library: Some(library.to_owned()), ..self }
    }

    pub fn hiding_surface(self) -> Self {
        Self { hides_surface: true, ..self }
    }
}
