//! Comments of the form `mcp-review: ignore RULE[,RULE] -- REASON`.

use super::inert::Scrubber;
use super::model::{Finding, Review};
use crate::options::Options;
use crate::source::Span;

pub const MARKER: &str = "mcp-review: ignore";

/// A comment covers its own line or, if it stands alone, the next one.
pub fn apply(review: &mut Review, comments: &[Span], options: &Options, scrubber: &Scrubber) {
    if !options.trust_target {
        if let Some(&first) = comments.first() {
            let place = scrubber.place(first);
            review.notes.push(scrubber.text(&format!(
                "The target's suppression comments were ignored ({}, the first at {}:{}). \
                 --trust-target applies them.",
                comments.len(),
                place.path,
                place.line
            )));
        }
        return;
    }
    for &comment in comments {
        let place = scrubber.place(comment);
        let stands_alone = scrubber.excerpt(comment).before.is_empty();
        let line = if stands_alone { place.end_line + 1 } else { place.line };
        let problem = match parse(scrubber.sources.text(comment)) {
            None => format!("it needs a rule and a reason, as in `{MARKER} ssrf -- why`"),
            Some((rules, reason)) => {
                let is_covered = |it: &&mut Finding| {
                    (&it.location.path, it.location.line) == (&place.path, line)
                        && rules.contains(&&*it.rule)
                };
                let covered: Vec<_> = review.findings.iter_mut().filter(is_covered).collect();
                if !covered.is_empty() {
                    for finding in covered {
                        finding.accepted_because = Some(scrubber.text(reason));
                    }
                    continue;
                }
                format!("line {line} has no finding of that rule")
            }
        };
        let note =
            format!("The suppression at {}:{} has no effect: {problem}.", place.path, place.line);
        review.notes.push(scrubber.text(&note));
    }
}

fn parse(comment: &str) -> Option<(Vec<&str>, &str)> {
    let (rules, reason) = comment.split_once(MARKER)?.1.split_once(" -- ")?;
    let rules: Vec<_> = rules.split([',', ' ']).filter(|rule| !rule.is_empty()).collect();
    let reason = reason.trim().trim_end_matches("*/").trim_end();
    (!rules.is_empty() && !reason.is_empty()).then_some((rules, reason))
}
