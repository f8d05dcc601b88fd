//! Reads the definition of a tool, resource or prompt, whatever object holds it.

use std::rc::Rc;

use super::registry::Entry;
use super::schema::Schema;
use super::{additions, handlers, schema, schema_types, texts};
use crate::eval::domain::{Closure, Element, ObjId, PathFacts, Value};
use crate::eval::interp::sorted;
use crate::eval::natives;
use crate::eval::rooms::Cx;
use crate::facts::{Annotations, Item, ItemKind, Text};
use crate::ir::{Param, ParamKind, Pattern};
use crate::source::Span;

const SCHEMA_KEYS: [&str; 6] =
    ["inputSchema", "rawInputSchema", "parameters", "argsSchema", "arguments", "schema"];

/// The parts of a definition, each nil when it is not given.
#[derive(Clone, Default)]
pub struct Definition {
    pub name: Value,
    pub title: Value,
    pub description: Value,
    pub uri: Value,
    pub schema: Value,
    pub annotations: Value,
    pub handler: Value,
    /// For each argument, the function that completes it.
    pub completers: Value,
    pub span: Span,
}

pub fn definition(cx: &mut Cx, object: &Value, span: Span) -> Definition {
    // A library's helper that joins the options to their function.
    if let Some(lib) = object.as_lib().filter(|_| !cx.lang().structs)
        && let [options, function] = &lib.args.positional[..]
        && options.value.as_obj().is_some()
        && !cx.field(&options.value, "name").is_nil()
    {
        return Definition {
            handler: function.value.clone(),
            ..definition(cx, &options.value, span)
        };
    }
    let mut first = |names: &[&str]| {
        let mut values = names.iter().map(|name| cx.field(object, name));
        values.find(|value| !value.is_nil()).unwrap_or_default()
    };
    let mut definition = Definition {
        name: first(&["name"]),
        title: first(&["title"]),
        description: first(&["description"]),
        uri: first(&["uri", "uriTemplate"]),
        schema: first(&SCHEMA_KEYS),
        annotations: first(&["annotations"]),
        handler: first(&["execute", "load", "fn", "handler", "createTask"]),
        completers: first(&["complete"]),
        span,
    };
    match object {
        Value::Obj(id) if cx.heap()[*id].span != Span::default() && !definition.name.is_nil() => {
            definition.span = cx.heap()[*id].span
        }
        Value::Lib(lib) if lib.state.is_some() => {
            definition.span = lib.span;
            if definition.handler.is_nil() && lib.args.at(0).is_callable() {
                definition.handler = lib.args.at(0);
            }
        }
        _ => {}
    }
    definition
}

/// What a value can be, without the nil or the empty struct that is returned beside an error.
pub fn among<'v>(cx: &Cx, objects: &'v Value) -> Vec<&'v Value> {
    let is_empty = |id: ObjId| cx.lang().zero_values && cx.heap()[id].fields.is_empty();
    let is_blank = |it: &&Value| it.is_nil() || it.as_obj().is_some_and(is_empty);
    let (blank, filled): (Vec<_>, Vec<_>) = objects.alternatives().partition(is_blank);
    if filled.is_empty() { blank } else { filled }
}

/// One entry for each name that the definition can have by default.
pub fn entries_of<'p>(
    cx: &mut Cx<'p>,
    kind: ItemKind,
    mut definition: Definition,
    by_signature: bool,
    when: &PathFacts,
) -> Vec<Entry<'p>> {
    let mut span = definition.span;
    let function = cx.unwrapped(&definition.handler);
    let mut schema =
        (!definition.schema.is_nil()).then(|| arguments_schema(cx, &definition.schema));
    if let Some(function) = function.as_ref().filter(|_| by_signature) {
        let handler = definition.handler.non_nil().by_default().clone();
        for (part, attribute) in
            [(&mut definition.name, "__name__"), (&mut definition.description, "__doc__")]
        {
            let own = cx.member(&handler, attribute, span).unwrap_or_default();
            *part = part.map(|given| if given.is_nil() { own.clone() } else { given.clone() });
        }
        schema = Some(signature_schema(cx, function));
        let code = function.code.span;
        if code.file != span.file || code.start.abs_diff(span.start) >= 4000 {
            span = code;
        }
    }
    let mut description = texts::text(cx, &definition.description, span);
    if let Some(text) = description.as_mut().filter(|_| cx.lang().sdk_reads_signatures) {
        text.value = natives::dedented(&text.value);
    }
    let is_inside = |text: &&Text| {
        text.span.file == span.file
            && text.span.start.abs_diff(span.start) < 4000 + span.end - span.start
    };
    let elsewhere = description.as_ref().filter(|text| !is_inside(text) && !by_signature);
    let span = elsewhere.map_or(span, |text| text.span);
    let title = match definition.title {
        Value::Nil => cx.field(&definition.annotations, "title"),
        given => given,
    };
    let uri = definition.uri.as_lib().and_then(|it| it.args.get(0)).unwrap_or(&definition.uri);
    let uri = (!uri.is_nil()).then(|| uri.sketch());
    let title = texts::text(cx, &title, span);
    let annotations = self::annotations(cx, &definition.annotations);
    let choices = when.choices().chain(cx.facts().choices());
    let item = Item {
        kind,
        title,
        description,
        params: schema.iter().flat_map(|schema| schema.to_param().children).collect(),
        open_schema: schema.as_ref().is_none_or(|schema| schema.is_open),
        annotations,
        span,
        handler: function.map(|function| function.code.span),
        listed_when: sorted(choices.filter_map(|choice| choice.origin().cloned()).collect()),
        enabled_by: cx.facts().last_setting().map(|it| it.to_string()),
        listed_by: when.last_setting().map(|it| it.to_string()),
        uri: uri.clone(),
        ..Item::default()
    };
    let unnamed =
        uri.as_deref().or((kind == ItemKind::Completion).then_some("completion/complete"));
    let name = if definition.name.is_nil() {
        unnamed.map_or_else(Value::unknown, Value::str)
    } else {
        definition.name
    };
    let schema = schema.map(Rc::new);
    let entry = |own: String| {
        let mut item = Item { name: own, ..item.clone() };
        if kind == ItemKind::Tool && item.name.contains(Text::HOLE) {
            item.listed_when.extend(additions::origins_of_name(&name));
        }
        Entry { item, schema: schema.clone(), handler: None }
    };
    names_of(&name, kind).into_iter().map(entry).collect()
}

