//! Which files lead to an SDK or to a registration.

use crate::eval::exec::library_root;
use crate::eval::library::{Family, Model};
use crate::eval::machine::Machine;
use crate::link::Resolution;
use crate::source::FileId;
use rustc_hash::{FxHashMap, FxHashSet};

/// Which of the files import which, and which import an SDK.
#[derive(Clone, Default)]
pub struct Imports {
    /// The files that import an SDK at any remove.
    pub near_sdk: FxHashSet<FileId>,
    /// The files that import a registration at any remove.
    pub near_sites: FxHashSet<FileId>,
    pub importers: FxHashMap<FileId, Vec<FileId>>,
    pub with_sdk: Vec<FileId>,
}

impl Imports {
    /// These files, and all that import them at any remove.
    pub(super) fn reaching(&self, files: impl IntoIterator<Item = FileId>) -> FxHashSet<FileId> {
        let mut pending: Vec<FileId> = files.into_iter().collect();
        let mut seen: FxHashSet<FileId> = pending.iter().copied().collect();
        while let Some(file) = pending.pop() {
            pending.extend(
                self.importers
                    .get(&file)
                    .into_iter()
                    .flatten()
                    .filter(|importer| seen.insert(**importer)),
            );
        }
        seen
    }
}

impl Machine<'_> {
    pub(super) fn imports_among(&self, files: &[FileId]) -> Imports {
        let is_protocol = |model: &&Model| {
            model.server.is_some() || model.register.is_some() || model.transport.is_some()
        };
        let sdks: FxHashSet<&str> =
            self.models.iter().filter(is_protocol).flat_map(|model| model.api.modules()).collect();
        let mut imports = Imports::default();
        let (mut pending, mut seen) =
            (files.to_vec(), files.iter().copied().collect::<FxHashSet<_>>());
        while let Some(file) = pending.pop() {
            let mut imported = if self.is(Family::Go) {
                self.program
                    .package_of(file)
                    .into_iter()
                    .filter(|other| *other > file)
                    .take(1)
                    .collect()
            } else {
                Vec::new()
            };
            for specifier in self.program.module(file).iter().flat_map(|module| &module.specifiers)
            {
                match self.program.resolve(file, specifier) {
                    Resolution::File(other) => imported.push(other),
                    Resolution::Package(others) => imported.extend(others),
                    Resolution::Library
                        if sdks.contains(library_root(self.family, specifier).as_str()) =>
                    {
                        imports.with_sdk.push(file)
                    }
                    _ => {}
                }
            }
            for other in imported.into_iter().filter(|other| *other != file) {
                imports.importers.entry(other).or_default().push(file);
                pending.extend(seen.insert(other).then_some(other));
            }
        }
        imports
    }
}
