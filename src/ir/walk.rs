//! Walks the IR without evaluating it.

use std::sync::Arc;

use super::{Arg, Entry, Expr, ExprKind, Function, Name, Pattern, Stmt};

/// Each method's default visits the node's children.
pub trait Visitor<'p>: Sized {
    fn statement(&mut self, statement: &'p Stmt) {
        within_statement(self, statement);
    }

    fn expr(&mut self, expr: &'p Expr) {
        within_expr(self, expr);
    }

    fn function(&mut self, function: &'p Arc<Function>) {
        within_function(self, function);
    }

    /// A type, or the key of a Go literal, which may be a field's name. Neither is code that runs.
    fn label(&mut self, _: &'p Expr) {}

    /// A name that is declared or assigned to.
    fn binding(&mut self, _: &'p Name) {}

    fn block(&mut self, block: &'p [Stmt]) {
        block.iter().for_each(|statement| self.statement(statement));
    }

    fn all(&mut self, exprs: impl IntoIterator<Item = &'p Expr>) {
        exprs.into_iter().for_each(|expr| self.expr(expr));
    }
}

pub fn within_function<'p>(visitor: &mut impl Visitor<'p>, function: &'p Function) {
    within_parameters(visitor, function);
    visitor.block(&function.body);
}

pub fn within_parameters<'p>(visitor: &mut impl Visitor<'p>, function: &'p Function) {
    for param in &function.params {
        pattern(visitor, &param.target);
        visitor.all(&param.default);
    }
}

pub fn within_statement<'p>(visitor: &mut impl Visitor<'p>, statement: &'p Stmt) {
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

pub fn within_expr<'p>(visitor: &mut impl Visitor<'p>, expr: &'p Expr) {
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
        | E::Yield { value: inner, .. } => visitor.expr(inner),
        E::Cast { value, to } => {
            visitor.expr(value);
            visitor.label(to);
        }
        E::ListOf(inner) | E::MapOf(inner) => visitor.label(inner),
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
            visitor.all(of.as_deref());
            for (key, value) in entries {
                key.iter().for_each(|key| visitor.label(key));
                visitor.expr(value);
            }
        }
        E::Comprehension { body, .. } => visitor.block(body),
        E::Function(function) => visitor.function(function),
        E::Class(class) => {
            let values = class.members.iter().filter_map(|member| member.value.as_ref());
            visitor.all(class.bases.iter().chain(values));
            let hints = class.members.iter().filter_map(|member| member.hint.as_ref());
            class.implements.iter().chain(hints).for_each(|hint| visitor.label(hint));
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
        | E::Super => {}
    }
}

fn pattern<'p>(visitor: &mut impl Visitor<'p>, target: &'p Pattern) {
    match target {
        Pattern::Name(name) => visitor.binding(name),
        Pattern::Ignore => {}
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
