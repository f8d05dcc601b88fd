//! Checks that evaluation accounted for every sink and registration in the code that was loaded.
//!
//! It must share nothing with the interpreter, or a fault there would hide itself here. It reads
//! only the IR, the imports and the library rows, and the interpreter's results as a claim.

mod accounts;
mod calls;
mod graph;
mod libraries;
mod members;
mod names;
mod reader;
mod spread;
mod survey;
mod syntax;
#[cfg(test)]
mod tests;
mod wording;

use std::collections::{BTreeMap, BTreeSet};

use crate::budget::Account;
use crate::eval::limits;
use crate::facts::{Analysis, Item};
use crate::gap::{Gap, LIST_TOOLS, Weight};
use crate::lang::Semantics;
use crate::link::Program;
use crate::models::Model;
use crate::source::Span;
use graph::Token;
use survey::{Breadth, Registration, Survey};

const ONLY_NEAR_HANDLERS: &str =
    "it is so large that sinks which evaluation missed were looked for only in what handlers call";

/// Adds a loss or a gap for each site that is unaccounted. `evaluated` holds the registration
/// calls that evaluation came to, and the handlers of tools that were removed again.
/// `libraries` are the large ones in a bundle.
pub fn audit(
    program: &Program,
    lang: &'static Semantics,
    models: &[Model],
    evaluated: &BTreeSet<Span>,
    libraries: &[Span],
    analysis: &mut Analysis,
) {
    let items: Vec<&Item> = analysis.servers.iter().flat_map(|server| &server.items).collect();
    if items.is_empty() {
        return;
    }
    let handlers: BTreeSet<Span> = items.iter().filter_map(|item| item.handler).collect();
    let mut entered = handlers.clone();
    entered.extend(items.iter().flat_map(|item| &item.coverage.functions));

    let mut anchors = entered.clone();
    anchors
        .extend(analysis.servers.iter().map(|server| server.span).chain(evaluated.iter().copied()));
    let mut loaded = analysis.loaded.clone();
    loaded.sort_unstable();
    let outside_libraries = |spans: &BTreeSet<Span>| -> BTreeSet<Span> {
        spans.iter().copied().filter(|it| !libraries.iter().any(|all| all.holds(*it))).collect()
    };
    let (own_entered, own_anchors) = (outside_libraries(&entered), outside_libraries(&anchors));
    let survey = |anchors, breadth| {
        let survey = Survey::of(program, lang, models, &loaded, &handlers, anchors, breadth);
        program.target.budget.spend(Account::Ledger, survey.steps());
        Some(survey).filter(|it| !it.is_cut())
    };
    // Most of a bundle is libraries that start-up loads and no handler calls.
    let bundle =
        loaded.iter().map(|it| &program.sources[*it]).find(|it| it.text.len() > limits::LARGE_FILE);
    let near_handlers = || {
        let path = &bundle?.path;
        let survey = survey(&own_anchors, Breadth::From(&own_entered))?;
        analysis.gaps.push(Gap::new(
            path,
            Weight::Open,
            ONLY_NEAR_HANDLERS,
            "Review the source that it is built from",
        ));
        Some(survey)
    };
    let most = program.target.budget.scaled(limits::LEDGER_BUNDLE_BYTES);
    let breadth = Breadth::Within(bundle.map_or(u64::MAX, |_| most));
    let Some(survey) = survey(&anchors, breadth).or_else(near_handlers) else {
        return analysis.gaps.push(Account::Ledger.gap(""));
    };

    let losses = wording::losses(&survey, accounts::unaccounted(&survey, &items), items.len());
    for (item, losses) in analysis.servers.iter_mut().flat_map(|it| &mut it.items).zip(losses) {
        // What evaluation has said of a place needs no second word.
        let mut said: BTreeSet<Span> = item.losses.iter().map(|loss| loss.span).collect();
        item.losses.extend(losses.into_iter().filter(|loss| said.insert(loss.span)));
    }
    for (span, reason) in missed_registrations(&survey, evaluated, &entered) {
        let gap = Gap::at(program.sources, span, Weight::Open, reason, LIST_TOOLS);
        analysis.gaps.push(gap.hiding_surface());
    }
}

/// What was unaccounted with every setting open still is under a launch, for the tools that remain.
pub fn inherit(open: &Analysis, launched: &mut Analysis) {
    let items = open.servers.iter().flat_map(|server| &server.items);
    let losses: BTreeMap<_, _> = items.map(|it| ((&it.name, it.span), &it.losses)).collect();
    for item in launched.servers.iter_mut().flat_map(|server| &mut server.items) {
        let earlier = losses.get(&(&item.name.clone(), item.span)).map(|it| it.to_vec());
        item.losses.extend(earlier.into_iter().flatten().filter(|it| !it.blocking));
        item.losses.sort();
        item.losses.dedup();
    }
    launched.gaps.extend(open.gaps.iter().filter(|gap| gap.hides_surface).cloned());
    launched.gaps.sort();
    launched.gaps.dedup();
}

fn missed_registrations(
    survey: &Survey,
    evaluated: &BTreeSet<Span>,
    entered: &BTreeSet<Span>,
) -> BTreeSet<(Span, &'static str)> {
    let mut missed = BTreeSet::new();
    for Registration { call, model, functions } in &survey.registrations {
        let call = &survey.calls[*call];
        let owner = &survey.routines[call.owner];
        // A subclass that overrides the method registers wherever it is called.
        let name =
            owner.code.and_then(|code| code.name.as_deref()).filter(|_| owner.class.is_some());
        if name.is_some() && name == call.method.map(|(_, name)| name) {
            continue;
        }
        if !evaluated.contains(&call.span) {
            let reason = "this registration was not reached, so what it adds was not reviewed";
            missed.insert((call.span, reason));
        } else if model.register.as_ref().is_some_and(|register| register.factory.is_none()) {
            let reason = "this function may be registered as a handler, and was not reviewed";
            let given = survey.graph.tokens(*functions).iter().filter_map(|token| match token {
                Token::Function(id) | Token::Bound(id) => Some(&survey.routines[*id]),
                _ => None,
            });
            // Where types are enforced, a function of another type is there only by the graph's blur.
            let least = if survey.lang.enforces_types { model.takes.len() } else { 0 };
            let is_known = |span| entered.contains(span) || evaluated.contains(span);
            let unreviewed = given.filter(|it| it.params.len() >= least && !is_known(&it.span));
            missed.extend(unreviewed.map(|routine| (routine.span, reason)));
        }
    }
    missed
}
