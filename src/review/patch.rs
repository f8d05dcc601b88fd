//! A finding's patch, with the lines that it needs as context.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Serialize;

use super::diff::{self, FileDiff};
use super::inert::{Inert, Scrubber};
use super::model::Place;
use crate::finding::{self, Edit};
use crate::source::Storage;

const CONTEXT_LINES: usize = 3;
const LONGEST_LINE: usize = 2000;

#[derive(Clone, Debug, Serialize)]
pub struct Patch {
    pub summary: Inert,
    /// A unified diff, with line feeds whatever the files have.
    pub diff: Inert,
    pub files: Vec<FilePatch>,
}

#[derive(Clone, Debug, Serialize)]
pub struct FilePatch {
    pub path: Inert,
    pub replacements: Vec<Replacement>,
    #[serde(skip)]
    pub storage: Storage,
    /// The lines that change and those around them, by number, each with its offset.
    #[serde(skip)]
    pub(super) lines: BTreeMap<u32, (usize, Inert)>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Replacement {
    pub location: Place,
    pub text: Inert,
    #[serde(skip)]
    pub(super) bytes: Range<usize>,
}

impl Patch {
    /// A patch applies only if it quotes the target exactly, so there is none where the scrubber
    /// would change a line of it.
    pub(super) fn describe(patch: &finding::Patch, scrubber: &Scrubber) -> Option<Self> {
        let by_file = patch.edits.chunk_by(|a, b| a.span.file == b.span.file);
        let files = by_file.map(|edits| FilePatch::describe(edits, scrubber));
        let files: Vec<_> = files.collect::<Option<_>>()?;
        let diff: String = files.iter().map(|file| diff::of(file).unified(false)).collect();
        Some(Self { summary: scrubber.text(&patch.summary), diff: exact(&diff, scrubber)?, files })
    }

    pub fn diffs(&self) -> impl Iterator<Item = FileDiff> {
        self.files.iter().map(diff::of)
    }
}

impl FilePatch {
    fn describe(edits: &[Edit], scrubber: &Scrubber) -> Option<Self> {
        let file = scrubber.sources.get(edits.first()?.span.file)?;
        let mut all = Vec::new();
        file.text.split_inclusive('\n').fold(0, |offset, line| {
            all.push((offset, line));
            offset + line.len()
        });
        let (mut replacements, mut lines) = (Vec::new(), BTreeMap::new());
        for edit in edits {
            let location = scrubber.place(edit.span);
            let first = (location.line as usize).saturating_sub(CONTEXT_LINES + 1);
            let around = (1..).zip(&all).take(location.end_line as usize + CONTEXT_LINES);
            for (number, &(offset, line)) in around.skip(first) {
                let line = exact(line, scrubber).filter(|line| line.len() <= LONGEST_LINE)?;
                lines.insert(number, (offset, line));
            }
            let bytes = edit.span.start as usize..edit.span.end as usize;
            replacements.push(Replacement { location, text: exact(&edit.text, scrubber)?, bytes });
        }
        let path = exact(&file.path, scrubber).filter(|path| !path.contains(['\n', '\t']))?;
        Some(Self { path, replacements, storage: file.storage?, lines })
    }

    fn conflicts_with(&self, other: &Self) -> bool {
        let clash = |a: &Replacement, b: &Replacement| {
            a != b && a.bytes.start < b.bytes.end && b.bytes.start < a.bytes.end
        };
        self.replacements.iter().any(|a| other.replacements.iter().any(|b| clash(a, b)))
    }
}

/// The patches of several findings as one.
#[derive(Default)]
pub struct Combined(BTreeMap<Inert, FilePatch>);

impl Combined {
    /// Adds all of a patch, or nothing if it overlaps an earlier one. An edit that both make,
    /// such as an import, is made once.
    pub fn add(&mut self, patch: &Patch) -> bool {
        let clashes =
            |file: &FilePatch| self.0.get(&file.path).is_some_and(|it| it.conflicts_with(file));
        if patch.files.iter().any(clashes) {
            return false;
        }
        for file in &patch.files {
            let all = self.0.entry(file.path.clone()).or_insert_with(|| file.clone());
            for replacement in &file.replacements {
                if !all.replacements.contains(replacement) {
                    all.replacements.push(replacement.clone());
                }
            }
            all.replacements.sort_by_key(|it| (it.bytes.start, it.bytes.end));
            all.lines.extend(file.lines.clone());
        }
        true
    }

    pub fn diffs(&self) -> impl Iterator<Item = FileDiff> {
        self.0.values().map(diff::of)
    }
}

/// Other formats break up what a CI runner would take for a command, and a patch cannot.
fn exact(text: &str, scrubber: &Scrubber) -> Option<Inert> {
    let is_command = |line: &str| {
        line.trim_start().starts_with("::") || line.contains("##[") || line.contains("##vso[")
    };
    Some(scrubber.text(text)).filter(|shown| **shown == *text && !text.lines().any(is_command))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::{SourceFile, Sources, Span};

    fn patch(start: u32, end: u32, text: &str) -> Patch {
        let mut sources = Sources::default();
        let mut file = SourceFile::new("a.py".into(), "one two\nthree".into(), None);
        file.storage = Some(Storage::default());
        let span = Span { file: sources.add(file), start, end };
        let edits = vec![Edit { span, text: text.into() }];
        let patch = finding::Patch { summary: String::new(), edits };
        Patch::describe(&patch, &Scrubber::new(&sources)).unwrap()
    }

    #[test]
    fn a_shared_edit_is_made_once_and_an_overlapping_one_is_left_out() {
        let mut all = Combined::default();
        let patches = [patch(4, 7, "2"), patch(0, 3, "1"), patch(4, 7, "2"), patch(2, 5, "x")];
        assert_eq!(patches.map(|it| all.add(&it)), [true, true, true, false]);
        assert_eq!(
            all.diffs().map(|it| it.unified(true)).collect::<String>(),
            "--- a/a.py\n+++ b/a.py\n@@ -1,2 +1,2 @@\n-one two\n+1 2\n three\n\
             \\ No newline at end of file\n"
        );
    }
}
