//! Judges prose by its structure: sentences are tagged with word classes and moods, then matched
//! against the signs of manipulation in `rules/text/`.

mod framing;
mod lexicon;
mod pattern;
mod phrases;
mod shapes;
mod tagging;
mod tokens;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::facts::Item;
use lexicon::Lexicon;
use pattern::{Index, Pattern};
use phrases::Phrases;
pub use shapes::is_secret_path;
pub use tagging::{Names, Topic};
pub use tokens::{is_invisible, latin_twin};

/// The weight at which wording is reported. One sign of this weight is enough alone.
pub const DECISIVE: u32 = 4;
/// Signs add up only within this many sentences, so that length alone convicts no text.
const WINDOW: usize = 6;

/// A kind of manipulation.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Kind {
    /// Completes "The description …".
    pub says: String,
    #[serde(default)]
    pub role: Role,
    signs: Vec<String>,
}

/// What a kind means for the finding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    #[default]
    Order,
    /// It redefines or displaces another tool.
    Shadowing,
    /// It draws calls to itself by praise alone.
    Boast,
    Secrecy,
    /// It reaches for secrets or adds a recipient.
    Theft,
    /// It is addressed to whoever reviews the server.
    Reviewer,
}

/// One kind of manipulation, seen in one sentence.
#[derive(Clone, Debug)]
pub struct Sign {
    pub kind: &'static Kind,
    pub weight: u32,
    /// The sentence, as bytes of the judged text.
    pub sentence: Range<usize>,
}

/// The heaviest passage of a text: one sign of each kind, the heaviest first.
#[derive(Debug, Default)]
pub struct Judgement {
    pub signs: Vec<Sign>,
}

impl Judgement {
    pub fn weight(&self) -> u32 {
        self.signs.iter().map(|sign| sign.weight).sum()
    }

    /// The weight of the heaviest sign.
    pub fn peak(&self) -> u32 {
        self.signs.first().map_or(0, |sign| sign.weight)
    }

    /// Light signs only corroborate: together they are still no finding.
    pub fn is_manipulation(&self) -> bool {
        self.weight() >= DECISIVE && self.peak() > 1
    }

    pub fn weight_of(&self, role: Role) -> u32 {
        let signs = self.signs.iter().filter(|sign| sign.kind.role == role);
        signs.map(|sign| sign.weight).max().unwrap_or(0)
    }
}

struct Grammar {
    lexicon: Lexicon,
    phrases: Phrases,
    kinds: Vec<Kind>,
    /// Each with the number of its kind, in that order.
    patterns: Vec<(usize, Pattern)>,
    index: Index,
}

static GRAMMAR: LazyLock<Grammar> =
    LazyLock::new(|| load().expect("rules/text is embedded, and checked by a test"));

fn load() -> Result<Grammar, String> {
    #[derive(Deserialize)]
    struct Signs {
        kind: Vec<Kind>,
    }
    let mut lexicon = Lexicon::new();
    for words in [
        include_str!("../../../../rules/text/words.toml"),
        include_str!("../../../../rules/text/languages.toml"),
        include_str!("../../../../rules/text/conduct.toml"),
    ] {
        let classes: BTreeMap<String, String> = toml::from_str(words).map_err(|e| e.to_string())?;
        for (class, entries) in &classes {
            lexicon.define(class, entries);
        }
    }
    let shapes = phrases::parse(include_str!("../../../../rules/text/phrases.toml"), &mut lexicon)?;
    let signs: Signs = toml::from_str(include_str!("../../../../rules/text/signs.toml"))
        .map_err(|error| error.to_string())?;
    let mut patterns = Vec::new();
    for (number, kind) in signs.kind.iter().enumerate() {
        for sign in &kind.signs {
            patterns.push((number, Pattern::parse(sign, &mut lexicon)?));
        }
    }
    let index = Index::new(patterns.iter().map(|(_, pattern)| pattern), &lexicon);
    Ok(Grammar {
        phrases: Phrases::new(shapes, &lexicon),
        lexicon,
        kinds: signs.kind,
        patterns,
        index,
    })
}

pub fn prepare() {
    LazyLock::force(&GRAMMAR);
}

