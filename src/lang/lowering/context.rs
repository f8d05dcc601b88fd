//! What the lowering of every language shares: names, limits, and recovery from syntax errors.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use unicode_normalization::UnicodeNormalization;

use super::build::{self, at};
use super::jumps::Jumps;
use super::literals::{Escapes, unescape};
use crate::ir::{Arg, BinaryOp, Block, Expr, ExprKind, Import, Module, Name, Problem, Stmt};
use crate::source::{Language, Span};
use crate::syntax::{Node, Tree};

const MAX_DEPTH: u32 = 1000;
/// Some nodes are lowered twice, as `a` is in `a += b`. Nesting those must not be exponential.
const SPARE_STEPS: u32 = 100_000;
/// A long literal costs a step for each run of this many bytes.
const BYTES_PER_STEP: u32 = 64;
/// A syntax error that covers more lines than this has taken the structure of real code with it.
const RECOVERABLE_LINES: usize = 20;
const MAX_SYNTAX_PROBLEMS: usize = 100;

pub struct Context<'t> {
    pub module: Module,
    pub jumps: Jumps,
    tree: &'t Tree<'t>,
    names: FxHashMap<&'t str, Name>,
    depth: u32,
    steps_left: u32,
    hit_limit: bool,
    made_up: u32,
    /// ERROR nodes whose content is still to be lowered.
    pending_errors: BTreeSet<u32>,
}

impl<'t> Context<'t> {
    pub fn new(tree: &'t Tree<'t>, module: Module) -> Self {
        let mut context = Self {
            module,
            jumps: Jumps::default(),
            tree,
            names: FxHashMap::default(),
            depth: 0,
            steps_left: tree.size() + 8 * (tree.root().span().end / BYTES_PER_STEP) + SPARE_STEPS,
            hit_limit: false,
            made_up: 0,
            pending_errors: tree.errors.iter().copied().collect(),
        };
        context.module.comments.clone_from(&tree.comments);
        context.report_syntax_errors();
        context
    }

    fn report_syntax_errors(&mut self) {
        let errors = self.tree.errors.iter().map(|&index| self.tree.node(index));
        let errors = errors.map(|error| (error.span(), loses_structure(error)));
        let missing = self.tree.missing.iter().map(|&span| (span, false));
        let mut faults: Vec<_> = errors.chain(missing).collect();
        faults.sort_unstable_by_key(|&(span, severe)| (span.start, Reverse(span.end), severe));
        faults.dedup_by(|inner, outer| {
            let is_inside = inner.0.end <= outer.0.end;
            outer.1 |= is_inside && inner.1;
            is_inside
        });
        for (position, &(span, severe)) in faults.iter().enumerate() {
            if position == MAX_SYNTAX_PROBLEMS {
                return self.problem(span, "too many syntax errors to recover from", true);
            }
            self.problem(span, super::SYNTAX_ERROR, severe);
        }
    }

    pub fn finish(mut self, body: Block) -> Module {
        let mut seen = FxHashSet::default();
        self.module.specifiers.retain(|specifier| seen.insert(specifier.clone()));
        self.module.problems.sort_by_key(|problem| problem.span);
        Module { body, ..self.module }
    }

    pub fn problem(&mut self, span: Span, reason: &str, severe: bool) {
        self.module.problems.push(Problem { span, reason: reason.to_owned(), severe });
    }

    pub fn intern(&mut self, text: &'t str) -> Name {
        self.names.entry(text).or_insert_with(|| text.into()).clone()
    }

    /// An identifier, spelled as the language itself would see it.
    pub fn name(&mut self, node: Node<'t>) -> Name {
        let text = node.text();
        match self.module.language {
            Language::Python if !text.is_ascii() => text.nfkc().collect::<String>().into(),
            Language::Python | Language::Go => self.intern(text),
            _ => self.string(unescape(text, Escapes::EcmaScript)),
        }
    }

    pub fn string(&mut self, text: Cow<'t, str>) -> Name {
        match text {
            Cow::Borrowed(text) if text.len() <= 64 => self.intern(text),
            _ => text.into(),
        }
    }

    /// A name that nothing else in the file has.
    pub fn made_up_name(&mut self) -> Name {
        self.made_up += 1;
        format!("%{}", self.made_up).into()
    }

    pub fn import(&mut self, import: Import) -> Stmt {
        self.module.specifiers.push(import.specifier.clone());
        Stmt::Import(import)
    }

    /// Lists what a call such as `require("x")` imports, if that is constant.
    pub fn note_import_call(&mut self, args: &[Arg]) {
        if let Some(Arg::Plain(Expr { kind: ExprKind::Str(specifier), .. })) = args.first() {
            self.module.specifiers.push(specifier.clone());
        }
    }

    fn enter(&mut self, span: Span) -> bool {
        let allowed = self.depth < MAX_DEPTH && self.steps_left > 0;
        if allowed {
            self.depth += 1;
            self.steps_left -= 1;
        } else if !std::mem::replace(&mut self.hit_limit, true) {
            self.problem(span, "the code is too deeply nested or too repetitive to analyse", true);
        }
        allowed
    }

