//! Finds where compiled JavaScript says that it came from. A map is its author's claim, so it
//! only adds to a location and never replaces it.

use base64::Engine;
use serde::{Deserialize, Serialize};

use super::{MAX_FILE_BYTES, Target, paths};
use crate::budget::Account;
use crate::source::{FileId, Language, SourceMap};

/// The parts of a map that are used. Its sources are kept as paths of the target.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Parts {
    sources: Vec<Option<String>>,
    #[serde(skip_serializing)]
    source_root: Option<String>,
    #[serde(default)]
    names: Vec<String>,
    mappings: String,
}

impl Target {
    pub fn read_source_map(&mut self, file: FileId) {
        if self.sources[file].source_map.get().is_none()
            && let Some(map) = self.source_map_of(file)
        {
            let _ = self.sources[file].source_map.set(map);
        }
    }

    fn source_map_of(&mut self, file: FileId) -> Option<SourceMap> {
        let source =
            Some(&self.sources[file]).filter(|it| it.language == Some(Language::JavaScript))?;
        let last_line = source.text.trim_end().rsplit('\n').next()?;
        let url = last_line.rsplit_once("//# sourceMappingURL=")?.1;
        let mut folder = paths::folder(&source.path).to_owned();
        // Many files can name one large map, which would be read for each.
        if self.budget.left(Account::Documents) < self.budget.limit(Account::Documents) / 2 {
            return None;
        }
        let bytes = match url.split_once(";base64,") {
            Some((_, data)) => base64::engine::general_purpose::STANDARD.decode(data).ok()?,
            None => {
                let path = self.layout.join(&folder, url)?;
                let real = self.ask(|view| view.real_file(&path))?;
                folder = paths::folder(&real).to_owned();
                self.tree.as_ref()?.read(&real, MAX_FILE_BYTES).ok()?
            }
        };
        // Most of a map is its sources' text, which is not kept.
        self.affords_values(&self.sources[file].path, bytes.len() as u64 / 256).then_some(())?;
        let mut map: Parts =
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
        let json = serde_json::to_string(&map).ok()?;
        self.affords_values(&self.sources[file].path, json.len() as u64 / 16)
            .then(|| SourceMap::new(json))
    }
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
