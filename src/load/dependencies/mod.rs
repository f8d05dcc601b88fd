//! The dependencies whose code is read with the target's: where each lies, and which imports lead
//! to it. One that is not in the target's folder appears in it under a name such as `npm:NAME`.

mod download;
mod installed;
mod mount;

use super::manifest::Ecosystem;
use super::tree::Entry;
use super::{Target, View, classify, decode, paths};
use crate::source::FileId;

/// The source that may be read of one package.
const MAX_BYTES_FOR_TOOLS: u64 = 24 << 20;
const MAX_BYTES_FOR_INPUT: u64 = 3 << 19;
/// For a search of one package's text.
const MAX_SEARCHED: (usize, u64) = (5000, 32 << 20);

#[derive(Debug, Default)]
pub struct Dependencies {
    /// Every one that was found, followed or not.
    pub packages: Vec<Package>,
    /// The imports that are followed.
    pub routes: Vec<Route>,
}

#[derive(Debug, Default)]
pub struct Package {
    pub ecosystem: Ecosystem,
    pub name: String,
    pub version: Option<String>,
    /// The folder that its imports are resolved from.
    pub base: String,
    /// The folder, or the one file, that holds its code. Only in Python can it differ from `base`.
    pub path: String,
    bytes_read: u64,
}

/// Why a package is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    /// It may hold the server, or some of its tools.
    Tools,
    /// A tool hands input to it.
    Input,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Route {
    /// The name that code imports it by: an npm package, a top-level module, or a Go module.
    pub import: String,
    /// It holds for the files below this folder.
    pub holder: String,
    /// Index into `packages`.
    pub package: usize,
    pub purpose: Purpose,
    /// The target may be a mere wrapper of it, so its code is searched for a server as own code is.
    pub is_wrapped: bool,
}

/// An import of a dependency.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Import {
    pub ecosystem: Ecosystem,
    pub file: FileId,
    pub specifier: String,
}

/// A package that a manifest asks for, and that is not to be had.
#[derive(Debug)]
pub struct Absent {
    pub name: String,
    /// `None` when no download was tried.
    pub failure: Option<String>,
}

impl Dependencies {
    /// The route to the followed package that a file belongs to.
    pub fn route_to(&self, path: &str) -> Option<&Route> {
        let own = |route: &Route| &self.packages[route.package].path;
        let holders = self.routes.iter().filter(|route| paths::is_within(own(route), path));
        holders.min_by_key(|route| (std::cmp::Reverse(own(route).len()), route.purpose))
    }

    pub fn holding(&self, path: &str) -> Option<&Package> {
        self.route_to(path).map(|route| &self.packages[route.package])
    }

    /// Whether the imports that were followed into the package led to more code than is allowed.
    pub fn is_too_large(&self, route: &Route) -> bool {
        let limit = match route.purpose {
            Purpose::Tools => MAX_BYTES_FOR_TOOLS,
            Purpose::Input => MAX_BYTES_FOR_INPUT,
        };
        self.packages[route.package].bytes_read > limit
    }

    /// Counts a file that was read, and says whether its package can afford it.
    pub(super) fn afford(&mut self, path: &str, bytes: usize) -> bool {
        let Some(route) = self.route_to(path).cloned() else { return true };
        self.packages[route.package].bytes_read += bytes as u64;
        !self.is_too_large(&route)
    }

    fn add(&mut self, package: Package) -> usize {
        let known = self.packages.iter().position(|it| it.path == package.path);
        known.unwrap_or_else(|| {
            self.packages.push(package);
            self.packages.len() - 1
        })
    }
}

impl Package {
    /// Its name and its version, as a registry's client takes them.
    pub fn label(&self) -> String {
        let sign = if self.ecosystem == Ecosystem::PyPI { "==" } else { "@" };
        self.version.as_ref().map_or(self.name.clone(), |it| format!("{}{sign}{it}", self.name))
    }
}

impl Target {
    /// Finds the package of each import, where it is installed or else by downloading it. Nothing
    /// is followed until its route is added. `None` for what no package is known to provide.
    pub fn find_dependencies(
        &mut self,
        imports: &[Import],
        purpose: Purpose,
        may_download: bool,
    ) -> Vec<Option<Result<Route, Absent>>> {
        let mut found = Vec::new();
        let mut wanted = Vec::new();
        for import in imports {
            let installed = installed::find(self, import);
            let declared = || self.ask(|view| download::declared(view, import));
            let request = installed.is_none().then(declared).flatten();
            found.push(match (installed, request) {
                (Some(located), _) => Some(Ok(located)),
                (None, Some(request)) if may_download && import.ecosystem != Ecosystem::Go => {
                    wanted.push((found.len(), request));
                    None
                }
                (None, request) => request.map(|it| Err(Absent { name: it.name, failure: None })),
            });
        }
        let (places, requests): (Vec<_>, Vec<_>) = wanted.into_iter().unzip();
        for (at, located) in places.into_iter().zip(download::all(self, requests)) {
            found[at] = Some(located);
        }
        let mut route = |Located { import, holder, package }| Route {
            import,
            holder,
            package: self.dependencies.add(package),
            purpose,
            is_wrapped: false,
        };
        found.into_iter().map(|it| it.map(|it| it.map(&mut route))).collect()
    }

    /// Whether the text of any source file or manifest of a package passes a test.
    pub fn package_has(&self, package: usize, test: impl Fn(&str) -> bool) -> bool {
        let Some(tree) = &self.tree else { return false };
        let (mut entries, mut bytes) = MAX_SEARCHED;
        let start = self.dependencies.packages[package].path.clone();
        let kind = if start.ends_with(".py") { Entry::File } else { Entry::Folder };
        let mut queue = std::collections::VecDeque::from([(start, kind)]);
        while let Some((path, entry)) = queue.pop_front() {
            match (entry, classify::by_name(&path)) {
                (Entry::Folder, _) if paths::name(&path) != "node_modules" => {
                    let listing = tree.list(&path).unwrap_or_default().into_iter().take(entries);
                    entries -= listing.len();
                    queue.extend(listing.map(|(name, entry)| (paths::child(&path, &name), entry)));
                }
                (Entry::File, classify::Kind::Source(_) | classify::Kind::Manifest) => {
                    let Ok(content) = tree.read(&path, bytes) else { continue };
                    bytes = bytes.saturating_sub(content.len() as u64);
                    if decode(content, None).is_ok_and(|text| test(&text)) {
                        return true;
                    }
                }
                _ => {}
            }
        }
        false
    }
}

/// A package, and the imports that would lead to it.
struct Located {
    import: String,
    holder: String,
    package: Package,
}

impl Import {
    /// Whether a manifest above the importer asks for its package.
    pub fn is_declared(&self, view: &View) -> bool {
        download::declared(view, self).is_some()
    }

    /// The npm package, or the top-level Python module. Go's module is for `go.mod` to say.
    fn top(&self) -> &str {
        let end = match self.ecosystem {
            Ecosystem::Npm => {
                let mut slashes = self.specifier.match_indices('/').map(|(at, _)| at);
                slashes.nth(usize::from(self.specifier.starts_with('@')))
            }
            Ecosystem::PyPI => self.specifier.find('.'),
            Ecosystem::Go => None,
        };
        &self.specifier[..end.unwrap_or(self.specifier.len())]
    }
}

/// Whether a name can be made part of a path, and stays below the folder that it is put in.
fn is_plain_path(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.~+@!".contains(c);
    name.split('/').all(|it| !it.is_empty() && !it.starts_with('.') && it.chars().all(is_plain))
}
