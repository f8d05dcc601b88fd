//! String literals and f-strings.

use std::borrow::Cow;

use super::Python;
use crate::ir::{Expr, ExprKind};
use crate::lang::lowering::build::{self, at};
use crate::lang::lowering::context::Lowering;
use crate::lang::lowering::literals::{Escapes, unescape};
use crate::source::Span;
use crate::syntax::Node;

/// The parts of a string so far. Neighbouring text is merged.
#[derive(Default)]
struct Parts<'t> {
    done: Vec<Expr>,
    text: Option<(Cow<'t, str>, Span)>,
}

impl<'t> Parts<'t> {
    fn add_text(&mut self, more: Cow<'t, str>, span: Span) {
        match &mut self.text {
            Some((text, so_far)) => {
                text.to_mut().push_str(&more);
                so_far.end = span.end;
            }
            None => self.text = Some((more, span)),
        }
    }
}

impl<'t> Python<'t> {
    pub(super) fn string(&mut self, node: Node<'t>) -> Expr {
        let mut parts = Parts::default();
        if node.kind() == "string" {
            self.add_literal(node, &mut parts);
        } else {
            node.children().for_each(|literal| self.add_literal(literal, &mut parts));
        }
        if parts.done.is_empty() {
            let text = parts.text.map(|(text, _)| text).unwrap_or_default();
            return at(node.span(), ExprKind::Str(self.cx.string(text)));
        }
        self.end_text(&mut parts);
        at(node.span(), ExprKind::Template(parts.done))
    }

    fn end_text(&mut self, parts: &mut Parts<'t>) {
        if let Some((text, span)) = parts.text.take() {
            parts.done.push(at(span, ExprKind::Str(self.cx.string(text))));
        }
    }

    fn add_literal(&mut self, node: Node<'t>, parts: &mut Parts<'t>) {
        let (opening, closing) = (node.first(), node.child_of("string_end"));
        let prefix = opening.text();
        let escapes =
            if prefix.contains(['b', 'B']) { Escapes::PythonBytes } else { Escapes::Python };
        // The grammar's closing token can take in the escapes that end a raw string.
        let quotes = prefix.matches(['"', '\'']).count().min(closing.text().len());
        let end = node.span().end - quotes as u32;
        let mut start = opening.span().end;
        for field in node.children_of("interpolation").map(Some).chain([None]) {
            let span = Span { start, end: field.map_or(end, |it| it.span().start), ..node.span() };
            let mut text = Cow::Borrowed(node.text_between(span.start, span.end));
            if prefix.contains(['f', 'F', 't', 'T']) && text.contains(['{', '}']) {
                text = text.replace("{{", "{").replace("}}", "}").into();
            }
            if !prefix.contains(['r', 'R']) && text.contains('\\') {
                text = unescape(&text, escapes).into_owned().into();
            }
            if !text.is_empty() {
                parts.add_text(text, span);
            }
            if let Some(field) = field {
                self.add_field(field, parts);
                start = field.span().end;
            }
        }
    }

    fn add_field(&mut self, node: Node<'t>, parts: &mut Parts<'t>) {
        let span = node.span();
        let equals = node.parts().find(|part| part.kind() == "=");
        if let Some(equals) = equals {
            parts.add_text(node.text_between(span.start + 1, equals.span().end).into(), span);
        }
        self.end_text(parts);
        let mut evaluated = Vec::new();
        let mut value = match node.field("expression") {
            // `{x:=10}` is `x` with a format, not an assignment.
            misread if misread.kind() == "named_expression" => {
                evaluated.push(self.expr(misread.field("value")));
                self.expr(misread.field("name"))
            }
            written => self.expr(written),
        };
        let format = node.field("format_specifier");
        let is_repr = match node.field("type_conversion").text() {
            "" => equals.is_some() && format.present().is_none(),
            conversion => conversion != "!s",
        };
        if is_repr {
            value = build::call(build::variable(&self.cx.intern("repr"), span), [value], span);
        }
        evaluated.extend(format.children().map(|it| self.expr(it.field("expression"))));
        evaluated.push(value);
        parts.done.push(build::one_or(evaluated, span, ExprKind::Sequence));
    }
}
