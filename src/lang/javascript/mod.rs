//! JavaScript and TypeScript.

pub mod build_output;
pub mod imports;
mod lower;
pub mod tsconfig;

use super::{Casing, Failure, Frontend, Modules, Receiver, Semantics};
use crate::models::Style;
use crate::source::Family;

pub static FRONTEND: Frontend =
    Frontend { lower: lower::lower, resolve: imports::resolve, semantics: SEMANTICS };

const SEMANTICS: Semantics = Semantics {
    family: Family::JavaScript,
    modules: Modules::Exports,
    library_root,
    entry_function: None,
    ships_bundles: true,
    receiver: Receiver::This,
    multiple_results: false,
    keyword_arguments: false,
    early_defaults: false,
    plain_decorators: false,
    function_scope: false,
    promises: true,
    doc_member: None,
    name_members: &["name"],
    constructor: Some("constructor"),
    class_member: Some("constructor"),
    own_members: &["prototype"],
    length_members: &["length", "size"],
    enum_value_member: None,
    keys_are_members: true,
    missing_is_nil: true,
    prototypes: true,
    special_methods: false,
    class_body_scope: false,
    data_classes: false,
    structs: false,
    pointers: false,
    compares_by_identity: true,
    enforces_types: false,
    zero_values: false,
    task_joins: None,
    generics_by_index: false,
    empty_is_false: false,
    sequence_operators: false,
    bit_or_merges: true,
    append_function: None,
    unordered_maps: false,
    next_methods: &["next"],
    wraps_next_results: true,
    error_classes: false,
    on_bad_text: Failure::Value,
    own_methods: &["match", "search", "matchAll", "charAt", "next"],
    write_method: "write",
    replaces_all: false,
    lists_show_joined: true,
    callbacks_get_index: true,
    lists_from_operands: true,
    orders_text: false,
    prints_spare_arguments: true,
    missing_keys_throw: false,
    environment_members: true,
    environment_lines: false,
    url_takes_base: true,
    relative_path_first: false,
    globs_stop_at_slash: false,
    commands_are_lists: false,
    option_keys: Casing::Camel,
    leading_arguments: 2,
    passes_context: false,
    exports_by_case: false,
    functional_options: false,
    schema_builders: true,
    context_type: "mcp:Context()",
    sdk_unpacks_requests: true,
    sdk_reads_signatures: false,
    handler_style: Style::Chain,
};

fn library_root(specifier: &str) -> String {
    let name = ["node:", "npm:", "jsr:"].iter().find_map(|scheme| specifier.strip_prefix(scheme));
    let (package, _) = imports::split_package(name.unwrap_or(specifier));
    package.rfind('@').filter(|at| *at > 0).map_or(package, |at| &package[..at]).into()
}
