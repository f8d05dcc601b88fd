//! Whether a function waits for a task before it goes on with what it gave that task.

use rustc_hash::FxHashSet;

use crate::ir::walk::{Visitor, within_expr, within_function};
use crate::ir::{Expr, ExprKind, Function, Name, UnaryOp};
use crate::source::Span;

/// `task` is the call that `starter` starts, and `wait` the method that waits for it.
pub fn comes_first(starter: &Function, task: Span, wait: &str) -> bool {
    let mut order = Order { task, wait, shared: FxHashSet::default(), waits_first: None };
    within_function(&mut order, starter);
    order.waits_first == Some(true)
}

struct Order<'a> {
    task: Span,
    wait: &'a str,
    /// The names that the task mentions.
    shared: FxHashSet<Name>,
    waits_first: Option<bool>,
}

impl Visitor<'_> for Order<'_> {
    fn expr(&mut self, expr: &Expr) {
        let follows = expr.span.start >= self.task.end;
        match &expr.kind {
            ExprKind::Name(name) if expr.span.start >= self.task.start && !follows => {
                self.shared.insert(name.clone());
            }
            // Neither a further task nor a deferred call runs here.
            ExprKind::Unary(UnaryOp::Defer | UnaryOp::Spawn, _) if follows => {}
            ExprKind::Call { callee, args, .. } if follows && self.waits_first.is_none() => {
                let mut given = Names::default();
                args.iter().for_each(|it| given.expr(it.value()));
                if matches!(&callee.kind, ExprKind::Member(_, name) if **name == *self.wait) {
                    self.waits_first = Some(true);
                } else if !given.0.is_disjoint(&self.shared) {
                    self.waits_first = Some(false);
                }
                within_expr(self, expr);
            }
            _ => within_expr(self, expr),
        }
    }
}

#[derive(Default)]
struct Names(FxHashSet<Name>);

impl Visitor<'_> for Names {
    fn expr(&mut self, expr: &Expr) {
        if let ExprKind::Name(name) = &expr.kind {
            self.0.insert(name.clone());
        }
        within_expr(self, expr);
    }
}
