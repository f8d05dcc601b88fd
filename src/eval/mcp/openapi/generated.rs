//! The tools that FastMCP makes of a document's operations, or of an application's routes.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::document::Document;
use crate::eval::domain::{Args, PathFacts, Value};
use crate::eval::interp::sorted;
use crate::eval::mcp::definitions::{self, Definition};
use crate::eval::mcp::protocol::builtin_of;
use crate::eval::mcp::registration::{self, Registrar};
use crate::eval::natives::{self, Call, select};
use crate::eval::rooms::Cx;
use crate::eval::web;
use crate::facts::{ItemKind, Text};
use crate::models::{Model, Protocol};

const LONGEST_NAME: usize = 56;
/// The options that are functions, and may change any name or kind.
const HOOKS: [&str; 2] = ["route_map_fn", "mcp_component_fn"];

pub fn register_operations<'p>(cx: &mut Cx<'p>, server: usize, model: &'p Model, call: &Call) {
    let Some(builtin) = builtin_of(model, Protocol::Operations) else { return };
    let source = select(cx, &builtin.at, call).unwrap_or_else(Value::unknown);
    let maker = &mut Maker { call, server, taken: FxHashMap::default() };
    let mut is_complete = HOOKS.iter().all(|hook| maker.option(hook).is_nil());
    match &model.register {
        Some(register) => {
            is_complete &= maker.add_routes(cx, &source, Registrar { server, register, model })
        }
        None => {
            let client = select(cx, &builtin.rest, call).unwrap_or_default();
            for document in source.non_nil().alternatives() {
                is_complete &= maker.add_document(cx, &Document(document.clone()), &client);
            }
        }
    }
    if !is_complete {
        cx.host.registry.servers[server].runtime_tools.push(call.span);
    }
}

struct Maker<'c> {
    call: &'c Call<'c>,
    server: usize,
    /// How often each name has been given.
    taken: FxHashMap<String, usize>,
}

impl Maker<'_> {
    fn option(&self, name: &str) -> Value {
        self.call.args.keyword(name).cloned().unwrap_or_default()
    }

    /// Says whether all of them were found.
    fn add_routes<'p>(&mut self, cx: &mut Cx<'p>, app: &Value, registrar: Registrar<'p>) -> bool {
        let (routes, is_complete) = web::operations(cx, app);
        for route in &routes {
            let tags = route.tags.iter().cloned().collect();
            let Some(kind) = self.kind(cx, &route.method, &route.path, &tags) else { continue };
            let name = self.name(cx, Some(&route.id.sketch()), String::new());
            let named =
                vec![("name".into(), name), ("description".into(), route.description.clone())];
            let args = Args { named, ..Args::of([route.handler.clone()]) };
            let entries = cx.host.registry.servers[self.server].entries.len();
            registrar.add(
                cx,
                &Call { args: &args, span: route.span, ..*self.call },
                &PathFacts::default(),
            );
            let added = cx.host.registry.servers[self.server].entries.iter_mut().skip(entries);
            added.for_each(|entry| entry.item.kind = kind);
        }
        is_complete && !routes.is_empty()
    }

    /// The same.
    fn add_document(&mut self, cx: &mut Cx, document: &Document, client: &Value) -> bool {
        let span = self.call.span;
        let given = Some(cx.field(client, "base_url").sketch()).filter(|it| !it.is_empty());
        let base = given.unwrap_or_else(|| document.base(cx));
        let options = client.as_lib().into_iter().flat_map(|it| it.args.values());
        let sent = cx.heap().origins_in(options.chain([client]));
        let (operations, is_complete) = document.operations(cx);
        for operation in operations {
            let (method, path, tags) = (&operation.method, &operation.path, operation.tags(cx));
            let Some(kind) = self.kind(cx, method, path, &tags) else { continue };
            let [description, summary] =
                ["description", "summary"].map(|key| cx.field(&operation.fields, key));
            let otherwise =
                summary.as_str().map_or_else(|| format!("{method}_{path}"), str::to_owned);
            let definition = Definition {
                name: self.name(cx, operation.id.as_deref(), otherwise),
                description: ([description, summary].into_iter().find(|it| !it.is_nil()))
                    .unwrap_or_else(|| Value::str(&format!("Executes {method} {path}"))),
                span,
                ..Definition::default()
            };
            let arguments = document.arguments(cx, &operation, span).to_param().children;
            for mut entry in
                definitions::entries_of(cx, kind, definition, false, &PathFacts::default())
            {
                let mut request = operation.request(&base, span);
                request.carries = sorted([request.carries, sent.clone()].concat());
                // The SDK's own code serves it, and does no more than make the request.
                (entry.item.params, entry.item.handler) = (arguments.clone(), Some(span));
                super::add_request(&mut entry.item, request);
                registration::add_entry(cx, self.server, entry, span);
            }
        }
        is_complete
    }

    /// The first rule that surely fits decides. `None` for an operation that is left out.
    fn kind(
        &self,
        cx: &mut Cx,
        method: &str,
        path: &str,
        tags: &BTreeSet<String>,
    ) -> Option<ItemKind> {
        for rule in cx.elements(&self.option("route_maps")) {
            let [methods, pattern, wanted, kind] =
                ["methods", "pattern", "tags", "mcp_type"].map(|key| cx.field(&rule.value, key));
            let mut words = |list: &Value| match list {
                Value::Str(word) => vec![word.to_string()],
                _ => cx.elements(list).iter().map(|it| it.value.sketch()).collect(),
            };
            let (methods, wanted) = (words(&methods), words(&wanted));
            let pattern = pattern.as_lib().map_or(pattern.clone(), |it| it.args.at(0));
            let fits_path = match pattern.as_str() {
                Some(source) => natives::matches_constant(cx, source, path),
                None => pattern.is_nil().then_some(true),
            };
            let is_known = methods.iter().chain(&wanted).all(|it| !it.contains(Text::HOLE));
            let kind = kind.as_lib().map(|it| cx.name_of(it));
            let (Some(fits_path), Some(kind), true) = (fits_path, kind, is_known) else { break };
            if fits_path
                && (methods.is_empty() || methods.iter().any(|it| it == "*" || it == method))
                && wanted.iter().all(|tag| tags.contains(tag))
            {
                match kind {
                    "EXCLUDE" if rule.is_sure() => return None,
                    "RESOURCE" | "RESOURCE_TEMPLATE" if rule.is_sure() => {
                        return Some(ItemKind::Resource);
                    }
                    _ => break,
                }
            }
        }
        Some(ItemKind::Tool)
    }

    fn name(&mut self, cx: &mut Cx, id: Option<&str>, otherwise: String) -> Value {
        let given = id.map(|id| (cx.field(&self.option("mcp_names"), id), id));
        let wanted = match given {
            Some((Value::Nil, id)) => id.split("__").next().unwrap_or(id).to_owned(),
            Some((name, _)) => name.sketch(),
            None => otherwise,
        };
        let words = wanted.split(|c: char| c.is_whitespace() || "-._".contains(c));
        let words =
            words.map(|it| it.replace(|c: char| !c.is_ascii_alphanumeric() && c != Text::HOLE, ""));
        let name = Vec::from_iter(words.filter(|it| !it.is_empty())).join("_");
        let name: String = name.chars().take(LONGEST_NAME).collect();
        let uses = self.taken.entry(name.clone()).or_default();
        *uses += 1;
        Value::str(&if *uses == 1 { name } else { format!("{name}_{uses}") })
    }
}
