//! Keeps a report within the budget, by leaving out what matters least.

use std::cmp::Reverse;

use crate::budget::{Account, Budget};
use crate::finding::Results;
use crate::gap::Gap;
use crate::source::Sources;

/// What a finding or a gap costs beside the places, tools and sentences that it lists.
const FINDING: usize = 10;
const GAP: usize = 4;

pub fn findings(results: &mut Results, sources: &Sources, budget: &Budget) {
    let findings = &mut results.findings;
    let mut order = Vec::from_iter(0..findings.len());
    // Within one severity the rules and files take turns, so that no flood hides another finding.
    let mut seen = rustc_hash::FxHashMap::default();
    let turns: Vec<u32> = (findings.iter())
        .map(|it| *seen.entry((it.rule, it.span.file)).and_modify(|it| *it += 1).or_insert(0))
        .collect();
    order.sort_by_key(|at| (Reverse(findings[*at].severity), turns[*at]));
    let mut is_kept = vec![false; findings.len()];
    for (place, at) in order.into_iter().enumerate() {
        let it = &findings[at];
        let cost = FINDING + it.trace.len() + it.tools.len() + it.evidence.len();
        let path = sources.get(it.span.file).map_or("", |file| &file.path);
        // The most serious decides the exit code, whatever it costs.
        is_kept[at] = budget.afford(Account::Report, cost as u64, path) || place == 0;
    }
    let mut is_kept = is_kept.into_iter();
    findings.retain(|_| is_kept.next() == Some(true));
}

/// The heaviest come first. They have as much again as the findings, which cannot crowd them out.
pub(super) fn gaps(gaps: &mut Vec<Gap>, factor: Option<f64>) {
    let mut budget = Budget::default();
    budget.scale(factor.unwrap_or_default().max(1.0));
    let mut left = budget.limit(Account::Report) as usize;
    let is_paid =
        |gap: &&Gap| left.checked_sub(GAP + gap.tools.len()).map(|it| left = it).is_some();
    let kept = gaps.iter().take_while(is_paid).count();
    if kept < gaps.len() {
        let rest = gaps.split_off(kept);
        let hides_surface = rest.iter().any(|gap| gap.hides_surface);
        let gap = Account::Report.gap("");
        let reason = format!("{} more gaps: {}", rest.len(), gap.reason);
        let tools = std::collections::BTreeSet::from_iter(rest.into_iter().flat_map(|it| it.tools));
        gaps.insert(0, Gap { reason, ..gap.clone() }.for_tools(tools));
        gaps.splice(..0, hides_surface.then_some(Gap { hides_surface, ..gap }));
    }
}
