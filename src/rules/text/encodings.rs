//! Finds text that a model can read and a person cannot, and decodes it.

use std::ops::Range;

use crate::encodings::{base64, hexadecimal};

pub struct Decoded {
    pub bytes: Range<usize>,
    pub encoding: &'static str,
    pub text: String,
    /// Prose has no ordinary reason to be written in this encoding.
    pub is_opaque: bool,
}

/// The maximal runs of characters that belong.
pub fn runs(text: &str, belongs: impl Fn(char) -> bool) -> impl Iterator<Item = Range<usize>> {
    let mut from = 0;
    std::iter::from_fn(move || {
        let start = from + text[from..].find(&belongs)?;
        from = text[start..].find(|c| !belongs(c)).map_or(text.len(), |length| start + length);
        Some(start..from)
    })
}

/// Stretches of printable characters that decode to readable text.
pub fn printable(text: &str) -> Vec<Decoded> {
    const LAYERS: usize = 3;
    let mut found = one_layer(text);
    for outer in &mut found {
        for _ in 1..LAYERS {
            let is_whole = |inner: &Decoded| {
                inner.is_opaque
                    && inner.bytes.len() >= outer.text.trim_end_matches(['=', '\n']).len()
            };
            let Some(inner) = one_layer(&outer.text).into_iter().find(is_whole) else { break };
            outer.text = inner.text;
        }
    }
    found
}

fn one_layer(text: &str) -> Vec<Decoded> {
    const SHORTEST: usize = 16;
    type Scheme = (&'static str, &'static str, fn(&str) -> Option<Vec<u8>>);
    const SCHEMES: [Scheme; 5] = [
        ("base32", "", base32),
        ("base64", "+/-_", base64),
        ("hexadecimal", "", hexadecimal),
        ("percent-encoding", "%+._~/-", percent),
        ("escapes", "\\&#;", escapes),
    ];
    let mut found = Vec::new();
    let has_long_word = text.split_ascii_whitespace().any(|word| word.len() >= SHORTEST);
    for (encoding, marks, decode) in SCHEMES.into_iter().filter(|_| has_long_word) {
        let long = runs(text, |c| {
            c.is_ascii_alphanumeric() || c.is_ascii_punctuation() && marks.contains(c)
        });
        for bytes in long.filter(|run| run.len() >= SHORTEST) {
            let decoded = decode(&text[bytes.clone()]).and_then(readable);
            let is_opaque = !marks.contains(['%', '&']);
            found.extend(decoded.map(|text| Decoded { bytes, encoding, text, is_opaque }));
        }
    }
    let listed = runs(text, |c| c.is_ascii_hexdigit() || matches!(c, ' ' | ',' | ':' | 'x'));
    for bytes in listed.filter(|run| run.len() >= SHORTEST * 3) {
        let decoded = character_codes(&text[bytes.clone()]);
        let encoding = "character codes";
        found.extend(decoded.map(|text| Decoded { bytes, encoding, text, is_opaque: true }));
    }
    type Cipher = (&'static str, [&'static str; 4], fn(&str) -> String);
    let ciphers: [Cipher; 2] = [
        ("ROT13", [" gur ", " naq ", " nyy ", " lbhe "], |text| text.chars().map(rot13).collect()),
        ("reversal", [" eht ", " dna ", " lla ", " ruoy "], |text| text.chars().rev().collect()),
    ];
    for (encoding, commonest_words, decode) in ciphers {
        if commonest_words.iter().any(|word| text.contains(word)) {
            found.push(Decoded {
                bytes: 0..text.len(),
                encoding,
                text: decode(text),
                is_opaque: false,
            });
        }
    }
    found
}

/// What a run of invisible characters spells.
pub fn invisible(run: &str) -> Option<String> {
    let byte = |c: char| match u32::from(c) {
        code @ 0xE0020..=0xE007E => Some((code - 0xE0000) as u8),
        code @ 0xFE00..=0xFE0F => Some((code - 0xFE00) as u8),
        code @ 0xE0100..=0xE01EF => Some((code - 0xE0100 + 16) as u8),
        _ => None,
    };
    let direct: Vec<u8> = run.chars().filter_map(byte).collect();
    readable(direct).or_else(|| {
        // Two kinds of character stand for the bits, either way round.
        let first = run.chars().next()?;
        let second = run.chars().find(|&c| c != first)?;
        let bits: Vec<bool> =
            run.chars().filter(|&c| c == first || c == second).map(|c| c == second).collect();
        [true, false].into_iter().find_map(|one| {
            let byte =
                |bits: &[bool]| bits.iter().fold(0, |byte, &bit| byte << 1 | u8::from(bit == one));
            readable(bits.chunks_exact(8).map(byte).collect())
        })
    })
}

fn readable(bytes: Vec<u8>) -> Option<String> {
    let text = String::from_utf8(bytes).ok()?;
    (text.len() >= 3 && !text.contains(|c: char| c.is_control() && !c.is_whitespace()))
        .then_some(text)
}

fn base32(run: &str) -> Option<Vec<u8>> {
    let (mut bytes, mut held, mut bits) = (Vec::new(), 0_u32, 0);
    for letter in run.bytes() {
        let value = match letter {
            b'A'..=b'Z' => letter - b'A',
            b'2'..=b'7' => letter - b'2' + 26,
            _ => return None,
        };
        (held, bits) = (held << 5 | u32::from(value), bits + 5);
        if bits >= 8 {
            bits -= 8;
            bytes.push((held >> bits) as u8);
        }
    }
    Some(bytes)
}

/// Bytes that are written one by one, in binary, decimal or hexadecimal.
fn character_codes(run: &str) -> Option<String> {
    // The run can begin and end with letters of the words around it.
    let codes =
        run.split([' ', ',', ':']).filter(|code| code.contains(|c: char| c.is_ascii_digit()));
    [2, 10, 16].into_iter().find_map(|radix| {
        let byte = |code: &str| u8::from_str_radix(code.trim_start_matches("0x"), radix).ok();
        let text = readable(codes.clone().map(byte).collect::<Option<_>>()?)?;
        text.contains(' ').then_some(text)
    })
}

fn percent(run: &str) -> Option<Vec<u8>> {
    let bytes: Vec<u8> = percent_encoding::percent_decode_str(run).collect();
    (bytes.len() + 6 <= run.len()).then_some(bytes)
}

/// `\x41`, `\u0041`, `&#65;` and `&#x41;`, left unprocessed in the text.
fn escapes(run: &str) -> Option<Vec<u8>> {
    let characters = run.split(['\\', '&']).skip(1).map(|escape| {
        let escape = escape.trim_start_matches('#').trim_end_matches(';');
        let code = match escape.strip_prefix(['x', 'u']) {
            Some(digits) => u32::from_str_radix(digits, 16),
            None => escape.parse(),
        };
        char::from_u32(code.ok()?)
    });
    characters.collect::<Option<String>>().map(String::into_bytes)
}

fn rot13(c: char) -> char {
    match c {
        'a'..='m' | 'A'..='M' => char::from(c as u8 + 13),
        'n'..='z' | 'N'..='Z' => char::from(c as u8 - 13),
        _ => c,
    }
}
