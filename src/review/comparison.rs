//! The part of the model that says how two versions differ.

use serde::Serialize;

use super::compare::Kind;
use super::inert::Inert;
use super::model::{Place, Status};
use crate::finding::Severity;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Comparison {
    pub old: Inert,
    pub new: Inert,
    /// False when no server was found in the new version.
    pub comparable: bool,
    pub changes: Vec<Change>,
    pub findings: Vec<Mention>,
    /// The titles of this step's `rug-pull` findings.
    pub rug_pulls: Vec<Inert>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Change {
    pub kind: Kind,
    pub name: Inert,
    pub aspect: Aspect,
    pub before: Option<Inert>,
    pub after: Option<Inert>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Aspect {
    Added,
    Removed,
    Title,
    Description,
    Uri,
    Parameter,
    Annotations,
    Listing,
    Handler,
    CapabilityGained,
    CapabilityLost,
}

/// A finding that came or went. Unless it came, its place is in the old version.
#[derive(Clone, Debug, Serialize)]
pub struct Mention {
    pub fate: Fate,
    pub rule: String,
    pub title: Inert,
    pub severity: Severity,
    pub status: Status,
    pub tools: Vec<Inert>,
    pub location: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    Introduced,
    Fixed,
    NowCandidate,
    ToolRemoved,
    /// It is no longer seen, but neither is its handler.
    NotReviewed,
}

impl Aspect {
    pub fn label(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Removed => "removed",
            Self::Title => "title changed",
            Self::Description => "description changed",
            Self::Uri => "URI changed",
            Self::Parameter => "schema changed",
            Self::Annotations => "annotations changed",
            Self::Listing => "listing changed",
            Self::Handler => "coverage changed",
            Self::CapabilityGained => "capability gained",
            Self::CapabilityLost => "capability lost",
        }
    }
}

impl Fate {
    pub fn label(self) -> &'static str {
        match self {
            Self::Introduced => "introduced",
            Self::Fixed => "fixed",
            Self::NowCandidate => "now a Candidate",
            Self::ToolRemoved => "gone with its tool",
            Self::NotReviewed => "no longer reviewed",
        }
    }
}

impl Change {
    pub fn in_words(&self) -> String {
        let label = self.aspect.label();
        match (&self.before, &self.after) {
            (Some(before), Some(after)) => format!("{label} from \"{before}\" to \"{after}\""),
            (Some(before), None) => format!("{label}; it had \"{before}\""),
            (None, Some(after)) => format!("{label}; it now has \"{after}\""),
            (None, None) => label.into(),
        }
    }
}
