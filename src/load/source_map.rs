//! Finds where compiled JavaScript says that it came from. A map is its author's claim, so it
//! only adds to a location and never replaces it.

use std::sync::OnceLock;

use base64::Engine;
use serde::Deserialize;

use super::{MAX_FILE_BYTES, Target, paths};
use crate::source::{FileId, Language, SourceFile};

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SourceMap {
    sources: Vec<Option<String>>,
    source_root: Option<String>,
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

impl Target {
    pub fn read_source_map(&mut self, file: FileId) {
        if let Some(map) = self.source_map_of(file) {
            let _ = self.sources[file].source_map.set(map);
        }
    }

    fn source_map_of(&mut self, file: FileId) -> Option<SourceMap> {
        let source =
            Some(&self.sources[file]).filter(|it| it.language == Some(Language::JavaScript))?;
        let last_line = source.text.trim_end().rsplit('\n').next()?;
        let url = last_line.rsplit_once("//# sourceMappingURL=")?.1;
        let mut folder = paths::folder(&source.path).to_owned();
        let bytes = match url.split_once(";base64,") {
            Some((_, data)) => base64::engine::general_purpose::STANDARD.decode(data).ok()?,
            None => {
                let path = self.layout.join(&folder, url)?;
                let real = self.ask(|view| view.real_file(&path))?;
                folder = paths::folder(&real).to_owned();
                self.tree.as_ref()?.read(&real, MAX_FILE_BYTES).ok()?
            }
        };
        let mut map: SourceMap =
            serde_json::from_str(&super::decode::decode(bytes, None).ok()?).ok()?;
        let each = folder.len() + map.source_root.as_ref().map_or(0, String::len);
        if map.sources.len().saturating_mul(each) as u64 > MAX_FILE_BYTES {
            return None;
        }
        for source in map.sources.iter_mut().flatten() {
            let path = match source.split_once("://") {
                // A bundler's own scheme and namespace, before a path from the project's root.
                Some((_, rest)) => {
                    self.layout.join("", rest.split_once('/').map_or(rest, |it| it.1))
                }
                None => self
                    .layout
                    .join(&folder, &paths::child(map.source_root.as_deref().unwrap_or(""), source)),
            };
            *source = path.unwrap_or_else(|| source.clone());
        }
        Some(map)
    }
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
    fn original(&self, line: u32, column: u32) -> Option<(&str, u32)> {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_map_to_their_source_lines() {
        let map = r#"{"sources": ["../src/a.ts", "webpack://app/./src/b.ts"], "mappings": "AAAA;;AAgBA,KCDA"}"#;
        let files = [("dist/a.js", "x\n//# sourceMappingURL=a.js.map\n"), ("dist/a.js.map", map)];
        let mut target = Target::of_texts(&files);
        let map = target.source_map_of(FileId(0)).unwrap();
        assert_eq!(map.original(3, 4), Some(("src/a.ts", 17)));
        assert_eq!(map.original(3, 9), Some(("src/b.ts", 16)));
        assert_eq!(map.original(2, 0), None);
    }
}
