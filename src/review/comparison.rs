//! The part of the model that says how two versions differ.

use serde::Serialize;

use super::compare::Kind;
use super::inert::{Inert, Scrubber};
use super::model::{Place, Status};
use crate::severity::Severity;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Comparison {
    pub old: Inert,
    pub new: Inert,
    /// False when no server was found in the new version.
    pub comparable: bool,
    pub changes: Vec<Change>,
    /// The shipped files that differ beyond formatting.
    pub files: Vec<FileChange>,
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
    DefaultLessSafe,
    SwitchRemoved,
    PowerGained,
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
    Code,
    DefaultChanged,
    SwitchAdded,
    Version,
    DependencyAdded,
    DependencyChanged,
    DependencyRemoved,
    InstallHook,
    Host,
}

#[derive(Clone, Debug, Serialize)]
pub struct FileChange {
    pub path: Inert,
    /// `added`, `removed` or `changed`.
    pub how: &'static str,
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
    /// Its sink was there before, where it could not be seen.
    NewlySeen,
    Fixed,
    NowCandidate,
    ToolRemoved,
    /// It is no longer seen, but neither is its handler.
    NotReviewed,
}

impl Comparison {
    /// Without the one that only stands for `files`.
    pub fn listed_changes(&self) -> &[Change] {
        let is_for_files = |it: &Change| it.is_of_package() && it.aspect == Aspect::Code;
        match &self.changes[..] {
            [only] if is_for_files(only) && !self.files.is_empty() => &[],
            changes => changes,
        }
    }
}

impl Aspect {
    /// Whether the same launch may now be less safe.
    pub fn loosens(self) -> bool {
        matches!(self, Self::DefaultLessSafe | Self::SwitchRemoved)
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::DefaultLessSafe => "default less safe",
            Self::SwitchRemoved => "switch removed",
            Self::PowerGained => "new power",
            Self::DefaultChanged => "default changed",
            Self::SwitchAdded => "new switch",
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
            Self::Code => "code changed",
            Self::Version => "version changed",
            Self::DependencyAdded => "new dependency",
            Self::DependencyChanged => "dependency changed",
            Self::DependencyRemoved => "dependency removed",
            Self::InstallHook => "install hook changed",
            Self::Host => "new host",
        }
    }
}

impl Fate {
    pub fn label(self) -> &'static str {
        match self {
            Self::Introduced => "introduced",
            Self::NewlySeen => "newly seen",
            Self::Fixed => "fixed",
            Self::NowCandidate => "now a Candidate",
            Self::ToolRemoved => "gone with its tool",
            Self::NotReviewed => "no longer reviewed",
        }
    }
}

impl Change {
    pub(super) fn new(
        kind: Kind,
        name: &str,
        aspect: Aspect,
        [before, after]: [Option<&str>; 2],
        scrubber: &Scrubber,
    ) -> Self {
        // Wrapping or indenting a text does not change it.
        let shown = |text: &str| {
            scrubber.text(&scrubber.text(text).split_whitespace().collect::<Vec<_>>().join(" "))
        };
        let (before, after) = (before.map(shown), after.map(shown));
        Self { kind, name: scrubber.text(name), aspect, before, after }
    }

    pub fn is_of_package(&self) -> bool {
        self.kind == Kind::Package
    }

    pub fn is_of_setting(&self) -> bool {
        self.kind == Kind::Setting
    }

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
