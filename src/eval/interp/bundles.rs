//! Loads a large bundle. Most of it is other people's code that the server never uses, so a
//! declaration waits until it is read, and other statements get few steps.

use rustc_hash::FxHashSet;

use super::modules::{Late, declared_names};
use super::{Host, Interp, initialisers};
use crate::eval::domain::{Lib, ObjId, Value};
use crate::eval::limits;
use crate::ir::{Entry, Expr, ExprKind, Module, Name, Pattern, Stmt};
use crate::models::Model;
use crate::source::{FileId, Span};

impl<'p, H: Host<'p>> Interp<'p, H> {
    pub(super) fn is_bundle(&self, module: &Module) -> bool {
        self.program.sources[module.file].text.len() > limits::LARGE_FILE
    }

    pub(super) fn run_bundle(&mut self, module: &'p Module) {
        let is_main = self.modules.main == Some(module.file);
        let statements =
            if is_main { Vec::from_iter(&module.body) } else { initialisers::unwrapped(module) };
        let own = if is_main { limits::BUNDLE_OWN_STATEMENTS } else { 0 };
        let own_from = statements.len().saturating_sub(own);
        let sites: Vec<Span> =
            self.watch.calls.keys().filter(|site| site.file == module.file).copied().collect();
        let registers = |span: Span| sites.iter().any(|site| span.holds(*site));
        // In a library, a variable's first assignment is as good as its declaration.
        let assignments = statements.iter().filter(|it| !is_main && matches!(it, Stmt::Expr(_)));
        let assigned: FxHashSet<&Name> = assignments.flat_map(|it| declared_names(it)).collect();
        let mut cut_at = None;
        for (at, &statement) in statements.iter().enumerate() {
            let facts = self.facts.clone();
            match statement {
                Stmt::Declare { target: Pattern::Name(name), value: None, .. }
                    if assigned.contains(name) => {}
                _ if let Some((name, method)) = request_schema(statement) => {
                    self.define(name, Value::str(method))
                }
                Stmt::Declare { target: Pattern::Name(name), value: Some(_), .. }
                    if at < own_from && !self.heap[self.scope].fields.contains_key(name) =>
                {
                    let late = Late::Declaration(self.scope, statement);
                    self.modules.bind_late(self.scope, name, late)
                }
                _ if let Some((name, value)) = initialisers::binding(statement)
                    && is_main
                    && let Some(import) = self.import_in(value) =>
                {
                    self.import_bundled(statement, name, import, value.span)
                }
                Stmt::Expr(expr)
                    if at < own_from && !registers(expr.span) && !is_module_table(statement) =>
                {
                    if is_main || !self.defer(statement) {
                        cut_at = cut_at.or(self.glance_at(statement));
                    }
                }
                _ => drop(self.statement(statement)),
            }
            self.facts = facts;
        }
        self.omissions.partial.extend(cut_at);
    }

    /// Gives the place at which it was cut, if it was. What it was to set can then be anything.
    fn glance_at(&mut self, statement: &Stmt) -> Option<Span> {
        let run = |cx: &mut Self| drop(cx.statement(statement));
        let cut_at = self.within(limits::BUNDLE_STATEMENT_STEPS, run)?;
        if let Some((name, _)) = initialisers::binding(statement) {
            self.define(name, Value::unknown());
        }
        Some(cut_at)
    }

    /// Leaves a statement that gives names their first values until one of them is read.
    fn defer(&mut self, statement: &'p Stmt) -> bool {
        let (scope, names) = (self.scope, declared_names(statement));
        let is_bound = |name: &&Name| {
            self.heap[scope].fields.contains_key(name)
                || self.modules.late.get(&scope).is_some_and(|late| late.contains_key(*name))
        };
        if names.is_empty() || names.iter().any(is_bound) {
            return false;
        }
        for name in names {
            self.modules.bind_late(scope, name, Late::Declaration(scope, statement));
        }
        true
    }

    /// Whether reading a name would run code of a dependency's bundle that has been left to wait.
    /// A search that did so for each name that it meets would run the whole bundle.
    pub(super) fn is_costly_to_read(&self, from: ObjId, name: &Name) -> bool {
        let waiting =
            self.heap.scopes(from).find_map(|scope| self.modules.late.get(&scope)?.get(name));
        let Some(Late::Declaration(_, Stmt::Expr(Expr { kind: ExprKind::Assign(_, value), .. }))) =
            waiting
        else {
            return false;
        };
        matches!(value.kind, ExprKind::Call { .. })
            && self.find_variable_from(from, name).is_none()
            && self.program.dependency_of(value.span.file).is_some()
    }

    /// Whether code is in a bundle that the target only depends on.
    pub(super) fn is_in_foreign_bundle(&self, file: FileId) -> bool {
        self.program.sources[file].text.len() > limits::LARGE_FILE
            && self.program.dependency_of(file).is_some()
    }

    /// Runs a declaration that has waited. In a dependency's bundle one can start a whole
    /// application, so each has few steps of its own, and one that used them up is not run again.
    pub(super) fn declare_late(&mut self, scope: ObjId, file_scope: ObjId, statement: &Stmt) {
        let value = initialisers::binding(statement).map(|(_, value)| value.span);
        let Some(span) = value.filter(|it| self.is_in_foreign_bundle(it.file)) else {
            return self.declare_in_package(scope, file_scope, statement);
        };
        if self.modules.too_costly.contains(&span) {
            for name in declared_names(statement) {
                self.heap.set_field(scope, name.clone(), Value::unknown());
            }
            return;
        }
        self.with_withheld_steps(|cx| {
            let steps = limits::BUNDLE_DECLARATION_STEPS;
            let has_room = cx.budget.steps > steps;
            let cut_at = cx.within(steps, |cx| cx.declare_in_package(scope, file_scope, statement));
            if cut_at.is_some() && has_room {
                cx.modules.too_costly.insert(span);
                cx.omissions.partial.push(span);
            } else {
                cx.budget.exhausted_at = cx.budget.exhausted_at.or(cut_at);
            }
        });
    }

    /// Gives the place at which it was cut, if it was.
    pub(super) fn within(&mut self, steps: u64, run: impl FnOnce(&mut Self)) -> Option<Span> {
        let held_back = self.budget.steps.saturating_sub(steps);
        let exhausted_at = self.budget.exhausted_at.take();
        self.budget.steps -= held_back;
        let outer = std::mem::replace(&mut self.modules.withheld, held_back);
        run(self);
        self.budget.steps += std::mem::replace(&mut self.modules.withheld, outer);
        std::mem::replace(&mut self.budget.exhausted_at, exhausted_at)
    }

    /// A module is loaded only once, so the statement that happens to ask first must not cut it.
    pub(super) fn with_withheld_steps(&mut self, run: impl FnOnce(&mut Self)) {
        let (own, lent) = (self.budget.steps, std::mem::take(&mut self.modules.withheld));
        self.budget.steps += lent;
        run(self);
        self.modules.withheld = self.budget.steps.saturating_sub(own).min(lent);
        self.budget.steps -= self.modules.withheld;
    }

    /// A bundled library's table of exports, known by the names in it, stands for the library.
    pub fn bundled_module(&mut self, exports: ObjId, span: Span) -> Option<Value> {
        let has = |name: &String| self.heap[exports].fields.contains_key(name.as_str());
        let is_module = |it: &&Model| it.api.first().ends_with(':') && !it.shape.is_empty();
        let model = self.models.iter().filter(is_module).find(|it| it.shape.iter().all(has))?;
        Some(Lib::named(self.apis.path(model.api.first()), span).into())
    }
}

