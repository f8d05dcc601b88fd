//! Where compiled code says that it came from.

use std::sync::OnceLock;

use super::SourceFile;

/// It is decoded only if a place in its file is reported.
#[derive(Debug)]
pub struct SourceMap {
    json: String,
    decoded: OnceLock<Option<sourcemap::SourceMap>>,
}

impl SourceMap {
    pub fn new(json: String) -> Self {
        Self { json, decoded: OnceLock::new() }
    }

    /// The original path and line of a line and UTF-16 column. Lines count from 1, columns from 0.
    pub fn original(&self, line: u32, column: u32) -> Option<(&str, u32)> {
        let map = self
            .decoded
            .get_or_init(|| sourcemap::SourceMap::from_slice(self.json.as_bytes()).ok());
        let token = map
            .as_ref()?
            .lookup_token(line - 1, column)
            .filter(|it| it.get_dst_line() == line - 1)?;
        Some((
            token.get_source().filter(|it| !it.is_empty())?,
            token.get_src_line().checked_add(1)?,
        ))
    }
}

impl SourceFile {
    /// The `path:line` that the file's source map gives for a byte offset.
    pub fn original_of(&self, offset: u32) -> Option<String> {
        let map = self.source_map.get()?;
        let (line, before) = self.position(offset);
        map.original(line, before.utf16).map(|(path, line)| format!("{path}:{line}"))
    }
}
