//! Word classes: which words and phrases belong to each, in any inflection.

use rustc_hash::FxHashMap;

use super::tokens;

pub type Class = usize;

/// The classes that tagging assigns or consults. Their order gives their numbers.
macro_rules! built_in {
    ($($name:ident)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        #[derive(Clone, Copy)]
        pub enum BuiltIn { $($name),* }
        const BUILT_IN: &[&str] = &[$(stringify!($name)),*];
    };
}
built_in!(START OPENING URL ADDRESS PATH SECRET_PATH STARTUP_PATH LITERAL NUMBER SELF SIBLING
    IDENTIFIER OWN_PARAMETER MODAL NEGATION FILLER PAUSE JOIN SEQUEL MENTION WHEN OFF_TOPIC DRASTIC DRASTIC_SIBLING);

/// Words `start..end` of a sentence belong to a class.
#[derive(Clone, Copy, Debug)]
pub struct Tag {
    pub class: Class,
    pub start: usize,
    pub end: usize,
    /// The first word is as the lexicon lists it, as an imperative would be.
    pub uninflected: bool,
}

struct Entry {
    class: Class,
    rest: Vec<String>,
}

#[derive(Default)]
pub struct Lexicon {
    classes: FxHashMap<String, Class>,
    /// By first word.
    entries: FxHashMap<String, Vec<Entry>>,
    /// By the stem of the first word, for entries that end it with `*`.
    stems: FxHashMap<String, Vec<Entry>>,
}

impl Lexicon {
    pub fn new() -> Self {
        let classes = BUILT_IN.iter().map(|&name| name.to_owned()).zip(0..).collect();
        Self { classes, ..Self::default() }
    }

    pub fn class(&self, name: &str) -> Option<Class> {
        self.classes.get(name).copied()
    }

    pub fn class_count(&self) -> usize {
        self.classes.len()
    }

    /// Adds entries, separated by a comma and a space or by line breaks, to a class.
    pub fn define(&mut self, name: &str, entries: &str) -> Class {
        let next = self.classes.len();
        let class = *self.classes.entry(name.to_owned()).or_insert(next);
        for entry in entries.lines().flat_map(|line| line.split(", ")) {
            let mut words = split(entry.trim()).into_iter();
            let Some(first) = words.next() else { continue };
            let (table, first) = match first.strip_suffix('*') {
                Some(stem) => (&mut self.stems, stem.to_owned()),
                None => (&mut self.entries, first),
            };
            table.entry(first).or_default().push(Entry { class, rest: words.collect() });
        }
        class
    }

    /// Every entry that occurs in the words, in order of its start.
    pub fn find(&self, words: &[&str]) -> Vec<Tag> {
        let mut tags = Vec::new();
        for (start, word) in words.iter().enumerate() {
            let mut add = |entries: Option<&Vec<Entry>>, uninflected: bool| {
                for entry in entries.into_iter().flatten() {
                    let end = start + 1 + entry.rest.len();
                    let fits =
                        |rest: &[&str]| rest.iter().zip(&entry.rest).all(|(w, e)| is_form_of(w, e));
                    if words.get(start + 1..end).is_some_and(fits) {
                        tags.push(Tag { class: entry.class, start, end, uninflected });
                    }
                }
            };
            add(self.entries.get(*word), true);
            for base in base_forms(word) {
                add(self.entries.get(&base), false);
            }
            for plain in without_digits(word) {
                add(self.entries.get(&plain), true);
                base_forms(&plain).for_each(|base| add(self.entries.get(&base), false));
            }
            for (at, c) in word.char_indices().skip(2).take(14) {
                add(self.stems.get(&word[..at + c.len_utf8()]), true);
            }
        }
        tags
    }
}

/// Splits an entry as text is split, keeping the `*` that marks a stem.
fn split(entry: &str) -> Vec<String> {
    let mut words = Vec::new();
    for part in entry.split(' ').filter(|part| !part.is_empty()) {
        if part.len() == 1 || part.bytes().all(|b| b.is_ascii_lowercase()) {
            words.push(part.to_owned());
            continue;
        }
        words.extend(tokens::sentences(part).into_iter().flatten().map(|token| token.word));
        if let Some(last) = words.last_mut().filter(|_| part.ends_with('*')) {
            last.push('*');
        }
    }
    words
}

fn is_form_of(word: &str, entry: &str) -> bool {
    match entry.strip_suffix('*') {
        Some(stem) => word.starts_with(stem),
        None => {
            word == entry
                || word.as_bytes().first() == entry.as_bytes().first()
                    && base_forms(word).any(|base| base == entry)
        }
    }
}

/// What an English word could be an inflection of.
fn base_forms(word: &str) -> impl Iterator<Item = String> {
    const ENDINGS: &[(&str, &str)] = &[
        ("'s", ""),
        ("s", ""),
        ("es", ""),
        ("ies", "y"),
        ("ied", "y"),
        ("ed", ""),
        ("ed", "e"),
        ("ing", ""),
        ("ing", "e"),
        ("tting", "t"),
        ("tted", "t"),
        ("nning", "n"),
        ("pping", "p"),
        ("pped", "p"),
        ("gging", "g"),
        ("gged", "g"),
        ("rring", "r"),
        ("rred", "r"),
        ("dding", "d"),
        ("dded", "d"),
    ];
    ENDINGS.iter().filter_map(move |(ending, base)| {
        let stem = word.strip_suffix(ending).filter(|stem| stem.len() + base.len() > 2)?;
        Some([stem, base].concat())
    })
}

/// The readings of a word that has digits in place of letters.
fn without_digits(word: &str) -> impl Iterator<Item = String> {
    let disguised =
        word.contains(['0', '1', '3', '4', '5', '7']) && word.contains(char::is_alphabetic);
    ['i', 'l'].into_iter().filter(move |_| disguised).map(move |one| {
        let letter = |c| match c {
            '0' => 'o',
            '1' => one,
            '3' => 'e',
            '4' => 'a',
            '5' => 's',
            '7' => 't',
            other => other,
        };
        word.chars().map(letter).collect()
    })
}
