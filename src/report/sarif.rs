//! SARIF 2.1.0, within what GitHub code scanning accepts.

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::words;
use crate::catalogue::Rule;
use crate::gap::Weight;
use crate::review::{Finding, Gap, Patch, Place, Review};
use crate::severity::Severity;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

/// GitHub refuses a result with more than 1,000 locations, or 10,000 steps.
const MOST_RELATED: usize = 999;
const MOST_FLOWS: usize = 20;
/// It refuses a file with more than these.
const MOST_RUNS: usize = 20;
const MOST_RESULTS: usize = 25_000;

pub fn log(review: &Review) -> Value {
    json!({"$schema": SCHEMA, "version": "2.1.0", "runs": [run(&[review], &[])]})
}

/// One run for each target, each in a category of its own, unless there are too many for GitHub.
/// A target that was not opened gets no run, since an empty one would close its alerts.
pub fn several(attempts: &[super::several::Attempt]) -> Value {
    let reviews: Vec<&Review> = attempts.iter().flatten().collect();
    let failures = attempts.iter().filter_map(|it| it.as_ref().err());
    let failures: Vec<_> =
        failures.map(|(name, why)| format!("{name} was not reviewed: {why}")).collect();
    let mut runs = IndexMap::new();
    if (1..=MOST_RUNS).contains(&reviews.len()) {
        for review in reviews {
            let run = run(&[review], if runs.is_empty() { &failures } else { &[] });
            let name = review.entry.as_ref().map_or(review.target.name.to_string(), |it| it.id());
            runs.entry(format!("mcp-review/{name}/")).or_insert(run);
        }
    } else {
        let category = if reviews.is_empty() { "mcp-review-unopened/" } else { "mcp-review/" };
        runs.insert(category.into(), run(&reviews, &failures));
    }
    for (category, run) in &mut runs {
        run["automationDetails"] = json!({"id": category});
    }
    json!({"$schema": SCHEMA, "version": "2.1.0", "runs": Vec::from_iter(runs.into_values())})
}

/// Known and accepted findings are only counted: GitHub ignores SARIF's suppressions.
fn run(reviews: &[&Review], failures: &[String]) -> Value {
    let reviews: Vec<Review> = reviews.iter().map(|review| review.by_cause()).collect();
    let findings =
        reviews.iter().flat_map(|review| review.findings.iter().map(move |it| (review, it)));
    let mut findings: Vec<_> = findings.collect();
    findings.sort_by_key(|(_, finding)| std::cmp::Reverse(finding.severity));
    let mut rules = IndexMap::new();
    let mut results = Vec::new();
    for (review, finding) in findings.iter().take(MOST_RESULTS) {
        let id = rule_id(finding);
        let entry = rules.entry(id.clone());
        results.push(result(review, finding, &id, entry.index()));
        entry.or_insert_with(|| descriptor(&id, finding.definition, finding.severity));
    }
    let cut = (findings.len() > MOST_RESULTS)
        .then(|| format!("Only the {MOST_RESULTS} most serious findings are listed."));
    let errors =
        failures.iter().chain(&cut).map(|it| json!({"level": "error", "message": message(it)}));
    json!({
        "tool": {"driver": {
            "name": "mcp-review",
            "semanticVersion": reviews.first().map_or(env!("CARGO_PKG_VERSION"), |it| it.version),
            "rules": rules.into_values().collect::<Vec<_>>(),
        }},
        "columnKind": "unicodeCodePoints",
        "invocations": [{
            // GitHub rejects the file otherwise. A blocking gap is a notification of level `error`.
            "executionSuccessful": true,
            "toolExecutionNotifications": Vec::from_iter(errors.chain(reviews.iter().flat_map(notifications))),
        }],
        "results": results,
        "properties": match &reviews[..] {
            [review] => properties(review),
            _ => json!({"targets": Vec::from_iter(reviews.iter().map(properties))}),
        },
    })
}

fn properties(review: &Review) -> Value {
    json!({
        "target": review.entry.as_ref().map_or(&review.target.name, |it| &it.name),
        "complete": !review.gaps.iter().any(|gap| gap.blocking),
        "verdict": review.verdict,
        "commit": review.target.commit,
        "version": review.target.version,
        "sha256": review.target.sha256,
        "score": review.scorecard.score,
        "known": review.known.len(),
        "accepted": review.accepted.len(),
    })
}

fn notifications(review: &Review) -> Vec<Value> {
    let notes = review.gate.warnings.iter().chain(&review.notes);
    let notes = notes.map(|note| json!({"level": "note", "message": message(note)}));
    let gaps = review.gaps.iter().map(|gap| notification(review, gap));
    let handoffs = words::suspect_handoffs(review).map(|(place, text)| {
        let locations = json!([{"physicalLocation": physical(review, place)}]);
        json!({"level": "warning", "message": message(&text), "locations": locations})
    });
    gaps.chain(handoffs).chain(notes).collect()
}

/// GitHub takes severity from the rule, so each unusual severity needs an id of its own.
fn rule_id(finding: &Finding) -> String {
    if finding.severity == finding.definition.severity {
        finding.rule.clone()
    } else {
        format!("{}/{}", finding.rule, finding.severity)
    }
}

