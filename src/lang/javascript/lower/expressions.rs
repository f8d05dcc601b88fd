//! Expressions and literals.

use std::sync::Arc;

use super::Script;
use crate::ir::{Arg, Entry, Expr, ExprKind, Name, UnaryOp};
use crate::lang::lowering::build::{self, assign, at, named_after, named_by_key};
use crate::lang::lowering::context::Lowering;
use crate::lang::lowering::literals::{Escapes, number, unescape};
use crate::source::Span;
use crate::syntax::Node;

impl<'t> Script<'t> {
    pub(super) fn expression(&mut self, node: Node<'t>) -> Expr {
        let span = node.span();
        let kind = match node.kind() {
            "identifier" | "shorthand_property_identifier" => {
                let name = self.cx.name(node);
                if name.ends_with(')') {
                    self.cx.problem(span, "a dynamic import was read as a type", true);
                }
                *self.reads.entry(name.clone()).or_default() += 1;
                ExprKind::Name(name)
            }
            "member_expression" | "nested_identifier" => {
                let name = self.cx.name(node.field("property"));
                let (object, operand) = (node.field("object"), self.expr(node.field("object")));
                // Every constructor is a function, whatever it constructs.
                if &*name == "constructor"
                    && matches!(&operand.kind, ExprKind::Member(_, it) if *it == name)
                {
                    let function = || build::variable(&"Function".into(), span);
                    return build::conditional(operand, function(), function(), span);
                }
                return postfix(operand, object, span, |it, span| build::member(it, name, span));
            }
            "call_expression" => return self.call(node),
            "string" => ExprKind::Str(self.string(node)),
            "number" => ExprKind::Number(number(node.text())),
            "true" | "false" => ExprKind::Bool(node.kind() == "true"),
            "null" | "undefined" => ExprKind::Nil,
            "this" | "import" => ExprKind::Name(self.cx.intern(node.kind())),
            "super" => ExprKind::Super,
            "meta_property" => {
                let is_import = node.has_token("import");
                let (object, name) = if is_import { ("import", "meta") } else { ("new", "target") };
                let object = build::variable(&self.cx.intern(object), span);
                return build::member(object, self.cx.intern(name), span);
            }
            "private_property_identifier" => ExprKind::Str(self.cx.name(node)),
            "template_string" => return self.template(node),
            "regex" => ExprKind::Regex {
                pattern: node.field("pattern").text().into(),
                flags: self.cx.intern(node.field("flags").text()),
            },
            "object" => ExprKind::Record(node.children().map(|it| self.entry(it)).collect()),
            "array" => ExprKind::List(self.elements(node)),
            "subscript_expression" => {
                let (object, operand) = (node.field("object"), self.expr(node.field("object")));
                let key = self.expr(node.field("index"));
                return postfix(operand, object, span, |it, span| build::index(it, key, span));
            }
            "new_expression" => ExprKind::Call {
                callee: self.boxed(node.field("constructor")),
                args: self.elements(node.field("arguments")),
                is_new: true,
            },
            "arrow_function" | "function_expression" | "generator_function" | "class" => {
                return self.function_or_class_expression(node);
            }
            "method_definition" => return build::function_value(self.function(node, None)),
            "parenthesized_expression"
            | "non_null_expression"
            | "satisfies_expression"
            | "instantiation_expression"
            | "computed_property_name"
            | "template_substitution"
            | "decorator" => return self.expr(node.first()),
            "as_expression" => return self.cast(node, node.first(), node.nth(1)),
            "type_assertion" => return self.cast(node, node.last(), node.first().first()),
            "binary_expression" => return self.binary(node),
            "unary_expression" => self.unary(node),
            "await_expression" => ExprKind::Await(self.boxed(node.first())),
            "ternary_expression" => {
                let [condition, then, otherwise] = ["condition", "consequence", "alternative"]
                    .map(|field| self.expr(node.field(field)));
                return build::conditional(condition, then, otherwise, span);
            }
            "assignment_expression" => {
                let target = self.pattern(node.field("left"));
                let value = named_after(self.expr(node.field("right")), &target);
                return assign(target, value, span);
            }
            "augmented_assignment_expression" => {
                let value = self.augmented(node, node.field("left"), node.field("right"));
                return assign(self.pattern(node.field("left")), value, span);
            }
            "update_expression" => {
                let value = self.stepped(node, node.first());
                return assign(self.pattern(node.first()), value, span);
            }
            "sequence_expression" => ExprKind::Sequence(self.exprs(node.children())),
            "yield_expression" => ExprKind::Yield {
                value: Box::new(self.optional(node.first()).unwrap_or(at(span, ExprKind::Nil))),
                spreads: node.has_token("*"),
            },
            _ => return self.opaque(node),
        };
        at(span, kind)
    }

