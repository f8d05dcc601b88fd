//! What a project's manifest declares, in one shape for npm, PyPI and Go.

mod go;
mod npm;
mod python;
mod requirements;
mod setup_py;

use serde_json::Value;

use super::density::is_too_dense;
use super::{View, paths};
use crate::source::{FileId, Language, SourceFile};
pub use go::directives as go_directives;
pub use python::is_dev;
pub use requirements::{parse as requirements, requirement};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Ecosystem {
    #[default]
    Npm,
    PyPI,
    Go,
}

impl Ecosystem {
    pub const ALL: [Self; 3] = [Self::Npm, Self::PyPI, Self::Go];

    pub fn of(language: Language) -> Self {
        match language {
            Language::TypeScript | Language::JavaScript => Self::Npm,
            Language::Python => Self::PyPI,
            Language::Go => Self::Go,
        }
    }

    pub fn manifest_names(self) -> &'static [&'static str] {
        match self {
            Self::Npm => &["package.json"],
            Self::PyPI => &[
                "pyproject.toml",
                "setup.cfg",
                "setup.py",
                "PKG-INFO",
                "requirements.txt",
                "Pipfile",
            ],
            Self::Go => &["go.mod"],
        }
    }

    /// The one spelling under which the registry knows a package.
    pub fn normalise(self, name: &str) -> String {
        if self != Self::PyPI {
            return name.to_owned();
        }
        let words: Vec<&str> = name.split(['-', '_', '.']).filter(|it| !it.is_empty()).collect();
        words.join("-").to_ascii_lowercase()
    }
}

#[derive(Debug, Default)]
pub struct Manifest {
    pub file: FileId,
    pub ecosystem: Ecosystem,
    /// Normalised. For Go, the module path.
    pub name: Option<String>,
    pub version: Option<String>,
    pub license: Option<String>,
    pub repository: Option<String>,
    /// Marked as never to be published.
    pub private: bool,
    /// Sorted by name, and runtime before development.
    pub dependencies: Vec<Dependency>,
    /// Python's console scripts, as `module:function`.
    pub scripts: Vec<String>,
    /// Packages that are taken from a folder, given relative to the manifest.
    pub local: Vec<(String, String)>,
    /// Requirements files that hold more of its dependencies, given relative to the manifest.
    pub includes: Vec<String>,
    /// It computes dependencies, so it has more than those that are listed.
    pub is_partial: bool,
    /// The addresses of the registries that it names, each for one package or for any.
    pub indexes: Vec<(Option<String>, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dependency {
    /// Normalised.
    pub name: String,
    /// As written; empty for any version.
    pub requirement: String,
    pub dev: bool,
}

impl Dependency {
    /// `npm:NAME@RANGE` installs that package under another name.
    pub fn without_alias(&self) -> Self {
        let alias = self.requirement.strip_prefix("npm:").map(super::lockfile::split_descriptor);
        let (name, requirement) = alias.unwrap_or((&self.name, &self.requirement));
        Self { name: name.into(), requirement: requirement.into(), dev: self.dev }
    }

    /// The one version that the requirement allows, if it is a pin.
    pub fn exact_version(&self, ecosystem: Ecosystem) -> Option<&str> {
        let version = self.requirement.trim_start_matches(['=', ' ', 'v']);
        let is_exact = match ecosystem {
            Ecosystem::PyPI => version.parse::<pep440_rs::Version>().is_ok(),
            Ecosystem::Npm | Ecosystem::Go => semver::Version::parse(version).is_ok(),
        };
        is_exact.then_some(version)
    }
}

impl Manifest {
    pub fn dependency(&self, name: &str) -> Option<&Dependency> {
        let name = self.ecosystem.normalise(name);
        let at = self.dependencies.partition_point(|it| it.name < name);
        self.dependencies.get(at).filter(|it| it.name == name)
    }
}

pub(super) fn parse(view: &View, file: FileId) -> Option<Manifest> {
    let text = &view.sources[file].text;
    let mut manifest = match paths::name(&view.sources[file].path) {
        "package.json" => npm::package(&*view.document(file)?),
        "pyproject.toml" => python::pyproject(&*view.document(file)?),
        "Pipfile" => python::pipfile(&*view.document(file)?),
        _ if !view.target.affords_document(&view.sources[file]) => return None,
        "setup.cfg" | "entry_points.txt" => python::setup_cfg(text),
        "setup.py" => setup_py::parse(text),
        "METADATA" | "PKG-INFO" => python::metadata(text),
        "requirements.txt" => requirements::parse(text),
        "go.mod" => go::module(text),
        _ if view.sources[file].language == Some(Language::Python) => python::script(text)?,
        _ => return None,
    };
    manifest.dependencies.sort_by(|a, b| (&a.name, a.dev).cmp(&(&b.name, b.dev)));
    Some(Manifest { file, ..manifest })
}

pub fn parse_document(file: &SourceFile) -> Option<Value> {
    if is_too_dense(&file.text) {
        return None;
    }
    let name = paths::name(&file.path);
    if name.ends_with(".toml")
        || name.ends_with(".py.lock")
        || super::has_word("Pipfile uv.lock poetry.lock pdm.lock", name)
    {
        return toml::from_str(&file.text).ok();
    }
    let with_comments = || jsonc_parser::parse_to_serde_value(&file.text, &Default::default()).ok();
    serde_json::from_str(&file.text).ok().or_else(with_comments)
}

/// The entries of an object; none for any other value.
pub fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// The items of an array; none for any other value.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The strings in an array, or the value itself if it is a string.
pub fn strings(value: &Value) -> impl Iterator<Item = &str> {
    value.as_array().into_iter().flatten().chain([value]).filter_map(Value::as_str)
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}
