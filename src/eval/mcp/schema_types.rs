//! Reads schemas from declared types: hints, models and structs.

use super::schema::{Check, Schema};
use super::{schema, texts};
use crate::eval::domain::{Closure, Lib, ObjId, Value};
use crate::eval::interp::builtin_type;
use crate::eval::rooms::Cx;
use crate::ir::{ClassKind, ExprKind, MemberKind, Name};
use crate::models::Term;
use crate::source::Span;

pub fn generic_schema(cx: &mut Cx, lib: &Lib, depth: u32) -> Schema {
    let generic = lib.receiver.as_ref().map_or("", |generic| cx.name_of(generic)).to_owned();
    let args: Vec<Value> = lib.args.values().cloned().collect();
    let mut schema = match generic.as_str() {
        "Annotated" | "Required" | "NotRequired" => {
            schema::schema_within(cx, &lib.args.at(0), depth)
        }
        "Union" => schema::schema_within(cx, &Value::any_of(args.iter().cloned()), depth),
        "Optional" => {
            Schema { is_nullable: true, ..schema::schema_within(cx, &lib.args.at(0), depth) }
        }
        _ => Schema { span: lib.span, ..Schema::default() },
    };
    match (generic.as_str(), builtin_type(&generic)) {
        ("Annotated", _) => {
            args.iter().skip(1).for_each(|it| apply_metadata(cx, &mut schema, it, depth))
        }
        ("Literal", _) => {
            schema::constrain(cx, &mut schema, "enum", &Value::tuple(args), lib.span, depth)
        }
        (_, Some(kind)) => {
            schema.set_type(kind);
            // Raw text is kept in a slice of bytes.
            let is_bytes =
                lib.args.at(0).as_lib().is_some_and(|element| cx.name_of(element) == "byte");
            if kind == "array" && !is_bytes {
                schema::constrain(cx, &mut schema, "items", &lib.args.at(0), lib.span, depth);
            }
        }
        _ => {}
    }
    schema
}

/// `Field(...)`, a validator, or a bare description, in `Annotated` or as a default.
pub fn apply_metadata(cx: &mut Cx, schema: &mut Schema, metadata: &Value, depth: u32) {
    match metadata {
        Value::Str(_) => schema::constrain(cx, schema, "description", metadata, schema.span, depth),
        Value::Lib(lib) if cx.name_of(lib).ends_with("Validator") => {
            schema.checks.push(Check::Transform(lib.args.at(0)))
        }
        Value::Lib(lib) => lib.args.named.iter().for_each(|(keyword, given)| {
            schema::constrain(cx, schema, keyword, given, lib.span, depth)
        }),
        _ => {}
    }
}

/// A parameter or model field, from its type and what it is set to.
pub fn declared_schema(
    cx: &mut Cx,
    name: &Name,
    declared: &Value,
    default: Option<&Value>,
    span: Span,
    depth: u32,
) -> Schema {
    let mut schema = schema::schema_within(cx, declared, depth);
    if !schema.checks.iter().any(|check| matches!(check, Check::Pattern(_))) {
        schema.span = span;
    }
    schema.param.required = default.is_none();
    if let Some(default) = default {
        let value = cx.default_of_field(default, span).unwrap_or_default();
        if let Value::Lib(field) = default {
            apply_metadata(cx, &mut schema, default, depth);
            schema.param.required = value.is_nil()
                && field.args.keyword("default").is_none()
                && !matches!(field.args.get(0), Some(Value::Nil));
        }
        schema::constrain(cx, &mut schema, "default", &value, span, depth);
    }
    if schema.param.name.is_empty() {
        schema.param.name = name.to_string();
    }
    Schema { key: Some(name.clone()), ..schema }
}

