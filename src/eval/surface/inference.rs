//! The last resort, when a registration was reached but what it registers was lost: take the
//! objects that are shaped like tools.

use super::registry::Handler;
use crate::eval::domain::{ObjId, ObjectKind, Value};
use crate::eval::library::Takes;
use crate::eval::machine::Machine;
use crate::facts::{ItemKind, Text};

impl Machine<'_> {
    pub(super) fn infer_tools(&mut self, server: usize, first: ObjId) {
        let record = &self.registry.servers[server];
        let project = self.program.project_of(record.server.span.file);
        let dispatcher = record
            .handlers
            .iter()
            .find(|(method, _)| method == "tools/call")
            .map(|(_, handler)| handler.clone());
        let is_candidate = |id: &ObjId| {
            let object = &self.heap[*id];
            matches!(object.kind, ObjectKind::Record)
                && object.fields.len() >= 2
                && object.span != Default::default()
                && self.program.project_of(object.span.file) == project
        };
        let objects: Vec<_> = self.heap.since(first).filter(is_candidate).collect();
        self.start_up(2_000_000, false, |machine| {
            for id in objects {
                let definition = machine.definition(&Value::Obj(id), machine.heap[id].span);
                let is_described = definition.description.sketch().chars().any(|c| c != Text::HOLE);
                let Some(name) = definition.name.as_str().filter(|_| {
                    is_described
                        && !definition.schema.is_nil()
                        && !machine.is_list(&definition.schema)
                }) else {
                    continue;
                };
                if machine.registry.servers[server]
                    .entries
                    .iter()
                    .any(|entry| entry.item.name == name)
                {
                    continue;
                }
                let model = machine.models.iter().find(|model| {
                    model.register.is_some() && model.takes.first() == Some(&Takes::Arguments)
                });
                let own = (definition.handler.is_callable() && model.is_some()).then(|| Handler {
                    function: definition.handler.clone(),
                    model,
                    validates: true,
                    span: definition.span,
                });
                let span = definition.span;
                for mut entry in
                    machine.entries_of(ItemKind::Tool, definition, false, &Default::default())
                {
                    entry.handler = own.clone().or(dispatcher.clone());
                    entry.item.handler =
                        entry.handler.as_ref().map(|handler| machine.handler_span(handler));
                    entry.item.inferred = true;
                    machine.add_entry(server, entry, span);
                }
            }
        });
    }
}
