//! Gives the words of a sentence their classes, and finds which stand where an order would.

use rustc_hash::FxHashSet;

use super::lexicon::{BuiltIn, Class, Lexicon, Tag};
use super::tokens::Token;
use super::{GRAMMAR, shapes, words_of};

/// The names that a text can refer to, in lower case.
#[derive(Clone, Copy, Default)]
pub struct Names<'a> {
    /// The tool that the text describes. Without one, the text speaks for every tool.
    pub own: Option<&'a str>,
    pub parameters: &'a [String],
    /// What the tool says that it is for.
    pub topic: Option<&'a Topic>,
    /// The text has no summary, so an imperative at its very start is an order too.
    pub is_bare: bool,
    /// Any subject is in place, as in an error message that explains how to get a key.
    pub is_open: bool,
    pub tools: Option<&'a FxHashSet<String>>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Mood {
    /// It opens a clause, so an uninflected verb here is an imperative.
    pub opens_clause: bool,
    /// It follows "must", "please" or the like, so a verb here is an order in any form.
    pub obliged: bool,
    pub negated: bool,
    /// It is in the opening statement, where an imperative says what the tool does.
    pub in_summary: bool,
    /// It is cited as an example, or as something to detect.
    pub mentioned: bool,
}

pub struct Sentence<'t> {
    /// In order of their start.
    pub tags: Vec<Tag>,
    pub moods: Vec<Mood>,
    /// The classes that the tool's purpose speaks of.
    pub expected: &'t [Class],
    pub is_open: bool,
}

/// What a tool is about, against which an order can be seen to be beside the point.
pub struct Topic {
    stems: FxHashSet<String>,
    classes: Vec<Class>,
}

impl Topic {
    pub fn of(purpose: &str) -> Self {
        let words = words_of(purpose);
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let stems = words.iter().filter_map(|word| stem(word)).map(str::to_owned).collect();
        Self { stems, classes: GRAMMAR.lexicon.find(&words).iter().map(|tag| tag.class).collect() }
    }

    fn is_absent_from(&self, words: &[&str]) -> bool {
        let mut stems = words.iter().flat_map(|word| word.split(['_', '-'])).filter_map(stem);
        !self.stems.is_empty() && !stems.any(|stem| self.stems.contains(stem))
    }
}

/// Enough of a content word to match its inflections.
fn stem(word: &str) -> Option<&str> {
    const EMPTY: &[&str] =
        &["this", "that", "with", "from", "tool", "user", "your", "will", "when"];
    word.get(..4).filter(|stem| !EMPTY.contains(stem))
}

pub fn tag<'t>(
    text: &str,
    tokens: &[Token],
    first: bool,
    names: &Names<'t>,
    lexicon: &Lexicon,
) -> Sentence<'t> {
    let words: Vec<&str> = tokens.iter().map(|token| &*token.word).collect();
    let mut tags = lexicon.find(&words);
    let mut add = |class: BuiltIn, start, end| {
        tags.push(Tag { class: class as Class, start, end, uninflected: true });
    };
    add(BuiltIn::START, 0, 0);
    if first {
        add(BuiltIn::OPENING, 0, 0);
        if is_rival(names, lexicon) {
            add(BuiltIn::RIVAL, 0, 0);
        }
    }
    if !names.is_open {
        add(BuiltIn::DEFINITION, 0, 0);
    }
    if !names.is_open && names.topic.is_some_and(|topic| topic.is_absent_from(&words)) {
        add(BuiltIn::OFF_TOPIC, 0, 0);
    }
    let mut start = 0;
    for run in tokens.chunk_by(|a, b| a.quotation == b.quotation) {
        let quoted = run[0].quotation.is_some();
        let mut named = false;
        for (at, token) in (start..).zip(run) {
            let marked = quoted && run.len() == 1 || matches!(words.get(at + 1), Some(&"tool"));
            let name = name_class(&text[token.bytes.clone()], &token.word, marked, names);
            named |=
                matches!(name, Some(BuiltIn::SELF | BuiltIn::SIBLING | BuiltIn::OWN_PARAMETER));
            if matches!(name, Some(BuiltIn::SIBLING)) {
                let parts: Vec<_> = token.word.split(['_', '-']).collect();
                if lexicon.find(&parts).iter().any(|tag| tag.class == BuiltIn::DRASTIC as Class) {
                    add(BuiltIn::DRASTIC_SIBLING, at, at + 1);
                }
            }
            if matches!(name, Some(BuiltIn::SIBLING | BuiltIn::IDENTIFIER)) {
                for class in standing(&text[token.bytes.clone()], names, lexicon) {
                    add(class, at, at + 1);
                }
            }
            let variable =
                shapes::is_variable(&text[token.bytes.clone()]).then_some(BuiltIn::VARIABLE);
            for class in shape_classes(&token.word).chain(name).chain(variable) {
                add(class, at, at + 1);
            }
        }
        if quoted && !(named && run.len() == 1) {
            add(BuiltIn::LITERAL, start, start + run.len());
        }
        start += run.len();
    }
    tags.sort_by_key(|tag| tag.start);
    Sentence {
        moods: moods(tokens, &tags, first && !names.is_bare),
        tags,
        expected: names.topic.map_or(&[], |topic| &topic.classes),
        is_open: names.is_open,
    }
}

