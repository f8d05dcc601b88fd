//! What a client's config adds to the review of a server that it starts.

use serde::Serialize;

use super::inert::{Inert, Scrubber};
use super::model::{Excerpt, Finding, Place, Review, Status};
use super::{Outcome, gaps};
use crate::finding;
use crate::gap::Gap;
use crate::options::Options;
use crate::source::{Sources, Span};

#[derive(Clone, Debug, Serialize)]
pub struct Entry {
    pub name: Inert,
    pub client: Option<&'static str>,
    /// The one folder in which the client starts it.
    pub project: Option<Inert>,
    /// In the config.
    pub location: Place,
    pub disabled: bool,
    /// Why its server was not reviewed.
    pub not_reviewed: Option<Inert>,
    pub denied_tools: Vec<Inert>,
    /// The config's path from the root of its git work tree.
    #[serde(skip)]
    pub repository_path: Option<Inert>,
    /// For each finding in the config, its fingerprint and what to change.
    #[serde(skip)]
    changes: Vec<(String, Inert)>,
}

/// A finding in a config.
pub struct Remark {
    pub finding: finding::Finding,
    /// It stands for the line, which may hold a secret.
    shown: String,
    /// A few words for a table.
    change: String,
}

/// What `clients` hands over.
pub struct Configured<'a> {
    pub sources: &'a Sources,
    pub name: &'a str,
    pub span: Span,
    pub client: Option<&'static str>,
    pub project: Option<String>,
    pub repository_path: Option<String>,
    pub not_reviewed: Option<&'a str>,
    pub is_off: bool,
    pub denied_tools: Vec<Inert>,
    pub remarks: Vec<Remark>,
    pub gaps: Vec<Gap>,
    pub notes: Vec<String>,
}

impl Remark {
    pub fn new(finding: finding::Finding, shown: &str, change: impl Into<String>) -> Self {
        Self { finding, shown: shown.into(), change: change.into() }
    }

    fn describe(&self, scrubber: &Scrubber) -> Finding {
        let raw = &self.finding;
        let (place, tools) = (scrubber.place(raw.span), scrubber.all(&raw.tools));
        let (title, shown) = (scrubber.text(&raw.title), scrubber.text(&self.shown));
        let finding =
            Finding::derived(raw.rule, raw.severity, &title, place, tools, vec![shown.clone()]);
        Finding {
            status: if raw.missing_link.is_some() { Status::Candidate } else { Status::Confirmed },
            missing_link: scrubber.optional(raw.missing_link.as_ref()),
            server: raw.server,
            excerpt: Excerpt { marked: shown, ..Excerpt::default() },
            evidence: scrubber.all(&raw.evidence),
            fix: scrubber.text(raw.fix.as_ref().unwrap_or(&finding.definition.fix)),
            ..finding
        }
    }
}

impl Entry {
    /// `None` for a finding in the server's own code.
    pub fn change_for(&self, finding: &Finding) -> Option<&Inert> {
        self.changes.iter().find(|it| it.0 == finding.fingerprint).map(|it| &it.1)
    }

    /// No other entry of any config has it.
    pub fn id(&self) -> String {
        let project = self.project.as_deref().filter(|it| *it != ".").map(|it| format!("{it}/"));
        format!("{}/{}{}", self.location.path, project.unwrap_or_default(), self.name)
    }
}

impl Review {
    pub fn configure(&mut self, configured: Configured, options: &Options) {
        let scrubber = &Scrubber::new(configured.sources).knowing(&options.secrets);
        // How its own instructions would start it no longer matters.
        for list in [&mut self.findings, &mut self.accepted] {
            list.retain(|it| it.rule != "unpinned-launch");
        }
        for finding in self.findings.iter_mut().filter(|it| it.definition.handler) {
            if !finding.tools.is_empty()
                && finding.tools.iter().all(|it| configured.denied_tools.contains(it))
            {
                finding.accepted_because = Some(scrubber.text("the client denies its tools"));
            }
        }
        let mut changes = Vec::new();
        for remark in &configured.remarks {
            let finding = remark.describe(scrubber);
            changes.push((finding.fingerprint.clone(), scrubber.text(&remark.change)));
            self.findings.push(finding);
        }
        if configured.not_reviewed.is_some() {
            self.target.name = scrubber.text(configured.name);
            self.gaps.clear();
            self.notes.clear();
        }
        self.gaps.extend(configured.gaps.iter().map(|gap| gaps::scrubbed(gap, scrubber)));
        self.gaps.sort_by_key(|gap| gap.weight);
        let location = scrubber.place(configured.span);
        let origin = format!(
            "It is the entry `{}`, at `{}:{}`.",
            configured.name, location.path, location.line
        );
        self.notes.extend(scrubber.all([origin].iter().chain(&configured.notes)));
        self.entry = Some(Entry {
            name: scrubber.text(configured.name),
            client: configured.client,
            project: scrubber.optional(configured.project),
            location,
            disabled: configured.is_off,
            not_reviewed: scrubber.optional(configured.not_reviewed),
            denied_tools: configured.denied_tools,
            repository_path: scrubber.optional(configured.repository_path),
            changes,
        });
        self.settle(options);
        // Here a server that was not found is only a part of the config that was not analysed.
        let is_excused = configured.is_off || options.config.allow_incomplete;
        if is_excused && self.gate.outcome == Outcome::Incomplete {
            self.gate.outcome = Outcome::Passed;
        }
    }

    /// Whether the client's config keeps the tool from the model.
    pub fn is_denied(&self, tool: &Inert) -> bool {
        self.entry.as_ref().is_some_and(|it| it.denied_tools.contains(tool))
    }
}
