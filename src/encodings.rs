//! Decodes the text in which a target hides bytes, as leniently as runtimes and models do.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD};

/// Of either alphabet. Whatever is in neither is skipped.
pub fn base64(text: &str) -> Option<Vec<u8>> {
    const LENIENT: GeneralPurpose =
        GeneralPurpose::new(&STANDARD, NO_PAD.with_decode_allow_trailing_bits(true));
    let mut digits = text.replace('-', "+").replace('_', "/");
    digits.retain(|c| c.is_ascii_alphanumeric() || "+/".contains(c));
    // One digit alone holds no byte.
    LENIENT.decode(&digits[..digits.len() - usize::from(digits.len() % 4 == 1)]).ok()
}

pub fn hexadecimal(text: &str) -> Option<Vec<u8>> {
    let digits: String = text.trim_start_matches("0x").split_whitespace().collect();
    hex::decode(&digits.as_bytes()[..digits.len() / 2 * 2]).ok()
}

/// What a text's bytes in the named form of UTF-16 spell, if they are text themselves.
pub fn as_utf16(text: &str, encoding: &str) -> Option<String> {
    let order = match &*encoding.to_ascii_lowercase().replace(['-', '_'], "") {
        "utf16" | "utf16le" | "ucs2" => u16::to_le_bytes,
        "utf16be" => u16::to_be_bytes,
        _ => return None,
    };
    let spelled = String::from_utf8(text.encode_utf16().flat_map(order).collect()).ok()?;
    (!spelled.contains('\0')).then_some(spelled)
}
