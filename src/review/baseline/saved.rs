//! The part of a JSON report by which its findings are known again.

use serde::Deserialize;

use crate::facts::EffectKind;
use crate::review::{Review, Status};
use crate::severity::Severity;

/// A stored report's accepted findings are not read, so that they open again when their acceptance ends.
#[derive(Debug, Default, Deserialize)]
pub struct Saved {
    findings: Vec<Finding>,
    #[serde(default)]
    known: Vec<Finding>,
    #[serde(default)]
    surface: Vec<Item>,
    #[serde(default)]
    unlisted: Vec<Item>,
    #[serde(default)]
    unnamed: Vec<Item>,
}

#[derive(Debug, Deserialize)]
pub struct Finding {
    pub severity: Severity,
    pub status: Status,
    pub tool_fingerprints: Vec<String>,
    #[serde(default)]
    pub rule: String,
    #[serde(default)]
    pub title: String,
    #[serde(default)]
    pub tools: Vec<String>,
    #[serde(default)]
    pub location: Place,
    #[serde(default)]
    places: Vec<Finding>,
}

#[derive(Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(default)]
pub struct Place {
    pub path: String,
    line: u32,
    column: u32,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Item {
    pub name: String,
    pub description: Option<String>,
    pub params: Vec<Param>,
    pub effects: Vec<Effect>,
    pub inputs_reaching_sinks: Vec<Reach>,
}

#[derive(Debug, Deserialize)]
pub struct Param {
    pub name: String,
    #[serde(rename = "type")]
    pub type_name: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct Effect {
    pub kind: EffectKind,
    pub target: String,
    pub location: Place,
}

#[derive(Debug, Deserialize)]
pub struct Reach {
    pub input: String,
    pub effect: EffectKind,
    pub guarded: bool,
}

impl Saved {
    /// With all its findings, in the order of [`Review::all_findings`].
    pub fn of(review: &Review) -> Self {
        let report = serde_json::json!({
            "findings": review.all_findings().collect::<Vec<_>>(),
            "surface": review.items().collect::<Vec<_>>(),
        });
        serde_json::from_value(report).expect("it is a part of the report")
    }

    pub fn all_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().chain(&self.known).flat_map(|it| match &it.places[..] {
            [] => std::slice::from_ref(it),
            places => places,
        })
    }

    pub fn items(&self) -> impl Iterator<Item = &Item> {
        self.surface.iter().chain(&self.unlisted).chain(&self.unnamed)
    }
}
