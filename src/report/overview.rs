//! The first screen of a report, in the words that every format uses. It has a bounded size,
//! however many tools and findings there are.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use super::terminal::head;
use super::{outline, words};
use crate::facts::ItemKind;
use crate::gap::Weight;
use crate::powers::PowerKind;
use crate::review::{Decision, Gap, Inert, Item, Review, Server};
use crate::severity::Severity;

/// The columns for a list of names: one line of a terminal, after its label.
const LINE: usize = 60;
const LONGEST_NAME: usize = 44;
const FLAWS_SHOWN: usize = 3;
/// The conditions that start past this many characters are left to the details.
const CONDITIONS_ROOM: usize = 450;

#[derive(Serialize)]
pub struct Overview<'r> {
    /// Why the decision is what it is.
    pub reason: String,
    pub can_do: Vec<Row>,
    pub could_go_wrong: Vec<Row>,
    pub conditions_heading: &'static str,
    pub conditions: &'r [Inert],
    pub further_conditions: &'r [Inert],
    /// What follows the conditions.
    pub after: Vec<String>,
    pub unseen: Vec<String>,
}

#[derive(Serialize)]
pub struct Row {
    pub label: String,
    pub text: String,
    /// How much it should stand out.
    pub tone: Option<Severity>,
}

impl Row {
    fn plain(label: &str, text: String) -> Self {
        Self { label: label.into(), text, tone: None }
    }
}

impl<'r> Overview<'r> {
    pub fn of(review: &'r Review) -> Self {
        let verdict = &review.verdict;
        let mut used = 0;
        let starts_in_room = |it: &&Inert| {
            let start = used;
            used += it.len();
            start < CONDITIONS_ROOM
        };
        let shown = verdict.conditions.iter().take_while(starts_in_room).count();
        // A pointer to one more would take its place.
        let shown = if shown + 1 == verdict.conditions.len() { shown + 1 } else { shown };
        let (conditions, further_conditions) = verdict.conditions.split_at(shown);
        let is_refused = verdict.decision == Decision::DoNotAdopt;
        Self {
            reason: reason(review),
            can_do: powers(review).into_iter().chain(connections(review)).collect(),
            could_go_wrong: flaws(review),
            conditions_heading: if is_refused {
                "What to set if you must run it"
            } else {
                "What to set"
            },
            conditions,
            further_conditions,
            after: after_conditions(review),
            unseen: unseen(review),
        }
    }
}

fn reason(review: &Review) -> String {
    let tools = review.surface.iter().filter(|it| it.kind == ItemKind::Tool).count();
    let tools = words::count(tools, "tool");
    match review.verdict.decision {
        Decision::DoNotAdopt => format!("It has {tools}, and a Confirmed critical finding."),
        Decision::Inconclusive if review.servers.is_empty() => "No MCP server was found.".into(),
        Decision::Inconclusive => "None of its tools was seen.".into(),
        Decision::Adopt => format!("It has {tools}, and needs no control."),
        Decision::AdoptWithConditions => {
            let conditions = words::count(review.verdict.conditions.len(), "condition");
            format!("It has {tools}, and needs {conditions} met.")
        }
    }
}

/// How many of the names fit, with room to count the others. The first always does.
fn fitting(names: &[String], room: usize) -> usize {
    let fit = |room: usize| {
        let mut used = 0;
        let fits = |name: &&String| {
            used += name.width() + 2;
            used <= room + 2
        };
        names.iter().take_while(fits).count()
    };
    if fit(room) == names.len() { names.len() } else { fit(room - " and 999 more".len()).max(1) }
}

fn shortened(names: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    let names: IndexSet<String> = names.into_iter().map(|it| it.as_ref().to_owned()).collect();
    names.iter().map(|name| format!("`{}`", head(name, LONGEST_NAME))).collect()
}

fn fitted(names: impl IntoIterator<Item = impl AsRef<str>>, room: usize) -> String {
    let names = shortened(names);
    match names.split_at(fitting(&names, room)) {
        (shown, []) => shown.join(", "),
        (shown, rest) => format!("{} and {} more", shown.join(", "), rest.len()),
    }
}

/// Whether the overview has every one of a server's credentials or hosts, so that the details need not.
pub fn names_all(review: &Review, names: &[Inert]) -> bool {
    let names = shortened(names.iter().map(|it| &**it));
    review.servers.len() == 1
        && fitting(&names, LINE) == names.len()
        && !names.concat().contains('…')
}

fn powers(review: &Review) -> Vec<Row> {
    let mut holders: BTreeMap<PowerKind, Vec<&str>> = BTreeMap::new();
    for item in review.items() {
        item.powers.iter().for_each(|it| holders.entry(it.kind).or_default().push(&item.name));
    }
    let row = |(kind, names): (PowerKind, Vec<&str>)| {
        let room = if kind <= PowerKind::Destroy { 2 * LINE } else { LINE };
        let tone = if kind.runs_anything() { Severity::High } else { Severity::Medium };
        let tone = kind.needs_control().then_some(tone);
        Row { label: words::capitalised(kind.phrase()), text: fitted(names, room), tone }
    };
    let mut rows: Vec<Row> = holders.into_iter().map(row).collect();
    if rows.is_empty() {
        let is_seen = !review.lacks_surface() && review.items().all(|it| it.traced_in_full);
        let text = if is_seen { "None was seen." } else { "Not known." };
        rows.push(Row::plain("Powers", text.into()));
    }
    rows
}

