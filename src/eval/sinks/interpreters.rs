//! Scripts that reach an interpreter by a detour: inside a shell's word, on standard input, or in
//! a file.

use super::programs::{Program, program};
use super::{Sighting, Sink};
use crate::eval::builtins::Call;
use crate::eval::domain::{Element, Input, Known, Link, Occurrence, Traits, Value};
use crate::eval::limits;
use crate::eval::machine::Machine;
use crate::facts::{Origin, Text};

impl Machine<'_> {
    pub(super) fn judge_script(&mut self, script: &Value, language: Option<&str>, sink: &Sink) {
        match language {
            Some("shell") => self.judge_shell(script, sink, None),
            Some("SQL") => self.judge_query(script, "SQL", false, sink, None),
            _ => self.judge_code(script, language, sink),
        }
    }

    /// Judges input that is safe from the shell again, if its word is another program's script.
    pub(super) fn judge_inner_script(
        &mut self,
        place: &Occurrence,
        known: &Known,
        sink: &Sink,
    ) -> bool {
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
        let is_shell = language == Some("shell");
        let left = known.keeping(!used_up, true);
        if !known.has(used_up) && is_shell
            || is_shell && rewrites.count() > 1 && !left.has(Traits::SHELL_QUOTED)
        {
            return true;
        }
        let inner = Value::from(Input { known: left, ..Input::clone(&place.input) });
        let script = Value::concat([Value::str(&start), inner]);
        self.judge_script(&script, language, sink);
        true
    }

    pub(super) fn note_content(&mut self, path: &Value, content: &Value) {
        self.heap.inputs_in([content]).iter().for_each(|input| self.touch(input));
        if content.is_tainted() && self.observed.written.len() >= limits::WRITTEN_FILES {
            let span = content.inputs()[0].source_span();
            self.lose_at_limit(
                span,
                "input is written to more files than were checked for being run",
            );
        } else if content.is_tainted() {
            self.sight(Sighting::Written(path.content(), content.content()));
        }
    }

    /// Judges what this run wrote to the file that a command line gives an interpreter.
    pub(super) fn notice_interpreter(&mut self, line: &Value, sink: &Sink) {
        let Some((language, Some(file))) = script_source(&line.sketch()) else { return };
        self.summaries.spoil();
        for (path, content) in self.observed.written.clone() {
            let mut is_it = file.chars().any(|c| c != Text::HOLE);
            line.visit_leaves(&mut |part| {
                is_it |= part.same(&path) && !path.same(&Value::unknown())
            });
            if is_it && path.sketch() == file {
                self.judge_script(&content, Some(language), sink);
            }
        }
    }

    /// The process is found from the writer, so it does not matter when or by whom it was started.
    pub(super) fn judge_stdin(&mut self, text: &Value, call: &Call, sink: &Sink) {
        if let Some(argv) = self.words_fed_by(call) {
            self.judge_fed(text, &argv, sink);
        }
        self.touch_all(text);
    }

    pub(super) fn judge_fed(&mut self, text: &Value, argv: &[Element], sink: &Sink) {
        if text.is_nil() {
            return;
        }
        let (text, words) = (self.text_held(text, sink.span), self.list(argv.to_vec()));
        let line = self.joined(&words, &Value::str(" "), sink.span);
        let is_users_shell = |origin: &Origin| matches!(origin, Origin::Environment(name) if ["SHELL", "COMSPEC"].contains(&&*name.to_uppercase()));
        let names_shell =
            argv.first().is_some_and(|it| it.value.origins().iter().any(is_users_shell));
        let spelled = |(line, _): &(String, _)| match line.strip_prefix(Text::HOLE) {
            Some(rest) if names_shell => stdin_language(&format!("sh{rest}")),
            _ => stdin_language(line),
        };
        if let Some(language) = line.spellings().iter().find_map(spelled) {
            self.judge_script(&without_line_end(&text), Some(language), sink);
        }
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
pub(super) fn stdin_language(line: &str) -> Option<&'static str> {
    script_source(line).filter(|(_, file)| file.is_none()).map(|(language, _)| language)
}

/// For an interpreter whose script is not on its command line: its language, and the script's file.
fn script_source(line: &str) -> Option<(&'static str, Option<String>)> {
    let (mut words, _) = last_command(line);
    words.retain(|word| !word.is_empty());
    let reads_scripts =
        |word: &String| program(word).is_some_and(|it| it.input_language().is_some());
    let start = match program(words.first()?) {
        Some(container) if container.isolates => words.iter().position(reads_scripts)?,
        _ => 0,
    };
    let (about, arguments) = interpreter(&words[start..])?;
    let language = about.input_language()?;
    let is_stdin = |word: &String| word == "-" || word == "-s" && language == "shell";
    let own = &arguments[..arguments.iter().position(is_stdin).unwrap_or(arguments.len())];
    if (0..own.len()).take(limits::COMMAND_WORDS).any(|at| about.expects_script(&own[..at])) {
        return None;
    }
    let named = own.iter().skip_while(|word| !matches!(word.as_str(), "-File" | "-f")).nth(1);
    let operand = || own.iter().find(|word| !word.starts_with('-') && about.runs_files());
    Some((language, named.or_else(operand).cloned()))
}

/// If the word that follows these is part of a script: that script so far, and its language.
pub(super) fn inner_script(words: &[String], word: &str) -> Option<(String, Option<&'static str>)> {
    let is_eval = |it: &String| it.rsplit(['(', '`']).next() == Some("eval");
    let (earlier, language) = match words.first() {
        Some(first) if is_eval(first) => (&words[1..], Some("shell")),
        _ => {
            let (about, arguments) = interpreter(words)?;
            (&arguments[about.script_start(arguments)?..], about.language.as_deref())
        }
    };
    Some(([earlier, &[word.to_owned()]].concat().join(" "), language))
}

/// The program of a command, past any that only start it, and its arguments.
fn interpreter(words: &[String]) -> Option<(&'static Program, &[String])> {
    let is_wrapper = |word: &String| program(word).is_some_and(|known| known.runs_operand);
    let (name, arguments) =
        words[words.iter().take_while(|it| is_wrapper(it)).count()..].split_first()?;
    Some((program(name)?, arguments))
}

/// The words of the last command as its program receives them, and the quote that is still open.
pub(super) fn last_command(line: &str) -> (Vec<String>, Option<char>) {
    let (mut words, mut word, mut quote) = (Vec::new(), String::new(), None);
    let mut characters = line.chars();
    while let Some(c) = characters.next() {
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (None | Some('"'), '\\') => word.extend(characters.next()),
            (None, '\'' | '"') => quote = Some(c),
            (None, ';' | '|' | '&' | '\n') => (words, word) = Default::default(),
            (None, ' ' | '\t') => {
                words.extend((!word.is_empty()).then(|| std::mem::take(&mut word)))
            }
            _ => word.push(c),
        }
    }
    words.push(word);
    (words, quote)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_loses_one_layer_of_quotes() {
        let (words, quote) = last_command(r#"cd /tmp && sh -c 'echo '\''a b'\'' ""#);
        assert_eq!(words, ["sh", "-c", r#"echo 'a b' ""#]);
        assert_eq!(quote, Some('\''));
    }
}
