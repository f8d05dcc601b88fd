//! The library functions that make text, or make something of text.

use heck::{ToKebabCase, ToLowerCamelCase, ToSnakeCase};

use super::{
    Call, clearing, collections, formats, held, pieces, regexes, strings, unmodelled, writers,
};
use crate::eval::domain::{Alt, Args, Known, PathFacts, Traits, Value};
use crate::eval::interp::Eval;
use crate::eval::rooms::Cx;
use crate::lang::Failure;
use crate::models::{Clears, Form, TextOp};
use crate::source::Span;

pub fn text_builtin(
    cx: &mut Cx,
    builtin: TextOp,
    form: Option<Form>,
    call: &Call,
    args: &Args,
) -> Eval {
    let (first, span) = (args.at(0), call.span);
    let numeric = cx.facts_for(&first, &Known::with(Traits::CONSTANT, span));
    Ok(match builtin {
        TextOp::String => strings::build_text(cx, vec![first], span),
        // What follows the digits is ignored, so a test of the number says nothing of it.
        TextOp::LeadingNumber if first.is_tainted() => {
            let digits = pieces::piece(cx, &first, "digits");
            cx.number_from(&[digits], span)
        }
        TextOp::Number | TextOp::LeadingNumber | TextOp::Truth => {
            let number = first.map(|value| match value {
                Value::Str(text) if builtin == TextOp::Truth => {
                    Value::Bool(["1", "t", "true"].contains(&&*text.to_lowercase()))
                }
                Value::Str(text) if let Ok(number) = text.trim().parse() => Value::Num(number),
                _ if value.is_constant() => value.clone(),
                _ => cx.number_from(std::slice::from_ref(value), span),
            });
            match cx.lang().on_bad_text {
                Failure::Value => number,
                Failure::Throws => {
                    cx.assume(&numeric);
                    number
                }
                Failure::ErrorResult => {
                    let error = vec![Alt::new(Value::Nil, numeric), Value::something().into()];
                    Value::tuple([number, Value::either(error)])
                }
            }
        }
        TextOp::Arithmetic if args.positional.len() == 1 && first.is_constant() => first,
        TextOp::Arithmetic if cx.name_of(call.callee) == "sum" && cx.is_list(&args.at(1)) => {
            let (start, rest) = (cx.elements(&args.at(1)), collections::chained(cx, &first));
            cx.list([start, rest].concat())
        }
        // The least or greatest of some strings is one of them.
        TextOp::Arithmetic if compares_text(cx, call, args) => {
            let given =
                if args.get(1).is_some() { cx.list(args.positional.clone()) } else { first };
            cx.any_element(&given)
        }
        TextOp::Arithmetic => cx.number_from(&args.values().cloned().collect::<Vec<_>>(), span),
        TextOp::Boolean => cx.split(&first, span).into_value(),
        TextOp::IsNumber => Value::test(numeric, PathFacts::default()),
        TextOp::IsNotNumber => Value::test(PathFacts::default(), numeric),
        TextOp::Printf => formats::printf(cx, &first, &args.skip(1), span),
        TextOp::Concat => {
            let parts = args.positional.iter().map(|part| part.value.clone());
            strings::build_text(cx, parts.collect(), span)
        }
        TextOp::PrintTo if first.as_lib().is_some_and(|it| !cx.apis().is_known(it.api)) => {
            held::fill_arguments(cx, args, "fmt.Fprint", true, span);
            Value::unknown()
        }
        TextOp::PrintTo => {
            let text = match cx.name_of(call.callee) {
                "Fprintf" => formats::printf(cx, &args.at(1), &args.skip(2), span),
                _ => strings::build_text(cx, args.skip(1).values().cloned().collect(), span),
            };
            if !writers::write_to(cx, &first, &text, span) {
                writers::buffered(cx, first, Some(text), span);
            }
            Value::unknown()
        }
        TextOp::Buffer => {
            let buffer = call.callee.receiver.clone().map_or(Value::Nil, Value::Lib);
            writers::buffered(cx, buffer, args.get(0).cloned(), span)
        }
        TextOp::ChangeCase => match (first.as_str(), form) {
            (Some(text), Some(Form::Snake)) => Value::str(&text.to_snake_case()),
            (Some(text), Some(Form::Kebab)) => Value::str(&text.to_kebab_case()),
            (Some(text), Some(Form::Camel)) => Value::str(&text.to_lower_camel_case()),
            _ => unmodelled::call_unmodelled(cx, call)?,
        },
        TextOp::Dedent => dedent(cx, args, span),
        TextOp::Serialize => formats::serialized(cx, &first, span),
        TextOp::Parse => formats::parsed_as(cx, &first, form, span),
        TextOp::Decode => {
            let data = formats::parsed_as(cx, &first, form, span);
            if let Some(target) = args.positional.last().filter(|_| args.positional.len() > 1) {
                cx.fill(&target.value, &data, span);
            }
            cx.store_through_arguments(data);
            Value::unknown()
        }
        TextOp::ShellJoin => {
            let quoted = cx.elements(&first);
            let quoted = cx.list(quoted);
            let quoted = clearing::cleared(cx, &quoted, Clears::Shell, span);
            strings::joined(cx, &quoted, &Value::str(" "), span)
        }
        TextOp::Regex => {
            let flags = args.keyword("flags").cloned().unwrap_or_else(|| args.at(1));
            regexes::regex(cx, first, flags, span)
        }
        TextOp::RegexMethod => {
            let name = cx.name_of(call.callee).to_owned();
            match call.callee.receiver.clone().filter(|it| cx.apis().is_result(it.api)) {
                Some(regex) => regexes::regex_method(cx, &Value::Lib(regex), &name, args, span)?,
                None => {
                    let regex = regexes::regex(cx, first, Value::Nil, span);
                    regexes::regex_method(cx, &regex, &name, &args.skip(1), span)?
                }
            }
        }
        TextOp::Replacer => {
            let given = call.callee.receiver.iter().flat_map(|replacer| replacer.args.values());
            let pairs: Vec<Value> = given.cloned().collect();
            let mut pairs: Vec<&[Value]> = pairs.chunks_exact(2).collect();
            // All pairs apply at once, which is as if the backslash went first.
            pairs.sort_by_key(|pair| pair[0].as_str() != Some("\\"));
            pairs.into_iter().try_fold(first, |text, pair| {
                regexes::replaced(cx, &text, &pair[0], &pair[1], true, span)
            })?
        }
    })
}

/// A function or a template tag that only tidies white space.
fn dedent(cx: &mut Cx, args: &Args, span: Span) -> Value {
    let first = args.at(0);
    let pieces = if cx.is_list(&first) {
        cx.elements(&first).into_iter().map(|piece| piece.value).collect()
    } else {
        vec![first]
    };
    let parts =
        pieces.into_iter().enumerate().flat_map(|(at, piece)| [piece, args.at(at + 1)]).collect();
    match strings::build_text(cx, parts, span) {
        Value::Str(text) => {
            strings::build_text(cx, vec![Value::str(&formats::dedented(&text))], span)
        }
        other => other,
    }
}

fn compares_text(cx: &Cx, call: &Call, args: &Args) -> bool {
    cx.lang().orders_text
        && matches!(cx.name_of(call.callee), "min" | "max")
        && cx.heap().inputs_in(args.values()).iter().any(|it| it.known.has(Traits::STRING))
}
