//! Runs the IR on abstract values.

mod branches;
mod bundles;
mod calls;
mod classes;
mod exports;
mod expressions;
mod flags;
mod hints;
mod imports;
mod instances;
mod loops;
mod members;
mod memo;
mod modules;
mod operators;
mod parameters;
mod reach;
mod recursion;
mod skipping;
mod start_up;
mod statements;
mod stores;
mod summaries;
mod truth;
mod type_tests;
mod variables;
mod widening;

pub use branches::{Junction, Try};
pub use classes::Classes;
pub use hints::builtin_type;
pub use imports::library_root;
pub use memo::Memo;
pub use modules::Modules;
pub use skipping::Skipping;
pub use summaries::Summaries;
pub use truth::Split;
