//! What a function's code names and stores into, as far as its syntax shows.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::in_scope::InScope;
use crate::ir::walk::{Visitor, within_expr, within_parameters, within_statement};
use crate::ir::{Binding, Expr, ExprKind, Function, Name, Pattern, Stmt};
use crate::source::Span;

/// What a function's code names, nested functions included.
#[derive(Default)]
pub(super) struct Mentions {
    /// Each variable from outside it, with the members that are read from it. `None` is a use of the whole.
    pub variables: FxHashMap<Name, FxHashSet<Option<Name>>>,
    pub members: FxHashSet<Name>,
    pub imports: Vec<(Name, Span)>,
    pub computes_members: bool,
    /// It has `this` or `super`, or text that it runs may have.
    pub uses_receiver: bool,
    /// The names that it declares, its parameters aside.
    pub locals: FxHashSet<Name>,
    /// What it stores into: a variable, and the member of it if that is what changes.
    pub stores: FxHashSet<(Name, Option<Name>, Stored)>,
    /// It stores into a parameter as a whole, as a push or a store under a computed key does.
    pub changes_operands: bool,
    in_scope: InScope,
}

/// What a store puts in its place, as far as its syntax shows.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Stored {
    /// A flag, a count or nothing, which carries no input.
    Scalar,
    Anything,
}

impl Stored {
    fn of(target: &Pattern, value: &Expr) -> Self {
        let is_scalar = match (&value.kind, target) {
            (ExprKind::Nil | ExprKind::Bool(_) | ExprKind::Number(_), _) => true,
            (ExprKind::Binary(_, operands), Pattern::Name(own))
                if let [read, step] = &operands[..] =>
            {
                matches!((&read.kind, &step.kind), (ExprKind::Name(it), ExprKind::Number(_)) if it == own)
            }
            _ => false,
        };
        if is_scalar { Self::Scalar } else { Self::Anything }
    }
}

/// Methods that change the collection that they are called on.
const MUTATORS: [&str; 14] = [
    "push",
    "append",
    "add",
    "set",
    "extend",
    "update",
    "unshift",
    "insert",
    "splice",
    "put",
    "setdefault",
    "pop",
    "shift",
    "%send",
];

impl Mentions {
    pub(super) fn names(&self, variable: &str) -> bool {
        self.variables.contains_key(variable)
    }

    fn note_read(&mut self, name: &Name, member: Option<&Name>) {
        if !self.in_scope.has(name) {
            self.variables.entry(name.clone()).or_default().insert(member.cloned());
        }
    }

    fn note_store(&mut self, place: &Expr, member: Option<&Name>, stored: Stored) {
        match &place.kind {
            ExprKind::Name(name) => _ = self.stores.insert((name.clone(), member.cloned(), stored)),
            ExprKind::Member(owner, name) => self.note_store(owner, Some(name), stored),
            ExprKind::Index(owner, _) => self.note_store(owner, None, Stored::Anything),
            ExprKind::Unary(_, owner) => self.note_store(owner, None, stored),
            _ => {}
        }
    }

    /// With no `stored`, the target is being declared.
    fn note_target(&mut self, target: &Pattern, stored: Option<Stored>) {
        let of_part = stored.and(Some(Stored::Anything));
        match (target, stored) {
            (Pattern::Name(name), None) => drop(self.locals.insert(name.clone())),
            (Pattern::Name(name), Some(stored)) => {
                _ = self.stores.insert((name.clone(), Some(Name::default()), stored))
            }
            (Pattern::Place(place), _) => {
                self.note_store(place, None, stored.unwrap_or(Stored::Anything))
            }
            (Pattern::Sequence { items, rest }, _) => {
                items.iter().chain(rest.as_deref()).for_each(|it| self.note_target(it, of_part))
            }
            (Pattern::Record { fields, rest }, _) => {
                let parts = fields.iter().map(|it| &it.1).chain(rest.as_deref());
                parts.for_each(|it| self.note_target(it, of_part))
            }
            (Pattern::Default(inner, _), _) => self.note_target(inner, of_part),
            (Pattern::Ignore, _) => {}
        }
    }

