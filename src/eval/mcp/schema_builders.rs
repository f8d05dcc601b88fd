//! Reads schemas that are built by calls, as with zod and its kin.

use std::rc::Rc;

use super::schema::{Check, PLAIN_FORMATS, Schema};
use super::{schema, schema_types};
use crate::eval::domain::{Lib, Value};
use crate::eval::interp::builtin_type;
use crate::eval::limits;
use crate::eval::rooms::Cx;
use crate::models::Term;

/// Reads a chain of builder calls, or a type, from its start.
pub fn term_schema(cx: &mut Cx, lib: &Rc<Lib>, depth: u32) -> Schema {
    let mut schema = Schema { span: lib.span, ..Schema::default() };
    schema.param.required = true;
    let name = cx.name_of(lib).to_owned();
    if name == "[]" {
        return schema_types::generic_schema(cx, lib, depth);
    }
    if !cx.lang().schema_builders {
        builtin_type(&name).into_iter().for_each(|kind| schema.set_type(kind));
        schema.is_pinned |= PLAIN_FORMATS.contains(&name.as_str());
        schema_types::apply_metadata(cx, &mut schema, &Value::Lib(lib.clone()), depth);
        // Schemas are also built from types and from text, as in `jsonschema.For[T]()`.
        let mut given = lib.chain().filter_map(|lib| lib.args.get(0)).filter(|_| cx.lang().structs);
        let inner = given.find(|value| matches!(value, Value::Obj(_) | Value::Str(_)));
        return inner.map_or(schema, |inner| schema::schema_within(cx, inner, depth + 1));
    }
    let steps: Vec<&Lib> =
        lib.chain().filter(|step| step.state.is_some() || cx.name_of(step) == "shape").collect();
    for step in steps.into_iter().rev() {
        apply_builder(cx, &mut schema, step, depth);
    }
    schema
}

fn apply_builder(cx: &mut Cx, schema: &mut Schema, step: &Lib, depth: u32) {
    let (name, first) = (cx.name_of(step).to_owned(), step.args.at(0));
    // A module that is called itself converts the schema that it is given.
    let Some(term) = Term::of(&name).or(name.is_empty().then_some(Term::Wraps)) else {
        schema.is_pinned |= PLAIN_FORMATS.contains(&&*name);
        return schema::constrain(cx, schema, &name, &first, step.span, depth);
    };
    match term {
        Term::PlainType => schema.set_type(&name),
        Term::Integer => schema.set_type("integer"),
        Term::Object | Term::StrictObject => {
            schema.set_type("object");
            let added = if matches!(first, Value::Lib(_)) {
                schema::schema_within(cx, &first, depth + 1).fields
            } else {
                schema::properties(cx, &first, depth)
            };
            let earlier = schema.fields.take().unwrap_or_default();
            schema.fields = added.map(|added| schema::overridden(earlier, added));
            schema.is_open = term == Term::Object;
        }
        Term::Strict => schema.is_open = false,
        Term::Pick | Term::Omit => {
            let keys: Vec<_> =
                cx.entry_parts(&first, 0).iter().map(|it| it.value.sketch()).collect();
            if let Some(fields) = &mut schema.fields {
                fields.retain(|field| keys.contains(&field.param.name) == (term == Term::Pick));
            }
        }
        Term::Array => {
            let element = if first.is_nil() {
                std::mem::take(schema)
            } else {
                schema::schema_within(cx, &first, depth + 1)
            };
            schema.set_type("array");
            schema.element = Some(Rc::new(element));
        }
        Term::Union | Term::Or => {
            let listed = match step.args.values().find(|value| cx.is_list(value)) {
                Some(list) => cx.elements(list).into_iter().map(|option| option.value).collect(),
                None => vec![first],
            };
            let mut options: Vec<Schema> =
                listed.iter().map(|option| schema::schema_within(cx, option, depth + 1)).collect();
            options.extend((term == Term::Or).then(|| std::mem::take(schema)));
            *schema = Schema::any_of(options);
        }
        Term::Optional if first.is_nil() => schema.param.required = false,
        Term::Optional | Term::Wraps => {
            let mut given = step.args.values();
            if let Some(inner) = given.find(|it| matches!(it, Value::Lib(_) | Value::Obj(_))) {
                let checks = std::mem::take(&mut schema.checks);
                *schema = schema::schema_within(cx, inner, depth);
                schema.checks.extend(checks);
            }
            if term == Term::Optional {
                schema.param.required = false;
                let default = Some(step.args.at(1)).filter(Value::is_constant).unwrap_or_default();
                schema::constrain(cx, schema, "default", &default, step.span, depth);
            } else if depth < limits::SCHEMA_DEPTH {
                for action in given.filter_map(Value::as_lib) {
                    apply_action(cx, schema, action, depth + 1);
                }
            }
        }
        Term::Prefix => schema.checks.push(Check::Prefix(first)),
        Term::Predicate => schema.checks.push(Check::Predicate(first)),
        Term::Transform => schema.checks.push(Check::Transform(first)),
        Term::Custom if first.is_nil() => {}
        Term::Custom if first.is_callable() => schema.checks.push(Check::Predicate(first)),
        Term::Refinement | Term::Checks | Term::Custom => {
            for check in step.args.values().filter(|it| term == Term::Checks || it.same(&first)) {
                match check {
                    Value::Func(_) => schema.checks.push(Check::Refinement(check.clone())),
                    Value::Lib(own)
                        if cx.module_of(own) == cx.module_of(step)
                            && depth < limits::SCHEMA_DEPTH =>
                    {
                        apply_builder(cx, schema, own, depth + 1)
                    }
                    _ => schema.checks.push(Check::Unjudged(step.span)),
                }
            }
        }
        Term::Metadata => {
            let description = cx.field(&first, "description");
            schema::constrain(cx, schema, "description", &description, step.span, depth);
        }
        Term::Url => schema.checks.push(Check::Url),
        _ => {}
    }
}

/// One of the steps that follow a schema in a pipe.
fn apply_action(cx: &mut Cx, schema: &mut Schema, action: &Lib, depth: u32) {
    let first = action.args.at(0);
    match Term::of(cx.name_of(action)) {
        Some(Term::Checks) if first.is_callable() => schema.checks.push(Check::Predicate(first)),
        None
        | Some(Term::Transform | Term::Prefix | Term::Url | Term::Integer | Term::Metadata) => {
            let was_pinned = schema.is_pinned;
            apply_builder(cx, schema, action, depth);
            // What follows a transform describes its result, and not what the client sent.
            if schema.checks.iter().any(|it| matches!(it, Check::Transform(_))) {
                schema.is_pinned = was_pinned;
            }
        }
        _ => {}
    }
}
