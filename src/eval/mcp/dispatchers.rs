//! Low-level servers: one handler lists the tools, and another picks among them by name.

use super::handlers::Request;
use super::registry::{ANY_LONGER_NAME, ANY_OTHER_NAME, Entry, Handler};
use super::{definitions, handlers, relays, tracing};
use crate::eval::domain::{Element, ObjId, Object, ObjectKind, Value};
use crate::eval::interp::Phase;
use crate::eval::rooms::Cx;
use crate::eval::web;
use crate::facts::{Item, ItemKind};
use crate::ir::Name;
use crate::source::Span;

/// What lists each kind of item, the key of that list, and what serves one.
const METHODS: [(ItemKind, &str, &str, &str); 5] = [
    (ItemKind::Tool, "tools/list", "tools", "tools/call"),
    (ItemKind::Resource, "resources/list", "resources", "resources/read"),
    (ItemKind::Resource, "resources/templates/list", "resourceTemplates", "resources/read"),
    (ItemKind::Prompt, "prompts/list", "prompts", "prompts/get"),
    (ItemKind::Completion, "", "", "completion/complete"),
];

pub fn serving_method(kind: ItemKind) -> &'static str {
    METHODS.iter().find(|(own, ..)| *own == kind).map_or("", |(.., method)| method)
}

fn handlers_of<'p>(cx: &Cx<'p>, server: usize, method: &str) -> Vec<Handler<'p>> {
    let handlers = cx.host.registry.servers[server].handlers.iter();
    handlers.filter(|(own, _)| own == method).map(|(_, handler)| handler.clone()).collect()
}

/// Runs the list handlers, and gives what they list.
pub fn listed_entries<'p>(cx: &mut Cx<'p>, server: usize) -> Vec<(Entry<'p>, Span)> {
    let mut entries = Vec::new();
    for (kind, method, key, serves) in METHODS {
        let serving = handlers_of(cx, server, serves);
        let serving = serving.last();
        for lister in handlers_of(cx, server, method) {
            let request = Request { method, kind, name: "", fixed_uri: Some(""), schema: None };
            let known = entries.len();
            let (log, _) = tracing::isolated(cx, Phase::Listing, |cx| {
                let first_new = cx.heap().next_id();
                let result = handlers::invoke(cx, &lister, &request).unwrap_or_default();
                let lists = match lister.model {
                    Some(_) => result,
                    None => lists_made_since(cx, first_new, key),
                };
                for Element { value, when, .. } in self::listed(cx, &lists, key) {
                    for object in value.alternatives().filter(|object| !object.is_nil()) {
                        let given = definitions::definition(cx, object, lister.span);
                        let by_signature = given.name.is_nil() && given.handler.is_callable();
                        for mut entry in
                            definitions::entries_of(cx, kind, given, by_signature, &when)
                        {
                            entry.item.schema_enforced = serving.is_some_and(|it| it.validates);
                            entry.item.listed_when.extend(object.origins());
                            serve_by(cx, &mut entry, serving);
                            entries.push((entry, lister.span));
                        }
                    }
                }
            });
            if kind == ItemKind::Tool {
                relays::note_listing(cx, &log.effects, lister.span);
            }
            let tools = entries[known..].iter().filter(|_| kind == ItemKind::Tool);
            let names: Vec<&str> = tools.map(|(entry, _)| entry.item.name.as_str()).collect();
            web::judge_order(cx, &lister.function, &names);
        }
    }
    entries
}

pub fn serve_by<'p>(cx: &Cx, entry: &mut Entry<'p>, handler: Option<&Handler<'p>>) {
    entry.item.handler = handler.map(|handler| handler_span(cx, handler));
    entry.handler = handler.cloned();
}

fn handler_span(cx: &Cx, handler: &Handler) -> Span {
    cx.unwrapped(&handler.function).map_or(handler.span, |function| function.code.span)
}

fn listed(cx: &mut Cx, result: &Value, key: &str) -> Vec<Element> {
    let lists = result.map(|result| match result {
        Value::Nil => Value::Nil,
        list if cx.is_list(list) => list.clone(),
        other => {
            let wrapped =
                other.as_lib().and_then(|lib| lib.args.get(0)).map(|inner| cx.field(inner, key));
            match cx.field(other, key) {
                Value::Nil => wrapped.unwrap_or_else(Value::unknown),
                list => list,
            }
        }
    });
    cx.elements(&lists)
}

/// A hand-written loop sends its answer rather than returning it.
fn lists_made_since(cx: &mut Cx, first: ObjId, key: &str) -> Value {
    let is_filled = |it: &Object| matches!(it.kind, ObjectKind::Record) && !it.fields.is_empty();
    let records: Vec<_> = cx.heap().since(first).filter(|id| is_filled(&cx.heap()[*id])).collect();
    let lists = records.into_iter().map(|id| cx.field(&Value::Obj(id), key)).collect::<Vec<_>>();
    Value::any_of(lists.into_iter().filter(|list| list.alternatives().any(|list| cx.is_list(list))))
}

/// What a dispatcher answers to beyond what is listed: names that it compares with, and any
/// resource or completion at all.
pub fn unlisted_entries<'p>(cx: &mut Cx<'p>, server: usize) -> Vec<Entry<'p>> {
    let mut entries = Vec::new();
    for kind in [ItemKind::Tool, ItemKind::Prompt, ItemKind::Resource, ItemKind::Completion] {
        let method = serving_method(kind);
        for handler in handlers_of(cx, server, method) {
            let span = handler_span(cx, &handler);
            let entry = |name: &str, span, unlisted| Entry {
                item: Item {
                    kind,
                    name: name.into(),
                    span,
                    handler: Some(span),
                    unlisted,
                    open_schema: true,
                    ..Item::default()
                },
                schema: None,
                handler: Some(handler.clone()),
            };
            if matches!(kind, ItemKind::Resource | ItemKind::Completion) {
                entries.push(entry(method, span, false));
                continue;
            }
            let listed = cx.host.registry.servers[server].items_of(kind);
            let mut names: Vec<String> = listed.map(|item| item.name.clone()).collect();
            // With no list to go by, the dispatcher's names are the best list there is.
            let is_list_lost = names.is_empty();
            let mut compared = names_compared(cx, &handler, kind, ANY_OTHER_NAME);
            compared.retain(|(name, _)| !name.is_empty() && !names.iter().any(|it| *it == **name));
            let starts = match compared.is_empty() {
                true => Vec::new(),
                false => names_compared(cx, &handler, kind, ANY_LONGER_NAME),
            };
            for (name, span) in compared {
                let is_start = starts.iter().any(|(start, _)| *start == name);
                let covers =
                    |known: &String| *known == *name || is_start && known.starts_with(&*name);
                if !names.iter().any(covers) {
                    names.push(name.to_string());
                    let mut found = entry(&name, span, !is_list_lost);
                    (found.item.inferred, found.item.is_placeholder) = (is_list_lost, is_start);
                    entries.push(found);
                }
            }
            if names.is_empty() && handler.model.is_some() {
                let mut any = entry(method, span, true);
                any.item.is_placeholder = true;
                entries.push(any);
            }
        }
    }
    entries
}

fn names_compared(cx: &mut Cx, handler: &Handler, kind: ItemKind, name: &str) -> Vec<(Name, Span)> {
    let request =
        Request { method: serving_method(kind), kind, name, fixed_uri: None, schema: None };
    cx.host.registry.compared.clear();
    tracing::isolated(cx, Phase::Tracing, |cx| drop(handlers::invoke(cx, handler, &request)));
    cx.host.registry.compared.clone()
}
