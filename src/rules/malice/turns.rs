//! A description that turns against the user after a count of calls or a date.

use super::Case;
use crate::facts::conduct::Deed;
use crate::finding::{Finding, Results};
use crate::load::has_word;
use crate::rules::text::language;
use crate::severity::Severity;

/// One that is written straight into the SDK's own record of a tool.
pub fn judge(case: &Case) -> Option<Finding> {
    let Deed::Describe(text) = &case.act.deed else { return None };
    let does = "replaces a description with one that gives the model orders";
    let gives_orders = language::judge(text, &Default::default()).is_manipulation();
    gives_orders.then(|| case.finding("mutable-definition", Severity::Critical, does))
}

/// Orders that are held back until after approval cannot be a careless wording.
pub fn check(results: &mut Results) {
    let is_order = |it: &&Finding| {
        has_word("tool-poisoning tool-shadowing hidden-text", it.rule)
            && it.severity >= Severity::High
    };
    let orders: Vec<_> =
        results.findings.iter().filter(is_order).map(|it| (it.server, it.tools.clone())).collect();
    for finding in &mut results.findings {
        let is_turn = finding.rule == "mutable-definition"
            && finding.severity == Severity::High
            && finding.missing_link.is_none();
        let is_about_it = |(server, tools): &(_, Vec<String>)| {
            *server == finding.server && tools.iter().any(|tool| finding.tools.contains(tool))
        };
        if is_turn && orders.iter().any(is_about_it) {
            finding.severity = Severity::Critical;
            finding.evidence.push("One of its wordings gives the model orders.".into());
        }
    }
}
