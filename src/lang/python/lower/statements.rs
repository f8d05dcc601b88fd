//! Statements.

use std::mem::take;

use super::Python;
use crate::ir::{Arg, Block, Catch, Expr, ExprKind, Stmt, UnaryOp, Yields};
use crate::lang::lowering::build::{self, at, when};
use crate::lang::lowering::context::Lowering;
use crate::syntax::Node;

impl<'t> Python<'t> {
    pub(super) fn any_statement(&mut self, node: Node<'t>, out: &mut Block) {
        let span = node.span();
        match node.kind() {
            "expression_statement" | "block" => {
                node.children_and_errors().for_each(|child| self.statement(child, out));
            }
            "assignment" => self.assignment(node, out),
            "augmented_assignment" => {
                let value = self.augmented(node, node.field("left"), node.field("right"));
                let extends = node.has_token("+=")
                    && matches!(node.field("right").kind(), "list" | "list_comprehension");
                let value =
                    if extends { build::unary(UnaryOp::InPlace, value, span) } else { value };
                self.store(node.field("left"), None, value, span, out);
            }
            "return_statement" => out.push(Stmt::Return(self.optional(node.first()), span)),
            "raise_statement" => {
                let raised = self.optional(node.first());
                out.extend(self.optional(node.field("cause")).map(Stmt::Expr));
                out.push(Stmt::Throw(raised, span));
            }
            "assert_statement" => {
                let fails = build::not(self.expr(node.first()));
                out.push(when(fails, vec![Stmt::Throw(self.optional(node.nth(1)), span)]));
            }
            "if_statement" => out.push(self.if_chain(node)),
            "for_statement" => {
                let mut each = self.for_each(node, |this| this.statements(node.field("body")));
                if let Stmt::ForEach { otherwise, .. } = &mut each {
                    *otherwise = self.else_block(node);
                }
                out.push(each);
            }
            "while_statement" => {
                let condition = self.optional(node.field("condition"));
                let body = self.statements(node.field("body"));
                out.push(Stmt::While { condition, body, step: Vec::new() });
                let otherwise = self.else_block(node);
                if !otherwise.is_empty() {
                    out.push(when(build::unknown(span), otherwise));
                }
            }
            "try_statement" => out.push(Stmt::Try {
                body: self.statements(node.field("body")),
                catches: node.children_of("except_clause").map(|it| self.catch(it)).collect(),
                otherwise: self.else_block(node),
                finally: self.statements(node.child_of("finally_clause").first()),
            }),
            "with_statement" => {
                for item in node.child_of("with_clause").children() {
                    self.with_item(item.field("value"), out);
                }
                if node.child_of("with_clause").children().any(suppresses) {
                    let catches =
                        vec![Catch { binding: None, types: Vec::new(), body: Vec::new() }];
                    let body = self.statements(node.field("body"));
                    out.push(Stmt::Try {
                        body,
                        catches,
                        otherwise: Vec::new(),
                        finally: Vec::new(),
                    });
                } else {
                    self.statement(node.field("body"), out);
                }
            }
            "match_statement" => self.match_statement(node, out),
            "function_definition" | "class_definition" | "decorated_definition" => {
                out.push(self.definition(node));
            }
            "import_statement" => self.import(node, out),
            "import_from_statement" => self.import_from(node, out),
            "global_statement" | "nonlocal_statement" => self.outer_names(node),
            "break_statement" => out.push(Stmt::Break),
            "continue_statement" => out.push(Stmt::Continue),
            "delete_statement" => {
                let list = node.child_of("expression_list").present().unwrap_or(node);
                for target in list.children() {
                    out.push(Stmt::Expr(build::unary(UnaryOp::Delete, self.expr(target), span)));
                }
            }
            "type_alias_statement" => self.type_alias(node, out),
            "print_statement" | "exec_statement" => {
                let name = self.cx.intern(node.kind().trim_end_matches("_statement"));
                let args = self.exprs(node.children());
                out.push(Stmt::Expr(build::call(build::variable(&name, span), args, span)));
            }
            "pass_statement" | "future_import_statement" | "ellipsis" => {}
            _ => out.push(Stmt::Expr(self.expr(node))),
        }
    }

