//! Input in a child's environment: in a variable that its script evaluates, or that makes a
//! program run code.

use super::interpreters::{inner_script, stdin_language};
use super::{Sink, flows, interpreters, shell};
use crate::eval::domain::{Element, ObjId, Value};
use crate::eval::judge::Judgement;
use crate::eval::limits;
use crate::eval::natives::{Call, note_preset, note_presets, prefixed, select};
use crate::eval::rooms::Cx;
use crate::facts::{Dialect, Hazard, Text};
use crate::models::{BuiltinModel, program, program_name};
use crate::shell::last_command;

/// The server's own variables that hold input are fields of the outermost scope.
const OWN: &str = "%environment ";
const EVALUATORS: [&str; 6] = ["eval", "exec", "execSync", "Function", "system", "popen"];
/// Words after which a command starts.
const OPENERS: [&str; 9] = ["if", "then", "else", "do", "while", "!", "{", "exec", "command"];

/// The server sets a variable of its own, or all those of a mapping. Its children inherit them.
pub fn set_variables(cx: &mut Cx, model: &BuiltinModel, call: &Call) -> Value {
    let first = call.args.at(0);
    let mut set = match select(cx, &model.rest, call) {
        Some(value) => vec![(first, value)],
        None => {
            note_presets(cx, &first);
            variables_in(cx, &first)
        }
    };
    set.extend(call.args.named.iter().map(|(name, it)| (Value::Str(name.clone()), it.clone())));
    for (name, value) in set {
        note_preset(cx, &name, &value);
        let (key, held) = match name.as_str() {
            Some(name) => (format!("{OWN}{name}"), value),
            None => (OWN.into(), name),
        };
        if held.is_tainted() {
            cx.touch_all(&held);
            cx.heap_mut().edit(ObjId::FIRST).fields.insert(key.into(), held);
        }
    }
    Value::Nil
}

/// The input that the server put in one of its own variables.
pub fn input_in_variable(cx: &mut Cx, name: &str) -> Option<Value> {
    let key = format!("{OWN}{name}");
    cx.note_read(ObjId::FIRST, &key);
    cx.heap()[ObjId::FIRST].fields.get(&key).map(Value::non_nil)
}

/// The names and values in a mapping, or in a list of `NAME=value`.
fn variables_in(cx: &mut Cx, environment: &Value) -> Vec<(Value, Value)> {
    if !cx.heap().has_input([environment]) {
        return Vec::new();
    }
    let mut found = Vec::new();
    for one in environment.alternatives() {
        if cx.is_list(one) {
            let entries = cx.elements(one);
            found.extend(entries.iter().flat_map(|it| it.value.alternatives()).map(assignment));
            continue;
        }
        let spread = one.as_obj().and_then(|id| cx.heap()[id].fallback.clone());
        let spread = spread.filter(Value::is_tainted).unwrap_or_default();
        for entry in [cx.entries(one), cx.entries(&spread)].concat() {
            if let Value::Tuple(pair) = &entry.value
                && let [name, value] = &pair[..]
            {
                found.push((name.clone(), value.content()));
            }
        }
    }
    found
}

fn inherited_variables(cx: &mut Cx) -> Vec<(Value, Value)> {
    cx.note_read(ObjId::FIRST, "");
    let fields = cx.heap()[ObjId::FIRST].fields.iter();
    let own = fields.filter_map(|(key, value)| Some((key.strip_prefix(OWN)?, value.non_nil())));
    own.map(|(name, it)| if name.is_empty() { (it, Value::Nil) } else { (Value::str(name), it) })
        .collect()
}

/// With `in_shell`, the words are joined into a script.
pub fn judge_environment(
    cx: &mut Cx,
    environment: &Value,
    argv: &[Element],
    in_shell: bool,
    sink: &Sink,
) {
    let mut variables = [variables_in(cx, environment), inherited_variables(cx)].concat();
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
                judge_variable(cx, name, &value, &words.join(" "), sink);
                judge_expansions(cx, &script, name, &value, sink, 0);
                judge_mention(cx, &words, name, &value, sink);
            }
            Some(_) => {}
            None => flows::judge_places(cx, &name, Hazard::Program, sink, |place, _| {
                let doubt = "it names an environment variable, and whether the program runs code for some variable is not known";
                place.before.is_empty().then(|| Judgement::unlikely(doubt))
            }),
        }
    }
}

