//! Expressions, and types, which are expressions too.

use super::Go;
use crate::ir::{Arg, BinaryOp, Expr, ExprKind, Name, UnaryOp};
use crate::lang::lowering::build::{self, at, one_or_tuple};
use crate::lang::lowering::context::Lowering;
use crate::lang::lowering::literals::{Escapes, number, unescape};
use crate::source::Span;
use crate::syntax::Node;

impl<'t> Go<'t> {
    pub(super) fn expression(&mut self, node: Node<'t>) -> Expr {
        let span = node.span();
        let kind = match node.kind() {
            "identifier" | "type_identifier" | "package_identifier" | "field_identifier" => {
                ExprKind::Name(self.cx.name(node))
            }
            "selector_expression" | "qualified_type" => {
                ExprKind::Member(self.boxed(node.first()), self.cx.name(node.last()))
            }
            "call_expression" => return self.call(node),
            "interpreted_string_literal" | "raw_string_literal" | "rune_literal" => {
                ExprKind::Str(self.string(node))
            }
            "int_literal" | "float_literal" | "imaginary_literal" => {
                ExprKind::Number(number(node.text()))
            }
            "true" | "false" => ExprKind::Bool(node.kind() == "true"),
            "nil" => ExprKind::Nil,
            "iota" => {
                self.iota.map_or_else(|| ExprKind::Name(self.cx.name(node)), ExprKind::Number)
            }
            "expression_list" | "type_arguments" => {
                return one_or_tuple(self.exprs(node.children()), span);
            }
            "parenthesized_expression"
            | "parenthesized_type"
            | "pointer_type"
            | "negated_type"
            | "literal_element" => return self.expr(node.first()),
            "binary_expression" => return self.binary(node),
            "unary_expression" => self.unary(node),
            "index_expression" | "generic_type" | "type_instantiation_expression" => {
                let base = self.expr(node.first());
                let keys = self.exprs(node.children().skip(1));
                return build::index(base, one_or_tuple(keys, span), span);
            }
            "slice_expression" => ExprKind::Slice {
                of: self.boxed(node.field("operand")),
                from: self.optional(node.field("start")).map(Box::new),
                to: self.optional(node.field("end")).map(Box::new),
            },
            "composite_literal" => {
                return self.composite(node.field("type"), node.field("body"), span);
            }
            "func_literal" => return build::function_value(self.function(node)),
            "type_assertion_expression" => {
                let value = self.expr(node.field("operand"));
                return build::cast(value, self.expr(node.field("type")), span);
            }
            "type_conversion_expression" => return self.conversion(node),
            "slice_type" | "array_type" | "implicit_length_array_type" => {
                ExprKind::ListOf(self.boxed(node.field("element")))
            }
            "map_type" => ExprKind::MapOf(self.boxed(node.field("value"))),
            "struct_type" => return build::class_value(self.class(node)),
            "type_elem" => {
                return build::joined(BinaryOp::BitOr, self.exprs(node.children()), span);
            }
            "channel_type" => ExprKind::Name(self.cx.intern("chan")),
            "function_type" | "interface_type" => return build::unknown(span),
            _ => return self.opaque(node),
        };
        at(span, kind)
    }

    pub(super) fn string(&mut self, node: Node<'t>) -> Name {
        let text = node.text_between(node.span().start + 1, node.span().end.saturating_sub(1));
        let is_raw = node.kind() == "raw_string_literal";
        self.cx.string(if is_raw { text.into() } else { unescape(text, Escapes::Go) })
    }

    fn unary(&mut self, node: Node<'t>) -> ExprKind {
        let operand = self.boxed(node.field("operand"));
        let op = match node.field("operator").kind() {
            "<-" => UnaryOp::Receive,
            "!" => UnaryOp::Not,
            "-" => UnaryOp::Negate,
            "&" => UnaryOp::AddressOf,
            "*" => UnaryOp::Dereference,
            _ => UnaryOp::Numeric,
        };
        ExprKind::Unary(op, operand)
    }

    fn call(&mut self, node: Node<'t>) -> Expr {
        let mut callee = self.expr(node.field("function"));
        if let Some(types) = self.optional(node.field("type_arguments")) {
            let span = Span { end: node.field("type_arguments").span().end, ..node.span() };
            callee = build::index(callee, types, span);
        }
        let args = node.field("arguments").children().map(|argument| match argument.kind() {
            "variadic_argument" => Arg::Spread(self.expr(argument.first())),
            _ => Arg::Plain(self.expr(argument)),
        });
        let args: Vec<_> = args.collect();
        build::call_with(callee, args, node.span())
    }

    /// The grammar also reads `f[T](x)` and `handlers[name](x)` as conversions.
    fn conversion(&mut self, node: Node<'t>) -> Expr {
        let (written, span) = (node.field("type"), node.span());
        let (to, value) = (self.expr(written), self.expr(node.field("operand")));
        let is_named =
            matches!(to.kind, ExprKind::Name(_) | ExprKind::Member(..) | ExprKind::Index(..));
        match written.kind() {
            "pointer_type" if is_named => {
                build::unary(UnaryOp::Dereference, build::call(to, [value], span), span)
            }
            _ if is_named => build::call(to, [value], span),
            _ => build::cast(value, to, span),
        }
    }

    fn composite(&mut self, mut written: Node<'t>, body: Node<'t>, span: Span) -> Expr {
        let of = self.optional(written).map(Box::new);
        while matches!(written.kind(), "pointer_type" | "parenthesized_type") {
            written = written.first();
        }
        let key_type = written.field("key");
        let value_type = written.field("element").present().unwrap_or(written.field("value"));
        let entries = body.children().map(|entry| {
            if entry.kind() != "keyed_element" {
                return (None, self.element(entry, value_type));
            }
            let key = self.element(entry.field("key"), key_type);
            let value = match (&key.kind, self.element(entry.field("value"), value_type)) {
                (ExprKind::Name(name) | ExprKind::Str(name), value) => build::named(value, name),
                (_, value) => value,
            };
            (Some(key), value)
        });
        at(span, ExprKind::Composite { of, entries: entries.collect() })
    }

    /// A key or value of a composite literal, where a nested literal may leave out its type.
    fn element(&mut self, node: Node<'t>, elided: Node<'t>) -> Expr {
        let (inner, span) = (node.first(), node.span());
        if inner.kind() != "literal_value" {
            return self.expr(inner);
        }
        let literal = self.nested(node, |this| this.composite(elided, inner, span));
        literal.unwrap_or_else(|| build::unknown(span))
    }
}
