//! Typed handlers behind a dependency's adapter, which gives each parameter what its type asks for.

use std::rc::Rc;

use super::schema::Schema;
use super::{definitions, schema};
use crate::eval::domain::{Args, Closure, Known, Value};
use crate::eval::interp::{Eval, builtin_type};
use crate::eval::rooms::Cx;
use crate::source::Span;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Wants {
    Context,
    Request,
    /// A type of the program's or of the language's, which arguments can be decoded into.
    Data,
    Other,
}

fn parameters(cx: &mut Cx, function: &Closure) -> Vec<(Wants, Value)> {
    let mut wanted = Vec::new();
    for param in function.code.params.iter() {
        let (declared, _) = definitions::declaration_of(cx, function, param);
        let wants = match declared.as_lib().map(|lib| cx.name_of(lib)) {
            Some("Context") => Wants::Context,
            Some(name) if name.ends_with("Request") => Wants::Request,
            Some(name) if matches!(name, "[]" | "RawMessage") || builtin_type(name).is_some() => {
                Wants::Data
            }
            None if declared.as_obj().is_some() => Wants::Data,
            _ => Wants::Other,
        };
        wanted.push((wants, declared));
    }
    wanted
}

/// The struct that a typed handler takes its arguments in: its last parameter or, behind an adapter, its only data.
pub fn typed_arguments(cx: &mut Cx, handler: &Value) -> Option<Value> {
    let function = cx.unwrapped(handler)?;
    let mut wanted = parameters(cx, &function);
    if handler.as_lib().is_some() {
        wanted.retain(|(wants, _)| *wants == Wants::Data);
    }
    wanted.last()?.1.as_obj().map(Value::Obj)
}

/// Calls the function that unknown code wrapped. One that cannot take a request as the SDK gives it was adapted.
pub fn call_wrapped(cx: &mut Cx, wrapped: &Value, args: &Args, span: Span) -> Eval {
    let request = args.at(1);
    let Some((function, in_request)) =
        arguments_in(cx, &request).and_then(|it| Some((cx.unwrapped(wrapped)?, it)))
    else {
        return cx.call(wrapped, args.clone(), span);
    };
    let wanted: Vec<Wants> = parameters(cx, &function).into_iter().map(|it| it.0).collect();
    let fits = matches!(
        wanted[..],
        [Wants::Context, Wants::Request] | [Wants::Context, Wants::Request, _]
    );
    if fits && wanted.len() <= args.positional.len() {
        return cx.call(wrapped, args.clone(), span);
    }
    let arguments = args.get(2).cloned().unwrap_or(in_request);
    let count = wanted.iter().filter(|it| **it == Wants::Data).count();
    let what =
        "a library's adapter, whose code was not available, chooses the parameter that gets it";
    let doubt = Known::unresolved(what, span);
    let mut given = Vec::new();
    for wants in wanted {
        given.push(match wants {
            Wants::Context => args.at(0),
            Wants::Request => request.clone(),
            Wants::Data => arguments.clone(),
            Wants::Other if count == 0 => arguments.clone(),
            Wants::Other => cx.lost([&arguments], what, span),
        });
    }
    cx.doubting((count != 1).then_some(doubt), |cx| cx.call(wrapped, Args::of(given), span))
}

/// The arguments that a value carries, if it is the SDK's request.
fn arguments_in(cx: &mut Cx, request: &Value) -> Option<Value> {
    let id = request.as_obj().filter(|_| cx.lang().enforces_types)?;
    let made = cx.heap()[id].fallback.as_ref()?.as_lib()?.clone();
    made.content.clone().filter(|_| made.api == cx.apis_mut().path("mcp:Request()"))
}

/// What a typed handler gets under a schema that was written apart from its struct.
pub fn decoded_schema(cx: &mut Cx, handler: &Value, written: &Schema) -> Option<Schema> {
    if !cx.lang().enforces_types || written.class.is_some() {
        return None;
    }
    let declared = typed_arguments(cx, handler)?;
    let declared = schema::schema_of(cx, &declared);
    declared.class.is_some().then(|| constrained(declared, written))
}

/// A field that the written schema does not name is decoded all the same, unless that is closed.
fn constrained(mut declared: Schema, written: &Schema) -> Schema {
    if let (Some(fields), Some(named)) = (&mut declared.fields, &written.fields) {
        for field in fields {
            match named.iter().find(|it| it.param.name == field.param.name) {
                Some(own) => *field = constrained(std::mem::take(field), own),
                None => field.is_pinned |= !written.is_open,
            }
        }
    }
    if let (Some(element), Some(own)) = (&mut declared.element, &written.element) {
        *element = Rc::new(constrained(Schema::clone(element), own));
    }
    if written.is_pinned || !written.checks.is_empty() {
        declared.span = written.span;
        declared.param.choices.clone_from(&written.param.choices);
    }
    declared.is_pinned |= written.is_pinned;
    declared.checks.extend(written.checks.iter().cloned());
    declared.default = written.default.clone().or(declared.default);
    declared
}
