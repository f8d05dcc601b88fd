//! Finds out what a server's own switches do, by evaluating it again with each of them set.

mod candidates;
mod standing;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use rayon::prelude::*;

use crate::eval::{Evaluation, Extent};
use crate::facts::Analysis;
use crate::finding::Finding;
use crate::launch::Launch;
use crate::rules;
use candidates::Promise;
pub use candidates::Switch;
use standing::Standing;
pub use standing::{Gain, Risk};

/// What all the trials of one review may cost together, in the evaluator's steps.
const STEPS: u64 = 16_000_000;
/// The same, up to and including a trial that is unlikely to matter.
const STEPS_WITH_LONG_SHOTS: u64 = 1_000_000;
const MOST_TRIALS: usize = 6;

#[derive(Debug, Default)]
pub struct Trials {
    pub tried: Vec<Trial>,
    /// Those that looked worth trying, and were past the limits.
    pub untried: Vec<String>,
}

/// What one switch does to one server.
#[derive(Debug)]
pub struct Trial {
    pub server: usize,
    pub switch: Switch,
    pub gain: Gain,
    /// It is one of the fewest that together do the most good, and leave the server useful.
    pub is_recommended: bool,
}

/// The server under review.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub evaluation: Evaluation<'a>,
    pub open: &'a Analysis,
    /// As it is reported: `open`, or what `launch` makes of it.
    pub analysis: &'a Analysis,
    pub launch: Option<&'a Launch>,
    pub findings: &'a [Finding],
}

impl Subject<'_> {
    /// For each server, what it can do with these switches set.
    fn standings(self, switches: &[&Switch], extent: Extent) -> Vec<Standing> {
        let mut launch = self.launch.cloned().unwrap_or_default();
        switches.iter().for_each(|switch| switch.apply(&mut launch));
        self.standings_in(&self.evaluation.launched(&launch, self.open, extent))
    }

    fn standings_in(self, analysis: &Analysis) -> Vec<Standing> {
        let context = rules::Context { program: self.evaluation.program, analysis };
        let findings = rules::check_servers(&context).findings;
        let standing = |server: &crate::facts::Server| {
            let index = analysis.servers.iter().position(|it| it.span == server.span);
            index.map(|index| Standing::of(analysis, index, &findings)).unwrap_or_default()
        };
        self.analysis.servers.iter().map(standing).collect()
    }
}

pub fn try_all(subject: Subject) -> Trials {
    let mut switches = candidates::among(subject.analysis, subject.findings, subject.launch);
    // One run is kept for the launch that they are compared with.
    let affordable = |steps: u64| (steps / subject.open.steps.max(1)).saturating_sub(1) as usize;
    let likely = switches.partition_point(|switch| switch.promise < Promise::Removes);
    switches.truncate(likely.max(affordable(STEPS_WITH_LONG_SHOTS).min(MOST_TRIALS)));
    let untried = switches.split_off(switches.len().min(affordable(STEPS)).min(MOST_TRIALS));
    let untried = untried.into_iter().map(|switch| switch.name).collect();
    if switches.is_empty() {
        return Trials { tried: Vec::new(), untried };
    }
    // Runs are compared with each other, so all go equally far.
    let is_whole = subject.launch.is_some() || switches.iter().any(Switch::may_change_listeners);
    let extent = if is_whole { Extent::Whole } else { Extent::Handlers };
    let (before, after): (_, Vec<_>) = rayon::join(
        || match subject.launch {
            Some(_) => subject.standings_in(subject.analysis),
            None => subject.standings(&[], extent),
        },
        || switches.par_iter().map(|switch| subject.standings(&[switch], extent)).collect(),
    );
    let mut tried = Vec::new();
    for (index, server) in subject.analysis.servers.iter().enumerate() {
        let is_read = |switch: &Switch| server.settings.iter().any(|it| it.name == switch.name);
        let own = switches.iter().zip(&after).filter(|(switch, _)| is_read(switch));
        let trial = |(switch, after): (&Switch, &Vec<Standing>)| Trial {
            server: index,
            switch: switch.clone(),
            gain: before[index].gain(&after[index], switch.promise),
            is_recommended: false,
        };
        let mut trials: Vec<Trial> = own.map(trial).collect();
        for chosen in fewest(&trials, |switches| {
            before[index].gain(&subject.standings(switches, extent)[index], Promise::Restricts)
        }) {
            trials[chosen].is_recommended = true;
        }
        tried.extend(trials);
    }
    Trials { tried, untried }
}

/// Takes the best that is left for as long as it adds something. One switch can override another,
/// so each further one counts only once they have been evaluated together.
fn fewest(trials: &[Trial], together: impl Fn(&[&Switch]) -> Gain) -> Vec<usize> {
    const MOST_SWITCHES: usize = 3;
    let mut left: Vec<usize> = (0..trials.len()).filter(|it| trials[*it].gain.is_useful).collect();
    let (mut chosen, mut closed) = (Vec::new(), BTreeSet::new());
    for _ in 0..MOST_SWITCHES {
        let news = |at: &usize| trials[*at].gain.closed.difference(&closed).count();
        let best = left.iter().copied().max_by_key(|at| (news(at), Reverse(*at)));
        let Some(best) = best.filter(|it| news(it) > 0 || chosen.is_empty()) else { break };
        left.retain(|it| *it != best);
        let claimed: BTreeSet<_> = closed.union(&trials[best].gain.closed).cloned().collect();
        let holds = || {
            let switches: Vec<_> =
                chosen.iter().chain([&best]).map(|at| &trials[*at].switch).collect();
            let gain = together(&switches);
            gain.is_useful && gain.closed.is_superset(&claimed)
        };
        if chosen.is_empty() || holds() {
            chosen.push(best);
            closed = claimed;
        }
    }
    chosen
}
