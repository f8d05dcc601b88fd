//! Constructors for the shapes of IR that every language needs.

use std::sync::Arc;

use crate::ir::{
    Arg, BinaryOp, Block, Case, Class, ClassKind, Expr, ExprKind, Function, Member, MemberKind,
    Name, Pattern, Stmt, UnaryOp,
};
use crate::source::Span;

pub fn at(span: Span, kind: ExprKind) -> Expr {
    Expr { kind, span }
}

pub fn variable(name: &Name, span: Span) -> Expr {
    at(span, ExprKind::Name(name.clone()))
}

pub fn unknown(span: Span) -> Expr {
    at(span, ExprKind::Opaque(Vec::new()))
}

pub fn member(object: Expr, name: Name, span: Span) -> Expr {
    at(span, ExprKind::Member(Box::new(object), name))
}

pub fn index(object: Expr, key: Expr, span: Span) -> Expr {
    at(span, ExprKind::Index(Box::new(object), Box::new(key)))
}

pub fn call(callee: Expr, args: impl IntoIterator<Item = Expr>, span: Span) -> Expr {
    call_with(callee, args.into_iter().map(Arg::Plain).collect(), span)
}

pub fn call_with(callee: Expr, args: Vec<Arg>, span: Span) -> Expr {
    at(span, ExprKind::Call { callee: Box::new(callee), args, is_new: false })
}

pub fn unary(op: UnaryOp, operand: Expr, span: Span) -> Expr {
    at(span, ExprKind::Unary(op, Box::new(operand)))
}

pub fn not(operand: Expr) -> Expr {
    let span = operand.span;
    unary(UnaryOp::Not, operand, span)
}

pub fn cast(value: Expr, to: Expr, span: Span) -> Expr {
    at(span, ExprKind::Cast { value: Box::new(value), to: Box::new(to) })
}

pub fn conditional(condition: Expr, then: Expr, otherwise: Expr, span: Span) -> Expr {
    let [condition, then, otherwise] = [condition, then, otherwise].map(Box::new);
    at(span, ExprKind::Conditional { condition, then, otherwise })
}

pub fn assign(target: Pattern, value: Expr, span: Span) -> Expr {
    at(span, ExprKind::Assign(Box::new(target), Box::new(value)))
}

/// The only item, or else what `combine` makes of them all.
pub fn one_or(items: Vec<Expr>, span: Span, combine: impl FnOnce(Vec<Expr>) -> ExprKind) -> Expr {
    match <[Expr; 1]>::try_from(items) {
        Ok([only]) => only,
        Err(items) => at(span, combine(items)),
    }
}

pub fn joined(op: BinaryOp, operands: Vec<Expr>, span: Span) -> Expr {
    one_or(operands, span, |operands| ExprKind::Binary(op, operands))
}

pub fn one_or_tuple(items: Vec<Expr>, span: Span) -> Expr {
    one_or(items, span, |items| ExprKind::Tuple(items.into_iter().map(Arg::Plain).collect()))
}

/// Applies an operator as it is spelled in any of the languages.
pub fn operate(operator: &str, operands: Vec<Expr>, span: Span) -> Expr {
    let applied = at(span, ExprKind::Binary(binary_op(operator), operands));
    let is_negated = matches!(operator, "!=" | "!==" | "<>" | "is not" | "not in");
    if is_negated { not(applied) } else { applied }
}

pub fn binary_op(operator: &str) -> BinaryOp {
    match operator {
        "&&" | "and" => BinaryOp::And,
        "||" | "or" => BinaryOp::Or,
        "??" => BinaryOp::Coalesce,
        "==" | "===" | "is" | "!=" | "!==" | "<>" | "is not" => BinaryOp::Equal,
        "<" => BinaryOp::Less,
        "<=" => BinaryOp::LessOrEqual,
        ">" => BinaryOp::Greater,
        ">=" => BinaryOp::GreaterOrEqual,
        "in" | "not in" => BinaryOp::In,
        "instanceof" => BinaryOp::InstanceOf,
        "+" => BinaryOp::Add,
        "-" => BinaryOp::Subtract,
        "*" => BinaryOp::Multiply,
        "/" => BinaryOp::Divide,
        "%" => BinaryOp::Remainder,
        "|" => BinaryOp::BitOr,
        _ => BinaryOp::Arithmetic,
    }
}

