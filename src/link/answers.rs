//! What an evaluation was told about how a program hangs together. A release changes its manifests
//! and lockfiles, and seldom these answers.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{Program, Versions};
use crate::lang::Resolution;
use crate::load::paths;
use crate::source::FileId;

pub struct Answers {
    outline: Outline,
    resolutions: FxHashMap<(FileId, String), Resolution>,
    versions: FxHashMap<(FileId, String), Option<Versions>>,
}

#[derive(PartialEq)]
struct Outline {
    /// The path and the project of each file that was read, by its number.
    files: Vec<(String, String)>,
    /// A command may name a script that was never read.
    listed: BTreeSet<String>,
    native: BTreeSet<String>,
    own: Vec<FileId>,
    other: Vec<FileId>,
    entry_points: Vec<(FileId, Option<String>)>,
}

impl Program<'_> {
    pub fn answers_so_far(&self) -> Answers {
        Answers {
            outline: self.outline(),
            resolutions: self.resolutions.entries(),
            versions: self.versions.entries(),
        }
    }

    pub fn gives(&self, Answers { outline, resolutions, versions }: &Answers) -> bool {
        self.outline() == *outline
            && resolutions.iter().all(|((from, name), it)| self.resolve(*from, name) == *it)
            && versions.iter().all(|((file, name), it)| self.version_of(*file, name) == *it)
    }

    fn outline(&self) -> Outline {
        let files =
            self.sources.iter().map(|(id, it)| (it.path.clone(), self.project_of(id).into()));
        Outline {
            files: files.collect(),
            listed: self.target.listed_files().map(|(it, name)| paths::child(it, name)).collect(),
            native: self.target.native.clone(),
            own: self.own.clone(),
            other: self.other.clone(),
            entry_points: self.entry_points.clone(),
        }
    }
}
