//! Input in a process's argument list, where no shell reads it.

use std::rc::Rc;

use super::Sink;
use super::flows::Judgement;
use super::options::{Before, as_option};
use super::programs::{Program, ends_options, program, program_name};
use crate::eval::builtins::Call;
use crate::eval::domain::{Element, Input, Known, Link, Presence, Traits, Value};
use crate::eval::library::{Clears, Family, Model, SinkKind};
use crate::eval::machine::Machine;
use crate::facts::{EffectKind, Hazard, Origin, Text};
use crate::ir::Name;

/// A word that only some paths add has passed the checks of those paths.
fn with_its_checks(word: Element) -> Element {
    if !word.when.concerns_inputs() {
        return word;
    }
    let checked =
        &mut |it: &Rc<Input>| it.knowing(&word.when.of(&it.node).unwrap_or_default()).into();
    word.holding(word.value.map_inputs(checked))
}

fn is_from_file(word: &Value) -> bool {
    word.origins().iter().any(|origin| matches!(origin, Origin::File(_)))
}

impl Machine<'_> {
    /// Returns the command line as text.
    pub(super) fn run_process(
        &mut self,
        kind: SinkKind,
        subject: &Value,
        shell: &Value,
        model: &Model,
        call: &Call,
        sink: &Sink,
    ) -> Value {
        let rest = self.select(model.rest.as_ref(), call).unwrap_or_default();
        let environment = self.select(model.env.as_ref(), call).unwrap_or_default();
        let uses_shell = self.split(shell, call.span);
        if model.template && self.is_list(subject) {
            let line = self.run_template(subject, uses_shell.yes.is_some(), call, sink);
            self.judge_environment(&environment, &[Element::sure(line.clone())], true, sink);
            return line;
        }
        let lines = subject.map(|subject| {
            rest.map(|rest| {
                let is_list = self.is(Family::Python) && model.rest.is_none() && uses_shell.yes.is_none();
                let argv = self.command_words(subject, rest, model, is_list);
                let in_shell = kind == SinkKind::Shell || uses_shell.yes.is_some();
                self.judge_environment(&environment, &argv, in_shell, sink);
                let words = self.list(argv.clone());
                let line = self.joined(&words, &Value::str(" "), call.span);
                match &uses_shell.yes {
                    _ if kind == SinkKind::Shell => self.judge_shell(&line, sink, None),
                    Some(facts) => {
                        let doubt = uses_shell.no.as_ref().filter(|no| !no.needs_more_than(facts)).map(|_| "whether a shell is used depends on a value that was not worked out");
                        let outer = self.facts.clone();
                        self.assume(facts);
                        self.judge_shell(&line, sink, doubt);
                        self.facts = outer;
                    }
                    None => {}
                }
                if kind == SinkKind::Process && uses_shell.no.is_some() {
                    self.judge_argv(&argv, sink);
                }
                line
            })
        });
        lines.non_nil()
    }

    /// With `is_list`, a bare input as the subject stands for all the words.
    pub(super) fn command_words(
        &mut self,
        subject: &Value,
        rest: &Value,
        model: &Model,
        is_list: bool,
    ) -> Vec<Element> {
        let binding = model.dialect.iter().flat_map(|words| words.split(' '));
        let mut argv: Vec<Element> = binding.map(|word| Element::sure(Value::str(word))).collect();
        argv.extend(self.words(subject, is_list));
        if (rest.as_obj().is_none() || self.is_list(rest)) && !rest.is_callable() {
            argv.extend(self.words(rest, true));
        }
        argv
    }

    /// A template tag makes one word of each value, or of each element of a list, unless it is
    /// told not to quote them or the value is `{ raw: text }`.
    fn run_template(&mut self, strings: &Value, is_raw: bool, call: &Call, sink: &Sink) -> Value {
        let mut parts = Vec::new();
        for (at, string) in self.elements(strings).into_iter().enumerate() {
            let value = call.args.at(at + 1);
            let raw = Some(self.field(&value, "raw")).filter(|it| !it.is_nil());
            let words = self.words(raw.as_ref().unwrap_or(&value), false);
            let mut words = self.list(words);
            if !is_raw && raw.is_none() {
                words = self.cleared(&words, Clears::Shell, call.span);
            }
            parts.extend([string.value, self.joined(&words, &Value::str(" "), call.span)]);
        }
        let line = Value::concat(parts);
        self.judge_shell(&line, sink, None);
        line
    }

    /// The most harmful of the programs that a check has limited the first word to.
    fn allowed_program(&self, word: &Value) -> Option<String> {
        let tests: Vec<_> = self.places(word).iter().filter_map(|(_, known)| known.guard).collect();
        let names = self.observed.programs.iter().filter(|(test, _)| tests.contains(test));
        let harm =
            |name: &&Name| program(name).map(|it| (it.has_dangerous_options, !it.is_harmless));
        names.map(|(_, name)| name).max_by_key(harm).map(|name| name.to_string())
    }

    /// A list's elements, with nested lists flattened. Bare input counts as a list if one is expected.
    fn words(&mut self, value: &Value, expects_list: bool) -> Vec<Element> {
        let is_open_list = matches!(value, Value::Input(input) if expects_list && !input.known.has(Traits::STRING));
        if !self.is_list(value) && !is_open_list {
            return if value.is_nil() { Vec::new() } else { vec![Element::sure(value.clone())] };
        }
        let elements = self.elements(value).into_iter();
        elements
            .flat_map(|element| {
                if self.is_list(&element.value) {
                    self.elements(&element.value)
                } else {
                    vec![element]
                }
            })
            .map(with_its_checks)
            .collect()
    }

    pub(super) fn judge_argv(&mut self, argv: &[Element], sink: &Sink) {
        let texts: Vec<String> = argv.iter().map(|element| element.value.sketch()).collect();
        let is_wrapper = |at: usize| {
            program(&texts[at]).is_some_and(|known| known.runs_operand)
                || at > 0
                    && (texts[at].starts_with('-')
                        || texts[at].contains('=')
                        || texts[at].parse::<f64>().is_ok())
        };
        let start = (0..argv.len()).find(|at| !is_wrapper(*at)).unwrap_or(0);
        let Some(first) = argv.get(start) else { return };
        let chosen = if first.is_repeated() {
            self.derive_all(&first.value, Link::First, "", &Known::default())
        } else {
            first.value.clone()
        };
        let is_whole = argv[start..].iter().all(|element| element.value.is_tainted());
        self.judge(&chosen, Hazard::Program, sink, |_, place, known| {
            let in_folder = !place.before.is_empty() && known.has(Traits::CONTAINED);
            let is_one_of_many = place.input.node.derives_by(Link::Split)
                && chosen.alternatives().any(|word| !word.is_tainted() && !word.is_nil());
            let doubt = match place.before.is_empty() {
                false => Some("it is only a part of the program's path".into()),
                true => is_one_of_many.then(|| {
                    "whether it is the first word of the command was not worked out".into()
                }),
            };
            (!in_folder).then(|| Judgement { whole: is_whole, doubt, ..Judgement::default() })
        });
        if !first.value.parts().iter().any(Value::is_constant) {
            self.judge_chosen_content(&first.value, Hazard::Program, sink);
        }
        if self.places(&chosen).iter().any(|(_, known)| !known.has(Traits::CONSTANT)) {
            return;
        }
        let spellings: Vec<String> =
            first.value.spellings().into_iter().map(|(spelling, _)| spelling).collect();
        let allowed = self.allowed_program(&chosen);
        let name = spellings
            .iter()
            .chain(&allowed)
            .find(|name| program(name).is_some())
            .unwrap_or(&texts[start]);
        let is_isolated = sink.is_isolated || program(name).is_some_and(|known| known.isolates);
        let sink = &Sink { is_isolated, ..*sink };
        for (at, element) in argv
            .iter()
            .enumerate()
            .skip(start + usize::from(!first.is_repeated()))
            .filter(|(_, element)| element.value.is_tainted() || is_from_file(&element.value))
        {
            let goes_with = |other: &Element| {
                other.is_sure()
                    || other.presence == element.presence
                    || element.presence == Presence::Many && other.value.as_str() == Some("--")
            };
            let arguments = texts.get(start + 1..at).unwrap_or_default();
            let previous = (at > start).then(|| &argv[at - 1]);
            let option = previous.filter(|previous| {
                previous.presence != Presence::Many || element.presence != Presence::Many
            });
            let interpreter =
                option.and_then(|option| self.interpreter(&argv[start..at], &option.value));
            if let Some(known) = program(name).filter(|_| at > start)
                && let Some(offset) = known.script_start(arguments)
            {
                let words = self.list(argv[start + 1 + offset..=at].to_vec());
                let script = self.joined(&words, &Value::str(" "), sink.span);
                self.judge_script(&script, known.language.as_deref(), sink);
                continue;
            }
            match interpreter {
                Some((Some("shell"), doubt)) => self.judge_shell(&element.value, sink, doubt),
                Some((language, _)) => self.judge_script(&element.value, language, sink),
                None => {
                    let after_dashes = argv[start..at].iter().any(|earlier| {
                        earlier.value.as_str().is_some_and(ends_options) && goes_with(earlier)
                    });
                    let is_paired = |previous: &&Element| {
                        goes_with(previous)
                            && element.presence != Presence::Many
                            && texts[at - 1].starts_with('-')
                            && !texts[at - 1].contains('=')
                    };
                    let before = match previous.filter(is_paired) {
                        _ if after_dashes => Before::NoOptions,
                        Some(option) if !option.is_sure() => Before::NoOptions,
                        Some(_) => Before::Option(arguments),
                        None => Before::Other,
                    };
                    // After its script, an interpreter passes the words on.
                    let has_script = program(name).is_some_and(|known| known.runs_files())
                        && (start + 1..at).any(|earlier| {
                            argv[earlier].is_sure() && !texts[earlier].starts_with('-')
                        });
                    let name = if has_script { "" } else { name };
                    self.judge(&element.value, Hazard::Option, sink, |_, place, known| {
                        let is_absolute = known.has(Traits::ANCHORED)
                            && !known.has(Traits::FROM_ROOT)
                            || known.has(Traits::CONFINED | Traits::NORMALISED);
                        let before = match place.before.is_empty() || after_dashes {
                            true => before,
                            false => Before::Other,
                        };
                        (place.before.trim_start_matches('-').is_empty() && !is_absolute)
                            .then(|| as_option(name, before, place, known))?
                    });
                    if program(name).is_some_and(|known| known.reads_next(arguments)) {
                        let read =
                            Sink { effect: EffectKind::FileRead, api: program_name(name), ..*sink };
                        self.judge_path(&element.value, &read);
                    }
                    if !element.is_repeated() {
                        self.judge_destination(name, arguments, &element.value, sink);
                    }
                }
            }
        }
    }

    /// Judges a word as a path, if the program writes to it.
    pub(super) fn judge_destination(
        &mut self,
        name: &str,
        arguments: &[String],
        word: &Value,
        sink: &Sink,
    ) {
        let Some(command) = program(name).and_then(|known| known.writes_next(arguments)) else {
            return;
        };
        let api = format!("{} {command}", program_name(name));
        self.judge_path(word, &Sink { effect: EffectKind::FileWrite, api: &api, ..*sink });
    }

    /// The language of a script that follows this option, and a doubt if the program is not known.
    fn interpreter(
        &self,
        earlier: &[Element],
        option: &Value,
    ) -> Option<(Option<&'static str>, Option<&'static str>)> {
        let options: Vec<String> =
            option.spellings().into_iter().map(|(spelling, _)| spelling).collect();
        let names = earlier
            .iter()
            .flat_map(|element| element.value.spellings())
            .map(|(spelling, _)| spelling);
        let takes_script =
            |known: &&Program| known.script_options.iter().any(|own| options.contains(own));
        if let Some(known) = names.filter_map(|name| program(&name)).find(takes_script) {
            return Some((known.language.as_deref(), None));
        }
        let is_unknown =
            earlier.first().is_some_and(|first| first.value.sketch().ends_with(Text::HOLE));
        (is_unknown
            && earlier.len() <= 3
            && options.iter().any(|option| option == "-c" || option == "/c"))
        .then_some((
            Some("shell"),
            Some("the program that is given `-c` was not worked out, and may not be a shell"),
        ))
    }
}
