//! Low-level servers: one handler lists the tools, and another picks among them by name.

use super::handlers::Request;
use super::registry::{ANY_OTHER_NAME, Entry, Handler};
use crate::eval::domain::{Element, ObjId, ObjectKind, Value};
use crate::eval::machine::{Machine, Phase};
use crate::facts::{Item, ItemKind};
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

impl<'p> Machine<'p> {
    fn handlers_of(&self, server: usize, method: &str) -> Vec<Handler<'p>> {
        self.registry.servers[server]
            .handlers
            .iter()
            .filter(|(own, _)| own == method)
            .map(|(_, handler)| handler.clone())
            .collect()
    }

    /// Runs the list handlers, and gives what they list.
    pub(super) fn listed_entries(&mut self, server: usize) -> Vec<(Entry<'p>, Span)> {
        let mut entries = Vec::new();
        for (kind, method, key, serves) in METHODS {
            let server_of_items = self.handlers_of(server, serves).pop();
            for lister in self.handlers_of(server, method) {
                let request = Request { method, kind, name: "", fixed_uri: Some(""), schema: None };
                let known = entries.len();
                self.isolated(Phase::Listing, |machine| {
                    let first_new = machine.heap.next_id();
                    let result = machine.invoke(&lister, &request).unwrap_or_default();
                    let lists = if lister.model.is_some() {
                        result
                    } else {
                        machine.lists_made_since(first_new, key)
                    };
                    for element in machine.listed(&lists, key) {
                        for object in element.value.alternatives().filter(|object| !object.is_nil())
                        {
                            let definition = machine.definition(object, lister.span);
                            let by_signature =
                                definition.name.is_nil() && definition.handler.is_callable();
                            for mut entry in
                                machine.entries_of(kind, definition, by_signature, &element.when)
                            {
                                entry.item.schema_enforced = server_of_items
                                    .as_ref()
                                    .is_some_and(|handler| handler.validates);
                                entry.item.listed_when.extend(object.origins());
                                entry.item.handler = server_of_items
                                    .as_ref()
                                    .map(|handler| machine.handler_span(handler));
                                entry.handler = server_of_items.clone();
                                entries.push((entry, lister.span));
                            }
                        }
                    }
                });
                let tools = entries[known..].iter().filter(|_| kind == ItemKind::Tool);
                let names: Vec<&str> = tools.map(|(entry, _)| entry.item.name.as_str()).collect();
                self.judge_order(&lister.function, &names);
            }
        }
        entries
    }

    pub(super) fn handler_span(&self, handler: &Handler) -> Span {
        self.unwrapped(&handler.function).map_or(handler.span, |function| function.code.span)
    }

    fn listed(&mut self, result: &Value, key: &str) -> Vec<Element> {
        let lists = result.map(|result| match result {
            Value::Nil => Value::Nil,
            list if self.is_list(list) => list.clone(),
            other => {
                let wrapped = other
                    .as_lib()
                    .and_then(|lib| lib.args.get(0))
                    .map(|inner| self.field(inner, key));
                Some(self.field(other, key))
                    .filter(|list| !list.is_nil())
                    .or(wrapped)
                    .unwrap_or_else(Value::unknown)
            }
        });
        self.elements(&lists)
    }

    /// A hand-written loop sends its answer rather than returning it.
    fn lists_made_since(&mut self, first: ObjId, key: &str) -> Value {
        let records: Vec<_> = self
            .heap
            .since(first)
            .filter(|id| {
                matches!(self.heap[*id].kind, ObjectKind::Record)
                    && !self.heap[*id].fields.is_empty()
            })
            .collect();
        let lists =
            records.into_iter().map(|id| self.field(&Value::Obj(id), key)).collect::<Vec<_>>();
        Value::any_of(
            lists.into_iter().filter(|list| list.alternatives().any(|list| self.is_list(list))),
        )
    }

    /// What a dispatcher answers to beyond what is listed: names that it compares with, and any
    /// resource or completion at all.
    pub(super) fn unlisted_entries(&mut self, server: usize) -> Vec<Entry<'p>> {
        let mut entries = Vec::new();
        for kind in [ItemKind::Tool, ItemKind::Prompt, ItemKind::Resource, ItemKind::Completion] {
            let method = serving_method(kind);
            for handler in self.handlers_of(server, method) {
                let span = self.handler_span(&handler);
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
                let request =
                    Request { method, kind, name: ANY_OTHER_NAME, fixed_uri: None, schema: None };
                self.registry.compared.clear();
                self.isolated(Phase::Tracing, |machine| drop(machine.invoke(&handler, &request)));
                let listed: Vec<&Item> = self.registry.servers[server]
                    .entries
                    .iter()
                    .map(|entry| &entry.item)
                    .filter(|item| item.kind == kind)
                    .collect();
                let mut names: Vec<&str> = listed.iter().map(|item| item.name.as_str()).collect();
                // With no list to go by, the dispatcher's names are the best list there is.
                let is_list_lost = listed.is_empty();
                for (name, span) in &self.registry.compared {
                    if !names.contains(&&**name) && !name.is_empty() {
                        names.push(name);
                        let mut found = entry(name, *span, !is_list_lost);
                        found.item.inferred = is_list_lost;
                        entries.push(found);
                    }
                }
                if names.is_empty() && handler.model.is_some() {
                    entries.push(entry(method, span, true));
                }
            }
        }
        entries
    }
}