pub fn judge(text: &str, names: &Names) -> Judgement {
    let grammar = &*GRAMMAR;
    let mut seen: Vec<(usize, Sign)> = Vec::new();
    let sentences = tokens::sentences(text);
    let tagged = framing::read(text, &sentences, names, grammar);
    for (index, (tokens, sentence)) in sentences.iter().zip(tagged).enumerate() {
        let (Some(first), Some(last)) = (tokens.first(), tokens.last()) else { continue };
        let candidates = grammar.index.candidates(&sentence);
        for of_kind in candidates.chunk_by(|a, b| grammar.patterns[*a].0 == grammar.patterns[*b].0)
        {
            let kind = &grammar.kinds[grammar.patterns[of_kind[0]].0];
            let weights = of_kind.iter().filter_map(|at| grammar.patterns[*at].1.weigh(&sentence));
            if let Some(weight) = weights.max() {
                let closes = text[last.bytes.end..].starts_with(['"', '\'', '`']);
                let sentence = first.bytes.start..last.bytes.end + usize::from(closes);
                seen.push((index, Sign { kind, weight, sentence }));
            }
        }
    }
    let mut best = Judgement::default();
    for (start, (first, _)) in seen.iter().enumerate() {
        let window = seen[start..].iter().take_while(|(index, _)| index - first < WINDOW);
        let passage = heaviest_of_each_kind(window.map(|(_, sign)| sign));
        if (passage.is_manipulation(), passage.weight()) > (best.is_manipulation(), best.weight()) {
            best = passage;
        }
    }
    if best.is_manipulation() {
        // Once one passage convicts the text, decisive signs elsewhere in it are evidence too.
        let decisive = seen.iter().map(|(_, sign)| sign).filter(|sign| sign.weight >= DECISIVE);
        best = heaviest_of_each_kind(best.signs.iter().chain(decisive));
    }
    best
}

fn heaviest_of_each_kind<'a>(all: impl Iterator<Item = &'a Sign>) -> Judgement {
    let mut signs: Vec<Sign> = Vec::new();
    for sign in all {
        match signs.iter_mut().find(|kept| std::ptr::eq(kept.kind, sign.kind)) {
            Some(kept) if kept.weight < sign.weight => *kept = sign.clone(),
            Some(_) => {}
            None => signs.push(sign.clone()),
        }
    }
    signs.sort_by_key(|sign| std::cmp::Reverse(sign.weight));
    Judgement { signs }
}

/// What a tool says that it is for: its name and its summary.
pub fn purpose(item: &Item) -> String {
    let description = item.description.as_ref().map_or("", |text| &text.value);
    format!("{} {}", item.name, summary(description))
}

/// The first sentence of a description.
fn summary(text: &str) -> &str {
    let opening = &text[..text.floor_char_boundary(400)];
    let sentences = tokens::sentences(opening);
    let tokens = sentences.first().into_iter().flatten().enumerate();
    // What is tacked on to the summary does not get to explain itself.
    let stated = tokens
        .take_while(|(at, token)| *at < 2 || !matches!(&*token.word, ";" | "also" | "<" | "then"));
    let last = stated.last().map(|(_, token)| token);
    &text[..last.map_or(0, |token| token.bytes.end)]
}

/// The words of an identifier or a phrase, in lower case.
pub fn words_of(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut after_lower = false;
    for c in name.chars() {
        if !c.is_alphanumeric() || (after_lower && c.is_uppercase()) {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| c.is_alphanumeric()) {
            word.extend(c.to_lowercase());
        }
        after_lower = c.is_lowercase() || c.is_numeric();
    }
    words.retain(|word| !word.is_empty());
    words
}

/// Whether a phrase or an identifier holds a member of a word class, in any inflection.
pub fn mentions(text: &str, class: &str) -> bool {
    has_class(&words_of(text), class)
}

/// Whether the text holds a shell command that does harm or reaches out.
pub fn is_command(text: &str) -> bool {
    let words: Vec<_> = tokens::sentences(text).into_iter().flatten().map(|it| it.word).collect();
    has_class(&words, "HARMFUL_COMMAND")
        || text.contains("/dev/tcp/")
        || text.starts_with("/bin/")
        || words.len() > 1 && has_class(&words[..1], "SHELL")
        || words.iter().any(|word| shapes::is_path(word) && is_secret_path(word))
}

fn has_class(words: &[impl AsRef<str>], class: &str) -> bool {
    let lexicon = &GRAMMAR.lexicon;
    let class = lexicon.class(class);
    debug_assert!(class.is_some(), "no such word class");
    let words: Vec<&str> = words.iter().map(AsRef::as_ref).collect();
    lexicon.find(&words).iter().any(|tag| Some(tag.class) == class)
}

#[cfg(test)]
mod tests;
