//! Reads a regular expression for the characters that it admits and refuses.

use regex_syntax::hir::{Hir, HirKind, Look};

use super::shapes::{
    admits_parent, alphabet, captured, ends_in_domain, first, fixes_first_word, fixes_host,
    literal_prefix,
};
use super::syntax::{portable, without_look_arounds};
use crate::eval::domain::{Chars, Known, Traits};
use crate::source::Span;

const UNANCHORED: &str =
    "the pattern is not anchored at both ends, so the rest of the value is free";

/// How the call that applies a pattern anchors it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Anchoring {
    AsWritten,
    Start,
    Both,
    /// `^` and `$` match at each line, so they bound nothing.
    ByLine,
}

#[derive(Debug)]
pub struct Pattern {
    /// Every character that a match can hold.
    alphabet: Chars,
    /// Every character that a group can hold; with no groups, the alphabet.
    pub captured: Chars,
    first: Chars,
    /// Characters that are a match by themselves, wherever they stand.
    pub singles: Chars,
    /// Characters that are a match by themselves at the start.
    pub leading: Chars,
    pub finds_parent: bool,
    /// A match can hold `..`.
    admits_parent: bool,
    /// It must end in a literal domain name.
    pub ends_in_domain: bool,
    /// It spells out a URL up to the end of its domain.
    fixes_host: bool,
    fixes_first_word: bool,
    starts_anchored: bool,
    ends_anchored: bool,
    prefix: String,
    /// What its negative look-aheads refuse.
    refuses: Traits,
    /// It has look-arounds, so it matches less than the rest of this says.
    pub is_narrower: bool,
}

impl Pattern {
    pub fn parse(source: &str) -> Option<Self> {
        let whole = portable(source).filter(|_| source.len() < 4096)?;
        let (source, refuses) = without_look_arounds(&whole)?;
        let mut ascii = regex_syntax::ParserBuilder::new().unicode(false).utf8(false).build();
        let hir = ascii.parse(&source).ok().or_else(|| regex_syntax::parse(&source).ok())?;
        let mut pattern = Self {
            alphabet: alphabet(&hir),
            captured: captured(&hir).unwrap_or_else(|| alphabet(&hir)),
            first: first(&hir),
            singles: Chars::default(),
            leading: Chars::default(),
            finds_parent: false,
            admits_parent: admits_parent(&hir),
            ends_in_domain: ends_in_domain(&hir),
            fixes_host: fixes_host(&hir),
            fixes_first_word: fixes_first_word(&hir),
            starts_anchored: hir.properties().look_set_prefix().contains(Look::Start),
            ends_anchored: hir.properties().look_set_suffix().contains(Look::End),
            prefix: literal_prefix(&hir),
            refuses,
            is_narrower: source != whole,
        };
        pattern.note_short_matches(&hir, false);
        Some(pattern)
    }

    fn note_short_matches(&mut self, hir: &Hir, at_start: bool) {
        match hir.kind() {
            HirKind::Capture(group) => self.note_short_matches(&group.sub, at_start),
            HirKind::Repetition(repeat) if repeat.min <= 1 => {
                self.note_short_matches(&repeat.sub, at_start)
            }
            HirKind::Alternation(options) => {
                options.iter().for_each(|option| self.note_short_matches(option, at_start))
            }
            HirKind::Concat(parts) => match &parts[..] {
                [start, rest] if *start.kind() == HirKind::Look(Look::Start) => {
                    self.note_short_matches(rest, true)
                }
                parts => {
                    self.finds_parent |= parts.len() <= 3
                        && parts.iter().any(|part| literal_prefix(part).starts_with(".."))
                }
            },
            HirKind::Literal(literal) if literal.0.len() > 1 => {
                self.finds_parent |= matches!(&*literal.0, b".." | b"../")
            }
            HirKind::Repetition(_) => {}
            _ if at_start => self.leading = self.leading.union(alphabet(hir)),
            _ => self.singles = self.singles.union(alphabet(hir)),
        }
    }

    /// Whether it matches only characters that no sink gives a meaning.
    pub fn is_inert(&self) -> bool {
        self.alphabet.intersection(Chars::of("'\"`$;|&<>(){}\\./-:@ \n")).is_empty()
    }

    fn is_anchored_at_start(&self, anchoring: Anchoring) -> bool {
        anchoring != Anchoring::ByLine
            && (self.starts_anchored || anchoring != Anchoring::AsWritten)
    }

