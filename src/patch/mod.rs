//! Mechanical patches for findings, worked out from the IR and its spans.
//!
//! Each kind of patch knows a few shapes of code. It gives `None` for any other, and wherever the
//! change might do more than close the flaw.

mod bind;
mod call;
mod code;
mod command;
mod imports;
mod index;
mod knowledge;
mod operands;
mod prefix;
mod schema;
mod shell;
mod site;
mod spelling;
mod sql;
mod statement;
mod text;
mod yaml;

use rustc_hash::FxHashMap;

use crate::finding::{Edit, Finding, Patch};
use crate::load::paths::is_vendored;
use crate::rules::Context;
use crate::source::{FileId, SourceFile, Span};
use code::Code;
use site::Site;

/// Larger files are generated, and each patch costs a parse of its file.
const MAX_FILE_BYTES: usize = 512 << 10;
const MAX_PATCHES: usize = 200;

pub fn offer(context: &Context, findings: &mut [Finding]) {
    let mut files = Files { context, indexed: FxHashMap::default() };
    let mut offered = 0;
    for finding in findings.iter_mut().filter(|finding| !finding.by_design) {
        let Some(patch) = draft(finding, &mut files) else { continue };
        finding.patch = parses(&patch, context).then_some(patch);
        offered += 1;
        if offered == MAX_PATCHES {
            break;
        }
    }
}

fn draft(finding: &Finding, files: &mut Files) -> Option<Patch> {
    let context = files.context;
    let server = context.analysis.servers.get(finding.server?)?;
    let site = || Site::new(server, finding.span);
    let file = finding.span.file;
    let mut patch = match finding.rule {
        "command-injection" => shell::to_argv(files.get(file)?, &site()),
        "argument-injection" => operands::end_options(files.get(file)?, &site()),
        "sql-injection" => sql::bind_values(files.get(file)?, &site(), context),
        "unsafe-deserialization" => yaml::load_safely(files.get(file)?, finding.span, context),
        "open-bind" => bind::to_loopback(files.get(file)?, finding.span, server, context),
        "path-traversal" => {
            let check = prefix::loose_check(&site())?;
            prefix::add_separator(files.get(check.file)?, check)
        }
        "unconstrained-schema" => schema::limit_lengths(server, files),
        _ => None,
    }?;
    patch.edits.sort();
    patch.edits.dedup();
    Some(patch)
}

/// The files that may be patched, each indexed once.
struct Files<'p> {
    context: &'p Context<'p>,
    indexed: FxHashMap<FileId, Option<Code<'p>>>,
}

impl<'p> Files<'p> {
    fn get(&mut self, id: FileId) -> Option<&Code<'p>> {
        let program = self.context.program;
        let index = || {
            let file = program.sources.get(id).filter(|file| is_editable(file))?;
            let module = program.module(id).filter(|module| module.problems.is_empty())?;
            Some(Code::new(&file.text, module))
        };
        self.indexed.entry(id).or_insert_with(index).as_ref()
    }
}

/// Build output and other people's code are mended at their source.
fn is_editable(file: &SourceFile) -> bool {
    file.storage.is_some()
        && file.text.len() <= MAX_FILE_BYTES
        && file.source_map.get().is_none()
        && !file.path.starts_with("../")
        && !is_vendored(&file.path)
}

/// Whether the edits lie apart, and leave each file free of syntax errors.
fn parses(patch: &Patch, context: &Context) -> bool {
    patch.edits.chunk_by(|a, b| a.span.file == b.span.file).all(|edits| {
        let id = edits[0].span.file;
        let file = &context.program.sources[id];
        edited(&file.text, edits).zip(file.language).is_some_and(|(text, language)| {
            let file = SourceFile::new(file.path.clone(), text, file.language);
            crate::lang::lower(id, &file, language).problems.is_empty()
        })
    })
}

fn edited(text: &str, edits: &[Edit]) -> Option<String> {
    let (mut result, mut done) = (String::new(), 0);
    for edit in edits {
        result.extend([text.get(done..edit.span.start as usize)?, &edit.text]);
        done = edit.span.end as usize;
    }
    Some(result + text.get(done..)?)
}

fn replace(span: Span, text: impl Into<String>) -> Edit {
    Edit { span, text: text.into() }
}

fn before(span: Span, text: impl Into<String>) -> Edit {
    replace(Span { end: span.start, ..span }, text)
}

fn after(span: Span, text: impl Into<String>) -> Edit {
    replace(Span { start: span.end, ..span }, text)
}
