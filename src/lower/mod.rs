//! Lowers source text to the IR. Only this stage knows a grammar.

mod build;
mod context;
mod digest;
mod ecmascript;
mod go;
mod jumps;
mod literals;
mod parse;
mod python;
mod repair;
mod syntax;
#[cfg(test)]
mod tests;

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::ir::{Module, Problem};
use crate::source::{FileId, Language, SourceFile, Span};
use context::Context;
use syntax::Grammar;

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
    let tree = parse::parse(id, &file.text, grammar)?;
    let module = Module { digest: digest::of(&tree, language), ..empty_module(id, language) };
    let context = Context::new(&tree, module);
    Ok(match language {
        Language::TypeScript | Language::JavaScript => ecmascript::lower(context, tree.root()),
        Language::Python => python::lower(context, tree.root()),
        Language::Go => go::lower(context, tree.root()),
    })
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
