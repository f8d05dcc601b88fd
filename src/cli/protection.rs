//! Keeps a run from writing over what it reads.

use std::path::{Path, PathBuf};

use super::{files, input};
use crate::error::Error;
use crate::load::has_word;
use crate::own_output::{self, Kind};
use crate::review::Review;

const OTHER_NAME: &str = "give the output another name";
const RENEW: &str = "to renew a baseline, review without it: `mcp-review TARGET -o BASELINE.json`";

/// What a run is given to read.
#[derive(Default)]
pub struct Inputs<'a> {
    pub targets: Vec<&'a Path>,
    /// Each of the user's own files, and what it is.
    pub files: Vec<(&'static str, Option<&'a PathBuf>)>,
}

pub struct Output<'a> {
    pub path: &'a Path,
    pub kind: Kind,
    /// It comes from the user's template, so that an earlier one cannot be recognised.
    pub is_custom: bool,
}

impl Inputs<'_> {
    /// What can be told before any target is opened.
    pub fn check(&self, outputs: &[Output]) -> Result<(), Error> {
        for (at, output) in outputs.iter().enumerate().filter(|it| !files::is_stream(it.1.path)) {
            let refuse =
                |what: String, advice| Err(Error::Overwrite(output.path.into(), what, advice));
            let is_output = |file: &PathBuf| is_same_file(file, output.path);
            if let Some((role, _)) = self.files.iter().find(|(_, it)| it.is_some_and(is_output)) {
                let advice = if *role == "baseline" { RENEW } else { OTHER_NAME };
                return refuse(format!("the {role} of this run"), advice);
            }
            if outputs[..at].iter().any(|it| real_path(it.path) == real_path(output.path)) {
                return refuse("named as an output twice".into(), OTHER_NAME);
            }
            for target in self.targets.iter().filter_map(|it| it.canonicalize().ok()) {
                if is_same_file(&target, output.path) {
                    return refuse("the target of this run".into(), OTHER_NAME);
                } else if real_path(output.path).starts_with(&target) && !output.may_replace() {
                    return refuse("a file of the target".into(), OTHER_NAME);
                }
            }
            files::check_writable(output.path)?;
        }
        Ok(())
    }

    /// Imports and manifests lead to files beside and above a target.
    pub fn check_read(&self, outputs: &[Output], reviews: &[&Review]) -> Result<(), Error> {
        let targets = self.targets.iter().filter_map(|it| it.canonicalize().ok());
        let folders: Vec<PathBuf> =
            targets.map(|it| if it.is_dir() { it } else { files::folder_of(&it).into() }).collect();
        for output in outputs.iter().filter(|it| !files::is_stream(it.path) && !it.may_replace()) {
            let mut paths = reviews.iter().flat_map(|it| &it.unshown.paths);
            if paths.any(|path| folders.iter().any(|it| is_same_file(&it.join(path), output.path)))
            {
                let what = "a file of the target".into();
                return Err(Error::Overwrite(output.path.into(), what, OTHER_NAME));
            }
        }
        Ok(())
    }
}

impl Output<'_> {
    /// Whether nothing is there but, at most, what an earlier run wrote.
    fn may_replace(&self) -> bool {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
        let is_project_document =
            has_word("readme changelog contributing security license requirements", stem);
        let may_be_custom = self.is_custom
            && has_word("md markdown txt html csv", extension)
            && !is_project_document;
        let is_ours =
            |text: String| text.trim().is_empty() || own_output::kind_of(&text) == Some(self.kind);
        !self.path.is_file() || may_be_custom || input::text(self.path).is_ok_and(is_ours)
    }
}

fn is_same_file(a: &Path, b: &Path) -> bool {
    // Opening a pipe to compare it would block.
    a.is_file() && b.is_file() && same_file::is_same_file(a, b).unwrap_or(false)
}

/// Of a file that need not exist.
fn real_path(path: &Path) -> PathBuf {
    let folder = files::folder_of(path);
    folder.canonicalize().unwrap_or(folder.into()).join(path.file_name().unwrap_or_default())
}
