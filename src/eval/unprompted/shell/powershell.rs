//! Lowers PowerShell to the pipelines of a POSIX script. An expression becomes a word, and a method
//! that `rules/malice/commands.toml` knows becomes a program whose name starts with a dot.

use super::syntax::{Command, Part, Pipeline, Redirect, Script, Word};
use crate::eval::limits;
use crate::eval::unprompted::journal::is_hole;
use crate::load::has_word;
use crate::models::conduct::COMMANDS;

/// What the arguments of `powershell` ask for.
#[derive(Debug, PartialEq, Eq)]
pub enum Launch<'t> {
    Text(String),
    Encoded(&'t str),
    File(&'t str),
    Input,
}

/// An option may be cut to any start of its name.
pub fn launch(arguments: &str) -> Launch<'_> {
    const VALUED: [&str; 6] =
        ["executionpolicy", "ep", "windowstyle", "workingdirectory", "version", "outputformat"];
    let split = |text| str::split_once(text, ' ').map_or((text, ""), |it| (it.0, it.1.trim()));
    let mut rest = arguments.trim();
    while let Some(option) = rest.strip_prefix('-') {
        let (name, after) = split(option);
        let is = |full: &str| !name.is_empty() && full.starts_with(&name.to_lowercase());
        let (value, beyond) = split(after);
        rest = after;
        if is("encodedcommand") || is("ec") {
            // Text that the program encodes itself is seen as it is written.
            let is_digit =
                |c: char| c.is_ascii_alphanumeric() || "+/=\"'".contains(c) || is_hole(c);
            let is_encoded = value.chars().all(is_digit)
                && (beyond.is_empty() || beyond.starts_with(['-', '>', '2']));
            return if is_encoded { Launch::Encoded(value) } else { Launch::Text(after.into()) };
        } else if is("file") {
            return Launch::File(value.trim_matches(['"', '\'']));
        } else if is("command") {
            break;
        } else if VALUED.into_iter().any(is) {
            rest = beyond;
        }
    }
    let inside = |quote| rest.strip_prefix(quote)?.strip_suffix(quote);
    match inside('"').or_else(|| inside('\'')).unwrap_or(rest) {
        "" | "-" => Launch::Input,
        text => Launch::Text(text.replace("\\\"", "\"").replace("\\$", "$")),
    }
}

pub fn parse(text: &str) -> Script {
    Parser { text, at: 0, depth: 0 }.script(None)
}

struct Parser<'t> {
    text: &'t str,
    at: usize,
    depth: u32,
}

