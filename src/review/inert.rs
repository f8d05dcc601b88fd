//! The one door through which the target's text enters a review.

use std::fmt;
use std::ops::Deref;
use std::sync::LazyLock;

use serde::Serialize;

use super::model::{Excerpt, Place};
use crate::prose::reveal;
use crate::secrets::{self, Redactor};
use crate::source::{Sources, Span};

/// Text that is safe to show. Only a [`Scrubber`] makes one, so no format can bypass it.
/// Its only control characters are line feeds and tabs.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Inert(String);

impl Deref for Inert {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Inert {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// How much of a long line is scrubbed on each side of a span. It is far more than is shown, so
/// that the cut never leaves half of a secret in view.
const SCRUBBED_BYTES: usize = 1024;
const SHOWN_CHARS: usize = 100;

pub struct Scrubber<'a> {
    pub(super) sources: &'a Sources,
    redactor: Redactor,
}

impl<'a> Scrubber<'a> {
    pub fn new(sources: &'a Sources) -> Self {
        Self { sources, redactor: Redactor::default() }
    }

    /// These are redacted wherever they appear, as well as whatever has the form of a secret.
    pub fn knowing<'v>(self, secrets: impl IntoIterator<Item = &'v secrets::Value>) -> Self {
        Self { redactor: Redactor::new(secrets), ..self }
    }

    /// For sentences that are put together from what has been scrubbed already.
    pub fn plain() -> Self {
        static NO_SOURCES: LazyLock<Sources> = LazyLock::new(Sources::default);
        Self::new(&NO_SOURCES)
    }

    /// Every string and excerpt of a review passes through here.
    pub fn text(&self, raw: &str) -> Inert {
        Inert(reveal(&self.redactor.redact(raw)))
    }

    pub fn optional(&self, raw: Option<impl AsRef<str>>) -> Option<Inert> {
        raw.map(|text| self.text(text.as_ref()))
    }

    pub fn all(&self, raw: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<Inert> {
        raw.into_iter().map(|text| self.text(text.as_ref())).collect()
    }

    pub fn place(&self, span: Span) -> Place {
        let Some(file) = self.sources.get(span.file) else {
            return Place::start_of(self.text("."), 1);
        };
        let position = |offset: u32| {
            let (line, before) = file.position(offset);
            (line, before.characters + 1)
        };
        let (line, column) = position(span.start);
        let (end_line, end_column) = position(span.end.max(span.start));
        let mapped_from = file.original_of(span.start).map(|it| self.text(&it));
        Place {
            path: self.text(&file.path),
            line,
            column,
            end_line,
            end_column,
            mapped_from,
            package: self.optional(file.package.get()),
        }
    }

    /// The span's first line, without its indentation.
    pub fn excerpt(&self, span: Span) -> Excerpt {
        let Some(file) = self.sources.get(span.file) else { return Excerpt::default() };
        let text = &file.text;
        let start = text.floor_char_boundary(span.start as usize);
        let line_start = file.line_of(start as u32).1 as usize;
        let from = text.ceil_char_boundary(start.saturating_sub(SCRUBBED_BYTES)).max(line_start);
        let limit = text.floor_char_boundary(start + 2 * SCRUBBED_BYTES);
        let to = text[start..limit].find('\n').map_or(limit, |length| start + length);
        let end = text.floor_char_boundary(span.end as usize).clamp(start, to);

        // Scrubbing changes lengths, so the marks are put where the scrubbed parts still agree.
        let line = self.text(&text[from..to]);
        let mark = |offset: usize| {
            let part = self.text(&text[from..offset]);
            line.chars().zip(part.chars()).take_while(|(a, b)| a == b).count()
        };
        let (start, end) = (mark(start), mark(end));
        let chars: Vec<char> = line.chars().map(|c| if c == '\t' { ' ' } else { c }).collect();
        let end = end.clamp(start, start + SHOWN_CHARS);
        let shown_from = start.saturating_sub(SHOWN_CHARS);
        let shown_to = chars.len().min(end + SHOWN_CHARS);
        let cut = |is_cut: bool| if is_cut { "…" } else { "" };
        let before = String::from_iter(&chars[shown_from..start]);
        let after = String::from_iter(&chars[end..shown_to]);
        Excerpt {
            before: Inert(format!("{}{}", cut(shown_from > 0), before.trim_start())),
            marked: Inert(String::from_iter(&chars[start..end])),
            after: Inert(format!("{}{}", after.trim_end(), cut(shown_to < chars.len()))),
        }
    }
}

/// For what is said outside a review, such as an error.
pub fn scrubbed(raw: &str) -> String {
    Scrubber::plain().text(raw).0
}

/// CI runners obey log lines that start with `::` or contain `##[`.
pub fn defuse(text: &str) -> String {
    let defused = |line: &str| {
        let line = line.replace("##[", "## [").replace("##vso[", "## vso[");
        if line.trim_start().starts_with("::") { line.replacen("::", ": :", 1) } else { line }
    };
    text.split_inclusive('\n').map(defused).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::SourceFile;

    #[test]
    fn invisible_characters_are_spelled_out_and_emoji_are_kept() {
        assert_eq!(reveal("a\u{1b}[2J\r\u{202E}b\n"), "a<U+001B>[2J<U+000D><U+202E>b\n");
        assert_eq!(reveal("⚠\u{FE0F} a\u{200D}"), "⚠\u{FE0F} a<U+200D>");
        assert_eq!(reveal("é\u{200D}\u{200D}"), "é\u{200D}<U+200D>");
    }

    #[test]
    fn an_excerpt_of_a_long_line_is_cut_around_its_span() {
        let text = format!("x\n{0}\u{202E}run(it){0}\ny", "é".repeat(5000));
        let start = text.find("run").unwrap() as u32;
        let mut sources = Sources::default();
        let file = sources.add(SourceFile::new("a.js".into(), text, None));
        let span = Span { file, start, end: start + 7 };
        let scrubber = Scrubber::new(&sources);
        let excerpt = scrubber.excerpt(span);
        assert_eq!(&*excerpt.marked, "run(it)");
        assert!(excerpt.before.starts_with('…') && excerpt.before.ends_with("é<U+202E>"));
        assert_eq!(excerpt.after.chars().count(), SHOWN_CHARS + 1);
        let place = scrubber.place(span);
        assert_eq!((place.line, place.column, place.end_column), (2, 5002, 5009));
    }
}
