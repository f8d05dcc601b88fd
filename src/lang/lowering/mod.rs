//! Parses source text, and holds what the lowering of every language shares.

pub(super) mod build;
pub(super) mod context;
mod digest;
pub(super) mod jumps;
pub(super) mod literals;
#[cfg(test)]
mod tests;

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::ir::{Module, Problem};
use crate::source::{FileId, Language, SourceFile, Span};
use crate::syntax::{self, Grammar};
use context::Context;

pub const SYNTAX_ERROR: &str = "a syntax error, or syntax that the parser does not know";

/// Never fails: what cannot be represented is listed in the module's problems.
pub fn lower(id: FileId, file: &SourceFile, language: Language) -> Module {
    let attempt = catch_unwind(AssertUnwindSafe(|| try_lower(id, file, language)));
    attempt.unwrap_or(Err("an internal error stopped the analysis of this file")).unwrap_or_else(
        |reason| {
            let mut module = empty_module(id, language);
            let span = Span { file: id, start: 0, end: 0 };
            module.problems.push(Problem { span, reason: reason.to_owned(), severe: true });
            module
        },
    )
}

fn try_lower(id: FileId, file: &SourceFile, language: Language) -> Result<Module, &'static str> {
    let grammar = Grammar::of(language, &file.path);
    let tree = syntax::parse(id, &file.text, grammar)?;
    let module = Module { digest: digest::of(&tree, language), ..empty_module(id, language) };
    let context = Context::new(&tree, module);
    Ok((super::frontend(language).lower)(context, tree.root()))
}

fn empty_module(file: FileId, language: Language) -> Module {
    Module {
        file,
        language,
        body: Vec::new(),
        specifiers: Vec::new(),
        exports: Vec::new(),
        star_exports: Vec::new(),
        package: None,
        comments: Vec::new(),
        problems: Vec::new(),
        digest: None,
    }
}
