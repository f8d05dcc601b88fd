//! Adds the catalogue's wording and a fingerprint to what the rules found.

use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};

use super::groups;
use super::inert::{Inert, Scrubber};
use super::model::{Excerpt, Finding, Place, Server, Status, Step};
use super::patch::Patch;
use crate::catalogue::{self, Rule};
use crate::finding::{self};
use crate::options::Options;
use crate::severity::Severity;

pub fn describe(
    raw: &[finding::Finding],
    servers: &[Server],
    options: &Options,
    scrubber: &Scrubber,
) -> Vec<Finding> {
    let mut raw: Vec<_> = raw.iter().collect();
    raw.sort_by_key(|finding| (finding.span, finding.rule, &finding.title, &finding.tools));
    let mut occurrences = FxHashMap::default();
    let describe = |raw| {
        let mut finding = word(raw, servers, options, scrubber);
        fingerprint(&mut finding, code_of(raw, scrubber), &mut occurrences);
        finding
    };
    raw.into_iter().map(describe).collect()
}

fn definition(rule: Option<&'static Rule>, id: &str) -> &'static Rule {
    rule.unwrap_or_else(|| panic!("rule {id} is missing from rules/checks/"))
}

fn word(
    raw: &finding::Finding,
    servers: &[Server],
    options: &Options,
    scrubber: &Scrubber,
) -> Finding {
    let rule = definition(options.config.rule(raw.rule), raw.rule);
    let speaks_older = (raw.server.and_then(|index| servers.get(index))).is_some_and(|server| {
        server.protocol_revisions.iter().any(|revision| revision == catalogue::OLDER_REVISION)
    });
    let is_lowered = options.approved_calls && rule.handler;
    let severity = if is_lowered { raw.severity.lowered() } else { raw.severity };
    let (title, place) = (scrubber.text(&raw.title), scrubber.place(raw.span));
    Finding {
        status: if raw.missing_link.is_some() { Status::Candidate } else { Status::Confirmed },
        by_design: raw.by_design,
        rank: raw.rank,
        server: raw.server,
        cause: raw
            .cause
            .as_ref()
            .map(|cause| groups::describe(cause, raw.missing_link.is_none(), scrubber)),
        repeats: raw.repeats.as_ref().map(|it| finding::Repeated {
            rule: it.rule,
            place: scrubber.place(it.place),
            by_design: it.by_design,
        }),
        excerpt: scrubber.excerpt(raw.span),
        trace: (raw.trace.iter())
            .map(|step| Step {
                place: scrubber.place(step.span),
                note: scrubber.text(&step.note),
                excerpt: scrubber.excerpt(step.span),
            })
            .collect(),
        evidence: scrubber.all(&raw.evidence),
        settings: scrubber.all(&raw.settings),
        missing_link: scrubber.optional(raw.missing_link.as_deref()),
        impact: scrubber.text(raw.impact.as_ref().unwrap_or(&rule.impact)),
        fix: scrubber.text(raw.fix.as_ref().unwrap_or(&rule.fix)),
        patch: raw.patch.as_ref().and_then(|patch| Patch::describe(patch, scrubber)),
        condition: scrubber.optional(raw.condition.as_deref()),
        references: rule.citations(speaks_older),
        ..Finding::new(rule, severity, title, place, scrubber.all(&raw.tools))
    }
}

impl Finding {
    fn new(
        rule: &'static Rule,
        severity: Severity,
        title: Inert,
        location: Place,
        mut tools: Vec<Inert>,
    ) -> Self {
        tools.sort();
        tools.dedup();
        Self {
            id: String::new(),
            group: None,
            cause: None,
            repeats: None,
            rule: rule.id.clone(),
            definition: rule,
            title,
            severity,
            status: Status::Confirmed,
            by_design: false,
            advice: rule.advice,
            server: None,
            tools,
            location,
            excerpt: Excerpt::default(),
            changed_at: None,
            trace: Vec::new(),
            evidence: Vec::new(),
            missing_link: None,
            settings: Vec::new(),
            impact: Inert::default(),
            fix: Inert::default(),
            patch: None,
            condition: None,
            references: Vec::new(),
            fingerprint: String::new(),
            tool_fingerprints: Vec::new(),
            places: Vec::new(),
            accepted_because: None,
            is_known: false,
            rank: 0,
            code: String::new(),
        }
    }

    /// The fingerprints that it may have had for a tool when that had another name.
    pub(super) fn prints_under(&self, name: &str, earlier_name: &str) -> Vec<String> {
        const ALIKE_IN_ONE_TOOL: u32 = 4;
        let renamed = self.code.replace(&words_of(name), &words_of(earlier_name));
        let keys = [&self.code, &renamed].map(|code| digest([&self.rule, earlier_name, code]));
        let numbered = |key: &String| {
            (1..=ALIKE_IN_ONE_TOOL)
                .map(|it| digest([key.clone(), it.to_string()]))
                .collect::<Vec<_>>()
        };
        keys.iter().flat_map(numbered).collect()
    }

    /// One that comes from comparing reviews, and so is identified by its words, not by code.
    pub(super) fn derived(
        rule: &str,
        severity: Severity,
        title: &str,
        location: Place,
        tools: Vec<Inert>,
        evidence: Vec<Inert>,
    ) -> Self {
        let (rule, scrubber) = (definition(catalogue::rule(rule), rule), Scrubber::plain());
        let identity = format!("{title} {}", digest(evidence.iter().map(|text| &**text)));
        let mut finding = Self {
            evidence,
            impact: scrubber.text(&rule.impact),
            fix: scrubber.text(&rule.fix),
            references: rule.citations(false),
            ..Self::new(rule, severity, scrubber.text(title), location, tools)
        };
        fingerprint(&mut finding, identity, &mut FxHashMap::default());
        finding
    }
}

/// The words of the code at fault. Layout, quotes and punctuation are a formatter's to change.
fn code_of(raw: &finding::Finding, scrubber: &Scrubber) -> String {
    const LONGEST: usize = 8192;
    let code = scrubber.sources.get(raw.span.file).map_or("", |_| scrubber.sources.text(raw.span));
    words_of(&scrubber.text(&code[..code.floor_char_boundary(LONGEST)]))
}

fn words_of(code: &str) -> String {
    code.chars().filter(|c| c.is_alphanumeric()).collect()
}

/// Neither path nor line goes in, so a fingerprint survives moved code and renamed files.
fn fingerprint(finding: &mut Finding, code: String, occurrences: &mut FxHashMap<String, u32>) {
    let title = finding.title.replace(&*finding.location.path, "");
    let mut owners: Vec<&str> = finding.tools.iter().map(|tool| &**tool).collect();
    if owners.is_empty() {
        owners.push(&title);
    }
    finding.tool_fingerprints = (owners.into_iter())
        .map(|owner| {
            let key = digest([&finding.rule, owner, &code]);
            let occurrence = occurrences.entry(key.clone()).or_default();
            *occurrence += 1;
            digest([key, occurrence.to_string()])
        })
        .collect();
    (finding.fingerprint, finding.code) = (digest(&finding.tool_fingerprints), code);
}

pub(super) fn digest(parts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part.as_ref());
    }
    hasher.finalize()[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}
