//! What the IR says by itself, with no graph.

use crate::ir::{Binding, Expr, ExprKind, Pattern, Stmt};

/// Whether a URL's host is settled by the end of this text.
pub fn fixes_host(text: &str) -> bool {
    text.rsplit("://").next().is_some_and(|rest| rest.contains(['/', '?', '#']))
}

/// The names that a block declares in its own scope.
pub fn declared_in<'p>(block: &'p [Stmt], found: &mut impl FnMut(&'p str)) {
    for statement in block {
        match statement {
            Stmt::Declare { target, .. } => names_in(target, found),
            Stmt::Import(import) => {
                for binding in &import.binds {
                    if let Binding::Member { local, .. } = binding {
                        found(local);
                    }
                }
            }
            _ => {}
        }
    }
}

fn names_in<'p>(pattern: &'p Pattern, found: &mut impl FnMut(&'p str)) {
    match pattern {
        Pattern::Name(name) => found(name),
        Pattern::Sequence { items, rest } => {
            items.iter().chain(rest.as_deref()).for_each(|item| names_in(item, found))
        }
        Pattern::Record { fields, rest } => {
            let parts = fields.iter().map(|(_, it)| it).chain(rest.as_deref());
            parts.for_each(|it| names_in(it, found))
        }
        Pattern::Default(inner, _) => names_in(inner, found),
        Pattern::Place(_) | Pattern::Ignore => {}
    }
}

pub fn text_of(expr: &Expr) -> Option<&str> {
    if let ExprKind::Str(text) = &expr.kind { Some(text) } else { None }
}

/// The last name in `a`, `a.b` or `a.b[T]`.
pub fn last_name(expr: &Expr) -> Option<&str> {
    match &expr.kind {
        ExprKind::Name(name) | ExprKind::Member(_, name) => Some(name),
        ExprKind::Index(generic, _) => last_name(generic),
        _ => None,
    }
}
