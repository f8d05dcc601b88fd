//! A team's settings: thresholds, what it has accepted, and its own rules and library models.

use std::sync::Arc;

use globset::{GlobBuilder, GlobMatcher};
use serde::Deserialize;
use toml::value::Date;

use crate::catalogue::{self, Rule};
use crate::models::ExtraModels;
use crate::severity::Severity;
use crate::versioned;

/// The name under which a target can carry its own config.
pub const FILE_NAME: &str = "mcp-review.toml";
const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    version: u32,
    pub fail_on: Option<Threshold>,
    pub fail_on_candidates: bool,
    pub allow_incomplete: bool,
    /// Rules whose findings are set aside.
    pub disable: Vec<String>,
    /// Paths whose findings are set aside.
    pub exclude: Vec<PathPattern>,
    pub accept: Vec<Acceptance>,
    #[serde(rename = "rule", deserialize_with = "for_the_whole_run")]
    pub rules: &'static [Rule],
    #[serde(rename = "library", deserialize_with = "libraries")]
    pub models: Arc<ExtraModels>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Threshold {
    Critical,
    #[default]
    High,
    Medium,
    Low,
    Never,
}

/// It covers the findings that fit all that it names.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Acceptance {
    pub rule: Option<String>,
    pub tool: Option<String>,
    pub path: Option<PathPattern>,
    pub fingerprint: Option<String>,
    pub reason: String,
    /// The last day, in UTC, on which it holds.
    pub expires: Option<Date>,
}

/// A glob over paths relative to the target. One that names a folder covers all that is in it.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct PathPattern(GlobMatcher);

impl Config {
    pub fn parse(text: &str) -> Result<Self, String> {
        let config: Self = versioned::from_toml(text, VERSION)?;
        for (index, rule) in config.rules.iter().enumerate() {
            if catalogue::rules().iter().chain(&config.rules[..index]).any(|it| it.id == rule.id) {
                return Err(format!("there already is a rule `{}`", rule.id));
            }
            rule.check_custom()?;
        }
        let accepted = config.accept.iter().filter_map(|acceptance| acceptance.rule.as_ref());
        if let Some(id) = accepted.chain(&config.disable).find(|id| config.rule(id).is_none()) {
            return Err(format!("there is no rule `{id}`; `mcp-review rules` lists them"));
        }
        for acceptance in &config.accept {
            if acceptance.reason.trim().is_empty() {
                return Err("an [[accept]] has an empty reason".into());
            }
            if acceptance.rule.is_none() && acceptance.fingerprint.is_none() {
                return Err("an [[accept]] needs a `rule` or a `fingerprint`".into());
            }
        }
        Ok(config)
    }

    /// Built in, or the config's own.
    pub fn rule(&self, id: &str) -> Option<&'static Rule> {
        catalogue::rule(id).or_else(|| self.rules.iter().find(|rule| rule.id == id))
    }
}

/// Findings refer to their rules for as long as to the built-in ones, and a run has one config.
fn for_the_whole_run<'de, D: serde::Deserializer<'de>>(
    input: D,
) -> Result<&'static [Rule], D::Error> {
    Ok(Vec::deserialize(input)?.leak())
}

/// Each table is what a file of `rules/libraries/` holds.
fn libraries<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Arc<ExtraModels>, D::Error> {
    let mut models = ExtraModels::default();
    for table in Vec::<toml::Table>::deserialize(input)? {
        models
            .add(&table.to_string())
            .map_err(|error| serde::de::Error::custom(error.message()))?;
    }
    Ok(models.into())
}

impl Threshold {
    pub fn severity(self) -> Option<Severity> {
        match self {
            Self::Critical => Some(Severity::Critical),
            Self::High => Some(Severity::High),
            Self::Medium => Some(Severity::Medium),
            Self::Low => Some(Severity::Low),
            Self::Never => None,
        }
    }
}

impl Acceptance {
    /// `today` counts days since 1970-01-01.
    pub fn has_expired(&self, today: u64) -> bool {
        self.expires.is_some_and(|date| days_since_1970(date) < today as i64)
    }
}

fn days_since_1970(date: Date) -> i64 {
    // With years that start in March, the leap day comes last.
    let year = i64::from(date.year) - i64::from(date.month <= 2);
    let month = (i64::from(date.month) + 9) % 12;
    let leap_days = year / 4 - year / 100 + year / 400;
    year * 365 + leap_days + (153 * month + 2) / 5 + i64::from(date.day) - 719_469
}

impl TryFrom<String> for PathPattern {
    type Error = globset::Error;

    fn try_from(pattern: String) -> Result<Self, Self::Error> {
        let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
        Ok(Self(GlobBuilder::new(pattern).literal_separator(true).build()?.compile_matcher()))
    }
}

impl PathPattern {
    pub fn covers(&self, path: &str) -> bool {
        let folders = path.match_indices('/').map(|(at, _)| &path[..at]);
        folders.chain([path]).any(|candidate| self.0.is_match(candidate))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_acceptance_holds_through_its_last_day() {
        let text = "version = 1\n[[accept]]\nrule = 'ssrf'\nreason = 'x'\nexpires = 2024-02-29";
        let acceptance = &Config::parse(text).unwrap().accept[0];
        assert!(!acceptance.has_expired(19_782) && acceptance.has_expired(19_783));
    }

    #[test]
    fn a_pattern_covers_whole_components() {
        let pattern = PathPattern::try_from("./src/gen/".to_owned()).unwrap();
        assert!(pattern.covers("src/gen/a/b.ts") && !pattern.covers("src/general.ts"));
    }

    #[test]
    fn mistakes_are_named() {
        for (text, expected) in [
            ("fail_on = 'low'", "missing field `version`"),
            ("version = 2\nnew_key = 1", "upgrade mcp-review"),
            ("version = 1\nfail-on = 'low'", "unknown field `fail-on`"),
            ("version = 1\ndisable = ['srf']", "no rule `srf`"),
            ("version = 1\n[[library]]\nlanguage = 'go'\nmodels = [{ snik = 1 }]", "`snik`"),
            ("version = 1\nexclude = ['a[']", "unclosed"),
            ("version = 1\n[[accept]]\nrule = 'ssrf'", "missing field `reason`"),
            ("version = 1\n[[accept]]\nrule = 'ssrf'\nreason = ' '", "empty reason"),
            ("version = 1\n[[accept]]\ntool = 'a'\nreason = 'x'", "needs a `rule`"),
        ] {
            let error = Config::parse(text).unwrap_err();
            assert!(error.contains(expected), "{error}");
        }
    }
}
