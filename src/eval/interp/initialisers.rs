//! Finds the functions in which a bundler wraps each module, so that it runs once, when first
//! needed: `var init_a = once(() => { init_b(); a = …; })`. Their variables are the bundle's.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Entry, Expr, ExprKind, Function, Module, Name, Pattern, Stmt};

/// The bundle's statements, with those of each wrapped module in the place of its wrapper.
pub fn unwrapped(module: &Module) -> Vec<&Stmt> {
    let wrapped = run_on_loading(module);
    let statements = module.body.iter().flat_map(|statement| match declared_by(statement) {
        Some((name, function)) if wrapped.contains_key(name) => &function.body[..],
        _ => std::slice::from_ref(statement),
    });
    statements.filter(|it| called_by(it).is_none_or(|name| !wrapped.contains_key(name))).collect()
}

/// By the name that runs each.
fn run_on_loading(module: &Module) -> FxHashMap<&Name, &Function> {
    let all: FxHashMap<_, _> = module.body.iter().filter_map(declared_by).collect();
    let mut pending = Vec::from_iter(module.body.iter().filter_map(called_by));
    let mut run = FxHashSet::default();
    while let Some(name) = pending.pop() {
        if let Some(function) = all.get(name).filter(|_| run.insert(name)) {
            pending.extend(function.body.iter().filter_map(called_by));
        }
    }
    // One such function alone is more likely a program's own, with variables of its own.
    all.into_iter().filter(|(name, _)| run.len() > 1 && run.contains(name)).collect()
}

/// The function of a statement that only calls one, with no arguments.
fn called_by(statement: &Stmt) -> Option<&Name> {
    match statement {
        Stmt::Expr(Expr { kind: ExprKind::Call { callee, args, .. }, .. })
            if let (ExprKind::Name(name), []) = (&callee.kind, &args[..]) =>
        {
            Some(name)
        }
        _ => None,
    }
}

/// The one name that a statement declares or assigns, and its value.
pub fn binding(statement: &Stmt) -> Option<(&Name, &Expr)> {
    let (target, value) = match statement {
        Stmt::Declare { target, value: Some(value), .. } => (target, value),
        Stmt::Expr(Expr { kind: ExprKind::Assign(target, value), .. }) => (&**target, &**value),
        _ => return None,
    };
    if let Pattern::Name(name) = target { Some((name, value)) } else { None }
}

/// The function that a statement wraps, and the name that it gives the wrapper.
fn declared_by(statement: &Stmt) -> Option<(&Name, &Function)> {
    let (name, value) = binding(statement)?;
    let ExprKind::Call { args, .. } = &value.kind else { return None };
    let [only] = &args[..] else { return None };
    let code = match &only.value().kind {
        ExprKind::Record(entries) if let [Entry::Pair(_, code)] = &entries[..] => &code.kind,
        code => code,
    };
    let ExprKind::Function(function) = code else { return None };
    let returns = function.body.iter().any(|it| matches!(it, Stmt::Return(..)));
    (function.params.is_empty() && !returns).then_some((name, function))
}
