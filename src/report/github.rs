//! Workflow commands that GitHub Actions shows as annotations.

use super::gate::Lead;
use super::{defuse, summary, words};
use crate::gap::Weight;
use crate::review::{Finding, Review};
use crate::severity::Severity;

pub fn annotations(review: &Review) -> String {
    let mut lines = Vec::from_iter(Lead::of(review).map(|lead| lead.headline()));
    for warning in &review.gate.warnings {
        lines.push(format!("::warning title=The gate is edited::{}", data(warning)));
    }
    lines.extend(review.causes().iter().map(|finding| of_finding(review, finding)));
    for gap in &review.gaps {
        let level = if gap.weight == Weight::Remark { "notice" } else { "warning" };
        let at = position(review, &gap.path, gap.line.unwrap_or(1));
        lines.push(format!("::{level} {at},title=Not analysed::{}", data(&words::gap(gap))));
    }
    for (place, text) in words::suspect_handoffs(review) {
        let at = position(review, &place.path, place.line);
        lines.push(format!("::notice {at},title=Input is handed on::{}", data(&text)));
    }
    for step in review.comparisons.iter().filter(|step| !step.changes.is_empty()) {
        let title = property(&format!("Changes from {} to {}", step.old, step.new));
        lines.push(format!("::warning title={title}::{}", data(&words::step(step))));
    }
    lines.extend(review.notes.iter().map(|note| format!("::notice::{}", data(note))));
    lines.push(summary::counts(review));
    lines.join("\n")
}

fn of_finding(review: &Review, finding: &Finding) -> String {
    let level = match finding.severity {
        Severity::Critical | Severity::High => "error",
        Severity::Medium => "warning",
        Severity::Low | Severity::Info => "notice",
    };
    let place = finding.changed_at.as_ref().unwrap_or(&finding.location);
    let mut message = words::message(finding);
    if !place.shares_line(&finding.location) {
        message += &format!(" It is at {}.", words::place(&finding.location));
    }
    let message = data(&format!("{message} Fingerprint: {}", finding.fingerprint));
    let title = property(&format!("{} {} ({})", finding.id, finding.rule, finding.severity));
    let at = position(review, &place.path, place.line);
    format!("::{level} {at},endLine={},title={title}::{message}", place.end_line)
}

fn position(review: &Review, path: &str, line: u32) -> String {
    format!("file={},line={line}", property(&words::repository_path(review, path)))
}

fn data(text: &str) -> String {
    defuse(text).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
