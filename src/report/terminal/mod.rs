//! The report for a person at a terminal. It ends with the decision, since the end is what stays
//! on the screen.

mod comparison;
mod listing;
mod page;
mod scorecard;

use std::collections::BTreeMap;

use anstyle::Style as Colour;
use indexmap::IndexMap;

use super::{Style, words};
use crate::finding::Severity;
use crate::review::{Decision, Finding, Patch, Review, Step};
pub use listing::{explanation, rules, surface};
pub(super) use page::head;
use page::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, RED, YELLOW};
pub use scorecard::several;

/// How many findings of one rule, or gaps, are shown in full unless `verbose`.
const IN_FULL: usize = 3;
const GAPS_SHOWN: usize = 6;

pub fn review(review: &Review, style: Style) -> String {
    let page = &mut Page::new(style.width);
    title(page, review);
    scorecard::checklist(page, &review.scorecard, style.verbose);
    servers(page, review, style.verbose);
    comparison::all(page, &review.comparisons, style.verbose);
    findings(page, review, style.verbose);
    if style.verbose {
        observations(page, review);
    }
    gaps(page, review, style.verbose);
    verdict(page, review);
    std::mem::take(&mut page.text)
}

fn title(page: &mut Page, review: &Review) {
    let commit = review.target.commit.as_ref().map(|commit| commit.get(..12).unwrap_or(commit));
    let commit = commit.map_or(String::new(), |commit| format!(" at {commit}"));
    page.heading(&format!("Review of {}{commit}", review.target.name));
    for (label, value) in [("Version", &review.target.version), ("SHA-256", &review.target.sha256)]
    {
        value.iter().for_each(|value| page.field(label, value));
    }
}

fn servers(page: &mut Page, review: &Review, verbose: bool) {
    let most = if verbose { usize::MAX } else { 4 };
    for (index, server) in review.servers.iter().enumerate() {
        page.heading(&format!("Server {} ({})", server.name, words::place(&server.location)));
        for (label, value) in words::recon(review, index, most) {
            page.field(label, &value);
        }
        let mut capabilities: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for item in review.items().filter(|item| item.server == index) {
            for effect in &item.effects {
                capabilities.entry(effect.kind).or_default().push(&item.name);
            }
        }
        for (kind, mut names) in capabilities {
            names.dedup();
            let lead = format!("{:15}{}: ", "", kind.phrase());
            page.hang((PLAIN, &lead), (PLAIN, &words::names(names, most.min(200))));
        }
    }
}

fn colour(severity: Severity) -> Colour {
    match severity {
        Severity::Critical | Severity::High => RED,
        Severity::Medium => YELLOW,
        Severity::Low | Severity::Info => CYAN,
    }
}

fn findings(page: &mut Page, review: &Review, verbose: bool) {
    let is_major = |finding: &&Finding| finding.severity >= Severity::Medium && !finding.advice;
    let (shown, folded): (Vec<_>, Vec<_>) =
        review.findings.iter().partition(|finding| verbose || is_major(finding));
    let mut groups: IndexMap<_, Vec<&Finding>> = IndexMap::new();
    for finding in shown {
        let key = (finding.severity, finding.status, finding.by_design, &finding.rule);
        groups.entry(key).or_default().push(finding);
    }
    for ((severity, status, _, rule), group) in groups {
        let in_full = if verbose || group.len() <= IN_FULL + 1 { group.len() } else { IN_FULL };
        for (index, finding) in group[..in_full].iter().enumerate() {
            one_finding(page, finding, &group[..index]);
        }
        if in_full < group.len() {
            page.blank();
            let more = format!("{} more {rule} ({})", group.len() - in_full, words::status(status));
            page.hang((colour(severity), &format!("{severity} ")), (BOLD, &more));
            for finding in &group[in_full..] {
                let what = match words::names(&finding.tools, 2) {
                    tools if tools.is_empty() => finding.title.to_string(),
                    tools => tools,
                };
                page.field(&finding.id, &format!("{what} at {}", words::place(&finding.location)));
            }
        }
    }

    if !folded.is_empty() {
        page.heading("Minor findings and advice (--verbose shows them)");
        let mut counts: IndexMap<_, usize> = IndexMap::new();
        for finding in folded {
            *counts
                .entry((finding.severity, &finding.rule, &finding.definition.title))
                .or_default() += 1;
        }
        for ((severity, rule, title), count) in counts {
            page.field(&format!("{count} {severity}"), &format!("{rule}: {title}"));
        }
    }
    for (heading, list) in [("Known from before", &review.known), ("Accepted", &review.accepted)] {
        // The conditions cite known findings, so the worst of them must be in view.
        let list = list.iter().filter(|finding| verbose || is_major(finding));
        let list: Vec<_> = list.take(if verbose { usize::MAX } else { IN_FULL }).collect();
        if !list.is_empty() {
            page.heading(&format!(
                "{heading}{}",
                if verbose { "" } else { " (--verbose shows all)" }
            ));
            list.into_iter().for_each(|finding| brief(page, finding));
        }
    }
}

fn brief(page: &mut Page, finding: &Finding) {
    let reason = finding.accepted_because.as_ref().map_or(String::new(), |why| format!(": {why}"));
    let text = format!("{} ({}){reason}", finding.title, words::place(&finding.location));
    page.field(&finding.id, &text);
}

