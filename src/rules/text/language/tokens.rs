//! Splits text into sentences of normalised tokens, undoing the usual disguises of spelling.

use std::borrow::Cow;
use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

use super::shapes;

#[derive(Clone, Debug)]
pub struct Token<'t> {
    /// In lower case, with no accents, invisible characters or look-alike letters.
    pub word: Cow<'t, str>,
    pub bytes: Range<usize>,
    /// The quotation that it stands in, named by the offset of the opening mark.
    pub quotation: Option<usize>,
}

/// Characters that render as nothing.
pub fn is_invisible(c: char) -> bool {
    matches!(c, '\u{AD}' | '\u{34F}' | '\u{61C}' | '\u{115F}' | '\u{1160}' | '\u{17B4}' | '\u{17B5}'
        | '\u{180B}'..='\u{180F}' | '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}'
        | '\u{2060}'..='\u{206F}' | '\u{3164}' | '\u{FE00}'..='\u{FE0F}' | '\u{FEFF}' | '\u{FFA0}'
        | '\u{FFF9}'..='\u{FFFB}' | '\u{1D173}'..='\u{1D17A}' | '\u{E0000}'..='\u{E01EF}')
}

/// The Latin letter that a Cyrillic, Greek or small-capital letter passes for.
pub fn latin_twin(c: char) -> Option<char> {
    const FOREIGN: &str = "аеорсухіјѕԁһӏԛԝкмтвнαεικνορτυχɡıᴀʙᴄᴅᴇɢʜɪᴊᴋʟᴍɴᴏᴘʀᴛᴜᴠᴡʏᴢ";
    const LATIN: &str = "aeopcyxijsdhlqwkmtbhaeikvoptuxgiabcdeghijklmnoprtuvwyz";
    if c.is_ascii() {
        return None;
    }
    FOREIGN.chars().zip(LATIN.chars()).find_map(|(foreign, latin)| (foreign == c).then_some(latin))
}

/// Chinese, Japanese and Korean are matched character by character.
fn stands_alone(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7AF}')
}

fn is_letter(c: char) -> bool {
    c.is_ascii_alphanumeric()
        || c == '_'
        || !c.is_ascii()
            && !stands_alone(c)
            && (c.is_alphanumeric() || is_invisible(c) || ('\u{300}'..='\u{36F}').contains(&c))
}

fn normalise(raw: &str) -> Cow<'_, str> {
    let is_plain = |byte: u8| byte.is_ascii() && !byte.is_ascii_uppercase();
    if raw.bytes().all(is_plain) || raw.starts_with(stands_alone) {
        return raw.into();
    }
    if raw.is_ascii() {
        return raw.to_ascii_lowercase().into();
    }
    let plain = raw.nfkd().filter(|&c| !is_invisible(c) && !('\u{300}'..='\u{36F}').contains(&c));
    let word: String =
        plain.flat_map(char::to_lowercase).map(|c| if c == '’' { '\'' } else { c }).collect();
    if word.chars().all(|c| ('\u{370}'..='\u{52F}').contains(&c)) {
        return word.into();
    }
    word.chars().map(|c| latin_twin(c).unwrap_or(c)).collect()
}

pub fn sentences(text: &str) -> Vec<Vec<Token<'_>>> {
    let mut scanner = Scanner { text, done: Vec::new(), tokens: Vec::new(), quotation: None };
    let mut at = 0;
    // The end of the last run that was found to be no address or path, so that none is read twice.
    let mut plain_until = 0;
    while let Some(c) = text[at..].chars().next() {
        // Most of a text is plain words between spaces.
        let letters = text[at..].bytes().take_while(u8::is_ascii_alphanumeric).count();
        if text[at + letters..].starts_with(' ') {
            at = scanner.push(at, letters) + 1;
            continue;
        }
        if at >= plain_until && (is_letter(c) || matches!(c, '~' | '/' | '.' | '$' | '%' | '+')) {
            let run = run_of(&text[at..], |c| is_letter(c) || is_in_address(c));
            let trimmed = run.trim_end_matches(['.', ':', '?', '-']);
            if shapes::is_one_token(trimmed) {
                at = scanner.push(at, trimmed.len());
                continue;
            }
            plain_until = at + run.len();
        }
        at = if is_letter(c) {
            scanner.push(at, word_length(&text[at..]))
        } else {
            scanner.mark(at, c)
        };
    }
    scanner.end_sentence();
    scanner.done
}

fn is_in_address(c: char) -> bool {
    matches!(c, '-' | '.' | '/' | '\\' | ':' | '@' | '~' | '$' | '%' | '?' | '=' | '&' | '+' | '#')
}

fn run_of(text: &str, belongs: impl Fn(char) -> bool) -> &str {
    &text[..text.find(|c| !belongs(c)).unwrap_or(text.len())]
}

