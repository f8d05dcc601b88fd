//! Classes and their decorators.

use std::sync::Arc;

use super::Script;
use crate::ir::{
    Block, ClassKind, Expr, ExprKind, Member, MemberKind, Name, Stmt, UnaryOp, setter_name,
};
use crate::lang::lowering::build::{self, at, class_member};
use crate::lang::lowering::context::Lowering;
use crate::syntax::Node;

impl<'t> Script<'t> {
    pub(super) fn declare_class(&mut self, node: Node<'t>, out: &mut Block) {
        let name = self.cx.name(node.field("name"));
        out.push(build::declare(name.clone(), self.class(node, Some(name.clone()))));
        self.decorate_class(node, &name, out);
    }

    /// Calls the decorators that are children of `node` with the class.
    pub(super) fn decorate_class(&mut self, node: Node<'t>, class: &Name, out: &mut Block) {
        for decorator in node.fields("decorator") {
            let (callee, span) = (self.expr(decorator), decorator.span());
            out.push(Stmt::Expr(build::call(callee, [build::variable(class, span)], span)));
        }
    }

    pub(super) fn class(&mut self, node: Node<'t>, name: Option<Name>) -> Expr {
        let mut class = build::class(name, ClassKind::Class, node.span());
        for clause in node.child_of("class_heritage").children() {
            match clause.kind() {
                "extends_clause" => class.bases = self.exprs(clause.fields("value")),
                "implements_clause" => class.implements = self.hints(clause),
                _ => class.bases.push(self.expr(clause)),
            }
        }
        // TypeScript's grammar puts a method's decorators before it, and JavaScript's inside it.
        let mut decorators = Vec::new();
        for child in node.field("body").children() {
            match child.kind() {
                "decorator" => decorators.push(child),
                "class_static_block" => {
                    let body = self.with_vars(&[], |this| this.block(child.field("body")));
                    class.members.push(self.effect(build::run_block(body, child.span())));
                }
                "method_definition" | "field_definition" | "public_field_definition" => {
                    decorators.extend(child.fields("decorator"));
                    self.member(child, std::mem::take(&mut decorators), &mut class.members);
                }
                _ => {}
            }
        }
        build::class_value(class)
    }

    /// A member that exists only so that its value is evaluated when the class is.
    fn effect(&mut self, value: Expr) -> Member {
        let span = value.span;
        class_member(self.cx.made_up_name(), MemberKind::Static, Some(value), span)
    }

    fn member(&mut self, node: Node<'t>, decorators: Vec<Node<'t>>, out: &mut Vec<Member>) {
        let key = self.key(node.field("name").present().unwrap_or(node.field("property")));
        let name = if let ExprKind::Str(name) = key.kind {
            name
        } else if node.kind() == "method_definition"
            && !node.has_token("get")
            && !node.has_token("set")
        {
            // The class holds its methods, under whatever name the key turns out to be.
            let (this, method) =
                (self.cx.intern("this"), build::function_value(self.function(node, None)));
            let place =
                build::place(build::index(build::variable(&this, key.span), key, node.span()));
            return out.push(self.effect(build::assign(place, method, node.span())));
        } else {
            out.push(self.effect(key));
            self.cx.made_up_name()
        };
        let span = node.span();
        let method = (node.kind() == "method_definition")
            .then(|| Arc::new(self.function(node, Some(name.clone()))));
        let method_value = || method.clone().map(|method| at(span, ExprKind::Function(method)));
        let is_static_getter = node.has_token("static get");
        let kind = match (node.has_token("static"), node.has_token("get")) {
            _ if is_static_getter => MemberKind::StaticGetter,
            (true, true) => MemberKind::StaticGetter,
            (true, false) => MemberKind::Static,
            (false, true) => MemberKind::Getter,
            (false, false) if method.is_some() => MemberKind::Method,
            (false, false) => MemberKind::Field,
        };
        let value = method_value()
            .or_else(|| self.optional(node.field("value")).map(|it| build::named(it, &name)));
        // A setter must not replace the getter of the same name.
        let name = if node.has_token("set") { setter_name(&name) } else { name };
        // These fields only give a type to what another class sets.
        if !node.has_token("declare") && !node.has_token("abstract") {
            let hint = self.hint(node.field("type"));
            out.push(Member { hint, ..class_member(name, kind, value, span) });
        }
        // The decorator nearest to the method is applied first.
        for decorator in decorators.into_iter().rev() {
            let applied = build::call(self.expr(decorator), method_value(), decorator.span());
            out.push(self.effect(build::unary(UnaryOp::Decorate, applied, decorator.span())));
        }
    }
}