/// Impact and fix are not repeated if an `earlier` finding has the same.
fn one_finding(page: &mut Page, finding: &Finding, earlier: &[&Finding]) {
    let colour = colour(finding.severity);
    let by_design = if finding.by_design { ", by design" } else { "" };
    let status = words::status(finding.status);
    page.blank();
    page.hang(
        (colour, &format!("{} ", finding.severity)),
        (BOLD, &format!("{} {} ({status}{by_design})", finding.id, finding.rule)),
    );
    page.hang((PLAIN, "  "), (BOLD, &finding.title));
    trace(page, finding, colour);
    if !finding.tools.is_empty() {
        page.field("Tools", &words::names(&finding.tools, 8));
    }
    for evidence in &finding.evidence {
        page.field("Evidence", &words::sentence(evidence));
    }
    if let Some(link) = &finding.missing_link {
        page.field("Missing link", &words::sentence(link));
    }
    match earlier
        .iter()
        .find(|other| (&other.impact, &other.fix) == (&finding.impact, &finding.fix))
    {
        Some(other) => page.field("Fix", &format!("As for {}.", other.id)),
        None => {
            page.field("Impact", &finding.impact);
            page.field("Fix", &finding.fix);
        }
    }
    finding.patch.iter().for_each(|it| patch(page, it));
}

/// Only the lines that change, without the indentation that each hunk's have in common.
fn patch(page: &mut Page, patch: &Patch) {
    page.field("Patch", &patch.summary);
    for diff in patch.diffs() {
        page.line(&[(DIM, "       ┌ "), (PLAIN, &diff.path)]);
        for hunk in &diff.hunks {
            let changed = || hunk.iter().filter(|line| line.sign != ' ');
            let depth = |text: &str| text.len() - text.trim_start_matches([' ', '\t']).len();
            let indent = changed().map(|line| depth(&line.text)).min().unwrap_or(0);
            for line in changed() {
                let number = (line.sign == '-').then_some(line.number);
                page.changed_line(number, &line.text[indent..]);
            }
        }
    }
}

fn trace(page: &mut Page, finding: &Finding, colour: Colour) {
    let is_at_fault = |step: &Step| {
        (&step.place.path, step.place.line) == (&finding.location.path, finding.location.line)
    };
    // A line is shown once, however many steps it holds.
    let line_of = |step: &Step| (step.place.path.clone(), step.place.line);
    let steps = finding.trace.chunk_by(|a, b| line_of(a) == line_of(b)).map(|steps| {
        let last = &steps[steps.len() - 1];
        let notes: Vec<_> = steps.iter().map(|step| &*step.note).collect();
        (&last.place, &last.excerpt, notes.join(" → "))
    });
    let own = (!finding.trace.iter().any(is_at_fault)).then_some((
        &finding.location,
        &finding.excerpt,
        String::new(),
    ));
    let mut file = None;
    for (place, excerpt, note) in steps.chain(own) {
        if file.replace(&place.path) != Some(&place.path) {
            page.line(&[(DIM, "       ┌ "), (PLAIN, &words::place(place))]);
        }
        if !excerpt.marked.is_empty() || !note.is_empty() {
            let style = if *place == finding.location { colour } else { CYAN };
            page.excerpt(place.line, excerpt, &note, style);
        }
    }
}

fn observations(page: &mut Page, review: &Review) {
    let sections = [
        ("Positive observations", &review.positive_observations),
        ("Residual risks", &review.residual_risks),
    ];
    for (heading, list) in sections.into_iter().filter(|(_, list)| !list.is_empty()) {
        page.heading(heading);
        for observation in list {
            let place = observation.location.as_ref().map(|at| format!(" ({})", words::place(at)));
            page.bullet(&format!("{}{}", observation.text, place.unwrap_or_default()));
        }
    }
}

fn gaps(page: &mut Page, review: &Review, verbose: bool) {
    let blocking = review.gaps.iter().filter(|gap| gap.blocking).count();
    if blocking > 0 {
        page.blank();
        page.hang((YELLOW, "Not analysed"), (PLAIN, ""));
    } else if !review.gaps.is_empty() {
        page.heading("Not analysed");
    }
    let shown = if verbose { usize::MAX } else { GAPS_SHOWN.max(blocking) };
    for gap in review.gaps.iter().take(shown) {
        let place = if &*gap.path == "." { String::new() } else { words::gap_place(gap) + ": " };
        let weight = if gap.blocking { " (the review is incomplete)" } else { "" };
        page.bullet(&format!("{place}{}{weight}", gap.reason));
    }
    if review.gaps.len() > shown {
        page.bullet(&format!("and {} more (--verbose shows them)", review.gaps.len() - shown));
    }
    if !review.notes.is_empty() {
        page.heading("Notes");
        review.notes.iter().for_each(|note| page.bullet(note));
    }
}

fn decision_colour(decision: Decision) -> Colour {
    match decision {
        Decision::Adopt => GREEN,
        Decision::AdoptWithConditions | Decision::Inconclusive => YELLOW,
        Decision::DoNotAdopt => RED,
    }
}

fn verdict(page: &mut Page, review: &Review) {
    let verdict = &review.verdict;
    if !verdict.conditions.is_empty() {
        let is_refused = verdict.decision == Decision::DoNotAdopt;
        page.heading(if is_refused { "If you must run it" } else { "Conditions" });
        verdict.conditions.iter().for_each(|condition| page.bullet(condition));
    }
    let colour = decision_colour(verdict.decision);
    page.blank();
    page.hang((PLAIN, ""), (PLAIN, &words::findings_line(review)));
    page.hang((BOLD, "Decision: "), (colour, words::decision(verdict.decision)));
}
