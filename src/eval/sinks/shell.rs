//! Input in a shell command.

use super::Sink;
use super::flows::Judgement;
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
            let whole = place.is_last
                && place.before.rsplit("&&").next().unwrap_or_default().trim().is_empty();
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
            let words: Vec<&str> = this_command.split_whitespace().collect();
            if is_safe
                && before.ends_with(' ')
                && let Some(program) = words.first()
            {
                let after_option =
                    words.last().filter(|word| word.starts_with('-')).map(|word| (*word, false));
                let judgement = super::argv::as_option(
                    program,
                    words.iter().any(|word| super::argv::ends_options(word)),
                    after_option,
                    &known,
                );
                judgement.into_iter().for_each(|judgement| {
                    self.add_flow(Hazard::Option, sink, &place, &known, judgement)
                });
            }
        }
        self.judge_upstream(command, Hazard::Shell, sink);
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
