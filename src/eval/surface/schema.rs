//! One form for every way of declaring arguments: JSON Schema, zod and its kin, Python's type
//! hints and models, and Go's structs.

use std::rc::Rc;

use crate::eval::domain::{Lib, ObjId, Value};
use crate::eval::exec::builtin_type;
use crate::eval::library::Family;
use crate::eval::machine::Machine;
use crate::facts::Param;
use crate::ir::{ClassKind, ExprKind, MemberKind, Name};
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
    Unjudged(Span),
}

impl Schema {
    pub fn to_param(&self) -> Param {
        let children = self
            .fields
            .iter()
            .flatten()
            .chain(self.element.as_deref())
            .map(Self::to_param)
            .collect();
        Param { children, ..self.param.clone() }
    }

    fn set_type(&mut self, name: &str) {
        self.is_pinned |= matches!(name, "integer" | "number" | "boolean");
        self.param.type_name = Some(name.into());
    }

    /// A value that fits any one of these.
    fn any_of(mut options: Vec<Self>) -> Self {
        if options.len() <= 1 {
            return options.pop().unwrap_or_default();
        }
        let mut joined = Self {
            is_pinned: options.iter().all(|option| option.is_pinned),
            span: options[0].span,
            ..Self::default()
        };
        if joined.is_pinned {
            joined.param.choices =
                options.iter().flat_map(|option| option.param.choices.clone()).collect();
        } else if let Some(check) = options
            .iter()
            .filter(|option| !option.is_pinned)
            .map(|option| option.checks.first().map(|_| Check::Unjudged(option.span)))
            .collect::<Option<Vec<_>>>()
        {
            joined.checks = check;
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

const MAX_DEPTH: u32 = 5;
/// String formats whose characters are harmless everywhere.
const PLAIN_FORMATS: [&str; 14] = [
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

impl Machine<'_> {
    pub fn schema_of(&mut self, value: &Value) -> Schema {
        self.schema_within(value, 0)
    }

    fn schema_within(&mut self, value: &Value, depth: u32) -> Schema {
        if depth > MAX_DEPTH || self.spend(2, Span::default()).is_err() {
            return Schema::default();
        }
        match value {
            Value::Union(_) => {
                let options = value
                    .alternatives()
                    .filter(|option| !option.is_nil())
                    .take(16)
                    .map(|option| self.schema_within(option, depth + 1))
                    .collect();
                Schema::any_of(options)
            }
            Value::Lib(lib) => self.term_schema(lib, depth),
            Value::Obj(id) if self.class_info(*id).is_some() => self.class_schema(*id, depth),
            Value::Obj(id) if !self.is_list(value) => self.json_schema(value, *id, depth),
            Value::Str(json) if json.trim_start().starts_with('{') => {
                let parsed =
                    self.parsed(value, self.registry.literal_span(json).unwrap_or_default());
                self.schema_within(&parsed, depth + 1)
            }
            _ => Schema::default(),
        }
    }

    fn properties(&mut self, shape: &Value, depth: u32) -> Option<Vec<Schema>> {
        let entries = self.entries(shape);
        let field = |entry: crate::eval::domain::Element| {
            let Value::Tuple(pair) = &entry.value else { return None };
            Some(self.schema_within(&pair[1], depth + 1).named(pair[0].as_str()?))
        };
        let is_complete =
            entries.iter().all(|entry| entry.presence != crate::eval::domain::Presence::Many);
        let fields: Vec<Schema> = entries.into_iter().filter_map(field).collect();
        (is_complete || !fields.is_empty()).then_some(fields)
    }

    fn json_schema(&mut self, value: &Value, id: ObjId, depth: u32) -> Schema {
        let span = self.heap[id].span;
        let mut schema = Schema { span, is_open: true, ..Schema::default() };
        let [kind, properties, choices, any_of, one_of] =
            ["type", "properties", "enum", "anyOf", "oneOf"].map(|name| self.field(value, name));
        let is_json = matches!(kind, Value::Str(_))
            || self.is_list(&kind)
            || [&properties, &choices, &any_of, &one_of]
                .iter()
                .any(|value| matches!(value, Value::Obj(_)));
        if !is_json && depth == 0 {
            // The SDKs also take a bare record of zod types.
            schema.fields = self.properties(value, depth);
            return schema;
        }
        let options = [self.elements(&any_of), self.elements(&one_of)].concat();
        if !options.is_empty() && properties.is_nil() {
            schema = Schema::any_of(
                options.iter().map(|option| self.schema_within(&option.value, depth + 1)).collect(),
            );
        }
        kind.as_str().into_iter().for_each(|name| schema.set_type(name));
        for name in ["description", "default", "pattern", "maxLength", "enum", "const", "items"] {
            let given = self.field(value, name);
            self.constrain(&mut schema, name, &given, span, depth);
        }
        if !properties.is_nil() {
            let required = self.field(value, "required");
            let required: Vec<String> =
                self.elements(&required).iter().map(|name| name.value.sketch()).collect();
            schema.fields = self.properties(&properties, depth);
            schema
                .fields
                .iter_mut()
                .flatten()
                .for_each(|field| field.param.required = required.contains(&field.param.name));
        }
        schema.is_open = !matches!(self.field(value, "additionalProperties"), Value::Bool(false));
        schema
    }

    /// Applies one keyword, under any of its spellings.
    pub(super) fn constrain(
        &mut self,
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
                schema.param.description = self.text(given, span)
            }
            "default" | "prefault" => {
                schema.param.required = false;
                schema.param.default = self.text(given, span).filter(|_| given.is_constant());
                schema.default = Some(given.clone());
            }
            "pattern" | "regex" | "Pattern" => {
                let source = given.as_lib().map_or(given.clone(), |regex| regex.args.at(0));
                schema.param.pattern = source.as_str().map(str::to_owned);
                schema.checks.push(Check::Pattern(source));
                schema.span = span;
            }
            "maxLength" | "max_length" | "max" | "length" | "MaxLength" => {
                schema.param.max_length = Some(given.as_index().unwrap_or(0).unsigned_abs())
            }
            "enum" | "const" | "literal" | "nativeEnum" | "Enum" | "picklist" | "Literal" => {
                let is_record = matches!(given, Value::Obj(_)) && !self.is_list(given);
                let choices = if given.is_constant() {
                    vec![crate::eval::domain::Element::sure(given.clone())]
                } else if is_record {
                    self.entry_parts(given, 1)
                } else {
                    self.elements(given)
                };
                schema.param.choices = choices
                    .iter()
                    .take(64)
                    .filter_map(|choice| self.text(&choice.value, span))
                    .collect();
                schema.is_pinned = true;
                schema.span = span;
            }
            "items" | "Items" => {
                schema.element = Some(Rc::new(self.schema_within(given, depth + 1)))
            }
            "alias" | "validation_alias" if given.as_str().is_some() => {
                schema.param.name = given.sketch()
            }
            _ => {}
        }
    }

    /// Reads a chain of builder calls, or a Python or Go type, from its start.
    fn term_schema(&mut self, lib: &Rc<Lib>, depth: u32) -> Schema {
        let mut schema = Schema { span: lib.span, ..Schema::default() };
        schema.param.required = true;
        let name = self.apis.name(lib.api).to_owned();
        if name == "[]" {
            return self.generic_schema(lib, depth);
        }
        if !self.is(Family::JavaScript) {
            builtin_type(&name).into_iter().for_each(|kind| schema.set_type(kind));
            schema.is_pinned |= PLAIN_FORMATS.contains(&name.as_str());
            self.apply_metadata(&mut schema, &Value::Lib(lib.clone()), depth);
            // Go builds schemas from types and from text, as in `jsonschema.For[T]()`.
            let inner = lib
                .chain()
                .flat_map(|lib| lib.args.get(0))
                .find(|value| matches!(value, Value::Obj(_) | Value::Str(_)))
                .filter(|_| self.is(Family::Go));
            return inner.map_or(schema, |inner| self.schema_within(inner, depth + 1));
        }
        let steps: Vec<&Lib> = lib
            .chain()
            .filter(|step| step.state.is_some() || self.apis.name(step.api) == "shape")
            .collect();
        for step in steps.into_iter().rev() {
            self.apply_builder(&mut schema, step, depth);
        }
        schema
    }

    fn apply_builder(&mut self, schema: &mut Schema, step: &Lib, depth: u32) {
        let (name, first) = (self.apis.name(step.api).to_owned(), step.args.at(0));
        let keeps = |schema: &mut Schema, machine: &mut Self, wanted: bool| {
            let listed: Vec<String> =
                machine.entry_parts(&first, 0).iter().map(|key| key.value.sketch()).collect();
            schema.fields.iter_mut().for_each(|fields| {
                fields.retain(|field| listed.contains(&field.param.name) == wanted)
            });
        };
        match name.as_str() {
            "string" | "number" | "boolean" => schema.set_type(&name),
            "int" | "bigint" => schema.set_type("integer"),
            "object" | "strictObject" | "looseObject" | "extend" | "merge" | "and" => {
                schema.set_type("object");
                let added = if matches!(first, Value::Lib(_)) {
                    self.schema_within(&first, depth + 1).fields
                } else {
                    self.shape(&first, depth)
                };
                let mut fields = schema.fields.take().unwrap_or_default();
                fields.retain(|old| {
                    added.iter().flatten().all(|new| new.param.name != old.param.name)
                });
                schema.fields = added.map(|added| [fields, added].concat());
                schema.is_open = name != "strictObject";
            }
            "strict" => schema.is_open = false,
            "pick" => keeps(schema, self, true),
            "omit" => keeps(schema, self, false),
            "array" => {
                let element = if first.is_nil() {
                    std::mem::take(schema)
                } else {
                    self.schema_within(&first, depth + 1)
                };
                schema.set_type("array");
                schema.element = Some(Rc::new(element));
            }
            "union" | "discriminatedUnion" | "or" => {
                let listed = step.args.values().find(|value| self.is_list(value)).cloned();
                let mut options: Vec<Schema> = listed
                    .map_or(vec![first.clone()], |list| {
                        self.elements(&list).into_iter().map(|option| option.value).collect()
                    })
                    .iter()
                    .map(|option| self.schema_within(option, depth + 1))
                    .collect();
                options.extend((name == "or").then(|| std::mem::take(schema)));
                *schema = Schema::any_of(options);
            }
            "optional" | "nullable" | "nullish" if first.is_nil() => schema.param.required = false,
            "optional" | "nullable" | "preprocess" | "pipe" | "zodToJsonSchema"
            | "toJSONSchema" | "fromJsonSchema" | "" | "zod-to-json-schema" => {
                if let Some(inner) = step
                    .args
                    .values()
                    .find(|value| matches!(value, Value::Lib(_)) || matches!(value, Value::Obj(_)))
                {
                    let checks = std::mem::take(&mut schema.checks);
                    *schema = self.schema_within(inner, depth);
                    schema.checks.extend(checks);
                }
            }
            "startsWith" => schema.checks.push(Check::Prefix(first)),
            "refine" => schema.checks.push(Check::Predicate(first)),
            "transform" => schema.checks.push(Check::Transform(first)),
            "superRefine" | "check" | "custom" => schema.checks.push(Check::Unjudged(step.span)),
            "meta" => {
                let description = self.field(&first, "description");
                self.constrain(schema, "description", &description, step.span, depth);
            }
            name if PLAIN_FORMATS.contains(&name) => schema.is_pinned = true,
            name => self.constrain(schema, name, &first, step.span, depth),
        }
    }

    /// A record of zod types, which may spread the `shape` of another object type.
    fn shape(&mut self, shape: &Value, depth: u32) -> Option<Vec<Schema>> {
        let spread = shape
            .as_obj()
            .and_then(|id| self.heap[id].fallback.clone())
            .and_then(|other| self.schema_within(&other, depth + 1).fields);
        Some([spread.unwrap_or_default(), self.properties(shape, depth)?].concat())
    }

    fn generic_schema(&mut self, lib: &Lib, depth: u32) -> Schema {
        let generic =
            lib.receiver.as_ref().map_or("", |generic| self.apis.name(generic.api)).to_owned();
        let args: Vec<Value> = lib.args.values().cloned().collect();
        let mut schema = match generic.as_str() {
            "Annotated" | "Required" | "NotRequired" => self.schema_within(&lib.args.at(0), depth),
            "Optional" | "Union" => self.schema_within(&Value::any_of(args.iter().cloned()), depth),
            _ => Schema { span: lib.span, ..Schema::default() },
        };
        match (generic.as_str(), builtin_type(&generic)) {
            ("Annotated", _) => args
                .iter()
                .skip(1)
                .for_each(|metadata| self.apply_metadata(&mut schema, metadata, depth)),
            ("Literal", _) => {
                self.constrain(&mut schema, "enum", &Value::tuple(args), lib.span, depth)
            }
            (_, Some(kind)) => {
                schema.set_type(kind);
                // Go keeps raw text in a slice of bytes.
                let is_bytes = lib
                    .args
                    .at(0)
                    .as_lib()
                    .is_some_and(|element| self.apis.name(element.api) == "byte");
                if kind == "array" && !is_bytes {
                    self.constrain(&mut schema, "items", &lib.args.at(0), lib.span, depth);
                }
            }
            _ => {}
        }
        schema
    }

    /// `Field(...)`, a validator, or a bare description, in `Annotated` or as a default.
    pub(super) fn apply_metadata(&mut self, schema: &mut Schema, metadata: &Value, depth: u32) {
        match metadata {
            Value::Str(_) => self.constrain(schema, "description", metadata, schema.span, depth),
            Value::Lib(lib) if self.apis.name(lib.api).ends_with("Validator") => {
                schema.checks.push(Check::Transform(lib.args.at(0)))
            }
            Value::Lib(lib) => lib.args.named.iter().for_each(|(keyword, given)| {
                self.constrain(schema, keyword, given, lib.span, depth)
            }),
            _ => {}
        }
    }

    /// A Python parameter or model field, from its type and what it is set to.
    pub(super) fn declared_schema(
        &mut self,
        name: &Name,
        declared: &Value,
        default: Option<&Value>,
        span: Span,
        depth: u32,
    ) -> Schema {
        let mut schema = self.schema_within(declared, depth);
        if !schema.checks.iter().any(|check| matches!(check, Check::Pattern(_))) {
            schema.span = span;
        }
        schema.param.required = default.is_none();
        if let Some(default) = default {
            let value = self.default_of_field(default, span).unwrap_or_default();
            if let Value::Lib(field) = default {
                self.apply_metadata(&mut schema, default, depth);
                schema.param.required = value.is_nil()
                    && field.args.keyword("default").is_none()
                    && !matches!(field.args.get(0), Some(Value::Nil));
            }
            self.constrain(&mut schema, "default", &value, span, depth);
        }
        if schema.param.name.is_empty() {
            schema.param.name = name.to_string();
        }
        Schema { key: Some(name.clone()), ..schema }
    }

    fn class_schema(&mut self, class: ObjId, depth: u32) -> Schema {
        let Some(info) = self.class_info(class) else { return Schema::default() };
        let mut schema = Schema { span: info.code.span, is_open: true, ..Schema::default() };
        if info.code.kind == ClassKind::Alias {
            let underlying = self.underlying(&Value::Obj(class));
            return self.schema_within(&underlying, depth + 1);
        }
        if self.derives_from_library(class, "enum") {
            self.constrain(&mut schema, "enum", &Value::Obj(class), info.code.span, depth);
            return schema;
        }
        if info.code.kind == ClassKind::Interface {
            return schema;
        }
        let mut fields = Vec::new();
        for (owner, at) in self.declared_fields(class) {
            let member = &owner.code.members[at];
            let declared = self.member_type(&owner, member);
            let default = self.inherited(class, &member.name).filter(|_| member.value.is_some());
            let mut field = self.declared_schema(
                &member.name,
                &declared,
                default.as_ref(),
                member.span,
                depth + 1,
            );
            self.apply_tag(&mut field, member.tag.as_deref().unwrap_or_default(), member.span);
            field.checks.extend(self.field_validators(class, &member.name));
            match field.fields.take_if(|_| member.kind == MemberKind::Embedded) {
                Some(promoted) => fields.extend(promoted),
                None => fields.push(field),
            }
        }
        schema.set_type("object");
        schema.checks = self.field_validators(class, "");
        let is_plain_dict =
            self.library_bases(class).iter().any(|base| self.apis.name(base.api) == "TypedDict");
        Schema { fields: Some(fields), class: (!is_plain_dict).then_some(class), ..schema }
    }

    /// A Go struct tag. Its constraints are only advertised, so they pin nothing.
    fn apply_tag(&mut self, field: &mut Schema, tag: &str, span: Span) {
        let value_of = |key: &str| {
            Some(
                tag.split_once(&format!("{key}:\""))?
                    .1
                    .replace("\\\"", "\u{1}")
                    .split('"')
                    .next()?
                    .replace('\u{1}', "\""),
            )
        };
        if let Some(json) = value_of("json").or_else(|| value_of("mapstructure")) {
            field.param.required = !json.contains(",omit");
            field.param.name = json
                .split(',')
                .next()
                .filter(|name| !name.is_empty())
                .map_or(field.param.name.clone(), str::to_owned);
        }
        let described =
            value_of("jsonschema_description").or_else(|| value_of("jsonschema")).map(|text| {
                text.split_once("description=")
                    .map_or(text.clone(), |(_, rest)| rest.replace("\\\\,", ","))
            });
        field.param.description = described
            .and_then(|text| self.text(&Value::str(&text), span))
            .or(field.param.description.take());
    }

    /// The methods that pydantic runs on a field or, for an empty name, on the whole model.
    fn field_validators(&mut self, class: ObjId, field: &str) -> Vec<Check> {
        let mut checks = Vec::new();
        for info in self
            .ancestors(class)
            .iter()
            .copied()
            .filter(|_| self.is(Family::Python))
            .filter_map(|class| self.class_info(class))
            .collect::<Vec<_>>()
        {
            for member in &info.code.members {
                let Some(ExprKind::Call { callee, .. }) =
                    member.value.as_ref().map(|value| &value.kind)
                else {
                    continue;
                };
                let ExprKind::Call { .. } = callee.kind else { continue };
                let Value::Lib(decorator) =
                    self.in_scope(info.scope, |machine| machine.hint(callee))
                else {
                    continue;
                };
                let applies = match self.apis.name(decorator.api) {
                    "field_validator" | "validator" => {
                        !field.is_empty()
                            && decorator.args.values().any(|name| {
                                name.as_str().is_some_and(|name| name == field || name == "*")
                            })
                    }
                    "model_validator" => {
                        field.is_empty()
                            && decorator.args.keyword("mode").and_then(Value::as_str)
                                == Some("after")
                    }
                    _ => false,
                };
                if let Some(Value::Func(method)) =
                    self.inherited(class, &member.name).filter(|_| applies)
                {
                    let this = (!field.is_empty()).then_some(Value::Obj(class));
                    checks.push(Check::Transform(
                        crate::eval::domain::Closure { this, ..(*method).clone() }.into(),
                    ));
                }
            }
        }
        checks
    }
}