pub fn declare(name: Name, value: Expr) -> Stmt {
    bind(Pattern::Name(name), value)
}

pub fn bind(target: Pattern, value: Expr) -> Stmt {
    Stmt::Declare { target, hint: None, value: Some(value) }
}

pub fn declare_empty(name: Name) -> Stmt {
    Stmt::Declare { target: Pattern::Name(name), hint: None, value: None }
}

pub fn when(condition: Expr, body: Block) -> Stmt {
    Stmt::If { arms: vec![(condition, body)], otherwise: Vec::new() }
}

/// Gives a block its own scope if it declares anything.
pub fn scoped(block: Block) -> Block {
    if declares(&block) { vec![Stmt::Scope(block)] } else { block }
}

pub fn declares(block: &[Stmt]) -> bool {
    block.iter().any(|statement| matches!(statement, Stmt::Declare { .. }))
}

/// A block that `break` leaves, without being a loop.
pub fn breakable(body: Block, span: Span) -> Stmt {
    let cases = vec![Case { labels: Vec::new(), body, falls_through: false }];
    Stmt::Switch { subject: at(span, ExprKind::Nil), cases }
}

pub fn function(body: Block, span: Span) -> Function {
    Function {
        name: None,
        params: Vec::new(),
        body,
        returns: None,
        doc: None,
        receiver: None,
        type_params: Vec::new(),
        is_async: false,
        is_generator: false,
        span,
    }
}

pub fn function_value(function: Function) -> Expr {
    at(function.span, ExprKind::Function(Arc::new(function)))
}

/// Statements where only an expression can stand: a function that is called at once.
pub fn run_block(body: Block, span: Span) -> Expr {
    call(function_value(function(body, span)), [], span)
}

pub fn returning(value: Expr) -> Stmt {
    let span = value.span;
    Stmt::Return(Some(value), span)
}

pub fn class(name: Option<Name>, kind: ClassKind, span: Span) -> Class {
    let (bases, implements, members) = (Vec::new(), Vec::new(), Vec::new());
    Class { name, kind, bases, implements, members, doc: None, span }
}

pub fn class_value(class: Class) -> Expr {
    at(class.span, ExprKind::Class(Arc::new(class)))
}

pub fn class_member(name: Name, kind: MemberKind, value: Option<Expr>, span: Span) -> Member {
    Member { name, kind, hint: None, value, tag: None, span }
}

/// Names an anonymous function or class after what it is bound to.
pub fn named(mut value: Expr, name: &Name) -> Expr {
    let slot = match &mut value.kind {
        ExprKind::Function(function) => Arc::get_mut(function).map(|it| &mut it.name),
        ExprKind::Class(class) => Arc::get_mut(class).map(|it| &mut it.name),
        _ => None,
    };
    if let Some(slot) = slot {
        slot.get_or_insert_with(|| name.clone());
    }
    value
}

pub fn named_after(value: Expr, target: &Pattern) -> Expr {
    match target {
        Pattern::Name(name) => named(value, name),
        Pattern::Place(place) => named_by_key(value, place),
        _ => value,
    }
}

pub fn named_by_key(value: Expr, key: &Expr) -> Expr {
    match &key.kind {
        ExprKind::Str(name) | ExprKind::Member(_, name) => named(value, name),
        _ => value,
    }
}

/// An expression as the target of an assignment.
pub fn place(target: Expr) -> Pattern {
    match target.kind {
        ExprKind::Name(name) => Pattern::Name(name),
        ExprKind::Cast { value, .. } => place(*value),
        ExprKind::Nil => Pattern::Ignore,
        _ => Pattern::Place(Box::new(target)),
    }
}

pub fn bound_names(pattern: &Pattern, visit: &mut impl FnMut(&Name)) {
    let rest = match pattern {
        Pattern::Name(name) => return visit(name),
        Pattern::Default(inner, _) => return bound_names(inner, visit),
        Pattern::Place(_) | Pattern::Ignore => return,
        Pattern::Sequence { items, rest } => {
            items.iter().for_each(|item| bound_names(item, visit));
            rest
        }
        Pattern::Record { fields, rest } => {
            fields.iter().for_each(|(_, field)| bound_names(field, visit));
            rest
        }
    };
    if let Some(rest) = rest {
        bound_names(rest, visit);
    }
}