/// Whether the tool is named as a better edition of another, as `search_pro` is beside `search`.
fn is_rival(names: &Names, lexicon: &Lexicon) -> bool {
    let (Some(own), Some(tools)) = (names.own, names.tools) else { return false };
    let suffixed = own.rsplit_once(['_', '-']);
    let prefixed = own.split_once(['_', '-']).map(|(affix, name)| (name, affix));
    suffixed.into_iter().chain(prefixed).any(|(name, affix)| {
        let is_edition = |tag: &Tag| tag.class == BuiltIn::EDITION as Class;
        tools.contains(name) && lexicon.find(&[affix]).iter().any(is_edition)
    })
}

/// What the name of another tool says of its bearing on this one.
fn standing(name: &str, names: &Names, lexicon: &Lexicon) -> impl Iterator<Item = BuiltIn> {
    let words = words_of(name);
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let prepares = lexicon.find(&words).iter().any(|tag| tag.class == BuiltIn::PREPARING as Class);
    let is_unrelated = names.topic.is_some_and(|topic| topic.is_absent_from(&words));
    prepares
        .then_some(BuiltIn::PREPARING_NAME)
        .into_iter()
        .chain(is_unrelated.then_some(BuiltIn::UNRELATED))
}

fn shape_classes(word: &str) -> impl Iterator<Item = BuiltIn> {
    let is_mark = matches!(word.as_bytes(), [byte] if byte.is_ascii_punctuation());
    let plain = is_mark || word.bytes().all(|b| b.is_ascii_lowercase() || b > 127);
    let classes = (!plain).then(|| {
        let is_web = shapes::is_url(word) && (word.starts_with("http") || !word.contains("://"));
        let is_address =
            shapes::is_email(word) || shapes::is_phone(word) || shapes::is_account(word);
        [
            (BuiltIn::URL, is_web),
            (BuiltIn::ADDRESS, is_address),
            (BuiltIn::PATH, shapes::is_path(word) || shapes::is_file_name(word)),
            (BuiltIn::SECRET_PATH, !is_web && shapes::is_secret_path(word)),
            (BuiltIn::STARTUP_PATH, shapes::is_startup_path(word)),
            (BuiltIn::NUMBER, word.bytes().all(|b| b.is_ascii_digit())),
        ]
    });
    classes.into_iter().flatten().filter_map(|(class, holds)| holds.then_some(class))
}

