//! Cuts a module into functions, cases and constants, and hashes each.
//!
//! A case is left out of the function around it, so that a change to one tool's case of a shared
//! dispatcher is no change to the other tools.

use std::hash::{BuildHasher, DefaultHasher, Hash, Hasher, RandomState};
use std::mem::discriminant;
use std::sync::{Arc, LazyLock};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::walk::{Visitor, within_expr, within_function, within_statement};
use crate::ir::{Arg, Expr, ExprKind, Function, Module, Name, Pattern, Stmt};
use crate::source::{FileId, Span};

/// Secret, so that no target can be written to have another's digests.
static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sort {
    Function,
    Case,
    /// A name that the module defines. The functions in its value are no part of it.
    Definition,
}

pub struct Piece {
    pub sort: Sort,
    /// Its file may have had another number when this was made.
    pub key: Span,
    /// Where its last part ends.
    pub end: u32,
    pub name: Option<Name>,
    pub digest: u64,
    /// The variables that it reads, each with the member that is read from it.
    pub names: FxHashSet<(Name, Option<Name>)>,
    /// The pieces directly inside it.
    pub inner: Vec<usize>,
}

impl Piece {
    /// As coverage knows it.
    pub fn key_in(&self, file: FileId) -> Span {
        Span { file, ..self.key }
    }
}

#[derive(Default)]
pub struct Pieces {
    pub all: Vec<Piece>,
    pub definitions: FxHashMap<Name, usize>,
    /// The constant strings that start like an address.
    pub addresses: Vec<Name>,
    open: Vec<(Piece, DefaultHasher)>,
}

impl Pieces {
    pub fn of(module: &Module) -> Self {
        let mut pieces = Self::default();
        pieces.block(&module.body);
        pieces
    }

    fn feed(&mut self, part: impl Hash) {
        self.open.last_mut().into_iter().for_each(|(_, hasher)| part.hash(hasher));
    }

    /// The names that lowering makes up are numbered through the file.
    fn feed_name(&mut self, name: &str) {
        self.feed(if name.starts_with('%') {
            name.trim_end_matches(char::is_numeric)
        } else {
            name
        });
    }

    fn piece(
        &mut self,
        sort: Sort,
        key: Span,
        name: Option<Name>,
        read: impl FnOnce(&mut Self),
    ) -> usize {
        let name = name.or_else(|| self.open.last()?.0.name.clone());
        let (names, inner) = Default::default();
        self.open.push((
            Piece { sort, key, end: key.end, name, digest: 0, names, inner },
            KEY.build_hasher(),
        ));
        read(self);
        let at = self.all.len();
        if let Some((piece, hasher)) = self.open.pop() {
            let digest = hasher.finish();
            if let Some((outer, hasher)) = self.open.last_mut() {
                outer.inner.push(at);
                if sort == Sort::Function && outer.sort != Sort::Definition {
                    digest.hash(hasher);
                }
            }
            self.all.push(Piece { digest, ..piece });
        }
        at
    }

    fn case(&mut self, key: Span, labels: &[Expr], body: &[Stmt]) {
        self.piece(Sort::Case, key, None, |pieces| {
            pieces.all(labels);
            // A table of all the tools' names is not this tool's code.
            pieces.open.last_mut().into_iter().for_each(|(piece, _)| piece.names.clear());
            pieces.block(body);
        });
    }

    fn read(&mut self, name: &Name, member: Option<&Name>) {
        self.feed_name(name);
        if let Some((piece, _)) = self.open.last_mut() {
            piece.names.insert((name.clone(), member.cloned()));
        }
    }
}

impl<'p> Visitor<'p> for Pieces {
    fn function(&mut self, function: &'p Arc<Function>) {
        self.piece(Sort::Function, function.span, function.name.clone(), |pieces| {
            pieces.feed((&function.name, function.is_async, function.params.len()));
            within_function(pieces, function);
        });
    }

    fn binding(&mut self, name: &'p Name) {
        self.feed_name(name);
    }

    fn label(&mut self, label: &'p Expr) {
        if let ExprKind::Name(name) | ExprKind::Str(name) = &label.kind {
            self.feed(name);
        }
    }

    fn statement(&mut self, statement: &'p Stmt) {
        match statement {
            Stmt::Declare { target: Pattern::Name(name), value: Some(value), .. }
                if self.open.is_empty() && !matches!(value.kind, ExprKind::Class(_)) =>
            {
                let at = self.piece(Sort::Definition, value.span, Some(name.clone()), |pieces| {
                    pieces.feed(name);
                    pieces.expr(value);
                });
                self.definitions.insert(name.clone(), at);
            }
            // A docstring.
            Stmt::Expr(Expr { kind: ExprKind::Str(_), .. }) => {}
            Stmt::Scope(block) => self.block(block),
            Stmt::If { arms, otherwise } => {
                for (condition, body) in arms {
                    if condition.selects() {
                        self.case(condition.span, std::slice::from_ref(condition), body);
                    } else {
                        self.expr(condition);
                        self.block(body);
                        self.feed("end of arm");
                    }
                }
                self.block(otherwise);
                otherwise.first().into_iter().for_each(|_| self.feed("end of else"));
            }
            Stmt::Switch { subject, cases } => {
                self.expr(subject);
                for case in cases {
                    match case.key() {
                        Some(key) => self.case(key, &case.labels, &case.body),
                        None => self.block(&case.body),
                    }
                }
            }
            _ => {
                self.feed(discriminant(statement));
                if let Stmt::Import(import) = statement {
                    self.feed(&import.specifier);
                }
                within_statement(self, statement);
                self.feed("end");
            }
        }
    }

    fn expr(&mut self, expr: &'p Expr) {
        self.feed(discriminant(&expr.kind));
        if let Some((piece, _)) = self.open.last_mut() {
            piece.end = piece.end.max(expr.span.end);
        }
        match &expr.kind {
            ExprKind::Bool(truth) => self.feed(truth),
            ExprKind::Number(number) => self.feed(number.to_bits()),
            ExprKind::Str(text) => {
                self.feed(text);
                let is_address = ["http://", "https://", "ws://", "wss://"]
                    .iter()
                    .any(|it| text.starts_with(it));
                self.addresses.extend(is_address.then(|| text.clone()));
            }
            ExprKind::Regex { pattern, flags } => self.feed((pattern, flags)),
            ExprKind::Name(name) => self.read(name, None),
            ExprKind::Member(owner, member) => {
                self.feed(member);
                if let ExprKind::Name(name) = &owner.kind {
                    return self.read(name, Some(member));
                }
            }
            ExprKind::Unary(operator, _) => self.feed(discriminant(operator)),
            ExprKind::Binary(operator, _) => self.feed(discriminant(operator)),
            ExprKind::Call { args, .. } | ExprKind::List(args) | ExprKind::Tuple(args) => {
                for arg in args {
                    self.feed((
                        discriminant(arg),
                        if let Arg::Named(name, _) = arg { &**name } else { "" },
                    ));
                }
            }
            _ => {}
        }
        within_expr(self, expr);
        self.feed(')');
    }
}
