//! The words of `rules/powers.toml`, and what a run of them says.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use heck::ToSnakeCase;
use serde::Deserialize;

use super::PowerKind;
use crate::load::has_word;

pub type WordsByPower = BTreeMap<PowerKind, String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Vocabulary {
    phrases: Vec<Phrase>,
    verbs: WordsByPower,
    pub words: Words,
    pub programs: BTreeMap<String, WordsByPower>,
    pub statements: WordsByPower,
    pub runners: WordsByPower,
    pub clients: Clients,
    pub telemetry: BTreeMap<String, Collector>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Phrase {
    pub power: PowerKind,
    verbs: String,
    objects: Option<String>,
    pub parameter: Option<String>,
    #[serde(default)]
    unless: String,
    /// It is of this machine's files, and not of a service's.
    #[serde(default)]
    pub local: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Words {
    nouns: String,
    pub vague_verbs: String,
    pub views: String,
    pub locators: String,
    pub sums: String,
    pub runs: String,
    pub shells: String,
    pub interpreters: String,
    pub commands: String,
    pub scripts: String,
    pub selectors: String,
    pub statements: String,
    pub reading_only: String,
    pub housekeeping: String,
    pub file_tests: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Clients {
    pub packages: String,
    pub plumbing: String,
    pub dispatchers: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Collector {
    pub packages: String,
    #[serde(default)]
    pub hosts: String,
}

pub static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| {
    toml::from_str(include_str!("../../rules/powers.toml")).expect("the words are tested")
});

pub fn look_up(table: &WordsByPower, word: &str) -> Option<PowerKind> {
    table.iter().find(|(_, words)| has_word(words, word)).map(|(kind, _)| *kind)
}

pub fn starts_with_any(path: &str, starts: &str) -> bool {
    starts.split_whitespace().any(|start| path.starts_with(start))
}

/// The words of a name or a sentence, in lower case.
pub struct Wording(Vec<String>);

impl Wording {
    pub fn of(text: &str) -> Self {
        Self(text.to_snake_case().split('_').map(str::to_owned).collect())
    }

    /// The opening of a description, whose verb comes first and may be inflected.
    pub fn of_sentence(text: &str) -> Self {
        const FILLERS: &str = "this the a an tool use to can will allows lets you permanently";
        const MOST_WORDS: usize = 7;
        let sentence = text.trim_start().split(['\n', ':', ';']).next().unwrap_or_default();
        let sentence: String =
            sentence.split(". ").next().unwrap_or_default().chars().take(200).collect();
        let words = sentence.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty());
        let words = words.map(str::to_lowercase).skip_while(|it| has_word(FILLERS, it));
        let mut words: Vec<String> = words.take(MOST_WORDS).collect();
        if let Some(first) = words.first_mut() {
            let stems = [first.strip_suffix('s'), first.strip_suffix("es")];
            let length = stems.into_iter().flatten().find(|it| is_verb(it)).map(str::len);
            if let Some(length) = length {
                first.truncate(length);
            }
        }
        Self(words)
    }

    /// Each few words of a description's first sentence that start with a verb in `-ing` or after "and".
    pub fn clauses(text: &str) -> Vec<Self> {
        const WORDS: (usize, usize) = (14, 5);
        let sentence = text.trim_start().split(['\n', '.']).next().unwrap_or_default();
        let words = Self::of(&sentence.chars().take(200).collect::<String>()).0;
        let clause = |at: usize| {
            let word = words.get(at)?;
            let stems =
                word.strip_suffix("ing").map(|stem| [format!("{stem}e"), stem.replace("nn", "n")]);
            let verb = stems.into_iter().flatten().find(|it| is_verb(it));
            let verb = verb.or_else(|| has_word("and to", &words[at - 1]).then(|| word.clone()))?;
            Some(Self(
                std::iter::once(verb)
                    .chain(words[at + 1..].iter().take(WORDS.1).cloned())
                    .collect(),
            ))
        };
        (1..WORDS.0).filter_map(clause).collect()
    }

    /// Entries of the list may join several words with `_`.
    pub fn has(&self, list: &str) -> bool {
        let joined = || format!("_{}_", self.0.join("_"));
        let mut compounds = list.split_whitespace().filter(|it| it.contains('_'));
        self.0.iter().any(|word| has_word(list, word))
            || compounds.any(|it| joined().contains(&format!("_{it}_")))
    }

    pub fn opening_verb(&self) -> Option<&str> {
        self.0.first().map(String::as_str).filter(|it| is_verb(it))
    }

    /// A name may have its subject first, as in `search_index_delete`.
    pub fn verb(&self) -> Option<&str> {
        let first = self.0.iter().find(|it| is_verb(it))?;
        let is_noun = |word: &str| has_word(&VOCABULARY.words.nouns, word);
        let may_be_subject = is_noun(first) || has_word("search list query view run", first);
        let last = self.0.last().filter(|it| look_up(&VOCABULARY.verbs, it).is_some());
        let last =
            last.filter(|it| may_be_subject && !is_noun(it) && !has_word("query search view", it));
        Some(last.unwrap_or(first))
    }

    /// The phrases that these words make with this verb.
    pub fn phrases(&self, verb: &str) -> impl Iterator<Item = &'static Phrase> {
        VOCABULARY.phrases.iter().filter(move |phrase| {
            has_word(&phrase.verbs, verb)
                && phrase.objects.as_ref().is_none_or(|objects| self.has(objects))
                && !self.has(&phrase.unless)
        })
    }

    /// What it says with no regard to parameters.
    pub fn power(&self, verb: &str) -> Option<PowerKind> {
        let phrase = self.phrases(verb).find(|it| it.parameter.is_none());
        phrase.map(|it| it.power).or_else(|| look_up(&VOCABULARY.verbs, verb))
    }

    /// The verbs that `and` or `or` join to the first.
    pub fn further_verbs(&self) -> impl Iterator<Item = &str> {
        let joined = self.0.windows(2).filter(|pair| has_word("and or", &pair[0]));
        joined
            .map(|pair| &*pair[1])
            .filter(|it| is_verb(it) && !has_word(&VOCABULARY.words.nouns, it))
    }
}

fn is_verb(word: &str) -> bool {
    look_up(&VOCABULARY.verbs, word).is_some()
        || VOCABULARY.phrases.iter().any(|phrase| has_word(&phrase.verbs, word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_verb_of_a_name_is_found_wherever_it_stands() {
        for (name, expected) in [
            ("listSessions", Some(PowerKind::QueryData)),
            ("get_last_update", Some(PowerKind::QueryData)),
            ("search_index_delete", Some(PowerKind::Destroy)),
            ("commit_list", Some(PowerKind::QueryData)),
            ("list_refunds", Some(PowerKind::QueryData)),
            ("create_refund", Some(PowerKind::Pay)),
            ("create_payment_link", Some(PowerKind::ChangeData)),
            ("chat_post_message", Some(PowerKind::Send)),
            ("send_keys", Some(PowerKind::ChangeData)),
            ("weather", None),
        ] {
            let words = Wording::of(name);
            assert_eq!(words.verb().and_then(|verb| words.power(verb)), expected, "{name}");
        }
    }
}
