//! One form for every way of declaring arguments, and JSON Schema read into it.

use std::rc::Rc;

use super::{schema_builders, schema_types, texts};
use crate::eval::domain::{Element, ObjId, Presence, Value};
use crate::eval::rooms::Cx;
use crate::eval::{limits, natives};
use crate::facts::Param;
use crate::ir::Name;
use crate::source::Span;

#[derive(Clone, Debug, Default)]
pub struct Schema {
    /// Its children are filled in by [`Schema::to_param`].
    pub param: Param,
    /// The name that the handler reads it by, where that is not its name on the wire.
    pub key: Option<Name>,
    pub fields: Option<Vec<Schema>>,
    pub element: Option<Rc<Schema>>,
    pub class: Option<ObjId>,
    /// It admits keys that it does not name.
    pub is_open: bool,
    /// It admits only numbers, booleans or listed values.
    pub is_pinned: bool,
    /// It admits strings, and otherwise only what a pinned one does.
    pub is_string_or_pinned: bool,
    pub is_nullable: bool,
    /// It may have properties that could not be worked out.
    pub is_lost: bool,
    pub default: Option<Value>,
    pub checks: Vec<Check>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Check {
    Pattern(Value),
    Prefix(Value),
    /// A function that must return true.
    Predicate(Value),
    /// A function that returns the value to use, or throws.
    Transform(Value),
    /// A URL, and so something that starts with a scheme.
    Url,
    /// The checks of one of these.
    AnyOf(Vec<Schema>),
    /// A function that reports its refusals to a context.
    Refinement(Value),
    Unjudged(Span),
}

impl Schema {
    /// Adds its values to a list, and all else of it to a text.
    pub fn take_apart(&self, text: &mut String, values: &mut Vec<Value>) {
        let Self { param, key, fields, element, class, default, checks, span, .. } = self;
        let flags = [
            self.is_open,
            self.is_pinned,
            self.is_string_or_pinned,
            self.is_nullable,
            self.is_lost,
        ];
        let parts = [fields.is_some(), element.is_some(), class.is_some(), default.is_some()];
        *text += &format!("({param:?} {key:?} {flags:?} {parts:?} {span:?}");
        values.extend(class.map(Value::Obj).into_iter().chain(default.clone()));
        for check in checks {
            *text += &format!("{:?}", std::mem::discriminant(check));
            match check {
                Check::Pattern(value)
                | Check::Prefix(value)
                | Check::Predicate(value)
                | Check::Transform(value)
                | Check::Refinement(value) => values.push(value.clone()),
                Check::AnyOf(all) => all.iter().for_each(|it| it.take_apart(text, values)),
                Check::Unjudged(span) => *text += &format!("{span:?}"),
                Check::Url => {}
            }
        }
        fields
            .iter()
            .flatten()
            .chain(element.as_deref())
            .for_each(|it| it.take_apart(text, values));
        text.push(')');
    }

    pub fn to_param(&self) -> Param {
        let children = self.fields.iter().flatten().chain(self.element.as_deref());
        Param { children: children.map(Self::to_param).collect(), ..self.param.clone() }
    }

    pub(super) fn set_type(&mut self, name: &str) {
        self.is_pinned |= matches!(name, "integer" | "number" | "boolean");
        self.param.type_name = Some(name.into());
    }

    /// A value that fits any one of these.
    pub(super) fn any_of(mut options: Vec<Self>) -> Self {
        if options.len() <= 1 {
            return options.pop().unwrap_or_default();
        }
        let is_scalar = |it: &Self| {
            it.is_pinned
                || it.is_string_or_pinned
                || it.param.type_name.as_deref() == Some("string")
        };
        let mut joined = Self {
            is_string_or_pinned: options.iter().all(is_scalar),
            is_pinned: options.iter().all(|option| option.is_pinned),
            is_lost: options.iter().any(|option| option.is_lost),
            span: options[0].span,
            ..Self::default()
        };
        let descriptions = options.iter().filter_map(|option| option.param.description.clone());
        for text in descriptions.filter(|text| text.value.contains(char::is_alphanumeric)) {
            let first = joined.param.description.get_or_insert_with(|| text.clone());
            if first.forms().iter().all(|form| form.value != text.value) {
                first.variants.push(text);
            }
        }
        if joined.is_pinned {
            joined.param.choices =
                options.iter().flat_map(|option| option.param.choices.clone()).collect();
        } else {
            let open: Vec<&Self> = options.iter().filter(|option| !option.is_pinned).collect();
            if open.iter().all(|option| !option.checks.is_empty()) {
                joined.checks = vec![Check::AnyOf(open.into_iter().cloned().collect())];
            }
        }
        joined.param.type_name = options[0].param.type_name.clone().filter(|name| {
            options.iter().all(|option| option.param.type_name.as_ref() == Some(name))
        });
        if options.iter().all(|option| option.fields.is_some()) {
            let mut fields: Vec<Self> = Vec::new();
            for field in options.into_iter().flat_map(|option| option.fields).flatten() {
                match fields.iter_mut().find(|seen| seen.param.name == field.param.name) {
                    Some(seen) => {
                        *seen =
                            Self::any_of(vec![seen.clone(), field.clone()]).named(&field.param.name)
                    }
                    None => fields.push(field),
                }
            }
            joined.fields = Some(fields);
        }
        joined
    }

