//! Assignments, their targets, and imports.

use super::{Python, ScopeKind};
use crate::ir::{Binding, Block, Expr, ExprKind, Import, Name, Pattern, Stmt};
use crate::lang::lowering::build::{self, assign, at, named_after, variable};
use crate::lang::lowering::context::Lowering;
use crate::source::Span;
use crate::syntax::Node;

/// No package has a longer path, and a specifier is copied for each name imported from it.
const MAX_PATH_LENGTH: usize = 1024;

impl<'t> Python<'t> {
    pub(super) fn assignment(&mut self, node: Node<'t>, out: &mut Block) {
        let (left, mut right) = (node.field("left"), node.field("right"));
        let hint = self.hint(node.field("type"));
        if right.present().is_none() {
            return self.bare_annotation(left, hint, out);
        }
        if right.kind() != "assignment" {
            let value = self.expr(right);
            return self.store(left, hint, value, node.span(), out);
        }
        let mut targets = vec![left];
        while right.kind() == "assignment" {
            targets.push(right.field("left"));
            right = right.field("right");
        }
        let shared = self.cx.made_up_name();
        out.push(build::declare(shared.clone(), self.expr(right)));
        for target in targets {
            self.store(target, None, variable(&shared, right.span()), node.span(), out);
        }
    }

    /// `x: int` leaves the value of `x` alone.
    fn bare_annotation(&mut self, left: Node<'t>, hint: Option<Expr>, out: &mut Block) {
        let name = self.cx.name(left);
        let is_new = !self.scope.params.contains(&name) && self.scope.bound.insert(name.clone());
        if left.kind() == "identifier" && is_new {
            out.push(Stmt::Declare { target: Pattern::Name(name), hint, value: None });
        }
    }

    pub(super) fn store(
        &mut self,
        left: Node<'t>,
        hint: Option<Expr>,
        value: Expr,
        span: Span,
        out: &mut Block,
    ) {
        if left.kind() == "identifier" {
            let name = self.cx.name(left);
            let value = build::named(value, &name);
            return out.push(self.store_name(name, hint, value, span));
        }
        let target = self.target(left);
        let value = named_after(value, &target);
        out.push(match target {
            Pattern::Place(_) if hint.is_none() => Stmt::Expr(assign(target, value, span)),
            _ => Stmt::Declare { target, hint, value: Some(value) },
        });
        out.append(&mut self.write_backs);
    }

    pub(super) fn store_name(
        &mut self,
        name: Name,
        hint: Option<Expr>,
        value: Expr,
        span: Span,
    ) -> Stmt {
        if self.scope.outer.contains(&name) {
            return Stmt::Expr(assign(Pattern::Name(name), value, span));
        }
        self.scope.bound.insert(name.clone());
        Stmt::Declare { target: Pattern::Name(name), hint, value: Some(value) }
    }

    /// The name to declare for `node`: its own, or for an outer name one that is written back.
    fn local_name(&mut self, node: Node<'t>) -> Name {
        let (name, span) = (self.cx.name(node), node.span());
        if !self.scope.outer.contains(&name) {
            self.scope.bound.insert(name.clone());
            return name;
        }
        let local = self.cx.made_up_name();
        let write_back = assign(Pattern::Name(name), variable(&local, span), span);
        self.write_backs.push(Stmt::Expr(write_back));
        local
    }

    /// The caller emits `write_backs` after binding the result.
    pub(super) fn target(&mut self, node: Node<'t>) -> Pattern {
        self.nested(node, |this| this.lower_target(node)).unwrap_or(Pattern::Ignore)
    }

    fn lower_target(&mut self, node: Node<'t>) -> Pattern {
        match node.kind() {
            "identifier" => Pattern::Name(self.local_name(node)),
            "as_pattern_target"
            | "parenthesized_expression"
            | "list_splat_pattern"
            | "list_splat" => self.target(node.first()),
            "tuple_pattern" if node.children().count() == 1 && !node.has_token(",") => {
                self.target(node.first())
            }
            "pattern_list" | "tuple_pattern" | "list_pattern" | "tuple" | "list" => {
                self.sequence(node.children().collect(), Self::target)
            }
            "" => Pattern::Ignore,
            _ => build::place(self.expr(node)),
        }
    }

