//! Scripts that reach an interpreter by a detour: inside a shell's word, on standard input, or in
//! a file.

use std::rc::Rc;

use super::argv::command_line;
use super::statements::Driver;
use super::{Sink, commands, scripts, shell};
use crate::eval::domain::{Element, Input, Known, Link, Occurrence, Traits, Value};
use crate::eval::interp::{Event, Written};
use crate::eval::natives::Call;
use crate::eval::rooms::Cx;
use crate::eval::{limits, natives};
use crate::facts::{Dialect, Origin, Text};
use crate::models::{COMMAND_WORDS, Executable, program};
use crate::shell::last_command;
use crate::source::Span;

pub fn judge_script(cx: &mut Cx, script: &Value, language: Option<&Dialect>, sink: &Sink) {
    match language {
        Some(Dialect::Shell) => shell::judge_shell(cx, script, sink, None),
        Some(Dialect::Sql) => {
            scripts::judge_query(cx, script, &Dialect::Sql, Driver::default(), sink, None)
        }
        _ => scripts::judge_code(cx, script, language, sink),
    }
}

/// Judges input that is safe from the shell again, if its word is another program's script.
pub fn judge_inner_script(cx: &mut Cx, place: &Occurrence, known: &Known, sink: &Sink) -> bool {
    let (mut words, quote) = last_command(&place.before);
    let word = words.pop().unwrap_or_default();
    let Some((start, language)) = inner_script(&words, &word) else { return false };
    let used_up = match quote {
        None => Traits::SHELL_QUOTED,
        Some('\'') => Traits::SHELL_SINGLE_ESCAPED,
        Some(_) => return false,
    };
    // Traits do not count layers, so a second rewrite may be the inner shell's quoting.
    let rewrites = place.input.node.lineage().filter(|it| it.link() == Some(Link::Rewritten));
    let is_shell = language == Some(&Dialect::Shell);
    let left = known.keeping(!used_up, true);
    if !known.has(used_up) && is_shell
        || is_shell && rewrites.count() > 1 && !left.has(Traits::SHELL_QUOTED)
    {
        return true;
    }
    let inner = Value::from(Input { known: left, ..Input::clone(&place.input) });
    let script = Value::concat([Value::str(&start), inner]);
    judge_script(cx, &script, language, &Sink { is_relayed: true, ..*sink });
    true
}

pub fn note_content(cx: &mut Cx, path: &Value, content: &Value) {
    cx.heap().inputs_in([content]).iter().for_each(|input| cx.touch(input));
    if content.is_tainted() && cx.log().written.len() >= limits::WRITTEN_FILES {
        let span = content.inputs()[0].source_span();
        cx.lose_at_limit(span, "input is written to more files than were checked for being run");
    } else if content.is_tainted() {
        cx.emit(Event::Written(path.content(), content.content()));
    }
}

/// What this run wrote to the file that it now reads.
pub fn read_back(cx: &mut Cx, path: &Value, span: Span) -> Option<Value> {
    let content = cx.written_to(&path.content())?;
    let doubt = "it is written to a file that is read back, and whether the file still holds it was not worked out";
    let doubt = Known::unresolved(doubt, span);
    let back = &mut |input: &Rc<Input>| {
        input.knowing(&doubt).passing(span, "is read back from the file").into()
    };
    Some(content.map_inputs(back))
}

/// Judges what this run wrote to the file that a command line gives an interpreter.
pub fn notice_interpreter(cx: &mut Cx, line: &Value, sink: &Sink) {
    let Some((language, Some(file))) = script_source(&line.sketch()) else { return };
    cx.prevent_reuse();
    for Written { path, content, .. } in cx.log().written.clone() {
        let mut is_it = file.chars().any(|c| c != Text::HOLE);
        line.visit_leaves(&mut |part| is_it |= part.same(&path) && !path.same(&Value::unknown()));
        if is_it && path.sketch() == file {
            judge_script(cx, &content, Some(language), sink);
        }
    }
}

