//! Replaces credentials with `<redacted: type>`.

use std::borrow::Cow;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{Value, is_random};

/// Known values are looked for by each run of this many bytes, so that one which was cut short,
/// wrapped or unescaped on its way here is still found.
const RUN_BYTES: usize = 6;

/// Knows credentials by their form, and by value where the target's files gave them away: a
/// password that has been copied into a description no longer stands beside its name.
#[derive(Debug, Default)]
pub struct Redactor {
    /// Each with the type and the length of the shortest value that it is in.
    runs: FxHashMap<[u8; RUN_BYTES], (&'static str, usize)>,
}

impl Redactor {
    pub fn new<'v>(known: impl IntoIterator<Item = &'v Value>) -> Self {
        let mut runs = FxHashMap::<_, (&str, usize)>::default();
        for (value, kind) in known {
            let forms = [value.clone(), unescaped(value)];
            // An excerpt shows one line of a key that has several.
            for line in forms.iter().flat_map(|form| form.lines()).map(str::trim) {
                for run in line.as_bytes().windows(RUN_BYTES).filter_map(<[u8]>::first_chunk) {
                    let entry = runs.entry(*run).or_insert((kind, line.len()));
                    if line.len() < entry.1 {
                        *entry = (kind, line.len());
                    }
                }
            }
        }
        Self { runs }
    }

    pub fn redact<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let by_form = super::find(text).into_iter().map(|secret| (secret.bytes, secret.kind));
        let mut found: Vec<_> = by_form.chain(self.by_value(text)).collect();
        if found.is_empty() {
            return Cow::Borrowed(text);
        }
        found.sort_by_key(|(bytes, _)| bytes.start);
        let (mut redacted, mut done) = (String::new(), 0);
        for (bytes, kind) in found {
            if bytes.start >= done {
                redacted.extend([&text[done..bytes.start], "<redacted: ", kind, ">"]);
            }
            done = done.max(bytes.end);
        }
        Cow::Owned(redacted + &text[done..])
    }

    fn by_value(&self, text: &str) -> Vec<(Range<usize>, &'static str)> {
        let mut stretches: Vec<(Range<usize>, &str, usize)> = Vec::new();
        let windows =
            text.as_bytes().windows(RUN_BYTES).enumerate().take_while(|_| !self.runs.is_empty());
        for (at, run) in windows {
            let Some(&(kind, length)) = run.first_chunk().and_then(|run| self.runs.get(run)) else {
                continue;
            };
            match stretches.last_mut() {
                Some((bytes, _, shortest)) if at < bytes.end => {
                    (bytes.end, *shortest) = (at + RUN_BYTES, length.min(*shortest))
                }
                _ => stretches.push((at..at + RUN_BYTES, kind, length)),
            }
        }
        let hidden = |(bytes, kind, shortest): (Range<usize>, _, usize)| {
            let bytes = text.floor_char_boundary(bytes.start)..text.ceil_char_boundary(bytes.end);
            (bytes.len() >= shortest || !is_ordinary_word(&text[bytes.clone()]))
                .then_some((bytes, kind))
        };
        stretches.into_iter().filter_map(hidden).collect()
    }
}

/// The `postgres` of a password `postgres123` says nothing, and a report needs the word.
fn is_ordinary_word(part: &str) -> bool {
    let has_digit = part.contains(|c: char| c.is_ascii_digit());
    part.len() < if has_digit { 8 } else { 12 } && !is_random(part)
}

/// As a program or a parser has it.
fn unescaped(value: &str) -> String {
    serde_json::from_str(&format!("\"{value}\""))
        .unwrap_or_else(|_| value.replace("''", "'").replace('\\', ""))
}
