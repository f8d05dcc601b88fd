//! Finds servers and what they expose, and runs each handler on tainted input.

mod definitions;
mod discovery;
mod dispatchers;
mod handlers;
mod inference;
mod protocol;
mod queued;
mod registration;
mod registry;
mod rounds;
mod schema;
mod servers;
mod sites;
mod texts;
mod tracing;
mod validation;

pub use registry::Registry;
