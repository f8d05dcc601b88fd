//! Walks the IR without evaluating it.

use std::sync::Arc;

use crate::ir::{Arg, Entry, Expr, ExprKind, Function, Pattern, Stmt};

/// Each method's default visits the node's children.
pub trait Visitor: Sized {
    fn statement(&mut self, statement: &Stmt) {
        within_statement(self, statement);
    }

    fn expr(&mut self, expr: &Expr) {
        within_expr(self, expr);
    }

    fn function(&mut self, function: &Arc<Function>) {
        within_function(self, function);
    }

    fn block(&mut self, block: &[Stmt]) {
        block.iter().for_each(|statement| self.statement(statement));
    }

    fn all<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) {
        exprs.into_iter().for_each(|expr| self.expr(expr));
    }
}

pub fn within_function(visitor: &mut impl Visitor, function: &Function) {
    for param in &function.params {
        pattern(visitor, &param.target);
        visitor.all(&param.default);
    }
    visitor.block(&function.body);
}

pub fn within_statement(visitor: &mut impl Visitor, statement: &Stmt) {
    match statement {
        Stmt::Expr(expr) => visitor.expr(expr),
        Stmt::Declare { target, value, .. } => {
            pattern(visitor, target);
            visitor.all(value);
        }
        Stmt::Return(value, _) | Stmt::Throw(value, _) => visitor.all(value),
        Stmt::If { arms, otherwise } => {
            for (condition, body) in arms {
                visitor.expr(condition);
                visitor.block(body);
            }
            visitor.block(otherwise);
        }
        Stmt::Switch { subject, cases } => {
            visitor.expr(subject);
            for case in cases {
                visitor.all(&case.labels);
                visitor.block(&case.body);
            }
        }
        Stmt::ForEach { target, over, body, otherwise, .. } => {
            pattern(visitor, target);
            visitor.expr(over);
            [body, otherwise].into_iter().for_each(|block| visitor.block(block));
        }
        Stmt::While { condition, body, step } => {
            visitor.all(condition);
            [body, step].into_iter().for_each(|block| visitor.block(block));
        }
        Stmt::Try { body, catches, otherwise, finally } => {
            let handlers = catches.iter().map(|catch| &catch.body);
            let blocks = [body, otherwise, finally].into_iter().chain(handlers);
            blocks.for_each(|block| visitor.block(block));
        }
        Stmt::Scope(block) => visitor.block(block),
        Stmt::Method { function, .. } => visitor.function(function),
        Stmt::Import(_) | Stmt::Break | Stmt::Continue => {}
    }
}

pub fn within_expr(visitor: &mut impl Visitor, expr: &Expr) {
    use ExprKind as E;
    match &expr.kind {
        E::Call { callee, args, .. } => {
            visitor.expr(callee);
            visitor.all(args.iter().map(Arg::value));
        }
        E::Template(parts) | E::Binary(_, parts) | E::Sequence(parts) | E::Opaque(parts) => {
            visitor.all(parts)
        }
        E::Member(inner, _)
        | E::Unary(_, inner)
        | E::Await(inner)
        | E::Enter(inner)
        | E::Yield { value: inner, .. }
        | E::Cast { value: inner, .. } => visitor.expr(inner),
        E::Slice { of, from, to } => {
            visitor.all([of].into_iter().chain(from).chain(to).map(|part| &**part))
        }
        E::Index(owner, key) => visitor.all([&**owner, key]),
        E::List(items) | E::Tuple(items) => visitor.all(items.iter().map(Arg::value)),
        E::Record(entries) => entries.iter().for_each(|entry| match entry {
            Entry::Pair(key, value) => visitor.all([key, value]),
            Entry::Spread(value) => visitor.expr(value),
            Entry::Getter(_, function) => visitor.function(function),
        }),
        E::Composite { of, entries } => {
            visitor.all(of.as_deref().into_iter().chain(entries.iter().map(|(_, value)| value)))
        }
        E::Comprehension { body, .. } => visitor.block(body),
        E::Function(function) => visitor.function(function),
        E::Class(class) => {
            let values = class.members.iter().filter_map(|member| member.value.as_ref());
            visitor.all(class.bases.iter().chain(values));
        }
        E::Assign(target, value) => {
            pattern(visitor, target);
            visitor.expr(value);
        }
        E::Conditional { condition, then, otherwise } => {
            visitor.all([&**condition, then, otherwise])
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

fn pattern(visitor: &mut impl Visitor, target: &Pattern) {
    match target {
        Pattern::Name(_) | Pattern::Ignore => {}
        Pattern::Place(place) => visitor.expr(place),
        Pattern::Sequence { items, .. } => items.iter().for_each(|item| pattern(visitor, item)),
        Pattern::Record { fields, .. } => fields.iter().for_each(|(key, field)| {
            visitor.expr(key);
            pattern(visitor, field);
        }),
        Pattern::Default(inner, default) => {
            pattern(visitor, inner);
            visitor.expr(default);
        }
    }
}
