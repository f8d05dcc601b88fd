//! Runs a module that a bundler wrapped in a function as any other module: once, and on no one path.
//!
//! The bundler's own helper keeps a flag for that. A request's writes are undone and a branch's are
//! joined, so by that flag the module would run again and again.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::once_helper::is_once_helper;
use super::{Eval, Host, Interp, Phase};
use crate::eval::domain::{Args, Closure, ObjId, Value};
use crate::ir::{Expr, ExprKind, Function, Name};
use crate::source::Span;

/// A helper is one short expression.
const LONGEST_HELPER: u32 = 320;

#[derive(Default)]
pub struct Wrappers {
    /// By a function's code.
    is_helper: FxHashMap<Span, bool>,
    /// By the scope in which a helper keeps its module.
    loaded: FxHashMap<ObjId, Wrapped>,
    running: Vec<ObjId>,
}

impl Wrappers {
    pub(super) fn has_loaded(&self) -> bool {
        !self.loaded.is_empty()
    }
}

#[derive(Default)]
struct Wrapped {
    /// What its helper returned.
    value: Value,
    /// The scope of its variables, and the values that it gave them. `None` while it runs.
    variables: Option<(ObjId, Variables)>,
    imports: Vec<ObjId>,
}

/// How a bundler wrote the import of a wrapped module.
pub(super) enum Import {
    /// `load()` or webpack's `load(7)`, which may be of the server's own code.
    Plain,
    /// `adapt(load(), 1)`: CommonJS is imported by code that is not, so it is a library.
    /// The adapter has a third parameter, which it uses as a variable.
    Adapted,
}

type Variables = Rc<[(Name, Value)]>;

impl Wrapped {
    fn may_set_variables(&self) -> bool {
        !self.imports.is_empty() || self.variables.as_ref().is_none_or(|it| !it.1.is_empty())
    }
}

