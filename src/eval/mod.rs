//! Evaluates the program abstractly to find its servers, their surface and their flows.
//!
//! One interpreter serves every language. It runs start-up to see what is registered, then each
//! handler with tainted arguments. It does no I/O and knows no grammar.

mod copies;
mod domain;
mod elsewhere;
mod guards;

mod interp;
mod judge;
mod ledger;
mod limits;
mod mcp;
mod natives;
mod rooms;
mod sinks;
mod tool_list;
mod web;

use rayon::prelude::*;

use crate::facts::Analysis;
use crate::lang::{FRONTENDS, Semantics};
use crate::link::Program;
use crate::models::ExtraModels;
use crate::source::FileId;
use rooms::{Cx, Rooms};

pub use interp::Reuse;

pub fn analyse(program: &Program, extra: &ExtraModels, reuse: Reuse) -> Analysis {
    if let Some(analysis) = tool_list::read(program) {
        return analysis;
    }
    let analysis = analyse_files(program, program.own_files(), extra, reuse);
    if analysis.servers.iter().any(|server| !server.items.is_empty())
        || program.other_files().is_empty()
    {
        return analysis;
    }
    // A server can be kept where tests and examples usually are.
    let mut all = [program.own_files(), program.other_files()].concat();
    all.sort_unstable();
    analyse_files(program, &all, extra, reuse)
}

fn analyse_files(
    program: &Program,
    files: &[FileId],
    extra: &ExtraModels,
    reuse: Reuse,
) -> Analysis {
    let parts: Vec<Analysis> = FRONTENDS
        .par_iter()
        .map(|it| analyse_family(program, files, &it.semantics, extra, reuse))
        .collect();
    let mut analysis = Analysis::default();
    for part in parts {
        analysis.servers.extend(part.servers);
        analysis.gaps.extend(part.gaps);
        analysis.loaded.extend(part.loaded);
    }
    analysis.servers.sort_by_key(|server| server.span);
    analysis.servers = copies::joined(analysis.servers);
    analysis.gaps.extend(elsewhere::gaps(program, &analysis));
    analysis.gaps.sort();
    analysis.gaps.dedup();
    analysis.loaded.sort_unstable();
    analysis
}

fn analyse_family(
    program: &Program,
    files: &[FileId],
    lang: &'static Semantics,
    extra: &ExtraModels,
    reuse: Reuse,
) -> Analysis {
    let mut analysis = Analysis::default();
    let files: Vec<FileId> =
        files.iter().copied().filter(|file| lang.covers(program.sources[*file].language)).collect();
    if files.is_empty() {
        return analysis;
    }
    let models = crate::models::models(lang.family, extra);
    let cx = &mut Cx::new(program, lang, &models, reuse, Rooms::default());
    let bytes: usize = files.iter().map(|file| program.sources[*file].text.len()).sum();
    cx.allow_steps(limits::TOTAL_STEPS.0 + limits::TOTAL_STEPS.1 * bytes as u64);
    let first = cx.heap().next_id();
    mcp::discover(cx, &files);
    mcp::finish(cx, first, &mut analysis);
    web::expose(cx, &files, &mut analysis.servers);
    analysis.gaps.extend(analysis.servers.iter().filter_map(|it| mcp::unjudged_transport(cx, it)));
    let evaluated = cx.host.registry.evaluated(cx.watched_calls());
    ledger::audit(program, lang, &models, &evaluated, &mut analysis);
    analysis
}
