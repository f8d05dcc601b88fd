//! A review as plain data. Serialised, this is the JSON report and a template's context.
//! Whatever may quote the target is [`Inert`].

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::comparison::Comparison;
use super::inert::Inert;
use super::settings::{LaunchedWith, Setting};
use crate::catalogue::{ControlKind, Reference, Rule};
use crate::contents::{Contents, Unit};
use crate::facts::{Annotations, EffectKind, ItemKind, TransportKind};
use crate::gap::Weight;
use crate::powers::Power;
use crate::severity::Severity;
use crate::source::Language;

pub const SCHEMA_VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize)]
pub struct Review {
    pub schema_version: u32,
    pub version: &'static str,
    pub target: Subject,
    /// The entry of a client's config that starts it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entry: Option<super::Entry>,
    pub gate: super::gate::Judgement,
    pub scorecard: super::Scorecard,
    pub scope: Scope,
    pub servers: Vec<Server>,
    /// What a client is told of.
    pub surface: Vec<Item>,
    /// Callable, but in no list. Completion handlers are here too.
    pub unlisted: Vec<Item>,
    /// Handlers that were reviewed for tools whose names are not known. No client sees these names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unnamed: Vec<Item>,
    pub tool_list: ToolList,
    /// Those that are open, the most serious first.
    pub findings: Vec<Finding>,
    /// Those that a baseline or an older version has too. They fail no gate, but still decide.
    pub known: Vec<Finding>,
    /// Those that someone accepted with a reason.
    pub accepted: Vec<Finding>,
    /// Remarks on how the review was set up.
    pub notes: Vec<Inert>,
    /// One for each step of a diff or history, and one for a pin.
    pub comparisons: Vec<Comparison>,
    pub conformance: Vec<super::conformance::Requirement>,
    pub positive_observations: Vec<Observation>,
    pub residual_risks: Vec<Observation>,
    pub detections: Vec<Inert>,
    pub gaps: Vec<Gap>,
    pub verdict: Verdict,
    #[serde(skip)]
    pub unshown: Unshown,
}

/// Whether `surface` has all of the tools. Where it does not, the gaps say why.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ToolList {
    /// Nothing shows that one is missing.
    Complete,
    Partial,
    /// No tool was seen.
    Unknown,
    /// They are those of a server somewhere else.
    Relayed,
}

/// What comparing and publishing need of the target. It is not scrubbed, and no format sees it.
#[derive(Clone, Debug, Default)]
pub struct Unshown {
    pub(super) secrets: Vec<crate::secrets::Value>,
    /// Empty unless the review was made to be compared.
    pub(super) contents: Arc<Contents>,
    /// The path of each file that was read.
    pub paths: Vec<String>,
}

impl Review {
    /// Listed or not.
    pub fn items(&self) -> impl Iterator<Item = &Item> + Clone {
        self.surface.iter().chain(&self.unlisted).chain(&self.unnamed)
    }

    pub fn secrets(&self) -> &[crate::secrets::Value] {
        &self.unshown.secrets
    }

    pub fn has_gap(&self, weight: Weight) -> bool {
        self.gaps.iter().any(|gap| gap.weight == weight)
    }

