//! What an operator can set.

use serde::{Deserialize, Serialize};

use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SettingKind {
    Environment,
    Flag,
    ConfigKey,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    pub kind: SettingKind,
    /// As the operator writes it, such as `READ_ONLY` or `--root`.
    pub name: String,
    /// Where it is first read.
    pub span: Span,
    /// `None` when it has none, or that is not a constant.
    pub default: Option<String>,
    /// A flag that is given with no value after it.
    pub stands_alone: bool,
    /// The constants that the code lists for it or compares it with.
    pub choices: Vec<String>,
    /// A flag's other names.
    pub aliases: Vec<String>,
}
