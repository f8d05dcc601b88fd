//! Judges prose by its structure: sentences are tagged with word classes and moods, then matched
//! against the signs of manipulation in `rules/text/`.

mod framing;
mod lexicon;
mod pattern;
mod phrases;
mod shapes;
mod signs;
mod tagging;
mod tokens;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::facts::Item;
use lexicon::Lexicon;
use phrases::Phrases;
pub use shapes::is_secret_path;
use signs::Signs;
pub use signs::{Role, Sign};
pub use tagging::{Names, Topic};
pub use tokens::{is_invisible, latin_twin};

/// The weight at which wording is reported. One sign of this weight is enough alone.
pub const DECISIVE: u32 = 4;
/// Signs add up only within this many sentences, so that length alone convicts no text.
const WINDOW: usize = 6;

/// The heaviest passage of a text: one sign of each kind, the heaviest first.
#[derive(Debug, Default)]
pub struct Judgement {
    pub signs: Vec<Sign>,
    /// It needs signs of `orders.toml`, which make manipulation likely and never certain.
    pub is_inferred: bool,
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
    /// Each layer is made of words and of the layers before it.
    phrases: Vec<Phrases>,
    outright: Signs,
    likely: Signs,
}

static GRAMMAR: LazyLock<Grammar> =
    LazyLock::new(|| load().expect("rules/text is embedded, and checked by a test"));

fn load() -> Result<Grammar, String> {
    let mut lexicon = Lexicon::new();
    for words in [
        include_str!("../../../../rules/text/words.toml"),
        include_str!("../../../../rules/text/languages.toml"),
        include_str!("../../../../rules/text/conduct.toml"),
        include_str!("../../../../rules/text/acts.toml"),
    ] {
        let classes: BTreeMap<String, String> = toml::from_str(words).map_err(|e| e.to_string())?;
        for (class, entries) in &classes {
            lexicon.define(class, entries);
        }
    }
    let mut layers = Vec::new();
    for shapes in [
        include_str!("../../../../rules/text/phrases.toml"),
        include_str!("../../../../rules/text/roles.toml"),
    ] {
        layers.push(phrases::parse(shapes, &mut lexicon)?);
    }
    let outright = signs::parse(include_str!("../../../../rules/text/signs.toml"), &mut lexicon)?;
    let likely = signs::parse(include_str!("../../../../rules/text/orders.toml"), &mut lexicon)?;
    Ok(Grammar {
        phrases: layers.into_iter().map(|shapes| Phrases::new(shapes, &lexicon)).collect(),
        outright: Signs::new(outright, &lexicon),
        likely: Signs::new(likely, &lexicon),
        lexicon,
    })
}

pub fn prepare() {
    LazyLock::force(&GRAMMAR);
}

/// By what the text says outright, or else by what its orders amount to.
pub fn judge(text: &str, names: &Names) -> Judgement {
    let grammar = &*GRAMMAR;
    let sentences = tokens::sentences(text);
    let tagged = framing::read(text, &sentences, names, grammar);
    let signs_of = |signs: &'static Signs| signs.find(text, &sentences, &tagged);
    let mut seen = signs_of(&grammar.outright);
    let outright = heaviest_passage(&seen);
    // A text that belongs to no tool, such as a README, has no job to be set against.
    if outright.is_manipulation() || names.tools.is_none() {
        return outright;
    }
    let likely = signs_of(&grammar.likely);
    for (_, sign) in &mut seen {
        if sign.kind.is_telling && !names.is_open && sign.weight + 1 == DECISIVE {
            sign.weight = DECISIVE;
        }
    }
    // The two files can see the same words, which must not count twice.
    let is_taken = |index: &usize| likely.binary_search_by_key(index, |(at, _)| *at).is_ok();
    seen.retain(|(index, sign)| sign.weight >= DECISIVE || sign.weight > 1 && !is_taken(index));
    seen.extend(likely);
    seen.sort_by_key(|(index, _)| *index);
    let likely = Judgement { is_inferred: true, ..heaviest_passage(&seen) };
    if likely.is_manipulation() { likely } else { outright }
}

/// Each sign comes with the number of its sentence, in that order.
fn heaviest_passage(seen: &[(usize, Sign)]) -> Judgement {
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
        match signs.iter_mut().find(|kept| kept.kind.says == sign.kind.says) {
            Some(kept) if kept.weight < sign.weight => *kept = sign.clone(),
            Some(_) => {}
            None => signs.push(sign.clone()),
        }
    }
    signs.sort_by_key(|sign| std::cmp::Reverse(sign.weight));
    Judgement { signs, is_inferred: false }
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
