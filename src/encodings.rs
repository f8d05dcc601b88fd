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