/// The process is found from the writer, so it does not matter when or by whom it was started.
pub fn judge_stdin(cx: &mut Cx, text: &Value, call: &Call, sink: &Sink) {
    if let Some(argv) = commands::words_fed_by(cx, call) {
        judge_fed(cx, text, &argv, sink);
    }
    cx.touch_all(text);
}

pub fn judge_fed(cx: &mut Cx, text: &Value, argv: &[Element], sink: &Sink) {
    if text.is_nil() {
        return;
    }
    let text = natives::text_held(cx, text, sink.span);
    let line = command_line(cx, argv, sink.span);
    let is_users_shell = |origin: &Origin| matches!(origin, Origin::Environment(name) if ["SHELL", "COMSPEC"].contains(&&*name.to_uppercase()));
    let names_shell = argv.first().is_some_and(|it| it.value.origins().iter().any(is_users_shell));
    let spelled = |(line, _): &(String, _)| match line.strip_prefix(Text::HOLE) {
        Some(rest) if names_shell => stdin_language(&format!("sh{rest}")),
        _ => stdin_language(line),
    };
    if let Some(language) = line.spellings().iter().find_map(spelled) {
        judge_script(cx, &without_line_end(&text), Some(language), sink);
    }
}

/// A line that is all input is a whole command, though a newline is added to send it.
fn without_line_end(text: &Value) -> Value {
    let is_blank = |it: &Value| it.as_str().is_some_and(|it| it.trim().is_empty());
    text.map(|line| match line.parts() {
        [start @ .., end] if end.alternatives().all(is_blank) => Value::concat(start.to_vec()),
        _ => line.clone(),
    })
}

/// The language in which a command line's last program reads its standard input.
pub(super) fn stdin_language(line: &str) -> Option<&'static Dialect> {
    script_source(line).filter(|(_, file)| file.is_none()).map(|(language, _)| language)
}

/// For an interpreter whose script is not on its command line: its language, and the script's file.
fn script_source(line: &str) -> Option<(&'static Dialect, Option<String>)> {
    let (mut words, _) = last_command(line);
    words.retain(|word| !word.is_empty());
    let reads_scripts =
        |word: &String| program(word).is_some_and(|it| it.input_language().is_some());
    let start = match program(words.first()?) {
        Some(container) if container.isolates => words.iter().position(reads_scripts)?,
        _ => 0,
    };
    let (about, arguments) = interpreter(&words[start..])?;
    let language = about.input_language().and(about.language_after(arguments))?;
    let is_stdin = |word: &String| word == "-" || word == "-s" && *language == Dialect::Shell;
    let own = &arguments[..arguments.iter().position(is_stdin).unwrap_or(arguments.len())];
    if (0..own.len()).take(COMMAND_WORDS).any(|at| about.expects_script(&own[..at])) {
        return None;
    }
    let named = own.iter().skip_while(|word| !matches!(word.as_str(), "-File" | "-f")).nth(1);
    let is_operand =
        |at: &usize| !own[*at].starts_with('-') && about.takes_value(&own[..*at]) != Some(true);
    let operand = || own.get((0..own.len()).find(is_operand)?).filter(|_| about.runs_files());
    Some((language, named.or_else(operand).cloned()))
}

/// If the word that follows these is part of a script: that script so far, and its language.
pub(super) fn inner_script(
    words: &[String],
    word: &str,
) -> Option<(String, Option<&'static Dialect>)> {
    let is_eval = |it: &String| it.rsplit(['(', '`']).next() == Some("eval");
    let (earlier, language) = match words.first() {
        Some(first) if is_eval(first) => (&words[1..], Some(&Dialect::Shell)),
        _ => {
            let (about, arguments) = interpreter(words)?;
            (&arguments[about.script_start(arguments)?..], about.language_after(arguments))
        }
    };
    Some(([earlier, &[word.to_owned()]].concat().join(" "), language))
}

/// The program of a command, past any that only start it, and its arguments.
fn interpreter(words: &[String]) -> Option<(&'static Executable, &[String])> {
    let is_wrapper = |word: &String| program(word).is_some_and(|known| known.runs_operand);
    let (name, arguments) =
        words[words.iter().take_while(|it| is_wrapper(it)).count()..].split_first()?;
    Some((program(name)?, arguments))
}
