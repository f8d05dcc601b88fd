//! What a rule reports. Numbering, references and fingerprints are added when the review is assembled.

use serde::Serialize;

use crate::facts::Step;
use crate::severity::Severity;
use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Finding {
    /// An id from `rules/checks/`.
    pub rule: &'static str,
    /// One line about this instance. Like every text here, it may quote the target.
    pub title: String,
    pub severity: Severity,
    pub span: Span,
    /// Index into the analysis's servers. `None` for the project as a whole.
    pub server: Option<usize>,
    pub tools: Vec<String>,
    pub trace: Vec<Step>,
    /// `Some` makes it a Candidate, `None` Confirmed.
    pub missing_link: Option<String>,
    pub by_design: bool,
    /// Orders findings that are as serious, the lowest first.
    pub rank: u8,
    /// Further sentences of evidence: a quoted span, decoded text, why a guard fails.
    pub evidence: Vec<String>,
    /// These replace the rule's general wording.
    pub impact: Option<String>,
    pub fix: Option<String>,
    pub condition: Option<String>,
    pub patch: Option<Patch>,
    pub cause: Option<Cause>,
    pub repeats: Option<Repeated<Span>>,
    /// Those that must be set for it to be reached.
    pub settings: Vec<String>,
}

/// A check that is missing or faulty. The findings that share one are told together.
#[derive(Clone, Debug)]
pub struct Cause {
    /// What it should keep, such as "paths inside a folder".
    pub aim: &'static str,
    /// `None` when there is no check at all.
    pub check: Option<Span>,
}

/// Another finding, which tells of the same hole.
#[derive(Clone, Debug)]
pub struct Repeated<Place> {
    pub rule: &'static str,
    pub place: Place,
    pub by_design: bool,
}

/// A mechanical fix.
#[derive(Clone, Debug)]
pub struct Patch {
    /// What it does, and what it leaves to do.
    pub summary: String,
    /// In order, and without overlaps.
    pub edits: Vec<Edit>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

impl Finding {
    pub fn new(
        rule: &'static str,
        severity: Severity,
        span: Span,
        title: impl Into<String>,
    ) -> Self {
        Self {
            rule,
            title: title.into(),
            severity,
            span,
            server: None,
            tools: Vec::new(),
            trace: Vec::new(),
            missing_link: None,
            by_design: false,
            rank: 0,
            evidence: Vec::new(),
            impact: None,
            fix: None,
            condition: None,
            patch: None,
            cause: None,
            repeats: None,
            settings: Vec::new(),
        }
    }

    /// A missing link makes it a Candidate.
    pub fn with_doubt<'l>(self, link: impl Into<Option<&'l str>>) -> Self {
        Self { missing_link: link.into().map(String::from), ..self }
    }

    pub fn with_tool(mut self, name: &str) -> Self {
        self.tools.push(name.into());
        self
    }

    pub fn with_step(mut self, span: Span, note: impl Into<String>) -> Self {
        self.trace.push(Step { span, note: note.into() });
        self
    }
}

/// A remark that is no finding.
#[derive(Clone, Debug)]
pub struct Observation {
    pub kind: ObservationKind,
    pub text: String,
    pub span: Option<Span>,
    pub server: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObservationKind {
    /// A defence that works.
    Positive,
    ResidualRisk,
}

/// All that the rules have to say.
#[derive(Debug, Default)]
pub struct Results {
    pub findings: Vec<Finding>,
    pub observations: Vec<Observation>,
    /// The credentials in the target's files, each with its type, for redaction.
    pub secrets: Vec<crate::secrets::Value>,
    pub project: Project,
    pub conformance: Vec<Conformance>,
}

/// Whether a server meets one requirement of the specification.
#[derive(Debug)]
pub struct Conformance {
    pub server: usize,
    /// A key of `rules/references.toml`.
    pub requirement: &'static str,
    pub mark: Mark,
    pub evidence: String,
    pub span: Option<Span>,
}

impl Results {
    pub fn add(&mut self, server: usize, findings: impl IntoIterator<Item = Finding>) {
        let of_server = |finding| Finding { server: Some(server), ..finding };
        self.findings.extend(findings.into_iter().map(of_server));
    }

    pub fn observe(&mut self, server: usize, kind: ObservationKind, span: Span, text: &str) {
        let (span, server) = (Some(span), Some(server));
        self.observations.push(Observation { kind, text: text.into(), span, server });
    }
}

/// What the scorecard needs besides findings.
#[derive(Debug, Default)]
pub struct Project {
    pub health: Vec<Check>,
    /// A repository and its stars.
    pub stars: Option<(String, u64)>,
    /// In the last week.
    pub downloads: Option<u64>,
    /// What to say in place of those, if a service gave a reason.
    pub no_metadata: Option<String>,
    /// How many versions were looked up in OSV, and why others were not.
    pub checked: usize,
    pub unchecked: Option<String>,
}

#[derive(Debug)]
pub struct Check {
    pub name: &'static str,
    pub mark: Mark,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mark {
    Pass,
    Warn,
    Fail,
    #[default]
    Unknown,
}
