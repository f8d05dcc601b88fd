//! Lowers Python.

mod bindings;
mod definitions;
mod expressions;
mod matching;
mod statements;
mod strings;

use std::mem::{replace, take};

use rustc_hash::FxHashSet;

use crate::ir::{Block, Expr, Module, Name};
use crate::lang::lowering::build::declare_empty;
use crate::lang::lowering::context::{Context, Lowering};
use crate::source::Span;
use crate::syntax::Node;

pub fn lower<'t>(mut cx: Context<'t>, root: Node<'t>) -> Module {
    let comments = take(&mut cx.module.comments).into_iter();
    cx.module.comments = comments.flat_map(|comment| comment_lines(comment, root)).collect();
    let mut python = Python {
        cx,
        scope: Scope::default(),
        globals: Vec::new(),
        write_backs: Vec::new(),
        misread_type: None,
    };
    let (body, _) = python.in_scope(Scope::default(), |this| {
        let (_, body) = this.documented_body(root);
        // A `global` statement may be all that introduces a name.
        let mut globals = take(&mut this.globals);
        globals.retain(|name| !this.scope.bound.contains(name));
        this.scope.assigned_in_expressions.extend(globals);
        body
    });
    python.cx.finish(body)
}

/// The parser is given a long run of comments as one.
fn comment_lines(comment: Span, root: Node<'_>) -> impl Iterator<Item = Span> {
    let mut next = comment.start;
    root.text_between(comment.start, comment.end).split('\n').filter_map(move |line| {
        let (start, end) = (next, next + line.len() as u32);
        next = end + 1;
        Some(Span { start: start + line.find('#')? as u32, end, ..comment })
    })
}

struct Python<'t> {
    cx: Context<'t>,
    scope: Scope,
    /// Every name in a `global` statement.
    globals: Vec<Name>,
    /// Assignments that are due once the pattern being lowered has been bound.
    write_backs: Block,
    /// The keyword of a `type(x).y = v` that was read as a type alias, and where `(x)` starts.
    misread_type: Option<(Span, u32)>,
}

#[derive(Default)]
struct Scope {
    kind: ScopeKind,
    /// The names that are `global` or `nonlocal`.
    outer: FxHashSet<Name>,
    params: FxHashSet<Name>,
    bound: FxHashSet<Name>,
    /// The names to declare at the top, so that an assignment finds them here.
    assigned_in_expressions: Vec<Name>,
    yields: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum ScopeKind {
    #[default]
    Module,
    Class,
    Function,
}

impl<'t> Lowering<'t> for Python<'t> {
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

impl Python<'_> {
    /// Lowers a body in a scope of its own, and tells whether it yields.
    fn in_scope(&mut self, scope: Scope, lower: impl FnOnce(&mut Self) -> Block) -> (Block, bool) {
        let enclosing = replace(&mut self.scope, scope);
        let mut body = lower(self);
        let Scope { outer, mut params, assigned_in_expressions: mut names, yields, .. } =
            replace(&mut self.scope, enclosing);
        names.retain(|name| !outer.contains(name) && params.insert(name.clone()));
        body.splice(0..0, names.into_iter().map(declare_empty));
        (body, yields)
    }
}
