//! Reads a saved `tools/list` result, for a server whose source is not to be had.

use jsonc_parser::ast::{Object, StringLit, Value};
use jsonc_parser::common::{Range, Ranged};

use crate::facts::{Analysis, Annotations, Item, ItemKind, Param, Server, Text};
use crate::gap::{Gap, Weight};
use crate::link::Program;
use crate::source::{FileId, Span};

const LISTS: [(&str, ItemKind); 4] = [
    ("tools", ItemKind::Tool),
    ("prompts", ItemKind::Prompt),
    ("resources", ItemKind::Resource),
    ("resourceTemplates", ItemKind::Resource),
];

const SAVE_AGAIN: &str = "Save the whole `tools/list` result again, as the server sends it";
const GET_SOURCE: &str = "Review the server's source, if it is to be had";

/// `None` unless the target is one JSON file.
pub fn read(program: &Program) -> Option<Analysis> {
    let (file, source) = program.sources.iter().next().filter(|_| program.target.single_file)?;
    let extension = source.path.rsplit('.').next()?.to_ascii_lowercase();
    if !matches!(&*extension, "json" | "jsonc") {
        return None;
    }
    let mut reader = Reader { file, skipped: Vec::new() };
    let parsed = jsonc_parser::parse_to_ast(&source.text, &Default::default(), &Default::default());
    let (server, reason) = match parsed {
        Ok(parsed) => match parsed.value.and_then(|root| reader.server(&root)) {
            Some(server) => (Some(server), "a saved tool list: handlers were not reviewed".into()),
            None => (None, "not a `tools/list` result: it has no `tools` array".into()),
        },
        Err(error) => (None, format!("not valid JSON: {error}")),
    };
    let remedy = if server.is_some() { GET_SOURCE } else { SAVE_AGAIN };
    let mut gaps = vec![Gap::new(&source.path, Weight::Open, reason, remedy)];
    for (start, reason) in std::mem::take(&mut reader.skipped) {
        let span = reader.span(Range { start, end: start });
        gaps.push(
            Gap::at(program.sources, span, Weight::Open, reason, SAVE_AGAIN).hiding_surface(),
        );
    }
    Some(Analysis { servers: server.into_iter().collect(), gaps, ..Analysis::default() })
}

/// The last of several equal keys, as in JavaScript and Python clients.
fn field<'o, 'a>(object: &'o Object<'a>, name: &str) -> Option<&'o Value<'a>> {
    object.properties.iter().rfind(|field| field.name.as_str() == name).map(|field| &field.value)
}

fn string<'o>(object: &'o Object, name: &str) -> Option<&'o str> {
    Some(&field(object, name)?.as_string_lit()?.value)
}

fn flag(object: &Object, name: &str) -> Option<bool> {
    Some(field(object, name)?.as_boolean_lit()?.value)
}

fn elements<'o, 'a>(object: &'o Object<'a>, name: &str) -> &'o [Value<'a>] {
    field(object, name).and_then(Value::as_array).map_or(&[], |array| &array.elements)
}

struct Reader {
    file: FileId,
    skipped: Vec<(usize, &'static str)>,
}

impl Reader {
    fn server(&mut self, root: &Value) -> Option<Server> {
        let mut server = Server { span: self.span(root.range()), ..Server::default() };
        if let Some(array) = root.as_array() {
            server.items = self.items(&array.elements, ItemKind::Tool);
            return (!server.items.is_empty()).then_some(server);
        }
        let root = root.as_object()?;
        let result = field(root, "result").and_then(Value::as_object).unwrap_or(root);
        LISTS.iter().find_map(|(key, _)| field(result, key)?.as_array())?;
        for (key, kind) in LISTS {
            server.items.extend(self.items(elements(result, key), kind));
        }
        if let Some(cursor) = field(result, "nextCursor").and_then(Value::as_string_lit) {
            self.skipped
                .push((cursor.range.start, "the list has further pages that were not saved"));
        }
        server.instructions = self.text_at(result, "instructions");
        let info = field(result, "serverInfo").and_then(Value::as_object);
        server.name = info.and_then(|info| string(info, "name")).map(str::to_owned);
        Some(server)
    }

