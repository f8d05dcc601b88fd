//! Values that are secret because of the name that they are given.

use std::ops::Range;

use super::extent::QUOTES;
use super::{Certainty, Secret, Syntax, end_of, is_placeholder, is_random};

const PASSWORDS: [&str; 4] = ["password", "passwd", "passphrase", "pwd"];

const ENDINGS: [&str; 15] = [
    "key",
    "token",
    "secret",
    "authorization",
    "credential",
    "credentials",
    "cookie",
    "_pat",
    "_pass",
    "_dsn",
    "_auth",
    "secret_id",
    "connection_string",
    "database_url",
    "database_uri",
];

/// Whether any of the endings above ends in two given letters. Nearly every word of a target is
/// turned away by this.
static FINAL_PAIRS: [[bool; 32]; 32] = {
    let (mut pairs, mut at) = ([[false; 32]; 32], 0);
    while at < PASSWORDS.len() + ENDINGS.len() {
        let ending =
            if at < PASSWORDS.len() { PASSWORDS[at] } else { ENDINGS[at - PASSWORDS.len()] };
        if let [.., first, second] = *ending.as_bytes() {
            pairs[letter(first)][letter(second)] = true;
        }
        at += 1;
    }
    pairs
};

/// A letter's place in the alphabet, whatever its case.
const fn letter(byte: u8) -> usize {
    byte as usize % 32
}

fn ends_like_a_credential(name: &str) -> bool {
    matches!(*name.as_bytes(), [.., first, second] if FINAL_PAIRS[letter(first)][letter(second)])
        && PASSWORDS.iter().chain(&ENDINGS).any(|ending| ends_with(name, ending))
}

fn ends_with(name: &str, ending: &str) -> bool {
    name.get(name.len().wrapping_sub(ending.len())..)
        .is_some_and(|it| it.eq_ignore_ascii_case(ending))
}

fn is_date(value: &str) -> bool {
    let parts = value.split('-');
    parts.clone().map(str::len).eq([4, 2, 2])
        && parts.flat_map(str::bytes).all(|it| it.is_ascii_digit())
}

/// Whether a variable, key or header of this name holds a credential.
pub fn is_credential_name(name: &str) -> bool {
    const NOT_SECRET: [&str; 22] = [
        "public",
        "publishable",
        "page",
        "next",
        "cursor",
        "cache",
        "sort",
        "primary",
        "partition",
        "project",
        "space",
        "issue",
        "idempotency",
        "continuation",
        "object",
        "row",
        "progress",
        "max",
        "use_",
        "site",
        "storage",
        "hot",
    ];
    if !ends_like_a_credential(name) || name == "PWD" || name == "OLDPWD" {
        return false;
    }
    let lower = name.to_ascii_lowercase();
    const KEYS: [&str; 11] = [
        "api",
        "secret",
        "access",
        "private",
        "auth",
        "signing",
        "encryption",
        "master",
        "license",
        "service",
        "app",
    ];
    let is_variable = name.contains('_') && !name.contains(char::is_lowercase);
    (!lower.ends_with("key") || is_variable || KEYS.iter().any(|kind| lower.contains(kind)))
        && (lower.ends_with("secret") || !NOT_SECRET.iter().any(|word| lower.contains(word)))
}

/// How much of a value decides whether it is a secret, and how much of one is then taken.
const JUDGED_BYTES: usize = 256;
const LONGEST_BYTES: usize = 8192;

/// The value given to the name at `word`: assigned, mapped to, compared with, or its default.
pub fn after(text: &str, word: Range<usize>, syntax: Syntax) -> Option<Secret> {
    let name = &text[word.clone()];
    if name != "Bearer" && !is_credential_name(name) {
        return None;
    }
    let given = Given::after(text, word, syntax)?;
    let head = given.head().filter(|head| given.looks_secret(head));
    let whole = || {
        Some(given.whole(JUDGED_BYTES)).filter(|it| given.is_plain(it) && given.looks_secret(it))
    };
    let judged = head.or_else(whole)?;
    let length = given.whole(LONGEST_BYTES).len().max(judged.len());
    Some(Secret {
        bytes: given.start..given.start + length,
        kind: if given.is_password() { "password" } else { "credential" },
        certainty: Certainty::Guess,
    })
}

/// What follows a credential's name.
struct Given<'t> {
    syntax: Syntax,
    name: &'t str,
    /// What parts the pairs of a query or a connection string, if the name is in one.
    separator: Option<char>,
    operator: &'t str,
    /// Empty if it has none.
    quote: &'t str,
    /// Without quotes, only a settings file tells a value from a variable.
    is_literal: bool,
    start: usize,
    rest: &'t str,
}

