//! Limits the length of parameters that are paths or URLs. Systems limit those anyway, whereas
//! only a tool's author knows how long its other strings may be.

use std::collections::BTreeSet;

use super::call::Call;
use super::code::{Code, name, string};
use super::{Files, after, replace};
use crate::facts::{Hazard, Item, Origin, Param, Server};
use crate::finding::{Edit, Patch};
use crate::ir::{Entry, Expr, ExprKind, Pattern};
use crate::prose::abridged;
use crate::source::Span;

const PATH_LENGTH: u32 = 4096;
const URL_LENGTH: u32 = 8192;

pub fn limit_lengths(server: &Server, files: &mut Files) -> Option<Patch> {
    let (mut edits, mut names) = (Vec::new(), BTreeSet::new());
    for item in &server.items {
        for (param, length) in item.params.iter().filter_map(|it| Some((it, length_for(item, it)?)))
        {
            let Some(code) = files.get(item.span.file) else { continue };
            let limit =
                code.is_python().then(|| annotate(code, item, &param.name, length)).flatten();
            if let Some(limit) = limit.or_else(|| constrain(code, item.span, &param.name, length)) {
                edits.extend(limit);
                names.insert(format!("`{}`", param.name));
            }
        }
    }
    let names = abridged(names.into_iter().collect(), 6);
    let summary =
        format!("Limits the length of {names}. Other strings need limits of your choice.");
    (!edits.is_empty()).then_some(Patch { summary, edits })
}

fn length_for(item: &Item, param: &Param) -> Option<u32> {
    let is_free = param.type_name.as_deref() == Some("string")
        && param.max_length.is_none()
        && param.pattern.is_none()
        && param.choices.is_empty();
    let is_used_as = |hazard| {
        let is_it = |source: &Origin| matches!(source, Origin::Argument(it) if *it == param.name);
        item.flows.iter().any(|flow| flow.hazard == hazard && is_it(&flow.source))
    };
    // The name rules out one that holds either a path or the content itself.
    let name = param.name.to_lowercase();
    let is_named = |ends: &[&str]| ends.iter().any(|end| name.ends_with(end));
    let is_url = is_used_as(Hazard::Host) && is_named(&["url", "host"]);
    let is_path =
        is_used_as(Hazard::Path) && is_named(&["path", "name", "dir", "directory", "folder"]);
    is_url.then_some(URL_LENGTH).or(is_path.then_some(PATH_LENGTH)).filter(|_| is_free)
}

/// A parameter of a Python handler whose hint is `str`.
fn annotate(code: &Code, item: &Item, param: &str, length: u32) -> Option<Vec<Edit>> {
    let handler = code.index.exprs.iter().find_map(|expr| match &expr.kind {
        ExprKind::Function(function) if Some(function.span) == item.handler => Some(function),
        _ => None,
    })?;
    let is_it = |target: &Pattern| matches!(target, Pattern::Name(it) if &**it == param);
    let hint = handler.params.iter().find(|it| is_it(&it.target))?.hint.as_ref()?;
    (code.source(hint.span) == "str").then_some(())?;
    let mut edits = vec![replace(hint.span, format!("Annotated[str, Field(max_length={length})]"))];
    code.import("typing", "Annotated", &mut edits)?;
    code.import("pydantic", "Field", &mut edits)?;
    Some(edits)
}

/// The one schema of this name within a tool's definition.
fn constrain(code: &Code, definition: Span, param: &str, length: u32) -> Option<Vec<Edit>> {
    let is_inside = |it: &Expr| definition.start <= it.span.start && it.span.end <= definition.end;
    let mut edits = Vec::new();
    for expr in code.index.exprs.iter().filter(|it| is_inside(it)) {
        match &expr.kind {
            ExprKind::Record(entries) => {
                let schema = field(entries, param);
                edits
                    .extend(schema.and_then(|it| zod(code, it, length).or(json(code, it, length))));
            }
            ExprKind::Call { .. } if code.is_go() => {
                edits.extend(mcp_go(code, expr, param, length))
            }
            _ => {}
        }
    }
    (edits.len() == 1).then_some(edits)
}

fn field<'p>(entries: &'p [Entry], name: &str) -> Option<&'p Expr> {
    entries.iter().find_map(|entry| match entry {
        Entry::Pair(key, value) if string(key) == Some(name) => Some(value),
        _ => None,
    })
}

fn zod<'p>(code: &Code<'p>, schema: &'p Expr, length: u32) -> Option<Edit> {
    let ExprKind::Call { callee, .. } = &schema.kind else { return None };
    let ExprKind::Member(of, method) = &callee.kind else { return None };
    if &**method == "string" && code.library_name(of)?.starts_with("zod") {
        return Some(after(schema.span, format!(".max({length})")));
    }
    zod(code, of, length)
}

fn json(code: &Code, schema: &Expr, length: u32) -> Option<Edit> {
    let ExprKind::Record(entries) = &schema.kind else { return None };
    let kind = field(entries, "type").filter(|kind| string(kind) == Some("string"))?;
    let key = if code.is_python() { code.literal("maxLength") } else { "maxLength".into() };
    // Anything else there, such as `as const`, belongs to the value.
    let is_bare = code.between(kind.span.end, schema.span.end).trim_start().starts_with([',', '}']);
    is_bare.then(|| after(kind.span, format!(", {key}: {length}")))
}

fn mcp_go<'p>(code: &Code<'p>, expr: &'p Expr, param: &str, length: u32) -> Option<Edit> {
    let call = Call::of(code, expr)?;
    let first = call.positional(0).filter(|it| string(it) == Some(param))?;
    let package = name(call.method()?.0)?;
    (code.library_name(call.callee)? == "github.com/mark3labs/mcp-go/mcp.WithString")
        .then(|| after(first.span, format!(", {package}.MaxLength({length})")))
}
