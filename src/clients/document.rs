//! JSON, TOML and YAML as one kind of tree, in which every value knows its place.

use std::fmt;
use std::ops::Range;

use indexmap::IndexMap;
use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use serde::de::{self, Deserialize, Deserializer};
use serde_saphyr::Spanned;
use toml::de::DeValue;

#[derive(Debug, Default)]
pub struct Node {
    pub bytes: Range<usize>,
    /// Those of its key, or its own if it has none.
    pub key: Range<usize>,
    pub value: Value,
}

#[derive(Debug, Default)]
pub enum Value {
    #[default]
    Nothing,
    /// Numbers and booleans too, as a program is given them.
    Text(String),
    List(Vec<Node>),
    /// Of two equal keys the later counts, as in the clients.
    Map(IndexMap<String, Node>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Json,
    Toml,
    Yaml,
}

impl Syntax {
    pub fn of(file_name: &str) -> Self {
        let parts = || file_name.split('.').skip(1).map(str::to_ascii_lowercase);
        let named = parts().find_map(|part| match &*part {
            "toml" => Some(Self::Toml),
            "yaml" | "yml" => Some(Self::Yaml),
            _ => None,
        });
        named.unwrap_or(Self::Json)
    }
}

/// The error names a line and never quotes it, since it may hold a secret.
pub fn parse(text: &str, syntax: Syntax) -> Result<Node, String> {
    match syntax {
        Syntax::Json => {
            let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default());
            let parsed = parsed.map_err(|error| {
                let (line, column) = (error.line_display(), error.column_display());
                format!("line {line}, column {column} is not valid JSON: {}", error.kind())
            })?;
            Ok(parsed.value.map(from_json).unwrap_or_default())
        }
        Syntax::Toml => {
            let table = toml::de::DeTable::parse(text).map_err(|error| {
                let before = text.get(..error.span().map_or(0, |it| it.start)).unwrap_or_default();
                format!(
                    "line {} is not valid TOML: {}",
                    before.split('\n').count(),
                    error.message()
                )
            })?;
            Ok(from_toml(0..text.len(), DeValue::Table(table.into_inner())))
        }
        Syntax::Yaml => serde_saphyr::from_str(text).map(from_yaml).map_err(|error| {
            let line = error.location().map_or(1, |it| it.line());
            format!("line {line} is not valid YAML")
        }),
    }
}

impl Node {
    fn new(bytes: Range<usize>, value: Value) -> Self {
        Self { key: bytes.clone(), bytes, value }
    }

    pub fn text(&self) -> Option<&str> {
        if let Value::Text(text) = &self.value { Some(text) } else { None }
    }

    pub fn items(&self) -> &[Self] {
        if let Value::List(items) = &self.value { items } else { &[] }
    }

    pub fn fields(&self) -> impl Iterator<Item = (&str, &Self)> {
        let map = if let Value::Map(map) = &self.value { Some(map) } else { None };
        map.into_iter().flatten().map(|(key, node)| (&**key, node))
    }

    pub fn field(&self, key: &str) -> Option<&Self> {
        if let Value::Map(map) = &self.value { map.get(key) } else { None }
    }

    pub fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    /// The keys of a path have `/` between them.
    pub fn at(&self, path: &str) -> Option<&Self> {
        let mut node = self;
        for key in path.split('/') {
            node = node.field(key)?;
        }
        Some(node).filter(|it| !matches!(it.value, Value::Nothing))
    }

    pub fn says(&self, path: &str, text: &str) -> bool {
        self.at(path).and_then(Self::text) == Some(text)
    }

    /// What is at a path in which one `*` stands for any key, each with that key.
    pub fn select(&self, path: &str) -> Vec<(Option<&str>, &Self)> {
        let Some((before, after)) = path.split_once("/*") else {
            return Vec::from_iter(self.at(path).map(|node| (None, node)));
        };
        let fields = self.at(before).into_iter().flat_map(Self::fields);
        let found = fields.filter_map(|(key, node)| match after.strip_prefix('/') {
            Some(rest) => Some((Some(key), node.at(rest)?)),
            None => Some((Some(key), node)),
        });
        found.collect()
    }
}

fn from_json(value: ast::Value) -> Node {
    let bytes = value.start()..value.end();
    let field = |field: ast::ObjectProp| {
        let key = field.name.start()..field.name.end();
        (field.name.into_string(), Node { key, ..from_json(field.value) })
    };
    let value = match value {
        ast::Value::StringLit(it) => Value::Text(it.value.into()),
        ast::Value::NumberLit(it) => Value::Text(it.value.into()),
        ast::Value::BooleanLit(it) => Value::Text(it.value.to_string()),
        ast::Value::Object(it) => Value::Map(it.properties.into_iter().map(field).collect()),
        ast::Value::Array(it) => Value::List(it.elements.into_iter().map(from_json).collect()),
        ast::Value::NullKeyword(_) => Value::Nothing,
    };
    Node::new(bytes, value)
}

fn from_toml(bytes: Range<usize>, value: DeValue) -> Node {
    let node = |it: toml::Spanned<DeValue>| from_toml(it.span(), it.into_inner());
    let value = match value {
        DeValue::String(it) => Value::Text(it.into()),
        DeValue::Integer(it) => Value::Text(it.to_string()),
        DeValue::Float(it) => Value::Text(it.to_string()),
        DeValue::Boolean(it) => Value::Text(it.to_string()),
        DeValue::Datetime(it) => Value::Text(it.to_string()),
        DeValue::Array(items) => Value::List(items.into_iter().map(node).collect()),
        DeValue::Table(table) => {
            let fields = table
                .into_iter()
                .map(|(key, it)| (key.get_ref().to_string(), Node { key: key.span(), ..node(it) }));
            let mut fields: IndexMap<_, _> = fields.collect();
            fields.sort_by(|_, a, _, b| a.key.start.cmp(&b.key.start));
            Value::Map(fields)
        }
    };
    Node::new(bytes, value)
}

struct Yaml(Value);

fn from_yaml(yaml: Spanned<Yaml>) -> Node {
    Node::new(bytes_of(&yaml), yaml.value.0)
}

fn bytes_of<T>(yaml: &Spanned<T>) -> Range<usize> {
    let span = yaml.referenced.span();
    let start = span.byte_offset().unwrap_or_default() as usize;
    start..start + span.byte_len().unwrap_or_default() as usize
}

impl<'de> Deserialize<'de> for Yaml {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue).map(Self)
    }
}

struct AnyValue;

macro_rules! as_text {
    ($($visit:ident: $type:ty),*) => {
        $(fn $visit<E>(self, value: $type) -> Result<Value, E> {
            Ok(Value::Text(value.to_string()))
        })*
    };
}

impl<'de> de::Visitor<'de> for AnyValue {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("any value")
    }

    as_text!(visit_str: &str, visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64);
    as_text!(visit_i128: i128, visit_u128: u128);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Nothing)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Nothing)
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = access.next_element()? {
            items.push(from_yaml(item));
        }
        Ok(Value::List(items))
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut fields = IndexMap::new();
        while let Some((key, value)) = access.next_entry::<Spanned<String>, _>()? {
            let node = Node { key: bytes_of(&key), ..from_yaml(value) };
            fields.insert(key.value, node);
        }
        Ok(Value::Map(fields))
    }
}
