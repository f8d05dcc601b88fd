//! Input in a shell command.

use super::Sink;
use super::flows::Judgement;
use super::options::{Before, as_option};
use super::programs::ends_options;
use super::scripts::open_quote;
use crate::eval::domain::{Chars, INPUT_MARKER, Input, Known, Link, Occurrence, Traits, Value};
use crate::eval::machine::Machine;
use crate::facts::{Hazard, Text};

const SEPARATORS: Chars = Chars::of(";|&$`\n");

impl Machine<'_> {
    pub fn judge_shell(&mut self, command: &Value, sink: &Sink, doubt: Option<&str>) {
        for (place, known) in self.places(command) {
            let judgement = in_shell(&place, &known);
            let is_safe = judgement.cleared.is_some() || known.has(Traits::CONSTANT);
            let whole = place.is_last && starts_command(&place.before);
            self.add_flow(
                Hazard::Shell,
                sink,
                &place,
                &known,
                Judgement { whole, doubt: doubt.map(str::to_owned), ..judgement },
            );
            if is_safe && self.judge_inner_script(&place, &known, sink) {
                continue;
            }
            if is_safe && place.before.trim_matches([' ', '"', '\'']).is_empty() {
                self.judge_first_word(&place, &known, sink);
            }
            // Quoted or not, a whole word can still be an option.
            let before = place.before.trim_end_matches(['"', '\'']);
            let this_command = before.rsplit([';', '|', '&', '\n']).next().unwrap_or_default();
            if is_safe && before.ends_with(' ') {
                let words: Vec<_> = this_command.split_whitespace().map(str::to_owned).collect();
                self.judge_word(&words, &place, &known, sink);
            }
        }
        self.judge_upstream(command, Hazard::Shell, sink);
    }

    /// Judges input that starts a word after these, as their program reads it.
    pub(super) fn judge_word(
        &mut self,
        words: &[String],
        place: &Occurrence,
        known: &Known,
        sink: &Sink,
    ) {
        let Some((program, arguments)) = words.split_first() else { return };
        let before = match arguments.last() {
            _ if arguments.iter().any(|word| ends_options(word)) => Before::NoOptions,
            Some(word) if word.starts_with('-') => Before::Option(arguments),
            _ => Before::Other,
        };
        if let Some(judgement) = as_option(program, before, place, known) {
            self.add_flow(Hazard::Option, sink, place, known, judgement);
        }
        let word = Input { known: known.clone(), ..Input::clone(&place.input) };
        self.judge_destination(program, arguments, &word.into(), sink);
    }

    /// Quoting does not stop the first word from choosing the program.
    fn judge_first_word(&mut self, place: &Occurrence, known: &Known, sink: &Sink) {
        let mut nodes =
            std::iter::successors(Some(&place.input.node), |node| Some(&node.parent.as_ref()?.0));
        let mut known = known.clone();
        if let Some(node) = nodes.find(|node| node.link() == Some(Link::Element)) {
            let each = Input { node: node.clone(), ..Input::clone(&place.input) };
            let first = self.derive(&each, Link::First, "");
            known = known.and(&self.known(&first));
        }
        let judgement = Judgement { whole: place.is_last, ..Judgement::default() };
        self.add_flow(Hazard::Program, sink, place, &known, judgement);
    }
}

fn starts_command(before: &str) -> bool {
    let before = before.trim_end();
    before.is_empty()
        || before.ends_with("&&")
        || before.ends_with(';') && open_quote(before, "'\"", '\'').is_none()
}

fn in_shell(place: &Occurrence, known: &Known) -> Judgement {
    let is_quoted = known.has(Traits::SHELL_QUOTED);
    let harmless = known.absent.union(known.escaped);
    let escapes_hold = known.escaped.is_empty() || harmless.has('\\');
    let is_unsure = place.before.contains([Text::HOLE, INPUT_MARKER]);
    match open_quote(&place.before, "'\"", '\'') {
        None if is_quoted => Judgement::safe("it is quoted for the shell"),
        None if harmless.covers(SEPARATORS) && escapes_hold => {
            Judgement::safe("it cannot hold the characters that a shell acts on")
        }
        Some('\'')
            if known.absent.union(known.doubled).has('\'')
                || known.has(Traits::SHELL_SINGLE_ESCAPED) =>
        {
            Judgement::safe("it cannot leave its single quotes")
        }
        Some('"') if harmless.covers(Chars::of("\"$`")) && escapes_hold => {
            Judgement::safe("it cannot leave its double quotes or start a substitution")
        }
        Some(_) if known.absent.covers(SEPARATORS) => {
            Judgement::safe("it cannot hold the characters that a shell acts on")
        }
        Some(_) if is_quoted && is_unsure => Judgement::safe("it is quoted for the shell"),
        Some(_) if is_quoted => Judgement::weak("quoting has no effect inside other quotes"),
        _ if known.has(Traits::LITERAL) => {
            Judgement::weak("JSON quoting leaves command substitution active")
        }
        Some('"') if known.escaped.has('"') => {
            Judgement::weak("escaping `\"` leaves command substitution active")
        }
        _ if !harmless.intersection(SEPARATORS).is_empty() => {
            Judgement::weak("it leaves some of the characters that a shell acts on")
        }
        _ => Judgement::default(),
    }
}
