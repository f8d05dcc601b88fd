//! Tests of the real binary. They share one executable, since each costs a link.

mod action;
mod architecture;
mod chains;
mod changes;
mod commands;
mod common;
mod docs;
mod fixtures;
mod groups;
mod hostile;
mod known;
mod outputs;
mod patches;
mod project;
mod properties;
mod pull_requests;
mod redaction;
mod rows;
mod saved_files;
mod secrets;
mod service;
mod supply;
mod surface;
mod targets;
mod versions;
