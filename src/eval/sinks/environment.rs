//! Input in a child's environment: in a variable that its script evaluates, or that makes a
//! program run code.

use super::Sink;
use super::flows::Judgement;
use super::interpreters::{inner_script, last_command, stdin_language};
use super::programs::{program, program_name, variable};
use crate::eval::builtins::Call;
use crate::eval::domain::{Element, ObjId, Value};
use crate::eval::library::Model;
use crate::eval::limits;
use crate::eval::machine::Machine;
use crate::facts::{Hazard, Text};

/// The server's own variables that hold input are fields of the outermost scope.
const OWN: &str = "%environment ";
const EVALUATORS: [&str; 6] = ["eval", "exec", "execSync", "Function", "system", "popen"];
/// Words after which a command starts.
const OPENERS: [&str; 9] = ["if", "then", "else", "do", "while", "!", "{", "exec", "command"];

impl Machine<'_> {
    /// The server sets a variable of its own, or all those of a mapping. Its children inherit them.
    pub fn set_variables(&mut self, model: &Model, call: &Call) -> Value {
        let first = call.args.at(0);
        let mut set = match self.select(model.rest.as_ref(), call) {
            Some(value) => vec![(first, value)],
            None => self.variables_in(&first),
        };
        set.extend(call.args.named.iter().map(|(name, it)| (Value::Str(name.clone()), it.clone())));
        for (name, value) in set {
            let (key, held) = match name.as_str() {
                Some(name) => (format!("{OWN}{name}"), value),
                None => (OWN.into(), name),
            };
            if held.is_tainted() {
                self.touch_all(&held);
                self.heap.edit(ObjId::FIRST).fields.insert(key.into(), held);
            }
        }
        Value::Nil
    }

    /// The input that the server put in one of its own variables.
    pub fn input_in_variable(&mut self, name: &str) -> Option<Value> {
        let key = format!("{OWN}{name}");
        self.note_read(ObjId::FIRST, &key);
        self.heap[ObjId::FIRST].fields.get(&key).map(Value::non_nil)
    }

    /// The names and values in a mapping, or in a list of `NAME=value`.
    fn variables_in(&mut self, environment: &Value) -> Vec<(Value, Value)> {
        if !self.heap.has_input([environment]) {
            return Vec::new();
        }
        let mut found = Vec::new();
        for one in environment.alternatives() {
            if self.is_list(one) {
                let entries = self.elements(one);
                found.extend(entries.iter().flat_map(|it| it.value.alternatives()).map(assignment));
                continue;
            }
            let spread = one.as_obj().and_then(|id| self.heap[id].fallback.clone());
            let spread = spread.filter(Value::is_tainted).unwrap_or_default();
            for entry in [self.entries(one), self.entries(&spread)].concat() {
                if let Value::Tuple(pair) = &entry.value
                    && let [name, value] = &pair[..]
                {
                    found.push((name.clone(), value.content()));
                }
            }
        }
        found
    }

    fn inherited_variables(&mut self) -> Vec<(Value, Value)> {
        self.note_read(ObjId::FIRST, "");
        let fields = self.heap[ObjId::FIRST].fields.iter();
        let own = fields.filter_map(|(key, value)| Some((key.strip_prefix(OWN)?, value.non_nil())));
        own.map(
            |(name, it)| if name.is_empty() { (it, Value::Nil) } else { (Value::str(name), it) },
        )
        .collect()
    }

    /// With `in_shell`, the words are joined into a script.
    pub(super) fn judge_environment(
        &mut self,
        environment: &Value,
        argv: &[Element],
        in_shell: bool,
        sink: &Sink,
    ) {
        let mut variables = [self.variables_in(environment), self.inherited_variables()].concat();
        if variables.is_empty() && (in_shell || !argv.iter().any(|it| it.value.is_tainted())) {
            return;
        }
        let words: Vec<String> = argv.iter().map(|word| word.value.sketch()).collect();
        let script = match script_at(&words) {
            _ if in_shell => words.join(" "),
            Some(at) => {
                // The words after a shell's script are its variables `$0`, `$1` and so on.
                for (number, word) in argv[at + 1..].iter().enumerate() {
                    let all = ["@", "*"].into_iter().filter(|_| number > 0).map(Value::str);
                    let names = all.chain([Value::str(&number.to_string())]);
                    variables.extend(names.map(|name| (name, word.value.clone())));
                }
                words[at].clone()
            }
            None => String::new(),
        };
        for (name, value) in variables {
            match name.as_str() {
                Some(name) if value.is_tainted() => {
                    self.judge_variable(name, &value, &words.join(" "), sink);
                    self.judge_expansions(&script, name, &value, sink, 0);
                    self.judge_mention(&words, name, &value, sink);
                }
                Some(_) => {}
                None => self.judge(&name, Hazard::Program, sink, |_, place, _| {
                    let doubt = "it names an environment variable, and whether the program runs code for some variable is not known";
                    let judgement = Judgement { is_limited: true, ..Judgement::doubtful(doubt) };
                    place.before.is_empty().then_some(judgement)
                }),
            }
        }
    }

    fn judge_variable(&mut self, name: &str, value: &Value, line: &str, sink: &Sink) {
        let Some(about) = variable(name) else { return };
        let is_reader = |word: &str| about.read_by.iter().any(|it| it == program_name(word));
        let is_read = about.read_by.is_empty() || line.split_whitespace().any(is_reader);
        let doubt = format!(
            "it is put in `{name}`, and whether a program that reads that is started is not known"
        );
        let doubt = (!is_read).then_some(doubt);
        if about.is_command {
            return self.judge_shell(value, sink, doubt.as_deref());
        }
        self.judge(value, Hazard::Program, sink, |_, _, _| {
            Some(Judgement { doubt: doubt.clone(), is_limited: true, ..Judgement::default() })
        });
    }

    /// A script in another language is not analysed, so one that names the variable may run it.
    fn judge_mention(&mut self, words: &[String], name: &str, value: &Value, sink: &Sink) {
        let language = words.iter().find_map(|word| program(word)?.language.as_deref());
        let names =
            || words.iter().flat_map(|it| it.split(|c: char| !c.is_alphanumeric() && c != '_'));
        if language.is_some_and(|it| it != "shell")
            && names().any(|it| it == name)
            && names().any(|it| EVALUATORS.contains(&it))
        {
            let doubt = format!(
                "the script reads `{name}` and evaluates something, and what that is was not worked out"
            );
            self.judge(value, Hazard::Code, sink, |_, _, _| {
                Some(Judgement {
                    dialect: language.map(str::to_owned),
                    ..Judgement::doubtful(&doubt)
                })
            });
        }
    }

    /// A shell does not read a variable's value as syntax, unless its script asks for that.
    fn judge_expansions(
        &mut self,
        script: &str,
        name: &str,
        value: &Value,
        sink: &Sink,
        depth: u32,
    ) {
        // Windows expands a variable before it reads the line.
        if let Some((before, _)) = script.split_once(&format!("%{name}%")) {
            self.judge_shell(&Value::concat([Value::str(before), value.clone()]), sink, None);
        }
        for (at, _) in script.match_indices('$').filter(|(at, _)| expands(&script[*at..], name)) {
            if self.spend(script.len() / 16, sink.span).is_err() {
                return;
            }
            let (before, rest) = script.split_at(at);
            let (mut words, quote) = last_command(before);
            let word = words.pop().unwrap_or_default();
            words.drain(..words.iter().take_while(|it| OPENERS.contains(&it.as_str())).count());
            let is_expanded = quote != Some('\'') && !before.ends_with('\\');
            let piped_to = stdin_language(script).filter(|_| rest.contains('|'));
            match inner_script(&words, &word) {
                Some((start, language)) if is_expanded => {
                    let inner = Value::concat([Value::str(&start), value.clone()]);
                    self.judge_script(&inner, language, sink)
                }
                Some((start, Some("shell"))) if depth < limits::SHELLS => {
                    let expansion = format!("{start}${{{name}}}");
                    self.judge_expansions(&expansion, name, value, sink, depth + 1)
                }
                None if is_expanded && piped_to.is_some() => {
                    self.judge_script(value, piped_to, sink)
                }
                None if is_expanded && word.is_empty() && words.is_empty() => {
                    self.judge(value, Hazard::Program, sink, |_, _, _| Some(Judgement::default()))
                }
                None if is_expanded && word.is_empty() => {
                    let leading =
                        self.places(value).into_iter().filter(|it| it.0.before.is_empty());
                    leading
                        .for_each(|(place, known)| self.judge_word(&words, &place, &known, sink));
                }
                _ => {}
            }
        }
    }
}

/// `NAME=value` as its two sides. With no constant name, all of it is the name.
fn assignment(entry: &Value) -> (Value, Value) {
    let split = entry.parts().split_first().and_then(|(first, rest)| {
        let (name, start) = first.as_str()?.split_once('=')?;
        Some((
            Value::str(name),
            Value::concat([Value::str(start)].into_iter().chain(rest.to_vec())),
        ))
    });
    split.unwrap_or_else(|| {
        let name = entry.parts().iter().take_while(|it| !it.sketch().contains('='));
        (Value::concat(name.cloned()), Value::Nil)
    })
}

/// Which word is the script of a shell.
fn script_at(words: &[String]) -> Option<usize> {
    let is_shell = |word: &String| {
        word.ends_with(Text::HOLE)
            || program(word).is_some_and(|it| it.language.as_deref() == Some("shell"))
    };
    let shell = words.iter().position(is_shell)?;
    let about = program(&words[shell]).or(program("sh"))?;
    (shell + 2..words.len()).find(|at| about.script_options.contains(&words[at - 1]))
}

fn expands(text: &str, name: &str) -> bool {
    let rest = text[1..].strip_prefix('{').unwrap_or(&text[1..]).strip_prefix(name);
    rest.is_some_and(|rest| !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_'))
}
