//! Knows a library that a bundler has copied in by the function that makes its default export.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::eval::domain::{Args, Lib, Value};
use crate::eval::interp::Eval;
use crate::eval::rooms::Cx;
use crate::source::Span;

/// In bytes, with its comments.
const LONGEST_MAKER: usize = 1000;

static WORDS: LazyLock<BTreeMap<String, Vec<String>>> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../rules/bundled_makers.toml"))
        .expect("embedded rules are tested")
});

pub fn made_library(cx: &mut Cx, callee: &Value, args: &Args, span: Span) -> Option<Eval> {
    let (Value::Func(maker), [defaults]) = (callee, &args.positional[..]) else { return None };
    defaults.value.as_obj()?;
    let text = Some(cx.program().sources.text(maker.code.span));
    let text = text.filter(|it| it.len() <= LONGEST_MAKER)?;
    let (module, _) = WORDS.iter().find(|(_, words)| words.iter().all(|it| text.contains(it)))?;
    if cx.heap().has_input(args.values()) {
        return None;
    }
    // Any function can have those words, so it is run, and only its result is replaced.
    let library = Lib::named(cx.apis_mut().path(&format!("{module}:")), span);
    Some(cx.call_closure(maker, args.clone(), span).map(|_| library.into()))
}
