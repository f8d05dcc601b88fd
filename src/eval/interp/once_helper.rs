//! Knows by its shape the helper with which a bundler runs a wrapped module once:
//! `() => (module || run((module = { exports: {} }).exports, module), module.exports)`, or
//! `() => (run && (result = run(run = 0)), result)`.

use std::sync::Arc;

use crate::ir::walk::{Visitor, within_expr, within_statement};
use crate::ir::{Arg, Entry, Expr, ExprKind, Function, Name, Pattern, Stmt};

/// It can name nothing but what it was given, so it has no effect of its own.
pub fn is_once_helper(function: &Function, is_given: &dyn Fn(&str) -> bool) -> bool {
    let mut shape = Shape { is_given, caught: Vec::new(), keeps_flag: false, does_more: false };
    shape.block(&function.body);
    shape.keeps_flag && !shape.does_more
}

struct Shape<'a> {
    is_given: &'a dyn Fn(&str) -> bool,
    caught: Vec<&'a Name>,
    keeps_flag: bool,
    does_more: bool,
}

impl<'a> Visitor<'a> for Shape<'a> {
    fn statement(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::Try { catches, .. } => {
                self.caught.extend(catches.iter().filter_map(|it| match &it.binding {
                    Some(Pattern::Name(name)) => Some(name),
                    _ => None,
                }))
            }
            Stmt::Expr(_)
            | Stmt::If { .. }
            | Stmt::Scope(_)
            | Stmt::Return(..)
            | Stmt::Throw(..) => {}
            _ => self.does_more = true,
        }
        within_statement(self, statement);
    }

    fn expr(&mut self, expr: &'a Expr) {
        match &expr.kind {
            ExprKind::Name(name) => self.binding(name),
            ExprKind::Member(_, name) | ExprKind::Str(name) => {
                self.does_more |= **name != *"exports"
            }
            ExprKind::Assign(_, value) => self.keeps_flag |= is_new_module(value),
            ExprKind::Call { args, .. } => self.keeps_flag |= args.iter().any(clears_variable),
            _ => {}
        }
        within_expr(self, expr);
    }

    fn function(&mut self, _: &'a Arc<Function>) {
        self.does_more = true;
    }

    fn binding(&mut self, name: &'a Name) {
        self.does_more |= !(self.is_given)(name)
            && !self.caught.contains(&name)
            && **name != *"__getOwnPropNames";
    }
}

fn is_new_module(value: &Expr) -> bool {
    matches!(&value.kind, ExprKind::Record(entries) if matches!(entries[..], [Entry::Pair(..)]))
}

fn clears_variable(argument: &Arg) -> bool {
    let Arg::Plain(Expr { kind: ExprKind::Assign(_, value), .. }) = argument else { return false };
    matches!(value.kind, ExprKind::Number(0.0))
}
