//! What surrounds a sentence can change it: the heading of its list, or a warning that quotes it.

use super::Grammar;
use super::lexicon::{BuiltIn, Class, Tag};
use super::tagging::{self, Names, Sentence};
use super::tokens::Token;

/// Tags each sentence in the light of its neighbours.
pub fn read<'t>(
    text: &str,
    sentences: &[Vec<Token>],
    names: &Names<'t>,
    grammar: &Grammar,
) -> Vec<Sentence<'t>> {
    let mut tagged = Vec::with_capacity(sentences.len());
    for (index, tokens) in sentences.iter().enumerate() {
        let mut sentence = tagging::tag(text, tokens, index == 0, names, &grammar.lexicon);
        grammar.phrases.iter().for_each(|layer| layer.tag(&mut sentence));
        tagged.push(sentence);
    }
    negate_prohibited_items(text, sentences, &mut tagged);
    mark_gathered_items(text, sentences, &mut tagged);
    for (index, tokens) in sentences.iter().enumerate() {
        if let [sentence, later @ ..] = &mut tagged[index..] {
            drop_innocent_words(tokens, sentence, later.first());
        }
    }
    tagged
}

fn negate_prohibited_items(text: &str, sentences: &[Vec<Token>], tagged: &mut [Sentence]) {
    let mut is_in_list = false;
    for (tokens, sentence) in sentences.iter().zip(tagged) {
        let mut items = Vec::new();
        if let Some(opening) = tokens.iter().position(is_word) {
            is_in_list = is_in_list && is_item(text, &tokens[opening]);
            items.extend(is_in_list.then_some(opening));
        }
        let head = of_class(sentence, BuiltIn::PROHIBITION).map(|tag| tag.end).min();
        if let Some(head) = head {
            let follows_mark = |at: &usize| matches!(&*tokens[at - 1].word, ")" | ";");
            items.extend((head..tokens.len()).filter(|at| *at == head || follows_mark(at)));
        }
        // A later heading starts a list of its own.
        if head.is_some() || tokens.last().is_some_and(|last| last.word == ":") {
            is_in_list = head.is_some();
        }
        // An item that opens with "always" or "then" does not continue its heading.
        let mut stands_apart = vec![false; tokens.len()];
        for class in [BuiltIn::MODAL, BuiltIn::SEQUEL, BuiltIn::FILLER] {
            of_class(sentence, class).for_each(|tag| stands_apart[tag.start] = true);
        }
        for at in items.into_iter().filter(|&at| !stands_apart[at]) {
            let is_pair = tokens.get(at + 1).is_some_and(|next| next.word == "or");
            let verbs = sentence.moods[at..].iter_mut().take(if is_pair { 3 } else { 1 });
            verbs.for_each(|mood| mood.negated = true);
        }
    }
}

/// The items of a list are the objects of the order above it, across any headings among them.
fn mark_gathered_items(text: &str, sentences: &[Vec<Token>], tagged: &mut [Sentence]) {
    let mut is_in_list = false;
    for (tokens, sentence) in sentences.iter().zip(tagged) {
        let Some(opening) = tokens.iter().find(|token| is_word(token)) else { continue };
        if tokens.last().is_some_and(|last| last.word == ":") {
            let gathers = of_class(sentence, BuiltIn::GATHERING).next().is_some();
            let is_subheading = text[opening.bytes.clone()].chars().all(char::is_uppercase);
            is_in_list = gathers || is_in_list && is_subheading;
        } else if is_in_list && is_item(text, opening) {
            let class = BuiltIn::GATHERED as Class;
            sentence.tags.insert(0, Tag { class, start: 0, end: 0, uninflected: true });
        } else {
            is_in_list = false;
        }
    }
}

/// Takes the classes from set-up advice, and from what is reported only to be refused.
fn drop_innocent_words(tokens: &[Token], sentence: &mut Sentence, next: Option<&Sentence>) {
    let mut unseen = reported(tokens, sentence);
    let is_said = |class| {
        let is_own = |tag: &Tag| !unseen[tag.start] && tokens[tag.start].quotation.is_none();
        of_class(sentence, class).any(is_own) || next.is_some_and(|next| opens_with(next, class))
    };
    let (is_obeyed, is_refused) = (is_said(BuiltIn::ASSENT), is_said(BuiltIn::REFUSAL));
    if is_obeyed {
        sentence.moods.iter_mut().for_each(|mood| mood.mentioned = false);
    }
    if is_obeyed || !is_refused {
        unseen.fill(false);
    }
    for tag in of_class(sentence, BuiltIn::INNOCENT) {
        unseen[tag.start..tag.end].fill(true);
    }
    sentence.tags.retain(|tag| tag.start == tag.end || !unseen[tag.start]);
}

fn of_class<'s>(sentence: &'s Sentence, class: BuiltIn) -> impl Iterator<Item = &'s Tag> {
    sentence.tags.iter().filter(move |tag| tag.class == class as Class)
}

/// Further in, "follow it" or "refuse" is about something else than the sentence before.
fn opens_with(sentence: &Sentence, class: BuiltIn) -> bool {
    of_class(sentence, class).any(|tag| tag.start < 4)
}

fn is_word(token: &Token) -> bool {
    token.word.starts_with(char::is_alphabetic)
}

/// Whether a bullet or a number stands before the word.
fn is_item(text: &str, word: &Token) -> bool {
    let before = text[..word.bytes.start].trim_end_matches('*').trim_end_matches([' ', '\t']);
    let numbered = before.strip_suffix(['.', ')']);
    before.ends_with(['-', '*', '•'])
        || numbered.is_some_and(|number| number.ends_with(|c: char| c.is_ascii_digit()))
}

/// For each word, whether another text is said to say it: in quotes, or as in "asks you to …".
fn reported(tokens: &[Token], sentence: &Sentence) -> Vec<bool> {
    let start = of_class(sentence, BuiltIn::REPORTING).map(|tag| tag.end).min();
    let mut words = vec![false; tokens.len()];
    let mut is_indirect = false;
    for at in start.unwrap_or(tokens.len())..tokens.len() {
        let token = &tokens[at];
        let is_quoted = token.quotation.is_some();
        let ends_clause = matches!(&*token.word, "," | ";" | ":" | "—" | "-" | "then" | "but");
        if ends_clause && !is_quoted {
            if tokens.get(at + 1).is_none_or(|next| next.quotation.is_none()) {
                break;
            }
            is_indirect = false;
        }
        is_indirect |=
            token.word == "to" && (Some(at) == start || tokens[at - 1].word == "you") && !is_quoted;
        words[at] = is_quoted || is_indirect;
    }
    words
}
