//! Finds, by syntax alone, the places that evaluation ought to reach.

use std::sync::Arc;

use crate::ir::walk::{Visitor, within_expr, within_function, within_statement};
use crate::ir::{BinaryOp, Expr, ExprKind, Function, Module, Name, Pattern, Stmt};
use crate::source::Span;

pub struct Site {
    pub span: Span,
    pub name: Name,
    /// Outermost first.
    pub functions: Vec<Arc<Function>>,
}

/// The calls of any of these names, and the comparisons with any of these strings.
pub fn find_sites(module: &Module, is_wanted: &dyn Fn(&str) -> bool) -> Vec<Site> {
    let mut finder = Finder { is_wanted, functions: Vec::new(), sites: Vec::new() };
    finder.block(&module.body);
    finder.sites
}

struct Finder<'f> {
    is_wanted: &'f dyn Fn(&str) -> bool,
    functions: Vec<Arc<Function>>,
    sites: Vec<Site>,
}

impl Finder<'_> {
    fn note(&mut self, name: &Name, span: Span) {
        if (self.is_wanted)(name) {
            self.sites.push(Site { span, name: name.clone(), functions: self.functions.clone() });
        }
    }

    fn compared<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) {
        for expr in exprs {
            if let ExprKind::Str(text) = &expr.kind
                && text.contains('/')
            {
                self.note(text, expr.span);
            }
        }
    }
}

impl Visitor<'_> for Finder<'_> {
    fn function(&mut self, function: &Arc<Function>) {
        self.functions.push(function.clone());
        within_function(self, function);
        self.functions.pop();
    }

    fn statement(&mut self, statement: &Stmt) {
        if let Stmt::Switch { cases, .. } = statement {
            self.compared(cases.iter().flat_map(|case| &case.labels));
        }
        within_statement(self, statement);
    }

    fn expr(&mut self, expr: &Expr) {
        use ExprKind as E;
        match &expr.kind {
            E::Call { callee, .. } => {
                let mut named = &**callee;
                while let E::Cast { value: inner, .. } | E::Index(inner, _) = &named.kind {
                    named = inner;
                }
                if let E::Member(_, name) | E::Name(name) = &named.kind {
                    self.note(name, expr.span);
                }
            }
            E::Binary(BinaryOp::Equal, parts) => self.compared(parts),
            // A store into an SDK's own table registers too.
            E::Assign(target, _) => {
                if let Pattern::Place(place) = &**target
                    && let E::Index(table, _) = &place.kind
                    && let E::Member(_, name) = &table.kind
                {
                    self.note(name, place.span);
                }
            }
            _ => {}
        }
        within_expr(self, expr);
    }
}
