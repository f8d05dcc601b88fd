//! Reads a saved `tools/list` result, for a server whose source is not to be had.

mod capture;

use jsonc_parser::ast::{Object, StringLit, Value};
use jsonc_parser::common::{Range, Ranged};

use super::limits;
use crate::budget::Account;
use crate::facts::{Analysis, Annotations, Item, ItemKind, Param, Server, Text};
use crate::gap::{Gap, Weight};
use crate::link::Program;
use crate::source::{FileId, Span};
use capture::Capture;

const LISTS: [(&str, ItemKind); 4] = [
    ("tools", ItemKind::Tool),
    ("prompts", ItemKind::Prompt),
    ("resources", ItemKind::Resource),
    ("resourceTemplates", ItemKind::Resource),
];

const SAVE_AGAIN: &str = "Save the whole `tools/list` result again, as the server sends it";
const GET_SOURCE: &str = "Review the server's source, if it is to be had";

/// `None` unless the target is one file that is not source code.
pub fn read(program: &Program) -> Option<Analysis> {
    let first = program.target.single_file.then(|| program.sources.iter().next())?;
    let (file, source) = first.filter(|(_, it)| it.language.is_none())?;
    if !program.target.affords_list(source) {
        return Some(Analysis::default());
    }
    let most = program.target.budget.scaled(limits::ENTRIES as u64) as usize;
    let mut reader = Reader { file, ..Reader::default() };
    let problem = match parse(&source.text) {
        Ok(root) => {
            root.iter().for_each(|root| reader.message(root));
            None
        }
        Err(error) => {
            let capture = Capture::of(&source.text);
            reader.captured(&capture);
            let is_whole = !capture.messages.is_empty() && capture.damaged.is_empty();
            (!is_whole).then(|| format!("not valid JSON: {error}"))
        }
    };
    let is_cut = reader.server.items.len() > most;
    reader.server.items.truncate(most);
    let server = reader.has_list.then_some(reader.server);
    let (reason, remedy) = match (&server, problem) {
        (Some(_), _) => ("a saved tool list: handlers were not reviewed".into(), GET_SOURCE),
        (None, Some(problem)) => (problem, SAVE_AGAIN),
        (None, None) => ("not a `tools/list` result: it has no `tools` array".into(), SAVE_AGAIN),
    };
    let mut gaps = vec![Gap::new(&source.path, Weight::Open, reason, remedy)];
    gaps.extend(is_cut.then(|| Account::Memory.gap(&source.path)));
    let unsaved = "the list has further pages that were not saved";
    let cursors = reader.cursors.into_values().map(|span| (span, unsaved));
    for (span, reason) in reader.skipped.into_iter().chain(cursors).filter(|_| server.is_some()) {
        let gap = Gap::at(program.sources, span, Weight::Open, reason, SAVE_AGAIN);
        gaps.push(gap.hiding_surface());
    }
    Some(Analysis { servers: server.into_iter().collect(), gaps, ..Analysis::default() })
}

fn parse(text: &str) -> Result<Option<Value<'_>>, jsonc_parser::errors::ParseError> {
    Ok(jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default())?.value)
}

/// The last of several equal keys, as in most clients.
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

#[derive(Default)]
struct Reader {
    file: FileId,
    /// Where the message that is being read starts.
    offset: usize,
    server: Server,
    has_list: bool,
    skipped: Vec<(Span, &'static str)>,
    /// For each kind of list, where its last page says that there is another.
    cursors: std::collections::BTreeMap<ItemKind, Span>,
}

impl Reader {
    fn captured(&mut self, capture: &Capture) {
        for &start in &capture.damaged {
            self.skip(Range { start, end: start }, "a message that is cut short was skipped");
        }
        for range in &capture.messages {
            self.offset = range.start;
            if let Ok(Some(root)) = parse(&capture.text[range.clone()]) {
                self.message(&root);
            }
        }
        // A client may ask for a list more than once.
        let mut seen = rustc_hash::FxHashSet::default();
        self.server.items.retain(|item| {
            let texts: Vec<String> =
                item.texts().chain(&item.other_texts).map(|it| it.value.clone()).collect();
            seen.insert((item.kind, item.name.clone(), texts))
        });
    }

    fn skip(&mut self, range: Range, reason: &'static str) {
        self.skipped.push((self.span(range), reason));
    }

    fn message(&mut self, root: &Value) {
        if !self.has_list {
            self.server.span = self.span(root.range());
        }
        if let Some(array) = root.as_array() {
            let objects = || array.elements.iter().filter(|it| it.as_object().is_some());
            if objects().filter_map(Value::as_object).any(|it| field(it, "jsonrpc").is_some()) {
                return objects().for_each(|it| self.message(it));
            }
            self.server.items = self.items(&array.elements, ItemKind::Tool);
            self.has_list = !self.server.items.is_empty();
        }
        let Some(root) = root.as_object() else { return };
        let result = field(root, "result").and_then(Value::as_object).unwrap_or(root);
        for (key, kind) in LISTS {
            let Some(list) = field(result, key).and_then(Value::as_array) else { continue };
            let items = self.items(&list.elements, kind);
            self.server.items.extend(items);
            self.has_list = true;
            match field(result, "nextCursor").and_then(Value::as_string_lit) {
                Some(cursor) => self.cursors.insert(kind, self.span(cursor.range)),
                None => self.cursors.remove(&kind),
            };
        }
        self.server.instructions =
            self.text_at(result, "instructions").or(self.server.instructions.take());
        let info = field(result, "serverInfo").and_then(Value::as_object);
        let name = info.and_then(|it| string(it, "name"));
        self.server.name = name.map(str::to_owned).or(self.server.name.take());
    }

    fn items(&mut self, entries: &[Value], kind: ItemKind) -> Vec<Item> {
        let mut items = Vec::new();
        for entry in entries {
            match self.item(entry, kind) {
                Some(item) => items.push(item),
                None => self.skip(entry.range(), "an entry with no name was skipped"),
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
        let [start, end] = [range.start, range.end].map(|at| (self.offset + at) as u32);
        Span { file: self.file, start, end }
    }
}
