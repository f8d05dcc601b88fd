//! The languages: for each, how it becomes the IR, what its imports name, and what its code means.

pub mod go;
pub mod javascript;
mod lowering;
pub mod python;
mod semantics;
mod workspace;

use crate::ir::Module;
use crate::load::View;
use crate::source::{FileId, Language};
use crate::syntax::Node;
use lowering::context::Context;
pub use lowering::{SYNTAX_ERROR, left_out, lower, lower_within};
pub use semantics::{Casing, Failure, Modules, Receiver, Semantics};
pub use workspace::Workspace;

pub struct Frontend {
    lower: for<'t> fn(Context<'t>, Node<'t>) -> Module,
    pub resolve: fn(&View, &Workspace, &Module, &str) -> Resolution,
    pub semantics: Semantics,
}

pub static FRONTENDS: [&Frontend; 3] = [&javascript::FRONTEND, &python::FRONTEND, &go::FRONTEND];

pub fn frontend(language: Language) -> &'static Frontend {
    match language {
        Language::TypeScript | Language::JavaScript => &javascript::FRONTEND,
        Language::Python => &python::FRONTEND,
        Language::Go => &go::FRONTEND,
    }
}

impl Semantics {
    pub fn covers(&self, language: Option<Language>) -> bool {
        language.is_some_and(|it| frontend(it).semantics.family == self.family)
    }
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

impl Resolution {
    pub fn files(&self) -> &[FileId] {
        match self {
            Self::File(file) => std::slice::from_ref(file),
            Self::Package(files) => files,
            Self::Namespace | Self::Library | Self::Missing => &[],
        }
    }
}
