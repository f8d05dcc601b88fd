//! Decodes string escapes and numbers.

use std::borrow::Cow;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Escapes {
    EcmaScript,
    Python,
    PythonBytes,
    Go,
}

pub fn unescape(text: &str, dialect: Escapes) -> Cow<'_, str> {
    if !text.contains('\\') {
        return Cow::Borrowed(text);
    }
    // Go's `\x` and octal escapes are bytes of UTF-8, so the result is built from bytes.
    let mut out = Vec::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, escape)) = rest.split_once('\\') {
        out.extend_from_slice(before.as_bytes());
        rest = escape;
        if let Some((code, length)) = decode(escape, dialect) {
            rest = &escape[length..];
            if dialect == Escapes::Go && !escape.starts_with(['u', 'U']) {
                out.push(code as u8);
            } else {
                let decoded = char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER);
                out.extend_from_slice(decoded.encode_utf8(&mut [0; 4]).as_bytes());
            }
        } else if let Some(continued) = escape.strip_prefix('\n') {
            rest = continued;
        } else if dialect != Escapes::EcmaScript {
            out.push(b'\\');
        }
    }
    out.extend_from_slice(rest.as_bytes());
    Cow::Owned(String::from_utf8_lossy(&out).into_owned())
}

/// The code that the text after a backslash stands for, and how many bytes spell it.
fn decode(escape: &str, dialect: Escapes) -> Option<(u32, usize)> {
    let is_script = dialect == Escapes::EcmaScript;
    let single = |code: u8| Some((u32::from(code), 1));
    match *escape.as_bytes().first()? {
        b'n' => single(b'\n'),
        b'r' => single(b'\r'),
        b't' => single(b'\t'),
        b'b' => single(8),
        b'v' => single(11),
        b'f' => single(12),
        b'a' if !is_script => single(7),
        quoted @ (b'\\' | b'\'' | b'"') => single(quoted),
        b'x' => hexadecimal(escape, 2),
        first @ b'0'..=b'7' => {
            let most = if is_script && first > b'3' { 2 } else { 3 };
            let length = escape.bytes().take(most).take_while(|b| matches!(b, b'0'..=b'7')).count();
            Some((u32::from_str_radix(&escape[..length], 8).ok()?, length))
        }
        _ if dialect == Escapes::PythonBytes => None,
        b'u' => {
            let (code, length) = code_unit(escape, is_script)?;
            let next = escape[length..].strip_prefix('\\').and_then(|it| code_unit(it, is_script));
            Some(match (code, next) {
                (0xD800..=0xDBFF, Some((low @ 0xDC00..=0xDFFF, more))) => {
                    (0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00), length + 1 + more)
                }
                _ => (code, length),
            })
        }
        b'U' if !is_script => hexadecimal(escape, 8),
        b'N' if dialect == Escapes::Python => {
            let name = braced(&escape[1..], |c| c.is_ascii_alphanumeric() || " -".contains(c))?;
            Some((named_character(&name.to_ascii_uppercase())?, name.len() + 3))
        }
        _ => None,
    }
}

fn hexadecimal(escape: &str, digits: usize) -> Option<(u32, usize)> {
    Some((u32::from_str_radix(escape.get(1..=digits)?, 16).ok()?, digits + 1))
}

fn code_unit(escape: &str, allows_braces: bool) -> Option<(u32, usize)> {
    match braced(escape.strip_prefix('u')?, |c| c.is_ascii_hexdigit()) {
        Some(digits) if allows_braces => {
            Some((u32::from_str_radix(digits, 16).ok()?, digits.len() + 3))
        }
        _ => hexadecimal(escape, 4),
    }
}

fn braced(text: &str, is_allowed: fn(char) -> bool) -> Option<&str> {
    let inside = text.strip_prefix('{')?;
    let (content, rest) = inside.split_at(inside.find(|c| !is_allowed(c))?);
    rest.starts_with('}').then_some(content)
}

