//! Turns bytes into the text that the file's own runtime would see.

use encoding_rs::{Encoding, UTF_8};

use super::tree::HEAD_BYTES;
use crate::source::Language;

/// The error says why the bytes cannot be trusted as text.
pub fn decode(bytes: Vec<u8>, language: Option<Language>) -> Result<String, String> {
    let declared = match language {
        Some(Language::Python) => python_encoding(&bytes)?,
        _ => None,
    };
    // A byte-order mark overrides the rest. Invalid bytes are replaced, as the runtimes do.
    let text = declared.unwrap_or(UTF_8).decode(&bytes).0.into_owned();
    if is_binary(&text, language) {
        return Err("it is not text, or is UTF-16 with no byte-order mark".to_owned());
    }
    Ok(normalise_line_ends(text, language))
}

/// A NUL is legal in a comment, so source is binary only when much of it is invalid too, or when
/// NULs stand between its characters, as they do in a wide encoding.
fn is_binary(text: &str, language: Option<Language>) -> bool {
    let head = || text.chars().take(HEAD_BYTES);
    let invalid = || head().filter(|&c| c == char::REPLACEMENT_CHARACTER).count();
    let nuls = head().filter(|&c| c == '\0').count();
    nuls > 0 && (language.is_none() || invalid() > HEAD_BYTES / 8 || nuls * 3 > head().count())
}

fn normalise_line_ends(text: String, language: Option<Language>) -> String {
    if !text.contains('\r') {
        return text;
    }
    // To Go a lone CR is a space, so a line comment runs on past it.
    let lone = if language == Some(Language::Go) && text.contains('\n') { " " } else { "\n" };
    text.replace("\r\n", "\n").replace('\r', lone)
}

/// The encoding that a `coding:` line declares. Under a codec such as
/// utf-7, what reads as a comment is code, so only those that leave ASCII alone are accepted.
fn python_encoding(bytes: &[u8]) -> Result<Option<&'static Encoding>, String> {
    let Some(name) = coding_line(bytes) else { return Ok(None) };
    let spellings = ["-", ""].map(|dash| name.replace(['-', '_'], dash));
    let known = spellings.iter().find_map(|label| Encoding::for_label(label.as_bytes()));
    let refusal =
        || format!("it declares the encoding `{name}`, which is not read or can hide code");
    known.filter(|it| it.is_ascii_compatible()).map(Some).ok_or_else(refusal)
}

/// PEP 263: a comment on line 1, or on line 2 if line 1 holds no code.
fn coding_line(bytes: &[u8]) -> Option<String> {
    let mut rest = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
    for _ in 0..2 {
        let end = rest.iter().position(|byte| b"\r\n".contains(byte)).unwrap_or(rest.len());
        let line = String::from_utf8_lossy(rest[..end].trim_ascii_start());
        if !line.is_empty() && !line.starts_with('#') {
            return None;
        }
        for after in line.split("coding").skip(1).filter_map(|it| it.strip_prefix([':', '='])) {
            let in_name = |c: &char| c.is_ascii_alphanumeric() || "-_.".contains(*c);
            let name: String = after.trim_start().chars().take_while(in_name).take(64).collect();
            if !name.is_empty() {
                return Some(name);
            }
        }
        rest = rest[end..].strip_prefix(b"\r\n").or(rest.get(end + 1..))?;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn python(bytes: &[u8]) -> Result<String, String> {
        decode(bytes.to_vec(), Some(Language::Python))
    }

    #[test]
    fn encodings_give_the_same_text() {
        let text = "x = 'é'\ny = 2\n";
        let utf16 = |to: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(to).collect::<Vec<_>>();
        for bytes in [
            [b"\xef\xbb\xbf", text.as_bytes()].concat(),
            [b"\xff\xfe".to_vec(), utf16(u16::to_le_bytes)].concat(),
            [b"\xfe\xff".to_vec(), utf16(u16::to_be_bytes)].concat(),
            text.replace('\n', "\r\n").into_bytes(),
            text.replace('\n', "\r").into_bytes(),
        ] {
            assert_eq!(python(&bytes).unwrap(), text);
        }
        assert_eq!(python(b"# coding: latin_1\n'\xe9'").unwrap(), "# coding: latin_1\n'é'");
        assert_eq!(python(b"# \xe9\nx").unwrap(), "# \u{fffd}\nx");
    }

    #[test]
    fn a_codec_that_can_hide_code_is_refused_only_where_python_obeys_it() {
        for name in ["utf-7", "unicode_escape", "cp037", "iso2022_jp", "utf-16"] {
            let bytes = format!("#!/usr/bin/python\r\n# -*- coding: {name} -*-\n");
            assert!(python(bytes.as_bytes()).unwrap_err().contains(name));
        }
        assert!(python(b"x = 1\n# coding: utf-7\n").is_ok());
        assert!(python(b"#\n#\n# coding: utf-7\n").is_ok());
    }

    #[test]
    fn utf_32_is_not_mistaken_for_text() {
        for to in [u32::to_le_bytes, u32::to_be_bytes] {
            for text in ["\u{FEFF}import os\n", "import os\n"] {
                assert!(python(&Vec::from_iter(text.chars().flat_map(|c| to(c.into())))).is_err());
            }
        }
    }

    #[test]
    fn a_lone_carriage_return_does_not_end_a_go_comment() {
        let text = decode(b"// a\r/*\nrun()\n".to_vec(), Some(Language::Go)).unwrap();
        assert_eq!(text, "// a /*\nrun()\n");
    }
}
