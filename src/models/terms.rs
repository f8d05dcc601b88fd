//! The meanings that `rules/terms.toml` gives to the names of calls.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Term {
    PlainType,
    Integer,
    Object,
    StrictObject,
    Strict,
    Pick,
    Omit,
    Array,
    Union,
    Or,
    Optional,
    Wraps,
    Prefix,
    Predicate,
    Transform,
    Custom,
    Refinement,
    Checks,
    Metadata,
    Url,
    FieldValidator,
    ModelValidator,
    Tool,
    ToolWithSchema,
    Resource,
    Instructions,
    Validation,
    Property,
    RequiredProperty,
    Annotations,
    InputSchema,
    Required,
    Choices,
    GivesPayload,
    GivesParts,
    ReportsToCallback,
    RemovesListener,
}

impl Term {
    pub fn of(name: &str) -> Option<Self> {
        static TERMS: LazyLock<FxHashMap<String, Term>> = LazyLock::new(|| {
            let names: FxHashMap<Term, Vec<String>> =
                toml::from_str(include_str!("../../rules/terms.toml"))
                    .expect("embedded rules are tested");
            names
                .into_iter()
                .flat_map(|(term, names)| names.into_iter().map(move |name| (name, term)))
                .collect()
        });
        TERMS.get(name).copied()
    }
}
