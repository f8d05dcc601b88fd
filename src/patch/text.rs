//! Reads an expression that builds a string as its constant text and the values in between.

use super::call::Call;
use super::code::{Code, root_variable, string};
use crate::ir::{Arg, BinaryOp, Expr, ExprKind};
use crate::source::Span;

/// No command line or query that a person wrote is longer.
const MAX_BYTES: usize = 8192;

#[derive(Clone)]
pub enum Piece<'p> {
    Text(String),
    /// A variable, or a member of one.
    Value(&'p Expr),
}

impl<'p> Piece<'p> {
    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn value(&self) -> Option<&'p Expr> {
        if let Self::Value(value) = self { Some(value) } else { None }
    }
}

/// Adds a character to the text that the pieces end with.
pub fn push(pieces: &mut Vec<Piece>, character: char) {
    match pieces.last_mut() {
        Some(Piece::Text(text)) => text.push(character),
        _ => pieces.push(Piece::Text(character.into())),
    }
}

/// A character of the text, or a value in it.
#[derive(Clone, Copy)]
pub enum Unit<'p> {
    Char(char),
    Value(&'p Expr),
}

pub fn units<'p>(pieces: &[Piece<'p>]) -> impl Iterator<Item = Unit<'p>> {
    pieces.iter().flat_map(|piece| {
        let characters = piece.text().unwrap_or_default().chars().map(Unit::Char);
        characters.chain(piece.value().map(Unit::Value))
    })
}

/// `None` unless all that is written there can be written again from the pieces.
pub fn pieces<'p>(code: &Code<'p>, expr: &'p Expr) -> Option<Vec<Piece<'p>>> {
    let overlaps = |it: &Span| it.start < expr.span.end && expr.span.start < it.end;
    if code.source(expr.span).len() > MAX_BYTES || code.module.comments.iter().any(overlaps) {
        return None;
    }
    let pieces = built(code, expr)?;
    // Bytes and lone surrogates do not survive decoding.
    let is_exact = |text: &str| !text.contains(char::REPLACEMENT_CHARACTER);
    let is_exact = pieces.iter().filter_map(Piece::text).all(is_exact);
    (is_exact && pieces.first()?.text().is_some()).then_some(pieces)
}

fn built<'p>(code: &Code<'p>, expr: &'p Expr) -> Option<Vec<Piece<'p>>> {
    match &expr.kind {
        ExprKind::Str(text) => Some(vec![Piece::Text(text.to_string())]),
        ExprKind::Template(parts) => parts.iter().map(|it| template_part(code, expr, it)).collect(),
        ExprKind::Binary(BinaryOp::Add, operands) => {
            let pieces: Option<Vec<_>> = operands.iter().map(|it| built(code, it)).collect();
            // `"a" + (b + c)` may add numbers.
            pieces.map(|it| it.concat()).filter(|it| it.first().and_then(Piece::text).is_some())
        }
        ExprKind::Binary(BinaryOp::Remainder, operands) if code.is_python() => {
            let [format, values] = &operands[..] else { return None };
            let values = match &values.kind {
                ExprKind::Tuple(items) => items.iter().map(Arg::value).collect(),
                _ => vec![values],
            };
            formatted(string(format)?, &values, &["%s"], &['%'])
        }
        ExprKind::Call { .. } => {
            let call = Call::of(code, expr)?;
            let values: Option<Vec<_>> =
                (0..call.args.len()).map(|at| call.positional(at)).collect();
            match (call.method()?, &values?[..]) {
                ((format, "format"), values) if code.is_python() => {
                    formatted(string(format)?, values, &["{}"], &['{', '}'])
                }
                (_, [format, values @ ..]) if code.library_name(call.callee)? == "fmt.Sprintf" => {
                    formatted(string(format)?, values, &["%s", "%d", "%v"], &['%'])
                }
                _ => None,
            }
        }
        _ => value(expr).map(|piece| vec![piece]),
    }
}

fn value(expr: &Expr) -> Option<Piece<'_>> {
    root_variable(expr).map(|_| Piece::Value(expr))
}

/// The IR drops a field's format, as in `{count:03}`, so the braces must touch the value.
fn template_part<'p>(code: &Code<'p>, template: &Expr, part: &'p Expr) -> Option<Piece<'p>> {
    if let Some(text) = string(part) {
        return Some(Piece::Text(text.into()));
    }
    let is_bare = code.between(template.span.start, part.span.start).trim_end().ends_with('{')
        && code.between(part.span.end, template.span.end).trim_start().starts_with('}');
    value(part).filter(|_| is_bare)
}

/// Each of `fields` takes the next value, and each of `special` stands for itself when doubled.
fn formatted<'p>(
    format: &str,
    values: &[&'p Expr],
    fields: &[&str],
    special: &[char],
) -> Option<Vec<Piece<'p>>> {
    let (mut pieces, mut values, mut rest) = (Vec::new(), values.iter(), format);
    while let Some(character) = rest.chars().next() {
        if let Some(after) = fields.iter().find_map(|field| rest.strip_prefix(field)) {
            pieces.push(value(values.next()?)?);
            rest = after;
            continue;
        }
        rest = &rest[character.len_utf8()..];
        if special.contains(&character) {
            rest = rest.strip_prefix(character)?;
        }
        push(&mut pieces, character);
    }
    values.next().is_none().then_some(pieces)
}
