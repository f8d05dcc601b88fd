//! Finds the server in a line that is given to a shell.

use super::options::Call;
use super::{Command, Runs};
use crate::clients::knowledge::LAUNCHERS;
use crate::clients::word::Word;
use crate::load::has_word;
use crate::shell::{Reader, Role};

const MOST_COMMANDS: usize = 100;

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Posix,
    /// A backslash is part of a path.
    Windows,
}

impl Dialect {
    pub fn of(line: &str) -> Self {
        if line.contains(":\\") || line.contains(".\\") { Self::Windows } else { Self::Posix }
    }
}

pub fn posix(command: &mut Command, call: &Call) {
    match (call.values("-c").next(), call.operands) {
        (Some(script), _) => line(command, script, &[], Dialect::Posix),
        (None, [file, rest @ ..]) => command.start(Runs::Program(file.clone()), rest),
        (None, []) => {}
    }
}

/// `cmd` and PowerShell join their arguments into one line.
pub fn windows(command: &mut Command, words: &[Word]) {
    let starts_line = |it: &Word| has_word("/c /k -c -command", &it.text.to_ascii_lowercase());
    match words.iter().position(starts_line).map(|at| &words[at + 1..]) {
        Some([script]) => line(command, script, &[], Dialect::Windows),
        Some(words @ [first, rest @ ..]) => {
            let is_operator = |it: &Word| has_word("& && | || ;", &it.text);
            if words.iter().any(is_operator) {
                run_all(command, words.split(is_operator).map(<[Word]>::to_vec).collect());
            } else {
                command.read_program(first.clone(), rest.to_vec());
            }
        }
        _ => command.unknown("it runs a script or an encoded command of a Windows shell"),
    }
}

/// The `arguments` are added to its last command.
pub fn line(command: &mut Command, script: &Word, arguments: &[Word], dialect: Dialect) {
    if script.text.contains("$(") || script.text.contains('`') {
        command.also_runs(script, "a command whose output becomes a part of the line".into());
    }
    let mut commands = split(script, dialect);
    commands.last_mut().into_iter().for_each(|last| last.extend_from_slice(arguments));
    run_all(command, commands);
}

/// The server is the last command that is not idle.
fn run_all(command: &mut Command, mut commands: Vec<Vec<Word>>) {
    commands.retain(|words| {
        words.first().is_some_and(|it| !has_word(&LAUNCHERS.idle_commands, &it.program()))
    });
    let Some((server, before)) = commands.split_last() else { return };
    if before.len() > MOST_COMMANDS {
        return command.unknown("its command is a long script");
    }
    for words in before {
        match (&*words[0].program(), &words[1..]) {
            ("cd" | "pushd", [.., folder]) => command.folders.push(folder.clone()),
            ("export" | "set", settings) => _ = command.after_assignments(settings),
            ("source" | ".", _) => command.has_hidden_variables = true,
            (fetcher @ ("curl" | "wget" | "irm" | "iwr"), _) => {
                command.float(fetcher, words[0].with("a script from the network"));
                return command
                    .unknown("it downloads what it runs from an address, which is not contacted");
            }
            _ => {
                if let [program, ..] = command.after_assignments(words) {
                    command.also_runs(program, format!("the command `{}`", program.shown()));
                }
            }
        }
    }
    command.run(server);
}

/// The words of each command, without redirections. A substitution becomes a reference.
fn split(script: &Word, dialect: Dialect) -> Vec<Vec<Word>> {
    let text = if dialect == Dialect::Windows {
        script.text.replace('\\', "/")
    } else {
        script.text.clone()
    };
    let text = without_substitutions(&text.replace("2>&1", "").replace(">&2", ""));
    let (mut commands, mut words, mut word) = (Vec::new(), Vec::new(), String::new());
    let (mut reader, mut is_redirected) = (Reader::default(), false);
    for character in text.chars().chain(['\n']) {
        match reader.read(character) {
            Role::Text => word.push(character),
            Role::Quote | Role::Escape => {}
            role @ (Role::Space | Role::EndOfCommand) => {
                let done = std::mem::take(&mut word);
                if done.trim_start_matches(['1', '2']).starts_with(['>', '<']) {
                    is_redirected = done.ends_with(['>', '<']);
                } else if !done.is_empty() && !std::mem::take(&mut is_redirected) {
                    words.push(script.with(&done));
                }
                if role == Role::EndOfCommand && !words.is_empty() {
                    commands.push(std::mem::take(&mut words));
                }
            }
        }
    }
    commands
}

fn without_substitutions(line: &str) -> String {
    const OUTPUT: &str = "${output}";
    let (mut kept, mut depth, mut is_ticked) = (String::new(), 0_usize, false);
    for character in line.chars() {
        match character {
            '(' if depth > 0 => depth += 1,
            ')' if depth > 0 => depth -= 1,
            _ if depth > 0 => {}
            '`' => {
                is_ticked = !is_ticked;
                kept.extend(is_ticked.then_some(OUTPUT));
            }
            _ if is_ticked => {}
            '(' if kept.ends_with('$') => {
                kept.push_str(&OUTPUT[1..]);
                depth = 1;
            }
            _ => kept.push(character),
        }
    }
    kept
}
