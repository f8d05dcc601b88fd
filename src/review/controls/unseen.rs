//! The controls for what was not analysed.

use indexmap::{IndexMap, IndexSet};

use super::plan::{Plan, names, tool_of};
use crate::catalogue::ControlKind::{ApproveTool, Review};
use crate::facts::ItemKind;
use crate::gap::Weight;
use crate::prose::{abridged, joined, ticked};
use crate::review::{Gap, Item};

pub fn control(plan: &mut Plan) {
    unreviewed(plan);
    remedies(plan);
    suspect_handoffs(plan);
}

fn unreviewed(plan: &mut Plan) {
    let is_blind =
        |it: &&Item| it.handler.is_none() && it.kind == ItemKind::Tool && !plan.is_off(tool_of(it));
    let blind: Vec<&Item> = plan.review.items().filter(is_blind).collect();
    if !blind.is_empty() {
        let tools = names(blind.iter().map(|item| &item.name));
        plan.tell(Review, &format!("Review the code behind {tools}: it was not analysed"), &[]);
    }
    for item in blind {
        plan.add(Review, Some(item.server), &item.name, "Its code was not analysed.", Vec::new());
    }
}

/// One action for each remedy, naming the places and tools behind it.
fn remedies(plan: &mut Plan) {
    let review = plan.review;
    let blind: IndexSet<_> =
        review.items().filter(|item| item.handler.is_none()).map(|item| &item.name).collect();
    let is_told = |gap: &Gap| {
        !gap.hides_surface && !gap.tools.is_empty() && gap.tools.iter().all(|it| blind.contains(it))
    };
    let mut groups: IndexMap<&str, Vec<&Gap>> = IndexMap::new();
    for gap in review.gaps.iter().filter(|gap| gap.weight != Weight::Remark && !is_told(gap)) {
        groups.entry(gap.remedy).or_default().push(gap);
    }
    for (remedy, gaps) in groups.into_iter().filter(|_| !review.servers.is_empty()) {
        let located = gaps.iter().filter(|gap| &*gap.path != ".");
        let places: IndexSet<_> = located.map(|gap| format!("`{}`", gap.place())).collect();
        let colon = if places.is_empty() { "" } else { ": " };
        let places = abridged(places.into_iter().collect(), 4);
        let mut tools = gaps.iter().flat_map(|gap| &gap.tools).peekable();
        let tools = match tools.peek() {
            Some(_) => format!(", for {}", names(tools)),
            None => String::new(),
        };
        plan.tell(Review, &format!("{remedy}{colon}{places}{tools}"), &[]);
        gaps.iter().for_each(|gap| {
            plan.add(Review, None, &gap.place(), &format!("{remedy}."), Vec::new())
        });
    }
}

/// A tool that hands on what looks dangerous is approved, unless it is watched already.
fn suspect_handoffs(plan: &mut Plan) {
    let (mut takers, mut kinds, mut tools) = (IndexSet::new(), IndexSet::new(), Vec::new());
    for item in plan.review.items() {
        let is_told = plan.is_off(tool_of(item)) || plan.has(ApproveTool, tool_of(item));
        for handoff in item.handoffs.iter().filter(|_| !is_told) {
            let Some(likeness) = handoff.looks_like else { continue };
            takers.insert(handoff.taker());
            kinds.insert(likeness.phrase().to_owned());
            tools.push((
                item,
                format!(
                    "It gives what looks like {} to `{}`, whose code was not read.",
                    likeness.phrase(),
                    handoff.taker()
                ),
            ));
        }
    }
    let what = format!(
        "what becomes of what looks like {} in {}",
        joined(kinds.into_iter().collect(), "or"),
        abridged(ticked(takers), 3)
    );
    let (tools, others): (Vec<_>, Vec<_>) =
        tools.into_iter().partition(|it| it.0.kind == ItemKind::Tool);
    for (kind, items) in
        [(ApproveTool, tools), (Review, others)].into_iter().filter(|it| !it.1.is_empty())
    {
        let names = names(items.iter().map(|it| &it.0.name));
        let action = match kind {
            ApproveTool => format!("Have a person approve each call to {names}, or check {what}"),
            _ => format!("For {names}, check {what}"),
        };
        plan.tell(kind, &format!("{action}: that code was not read"), &[]);
        for (item, reason) in items {
            plan.add(kind, Some(item.server), &item.name, &reason, Vec::new());
        }
    }
}
