//! What the name of a setting suggests. The words are in `rules/switches.toml`.

use std::sync::LazyLock;

use heck::ToSnakeCase;
use serde::Deserialize;

use crate::load::has_word;
use crate::secrets::is_credential_name;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Vocabulary {
    pub restricts: String,
    pub forbids: String,
    pub permits: String,
    modes: String,
    pub dangers: String,
    pub protections: String,
    pub telemetry: String,
    pub cosmetic: String,
    pub safe_modes: String,
    pub transports: String,
    pub listeners: String,
    pub tool_lists: String,
    pub values: String,
    pub bounds: String,
    pub folders: String,
    pub hosts: String,
    pub secrets: String,
    true_words: String,
    false_words: String,
}

pub static WORDS: LazyLock<Vocabulary> = LazyLock::new(|| {
    toml::from_str(include_str!("../../rules/switches.toml")).expect("the words are tested")
});

/// The words of a setting's name.
pub struct Name(String);

impl Name {
    pub fn of(name: &str) -> Self {
        Self(format!("_{}_", name.to_snake_case()))
    }

    pub fn has(&self, list: &str) -> bool {
        list.split_whitespace().any(|it| self.0.contains(&format!("_{it}_")))
    }
}

pub fn truth_of(value: &str) -> Option<bool> {
    let value = value.to_ascii_lowercase();
    let is_true = has_word(&WORDS.true_words, &value);
    (is_true || has_word(&WORDS.false_words, &value)).then_some(is_true)
}

/// Whether a server works without it, so that a launch which omits it can be taken at its word.
pub fn is_optional(setting: &str) -> bool {
    let (name, words) = (Name::of(setting), &*WORDS);
    let lists =
        [&words.restricts, &words.forbids, &words.permits, &words.transports, &words.tool_lists];
    lists.iter().any(|list| name.has(list))
        && !name.has(&words.values)
        && !is_credential_name(setting)
}

/// Whether it is a switch by which the operator asks for more than the default.
pub fn is_opt_in(setting: &str) -> bool {
    let (name, words) = (Name::of(setting), &*WORDS);
    // `WRITE_ALLOWED` is a switch, and `ALLOWED_TABLES` a list.
    let is_list = name.has("allowed") && !name.0.ends_with("_allowed_");
    (name.has(&words.permits) || name.has(&words.modes))
        && !is_list
        && !name.has(&words.values)
        && !is_credential_name(setting)
}
