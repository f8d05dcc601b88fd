//! `unsafe-switch`: settings whose own names say that they lift a defence.

use super::{Subject, span};
use crate::clients::command::{Command, Runs};
use crate::clients::knowledge::LAUNCHERS;
use crate::clients::word::Word;
use crate::finding::Finding;
use crate::launch::words::{Name, WORDS, truth_of};
use crate::load::has_word;
use crate::review::Remark;
use crate::severity::Severity;

/// A variable, a flag, or an argument that follows no flag.
pub struct Setting<'c> {
    pub name: &'c str,
    pub value: Option<&'c str>,
    pub word: &'c Word,
}

/// A word after a flag may or may not be its value, so the flag is given both with it and alone.
pub fn settings(command: &Command) -> Vec<Setting<'_>> {
    let variables = command.environment.iter().filter(|it| it.1.is_known);
    let mut found = Vec::from_iter(variables.map(|(name, word)| Setting {
        name,
        value: Some(&word.text),
        word,
    }));
    let mut flag = "";
    for (at, word) in command.arguments.iter().enumerate() {
        let owner = std::mem::take(&mut flag);
        match word.text.split_once('=') {
            _ if !word.text.starts_with('-') => {
                found.push(Setting { name: owner, value: Some(&word.text), word })
            }
            Some((name, value)) => found.push(Setting { name, value: Some(value), word }),
            None => {
                flag = &word.text;
                if command.arguments.get(at + 1).is_none_or(|next| truth_of(&next.text).is_none()) {
                    found.push(Setting { name: flag, value: None, word });
                }
            }
        }
    }
    found
}

pub fn check(subject: &Subject) -> Vec<Remark> {
    let is_contained = matches!(subject.entry.command.runs, Runs::Container { .. });
    let settings = settings(&subject.entry.command);
    let unsafe_ones = settings.iter().filter(|it| !it.name.is_empty()).filter_map(|setting| {
        let harm = harm(setting, is_contained)?;
        let shown = setting
            .value
            .map_or(setting.name.to_owned(), |value| format!("{}={value}", setting.name));
        let title = format!("`{}` is started with `{shown}`, which {harm}", subject.name());
        let finding =
            Finding::new("unsafe-switch", Severity::Medium, span(&setting.word.bytes), title);
        Some(Remark::new(finding, &shown, format!("remove `{shown}`")))
    });
    unsafe_ones.collect()
}

/// Only a value that is one of a few known words is ever unsafe, so it can be shown.
fn harm(setting: &Setting, is_contained: bool) -> Option<&'static str> {
    let (name, words) = (Name::of(setting.name), &LAUNCHERS.switches);
    let is_on = setting.value.map_or(Some(true), truth_of);
    let is_negated = name.has(&words.negations);
    let is_in_force = is_on.map(|is_on| is_on != is_negated);
    let allows = name.has(&words.allowlists);
    match setting.value {
        Some(value) if has_word(&words.modes, &value.to_ascii_lowercase()) => {
            Some("lifts its limits")
        }
        Some("*" | "all") if allows => Some("allows everything"),
        Some("0.0.0.0" | "::") if name.has(&words.listeners) && !is_contained => {
            Some("opens it to the network")
        }
        _ if (name.has(&words.defences) || name.has(&words.checks))
            && is_negated
            && is_on == Some(true) =>
        {
            Some("turns a defence off")
        }
        // `CONFIRM_DANGEROUS` guards against what it names.
        _ if name.has(&words.hazards) && !name.has(&WORDS.restricts) => {
            (is_in_force == Some(true)).then_some("is named as unsafe")
        }
        _ if name.has(&words.checks) => {
            (is_in_force == Some(false)).then_some("turns a defence off")
        }
        _ if name.has(&words.permits) && name.has(&words.powers) => {
            (is_in_force == Some(true)).then_some("lets it run code")
        }
        _ => None,
    }
}
