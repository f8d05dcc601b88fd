//! Evaluates the program abstractly to find its servers, their surface and their flows.

use crate::facts::Analysis;
use crate::link::Program;

pub fn analyse(_program: &Program) -> Analysis {
    Analysis::default()
}
