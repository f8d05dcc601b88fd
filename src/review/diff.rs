//! The lines that a patch removes and adds.

use similar::{ChangeTag, TextDiff};

use super::inert::Inert;
use super::patch::FilePatch;
use crate::source::Storage;

pub struct FileDiff {
    pub path: Inert,
    pub hunks: Vec<Vec<Line>>,
    storage: Storage,
}

pub struct Line {
    /// A space, `-` or `+`.
    pub sign: char,
    /// Its number before the patch; for an added line, that of the next old one.
    pub number: u32,
    /// With its line feed, unless it ends a file that has none.
    pub text: String,
}

pub(super) fn of(patch: &FilePatch) -> FileDiff {
    let lines: Vec<_> = patch.lines.iter().collect();
    let hunks = lines.chunk_by(|a, b| a.0 + 1 == *b.0).map(|run| {
        let (&first, &(offset, _)) = run[0];
        let old: String = run.iter().map(|(_, (_, line))| &**line).collect();
        let (mut new, mut done) = (String::new(), 0);
        for replacement in &patch.replacements {
            let start = replacement.bytes.start.checked_sub(offset);
            if let Some(kept) = start.and_then(|start| old.get(done..start)) {
                new.extend([kept, &replacement.text]);
                done = replacement.bytes.end - offset;
            }
        }
        hunk(first, &old, &(new + old.get(done..).unwrap_or_default()))
    });
    FileDiff { path: patch.path.clone(), hunks: hunks.collect(), storage: patch.storage }
}

fn hunk(mut number: u32, old: &str, new: &str) -> Vec<Line> {
    // git takes a hunk that ends in a change to be at the end of its file, so the last line is
    // kept from the diff, which is free to slide a change past equal lines.
    let last = old.split_inclusive('\n').next_back().unwrap_or_default();
    let is_kept = new.split_inclusive('\n').next_back() == Some(last);
    let kept = if is_kept { last.len() } else { 0 };
    let diff = TextDiff::from_lines(&old[..old.len() - kept], &new[..new.len() - kept]);
    let changes = diff.iter_all_changes().map(|change| (change.tag(), change.value()));
    let lines = changes.chain(is_kept.then_some((ChangeTag::Equal, last))).map(|(tag, text)| {
        let sign = match tag {
            ChangeTag::Equal => ' ',
            ChangeTag::Delete => '-',
            ChangeTag::Insert => '+',
        };
        let line = Line { sign, number, text: text.into() };
        number += u32::from(sign != '+');
        line
    });
    lines.collect()
}

impl FileDiff {
    /// There is no `diff --git` line, with which git would take paths from the root of the
    /// repository rather than from the target. `as_stored` keeps carriage returns and a BOM.
    pub fn unified(&self, as_stored: bool) -> String {
        let storage = if as_stored { self.storage } else { Storage::default() };
        let (path, end) = (&self.path, if self.path.contains(' ') { "\t" } else { "" });
        let mut text = format!("--- a/{path}{end}\n+++ b/{path}{end}\n");
        let mut shift = 0;
        for hunk in &self.hunks {
            let count = |other| hunk.iter().filter(|line| line.sign != other).count() as i64;
            let start = hunk.first().map_or(1, |line| i64::from(line.number));
            text += &format!("@@ -{start},{} +{},{} @@\n", count('+'), start + shift, count('-'));
            shift += count('-') - count('+');
            let (mut old_has_bom, mut new_has_bom) =
                (start == 1 && storage.bom, start == 1 && storage.bom);
            for line in hunk {
                // A line that is first on one side only must be written out for each.
                let signs = match line.sign {
                    ' ' if old_has_bom != new_has_bom => vec!['-', '+'],
                    sign => vec![sign],
                };
                for sign in signs {
                    let old = sign != '+' && std::mem::take(&mut old_has_bom);
                    let new = sign != '-' && std::mem::take(&mut new_has_bom);
                    text.push(sign);
                    text.extend((old || new).then_some('\u{FEFF}'));
                    text += &storage.line_ends(&line.text);
                    if !line.text.ends_with('\n') {
                        text += "\n\\ No newline at end of file\n";
                    }
                }
            }
        }
        text
    }
}