fn descriptor(id: &str, rule: &Rule, severity: Severity) -> Value {
    let citations = rule.citations(false);
    let links: String =
        citations.iter().map(|c| format!("\n- [{}]({}): {}", c.id, c.url, c.title)).collect();
    let weaknesses = citations.iter().filter(|citation| citation.id.starts_with("CWE-"));
    let weaknesses = weaknesses.map(|cwe| format!("external/cwe/{}", cwe.id.to_lowercase()));
    let score = match severity {
        Severity::Critical => "9.5",
        Severity::High => "8.0",
        Severity::Medium => "5.5",
        Severity::Low => "2.0",
        Severity::Info => "0.0",
    };
    json!({
        "id": id,
        "name": rule.id,
        "shortDescription": message(&rule.title),
        "fullDescription": message(&rule.why),
        "help": {
            "text": braces(&format!("{} {}", rule.impact, rule.fix)),
            "markdown": braces(&format!("{}\n\n**Fix.** {}\n{links}", rule.impact, rule.fix)),
        },
        "defaultConfiguration": {"level": level(severity)},
        "properties": {
            "security-severity": score,
            "tags": std::iter::once("security".into()).chain(weaknesses).collect::<Vec<_>>(),
        },
    })
}

fn result(review: &Review, finding: &Finding, rule_id: &str, rule_index: usize) -> Value {
    let mut result = json!({
        "ruleId": rule_id,
        "ruleIndex": rule_index,
        "level": level(finding.severity),
        "message": message(&words::message(finding)),
        "locations": [{"physicalLocation": physical(review, &finding.location)}],
        "partialFingerprints": {"mcpReview/v1": finding.fingerprint},
        "properties": {
            "id": finding.id,
            "severity": finding.severity,
            "status": finding.status,
            "byDesign": finding.by_design,
            "tools": finding.tools,
        },
    });
    let flow = |finding: &Finding| {
        let steps = finding.trace.iter();
        let steps = steps.map(|step| json!({"location": noted(review, &step.place, &step.note)}));
        let steps: Vec<_> = steps.collect();
        (!steps.is_empty()).then(|| json!({"threadFlows": [{"locations": steps}]}))
    };
    let places =
        if finding.places.is_empty() { std::slice::from_ref(finding) } else { &finding.places };
    let flows: Vec<_> = places.iter().filter_map(flow).take(MOST_FLOWS).collect();
    if !flows.is_empty() {
        result["codeFlows"] = flows.into();
    }
    let changed = finding.changed_at.iter().map(|place| noted(review, place, "changed here"));
    let others = places[1..].iter().map(|it| noted(review, &it.location, &it.title));
    let mut related: Vec<_> = changed.chain(others).take(MOST_RELATED).collect();
    if !related.is_empty() {
        // The schema wants them distinct, and a copy reads and writes at one place.
        related.iter_mut().zip(1..).for_each(|(place, id)| place["id"] = id.into());
        result["relatedLocations"] = related.into();
    }
    let mut patches: Vec<_> = places.iter().filter_map(|it| it.patch.as_ref()).collect();
    patches.sort_by_key(|patch| &patch.diff);
    patches.dedup_by_key(|patch| &patch.diff);
    if !patches.is_empty() {
        result["fixes"] = patches.into_iter().map(|patch| fix(review, patch)).collect();
    }
    result
}

fn noted(review: &Review, place: &Place, note: &str) -> Value {
    json!({"physicalLocation": physical(review, place), "message": message(note)})
}

fn fix(review: &Review, patch: &Patch) -> Value {
    let changes = patch.files.iter().map(|file| {
        let replacements = file.replacements.iter().map(|replacement| {
            json!({
                "deletedRegion": physical(review, &replacement.location)["region"],
                "insertedContent": {"text": file.storage.line_ends(&replacement.text)},
            })
        });
        json!({
            "artifactLocation": artifact(review, &file.path),
            "replacements": replacements.collect::<Vec<_>>(),
        })
    });
    json!({"description": message(&patch.summary), "artifactChanges": changes.collect::<Vec<_>>()})
}

fn notification(review: &Review, gap: &Gap) -> Value {
    let mut place = json!({"artifactLocation": artifact(review, &gap.path)});
    if let Some(line) = gap.line {
        place["region"] = json!({"startLine": line});
    }
    json!({
        "level": match gap.weight {
            Weight::Blocking => "error",
            Weight::Open => "warning",
            Weight::Remark => "note",
        },
        "message": message(&words::gap(gap)),
        "locations": [{"physicalLocation": place}],
        "properties": {"tools": gap.tools, "remedy": gap.remedy},
    })
}

fn physical(review: &Review, place: &Place) -> Value {
    json!({
        "artifactLocation": artifact(review, &place.path),
        "region": {
            "startLine": place.line,
            "startColumn": place.column,
            "endLine": place.end_line,
            "endColumn": place.end_column,
        },
    })
}

fn artifact(review: &Review, path: &str) -> Value {
    let encode = |byte: u8| match byte {
        b'/' | b'.' | b'-' | b'_' | b'~' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    let uri: String = words::repository_path(review, path).bytes().map(encode).collect();
    json!({"uri": uri, "uriBaseId": "%SRCROOT%"})
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Critical | Severity::High => "error",
        Severity::Medium => "warning",
        Severity::Low | Severity::Info => "note",
    }
}

/// Even in plain text, `[text](target)` is a link.
fn message(text: &str) -> Value {
    let text = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    json!({"text": braces(&text)})
}

/// Single braces mark placeholders.
fn braces(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}
