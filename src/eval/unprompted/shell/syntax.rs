//! Parses a shell script into pipelines. Conditions and loops are flattened, since any part may run.

use std::iter::Peekable;
use std::str::CharIndices;

use crate::eval::limits;
use crate::models::conduct::{COMMANDS, Does, Syntax};

pub type Script = Vec<Pipeline>;
pub type Pipeline = Vec<Command>;
pub type Word = Vec<Part>;

#[derive(Debug, Default)]
pub struct Command {
    /// Its offset in the text.
    pub start: usize,
    pub words: Vec<Word>,
    pub redirects: Vec<(Redirect, Word)>,
    /// The commands in parentheses or braces, if that is what it is.
    pub group: Script,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Redirect {
    From,
    Into,
    /// The word is the input itself.
    Here,
}

#[derive(Debug)]
pub enum Part {
    Text(String),
    Variable(String),
    Output(Script),
}

pub fn parse(text: &str) -> Script {
    Parser::new(text, 0).script(None)
}

struct Parser<'t> {
    text: &'t str,
    rest: Peekable<CharIndices<'t>>,
    depth: u32,
    /// Where the here-documents of the present line end.
    resume_at: Option<usize>,
}

impl<'t> Parser<'t> {
    fn new(text: &'t str, depth: u32) -> Self {
        Self { text, rest: text.char_indices().peekable(), depth, resume_at: None }
    }

    fn peek(&mut self) -> Option<char> {
        self.rest.peek().map(|it| it.1)
    }

    fn offset(&mut self) -> usize {
        self.rest.peek().map_or(self.text.len(), |it| it.0)
    }

    fn eat(&mut self, wanted: char) -> bool {
        self.rest.next_if(|it| it.1 == wanted).is_some()
    }

    fn take_while(&mut self, fits: impl Fn(char) -> bool) -> String {
        std::iter::from_fn(|| self.rest.next_if(|it| fits(it.1))).map(|it| it.1).collect()
    }

    fn nested(&mut self, end: char) -> Script {
        if self.depth >= limits::SHELL_NESTING {
            return Script::new();
        }
        self.depth += 1;
        let script = self.script(Some(end));
        self.depth -= 1;
        script
    }

    fn script(&mut self, end: Option<char>) -> Script {
        let (mut script, mut pipeline) = (Script::new(), Pipeline::new());
        loop {
            let command = self.command(end);
            let is_empty = command.words.is_empty() && command.group.is_empty();
            let is_empty = is_empty && command.redirects.is_empty();
            pipeline.extend((!is_empty).then_some(command));
            let next = self.rest.next().map(|it| it.1);
            if next == Some('\n')
                && let Some(resume) = self.resume_at.take()
            {
                while self.rest.next_if(|it| it.0 < resume).is_some() {}
            }
            let goes_on = next == Some('|') && !self.eat('|') || next == Some('\n') && is_empty;
            if !goes_on && !pipeline.is_empty() {
                script.push(std::mem::take(&mut pipeline));
            }
            if next.is_none() || next == end {
                return script;
            }
        }
    }

    fn command(&mut self, end: Option<char>) -> Command {
        self.take_while(|c| c == ' ' || c == '\t');
        let mut command = Command { start: self.offset(), ..Command::default() };
        loop {
            self.take_while(|c| c == ' ' || c == '\t');
            let rest = &self.text[self.offset()..];
            let is_first = command.words.is_empty();
            match self.peek() {
                Some('&') if rest.starts_with("&>") => _ = self.rest.next(),
                None | Some('\n' | ';' | '&' | '|' | ')') => return command,
                Some('`') if end == Some('`') => return command,
                Some('}') if end == Some('}') && is_first => return command,
                Some('#') => _ = self.take_while(|c| c != '\n'),
                Some('{') if is_first && rest[1..].starts_with(char::is_whitespace) => {
                    self.rest.next();
                    command.group = self.nested('}');
                }
                Some('(') => {
                    self.rest.next();
                    let inner = self.nested(')');
                    match is_first {
                        true => command.group = inner,
                        // It defines a function, whose body follows.
                        false if inner.is_empty() => command.words.clear(),
                        false => command.words.push(vec![Part::Output(inner)]),
                    }
                }
                Some('<' | '>') if !rest[1..].starts_with('(') => {
                    let redirect = self.redirect(end);
                    command.redirects.push(redirect);
                }
                Some('0'..='9') if rest[1..].starts_with(['<', '>']) => _ = self.rest.next(),
                Some(_) => {
                    let word = self.word(end);
                    let has_own_syntax =
                        matches!(&word[..], [Part::Text(name)] if is_powershell(name));
                    command.words.extend(Some(word).filter(|it| !it.is_empty()));
                    command
                        .words
                        .extend(has_own_syntax.then(|| vec![Part::Text(self.as_written())]));
                }
            }
        }
    }

