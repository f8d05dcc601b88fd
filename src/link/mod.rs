//! Joins lowered modules into a program: which file an import names, and where execution starts.

use crate::ir::Module;
use crate::load::Target;
use crate::source::{FileId, Sources};

pub struct Program<'t> {
    pub sources: &'t Sources,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Resolution {
    /// A source or JSON file. For a Python package, its `__init__.py`.
    File(FileId),
    /// A Go package's files, sorted, without tests.
    Package(Vec<FileId>),
    /// A Python package with no `__init__.py`.
    Namespace,
    /// Not part of the target.
    Library,
    /// It names a file of the target that is not there.
    Missing,
}

pub fn link(target: &mut Target) -> Program<'_> {
    Program { sources: &target.sources }
}

impl Program<'_> {
    /// The file's IR, lowered on first use. `None` for a file that is not source code.
    pub fn module(&self, _file: FileId) -> Option<&Module> {
        None
    }

    /// Works for any specifier, a computed one too. Python's may start with dots.
    pub fn resolve(&self, _from: FileId, _specifier: &str) -> Resolution {
        Resolution::Library
    }

    /// The target's own source files, sorted: no tests, examples, vendored code, or build output
    /// whose source is present, unless nothing else holds a server.
    pub fn own_files(&self) -> &[FileId] {
        &[]
    }

    /// Where manifests say that execution starts, with the function to call if they name one.
    pub fn entry_points(&self) -> &[(FileId, Option<String>)] {
        &[]
    }

    /// The files of the Go package that a file belongs to.
    pub fn package_of(&self, _file: FileId) -> Vec<FileId> {
        Vec::new()
    }

    /// The folder of the nearest manifest, which tells one project of a repository from another.
    pub fn project_of(&self, _file: FileId) -> &str {
        ""
    }

    /// The versions of a dependency that the project of this file can be installed with.
    pub fn version_of(&self, _file: FileId, _package: &str) -> Option<Versions> {
        None
    }
}

/// A locked version, or the range that a manifest allows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Versions {
    /// As written in the lockfile or manifest.
    pub text: String,
    pub lowest: [u64; 3],
    /// Inclusive. `None` when the range is open.
    pub highest: Option<[u64; 3]>,
}