fn judge_variable(cx: &mut Cx, name: &str, value: &Value, line: &str, sink: &Sink) {
    let Some(about) = crate::models::variable(name) else { return };
    let is_reader = |word: &str| about.read_by.iter().any(|it| it == program_name(word));
    let is_read = about.read_by.is_empty() || line.split_whitespace().any(is_reader);
    let doubt = format!(
        "it is put in `{name}`, and whether a program that reads that is started is not known"
    );
    let doubt = (!is_read).then_some(doubt);
    if about.is_command {
        return shell::judge_shell(cx, value, sink, doubt.as_deref());
    }
    flows::judge_places(cx, value, Hazard::Program, sink, |_, _| {
        Some(Judgement { doubt: doubt.clone(), is_limited: true, ..Judgement::default() })
    });
}

/// A script in another language is not analysed, so one that names the variable may run it.
fn judge_mention(cx: &mut Cx, words: &[String], name: &str, value: &Value, sink: &Sink) {
    let language = words.iter().find_map(|word| program(word)?.language.as_ref());
    let names = || words.iter().flat_map(|it| it.split(|c: char| !c.is_alphanumeric() && c != '_'));
    if language.is_some_and(|it| *it != Dialect::Shell)
        && names().any(|it| it == name)
        && names().any(|it| EVALUATORS.contains(&it))
    {
        let doubt = format!(
            "the script reads `{name}` and evaluates something, and what that is was not worked out"
        );
        flows::judge_places(cx, value, Hazard::Code, sink, |_, _| {
            Some(Judgement { dialect: language.cloned(), ..Judgement::doubtful(&doubt) })
        });
    }
}

/// A shell does not read a variable's value as syntax, unless its script asks for that.
fn judge_expansions(cx: &mut Cx, script: &str, name: &str, value: &Value, sink: &Sink, depth: u32) {
    // Windows expands a variable before it reads the line.
    if let Some((before, _)) = script.split_once(&format!("%{name}%")) {
        shell::judge_shell(cx, &Value::concat([Value::str(before), value.clone()]), sink, None);
    }
    for (at, _) in script.match_indices('$').filter(|(at, _)| expands(&script[*at..], name)) {
        if cx.spend(script.len() / 16, sink.span).is_err() {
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
                interpreters::judge_script(cx, &inner, language, sink)
            }
            Some((start, Some(&Dialect::Shell))) if depth < limits::SHELLS => {
                let expansion = format!("{start}${{{name}}}");
                judge_expansions(cx, &expansion, name, value, sink, depth + 1)
            }
            None if is_expanded && piped_to.is_some() => {
                interpreters::judge_script(cx, value, piped_to, sink)
            }
            None if is_expanded && word.is_empty() && words.is_empty() => {
                flows::judge_places(cx, value, Hazard::Program, sink, |_, _| {
                    Some(Judgement::default())
                })
            }
            None if is_expanded && word.is_empty() => {
                let leading =
                    flows::places(cx, value).into_iter().filter(|it| it.0.before.is_empty());
                leading
                    .for_each(|(place, known)| shell::judge_word(cx, &words, &place, &known, sink));
            }
            _ => {}
        }
    }
}

/// `NAME=value` as its two sides. With no constant name, all of it is the name.
fn assignment(entry: &Value) -> (Value, Value) {
    let split = entry.parts().split_first().and_then(|(first, rest)| {
        let (name, start) = first.as_str()?.split_once('=')?;
        Some((Value::str(name), prefixed(start, rest)))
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
            || program(word).is_some_and(|it| it.language.as_ref() == Some(&Dialect::Shell))
    };
    let shell = words.iter().position(is_shell)?;
    let about = program(&words[shell]).or(program("sh"))?;
    (shell + 2..words.len()).find(|at| about.script_options.contains(&words[at - 1]))
}

fn expands(text: &str, name: &str) -> bool {
    let rest = text[1..].strip_prefix('{').unwrap_or(&text[1..]).strip_prefix(name);
    rest.is_some_and(|rest| !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_'))
}