/// A prompt lists its arguments; everything else has a schema.
fn arguments_schema(cx: &mut Cx, given: &Value) -> Schema {
    if !cx.is_list(given) {
        let mut schema = schema::schema_of(cx, given);
        let is_written = given.alternatives().all(|it| it.is_nil() || it.as_obj().is_some());
        schema.is_lost |= schema.fields.is_none() && !is_written;
        return schema;
    }
    let elements = cx.elements(given);
    let argument = |element: Element| {
        let [name, description] = ["name", "description"].map(|key| cx.field(&element.value, key));
        let mut field = Schema::default().named(&name.sketch());
        field.param.description = texts::text(cx, &description, Span::default());
        field
    };
    let fields = Some(elements.into_iter().map(argument).collect());
    Schema { fields, is_open: true, ..Schema::default() }
}

fn signature_schema(cx: &mut Cx, function: &Closure) -> Schema {
    let mut fields = Vec::new();
    for param in function.code.params.iter().skip(usize::from(function.this.is_some())) {
        let (Pattern::Name(name), ParamKind::Plain | ParamKind::KeywordOnly) =
            (&param.target, param.kind)
        else {
            continue;
        };
        let (declared, default) = declaration_of(cx, function, param);
        let default = default.as_ref();
        if handlers::injected(cx, function, param, &declared, default).is_none() {
            fields.push(schema_types::declared_schema(cx, name, &declared, default, param.span, 1));
        }
    }
    Schema { fields: Some(fields), is_open: true, ..Schema::default() }
}

pub fn declaration_of(cx: &mut Cx, function: &Closure, param: &Param) -> (Value, Option<Value>) {
    cx.in_scope(function.scope, |cx| {
        let declared = param.hint.as_ref().map_or_else(Value::unknown, |hint| cx.hint(hint));
        (declared, param.default.as_ref().map(|default| cx.eval(default).unwrap_or_default()))
    })
}

fn annotations(cx: &mut Cx, given: &Value) -> Annotations {
    let mut hint = |name| {
        if let Value::Bool(value) = cx.field(given, name) { Some(value) } else { None }
    };
    Annotations {
        read_only: hint("readOnlyHint"),
        destructive: hint("destructiveHint"),
        idempotent: hint("idempotentHint"),
        open_world: hint("openWorldHint"),
    }
}

/// The complete spellings that need no setting changed, or else the best that there is.
fn names_of(name: &Value, kind: ItemKind) -> Vec<String> {
    let mut spellings = name.non_nil().spellings();
    spellings.retain(|(spelling, _)| !spelling.is_empty());
    let cost = |(spelling, when): &(String, PathFacts)| {
        (spelling.contains(Text::HOLE), when.settings().count())
    };
    let least = spellings.iter().map(cost).min();
    spellings.retain(|spelling| Some(cost(spelling)) == least);
    let mut names: Vec<String> = spellings.into_iter().map(|(spelling, _)| spelling).collect();
    // Separators alone are what is left of a name whose parts were taken to be empty.
    for name in names.iter_mut().filter(|it| kind == ItemKind::Tool && it.len() > 1) {
        if name.chars().all(|c| "-_".contains(c)) {
            *name = format!("{0}{name}{0}", Text::HOLE);
        }
    }
    names.dedup();
    if names.is_empty() && kind == ItemKind::Tool {
        names.push(Text::HOLE.into());
    }
    names
}
