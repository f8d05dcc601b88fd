//! The last resort, when a registration was reached but what it registers was lost: take the
//! objects that are shaped like tools.

use super::registry::Handler;
use super::{definitions, discovery, dispatchers, registration};
use crate::eval::domain::{ObjId, ObjectKind, Value};
use crate::eval::rooms::Cx;
use crate::facts::{ItemKind, Text};
use crate::models::Takes;

pub fn infer_tools(cx: &mut Cx, server: usize, first: ObjId) {
    let record = &cx.host.registry.servers[server];
    let project = cx.program().project_of(record.server.span.file);
    let dispatcher = record.handlers.iter().find(|(method, _)| method == "tools/call");
    let dispatcher = dispatcher.map(|(_, handler)| handler.clone());
    let is_candidate = |id: &ObjId| {
        let object = &cx.heap()[*id];
        matches!(object.kind, ObjectKind::Record)
            && object.fields.len() >= 2
            && object.span != Default::default()
            && cx.program().project_of(object.span.file) == project
    };
    let objects: Vec<_> = cx.heap().since(first).filter(is_candidate).collect();
    discovery::start_up(cx, 2_000_000, false, |cx| {
        for id in objects {
            let definition = definitions::definition(cx, &Value::Obj(id), cx.heap()[id].span);
            let is_described = definition.description.sketch().chars().any(|c| c != Text::HOLE);
            let Some(name) = definition.name.as_str() else { continue };
            if !is_described
                || definition.schema.is_nil()
                || cx.is_list(&definition.schema)
                || cx.host.registry.servers[server].entries.iter().any(|it| it.item.name == name)
            {
                continue;
            }
            let model = cx.models().iter().find(|model| {
                model.register.is_some() && model.takes.first() == Some(&Takes::Arguments)
            });
            let own = (definition.handler.is_callable() && model.is_some()).then(|| Handler {
                function: definition.handler.clone(),
                model,
                confines_variables: false,
                validates: true,
                span: definition.span,
            });
            let span = definition.span;
            for mut entry in
                definitions::entries_of(cx, ItemKind::Tool, definition, false, &Default::default())
            {
                dispatchers::serve_by(cx, &mut entry, own.as_ref().or(dispatcher.as_ref()));
                entry.item.inferred = true;
                registration::add_entry(cx, server, entry, span);
            }
        }
    });
}
