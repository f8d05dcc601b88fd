//! The report for a person at a terminal. It starts with an overview, and ends with the decision,
//! since the end is what stays on the screen. For a change it starts and ends with the gate, and
//! tells only what is new.

mod comparison;
mod entries;
mod findings;
mod gate;
mod listing;
mod overview;
mod page;
mod scorecard;
mod servers;

use anstyle::Style as Colour;

use super::overview::Overview;
use super::{Style, words};
use crate::report::gate::Lead;
use crate::review::{Decision, Judged, Review};
pub use entries::entries;
pub use listing::{explanation, rules, surface};
pub(super) use page::head;
use page::{BOLD, DIM, GREEN, PLAIN, Page, RED, YELLOW};
pub use scorecard::several;

/// How many gaps are shown unless `verbose`.
const GAPS_SHOWN: usize = 6;

pub fn review(review: &Review, style: Style) -> String {
    let page = &mut Page::new(style.width);
    let lead = Lead::of(review);
    lead.iter().for_each(|lead| gate::lead(page, review, lead));
    title(page, review);
    if review.gate.judges == Judged::Change && !style.verbose {
        change(page, review);
    } else {
        whole_server(page, review, style.verbose);
    }
    lead.iter().for_each(|lead| gate::headline(page, review, lead));
    std::mem::take(&mut page.text)
}

fn whole_server(page: &mut Page, review: &Review, verbose: bool) {
    let overview = &Overview::of(review);
    overview::first_screen(page, review, overview);
    overview::further_conditions(page, overview);
    comparison::all(page, &review.comparisons, verbose);
    findings::all(page, review, verbose);
    findings::set_aside(page, review, verbose);
    servers::all(page, review, verbose);
    scorecard::checklist(page, &review.scorecard, verbose);
    if verbose {
        observations(page, review);
    }
    handoffs(page, review, verbose);
    gaps(page, review, gaps_shown(verbose));
    notes(page, review);
    gate::acceptances(page, review, verbose);
    totals(page, review);
    decision(page, review);
}

fn change(page: &mut Page, review: &Review) {
    comparison::all(page, &review.comparisons, false);
    findings::all(page, review, false);
    gaps(page, review, 0);
    notes(page, review);
    gate::acceptances(page, review, false);
    totals(page, review);
    page.paragraph(DIM, "--verbose shows the review of the whole server.");
}

fn totals(page: &mut Page, review: &Review) {
    page.blank();
    page.paragraph(PLAIN, &words::findings_line(review));
    words::patches_line(review).iter().for_each(|line| page.paragraph(PLAIN, line));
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

fn handoffs(page: &mut Page, review: &Review, verbose: bool) {
    let suspects: Vec<_> = words::suspect_handoffs(review).collect();
    let shown = if verbose { suspects.len() } else { GAPS_SHOWN.min(suspects.len()) };
    if shown > 0 {
        page.heading("Input that is handed on");
        for (place, text) in &suspects[..shown] {
            page.bullet(&format!("{}: {text}", words::place(place)));
        }
        let more = review.items().map(|item| item.handoffs.len()).sum::<usize>() - shown;
        if more > 0 {
            page.bullet(&format!("and {more} more (the `surface` command shows them)"));
        }
    }
}

fn gaps_shown(verbose: bool) -> usize {
    if verbose { usize::MAX } else { GAPS_SHOWN }
}

/// Those that block are all shown.
fn gaps(page: &mut Page, review: &Review, most: usize) {
    let blocking = review.gaps.iter().filter(|gap| gap.blocking).count();
    if blocking > 0 {
        page.blank();
        page.tagged(YELLOW, "Not analysed", "");
    } else if !review.gaps.is_empty() {
        page.heading("Not analysed");
    }
    let shown = most.max(blocking);
    for gap in review.gaps.iter().take(shown) {
        let place = if &*gap.path == "." { String::new() } else { gap.place() + ": " };
        page.bullet(&format!("{place}{}", words::gap(gap)));
    }
    if review.gaps.len() > shown {
        let more = review.gaps.len() - shown;
        let count = if shown == 0 { words::count(more, "gap") } else { format!("and {more} more") };
        page.bullet(&format!("{count} (--verbose shows them)"));
    }
}

fn notes(page: &mut Page, review: &Review) {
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

fn decision(page: &mut Page, review: &Review) {
    let decision = review.verdict.decision;
    page.hang((BOLD, "Decision: "), (decision_colour(decision), words::decision(decision)));
}
