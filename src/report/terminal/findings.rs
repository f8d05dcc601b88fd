//! Findings at the terminal: in full where they bear on the decision, and otherwise in brief.

use anstyle::Style as Colour;

use super::page::{BOLD, CYAN, DIM, PLAIN, Page, RED, YELLOW};
use crate::prose::abridged;
use crate::report::outline::{self, Flaw, Group};
use crate::report::words;
use crate::review::{Excerpt, Finding, Patch, Place, Review, Step};
use crate::severity::Severity;

/// How many flaws of one rule are shown in full unless `verbose`.
const IN_FULL: usize = 3;
/// How many kinds of place are listed under one cause.
const TITLES_SHOWN: usize = 5;
/// A longer run of calls in a trace is shown as one line unless `verbose`.
const CALLS_SHOWN: usize = 2;

pub fn colour(severity: Severity) -> Colour {
    match severity {
        Severity::Critical | Severity::High => RED,
        Severity::Medium => YELLOW,
        Severity::Low | Severity::Info => CYAN,
    }
}

pub fn all(page: &mut Page, review: &Review, verbose: bool) {
    let (shown, rest): (Vec<_>, Vec<_>) =
        review.findings.iter().partition(|finding| verbose || finding.decides());
    for group in outline::groups(shown, !verbose) {
        let count = group.flaws.len();
        let in_full = if verbose || count <= IN_FULL + 1 { count } else { IN_FULL };
        let (full, more) = group.flaws.split_at(in_full);
        full.iter().for_each(|flaw| one(page, flaw, verbose));
        if let Some(Flaw { finding, .. }) = more.first() {
            let status = words::status(finding.status);
            let text = format!("{} more {} ({status})", more.len(), finding.rule);
            headline(page, finding.severity, &text);
            more.iter().for_each(|flaw| page.field(&flaw.finding.id, &brief(flaw)));
        }
    }
    let (minor, doubtful): (Vec<_>, Vec<_>) =
        outline::groups(rest, true).into_iter().partition(|group| group.is_minor);
    worth_checking(page, &doubtful);
    minor_findings(page, &minor);
}

fn headline(page: &mut Page, severity: Severity, text: &str) {
    page.blank();
    page.hang((colour(severity), &format!("{severity} ")), (BOLD, text));
}

fn brief(flaw: &Flaw) -> String {
    let finding = flaw.finding;
    let tools = match words::names(&flaw.tools, 2) {
        tools if tools.is_empty() || flaw.title.contains(&tools) => String::new(),
        tools => format!(", in {tools}"),
    };
    let others = match flaw.repeats.len() {
        0 => String::new(),
        count => format!(" and {}", words::count(count, "other place")),
    };
    format!("{}{tools} ({}{others})", flaw.title, words::place(&finding.location))
}

fn worth_checking(page: &mut Page, groups: &[Group]) {
    if !groups.is_empty() {
        page.heading("Medium Candidates, which change no decision (--verbose shows them)");
    }
    for group in groups {
        let (shown, more) = group.flaws.split_at(group.flaws.len().min(IN_FULL));
        shown.iter().for_each(|flaw| page.field(&flaw.finding.id, &brief(flaw)));
        if let Some(first) = more.first() {
            page.field("", &format!("and {} more {}", more.len(), first.finding.rule));
        }
    }
}

fn minor_findings(page: &mut Page, groups: &[Group]) {
    if !groups.is_empty() {
        page.heading("Minor findings and advice (--verbose shows them)");
    }
    for Group { flaws, .. } in groups {
        let Some(Flaw { finding, title, .. }) = flaws.first() else { continue };
        let count: usize = flaws.iter().map(|flaw| 1 + flaw.repeats.len()).sum();
        // A rule's title can sound graver than its minor findings are.
        let others = if flaws.len() > 1 { ", and the like" } else { "" };
        let text = format!("{}: {title}{others}", finding.rule);
        page.field(&format!("{count} {}", finding.severity), &text);
    }
}

pub fn set_aside(page: &mut Page, review: &Review, verbose: bool) {
    for (heading, list) in [("Known from before", &review.known), ("Accepted", &review.accepted)] {
        // The conditions cite known findings, so the worst of them must be in view.
        let list = list.iter().filter(|finding| verbose || !outline::is_minor(finding));
        let list: Vec<_> = list.take(if verbose { usize::MAX } else { IN_FULL }).collect();
        if !list.is_empty() {
            let hint = if verbose { "" } else { " (--verbose shows all)" };
            page.heading(&format!("{heading}{hint}"));
        }
        for finding in list {
            let reason = finding.accepted_because.as_ref().map(|why| format!(": {why}"));
            let place = words::place(&finding.location);
            let text = format!("{} ({place}){}", finding.title, reason.unwrap_or_default());
            page.field(&finding.id, &text);
        }
    }
}

