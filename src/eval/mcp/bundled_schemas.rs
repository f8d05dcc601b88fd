//! Turns the schemas that a bundled copy of a library makes into the terms that its import would give.
//!
//! Its own code takes thousands of steps for each schema, and leaves objects whose constraints nothing reads.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::eval::domain::{Args, Lib, Value};
use crate::eval::interp::Eval;
use crate::eval::natives::{self, Call};
use crate::eval::rooms::Cx;
use crate::source::Span;

/// The member of the module under which the classes are found.
const CLASSES: &str = "Bundled";
/// A function with more bytes than this is not one of the library's.
const LONGEST_FUNCTION: usize = 8 << 10;

/// `rules/bundled_schemas.toml` says what each field means.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Library {
    module: String,
    maker_word: String,
    name_field: String,
    method: String,
    prefixes: Vec<String>,
    others: Vec<String>,
    functions: BTreeMap<String, Vec<String>>,
    builders: BTreeMap<String, Vec<String>>,
}

static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../rules/bundled_schemas.toml"))
        .expect("embedded rules are tested")
});

/// The result of a call of the program's own function or class, if that is one of the library's.
pub fn call_bundled(cx: &mut Cx, callee: &Value, args: &Args, span: Span) -> Option<Eval> {
    match (callee, args.get(0)?) {
        (Value::Func(maker), Value::Str(name)) if matches!(args.get(1), Some(Value::Func(_))) => {
            let class = class_named(name)
                .filter(|_| has_words(cx, maker.code.span, [&LIBRARY.maker_word]))?;
            let api = cx.apis_mut().path(&format!("{}:{CLASSES}.{class}", LIBRARY.module));
            Some(Ok(Lib { truthy: true, ..Lib::named(api, span) }.into()))
        }
        (Value::Func(function), Value::Lib(schema))
            if schema.state.is_some() && cx.module_of(schema) == LIBRARY.module =>
        {
            let (name, _) =
                LIBRARY.functions.iter().find(|it| has_words(cx, function.code.span, it.1))?;
            Some(build(cx, name, args.clone(), span))
        }
        (Value::Obj(class), definition @ Value::Obj(id)) => {
            let name = cx.heap().unnoticed(*id).fields.get(&LIBRARY.name_field)?.clone();
            let name = class_named(name.as_str()?)?;
            let is_schema = cx.heap()[*class].fields.contains_key(&LIBRARY.method);
            is_schema.then(|| term_of(cx, name, definition, span))
        }
        _ => None,
    }
}

/// `new` of a class that [`call_bundled`] gave.
pub fn construct(cx: &mut Cx, call: &Call) -> Eval {
    let class = cx.name_of(call.callee).to_owned();
    term_of(cx, &class, &call.args.at(0), call.span)
}

fn class_named(name: &str) -> Option<&str> {
    let class = LIBRARY.prefixes.iter().find_map(|it| name.strip_prefix(it))?;
    let is_name = !class.is_empty() && class.bytes().all(|it| it.is_ascii_alphanumeric());
    (is_name && !LIBRARY.others.iter().any(|it| it == class)).then_some(class)
}

fn has_words<'w>(cx: &Cx, code: Span, words: impl IntoIterator<Item = &'w String>) -> bool {
    let text = cx.program().sources.text(code);
    text.len() <= LONGEST_FUNCTION && words.into_iter().all(|word| text.contains(word))
}

fn term_of(cx: &mut Cx, class: &str, definition: &Value, span: Span) -> Eval {
    let row = LIBRARY.builders.get(class).and_then(|it| it.split_first());
    let (builder, fields) = row.map_or(("unknown", &[][..]), |it| (&**it.0, it.1));
    let mut arguments = Vec::new();
    for names in fields {
        let mut values = names.split('|').filter_map(|name| cx.member(definition, name, span).ok());
        arguments.push(match values.find(|it| !it.is_nil()).unwrap_or_default() {
            // It is put off so that schemas can refer to each other.
            Value::Func(thunk) if thunk.code.params.is_empty() => {
                cx.call_closure(&thunk, Args::default(), span)?
            }
            value => value,
        });
    }
    let term = build(cx, builder, Args::of(arguments), span)?;
    match cx.field(definition, "description") {
        text if text.is_text() => {
            natives::call_method(cx, &term, "describe", Args::of([text]), span)
        }
        _ => Ok(term),
    }
}

fn build(cx: &mut Cx, builder: &str, args: Args, span: Span) -> Eval {
    let api = cx.apis_mut().path(&format!("{}:{builder}", LIBRARY.module));
    let term = natives::call_library(cx, &Lib::named(api, span).into(), args, span)?;
    Ok(term.as_lib().map_or(term.clone(), |it| Lib { truthy: true, ..Lib::clone(it) }.into()))
}
