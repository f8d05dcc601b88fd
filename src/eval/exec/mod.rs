//! Runs the IR on abstract values.

mod branches;
mod bundles;
mod calls;
mod classes;
mod expressions;
mod hints;
mod instances;
mod loops;
mod members;
mod memo;
mod modules;
mod operators;
mod reach;
mod skipping;
mod start_up;
mod statements;
mod summaries;
mod variables;
mod widening;

pub use branches::Split;
pub use branches::{Junction, Try};
pub use classes::Classes;
pub use hints::builtin_type;
pub use memo::Memo;
pub use modules::{Modules, library_root};
pub use skipping::Skipping;
pub use summaries::Summaries;
