//! Python.

pub mod imports;
mod lower;

use super::{Casing, Failure, Frontend, Modules, Receiver, Semantics};
use crate::models::Style;
use crate::source::Family;

pub static FRONTEND: Frontend =
    Frontend { lower: lower::lower, resolve: imports::resolve, semantics: SEMANTICS };

const SEMANTICS: Semantics = Semantics {
    family: Family::Python,
    modules: Modules::Attributes,
    library_root,
    entry_function: None,
    ships_bundles: false,
    receiver: Receiver::FirstParameter,
    multiple_results: false,
    keyword_arguments: true,
    early_defaults: true,
    plain_decorators: true,
    function_scope: true,
    promises: false,
    doc_member: Some("__doc__"),
    name_members: &["__name__", "__qualname__"],
    constructor: Some("__init__"),
    class_member: Some("__class__"),
    own_members: &["__dict__", "__members__"],
    length_members: &[],
    enum_value_member: Some("value"),
    keys_are_members: false,
    missing_is_nil: false,
    prototypes: false,
    special_methods: true,
    class_body_scope: true,
    data_classes: true,
    structs: false,
    pointers: false,
    compares_by_identity: false,
    enforces_types: false,
    zero_values: false,
    task_joins: None,
    generics_by_index: true,
    empty_is_false: true,
    sequence_operators: true,
    bit_or_merges: true,
    append_function: None,
    unordered_maps: false,
    next_methods: &["__next__", "__anext__"],
    wraps_next_results: false,
    error_classes: true,
    on_bad_text: Failure::Throws,
    own_methods: &["join", "format", "fullmatch"],
    write_method: "write",
    replaces_all: true,
    lists_show_joined: false,
    callbacks_get_index: false,
    lists_from_operands: false,
    orders_text: true,
    prints_spare_arguments: false,
    missing_keys_throw: true,
    environment_members: false,
    environment_lines: false,
    url_takes_base: false,
    relative_path_first: true,
    globs_stop_at_slash: false,
    commands_are_lists: true,
    option_keys: Casing::Snake,
    leading_arguments: 1,
    passes_context: false,
    exports_by_case: false,
    functional_options: false,
    schema_builders: false,
    context_type: "mcp:Context()",
    sdk_unpacks_requests: false,
    sdk_reads_signatures: true,
    handler_style: Style::Asgi,
};

fn library_root(specifier: &str) -> String {
    specifier.split('.').next().unwrap_or_default().into()
}