    fn take_error_within(&mut self, node: Node<'t>) -> Option<Node<'t>> {
        let index = *self.pending_errors.range(node.indexes()).next()?;
        self.pending_errors.remove(&index);
        Some(self.tree.node(index))
    }
}

/// Whether a syntax error has taken apart a function or class, or a long stretch of code.
fn loses_structure(error: Node) -> bool {
    const LOOK_AHEAD: usize = 4096;
    let lines = error.text().bytes().take(LOOK_AHEAD).filter(|&byte| byte == b'\n').count();
    lines > RECOVERABLE_LINES
        || error.text().len() > LOOK_AHEAD
        || ["def", "class", "function", "func"].iter().any(|keyword| error.has_token(keyword))
}

/// A language supplies the first three methods. All its recursion goes through the others, which
/// enforce the limits.
pub trait Lowering<'t>: Sized {
    fn context(&mut self) -> &mut Context<'t>;

    fn lower_expression(&mut self, node: Node<'t>) -> Expr;

    fn lower_statement(&mut self, node: Node<'t>, out: &mut Block);

    /// Goes one level deeper, unless a limit has been reached.
    fn nested<T>(&mut self, node: Node<'t>, lower: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.context().enter(node.span()).then(|| {
            let lowered = lower(self);
            self.context().depth -= 1;
            lowered
        })
    }

    fn expr(&mut self, node: Node<'t>) -> Expr {
        let lowered = self.nested(node, |this| this.lower_expression(node));
        let lowered = lowered.unwrap_or_else(|| build::unknown(node.span()));
        let bytes = match &lowered.kind {
            ExprKind::Member(_, name) => name.len() as u32,
            ExprKind::Str(_)
            | ExprKind::Name(_)
            | ExprKind::Number(_)
            | ExprKind::Regex { .. }
            | ExprKind::Template(_) => lowered.span.end.saturating_sub(lowered.span.start),
            _ => 0,
        };
        let steps_left = &mut self.context().steps_left;
        *steps_left = steps_left.saturating_sub(bytes / BYTES_PER_STEP);
        lowered
    }

    fn boxed(&mut self, node: Node<'t>) -> Box<Expr> {
        Box::new(self.expr(node))
    }

    fn optional(&mut self, node: Node<'t>) -> Option<Expr> {
        node.present().map(|node| self.expr(node))
    }

    fn exprs(&mut self, nodes: impl Iterator<Item = Node<'t>>) -> Vec<Expr> {
        nodes.map(|node| self.expr(node)).collect()
    }

    fn statement(&mut self, node: Node<'t>, out: &mut Block) {
        self.nested(node, |this| {
            if node.is_named() {
                this.lower_statement(node, out);
            }
            this.recover(node, out);
        });
    }

    /// One statement, which may be absent, as a block.
    fn branch(&mut self, node: Node<'t>) -> Block {
        let mut out = Vec::new();
        self.statement(node, &mut out);
        out
    }

    fn statements(&mut self, parent: Node<'t>) -> Block {
        let mut out = Vec::new();
        parent.children_and_errors().for_each(|child| self.statement(child, &mut out));
        out
    }

    /// Lowers whatever did parse inside a statement's syntax errors, as statements of its own.
    fn recover(&mut self, node: Node<'t>, out: &mut Block) {
        while let Some(error) = self.context().take_error_within(node) {
            for piece in error.children_and_errors().filter(|piece| piece.indexes().len() > 1) {
                let mut block = self.branch(piece);
                // A jump that has lost its function or its condition must not hide what follows.
                let jumps = |it: &Stmt| {
                    matches!(it, Stmt::Return(..) | Stmt::Throw(..) | Stmt::Break | Stmt::Continue)
                };
                if block.iter().any(jumps) {
                    block = vec![build::when(build::unknown(piece.span()), block)];
                }
                out.append(&mut block);
            }
        }
    }

    /// Keeps the parts of a node that has no meaning in the IR.
    fn opaque(&mut self, node: Node<'t>) -> Expr {
        const STATEMENTS: [&str; 4] = ["_statement", "_declaration", "_definition", "assignment"];
        let mut parts = Vec::new();
        for child in node.children() {
            if STATEMENTS.iter().any(|suffix| child.kind().ends_with(suffix)) {
                parts.push(build::run_block(self.branch(child), child.span()));
            } else if child.indexes().len() > 1 || child.kind() == "identifier" {
                parts.push(self.expr(child));
            }
        }
        at(node.span(), ExprKind::Opaque(parts))
    }

    /// A node with `left`, `operator` and `right`. A chain of one operator is walked in a loop.
    fn binary(&mut self, node: Node<'t>) -> Expr {
        use BinaryOp::*;
        let operator = node.field("operator").kind();
        let chains = !matches!(
            build::binary_op(operator),
            Equal | Less | LessOrEqual | Greater | GreaterOrEqual | In | InstanceOf
        );
        let mut rights = Vec::new();
        let mut left = node.field("left");
        while chains && left.kind() == node.kind() && left.field("operator").kind() == operator {
            rights.push(left.field("right"));
            left = left.field("left");
        }
        let operands = [left].into_iter().chain(rights.into_iter().rev());
        let operands = self.exprs(operands.chain([node.field("right")]));
        build::operate(operator, operands, node.span())
    }

    /// The new value of the target of `a += b` and the like.
    fn augmented(&mut self, node: Node<'t>, left: Node<'t>, right: Node<'t>) -> Expr {
        let operator = node.field("operator").kind().trim_end_matches('=');
        build::operate(operator, vec![self.expr(left), self.expr(right)], node.span())
    }

    /// The new value of the target of `a++` or `a--`.
    fn stepped(&mut self, node: Node<'t>, operand: Node<'t>) -> Expr {
        let operator = if node.has_token("++") { "+" } else { "-" };
        let one = at(node.span(), ExprKind::Number(1.0));
        build::operate(operator, vec![self.expr(operand), one], node.span())
    }
}
