//! Knows a bundler's helpers by their form, once a minifier has taken their names.

use super::library;
use crate::eval::domain::{Args, Lib, Value};
use crate::eval::interp::Eval;
use crate::eval::rooms::Cx;
use crate::ir::{Arg, Entry, Expr, ExprKind, Stmt};
use crate::source::Span;

/// `export(target, { name: () => value, … })`, which defines a getter for each.
pub fn export_getters(cx: &mut Cx, callee: &Value, args: &Args, span: Span) -> Option<Eval> {
    let (Value::Func(helper), [_, getters]) = (callee, &args.positional[..]) else { return None };
    let getters = getters.value.as_obj().filter(|_| helper.code.params.len() == 2)?;
    let is_getter = |it: &Value| matches!(it, Value::Func(getter) if getter.code.params.is_empty());
    let is_it =
        defines_each_getter(&helper.code.body) && cx.heap()[getters].fields.values().all(is_getter);
    is_it.then(|| {
        let api = cx.apis_mut().path("tslib:__export");
        library::call_library(cx, &Lib::named(api, span).into(), args.clone(), span)
    })
}

/// `for (name in all) define(target, name, { get: all[name], enumerable: true })`, and nothing else.
fn defines_each_getter(block: &[Stmt]) -> bool {
    let mut statements = block.iter().filter(|it| !matches!(it, Stmt::Declare { value: None, .. }));
    let (Some(Stmt::ForEach { body, .. }), None) = (statements.next(), statements.next()) else {
        return false;
    };
    let [Stmt::Expr(Expr { kind: ExprKind::Call { args, .. }, .. })] = &body[..] else {
        return false;
    };
    let [_, _, Arg::Plain(Expr { kind: ExprKind::Record(descriptor), .. })] = &args[..] else {
        return false;
    };
    descriptor.iter().any(|entry| {
        matches!(entry, Entry::Pair(Expr { kind: ExprKind::Str(key), .. }, _) if **key == *"get")
    })
}
