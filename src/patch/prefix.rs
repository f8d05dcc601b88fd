//! Makes a check that a path starts with a folder compare whole names.

use super::call::Call;
use super::code::{Code, MAX_HOPS, name, root_variable, string};
use super::replace;
use super::site::Site;
use crate::facts::GuardKind;
use crate::finding::Patch;
use crate::ir::{Arg, Expr, ExprKind};
use crate::source::Span;

/// Functions whose result has no separator at its end.
const TRIMMING: [&str; 11] = [
    "path.resolve",
    "fs.realpathSync",
    "fs.promises.realpath",
    "fs/promises.realpath",
    "os.path.abspath",
    "os.path.realpath",
    "os.path.normpath",
    "os.getcwd",
    "path/filepath.Abs",
    "path/filepath.Clean",
    "path/filepath.EvalSymlinks",
];

pub fn loose_check(site: &Site) -> Option<Span> {
    let mut guards = site.flows.iter().flat_map(|(_, flow)| &flow.weak_guards);
    guards.find(|guard| guard.kind == GuardKind::PrefixWithoutSeparator).map(|guard| guard.span)
}

pub fn add_separator<'p>(code: &Code<'p>, check: Span) -> Option<Patch> {
    let call = Call::at(code, check)?;
    let (path, root) = match (call.method()?, &Vec::from_iter(call.values())[..]) {
        ((path, "startsWith" | "startswith"), &[root]) => (path, root),
        ((_, "HasPrefix"), &[path, root]) => (path, root),
        _ => return None,
    };
    // Both are about to be evaluated twice.
    let is_repeatable = |it| root_variable(as_text(it).unwrap_or(it)).is_some();
    if !is_repeatable(path) || !(is_repeatable(root) || string(root).is_some()) {
        return None;
    }
    let is_trimmed = is_trimmed(code, root, MAX_HOPS)?;
    let (path, root) = (code.source(path.span), code.source(root.span));
    let mut edits = Vec::new();
    let folder = |trim: &str| if is_trimmed { root.to_owned() } else { format!("{trim}({root})") };
    let text = if code.is_go() {
        code.import("path/filepath", "filepath", &mut edits)?;
        let (folder, test) = (folder("filepath.Clean"), code.source(call.callee.span));
        format!("{path} == {folder} || {test}({path}, {folder}+string(filepath.Separator))")
    } else if code.is_python() {
        code.import("os", "os", &mut edits)?;
        let folder = folder("os.path.normpath");
        format!("{path} == {folder} or {path}.startswith({folder} + os.sep)")
    } else {
        code.import("path", "path", &mut edits)?;
        let folder = folder("path.resolve");
        format!("{path} === {folder} || {path}.startsWith({folder} + path.sep)")
    };
    edits.push(replace(check, if stands_alone(code, check) { text } else { format!("({text})") }));
    let summary = "Compares whole folder names. The path must also have its links resolved before \
                   this check, and the root must not be `/`.";
    Some(Patch { summary: summary.into(), edits })
}

/// Whether no operator touches an expression, so that it needs no parentheses.
fn stands_alone(code: &Code, span: Span) -> bool {
    let line = code.lines_of(span);
    let (before, after) = (code.between(line.start, span.start), code.between(span.end, line.end));
    ["(", "=> ", "if ", "return "].iter().any(|it| before.ends_with(it))
        && after.trim_start().starts_with([')', '{', ':', ';'])
}

/// What Python's `str` is given.
fn as_text(expr: &Expr) -> Option<&Expr> {
    match &expr.kind {
        ExprKind::Call { callee, args, .. } if name(callee) == Some("str") && args.len() == 1 => {
            args.first().map(Arg::value)
        }
        _ => None,
    }
}

/// Whether a root is known to end without a separator. `None` if it is not one folder.
fn is_trimmed<'p>(code: &Code<'p>, root: &'p Expr, hops: usize) -> Option<bool> {
    let inner = |expr| is_trimmed(code, expr, hops.checked_sub(1)?);
    match &root.kind {
        ExprKind::Str(text) => (text.len() > 1 && !text.ends_with(['/', '\\'])).then_some(true),
        ExprKind::Tuple(_) => None,
        ExprKind::Await(value) => inner(value),
        ExprKind::Call { callee, .. } if name(callee) == Some("tuple") => None,
        ExprKind::Call { callee, .. } => match (as_text(root), &callee.kind) {
            (Some(value), _) => inner(value),
            (_, ExprKind::Member(_, method)) if &**method == "resolve" => Some(true),
            _ => Some(code.library_name(callee).is_some_and(|it| TRIMMING.contains(&&*it))),
        },
        _ => code.value(root).map_or(Some(false), inner),
    }
}
