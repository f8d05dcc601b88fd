//! What patches know of programs and database drivers, from `rules/patches.toml`.

use std::sync::LazyLock;

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Knowledge {
    pub names_of_many: Vec<String>,
    pub descriptions_of_many: Vec<String>,
    pub getters: Vec<String>,
    pub needs_shell: Vec<String>,
    pub commands: Vec<Command>,
    pub drivers: Vec<Driver>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Command {
    /// Each is a program, or a program and its subcommand.
    pub names: Vec<String>,
    /// The word after which nothing is an option.
    pub marker: String,
    /// Options that take no value, separated by spaces.
    pub switches: String,
    /// Options that take the next word.
    pub valued: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Driver {
    pub ecosystem: String,
    pub modules: Vec<String>,
    /// `$` is followed by the value's position.
    pub placeholder: String,
    pub methods: Vec<String>,
    pub passing: Passing,
}

/// How a driver takes the values of a statement.
#[derive(Clone, Copy, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum Passing {
    /// As one further argument.
    List,
    /// As further arguments.
    Spread,
    /// As the arguments of the call on the prepared statement.
    Prepared,
}

pub static KNOWLEDGE: LazyLock<Knowledge> = LazyLock::new(|| {
    toml::from_str(include_str!("../../rules/patches.toml")).expect("embedded rules are tested")
});
