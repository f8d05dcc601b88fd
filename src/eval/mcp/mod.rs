//! Finds servers and what they expose, and runs each handler on tainted input.

mod adapters;
mod bundles;
mod callbacks;
mod construction;
mod declared;
mod definitions;
mod dependencies;
mod discovery;
mod dispatchers;
mod duplicates;
mod folders;
mod gaps;
mod given;
mod hand_written;
mod handlers;
mod import_graph;
mod inference;
mod later;
mod openapi;
mod option_lists;
mod protocol;
mod registration;
mod registry;
mod relays;
mod relisting;
mod removals;
mod rounds;
mod schema;
mod schema_builders;
mod schema_types;
mod servers;
mod sites;
mod stock;
mod subclasses;
mod texts;
mod tracing;
mod validation;
mod wire_parameters;
mod writes;

pub use adapters::call_wrapped;
pub use dependencies::notice_handed_server;
pub use discovery::{discover, sweep, watch};
pub use duplicates::is_same_flow;
pub use gaps::unjudged_transport;
pub use protocol::protocol_builtin;
pub use registration::{apply_protocol_roles, presumed_server_method, register_decorated};
pub use registry::{Registry, note_lookup};
pub use relays::{
    find_forwarder, may_forward, message, note_connection, note_forwarding, note_sending,
};
pub use schema::schema_of;
pub use servers::finish;
pub use subclasses::call_on_subclass;
pub use texts::{shipped_text, texts_in};
pub use tracing::{isolated, trace_entry};
pub use validation::{validate_into, validated};