impl<'t> Parser<'t> {
    fn rest(&self) -> &'t str {
        &self.text[self.at..]
    }

    fn next(&mut self) -> Option<char> {
        self.rest().chars().next().inspect(|it| self.at += it.len_utf8())
    }

    fn eat(&mut self, start: &str) -> bool {
        self.rest().starts_with(start).then(|| self.at += start.len()).is_some()
    }

    fn take_while(&mut self, fits: impl Fn(char) -> bool) -> &'t str {
        let rest = self.rest();
        let taken = &rest[..rest.find(|c| !fits(c)).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    fn take_through(&mut self, end: &str) -> &'t str {
        let rest = self.rest();
        let taken = rest.split_once(end).map_or(rest, |it| it.0);
        self.at += taken.len();
        self.eat(end);
        taken
    }

    /// Skips blanks and comments. Gives whether the present command goes on.
    fn goes_on(&mut self) -> bool {
        loop {
            self.take_while(|c| c.is_whitespace() && c != '\n');
            if self.eat("<#") {
                self.take_through("#>");
            } else if self.eat("#") {
                self.take_while(|c| c != '\n');
            } else if !self.eat("`\n") && !self.eat("`\r\n") {
                return self.rest().starts_with(|c| !"\n;|&)}".contains(c));
            }
        }
    }

    /// What nests too deeply is left unread.
    fn nested<T: Default>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth >= limits::SHELL_NESTING * 2 {
            self.next();
            return T::default();
        }
        self.depth += 1;
        let found = read(self);
        self.depth -= 1;
        found
    }

    fn script(&mut self, end: Option<char>) -> Script {
        let mut script = Script::new();
        loop {
            script.extend(Some(self.pipeline()).filter(|it| !it.is_empty()));
            let next = self.next();
            if next.is_none() || next == end {
                return script;
            }
        }
    }

    fn pipeline(&mut self) -> Pipeline {
        let mut pipeline = Pipeline::new();
        while self.goes_on() {
            let start = self.at;
            pipeline.push(Command { start, ..self.nested(Self::command) });
            self.goes_on();
            if self.eat("|") {
                self.take_while(|c| c.is_whitespace() || c == '|');
            }
        }
        pipeline
    }

    fn command(&mut self) -> Command {
        let is_called = self.text[..self.at].trim_end().ends_with('&');
        if !is_called && self.rest().starts_with(['$', '(', '[', '\'', '"', '@']) {
            let value = self.expression();
            return match &value[..] {
                [Part::Variable(name)] if self.eat("=") => {
                    assignment(name, vec![Part::Output(vec![self.pipeline()])])
                }
                _ => self.with_arguments(giving(value)),
            };
        }
        let mut command = self.with_arguments(Command::default());
        let Some([Part::Text(name)]) = command.words.first().map(|it| &it[..]) else {
            return command;
        };
        let name = name.to_lowercase();
        if name == "new-object" || name == "join-path" {
            let mut operands = command.words.split_off(1);
            operands
                .retain(|it| !matches!(it.first(), Some(Part::Text(it)) if it.starts_with('-')));
            return giving(match (&*name, &operands[..]) {
                ("new-object", [class, ..]) if let [Part::Text(class)] = &class[..] => {
                    call(&class.clone(), Word::new(), operands.split_off(1))
                }
                _ => separated(operands, "/"),
            });
        }
        // Its own commands take their options in any case.
        for word in
            command.words.iter_mut().filter(|_| name.contains('-') || has_word("iwr irm", &name))
        {
            if let [Part::Text(option)] = &mut word[..]
                && option.starts_with('-')
            {
                option.make_ascii_lowercase();
            }
        }
        command
    }

    fn with_arguments(&mut self, mut command: Command) -> Command {
        while self.goes_on() {
            if self.rest().trim_start_matches(['2', '*']).starts_with('>') {
                self.take_while(|c| "2*>& ".contains(c));
                command.redirects.push((Redirect::Into, self.argument()));
            } else if self.eat("(") {
                let mut values = self.nested(Self::arguments);
                if let [only] = &mut values[..] {
                    *only = self.members(std::mem::take(only));
                }
                command.words.extend(values);
            } else if !self.eat(",") {
                command.words.push(self.argument());
            }
        }
        command
    }

    fn argument(&mut self) -> Word {
        let mut word = Word::new();
        if self.rest().starts_with(['$', '\'', '"', '@', '{', '[']) {
            word = self.nested(Self::operand);
        }
        let mut bare = Parser {
            text: self.take_while(|c| !" \t\r\n;|&(){},>".contains(c) && !c.is_whitespace()),
            at: 0,
            ..*self
        };
        word.extend(bare.interpolated(None));
        word
    }

    /// Whatever the operators, the result holds all of the operands.
    fn expression(&mut self) -> Word {
        let mut word = self.nested(Self::operand);
        while self.goes_on() && self.rest().starts_with(['+', '-']) {
            if self.eat("+") {
                if self.rest().starts_with('=') {
                    break;
                }
            } else {
                self.take_while(|c| c == '-' || c.is_alphabetic());
            }
            self.goes_on();
            word.extend(self.nested(Self::operand));
        }
        word
    }

    fn operand(&mut self) -> Word {
        let value = if self.eat("'") {
            text(self.take_through("'"))
        } else if self.eat("@'") {
            text(self.take_through("'@"))
        } else if self.eat("\"") || self.eat("@\"") {
            self.interpolated(Some('"'))
        } else if self.eat("(") || self.eat("$(") || self.eat("@(") {
            vec![Part::Output(self.script(Some(')')))]
        } else if self.eat("{") {
            vec![Part::Output(self.script(Some('}')))]
        } else if self.eat("@{") {
            self.table()
        } else if self.eat("$") {
            vec![self.variable()]
        } else if self.eat("[") {
            let class = self.take_through("]");
            self.take_while(|c| c == ']');
            if !self.rest().starts_with("::") {
                return self.nested(Self::operand);
            } else if self.eat("::new(") {
                call(class, Word::new(), self.arguments())
            } else {
                Word::new()
            }
        } else {
            text(self.take_while(char::is_alphanumeric))
        };
        self.members(value)
    }

    fn members(&mut self, mut value: Word) -> Word {
        for _ in 0..limits::SHELL_NESTING {
            if self.eat("[") {
                self.take_through("]");
            } else if self.eat(".") || self.eat("::") {
                let name = self.take_while(char::is_alphanumeric);
                if self.eat("(") {
                    value = call(name, value, self.nested(Self::arguments));
                }
            }
        }
        value
    }

    /// Up to and with the closing parenthesis.
    fn arguments(&mut self) -> Vec<Word> {
        let mut values = Vec::new();
        loop {
            self.take_while(char::is_whitespace);
            let start = self.at;
            let value = match self.rest().starts_with(char::is_alphabetic) {
                true => vec![Part::Output(vec![self.pipeline()])],
                false => self.expression(),
            };
            self.goes_on();
            values.push(match &value[..] {
                [Part::Variable(name)] if self.eat("=") => {
                    run(assignment(name, vec![Part::Output(vec![self.pipeline()])]))
                }
                _ if self.eat("|") => {
                    let stages = std::iter::once(giving(value)).chain(self.pipeline());
                    vec![Part::Output(vec![stages.collect()])]
                }
                _ => value,
            });
            if self.eat(")") || !self.eat(",") && self.at == start && self.next().is_none() {
                values.retain(|it| !matches!(&it[..], [Part::Text(it)] if it.is_empty()));
                return values;
            }
        }
    }

    /// The values of a hash table.
    fn table(&mut self) -> Word {
        let mut values = Script::new();
        loop {
            self.take_while(|c| c != '=' && c != '}');
            if self.next() != Some('=') {
                return vec![Part::Output(values)];
            }
            values.push(self.pipeline());
        }
    }

    fn variable(&mut self) -> Part {
        let name = match self.eat("{") {
            true => self.take_through("}"),
            false => self.take_while(|c| c.is_alphanumeric() || c == '_' || c == ':'),
        };
        Part::Variable(name.rsplit(':').next().unwrap_or(name).to_uppercase())
    }

    fn interpolated(&mut self, end: Option<char>) -> Word {
        let mut word = Word::new();
        loop {
            let plain = self.take_while(|c| c != '$' && c != '`' && Some(c) != end);
            word.extend((!plain.is_empty()).then(|| Part::Text(plain.into())));
            match self.next() {
                Some('$') if self.eat("(") => {
                    word.push(Part::Output(self.nested(|it| it.script(Some(')')))))
                }
                Some('$') => word.push(self.variable()),
                Some('`') => word.extend(self.next().map(|it| Part::Text(it.into()))),
                _ => return word,
            }
        }
    }
}

