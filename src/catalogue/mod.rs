//! What each rule means, and what it cites. The data is `rules/checks/` and `rules/references.toml`.

mod matcher;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use include_dir::{Dir, include_dir};
use serde::{Deserialize, Serialize};

use crate::severity::Severity;
use matcher::Matcher;

static CHECKS: Dir = include_dir!("$CARGO_MANIFEST_DIR/rules/checks");

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub id: String,
    pub title: String,
    /// The usual severity. A finding may have another.
    #[serde(default = "high")]
    pub severity: Severity,
    pub why: String,
    pub impact: String,
    pub fix: String,
    /// What an adopter should do. `{tools}` stands for the tools affected.
    pub condition: String,
    /// The kind of control that the condition is.
    #[serde(default)]
    pub control: ControlKind,
    /// What bounds the harm where the tools must stay.
    pub contained_by: Option<ControlKind>,
    /// True of nearly every server, so it changes no decision.
    #[serde(default)]
    pub advice: bool,
    /// About what a handler does with its input, so `--approved-calls` lowers it.
    #[serde(default)]
    pub handler: bool,
    /// It suggests intent, so `--format advisory` drafts no report to the maintainer.
    #[serde(default)]
    pub deliberate: bool,
    /// Each finding needs an action of its own, however alike they read.
    #[serde(default, skip_serializing)]
    pub stands_alone: bool,
    /// What to watch for at run time.
    pub detection: Option<String>,
    #[serde(default)]
    pub vulnerable: String,
    #[serde(default)]
    pub safe: String,
    /// Keys of `rules/references.toml`.
    #[serde(default)]
    pub references: Vec<String>,
    /// What it reports. Without this, code in `src/rules` does.
    #[serde(skip_serializing)]
    pub matches: Option<Matcher>,
    /// The name of its file under `rules/checks/`, which decides its row of the scorecard.
    #[serde(skip)]
    pub family: String,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize,
)]
#[serde(rename_all = "kebab-case")]
pub enum ControlKind {
    SetOption,
    ApproveTool,
    DenyTool,
    Mount,
    AllowHost,
    ScopeCredential,
    Pin,
    #[default]
    Review,
}

fn high() -> Severity {
    Severity::High
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleFile {
    rule: Vec<Rule>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Reference {
    pub id: String,
    pub title: String,
    pub url: String,
    #[serde(skip_serializing)]
    older: Option<String>,
}

const CURRENT_REVISION: &str = "2026-07-28";
pub const OLDER_REVISION: &str = "2025-11-25";

static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let mut files: Vec<_> = CHECKS.files().collect();
    files.sort_by_key(|file| file.path());
    files
        .into_iter()
        .flat_map(|file| match toml::from_slice::<RuleFile>(file.contents()) {
            Ok(parsed) => parsed.rule.into_iter().map(|rule| Rule {
                family: file.path().with_extension("").display().to_string(),
                ..rule
            }),
            Err(error) => panic!("rules/checks/{}: {error}", file.path().display()),
        })
        .collect()
});

static REFERENCES: LazyLock<BTreeMap<String, Reference>> = LazyLock::new(|| {
    toml::from_str(include_str!("../../rules/references.toml")).expect("the references are tested")
});

/// Reads the data ahead of its first use.
pub fn prepare() {
    LazyLock::force(&RULES);
    LazyLock::force(&REFERENCES);
}

pub fn rules() -> &'static [Rule] {
    &RULES
}

pub fn rule(id: &str) -> Option<&'static Rule> {
    RULES.iter().find(|rule| rule.id == id)
}

pub fn reference(key: &str) -> Option<&'static Reference> {
    REFERENCES.get(key)
}

impl Rule {
    /// What a rule from a config must get right. Tests see to the built-in ones.
    pub fn check_custom(&self) -> Result<(), String> {
        let id = &self.id;
        let wording = [&self.title, &self.why, &self.impact, &self.fix];
        if id.is_empty() || !id.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-') {
            Err(format!("the rule id `{id}` may have only letters, digits and dashes"))
        } else if wording.iter().any(|text| text.is_empty() || crate::prose::reveal(text) != **text)
        {
            Err(format!("the wording of the rule `{id}` is empty or has invisible characters"))
        } else if self.matches.as_ref().is_none_or(Matcher::is_empty) {
            Err(format!("the rule `{id}` needs a `matches` table that is not empty"))
        } else if let Some(key) = self.references.iter().find(|it| !REFERENCES.contains_key(*it)) {
            Err(format!("the rule `{id}` cites `{key}`, which is not in rules/references.toml"))
        } else {
            Ok(())
        }
    }

    /// With `older`, each requirement of the specification is also cited in [`OLDER_REVISION`].
    pub fn citations(&self, older: bool) -> Vec<Reference> {
        let mut citations = Vec::new();
        for reference in self.references.iter().filter_map(|key| REFERENCES.get(key)) {
            citations.push(reference.clone());
            if let Some(url) = reference.older.clone().filter(|_| older) {
                let id = reference.id.replace(CURRENT_REVISION, OLDER_REVISION);
                citations.push(Reference { id, url, ..reference.clone() });
            }
        }
        citations
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_are_unique_and_cite_known_references() {
        for (index, rule) in rules().iter().enumerate() {
            assert!(rules()[..index].iter().all(|other| other.id != rule.id), "{} twice", rule.id);
            assert!(
                !rule.vulnerable.is_empty() && !rule.safe.is_empty(),
                "{} lacks examples",
                rule.id
            );
            assert!(!rule.references.is_empty(), "{} cites nothing", rule.id);
            for key in &rule.references {
                assert!(REFERENCES.contains_key(key), "{}: unknown reference {key}", rule.id);
            }
        }
    }

    #[test]
    fn the_older_revision_is_cited_only_where_it_has_the_requirement() {
        let citations = rule("path-traversal").unwrap().citations(true);
        let ids: Vec<_> = citations.iter().take(4).map(|reference| &reference.id).collect();
        let expected = [
            "MCP 2026-07-28 server/tools",
            "MCP 2025-11-25 server/tools",
            "MCP 2026-07-28 server/resources",
            "CWE-22",
        ];
        assert_eq!(ids, expected);
    }
}
