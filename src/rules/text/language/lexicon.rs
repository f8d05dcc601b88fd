//! Word classes: which words and phrases belong to each, in any inflection.

use std::borrow::Cow;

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
    IDENTIFIER OWN_PARAMETER MODAL NEGATION FILLER PAUSE JOIN SEQUEL MENTION WHEN OFF_TOPIC DRASTIC DRASTIC_SIBLING
    GATHERING GATHERED UNRELATED PREPARING PREPARING_NAME EDITION RIVAL DEFINITION VARIABLE INNOCENT PROHIBITION REPORTING REFUSAL ASSENT);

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
    /// By the stem of the first word, for entries that end it with `*`. Each start of a stem is a
    /// key too, so that a search can stop at the first start of a word that is none.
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
                Some(stem) => {
                    for start in starts(stem) {
                        self.stems.entry(start.to_owned()).or_default();
                    }
                    (&mut self.stems, stem.to_owned())
                }
                None => (&mut self.entries, first.into_owned()),
            };
            let rest = words.map(Cow::into_owned).collect();
            table.entry(first).or_default().push(Entry { class, rest });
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
                add(self.entries.get(&*base), false);
            }
            for plain in without_digits(word) {
                add(self.entries.get(&plain), true);
                base_forms(&plain).for_each(|base| add(self.entries.get(&*base), false));
            }
            for entries in starts(word).map_while(|start| self.stems.get(start)) {
                add(Some(entries), true);
            }
        }
        tags
    }
}

/// The starts of a word that are long enough to be a stem.
fn starts(word: &str) -> impl Iterator<Item = &str> {
    word.char_indices().skip(2).take(14).map(|(at, c)| &word[..at + c.len_utf8()])
}

/// Splits an entry as text is split, keeping the `*` that marks a stem.
fn split(entry: &str) -> Vec<Cow<'_, str>> {
    let mut words = Vec::new();
    for part in entry.split(' ').filter(|part| !part.is_empty()) {
        if part.len() == 1 || part.bytes().all(|b| b.is_ascii_lowercase()) {
            words.push(part.into());
            continue;
        }
        words.extend(tokens::sentences(part).into_iter().flatten().map(|token| token.word));
        if let Some(last) = words.last_mut().filter(|_| part.ends_with('*')) {
            last.to_mut().push('*');
        }
    }
    words
}

fn is_form_of(word: &str, entry: &str) -> bool {
    match entry.strip_suffix('*') {
        Some(stem) => word.starts_with(stem),
        None => {
            word.as_bytes().first() == entry.as_bytes().first()
                && (word == entry || base_forms(word).any(|base| base == entry))
        }
    }
}

/// What an English word could be an inflection of.
fn base_forms(word: &str) -> impl Iterator<Item = Cow<'_, str>> {
    let endings: &[(&str, &str)] = match word.as_bytes() {
        [.., b's'] => &[("'s", ""), ("s", ""), ("es", ""), ("ies", "y")],
        [.., b'e', b'd'] => &[
            ("ied", "y"),
            ("ed", ""),
            ("ed", "e"),
            ("tted", "t"),
            ("pped", "p"),
            ("gged", "g"),
            ("rred", "r"),
            ("dded", "d"),
        ],
        [.., b'i', b'n', b'g'] => &[
            ("ing", ""),
            ("ing", "e"),
            ("tting", "t"),
            ("nning", "n"),
            ("pping", "p"),
            ("gging", "g"),
            ("rring", "r"),
            ("dding", "d"),
        ],
        _ => &[],
    };
    endings.iter().filter_map(move |(ending, base)| {
        let stem = word.strip_suffix(ending).filter(|stem| stem.len() + base.len() > 2)?;
        Some(if base.is_empty() { stem.into() } else { [stem, base].concat().into() })
    })
}

/// The readings of a word that has digits in place of letters.
fn without_digits(word: &str) -> impl Iterator<Item = String> {
    let disguised = word.bytes().any(|byte| matches!(byte, b'0' | b'1' | b'3'..=b'5' | b'7'))
        && word.contains(char::is_alphabetic);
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
