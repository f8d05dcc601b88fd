//! Scripts that a server ships for a web page. An app's bundle holds the SDK's browser half, whose
//! registrations are not the server's.

use super::{Program, mentions_sdk};
use crate::gap::{Gap, Weight};
use crate::ir::walk::{Visitor, within_expr};
use crate::ir::{Expr, ExprKind};
use crate::source::{FileId, Language};

impl Program<'_> {
    /// It builds a page, and has no way to give or take a server: it imports and exports nothing.
    pub fn is_page_script(&self, file: FileId) -> bool {
        let source = &self.sources[file];
        let is_candidate = source.language == Some(Language::JavaScript)
            && source.text.contains("document.")
            && mentions_sdk(source)
            && self.entry_points.iter().all(|(entry, _)| *entry != file);
        is_candidate
            && self.module(file).is_some_and(|module| {
                let mut uses = Uses::default();
                uses.block(&module.body);
                module.specifiers.is_empty()
                    && module.exports.is_empty()
                    && uses.document
                    && !uses.standard_input
            })
    }

    pub fn unloaded_page_scripts(&self, pages: &[FileId], loaded: &[FileId]) -> Vec<Gap> {
        let reason = "not analysed: it uses MCP, but is a script for a web page that the server does not load";
        let remedy = "Name it as the target if you mean to run it";
        let unloaded = pages.iter().filter(|file| !loaded.contains(file));
        unloaded
            .map(|it| Gap::new(&self.sources[*it].path, Weight::Remark, reason, remedy))
            .collect()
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
