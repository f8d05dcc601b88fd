//! Lowers source text to the IR. Only this stage knows a grammar.

use crate::ir::Module;
use crate::source::{FileId, Language, SourceFile};

/// Never fails: what cannot be represented is listed in the module's problems.
pub fn lower(id: FileId, _file: &SourceFile, language: Language) -> Module {
    Module {
        file: id,
        language,
        body: Vec::new(),
        specifiers: Vec::new(),
        exports: Vec::new(),
        star_exports: Vec::new(),
        package: None,
        comments: Vec::new(),
        problems: Vec::new(),
    }
}
