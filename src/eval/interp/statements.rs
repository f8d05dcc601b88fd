//! Statements other than loops.

use std::iter::repeat;

use super::branches::Jump;
use super::{Action, Eval, Event, Host, Interp, Phase, Split};
use crate::eval::domain::{PathFacts, Value};
use crate::ir::{Block, Case, Expr, ExprKind, Pattern, Stmt};
use crate::source::Span;

impl<'p, H: Host<'p>> Interp<'p, H> {
    pub fn run(&mut self, block: &[Stmt]) -> Eval {
        for statement in block {
            self.statement(statement)?;
        }
        Ok(Value::Nil)
    }

    pub fn statement(&mut self, statement: &Stmt) -> Eval {
        match statement {
            Stmt::Expr(expr) => self.for_effect(expr),
            Stmt::Declare { target, hint, value } => {
                self.declare(target, hint.as_ref(), value.as_ref())
            }
            Stmt::Import(import) => self.import(import),
            Stmt::If { arms, otherwise } => self.first_arm(arms, otherwise),
            Stmt::Switch { subject, cases } => self.switch(subject, cases),
            Stmt::ForEach { target, over, yields, fresh_scope, body, otherwise } => {
                let collection = self.eval(over)?;
                let collection = H::iterated(self, collection, body, over.span);
                let elements = self.yielded(&collection, *yields);
                if collection.as_lib().is_some() {
                    self.note_waiting();
                }
                self.junction(Jump::Break, |cx| {
                    cx.for_each(elements, over.span, |cx, value| {
                        let turn = |cx: &mut Self| {
                            cx.bind(target, value, true)?;
                            cx.junction(Jump::Continue, |cx| cx.run(body))
                        };
                        if *fresh_scope { cx.in_new_scope(turn) } else { turn(cx) }
                    })?;
                    cx.run(otherwise)
                })
            }
            Stmt::While { condition, body, step } => self.repeat(condition.as_ref(), body, step),
            Stmt::Try { body, catches, otherwise, finally } => {
                self.with_finally(finally, |cx| cx.attempt(body, catches, otherwise))
            }
            Stmt::Scope(block) => self.in_new_scope(|cx| cx.run(block)),
            Stmt::Return(value, span) => {
                self.note_exit(*span);
                let value = self.eval_or_nil(value.as_ref())?;
                self.jump(Jump::Return, value)
            }
            Stmt::Throw(error, span) => {
                self.note_exit(*span);
                let error = self.eval_or_nil(error.as_ref())?;
                H::observe(self, Action::Throw { error: &error, span: *span });
                self.throw(error)
            }
            Stmt::Break => self.jump(Jump::Break, Value::Nil),
            Stmt::Continue => self.jump(Jump::Continue, Value::Nil),
            Stmt::Method { owner, function } => {
                self.add_method(owner, function);
                Ok(Value::Nil)
            }
        }
    }

    pub(super) fn eval_or_nil(&mut self, expr: Option<&Expr>) -> Eval {
        expr.map_or(Ok(Value::Nil), |expr| self.eval(expr))
    }

    fn for_effect(&mut self, expr: &Expr) -> Eval {
        self.discarded = if let ExprKind::Await(call) = &expr.kind { call.span } else { expr.span };
        let ExprKind::Call { callee, .. } = &expr.kind else { return self.eval(expr) };
        // A check that is not awaited has not finished when the next line runs.
        let is_async =
            |value: Value| matches!(value, Value::Func(closure) if closure.code.is_async);
        if let ExprKind::Name(name) = &callee.kind
            && self.phase == Phase::Tracing
            && is_async(self.variable(name, callee.span))
        {
            self.perhaps(|cx| cx.eval(expr));
            return Ok(Value::Nil);
        }
        self.eval(expr)
    }

    fn declare(&mut self, target: &Pattern, hint: Option<&Expr>, value: Option<&Expr>) -> Eval {
        let value = match (value, hint) {
            (Some(expr), _) => {
                let value = self.eval_for(target, expr)?;
                self.hinted(value, hint)
            }
            (None, Some(hint)) if self.lang.zero_values => {
                let declared = self.hint(hint);
                self.zero(&declared, hint.span)
            }
            // `x: int` binds nothing.
            (None, Some(_)) if self.lang.function_scope => return Ok(Value::Nil),
            (None, _) => Value::Nil,
        };
        self.bind(target, value, true)?;
        Ok(Value::Nil)
    }

    pub(super) fn condition(&mut self, condition: &Expr) -> Eval<Split> {
        let value = self.eval(condition)?;
        let split = self.split(&value, condition.span);
        Ok(self.unless_forced(split))
    }

    fn unless_forced(&self, split: Split) -> Split {
        if self.forced_depth != Some(self.frames.len()) {
            return split;
        }
        Split { yes: Some(split.yes.unwrap_or_default()), no: Some(split.no.unwrap_or_default()) }
    }

    fn first_arm(&mut self, arms: &[(Expr, Block)], otherwise: &Block) -> Eval {
        for (at, (condition, body)) in arms.iter().enumerate() {
            let split = self.condition(condition)?;
            let split = self.noting_flags(condition, split);
            H::observe(self, Action::Test { condition, body });
            if let Split { yes: None, no: Some(no) } = &split {
                self.assume(no);
                continue;
            }
            return self.branch(split, |cx, truth| {
                cx.narrow(condition, truth);
                if truth {
                    cx.note_case(condition.selects().then_some(condition.span));
                    H::observe(cx, Action::Branch { condition, body });
                    cx.run(body)
                } else {
                    cx.first_arm(&arms[at + 1..], otherwise)
                }
            });
        }
        self.run(otherwise)
    }

    fn note_exit(&mut self, statement: Span) {
        if self.phase == Phase::Tracing && self.launch().is_some() {
            self.emit(Event::Exit(statement));
        }
    }

    fn note_case(&mut self, key: Option<Span>) {
        if let Some(key) = key.filter(|_| self.phase == Phase::Tracing) {
            self.emit(Event::Case(key));
        }
    }

    fn switch(&mut self, subject: &Expr, cases: &[Case]) -> Eval {
        let value = self.eval(subject)?;
        let mut entries: Vec<(PathFacts, usize)> = Vec::new();
        let mut enter = |at: usize, facts: PathFacts| {
            // Stacked labels share one run of their body.
            let is_stacked = |case: &&Case| case.body.is_empty() && case.falls_through;
            let at = at + cases.iter().skip(at).take_while(is_stacked).count();
            match entries.iter_mut().find(|(_, entry)| *entry == at) {
                Some((earlier, _)) => *earlier = earlier.or(&facts),
                None => entries.push((facts, at)),
            }
        };
        let mut unmatched = Some(PathFacts::default());
        let numbered = cases.iter().enumerate();
        for (at, label) in numbered.flat_map(|(at, case)| repeat(at).zip(&case.labels)) {
            let Some(so_far) = unmatched.take() else { break };
            let other = self.eval(label)?;
            let matches = H::equal(self, &value, &other, label.span);
            let split = self.split(&matches, label.span);
            let split = self.unless_forced(split);
            if let Some(yes) = split.yes {
                enter(at, so_far.and(&yes));
            }
            unmatched = split.no.map(|no| so_far.and(&no));
        }
        if let Some(facts) = unmatched {
            let default = cases.iter().position(|case| case.labels.is_empty());
            enter(default.unwrap_or(cases.len()), facts);
        }
        self.note_modes_of_cases(subject, cases, &mut entries);
        self.junction(Jump::Break, |cx| {
            cx.fork(entries, |cx, at| {
                cx.in_new_scope(|cx| {
                    for case in cases.iter().skip(at) {
                        cx.note_case(case.key());
                        cx.run(&case.body)?;
                        if !case.falls_through {
                            break;
                        }
                    }
                    Ok(Value::Nil)
                })
            })
        })
    }
}
