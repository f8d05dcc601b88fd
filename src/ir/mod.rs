//! The one language that TypeScript, JavaScript, Python and Go are lowered to.
//!
//! It stays structured, with no control-flow graph. Variables are looked up by name along a
//! chain of scopes: a call, a [`Stmt::Scope`] and each turn of a [`Stmt::ForEach`] with
//! `fresh_scope` open one. Types are expressions too, and serve only as hints. Names that
//! lowering makes up start with `%`, so that they cannot meet a name of the program.

pub mod walk;

use std::sync::Arc;

use crate::source::{FileId, Language, Span};

pub type Name = Arc<str>;
pub type Block = Vec<Stmt>;

/// The member that holds a property's setter. A well-known symbol is `%iterator` and so on.
pub fn setter_name(property: &str) -> Name {
    format!("%set {property}").into()
}

#[derive(Debug)]
pub struct Module {
    pub file: FileId,
    pub language: Language,
    /// JavaScript imports and function declarations are hoisted to the front of their block.
    pub body: Block,
    /// Every constant import specifier at any depth, `require("x")` and `import("x")` included.
    /// Python's `from a import b` gives both `a` and `a.b`; relative ones keep their dots.
    pub specifiers: Vec<Name>,
    /// ECMAScript exports as (exported, local). A re-export is an import under a made-up name.
    pub exports: Vec<(Name, Name)>,
    /// Specifiers of `export * from`.
    pub star_exports: Vec<Name>,
    /// The name in Go's package clause.
    pub package: Option<Name>,
    pub comments: Vec<Span>,
    pub problems: Vec<Problem>,
    /// Of its syntax, whatever its formatting. `None` if it was not parsed in full.
    pub digest: Option<crate::source::Digest>,
    /// What parsing it took.
    pub operations: u64,
    /// What it takes to keep it, its strings aside. It is 0 until it is linked.
    pub bytes: u64,
    /// The review's budget did not cover it, so it is empty.
    pub is_left_out: bool,
}

/// Source that lowering could not represent.
#[derive(Debug)]
pub struct Problem {
    pub span: Span,
    pub reason: String,
    /// Code was lost, rather than recovered around.
    pub severe: bool,
}

#[derive(Debug)]
pub enum Stmt {
    Expr(Expr),
    /// Binds in the current scope. In Python that is every assignment to a plain name that is
    /// not `global` or `nonlocal`. With no value, the variable is its hint's zero value.
    Declare {
        target: Pattern,
        hint: Option<Expr>,
        value: Option<Expr>,
    },
    Import(Import),
    /// `else if` chains are flat. Python's `match` and Go's `switch` without a subject end here.
    If {
        arms: Vec<(Expr, Block)>,
        otherwise: Block,
    },
    Switch {
        subject: Expr,
        cases: Vec<Case>,
    },
    ForEach {
        target: Pattern,
        over: Expr,
        yields: Yields,
        fresh_scope: bool,
        body: Block,
        otherwise: Block,
    },
    /// Also `for (;;)` and `do`, whose condition lowering moves to the end of the body.
    While {
        condition: Option<Expr>,
        body: Block,
        step: Block,
    },
    Try {
        body: Block,
        catches: Vec<Catch>,
        otherwise: Block,
        finally: Block,
    },
    /// Emitted only where a block declares block-scoped names.
    Scope(Block),
    /// Several Go results are one [`ExprKind::Tuple`].
    Return(Option<Expr>, Span),
    Throw(Option<Expr>, Span),
    Break,
    Continue,
    /// A Go method, declared apart from its type.
    Method {
        owner: Name,
        function: Arc<Function>,
    },
}

#[derive(Debug)]
pub struct Import {
    pub specifier: Name,
    pub binds: Vec<Binding>,
    pub span: Span,
}

#[derive(Debug)]
pub enum Binding {
    /// `import { member as local }`, a default import (member `default`), `from m import member`.
    Member { member: Name, local: Name },
    /// `import * as local`, `import a.b as local`, Go's `import local "p"`.
    Module(Name),
    /// Python's `import a.b`, which binds `a`; Go's `import "p"`, which binds the package's name.
    Implicit,
    /// `from m import *`, Go's `import . "p"`.
    All,
}

#[derive(Debug)]
pub struct Case {
    /// Empty for `default`.
    pub labels: Vec<Expr>,
    pub body: Block,
    /// True in JavaScript, and in Go after `fallthrough`.
    pub falls_through: bool,
}

