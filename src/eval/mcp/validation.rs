//! What a value is once a schema has been enforced on it.

use super::schema::{Check, Schema};
use crate::eval::domain::{Args, Known, ObjId, Object, PathFacts, Traits, Value};
use crate::eval::guards::Anchoring;
use crate::eval::interp::{Eval, Read};
use crate::eval::rooms::Cx;
use crate::eval::{guards, limits, natives, sinks};
use crate::facts::Origin;
use crate::source::Span;

pub fn validated(cx: &mut Cx, value: &Value, schema: &Schema, span: Span) -> Eval {
    // Each field that is parsed from the environment is one variable, and not all of them.
    let data = value.map(|value| match value {
        Value::Lib(lib) if schema.fields.is_some() && natives::is_environment(cx, lib) => {
            value.clone()
        }
        other => other.content(),
    });
    let shaped = data.map(|value| self::shaped(cx, value, schema, span).unwrap_or_default());
    if schema.fields.is_some() && schema.class.is_some() {
        return Ok(shaped);
    }
    checked(cx, shaped, schema, span)
}

fn shaped(cx: &mut Cx, value: &Value, schema: &Schema, span: Span) -> Eval {
    match (value, &schema.default) {
        (Value::Nil, default) => return Ok(default.clone().unwrap_or_default()),
        (Value::Unknown(unknown), Some(default)) if !unknown.truthy && schema.fields.is_none() => {
            let origin = unknown.origins.first().cloned().unwrap_or(Origin::CommandLine);
            let (name, default) = (&*schema.param.name, default.clone());
            return Ok(cx.setting(Read { origin, name, default, is_typed: true, span }));
        }
        _ => {}
    }
    if schema.fields.is_some() && !value.is_constant() && !cx.is_list(value) {
        let id = cx.heap_mut().add(Object { class: schema.class, span, ..Object::default() });
        validate_into(cx, id, value, schema, span)?;
        return Ok(Value::Obj(id));
    }
    if let Some(element) = &schema.element
        && (matches!(value, Value::Input(_)) || cx.is_list(value))
    {
        let mut elements = cx.elements(value);
        for item in &mut elements {
            item.value = validated(cx, &item.value, element, span)?;
        }
        return Ok(cx.list(elements));
    }
    Ok(match value {
        Value::Input(_) if schema.is_pinned => {
            let guard = if schema.span == Span::default() { span } else { schema.span };
            for choice in schema.param.choices.iter().take(limits::PROGRAMS_NOTED) {
                sinks::note_program(cx, &Value::str(&choice.value), guard);
            }
            cx.assume(&cx.facts_for(value, &Known::with(Traits::CONSTANT, guard)));
            cx.refreshed(value.clone())
        }
        Value::Input(input) if schema.param.type_name.as_deref() == Some("string") => {
            input.knowing(&Known::described(Traits::STRING)).into()
        }
        Value::Input(input) if schema.is_string_or_pinned => {
            input.knowing(&Known::described(Traits::STRING_OR_CONSTANT)).into()
        }
        other => other.clone(),
    })
}

