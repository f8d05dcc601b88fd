//! Orders, numbers and fingerprints what the rules found, and adds the catalogue's wording.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};

use super::inert::Scrubber;
use super::model::{Finding, Server, Status, Step};
use crate::{catalogue, finding};

pub fn describe(
    raw: &[finding::Finding],
    servers: &[Server],
    approved_calls: bool,
    scrubber: &Scrubber,
) -> Vec<Finding> {
    let mut raw: Vec<_> = raw.iter().collect();
    raw.sort_by_key(|finding| (finding.span, finding.rule, &finding.title, &finding.tools));
    let mut occurrences = FxHashMap::default();
    let mut findings: Vec<_> = (raw.into_iter())
        .map(|raw| {
            let mut finding = word(raw, servers, approved_calls, scrubber);
            fingerprint(&mut finding, &code_of(raw, scrubber), &mut occurrences);
            finding
        })
        .collect();
    findings.sort_by_cached_key(|finding| {
        let rank = Reverse((finding.severity, !finding.advice, finding.status));
        (rank, finding.location.clone())
    });
    for (index, finding) in findings.iter_mut().enumerate() {
        finding.id = format!("MCP-{:03}", index + 1);
    }
    findings
}

fn word(
    raw: &finding::Finding,
    servers: &[Server],
    approved_calls: bool,
    scrubber: &Scrubber,
) -> Finding {
    let rule = catalogue::rule(raw.rule)
        .unwrap_or_else(|| panic!("rule {} is missing from rules/checks/", raw.rule));
    let speaks_older = (raw.server.and_then(|index| servers.get(index))).is_some_and(|server| {
        server.protocol_revisions.iter().any(|r| r == catalogue::OLDER_REVISION)
    });
    let mut tools = scrubber.all(&raw.tools);
    tools.sort();
    tools.dedup();
    Finding {
        id: String::new(),
        rule: raw.rule.into(),
        definition: rule,
        title: scrubber.text(&raw.title),
        severity: if approved_calls && rule.handler {
            raw.severity.lowered()
        } else {
            raw.severity
        },
        status: if raw.missing_link.is_some() { Status::Candidate } else { Status::Confirmed },
        by_design: raw.by_design,
        advice: rule.advice,
        server: raw.server,
        tools,
        location: scrubber.place(raw.span),
        excerpt: scrubber.excerpt(raw.span),
        trace: (raw.trace.iter())
            .map(|step| Step {
                place: scrubber.place(step.span),
                note: scrubber.text(&step.note),
                excerpt: scrubber.excerpt(step.span),
            })
            .collect(),
        evidence: scrubber.all(&raw.evidence),
        missing_link: raw.missing_link.as_deref().map(|link| scrubber.text(link)),
        impact: scrubber.text(raw.impact.as_ref().unwrap_or(&rule.impact)),
        fix: scrubber.text(raw.fix.as_ref().unwrap_or(&rule.fix)),
        references: rule.citations(speaks_older),
        fingerprint: String::new(),
        tool_fingerprints: Vec::new(),
        accepted_because: None,
    }
}

/// The words of the code at fault. Layout, quotes and punctuation are a formatter's to change.
fn code_of(raw: &finding::Finding, scrubber: &Scrubber) -> String {
    const LONGEST: usize = 8192;
    let code = scrubber.sources.get(raw.span.file).map_or("", |_| scrubber.sources.text(raw.span));
    let code = scrubber.text(&code[..code.floor_char_boundary(LONGEST)]);
    code.chars().filter(|c| c.is_alphanumeric()).collect()
}

/// Neither path nor line goes in, so a fingerprint survives moved code and renamed files.
fn fingerprint(finding: &mut Finding, code: &str, occurrences: &mut FxHashMap<String, u32>) {
    let title = finding.title.replace(&*finding.location.path, "");
    let mut owners: Vec<&str> = finding.tools.iter().map(|tool| &**tool).collect();
    if owners.is_empty() {
        owners.push(&title);
    }
    finding.tool_fingerprints = (owners.into_iter())
        .map(|owner| {
            let key = digest([&finding.rule, owner, code]);
            let occurrence = occurrences.entry(key.clone()).or_default();
            *occurrence += 1;
            digest([key, occurrence.to_string()])
        })
        .collect();
    finding.fingerprint = digest(&finding.tool_fingerprints);
}

pub fn digest(parts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part.as_ref());
    }
    hasher.finalize()[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}