    /// No tool was seen, and the server is not known to have only resources or prompts.
    pub fn lacks_surface(&self) -> bool {
        let may_hide_tools = |gap: &Gap| gap.hides_surface || gap.blocking;
        // A tool was seen even if a part of its name is not known.
        let seen = self.unnamed.iter().filter(|item| item.name.contains(crate::facts::Text::HOLE));
        self.surface
            .iter()
            .chain(&self.unlisted)
            .chain(seen)
            .all(|item| item.kind != ItemKind::Tool)
            && (self.surface.is_empty() || self.gaps.iter().any(may_hide_tools))
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Subject {
    pub name: Inert,
    pub commit: Option<Inert>,
    /// The version that a registry served.
    pub version: Option<Inert>,
    /// The hash of the archive that was read.
    pub sha256: Option<Inert>,
    /// The target's path from the root of its git work tree, ending in `/`, or empty.
    pub repository_prefix: Inert,
    /// Where its source is kept, as its clone or its manifest has it.
    pub repository: Option<Inert>,
    pub security_policy: Option<SecurityPolicy>,
}

#[derive(Clone, Debug, Serialize)]
pub struct SecurityPolicy {
    pub path: Inert,
    /// The addresses and links that it gives for reports.
    pub routes: Vec<Inert>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Package {
    pub ecosystem: &'static str,
    pub name: Inert,
    pub version: Option<Inert>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Scope {
    pub files_evaluated: usize,
    pub approved_calls: bool,
    /// `None` when the server was reviewed with its settings left open.
    pub launch: Option<LaunchedWith>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Server {
    pub name: Inert,
    pub location: Place,
    pub package: Option<Package>,
    /// Empty for a saved tool list.
    pub languages: Vec<Language>,
    pub sdk: Option<Inert>,
    pub sdk_version: Option<Inert>,
    /// Those that every allowed version of the SDK speaks.
    pub protocol_revisions: Vec<String>,
    pub transports: Vec<Transport>,
    pub deployment: Deployment,
    /// What it asks of a caller before any handler runs.
    pub authentication: &'static str,
    pub entry_points: Vec<Inert>,
    pub instructions: Option<Inert>,
    /// Environment variables whose names suggest a secret.
    pub credentials: Vec<Inert>,
    pub upstream_hosts: Vec<Inert>,
    /// It has no tools of its own, and serves those of another server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relay: Option<super::relay::Relay>,
    /// Who gets what it sends unasked.
    pub telemetry: Vec<Telemetry>,
    /// The environment variables, flags and config keys that it reads.
    pub settings: Vec<Setting>,
    /// What it does before any request.
    pub startup: Vec<Effect>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Telemetry {
    pub recipient: Inert,
    pub location: Place,
}

#[derive(Clone, Debug, Serialize)]
pub struct Transport {
    pub kind: TransportKind,
    pub setting: Option<Inert>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Deployment {
    Local,
    LocalOrRemote,
    RemoteSingleTenant,
    RemoteMultiTenant,
    OauthProxy,
    Unknown,
}

#[derive(Clone, Debug, Serialize)]
pub struct Item {
    pub kind: ItemKind,
    pub name: Inert,
    pub title: Option<Inert>,
    pub description: Option<Inert>,
    pub location: Place,
    /// Index into `servers`.
    pub server: usize,
    pub uri: Option<Inert>,
    pub params: Vec<Param>,
    pub annotations: Annotations,
    /// `None` when the handler was not found, and so was not reviewed.
    pub handler: Option<Place>,
    /// Taken from the shape of a definition whose registration was not reached.
    pub inferred: bool,
    /// The setting without which it is not offered.
    pub enabled_by: Option<Inert>,
    /// What a caller can make it do, the most dangerous first.
    pub powers: Vec<Power>,
    pub effects: Vec<Effect>,
    pub inputs_reaching_sinks: Vec<Reach>,
    pub handoffs: Vec<Handoff>,
    /// No part of its handler is known to have gone unfollowed.
    pub traced_in_full: bool,
    /// The environment variables with secret-like names that its effects or results carry.
    pub credentials: Vec<Inert>,
    pub returns_third_party_content: bool,
    /// The caller's credentials or identity decide whether it is listed, or travel with its effects.
    pub uses_caller_identity: bool,
    #[serde(skip)]
    pub legs: Vec<crate::rules::Leg>,
    /// What it runs, if the review was made to be compared.
    #[serde(skip)]
    pub(super) code: Vec<Arc<Unit>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Param {
    pub name: Inert,
    #[serde(rename = "type")]
    pub type_name: Option<Inert>,
    pub description: Option<Inert>,
    pub required: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<Inert>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<Inert>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pattern: Option<Inert>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_length: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<Param>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Effect {
    pub kind: EffectKind,
    pub api: Inert,
    /// The command, path, URL or statement, with `…` for what is not constant.
    pub target: Inert,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<Inert>,
    /// Constant addresses that a message is sent or copied to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub recipients: Vec<Inert>,
    /// The environment variables and headers with secret-like names that a request carries.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub credentials: Vec<Inert>,
    pub location: Place,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Reach {
    pub input: Inert,
    pub effect: EffectKind,
    pub guarded: bool,
}

/// A call that gives an input to code that was neither read nor modelled.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Handoff {
    /// Empty for all the arguments together.
    pub input: Inert,
    /// Empty when it is not known.
    pub package: Inert,
    pub api: Inert,
    pub location: Place,
    /// With one, it sets a condition.
    pub looks_like: Option<Likeness>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Likeness {
    Command,
    Code,
    Query,
    Path,
    Url,
}

/// Lines and columns start at 1. Columns count code points, and the end is exclusive.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Place {
    pub path: Inert,
    pub line: u32,
    pub column: u32,
    pub end_line: u32,
    pub end_column: u32,
    /// The `path:line` that a source map gives for compiled code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mapped_from: Option<Inert>,
    /// The dependency that it lies in, with its version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub package: Option<Inert>,
}

impl Place {
    pub(super) fn start_of(path: Inert, line: u32) -> Self {
        Self {
            path,
            line,
            column: 1,
            end_line: line,
            end_column: 1,
            mapped_from: None,
            package: None,
        }
    }

    pub fn shares_line(&self, other: &Self) -> bool {
        self.path == other.path && self.line == other.line
    }
}

/// One line of source in three parts.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Excerpt {
    pub before: Inert,
    pub marked: Inert,
    pub after: Inert,
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub id: String,
    /// The id of the first finding with the same cause, if there are several.
    pub group: Option<String>,
    /// The missing or faulty check, where one check can mend many places.
    pub cause: Option<Inert>,
    #[serde(skip)]
    pub(super) repeats: Option<crate::finding::Repeated<Place>>,
    pub rule: String,
    #[serde(skip)]
    pub definition: &'static Rule,
    pub title: Inert,
    pub severity: Severity,
    pub status: Status,
    pub by_design: bool,
    /// It changes no decision.
    pub advice: bool,
    /// Index into `servers`; `None` for the project as a whole.
    pub server: Option<usize>,
    pub tools: Vec<Inert>,
    pub location: Place,
    pub excerpt: Excerpt,
    /// For a finding that a change brought, a line of that change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed_at: Option<Place>,
    pub trace: Vec<Step>,
    pub evidence: Vec<Inert>,
    pub missing_link: Option<Inert>,
    /// Those that must be set for it to be reached; `Windows` stands for that platform.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub settings: Vec<Inert>,
    pub impact: Inert,
    pub fix: Inert,
    pub patch: Option<super::Patch>,
    /// Replaces the rule's condition.
    #[serde(skip)]
    pub condition: Option<Inert>,
    pub references: Vec<Reference>,
    pub fingerprint: String,
    /// One for each of `tools`, in their order, or a single one if there is no tool.
    pub tool_fingerprints: Vec<String>,
    /// In a review by cause, the finding at each place, if there are several.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub places: Vec<Finding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accepted_because: Option<Inert>,
    #[serde(skip)]
    pub is_known: bool,
    #[serde(skip)]
    pub(super) rank: u8,
    /// The words of the code at fault, from which its fingerprints are made.
    #[serde(skip)]
    pub(super) code: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Candidate,
    Confirmed,
}

#[derive(Clone, Debug, Serialize)]
pub struct Step {
    #[serde(flatten)]
    pub place: Place,
    pub note: Inert,
    pub excerpt: Excerpt,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Observation {
    pub server: Option<usize>,
    pub location: Option<Place>,
    pub text: Inert,
}

#[derive(Clone, Debug, Serialize)]
pub struct Gap {
    pub path: Inert,
    pub line: Option<u32>,
    pub reason: Inert,
    /// Code that the server loads went unread.
    pub blocking: bool,
    pub weight: Weight,
    /// The handlers that it bears on, where those are known.
    pub tools: Vec<Inert>,
    /// What the user can do about it.
    pub remedy: &'static str,
    #[serde(skip)]
    pub hides_surface: bool,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Verdict {
    pub decision: Decision,
    pub conditions: Vec<Inert>,
    /// The conditions as data.
    pub controls: Vec<Control>,
    /// What the server can still do under them.
    pub remains: Vec<Inert>,
    pub advice: Vec<Inert>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Control {
    pub kind: ControlKind,
    /// One tool's name, a setting as it is written, a host, a credential, a version or a place.
    pub value: Inert,
    pub reason: Inert,
    pub findings: Vec<String>,
    /// Index into `servers`; `None` for the project as a whole.
    pub server: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Decision {
    Adopt,
    AdoptWithConditions,
    DoNotAdopt,
    #[default]
    Inconclusive,
}
