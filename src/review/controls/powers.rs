//! Approval for the tools that can change the world, and what the server can do without it.

use std::collections::{BTreeMap, BTreeSet};

use super::plan::{Plan, names, tool_of};
use crate::catalogue::ControlKind::{ApproveTool, DenyTool};
use crate::facts::ItemKind;
use crate::powers::PowerKind;
use crate::prose::joined;
use crate::review::Item;

/// The powers that the switches leave it.
fn kept<'a>(plan: &'a Plan, item: &'a Item) -> impl Iterator<Item = PowerKind> {
    let is_gone =
        |kind| plan.switches_of(Some(item.server)).any(|it| it.takes_away(&item.name, kind));
    item.powers.iter().map(|power| power.kind).filter(move |kind| !is_gone(*kind))
}

fn can(kinds: impl IntoIterator<Item = PowerKind>, word: &str) -> String {
    joined(BTreeSet::from_iter(kinds).into_iter().map(|kind| kind.phrase().into()).collect(), word)
}

pub fn control(plan: &mut Plan) {
    let tools =
        plan.review.items().filter(|it| it.kind == ItemKind::Tool && !plan.is_watched(tool_of(it)));
    let risky =
        tools.map(|item| (item, kept(plan, item).filter(|it| it.needs_control()).collect()));
    let mut risky: Vec<(&Item, Vec<PowerKind>)> =
        risky.filter(|it: &(_, Vec<_>)| !it.1.is_empty()).collect();
    risky.sort_by_key(|(_, kinds)| kinds[0]);
    // A list may be cut, and a tool that runs anything must be named.
    for group in risky.chunk_by(|a, b| a.1[0].runs_anything() == b.1[0].runs_anything()) {
        let tools = names(group.iter().map(|it| &it.0.name));
        let kinds = can(group.iter().flat_map(|it| it.1.clone()), "or");
        plan.tell(
            ApproveTool,
            &format!("Have a person approve each call to {tools}, which can {kinds}"),
            &[],
        );
        for (item, kinds) in group {
            let reason = format!("It can {}.", can(kinds.clone(), "and"));
            plan.add(ApproveTool, Some(item.server), &item.name, &reason, Vec::new());
        }
    }
}

pub fn remaining(plan: &Plan) -> Vec<String> {
    let mut unasked: BTreeMap<PowerKind, usize> = BTreeMap::new();
    let mut approved = BTreeSet::new();
    for item in plan.tools().filter(|it| !plan.has(DenyTool, tool_of(it))) {
        if plan.is_watched(tool_of(item)) {
            approved.extend(kept(plan, item));
        } else {
            kept(plan, item).for_each(|kind| *unasked.entry(kind).or_default() += 1);
        }
    }
    let with_count = |(kind, count): (PowerKind, usize)| {
        format!("{} ({count} tool{})", kind.phrase(), if count == 1 { "" } else { "s" })
    };
    let mut sentences = Vec::new();
    if !unasked.is_empty() {
        sentences.push(format!(
            "Without asking, it can still {}.",
            joined(unasked.into_iter().map(with_count).collect(), "and")
        ));
    }
    if !approved.is_empty() {
        sentences.push(format!(
            "A call that is approved can still {}: approval is only as good as its reading.",
            can(approved, "or")
        ));
    }
    sentences
}
