//! The server's own switches, where a trial showed what they do.

use super::plan::{Plan, names};
use crate::catalogue::ControlKind;
use crate::prose::{abridged, joined};
use crate::review::{Finding, Review, Trial};

pub fn recommend<'r>(plan: &mut Plan<'r>, deciding: &[&Finding]) {
    for (index, server) in plan.review.servers.iter().enumerate() {
        for trial in
            server.settings.iter().filter_map(|it| it.trial.as_ref()).filter(|it| it.is_recommended)
        {
            let helps = |it: &&&Finding| {
                it.server == Some(index)
                    && (trial.closes(it)
                        || it.tools.iter().any(|tool| trial.closes_in(it, Some(tool))))
            };
            let items = || plan.review.items().filter(|it| it.server == index);
            let curbs_power = !trial.narrows_tools.is_empty()
                || items()
                    .any(|item| item.powers.iter().any(|it| trial.takes_away(&item.name, it.kind)));
            if !curbs_power && !deciding.iter().any(|it| helps(&it)) {
                continue;
            }
            let (setting, effect) =
                (trial.written(), effect(trial, deciding.iter().filter(helps).copied()));
            let verb = if setting.starts_with('-') { "Start it with" } else { "Set" };
            plan.tell(ControlKind::SetOption, &format!("{verb} `{setting}`, which {effect}"), &[]);
            let closed = trial.closes_findings.clone();
            plan.add(
                ControlKind::SetOption,
                Some(index),
                &setting,
                &format!("It {effect}."),
                closed,
            );
            plan.switches.push((index, trial));
        }
    }
}

fn effect<'f>(trial: &Trial, helped: impl Iterator<Item = &'f Finding>) -> String {
    let mut parts = Vec::new();
    if !trial.closes_findings.is_empty() {
        parts.push(format!("closes {}", abridged(trial.closes_findings.clone(), 4)));
    }
    if !trial.removes_tools.is_empty() {
        parts.push(format!("turns off {}", names(&trial.removes_tools)));
    }
    if !trial.disarms_tools.is_empty() {
        parts.push(format!("keeps {} from changing anything", names(&trial.disarms_tools)));
    }
    if let Some(check) = trial.check.as_ref().filter(|_| !trial.narrows_tools.is_empty()) {
        parts.push(format!(
            "adds a check to {} at `{}:{}`",
            names(&trial.narrows_tools),
            check.path,
            check.line
        ));
    }
    if parts.is_empty() {
        let guarded =
            helped.flat_map(|it| it.tools.iter().filter(|tool| trial.closes_in(it, Some(tool))));
        parts.push(format!("restricts {}", names(guarded)));
    }
    joined(parts, "and")
}

pub fn advice(review: &Review) -> impl Iterator<Item = String> {
    let trials =
        review.servers.iter().flat_map(|it| &it.settings).filter_map(|it| it.trial.as_ref());
    trials
        .filter(|it| it.stops_telemetry)
        .map(|it| format!("`{}` stops its telemetry.", it.written()))
}
