//! What is kept between runs. It only saves time, so failing to write it is no error.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

pub fn folder(kind: &str) -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
    let folder = variable("MCP_REVIEW_CACHE").or_else(|| {
        let user = variable("XDG_CACHE_HOME").or_else(|| variable("LOCALAPPDATA"));
        Some(user.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("mcp-review"))
    })?;
    Some(folder.join(kind))
}

/// The file appears whole or not at all, so runs can share the cache.
pub fn store(path: &Path, content: &[u8]) -> Option<()> {
    fs::create_dir_all(path.parent()?).ok()?;
    let mut file = tempfile::NamedTempFile::new_in(path.parent()?).ok()?;
    file.write_all(content).ok()?;
    file.persist(path).ok().map(drop)
}