pub fn class_schema(cx: &mut Cx, class: ObjId, depth: u32) -> Schema {
    let Some(info) = cx.class_info(class) else { return Schema::default() };
    let mut schema = Schema { span: info.code.span, is_open: true, ..Schema::default() };
    if info.code.kind == ClassKind::Alias {
        let underlying = cx.underlying(&Value::Obj(class));
        return schema::schema_within(cx, &underlying, depth + 1);
    }
    if cx.derives_from_library(class, "enum") {
        schema::constrain(cx, &mut schema, "enum", &Value::Obj(class), info.code.span, depth);
        return schema;
    }
    if info.code.kind == ClassKind::Interface {
        return schema;
    }
    let mut fields = Vec::new();
    for (owner, at) in cx.declared_fields(class) {
        let member = &owner.code.members[at];
        let declared = cx.member_type(&owner, member);
        let default = cx.inherited(class, &member.name).filter(|_| member.value.is_some());
        let mut field =
            declared_schema(cx, &member.name, &declared, default.as_ref(), member.span, depth + 1);
        apply_tag(cx, &mut field, member.tag.as_deref().unwrap_or_default(), member.span);
        field.checks.extend(field_validators(cx, class, &member.name));
        match field.fields.take_if(|_| member.kind == MemberKind::Embedded) {
            Some(promoted) => fields.extend(promoted),
            None => fields.push(field),
        }
    }
    schema.set_type("object");
    schema.checks = field_validators(cx, class, "");
    let is_plain_dict = cx.library_bases(class).iter().any(|base| cx.name_of(base) == "TypedDict");
    Schema { fields: Some(fields), class: (!is_plain_dict).then_some(class), ..schema }
}

/// A struct tag. Its constraints are only advertised, so they pin nothing.
fn apply_tag(cx: &mut Cx, field: &mut Schema, tag: &str, span: Span) {
    let value_of = |key: &str| {
        let (_, rest) = tag.split_once(&format!("{key}:\""))?;
        Some(rest.replace("\\\"", "\u{1}").split('"').next()?.replace('\u{1}', "\""))
    };
    if let Some(json) = ["json", "mapstructure", "yaml"].into_iter().find_map(value_of) {
        field.param.required = !json.contains(",omit");
        if let Some(name) = json.split(',').next().filter(|name| !name.is_empty()) {
            field.param.name = name.into();
        }
    }
    let choices = value_of("enum").unwrap_or_default();
    let choices = choices.split(',').filter(|it| !it.is_empty());
    let read = |text: &str| texts::text(cx, &Value::str(text), span);
    field.param.choices.extend(choices.filter_map(|it| read(it.trim())));
    let described = value_of("jsonschema_description").or_else(|| value_of("jsonschema"));
    let described = described.map(|text| match text.split_once("description=") {
        Some((_, rest)) => rest.replace("\\\\,", ","),
        None => text,
    });
    let described = described.or_else(|| value_of("description"));
    field.param.description = described.and_then(|it| read(&it)).or(field.param.description.take());
}

/// The methods that a library runs on a field or, for an empty name, on the whole model.
fn field_validators(cx: &mut Cx, class: ObjId, field: &str) -> Vec<Check> {
    let mut checks = Vec::new();
    let ancestors = cx.ancestors(class);
    let ancestors = ancestors.iter().filter(|_| cx.lang().data_classes);
    for info in ancestors.filter_map(|class| cx.class_info(*class)).collect::<Vec<_>>() {
        for member in &info.code.members {
            let Some(value) = &member.value else { continue };
            let ExprKind::Call { callee, .. } = &value.kind else { continue };
            let ExprKind::Call { .. } = callee.kind else { continue };
            let Value::Lib(decorator) = cx.in_scope(info.scope, |cx| cx.hint(callee)) else {
                continue;
            };
            let applies = match Term::of(cx.name_of(&decorator)) {
                Some(Term::FieldValidator) => {
                    let mut names = decorator.args.values().filter_map(Value::as_str);
                    !field.is_empty() && names.any(|name| name == field || name == "*")
                }
                Some(Term::ModelValidator) => {
                    field.is_empty()
                        && decorator.args.keyword("mode").and_then(Value::as_str) == Some("after")
                }
                _ => false,
            };
            if let Some(Value::Func(method)) = cx.inherited(class, &member.name).filter(|_| applies)
            {
                let this = (!field.is_empty()).then_some(Value::Obj(class));
                checks.push(Check::Transform(Closure { this, ..(*method).clone() }.into()));
            }
        }
    }
    checks
}
