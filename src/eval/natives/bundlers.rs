//! Knows a bundler's helpers by their form, once a minifier has taken their names.

use super::library;
use crate::eval::domain::{Args, Lib, Value};
use crate::eval::interp::Eval;
use crate::eval::rooms::Cx;
use crate::source::Span;

const LONGEST_HELPER: usize = 200;

/// `export(target, { name: () => value, … })`, which defines a getter for each.
pub fn export_getters(cx: &mut Cx, callee: &Value, args: &Args, span: Span) -> Option<Eval> {
    let (Value::Func(helper), [_, getters]) = (callee, &args.positional[..]) else { return None };
    let getters = getters.value.as_obj().filter(|_| helper.code.params.len() == 2)?;
    let text = Some(cx.program().sources.text(helper.code.span))
        .filter(|it| it.len() <= LONGEST_HELPER)?;
    let is_getter = |it: &Value| matches!(it, Value::Func(getter) if getter.code.params.is_empty());
    let is_it = ["for", " in ", "enumerable:", "get:"].iter().all(|word| text.contains(word))
        && cx.heap()[getters].fields.values().all(is_getter);
    is_it.then(|| {
        let api = cx.apis_mut().path("tslib:__export");
        library::call_library(cx, &Lib::named(api, span).into(), args.clone(), span)
    })
}