impl<'p, H: Host<'p>> Interp<'p, H> {
    /// `None` unless the function is such a helper.
    pub(super) fn load_wrapped(&mut self, helper: &Rc<Closure>, span: Span) -> Option<Eval> {
        let key = helper.scope;
        // One that a request made is the program's own way to do something once.
        if self.phase == Phase::Tracing && key >= self.reads.0 || !self.is_helper(helper) {
            return None;
        }
        let wrappers = &mut self.modules.wrappers;
        if let Some(importer) = wrappers.running.last().and_then(|it| wrappers.loaded.get_mut(it)) {
            importer.imports.push(key);
        }
        // In a cycle of imports, the helper's own flag serves.
        if wrappers.running.contains(&key) {
            return None;
        }
        if let Some(value) = wrappers.loaded.get(&key).map(|it| it.value.clone()) {
            self.restore_variables(key);
            return Some(Ok(value));
        }
        let scope = self.wrapped_function(key).filter(|it| self.is_shared(it))?.scope;
        Some(Ok(self.aside(|cx| cx.run_wrapped(helper, scope, span))))
    }

    pub(super) fn import_in(&mut self, value: &Expr) -> Option<Import> {
        let ExprKind::Call { callee, args, is_new: false } = &value.kind else { return None };
        let function = |cx: &mut Self| match matches!(callee.kind, ExprKind::Name(_))
            .then(|| cx.eval(callee))
        {
            Some(Ok(Value::Func(function))) => Some(function),
            _ => None,
        };
        match &args[..] {
            [] => function(self).filter(|it| self.is_helper(it)).and(Some(Import::Plain)),
            [id] if matches!(id.value().kind, ExprKind::Number(_)) => {
                function(self).and(Some(Import::Plain))
            }
            [module] | [module, _] if self.import_in(module.value()).is_some() => {
                function(self).filter(|it| it.code.params.len() == 3).and(Some(Import::Adapted))
            }
            _ => None,
        }
    }

    fn is_helper(&mut self, helper: &Closure) -> bool {
        let Function { span, params, name, .. } = &*helper.code;
        if span.end - span.start > LONGEST_HELPER
            || !params.is_empty()
            || self.heap.is_module(helper.scope)
        {
            return false;
        }
        *self.modules.wrappers.is_helper.entry(*span).or_insert_with(|| {
            let given = &self.heap.unnoticed(helper.scope).fields;
            let is_given = |word: &str| name.as_deref() == Some(word) || given.contains_key(word);
            is_once_helper(&helper.code, &is_given)
        })
    }

    /// The helper's first argument is the function, or a record of it under the name of its file.
    fn wrapped_function(&self, scope: ObjId) -> Option<Closure> {
        let mut given = self.heap[scope].fields.values().find(|it| !it.is_unknown())?;
        if let Value::Obj(record) = given {
            given = self.heap[*record].fields.values().next()?;
        }
        if let Value::Func(function) = given { Some(Closure::clone(function)) } else { None }
    }

    /// `scope` has the variables that the module sets.
    fn run_wrapped(&mut self, helper: &Rc<Closure>, scope: ObjId, span: Span) -> Value {
        let (key, before) = (helper.scope, self.heap.shared(scope));
        let unset = self.heap.shared(key);
        self.modules.wrappers.loaded.insert(key, Wrapped::default());
        self.modules.wrappers.running.push(key);
        let value = self.nested(span, |cx| cx.enter_closure(helper, &Args::default(), span));
        let value = value.unwrap_or_else(|_| Value::unknown());
        self.modules.wrappers.running.pop();
        if self.budget.steps == 0 {
            // It was cut short, and its next importer may have more steps.
            self.modules.wrappers.loaded.remove(&key);
            self.heap.edit(key).fields = unset.fields.clone();
            return value;
        }
        let is_new = |(at, name, value): &(usize, &Name, &Value)| {
            !name.starts_with('%')
                && !before.fields.get_near(name, *at).is_some_and(|it| it.same(value))
        };
        let written = self.heap[scope].fields.apart_from(&before.fields).filter(is_new);
        let written: Vec<_> =
            written.map(|(_, name, value)| (name.clone(), value.clone())).collect();
        self.charge(written.len() / 8);
        let loaded = &mut self.modules.wrappers.loaded;
        let mut imports = loaded.remove(&key).unwrap_or_default().imports;
        imports.retain(|it| loaded.get(it).is_some_and(Wrapped::may_set_variables));
        loaded.insert(
            key,
            Wrapped { value: value.clone(), variables: Some((scope, written.into())), imports },
        );
        value
    }

    /// Gives the variables of a module and its imports their first values, on a path that lacks them.
    fn restore_variables(&mut self, first: ObjId) {
        let (mut pending, mut seen) = (vec![first], FxHashSet::default());
        while let Some(key) = pending.pop() {
            let wrapped = self.modules.wrappers.loaded.get(&key).filter(|_| seen.insert(key));
            let Some(Wrapped { variables: Some((scope, variables)), imports, .. }) = wrapped else {
                continue;
            };
            let (scope, variables) = (*scope, variables.clone());
            let lacks = |name: &Name| {
                self.heap.field(scope, name).is_none_or(|it| it.alternatives().any(Value::is_nil))
            };
            // A path has all of them or none, and with them those of the imports.
            let sample = variables.iter().find(|it| !it.1.alternatives().any(Value::is_nil));
            if sample.is_some_and(|it| !lacks(&it.0)) {
                continue;
            }
            pending.extend(imports);
            self.charge(1 + variables.len() / 8);
            for (name, value) in &*variables {
                // Code that has run since may have given it another value, on this path or some.
                let now = self.heap.field(scope, name).unwrap_or_default();
                let filled = now.map(|it| if it.is_nil() { value } else { it }.clone());
                self.heap.set_field(scope, name.clone(), filled);
            }
        }
    }
}
