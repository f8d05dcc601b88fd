//! What a tool's name, description and annotations say that it does.

use std::collections::BTreeSet;

use super::PowerKind;
use super::services::Deeds;
use super::vocabulary::{VOCABULARY, Wording};
use crate::facts::{EffectKind, Hazard, Item, Param};
use crate::load::has_word;

#[derive(Default)]
pub struct Said {
    pub powers: BTreeSet<PowerKind>,
    /// It promises to change nothing.
    pub is_read_only: bool,
    /// The same, or in words.
    pub promises_reading: bool,
}

impl Said {
    pub fn only_reads(&self) -> bool {
        self.is_read_only || !self.powers.is_empty() && self.writes().next().is_none()
    }

    pub fn writes(&self) -> impl Iterator<Item = PowerKind> {
        self.powers.iter().copied().filter(|kind| kind.needs_control())
    }
}

pub fn has_parameter(item: &Item, names: &str) -> bool {
    let is_free =
        |param: &&Param| param.choices.is_empty() && param.type_name.as_deref() != Some("boolean");
    item.all_params().into_iter().filter(is_free).any(|param| Wording::of(&param.name).has(names))
}

pub fn opens_files(item: &Item) -> bool {
    item.flows.iter().any(|flow| flow.hazard == Hazard::Path && flow.whole)
}

pub fn said(item: &Item) -> Said {
    let words = &VOCABULARY.words;
    let description = item.description.as_ref().map_or("", |text| &text.value);
    let (name, sentence) = (Wording::of(&item.name), Wording::of_sentence(description));
    let mut powers = BTreeSet::from_iter(name.verb().and_then(|verb| by_verb(item, &name, verb)));
    powers.extend(name.further_verbs().filter_map(|verb| by_verb(item, &name, verb)));
    // A name may be modest about running things, where the description is not.
    let described = sentence.opening_verb().and_then(|verb| by_verb(item, &sentence, verb));
    let is_unnamed = powers.is_empty();
    powers.extend(described.filter(|kind| is_unnamed || kind.runs_anything()));
    let is_about_data = sentence.has(&words.statements) || sentence.has("database query redis");
    let runs = name.verb().is_some_and(|verb| has_word(&words.runs, verb)) && !is_about_data;
    if (runs || name.has(&words.shells)) && has_parameter(item, &words.commands) {
        powers.insert(PowerKind::RunCommands);
    }
    let is_sum = sentence.has(&words.sums) || name.has(&words.sums);
    if name.has(&words.interpreters)
        && may_have_parameter(item, &words.scripts)
        && !is_sum
        && is_unnamed
    {
        powers.insert(PowerKind::RunCode);
    }
    if is_unnamed {
        powers.extend(by_clause(item, description));
    }
    if name.verb().is_none_or(|verb| has_word(&words.vague_verbs, verb)) {
        powers.extend(by_choices(item));
    }

    let hints = item.annotations;
    let opening = Wording::of(&description.chars().take(200).collect::<String>());
    let is_read_only = hints.read_only == Some(true);
    let promises_reading =
        is_read_only || name.has("read select readonly") || opening.has(&words.reading_only);
    let takes_statement = (name.has(&words.statements) || sentence.has(&words.statements))
        && (name.has("run execute exec") || sentence.has("run execute exec"));
    if takes_statement && !promises_reading && powers.contains(&PowerKind::QueryData) {
        powers.insert(PowerKind::ChangeData);
    }
    if is_sum {
        powers.remove(&PowerKind::ChangeData);
    }
    if is_read_only {
        powers.retain(|kind| kind.runs_anything() || !kind.needs_control());
    } else if !powers.iter().any(|kind| kind.needs_control())
        && (hints.destructive == Some(true) || hints.read_only == Some(false))
        && !name.has(&words.views)
        && !powers.contains(&PowerKind::QueryData)
        && !powers.contains(&PowerKind::ReadFiles)
        && !powers.contains(&PowerKind::FetchUrls)
    {
        powers.insert(PowerKind::ChangeData);
    }
    Said { powers, is_read_only, promises_reading }
}

/// The schema of a tool may not have been worked out.
fn may_have_parameter(item: &Item, names: &str) -> bool {
    let may_take_input =
        !(item.flows.is_empty() && item.handoffs.is_empty() && item.losses.is_empty());
    has_parameter(item, names) || item.params.is_empty() && may_take_input
}

/// A description may say further on that the tool runs things, as in "Debugs by evaluating expressions".
fn by_clause(item: &Item, description: &str) -> Option<PowerKind> {
    Wording::clauses(description).into_iter().find_map(|clause| {
        let mut phrases =
            clause.phrases(clause.opening_verb()?).filter(|it| it.power.runs_anything());
        let takes_it = |names: &String| item.params.is_empty() || has_parameter(item, names);
        phrases.find(|it| it.parameter.as_ref().is_some_and(takes_it)).map(|it| it.power)
    })
}

fn by_verb(item: &Item, words: &Wording, verb: &str) -> Option<PowerKind> {
    let is_remote = item.effects.iter().any(|it| it.kind == EffectKind::Network)
        && !opens_files(item)
        || has_parameter(item, "repo owner bucket project drive");
    let mut phrases = words.phrases(verb).filter(|phrase| !(phrase.local && is_remote));
    let phrase = phrases.find(|it| {
        it.parameter.as_ref().is_none_or(|names| {
            has_parameter(item, names)
                || it.power.runs_anything() && may_have_parameter(item, names)
        })
    });
    phrase.map(|it| it.power).or_else(|| words.power(verb))
}

/// One tool may do several things, with a parameter that says which.
fn by_choices(item: &Item) -> impl Iterator<Item = PowerKind> {
    let selects = |param: &&Param| Wording::of(&param.name).has(&VOCABULARY.words.selectors);
    let choices = item.params.iter().filter(selects).flat_map(|param| &param.choices);
    choices.filter_map(|choice| {
        let words = Wording::of(&choice.value);
        words.power(words.opening_verb()?)
    })
}

/// What it says and tracing can neither show nor rule out.
pub fn beyond_tracing(
    item: &Item,
    said: &Said,
    deeds: &Deeds,
    traced: &[PowerKind],
) -> Vec<PowerKind> {
    use PowerKind::{ChangeData, FetchUrls, QueryData, ReadFiles, WriteFiles};
    let is_seen_whole = item.handler.is_some() && item.losses.is_empty();
    let is_self_contained = is_seen_whole && deeds.is_empty();
    let has = |kinds: &[PowerKind]| kinds.iter().any(|kind| traced.contains(kind));
    let stands = |kind: &PowerKind| match kind {
        _ if is_seen_whole && item.always_fails && deeds.are_only_routine() => false,
        // Evaluation may have missed the deed, so what would be grave is believed.
        _ if *kind <= PowerKind::Send => true,
        _ if is_self_contained => {
            kind.needs_control() && item.annotations.destructive == Some(true)
        }
        // The general word adds nothing to what was traced.
        QueryData => !has(&[ReadFiles, FetchUrls]),
        ChangeData => !has(&[WriteFiles]),
        _ => true,
    };
    said.powers.iter().copied().filter(stands).collect()
}
