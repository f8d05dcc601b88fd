//! One walk over a module: its expressions, and the variable that each name stands for.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::walk::{Visitor, within_expr, within_statement};
use crate::ir::{Binding, Expr, ExprKind, Function, Import, Member, Module, Pattern, Stmt};
use crate::source::{Language, Span};

#[derive(Default)]
pub struct Index<'p> {
    pub exprs: Vec<&'p Expr>,
    pub members: Vec<&'p Member>,
    /// The expressions whose value is thrown away.
    pub statements: FxHashSet<Span>,
    /// Every name that is bound or read, in any scope.
    pub names: FxHashSet<&'p str>,
    variables: FxHashMap<(Scope, &'p str), Variable<'p>>,
    /// The scope around each scope. The module's own is the first.
    parents: Vec<Option<Scope>>,
    /// The scope in which each name is read.
    reads: FxHashMap<(Span, &'p str), Scope>,
    writes: Vec<(Scope, &'p str)>,
}

type Scope = usize;

pub struct Variable<'p> {
    pub bound: Bound<'p>,
    pub hint: Option<&'p Expr>,
    pub is_global: bool,
    /// It is given a value in more than one place.
    pub is_rewritten: bool,
    /// An export counts as one.
    pub reads: usize,
}

#[derive(Clone, Copy)]
pub enum Bound<'p> {
    Param,
    Value(&'p Expr),
    /// The first of several results, as in Go's `value, err := f()`.
    First(&'p Expr),
    /// Taken out of a record by this key.
    Field {
        key: &'p Expr,
        of: Option<&'p Expr>,
    },
    Import(&'p Import, &'p Binding),
    Other,
}

impl<'p> Index<'p> {
    pub fn of(module: &'p Module) -> Self {
        let mut walk = Walk { index: Self::default(), scope: 0, language: module.language };
        walk.index.parents.push(None);
        walk.block(&module.body);
        let mut index = walk.index;
        let reads = index.reads.iter().map(|(&(_, name), &scope)| (scope, name));
        let exports = module.exports.iter().map(|(_, local)| (0, &**local));
        for (scope, name) in reads.chain(exports).collect::<Vec<_>>() {
            index.update(scope, name, |variable| variable.reads += 1);
        }
        for (scope, name) in std::mem::take(&mut index.writes) {
            index.update(scope, name, |variable| variable.is_rewritten = true);
        }
        index
    }

    /// The variable that a name expression reads.
    pub fn variable(&self, read: &'p Expr) -> Option<&Variable<'p>> {
        let ExprKind::Name(name) = &read.kind else { return None };
        self.visible(name, read)
    }

    /// What `name` would mean in the place of another name that is read.
    pub fn visible(&self, name: &'p str, beside: &'p Expr) -> Option<&Variable<'p>> {
        let ExprKind::Name(other) = &beside.kind else { return None };
        let scope = *self.reads.get(&(beside.span, &**other))?;
        self.variables.get(&(self.owner(scope, name)?, name))
    }

    pub fn global(&self, name: &'p str) -> Option<&Variable<'p>> {
        self.variables.get(&(0, name))
    }

    pub fn is_shadowed(&self, name: &str) -> bool {
        self.variables.keys().any(|&(scope, own)| scope != 0 && own == name)
    }

    fn owner(&self, scope: Scope, name: &'p str) -> Option<Scope> {
        let mut chain = std::iter::successors(Some(scope), |scope| self.parents[*scope]);
        chain.find(|scope| self.variables.contains_key(&(*scope, name)))
    }

    fn update(&mut self, scope: Scope, name: &'p str, change: impl Fn(&mut Variable)) {
        if let Some(owner) = self.owner(scope, name) {
            self.variables.entry((owner, name)).and_modify(|variable| change(variable));
        }
    }
}

struct Walk<'p> {
    index: Index<'p>,
    scope: Scope,
    language: Language,
}

impl<'p> Walk<'p> {
    fn scoped(&mut self, inside: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.scope, self.index.parents.len());
        self.index.parents.push(Some(outer));
        inside(self);
        self.scope = outer;
    }

    fn declare(&mut self, name: &'p str, bound: Bound<'p>, hint: Option<&'p Expr>) {
        self.index.names.insert(name);
        let is_global = self.scope == 0;
        // `import os` and `import os.path` bind the same thing.
        let is_import = |bound| matches!(bound, Bound::Import(..));
        (self.index.variables.entry((self.scope, name)))
            .and_modify(|it| it.is_rewritten |= !(is_import(it.bound) && is_import(bound)))
            .or_insert(Variable { bound, hint, is_global, is_rewritten: false, reads: 0 });
    }

    /// With no `bound`, the pattern is assigned to and declares nothing.
    fn pattern(&mut self, pattern: &'p Pattern, bound: Option<Bound<'p>>, hint: Option<&'p Expr>) {
        let whole = if let Some(Bound::Value(value)) = bound { Some(value) } else { None };
        let other = bound.map(|_| Bound::Other);
        match pattern {
            Pattern::Name(name) => match bound {
                Some(bound) => self.declare(name, bound, hint),
                None => self.index.writes.push((self.scope, name)),
            },
            Pattern::Place(place) => self.expr(place),
            Pattern::Sequence { items, rest } => {
                for (at, item) in items.iter().chain(rest.as_deref()).enumerate() {
                    let is_result = at == 0 && self.language == Language::Go;
                    self.pattern(
                        item,
                        whole.filter(|_| is_result).map(Bound::First).or(other),
                        None,
                    );
                }
            }
            Pattern::Record { fields, rest } => {
                for (key, field) in fields {
                    self.expr(key);
                    self.pattern(field, bound.map(|_| Bound::Field { key, of: whole }), None);
                }
                rest.iter().for_each(|rest| self.pattern(rest, other, None));
            }
            Pattern::Default(inner, default) => {
                self.expr(default);
                self.pattern(inner, bound, hint);
            }
            Pattern::Ignore => {}
        }
    }

    fn import(&mut self, import: &'p Import) {
        for binding in &import.binds {
            let name = match binding {
                Binding::Member { local, .. } | Binding::Module(local) => Some(&**local),
                Binding::Implicit if self.language == Language::Go => {
                    import.specifier.rsplit('/').next()
                }
                Binding::Implicit => import.specifier.split('.').next(),
                Binding::All => None,
            };
            name.iter().for_each(|name| self.declare(name, Bound::Import(import, binding), None));
        }
    }
}

impl<'p> Visitor<'p> for Walk<'p> {
    fn statement(&mut self, statement: &'p Stmt) {
        match statement {
            Stmt::Expr(expr) => {
                self.index.statements.insert(expr.span);
                self.expr(expr);
            }
            Stmt::Declare { target, hint, value } => {
                self.all(hint.iter().chain(value));
                let bound = value.as_ref().map_or(Bound::Other, Bound::Value);
                self.pattern(target, Some(bound), hint.as_ref());
            }
            Stmt::Import(import) => self.import(import),
            Stmt::ForEach { target, over, fresh_scope, body, otherwise, .. } => {
                self.expr(over);
                let turn = |walk: &mut Self| {
                    walk.pattern(target, Some(Bound::Other), None);
                    walk.block(body);
                };
                if *fresh_scope {
                    self.scoped(turn)
                } else {
                    turn(self)
                }
                self.block(otherwise);
            }
            Stmt::Try { body, catches, otherwise, finally } => {
                self.block(body);
                for catch in catches {
                    self.all(&catch.types);
                    catch.binding.iter().for_each(|it| self.pattern(it, Some(Bound::Other), None));
                    self.block(&catch.body);
                }
                self.block(otherwise);
                self.block(finally);
            }
            Stmt::Scope(block) => self.scoped(|walk| walk.block(block)),
            _ => within_statement(self, statement),
        }
    }

    fn function(&mut self, function: &'p Arc<Function>) {
        for param in &function.params {
            self.all(param.hint.iter().chain(&param.default));
        }
        self.all(&function.returns);
        self.scoped(|walk| {
            function.receiver.iter().for_each(|name| walk.declare(name, Bound::Other, None));
            for param in &function.params {
                walk.pattern(&param.target, Some(Bound::Param), param.hint.as_ref());
            }
            walk.block(&function.body);
        });
    }

    fn label(&mut self, label: &'p Expr) {
        self.expr(label);
    }

    fn expr(&mut self, expr: &'p Expr) {
        self.index.exprs.push(expr);
        match &expr.kind {
            ExprKind::Name(name) => {
                self.index.names.insert(name);
                self.index.reads.insert((expr.span, name), self.scope);
            }
            ExprKind::Comprehension { body, .. } => self.scoped(|walk| walk.block(body)),
            ExprKind::Class(class) => {
                self.index.members.extend(&class.members);
                within_expr(self, expr);
            }
            ExprKind::Assign(target, value) => {
                self.expr(value);
                self.pattern(target, None, None);
            }
            _ => within_expr(self, expr),
        }
    }
}
