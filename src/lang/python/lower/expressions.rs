//! Expressions.

use std::mem::take;

use super::Python;
use crate::ir::{Arg, BinaryOp, Block, Entry, Expr, ExprKind, Pattern, Stmt, UnaryOp};
use crate::lang::lowering::build::{self, at, named_by_key};
use crate::lang::lowering::context::Lowering;
use crate::lang::lowering::literals::number;
use crate::source::Span;
use crate::syntax::Node;

impl<'t> Python<'t> {
    pub(super) fn expression(&mut self, node: Node<'t>) -> Expr {
        let span = node.span();
        if let Some(repaired) = self.use_of_type(node) {
            return repaired;
        }
        let kind = match node.kind() {
            "identifier" => ExprKind::Name(self.cx.name(node)),
            "attribute" | "member_type" => {
                ExprKind::Member(self.boxed(node.first()), self.cx.name(node.last()))
            }
            "call" => return self.call(node),
            "string" | "concatenated_string" => return self.string(node),
            "integer" | "float" => ExprKind::Number(number(node.text())),
            "true" | "false" => ExprKind::Bool(node.kind() == "true"),
            "none" => ExprKind::Nil,
            "ellipsis" => ExprKind::Name(self.cx.intern("Ellipsis")),
            "subscript" => return self.subscript(node),
            "generic_type" => {
                let base = self.expr(node.first());
                let arguments = self.exprs(node.last().children());
                return build::index(
                    base,
                    build::one_or_tuple(arguments, node.last().span()),
                    span,
                );
            }
            "union_type" => {
                let mut options = Vec::new();
                for option in self.exprs(node.children()) {
                    match option.kind {
                        ExprKind::Binary(BinaryOp::BitOr, more) => options.extend(more),
                        _ => options.push(option),
                    }
                }
                ExprKind::Binary(BinaryOp::BitOr, options)
            }
            "list" => ExprKind::List(self.arguments(node)),
            "set" => {
                let list = at(node.span(), ExprKind::List(self.arguments(node)));
                ExprKind::Unary(UnaryOp::Set, Box::new(list))
            }
            "tuple" | "expression_list" | "pattern_list" => ExprKind::Tuple(self.arguments(node)),
            "dictionary" => ExprKind::Record(node.children().map(|it| self.entry(it)).collect()),
            "list_comprehension"
            | "set_comprehension"
            | "generator_expression"
            | "dictionary_comprehension" => {
                let clauses: Vec<_> = node.children().skip(1).collect();
                let body = self.comprehension(&clauses, node.field("body"));
                ExprKind::Comprehension { body, is_dict: node.kind() == "dictionary_comprehension" }
            }
            "pair" => ExprKind::Tuple(self.arguments(node)),
            "parenthesized_expression"
            | "type"
            | "as_pattern"
            | "decorator"
            | "if_clause"
            | "list_splat"
            | "list_splat_pattern"
            | "dictionary_splat"
            | "parenthesized_list_splat"
            | "splat_type" => return self.expr(node.first()),
            "binary_operator" | "boolean_operator" => return self.binary(node),
            "comparison_operator" => return self.comparison(node),
            "not_operator" => ExprKind::Unary(UnaryOp::Not, self.boxed(node.first())),
            // A star that the parser was given as a minus.
            "unary_operator" if node.text().starts_with('*') => return self.expr(node.first()),
            "unary_operator" => {
                let op = if node.has_token("-") { UnaryOp::Negate } else { UnaryOp::Numeric };
                ExprKind::Unary(op, self.boxed(node.first()))
            }
            "conditional_expression" => return self.conditional(node),
            "named_expression" => {
                let value = self.expr(node.field("value"));
                return self.walrus(node, value, span);
            }
            "lambda" => return build::function_value(self.function(node)),
            "await" => ExprKind::Await(self.boxed(node.first())),
            "yield" => {
                self.scope.yields = true;
                let value = self.optional(node.first()).unwrap_or(at(span, ExprKind::Nil));
                ExprKind::Yield { value: Box::new(value), spreads: node.has_token("from") }
            }
            _ => return self.opaque(node),
        };
        at(span, kind)
    }

    /// Puts `type` back in front of the brackets from which the grammar took it.
    fn use_of_type(&mut self, node: Node<'t>) -> Option<Expr> {
        let (keyword, start) = self.misread_type?;
        let is_bracket = matches!(node.kind(), "parenthesized_expression" | "tuple" | "list");
        if !is_bracket || node.span().start != start {
            return None;
        }
        let name = build::variable(&self.cx.intern("type"), keyword);
        let (args, span) = (self.exprs(node.children()), Span { end: node.span().end, ..keyword });
        Some(match node.kind() {
            "list" => build::index(name, build::one_or_tuple(args, node.span()), span),
            _ => build::call(name, args, span),
        })
    }

