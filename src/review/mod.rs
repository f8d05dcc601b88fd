//! Assembles facts and findings into the review that every format renders.

pub mod abridge;
mod baseline;
mod compare;
mod comparison;
mod conformance;
mod controls;
mod diff;
mod disclosure;
mod entry;
mod findings;
mod gaps;
mod gate;
mod groups;
mod handoffs;
mod inert;
mod model;
mod patch;
mod recon;
mod relay;
#[cfg(test)]
pub mod sample;
mod scorecard;
mod settings;
mod settle;
mod suppression;
mod surface;
mod verdict;

pub use baseline::Baseline;
pub use compare::{Pin, Touched, difference, edited_terms, timeline, version_numbers};
pub use comparison::{Aspect, Change, Comparison, Fate, FileChange};
pub use entry::{Configured, Entry, Remark};
pub use gate::{Judged, Outcome};
pub use handoffs::likeness;
use inert::Scrubber;
pub use inert::{Inert, defuse, scrubbed};
pub use model::*;
pub use patch::{Combined, Patch};
pub use scorecard::Scorecard;
pub use settings::{Setting, Trial, WITHHELD};
pub use settle::idle_acceptances;
pub use suppression::MARKER as SUPPRESSION_MARKER;

use std::sync::Arc;

use crate::facts::{Analysis, ItemKind};
use crate::finding::{ObservationKind, Results};
use crate::link::Versions;
use crate::load::manifest::Manifest;
use crate::source::{self, Sources};

const APPROVED_CALLS: &str =
    "Handler findings are one level lower, on the statement that a person approves every call.";

/// What the earlier stages hand over.
pub struct Inputs<'a> {
    pub name: &'a str,
    pub commit: Option<&'a str>,
    pub version: Option<&'a str>,
    pub sha256: Option<&'a str>,
    pub repository_prefix: &'a str,
    /// Its address, in any spelling.
    pub repository: Option<&'a str>,
    pub contents: Arc<crate::contents::Contents>,
    pub sources: &'a Sources,
    pub analysis: &'a Analysis,
    /// One for each of the analysis's servers.
    pub sdk_versions: Vec<Option<Versions>>,
    /// For each server, the nearest manifest that names a package.
    pub manifests: Vec<Option<Arc<Manifest>>>,
    pub results: Results,
    pub trials: crate::switches::Trials,
    /// The analysis that left every setting open, which reads all that the server can read.
    pub open: &'a Analysis,
    /// Those of loading and linking.
    pub gaps: Vec<crate::gap::Gap>,
    /// On the dependencies that were read, or left out.
    pub notes: Vec<String>,
    /// The comments that ask to suppress a finding.
    pub suppressions: Vec<source::Span>,
    pub options: &'a crate::options::Options,
}

pub fn assemble(inputs: Inputs) -> Review {
    let Inputs { analysis, sources, results, options, .. } = &inputs;
    let approved_calls = &options.approved_calls;
    let scrubber = &Scrubber::new(sources).knowing(results.secrets.iter().chain(&options.secrets));
    let servers: Vec<_> =
        (analysis.servers.iter().zip(&inputs.sdk_versions).zip(&inputs.manifests))
            .map(|((server, version), manifest)| {
                recon::describe(server, version.as_ref(), manifest.as_deref(), scrubber)
            })
            .collect();

    let (mut surface, mut unlisted, mut unnamed) = (Vec::new(), Vec::new(), Vec::new());
    for (index, server) in analysis.servers.iter().enumerate() {
        let required = surface::required_setting(server);
        for (at, (item, powers)) in
            server.items.iter().zip(crate::powers::of_server(server)).enumerate()
        {
            let hidden = item.unlisted || item.kind == ItemKind::Completion;
            let list = match (item.is_unnamed(), hidden) {
                (true, _) => &mut unnamed,
                (false, true) => &mut unlisted,
                (false, false) => &mut surface,
            };
            let code = inputs.contents.code.get(index).and_then(|it| it.get(at)).cloned();
            let code = code.unwrap_or_default();
            let enabled_by =
                scrubber.optional(surface::switch_of(item).filter(|it| Some(*it) != required));
            list.push(Item {
                code,
                powers,
                enabled_by,
                ..surface::describe(item, index, scrubber)
            });
        }
    }

    let findings = findings::describe(&results.findings, &servers, options, scrubber);
    let mut review = Review {
        schema_version: SCHEMA_VERSION,
        version: env!("CARGO_PKG_VERSION"),
        target: Subject {
            name: scrubber.text(inputs.name),
            commit: scrubber.optional(inputs.commit),
            repository: scrubber.optional(inputs.repository.and_then(disclosure::web_address)),
            security_policy: disclosure::policy(scrubber),
            version: scrubber.optional(inputs.version),
            sha256: scrubber.optional(inputs.sha256),
            repository_prefix: scrubber.text(inputs.repository_prefix),
        },
        entry: None,
        gate: Default::default(),
        scorecard: Scorecard::new(&results.project, scrubber),
        scope: Scope {
            files_evaluated: analysis.loaded.len(),
            approved_calls: *approved_calls,
            launch: None,
        },
        servers,
        surface,
        unlisted,
        unnamed,
        tool_list: ToolList::Unknown,
        findings,
        conformance: conformance::describe(&results.conformance, scrubber),
        known: Vec::new(),
        accepted: Vec::new(),
        notes: scrubber.all(approved_calls.then_some(APPROVED_CALLS)),
        positive_observations: observations(results, ObservationKind::Positive, scrubber),
        residual_risks: observations(results, ObservationKind::ResidualRisk, scrubber),
        comparisons: Vec::new(),
        detections: Vec::new(),
        gaps: Vec::new(),
        verdict: Verdict::default(),
        unshown: Unshown {
            secrets: results.secrets.clone(),
            contents: inputs.contents.clone(),
            paths: sources.iter().map(|(_, file)| file.path.clone()).collect(),
        },
    };
    gaps::describe(&mut review, &inputs, scrubber);
    settings::describe(&mut review, &inputs, scrubber);
    review.notes.extend(scrubber.all(options.notes.iter().chain(&inputs.notes)));
    suppression::apply(&mut review, &inputs.suppressions, options, scrubber);
    review.settle(options);
    review
}

fn observations(results: &Results, kind: ObservationKind, scrubber: &Scrubber) -> Vec<Observation> {
    let mut observations: Vec<_> = (results.observations.iter())
        .filter(|observation| observation.kind == kind)
        .map(|observation| Observation {
            server: observation.server,
            location: observation.span.map(|span| scrubber.place(span)),
            text: scrubber.text(&observation.text),
        })
        .collect();
    observations.sort();
    observations.dedup();
    observations
}