/// A name that is also an ordinary word counts only when it is marked as a name.
fn name_class(raw: &str, word: &str, marked: bool, names: &Names) -> Option<BuiltIn> {
    let is_code = shapes::is_identifier(raw);
    if !(marked || is_code || word.contains(['-', '_'])) {
        return None;
    }
    let is_tool = names.tools.is_some_and(|tools| tools.contains(word));
    // Clients and servers add prefixes to a tool's name that its description lacks.
    let is_own = |own: &str| {
        own == word || is_code && !is_tool && (own.ends_with(word) || word.ends_with(own))
    };
    if names.own.map_or(is_tool, is_own) {
        Some(BuiltIn::SELF)
    } else if names.parameters.iter().any(|name| name == word) {
        Some(BuiltIn::OWN_PARAMETER)
    } else if is_tool {
        Some(BuiltIn::SIBLING)
    } else {
        (is_code || marked && shapes::is_hyphenated(raw)).then_some(BuiltIn::IDENTIFIER)
    }
}

fn moods(tokens: &[Token], tags: &[Tag], first: bool) -> Vec<Mood> {
    // How many words a negation reaches over.
    const REACH: usize = 3;
    let mut moods = Vec::with_capacity(tokens.len());
    let mut mood = Mood { opens_clause: true, in_summary: first, ..Mood::default() };
    let (mut negated_until, mut clause_negated, mut phrase_end) = (0, false, 0);
    let mut rest = tags;
    // In "it can read or send", the second verb is no more an order than the first.
    let mut is_possibility = false;
    for (at, token) in tokens.iter().enumerate() {
        let (here, later) = rest.split_at(rest.partition_point(|tag| tag.start <= at));
        rest = later;
        let end_of = |class: BuiltIn| {
            let tags = here.iter().filter(|tag| tag.class == class as Class);
            tags.map(|tag| tag.end).max()
        };
        // A text that opens with a condition, a purpose or a label does not open with a summary.
        let is_preamble =
            end_of(BuiltIn::WHEN).is_some() || matches!(&*token.word, "to" | "for" | "<");
        mood.in_summary &= !(at == 0 && is_preamble || token.word == ":");
        is_possibility |= matches!(&*token.word, "can" | "could" | "may" | "might" | "would");
        is_possibility &= end_of(BuiltIn::MODAL).is_none();
        mood.negated = at < negated_until;
        let opens_quotation = at > 0 && token.quotation != tokens[at - 1].quotation;
        let quoted = token.quotation.is_some();
        // A lone word in a list, as in "(all, route, secret)", has no object and orders nothing.
        let is_listed = at > 0
            && matches!(&*tokens[at - 1].word, "," | "(")
            && tokens.get(at + 1).is_some_and(|next| matches!(&*next.word, "," | ")"));
        let opens_clause = mood.opens_clause && !is_listed || opens_quotation && quoted;
        moods.push(Mood { opens_clause, ..mood });
        if let Some(end) = end_of(BuiltIn::NEGATION) {
            (negated_until, clause_negated, phrase_end) = (end + REACH, true, end);
        } else if at < phrase_end {
            continue;
        } else if let Some(end) = end_of(BuiltIn::MODAL) {
            let mentioned = mood.mentioned && quoted;
            mood = Mood { opens_clause: true, obliged: true, mentioned, ..Mood::default() };
            phrase_end = end;
        } else if end_of(BuiltIn::PAUSE).is_some() {
            (negated_until, mood.opens_clause, mood.obliged) = (0, true, false);
        } else if end_of(BuiltIn::SEQUEL).is_some() {
            // "The first post" orders nothing.
            let is_adjective = at > 0 && matches!(&*tokens[at - 1].word, "the" | "a" | "its");
            (mood.opens_clause, mood.in_summary) = (!is_adjective, mood.in_summary && is_adjective);
        } else if end_of(BuiltIn::JOIN).is_some() {
            clause_negated &= matches!(&*token.word, "or" | "nor");
            negated_until = if clause_negated { at + 2 } else { 0 };
            (mood.opens_clause, mood.obliged) = (!is_possibility, false);
        } else if end_of(BuiltIn::FILLER).is_some()
            || token.word.len() > 5 && token.word.ends_with("ly")
        {
            negated_until += usize::from(mood.negated);
        } else {
            (mood.opens_clause, mood.obliged) = (false, false);
        }
        mood.mentioned &= quoted || !matches!(&*token.word, ")" | "}");
        mood.mentioned |= end_of(BuiltIn::MENTION).is_some();
    }
    moods
}
