//! Source that could not be parsed or lowered.

use super::Running;
use crate::gap::{Gap, READ_BY_HAND, READ_OR_DISABLE, Weight};
use crate::ir::{Module, Problem};
use crate::lang::SYNTAX_ERROR;
use crate::link::{Program, mentions_sdk};
use crate::source::{FileId, Sources, Span};

/// The problems of one file are listed this many times, and then counted.
const MAX_PROBLEMS: usize = 3;

pub fn gaps(program: &Program, loaded: &[FileId], running: &Running) -> Vec<Gap> {
    // A file may have stayed unevaluated because the server in it was lost with its syntax.
    let is_entry = |file: FileId| program.entry_points().iter().any(|(entry, _)| *entry == file);
    let passed = program.own_files().iter().filter(|file| loaded.binary_search(file).is_err());
    let suspects = passed.filter_map(|file| program.module(*file)).filter(|module| {
        !module.problems.is_empty()
            && !module.is_left_out
            && (mentions_sdk(&program.sources[module.file])
                || is_entry(module.file) && module.problems.iter().any(|it| it.severe))
    });
    let modules = loaded.iter().filter_map(|file| program.module(*file)).chain(suspects);
    // The budget names what it left out.
    modules
        .filter(|it| !it.is_left_out)
        .flat_map(|module| of_module(program.sources, module, running))
        .collect()
}

fn of_module(sources: &Sources, module: &Module, running: &Running) -> Vec<Gap> {
    let gap = |problem: &Problem| {
        // An error can end the function that it is in, and then lies just after it.
        let before = sources.text(Span { start: 0, end: problem.span.start, ..problem.span });
        let last_code = Span { start: before.trim_end().len() as u32, ..problem.span };
        let mut tools = running.tools_at(problem.span);
        tools.extend(running.tools_at(last_code));
        let blocks = problem.severe || problem.reason == SYNTAX_ERROR && !tools.is_empty();
        let remedy = if tools.is_empty() { READ_BY_HAND } else { READ_OR_DISABLE };
        let weight = Weight::blocking_if(blocks, Weight::Open);
        Gap::at(sources, problem.span, weight, &problem.reason, remedy).for_tools(tools)
    };
    let mut gaps: Vec<Gap> = module.problems.iter().map(gap).collect();
    gaps.sort_by_key(|gap| gap.weight);
    let rest = gaps.split_off(MAX_PROBLEMS.min(gaps.len()));
    if let Some(last) = gaps.last_mut().filter(|_| !rest.is_empty()) {
        last.reason += &format!(" (and {} more in this file)", rest.len());
        last.tools.extend(rest.into_iter().flat_map(|gap| gap.tools));
    }
    gaps
}