    /// The rest of the command. On Windows no shell expands it before PowerShell reads it.
    fn as_written(&mut self) -> String {
        let (mut text, mut quote, mut depth) = (String::new(), None, 0_u32);
        while let Some((_, next)) = self.rest.next_if(|(_, next)| {
            quote.is_some() || *next != '\n' && (depth > 0 || !";&|)`".contains(*next))
        }) {
            match (next, quote) {
                _ if next == '"' && text.ends_with('\\') => {}
                ('"' | '\'', None) => quote = Some(next),
                ('(' | '{', None) => depth += 1,
                (')' | '}', None) => depth = depth.saturating_sub(1),
                _ => quote = quote.filter(|it| *it != next),
            }
            text.push(next);
        }
        text
    }

    fn redirect(&mut self, end: Option<char>) -> (Redirect, Word) {
        let operator = self.take_while(|c| "<>&".contains(c));
        if operator == "<<" {
            self.eat('-');
        }
        self.take_while(|c| c == ' ');
        let word = self.word(end);
        match &*operator {
            "<<" => (Redirect::Here, self.here_document(&word)),
            "<<<" => (Redirect::Here, word),
            "<" | "<&" => (Redirect::From, word),
            _ => (Redirect::Into, word),
        }
    }

    fn here_document(&mut self, delimiter: &Word) -> Word {
        let Some(Part::Text(delimiter)) = delimiter.first() else { return Word::new() };
        let here = self.offset();
        let line_end = || self.text[here..].find('\n').map_or(self.text.len(), |at| here + at + 1);
        let start = self.resume_at.unwrap_or_else(line_end);
        let lines = || self.text[start..].split_inclusive('\n');
        let length: usize = lines().take_while(|it| it.trim() != delimiter).map(str::len).sum();
        let last = self.text[start + length..].split_inclusive('\n').next().unwrap_or_default();
        self.resume_at = Some(start + length + last.len());
        let mut word = Word::new();
        Parser::new(&self.text[start..start + length], self.depth + 1).quoted(None, &mut word);
        word
    }

    fn word(&mut self, end: Option<char>) -> Word {
        let mut word = Word::new();
        if self.eat('<') || self.eat('>') {
            self.eat('(');
            return vec![Part::Output(self.nested(')'))];
        }
        let is_inside = |c: char| !" \t\n;&|<>()".contains(c) && (c != '`' || end != Some('`'));
        while let Some((_, character)) = self.rest.next_if(|it| is_inside(it.1)) {
            match character {
                '\'' => {
                    push(&mut word, &self.take_while(|c| c != '\''));
                    self.rest.next();
                }
                '"' => self.quoted(Some('"'), &mut word),
                other => self.character(other, &mut word),
            }
        }
        word
    }

    fn quoted(&mut self, end: Option<char>, word: &mut Word) {
        push(word, "");
        while let Some((_, character)) = self.rest.next().filter(|it| Some(it.1) != end) {
            self.character(character, word);
        }
    }

    fn character(&mut self, character: char, word: &mut Word) {
        let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        match character {
            '\\' if self.eat('\n') => {}
            // Before a letter it is part of a Windows path, or an escape that another program reads.
            '\\' if let Some((_, next)) =
                self.rest.next_if(|it| !it.1.is_alphanumeric() && it.1 != '.') =>
            {
                push(word, &next.to_string())
            }
            '`' => word.push(Part::Output(self.nested('`'))),
            '$' if self.eat('(') => word.push(Part::Output(self.nested(')'))),
            '$' if self.eat('{') => {
                word.push(Part::Variable(self.take_while(is_name)));
                self.take_while(|c| c != '}');
                self.rest.next();
            }
            '$' if self.peek().is_some_and(is_name) => {
                let name = self.take_while(is_name);
                let name =
                    if name == "env" && self.eat(':') { self.take_while(is_name) } else { name };
                word.push(Part::Variable(name));
            }
            other => push(word, other.encode_utf8(&mut [0; 4])),
        }
    }
}

fn is_powershell(word: &str) -> bool {
    COMMANDS
        .program(&super::programs::name_of(word))
        .is_some_and(|it| it.does == Does::Interpret && it.syntax == Syntax::Powershell)
}

fn push(word: &mut Word, text: &str) {
    match word.last_mut() {
        Some(Part::Text(start)) => start.push_str(text),
        _ => word.push(Part::Text(text.into())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_groups_and_here_documents_keep_their_commands_apart() {
        let script = parse("(a; b) | c 'x | y' 2>/dev/null && cat <<E >f\nd | e\nE\ng \"$(h)\"");
        assert_eq!(script.iter().map(Vec::len).collect::<Vec<_>>(), [2, 1, 1]);
        assert_eq!((script[0][0].group.len(), script[0][1].words.len()), (2, 2));
        assert_eq!(script[1][0].redirects[0].0, Redirect::Here);
    }

    #[test]
    fn any_start_of_a_script_parses() {
        let text = "f() { é `a $(b <(c) ${d:-é}) <<-'E' 1>&2 \\\n| \"x\\\"` ; }\né\nE\n((( <<";
        assert!(text.char_indices().skip(1).all(|(at, _)| parse(&text[..at]).len() < 9));
    }
}
