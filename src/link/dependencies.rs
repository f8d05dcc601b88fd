//! Leads the imports of a dependency that is followed to its files.

use super::Program;
use crate::ir::Module;
use crate::lang::Resolution;
use crate::lang::go::imports as go;
use crate::lang::javascript::imports as javascript;
use crate::lang::python::imports as python;
use crate::load::View;
use crate::load::dependencies::Route;
use crate::load::manifest::Ecosystem;
use crate::source::FileId;

/// For an import that names no file of the target.
pub fn resolve(view: &View, from: &Module, specifier: &str) -> Option<Resolution> {
    let dependencies = &view.target.dependencies;
    let ecosystem = Ecosystem::of(from.language);
    let separator = if ecosystem == Ecosystem::PyPI { '.' } else { '/' };
    let is_named = |route: &&Route| {
        let rest = specifier.strip_prefix(&route.import);
        dependencies.packages[route.package].ecosystem == ecosystem
            && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(separator))
    };
    let mut routes = Vec::from_iter(dependencies.routes.iter().filter(is_named));
    if routes.is_empty() {
        return None;
    }
    let inside = dependencies.route_to(&view.sources[from.file].path);
    let distance = |route: &Route| match inside {
        Some(own) if own.package == route.package => Some(0),
        // Only npm installs a package more than once.
        Some(_) if ecosystem != Ecosystem::Npm => Some(1),
        _ => view.layout.ancestors(view.folder_of(from.file)).position(|it| it == route.holder),
    };
    routes.retain(|route| distance(route).is_some());
    routes.sort_by_key(|route| distance(route));
    let mut found = routes.into_iter().filter_map(|route| {
        let base = &dependencies.packages[route.package].base;
        match ecosystem {
            Ecosystem::Npm => javascript::in_dependency(view, base, specifier),
            Ecosystem::PyPI => python::in_dependency(view, base, specifier),
            Ecosystem::Go => go::in_dependency(view, base, &route.import, specifier),
        }
    });
    found.next()
}

/// Whether a file is of a package that may hold the server, and so counts as the target's own.
pub fn may_serve(view: &View, file: FileId) -> bool {
    let route = view.target.dependencies.route_to(&view.sources[file].path);
    route.is_some_and(|it| it.is_wrapped) && view.sources[file].language.is_some()
}

impl Program<'_> {
    /// The number of the followed dependency that a file belongs to.
    pub fn dependency_of(&self, file: FileId) -> Option<usize> {
        Some(self.target.dependencies.route_to(&self.sources.get(file)?.path)?.package)
    }
}
