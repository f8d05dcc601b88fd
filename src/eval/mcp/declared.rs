//! Items that a framework collects for itself: from subclasses, decorated methods, constructors
//! and the routes of a web application.

use std::rc::Rc;
use std::sync::Arc;

use super::registration::Registrar;
use super::{construction, discovery};
use crate::eval::domain::{Args, ObjId, PathFacts, Value};
use crate::eval::natives::{Call, select};
use crate::eval::rooms::Cx;
use crate::eval::web::Operation;
use crate::eval::{limits, web};
use crate::facts::Text;
use crate::models::Model;
use crate::source::FileId;

/// Runs after start-up, when every class is complete.
pub fn register_declared(cx: &mut Cx, files: &[FileId]) {
    let collects = |model: &Model| {
        model.register.as_ref().is_some_and(|it| it.subclasses)
            && cx.host.registry.imports.may_use(model, cx.lang())
    };
    if cx.models().iter().any(collects) {
        // The framework loads whole folders, so no import need lead to a subclass.
        let near_sdk = cx.host.registry.imports.near_sdk.clone();
        for &file in files.iter().filter(|file| near_sdk.contains(file)) {
            discovery::load(cx, file);
        }
        cx.classes().all.clone().into_iter().for_each(|class| register_subclass(cx, class));
    }
    bind_decorated_methods(cx);
}

fn register_subclass(cx: &mut Cx, class: ObjId) {
    let Some(span) = cx.class_info(class).map(|info| info.code.span) else { return };
    for base in cx.library_bases(class) {
        for &model in cx.models_of(&base).iter() {
            let Some(register) = model.register.as_ref().filter(|it| it.subclasses) else {
                continue;
            };
            discovery::start_up(cx, limits::CALLBACK_STEPS, false, |cx| {
                let instance = cx.example_of(class, span);
                // A class with no name of its own is a base for others.
                if !cx.field(&instance, "name").is_nil() {
                    let server = construction::server_for(cx, &Value::Lib(base.clone()), span);
                    let call = Call { callee: &base, args: &Args::of([instance]), span };
                    Registrar { server, register, model }.add(cx, &call, &PathFacts::default());
                }
            });
        }
    }
}

/// A decorator is given the bare method, which the framework calls on an instance.
fn bind_decorated_methods(cx: &mut Cx) {
    let takes_methods = |model: &Model| model.register.as_ref().is_some_and(|it| it.method);
    for server in 0..cx.host.registry.servers.len() {
        for at in 0..cx.host.registry.servers[server].entries.len() {
            let handler = cx.host.registry.servers[server].entries[at].handler.as_ref();
            let handler = handler.filter(|it| it.model.is_some_and(takes_methods));
            let Some(Value::Func(method)) = handler.map(|it| &it.function) else { continue };
            let code = Arc::as_ptr(&method.code);
            if let Some(bound) = discovery::closure_of(cx, code)
                && let Some(handler) = &mut cx.host.registry.servers[server].entries[at].handler
            {
                handler.function = Value::Func(Rc::new(bound));
            }
        }
    }
}

/// Registers what a constructor returns: a library's wrapper of a definition and a handler.
pub fn register_made<'p>(cx: &mut Cx<'p>, registrar: Registrar<'p>, factory: &Value, call: &Call) {
    let injected = Args::all(Value::unknown());
    let made = cx.perhaps(|cx| cx.call(factory, injected, call.span));
    for made in made.unwrap_or_default().non_nil().alternatives() {
        match made.as_lib().filter(|it| it.args.values().any(Value::is_callable)) {
            Some(wrapper) => {
                let call = Call { args: &wrapper.args, span: wrapper.span, ..*call };
                registrar.add(cx, &call, &PathFacts::default());
            }
            None => cx.host.registry.unresolved.push((registrar.server, call.span)),
        }
    }
}

/// Makes a tool of each route that an application has so far.
pub fn register_routes<'p>(cx: &mut Cx<'p>, registrar: Registrar<'p>, on: &Value, call: &Call) {
    let app = select(cx, &registrar.register.routes, call).unwrap_or_default();
    let (operations, is_complete) = web::operations(cx, &app);
    if operations.is_empty() || !is_complete {
        cx.host.registry.unresolved.push((registrar.server, call.span));
    }
    for operation in operations {
        if !is_exported(cx, &operation, on) {
            continue;
        }
        let Operation { id, description, handler, span, .. } = operation;
        let named = vec![("name".into(), id), ("description".into(), description)];
        let args = Args { named, ..Args::of([handler]) };
        registrar.add(cx, &Call { args: &args, span, ..*call }, &PathFacts::default());
    }
}

/// Filters by id and by tag each admit operations. One that is not known admits them all.
fn is_exported(cx: &mut Cx, operation: &Operation, server: &Value) -> bool {
    let Some(server) = server.as_lib().and_then(|it| it.chain().find(|it| it.state.is_some()))
    else {
        return true;
    };
    let mut verdicts = Vec::new();
    for (suffix, own) in [("operations", &[operation.id.sketch()][..]), ("tags", &operation.tags)] {
        for (verb, admits) in [("include", true), ("exclude", false)] {
            let filter = server.args.keyword(&format!("{verb}_{suffix}"));
            let Some(filter) = filter.filter(|it| !it.is_nil()) else { continue };
            let names: Vec<String> =
                cx.elements(filter).iter().map(|it| it.value.sketch()).collect();
            let is_unknown = matches!(filter, Value::Union(_))
                || names.iter().chain(own).any(|name| name.contains(Text::HOLE));
            verdicts.push(is_unknown || own.iter().any(|it| names.contains(it)) == admits);
        }
    }
    verdicts.is_empty() || verdicts.contains(&true)
}
