//! Remembers which words a setting can still be at start-up, so that what was prepared for one
//! mode is not taken to be missing in that mode. A mode is a variable, or a member of one, that
//! holds a setting, does not change, and is compared with words in several statements.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::flags::{Place, place_of};
use super::{Host, Interp, Phase, Split};
use crate::eval::domain::{Choice, PathFacts};
use crate::facts::Origin;
use crate::ir::{BinaryOp, Case, Expr, ExprKind, Name, UnaryOp};
use crate::source::Span;

/// One bit is kept for every other word.
const WORDS: usize = u64::BITS as usize - 1;

/// For each place, how many statements compare it with words, and those words.
#[derive(Default)]
pub(super) struct Comparisons(FxHashMap<Place, (u32, Vec<Name>)>);

impl Comparisons {
    pub fn note_condition(&mut self, condition: &Expr) {
        if let Some(place) = first_compared(condition) {
            let mut words = Vec::new();
            words_compared(condition, &place, &mut words);
            self.note(place, words);
        }
    }

    pub fn note_switch(&mut self, subject: &Expr, cases: &[Case]) {
        if let Some(place) = place_of(subject) {
            self.note(place, cases.iter().flat_map(|it| &it.labels).filter_map(word_of).collect());
        }
    }

    fn note(&mut self, place: Place, words: Vec<&Name>) {
        let (tests, known) = self.0.entry(place).or_default();
        *tests += 1;
        for word in words {
            if known.len() <= WORDS && !known.contains(word) {
                known.push(word.clone());
            }
        }
    }
}

struct Mode {
    id: u64,
    words: Vec<Name>,
}

impl Mode {
    /// That it is one of the words that pass. `None` stands for any that it is not compared with.
    fn among(&self, passes: impl Fn(Option<&Name>) -> bool) -> PathFacts {
        let words = self.words.iter().map(Some).chain([None]).enumerate();
        let bits = words.filter(|(_, word)| passes(*word)).map(|(at, _)| 1 << at).sum();
        PathFacts::choosing(Choice::Mode(self.id, bits))
    }
}

fn word_of(expr: &Expr) -> Option<&Name> {
    if let ExprKind::Str(word) = &expr.kind { Some(word) } else { None }
}

/// The place and the words of `place == "word"` or `place in ["word", …]`.
fn comparison(test: &Expr) -> Option<(Place, Vec<&Name>)> {
    let ExprKind::Binary(op, sides) = &test.kind else { return None };
    let [subject, other] = &sides[..] else { return None };
    let words = match (op, &other.kind) {
        (BinaryOp::Equal, ExprKind::Str(word)) => vec![word],
        (BinaryOp::In, ExprKind::List(words) | ExprKind::Tuple(words)) => {
            words.iter().map(|it| word_of(it.value())).collect::<Option<_>>()?
        }
        _ => return None,
    };
    Some((place_of(subject)?, words))
}

fn parts(condition: &Expr) -> &[Expr] {
    match &condition.kind {
        ExprKind::Unary(UnaryOp::Not, inner) => std::slice::from_ref(inner),
        ExprKind::Binary(BinaryOp::And | BinaryOp::Or, parts) => parts,
        _ => &[],
    }
}

fn first_compared(condition: &Expr) -> Option<Place> {
    let own = comparison(condition).map(|(place, _)| place);
    own.or_else(|| parts(condition).iter().find_map(first_compared))
}

fn words_compared<'e>(condition: &'e Expr, place: &Place, found: &mut Vec<&'e Name>) {
    found.extend(comparison(condition).filter(|it| it.0 == *place).into_iter().flat_map(|it| it.1));
    parts(condition).iter().for_each(|part| words_compared(part, place, found));
}

/// Whether the condition can go this way when the place holds this word.
fn can_go(condition: &Expr, way: bool, place: &Place, word: Option<&Name>) -> bool {
    let can = |part: &Expr| can_go(part, way, place, word);
    match (&condition.kind, way) {
        (ExprKind::Unary(UnaryOp::Not, inner), _) => can_go(inner, !way, place, word),
        (ExprKind::Binary(BinaryOp::And, parts), true)
        | (ExprKind::Binary(BinaryOp::Or, parts), false) => parts.iter().all(can),
        (ExprKind::Binary(BinaryOp::And | BinaryOp::Or, parts), _) => parts.iter().any(can),
        _ => (comparison(condition).filter(|it| it.0 == *place))
            .is_none_or(|(_, words)| word.is_some_and(|it| words.contains(&it)) == way),
    }
}

impl<'p, H: Host<'p>> Interp<'p, H> {
    pub(super) fn noting_modes(&mut self, condition: &Expr, mut split: Split) -> Split {
        if let (Phase::Discovering, Some(yes), Some(no)) =
            (self.phase, &mut split.yes, &mut split.no)
            && let Some(place) = first_compared(condition)
            && let Some(mode) = self.mode_at(&place, condition.span)
        {
            for (facts, way) in [(yes, true), (no, false)] {
                *facts = facts.and(&mode.among(|word| can_go(condition, way, &place, word)));
            }
        }
        split
    }

    /// Each entry has the facts under which the case at its position is the first to run.
    pub(super) fn note_modes_of_cases(
        &mut self,
        subject: &Expr,
        cases: &[Case],
        entries: &mut [(PathFacts, usize)],
    ) {
        if self.phase != Phase::Discovering
            || entries.len() < 2
            || !cases.iter().flat_map(|it| &it.labels).all(|it| word_of(it).is_some())
        {
            return;
        }
        let Some(mode) = place_of(subject).and_then(|it| self.mode_at(&it, subject.span)) else {
            return;
        };
        let entry_of = |word: Option<&Name>| {
            let own = cases.iter().position(|it| it.labels.iter().any(|it| word_of(it) == word));
            let at = own.or_else(|| cases.iter().position(|it| it.labels.is_empty()));
            let is_stacked = |case: &&Case| case.body.is_empty() && case.falls_through;
            at.map_or(cases.len(), |at| at + cases.iter().skip(at).take_while(is_stacked).count())
        };
        for (facts, at) in entries {
            *facts = facts.and(&mode.among(|word| entry_of(word) == *at));
        }
    }

    fn mode_at(&mut self, place: &Place, span: Span) -> Option<Mode> {
        let (scope, owner) = self.find_variable(&place.0)?;
        let value = match &place.1 {
            Some(member) => self.heap.field(owner.as_obj()?, member)?,
            None => owner,
        };
        let is_setting = |it: &Origin| matches!(it, Origin::CommandLine | Origin::Environment(_));
        let origins = value.origins();
        if origins.is_empty() || !origins.iter().all(is_setting) {
            return None;
        }
        let function = self.frames.last().map(|frame| frame.function.code.clone());
        let uses = match function.filter(|code| self.flags.of_function(code).declares(place)) {
            Some(code) => self.flags.of_function(&code),
            None => self.flags.of_module(span.file, &self.program.module(span.file)?.body),
        };
        let (tests, words) = uses.comparisons.0.get(place)?;
        (*tests >= 2 && words.len() <= WORDS && uses.is_steady(place)).then(|| Mode {
            id: FxBuildHasher.hash_one((scope, span.file, place)),
            words: words.clone(),
        })
    }
}
