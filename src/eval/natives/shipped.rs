//! The files that ship with the server, as its code reads, lists and parses them.

use std::collections::BTreeSet;

use globset::GlobBuilder;

use super::{Call, formats, references, select};
use crate::eval::domain::Value;
use crate::eval::interp::Phase;
use crate::eval::rooms::Cx;
use crate::eval::{limits, mcp};
use crate::facts::{Origin, Text};
use crate::models::{Form, Lists};
use crate::source::{FileId, Span};

/// The extension of a source file, and that of the file which runs in its place.
const COMPILED: [(&str, &str); 3] = [(".ts", ".js"), (".mts", ".mjs"), (".cts", ".cjs")];
const WILDCARDS: [char; 2] = ['*', '?'];

/// The text of a file that ships with the server, when a path can only mean that file.
pub fn bundled_file(cx: &Cx, path: &Value, from: FileId) -> Option<Value> {
    let tail = known_tail(path).filter(|tail| tail.contains('.'))?;
    let sources = cx.program().sources;
    let file = places(cx, &tail, from).find_map(|path| sources.find(&path))?;
    let (in_handler, at_start) = limits::SHIPPED_BYTES;
    let most = if cx.phase() == Phase::Tracing { in_handler } else { at_start };
    let file = cx.document(file);
    (file.language.is_none() && file.text.len() < most).then(|| Value::str(&file.text))
}

/// The source file that is loaded by this path, whose start is not known.
pub fn module_at(cx: &Cx, spelling: &str, from: FileId) -> Option<FileId> {
    let tail = spelling.rsplit(Text::HOLE).next().filter(|tail| tail.starts_with('/'))?;
    let tail = tail.trim_start_matches(['.', '/']);
    let source = COMPILED
        .iter()
        .find_map(|(own, built)| Some(format!("{}{own}", tail.strip_suffix(built)?)));
    let sources = cx.program().sources;
    let mut tails = std::iter::once(tail.to_owned()).chain(source);
    let file = tails.find_map(|tail| places(cx, &tail, from).find_map(|path| sources.find(&path)));
    file.filter(|file| cx.lang().covers(sources[*file].language))
}

/// The source file that start-up loads by a name and its path, where that is surely one file.
pub fn module_of_spec(cx: &Cx, call: &Call) -> Option<FileId> {
    let path = call.args.get(1).filter(|_| cx.phase() != Phase::Tracing)?.content();
    let tail = known_tail(&path).filter(|_| path.spellings().len() == 1)?;
    module_at(cx, &format!("/{tail}"), call.span.file)
        .filter(|file| cx.program().module(*file).is_some())
}

/// What follows the unknown start of a path that neither the caller nor the operator chooses.
pub fn known_tail(path: &Value) -> Option<String> {
    if path.is_tainted() || path.origins().iter().any(|it| !matches!(it, Origin::File(_))) {
        return None;
    }
    let sketch = path.sketch();
    let mut steps: Vec<&str> = Vec::new();
    for step in sketch.rsplit(Text::HOLE).next()?.split('/') {
        match step {
            "" | "." => {}
            ".." => _ = steps.pop(),
            _ => steps.push(step),
        }
    }
    Some(steps.join("/").trim_start_matches('.').to_owned()).filter(|tail| !tail.is_empty())
}

/// The tail of a path under each folder above a file, the nearest first.
fn places<'a>(cx: &'a Cx, tail: &'a str, from: FileId) -> impl Iterator<Item = String> + use<'a> {
    let start = cx.program().sources[from].path.as_str();
    let folders = std::iter::successors(Some(start), |path| {
        (!path.is_empty()).then(|| path.rsplit_once('/').map_or("", |(folder, _)| folder))
    });
    folders.skip(1).map(move |folder| format!("{folder}/{tail}").trim_start_matches('/').to_owned())
}

/// What start-up finds in a shipped folder. A handler may find what was put there since.
pub fn listing(cx: &mut Cx, lists: &Lists, call: &Call) -> Option<Value> {
    if cx.phase() == Phase::Tracing {
        return None;
    }
    let (folder, own_glob) = without_glob(&select(cx, &lists.at, call)?.content());
    let glob = match select(cx, &lists.pattern, call) {
        Some(given) => given.as_str()?.to_owned(),
        None => own_glob.unwrap_or_else(|| "*".into()),
    };
    let glob = if lists.deep { format!("**/{glob}") } else { glob };
    let glob = GlobBuilder::new(&glob).literal_separator(true).build().ok()?.compile_matcher();
    let mut names = names_below(cx, &known_tail(&folder)?, call.span.file)?;
    names.retain(|name| glob.is_match(name));
    if names.is_empty() || names.len() > limits::SHIPPED_FILES {
        return None;
    }
    let is_wrapped = lists.of_if.is_none() || select(cx, &lists.of_if, call).is_some();
    let mut entries = Vec::new();
    for name in names {
        let entry = match lists.paths {
            true => Value::concat([folder.clone(), Value::str(&format!("/{name}"))]),
            false => Value::str(&name),
        };
        entries.push(match lists.of.as_deref().filter(|_| is_wrapped) {
            Some(wrapper) => cx.instance_of(wrapper, Some(entry), call.span),
            None => entry,
        });
    }
    Some(cx.list_of(entries))
}

/// Splits a path before its first step with a wildcard.
fn without_glob(path: &Value) -> (Value, Option<String>) {
    if let [start @ .., Value::Str(end)] = path.parts()
        && let Some(slash) = end.find(WILDCARDS).and_then(|at| end[..at].rfind('/'))
    {
        let folder = Value::concat(start.iter().cloned().chain([Value::str(&end[..slash])]));
        return (folder, Some(end[slash + 1..].to_owned()));
    }
    (path.clone(), None)
}

/// The paths in the nearest folder of this name. A file that is compiled has both its names, since
/// either may be what runs.
fn names_below(cx: &mut Cx, tail: &str, from: FileId) -> Option<BTreeSet<String>> {
    let sources = cx.program().sources;
    let folders: Vec<String> = places(cx, tail, from).collect();
    cx.charge(folders.len() * sources.paths().len() / 8);
    folders.iter().find_map(|folder| {
        let mut names = BTreeSet::new();
        let below =
            sources.paths().filter_map(|(_, it)| it.strip_prefix(folder)?.strip_prefix('/'));
        for path in below {
            names.extend(path.match_indices('/').map(|(at, _)| path[..at].to_owned()));
            let built =
                |(own, built): &(&str, &str)| Some(format!("{}{built}", path.strip_suffix(own)?));
            names.extend(COMPILED.iter().filter_map(built).chain([path.to_owned()]));
        }
        (!names.is_empty()).then_some(names)
    })
}

pub fn embedded(cx: &mut Cx, path: &Value, span: Span) -> Value {
    bundled_file(cx, path, span.file).unwrap_or_else(|| cx.lost([path], "it names a file", span))
}

/// A document that a library is given as data, or by its path.
pub fn document(cx: &mut Cx, given: &Value, span: Span) -> Value {
    let sources = cx.program().sources;
    let file = known_tail(given)
        .and_then(|tail| places(cx, &tail, span.file).find_map(|path| sources.find(&path)));
    let is_sure = cx.phase() != Phase::Tracing && given.spellings().len() == 1;
    if let Some(file) = file.filter(|it| is_sure && sources[*it].language.is_none()) {
        return references::with_other_files(cx, file, span);
    }
    let text = mcp::shipped_text(cx, given, span.file);
    text.map_or_else(|| given.clone(), |text| formats::parsed_as(cx, &text, Some(Form::Yaml), span))
}
