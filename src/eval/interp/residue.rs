//! A digest of the tables that runs read and add to beside the heap, such as the settings read so far.
//!
//! A run that left them as they were does so again if it finds them alike. So it need not be known
//! which of their entries it would have added itself, had no other run done so before.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use super::{Host, Interp};
use crate::eval::domain::Bridge;
use crate::source::{FileId, Span};

/// For each entry, the file that it speaks of, if any, and its hash.
#[derive(Default, PartialEq, Eq)]
pub struct Residue(Vec<(Option<FileId>, u64)>);

impl Residue {
    pub fn size(&self) -> usize {
        self.0.len()
    }

    pub fn add(&mut self, table: &str, entries: impl IntoIterator<Item = impl Hash>) {
        entries.into_iter().for_each(|it| self.add_entry(table, None, it));
    }

    pub fn add_places(&mut self, table: &str, places: impl IntoIterator<Item = Span>) {
        places.into_iter().for_each(|it| self.add_entry(table, Some(it.file), it));
    }

    pub fn add_entry(&mut self, table: &str, file: Option<FileId>, entry: impl Hash) {
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one((table, entry));
        self.0.push((file, hash));
    }

    /// What is said of changed files is no concern of a run that comes to none of them.
    pub fn is_alike(&self, now: &Self, bridge: &Bridge) -> bool {
        let counts = |it: &&(Option<FileId>, u64)| it.0.is_none_or(|file| bridge.has_file(file));
        self.0.iter().filter(counts).eq(now.0.iter().filter(counts))
    }
}

impl<'p, H: Host<'p>> Interp<'p, H> {
    /// Completes that of the host's tables with the interpreter's own.
    pub fn residue(&self, mut residue: Residue) -> Residue {
        let setting = self
            .settings_read()
            .map(|it| (&it.name, it.default.is_some(), it.stands_alone, &it.choices, &it.aliases));
        residue.add("settings", setting);
        residue.add("variables", self.environment().keys());
        residue.add("modules", self.modules.loaded.keys());
        residue.add("methods", self.classes.by_method.iter().map(|(name, it)| (name, it.len())));
        residue.add("aliases", self.apis.aliases());
        residue.add_places("reached", self.watch.calls.iter().filter(|it| *it.1).map(|it| *it.0));
        let super::Omissions { cuts, left_out, computed_imports, partial } = &self.omissions;
        residue.add_places("cut", cuts.iter().chain(partial).copied());
        residue.add_places("left out", left_out.iter().map(|it| it.1));
        residue.add_places("imports", computed_imports.iter().copied());
        residue.0.sort_unstable();
        residue
    }
}