impl<'t> Given<'t> {
    fn after(text: &'t str, word: Range<usize>, syntax: Syntax) -> Option<Self> {
        let name = &text[word.clone()];
        let mut rest = text[word.end..].trim_start_matches(['"', '\'', '\\', ']', ')', ' ']);
        for annotation in [": str", ": string", "string"] {
            rest = rest
                .strip_prefix(annotation)
                .filter(|it| it.starts_with(" ="))
                .map_or(rest, str::trim_start);
        }
        let operators = [":=", "===", "!==", "==", "!=", "=>", "=", ":", "||", "??", "or ", ","];
        let operator = operators.into_iter().find(|operator| rest.starts_with(operator));
        let operator = operator.or((name == "Bearer").then_some(""))?;
        let spaced = rest[operator.len()..].trim_start_matches([' ', '\t']);
        let rest = spaced.trim_start_matches('\\');
        let mut quotes = ["\"\"\"", "'''", "\"", "'", "`"].into_iter();
        let quote = quotes.find(|quote| rest.starts_with(quote)).unwrap_or_default();
        let is_variable = text[word.end..].starts_with('=') && !name.contains(char::is_lowercase);
        let separator = match text[..word.start].chars().next_back() {
            Some('?' | '&') => Some('&'),
            Some(';') if !is_variable => Some(';'),
            _ => None,
        };
        let is_literal =
            !quote.is_empty() || is_variable || syntax == Syntax::Settings && operator == "=";
        // In a string inside a string, the escaped quote is the one that closes.
        let opened = spaced.len() - rest.len() + quote.len();
        let (quote, rest) = if quote.is_empty() { ("", rest) } else { spaced.split_at(opened) };
        let start = text.len() - rest.len();
        Some(Self { syntax, name, separator, operator, quote, is_literal, start, rest })
    }

    fn is_password(&self) -> bool {
        PASSWORDS.iter().any(|ending| ends_with(self.name, ending))
    }

    /// The value as far as it is one plain word, unless that starts an expression or a sentence.
    fn head(&self) -> Option<&'t str> {
        let end = end_of(self.rest, 0, |byte| match self.quote.bytes().last() {
            Some(quote) => byte.is_ascii_graphic() && byte != quote && byte != b'\\',
            None => byte.is_ascii_alphanumeric() || b"_-+/!@#$%^*".contains(&byte),
        });
        let (head, after) = self.rest.split_at(end);
        let is_whole = match self.quote {
            "" => self.operator != "," && !after.starts_with(['(', '.', '[', ':']),
            _ => !after.starts_with(' '),
        };
        (is_whole && !head.contains(['{', '<', '(', '['])).then_some(head)
    }

    fn whole(&self, most: usize) -> &'t str {
        let rest = &self.rest[..self.rest.floor_char_boundary(most)];
        let length = match self.quote {
            "" if self.syntax == Syntax::Code && !self.is_literal && self.separator.is_none() => {
                end_of(rest, 0, |byte| byte.is_ascii_alphanumeric() || b"_-+/=".contains(&byte))
            }
            "" => self.syntax.bare_length(rest, self.separator),
            escaped if escaped.starts_with('\\') => {
                let line = rest.lines().next().unwrap_or_default();
                line.find(escaped).or_else(|| line.find(QUOTES)).unwrap_or(line.len())
            }
            quote => self.syntax.quoted_length(rest, quote),
        };
        &rest[..length]
    }

    /// Whether a value with any characters is written out, and is no sentence, pattern or template.
    fn is_plain(&self, value: &str) -> bool {
        let has_pair = |(open, close): (char, char)| {
            value.find(open).is_some_and(|at| value[at..].contains(close))
        };
        let may_have_spaces = self.syntax == Syntax::Settings && !self.quote.is_empty();
        let is_delimited = !self.quote.is_empty() || self.syntax.has_lines();
        self.is_literal
            && is_delimited
            && (may_have_spaces || !value.contains(char::is_whitespace))
            && ![('{', '}'), ('<', '>'), ('(', ')'), ('[', ']')].into_iter().any(has_pair)
            && !value.contains("${")
    }

    fn looks_secret(&self, value: &str) -> bool {
        let has_digit = value.contains(|c: char| c.is_ascii_digit());
        let is_chosen = self.is_password()
            && self.is_literal
            && self.operator != ","
            && value.len() >= 8
            && has_digit
            && !is_date(value);
        let is_generated = value.len() >= 16
            && is_random(value)
            && (self.is_literal || has_digit)
            && !value.starts_with("0x");
        (is_chosen || is_generated)
            && !value.starts_with(['$', '%', '/', '.', '~'])
            && !value.contains("://")
            && !is_placeholder(value)
    }
}
