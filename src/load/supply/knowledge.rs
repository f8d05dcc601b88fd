//! `rules/packages.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Knowledge {
    /// Phrases, in lower case, by which an advisory calls a package malicious.
    pub malice: Vec<String>,
    /// Words that, earlier in its sentence, make such a phrase no statement of fact.
    pub suppositions: String,
    /// By the name of a PyPI package.
    pub modules: BTreeMap<String, String>,
}

pub static KNOWLEDGE: LazyLock<Knowledge> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../rules/packages.toml")).expect("the file is tested")
});
