//! Finds the enclosing git work tree and its commit by reading files, since running `git`
//! there would obey the target's configuration. Only a reftable, which is binary, is left to git.

use std::path::{Path, PathBuf};

use super::tree::read_regular;

pub struct WorkTree {
    /// The folder's path from the root.
    pub prefix: String,
    pub commit: Option<String>,
    /// The index as text, if any file of a `node_modules` is in it.
    pub index: String,
    pub origin: Option<String>,
}

pub fn work_tree(folder: &Path) -> Option<WorkTree> {
    let root = folder.ancestors().find(|root| root.join(".git").symlink_metadata().is_ok())?;
    let parts = folder.strip_prefix(root).ok()?.iter().map(|part| part.to_string_lossy());
    let prefix = parts.collect::<Vec<_>>().join("/");
    let git = git_folder(root);
    let index = git.as_ref().and_then(|git| read(&git.join("index")));
    let index = index.filter(|it| it.contains("node_modules/")).unwrap_or_default();
    let origin = git.as_deref().and_then(origin);
    Some(WorkTree { prefix, commit: git.and_then(|git| commit(root, &git)), index, origin })
}

fn origin(git: &Path) -> Option<String> {
    let config = read(&git.join("config"))?;
    let section = config.split_once("[remote \"origin\"]")?.1.lines().map(str::trim);
    let mut settings =
        section.take_while(|it| !it.starts_with('[')).filter_map(|it| it.split_once('='));
    settings.find(|(key, _)| key.trim() == "url").map(|(_, url)| url.trim().to_owned())
}

fn git_folder(root: &Path) -> Option<PathBuf> {
    let git = root.join(".git");
    if git.symlink_metadata().ok()?.is_dir() {
        return Some(git);
    }
    Some(root.join(read(&git)?.strip_prefix("gitdir:")?.trim()))
}

/// The target chooses these paths, so nothing but a well-formed object id ever leaves here.
fn commit(root: &Path, git: &Path) -> Option<String> {
    let common = read(&git.join("commondir")).map_or(git.to_owned(), |path| git.join(path));
    let mut value = match common.join("reftable").is_dir() {
        true => super::revision::head(root)?,
        false => read(&git.join("HEAD"))?,
    };
    for _ in 0..5 {
        let Some(name) = value.strip_prefix("ref:").map(str::trim) else { break };
        if !name.starts_with("refs/") || name.contains("..") {
            return None;
        }
        value = read(&common.join(name)).or_else(|| {
            let packed = read(&common.join("packed-refs"))?;
            let mut refs = packed.lines().filter_map(|line| line.split_once(' '));
            refs.find(|(_, packed)| *packed == name).map(|(id, _)| id.to_owned())
        })?;
    }
    is_object_id(&value).then_some(value)
}

pub fn is_object_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn read(path: &Path) -> Option<String> {
    let bytes = read_regular(path, super::MAX_FILE_BYTES).ok()?;
    Some(String::from_utf8_lossy(&bytes).trim().to_owned())
}