    /// The IR has nothing after a rest, so `a, *b, c` binds `b` and then takes `c` from its end.
    pub(super) fn sequence(
        &mut self,
        parts: Vec<Node<'t>>,
        lower: fn(&mut Self, Node<'t>) -> Pattern,
    ) -> Pattern {
        let star = parts.iter().position(|part| part.text().starts_with('*'));
        let (before, after) = parts.split_at(star.unwrap_or(parts.len()));
        let items = before.iter().map(|&item| lower(self, item)).collect();
        let rest = match *after {
            [] => None,
            [starred] => Some(lower(self, starred)),
            [starred, ref last @ ..] => {
                let (tail, span) = (self.cx.made_up_name(), starred.span());
                let first_due = self.write_backs.len();
                let mut binds = vec![build::bind(lower(self, starred), variable(&tail, span))];
                for (position, &item) in last.iter().enumerate() {
                    let from_end = at(span, ExprKind::Number(position as f64 - last.len() as f64));
                    let value = build::index(variable(&tail, span), from_end, item.span());
                    binds.push(build::bind(lower(self, item), value));
                }
                let first_due = first_due.min(self.write_backs.len());
                self.write_backs.splice(first_due..first_due, binds);
                Some(Pattern::Name(tail))
            }
        };
        Pattern::Sequence { items, rest: rest.map(Box::new) }
    }

    pub(super) fn outer_names(&mut self, node: Node<'t>) {
        if self.scope.kind == ScopeKind::Module {
            return;
        }
        for child in node.children() {
            let name = self.cx.name(child);
            if node.kind() == "global_statement" {
                self.globals.push(name.clone());
            }
            self.scope.outer.insert(name);
        }
    }

    fn dotted(&mut self, node: Node<'t>) -> String {
        let segments: Vec<_> = node.children().map(|segment| self.cx.name(segment)).collect();
        segments.join(".")
    }

    pub(super) fn import(&mut self, node: Node<'t>, out: &mut Block) {
        for item in node.fields("name") {
            let (path, binding) = match item.field("alias").present() {
                Some(alias) => (item.field("name"), Binding::Module(self.local_name(alias))),
                None => match self.local_name(item.first()) {
                    local if local.starts_with('%') && item.children().count() == 1 => {
                        (item, Binding::Module(local))
                    }
                    _ => {
                        self.write_backs.clear();
                        (item, Binding::Implicit)
                    }
                },
            };
            let specifier = self.dotted(path).into();
            out.push(self.cx.import(Import { specifier, binds: vec![binding], span: node.span() }));
            out.append(&mut self.write_backs);
        }
    }

    pub(super) fn import_from(&mut self, node: Node<'t>, out: &mut Block) {
        let module = node.field("module_name");
        let specifier = if module.kind() == "relative_import" {
            let dots = module.child_of("import_prefix").text().matches('.').count();
            ".".repeat(dots) + &self.dotted(module.child_of("dotted_name"))
        } else {
            self.dotted(module)
        };
        let separator = if specifier.ends_with('.') { "" } else { "." };
        let mut binds = Vec::new();
        let mut submodules = Vec::new();
        for item in node.fields("name") {
            let member = self.cx.name(item.field("name").present().unwrap_or(item).first());
            if specifier.len() <= MAX_PATH_LENGTH {
                submodules.push(format!("{specifier}{separator}{member}").into());
            }
            binds.push(Binding::Member { member, local: self.local_name(item.last()) });
        }
        binds.extend(node.children_of("wildcard_import").map(|_| Binding::All));
        out.push(self.cx.import(Import { specifier: specifier.into(), binds, span: node.span() }));
        self.cx.module.specifiers.append(&mut submodules);
        out.append(&mut self.write_backs);
    }
}