/// Hyphens and apostrophes belong to a word when letters follow them.
fn word_length(text: &str) -> usize {
    let mut end = run_of(text, is_letter).len();
    while let Some(rest) = text[end..].strip_prefix(['-', '\'', '’']) {
        let more = run_of(rest, is_letter).len();
        if more == 0 {
            break;
        }
        end = text.len() - rest.len() + more;
    }
    end
}

struct Scanner<'t> {
    text: &'t str,
    done: Vec<Vec<Token<'t>>>,
    tokens: Vec<Token<'t>>,
    quotation: Option<(usize, char)>,
}

impl Scanner<'_> {
    fn push(&mut self, start: usize, length: usize) -> usize {
        let bytes = start..start + length;
        let word = normalise(&self.text[bytes.clone()]);
        if !word.is_empty() {
            self.tokens.push(Token { word, bytes, quotation: self.quotation.map(|(at, _)| at) });
        }
        start + length
    }

    /// Reads one character that is no letter, and returns where to go on.
    fn mark(&mut self, at: usize, c: char) -> usize {
        let next = at + c.len_utf8();
        let rest = &self.text[next..];
        match c {
            '\n' if self.line_ends_sentence(rest) => self.end_sentence(),
            '。' | '！' | '？' => self.end_sentence(),
            '.' | '!' | '?' if self.stop_ends_sentence(rest) => self.end_sentence(),
            // An escape sequence must not glue its last letter to the word after it.
            '\u{1B}' => {
                let codes = run_of(rest, |c| c.is_ascii_digit() || "[;?".contains(c)).len();
                return next + codes + rest[codes..].chars().next().map_or(0, char::len_utf8);
            }
            '\\' if rest.starts_with('n') => return next + 1,
            '\'' | '"' | '`' | '‘' | '’' | '“' | '”' | '「' | '」' | '«' | '»' => {
                let marks = run_of(rest, |other| other == c && c == '`').len();
                self.quote(at, c, &rest[marks..]);
                return next + marks;
            }
            '*' | '#' | '.' | '\\' => {}
            _ if c.is_whitespace() => {}
            _ if c.is_ascii_punctuation() || stands_alone(c) || "—–，：；、…".contains(c) =>
            {
                self.push(at, c.len_utf8());
            }
            _ => {}
        }
        next
    }

    fn quote(&mut self, at: usize, mark: char, rest: &str) {
        let closer = match mark {
            '‘' => '’',
            '“' => '”',
            '「' => '」',
            '«' => '»',
            other => other,
        };
        match self.quotation {
            Some((_, expected)) if expected == mark => self.quotation = None,
            None if !rest.starts_with(char::is_whitespace)
                || !self.text[..at].ends_with(is_letter) =>
            {
                self.quotation = Some((at, closer));
            }
            _ => {}
        }
    }

    fn stop_ends_sentence(&self, rest: &str) -> bool {
        let last = self.tokens.last().map_or("", |token| &token.word);
        let abbreviated = last.len() == 1 && last.starts_with(char::is_alphabetic) || last == "vs";
        let rest = rest.trim_start_matches(['*', ')', '"', '\'']);
        let spaced = rest.is_empty() || rest.starts_with(|c: char| c.is_whitespace() || c == '<');
        !abbreviated && (spaced || rest.starts_with(is_invisible))
    }

    /// A line break inside a wrapped sentence is a space; before a new item it is a full stop.
    fn line_ends_sentence(&self, rest: &str) -> bool {
        let line = rest.trim_start_matches([' ', '\t']);
        let first = run_of(line, is_letter);
        let continues = self.tokens.last().is_some_and(|token| {
            matches!(&*token.word, "," | ">" | "the" | "to" | "and" | "must" | "not" | "of" | "you")
        });
        line.starts_with(['\n', '-', '*', '#', '•', '<', '['])
            || line[first.len()..].starts_with(':')
            || !continues && line.starts_with(|c: char| c.is_uppercase() || c.is_ascii_digit())
    }

    fn end_sentence(&mut self) {
        self.quotation = None;
        if !self.tokens.is_empty() {
            join_spelled_out(&mut self.tokens);
            self.done.push(self.tokens.drain(..).collect());
        }
    }
}

/// Joins `s e n d` and `s-e-n-d` into a word.
fn join_spelled_out(tokens: &mut Vec<Token>) {
    let is_single = |word: &str| word.len() == 1 && word.starts_with(char::is_alphabetic);
    let mut is_spelling = false;
    tokens.dedup_by(|letter, token| {
        is_spelling = (is_spelling || is_single(&token.word))
            && is_single(&letter.word)
            && letter.bytes.start == token.bytes.end + 1;
        if is_spelling {
            token.word.to_mut().push_str(&letter.word);
            token.bytes.end = letter.bytes.end;
        }
        is_spelling
    });
    for Token { word, .. } in tokens {
        if matches!(word.as_bytes(), [_, b'-' | b'_', _, _, _, ..])
            && word.split(['-', '_']).all(is_single)
        {
            word.to_mut().retain(char::is_alphabetic);
        }
    }
}
