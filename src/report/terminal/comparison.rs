//! How versions differ: one step in full, or many as a timeline.

use indexmap::IndexMap;

use super::page::{BOLD, DIM, GREEN, PLAIN, Page, RED, YELLOW};
use crate::report::words;
use crate::review::{Aspect, Change, Comparison, Fate};
use crate::severity::Severity;

/// The most words kept on each side of the part of a text that changed.
const CONTEXT_WORDS: usize = 8;
const FILES_SHOWN: usize = 12;

pub fn all(page: &mut Page, comparisons: &[Comparison], verbose: bool) {
    if comparisons.len() > 1 {
        timeline(page, comparisons);
    }
    let is_wanted = |step: &&Comparison| {
        comparisons.len() == 1
            || !step.rug_pulls.is_empty()
            || (verbose && !step.changes.is_empty())
    };
    comparisons.iter().filter(is_wanted).for_each(|step| in_full(page, step, verbose));
}

fn timeline(page: &mut Page, comparisons: &[Comparison]) {
    page.heading("Timeline");
    let names = comparisons.iter().map(|step| step.new.chars().count());
    let width = names.max().unwrap_or_default().min(30);
    page.hang((DIM, &format!("  ○ {:width$}  ", comparisons[0].old)), (DIM, "first version"));
    for step in comparisons {
        let (mark, style) = match (step.rug_pulls.is_empty(), step.changes.is_empty()) {
            (false, _) => ('✗', RED),
            (true, false) => ('●', PLAIN),
            (true, true) => ('○', DIM),
        };
        page.hang((style, &format!("  {mark} {:width$}  ", step.new)), (style, &words::step(step)));
    }
}

fn in_full(page: &mut Page, step: &Comparison, verbose: bool) {
    page.heading(&format!("Changes from {} to {}", step.old, step.new));
    page.tagged(PLAIN, "  ", &words::sentence(&words::step(step)));
    let (of_package, of_items): (Vec<_>, Vec<_>) =
        step.listed_changes().iter().partition(|it| it.is_of_package() || it.is_of_setting());
    let (of_settings, of_package): (Vec<_>, Vec<_>) =
        of_package.into_iter().partition(|it| it.is_of_setting());
    of_settings.into_iter().for_each(|change| in_a_line(page, change));
    // A helper that all tools share would otherwise fill the page.
    let by_item = || of_items.chunk_by(|a, b| (a.kind, &a.name) == (b.kind, &b.name));
    let is_only_code =
        |changes: &[&Change]| matches!(changes, [only] if only.aspect == Aspect::Code);
    for changes in by_item().filter(|it| !is_only_code(it)) {
        page.blank();
        let subject = format!("{:?} `{}`", changes[0].kind, changes[0].name);
        page.hang((PLAIN, "  "), (BOLD, &subject));
        for alike in changes.chunk_by(|a, b| a.aspect == b.aspect) {
            let aspect = alike[0].aspect;
            let is_warning = matches!(
                aspect,
                Aspect::Description | Aspect::PowerGained | Aspect::CapabilityGained
            );
            page.hang((PLAIN, "    "), (if is_warning { YELLOW } else { PLAIN }, aspect.label()));
            alike.iter().for_each(|change| before_and_after(page, change, verbose));
        }
    }
    page.blank();
    code_changes(page, by_item().filter(|it| is_only_code(it)).map(|it| it[0]));
    of_package.into_iter().for_each(|change| in_a_line(page, change));
    if !step.files.is_empty() {
        let most = if verbose { usize::MAX } else { FILES_SHOWN };
        page.tagged(PLAIN, "  files  ", &words::files(step, most));
    }
    page.blank();
    for mention in step.findings.iter().filter(|it| verbose || it.severity >= Severity::Medium) {
        let style = match mention.fate {
            Fate::Introduced => RED,
            Fate::Fixed | Fate::ToolRemoved => GREEN,
            Fate::NewlySeen | Fate::NowCandidate | Fate::NotReviewed => YELLOW,
        };
        let place = words::place(&mention.location);
        let text = format!("{} {}: {} ({place})", mention.severity, mention.rule, mention.title);
        page.tagged(style, &format!("  {}  ", mention.fate.label()), &text);
    }
}

fn before_and_after(page: &mut Page, change: &Change, verbose: bool) {
    let (before, after) = (change.before.as_deref(), change.after.as_deref());
    for (sign, style, text, other) in [("-", RED, before, after), ("+", GREEN, after, before)] {
        let Some(text) = text else { continue };
        let text = other.filter(|_| !verbose).map_or(text.into(), |it| focused(text, it));
        page.tagged(style, &format!("      {sign} "), &text);
    }
}

/// The tools whose code changed in the same places share a line.
fn code_changes<'c>(page: &mut Page, changes: impl Iterator<Item = &'c Change>) {
    let mut by_places: IndexMap<&str, Vec<&str>> = IndexMap::new();
    changes.for_each(|it| {
        by_places.entry(it.after.as_deref().unwrap_or_default()).or_default().push(&it.name)
    });
    for (places, names) in by_places {
        let names = words::names(names, usize::MAX);
        page.tagged(YELLOW, "  code changed  ", &format!("{names}: {places}"));
    }
}

fn in_a_line(page: &mut Page, change: &Change) {
    let what = match (&change.before, &change.after) {
        (Some(before), Some(after)) => format!(": {before} → {after}"),
        (Some(before), None) => format!(": no longer {before}"),
        (None, Some(after)) => format!(": {after}"),
        (None, None) => String::new(),
    };
    let lead = format!("  {}  ", change.aspect.label());
    let colour = if change.aspect.loosens() { RED } else { YELLOW };
    page.tagged(colour, &lead, &format!("`{}`{what}", change.name));
}

/// The text without the long start and end that it shares with the other.
fn focused(text: &str, other: &str) -> String {
    let words: Vec<_> = text.split(' ').collect();
    let start = words.iter().zip(other.split(' ')).take_while(|(a, b)| *a == b).count();
    let end =
        words[start..].iter().rev().zip(other.rsplit(' ')).take_while(|(a, b)| *a == b).count();
    let (start, end) = (start.saturating_sub(CONTEXT_WORDS), end.saturating_sub(CONTEXT_WORDS));
    let cut = |count: usize| if count > 0 { "…" } else { "" };
    format!("{}{}{}", cut(start), words[start..words.len() - end].join(" "), cut(end))
}
