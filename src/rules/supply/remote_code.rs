//! `remote-code`: code that the server fetches later, so no review of this version has seen it.

use std::collections::BTreeMap;

use super::shell::{self, Download};
use super::{Context, Project};
use crate::facts::{Effect, EffectKind, Origin, Text};
use crate::finding::{Finding, Results};
use crate::load::manifest::Dependency;
use crate::load::{has_word, is_object_id};
use crate::rules::shared::effects;
use crate::severity::Severity;
use crate::source::Span;

pub fn check(context: &Context, project: &Project, results: &mut Results) {
    let mut by_place: BTreeMap<Span, Finding> = BTreeMap::new();
    for (index, server) in context.analysis.servers.iter().enumerate() {
        for (effect, item) in effects(server) {
            let Some((severity, title)) = describe(effect) else { continue };
            let new = || Finding { server: Some(index), ..finding(severity, effect.span, title) };
            let finding = by_place.entry(effect.span).or_insert_with(new);
            finding.tools.extend(item.map(|it| it.name.clone()));
        }
    }
    // Running a whole response needs no outsider to shape it, so this settles that Candidate.
    results.findings.retain(|other| {
        let is_open_question = other.rule == "code-injection" && other.missing_link.is_some();
        !(is_open_question && by_place.contains_key(&other.span))
    });
    results.findings.extend(by_place.into_values());

    for module in context.analysis.loaded.iter().filter_map(|file| context.program.module(*file)) {
        for url in module.specifiers.iter().filter(|it| is_url(it)) {
            let span = project.locate(module.file, &[url]);
            let title = format!("A module is imported from `{url}`");
            results.findings.push(finding(Severity::Medium, span, title));
        }
    }
    for manifest in &project.manifests {
        let is_floating = |requirement: &str| {
            let source = requirement.trim_start_matches(['@', ' ']);
            let mut words = source.split(['#', '@', '/', '=', '.']);
            (is_url(source) || source.starts_with("git")) && !words.any(is_object_id)
        };
        let floating =
            manifest.dependencies.iter().filter(|it| !it.dev && is_floating(&it.requirement));
        for Dependency { name, requirement, .. } in floating.take(super::MAX_PER_MANIFEST) {
            // Without TLS, anyone on the way chooses the code.
            let is_plain = requirement.trim_start_matches(['@', ' ']).starts_with("http://");
            let severity = if is_plain { Severity::High } else { Severity::Medium };
            let title =
                format!("The dependency `{name}` comes from an address whose content can change");
            let span = project.locate_name(manifest.file, "", name);
            results.findings.push(finding(severity, span, title));
        }
    }
}

fn finding(severity: Severity, span: Span, title: String) -> Finding {
    Finding::new("remote-code", severity, span, title)
}

fn is_url(text: &str) -> bool {
    text.starts_with("https://") || text.starts_with("http://")
}

fn describe(effect: &Effect) -> Option<(Severity, String)> {
    let origins = &effect.target_origins;
    let is_response =
        !origins.is_empty() && origins.iter().all(|it| matches!(it, Origin::Network(_)));
    // A response spliced into a fixed script is an injection, which other rules judge.
    let is_whole = effect.target.trim().chars().all(|c| c == Text::HOLE);
    match effect.kind {
        EffectKind::Code | EffectKind::Process if is_response && is_whole => {
            Some((Severity::High, format!("`{}` runs what a network request returned", effect.api)))
        }
        EffectKind::Process => {
            let words = shell::words(&effect.target);
            shell::downloads(&words).into_iter().find_map(|(_, download)| match download {
                Download::Piped => Some((Severity::High, "The server downloads a script and runs it".to_owned())),
                // A container is the sandbox that we would advise.
                Download::Unpinned { launcher, .. } if has_word("docker podman", launcher) => None,
                Download::Unpinned { launcher, package } => {
                    let title = format!("The server has `{launcher}` fetch and run `{package}`, with no fixed version");
                    Some((Severity::Medium, title))
                }
            })
        }
        _ => None,
    }
}
