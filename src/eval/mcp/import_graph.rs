//! Which files lead to an SDK or to a registration.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::eval::rooms::Cx;
use crate::lang::{Modules, Resolution, Semantics};
use crate::models::Model;
use crate::source::FileId;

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
    /// that is passed in, whose type must be imported where types are enforced.
    pub(super) fn may_use(&self, model: &Model, lang: &'static Semantics) -> bool {
        model.api.modules().any(|module| module == "mcp" || self.sdks.contains(module))
            || !model.shape.is_empty()
            || !lang.enforces_types && model.api.first().contains("().")
    }

    /// These files, and all that import them at any remove.
    pub(super) fn reaching(&self, files: impl IntoIterator<Item = FileId>) -> FxHashSet<FileId> {
        let mut pending: Vec<FileId> = files.into_iter().collect();
        let mut seen: FxHashSet<FileId> = pending.iter().copied().collect();
        while let Some(file) = pending.pop() {
            let importers = self.importers.get(&file).into_iter().flatten();
            pending.extend(importers.filter(|importer| seen.insert(**importer)));
        }
        seen
    }
}

pub fn imports_among(cx: &Cx, files: &[FileId]) -> Imports {
    let is_protocol = |model: &&Model| {
        model.server.is_some() || model.register.is_some() || model.transport.is_some()
    };
    let sdks: FxHashSet<&str> =
        cx.models().iter().filter(is_protocol).flat_map(|model| model.api.modules()).collect();
    let mut imports = Imports::default();
    let (mut pending, mut seen) = (files.to_vec(), files.iter().copied().collect::<FxHashSet<_>>());
    while let Some(file) = pending.pop() {
        let mut imported = Vec::new();
        if cx.lang().modules == Modules::Packages {
            imported.extend(cx.program().package_of(file).into_iter().find(|other| *other > file));
        }
        for specifier in cx.program().module(file).iter().flat_map(|module| &module.specifiers) {
            match cx.program().resolve(file, specifier) {
                Resolution::File(other) => imported.push(other),
                Resolution::Package(others) => imported.extend(others),
                Resolution::Library
                    if sdks.contains((cx.lang().library_root)(specifier).as_str()) =>
                {
                    imports.with_sdk.push(file);
                    imports.sdks.insert((cx.lang().library_root)(specifier));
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
