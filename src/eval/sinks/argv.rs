//! Input in a process's argument list, where no shell reads it.

use std::rc::Rc;

use super::{Sink, environment, flows, interpreters, operands, shell, splitting};
use crate::eval::domain::{Element, Input, Known, Link, Presence, Traits, Value};
use crate::eval::judge::{Before, Judgement, as_option};
use crate::eval::natives::{self, Call, select, spellings};
use crate::eval::rooms::Cx;
use crate::facts::{Dialect, Hazard, Origin, Text};
use crate::ir::Name;
use crate::models::{
    Clears, Executable, SinkKind, SinkModel, ends_options, launched_name, program,
};
use crate::source::Span;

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

pub fn command_line(cx: &mut Cx, words: &[Element], span: Span) -> Value {
    let words = cx.list(words.to_vec());
    natives::joined(cx, &words, &Value::str(" "), span)
}

/// Returns the command line as text.
pub fn run_process(
    cx: &mut Cx,
    subject: &Value,
    shell: &Value,
    model: &SinkModel,
    call: &Call,
    sink: &Sink,
) -> Value {
    let rest = select(cx, &model.rest, call).unwrap_or_default();
    let environment = select(cx, &model.env, call).unwrap_or_default();
    let uses_shell = cx.split(shell, call.span);
    if model.template && cx.is_list(subject) {
        let line = run_template(cx, subject, uses_shell.yes.is_some(), call, sink);
        let argv = [Element::sure(line.clone())];
        environment::judge_environment(cx, &environment, &argv, true, sink);
        return line;
    }
    // A call with no program fails. It does not take the first argument for one.
    let is_missing = subject.is_nil() && model.program.is_empty();
    let subject = if is_missing { Value::unknown() } else { subject.non_nil() };
    let lines = subject.map(|subject| {
        rest.map(|rest| {
            let is_list =
                cx.lang().commands_are_lists && model.rest.is_none() && uses_shell.yes.is_none();
            let argv = command_words(cx, subject, rest, model, is_list);
            let in_shell = model.kind == SinkKind::Shell || uses_shell.yes.is_some();
            environment::judge_environment(cx, &environment, &argv, in_shell, sink);
            let line = match model.splits && subject.is_text() && rest.is_nil() {
                true => subject.clone(),
                false => command_line(cx, &argv, call.span),
            };
            match &uses_shell.yes {
                _ if model.kind == SinkKind::Shell => shell::judge_shell(cx, &line, sink, None),
                Some(facts) => {
                    let doubt = uses_shell.no.as_ref().filter(|no| !no.needs_more_than(facts)).map(
                        |_| "whether a shell is used depends on a value that was not worked out",
                    );
                    let outer = cx.facts().clone();
                    cx.assume(facts);
                    shell::judge_shell(cx, &line, sink, doubt);
                    cx.set_facts(outer);
                }
                None => {}
            }
            if model.kind == SinkKind::Process && uses_shell.no.is_some() {
                judge_argv(cx, &argv, sink);
            }
            line
        })
    });
    lines.non_nil()
}

/// With `is_list`, a bare input as the subject stands for all the words.
pub fn command_words(
    cx: &mut Cx,
    subject: &Value,
    rest: &Value,
    model: &SinkModel,
    is_list: bool,
) -> Vec<Element> {
    let mut argv: Vec<Element> =
        model.program.iter().map(|word| Element::sure(Value::str(word))).collect();
    match model.splits && !cx.is_list(subject) && !cx.is_list(rest) {
        true => argv.extend(splitting::split_command(cx, subject)),
        false => argv.extend(words(cx, subject, is_list)),
    }
    if (rest.as_obj().is_none() || cx.is_list(rest)) && !rest.is_callable() {
        argv.extend(words(cx, rest, true));
    }
    argv
}

/// A template tag makes one word of each value, or of each element of a list, unless it is
/// told not to quote them or the value is `{ raw: text }`.
fn run_template(cx: &mut Cx, strings: &Value, is_raw: bool, call: &Call, sink: &Sink) -> Value {
    let mut parts = Vec::new();
    for (at, string) in cx.elements(strings).into_iter().enumerate() {
        let value = call.args.at(at + 1);
        let raw = Some(cx.field(&value, "raw")).filter(|it| !it.is_nil());
        let words = words(cx, raw.as_ref().unwrap_or(&value), false);
        let mut words = cx.list(words);
        if !is_raw && raw.is_none() {
            words = natives::cleared(cx, &words, Clears::Shell, call.span);
        }
        parts.extend([string.value, natives::joined(cx, &words, &Value::str(" "), call.span)]);
    }
    let line = Value::concat(parts);
    shell::judge_shell(cx, &line, sink, None);
    line
}