    fn note_key(&mut self, key: &Expr) {
        if let ExprKind::Str(name) = &key.kind {
            self.members.insert(name.clone());
        }
    }

    fn note_keys(&mut self, pattern: &Pattern) {
        if let Pattern::Record { fields, .. } = pattern {
            for (key, inner) in fields {
                self.note_key(key);
                self.note_keys(inner);
            }
        }
    }
}

impl Visitor<'_> for Mentions {
    fn function(&mut self, function: &Arc<Function>) {
        function.params.iter().for_each(|param| self.note_keys(&param.target));
        // A default may name the outer variable that its parameter then hides.
        within_parameters(self, function);
        let outer = self.in_scope.mark();
        function.params.iter().for_each(|param| self.in_scope.add(&param.target));
        self.block(&function.body);
        self.in_scope.truncate(outer);
    }

    fn block(&mut self, block: &[Stmt]) {
        let outer = self.in_scope.mark();
        for statement in block {
            self.statement(statement);
            if let Stmt::Declare { target, .. } = statement {
                self.in_scope.add(target);
            }
        }
        self.in_scope.truncate(outer);
    }

    fn statement(&mut self, statement: &Stmt) {
        if let Stmt::Import(import) = statement {
            self.imports.push((import.specifier.clone(), import.span));
            self.members.extend(import.binds.iter().filter_map(|binding| match binding {
                Binding::Member { member, .. } => Some(member.clone()),
                _ => None,
            }));
        }
        if let Stmt::Declare { target, .. } | Stmt::ForEach { target, .. } = statement {
            self.note_keys(target);
            self.note_target(target, None);
        }
        within_statement(self, statement);
    }

    fn expr(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Name(name) => {
                self.computes_members |= matches!(&**name, "getattr" | "Reflect" | "globals");
                self.note_read(name, None);
                self.uses_receiver |= matches!(&**name, "this" | "eval");
            }
            ExprKind::Member(owner, member) => {
                self.members.insert(member.clone());
                if let ExprKind::Name(name) = &owner.kind {
                    self.note_read(name, Some(member));
                    self.uses_receiver |= &**name == "this";
                    return;
                }
            }
            ExprKind::Super => self.uses_receiver = true,
            ExprKind::Index(_, key) => self.note_key(key),
            ExprKind::Call { callee, .. } => match &callee.kind {
                ExprKind::Index(_, key) => {
                    self.computes_members |=
                        !matches!(key.kind, ExprKind::Str(_) | ExprKind::Number(_))
                }
                ExprKind::Member(owner, method) if MUTATORS.contains(&&**method) => {
                    self.note_store(owner, None, Stored::Anything)
                }
                _ => {}
            },
            ExprKind::Assign(target, value) => {
                self.note_target(target, Some(Stored::of(target, value)))
            }
            _ => {}
        }
        within_expr(self, expr);
    }
}

pub(super) fn names_in(block: &[Stmt]) -> Vec<Name> {
    let mut mentions = Mentions::default();
    mentions.block(block);
    mentions.variables.into_keys().collect()
}

#[derive(Default)]
pub struct MentionCache(FxHashMap<*const Function, Rc<Mentions>>);

impl MentionCache {
    pub(super) fn of(&mut self, code: &Arc<Function>) -> Rc<Mentions> {
        let scan = || {
            let mut mentions = Mentions::default();
            mentions.function(code);
            let parameters = code.params.iter().filter_map(|it| match &it.target {
                Pattern::Name(name) => Some(name),
                _ => None,
            });
            let is_parameter = |name: &Name| parameters.clone().any(|own| own == name);
            mentions.variables.retain(|name, _| !is_parameter(name));
            let mut stores = mentions.stores.iter();
            mentions.changes_operands =
                stores.any(|(name, member, _)| is_parameter(name) && member.is_none());
            let locals = &mentions.locals;
            mentions.stores.retain(|(name, ..)| !locals.contains(name));
            mentions.locals.extend(parameters.chain(&code.receiver).cloned());
            Rc::new(mentions)
        };
        self.0.entry(Arc::as_ptr(code)).or_insert_with(scan).clone()
    }
}
