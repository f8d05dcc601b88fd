//! Lowers TypeScript and JavaScript, whose grammars share most kinds of node.

mod classes;
mod expressions;
mod functions;
mod modules;
mod statements;
mod types;

use std::mem::{replace, take};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Binding, Block, ClassKind, Expr, ExprKind, Module, Name, Param, Pattern, Stmt};
use crate::lang::lowering::build::{bound_names, declare_empty};
use crate::lang::lowering::context::{Context, Lowering};
use crate::syntax::Node;

pub fn lower<'t>(cx: Context<'t>, root: Node<'t>) -> Module {
    let mut script =
        Script { cx, hoisted: Hoisted::default(), vars: Vec::new(), reads: FxHashMap::default() };
    let body = script.with_vars(&[], |this| this.block(root));
    let mut seen = FxHashSet::default();
    script.cx.module.exports.retain(|export| seen.insert(export.clone()));
    script.cx.finish(body)
}

struct Script<'t> {
    cx: Context<'t>,
    hoisted: Hoisted,
    /// The `var` names of the current function.
    vars: Vec<Name>,
    /// How often each name has been used as a value so far.
    reads: FxHashMap<Name, u32>,
}

/// What moves to the front of the current block.
#[derive(Default)]
struct Hoisted {
    imports: Block,
    functions: Block,
}

impl<'t> Lowering<'t> for Script<'t> {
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

impl<'t> Script<'t> {
    /// Lowers the body of a function or module, and declares its `var` names first.
    fn with_vars(&mut self, params: &[Param], lower: impl FnOnce(&mut Self) -> Block) -> Block {
        let outer = take(&mut self.vars);
        let body = lower(self);
        let mut vars = replace(&mut self.vars, outer);
        if vars.is_empty() {
            return body;
        }
        let mut seen = FxHashSet::default();
        for param in params {
            bound_names(&param.target, &mut |name| _ = seen.insert(name.clone()));
        }
        vars.retain(|name| seen.insert(name.clone()));
        vars.into_iter().map(declare_empty).chain(body).collect()
    }

    /// The statements of a block, with no scope around them.
    fn block(&mut self, node: Node<'t>) -> Block {
        self.hoisting(|this| this.statements(node))
    }

    fn hoisting(&mut self, lower: impl FnOnce(&mut Self) -> Block) -> Block {
        let outer = take(&mut self.hoisted);
        let mut block = lower(self);
        let Hoisted { imports, functions } = replace(&mut self.hoisted, outer);
        block.splice(0..0, imports.into_iter().chain(functions));
        self.drop_types_that_hide_values(&mut block);
        block
    }

    /// Types and values have separate names in TypeScript, and the same names in the IR.
    fn drop_types_that_hide_values(&self, block: &mut Block) {
        if !block.iter().any(|statement| declared_type(statement).is_some()) {
            return;
        }
        let mut values: FxHashSet<Name> = FxHashSet::default();
        for statement in block.iter().filter(|statement| declared_type(statement).is_none()) {
            declared_names(statement, &mut |name| _ = values.insert(name.clone()));
        }
        let is_value = |name: &Name| values.contains(name) || self.reads.contains_key(name);
        block.retain(|statement| !declared_type(statement).is_some_and(is_value));
    }
}

fn declared_type(statement: &Stmt) -> Option<&Name> {
    let Stmt::Declare { target: Pattern::Name(name), value: Some(value), .. } = statement else {
        return None;
    };
    matches!(&value.kind, ExprKind::Class(class) if class.kind != ClassKind::Class).then_some(name)
}

fn declared_names(statement: &Stmt, visit: &mut impl FnMut(&Name)) {
    match statement {
        Stmt::Declare { target, .. } => bound_names(target, visit),
        Stmt::Expr(Expr { kind: ExprKind::Assign(target, _), .. }) => bound_names(target, visit),
        Stmt::Import(import) => {
            for binding in &import.binds {
                if let Binding::Member { local, .. } | Binding::Module(local) = binding {
                    visit(local);
                }
            }
        }
        _ => {}
    }
}
