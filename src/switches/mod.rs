//! Finds out what a server's own switches do, by evaluating it again with each of them set.

mod candidates;
mod comparison;
mod standing;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use rayon::prelude::*;

use crate::eval::{Evaluation, Extent};
use crate::facts::Analysis;
use crate::finding::Finding;
use crate::launch::Launch;
use candidates::Promise;
pub use candidates::Switch;
use comparison::Comparer;
pub use standing::{Gain, Risk};

/// What all the trials of one review may cost together, in the evaluator's steps.
const STEPS: u64 = 36_000_000;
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
    /// What the budget had left for evaluation when stages began to run side by side.
    pub steps_left: u64,
}

pub fn try_all(subject: Subject) -> Trials {
    let mut switches = candidates::among(subject.analysis, subject.findings, subject.launch);
    // One run is kept for the launch that they are compared with.
    let cost = subject.open.steps.max(subject.analysis.steps).max(1);
    let affordable = |steps: u64| (steps / cost).saturating_sub(1) as usize;
    let likely = switches.partition_point(|switch| switch.promise < Promise::Removes);
    switches.truncate(likely.max(affordable(STEPS_WITH_LONG_SHOTS).min(MOST_TRIALS)));
    // The cost is only an estimate, and trials that use up the budget would leave a gap that blocks.
    let steps = STEPS.min(subject.steps_left / 4 * 3);
    let untried = switches.split_off(switches.len().min(affordable(steps)).min(MOST_TRIALS));
    let untried = untried.into_iter().map(|switch| switch.name).collect();
    if switches.is_empty() {
        return Trials { tried: Vec::new(), untried };
    }
    // Runs are compared with each other, so all go equally far.
    let is_whole = switches.iter().any(Switch::may_change_listeners);
    let comparer = Comparer::new(subject, if is_whole { Extent::Whole } else { Extent::Handlers });
    let hopeful: Vec<&Switch> = switches.par_iter().filter(|it| !comparer.is_idle(it)).collect();
    let gains = comparer.gains(&Vec::from_iter(hopeful.iter().map(|it| (vec![*it], it.promise))));
    let gain_of = |switch: &Switch, server: usize| {
        let at = hopeful.iter().position(|it| it.name == switch.name);
        at.map(|at| gains[at][server].clone()).unwrap_or_default()
    };
    let mut tried = Vec::new();
    for (index, server) in subject.analysis.servers.iter().enumerate() {
        let is_read = |switch: &Switch| server.settings.iter().any(|it| it.name == switch.name);
        let own = switches.iter().filter(|switch| is_read(switch));
        let trial = |switch: &Switch| Trial {
            server: index,
            switch: switch.clone(),
            gain: gain_of(switch, index),
            is_recommended: false,
        };
        let mut trials: Vec<Trial> = own.map(trial).collect();
        for chosen in fewest(&trials, |switches| {
            comparer.gains(&[(switches.to_vec(), Promise::Restricts)])[0][index].clone()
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
