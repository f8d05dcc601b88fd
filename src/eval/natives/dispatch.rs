//! Routes each builtin of the library models to its implementation.

use super::{
    Call, clients, collections, containers, disguises, formats, functions, held, indirect, library,
    methods, paths, regexes, rendering, select, settings, strings, urls, writers,
};
use crate::eval::domain::{Alt, Args, Known, PathFacts, Traits, Value};
use crate::eval::interp::Eval;
use crate::eval::rooms::Cx;
use crate::eval::{guards, mcp, sinks};
use crate::lang::Failure;
use crate::models::{Builtin, BuiltinModel, Clears, Facility, Form, Protocol, TextOp, UrlOp};
use crate::source::Span;

/// The argument that a row names in `at` goes before the others.
pub fn builtin(cx: &mut Cx, model: &BuiltinModel, call: &Call) -> Eval {
    let absent = || {
        if model.kind == Builtin::Protocol(Protocol::Run) { Value::Nil } else { Value::unknown() }
    };
    let subject = model.at.as_ref().map(|at| select(cx, at, call).unwrap_or_else(absent));
    let args =
        &subject.map_or_else(|| call.args.clone(), |subject| call.args.clone().prepended(subject));
    let span = call.span;
    match model.kind {
        Builtin::Collection(op) if model.form == Some(Form::Reordered) => {
            let list = collections::collection_builtin(cx, op, args, span)?;
            Ok(methods::data_method(cx, &list, "sort", &Args::default(), span)?.unwrap_or(list))
        }
        Builtin::Url(op) => {
            if op == UrlOp::Consume && args.get(1).is_some() {
                held::hold(cx, call);
            }
            Ok(urls::url_builtin(cx, op, call, args))
        }
        Builtin::Disguise(op) => disguises::disguise_builtin(cx, op, model, call),
        Builtin::Function(op) => functions::function_builtin(cx, op, call, args),
        Builtin::Indirection(op) => indirect::indirect_builtin(cx, op, model, call, args),
        Builtin::Collection(op) => collections::collection_builtin(cx, op, args, span),
        Builtin::Text(op) => text_builtin(cx, op, call, args),
        Builtin::Path(op) => paths::path_builtin(cx, op, args, span),
        Builtin::Predicate(op) => guards::predicate(cx, op, model, call),
        Builtin::Injection(op) => containers::container_builtin(cx, op, model, call),
        Builtin::Setting(op) => Ok(settings::setting_builtin(cx, op, model, call)),
        Builtin::Protocol(op) => mcp::protocol_builtin(cx, op, call, args),
        Builtin::Facility(Facility::Write) => writers::write_builtin(cx, model, call),
        Builtin::Facility(Facility::Render) => rendering::render(cx, model, call),
        Builtin::Facility(Facility::CommandArguments) => Ok(sinks::command_arguments(cx, call)),
        Builtin::Facility(Facility::SetVariables) => Ok(sinks::set_variables(cx, model, call)),
        Builtin::Facility(Facility::Cell) => Ok(clients::cell(cx, call)),
        Builtin::Facility(op @ (Facility::Configure | Facility::IsReadOnly)) => {
            Ok(clients::client_builtin(cx, op, call))
        }
    }
}

