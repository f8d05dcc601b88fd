//! Reviews the source of an MCP server without running it.

mod budget;
mod catalogue;
mod cli;
mod clients;
mod config;
mod contents;
mod earlier;
mod encodings;
mod error;
mod eval;
mod facts;
mod finding;
mod follow;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
mod gap;
mod ir;
mod lang;
mod launch;
mod link;
mod load;
mod memo;
mod models;
mod options;
mod own_output;
mod paged;
mod patch;
mod pipeline;
mod powers;
mod prose;
mod report;
mod review;
mod rules;
mod secrets;
mod severity;
mod shell;
mod source;
mod switches;
mod syntax;
mod threads;
mod unread;
mod versioned;

pub use cli::run;
