//! Workflow commands that GitHub Actions shows as annotations.

use super::gate::Lead;
use super::{defuse, summary, words};
use crate::gap::Weight;
use crate::review::Review;
use crate::severity::Severity;

pub fn annotations(review: &Review) -> String {
    let file = |path: &str| property(&words::repository_path(review, path));
    let findings = review.findings.iter().map(|finding| {
        let level = match finding.severity {
            Severity::Critical | Severity::High => "error",
            Severity::Medium => "warning",
            Severity::Low | Severity::Info => "notice",
        };
        let place = finding.changed_at.as_ref().unwrap_or(&finding.location);
        let is_elsewhere =
            (&place.path, place.line) != (&finding.location.path, finding.location.line);
        let sink = if is_elsewhere {
            format!(" It is at {}.", words::place(&finding.location))
        } else {
            String::new()
        };
        format!(
            "::{level} file={},line={},endLine={},title={}::{}\n",
            file(&place.path),
            place.line,
            place.end_line,
            property(&format!("{} {} ({})", finding.id, finding.rule, finding.severity)),
            data(&format!(
                "{}{sink} Fingerprint: {}",
                words::message(finding),
                finding.fingerprint
            )),
        )
    });
    let gaps = review.gaps.iter().map(|gap| {
        format!(
            "::{} file={},line={},title=Not analysed::{}\n",
            if gap.weight == Weight::Remark { "notice" } else { "warning" },
            file(&gap.path),
            gap.line.unwrap_or(1),
            data(&words::gap(gap)),
        )
    });
    let handoffs = words::suspect_handoffs(review).map(|(place, text)| {
        let (file, line) = (file(&place.path), place.line);
        format!("::notice file={file},line={line},title=Input is handed on::{}\n", data(&text))
    });
    let gaps = gaps.chain(handoffs);
    let notes = review.notes.iter().map(|note| format!("::notice::{}\n", data(note)));
    let steps = review.comparisons.iter().filter(|step| !step.changes.is_empty()).map(|step| {
        let title = property(&format!("Changes from {} to {}", step.old, step.new));
        format!("::warning title={title}::{}\n", data(&words::step(step)))
    });
    let lead = Lead::of(review).map(|lead| format!("{}\n", lead.headline()));
    let warnings = review
        .gate
        .warnings
        .iter()
        .map(|it| format!("::warning title=The gate is edited::{}\n", data(it)));
    lead.into_iter()
        .chain(warnings)
        .chain(findings)
        .chain(gaps)
        .chain(steps)
        .chain(notes)
        .chain([summary::counts(review)])
        .collect()
}

fn data(text: &str) -> String {
    defuse(text).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
