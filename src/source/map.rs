//! Where compiled code says that it came from.

use std::sync::OnceLock;

use serde::Deserialize;

use super::SourceFile;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SourceMap {
    pub sources: Vec<Option<String>>,
    pub source_root: Option<String>,
    mappings: String,
    #[serde(skip)]
    segments: OnceLock<Vec<Segment>>,
}

#[derive(Debug)]
struct Segment {
    /// The line and UTF-16 column in the compiled file, from 0.
    generated: (u32, u32),
    /// The index of the source, and the line in it.
    original: Option<(u32, u32)>,
}

impl SourceFile {
    /// The `path:line` that the file's source map gives for a byte offset.
    pub fn original_of(&self, offset: u32) -> Option<String> {
        let map = self.source_map.get()?;
        let (line, start) = self.line_of(offset);
        let column = self.text.get(start as usize..offset as usize)?.encode_utf16().count();
        map.original(line, column as u32).map(|(path, line)| format!("{path}:{line}"))
    }
}

impl SourceMap {
    /// The original path and line of a line and UTF-16 column. Lines count from 1, columns from 0.
    pub fn original(&self, line: u32, column: u32) -> Option<(&str, u32)> {
        let segments = self.segments.get_or_init(|| decode(&self.mappings).unwrap_or_default());
        let at = (line.checked_sub(1)?, column);
        let before = segments.partition_point(|it| it.generated <= at).checked_sub(1)?;
        let segment = Some(&segments[before]).filter(|it| it.generated.0 == at.0)?;
        let (source, line) = segment.original?;
        Some((self.sources.get(source as usize)?.as_deref()?, line.checked_add(1)?))
    }
}

fn decode(mappings: &str) -> Option<Vec<Segment>> {
    let mut segments = Vec::new();
    let (mut source, mut line) = (0u32, 0u32);
    for (generated_line, group) in (0..).zip(mappings.split(';')) {
        let mut column = 0u32;
        for text in group.split(',').filter(|it| !it.is_empty()) {
            let mut digits = text.bytes();
            column = column.checked_add_signed(number(&mut digits)?)?;
            let mut original = None;
            if digits.len() > 0 {
                source = source.checked_add_signed(number(&mut digits)?)?;
                line = line.checked_add_signed(number(&mut digits)?)?;
                original = Some((source, line));
            }
            segments.push(Segment { generated: (generated_line, column), original });
        }
    }
    segments.sort_by_key(|segment| segment.generated);
    Some(segments)
}

/// One base64 variable-length quantity, whose lowest bit is its sign.
fn number(digits: &mut impl Iterator<Item = u8>) -> Option<i32> {
    const ALPHABET: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let mut value = 0i64;
    for shift in (0..35).step_by(5) {
        let next = digits.next()?;
        let digit = ALPHABET.iter().position(|it| *it == next)? as i64;
        value |= (digit & 31) << shift;
        if digit < 32 {
            return i32::try_from(if value & 1 == 1 { -(value >> 1) } else { value >> 1 }).ok();
        }
    }
    None
}