/// Runs of consecutive characters: the first code, then each one's names, split by `/`.
const CHARACTER_NAMES: &[(u32, &str)] = &[
    (0x00, "NULL/NUL"),
    (0x08, "BACKSPACE/BS,CHARACTER TABULATION/TAB/HT,LINE FEED/NEW LINE/LF/NL"),
    (0x0D, "CARRIAGE RETURN/CR"),
    (0x1B, "ESCAPE/ESC"),
    (
        0x20,
        "SPACE/SP,EXCLAMATION MARK,QUOTATION MARK,NUMBER SIGN,DOLLAR SIGN,PERCENT SIGN,AMPERSAND,\
         APOSTROPHE,LEFT PARENTHESIS,RIGHT PARENTHESIS,ASTERISK,PLUS SIGN,COMMA,HYPHEN-MINUS,\
         FULL STOP,SOLIDUS,DIGIT ZERO,DIGIT ONE,DIGIT TWO,DIGIT THREE,DIGIT FOUR,DIGIT FIVE,\
         DIGIT SIX,DIGIT SEVEN,DIGIT EIGHT,DIGIT NINE,COLON,SEMICOLON,LESS-THAN SIGN,EQUALS SIGN,\
         GREATER-THAN SIGN,QUESTION MARK,COMMERCIAL AT",
    ),
    (
        0x5B,
        "LEFT SQUARE BRACKET,REVERSE SOLIDUS,RIGHT SQUARE BRACKET,CIRCUMFLEX ACCENT,LOW LINE,\
         GRAVE ACCENT",
    ),
    (0x7B, "LEFT CURLY BRACKET,VERTICAL LINE,RIGHT CURLY BRACKET,TILDE"),
    (0xA0, "NO-BREAK SPACE/NBSP"),
    (0xAD, "SOFT HYPHEN/SHY"),
    (0x34F, "COMBINING GRAPHEME JOINER/CGJ"),
    (0x61C, "ARABIC LETTER MARK/ALM"),
    (0x115F, "HANGUL CHOSEONG FILLER,HANGUL JUNGSEONG FILLER"),
    (0x180E, "MONGOLIAN VOWEL SEPARATOR/MVS"),
    (
        0x200B,
        "ZERO WIDTH SPACE/ZWSP,ZERO WIDTH NON-JOINER/ZWNJ,ZERO WIDTH JOINER/ZWJ,\
         LEFT-TO-RIGHT MARK/LRM,RIGHT-TO-LEFT MARK/RLM",
    ),
    (
        0x2028,
        "LINE SEPARATOR,PARAGRAPH SEPARATOR,LEFT-TO-RIGHT EMBEDDING/LRE,\
         RIGHT-TO-LEFT EMBEDDING/RLE,POP DIRECTIONAL FORMATTING/PDF,LEFT-TO-RIGHT OVERRIDE/LRO,\
         RIGHT-TO-LEFT OVERRIDE/RLO",
    ),
    (
        0x2060,
        "WORD JOINER/WJ,FUNCTION APPLICATION,INVISIBLE TIMES,INVISIBLE SEPARATOR,INVISIBLE PLUS",
    ),
    (
        0x2066,
        "LEFT-TO-RIGHT ISOLATE/LRI,RIGHT-TO-LEFT ISOLATE/RLI,FIRST STRONG ISOLATE/FSI,\
         POP DIRECTIONAL ISOLATE/PDI",
    ),
    (0x3164, "HANGUL FILLER"),
    (0xFEFF, "ZERO WIDTH NO-BREAK SPACE/BYTE ORDER MARK/BOM/ZWNBSP"),
    (0xFFA0, "HALFWIDTH HANGUL FILLER"),
    (0xE0001, "LANGUAGE TAG"),
    (0xE007F, "CANCEL TAG"),
];

/// Python's `\N{…}`, for ASCII and for the characters that can hide text. Others stay as written.
fn named_character(name: &str) -> Option<u32> {
    let (base, name) = name.strip_prefix("TAG ").map_or((0, name), |name| (0xE0000, name));
    if let Some(number) = name.strip_prefix("VARIATION SELECTOR-").or(name.strip_prefix("VS")) {
        return match number.parse::<u32>().ok()? {
            number @ 1..=16 => Some(0xFE00 + number - 1),
            number @ 17..=256 => Some(0xE0100 + number - 17),
            _ => None,
        };
    }
    let letter = |prefix| match name.strip_prefix(prefix)?.as_bytes() {
        &[letter] => Some(u32::from(letter)),
        _ => None,
    };
    let listed = || {
        let mut all =
            CHARACTER_NAMES.iter().flat_map(|&(first, run)| (first..).zip(run.split(',')));
        all.find(|(_, names)| names.split('/').any(|it| it == name)).map(|(code, _)| code)
    };
    let small = letter("LATIN SMALL LETTER ").map(|capital| capital + 0x20);
    small.or(letter("LATIN CAPITAL LETTER ")).or_else(listed).map(|code| base + code)
}

/// The value of a numeric literal in any of the languages. What cannot be read is NaN.
pub fn number(text: &str) -> f64 {
    if !text.starts_with('0')
        && let Ok(value) = text.parse()
    {
        return value;
    }
    let text = text.replace('_', "").to_ascii_lowercase();
    let text = text.trim_end_matches(['n', 'l', 'j', 'i']);
    let (radix, digits) = match text.as_bytes() {
        [b'0', b'x', ..] => (16, &text[2..]),
        [b'0', b'o', ..] => (8, &text[2..]),
        [b'0', b'b', ..] => (2, &text[2..]),
        [b'0', rest @ ..] if rest.iter().all(|digit| matches!(digit, b'0'..=b'7')) => (8, text),
        _ => return text.parse().unwrap_or(f64::NAN),
    };
    u128::from_str_radix(digits, radix).map_or(f64::NAN, |value| value as f64)
}
