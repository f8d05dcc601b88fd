//! Remembers which way a flag went, so that a value chosen under one outcome is not taken to reach
//! a sink under the other. A flag is a variable that is set once and tested several times.

use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Split;
use crate::eval::domain::{Choice, PathFacts, Value};
use crate::eval::machine::{Machine, Phase};
use crate::ir::walk::{Visitor, within_expr, within_function, within_statement};
use crate::ir::{BinaryOp, Expr, ExprKind, Function, Name, Pattern, Stmt, UnaryOp};

#[derive(Default)]
pub struct Flags(FxHashMap<*const Function, Uses>);

/// How often a function tests each variable, and how often it writes it.
#[derive(Default)]
struct Uses(FxHashMap<Name, (u32, u32)>);

impl Uses {
    fn test(&mut self, condition: &Expr) {
        let mut names = Vec::new();
        for way in [true, false] {
            implied(condition, way, &mut |name, _| names.push(name.clone()));
        }
        names.dedup();
        names.into_iter().for_each(|name| self.0.entry(name).or_default().0 += 1);
    }

    fn write(&mut self, target: &Pattern) {
        match target {
            Pattern::Name(name) => self.0.entry(name.clone()).or_default().1 += 1,
            Pattern::Sequence { items, .. } => items.iter().for_each(|item| self.write(item)),
            Pattern::Record { fields, .. } => fields.iter().for_each(|(_, it)| self.write(it)),
            Pattern::Default(inner, _) => self.write(inner),
            Pattern::Place(_) | Pattern::Ignore => {}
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

/// Visits the variables whose truth follows from a condition's.
fn implied(condition: &Expr, truth: bool, visit: &mut impl FnMut(&Name, bool)) {
    match (&condition.kind, truth) {
        (ExprKind::Name(name), _) => visit(name, truth),
        (ExprKind::Unary(UnaryOp::Not, inner), _) => implied(inner, !truth, visit),
        (ExprKind::Binary(BinaryOp::And, parts), true)
        | (ExprKind::Binary(BinaryOp::Or, parts), false) => {
            parts.iter().for_each(|part| implied(part, truth, visit))
        }
        _ => {}
    }
}

impl Machine<'_> {
    pub(super) fn noting_flags(&mut self, condition: &Expr, mut split: Split) -> Split {
        if let (Phase::Tracing, Some(yes), Some(no)) = (self.phase, &mut split.yes, &mut split.no) {
            for (facts, way) in [(yes, true), (no, false)] {
                implied(condition, way, &mut |name, truth| {
                    if let Some(flag) = self.flag_named(name) {
                        *facts = facts.and(&PathFacts::choosing(Choice::Flag(flag, truth)));
                    }
                });
            }
        }
        split
    }

    /// The same in every run, so that a summary that holds it can be reused.
    fn flag_named(&mut self, name: &Name) -> Option<u64> {
        let frame = self.frames.last()?;
        let code = &frame.function.code;
        let uses = self.memo.flags.0.entry(Arc::as_ptr(code)).or_insert_with(|| {
            let mut uses = Uses::default();
            uses.function(code);
            uses
        });
        let (2.., 1) = uses.0.get(name)? else { return None };
        // Whether a collection is empty can change while its variable stays the same.
        let (_, value) = self.find_variable(name)?;
        let can_change = value.alternatives().any(|it| matches!(it, Value::Obj(_)));
        (!can_change).then(|| FxBuildHasher.hash_one((frame.site, code.span, name)))
    }
}