/// The SDK's schema of a request, as in `a = b.extend({ method: literal("tools/list") })`. Its
/// method stands for it, since it is built by a bundled library that has no import to match.
fn request_schema(statement: &Stmt) -> Option<(&Name, &str)> {
    const GROUPS: [&str; 4] = ["tools/", "resources/", "prompts/", "completion/"];
    fn only_argument(call: &Expr) -> Option<&ExprKind> {
        let ExprKind::Call { args, .. } = &call.kind else { return None };
        if let [only] = &args[..] { Some(&only.value().kind) } else { None }
    }
    let (name, value) = initialisers::binding(statement)?;
    let ExprKind::Record(entries) = only_argument(value)? else { return None };
    let Entry::Pair(key, field) = entries.first()? else { return None };
    let (ExprKind::Str(key), ExprKind::Str(method)) = (&key.kind, only_argument(field)?) else {
        return None;
    };
    (&**key == "method" && GROUPS.iter().any(|it| method.starts_with(it))).then_some((name, method))
}

/// Webpack keeps every module as a function in one record, and making that runs none of them.
fn is_module_table(statement: &Stmt) -> bool {
    let is_module =
        |it: &Entry| matches!(it, Entry::Pair(_, Expr { kind: ExprKind::Function(_), .. }));
    let Some((_, value)) = initialisers::binding(statement) else { return false };
    matches!(&value.kind, ExprKind::Record(entries) if entries.iter().all(is_module))
}
