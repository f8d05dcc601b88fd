//! Writes strings in the language of a file.

use super::code::{Code, name};
use super::index::Bound;
use super::text::Piece;
use crate::ir::{Expr, ExprKind};
use crate::source::Language;

impl<'p> Code<'p> {
    pub fn literal(&self, text: &str) -> String {
        let is_verbatim = text.contains('\n') && !text.contains(['\\', '`', '\r']);
        if is_verbatim && self.is_python() && !text.contains("\"\"") && !text.ends_with('"') {
            return format!("\"\"\"{text}\"\"\"");
        }
        if is_verbatim && !self.is_python() && !text.contains("${") {
            return format!("`{text}`");
        }
        let quote = if self.is_go() || text.contains('\'') { '"' } else { self.quote };
        format!("{quote}{}{quote}", escaped(text, quote))
    }

    /// An expression whose value is the pieces as one string. `is_text` says which values the
    /// schema makes strings.
    pub fn joined(&self, pieces: &[Piece<'p>], is_text: impl Fn(&'p Expr) -> bool) -> String {
        let has_type = |value| if self.is_go() { self.is_go_string(value) } else { is_text(value) };
        let spell = |text: &dyn Fn(&str) -> String, value: &dyn Fn(&'p Expr) -> String| {
            let parts = pieces.iter().map(|piece| match piece {
                Piece::Text(it) => text(it),
                Piece::Value(it) => value(it),
            });
            parts.collect::<Vec<_>>()
        };
        let convert = match self.module.language {
            Language::Go => "fmt.Sprint",
            Language::Python => "str",
            Language::TypeScript | Language::JavaScript => "String",
        };
        let operand = |value: &'p Expr| match self.source(value.span) {
            source if has_type(value) => source.to_owned(),
            source => format!("{convert}({source})"),
        };
        let mut values = pieces.iter().filter_map(Piece::value);
        // Before Python 3.12, a field cannot hold the quotes of its string.
        let needs_sum =
            self.is_go() || self.is_python() && values.any(|it| self.source(it.span).contains('"'));
        if pieces.is_empty() {
            self.literal("")
        } else if pieces.len() == 1 || needs_sum {
            spell(&|text| self.literal(text), &operand).join(" + ")
        } else if self.is_python() {
            let text = |it: &str| escaped(it, '"').replace('{', "{{").replace('}', "}}");
            format!("f\"{}\"", spell(&text, &|it| format!("{{{}}}", self.source(it.span))).concat())
        } else {
            let text = |it: &str| escaped(it, '`').replace('$', "\\$");
            format!("`{}`", spell(&text, &|it| format!("${{{}}}", self.source(it.span))).concat())
        }
    }

    /// Go converts nothing by itself, so a value is left bare only where its type is in sight.
    fn is_go_string(&self, value: &'p Expr) -> bool {
        let is_string = |hint: Option<&Expr>| hint.and_then(name) == Some("string");
        if let ExprKind::Member(_, field) = &value.kind {
            let mut fields = self.index.members.iter().filter(|it| it.name == *field).peekable();
            return fields.peek().is_some() && fields.all(|it| is_string(it.hint.as_ref()));
        }
        self.index.variable(value).is_some_and(|variable| match variable.bound {
            Bound::Value(value) | Bound::First(value) if variable.hint.is_none() => {
                match &value.kind {
                    ExprKind::Cast { to, .. } => is_string(Some(to)),
                    ExprKind::Call { callee, .. } => {
                        matches!(&callee.kind, ExprKind::Member(_, it) if it.ends_with("String"))
                    }
                    ExprKind::Member(..) => self.is_go_string(value),
                    _ => false,
                }
            }
            _ => is_string(variable.hint),
        })
    }
}

fn escaped(text: &str, quote: char) -> String {
    let escape = |character| match character {
        '\n' => "\\n".into(),
        '\r' => "\\r".into(),
        '\t' => "\\t".into(),
        _ if character == quote || character == '\\' => format!("\\{character}"),
        _ => character.to_string(),
    };
    text.chars().map(escape).collect()
}
