//! Weighs the code that could not be read by whether the server runs it, which only evaluation
//! can tell.

mod imports;
mod manifests;
mod output;
mod running;
mod syntax;

use crate::facts::Analysis;
use crate::gap::Gap;
use crate::link::Program;
use crate::models::ExtraModels;
use running::Running;

pub fn gaps(program: &Program, analysis: &Analysis, models: &ExtraModels) -> Vec<Gap> {
    let mut gaps = in_loaded_code(program, analysis);
    gaps.extend(program.gaps(&analysis.loaded));
    gaps.extend(manifests::gaps(program, &analysis.loaded));
    gaps.extend(output::gap(program, analysis, models));
    gaps
}

pub fn in_loaded_code(program: &Program, analysis: &Analysis) -> Vec<Gap> {
    let running = Running::of(analysis);
    let mut gaps = syntax::gaps(program, &analysis.loaded, &running);
    gaps.extend(imports::gaps(program, &analysis.loaded, &running));
    gaps
}
