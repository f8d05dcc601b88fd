//! Splits a command line into words as a shell would, if splitting is all that the shell does.

use super::text::{Piece, Unit, push, units};
use crate::shell::{Reader, Role};
use crate::source::Span;

pub type Word<'p> = Vec<Piece<'p>>;

/// `None` for a pipe, a redirection, a pattern of files, a variable, an escape or a second line.
pub fn split<'p>(pieces: &[Piece<'p>]) -> Option<Vec<Word<'p>>> {
    let (mut words, mut word, mut reader) = (Vec::new(), None::<Word>, Reader::default());
    for unit in units(pieces) {
        let character = match unit {
            Unit::Char(character) => character,
            Unit::Value(value) => {
                word.get_or_insert_default().push(Piece::Value(value));
                continue;
            }
        };
        let is_inert = match reader.open_quote {
            None => character.is_alphanumeric() || "-_./:=,@+%".contains(character),
            Some(quote) => quote == '\'' || !"$`".contains(character),
        };
        match reader.read(character) {
            Role::Space => words.extend(word.take()),
            Role::Quote => _ = word.get_or_insert_default(),
            Role::Text if is_inert => push(word.get_or_insert_default(), character),
            _ => return None,
        }
    }
    words.extend(word);
    reader.open_quote.is_none().then_some(words)
}

/// The values that stand between quotes, where a shell neither splits nor expands them.
pub fn quoted(pieces: &[Piece]) -> Vec<Span> {
    let (mut spans, mut reader) = (Vec::new(), Reader::default());
    for unit in units(pieces) {
        match unit {
            Unit::Char(character) => _ = reader.read(character),
            Unit::Value(value) => spans.extend(reader.open_quote.map(|_| value.span)),
        }
    }
    spans
}

/// The text of a word that holds no value.
pub fn constant<'w>(word: &'w Word) -> Option<&'w str> {
    if let [Piece::Text(text)] = &word[..] { Some(text) } else { None }
}

pub fn starts_with_value(word: &Word) -> bool {
    word.first().and_then(Piece::value).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Option<Vec<String>> {
        let words = split(&[Piece::Text(line.into())])?;
        Some(words.iter().map(|word| constant(word).unwrap_or_default().to_owned()).collect())
    }

    #[test]
    fn quotes_group_words_and_are_taken_off() {
        assert_eq!(words(r#" a  'b $c' --d="e f"g '' "#).unwrap(), ["a", "b $c", "--d=e fg", ""]);
    }

    #[test]
    fn whatever_else_a_shell_acts_on_is_refused() {
        for rest in
            ["| b", "> b", "&& b", "; b", "*.md", "~/b", "$B", "\"$B\"", "\\ b", "\nb", "'b"]
        {
            assert_eq!(words(&format!("a {rest}")), None, "{rest}");
        }
    }
}
