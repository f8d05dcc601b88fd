//! Statements and variable declarations.

use super::Script;
use crate::ir::{Block, Case, Catch, Pattern, Stmt, Yields};
use crate::lang::lowering::build::{
    self, assign, bound_names, declare, named_after, scoped, variable,
};
use crate::lang::lowering::context::Lowering;
use crate::lang::lowering::jumps::{self, Construct, Jump};
use crate::syntax::Node;

impl<'t> Script<'t> {
    pub(super) fn any_statement(&mut self, node: Node<'t>, out: &mut Block) {
        let span = node.span();
        match node.kind() {
            "expression_statement" => self.statement(node.first(), out),
            "lexical_declaration" | "using_declaration" | "variable_declaration" => {
                let is_var = node.kind() == "variable_declaration";
                node.children().for_each(|declarator| self.declarator(declarator, is_var, out));
            }
            "variable_declarator" => self.declarator(node, false, out),
            "return_statement" => out.push(Stmt::Return(self.optional(node.first()), span)),
            "throw_statement" => out.push(Stmt::Throw(self.optional(node.first()), span)),
            "if_statement" => out.push(self.if_chain(node)),
            "statement_block" => out.extend(scoped(self.block(node))),
            "for_statement" | "for_in_statement" | "while_statement" | "do_statement" => {
                jumps::target(self, (Construct::Loop, node), out, |this| this.any_loop(node));
            }
            "switch_statement" => {
                jumps::target(self, (Construct::Switch, node), out, |this| this.switch(node));
            }
            "try_statement" => out.push(self.try_statement(node)),
            "break_statement" => drop(self.cx.jump(Jump::Break, node, out)),
            "continue_statement" => drop(self.cx.jump(Jump::Continue, node, out)),
            "labeled_statement" => self.labelled(node, out),
            "with_statement" => {
                self.cx.problem(span, "names inside a `with` statement are not resolved", false);
                out.push(Stmt::Expr(self.expr(node.field("object"))));
                self.statement(node.field("body"), out);
            }
            "function_declaration" | "generator_function_declaration" => {
                let name = self.cx.name(node.field("name"));
                let function = build::function_value(self.function(node, Some(name.clone())));
                self.hoisted.functions.push(declare(name, function));
            }
            "class_declaration" | "abstract_class_declaration" => self.declare_class(node, out),
            "import_statement" => self.import(node),
            "export_statement" => self.export(node, out),
            "import_alias" => out.push(declare(self.cx.name(node.first()), self.expr(node.last()))),
            "internal_module" | "module" => self.namespace(node, out),
            "enum_declaration" => out.push(self.enumeration(node)),
            "interface_declaration" | "type_alias_declaration" => {
                out.extend(self.type_declaration(node));
            }
            "empty_statement"
            | "debugger_statement"
            | "ambient_declaration"
            | "function_signature" => {}
            _ => out.push(Stmt::Expr(self.expr(node))),
        }
    }

    fn labelled(&mut self, node: Node<'t>, out: &mut Block) {
        const TAKE_LABELS: [&str; 6] = ["for", "for_in", "while", "do", "switch", "labeled"];
        let (label, body) = (self.cx.name(node.field("label")), node.field("body"));
        self.cx.jumps.labels.push(label);
        if TAKE_LABELS.contains(&body.kind().trim_end_matches("_statement")) {
            return self.statement(body, out);
        }
        jumps::target(self, (Construct::Labelled, node), out, |this| {
            vec![build::breakable(this.branch(body), node.span())]
        });
    }

    fn any_loop(&mut self, node: Node<'t>) -> Block {
        match node.kind() {
            "for_statement" => scoped(self.counting_loop(node)),
            "for_in_statement" => vec![self.for_each(node)],
            "while_statement" => {
                let condition = self.optional(node.field("condition"));
                let body = self.branch(node.field("body"));
                vec![Stmt::While { condition, body, step: Vec::new() }]
            }
            _ => {
                let mut body = self.branch(node.field("body"));
                let is_done = build::not(self.expr(node.field("condition")));
                body.push(build::when(is_done, vec![Stmt::Break]));
                vec![Stmt::While { condition: None, body, step: Vec::new() }]
            }
        }
    }

    fn declarator(&mut self, node: Node<'t>, is_var: bool, out: &mut Block) {
        let target = self.pattern(node.field("name"));
        let value = self.optional(node.field("value")).map(|value| named_after(value, &target));
        if is_var {
            self.note_vars(&target);
            out.extend(value.map(|value| Stmt::Expr(assign(target, value, node.span()))));
        } else {
            out.push(Stmt::Declare { target, hint: self.hint(node.field("type")), value });
        }
    }

    fn note_vars(&mut self, target: &Pattern) {
        bound_names(target, &mut |name| self.vars.push(name.clone()));
    }

    fn if_chain(&mut self, mut node: Node<'t>) -> Stmt {
        let mut arms = Vec::new();
        while node.kind() == "if_statement" {
            arms.push((self.expr(node.field("condition")), self.branch(node.field("consequence"))));
            node = node.field("alternative").first();
        }
        Stmt::If { arms, otherwise: self.branch(node) }
    }

    fn counting_loop(&mut self, node: Node<'t>) -> Block {
        let mut out = self.branch(node.field("initializer"));
        let condition = node.fields("condition").find(|it| it.kind() != "empty_statement");
        let condition = condition.map(|condition| self.expr(condition));
        let step = self.branch(node.field("increment"));
        out.push(Stmt::While { condition, body: self.branch(node.field("body")), step });
        out
    }

    fn for_each(&mut self, node: Node<'t>) -> Stmt {
        let left = node.field("left");
        let mut target = self.pattern(left);
        let over = self.expr(node.field("right"));
        let mut body = self.branch(node.field("body"));
        let keyword = node.field("kind").kind();
        if keyword == "var" {
            self.note_vars(&target);
        }
        let fresh_scope = !matches!(keyword, "var" | "");
        if !fresh_scope {
            let item = self.cx.made_up_name();
            body.insert(0, Stmt::Expr(assign(target, variable(&item, left.span()), left.span())));
            target = Pattern::Name(item);
        }
        let yields = if node.has_token("in") { Yields::Keys } else { Yields::Values };
        Stmt::ForEach { target, over, yields, fresh_scope, body, otherwise: Vec::new() }
    }

    fn switch(&mut self, node: Node<'t>) -> Block {
        let subject = self.expr(node.field("value"));
        let mut declares = false;
        let block = self.hoisting(|this| {
            let mut cases = Vec::new();
            for case in node.field("body").children() {
                let labels = this.exprs(case.fields("value"));
                let mut body = Vec::new();
                case.fields("body").for_each(|statement| this.statement(statement, &mut body));
                declares |= build::declares(&body);
                cases.push(Case { labels, body, falls_through: true });
            }
            vec![Stmt::Switch { subject, cases }]
        });
        if declares { vec![Stmt::Scope(block)] } else { scoped(block) }
    }

    fn try_statement(&mut self, node: Node<'t>) -> Stmt {
        let body = self.branch(node.field("body"));
        let handler = node.field("handler");
        let parameter = handler.field("parameter").present();
        let catch = handler.present().map(|handler| Catch {
            binding: parameter.map(|parameter| self.pattern(parameter)),
            types: Vec::new(),
            body: self.branch(handler.field("body")),
        });
        let finally = self.branch(node.field("finalizer").field("body"));
        let catches = catch.into_iter().collect();
        let statement = Stmt::Try { body, catches, otherwise: Vec::new(), finally };
        if parameter.is_some() { Stmt::Scope(vec![statement]) } else { statement }
    }
}