    pub fn named(mut self, name: &str) -> Self {
        self.param.name = name.into();
        self
    }
}

/// String formats whose characters are harmless everywhere.
pub(super) const PLAIN_FORMATS: [&str; 14] = [
    "uuid",
    "guid",
    "cuid",
    "cuid2",
    "ulid",
    "datetime",
    "date",
    "time",
    "ip",
    "ipv4",
    "ipv6",
    "date-time",
    "UUID",
    "UUID4",
];

pub fn schema_of(cx: &mut Cx, value: &Value) -> Schema {
    schema_within(cx, value, 0)
}

pub fn schema_within(cx: &mut Cx, value: &Value, depth: u32) -> Schema {
    if depth > limits::SCHEMA_DEPTH || cx.spend(2, Span::default()).is_err() {
        return Schema::default();
    }
    match value {
        Value::Union(_) => {
            let options = value.alternatives().filter(|option| !option.is_nil());
            let options = options.map(|option| schema_within(cx, option, depth)).collect();
            let is_nullable = value.alternatives().any(Value::is_nil);
            Schema { is_nullable, ..Schema::any_of(options) }
        }
        Value::Lib(lib) => schema_builders::term_schema(cx, lib, depth),
        Value::Obj(id) if cx.class_info(*id).is_some() => {
            schema_types::class_schema(cx, *id, depth)
        }
        Value::Obj(id) if !cx.is_list(value) => json_schema(cx, value, *id, depth),
        Value::Str(json) if json.trim_start().starts_with('{') => {
            let parsed = natives::parsed(cx, value, cx.literal_span(json).unwrap_or_default());
            schema_within(cx, &parsed, depth + 1)
        }
        _ => Schema::default(),
    }
}

/// The fields that a record of schemas names, and those that it takes from a built schema.
pub fn properties(cx: &mut Cx, shape: &Value, depth: u32) -> Option<Vec<Schema>> {
    let built = shape.alternatives().find_map(|it| built_part(cx, it));
    let taken = built.and_then(|built| schema_within(cx, &built, depth + 1).fields);
    let written = written_properties(cx, shape, depth);
    let Some(taken) = taken else { return written };
    Some(overridden(taken, written.unwrap_or_default()))
}

/// Both lists of fields, without the earlier of two that share a name.
pub fn overridden(mut earlier: Vec<Schema>, later: Vec<Schema>) -> Vec<Schema> {
    earlier.retain(|old| later.iter().all(|new| new.param.name != old.param.name));
    [earlier, later].concat()
}

/// What a library made of a schema: the value itself, or what was spread into it.
fn built_part(cx: &Cx, value: &Value) -> Option<Value> {
    let part = match value {
        Value::Obj(id) => cx.heap()[*id].fallback.as_ref()?,
        other => other,
    };
    let part = part.alternatives().find(|it| it.as_lib().is_some())?;
    cx.lang().schema_builders.then(|| part.clone())
}

fn written_properties(cx: &mut Cx, shape: &Value, depth: u32) -> Option<Vec<Schema>> {
    let entries = cx.entries(shape);
    let field = |entry: Element| {
        let Value::Tuple(pair) = &entry.value else { return None };
        Some(schema_within(cx, &pair[1], depth + 1).named(pair[0].as_str()?))
    };
    let is_complete = entries.iter().all(|entry| entry.presence != Presence::Many);
    let fields: Vec<Schema> = entries.into_iter().filter_map(field).collect();
    (is_complete || !fields.is_empty()).then_some(fields)
}

fn json_schema(cx: &mut Cx, value: &Value, id: ObjId, depth: u32) -> Schema {
    let span = cx.heap()[id].span;
    let mut schema = Schema { span, is_open: true, ..Schema::default() };
    let [kind, properties, choices, any_of, one_of] =
        ["type", "properties", "enum", "anyOf", "oneOf"].map(|name| cx.field(value, name));
    let is_json = kind.alternatives().any(|kind| matches!(kind, Value::Str(_)))
        || cx.is_list(&kind)
        || [&properties, &choices, &any_of, &one_of].iter().any(|it| it.as_obj().is_some())
        || properties.alternatives().filter_map(Value::as_lib).any(|it| it.state.is_none());
    if !is_json && depth == 0 {
        // The SDKs also take a bare record of zod types.
        schema.fields = self::properties(cx, value, depth);
        schema.is_lost = schema.fields.is_none();
        return schema;
    }
    // A built schema that is spread into this one, or that is given as its type.
    let built_type = kind.as_lib().filter(|it| it.state.is_some()).map(|_| &kind);
    if let Some(built) = built_part(cx, built_type.unwrap_or(value)) {
        schema = schema_within(cx, &built, depth + 1);
    }
    let options = [cx.elements(&any_of), cx.elements(&one_of)].concat();
    if !options.is_empty() && properties.is_nil() {
        let options = options.iter().map(|option| schema_within(cx, &option.value, depth + 1));
        schema = Schema::any_of(options.collect());
    }
    kind.as_str().into_iter().for_each(|name| schema.set_type(name));
    for name in ["description", "default", "pattern", "maxLength", "enum", "const", "items"] {
        let given = cx.field(value, name);
        constrain(cx, &mut schema, name, &given, span, depth);
    }
    if !properties.is_nil() {
        let required = cx.field(value, "required");
        let required: Vec<String> =
            cx.elements(&required).iter().map(|name| name.value.sketch()).collect();
        schema.fields = self::properties(cx, &properties, depth);
        schema.is_lost = schema.fields.is_none();
        for field in schema.fields.iter_mut().flatten() {
            field.param.required = required.contains(&field.param.name);
        }
    }
    schema.is_open = !matches!(cx.field(value, "additionalProperties"), Value::Bool(false));
    schema
}

/// Applies one keyword, under any of its spellings.
pub fn constrain(
    cx: &mut Cx,
    schema: &mut Schema,
    keyword: &str,
    given: &Value,
    span: Span,
    depth: u32,
) {
    if given.is_nil() {
        return;
    }
    match keyword {
        "description" | "describe" | "Description" => {
            schema.param.description = texts::text(cx, given, span)
        }
        "default" | "prefault" => {
            schema.param.required = false;
            schema.param.default = texts::text(cx, given, span).filter(|_| given.is_constant());
            schema.default = Some(given.clone());
        }
        "pattern" | "regex" | "Pattern" => {
            let source = given.as_lib().map_or(given.clone(), |regex| regex.args.at(0));
            schema.param.pattern = source.by_default().as_str().map(str::to_owned);
            schema.checks.push(Check::Pattern(source));
            schema.span = span;
        }
        "maxLength" | "max_length" | "max" | "length" | "MaxLength" => {
            schema.param.max_length = Some(given.as_index().unwrap_or(0).unsigned_abs())
        }
        "enum" | "const" | "literal" | "nativeEnum" | "Enum" | "picklist" | "Literal" => {
            let is_record = matches!(given, Value::Obj(_)) && !cx.is_list(given);
            let choices = if given.is_constant() {
                vec![Element::sure(given.clone())]
            } else if is_record {
                cx.entry_parts(given, 1)
            } else {
                cx.elements(given)
            };
            schema.param.choices =
                choices.iter().filter_map(|choice| texts::text(cx, &choice.value, span)).collect();
            schema.is_pinned = true;
            schema.span = span;
        }
        "items" | "Items" => schema.element = Some(Rc::new(schema_within(cx, given, depth + 1))),
        "alias" | "validation_alias" if given.as_str().is_some() => {
            schema.param.name = given.sketch()
        }
        _ => {}
    }
}