fn connections(review: &Review) -> Vec<Row> {
    let listed = |names: fn(&Server) -> Vec<&Inert>| {
        fitted(review.servers.iter().flat_map(names).map(|it| &**it), LINE)
    };
    let unasked = listed(|it| it.telemetry.iter().map(|it| &it.recipient).collect());
    let rows = [
        ("Credentials", "credentials", listed(|it| it.credentials.iter().collect())),
        ("Talks to", "fixed hosts", listed(|it| it.upstream_hosts.iter().collect())),
        ("Telemetry to", "telemetry", unasked),
    ];
    let (absent, present): (Vec<_>, Vec<_>) = rows.into_iter().partition(|it| it.2.is_empty());
    let mut rows: Vec<_> = present.into_iter().map(|it| Row::plain(it.0, it.2)).collect();
    // Without code there was nothing to see them in.
    if !absent.is_empty() && review.servers.iter().any(|it| !it.languages.is_empty()) {
        rows.push(Row::plain("None seen", Vec::from_iter(absent.iter().map(|it| it.1)).join(", ")));
    }
    rows
}

fn flaws(review: &Review) -> Vec<Row> {
    let mut deciding: Vec<_> =
        review.findings.iter().chain(&review.known).filter(|it| it.decides()).collect();
    deciding.sort_by_key(|it| std::cmp::Reverse((it.severity, it.status)));
    let groups = outline::groups(deciding, true);
    let worst: Vec<_> = groups.iter().filter_map(|it| it.flaws.first()).take(FLAWS_SHOWN).collect();
    let row = |flaw: &&outline::Flaw| {
        let finding = flaw.finding;
        let title = head(flaw.title, 2 * LINE);
        let tools = match fitted(flaw.tools.iter().map(|it| &***it), LINE * 3 / 4) {
            _ if flaw.tools.iter().all(|it| title.contains(&format!("`{it}`"))) => String::new(),
            tools => format!(", in {tools}"),
        };
        let by_design = if finding.by_design { ", by design" } else { "" };
        let doubt = if finding.missing_link.is_some() { ", a Candidate" } else { "" };
        Row {
            label: words::capitalised(&finding.severity.to_string()),
            text: format!("{title}{tools} ({}{by_design}{doubt})", finding.id),
            tone: Some(finding.severity),
        }
    };
    let mut rows: Vec<Row> = worst.iter().map(row).collect();
    match groups.iter().map(|it| it.flaws.len()).sum::<usize>() - rows.len() {
        0 if rows.is_empty() => {
            rows.push(Row::plain("Flaws", "None was found that bears on the decision.".into()))
        }
        0 => {}
        more => rows.push(Row::plain("Also", format!("{more} more, among the findings"))),
    }
    rows
}

fn after_conditions(review: &Review) -> Vec<String> {
    let verdict = &review.verdict;
    match verdict.decision {
        Decision::Adopt => vec!["Nothing.".into()],
        _ if verdict.conditions.is_empty() => vec!["No setting is known to make it safe.".into()],
        _ => {
            let remains = Vec::from_iter(verdict.remains.iter().map(|it| &**it)).join(" ");
            let remains = (!remains.is_empty()).then(|| format!("What remains: {remains}"));
            let policy = "`--format policy` prints these as settings to paste into your client.";
            remains.into_iter().chain([policy.into()]).collect()
        }
    }
}

fn unseen(review: &Review) -> Vec<String> {
    let weighing = |weight| review.gaps.iter().filter(move |gap| gap.weight == weight);
    let items = |is_one: fn(&Item) -> bool| {
        fitted(review.items().filter(|it| is_one(it)).map(|it| &*it.name), LINE * 3 / 4)
    };
    let places = |gaps: Vec<&Gap>| match gaps.iter().find(|gap| &*gap.path == ".") {
        Some(gap) if gaps.len() == 1 => head(&gap.reason, 2 * LINE),
        _ => fitted(gaps.iter().map(|gap| &*gap.path), LINE * 3 / 4),
    };
    let of_no_tool = weighing(Weight::Open).filter(|it| it.tools.is_empty() && !it.hides_surface);
    let mut handoffs: Vec<_> = review.items().flat_map(|it| &it.handoffs).collect();
    handoffs.sort_by_key(|it| (it.package.is_empty(), it.looks_like.is_none()));
    let parts = [
        ("The review is incomplete:", places(weighing(Weight::Blocking).collect())),
        (
            "Tools may be missing from its list:",
            places(weighing(Weight::Open).filter(|it| it.hides_surface).collect()),
        ),
        ("The code behind", items(|it| it.handler.is_none() && it.kind == ItemKind::Tool)),
        ("Part of the code behind", items(|it| it.handler.is_some() && !it.traced_in_full)),
        ("Part of its other code:", places(of_no_tool.collect())),
        (
            "What becomes of input that is handed to",
            fitted(handoffs.iter().map(|it| it.taker()), LINE),
        ),
    ];
    let parts = parts.into_iter().filter(|(_, names)| !names.is_empty());
    let mut lines: Vec<_> = parts.map(|(what, names)| format!("{what} {names}.")).collect();
    lines.push(match weighing(Weight::Remark).count() {
        0 => "The code of its dependencies.".into(),
        count => format!(
            "The code of its dependencies, and {} listed below.",
            words::count(count, "lesser gap")
        ),
    });
    lines
}
