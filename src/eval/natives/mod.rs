//! The languages' own strings, collections and functions, and calls into libraries.

mod clients;
mod collections;
mod containers;
mod disguises;
mod dispatch;
mod escapes;
mod formats;
mod functions;
mod handoffs;
mod held;
mod indirect;
mod library;
mod lists;
mod methods;
mod operands;
mod paths;
mod regexes;
mod rendering;
mod settings;
mod strings;
mod unmodelled;
mod urls;
mod writers;

pub use containers::Binding;
pub use disguises::{Disguises, is_encoded, notice_unseen_code};
pub use escapes::run_callbacks;
pub use formats::{bundled_file, dedented, parsed, percent_format, visit_texts};
pub use held::{STORED_GLOBALLY, with_held};
pub use library::{
    Call, call_library, cleared, library_index, library_member, library_struct, present_content,
    set_on_library,
};
pub use lists::{length, sifted};
pub use methods::call_method;
pub use operands::select;
pub use paths::join_paths;
pub use regexes::{Patterns, pattern_facts, regex};
pub use settings::{environment_variable, is_environment};
pub use strings::{build_text, joined};
pub use unmodelled::call_unknown;
pub use writers::text_held;