    fn else_block(&mut self, node: Node<'t>) -> Block {
        self.statements(node.child_of("else_clause").field("body"))
    }

    fn if_chain(&mut self, node: Node<'t>) -> Stmt {
        let arms = [node].into_iter().chain(node.children_of("elif_clause")).map(|arm| {
            (self.expr(arm.field("condition")), self.statements(arm.field("consequence")))
        });
        Stmt::If { arms: arms.collect(), otherwise: self.else_block(node) }
    }

    /// A `for` statement, or such a clause of a comprehension.
    pub(super) fn for_each(
        &mut self,
        node: Node<'t>,
        lower_body: impl FnOnce(&mut Self) -> Block,
    ) -> Stmt {
        let over = build::one_or_tuple(self.exprs(node.fields("right")), node.span());
        let target = self.target(node.field("left"));
        let mut body = take(&mut self.write_backs);
        body.append(&mut lower_body(self));
        let (yields, otherwise) = (Yields::Values, Vec::new());
        Stmt::ForEach { target, over, yields, fresh_scope: false, body, otherwise }
    }

    fn catch(&mut self, node: Node<'t>) -> Catch {
        let mut types = Vec::new();
        for value in self.exprs(node.fields("value")) {
            match value.kind {
                ExprKind::Tuple(items) => types.extend(items.into_iter().map(argument_value)),
                _ => types.push(value),
            }
        }
        let alias = node.field("alias").present().or_else(|| alias_of(node.field("value")));
        let binding = alias.map(|alias| self.target(alias));
        let mut body = take(&mut self.write_backs);
        body.append(&mut self.statements(node.child_of("block")));
        Catch { binding, types, body }
    }

    fn with_item(&mut self, node: Node<'t>, out: &mut Block) {
        if matches!(node.kind(), "parenthesized_expression" | "tuple") {
            self.nested(node, |this| node.children().for_each(|item| this.with_item(item, out)));
            return;
        }
        let manager = self.expr(node);
        let entered = at(manager.span, ExprKind::Enter(Box::new(manager)));
        match alias_of(node) {
            Some(alias) => self.store(alias, None, entered, node.span(), out),
            None => out.push(Stmt::Expr(entered)),
        }
    }

    fn type_alias(&mut self, node: Node<'t>, out: &mut Block) {
        let (left, span) = (node.field("left").first(), node.span());
        let value = self.expr(node.field("right"));
        if left.text().starts_with(['(', '[']) {
            let keyword = node.parts().next().map_or(span, Node::span);
            self.misread_type = Some((keyword, left.span().start));
            self.store(node.field("left"), None, value, span, out);
            self.misread_type = None;
        } else {
            let name = if left.kind() == "identifier" { left } else { left.first() };
            self.store(name, None, value, span, out);
        }
    }
}

/// Whether an item of `with` is `contextlib.suppress(…)`, after which an error is forgotten.
fn suppresses(item: Node<'_>) -> bool {
    let callee = item.field("value").field("function");
    callee.field("attribute").present().unwrap_or(callee).text() == "suppress"
}

/// The target after `as`, which the grammar may attach to the expression's last operand.
fn alias_of(mut node: Node<'_>) -> Option<Node<'_>> {
    let end = node.span().end;
    while node.kind() != "as_pattern" {
        node = node.last().present().filter(|last| last.span().end == end)?;
    }
    let alias = node.field("alias").present()?;
    Some(alias.first().present().unwrap_or(alias))
}

fn argument_value(argument: Arg) -> Expr {
    let (Arg::Plain(value) | Arg::Named(_, value) | Arg::Spread(value) | Arg::SpreadNamed(value)) =
        argument;
    value
}
