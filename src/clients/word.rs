//! One string of a config, with the references in it filled in as far as they can be.
//!
//! Only references to folders are filled in. Any other variable may hold a secret, and the client's
//! environment need not be ours.

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::document::Node;
use crate::launch;

#[derive(Clone, Debug, Default)]
pub struct Word {
    pub text: String,
    /// False if a reference is left in it.
    pub is_known: bool,
    /// Those of the string that it is, or is a part of.
    pub bytes: Range<usize>,
}

/// What references to folders stand for.
#[derive(Clone, Copy)]
pub struct Folders<'a> {
    pub home: Option<&'a Path>,
    pub workspace: Option<&'a Path>,
}

/// `${{ a }}`, `${a}`, `$A` and `%A%`. A bare name in lower case is more often a part of a password.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"\$\{\{([^{}]*)\}\}|\$\{([^{}]*)\}|\$(?:env:)?([A-Z_][A-Z0-9_]+)\b|%([A-Za-z_]{3}\w*)%",
    )
    .expect("a valid pattern")
});

impl Word {
    pub fn of(node: &Node, folders: Folders) -> Option<Self> {
        Some(Self::new(node.text()?, node.bytes.clone(), folders))
    }

    pub fn new(written: &str, bytes: Range<usize>, folders: Folders) -> Self {
        let text = REFERENCE.replace_all(written, |found: &Captures| {
            let inner = found.iter().skip(1).flatten().next().map_or("", |it| it.as_str());
            folders.value_of(inner).unwrap_or_else(|| found[0].to_owned())
        });
        Self { bytes, ..Self::default() }.with(&text)
    }

    /// Other text at the same place.
    pub fn with(&self, text: &str) -> Self {
        Self { text: text.into(), is_known: !REFERENCE.is_match(text), bytes: self.bytes.clone() }
    }

    /// The program that it names, without its folder, extension or version.
    pub fn program(&self) -> String {
        let name = self.text.rsplit(['/', '\\']).next().unwrap_or_default().trim().to_lowercase();
        let name =
            [".exe", ".cmd", ".bat"].iter().find_map(|it| name.strip_suffix(it)).unwrap_or(&name);
        let bare = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        (if matches!(bare, "python" | "pypy") { bare } else { name }).to_owned()
    }

    /// For a report.
    pub fn shown(&self) -> &str {
        if launch::may_be_secret("", &self.text) { "…" } else { &self.text }
    }
}

impl Folders<'_> {
    fn value_of(self, reference: &str) -> Option<String> {
        let (name, default) =
            reference.split_once(":-").map_or((reference, None), |it| (it.0, Some(it.1)));
        let name = name.trim_start_matches("env:");
        let folder = match &*name.to_ascii_lowercase() {
            "home" | "userhome" | "userprofile" => self.home?,
            "workspacefolder" | "workspaceroot" | "claude_project_dir" | "pwd" => self.workspace?,
            "/" | "pathseparator" => return Some("/".into()),
            _ => {
                let is_set = std::env::vars_os().any(|(own, _)| own == name);
                return default.filter(|_| !is_set).map(String::from);
            }
        };
        Some(folder.to_string_lossy().into_owned())
    }
}
