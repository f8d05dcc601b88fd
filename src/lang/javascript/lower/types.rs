//! TypeScript's types, as hints, and its enums.

use super::Script;
use crate::ir::{BinaryOp, Class, ClassKind, Entry, Expr, ExprKind, Member, MemberKind, Stmt};
use crate::lang::lowering::build::{self, at, class_member, class_value};
use crate::lang::lowering::context::Lowering;
use crate::syntax::Node;

impl<'t> Script<'t> {
    pub(super) fn hint(&mut self, node: Node<'t>) -> Option<Expr> {
        node.present()?;
        self.nested(node, |this| this.lower_hint(node))?
    }

    pub(super) fn hints(&mut self, parent: Node<'t>) -> Vec<Expr> {
        parent.children().filter_map(|child| self.hint(child)).collect()
    }

    fn lower_hint(&mut self, node: Node<'t>) -> Option<Expr> {
        let kind = match node.kind() {
            "type_annotation" | "parenthesized_type" | "readonly_type" => {
                return self.hint(node.first());
            }
            "type_identifier" | "identifier" | "predefined_type" => {
                ExprKind::Name(self.cx.name(node))
            }
            "nested_type_identifier" | "nested_identifier" | "member_expression" => {
                ExprKind::Member(Box::new(self.hint(node.first())?), self.cx.name(node.last()))
            }
            "array_type" => ExprKind::ListOf(Box::new(self.hint(node.first())?)),
            "generic_type" => {
                let (name, argument) = (node.field("name"), node.field("type_arguments").first());
                match name.text() {
                    "Array" | "ReadonlyArray" => ExprKind::ListOf(Box::new(self.hint(argument)?)),
                    "Promise" | "Readonly" | "Partial" | "Required" | "Omit" | "Pick"
                    | "NonNullable" | "Awaited" => return self.hint(argument),
                    _ => return self.hint(name),
                }
            }
            "union_type" | "intersection_type" => {
                let options = self.options(node);
                let is_known = !options.is_empty();
                return is_known.then(|| build::joined(BinaryOp::BitOr, options, node.span()));
            }
            "object_type" => return Some(class_value(self.interface(node))),
            _ => return None,
        };
        Some(at(node.span(), kind))
    }

    /// The members of a union or intersection that give a hint.
    fn options(&mut self, node: Node<'t>) -> Vec<Expr> {
        let mut options = Vec::new();
        let mut pending = vec![node];
        while let Some(next) = pending.pop() {
            match next.kind() {
                "union_type" | "intersection_type" => pending.extend(next.children()),
                _ => options.extend(self.hint(next)),
            }
        }
        options.reverse();
        options
    }

    fn interface(&mut self, body: Node<'t>) -> Class {
        let mut class = build::class(None, ClassKind::Interface, body.span());
        for child in body.children() {
            let kind = match child.kind() {
                "property_signature" => MemberKind::Field,
                "method_signature" => MemberKind::Method,
                _ => continue,
            };
            if let ExprKind::Str(name) = self.key(child.field("name")).kind {
                let hint = self.hint(child.field("type"));
                class.members.push(Member { hint, ..class_member(name, kind, None, child.span()) });
            }
        }
        class
    }

    pub(super) fn type_declaration(&mut self, node: Node<'t>) -> Option<Stmt> {
        let value = node.field("value");
        let class = if node.kind() == "interface_declaration" {
            let bases = self.hints(node.child_of("extends_type_clause"));
            Class { bases, ..self.interface(node.field("body")) }
        } else if value.kind() == "object_type" {
            self.interface(value)
        } else {
            let bases = Some(self.options(value)).filter(|bases| !bases.is_empty())?;
            Class { bases, ..build::class(None, ClassKind::Alias, node.span()) }
        };
        let name = self.cx.name(node.field("name"));
        let class = Class { name: Some(name.clone()), span: node.span(), ..class };
        Some(build::declare(name, class_value(class)))
    }

    pub(super) fn enumeration(&mut self, node: Node<'t>) -> Stmt {
        let mut entries = Vec::new();
        let mut next = Some(0.0);
        for child in node.field("body").children() {
            let span = child.span();
            let key = self.key(child.field("name").present().unwrap_or(child));
            let counted = next.map(|number| at(span, ExprKind::Number(number)));
            let value = self.optional(child.field("value")).or(counted);
            let value = value.unwrap_or_else(|| build::unknown(span));
            next =
                if let ExprKind::Number(number) = value.kind { Some(number + 1.0) } else { None };
            entries.push(Entry::Pair(key, value));
        }
        build::declare(self.cx.name(node.field("name")), at(node.span(), ExprKind::Record(entries)))
    }
}
