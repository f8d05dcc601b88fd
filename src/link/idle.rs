//! Shipped scripts that hold registrations, and that nothing runs as the server.

use super::{Program, mentions_sdk};
use crate::gap::{Gap, Weight};
use crate::ir::walk::{Visitor, within_expr};
use crate::ir::{Expr, ExprKind};
use crate::load::paths;
use crate::source::{FileId, Language};

/// A smaller copy costs little, and is evaluated like any other file.
const LARGE_COPY: usize = 256 << 10;

impl Program<'_> {
    /// The gap that says why a file is left out, if it is.
    pub fn idle_script(&self, file: FileId) -> Option<Gap> {
        let source = &self.sources[file];
        if source.language != Some(Language::JavaScript)
            || self.entry_points.iter().any(|(entry, _)| *entry == file)
        {
            return None;
        }
        let what = if self.is_entry_in_another_format(file) {
            "an entry point's build in another module format"
        } else if self.is_page_script(file) {
            "a script for a web page"
        } else {
            return None;
        };
        let reason =
            format!("not analysed: it is taken for {what}, and the server does not load it");
        Some(Gap::new(
            &source.path,
            Weight::Remark,
            reason,
            "Name it as the target if you mean to run it",
        ))
    }

    fn is_entry_in_another_format(&self, file: FileId) -> bool {
        let stem = |file: FileId| paths::without_extension(&self.sources[file].path);
        let is_built = |file: FileId| self.sources[file].text.len() > LARGE_COPY;
        is_built(file)
            && self.entry_points.iter().any(|(it, _)| is_built(*it) && stem(*it) == stem(file))
    }

    /// An app's bundle holds the SDK's browser half. It has no way to give or take a server, since
    /// it imports and exports nothing.
    fn is_page_script(&self, file: FileId) -> bool {
        let source = &self.sources[file];
        source.text.contains("document.")
            && mentions_sdk(source)
            && self.module(file).is_some_and(|module| {
                let mut uses = Uses::default();
                uses.block(&module.body);
                module.specifiers.is_empty()
                    && module.exports.is_empty()
                    && uses.document
                    && !uses.standard_input
            })
    }
}

#[derive(Default)]
struct Uses {
    document: bool,
    standard_input: bool,
}

impl<'p> Visitor<'p> for Uses {
    fn expr(&mut self, expr: &'p Expr) {
        if let ExprKind::Member(owner, member) = &expr.kind
            && let ExprKind::Name(owner) = &owner.kind
        {
            self.document |= &**owner == "document"
                && matches!(&**member, "createElement" | "getElementById" | "querySelector");
            self.standard_input |= (&**owner, &**member) == ("process", "stdin");
        }
        within_expr(self, expr);
    }
}
