//! What a sink reads its operand as.

use std::fmt;

use serde::Deserialize;

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "String")]
pub enum Dialect {
    Shell,
    Sql,
    Cypher,
    MongoDb,
    AppleScript,
    ModuleName,
    Template,
    /// A script that runs in a browser, and not on the host.
    InBrowser(String),
    Other(String),
}

impl Dialect {
    /// Of the scripts in a document store's filter.
    pub fn of_filter_scripts() -> Self {
        Self::Other("JavaScript".into())
    }
}

/// As rows and reports spell it.
impl fmt::Display for Dialect {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Shell => "shell",
            Self::Sql => "SQL",
            Self::Cypher => "Cypher",
            Self::MongoDb => "MongoDB",
            Self::AppleScript => "AppleScript",
            Self::ModuleName => "a module's name",
            Self::Template => "a template",
            Self::InBrowser(name) | Self::Other(name) => name,
        })
    }
}

impl From<String> for Dialect {
    fn from(name: String) -> Self {
        use Dialect::{AppleScript, Cypher, ModuleName, MongoDb, Shell, Sql, Template};
        let mut known =
            [Shell, Sql, Cypher, MongoDb, AppleScript, ModuleName, Template].into_iter();
        let other = if name.contains("browser") { Self::InBrowser } else { Self::Other };
        known.find(|it| it.to_string() == name).unwrap_or(other(name))
    }
}
