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
    /// The modules of SDKs that are imported.
    sdks: FxHashSet<String>,
}

impl Imports {
    /// Whether a call can be this row's. Without an import it must be in a bundle, or on a server
    /// that is passed in, which Go cannot name without one.
    pub(super) fn may_use(&self, model: &Model, family: Family) -> bool {
        model.api.modules().any(|module| module == "mcp" || self.sdks.contains(module))
            || !model.shape.is_empty()
            || family != Family::Go && model.api.first().contains("().")
    }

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
                        imports.with_sdk.push(file);
                        imports.sdks.insert(library_root(self.family, specifier));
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
