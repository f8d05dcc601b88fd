//! Evaluates the program abstractly to find its servers, their surface and their flows.

mod tool_list;

use crate::facts::Analysis;
use crate::link::Program;

pub fn analyse(program: &Program) -> Analysis {
    tool_list::read(program).unwrap_or_default()
}