    fn items(&mut self, entries: &[Value], kind: ItemKind) -> Vec<Item> {
        let mut items = Vec::new();
        for entry in entries {
            match self.item(entry, kind) {
                Some(item) => items.push(item),
                None => self.skipped.push((entry.start(), "an entry with no name was skipped")),
            }
        }
        items
    }

    fn item(&self, entry: &Value, kind: ItemKind) -> Option<Item> {
        let object = entry.as_object()?;
        let name = field(object, "name")?.as_string_lit()?;
        let part = |key| field(object, key).and_then(Value::as_object);
        let schema = part("inputSchema").or_else(|| part("input_schema"));
        let hint = |key| flag(part("annotations")?, key);
        let mut item = Item {
            kind,
            name: name.value.to_string(),
            title: self.text_at(object, "title"),
            description: self.text_at(object, "description"),
            uri: string(object, "uri").or_else(|| string(object, "uriTemplate")).map(str::to_owned),
            params: schema.map(|schema| self.properties(schema)).unwrap_or_default(),
            open_schema: schema.is_some_and(|it| flag(it, "additionalProperties") != Some(false)),
            annotations: Annotations {
                read_only: hint("readOnlyHint"),
                destructive: hint("destructiveHint"),
                idempotent: hint("idempotentHint"),
                open_world: hint("openWorldHint"),
            },
            span: self.span(name.range),
            ..Item::default()
        };
        let mut known: rustc_hash::FxHashSet<Span> = item.texts().map(|text| text.span).collect();
        known.insert(item.span);
        self.strings(entry, &mut item.other_texts);
        item.other_texts.retain(|text| !known.contains(&text.span));
        Some(item)
    }

    fn properties(&self, schema: &Object) -> Vec<Param> {
        let required: rustc_hash::FxHashSet<&str> = (elements(schema, "required").iter())
            .filter_map(|name| Some(&*name.as_string_lit()?.value))
            .collect();
        let properties = field(schema, "properties").and_then(Value::as_object);
        (properties.iter().flat_map(|object| &object.properties))
            .map(|property| Param {
                name: property.name.as_str().to_owned(),
                required: required.contains(property.name.as_str()),
                ..property.value.as_object().map(|schema| self.param(schema)).unwrap_or_default()
            })
            .collect()
    }

    fn param(&self, schema: &Object) -> Param {
        let mut children = self.properties(schema);
        children.extend(field(schema, "items").and_then(Value::as_object).map(|it| self.param(it)));
        let choices = elements(schema, "enum").iter().chain(field(schema, "const"));
        let max_length = field(schema, "maxLength").and_then(Value::as_number_lit);
        Param {
            type_name: string(schema, "type").map(str::to_owned),
            description: self.text_at(schema, "description"),
            default: self.text_at(schema, "default"),
            choices: choices.filter_map(Value::as_string_lit).map(|it| self.text(it)).collect(),
            pattern: string(schema, "pattern").map(str::to_owned),
            max_length: max_length.and_then(|number| number.value.parse().ok()),
            children,
            ..Param::default()
        }
    }

    /// Clients hand the model the whole definition, fields that no standard names included.
    fn strings(&self, value: &Value, found: &mut Vec<Text>) {
        match value {
            Value::StringLit(literal) => found.push(self.text(literal)),
            Value::Array(array) => array.elements.iter().for_each(|it| self.strings(it, found)),
            Value::Object(object) => {
                for field in &object.properties {
                    let key = field.name.as_str();
                    if key.contains(' ') || !key.is_ascii() {
                        let span = self.span(field.name.range());
                        found.push(Text { value: key.to_owned(), span, ..Text::default() });
                    }
                    self.strings(&field.value, found);
                }
            }
            _ => {}
        }
    }

    fn text_at(&self, object: &Object, key: &str) -> Option<Text> {
        Some(self.text(field(object, key)?.as_string_lit()?))
    }

    fn text(&self, literal: &StringLit) -> Text {
        Text { value: literal.value.to_string(), span: self.span(literal.range), ..Text::default() }
    }

    fn span(&self, range: Range) -> Span {
        Span { file: self.file, start: range.start as u32, end: range.end as u32 }
    }
}
