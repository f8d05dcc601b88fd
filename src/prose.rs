//! Small pieces of wording that several stages need.

use std::fmt::{Display, Write};

/// A list in prose, cut to `most` entries.
pub fn abridged(entries: Vec<String>, most: usize) -> String {
    match entries.len().saturating_sub(most) {
        0 | 1 => entries.join(", "),
        more => format!("{} and {more} more", entries[..most].join(", ")),
    }
}

/// A list in prose, with `word` before its last entry.
pub fn joined(mut entries: Vec<String>, word: &str) -> String {
    let last = entries.pop().unwrap_or_default();
    if entries.is_empty() { last } else { format!("{} {word} {last}", entries.join(", ")) }
}

/// Each name in backticks.
pub fn ticked(names: impl IntoIterator<Item = impl Display>) -> Vec<String> {
    names.into_iter().map(|name| format!("`{name}`")).collect()
}

/// Writes control and invisible characters as `<U+202E>`.
pub fn reveal(raw: &str) -> String {
    if raw.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t')) {
        return raw.to_owned();
    }
    let mut shown = String::with_capacity(raw.len());
    let mut previous = ' ';
    for character in raw.chars() {
        // Emoji and several scripts need one joiner or selector after a visible character.
        let joins = matches!(character, '\u{200C}' | '\u{200D}' | '\u{FE0E}' | '\u{FE0F}')
            && !previous.is_ascii()
            && (!is_invisible(previous) || (previous, character) == ('\u{FE0F}', '\u{200D}'));
        if is_invisible(character) && !joins {
            let _ = write!(shown, "<U+{:04X}>", u32::from(character));
        } else {
            shown.push(character);
        }
        previous = character;
    }
    shown
}

/// Controls, line separators and Unicode's default-ignorable code points.
fn is_invisible(character: char) -> bool {
    (character.is_control() && !matches!(character, '\n' | '\t'))
        || matches!(
            u32::from(character),
            0xAD | 0x34F
                | 0x61C
                | 0x115F..=0x1160
                | 0x17B4..=0x17B5
                | 0x180B..=0x180F
                | 0x200B..=0x200F
                | 0x2028..=0x202E
                | 0x2060..=0x206F
                | 0x3164
                | 0xFE00..=0xFE0F
                | 0xFEFF
                | 0xFFA0
                | 0xFFF0..=0xFFFB
                | 0x1BCA0..=0x1BCA3
                | 0x1D173..=0x1D17A
                | 0xE0000..=0xE0FFF
        )
}
