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
use crate::syntax::{self, Grammar, Meter};
use context::Context;

pub const SYNTAX_ERROR: &str = "a syntax error, or syntax that the parser does not know";

/// Never fails: what cannot be represented is listed in the module's problems.
pub fn lower(id: FileId, file: &SourceFile, language: Language) -> Module {
    lower_within(id, file, language, u64::MAX)
}

/// The parser may hold `room` bytes.
pub fn lower_within(id: FileId, file: &SourceFile, language: Language, room: u64) -> Module {
    let mut meter = Meter::with_room(room);
    let attempt = catch_unwind(AssertUnwindSafe(|| try_lower(id, file, language, &mut meter)));
    let module = match attempt {
        _ if meter.is_out_of_room => left_out(id, language),
        Ok(Ok(module)) => module,
        Ok(Err(reason)) => lost(id, language, reason),
        Err(_) => lost(id, language, "an internal error stopped the analysis of this file"),
    };
    Module { operations: meter.operations, ..module }
}

pub fn left_out(id: FileId, language: Language) -> Module {
    Module { is_left_out: true, ..lost(id, language, "the review's budget ran out") }
}

fn lost(id: FileId, language: Language, reason: &str) -> Module {
    let span = Span { file: id, start: 0, end: 0 };
    let problems = vec![Problem { span, reason: reason.to_owned(), severe: true }];
    Module { problems, ..empty_module(id, language) }
}

fn try_lower(
    id: FileId,
    file: &SourceFile,
    language: Language,
    meter: &mut Meter,
) -> Result<Module, &'static str> {
    let grammar = Grammar::of(language, &file.path);
    let tree = syntax::parse_metered(id, &file.text, grammar, meter)?;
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
        operations: 0,
        bytes: 0,
        is_left_out: false,
    }
}
