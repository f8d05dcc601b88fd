//! `if`, `switch` and `select`.

use super::Go;
use crate::ir::{BinaryOp, Block, Case, Expr, ExprKind, Stmt};
use crate::lang::lowering::build::{self, at, joined, scoped, variable};
use crate::lang::lowering::context::Lowering;
use crate::syntax::Node;

impl<'t> Go<'t> {
    pub(super) fn if_chain(&mut self, mut node: Node<'t>) -> Block {
        let mut out = self.branch(node.field("initializer"));
        let mut arms = Vec::new();
        loop {
            arms.push((self.expr(node.field("condition")), self.branch(node.field("consequence"))));
            node = node.field("alternative");
            if node.kind() != "if_statement" || node.field("initializer").present().is_some() {
                break;
            }
        }
        out.push(Stmt::If { arms, otherwise: self.branch(node) });
        out
    }

    pub(super) fn switch(&mut self, node: Node<'t>) -> Stmt {
        let falls = |case: Node| case.last().last().kind() == "fallthrough_statement";
        let subject = self.optional(node.field("value"));
        if subject.is_none() && !cases(node).any(falls) {
            return self.case_chain(node, |this, case| {
                let labels = this.exprs(case.field("value").children());
                (joined(BinaryOp::Or, labels, case.field("value").span()), Vec::new())
            });
        }
        let cases = cases(node).map(|case| Case {
            labels: self.exprs(case.field("value").children()),
            body: self.case_body(case, Vec::new()),
            falls_through: falls(case),
        });
        let subject = subject.unwrap_or(at(node.span(), ExprKind::Bool(true)));
        Stmt::Switch { subject, cases: cases.collect() }
    }

    pub(super) fn type_switch(&mut self, node: Node<'t>, out: &mut Block) {
        let (subject, span) = (self.cx.made_up_name(), node.field("value").span());
        out.push(build::declare(subject.clone(), self.expr(node.field("value"))));
        let alias = node.field("alias").first().present().map(|alias| self.cx.name(alias));
        out.push(self.case_chain(node, |this, case| {
            let tests = case.fields("type").map(|written| {
                let (op, other) = match written.text() {
                    "nil" => (BinaryOp::Equal, at(written.span(), ExprKind::Nil)),
                    _ => (BinaryOp::InstanceOf, this.expr(written)),
                };
                joined(op, vec![variable(&subject, span), other], written.span())
            });
            let tests: Vec<_> = tests.collect();
            let binding = alias.clone().map(|alias| {
                let mut value = variable(&subject, span);
                if tests.len() == 1 && case.field("type").text() != "nil" {
                    value = build::cast(value, this.expr(case.field("type")), span);
                }
                build::declare(alias, value)
            });
            (joined(BinaryOp::Or, tests, case.span()), binding.into_iter().collect())
        }));
    }

    pub(super) fn select(&mut self, node: Node<'t>) -> Stmt {
        self.case_chain(node, |this, case| {
            (build::unknown(case.span()), this.branch(case.field("communication")))
        })
    }

    /// Chains the cases as conditions. `head` gives a case's condition and its first statements.
    fn case_chain(
        &mut self,
        node: Node<'t>,
        mut head: impl FnMut(&mut Self, Node<'t>) -> (Expr, Block),
    ) -> Stmt {
        let (mut arms, mut otherwise) = (Vec::new(), Vec::new());
        for case in cases(node) {
            let (condition, start) = head(self, case);
            let body = self.case_body(case, start);
            match case.kind() {
                "default_case" => otherwise = body,
                _ => arms.push((condition, body)),
            }
        }
        let chain = Stmt::If { arms, otherwise };
        if self.breaks { build::breakable(vec![chain], node.span()) } else { chain }
    }

    fn case_body(&mut self, case: Node<'t>, mut body: Block) -> Block {
        self.statement(case.child_of("statement_list"), &mut body);
        scoped(body)
    }
}

fn cases(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    node.children().filter(|child| child.kind().ends_with("_case"))
}
