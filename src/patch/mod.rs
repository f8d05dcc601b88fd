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

use crate::budget::Account;
use crate::finding::{Edit, Finding, Patch};
use crate::load::paths::is_vendored;
use crate::rules::Context;
use crate::source::{FileId, SourceFile, Span};
use code::Code;
use site::Site;

/// Larger files are generated.
const MAX_FILE_BYTES: usize = 512 << 10;
const MAX_PATCHES: usize = 200;
/// Each attempt searches its file, whether or not a patch comes of it.
const MAX_ATTEMPTS: usize = 400;

pub fn offer(context: &Context, findings: &mut [Finding]) {
    let mut files = Files { context, indexed: FxHashMap::default(), visits: 0 };
    let mut drafts = Vec::new();
    for finding in findings.iter_mut().filter(|finding| !finding.by_design) {
        if drafts.len() == MAX_PATCHES || files.visits >= MAX_ATTEMPTS {
            break;
        }
        let visits = files.visits;
        drafts.extend(draft(finding, &mut files).map(|patch| (finding, patch)));
        files.visits = files.visits.min(visits + 1);
    }
    keep_sound(&mut drafts, context);
}

/// A check costs a parse of the whole file, so patches are checked together for as long as they pass.
fn keep_sound(drafts: &mut [(&mut Finding, Patch)], context: &Context) {
    let mut edits: Vec<Edit> = drafts.iter().flat_map(|it| &it.1.edits).cloned().collect();
    edits.sort();
    edits.dedup();
    if parses(&edits, context) {
        drafts.iter_mut().for_each(|(finding, patch)| finding.patch = Some(patch.clone()));
    } else if drafts.len() > 1 {
        let (first, second) = drafts.split_at_mut(drafts.len() / 2);
        keep_sound(first, context);
        keep_sound(second, context);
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
    /// The attempts that came to a file.
    visits: usize,
}

impl<'p> Files<'p> {
    fn get(&mut self, id: FileId) -> Option<&Code<'p>> {
        let program = self.context.program;
        self.visits += 1;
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
fn parses(edits: &[Edit], context: &Context) -> bool {
    let budget = &context.program.target.budget;
    edits.chunk_by(|a, b| a.span.file == b.span.file).all(|edits| {
        let id = edits[0].span.file;
        let file = &context.program.sources[id];
        edited(&file.text, edits).zip(file.language).is_some_and(|(text, language)| {
            let file = SourceFile::new(file.path.clone(), text, file.language);
            budget.left(Account::Parsing) > 0 && {
                let module = crate::lang::lower(id, &file, language);
                budget.spend(Account::Parsing, module.operations);
                module.problems.is_empty()
            }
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
