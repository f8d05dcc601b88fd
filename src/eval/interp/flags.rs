//! Remembers which way a flag went, so that a value chosen under one outcome is not taken to reach
//! a sink under the other. A flag is a variable, or a member of one, that a function tests
//! several times and does not change.

use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::modes::Comparisons;
use super::{Ended, Eval, Host, Interp, Phase, Split};
use crate::eval::domain::{Choice, PathFacts, Value};
use crate::ir::walk::{Visitor, within_expr, within_function, within_statement};
use crate::ir::{BinaryOp, Expr, ExprKind, Function, Name, Pattern, Stmt, UnaryOp};
use crate::source::FileId;

#[derive(Default)]
pub struct Flags {
    of_functions: FxHashMap<*const Function, Uses>,
    of_modules: FxHashMap<FileId, Uses>,
}

impl Flags {
    pub(super) fn of_function(&mut self, code: &Arc<Function>) -> &Uses {
        self.of_functions.entry(Arc::as_ptr(code)).or_insert_with(|| {
            let mut uses = Uses::default();
            uses.function(code);
            uses
        })
    }

    pub(super) fn of_module(&mut self, file: FileId, body: &[Stmt]) -> &Uses {
        self.of_modules.entry(file).or_insert_with(|| {
            let mut uses = Uses::default();
            uses.block(body);
            uses
        })
    }
}

/// A variable, or a member of one.
pub(super) type Place = (Name, Option<Name>);

/// How often a function tests each place, and how often it writes it.
#[derive(Default)]
pub(super) struct Uses {
    counts: FxHashMap<Place, (u32, u32)>,
    pub comparisons: Comparisons,
}

impl Uses {
    fn count(&self, place: &Place) -> (u32, u32) {
        self.counts.get(place).copied().unwrap_or_default()
    }

    pub fn declares(&self, place: &Place) -> bool {
        self.count(&(place.0.clone(), None)).1 > 0
    }

    pub fn is_steady(&self, place: &Place) -> bool {
        match (place, self.count(place).1) {
            ((_, None), writes) => writes == 1,
            ((owner, Some(_)), writes) => writes == 0 && self.count(&(owner.clone(), None)).1 <= 1,
        }
    }

    fn test(&mut self, condition: &Expr) {
        self.comparisons.note_condition(condition);
        let mut places = Vec::new();
        for way in [true, false] {
            implied(condition, way, &mut |place, _| places.push(place.clone()));
        }
        places.dedup();
        places.into_iter().for_each(|place| self.counts.entry(place).or_default().0 += 1);
    }

    fn is_flag(&self, place: &Place) -> bool {
        self.count(place).0 >= 2 && self.is_steady(place)
    }

    fn write(&mut self, target: &Pattern) {
        match target {
            Pattern::Name(name) => self.counts.entry((name.clone(), None)).or_default().1 += 1,
            Pattern::Place(place) => {
                place_of(place).into_iter().for_each(|it| self.counts.entry(it).or_default().1 += 1)
            }
            Pattern::Sequence { items, .. } => items.iter().for_each(|item| self.write(item)),
            Pattern::Record { fields, .. } => fields.iter().for_each(|(_, it)| self.write(it)),
            Pattern::Default(inner, _) => self.write(inner),
            Pattern::Ignore => {}
        }
    }
}

impl Visitor<'_> for Uses {
    fn function(&mut self, function: &Arc<Function>) {
        function.params.iter().for_each(|param| self.write(&param.target));
        within_function(self, function);
    }

    fn statement(&mut self, statement: &Stmt) {
        match statement {
            Stmt::If { arms, .. } => arms.iter().for_each(|(condition, _)| self.test(condition)),
            Stmt::Switch { subject, cases } => self.comparisons.note_switch(subject, cases),
            Stmt::Declare { target, .. } => self.write(target),
            _ => {}
        }
        within_statement(self, statement);
    }

    fn expr(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Conditional { condition, .. } => self.test(condition),
            ExprKind::Assign(target, _) => self.write(target),
            _ => {}
        }
        within_expr(self, expr);
    }
}

pub(super) fn place_of(expr: &Expr) -> Option<Place> {
    match &expr.kind {
        ExprKind::Name(name) => Some((name.clone(), None)),
        ExprKind::Member(owner, member)
            if let ExprKind::Name(name) = &owner.kind
                && &**member != "length" =>
        {
            Some((name.clone(), Some(member.clone())))
        }
        _ => None,
    }
}

/// Visits the places whose truth follows from a condition's.
fn implied(condition: &Expr, truth: bool, visit: &mut impl FnMut(&Place, bool)) {
    match (&condition.kind, truth) {
        (ExprKind::Unary(UnaryOp::Not, inner), _) => implied(inner, !truth, visit),
        (ExprKind::Binary(BinaryOp::And, parts), true)
        | (ExprKind::Binary(BinaryOp::Or, parts), false) => {
            parts.iter().for_each(|part| implied(part, truth, visit))
        }
        _ => place_of(condition).iter().for_each(|place| visit(place, truth)),
    }
}

impl<'p, H: Host<'p>> Interp<'p, H> {
    pub(super) fn noting_flags(&mut self, condition: &Expr, split: Split) -> Split {
        let mut split = self.noting_modes(condition, split);
        if let (Phase::Tracing, Some(yes), Some(no)) = (self.phase, &mut split.yes, &mut split.no) {
            for (facts, way) in [(yes, true), (no, false)] {
                implied(condition, way, &mut |place, truth| {
                    if let Some(flag) = self.flag_at(place) {
                        *facts = facts.and(&PathFacts::choosing(Choice::Flag(flag, truth)));
                    }
                });
                *facts = facts.with_settings_on(&self.facts);
            }
        }
        split
    }

    /// Ends a path on which one of some searches has succeeded, and a loop has refused each.
    pub(super) fn unless_all_refused(&mut self) -> Eval {
        let is_refused = |it: &Choice| matches!(it, Choice::AnyFlag(_)) && self.facts.rules_out(it);
        if !self.facts.choices().any(is_refused) {
            return Ok(Value::Nil);
        }
        self.prevent_reuse();
        Err(Ended::Left)
    }

    /// The same in every run, so that a summary that holds it can be reused.
    fn flag_at(&mut self, place: &Place) -> Option<u64> {
        let frame = self.frames.last()?;
        let code = &frame.function.code;
        if !self.flags.of_function(code).is_flag(place) {
            return None;
        }
        // A collection's truth can change while its variable stays the same.
        let (_, value) = self.find_variable(&place.0)?;
        let may_be_collection =
            place.1.is_some() || value.alternatives().any(|it| it.as_obj().is_some());
        (!self.lang.empty_is_false || !may_be_collection)
            .then(|| FxBuildHasher.hash_one((frame.site, code.span, place)))
    }
}
