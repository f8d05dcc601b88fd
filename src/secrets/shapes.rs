//! Credentials that are known by their form.

use std::ops::Range;
use std::sync::LazyLock;

use rustc_hash::FxHashSet;
use serde::Deserialize;

use super::{
    Certainty, KNOWLEDGE, Secret, end_of, is_placeholder, is_random, is_word_byte, word_end,
};

use crate::facts::Text;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Token {
    kind: String,
    prefixes: Vec<String>,
    length: usize,
    #[serde(default)]
    public: bool,
    /// The length of a secret half that has no shape of its own.
    companion: Option<usize>,
}

/// The credential that starts with this word, or that this word introduces.
pub fn at(text: &str, word: Range<usize>) -> Option<Secret> {
    let after = &text[word.end..];
    if text[word.clone()].ends_with("-----BEGIN") {
        private_key(text, word.end)
    } else if after.starts_with("://") {
        in_url(text, word.end + 3)
    } else if word.len() >= 16 || word.len() <= 4 && after.starts_with('.') {
        web_token(text, word.clone()).or_else(|| token(text, word.start))
    } else {
        None
    }
}

/// Adds the secret halves that stand near the keys that were found.
pub fn add_companions(text: &str, found: &mut Vec<Secret>) {
    const NEAR_BYTES: usize = 400;
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/".contains(&byte);
    let (mut companions, mut at) = (Vec::new(), 0);
    for key in found.iter().filter(|it| it.certainty != Certainty::Placeholder) {
        let token = KNOWLEDGE.tokens.iter().find(|token| token.kind == key.kind);
        let Some(length) = token.and_then(|token| token.companion) else { continue };
        at = at.max(key.bytes.start.saturating_sub(NEAR_BYTES));
        while at < text.len().min(key.bytes.end + NEAR_BYTES) {
            let end = end_of(text, at, is_base64);
            let next = found.partition_point(|it| it.bytes.end <= at);
            let is_free = found.get(next).is_none_or(|it| it.bytes.start >= end);
            if end - at == length && is_free && is_random(&text[at..end]) {
                companions.push(secret(text, at..end, "credential", Certainty::Companion));
            }
            at = end + 1;
        }
    }
    found.append(&mut companions);
    found.sort_by_key(|it| it.bytes.start);
}

fn secret(text: &str, bytes: Range<usize>, kind: &'static str, certainty: Certainty) -> Secret {
    let is_example = is_placeholder(&text[bytes.clone()]);
    Secret { bytes, kind, certainty: if is_example { Certainty::Placeholder } else { certainty } }
}

fn token(text: &str, start: usize) -> Option<Secret> {
    static OPENINGS: LazyLock<FxHashSet<[u8; 3]>> = LazyLock::new(|| {
        let prefixes = KNOWLEDGE.tokens.iter().flat_map(|token| &token.prefixes);
        prefixes.map(|it| *it.as_bytes().first_chunk().expect("no prefix is shorter")).collect()
    });
    OPENINGS.get(text.as_bytes()[start..].first_chunk::<3>()?)?;
    KNOWLEDGE.tokens.iter().find_map(|token| {
        let prefix = token.prefixes.iter().find(|prefix| text[start..].starts_with(*prefix))?;
        let body = start + prefix.len()..word_end(text, start + prefix.len());
        let value = &text[body.clone()];
        // An AWS key id is short, and all in capitals, so it need not look random.
        let is_key_id =
            value.len() == token.length && !value.contains(|c: char| c.is_lowercase() || c == '_');
        let is_generated = is_random(value) || value.len() >= 32 && !value.contains(['_', '-']);
        if value.len() < token.length || !(is_key_id || is_generated && token.length > 16) {
            return None;
        }
        let has_parts = prefix.ends_with('.') && text[body.end..].starts_with('.');
        let end = if has_parts { word_end(text, body.end + 1) } else { body.end };
        let certainty = if token.public { Certainty::Harmless } else { Certainty::Shape };
        Some(secret(text, start..end, &token.kind, certainty))
    })
}

