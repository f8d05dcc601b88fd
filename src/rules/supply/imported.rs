//! Whether the code that the server loads imports a package.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::Context;
use crate::lang::Resolution;
use crate::lang::javascript::imports::split_package;
use crate::load::manifest::Ecosystem;
use crate::load::supply::{Advisory, Affected, Installed, KNOWLEDGE, Role};
use crate::source::FileId;

/// The most pressing first.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use<'i> {
    /// By the file with this path.
    Imported(&'i str),
    /// By this package, which is imported.
    NeededBy(&'i str),
    Unseen,
}

pub struct Imports<'c> {
    /// The first file to import each package, under every name that the package may have.
    importers: BTreeMap<(Ecosystem, String), &'c str>,
    /// For each lockfile, the imported package that needs each other one.
    needers: BTreeMap<FileId, FxHashMap<String, String>>,
}

impl<'c> Imports<'c> {
    pub fn of(context: &Context<'c>, affected: &[Affected]) -> Self {
        let program = context.program;
        let mut imports = Self { importers: BTreeMap::new(), needers: BTreeMap::new() };
        let loaded = context.analysis.loaded.iter().filter(|_| !affected.is_empty());
        for module in loaded.filter_map(|file| program.module(*file)) {
            let (ecosystem, path) =
                (Ecosystem::of(module.language), &program.sources[module.file].path);
            let is_library = |it: &&_| program.resolve(module.file, it) == Resolution::Library;
            for specifier in module.specifiers.iter().map(|it| &**it).filter(is_library) {
                for name in packages_of(ecosystem, specifier) {
                    imports.importers.entry((ecosystem, name)).or_insert(path);
                }
            }
        }
        let view = program.target.view();
        for Installed { file, release, .. } in affected.iter().map(|it| &it.installed) {
            if !imports.needers.contains_key(file)
                && view.sources.get(*file).is_some()
                && let Ok(lock) = &*view.lock(*file)
            {
                let needed =
                    lock.needed_by(|name| imports.importer(release.ecosystem, name).is_some());
                let needed = needed.into_iter().map(|(name, by)| (name.into(), by.into()));
                imports.needers.insert(*file, needed.collect());
            }
        }
        imports
    }

    pub fn use_of(&self, installed: &Installed, advisory: &Advisory) -> Use<'_> {
        let (ecosystem, name) = (installed.release.ecosystem, &installed.release.name);
        let importer = match installed.role {
            // Go's advisories say which of a module's packages have the flaw.
            _ if !advisory.packages.is_empty() => {
                advisory.packages.iter().find_map(|it| self.importer(ecosystem, &format!("{it}/")))
            }
            Role::Toolchain => None,
            _ => self.importer(ecosystem, name),
        };
        let needer = || Some(Use::NeededBy(self.needers.get(&installed.file)?.get(name)?));
        importer.map(Use::Imported).or_else(needer).unwrap_or(Use::Unseen)
    }

    fn importer(&self, ecosystem: Ecosystem, name: &str) -> Option<&'c str> {
        let module = KNOWLEDGE.modules.get(name).map(|it| ecosystem.normalise(it));
        let bare = ["python-", "py-", "py"].iter().find_map(|it| name.strip_prefix(it));
        let bare = bare.or(name.strip_suffix("-python")).or(name.strip_suffix("-py"));
        let others = module.or(bare.map(String::from)).filter(|_| ecosystem == Ecosystem::PyPI);
        [name.to_owned()]
            .into_iter()
            .chain(others)
            .find_map(|it| self.importers.get(&(ecosystem, it)).copied())
    }
}

/// The names of the packages that may provide an import. A Go package itself ends in `/`.
fn packages_of(ecosystem: Ecosystem, specifier: &str) -> Vec<String> {
    const MOST_PARTS: usize = 8;
    let starts = |separator| {
        let ends = specifier.match_indices(separator).map(|(end, _)| end).take(MOST_PARTS);
        ends.map(|end| &specifier[..end]).chain([specifier]).map(|it| ecosystem.normalise(it))
    };
    match ecosystem {
        Ecosystem::Npm => vec![split_package(specifier).0.to_owned()],
        Ecosystem::PyPI => starts('.').collect(),
        Ecosystem::Go => starts('/').chain([format!("{specifier}/")]).collect(),
    }
}