    pub fn prefix(&self, anchoring: Anchoring) -> Option<&str> {
        (self.is_anchored_at_start(anchoring) && self.prefix.contains("://"))
            .then_some(&self.prefix)
    }

    /// What a match establishes, and what a failure to match does.
    pub fn outcomes(&self, anchoring: Anchoring, span: Span) -> (Known, Known) {
        let from_start = self.is_anchored_at_start(anchoring);
        let is_whole = from_start && (self.ends_anchored || anchoring == Anchoring::Both);
        let mut start = Traits::empty();
        start.set(Traits::NO_LEADING_DASH, from_start && !self.first.has('-'));
        start.set(Traits::RELATIVE, from_start && !self.first.has('/'));
        start.set(Traits::NO_PARENT, is_whole && !self.admits_parent);
        start.set(Traits::HOST_FIXED, from_start && self.fixes_host);
        start.set(Traits::FIRST_WORD_FIXED, from_start && self.fixes_first_word);
        let weak = |why| Known::weak(why, span, None);
        let matched = match is_whole {
            true => Known::without(self.alphabet.complement(), span)
                .and(&weak("the pattern admits characters that matter here")),
            false if from_start => weak(UNANCHORED),
            false => Known::of_form(UNANCHORED, span),
        };
        let (singles, leading) = if matches!(anchoring, Anchoring::Start | Anchoring::Both) {
            (Chars::default(), self.singles.union(self.leading))
        } else {
            (self.singles, self.leading)
        };
        let mut refused = Traits::empty();
        refused.set(Traits::NO_LEADING_DASH, leading.has('-'));
        refused.set(Traits::RELATIVE, leading.has('/'));
        refused.set(Traits::NO_PARENT, self.finds_parent && anchoring == Anchoring::AsWritten);
        let denylist = weak("it refuses some known patterns and lets all others pass");
        (
            matched.and(&Known::with(start | self.refuses, span)),
            Known::without(singles, span).and(&Known::with(refused, span)).and(&denylist),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcomes(source: &str) -> (Known, Known) {
        Pattern::parse(source).unwrap().outcomes(Anchoring::AsWritten, Span::default())
    }

    #[test]
    fn only_an_anchored_pattern_bounds_the_alphabet() {
        assert!(outcomes(r"^[\w.-]+$").0.absent.has(';'));
        assert!(!outcomes(r"^[\w.-]+").0.absent.has(';'));
        assert!(!outcomes(r"^\w+$|x").0.absent.has(';'));
        assert!(!outcomes(r"^.+$").0.absent.has(';'));
    }

    #[test]
    fn a_leading_dash_is_refused_by_a_class_or_a_look_ahead() {
        let refuses = |source| outcomes(source).0.has(Traits::NO_LEADING_DASH);
        assert!(refuses(r"^[a-z][a-z-]*$") && refuses(r"^(?!-)[a-z-]+$"));
        assert!(!refuses(r"^[a-z-]+$") && !refuses(r"^[a-z]*[a-z-]$"));
    }

    #[test]
    fn two_dots_are_admitted_only_where_they_can_meet() {
        let refuses = |source| outcomes(source).0.has(Traits::NO_PARENT);
        assert!(refuses(r"^[a-z]+/\d+\.txt$") && refuses(r"^\w+(\.\w+)*$"));
        assert!(!refuses(r"^[\w./]+$") && !refuses(r"^\.\w*\./x$") && !refuses(r"^(\w*\.)+$"));
    }

    #[test]
    fn a_host_is_fixed_only_up_to_its_end() {
        let fixes = |source| outcomes(source).0.has(Traits::HOST_FIXED);
        assert!(
            fixes(r"^https?://([a-z]+\.)*example\.com/") && fixes(r"^https://example\.com(/|$)")
        );
        assert!(!fixes(r"^https://example\.com") && !fixes(r"^https://.*\.example\.com/"));
        assert!(!fixes(r"^https://[a-z]+\.com/") && !fixes(r"^https://example\.com/?"));
    }

    #[test]
    fn a_failed_search_excludes_the_characters_that_match_alone() {
        let unmatched = outcomes(r"[;&]|\$\(|\.\.").1;
        assert!(unmatched.absent.covers(Chars::of(";&")) && unmatched.has(Traits::NO_PARENT));
        assert!(!unmatched.absent.has('('));
    }
}
