//! Values that are secret because of the name that they are given.

use std::ops::Range;

use super::{Certainty, Secret, end_of, is_placeholder, is_random};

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

/// The value given to the name at `word`: assigned, mapped to, compared with, or its default.
pub fn after(text: &str, word: Range<usize>) -> Option<Secret> {
    let name = &text[word.clone()];
    let is_scheme = name == "Bearer";
    (is_scheme || is_credential_name(name)).then(|| value_after(text, word, is_scheme))?
}

fn value_after(text: &str, word: Range<usize>, is_scheme: bool) -> Option<Secret> {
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
    let rest = rest[operator.or(is_scheme.then_some(""))?.len()..].trim_start_matches([' ', '\\']);
    let quote = rest.bytes().next().filter(|byte| b"\"'`".contains(byte));
    let start = text.len() - rest.len() + usize::from(quote.is_some());
    let end = match quote {
        Some(quote) => {
            end_of(text, start, |byte| byte.is_ascii_graphic() && byte != quote && byte != b'\\')
        }
        None => end_of(text, start, |byte| {
            byte.is_ascii_alphanumeric() || b"_-+/!@#$%^*".contains(&byte)
        }),
    };
    let value = &text[start..end];
    let is_whole = match quote {
        Some(_) => !text[end..].starts_with(' '),
        None => operator != Some(",") && !text[end..].starts_with(['(', '.', '[', ':']),
    };
    if !is_whole
        || value.contains(['{', '<', '(', '['])
        || value.starts_with(['$', '%', '/', '.', '~'])
        || value.contains("://")
    {
        return None;
    }
    let is_password = PASSWORDS.iter().any(|ending| ends_with(name, ending));
    // Without quotes, only a settings file tells a value from a variable.
    let is_literal =
        quote.is_some() || text[word.end..].starts_with('=') && !name.contains(char::is_lowercase);
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    let is_chosen = is_password
        && is_literal
        && operator != Some(",")
        && value.len() >= 8
        && has_digit
        && !is_date(value);
    let is_generated = value.len() >= 16
        && is_random(value)
        && (is_literal || has_digit)
        && !value.starts_with("0x");
    // A bare value is judged up to an `=`, so that a chain of them is read once, but hidden whole.
    let goes_on = quote.is_none() && text[end..].starts_with('=');
    let end = || {
        end_of(text, end, |byte| goes_on && byte.is_ascii_graphic() && !b"&\"'`,;".contains(&byte))
    };
    let kind = if is_password { "password" } else { "credential" };
    ((is_chosen || is_generated) && !is_placeholder(value)).then(|| Secret {
        bytes: start..end(),
        kind,
        certainty: Certainty::Guess,
    })
}