/// The most harmful of the programs that a check has limited the first word to.
fn allowed_program(cx: &Cx, word: &Value) -> Option<String> {
    let tests: Vec<_> =
        flows::places(cx, word).iter().filter_map(|(_, known)| known.guard).collect();
    let names = cx.log().programs.iter().filter(|(test, _)| tests.contains(test));
    let harm = |name: &&Name| program(name).map(|it| (it.has_dangerous_options, !it.is_harmless));
    names.map(|(_, name)| name).max_by_key(harm).map(|name| name.to_string())
}

/// The first word of a line whose start was checked is not the caller's to choose.
fn if_fixed_first_word(cx: &Cx, word: &Rc<Input>) -> Value {
    let is_first = word.node.link() == Some(Link::First) && word.node.key.is_empty();
    let split = word.node.lineage().find(|node| node.link() == Some(Link::Split));
    let line = split.filter(|it| is_first && it.key.trim().is_empty());
    let known = cx.known(word);
    match known.guard.filter(|_| line.is_some() && known.has(Traits::FIRST_WORD_FIXED)) {
        Some(test) => word.knowing(&Known::with(Traits::CONSTANT, test)).into(),
        None => Value::Input(word.clone()),
    }
}

/// A list's elements, with nested lists flattened. Bare input counts as a list if one is expected.
fn words(cx: &mut Cx, value: &Value, expects_list: bool) -> Vec<Element> {
    let is_open_list =
        matches!(value, Value::Input(input) if expects_list && !input.known.has(Traits::STRING));
    if !cx.is_list(value) && !is_open_list {
        return if value.is_nil() { Vec::new() } else { vec![Element::sure(value.clone())] };
    }
    let elements = cx.elements(value).into_iter();
    let flattened =
        |it: Element| if cx.is_list(&it.value) { cx.elements(&it.value) } else { vec![it] };
    elements.flat_map(flattened).map(with_its_checks).collect()
}

pub fn judge_argv(cx: &mut Cx, argv: &[Element], sink: &Sink) {
    let texts: Vec<String> = argv.iter().map(|element| element.value.sketch()).collect();
    let is_setting =
        |text: &str| text.starts_with('-') || text.contains('=') || text.parse::<f64>().is_ok();
    let is_wrapper = |at: usize| {
        program(&texts[at]).is_some_and(|known| known.runs_operand)
            || at > 0 && is_setting(&texts[at])
    };
    let start = (0..argv.len()).find(|at| !is_wrapper(*at)).unwrap_or(0);
    let Some(first) = argv.get(start) else { return };
    let chosen = if first.is_repeated() {
        cx.derive_all(&first.value, Link::First, "", &Known::default())
    } else {
        first.value.clone()
    };
    let chosen = chosen.map_inputs(&mut |input| if_fixed_first_word(cx, input));
    let is_whole = argv[start..].iter().all(|element| element.value.is_tainted());
    flows::judge_places(cx, &chosen, Hazard::Program, sink, |place, known| {
        let in_folder = !place.before.is_empty() && known.has(Traits::CONTAINED);
        let is_one_of_many = place.input.node.derives_by(Link::Split)
            && chosen.alternatives().any(|word| !word.is_tainted() && !word.is_nil());
        let doubt = match place.before.is_empty() {
            false => Some("it is only a part of the program's path".into()),
            true => is_one_of_many
                .then(|| "whether it is the first word of the command was not worked out".into()),
        };
        (!in_folder).then(|| Judgement { whole: is_whole, doubt, ..Judgement::default() })
    });
    if !first.value.parts().iter().any(Value::is_constant) {
        flows::judge_chosen_content(cx, &first.value, Hazard::Program, sink);
    }
    if flows::places(cx, &chosen).iter().any(|(_, known)| !known.has(Traits::CONSTANT)) {
        return;
    }
    let spellings = spellings(&first.value);
    let allowed = allowed_program(cx, &chosen);
    let name = spellings.iter().chain(&allowed).find(|name| program(name).is_some());
    let name = name.unwrap_or(&texts[start]);
    let is_isolated = sink.is_isolated || program(name).is_some_and(|known| known.isolates);
    let sink = &Sink { is_isolated, ..*sink };
    for (at, element) in argv.iter().enumerate().skip(start + usize::from(!first.is_repeated())) {
        if !element.value.is_tainted() && !is_from_file(&element.value) {
            continue;
        }

        let arguments = texts.get(start + 1..at).unwrap_or_default();
        let previous = (at > start).then(|| &argv[at - 1]);
        let option = previous.filter(|previous| {
            previous.presence != Presence::Many || element.presence != Presence::Many
        });
        let interpreter = option.and_then(|option| interpreter(&argv[start..at], &option.value));
        if let Some(known) = program(name).filter(|_| at > start)
            && let Some(offset) = known.script_start(arguments)
        {
            let script = command_line(cx, &argv[start + 1 + offset..=at], sink.span);
            interpreters::judge_script(cx, &script, known.language_after(arguments), sink);
            continue;
        }
        match interpreter {
            Some((Some(Dialect::Shell), doubt)) => {
                shell::judge_shell(cx, &element.value, sink, doubt)
            }
            Some((language, _)) => interpreters::judge_script(cx, &element.value, language, sink),
            None => {
                let is_last = at + 1 == argv.len() && !element.is_repeated();
                let launched = program(name).and_then(|known| known.launched(arguments));
                let (name, from) = launched
                    .map(|offset| start + 1 + offset)
                    .filter(|from| argv[*from].is_sure() && !argv[*from].value.is_tainted())
                    .map_or((name.as_str(), start), |from| (launched_name(&texts[from]), from));
                judge_argument(cx, name, &argv[from..=at], &texts[from..=at], is_last, sink)
            }
        }
    }
}