fn checked(cx: &mut Cx, mut value: Value, schema: &Schema, span: Span) -> Eval {
    for check in schema.checks.iter().filter(|_| !value.is_nil()).collect::<Vec<_>>() {
        let test = match check {
            Check::Pattern(source) => Value::test(
                natives::pattern_facts(cx, &value, source, Anchoring::AsWritten, schema.span).0,
                PathFacts::default(),
            ),
            Check::Prefix(prefix) => guards::affix_test(cx, &value, prefix, true, schema.span),
            Check::Predicate(function) => cx.call(function, Args::of([value.clone()]), span)?,
            Check::Url => {
                let scheme = Known::described(Traits::NO_LEADING_DASH);
                Value::test(guards::facts_for_start(&value, &scheme), PathFacts::default())
            }
            Check::AnyOf(options) => {
                let options = options.iter().map(|option| (PathFacts::default(), option));
                let given = value;
                value = cx.fork(options, |cx, option| checked(cx, given.clone(), option, span))?;
                continue;
            }
            Check::Unjudged(at) => {
                let inputs =
                    Value::any_of(cx.heap().inputs_in([&value]).into_iter().map(Value::Input));
                Value::test(guards::unjudged(cx, &inputs, *at).0, PathFacts::default())
            }
            Check::Refinement(function) => {
                refine(cx, &value, function, span);
                continue;
            }
            Check::Transform(function) => {
                let result =
                    cx.call(function, Args::of([value.clone(), Value::unknown()]), span)?;
                value = if result.is_nil() { value } else { result };
                continue;
            }
        };
        // A check that seems never to pass was misread, and must not hide the handler.
        let _ = cx.require(&test, span);
    }
    Ok(cx.refreshed(value))
}

/// An input stands for its own absence, but a list or an object that was made from it does not.
fn or_missing(cx: &mut Cx, value: Value, field: &Schema) -> Value {
    let is_optional = !field.param.required || field.is_nullable;
    match &value {
        _ if !is_optional => value,
        Value::Input(input) if input.known.has(Traits::STRING) => {
            input.knowing(&Known::described(Traits::OPTIONAL)).into()
        }
        Value::Obj(id) if field.is_nullable || field.default.as_ref().is_none_or(Value::is_nil) => {
            cx.heap_mut().edit(*id).maybe_nil = true;
            value
        }
        _ => value,
    }
}

/// Goes on where the function adds no issue.
fn refine(cx: &mut Cx, value: &Value, function: &Value, span: Span) {
    let context = cx.instance_of("schema:Refinement()", Some(value.clone()), span);
    let takes_both = matches!(function, Value::Func(it) if it.code.params.len() > 1);
    let args = Args::of(takes_both.then(|| value.clone()).into_iter().chain([context]));
    let mut passed = None;
    cx.perhaps(|cx| {
        cx.call(function, args, span)?;
        passed = Some(cx.facts().clone());
        Ok(Value::Nil)
    });
    cx.assume(&passed.unwrap_or_default());
}

/// Fills an object with the validated fields of `source`.
pub fn validate_into(
    cx: &mut Cx,
    id: ObjId,
    source: &Value,
    schema: &Schema,
    span: Span,
) -> Eval<()> {
    for field in schema.fields.iter().flatten() {
        let name = field.param.name.as_str();
        let key = field.key.clone().unwrap_or_else(|| name.into());
        let place = if field.span == Span::default() { span } else { field.span };
        let given = source.map(|source| match source {
            Value::Input(input) => cx.input_field(input, name, place),
            Value::Lib(lib) if natives::is_environment(cx, lib) => {
                let variable =
                    natives::environment_variable(cx, &Value::str(name), Value::Nil, span);
                if field.param.required && !field.is_nullable {
                    variable.non_nil()
                } else {
                    variable
                }
            }
            _ => match cx.field(source, &key) {
                Value::Nil => cx.index(source, &Value::str(name), span).unwrap_or_default(),
                own => own,
            },
        });
        let mut value = validated(cx, &given, field, span)?;
        if matches!(given, Value::Input(_)) {
            value = or_missing(cx, value, field);
        }
        if !value.is_nil() || cx.lang().data_classes {
            cx.heap_mut().edit(id).fields.insert(key, value);
        }
    }
    let unnamed =
        source.as_obj().map_or(Some(source.clone()), |source| cx.heap()[source].fallback.clone());
    if schema.class.is_none() && schema.is_open {
        cx.heap_mut().edit(id).fallback =
            unnamed.filter(|rest| !schema.fields.iter().flatten().any(|_| rest.is_tainted()));
    }
    if schema.class.is_some() {
        checked(cx, Value::Obj(id), schema, span)?;
    }
    Ok(())
}
