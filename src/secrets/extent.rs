//! Where a value ends, as the format that holds it has it.

use crate::load::paths;
use crate::source::SourceFile;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Syntax {
    /// Prose, a command line, or anything else in which white space ends a word.
    #[default]
    Text,
    Code,
    /// `.env`, INI and their like, where a value takes the rest of its line.
    Settings,
    Yaml,
}

impl Syntax {
    pub fn of(file: &SourceFile) -> Self {
        let name = paths::name(&file.path).to_ascii_lowercase();
        match paths::extension(&name) {
            _ if file.language.is_some() => Self::Code,
            "yaml" | "yml" => Self::Yaml,
            "env" | "ini" | "cfg" | "conf" | "properties" => Self::Settings,
            _ if name.starts_with(".env") || name.ends_with("rc") && name.starts_with('.') => {
                Self::Settings
            }
            _ => Self::Text,
        }
    }

    pub(super) fn has_lines(self) -> bool {
        matches!(self, Self::Settings | Self::Yaml)
    }

    /// The length of a value without quotes. `separator` is what came before its name, as in a URL's query.
    pub(super) fn bare_length(self, rest: &str, separator: Option<char>) -> usize {
        if self.has_lines() && separator.is_none() {
            let line = rest.lines().next().unwrap_or_default();
            // An INI file has no such comments, so there one is hidden with the value.
            let end = line.find(" #").filter(|_| self == Self::Yaml).unwrap_or(line.len());
            return line[..end].trim_end().len();
        }
        let is_end = |(at, c): &(usize, char)| {
            let closes = || rest[at + 1..].starts_with(CLOSERS);
            c.is_whitespace() || Some(*c) == separator || QUOTES.contains(c) && closes()
        };
        let end = rest.char_indices().find(is_end).map_or(rest.len(), |(at, _)| at);
        rest[..end].trim_end_matches(|c| QUOTES.contains(&c) || CLOSERS.contains(&c)).len()
    }

    /// The length of a value up to its closing quote or, if it has none, to the end of its line.
    pub(super) fn quoted_length(self, rest: &str, quote: &str) -> usize {
        let spans_lines = self.has_lines() || quote.len() > 1 || quote == "`";
        let mut characters = rest.char_indices();
        while let Some((at, character)) = characters.next() {
            let is_doubled =
                || quote == "'" && self.has_lines() && rest[at + 1..].starts_with(quote);
            match character {
                '\n' if !spans_lines => break,
                '\\' => _ = characters.next(),
                _ if !rest[at..].starts_with(quote) => {}
                _ if is_doubled() => _ = characters.next(),
                _ => return at,
            }
        }
        rest.find('\n').unwrap_or(rest.len())
    }
}

pub(super) const QUOTES: [char; 3] = ['"', '\'', '`'];
const CLOSERS: [char; 6] = [',', ';', ')', ']', '}', '\\'];
