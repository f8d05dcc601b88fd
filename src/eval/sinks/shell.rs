//! Input in a shell command.

use super::{Sink, flows, interpreters, operands};
use crate::eval::domain::{INPUT_MARKER, Input, Known, Link, Occurrence, Traits, Value};
use crate::eval::judge::{
    Before, Judgement, as_option, doubt_about_program, in_shell, starts_command,
};
use crate::eval::rooms::Cx;
use crate::facts::{Hazard, Start};
use crate::models::{self, ends_options, launched_name};
use crate::shell::last_command;

pub fn judge_shell(cx: &mut Cx, command: &Value, sink: &Sink, doubt: Option<&str>) {
    for (place, known) in flows::places(cx, command) {
        let judgement = in_shell(&place, &known);
        let is_safe = judgement.cleared.is_some() || known.has(Traits::CONSTANT);
        let start = if starts_command(&place.before) { Start::Chosen } else { Start::Fixed };
        let whole = place.is_last && start == Start::Chosen;
        let judgement = Judgement { whole, start, doubt: doubt.map(str::to_owned), ..judgement };
        flows::add_flow(cx, Hazard::Shell, sink, &place, &known, judgement);
        if !is_safe || interpreters::judge_inner_script(cx, &place, &known, sink) {
            continue;
        }
        if place.before.trim_matches([' ', '"', '\'']).is_empty() {
            judge_first_word(cx, &place, &known, sink);
        }
        // Quoted or not, a whole word can still be an option.
        let before = place.before.trim_end_matches(['"', '\'']);
        let this_command = before.rsplit([';', '|', '&', '\n']).next().unwrap_or_default();
        if before.ends_with(' ') {
            let words: Vec<_> = this_command.split_whitespace().map(str::to_owned).collect();
            judge_word(cx, &words, &place, &known, sink);
        }
    }
    flows::judge_upstream(cx, command, Hazard::Shell, sink);
}

/// Judges input that starts a word after these, as their program reads it.
pub fn judge_word(cx: &mut Cx, words: &[String], place: &Occurrence, known: &Known, sink: &Sink) {
    let Some((program, arguments)) = reader_of(words) else { return };
    let before = match arguments.last() {
        _ if arguments.iter().any(|word| ends_options(word)) => Before::NoOptions,
        Some(word) if word.starts_with('-') => Before::Option(arguments),
        _ => Before::Other,
    };
    if let Some(judgement) = as_option(program, before, place, known) {
        flows::add_flow(cx, Hazard::Option, sink, place, known, judgement);
    }
    let word = Value::from(Input { known: known.clone(), ..Input::clone(&place.input) });
    // A space inside quotes starts no word, and the shell keeps a redirection to itself.
    let (mut given, _) = last_command(&place.before);
    if given.pop().is_some_and(|start| start.is_empty())
        && let Some((program, arguments)) = reader_of(&given)
        && !arguments.last().is_some_and(|last| last.ends_with(['<', '>']))
    {
        operands::judge_use(cx, program, arguments, &word, sink);
    }
    operands::judge_destination(cx, program, arguments, &word, sink);
}

/// The program that reads the word after these, past a launcher, and its arguments so far.
fn reader_of(words: &[String]) -> Option<(&str, &[String])> {
    let (name, arguments) = words.split_first()?;
    let launched = models::program(name).and_then(|known| known.launched(arguments));
    Some(match launched.and_then(|at| arguments.get(at..)?.split_first()) {
        Some((package, rest)) if !package.contains(INPUT_MARKER) => (launched_name(package), rest),
        _ => (name, arguments),
    })
}

/// Quoting does not stop the first word from choosing the program.
fn judge_first_word(cx: &mut Cx, place: &Occurrence, known: &Known, sink: &Sink) {
    let mut nodes =
        std::iter::successors(Some(&place.input.node), |node| Some(&node.parent.as_ref()?.0));
    let mut known = known.clone();
    if let Some(node) = nodes.find(|node| node.link() == Some(Link::Element)) {
        let each = Input { node: node.clone(), ..Input::clone(&place.input) };
        let first = cx.derive(&each, Link::First, "");
        known = known.and(&cx.known(&first));
    }
    if known.has(Traits::FIRST_WORD_FIXED) {
        known.traits |= Traits::CONSTANT;
    }
    let judgement = Judgement {
        whole: place.is_last,
        doubt: doubt_about_program(&known),
        ..Judgement::default()
    };
    flows::add_flow(cx, Hazard::Program, sink, place, &known, judgement);
}
