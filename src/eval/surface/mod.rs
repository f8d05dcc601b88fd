//! Finds servers and what they expose, and runs each handler on tainted input.

mod callbacks;
mod declared;
mod definitions;
mod dependencies;
mod discovery;
mod dispatchers;
mod duplicates;
mod gaps;
mod given;
mod hand_written;
mod handlers;
mod import_graph;
mod inference;
mod later;
mod protocol;
mod registration;
mod registry;
mod rounds;
mod schema;
mod schema_builders;
mod schema_types;
mod servers;
mod sites;
mod texts;
mod tracing;
mod validation;
mod wire_parameters;

pub use registry::Registry;
