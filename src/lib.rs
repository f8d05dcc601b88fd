//! Reviews the source of an MCP server without running it.
#![allow(dead_code)]

mod eval;
mod facts;
mod finding;
mod ir;
mod link;
mod load;
mod lower;
mod report;
mod rules;
mod source;
