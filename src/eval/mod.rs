//! Evaluates the program abstractly to find its servers, their surface and their flows.
//!
//! One interpreter serves every language. It runs start-up to see what is registered, then each
//! handler with tainted arguments. It does no I/O and knows no grammar.

mod builtins;
mod domain;
mod elsewhere;
mod exec;
mod guards;
mod helper_scripts;
mod http;
mod ledger;
mod library;
mod limits;
mod machine;
mod sinks;
mod surface;
mod tool_list;

use rayon::prelude::*;

pub use library::ExtraModels;
use library::Family;
use machine::Machine;
pub use machine::Reuse;

use crate::facts::Analysis;
use crate::link::Program;
use crate::source::FileId;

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
    let parts: Vec<Analysis> = Family::ALL
        .par_iter()
        .map(|family| analyse_family(program, files, *family, extra, reuse))
        .collect();
    let mut analysis = Analysis::default();
    for part in parts {
        analysis.servers.extend(part.servers);
        analysis.gaps.extend(part.gaps);
        analysis.loaded.extend(part.loaded);
    }
    analysis.servers.sort_by_key(|server| server.span);
    analysis.gaps.extend(elsewhere::gaps(program, &analysis));
    analysis.gaps.sort();
    analysis.gaps.dedup();
    analysis.loaded.sort_unstable();
    analysis
}

fn analyse_family(
    program: &Program,
    files: &[FileId],
    family: Family,
    extra: &ExtraModels,
    reuse: Reuse,
) -> Analysis {
    let mut analysis = Analysis::default();
    let files: Vec<FileId> = files
        .iter()
        .copied()
        .filter(|file| program.sources[*file].language.map(Family::of) == Some(family))
        .collect();
    if files.is_empty() {
        return analysis;
    }
    let models = library::models(family, extra);
    let mut machine = Machine::new(program, family, &models);
    machine.reuse = reuse;
    let bytes: usize = files.iter().map(|file| program.sources[*file].text.len()).sum();
    machine.budget.total = limits::TOTAL_STEPS.0 + limits::TOTAL_STEPS.1 * bytes as u64;
    let first = machine.heap.next_id();
    machine.discover(&files);
    machine.finish(first, &mut analysis);
    machine.expose(&files, &mut analysis.servers);
    analysis.gaps.extend(analysis.servers.iter().filter_map(|it| machine.unjudged_transport(it)));
    ledger::audit(program, family, &models, &machine.registry.evaluated(), &mut analysis);
    analysis
}
