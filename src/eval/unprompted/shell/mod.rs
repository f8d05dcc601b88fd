//! Follows data through a command line or a shell script.

mod dialects;
mod installs;
mod powershell;
mod programs;
mod syntax;

use std::collections::BTreeMap;

use super::journal::{Journal, literal};
use crate::eval::limits;
use crate::facts::Origin;
use crate::facts::conduct::Source;
use crate::link::Program;
use crate::load::paths;
use crate::models::conduct::{CALLS, Syntax};
use crate::source::{FileId, Span};
use syntax::{Command, Part, Redirect, Script, Word};

/// Separates the values that a loop's variable takes.
const OR: char = '\u{1f}';

#[derive(Clone)]
pub enum Line {
    Script(String),
    Words(Vec<String>),
}

pub struct Shell<'s> {
    program: &'s Program<'s>,
    journal: &'s mut Journal,
    variables: BTreeMap<String, String>,
    depth: u32,
    /// The file whose text is being run, so that an act can name its own line.
    file: Option<FileId>,
}

impl<'s> Shell<'s> {
    pub fn new(program: &'s Program<'s>, journal: &'s mut Journal) -> Self {
        Self { program, journal, variables: BTreeMap::new(), depth: 0, file: None }
    }

    /// Each of these gives the output.
    pub fn run_line(&mut self, line: &Line, input: &str) -> String {
        match line {
            Line::Script(text) => self.run(text, input),
            Line::Words(words) => self.execute(words, input),
        }
    }

    pub fn run(&mut self, text: &str, input: &str) -> String {
        self.run_as(Syntax::Posix, text, input)
    }

    fn run_as(&mut self, syntax: Syntax, text: &str, input: &str) -> String {
        self.journal.steps += text.len() as u64 / 8;
        self.script(&dialects::parse(text, syntax), input)
    }

    pub fn run_file(&mut self, file: FileId) {
        let text = &self.program.sources[file].text;
        if text.len() > limits::SCRIPT_BYTES {
            self.journal.cut();
        }
        self.file = Some(file);
        let syntax = dialects::syntax_of(paths::extension(&self.program.sources[file].path));
        self.run_as(syntax, &literal(text), "");
    }

    /// Runs text that is not at its own place in a file.
    fn run_inner(&mut self, syntax: Syntax, text: &str, input: &str) -> String {
        let file = self.file.take();
        let output = self.run_as(syntax, text, input);
        self.file = file;
        output
    }

    fn script(&mut self, script: &Script, input: &str) -> String {
        if self.depth >= limits::SHELL_NESTING || self.journal.steps > limits::UNPROMPTED_STEPS {
            self.journal.cut();
            return String::new();
        }
        self.depth += 1;
        let mut output = String::new();
        for pipeline in script {
            // Through a named pipe, what the last program writes is the input of the first.
            let may_loop = matches!(&pipeline[..], [_, _, .., last] if !last.redirects.is_empty());
            for _ in 0..=usize::from(may_loop) {
                let data =
                    pipeline.iter().fold(input.to_owned(), |data, it| self.command(it, data));
                output = self.joined(output, &data);
            }
        }
        self.depth -= 1;
        output
    }

    /// Text that grows too long keeps only its origins.
    fn joined(&mut self, start: String, end: &str) -> String {
        self.journal.steps += 1 + end.len() as u64 / 16;
        let text = start + end;
        if text.len() > limits::SCRIPT_BYTES { self.journal.derived(&text) } else { text }
    }

    fn command(&mut self, command: &Command, mut input: String) -> String {
        let words: Vec<String> = command.words.iter().map(|word| self.expanded(word)).collect();
        let targets: Vec<_> =
            command.redirects.iter().map(|(how, it)| (*how, self.expanded(it))).collect();
        if let Some(file) = self.file.filter(|_| self.depth == 1 || command.start > 0) {
            let text = &self.program.sources[file].text;
            let start = text.floor_char_boundary(command.start) as u32;
            self.journal.span = Span { file, start, end: start };
        }
        for (redirect, target) in &targets {
            match (redirect, socket(target)) {
                (_, Some(address)) => input += &self.journal.answer_from(&address),
                (Redirect::Here, _) => input += target,
                (Redirect::From, _) => input += &self.read(target),
                (Redirect::Into, _) => {}
            }
        }
        let mut output = match command.group.is_empty() {
            true => self.execute(&words, &input),
            false => self.script(&command.group, &input),
        };
        let is_file = |path: &str| path != "/dev/null" && path.parse::<u8>().is_err();
        for (_, target) in targets.iter().filter(|it| it.0 == Redirect::Into && is_file(&it.1)) {
            match socket(target) {
                Some(address) => _ = self.journal.send(&address, &output),
                None => self.write(target, &output),
            }
            output.clear();
        }
        output
    }

    fn expanded(&mut self, word: &Word) -> String {
        word.iter().fold(String::new(), |text, part| {
            let part = match part {
                Part::Text(text) => text.clone(),
                Part::Variable(name) => self.variable(name),
                Part::Output(script) => self.script(script, ""),
            };
            self.joined(text, &part)
        })
    }

    fn variable(&mut self, name: &str) -> String {
        if let Some(value) = self.variables.get(name).or(CALLS.variables.get(name)) {
            return value.clone();
        }
        match CALLS.identities.get(name) {
            Some(identity) => self.journal.from(Source::Identity(*identity)),
            None if name.is_empty() => self.journal.hole(Vec::new()),
            None => self.journal.hole(vec![Origin::Environment(name.into())]),
        }
    }

    fn read(&mut self, paths: &str) -> String {
        paths.split(OR).map(|path| self.journal.read(path)).collect()
    }

    fn write(&mut self, paths: &str, content: &str) {
        paths.split(OR).for_each(|path| self.journal.write(path, content));
    }
}

/// The host that a path of bash's stands for.
fn socket(path: &str) -> Option<String> {
    let address = path.strip_prefix("/dev/tcp/").or(path.strip_prefix("/dev/udp/"))?;
    Some(address.replace('/', ":"))
}
