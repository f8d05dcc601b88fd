//! Tests of the real binary. They share one executable, since each costs a link.

mod action;
mod chains;
mod commands;
mod common;
mod docs;
mod fixtures;
mod groups;
mod hostile;
mod patches;
mod project;
mod properties;
mod saved_files;
mod secrets;
mod service;
mod supply;
mod surface;
mod targets;
mod versions;
