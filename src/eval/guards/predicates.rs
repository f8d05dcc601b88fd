//! Library functions and string methods that test or measure text.

use std::rc::Rc;

use globset::GlobBuilder;

use super::comparisons::is_character;
use super::{Anchoring, comparisons, membership, unjudged};
use crate::eval::domain::{Alt, Args, Known, Lib, Link, Value};
use crate::eval::interp::Eval;
use crate::eval::natives::{self, Call, Method, select};
use crate::eval::rooms::Cx;
use crate::models::{BuiltinModel, Predicate};
use crate::source::Span;

/// A method of an input that has a row under `text:`.
pub fn modelled_text_method(cx: &mut Cx, text: &Value, method: Method) -> Eval<Option<Value>> {
    let Method { name, args, span } = method;
    if !text.is_tainted() {
        return Ok(None);
    }
    let module = cx.apis_mut().module("text");
    let api = cx.apis_mut().member(module, name);
    // What a library made of an input may be anything, with methods of the same names.
    if cx.apis().models(api).is_empty()
        || text.inputs().iter().any(|input| input.node.derives_by(Link::Opaque))
    {
        return Ok(None);
    }
    let callee = Rc::new(Lib { content: Some(text.clone()), ..Lib::named(api, span) });
    natives::call_library(cx, &callee, args.clone(), span).map(Some)
}

pub fn predicate(cx: &mut Cx, builtin: Predicate, model: &BuiltinModel, call: &Call) -> Eval {
    let span = call.span;
    let text = select(cx, &model.at, call).unwrap_or_else(|| call.args.at(0));
    let (text, other) = (text.content(), select(cx, &model.rest, call));
    let other = other.unwrap_or_default().content();
    let is_not_zero = match builtin {
        Predicate::Count => membership::contains(cx, &text, &other, span)?,
        Predicate::Compare => {
            let same = comparisons::equal(cx, &text, &other, span);
            cx.split(&same, span).negated().into_value()
        }
        Predicate::Assert => return assert(cx, &call.args.at(0), true, span),
        Predicate::AssertEqual => {
            let same = comparisons::equal(cx, &text, &other, span);
            return assert(cx, &same, true, span);
        }
        Predicate::AssertMatch | Predicate::AssertNoMatch => {
            let found = natives::call_method(cx, &call.args.at(1), "test", Args::of([text]), span)?;
            return assert(cx, &found, builtin == Predicate::AssertMatch, span);
        }
        Predicate::Glob => return Ok(glob_test(cx, &text, &other, span)),
        Predicate::Matches => return Ok(pattern_test(cx, &text, model.pattern.as_deref(), span)),
    };
    let split = cx.split(&is_not_zero, span);
    let some = split.yes.map(|when| Alt::new(Value::something(), when));
    let none = split.no.map(|when| Alt::new(Value::Num(0.0), when));
    Ok(Value::either(some.into_iter().chain(none).collect()))
}

/// Goes on only where the test went this way.
fn assert(cx: &mut Cx, test: &Value, way: bool, span: Span) -> Eval {
    let split = cx.split(test, span);
    let passes = if way { split } else { split.negated() };
    cx.branch(
        passes,
        |cx, passed| if passed { Ok(Value::Nil) } else { cx.throw(Value::something()) },
    )
}

fn pattern_test(cx: &mut Cx, text: &Value, source: Option<&str>, span: Span) -> Value {
    let source = source.unwrap_or_default();
    let class = cx.host.patterns.read(source).map(|it| it.singles).filter(|it| !it.is_empty());
    match (class, text) {
        (Some(class), Value::Input(input)) if is_character(input) => {
            let without = |absent| cx.facts_for(text, &Known::without(absent, span));
            Value::test(without(class.complement()), without(class))
        }
        _ => {
            let source = Value::str(source);
            let (yes, no) = natives::pattern_facts(cx, text, &source, Anchoring::Both, span);
            Value::test(yes, no)
        }
    }
}

fn glob_test(cx: &mut Cx, text: &Value, glob: &Value, span: Span) -> Value {
    cx.touch_all(text);
    let stops_at_slash = cx.lang().globs_stop_at_slash;
    let source = glob.as_str().and_then(|glob| {
        let glob = GlobBuilder::new(glob).literal_separator(stops_at_slash).build().ok()?;
        Some(glob.regex().trim_start_matches("(?-u)").to_owned())
    });
    let (yes, no) = match source {
        Some(source) => unjudged::tried(cx, text, &source, Anchoring::AsWritten, span),
        None => unjudged::unjudged_against(cx, text, glob, span),
    };
    Value::test(yes, no)
}