    pub(super) fn string(&mut self, node: Node<'t>) -> Name {
        let Span { start, end, .. } = node.span();
        self.text(node, start + 1, end.saturating_sub(1))
    }

    fn text(&mut self, node: Node<'t>, start: u32, end: u32) -> Name {
        self.cx.string(unescape(node.text_between(start, end), Escapes::EcmaScript))
    }

    /// The strings of a template, which are one more than its substitutions.
    fn template_strings(&mut self, node: Node<'t>) -> Vec<Expr> {
        let whole = node.span();
        let holes = node.children_of("template_substitution").map(Node::span);
        let closing = Span { start: whole.end.saturating_sub(1), ..whole };
        let mut start = whole.start + 1;
        let mut strings = Vec::new();
        for hole in holes.chain([closing]) {
            let span = Span { start: start.min(hole.start), end: hole.start, ..whole };
            strings.push(at(span, ExprKind::Str(self.text(node, span.start, span.end))));
            start = hole.end;
        }
        strings
    }

    fn template(&mut self, node: Node<'t>) -> Expr {
        let mut holes = node.children_of("template_substitution").peekable();
        if holes.peek().is_none() {
            return at(node.span(), ExprKind::Str(self.string(node)));
        }
        let mut parts = Vec::new();
        for string in self.template_strings(node) {
            if string.span.start < string.span.end {
                parts.push(string);
            }
            parts.extend(holes.next().map(|hole| self.expr(hole)));
        }
        at(node.span(), ExprKind::Template(parts))
    }

    fn call(&mut self, node: Node<'t>) -> Expr {
        let (function, arguments) = (node.field("function"), node.field("arguments"));
        // The grammar may read `await (0, f)(x)` as calls of a function named `await`.
        if function.text() == "await" && arguments.kind() == "arguments" {
            let (parts, whole) = (self.exprs(arguments.children()), arguments.span());
            let inside = Span { end: whole.end.saturating_sub(1).max(whole.start), ..whole };
            let operand = match <[Expr; 1]>::try_from(parts) {
                Ok([only]) => only,
                Err(parts) => at(inside, ExprKind::Sequence(parts)),
            };
            return at(node.span(), ExprKind::Await(Box::new(operand)));
        }
        let callee = match function.text() {
            "module.require" => build::variable(&self.cx.intern("require"), function.span()),
            _ => self.expr(function),
        };
        let args = if arguments.kind() == "template_string" {
            let strings = self.template_strings(arguments).into_iter().map(Arg::Plain).collect();
            let values = self.exprs(arguments.children_of("template_substitution"));
            let strings = at(arguments.span(), ExprKind::List(strings));
            [strings].into_iter().chain(values).map(Arg::Plain).collect()
        } else {
            self.elements(arguments)
        };
        if let ExprKind::Name(name) = &callee.kind
            && matches!(&**name, "require" | "import" | "__require")
        {
            self.cx.note_import_call(&args);
        }
        postfix(callee, function, node.span(), |callee, span| build::call_with(callee, args, span))
    }

