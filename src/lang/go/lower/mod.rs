//! Lowers Go.

mod branches;
mod declarations;
mod expressions;
mod statements;

use crate::ir::{Block, Expr, Module, Name};
use crate::lang::lowering::context::{Context, Lowering};
use crate::syntax::Node;

pub fn lower<'t>(cx: Context<'t>, root: Node<'t>) -> Module {
    let mut go = Go { cx, iota: None, named_results: Vec::new(), breaks: false };
    let body = go.statements(root);
    go.cx.finish(body)
}

struct Go<'t> {
    cx: Context<'t>,
    /// The position in the group of constants being lowered.
    iota: Option<f64>,
    /// What a bare `return` in the current function returns.
    named_results: Vec<Name>,
    /// Whether a `break` leaves the innermost loop, `switch` or `select`.
    breaks: bool,
}

impl<'t> Lowering<'t> for Go<'t> {
    fn context(&mut self) -> &mut Context<'t> {
        &mut self.cx
    }

    fn lower_expression(&mut self, node: Node<'t>) -> Expr {
        self.expression(node)
    }

    fn lower_statement(&mut self, node: Node<'t>, out: &mut Block) {
        self.any_statement(node, out);
    }
}
