//! Tests of the real binary. They share one executable, since each costs a link.

mod common;
mod fixtures;
mod secrets;
