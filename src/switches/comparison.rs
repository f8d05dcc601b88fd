//! Compares a server with switches set and without. Only the handlers that can see a difference are
//! traced, and the same ones on both sides.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::Subject;
use super::candidates::{Promise, Switch};
use super::standing::{Gain, Standing};
use crate::eval::{Extent, Trial, Wanted};
use crate::facts::dependence::{ItemKey, Sight};
use crate::facts::{Analysis, Item};
use crate::powers::{self, telemetry};
use crate::rules;

/// Witnesses are asked first if they are at most one handler in this many.
const FEW: usize = 4;

pub struct Comparer<'a> {
    subject: Subject<'a>,
    extent: Extent,
    /// With no switch set and no handler traced.
    start: Outcome,
}

struct Outcome {
    /// Of each server.
    standings: Vec<Standing>,
    sight: Sight,
}

impl Outcome {
    fn of(subject: Subject, analysis: Analysis) -> Self {
        let context = rules::Context { program: subject.evaluation.program, analysis: &analysis };
        let findings = rules::check_servers(&context).findings;
        let standing = |server: &crate::facts::Server| {
            let index = analysis.servers.iter().position(|it| it.span == server.span);
            index.map(|index| Standing::of(&analysis, index, &findings)).unwrap_or_default()
        };
        Self {
            standings: subject.analysis.servers.iter().map(standing).collect(),
            sight: analysis.sight,
        }
    }

    fn gains(&self, after: &Self, promise: Promise) -> Vec<Gain> {
        let pairs = self.standings.iter().zip(&after.standings);
        pairs.map(|(before, after)| before.gain(after, promise)).collect()
    }
}

impl<'a> Comparer<'a> {
    pub fn new(subject: Subject<'a>, extent: Extent) -> Self {
        let start = outcome(subject, extent, &[], Wanted::Only(&BTreeSet::new()));
        Self { subject, extent, start }
    }

    /// Whether a switch does nothing in the few handlers where it would have to.
    pub fn is_idle(&self, switch: &Switch) -> bool {
        let Self { subject, start, .. } = self;
        let handlers = subject.analysis.servers.iter().map(|it| it.items.len()).sum::<usize>();
        if switch.witnesses.is_empty() || switch.witnesses.len() * FEW > handlers {
            return false;
        }
        let analysis = evaluated(*subject, self.extent, &[switch], Wanted::Only(&switch.witnesses));
        if switch.promise != Promise::Telemetry {
            let gains = start.gains(&Outcome::of(*subject, analysis), switch.promise);
            return gains.iter().all(|it| *it == Gain::default());
        }
        analysis.servers.iter().all(|server| {
            let witnesses = server.items.iter().filter(|it| switch.witnesses.contains(&it.key()));
            !telemetry::recipients_of(server, witnesses).is_empty()
        })
    }

    /// The items that have something to lose, or a flow that a setting may open.
    fn at_stake(&self) -> BTreeSet<ItemKey> {
        let servers = self.subject.analysis.servers.iter().zip(&self.start.standings);
        let items = servers.flat_map(|(server, standing)| {
            server.items.iter().filter(move |item| {
                standing.has_risk_in(&item.name)
                    || item.flows.iter().any(|it| it.setting.is_some())
                    || !telemetry::recipients_of(server, [*item]).is_empty()
            })
        });
        items.map(Item::key).collect()
    }

    /// What each set of switches does to each server.
    pub fn gains(&self, sets: &[(Vec<&Switch>, Promise)]) -> Vec<Vec<Gain>> {
        let Self { subject, extent, start } = self;
        let changed = Wanted::Unlike { views: &start.sight.views, among: &self.at_stake() };
        let run = |(switches, _): &(Vec<&Switch>, _)| outcome(*subject, *extent, switches, changed);
        let after: Vec<Outcome> = sets.par_iter().map(run).collect();
        let runs = || after.iter().zip(sets.iter().map(|it| it.1));
        // What looks like a gain may be so by default too, and only a traced handler shows a new check.
        let is_in_doubt = |(after, promise): &(&Outcome, Promise)| {
            let is_gain = |gain: &Gain| *gain != Gain::default();
            !after.sight.traced.is_empty()
                && (*promise == Promise::Restricts
                    || start.gains(after, *promise).iter().any(is_gain))
        };
        let sights: BTreeMap<_, _> =
            runs().filter(is_in_doubt).map(|(it, _)| (it.sight.selection(), &it.sight)).collect();
        let run = |(key, sight)| (key, outcome(*subject, *extent, &[], Wanted::Like(sight)));
        let before: BTreeMap<_, _> = sights.into_par_iter().map(run).collect();
        let gains = |(after, promise): (&Outcome, _)| {
            before.get(&after.sight.selection()).unwrap_or(start).gains(after, promise)
        };
        runs().map(gains).collect()
    }
}

fn outcome(subject: Subject, extent: Extent, switches: &[&Switch], wanted: Wanted) -> Outcome {
    Outcome::of(subject, evaluated(subject, extent, switches, wanted))
}

fn evaluated(subject: Subject, extent: Extent, switches: &[&Switch], wanted: Wanted) -> Analysis {
    let mut launch = subject.launch.cloned().unwrap_or_default();
    switches.iter().for_each(|switch| switch.apply(&mut launch));
    let trial =
        Trial { reported: subject.analysis, wanted, lacks_power: powers::lacks_any, extent };
    subject.evaluation.tried(&launch, subject.open, trial)
}
