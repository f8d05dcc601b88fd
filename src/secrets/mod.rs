//! Recognises credentials in text, for the rule that reports them and for redaction.

mod extent;
mod named;
mod redactor;
mod shapes;

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use serde::Deserialize;

use crate::budget::{Account, Budget};
use crate::source::{SourceFile, Sources};
use extent::Syntax;
pub use named::is_credential_name;
pub use redactor::Redactor;

#[derive(Clone, Debug, PartialEq)]
pub struct Secret {
    pub bytes: Range<usize>,
    pub kind: &'static str,
    pub certainty: Certainty,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Certainty {
    /// Nothing else has this shape.
    Shape,
    /// Only its name and its randomness say so.
    Guess,
    /// A key for tests, for a local service, or of a kind that is shipped to clients.
    Harmless,
    /// The other half of a credential that is found beside it. It is redacted, and no finding.
    Companion,
    /// It has the shape, and a word such as "example" in it.
    Placeholder,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Knowledge {
    placeholders: Vec<String>,
    tokens: Vec<shapes::Token>,
    webhooks: Vec<String>,
}

static KNOWLEDGE: LazyLock<Knowledge> = LazyLock::new(|| {
    toml::from_str(include_str!("../../rules/secrets.toml")).expect("the token shapes are tested")
});

/// A credential's value and its type.
pub type Value = (String, &'static str);

/// In order, and without overlaps.
pub fn find(text: &str) -> Vec<Secret> {
    scan(text, Syntax::Text)
}

/// For each of the files, those that the budget covers.
pub fn find_in(files: &[&SourceFile], budget: &Budget) -> Vec<Arc<Vec<Secret>>> {
    let cost = |secrets: &[Secret]| secrets.iter().map(|it| it.bytes.len() as u64).sum();
    let mut left = budget.left(Account::Secrets);
    let mut found = budget.each([Account::Secrets], files, |file| {
        let secrets = file.noted(|| scan(&file.text, Syntax::of(file)));
        let cost = cost(&secrets);
        (secrets, [cost])
    });
    found.resize_with(files.len(), Arc::default);
    for (file, secrets) in files.iter().zip(&mut found) {
        let is_paid = |it: &&Secret| {
            let had_some = left > 0;
            left = left.saturating_sub(it.bytes.len() as u64);
            had_some
        };
        let paid = secrets.iter().take_while(is_paid).count();
        if left == 0 {
            *secrets = secrets[..paid].to_vec().into();
            budget.leave_out(Account::Secrets, &file.path);
        }
    }
    found
}

/// Those of the secrets of a text that are not made up.
pub fn values(text: &str, secrets: &[Secret]) -> Vec<Value> {
    let real = secrets.iter().filter(|it| it.certainty != Certainty::Placeholder);
    real.map(|it| (text[it.bytes.clone()].to_owned(), it.kind)).collect()
}

pub fn values_in(sources: &Sources) -> Vec<Value> {
    let files = Vec::from_iter(sources.iter().map(|(_, file)| file));
    let found = find_in(&files, &Budget::default());
    files.iter().zip(found).flat_map(|(file, secrets)| values(&file.text, &secrets)).collect()
}

fn scan(text: &str, syntax: Syntax) -> Vec<Secret> {
    let mut found = Vec::new();
    let mut at = 0;
    let bytes = text.as_bytes();
    // A value that follows a name is judged by its shape first, when the scan gets to it.
    let mut guess: Option<Secret> = None;
    while at < bytes.len() {
        if !is_word_byte(bytes[at]) {
            // The letter of an escape such as `\n` is no part of the word after it.
            at += 1 + usize::from(
                bytes[at] == b'\\' && matches!(bytes.get(at + 1), Some(b'n' | b't')),
            );
            continue;
        }
        let end = word_end(text, at);
        if let Some(mut secret) = shapes::at(text, at..end) {
            match guess.take() {
                Some(named) if named.bytes.end <= secret.bytes.start => found.push(named),
                // A shape says what it is, and the name how far it goes.
                Some(named) if secret.certainty != Certainty::Placeholder => {
                    secret.bytes = named.bytes.start.min(secret.bytes.start)
                        ..named.bytes.end.max(secret.bytes.end)
                }
                _ => {}
            }
            at = secret.bytes.end.max(end);
            found.push(secret);
            continue;
        }
        found.extend(guess.take_if(|guess| guess.bytes.end <= at));
        if guess.is_none() {
            guess = named::after(text, at..end, syntax);
        }
        at = end;
    }
    found.extend(guess);
    shapes::add_companions(text, &mut found);
    found
}

fn is_word_byte(byte: u8) -> bool {
    // Every byte of a target comes here, and a table has no branch to mispredict.
    static WORD_BYTES: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0_u8);
        while byte.is_ascii() {
            table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
            byte += 1;
        }
        table
    };
    WORD_BYTES[usize::from(byte)]
}

fn word_end(text: &str, from: usize) -> usize {
    end_of(text, from, is_word_byte)
}

fn end_of(text: &str, from: usize, belongs: impl Fn(u8) -> bool) -> usize {
    let rest = text.as_bytes().get(from..).unwrap_or_default();
    from + rest.iter().position(|&byte| !byte.is_ascii() || !belongs(byte)).unwrap_or(rest.len())
}

fn is_placeholder(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    KNOWLEDGE.placeholders.iter().any(|word| lower.contains(word))
        || value.as_bytes().chunk_by(|a, b| a == b).any(|run| run.len() >= 8)
}

/// Words keep to one kind of character for several letters at a time; generated keys do not.
pub fn is_random(value: &str) -> bool {
    let kind = |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let symbols: Vec<u8> = value.bytes().filter(u8::is_ascii_alphanumeric).collect();
    let changes = symbols.windows(2).filter(|pair| kind(pair[0]) != kind(pair[1]));
    // The step from a capital to lower case is what every word in camel case makes.
    let changes =
        changes.filter(|pair| !(pair[0].is_ascii_uppercase() && pair[1].is_ascii_lowercase()));
    let needed = if symbols.iter().any(u8::is_ascii_digit) { 5 } else { 4 };
    changes.count() * needed > symbols.len()
}

#[cfg(test)]
mod tests;
