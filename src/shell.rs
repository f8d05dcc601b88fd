//! Reads a command line as a POSIX shell does, a character at a time, so that it may be unfinished
//! or have values between its parts.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It is part of the word, and the shell may act on it if no quote is open.
    Text,
    Quote,
    Escape,
    Space,
    EndOfCommand,
}

#[derive(Default)]
pub struct Reader {
    pub open_quote: Option<char>,
    is_escaped: bool,
}

impl Reader {
    pub fn read(&mut self, character: char) -> Role {
        let role = match (self.open_quote, character) {
            _ if self.is_escaped => Role::Text,
            (Some(open), _) if open == character => Role::Quote,
            (None, '\'' | '"') => Role::Quote,
            (None | Some('"'), '\\') => Role::Escape,
            (None, ' ' | '\t') => Role::Space,
            (None, ';' | '|' | '&' | '\n') => Role::EndOfCommand,
            _ => Role::Text,
        };
        if role == Role::Quote {
            self.open_quote = self.open_quote.xor(Some(character));
        }
        self.is_escaped = role == Role::Escape;
        role
    }
}

/// The quote that is still open at the end.
pub fn open_quote(line: &str) -> Option<char> {
    let mut reader = Reader::default();
    line.chars().for_each(|character| _ = reader.read(character));
    reader.open_quote
}

/// The words of the last command as its program receives them, and the quote that is still open.
pub fn last_command(line: &str) -> (Vec<String>, Option<char>) {
    let (mut words, mut word, mut reader) = (Vec::new(), String::new(), Reader::default());
    for character in line.chars() {
        match reader.read(character) {
            Role::Text => word.push(character),
            Role::Space if !word.is_empty() => words.push(std::mem::take(&mut word)),
            Role::EndOfCommand => (words, word) = Default::default(),
            Role::Space | Role::Quote | Role::Escape => {}
        }
    }
    words.push(word);
    (words, reader.open_quote)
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
