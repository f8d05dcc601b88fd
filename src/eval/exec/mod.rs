//! Runs the IR on abstract values.

mod allowances;
mod branches;
mod bundles;
mod calls;
mod classes;
mod exceptions;
mod exports;
mod expressions;
mod fixpoint;
mod flags;
mod hints;
mod imports;
mod instances;
mod listeners;
mod loops;
mod losses;
mod members;
mod pointers;
mod protocols;
mod pure;
mod repeats;
mod tasks;

mod modules;
mod operators;
mod parameters;
mod reach;
mod recursion;

mod start_up;
mod statements;
mod stores;
mod summaries;
mod truth;
mod type_tests;
mod variables;
mod widening;

pub use branches::Junction;
pub use classes::Classes;
pub use exceptions::{IN_ERROR, Try};
pub use fixpoint::Growth;
pub use flags::Flags;
pub use hints::builtin_type;
pub use imports::library_root;
pub use listeners::Heard;
pub use losses::READ_IT;
pub use modules::Modules;
pub use protocols::{CHANNEL, FACTORY, TRAPS};
pub use pure::is_guessed;
pub use pure::{Pure, PureCall};
pub use reach::MentionCache;
pub use repeats::Repeats;
pub use start_up::StartUp;
pub use summaries::Summaries;
pub use tasks::{Task, Tasks};
pub use truth::Split;