    fn elements(&mut self, list: Node<'t>) -> Vec<Arg> {
        let lower = |slot: Node<'t>| match slot.kind() {
            "," => Arg::Plain(at(slot.span(), ExprKind::Nil)),
            "spread_element" => Arg::Spread(self.expr(slot.first())),
            _ => Arg::Plain(self.expr(slot)),
        };
        slots(list).map(lower).collect()
    }

    pub(super) fn key(&mut self, node: Node<'t>) -> Expr {
        let name = match node.kind() {
            "computed_property_name" | "string" => {
                let key = self.expr(node);
                match &key.kind {
                    ExprKind::Member(owner, symbol) if matches!(&owner.kind, ExprKind::Name(it) if &**it == "Symbol") => {
                        format!("%{symbol}").into()
                    }
                    _ => return key,
                }
            }
            "number" => number(node.text()).to_string().into(),
            _ => self.cx.name(node),
        };
        at(node.span(), ExprKind::Str(name))
    }

    fn entry(&mut self, node: Node<'t>) -> Entry {
        match node.kind() {
            "pair" => {
                let key = self.key(node.field("key"));
                let value = named_by_key(self.expr(node.field("value")), &key);
                Entry::Pair(key, value)
            }
            "spread_element" => Entry::Spread(self.expr(node.first())),
            "method_definition" => {
                let key = self.key(node.field("name"));
                let name = if let ExprKind::Str(name) = &key.kind { Some(name) } else { None };
                let function = self.function(node, name.cloned());
                if node.has_token("get") {
                    Entry::Getter(key, Arc::new(function))
                } else if node.has_token("set") {
                    // A setter must not replace the getter of the same name.
                    let hidden = name
                        .map_or_else(|| self.cx.made_up_name(), |it| crate::ir::setter_name(it));
                    let hidden = at(key.span, ExprKind::Str(hidden));
                    let key = at(key.span, ExprKind::Sequence(vec![key, hidden]));
                    Entry::Pair(key, build::function_value(function))
                } else {
                    Entry::Pair(key, build::function_value(function))
                }
            }
            _ => Entry::Pair(self.key(node), self.expr(node)),
        }
    }

    fn unary(&mut self, node: Node<'t>) -> ExprKind {
        let operand = self.expr(node.field("argument"));
        let op = match (node.field("operator").kind(), &operand.kind) {
            ("void", ExprKind::Number(_)) => return ExprKind::Nil,
            ("void", _) => {
                return ExprKind::Sequence(vec![operand, at(node.span(), ExprKind::Nil)]);
            }
            ("!", _) => UnaryOp::Not,
            ("-", _) => UnaryOp::Negate,
            ("typeof", _) => UnaryOp::TypeOf,
            ("delete", _) => UnaryOp::Delete,
            _ => UnaryOp::Numeric,
        };
        ExprKind::Unary(op, Box::new(operand))
    }

    fn cast(&mut self, node: Node<'t>, value: Node<'t>, to: Node<'t>) -> Expr {
        let value = self.expr(value);
        match self.hint(to).filter(|_| !matches!(to.text(), "any" | "unknown" | "const")) {
            Some(to) => build::cast(value, to, node.span()),
            None => value,
        }
    }
}

/// The elements of a bracketed list. A hole, as in `[, a]`, is given as the comma that ends it.
pub(super) fn slots(list: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut is_filled = false;
    list.parts().filter(move |part| {
        if part.kind() == "," {
            return !std::mem::take(&mut is_filled);
        }
        is_filled |= part.is_named();
        part.is_named()
    })
}

/// Applies a call, member access or subscript to its operand. The grammar reads `await f<T>(x)`
/// as `(await f)<T>(x)`, and likewise after other operators, so where an operator has no
/// parentheses around it, this applies to the operator's last operand.
fn postfix(
    mut operand: Expr,
    written: Node,
    span: Span,
    apply: impl FnOnce(Expr, Span) -> Expr,
) -> Expr {
    let mut start = span.start;
    let mut target = &mut operand;
    while target.span.end == written.span().end && last_operand(target).is_some() {
        target.span.end = span.end;
        let Some(inner) = last_operand(target) else { return build::unknown(span) };
        start = inner.span.start;
        target = inner;
    }
    let inner = std::mem::replace(target, at(span, ExprKind::Nil));
    *target = apply(inner, Span { start, ..span });
    operand
}

fn last_operand(expr: &mut Expr) -> Option<&mut Expr> {
    match &mut expr.kind {
        ExprKind::Await(operand) | ExprKind::Unary(_, operand) => Some(operand),
        ExprKind::Binary(_, operands) => operands.last_mut(),
        // `void x`
        ExprKind::Sequence(parts) => parts.first_mut(),
        _ => None,
    }
}
