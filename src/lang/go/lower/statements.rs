//! Simple statements and loops.

use super::Go;
use crate::ir::{Block, Expr, Pattern, Stmt, UnaryOp, Yields};
use crate::lang::lowering::build::{self, assign, named_after, one_or_tuple, scoped, variable};
use crate::lang::lowering::context::Lowering;
use crate::lang::lowering::jumps::{self, Construct, Jump};
use crate::syntax::Node;

impl<'t> Go<'t> {
    pub(super) fn any_statement(&mut self, node: Node<'t>, out: &mut Block) {
        let span = node.span();
        match node.kind() {
            "statement_list" | "var_declaration" | "var_spec_list" | "type_declaration"
            | "import_declaration" | "import_spec_list" => {
                node.children_and_errors().for_each(|child| self.statement(child, out));
            }
            "block" => out.extend(scoped(self.statements(node))),
            "expression_statement" => out.push(Stmt::Expr(self.expr(node.first()))),
            "go_statement" | "defer_statement" => {
                let op =
                    if node.kind() == "go_statement" { UnaryOp::Spawn } else { UnaryOp::Defer };
                out.push(Stmt::Expr(build::unary(op, self.expr(node.first()), span)));
            }
            "short_var_declaration" | "assignment_statement" | "receive_statement" => {
                out.push(self.assignment(node));
            }
            "inc_statement" | "dec_statement" => {
                let value = self.stepped(node, node.first());
                out.push(Stmt::Expr(assign(self.target(node.first()), value, span)));
            }
            "send_statement" => {
                let channel = self.expr(node.field("channel"));
                let send = build::member(channel, self.cx.intern("%send"), span);
                out.push(Stmt::Expr(build::call(send, [self.expr(node.field("value"))], span)));
            }
            "return_statement" => {
                let value = self.optional(node.first()).or_else(|| self.bare_results(node));
                out.push(Stmt::Return(value, span));
            }
            "if_statement" => out.extend(scoped(self.if_chain(node))),
            "for_statement"
            | "expression_switch_statement"
            | "type_switch_statement"
            | "select_statement" => {
                let outer = std::mem::take(&mut self.breaks);
                let is_loop = node.kind() == "for_statement";
                let construct = if is_loop { Construct::Loop } else { Construct::Switch };
                let goes_on =
                    jumps::target(self, (construct, node), out, |this| this.breakable(node));
                self.breaks = outer || goes_on;
            }
            "break_statement" => self.breaks |= self.cx.jump(Jump::Break, node, out),
            "continue_statement" => self.breaks |= self.cx.jump(Jump::Continue, node, out),
            "labeled_statement" => {
                let label = self.cx.name(node.first());
                self.cx.jumps.labels.push(label);
                self.statement(node.nth(1), out);
                self.cx.jumps.labels.clear();
            }
            "goto_statement" => self.cx.problem(span, "`goto` is not followed", false),
            "package_clause" => self.cx.module.package = Some(self.cx.name(node.first())),
            "import_spec" => out.push(self.import(node)),
            "var_spec" => self.variables(node, out),
            "const_declaration" => self.constants(node, out),
            "type_spec" | "type_alias" => out.push(self.named_type(node)),
            "function_declaration" | "method_declaration" => out.push(self.named_function(node)),
            "empty_statement" | "fallthrough_statement" => {}
            _ => out.push(Stmt::Expr(self.expr(node))),
        }
    }

    fn breakable(&mut self, node: Node<'t>) -> Block {
        let mut block = self.branch(node.field("initializer"));
        match node.kind() {
            "for_statement" => self.for_loop(node, &mut block),
            "expression_switch_statement" => block.push(self.switch(node)),
            "type_switch_statement" => self.type_switch(node, &mut block),
            _ => block.push(self.select(node)),
        }
        scoped(block)
    }

    fn bare_results(&mut self, node: Node<'t>) -> Option<Expr> {
        let results = (0..self.named_results.len()).map_while(|position| {
            self.nested(node, |this| variable(&this.named_results[position], node.span()))
        });
        let results: Vec<_> = results.collect();
        (!results.is_empty()).then(|| one_or_tuple(results, node.span()))
    }

    pub(super) fn target(&mut self, node: Node<'t>) -> Pattern {
        match node.kind() {
            _ if node.text() == "_" => Pattern::Ignore,
            "" => Pattern::Ignore,
            "expression_list" if node.has_token(",") => self.targets(node.children()),
            "expression_list" => self.target(node.first()),
            _ => build::place(self.expr(node)),
        }
    }

    pub(super) fn targets(&mut self, nodes: impl Iterator<Item = Node<'t>>) -> Pattern {
        Pattern::Sequence { items: nodes.map(|node| self.target(node)).collect(), rest: None }
    }

    fn assignment(&mut self, node: Node<'t>) -> Stmt {
        let (left, right) = (node.field("left"), node.field("right"));
        let target = self.target(left);
        let value = match node.field("operator").kind() {
            "" | "=" => named_after(self.expr(right), &target),
            _ => self.augmented(node, left, right),
        };
        if node.has_token(":=") {
            build::bind(target, value)
        } else {
            Stmt::Expr(assign(target, value, node.span()))
        }
    }

    fn for_loop(&mut self, node: Node<'t>, out: &mut Block) {
        let (clause, body) = (node.first(), node.field("body"));
        let (condition, step) = match clause.kind() {
            "range_clause" => return out.push(self.range(clause, body)),
            "for_clause" => {
                self.statement(clause.field("initializer"), out);
                (self.optional(clause.field("condition")), self.branch(clause.field("update")))
            }
            "block" => (None, Vec::new()),
            _ => (self.optional(clause), Vec::new()),
        };
        out.push(Stmt::While { condition, body: self.branch(body), step });
    }

    fn range(&mut self, clause: Node<'t>, block: Node<'t>) -> Stmt {
        let over = self.expr(clause.field("right"));
        let (mut items, mut body) = (Vec::new(), Vec::new());
        for written in clause.field("left").children() {
            let (mut target, span) = (self.target(written), written.span());
            if !clause.has_token(":=") {
                let item = self.cx.made_up_name();
                body.push(Stmt::Expr(assign(target, variable(&item, span), span)));
                target = Pattern::Name(item);
            }
            items.push(target);
        }
        if items.is_empty() {
            items.push(Pattern::Ignore);
        }
        self.statement(block, &mut body);
        let (target, otherwise) = (Pattern::Sequence { items, rest: None }, Vec::new());
        Stmt::ForEach { target, over, yields: Yields::Pairs, fresh_scope: true, body, otherwise }
    }
}
