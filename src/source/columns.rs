//! Counts the characters before a place in its line, which may be all of a large file.

use super::SourceFile;

const STRIDE: usize = 2048;

/// The length of some text in the two units that columns are given in.
#[derive(Clone, Copy, Default)]
pub struct Width {
    pub characters: u32,
    pub utf16: u32,
}

impl Width {
    fn after(self, bytes: &[u8]) -> Self {
        let starts = bytes.iter().filter(|byte| !matches!(byte, 0x80..0xC0)).count() as u32;
        let pairs = bytes.iter().filter(|byte| **byte >= 0xF0).count() as u32;
        Self { characters: self.characters + starts, utf16: self.utf16 + starts + pairs }
    }
}

/// The width of the text before each stride.
struct Milestones(Vec<Width>);

impl SourceFile {
    /// The line of a byte offset, counted from 1, and the width of what is before it there.
    pub fn position(&self, offset: u32) -> (u32, Width) {
        let (bytes, end) = (self.text.as_bytes(), self.text.floor_char_boundary(offset as usize));
        let (line, start) = self.line_of(end as u32);
        if end - start as usize <= STRIDE {
            return (line, Width::default().after(&bytes[start as usize..end]));
        }
        let milestones = self.noted(|| {
            let mut all = vec![Width::default()];
            bytes.chunks(STRIDE).for_each(|chunk| all.push(all[all.len() - 1].after(chunk)));
            Milestones(all)
        });
        let before = |at: usize| milestones.0[at / STRIDE].after(&bytes[at - at % STRIDE..at]);
        let (from, to) = (before(start as usize), before(end));
        (line, Width { characters: to.characters - from.characters, utf16: to.utf16 - from.utf16 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_line_is_counted_as_a_short_one_is() {
        let line = "aé€😀".repeat(1000);
        let file = SourceFile::new("a".into(), format!("é\n{line}"), None);
        for (at, _) in line.char_indices().step_by(97) {
            let (number, width) = file.position(3 + at as u32);
            let expected = [line[..at].chars().count(), line[..at].encode_utf16().count()];
            assert_eq!(number, 2);
            assert_eq!([width.characters, width.utf16].map(|it| it as usize), expected);
        }
    }
}