fn one(page: &mut Page, flaw: &Flaw, verbose: bool) {
    let finding = flaw.finding;
    let by_design = if finding.by_design { ", by design" } else { "" };
    let status = words::status(finding.status);
    let name = format!("{} {} ({status}{by_design})", finding.id, finding.rule);
    headline(page, finding.severity, &name);
    page.hang((PLAIN, "  "), (BOLD, flaw.title));
    trace(page, finding, verbose);
    other_places(page, flaw);
    if let Some(place) = &finding.changed_at {
        page.field("Changed at", &words::place(place));
    }
    if !flaw.tools.is_empty() {
        page.field("Tools", &words::names(&flaw.tools, if verbose { usize::MAX } else { 8 }));
    }
    for (at, evidence) in flaw.evidence.iter().enumerate() {
        page.field(if at == 0 { "Evidence" } else { "" }, &words::sentence(evidence));
    }
    if let Some(link) = &finding.missing_link {
        page.field("Missing link", &words::sentence(link));
    }
    if flaw.impact_as.is_none() {
        page.field("Impact", flaw.impact);
    }
    page.field("Fix", &flaw.fix_as.map_or(flaw.fix.clone(), |id| format!("As for {id}.")));
    match flaw.patch_as {
        Some(id) => page.field("Patch", &format!("As for {id}.")),
        None => finding.patch.iter().for_each(|it| patch(page, it)),
    }
    page.field("Fingerprint", &finding.fingerprint);
}

fn needs(finding: &Finding) -> String {
    finding.settings.iter().map(|setting| format!(", with `{setting}`")).collect()
}

fn other_places(page: &mut Page, flaw: &Flaw) {
    let listed = |findings: &[&Finding], most| {
        let places = findings
            .iter()
            .map(|it| format!("{} ({}{})", words::place(&it.location), it.id, needs(it)));
        abridged(places.collect(), most)
    };
    if flaw.by_title.is_empty() {
        if !flaw.repeats.is_empty() {
            page.field("Also at", &listed(&flaw.repeats, 4));
        }
        return;
    }
    let (shown, rest) = flaw.by_title.split_at(flaw.by_title.len().min(TITLES_SHOWN));
    let mut label = words::count(1 + flaw.repeats.len(), "place");
    for (title, findings) in shown {
        page.field(&std::mem::take(&mut label), &format!("{title}: {}", listed(findings, 1)));
    }
    if !rest.is_empty() {
        let count: usize = rest.iter().map(|(_, findings)| findings.len()).sum();
        page.field("", &format!("and {count} more (--verbose shows them)"));
    }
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
                page.changed_line((line.sign == '-').then_some(line.number), &line.text[indent..]);
            }
        }
    }
}

fn callee(step: &Step) -> Option<&str> {
    step.note.strip_prefix("passed to ")
}

fn trace(page: &mut Page, finding: &Finding, verbose: bool) {
    let at = &finding.location;
    let show = |page: &mut Page, place: &Place, excerpt: &Excerpt, note: &str, is_new_file| {
        if is_new_file {
            page.line(&[(DIM, "       ┌ "), (PLAIN, &words::place(place))]);
        }
        if !excerpt.marked.is_empty() || !note.is_empty() {
            let style = if place == at { colour(finding.severity) } else { CYAN };
            page.excerpt(place.line, excerpt, note, style);
        }
    };
    let mut file = None;
    // A line is shown once, however many steps it holds.
    let lines: Vec<_> = finding.trace.chunk_by(|a, b| a.place.shares_line(&b.place)).collect();
    let is_call = |steps: &[Step]| steps.iter().all(|step| callee(step).is_some());
    for run in lines.chunk_by(|a, b| is_call(a) && is_call(b)) {
        if !verbose && run.len() > CALLS_SHOWN {
            let callees: Vec<_> = run.iter().copied().flatten().filter_map(callee).collect();
            page.hang((DIM, "       ⋮ "), (CYAN, &format!("passed to {}", callees.join(" → "))));
            file = None;
            continue;
        }
        for steps in run {
            let last = &steps[steps.len() - 1];
            let mut notes: Vec<_> = steps.iter().map(|step| &*step.note).collect();
            notes.dedup();
            let is_new_file = file.replace(&last.place.path) != Some(&last.place.path);
            show(page, &last.place, &last.excerpt, &notes.join(" → "), is_new_file);
        }
    }
    if !finding.trace.iter().any(|it| it.place.shares_line(at)) {
        show(page, at, &finding.excerpt, "", file != Some(&at.path));
    }
}
