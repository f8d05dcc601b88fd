//! What a server can do under one launch, and what another launch takes from that.

use std::collections::{BTreeMap, BTreeSet};

use super::candidates::Promise;
use crate::catalogue;
use crate::facts::{Analysis, Item, ItemKind, Verdict};
use crate::finding::Finding;
use crate::gap::Weight;
use crate::powers::{self, Basis, Power, PowerKind, telemetry};
use crate::severity::Severity;
use crate::source::Span;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Risk {
    /// Every finding of a rule in one tool, or in none.
    Finding {
        rule: &'static str,
        tool: Option<String>,
    },
    Power {
        tool: String,
        kind: PowerKind,
    },
}

impl Risk {
    fn tool(&self) -> Option<&String> {
        match self {
            Self::Finding { tool, .. } => tool.as_ref(),
            Self::Power { tool, .. } => Some(tool),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gain {
    /// The tools that are gone.
    pub removed: Vec<String>,
    pub closed: BTreeSet<Risk>,
    /// The risky tools that remain and have a further check, with its place.
    pub narrowed: Vec<(String, Span)>,
    pub stops_telemetry: bool,
    /// It does some good, and leaves most of what is harmless.
    pub is_useful: bool,
}

#[derive(Default)]
pub struct Standing {
    tools: BTreeMap<String, Tool>,
    risks: BTreeSet<Risk>,
    /// The worst severity of each rule's findings.
    worst: BTreeMap<&'static str, Severity>,
    /// How much went unread. What is missing for that reason was not turned off.
    blind_spots: usize,
    sends_telemetry: bool,
    /// Those of the handlers that were traced under this launch. One handler may miss an exit in
    /// costly code that they share, so none of these is a switch's doing.
    exits: BTreeSet<Span>,
}

#[derive(Default)]
struct Tool {
    /// The calls by which it acts.
    deeds: BTreeSet<Span>,
    exits: BTreeSet<Span>,
    /// The options that its calls turn on, such as that of a read-only connection.
    flags: BTreeSet<String>,
    guarded_flows: usize,
    losses: usize,
    is_risky: bool,
    /// Some power of it is only declared, and so stays whatever its code does.
    declares: Vec<PowerKind>,
}

impl Tool {
    fn add(&mut self, item: &Item, powers: &[Power]) {
        let effects = item.effects.iter().filter(|it| !it.kind.is_output()).map(|it| it.span);
        self.deeds.extend(effects.chain(item.calls.iter().map(|it| it.span)));
        self.exits.extend(&item.coverage.exits);
        self.guarded_flows +=
            item.flows.iter().filter(|it| matches!(it.verdict, Verdict::Guarded(_))).count();
        let options = item.effects.iter().flat_map(|it| &it.options);
        self.flags.extend(options.filter(|it| it.1 == "true").map(|it| it.0.clone()));
        self.losses += item.losses.len();
        self.is_risky |= powers.iter().any(|it| it.kind.needs_control());
        self.declares
            .extend(powers.iter().filter(|it| it.basis == Basis::Declared).map(|it| it.kind));
    }

    /// Whether the later run shows a reason for a risk to be gone, and did not merely see less.
    fn is_curbed(&self, before: &Self) -> bool {
        self.losses <= before.losses
            && (self.guarded_flows > before.guarded_flows
                || !self.exits.is_subset(&before.exits)
                || !self.flags.is_subset(&before.flags)
                || !before.deeds.is_subset(&self.deeds))
    }
}

impl Standing {
    pub fn of(analysis: &Analysis, index: usize, findings: &[Finding]) -> Self {
        let server = &analysis.servers[index];
        let mut standing =
            Self { sends_telemetry: !telemetry::recipients(server).is_empty(), ..Self::default() };
        for (item, powers) in server.items.iter().zip(powers::of_server(server)) {
            standing.blind_spots += item.losses.iter().filter(|it| it.blocking).count()
                + usize::from(item.handler.is_none());
            if analysis.sight.traced.contains(&item.key()) {
                standing.exits.extend(&item.coverage.exits);
            }
            if item.kind == ItemKind::Tool {
                standing.tools.entry(item.name.clone()).or_default().add(item, &powers);
                let risky = powers.iter().map(|it| it.kind).filter(|kind| kind.needs_control());
                standing
                    .risks
                    .extend(risky.map(|kind| Risk::Power { tool: item.name.clone(), kind }));
            }
        }
        standing.blind_spots +=
            analysis.gaps.iter().filter(|gap| gap.weight != Weight::Remark).count();
        let is_advice = |rule| catalogue::rule(rule).is_some_and(|rule| rule.advice);
        let counts = |it: &&Finding| {
            it.server == Some(index) && it.severity >= Severity::Medium && !is_advice(it.rule)
        };
        for Finding { rule, tools, severity, .. } in findings.iter().filter(counts) {
            let tools = tools.iter().cloned().map(Some).chain(tools.is_empty().then_some(None));
            standing.risks.extend(tools.map(|tool| Risk::Finding { rule, tool }));
            let worst = standing.worst.entry(rule).or_insert(*severity);
            *worst = (*worst).max(*severity);
        }
        standing
    }

    pub(super) fn has_risk_in(&self, tool: &str) -> bool {
        self.risks.iter().any(|risk| risk.tool().is_some_and(|it| it == tool))
    }

    pub(super) fn gain(&self, after: &Self, promise: Promise) -> Gain {
        let means_to_restrict = promise == Promise::Restricts;
        let is_worse = |(rule, severity): (&&str, &Severity)| {
            *severity >= Severity::High
                && self.worst.get(rule).is_none_or(|before| before < severity)
        };
        if after.tools.is_empty()
            || after.blind_spots > self.blind_spots
            || after.worst.iter().any(is_worse)
        {
            return Gain::default();
        }
        let stops_telemetry = self.sends_telemetry && !after.sends_telemetry;
        if promise == Promise::Telemetry {
            return Gain { stops_telemetry, ..Gain::default() };
        }
        let removed: Vec<String> =
            self.tools.keys().filter(|it| !after.tools.contains_key(*it)).cloned().collect();
        let mut closed: BTreeSet<Risk> = self.risks.difference(&after.risks).cloned().collect();
        closed.retain(|risk| {
            let both = risk.tool().and_then(|name| self.tools.get(name).zip(after.tools.get(name)));
            both.is_none_or(|(before, now)| now.is_curbed(before))
        });
        let mut narrowed = Vec::new();
        for (name, now) in &after.tools {
            let Some(before) = self.tools.get(name).filter(|it| it.is_risky) else { continue };
            let check = now.exits.difference(&before.exits).find(|it| !self.exits.contains(it));
            let check = check.filter(|_| means_to_restrict);
            narrowed.extend(check.filter(|_| now.is_risky).map(|span| (name.clone(), *span)));
            // A power that is still declared is gone all the same if nothing is left of its deeds.
            let is_routine = |deed| {
                self.tools.len() > 1 && after.tools.values().all(|it| it.deeds.contains(deed))
            };
            if check.is_some()
                && now.deeds.len() < before.deeds.len()
                && now.deeds.iter().all(is_routine)
            {
                closed.extend(
                    now.declares.iter().map(|&kind| Risk::Power { tool: name.clone(), kind }),
                );
            }
        }
        // Every tool passes the check by which a switch turns some of them off.
        narrowed.retain(|_| closed.is_empty());
        let is_harmless = |name: &&String| !self.has_risk_in(name);
        let harmless = self.tools.keys().filter(is_harmless).count();
        let lost = removed.iter().filter(is_harmless).count();
        let is_aimed = means_to_restrict || lost * 2 < removed.len().max(1);
        let does_good = !closed.is_empty() || !narrowed.is_empty();
        let is_useful = does_good && is_aimed && lost * 2 <= harmless;
        Gain { removed, closed, narrowed, stops_telemetry, is_useful }
    }
}
