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
pub use disguises::Disguises;
pub use held::STORED_GLOBALLY;
pub use library::Call;
pub use regexes::Patterns;
