//! Checks at start-up that refuse to go on until a credential is set.
//!
//! Path facts say which settings were changed, and not which were left alone. So after
//! `if (http && !token) exit()` they do not show that HTTP needs the token.

use super::probes::Served;
use super::{Listening, further_settings, probes};
use crate::eval::domain::{Choice, PathFacts, Value};
use crate::eval::interp::Phase;
use crate::eval::limits;
use crate::eval::rooms::Cx;
use crate::facts::exposure::Defence;
use crate::ir::{BinaryOp, Expr, ExprKind, Stmt, UnaryOp};
use crate::models::{Builtin, FunctionOp};
use crate::secrets::is_credential_name;
use crate::source::{FileId, Span};

/// On the paths in `when`, the program stops unless `setting` is given.
pub(super) struct Demand {
    setting: Choice,
    when: PathFacts,
    entry: Option<FileId>,
    /// The `try` blocks around it. Once they have ended, the error may have been caught.
    tries: usize,
    /// The function that returns the error, until a caller is seen to stop on it.
    returned_by: Option<Span>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stop {
    Exit,
    Throw,
    ReturnError,
}

/// Called on entering the arm of an `if`.
pub fn note_refusal_to_start(cx: &mut Cx, condition: &Expr, body: &[Stmt]) {
    if cx.phase() != Phase::Discovering || cx.facts().is_default() {
        return;
    }
    follow_returned_errors(cx, condition, body);
    let mut operands = Vec::new();
    missing_operands(condition, &mut operands);
    if operands.is_empty() || cx.host.web.demands.len() >= limits::DEMANDS {
        return;
    }
    let Some(stop) = stop_of(cx, body) else { return };
    for operand in operands {
        let Ok(value) = cx.eval(operand) else { continue };
        let given = cx.split(&value, operand.span).yes.unwrap_or_default();
        for setting in given.choices() {
            if matches!(setting, Choice::Setting(_, name) if is_credential_name(name)) {
                cx.host.web.demands.push(Demand {
                    setting: setting.clone(),
                    when: cx.facts().only_choices(),
                    entry: cx.main_file(),
                    tries: if stop == Stop::Throw { cx.open_tries() } else { 0 },
                    returned_by: present_function(cx).filter(|_| stop == Stop::ReturnError),
                });
            }
        }
    }
}

/// The first `if err != nil` after a function has returned decides what its error does.
fn follow_returned_errors(cx: &mut Cx, condition: &Expr, body: &[Stmt]) {
    if !cx.host.web.demands.iter().any(|it| has_returned(cx, it))
        || !matches!(&condition.kind, ExprKind::Unary(UnaryOp::Not, test) if emptied(test).is_some())
    {
        return;
    }
    let stop = stop_of(cx, body);
    for mut demand in std::mem::take(&mut cx.host.web.demands) {
        if has_returned(cx, &demand) {
            let Some(stop) = stop else { continue };
            demand.returned_by = present_function(cx).filter(|_| stop == Stop::ReturnError);
        }
        cx.host.web.demands.push(demand);
    }
}

fn present_function(cx: &Cx) -> Option<Span> {
    cx.frames().last().map(|frame| frame.function.code.span)
}

fn has_returned(cx: &Cx, demand: &Demand) -> bool {
    let is_running = |span| cx.frames().iter().any(|frame| frame.function.code.span == span);
    demand.returned_by.is_some_and(|span| !is_running(span))
}

pub fn stop_of(cx: &mut Cx, block: &[Stmt]) -> Option<Stop> {
    match block.last()? {
        Stmt::Throw(..) => Some(Stop::Throw),
        Stmt::Scope(block) => stop_of(cx, block),
        Stmt::Return(Some(result), _) if cx.lang().multiple_results => {
            let error = match &result.kind {
                ExprKind::Tuple(results) => results.last()?.value(),
                _ => result,
            };
            matches!(error.kind, ExprKind::Call { .. } | ExprKind::Name(_))
                .then_some(Stop::ReturnError)
        }
        Stmt::Expr(Expr { kind: ExprKind::Call { callee, .. }, .. }) if is_plain(callee) => {
            let Ok(Value::Lib(function)) = cx.eval(callee) else { return None };
            let exit = Some(Builtin::Function(FunctionOp::Exit));
            cx.models_of(&function).iter().any(|it| it.builtin() == exit).then_some(Stop::Exit)
        }
        _ => None,
    }
}

/// The credentials without which start-up would not have come this far.
pub fn demanded_here(cx: &Cx) -> PathFacts {
    let applies = |it: &&Demand| {
        it.entry == cx.main_file()
            && it.tries <= cx.open_tries()
            && !has_returned(cx, it)
            && further_settings(&it.when, cx.facts()).is_empty()
    };
    let demands = cx.host.web.demands.iter().filter(applies);
    demands.fold(PathFacts::default(), |all, it| all.and(&PathFacts::choosing(it.setting.clone())))
}

/// A demanded credential counts only if it closes a route: it may be for another service.
pub fn serve_as_started(cx: &mut Cx, listening: &Listening) -> Served {
    let open_routes = |served: &Served| {
        served.listener.routes.iter().filter(|it| !matches!(it.auth, Defence::Present(_))).count()
    };
    let served = probes::serve(cx, listening);
    if open_routes(&served) == 0 || listening.demanded.is_empty() {
        return served;
    }
    let when = listening.when.and(&listening.demanded);
    let with_credential = probes::serve(cx, &Listening { when, ..listening.clone() });
    let has_same_routes = with_credential.listener.routes.len() == served.listener.routes.len();
    let closes_one = has_same_routes && open_routes(&with_credential) < open_routes(&served);
    if closes_one { with_credential } else { served }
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