fn web_token(text: &str, header: Range<usize>) -> Option<Secret> {
    if !text[header.start..].starts_with("eyJ") || !text[header.end..].starts_with(".eyJ") {
        return None;
    }
    let claims_end = word_end(text, header.end + 1);
    let end = word_end(text, claims_end + 1);
    let is_signed = text[claims_end..].starts_with('.') && end - claims_end > 16;
    is_signed.then(|| secret(text, header.start..end, "JSON web token", Certainty::Guess))
}

fn private_key(text: &str, from: usize) -> Option<Secret> {
    let label_end = end_of(text, from, |byte| byte.is_ascii_uppercase() || byte == b' ');
    if !text[from..label_end].contains("PRIVATE KEY") {
        return None;
    }
    let start = after_headers(text, end_of(text, label_end, |byte| byte == b'-'));
    // The lines may be quoted and joined, or hold escaped line breaks.
    let in_body = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=\\\"'`, \t\n".contains(&byte);
    let body = &text[start..end_of(text, start, in_body)];
    let is_base64 = |c: char| c.is_ascii_alphanumeric() || "+/=".contains(c);
    let longest = body.split(|c| !is_base64(c)).map(str::len).max()?;
    let bytes = start + body.find(is_base64)?..start + body.rfind(is_base64)? + 1;
    let bytes = bytes.start - usize::from(text[..bytes.start].ends_with('\\'))..bytes.end;
    (longest >= 40).then_some(Secret { bytes, kind: "private key", certainty: Certainty::Shape })
}

/// An encrypted key, or a PGP one, starts with lines such as `Proc-Type: 4,ENCRYPTED`.
fn after_headers(text: &str, mut at: usize) -> usize {
    loop {
        let line =
            text[at..].trim_start_matches(|c: char| c.is_whitespace() || "\\rn\"'`+,".contains(c));
        if !["Proc-Type:", "DEK-Info:", "Version:", "Comment:"]
            .iter()
            .any(|it| line.starts_with(it))
        {
            return at;
        }
        at = end_of(text, text.len() - line.len(), |byte| !b"\n\\".contains(&byte));
    }
}

/// The keys in these addresses only let a client submit, and are shipped to browsers.
fn is_error_report_address(host: &str) -> bool {
    host == "sentry.io" || host.ends_with(".sentry.io")
}

/// Such as `key_1234`: a word for a credential, and digits that count up.
fn is_sample(password: &str) -> bool {
    let word = password.trim_end_matches(|c: char| c.is_ascii_digit());
    let digits = &password[word.len()..];
    let word = word.trim_end_matches(['_', '-']).to_lowercase();
    digits.len() >= 3
        && "01234567890".contains(digits)
        && ["key", "token", "secret", "apikey", "api_key"].contains(&&*word)
}

fn in_url(text: &str, start: usize) -> Option<Secret> {
    if let Some(hook) = KNOWLEDGE.webhooks.iter().find(|hook| text[start..].starts_with(*hook)) {
        let from = start + hook.len();
        let bytes = from..end_of(text, from, |byte| is_word_byte(byte) || byte == b'/');
        return (bytes.len() >= 30).then(|| secret(text, bytes, "webhook URL", Certainty::Shape));
    }
    let is_end = |c: char| c.is_whitespace() || c == Text::HOLE || "/\"'`\\".contains(c);
    let end = text[start..].find(is_end).map_or(text.len(), |length| start + length);
    let (credentials, host) = text[start..end].rsplit_once('@')?;
    let (user, password) = credentials.split_once(':')?;
    if password.len() < 4
        || password.starts_with(['$', '%'])
        || password.contains(['{', '<', '[', '*', '('])
    {
        return None;
    }
    let host = host.split(':').next().unwrap_or_default();
    let is_word = password.bytes().all(|byte| byte.is_ascii_alphabetic() || b"_-".contains(&byte));
    let certainty = if password == user
        || is_word && !is_random(password)
        || password.contains("pass")
        || is_sample(password)
    {
        Certainty::Placeholder
    } else if !host.contains('.') || host == "127.0.0.1" || is_error_report_address(host) {
        Certainty::Harmless
    } else {
        Certainty::Shape
    };
    let from = start + user.len() + 1;
    Some(secret(text, from..from + password.len(), "password in a URL", certainty))
}