    fn walrus(&mut self, node: Node<'t>, value: Expr, span: Span) -> Expr {
        let name = self.cx.name(node.field("name"));
        self.scope.assigned_in_expressions.push(name.clone());
        build::assign(Pattern::Name(name), value, span)
    }

    fn conditional(&mut self, node: Node<'t>) -> Expr {
        // The grammar reads `x := a if b else c` as `(x := a) if b else c`.
        let first = node.first();
        let is_walrus = first.kind() == "named_expression";
        let then = if is_walrus { first.field("value") } else { first };
        let span = Span { start: then.span().start, ..node.span() };
        let [then, condition, otherwise] = [then, node.nth(1), node.nth(2)].map(|it| self.expr(it));
        let value = build::conditional(condition, then, otherwise, span);
        if is_walrus { self.walrus(first, value, node.span()) } else { value }
    }

    fn call(&mut self, node: Node<'t>) -> Expr {
        let callee = self.expr(node.field("function"));
        let args = match node.field("arguments") {
            only if only.kind() == "generator_expression" => vec![Arg::Plain(self.expr(only))],
            list => self.arguments(list),
        };
        if let ExprKind::Name(name) | ExprKind::Member(_, name) = &callee.kind
            && matches!(&**name, "import_module" | "__import__")
        {
            self.cx.note_import_call(&args);
        }
        build::call_with(callee, args, node.span())
    }

    pub(super) fn arguments(&mut self, list: Node<'t>) -> Vec<Arg> {
        let lower = |node: Node<'t>| match node.kind() {
            "keyword_argument" => {
                Arg::Named(self.cx.name(node.field("name")), self.expr(node.field("value")))
            }
            "dictionary_splat" => Arg::SpreadNamed(self.expr(node)),
            // The grammar sometimes binds the star of `*a.b()` to `a` alone.
            _ if node.text().starts_with('*') => Arg::Spread(self.expr(node)),
            _ => Arg::Plain(self.expr(node)),
        };
        list.children().map(lower).collect()
    }

    fn entry(&mut self, node: Node<'t>) -> Entry {
        if node.kind() != "pair" {
            return Entry::Spread(self.expr(node));
        }
        let key = self.expr(node.field("key"));
        let value = named_by_key(self.expr(node.field("value")), &key);
        Entry::Pair(key, value)
    }

    fn subscript(&mut self, node: Node<'t>) -> Expr {
        let of = self.expr(node.field("value"));
        let slice = node.field("subscript");
        if slice.kind() != "slice" || node.has_token(",") {
            let keys = self.exprs(node.fields("subscript"));
            let span = Span { end: node.last().span().end, ..slice.span() };
            return build::index(of, build::one_or_tuple(keys, span), node.span());
        }
        let mut bounds = [None, None, None];
        let mut position = 0;
        for part in slice.parts() {
            match bounds.get_mut(position) {
                _ if part.kind() == ":" => position += 1,
                Some(bound) if part.is_named() => *bound = Some(self.boxed(part)),
                _ => {}
            }
        }
        let [from, to, step] = bounds;
        let sliced = at(node.span(), ExprKind::Slice { of: Box::new(of), from, to });
        // A step reorders or drops elements, which a plain slice does not.
        match step {
            Some(step) => at(node.span(), ExprKind::Opaque(vec![sliced, *step])),
            None => sliced,
        }
    }

    fn comparison(&mut self, node: Node<'t>) -> Expr {
        let operators = node.parts().filter(|part| part.field_name() == "operators");
        let pairs = node.children().zip(node.children().skip(1));
        let tests = operators.zip(pairs).map(|(operator, (left, right))| {
            let span = Span { end: right.span().end, ..left.span() };
            build::operate(operator.kind(), vec![self.expr(left), self.expr(right)], span)
        });
        build::joined(BinaryOp::And, tests.collect(), node.span())
    }

    fn comprehension(&mut self, clauses: &[Node<'t>], element: Node<'t>) -> Block {
        let Some((&clause, rest)) = clauses.split_first() else {
            let spreads = element.text().starts_with('*');
            let kind = ExprKind::Yield { value: self.boxed(element), spreads };
            return vec![Stmt::Expr(at(element.span(), kind))];
        };
        let lowered = self.nested(clause, |this| {
            if clause.kind() == "if_clause" {
                return build::when(this.expr(clause), this.comprehension(rest, element));
            }
            // A comprehension's variable is its own, even if the name is `global` around it.
            let outer = take(&mut this.scope.outer);
            this.for_each(clause, |this| {
                this.scope.outer = outer;
                this.comprehension(rest, element)
            })
        });
        lowered.into_iter().collect()
    }
}
