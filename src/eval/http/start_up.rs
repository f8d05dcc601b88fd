//! Checks at start-up that refuse to go on until a credential is set.
//!
//! Path facts say which settings were changed, and not which were left alone. So after
//! `if (http && !token) exit()` they do not show that HTTP needs the token.

use super::Listening;
use super::further_settings;
use super::judge::Served;
use crate::eval::domain::{Choice, PathFacts, Value};
use crate::eval::library::{Builtin, Family};
use crate::eval::limits;
use crate::eval::machine::{Machine, Phase};
use crate::exposure::Defence;
use crate::ir::{BinaryOp, Expr, ExprKind, Stmt, UnaryOp};
use crate::secrets::is_credential_name;
use crate::source::{FileId, Span};

/// On the paths in `when`, the program stops unless `setting` is given.
pub(super) struct Demand {
    setting: Choice,
    when: PathFacts,
    entry: Option<FileId>,
    /// The `try` blocks around it. Once they have ended, the error may have been caught.
    tries: usize,
    /// The Go function that returns the error, until a caller is seen to stop on it.
    returned_by: Option<Span>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stop {
    Exit,
    Throw,
    ReturnError,
}

impl Machine<'_> {
    /// Called on entering the arm of an `if`.
    pub fn note_refusal_to_start(&mut self, condition: &Expr, body: &[Stmt]) {
        if self.phase != Phase::Discovering || self.facts.is_default() {
            return;
        }
        self.follow_returned_errors(condition, body);
        let mut operands = Vec::new();
        missing_operands(condition, &mut operands);
        if operands.is_empty() || self.web.demands.len() >= limits::DEMANDS {
            return;
        }
        let Some(stop) = self.stop_of(body) else { return };
        for operand in operands {
            let Ok(value) = self.eval(operand) else { continue };
            let given = self.split(&value, operand.span).yes.unwrap_or_default();
            for setting in given.choices() {
                if matches!(setting, Choice::Setting(_, name) if is_credential_name(name)) {
                    self.web.demands.push(Demand {
                        setting: setting.clone(),
                        when: self.facts.only_choices(),
                        entry: self.modules.main,
                        tries: if stop == Stop::Throw { self.tries.len() } else { 0 },
                        returned_by: self.present_function().filter(|_| stop == Stop::ReturnError),
                    });
                }
            }
        }
    }

    /// The first `if err != nil` after a function has returned decides what its error does.
    fn follow_returned_errors(&mut self, condition: &Expr, body: &[Stmt]) {
        if !self.web.demands.iter().any(|it| self.has_returned(it))
            || !matches!(&condition.kind, ExprKind::Unary(UnaryOp::Not, test) if emptied(test).is_some())
        {
            return;
        }
        let stop = self.stop_of(body);
        for mut demand in std::mem::take(&mut self.web.demands) {
            if self.has_returned(&demand) {
                let Some(stop) = stop else { continue };
                demand.returned_by = self.present_function().filter(|_| stop == Stop::ReturnError);
            }
            self.web.demands.push(demand);
        }
    }

    fn present_function(&self) -> Option<Span> {
        self.frames.last().map(|frame| frame.function.code.span)
    }

    fn has_returned(&self, demand: &Demand) -> bool {
        let is_running = |span| self.frames.iter().any(|frame| frame.function.code.span == span);
        demand.returned_by.is_some_and(|span| !is_running(span))
    }

    pub(super) fn stop_of(&mut self, block: &[Stmt]) -> Option<Stop> {
        match block.last()? {
            Stmt::Throw(..) => Some(Stop::Throw),
            Stmt::Scope(block) => self.stop_of(block),
            Stmt::Return(Some(result), _) if self.is(Family::Go) => {
                let error = match &result.kind {
                    ExprKind::Tuple(results) => results.last()?.value(),
                    _ => result,
                };
                matches!(error.kind, ExprKind::Call { .. } | ExprKind::Name(_))
                    .then_some(Stop::ReturnError)
            }
            Stmt::Expr(Expr { kind: ExprKind::Call { callee, .. }, .. }) if is_plain(callee) => {
                let Ok(Value::Lib(function)) = self.eval(callee) else { return None };
                let models = self.apis.models(function.api);
                models.iter().any(|it| it.builtin == Some(Builtin::Exit)).then_some(Stop::Exit)
            }
            _ => None,
        }
    }

    /// The credentials without which start-up would not have come this far.
    pub(super) fn demanded_here(&self) -> PathFacts {
        let applies = |it: &&Demand| {
            it.entry == self.modules.main
                && it.tries <= self.tries.len()
                && !self.has_returned(it)
                && further_settings(&it.when, &self.facts).is_empty()
        };
        let demands = self.web.demands.iter().filter(applies);
        demands
            .fold(PathFacts::default(), |all, it| all.and(&PathFacts::choosing(it.setting.clone())))
    }

    /// A demanded credential counts only if it closes a route: it may be for another service.
    pub(super) fn serve_as_started(&mut self, listening: &Listening) -> Served {
        let open_routes = |served: &Served| {
            served
                .listener
                .routes
                .iter()
                .filter(|it| !matches!(it.auth, Defence::Present(_)))
                .count()
        };
        let served = self.serve(listening);
        if open_routes(&served) == 0 || listening.demanded.is_empty() {
            return served;
        }
        let when = listening.when.and(&listening.demanded);
        let with_credential = self.serve(&Listening { when, ..listening.clone() });
        let has_same_routes = with_credential.listener.routes.len() == served.listener.routes.len();
        if has_same_routes && open_routes(&with_credential) < open_routes(&served) {
            with_credential
        } else {
            served
        }
    }
}

/// What a condition tests for being absent or empty.
fn missing_operands<'e>(condition: &'e Expr, found: &mut Vec<&'e Expr>) {
    match &condition.kind {
        ExprKind::Binary(BinaryOp::And | BinaryOp::Or, operands) => {
            operands.iter().for_each(|operand| missing_operands(operand, found))
        }
        ExprKind::Unary(UnaryOp::Not, operand) if is_plain(operand) => found.push(operand),
        _ => found.extend(emptied(condition).filter(|it| is_plain(it))),
    }
}

/// The `x` of `x == nil` or `x == ""`.
fn emptied(test: &Expr) -> Option<&Expr> {
    let ExprKind::Binary(BinaryOp::Equal, operands) = &test.kind else { return None };
    let is_empty = match &operands.last()?.kind {
        ExprKind::Str(text) => text.is_empty(),
        other => matches!(other, ExprKind::Nil),
    };
    operands.first().filter(|_| is_empty)
}

/// A variable, a field or a look-up by a constant name, which can be evaluated a second time.
fn is_plain(expr: &Expr) -> bool {
    let is_name = |it: &Expr| matches!(it.kind, ExprKind::Str(_));
    match &expr.kind {
        ExprKind::Name(_) => true,
        ExprKind::Member(owner, _) | ExprKind::Unary(UnaryOp::Dereference, owner) => {
            is_plain(owner)
        }
        ExprKind::Index(owner, key) => is_plain(owner) && is_name(key),
        ExprKind::Call { callee, args, .. } => {
            is_plain(callee) && matches!(&args[..], [only] if is_name(only.value()))
        }
        _ => false,
    }
}
