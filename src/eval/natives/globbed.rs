//! The modules that a bundler gathers by a pattern, as for `import.meta.glob`.

use globset::{GlobBuilder, GlobMatcher};

use crate::eval::domain::{Args, Lib, Native, Value};
use crate::eval::limits;
use crate::eval::rooms::Cx;
use crate::load::paths;
use crate::source::{FileId, Span};

/// A pattern, split before its first step that is no `.` or `..`.
struct Pattern {
    excludes: bool,
    /// As it is written, which is how each key starts.
    start: String,
    folder: String,
    rest: GlobMatcher,
}

/// A record from each path to its module, or to a function that gives it.
pub fn modules(cx: &mut Cx, patterns: &Value, options: &Value, span: Span) -> Value {
    let files = matching(cx, patterns, span.file).filter(|it| it.len() <= limits::COMPUTED_MODULES);
    let Some(files) = files.filter(|it| !it.is_empty()) else {
        cx.omissions_mut().computed_imports.push(span);
        return Value::unknown();
    };
    let [eager, export] = ["eager", "import"].map(|name| cx.field(options, name));
    let record = cx.record([]);
    for (key, file) in files {
        let mut module = cx.load(file);
        if let Some(name) = export.as_str().filter(|_| cx.program().module(file).is_some()) {
            module = cx.member(&module, name, span).unwrap_or_else(|_| Value::unknown());
        }
        if !matches!(eager, Value::Bool(true)) {
            let target = Lib::named(cx.apis_mut().path("global:Promise.resolve"), span).into();
            module = Native::Partial { target, leading: Args::of([module]) }.into();
        }
        cx.set(&record, &Value::str(&key), module, span);
    }
    record
}

fn matching(cx: &mut Cx, patterns: &Value, from: FileId) -> Option<Vec<(String, FileId)>> {
    let written = match cx.is_list(patterns) {
        true => cx.elements(patterns).into_iter().map(|it| it.value).collect(),
        false => vec![patterns.clone()],
    };
    let patterns = written.iter().map(|it| Pattern::parse(cx, it.as_str()?, from));
    let patterns = patterns.collect::<Option<Vec<_>>>()?;
    let sources = cx.program().sources;
    cx.charge(patterns.len() * sources.paths().len() / 4);
    let mut files = Vec::new();
    for (file, path) in sources.paths().filter(|(file, _)| *file != from) {
        let key = |excludes| {
            let mut alike = patterns.iter().filter(|it| it.excludes == excludes);
            alike.find_map(|it| it.key_of(path))
        };
        files.extend(key(false).filter(|_| key(true).is_none()).map(|key| (key, file)));
    }
    files.sort();
    Some(files)
}

impl Pattern {
    fn parse(cx: &Cx, written: &str, from: FileId) -> Option<Self> {
        let whole = written.strip_prefix('!').unwrap_or(written);
        let (mut rest, mut folder) = match whole.strip_prefix('/') {
            None if whole.starts_with('.') => {
                (whole, paths::folder(&cx.program().sources[from].path))
            }
            below => (below.unwrap_or(whole), cx.program().project_of(from)),
        };
        while let Some((step @ ("." | ".."), below)) = rest.split_once('/') {
            (rest, folder) = (below, if step == "." { folder } else { paths::folder(folder) });
        }
        Some(Self {
            excludes: whole.len() < written.len(),
            start: whole.strip_suffix(rest)?.to_owned(),
            folder: folder.to_owned(),
            rest: GlobBuilder::new(rest).literal_separator(true).build().ok()?.compile_matcher(),
        })
    }

    fn key_of(&self, path: &str) -> Option<String> {
        let below = match self.folder.is_empty() {
            true => path,
            false => path.strip_prefix(&self.folder)?.strip_prefix('/')?,
        };
        self.rest.is_match(below).then(|| format!("{}{below}", self.start))
    }
}
