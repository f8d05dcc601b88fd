//! Finds the functions in which a bundler wraps each module, so that it runs once, when first
//! needed: `var init_a = once(() => { init_b(); a = …; })`. Their variables are the bundle's.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Entry, Expr, ExprKind, Function, Module, Name, Pattern, Stmt};

/// By the name that runs each. Only those that loading the bundle runs are given.
pub fn of(module: &Module) -> FxHashMap<&Name, &Function> {
    let all: FxHashMap<_, _> = module.body.iter().filter_map(declared_by).collect();
    let mut pending = Vec::from_iter(module.body.iter().filter_map(called_by));
    let mut run = FxHashSet::default();
    while let Some(name) = pending.pop() {
        if let Some(function) = all.get(name).filter(|_| run.insert(name)) {
            pending.extend(function.body.iter().filter_map(called_by));
        }
    }
    all.into_iter().filter(|(name, _)| run.contains(name)).collect()
}

/// The function of a statement that only calls one, with no arguments.
pub fn called_by(statement: &Stmt) -> Option<&Name> {
    match statement {
        Stmt::Expr(Expr { kind: ExprKind::Call { callee, args, .. }, .. })
            if let (ExprKind::Name(name), []) = (&callee.kind, &args[..]) =>
        {
            Some(name)
        }
        _ => None,
    }
}

fn declared_by(statement: &Stmt) -> Option<(&Name, &Function)> {
    let Stmt::Declare { target: Pattern::Name(name), value: Some(value), .. } = statement else {
        return None;
    };
    let ExprKind::Call { args, .. } = &value.kind else { return None };
    let [only] = &args[..] else { return None };
    let code = match &only.value().kind {
        ExprKind::Record(entries) if let [Entry::Pair(_, code)] = &entries[..] => &code.kind,
        code => code,
    };
    let ExprKind::Function(function) = code else { return None };
    let is_local = |it: &Stmt| matches!(it, Stmt::Declare { .. } | Stmt::Return(..));
    (function.params.is_empty() && !function.body.iter().any(is_local)).then_some((name, function))
}
