//! Judges an evaluation with further packages against the best one without them.

use std::collections::{BTreeMap, BTreeSet};

use super::leads::{self, Lead};
use crate::facts::{Analysis, Item, ItemKind, Text, Verdict};
use crate::gap::Weight;
use crate::link::Program;
use crate::load::dependencies::{Purpose, Route};
use crate::models::ExtraModels;
use crate::source::Span;

/// What reading the takers of input may add to one evaluation.
const FURTHER_STEPS: u64 = 6_000_000;

#[derive(Default)]
pub struct Attempt {
    pub analysis: Analysis,
    pub routes: Vec<Route>,
    pub leads: Vec<Lead>,
    /// The packages in which something was not followed.
    pub troubled: BTreeSet<usize>,
    /// The tools that this may bear on, in the packages that were read for their input.
    pub troubled_tools: BTreeSet<String>,
    /// The packages in which input reaches a sink, or from which it is handed to a further one.
    pub fruitful: BTreeSet<usize>,
    /// The packages of which some code was run.
    pub entered: BTreeSet<usize>,
    /// How many gaps and losses block, outside the packages that were read for their input.
    pub own_blocks: usize,
}

impl Attempt {
    pub fn of(program: &Program, analysis: Analysis, models: &ExtraModels) -> Self {
        let dependencies = &program.target.dependencies;
        let mut attempt = Self {
            routes: dependencies.routes.clone(),
            leads: leads::of(program, &analysis, models),
            entered: analysis.loaded.iter().filter_map(|it| program.dependency_of(*it)).collect(),
            ..Self::default()
        };
        let mut note = |path: &str, blocks: bool, tools: &[&String]| match dependencies
            .route_to(path)
            .filter(|it| it.purpose == Purpose::Input)
        {
            Some(route) => {
                attempt.troubled.insert(route.package);
                attempt.troubled_tools.extend(tools.iter().map(|it| (*it).clone()));
            }
            None => attempt.own_blocks += usize::from(blocks),
        };
        let all = Vec::from_iter(items(&analysis).map(|item| &item.name));
        let unread = crate::unread::in_loaded_code(program, &analysis);
        let gaps = analysis
            .gaps
            .iter()
            .chain(unread.iter().filter(|it| dependencies.holding(&it.path).is_some()));
        for gap in gaps.filter(|gap| gap.weight != Weight::Remark) {
            note(&gap.path, gap.weight == Weight::Blocking, &all);
        }
        for item in items(&analysis) {
            for loss in &item.losses {
                let path = program.sources.get(loss.span.file).map_or("", |file| &file.path);
                note(path, loss.blocking, &[&item.name]);
            }
        }
        let sinks = items(&analysis).flat_map(|item| &item.flows).map(|flow| flow.sink.file);
        let onward = (attempt.leads.iter())
            .filter(|it| {
                it.purpose == Purpose::Input && it.import.is_declared(&program.target.view())
            })
            .map(|lead| lead.import.file);
        attempt.fruitful = sinks.chain(onward).filter_map(|it| program.dependency_of(it)).collect();
        Self { analysis, ..attempt }
    }

    /// Past these the next attempt has failed. A run gets only a part of what is left, so there are spare ones.
    pub fn most_steps_after(&self, purpose: Purpose) -> u64 {
        match purpose {
            Purpose::Tools => u64::MAX,
            Purpose::Input => self.analysis.steps + FURTHER_STEPS + FURTHER_STEPS / 2,
        }
    }

    /// The packages that this attempt added, and that the review is better without.
    pub fn failures(&self, best: &Self, purpose: Purpose) -> BTreeSet<usize> {
        let added = self.routes.iter().filter(|it| !best.routes.contains(it));
        let added: BTreeSet<usize> = added.map(|route| route.package).collect();
        if purpose == Purpose::Tools {
            return if self.keeps_tools(best) { BTreeSet::new() } else { added };
        }
        let troubled = &added & &self.troubled;
        let barren = &(&troubled | &(&added - &self.entered)) - &self.fruitful;
        let is_worse = !self.keeps_tools(best)
            || !self.keeps_sinks(best)
            || self.own_blocks > best.own_blocks.max(blocks(&best.analysis))
            || self.analysis.steps > best.analysis.steps + FURTHER_STEPS;
        match (is_worse, barren.is_empty(), troubled.is_empty()) {
            (false, ..) | (_, false, _) => barren,
            (true, true, false) => troubled,
            (true, true, true) => added,
        }
    }

    pub fn shows_more(&self, best: &Self, purpose: Purpose) -> bool {
        let seen = |analysis: &Analysis| {
            let named = || items(analysis).filter(|it| !it.name.contains(Text::HOLE));
            let wanting = analysis.gaps.iter().filter(|gap| gap.library.is_some()).count();
            let handled = named().filter(|item| item.handler.is_some()).count();
            let is_explained = !analysis.servers.is_empty();
            (named().count(), handled, is_explained, std::cmp::Reverse(wanting))
        };
        purpose == Purpose::Input || seen(&self.analysis) > seen(&best.analysis)
    }

    fn keeps_tools(&self, best: &Self) -> bool {
        let now: BTreeSet<_> = named_tools(&self.analysis).map(|item| &item.name).collect();
        named_tools(&best.analysis).all(|item| now.contains(&item.name))
    }

    /// Whether each handler still comes to its sinks, and each flaw that was certain is still seen.
    fn keeps_sinks(&self, best: &Self) -> bool {
        let mut now: BTreeMap<&str, (BTreeSet<Span>, BTreeSet<Span>)> = BTreeMap::new();
        for item in items(&self.analysis) {
            let (sinks, flows) = now.entry(&item.name).or_default();
            sinks.extend(&item.coverage.sinks);
            flows.extend(item.flows.iter().map(|flow| flow.sink));
        }
        items(&best.analysis).all(|item| {
            let mut open = item.flows.iter().filter(|it| matches!(it.verdict, Verdict::Open));
            now.get(&*item.name).is_some_and(|(sinks, flows)| {
                item.coverage.sinks.is_subset(sinks) && open.all(|it| flows.contains(&it.sink))
            })
        })
    }
}

pub fn items(analysis: &Analysis) -> impl Iterator<Item = &Item> {
    analysis.servers.iter().flat_map(|server| &server.items)
}

pub fn named_tools(analysis: &Analysis) -> impl Iterator<Item = &Item> {
    items(analysis).filter(|item| item.kind == ItemKind::Tool && !item.name.contains(Text::HOLE))
}

/// How many of its gaps and losses make a review incomplete.
pub fn blocks(analysis: &Analysis) -> usize {
    let losses = items(analysis).flat_map(|item| &item.losses).filter(|loss| loss.blocking);
    analysis.gaps.iter().filter(|gap| gap.weight == Weight::Blocking).count() + losses.count()
}
