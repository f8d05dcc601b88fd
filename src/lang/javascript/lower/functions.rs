//! Functions, their parameters, and binding patterns.

use super::Script;
use super::expressions::slots;
use crate::ir::{Block, Expr, ExprKind, Function, Name, Param, ParamKind, Pattern, Stmt};
use crate::lang::lowering::build::{self, named_after, returning, variable};
use crate::lang::lowering::context::Lowering;
use crate::syntax::Node;

impl<'t> Script<'t> {
    pub(super) fn function_or_class_expression(&mut self, node: Node<'t>) -> Expr {
        let name = node.field("name").present().map(|name| self.cx.name(name));
        let reads = |this: &Self| name.as_ref().and_then(|name| this.reads.get(name).copied());
        let reads_before = reads(self);
        let value = match node.kind() {
            "class" => self.class(node, name.clone()),
            _ => build::function_value(self.function(node, name.clone())),
        };
        let is_decorated = node.field("decorator").present().is_some();
        if reads(self) == reads_before && !is_decorated {
            return value;
        }
        // It needs a scope in which its own name is bound.
        let name = name.unwrap_or_else(|| self.cx.made_up_name());
        let mut body = vec![build::declare(name.clone(), value)];
        self.decorate_class(node, &name, &mut body);
        body.push(returning(variable(&name, node.span())));
        build::run_block(body, node.span())
    }

    pub(super) fn function(&mut self, node: Node<'t>, name: Option<Name>) -> Function {
        let written = || node.field("parameters").children().chain(node.fields("parameter"));
        let is_passed = |param: &Node| param.field("pattern").kind() != "this";
        let params: Vec<_> = written().filter(is_passed).map(|it| self.param(it)).collect();
        let mut body = self.with_vars(&params, |this| match node.field("body") {
            body if body.kind() == "statement_block" => this.block(body),
            body => vec![returning(this.expr(body))],
        });
        let is_super_call = |statement: &Stmt| {
            matches!(statement, Stmt::Expr(Expr { kind: ExprKind::Call { callee, .. }, .. })
                if matches!(callee.kind, ExprKind::Super))
        };
        let effects: Block = written().flat_map(|param| self.param_effects(param)).collect();
        if !effects.is_empty() {
            let start = body.iter().position(is_super_call).map_or(0, |call| call + 1);
            body.splice(start..start, effects);
        }
        let type_params = node.field("type_parameters").children();
        Function {
            name,
            params,
            returns: self.hint(node.field("return_type")),
            receiver: (node.kind() != "arrow_function").then(|| self.cx.intern("this")),
            type_params: type_params.map(|it| self.cx.name(it.field("name"))).collect(),
            is_async: node.has_token("async"),
            is_generator: node.has_token("*"),
            ..build::function(body, node.span())
        }
    }

    fn param(&mut self, node: Node<'t>) -> Param {
        let (target, default) = match node.kind() {
            "required_parameter" | "optional_parameter" => (node.field("pattern"), "value"),
            "assignment_pattern" => (node.field("left"), "right"),
            _ => (node, "value"),
        };
        Param {
            target: self.pattern(target),
            hint: self.hint(node.field("type")),
            default: self.optional(node.field(default)),
            kind: if target.kind() == "rest_pattern" { ParamKind::Rest } else { ParamKind::Plain },
            span: node.span(),
        }
    }

    /// A parameter's decorators, and the assignment that a parameter property stands for.
    fn param_effects(&mut self, node: Node<'t>) -> Block {
        let mut out: Block = node.fields("decorator").map(|it| Stmt::Expr(self.expr(it))).collect();
        let is_modifier = |part: Node| {
            matches!(part.kind(), "accessibility_modifier" | "override_modifier" | "readonly")
        };
        if node.parts().any(is_modifier) {
            let (name, span) = (self.cx.name(node.field("pattern")), node.span());
            let field = build::member(variable(&self.cx.intern("this"), span), name.clone(), span);
            out.push(Stmt::Expr(build::assign(build::place(field), variable(&name, span), span)));
        }
        out
    }

    pub(super) fn pattern(&mut self, node: Node<'t>) -> Pattern {
        self.nested(node, |this| this.lower_pattern(node)).unwrap_or(Pattern::Ignore)
    }

    fn lower_pattern(&mut self, node: Node<'t>) -> Pattern {
        let is_item = |child: &Node| child.kind() != "rest_pattern";
        match node.kind() {
            "identifier" | "shorthand_property_identifier_pattern" => {
                Pattern::Name(self.cx.name(node))
            }
            "" | "," => Pattern::Ignore,
            "rest_pattern" => self.pattern(node.first()),
            "assignment_pattern" | "object_assignment_pattern" => {
                let target = self.pattern(node.field("left"));
                let default = named_after(self.expr(node.field("right")), &target);
                Pattern::Default(Box::new(target), Box::new(default))
            }
            "array_pattern" => Pattern::Sequence {
                items: slots(node).filter(is_item).map(|item| self.pattern(item)).collect(),
                rest: self.rest(node),
            },
            "object_pattern" => Pattern::Record {
                fields: node.children().filter(is_item).map(|it| self.field_pattern(it)).collect(),
                rest: self.rest(node),
            },
            _ => build::place(self.expr(node)),
        }
    }

    fn rest(&mut self, node: Node<'t>) -> Option<Box<Pattern>> {
        node.child_of("rest_pattern").present().map(|rest| Box::new(self.pattern(rest)))
    }

    fn field_pattern(&mut self, node: Node<'t>) -> (Expr, Pattern) {
        let (key, value) = match node.kind() {
            "pair_pattern" => (node.field("key"), node.field("value")),
            "object_assignment_pattern" => (node.field("left"), node),
            _ => (node, node),
        };
        (self.key(key), self.pattern(value))
    }
}
