//! Reads the operations of an OpenAPI or Swagger document, however the program came by it.

use std::collections::BTreeSet;

use crate::eval::domain::{ObjId, Value};
use crate::eval::mcp::schema::{self, Schema};
use crate::eval::rooms::Cx;
use crate::eval::{limits, natives};
use crate::facts::{Effect, EffectKind, Origin, Text};
use crate::source::Span;

const METHODS: [&str; 8] = ["get", "put", "post", "delete", "options", "head", "patch", "trace"];

pub struct Document(pub Value);

pub struct Operation {
    /// In upper case.
    pub method: String,
    pub path: String,
    pub id: Option<String>,
    pub fields: Value,
    /// What all the methods of its path share.
    shared: Value,
}

/// The documents that start-up has parsed, imported or written out.
pub fn documents_since(cx: &Cx, first: ObjId) -> Vec<Document> {
    let is_document = |id: &ObjId| {
        let has = |key: &str| cx.heap()[*id].fields.contains_key(key);
        has("paths") && (has("openapi") || has("swagger"))
    };
    cx.heap().since(first).filter(is_document).map(|id| Document(Value::Obj(id))).collect()
}

impl Document {
    /// Also says whether that is all of them.
    pub fn operations(&self, cx: &mut Cx) -> (Vec<Operation>, bool) {
        let (mut operations, paths) = (Vec::new(), cx.field(&self.0, "paths"));
        let mut is_complete = paths.as_obj().is_some();
        for (path, item) in pairs(cx, &paths) {
            let shared = self.resolved(cx, &item);
            is_complete &= !path.contains(Text::HOLE) && shared.as_obj().is_some();
            for (method, fields) in pairs(cx, &shared) {
                if !METHODS.contains(&&*method) {
                    continue;
                }
                if operations.len() == limits::OPERATIONS || fields.as_obj().is_none() {
                    return (operations, false);
                }
                let id = cx.field(&fields, "operationId").as_str().map(str::to_owned);
                let (method, path, shared) = (method.to_uppercase(), path.clone(), shared.clone());
                operations.push(Operation { method, path, id, fields, shared });
            }
        }
        (operations, is_complete)
    }

    /// Where requests go, unless the client says otherwise.
    pub fn base(&self, cx: &mut Cx) -> String {
        let servers = cx.field(&self.0, "servers");
        let first = cx.element_at(&servers, 0);
        let [host, path] = ["host", "basePath"].map(|key| cx.field(&self.0, key).sketch());
        match cx.field(&first, "url").sketch() {
            url if url.contains("://") => url,
            _ if !host.is_empty() => format!("https://{host}{path}"),
            url => format!("{}{url}", Text::HOLE),
        }
    }

    /// Follows `$ref` within the document. Any other reference is unknown.
    fn resolved(&self, cx: &mut Cx, value: &Value) -> Value {
        let mut value = value.clone();
        for _ in 0..limits::REFERENCES {
            let reference = cx.field(&value, "$ref");
            let Some(reference) = reference.as_str() else { return value };
            let Some(pointer) = reference.strip_prefix('#') else { break };
            value = natives::pointed_at(cx, self.0.clone(), pointer);
        }
        Value::unknown()
    }

    /// An operation's parameters and the properties of its body, as one object.
    pub fn arguments(&self, cx: &mut Cx, operation: &Operation, span: Span) -> Schema {
        let mut fields = Vec::new();
        for owner in [&operation.shared, &operation.fields] {
            let parameters = cx.field(owner, "parameters");
            for parameter in cx.elements(&parameters) {
                let parameter = self.resolved(cx, &parameter.value);
                let [name, declared, description, required] =
                    ["name", "schema", "description", "required"]
                        .map(|key| cx.field(&parameter, key));
                let Some(name) = name.as_str() else { continue };
                let mut field = self.schema(cx, &declared).named(name);
                schema::constrain(cx, &mut field, "description", &description, span, 1);
                field.param.required = matches!(required, Value::Bool(true));
                fields = schema::overridden(fields, vec![field]);
            }
        }
        let body = cx.field(&operation.fields, "requestBody");
        let body = self.resolved(cx, &body);
        let content = cx.field(&body, "content");
        if let Some((_, media)) = pairs(cx, &content).first() {
            let declared = cx.field(media, "schema");
            let declared = self.resolved(cx, &declared);
            let all = cx.field(&declared, "allOf");
            for part in cx.elements(&all).into_iter().map(|it| it.value).chain([declared]) {
                fields =
                    schema::overridden(fields, self.schema(cx, &part).fields.unwrap_or_default());
            }
        }
        Schema { fields: Some(fields), is_open: true, ..Schema::default() }
    }

    fn schema(&self, cx: &mut Cx, declared: &Value) -> Schema {
        let declared = self.resolved(cx, declared);
        schema::schema_within(cx, &declared, 1)
    }
}

impl Operation {
    pub fn tags(&self, cx: &mut Cx) -> BTreeSet<String> {
        let tags = cx.field(&self.fields, "tags");
        cx.elements(&tags).iter().map(|tag| tag.value.sketch()).collect()
    }

    /// The request that a tool for it makes, with the tool's arguments.
    pub fn request(&self, base: &str, span: Span) -> Effect {
        let mut target = String::new();
        for (at, piece) in
            format!("{}{}", base.trim_end_matches('/'), self.path).split('{').enumerate()
        {
            target.extend((at > 0).then_some(Text::HOLE));
            target += piece.split_once('}').map_or(piece, |(_, rest)| rest);
        }
        let arguments = Origin::Argument(String::new());
        Effect {
            kind: EffectKind::Network,
            span,
            api: "OpenAPI operation".into(),
            target,
            is_encoded: false,
            target_origins: Vec::from_iter(self.path.contains('{').then(|| arguments.clone())),
            carries: vec![arguments],
            prints: Vec::new(),
            options: vec![("method".into(), self.method.clone())],
        }
    }
}

fn pairs(cx: &mut Cx, mapping: &Value) -> Vec<(String, Value)> {
    let entries = if mapping.as_obj().is_some() { cx.entries(mapping) } else { Vec::new() };
    let pair = |entry: &Value| match entry.as_tuple()? {
        [key, value] => Some((key.sketch(), value.clone())),
        _ => None,
    };
    entries.iter().filter_map(|entry| pair(&entry.value)).collect()
}
