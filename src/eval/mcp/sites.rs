//! Finds, by syntax alone, the places that evaluation ought to reach.

use std::sync::Arc;

use crate::ir::walk::{Visitor, within_expr, within_function, within_statement};
use crate::ir::{BinaryOp, Entry, Expr, ExprKind, Function, Module, Name, Pattern, Stmt};
use crate::source::Span;

pub struct Site {
    pub span: Span,
    pub name: Name,
    /// The string is the key of a function in a table, and is not compared.
    pub is_table: bool,
    /// Outermost first.
    pub functions: Vec<Arc<Function>>,
}

/// The calls of any of these names, and the comparisons with any of these strings.
pub fn find_sites(module: &Module, is_wanted: &dyn Fn(&str) -> bool) -> Vec<Site> {
    let mut finder = Finder { is_wanted, functions: Vec::new(), sites: Vec::new() };
    finder.block(&module.body);
    finder.sites
}

pub fn holds_call(statement: &Stmt, call: Span) -> bool {
    let mut finder = Finder { is_wanted: &|_| true, functions: Vec::new(), sites: Vec::new() };
    finder.statement(statement);
    finder.sites.iter().any(|site| site.span == call)
}

/// Whether a condition is more than a literal or a test of how the module was started.
pub fn can_change(condition: &Expr) -> bool {
    let is_own_name = |it: &Expr| matches!(&it.kind, ExprKind::Name(name) if &**name == "__name__");
    match &condition.kind {
        ExprKind::Bool(_) => false,
        ExprKind::Binary(BinaryOp::Equal, sides) => !sides.iter().any(is_own_name),
        _ => true,
    }
}

struct Finder<'f> {
    is_wanted: &'f dyn Fn(&str) -> bool,
    functions: Vec<Arc<Function>>,
    sites: Vec<Site>,
}

impl Finder<'_> {
    fn note(&mut self, name: &Name, span: Span, is_table: bool) {
        if (self.is_wanted)(name) {
            let functions = self.functions.clone();
            self.sites.push(Site { span, name: name.clone(), is_table, functions });
        }
    }

    fn keyed(&mut self, key: &Expr, value: &Expr) {
        if let ExprKind::Str(name) = &key.kind
            && name.contains('/')
            && let ExprKind::Function(_) | ExprKind::Member(..) | ExprKind::Name(_) = value.kind
        {
            self.note(name, key.span, true);
        }
    }

    fn compared<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) {
        for expr in exprs {
            if let ExprKind::Str(text) = &expr.kind
                && text.contains('/')
            {
                self.note(text, expr.span, false);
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
                    self.note(name, expr.span, false);
                }
            }
            E::Binary(BinaryOp::Equal, parts) => self.compared(parts),
            // A store into an SDK's own table registers too.
            E::Assign(target, value) => {
                if let Pattern::Place(place) = &**target
                    && let E::Index(table, key) = &place.kind
                {
                    self.keyed(key, value);
                    if let E::Member(_, name) = &table.kind {
                        self.note(name, place.span, false);
                    }
                }
            }
            E::Record(entries) => {
                for entry in entries {
                    if let Entry::Pair(key, value) = entry {
                        self.keyed(key, value);
                    }
                }
            }
            _ => {}
        }
        within_expr(self, expr);
    }
}