/// Judges the last of these words as an option or a path of the program, which is the first.
fn judge_argument(
    cx: &mut Cx,
    name: &str,
    argv: &[Element],
    texts: &[String],
    is_last: bool,
    sink: &Sink,
) {
    let Some((element, earlier)) = argv.split_last() else { return };
    let arguments = texts.get(1..earlier.len()).unwrap_or_default();
    let goes_with = |other: &Element| {
        other.is_sure()
            || other.presence == element.presence
            || element.presence == Presence::Many && other.value.as_str() == Some("--")
    };
    let after_dashes =
        earlier.iter().any(|it| it.value.as_str().is_some_and(ends_options) && goes_with(it));
    let is_paired = |(previous, text): &(&Element, &String)| {
        goes_with(previous)
            && element.presence != Presence::Many
            && text.starts_with('-')
            && !text.contains('=')
    };
    let before = match earlier.iter().zip(texts).next_back().filter(is_paired) {
        _ if after_dashes => Before::NoOptions,
        _ if is_last && program(name).is_some_and(|it| it.ends_with_operand) => Before::NoOptions,
        Some((option, _)) if !option.is_sure() => Before::NoOptions,
        Some(_) => Before::Option(arguments),
        None => Before::Other,
    };
    // After its script, an interpreter passes the words on.
    let has_script = program(name).is_some_and(|known| known.runs_files())
        && earlier
            .iter()
            .zip(texts)
            .skip(1)
            .any(|(it, text)| it.is_sure() && !text.starts_with('-'));
    let name = if has_script { "" } else { name };
    flows::judge_places(cx, &element.value, Hazard::Option, sink, |place, known| {
        let is_absolute = known.has(Traits::ANCHORED) && !known.has(Traits::FROM_ROOT)
            || known.has(Traits::CONFINED | Traits::NORMALISED);
        let before = if place.before.is_empty() || after_dashes { before } else { Before::Other };
        (place.before.trim_start_matches('-').is_empty() && !is_absolute)
            .then(|| as_option(name, before, place, known))?
    });
    // Among repeated words, an option and its value are not told apart.
    let is_mixed = element.is_repeated()
        && (earlier.last().is_some_and(Element::is_repeated)
            || element.value.alternatives().any(Value::is_constant));
    if !is_mixed {
        operands::judge_use(cx, name, arguments, &element.value, sink);
    }
    if !element.is_repeated() {
        operands::judge_destination(cx, name, arguments, &element.value, sink);
    }
}

/// The language of a script that follows this option, and a doubt if the program is not known.
fn interpreter(
    earlier: &[Element],
    option: &Value,
) -> Option<(Option<&'static Dialect>, Option<&'static str>)> {
    let options = spellings(option);
    let names = earlier.iter().flat_map(|element| spellings(&element.value));
    let takes_script =
        |known: &&Executable| known.script_options.iter().any(|own| options.contains(own));
    if let Some(known) = names.filter_map(|name| program(&name)).find(takes_script) {
        return Some((known.language.as_ref(), None));
    }
    let is_unknown =
        earlier.first().is_some_and(|first| first.value.sketch().ends_with(Text::HOLE));
    let takes_command = options.iter().any(|option| option == "-c" || option == "/c");
    let doubt = "the program that is given `-c` was not worked out, and may not be a shell";
    (is_unknown && earlier.len() <= 3 && takes_command)
        .then_some((Some(&Dialect::Shell), Some(doubt)))
}
