//! Imports, exports and namespaces.

use std::mem::{replace, take};

use super::{Script, declared_names};
use crate::ir::{Binding, Block, Entry, ExprKind, Import, Name, Stmt};
use crate::lang::lowering::build::{self, at, declare, variable};
use crate::lang::lowering::context::Lowering;
use crate::syntax::Node;

impl<'t> Script<'t> {
    pub(super) fn import(&mut self, node: Node<'t>) {
        if let Some(clause) = node.child_of("import_require_clause").present() {
            let (specifier, span) = (self.string(clause.field("source")), clause.span());
            self.cx.module.specifiers.push(specifier.clone());
            let require = variable(&self.cx.intern("require"), span);
            let value = build::call(require, [at(span, ExprKind::Str(specifier))], span);
            return self.hoisted.imports.push(declare(self.cx.name(clause.first()), value));
        }
        let mut binds = Vec::new();
        for part in node.child_of("import_clause").children() {
            match part.kind() {
                "namespace_import" => binds.push(Binding::Module(self.cx.name(part.first()))),
                "named_imports" => binds.extend(part.children().map(|specifier| {
                    let (member, local) = self.name_and_alias(specifier);
                    Binding::Member { member, local }
                })),
                _ => {
                    let member = self.cx.intern("default");
                    binds.push(Binding::Member { member, local: self.cx.name(part) });
                }
            }
        }
        self.hoist_import(node, binds);
    }

    fn hoist_import(&mut self, node: Node<'t>, binds: Vec<Binding>) {
        let specifier = self.string(node.field("source"));
        self.hoisted.imports.push(self.cx.import(Import { specifier, binds, span: node.span() }));
    }

    fn export_name(&mut self, node: Node<'t>) -> Name {
        if node.kind() == "string" { self.string(node) } else { self.cx.name(node) }
    }

    fn name_and_alias(&mut self, specifier: Node<'t>) -> (Name, Name) {
        let name = specifier.field("name");
        (
            self.export_name(name),
            self.export_name(specifier.field("alias").present().unwrap_or(name)),
        )
    }

    pub(super) fn export(&mut self, node: Node<'t>, out: &mut Block) {
        let span = node.span();
        if node.field("source").present().is_some() {
            self.re_export(node);
        } else if let Some(declaration) = node.field("declaration").present() {
            self.export_declaration(node, declaration, out);
        } else if let Some(value) = node.field("value").present() {
            let (exported, local) = (self.cx.intern("default"), self.cx.intern("%default"));
            out.push(declare(local.clone(), build::named(self.expr(value), &exported)));
            self.decorate_class(node, &local, out);
            self.cx.module.exports.push((exported, local));
        } else if node.has_token("=") {
            let module = variable(&self.cx.intern("module"), span);
            let target = build::place(build::member(module, self.cx.intern("exports"), span));
            out.push(Stmt::Expr(build::assign(target, self.expr(node.first()), span)));
        } else {
            for specifier in node.child_of("export_clause").children() {
                let (local, exported) = self.name_and_alias(specifier);
                self.cx.module.exports.push((exported, local));
            }
        }
    }

    fn export_declaration(&mut self, node: Node<'t>, declaration: Node<'t>, out: &mut Block) {
        let (functions, vars, statements) =
            (self.hoisted.functions.len(), self.vars.len(), out.len());
        self.statement(declaration, out);
        let mut names = self.vars[vars..].to_vec();
        for statement in self.hoisted.functions[functions..].iter().chain(&out[statements..]) {
            declared_names(statement, &mut |name| names.push(name.clone()));
        }
        let is_default = node.has_token("default");
        for local in names {
            if declaration.kind().ends_with("class_declaration") {
                self.decorate_class(node, &local, out);
            }
            let exported = if is_default { self.cx.intern("default") } else { local.clone() };
            self.cx.module.exports.push((exported, local));
        }
    }

    fn re_export(&mut self, node: Node<'t>) {
        let mut binds = Vec::new();
        if let Some(namespace) = node.child_of("namespace_export").present() {
            let exported = self.export_name(namespace.parts().last().unwrap_or(namespace));
            let local = self.cx.made_up_name();
            self.cx.module.exports.push((exported, local.clone()));
            binds.push(Binding::Module(local));
        } else if node.has_token("*") {
            let specifier = self.string(node.field("source"));
            self.cx.module.star_exports.push(specifier);
        }
        for specifier in node.child_of("export_clause").children() {
            let (member, exported) = self.name_and_alias(specifier);
            let local = self.cx.made_up_name();
            self.cx.module.exports.push((exported, local.clone()));
            binds.push(Binding::Member { member, local });
        }
        self.hoist_import(node, binds);
    }

    /// A namespace is a record of what its body exports.
    pub(super) fn namespace(&mut self, node: Node<'t>, out: &mut Block) {
        let span = node.span();
        let entry = |key: Name, value| Entry::Pair(at(span, ExprKind::Str(key)), value);
        let outer = take(&mut self.cx.module.exports);
        let mut body = self.with_vars(&[], |this| this.block(node.field("body")));
        let exports = replace(&mut self.cx.module.exports, outer).into_iter();
        let entries = exports.map(|(key, local)| entry(key, variable(&local, span))).collect();
        body.push(build::returning(at(span, ExprKind::Record(entries))));
        let mut value = build::run_block(body, span);
        let mut path = node.field("name");
        const MAX_SEGMENTS: usize = 16;
        for _ in 0..MAX_SEGMENTS {
            let Some(property) = path.field("property").present() else { break };
            value = at(span, ExprKind::Record(vec![entry(self.cx.name(property), value)]));
            path = path.field("object");
        }
        // It adds to a class, function, enum or namespace of the same name, which is written just
        // before it as a rule.
        let name = self.cx.name(path);
        let mut merges = false;
        const LOOK_BACK: usize = 64;
        for block in [&*out, &self.hoisted.functions] {
            let recent = block.iter().rev().take(LOOK_BACK);
            for statement in recent.filter(|it| super::declared_type(it).is_none()) {
                declared_names(statement, &mut |declared| merges |= *declared == name);
            }
        }
        out.push(if merges {
            let object = variable(&self.cx.intern("Object"), span);
            let merge = build::member(object, self.cx.intern("assign"), span);
            Stmt::Expr(build::call(merge, [variable(&name, span), value], span))
        } else {
            declare(name, value)
        });
    }
}