impl Case {
    /// `None` for `default`.
    pub fn key(&self) -> Option<Span> {
        self.labels.first().map(|label| label.span)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Yields {
    /// `for…of`, Python's `for`.
    Values,
    /// `for…in`.
    Keys,
    /// Go's `range`: the target is always a sequence of key and, if named, value.
    Pairs,
}

#[derive(Debug)]
pub struct Catch {
    pub binding: Option<Pattern>,
    /// Python's exception classes. Empty catches everything.
    pub types: Vec<Expr>,
    pub body: Block,
}

#[derive(Debug)]
pub enum Pattern {
    Name(Name),
    /// A member, an index or a Go dereference that is assigned to.
    Place(Box<Expr>),
    Sequence {
        items: Vec<Pattern>,
        rest: Option<Box<Pattern>>,
    },
    Record {
        fields: Vec<(Expr, Pattern)>,
        rest: Option<Box<Pattern>>,
    },
    Default(Box<Pattern>, Box<Expr>),
    Ignore,
}

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

impl Expr {
    /// Whether, as a condition, it may pick one case of many, as a dispatcher's do.
    pub fn selects(&self) -> bool {
        match &self.kind {
            ExprKind::Binary(BinaryOp::Equal | BinaryOp::In, _) => true,
            ExprKind::Binary(BinaryOp::Or, operands) => operands.iter().all(Self::selects),
            _ => false,
        }
    }
}

#[derive(Debug)]
pub enum ExprKind {
    /// `null`, `undefined`, `None`, `nil`.
    Nil,
    Bool(bool),
    Number(f64),
    /// Escapes are decoded. Bytes and Go runes are strings too.
    Str(Name),
    Regex {
        pattern: Name,
        flags: Name,
    },
    /// A template literal or f-string. A `!r` or `=` field is a call of `repr`.
    Template(Vec<Expr>),
    /// `this` and `arguments` are names too.
    Name(Name),
    Super,
    /// `?.` is not told apart from `.`; a private name keeps its `#`.
    Member(Box<Expr>, Name),
    /// Also generic instantiation in Python and Go; several subscripts are a tuple.
    Index(Box<Expr>, Box<Expr>),
    Slice {
        of: Box<Expr>,
        from: Option<Box<Expr>>,
        to: Option<Box<Expr>>,
    },
    /// A tagged template is a call with the list of its strings, then its values.
    /// `import(x)` is a call of the name `import`.
    Call {
        callee: Box<Expr>,
        args: Vec<Arg>,
        is_new: bool,
    },
    List(Vec<Arg>),
    Tuple(Vec<Arg>),
    /// An object literal or a dict.
    Record(Vec<Entry>),
    /// A Go composite literal. Lowering fills in elided element types where the syntax has them.
    /// A bare identifier as key is an [`ExprKind::Name`], since only the type tells what it means.
    Composite {
        of: Option<Box<Expr>>,
        entries: Vec<(Option<Expr>, Expr)>,
    },
    /// Runs the block in a new scope; each [`ExprKind::Yield`] in it adds an element, or for a
    /// dict a (key, value) tuple.
    Comprehension {
        body: Block,
        is_dict: bool,
    },
    Function(Arc<Function>),
    Class(Arc<Class>),
    /// Writes to the nearest scope that has the name. `a += b` is lowered to `a = a + b`.
    Assign(Box<Pattern>, Box<Expr>),
    Unary(UnaryOp, Box<Expr>),
    /// A left-leaning chain of one operator is flat. `a != b` and `a not in b` are negations,
    /// and Python's `a < b < c` is an `And`. Comparisons have exactly two operands.
    Binary(BinaryOp, Vec<Expr>),
    Conditional {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Box<Expr>,
    },
    Await(Box<Expr>),
    Yield {
        value: Box<Expr>,
        spreads: bool,
    },
    /// What Python's `with` binds.
    Enter(Box<Expr>),
    /// TypeScript's `as`, a Go type assertion, a Go conversion to an unnamed type.
    Cast {
        value: Box<Expr>,
        to: Box<Expr>,
    },
    /// The type `T[]` or `[]T`. A pointer type is its element type.
    ListOf(Box<Expr>),
    /// The type `map[K]V`, given `V`.
    MapOf(Box<Expr>),
    /// The comma operator: the value is the last one.
    Sequence(Vec<Expr>),
    /// Syntax with no meaning here, a syntax error included. Its parts are still evaluated.
    Opaque(Vec<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Not,
    Negate,
    TypeOf,
    Delete,
    /// Go's `&x`.
    AddressOf,
    /// Go's `*x`.
    Dereference,
    /// `+x` and `~x`.
    Numeric,
    /// Makes a list a Python set, which has no order.
    Set,
    /// Go's `<-channel`.
    Receive,
    /// Go's `go`, of a call.
    Spawn,
    /// Go's `defer`, of a call.
    Defer,
    /// A call of a decorator with the ECMAScript method that it decorates.
    Decorate,
    /// The sum in Python's `items += […]`.
    InPlace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    And,
    Or,
    Coalesce,
    /// `==`, `===` and `is`.
    Equal,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    InstanceOf,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    /// Also a union of types, and of Python dicts.
    BitOr,
    /// Any other operator on numbers.
    Arithmetic,
}

#[derive(Debug)]
pub enum Arg {
    Plain(Expr),
    Named(Name, Expr),
    Spread(Expr),
    /// Python's `**x`.
    SpreadNamed(Expr),
}

impl Arg {
    pub fn value(&self) -> &Expr {
        let (Self::Plain(it) | Self::Named(_, it) | Self::Spread(it) | Self::SpreadNamed(it)) =
            self;
        it
    }
}

#[derive(Debug)]
pub enum Entry {
    /// A plain key is an [`ExprKind::Str`].
    Pair(Expr, Expr),
    Getter(Expr, Arc<Function>),
    Spread(Expr),
}

/// A decorated function or class is lowered to calls: `f = decorator(<function f>)`.
#[derive(Debug)]
pub struct Function {
    /// Also set for an anonymous function that is bound to a name or key where it is written.
    pub name: Option<Name>,
    pub params: Vec<Param>,
    /// JavaScript's `var` names and Go's named results are declared first; a bare Go `return`
    /// returns those results.
    pub body: Block,
    pub returns: Option<Expr>,
    /// Python's docstring as written, escapes decoded, not dedented.
    pub doc: Option<(Name, Span)>,
    /// The name that the receiver is bound to: `this` for JavaScript functions other than
    /// arrows, and the declared name for a Go method. Python passes it as the first argument.
    pub receiver: Option<Name>,
    pub type_params: Vec<Name>,
    pub is_async: bool,
    pub is_generator: bool,
    pub span: Span,
}

#[derive(Debug)]
pub struct Param {
    pub target: Pattern,
    pub hint: Option<Expr>,
    pub default: Option<Expr>,
    pub kind: ParamKind,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParamKind {
    Plain,
    KeywordOnly,
    Rest,
    /// Python's `**kwargs`.
    RestNamed,
}

/// A class, a Go named type, or an interface. A TypeScript enum is a [`ExprKind::Record`].
#[derive(Debug)]
pub struct Class {
    pub name: Option<Name>,
    pub kind: ClassKind,
    /// Superclasses. For a Go type that is not a struct or an interface, its underlying type.
    pub bases: Vec<Expr>,
    /// TypeScript's `implements`.
    pub implements: Vec<Expr>,
    /// In source order. A TypeScript parameter property is an assignment in the constructor.
    pub members: Vec<Member>,
    pub doc: Option<(Name, Span)>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClassKind {
    Class,
    Struct,
    /// Its members have hints and no values. Also a TypeScript alias of an object type.
    Interface,
    /// Go's `type Name string` and `type Name = Other`.
    Alias,
}

#[derive(Debug)]
pub struct Member {
    pub name: Name,
    pub kind: MemberKind,
    pub hint: Option<Expr>,
    pub value: Option<Expr>,
    /// A Go struct tag, without its quotes.
    pub tag: Option<Name>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemberKind {
    /// A JavaScript method (the constructor is named `constructor`), or an interface's method.
    Method,
    Getter,
    /// Set on each instance: a JavaScript field, a Go struct field.
    Field,
    /// A Go embedded field, named after its type.
    Embedded,
    /// Set on the class: JavaScript's `static`, and all that a Python class body defines.
    Static,
    StaticGetter,
}

/// The hidden member of a class that holds its metaclass.
pub const METACLASS: &str = "%metaclass";
/// Compilers mark the exports of an ES module with this property, which is not enumerable.
pub const ES_MODULE: &str = "__esModule";
