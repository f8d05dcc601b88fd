//! Go.

pub mod imports;
mod lower;

use super::{Casing, Failure, Frontend, Modules, Receiver, Semantics};
use crate::models::Style;
use crate::source::Family;

pub static FRONTEND: Frontend =
    Frontend { lower: lower::lower, resolve: imports::resolve, semantics: SEMANTICS };

const SEMANTICS: Semantics = Semantics {
    family: Family::Go,
    modules: Modules::Packages,
    library_root,
    entry_function: Some("main"),
    ships_bundles: false,
    receiver: Receiver::Declared,
    multiple_results: true,
    keyword_arguments: false,
    early_defaults: false,
    plain_decorators: false,
    function_scope: false,
    promises: false,
    doc_member: None,
    name_members: &[],
    constructor: None,
    class_member: None,
    own_members: &[],
    length_members: &[],
    enum_value_member: None,
    keys_are_members: false,
    missing_is_nil: false,
    prototypes: false,
    special_methods: false,
    class_body_scope: false,
    data_classes: false,
    structs: true,
    pointers: true,
    compares_by_identity: false,
    enforces_types: true,
    zero_values: true,
    task_joins: Some(("Done", "Wait")),
    generics_by_index: true,
    empty_is_false: false,
    sequence_operators: false,
    bit_or_merges: false,
    append_function: Some("append"),
    unordered_maps: true,
    next_methods: &["next"],
    wraps_next_results: true,
    error_classes: false,
    on_bad_text: Failure::ErrorResult,
    own_methods: &[],
    write_method: "Write",
    replaces_all: false,
    lists_show_joined: false,
    callbacks_get_index: false,
    lists_from_operands: false,
    orders_text: true,
    prints_spare_arguments: true,
    missing_keys_throw: false,
    environment_members: false,
    environment_lines: true,
    url_takes_base: false,
    relative_path_first: false,
    globs_stop_at_slash: true,
    commands_are_lists: false,
    option_keys: Casing::AsWritten,
    leading_arguments: 1,
    passes_context: true,
    exports_by_case: true,
    functional_options: true,
    schema_builders: false,
    context_type: "context:Context()",
    sdk_unpacks_requests: false,
    sdk_reads_signatures: false,
    handler_style: Style::Handler,
};

fn library_root(specifier: &str) -> String {
    let is_version =
        |part: &str| part.strip_prefix('v').is_some_and(|rest| rest.parse::<u32>().is_ok());
    specifier.split('/').filter(|part| !is_version(part)).collect::<Vec<_>>().join("/")
}
