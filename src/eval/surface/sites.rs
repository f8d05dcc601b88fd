//! Finds, by syntax alone, the places that evaluation ought to reach.

use std::sync::Arc;

use crate::ir::{Arg, Block, Entry, Expr, ExprKind, Function, Module, Pattern, Stmt};
use crate::source::Span;

pub struct Site {
    pub span: Span,
    pub name: crate::ir::Name,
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
    fn note(&mut self, name: &crate::ir::Name, span: Span) {
        if (self.is_wanted)(name) {
            self.sites.push(Site { span, name: name.clone(), functions: self.functions.clone() });
        }
    }

    fn block(&mut self, block: &Block) {
        block.iter().for_each(|statement| self.statement(statement));
    }

    fn all<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) {
        exprs.into_iter().for_each(|expr| self.expr(expr));
    }

    fn compared<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) {
        for expr in exprs {
            match &expr.kind {
                ExprKind::Str(text) if text.contains('/') => self.note(text, expr.span),
                _ => self.expr(expr),
            }
        }
    }

    fn function(&mut self, function: &Arc<Function>) {
        self.functions.push(function.clone());
        self.block(&function.body);
        self.functions.pop();
    }

    fn statement(&mut self, statement: &Stmt) {
        match statement {
            Stmt::Expr(expr) => self.expr(expr),
            Stmt::Declare { value, .. } | Stmt::Return(value, _) | Stmt::Throw(value, _) => {
                self.all(value)
            }
            Stmt::If { arms, otherwise } => {
                for (condition, body) in arms {
                    self.expr(condition);
                    self.block(body);
                }
                self.block(otherwise);
            }
            Stmt::Switch { subject, cases } => {
                self.expr(subject);
                for case in cases {
                    self.compared(&case.labels);
                    self.block(&case.body);
                }
            }
            Stmt::ForEach { over, body, otherwise, .. } => {
                self.expr(over);
                [body, otherwise].into_iter().for_each(|block| self.block(block));
            }
            Stmt::While { condition, body, step } => {
                self.all(condition);
                [body, step].into_iter().for_each(|block| self.block(block));
            }
            Stmt::Try { body, catches, otherwise, finally } => {
                [body, otherwise, finally]
                    .into_iter()
                    .chain(catches.iter().map(|catch| &catch.body))
                    .for_each(|block| self.block(block));
            }
            Stmt::Scope(block) => self.block(block),
            Stmt::Method { function, .. } => self.function(function),
            Stmt::Import(_) | Stmt::Break | Stmt::Continue => {}
        }
    }

    fn args(&mut self, args: &[Arg]) {
        self.all(args.iter().map(
            |(Arg::Plain(expr)
             | Arg::Named(_, expr)
             | Arg::Spread(expr)
             | Arg::SpreadNamed(expr))| expr,
        ));
    }

    fn expr(&mut self, expr: &Expr) {
        use ExprKind as E;
        match &expr.kind {
            E::Call { callee, args, .. } => {
                let mut named = &**callee;
                while let E::Cast { value: inner, .. } | E::Index(inner, _) = &named.kind {
                    named = inner;
                }
                if let E::Member(_, name) | E::Name(name) = &named.kind {
                    self.note(name, expr.span);
                }
                self.expr(callee);
                self.args(args);
            }
            E::Binary(crate::ir::BinaryOp::Equal, parts) => self.compared(parts),
            E::Template(parts) | E::Binary(_, parts) | E::Sequence(parts) | E::Opaque(parts) => {
                self.all(parts)
            }
            E::Member(inner, _)
            | E::Unary(_, inner)
            | E::Await(inner)
            | E::Enter(inner)
            | E::Yield { value: inner, .. }
            | E::Cast { value: inner, .. }
            | E::Slice { of: inner, .. } => self.expr(inner),
            E::Index(owner, key) => self.all([&**owner, key]),
            E::List(items) | E::Tuple(items) => self.args(items),
            E::Record(entries) => entries.iter().for_each(|entry| match entry {
                Entry::Pair(_, value) | Entry::Spread(value) => self.expr(value),
                Entry::Getter(_, function) => self.function(function),
            }),
            E::Composite { entries, .. } => self.all(entries.iter().map(|(_, value)| value)),
            E::Comprehension { body, .. } => self.block(body),
            E::Function(function) => self.function(function),
            E::Class(class) => {
                self.all(class.members.iter().filter_map(|member| member.value.as_ref()))
            }
            E::Assign(target, value) => {
                if let Pattern::Place(place) = &**target {
                    // A store into an SDK's own table registers too.
                    if let E::Index(table, _) = &place.kind
                        && let E::Member(_, name) = &table.kind
                    {
                        self.note(name, place.span);
                    }
                    self.expr(place);
                }
                self.expr(value);
            }
            E::Conditional { condition, then, otherwise } => {
                self.all([&**condition, then, otherwise])
            }
            E::Nil
            | E::Bool(_)
            | E::Number(_)
            | E::Str(_)
            | E::Regex { .. }
            | E::Name(_)
            | E::Super
            | E::ListOf(_)
            | E::MapOf(_) => {}
        }
    }
}
