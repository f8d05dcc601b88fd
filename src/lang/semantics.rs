//! What the evaluator must be told of a language. Nothing has a default, so that the compiler lists
//! what a new language has to say.

use crate::models::Style;
use crate::source::Family;

pub struct Semantics {
    /// Whose library models apply.
    pub family: Family,

    // Modules.
    pub modules: Modules,
    /// The part of an import specifier that names a library.
    pub library_root: fn(&str) -> String,
    /// What is called once the main file has loaded.
    pub entry_function: Option<&'static str>,
    /// Libraries and a compiler's helpers may be copied into the program's own files.
    pub ships_bundles: bool,

    // Functions.
    pub receiver: Receiver,
    /// The last of them is often an error or a flag.
    pub multiple_results: bool,
    pub keyword_arguments: bool,
    /// A parameter's default is evaluated once, where the function is defined.
    pub early_defaults: bool,
    /// A decorator is called with the function alone, and its result replaces that.
    pub plain_decorators: bool,
    /// A variable belongs to its function, and only assigning binds it.
    pub function_scope: bool,
    /// Whatever has a `then` method is awaited through it.
    pub promises: bool,
    /// Where a docstring is read back.
    pub doc_member: Option<&'static str>,
    /// These give the name of a function or class.
    pub name_members: &'static [&'static str],

    // Objects.
    /// Without one, calling a type converts to it.
    pub constructor: Option<&'static str>,
    /// It gives an instance's class.
    pub class_member: Option<&'static str>,
    /// These give the members of a class.
    pub own_members: &'static [&'static str],
    pub length_members: &'static [&'static str],
    pub enum_value_member: Option<&'static str>,
    /// `a["b"]` is `a.b`.
    pub keys_are_members: bool,
    /// Reading a member that is not there gives nil.
    pub missing_is_nil: bool,
    /// Functions and classes are objects alike, and a method is any function in a field.
    pub prototypes: bool,
    /// Methods such as `__getitem__` define operators, items and reflection.
    pub special_methods: bool,
    /// The body of a class runs as a scope, whose variables are its members.
    pub class_body_scope: bool,
    /// An instance gets its declared fields from the arguments.
    pub data_classes: bool,
    /// Types are declared in any order, and have the members of the fields that they embed.
    pub structs: bool,
    /// A library can store through its arguments.
    pub pointers: bool,
    pub compares_by_identity: bool,

    // Types and values.
    /// A value always has its declared type.
    pub enforces_types: bool,
    /// What is not set is empty text, zero or a blank struct.
    pub zero_values: bool,
    /// The methods by which a task says that it is done, and by which its starter waits for that.
    pub task_joins: Option<(&'static str, &'static str)>,
    /// `f[T]` gives type arguments.
    pub generics_by_index: bool,
    /// So a collection can change its truth while its variable stays the same.
    pub empty_is_false: bool,
    /// Operators join, repeat and compare lists and text, and join paths.
    pub sequence_operators: bool,
    /// `|` also makes unions of types, sets and mappings.
    pub bit_or_merges: bool,
    /// It gives a longer list, which is assigned back.
    pub append_function: Option<&'static str>,
    pub unordered_maps: bool,
    pub next_methods: &'static [&'static str],
    /// An iterator gives each item as the `value` of a record.
    pub wraps_next_results: bool,
    /// A library's `…Error` is a class of exceptions.
    pub error_classes: bool,

    // The standard library.
    /// How parsing a number or an address fails.
    pub on_bad_text: Failure,
    /// Methods of text and lists that other languages lack, or have with another meaning.
    pub own_methods: &'static [&'static str],
    pub write_method: &'static str,
    /// `replace` needs no flag for that.
    pub replaces_all: bool,
    /// As text, a list is its elements with commas between.
    pub lists_show_joined: bool,
    pub callbacks_get_index: bool,
    /// The list constructor also takes a mapping function, or the elements themselves.
    pub lists_from_operands: bool,
    /// `min` and `max` take strings too.
    pub orders_text: bool,
    /// A format prints the arguments that no verb takes.
    pub prints_spare_arguments: bool,
    pub missing_keys_throw: bool,
    /// Environment variables are members of one object.
    pub environment_members: bool,
    /// The environment is a list of `NAME=value` lines.
    pub environment_lines: bool,
    /// Its second argument is a base, and without one the text must start with a scheme.
    pub url_takes_base: bool,
    /// The function for a relative path takes the path before its base.
    pub relative_path_first: bool,
    pub globs_stop_at_slash: bool,
    /// The program and its arguments come in one list.
    pub commands_are_lists: bool,
    /// How a parser of command lines names `--some-flag`.
    pub option_keys: Casing,
    /// How many words of the command line come before the program's own.
    pub leading_arguments: usize,
    /// A call that may wait takes a context first.
    pub passes_context: bool,
    /// So a library's fields start with a capital.
    pub exports_by_case: bool,
    /// A library is configured by calls such as `WithPort(1)`, and by the fields of its structs.
    pub functional_options: bool,
    /// Schemas are chains of calls, and not declared types.
    pub schema_builders: bool,

    // SDKs and web frameworks.
    /// Of a handler's context.
    pub context_type: &'static str,
    /// A handler gets a resource's URI parsed, and only the value to complete.
    pub sdk_unpacks_requests: bool,
    /// Descriptions come from docstrings, and set-up from generators.
    pub sdk_reads_signatures: bool,
    pub handler_style: Style,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Modules {
    /// A file shows only what it exports, and its imports and functions are hoisted.
    Exports,
    /// A file's variables are its members, and a dotted name loads each module on the way.
    Attributes,
    /// The files of a folder share one scope, in which declarations come in any order.
    Packages,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Receiver {
    /// With `arguments` beside it.
    This,
    FirstParameter,
    /// A method names it apart from its parameters.
    Declared,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Failure {
    /// Such as NaN or zero.
    Value,
    Throws,
    ErrorResult,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Casing {
    /// A flag that starts with `no-` turns off what the rest names.
    Camel,
    /// A name with no dash is a required argument.
    Snake,
    AsWritten,
}
