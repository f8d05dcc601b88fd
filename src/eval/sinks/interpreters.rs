//! Scripts that reach an interpreter by a detour: inside a shell's word, on standard input, or in
//! a file.

use super::programs::{MAX_WORDS, Program, program};
use super::{Sighting, Sink};
use crate::eval::builtins::Call;
use crate::eval::domain::{Input, Known, Link, Occurrence, Traits, Value};
use crate::eval::machine::Machine;
use crate::facts::Text;

const MAX_REMEMBERED: usize = 16;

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
        let Some((about, arguments)) = interpreter(&words) else { return false };
        let Some(first) = about.script_start(arguments) else { return false };
        let start = [&arguments[first..], &[word]].concat().join(" ");
        let used_up = match quote {
            None => Traits::SHELL_QUOTED,
            Some('\'') => Traits::SHELL_SINGLE_ESCAPED,
            Some(_) => return false,
        };
        // Traits do not count layers, so a second rewrite may be the inner shell's quoting.
        let rewrites = place.input.node.lineage().filter(|it| it.link() == Some(Link::Rewritten));
        let is_shell = about.language.as_deref() == Some("shell");
        let left = known.keeping(!used_up, true);
        if !known.has(used_up) && is_shell
            || is_shell && rewrites.count() > 1 && !left.has(Traits::SHELL_QUOTED)
        {
            return true;
        }
        let inner = Value::from(Input { known: left, ..Input::clone(&place.input) });
        let script = Value::concat([Value::str(&start), inner]);
        self.judge_script(&script, about.language.as_deref(), sink);
        true
    }

    pub(super) fn note_content(&mut self, path: &Value, content: &Value) {
        self.heap.inputs_in([content]).iter().for_each(|input| self.touch(input));
        if content.is_tainted() && self.observed.written.len() < MAX_REMEMBERED {
            self.sight(Sighting::Written(path.content(), content.content()));
        }
    }

    /// Finds where the interpreter that a command line starts takes its script from.
    pub(super) fn notice_interpreter(&mut self, line: &Value, sink: &Sink) {
        let (mut words, _) = last_command(&line.sketch());
        words.retain(|word| !word.is_empty());
        let Some((about, arguments)) = interpreter(&words) else { return };
        let Some(language) = about.input_language() else { return };
        self.summaries.spoil();
        let has_script =
            (0..arguments.len()).take(MAX_WORDS).any(|at| about.expects_script(&arguments[..at]));
        let named =
            arguments.iter().skip_while(|word| !matches!(word.as_str(), "-File" | "-f")).nth(1);
        let file = named
            .or_else(|| arguments.iter().find(|word| !word.starts_with('-') && about.runs_files()));
        match file {
            _ if has_script => {}
            None if self.observed.interpreters.len() < MAX_REMEMBERED => {
                self.observed.interpreters.push((sink.span, language))
            }
            None => {}
            Some(file) => {
                for (path, content) in self.observed.written.clone() {
                    let mut is_it = file.chars().any(|c| c != Text::HOLE);
                    line.visit_leaves(&mut |part| {
                        is_it |= part.same(&path) && !path.same(&Value::unknown())
                    });
                    if is_it && path.sketch() == *file {
                        self.judge_script(&content, Some(language), sink);
                    }
                }
            }
        }
    }

    pub(super) fn judge_stdin(&mut self, text: &Value, call: &Call, sink: &Sink) {
        self.touch_all(text);
        self.summaries.spoil();
        let started = self.observed.interpreters.iter().find(|(span, _)| {
            *span == call.span || call.callee.chain().any(|made| made.span == *span)
        });
        if let Some(&(_, language)) = started {
            self.judge_script(&text.content(), Some(language), sink);
        }
    }
}

/// The program of a command, past any that only start it, and its arguments.
fn interpreter(words: &[String]) -> Option<(&'static Program, &[String])> {
    let is_wrapper = |word: &String| program(word).is_some_and(|known| known.runs_operand);
    let (name, arguments) =
        words[words.iter().take_while(|it| is_wrapper(it)).count()..].split_first()?;
    Some((program(name)?, arguments))
}

/// The words of the last command as its program receives them, and the quote that is still open.
fn last_command(line: &str) -> (Vec<String>, Option<char>) {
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