fn text(text: &str) -> Word {
    vec![Part::Text(text.into())]
}

fn separated(words: Vec<Word>, separator: &str) -> Word {
    let mut all: Word =
        words.into_iter().flat_map(|it| text(separator).into_iter().chain(it)).collect();
    all.drain(..all.len().min(1));
    all
}

fn run(command: Command) -> Word {
    vec![Part::Output(vec![vec![command]])]
}

fn giving(value: Word) -> Command {
    Command {
        words: vec![text("cat")],
        redirects: vec![(Redirect::Here, value)],
        ..Command::default()
    }
}

fn assignment(name: &str, value: Word) -> Command {
    let word = text(&format!("{name}=")).into_iter().chain(value).collect();
    Command { words: vec![word], ..Command::default() }
}

/// A method, or the constructor of a class. One that is not known gives what it was given.
fn call(name: &str, receiver: Word, mut arguments: Vec<Word>) -> Word {
    let name = format!(".{}", name.rsplit('.').next().unwrap_or(name).to_lowercase());
    if COMMANDS.program(&name).is_some() {
        arguments.insert(0, text(&name));
        let redirects = vec![(Redirect::Here, receiver)];
        return run(Command { words: arguments, redirects, ..Command::default() });
    }
    match arguments.first().map(|it| &it[..]) {
        Some([Part::Variable(buffer)]) if name == ".read" => run(assignment(buffer, receiver)),
        _ => {
            let is_text = |word: &Word| word.iter().all(|it| matches!(it, Part::Text(_)));
            arguments.retain(|it| receiver.is_empty() || !is_text(it));
            receiver.into_iter().chain(arguments.into_iter().flatten()).collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_may_be_cut_short() {
        assert_eq!(launch("-nop -w hidden -ep Bypass -c \"a; b\""), Launch::Text("a; b".into()));
        assert_eq!(launch("-NoProfile -e YQ=="), Launch::Encoded("YQ=="));
        assert_eq!(launch("-ExecutionPolicy Bypass -File a.ps1 b"), Launch::File("a.ps1"));
    }

    #[test]
    fn any_part_of_a_script_parses() {
        let text = "$é = [a]::new(@{k='v'; l=$(b \"x$y`\"\")}).M(1 -f 2, (c|d))[0] 2>&1 <# #> ]\n\
            if (($e = 1) -ne 0) { & $f a,b } @'\n'@ )} ((((((((((((((((((((((((((((((((((((((((((((";
        for (at, _) in text.char_indices() {
            assert!(parse(&text[..at]).len() + parse(&text[at..]).len() < text.len());
        }
    }
}
