//! Renders a template, which carries its data into the text.

use super::{Call, clearing, escapes, select, strings, writers};
use crate::eval::domain::{Args, Value};
use crate::eval::interp::Eval;
use crate::eval::rooms::Cx;
use crate::models::{BuiltinModel, Clears, Form};
use crate::source::Span;

/// The marks that open and close a tag, in the engines that have rows. Longer ones come first.
const TAGS: [(&str, &str, Tag); 8] = [
    ("{{{", "}}}", Tag::Raw),
    ("{{", "}}", Tag::Escaped),
    ("{%", "%}", Tag::Statement),
    ("{#", "#}", Tag::Comment),
    ("<%=", "%>", Tag::Escaped),
    ("<%-", "%>", Tag::Raw),
    ("<%", "%>", Tag::Statement),
    ("${", "}", Tag::Shared),
];
const STATEMENTS: [&str; 6] = ["if", "else", "end", "range", "with", "define"];
const INCLUDES: [&str; 6] = ["include", "extends", "template", "render", "block", "import"];
const NOT_FOLLOWED: &str = "it is given to a template, and how that writes it was not worked out";

#[derive(Clone, Copy, PartialEq)]
enum Tag {
    /// A value, which an engine for HTML escapes.
    Escaped,
    Raw,
    /// A value in some engines, and plain text in the others.
    Shared,
    Statement,
    Comment,
}

/// The text before the first tag, that tag and its content, and the text after it.
fn next_tag(text: &str) -> Option<(&str, Tag, &str, &str)> {
    let (at, (open, close, tag)) = text.char_indices().find_map(|(at, _)| {
        Some((at, TAGS.into_iter().find(|(open, ..)| text[at..].starts_with(open))?))
    })?;
    let (inside, after) = text[at + open.len()..].split_once(close)?;
    let inside = inside.trim_matches(|c: char| c.is_whitespace() || "-~".contains(c));
    let first = inside.split_whitespace().next().unwrap_or_default();
    Some(match inside.strip_prefix('&') {
        Some(name) => (&text[..at], Tag::Raw, name.trim(), after),
        None if inside.starts_with(['#', '/', '^']) || STATEMENTS.contains(&first) => {
            (&text[..at], Tag::Statement, inside, after)
        }
        None => (&text[..at], tag, inside, after),
    })
}

fn names_in(expression: &str) -> impl Iterator<Item = &str> {
    expression.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|it| !it.is_empty())
}

/// The template is `at`, its data is `rest` and the named arguments, and `with` is the writer.
pub fn render(cx: &mut Cx, model: &BuiltinModel, call: &Call) -> Eval {
    let span = call.span;
    let template = select(cx, &model.at, call).unwrap_or_else(Value::unknown);
    let mut data = Vec::from_iter(select(cx, &model.rest, call));
    data.extend(call.args.more_named.clone());
    if !call.args.named.is_empty() {
        data.push(cx.record(call.args.named.iter().map(|(key, it)| (&**key, it.clone()))));
    }
    let escapes = model.form == Some(Form::Html);
    let text = template.content().map(|template| match template {
        Value::Str(source) => filled(cx, source, &data, escapes, span),
        other => Value::concat([other.clone(), cx.unresolved_result(&data, NOT_FOLLOWED, span)]),
    });
    if let Some(writer) = select(cx, &model.with, call) {
        writers::write_to(cx, &writer, &text, span);
        return Ok(Value::unknown());
    }
    escapes::run_callbacks(cx, call.args, &text, span);
    Ok(text)
}

fn filled(cx: &mut Cx, source: &str, data: &[Value], escapes: bool, span: Span) -> Value {
    let (mut parts, mut rest) = (Vec::new(), source);
    // A statement can bind any part of the data to a name of its own.
    let mut has_bound = false;
    while let Some((before, tag, inside, after)) = next_tag(rest) {
        if cx.spend(2, span).is_err() {
            break;
        }
        rest = after;
        parts.push(Value::str(before));
        let includes = inside.starts_with('>')
            || names_in(inside).next().is_some_and(|it| INCLUDES.contains(&it))
                && inside.contains([' ', '(']);
        let value = match tag {
            _ if includes => cx.unresolved_result(data, NOT_FOLLOWED, span),
            Tag::Comment => continue,
            Tag::Statement => {
                let keyword = names_in(inside).next();
                has_bound |= !matches!(keyword, Some("if" | "else" | "elif" | "end" | "endif"));
                continue;
            }
            _ => expression_value(cx, inside, data, has_bound, span),
        };
        parts.push(match value {
            Value::Nil if tag == Tag::Shared => Value::str(&format!("${{{inside}}}")),
            value if escapes && tag == Tag::Escaped => {
                clearing::cleared(cx, &value, Clears::Markup, span)
            }
            value => value,
        });
    }
    parts.push(Value::str(rest));
    strings::build_text(cx, parts, span)
}

fn expression_value(
    cx: &mut Cx,
    expression: &str,
    data: &[Value],
    has_bound: bool,
    span: Span,
) -> Value {
    let is_path = expression.chars().all(|c| c.is_alphanumeric() || "_.$".contains(c));
    let mut names = names_in(expression).peekable();
    names.next_if(|first| matches!(*first, "this" | "it" | "locals"));
    let names: Vec<&str> = names.collect();
    if !is_path {
        let read = names.iter().map(|name| data_at(cx, data, &[name], span));
        let mut read: Vec<Value> = read.collect();
        if has_bound || expression.split_whitespace().any(|word| word == ".") {
            read.extend_from_slice(data);
        }
        return cx.unresolved_result(&read, NOT_FOLLOWED, span);
    }
    match data_at(cx, data, &names, span) {
        Value::Nil | Value::Obj(_) if has_bound => cx.unresolved_result(data, NOT_FOLLOWED, span),
        method @ Value::Func(_) => cx.call(&method, Args::default(), span).unwrap_or_default(),
        value => value,
    }
}

fn data_at(cx: &mut Cx, data: &[Value], path: &[&str], span: Span) -> Value {
    let at = |start: &Value| {
        path.iter().try_fold(start.clone(), |owner, name| cx.member(&owner, name, span)).ok()
    };
    Value::any_of(data.iter().filter_map(at).filter(|it| !it.is_nil()))
}