fn text_builtin(cx: &mut Cx, builtin: TextOp, call: &Call, args: &Args) -> Eval {
    let (first, span) = (args.at(0), call.span);
    let numeric = cx.facts_for(&first, &Known::with(Traits::CONSTANT, span));
    Ok(match builtin {
        TextOp::String => strings::build_text(cx, vec![first], span),
        // What follows the digits is ignored, so a test of the number says nothing of it.
        TextOp::LeadingNumber if first.is_tainted() => {
            let digits = strings::piece(cx, &first, "digits");
            cx.number_from(&[digits], span)
        }
        TextOp::Number | TextOp::LeadingNumber => {
            let number = first.map(|value| {
                value.as_str().and_then(|text| text.trim().parse().ok()).map_or_else(
                    || {
                        if value.is_constant() {
                            value.clone()
                        } else {
                            cx.number_from(std::slice::from_ref(value), span)
                        }
                    },
                    Value::Num,
                )
            });
            match cx.lang().on_bad_text {
                Failure::Value => number,
                Failure::Throws => {
                    cx.assume(&numeric);
                    number
                }
                Failure::ErrorResult => Value::tuple([number, error_unless(numeric)]),
            }
        }
        TextOp::Arithmetic if args.positional.len() == 1 && first.is_constant() => first,
        // The least or greatest of some strings is one of them.
        TextOp::Arithmetic
            if cx.lang().orders_text
                && matches!(cx.name_of(call.callee), "min" | "max")
                && cx
                    .heap()
                    .inputs_in(args.values())
                    .iter()
                    .any(|it| it.known.has(Traits::STRING)) =>
        {
            let given =
                if args.get(1).is_some() { cx.list(args.positional.clone()) } else { first };
            cx.any_element(&given)
        }
        TextOp::Arithmetic => cx.number_from(&args.values().cloned().collect::<Vec<_>>(), span),
        TextOp::Boolean => cx.split(&first, span).into_value(),
        TextOp::IsNumber => Value::test(numeric, PathFacts::default()),
        TextOp::IsNotNumber => Value::test(PathFacts::default(), numeric),
        TextOp::Printf => formats::printf(cx, &first, &args.skip(1), span),
        TextOp::Concat => strings::build_text(
            cx,
            args.positional.iter().map(|part| part.value.clone()).collect(),
            span,
        ),
        TextOp::PrintTo if first.as_lib().is_some_and(|it| !cx.apis().is_known(it.api)) => {
            held::fill_arguments(cx, args, "fmt.Fprint", true, span);
            Value::unknown()
        }
        TextOp::PrintTo | TextOp::Buffer => buffered(cx, builtin, call, args),
        TextOp::Dedent => dedent(cx, args, span),
        TextOp::Serialize => formats::serialized(cx, &first, span),
        TextOp::Parse => formats::parsed(cx, &first, span),
        TextOp::Decode => {
            let data = formats::parsed(cx, &first, span);
            if let Some(target) = args.positional.last().filter(|_| args.positional.len() > 1) {
                cx.fill(&target.value, &data, span);
            }
            cx.store_through_arguments(data);
            Value::unknown()
        }
        TextOp::ShellJoin => {
            let quoted = cx.elements(&first);
            let quoted = cx.list(quoted);
            let quoted = library::cleared(cx, &quoted, Clears::Shell, span);
            strings::joined(cx, &quoted, &Value::str(" "), span)
        }
        TextOp::Regex => regexes::regex(
            cx,
            first,
            args.keyword("flags").cloned().unwrap_or_else(|| args.at(1)),
            span,
        ),
        TextOp::RegexMethod => {
            let name = cx.name_of(call.callee).to_owned();
            match call.callee.receiver.clone().filter(|receiver| cx.apis().is_result(receiver.api))
            {
                Some(regex) => regexes::regex_method(cx, &Value::Lib(regex), &name, args, span)?,
                None => {
                    let regex = regexes::regex(cx, first, Value::Nil, span);
                    regexes::regex_method(cx, &regex, &name, &args.skip(1), span)?
                }
            }
        }
        TextOp::Replacer => {
            let pairs: Vec<Value> = call
                .callee
                .receiver
                .iter()
                .flat_map(|replacer| replacer.args.values().cloned())
                .collect();
            let mut pairs: Vec<&[Value]> = pairs.chunks_exact(2).collect();
            // All pairs apply at once, which is as if the backslash went first.
            pairs.sort_by_key(|pair| pair[0].as_str() != Some("\\"));
            pairs.into_iter().try_fold(first, |text, pair| {
                regexes::replaced(cx, &text, &pair[0], &pair[1], true, span)
            })?
        }
    })
}

/// An error result that is nil where the facts hold.
pub fn error_unless(facts: PathFacts) -> Value {
    Value::either(vec![Alt::new(Value::Nil, facts), Value::something().into()])
}

/// String builders: with an argument it appends, and with none it gives the text.
fn buffered(cx: &mut Cx, builtin: TextOp, call: &Call, args: &Args) -> Value {
    let (buffer, added) = match builtin {
        TextOp::PrintTo if cx.name_of(call.callee) != "Fprintf" => (
            args.at(0),
            Some(strings::build_text(cx, args.skip(1).values().cloned().collect(), call.span)),
        ),
        TextOp::PrintTo => {
            (args.at(0), Some(formats::printf(cx, &args.at(1), &args.skip(2), call.span)))
        }
        _ => (call.callee.receiver.clone().map_or(Value::Nil, Value::Lib), args.get(0).cloned()),
    };
    if let (TextOp::PrintTo, Some(text)) = (builtin, &added)
        && writers::write_to(cx, &buffer, text, call.span)
    {
        return Value::unknown();
    }
    let buffer = buffer.as_obj().and_then(|id| cx.heap()[id].fallback.clone()).unwrap_or(buffer);
    let buffer = held::with_held(cx, buffer);
    let Some((lib, state)) = buffer.as_lib().and_then(|lib| Some((lib, lib.state?))) else {
        return Value::unknown();
    };
    let so_far =
        cx.heap()[state].fields.get("%text").or(lib.content.as_ref()).cloned().unwrap_or_default();
    let Some(added) = added else {
        let text = Value::concat(
            [so_far.clone(), Value::from_origins(buffer.losses())]
                .into_iter()
                .take(1 + usize::from(!buffer.losses().is_empty())),
        );
        return if text.as_str() == Some("") && so_far.is_nil() { Value::unknown() } else { text };
    };
    let text = strings::build_text(cx, vec![so_far, added], call.span);
    cx.heap_mut().edit(state).fields.insert("%text".into(), text);
    Value::unknown()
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
