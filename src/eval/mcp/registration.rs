//! The calls that register tools, resources, prompts and low-level handlers on a server.

use std::rc::Rc;
use std::sync::Arc;

use super::construction::{add_transport, construct_server, server_for};
use super::definitions::Definition;
use super::given::GivenTool;
use super::registry::{Entry, Handler};
use super::{
    adapters, declared, definitions, dependencies, openapi, protocol, relays, schema, subclasses,
};
use crate::eval::domain::{Args, Element, Lib, Native, PathFacts, Value};
use crate::eval::interp::{Eval, Phase};
use crate::eval::natives::{Call, select};
use crate::eval::rooms::Cx;
use crate::eval::{natives, web};
use crate::facts::{Item, ItemKind, Origin, Text};
use crate::models::{Handles, Model, Protocol, Register, Takes};
use crate::source::Span;

/// A row that registers, and the server that it does so on.
#[derive(Clone, Copy)]
pub struct Registrar<'p> {
    pub server: usize,
    pub register: &'p Register,
    pub model: &'p Model,
}

pub fn adds_to_surface(model: &Model) -> bool {
    model.server.is_some() || model.register.is_some() || model.handles.is_some()
}

/// `Some` when the model has such a role, and this is the call's result.
pub fn apply_protocol_roles<'p>(
    cx: &mut Cx<'p>,
    model: &'p Model,
    call: &Call,
) -> Eval<Option<Value>> {
    if let Some(kind) = model.transport {
        let callee = Value::Lib(call.callee.clone());
        let mut values = call.args.values().chain([&callee]);
        let server = values.find_map(|value| cx.host.registry.server_of(value, cx.heap()));
        add_transport(cx, server, kind, call.span);
    }
    cx.host.registry.additions += u32::from(adds_to_surface(model));
    if let Some(sdk) = &model.server {
        let made = construct_server(cx, sdk, call)?;
        if let Some(policy) = protocol::builtin_of(model, Protocol::ConfineVariables)
            && select(cx, &policy.at, call).is_none()
        {
            let server = server_for(cx, &made, call.span);
            cx.host.registry.servers[server].confines_variables = Some(policy);
        }
        if let Some(proxy) = protocol::builtin_of(model, Protocol::ServeAnother) {
            let other = select(cx, &proxy.at, call).unwrap_or_default();
            relays::serve_another(cx, &made, &other, call.span);
        } else if protocol::builtin_of(model, Protocol::Operations).is_some() {
            let server = server_for(cx, &made, call.span);
            openapi::register_operations(cx, server, model, call);
        } else if let Some(register) = &model.register {
            let server = server_for(cx, &made, call.span);
            declared::register_routes(cx, Registrar { server, register, model }, &made, call);
        }
        return Ok(Some(made));
    }
    let is_registered = match (&model.register, &model.handles) {
        (Some(register), _) if register.subclasses => return Ok(None),
        (Some(register), _) => self::register(cx, register, model, call),
        (_, Some(handles)) => handle(cx, handles, model, call),
        _ => return Ok(None),
    };
    if !is_registered && cx.lang().plain_decorators {
        let (callee, args) = (call.callee.clone(), call.args.clone());
        return Ok(Some(Native::Decorator { callee, args, span: call.span }.into()));
    }
    if model.returns.as_deref() == Some("self") {
        return Ok(call.callee.receiver.clone().map(Value::Lib));
    }
    let first = call.args.get(0).cloned();
    let function = first.clone().filter(|it| it.is_callable() && cx.lang().plain_decorators);
    let passed = function.or_else(|| select(cx, model.passed(), call));
    Ok(Some(passed.unwrap_or_else(|| cx.instance_of("mcp:Registered()", first, call.span))))
}

pub fn register_decorated(
    cx: &mut Cx,
    callee: &Rc<Lib>,
    first: &Args,
    function: Value,
    span: Span,
) -> Eval {
    let name = first.keyword("name").unwrap_or(&Value::Nil);
    dependencies::notice_supplied(cx, &function, name, span);
    let handler = if function.is_callable() { function } else { Value::unknown() };
    let mut args = first.clone();
    args.named.push(("%handler".into(), handler));
    natives::call_library(cx, callee, args, span)
}

fn enforces_schema(cx: &Cx, model: &Model, call: &Call) -> bool {
    let opted_in = call.callee.chain().any(|lib| {
        lib.state.is_some_and(|state| cx.heap()[state].fields.contains_key("%validates"))
    });
    let opted_out = matches!(call.args.keyword("validate_input"), Some(Value::Bool(false)));
    let Some(since) = model.validates.as_deref().filter(|_| !opted_out) else {
        return opted_in;
    };
    let since: Vec<u64> = since.split('.').filter_map(|part| part.parse().ok()).collect();
    let versions = cx.program().version_of(call.span.file, cx.module_of(call.callee));
    // An open range installs the newest release.
    versions.is_none_or(|it| it.reaches(&since))
}

/// False when the handler is still to come, as with a decorator.
fn register<'p>(cx: &mut Cx<'p>, register: &'p Register, model: &'p Model, call: &Call) -> bool {
    let on = select(cx, &register.on, call).unwrap_or_else(|| Value::Lib(call.callee.clone()));
    let registrar = Registrar { server: server_for(cx, &on, call.span), register, model };
    if register.routes.is_some() {
        declared::register_routes(cx, registrar, &on, call);
    } else if let Some(factory) = select(cx, &register.factory, call) {
        declared::register_made(cx, registrar, &factory, call);
    } else if let Some(list) = select(cx, &register.each, call) {
        for element in cx.elements(&list) {
            registrar.add(cx, &Call { args: &Args::of([element.value]), ..*call }, &element.when);
        }
    } else if let Some(mapping) = select(cx, &register.each_named, call) {
        for entry in cx.entries(&mapping) {
            let [key, value] = [0, 1].map(|at| cx.element_at(&entry.value, at));
            registrar.add(cx, &Call { args: &Args::of([value, key]), ..*call }, &entry.when);
        }
        // What is spread into it from elsewhere has names that are not known.
        if !mapping
            .alternatives()
            .all(|it| it.as_obj().is_some_and(|id| cx.heap()[id].fallback.is_none()))
        {
            cx.host.registry.servers[registrar.server].runtime_tools.push(call.span);
        }
    } else if register.each.is_none()
        && register.each_named.is_none()
        && subclasses::register_through_override(cx, registrar, call).is_none()
    {
        return registrar.add(cx, call, &PathFacts::default());
    }
    true
}

impl<'p> Registrar<'p> {
    pub fn add(self, cx: &mut Cx<'p>, call: &Call, when: &PathFacts) -> bool {
        let Self { server, register, model } = self;
        let objects = select(cx, &register.definition, call).unwrap_or_default();
        let by_signature = model.takes.contains(&Takes::Signature);
        for object in definitions::among(cx, &objects) {
            let mut definition = definitions::definition(cx, object, call.span);
            if object.is_callable() && definition.handler.is_nil() {
                definition.handler = object.clone();
            }
            read_arguments(cx, &mut definition, register, call);
            if definition.handler.is_nil() && by_signature && register.definition.is_none() {
                return false;
            }
            let given = match &definition.handler {
                Value::Lib(_) | Value::Union(_) => &definition.handler,
                handler if register.kind == ItemKind::Tool && !handler.is_callable() => object,
                _ => &Value::Nil,
            };
            dependencies::notice_supplied(cx, given, &definition.name, call.span);
            let mut handler = handler_of(cx, definition.handler.clone(), model, call);
            let policy = cx.host.registry.servers[server].confines_variables;
            handler.confines_variables =
                policy.is_some_and(|it| select(cx, &it.rest, call).is_none());
            let function = cx.unwrapped(&handler.function);
            cx.host.registry.handler_code.extend(function.map(|it| Arc::as_ptr(&it.code)));
            if definition.schema.is_nil() && cx.lang().enforces_types {
                definition.schema =
                    adapters::typed_arguments(cx, &handler.function).unwrap_or_default();
            }
            if register.kind != ItemKind::Tool && definition.completers.as_obj().is_some() {
                self.add_completers(cx, &definition.completers, call, when);
            }
            let entries =
                definitions::entries_of(cx, register.kind, definition, by_signature, when);
            for mut entry in entries {
                entry.item.schema_enforced = handler.validates;
                entry.handler = Some(handler.clone());
                add_entry(cx, server, entry, call.span);
            }
            if cx.lang().structs && register.kind == ItemKind::Tool {
                note_given(cx, server, object, &handler);
            }
        }
        true
    }

    fn add_completers(self, cx: &mut Cx<'p>, completers: &Value, call: &Call, when: &PathFacts) {
        for Element { value, .. } in cx.entry_parts(completers, 1) {
            let Some(function) = cx.unwrapped(&value) else { continue };
            cx.host.registry.handler_code.extend([Arc::as_ptr(&function.code)]);
            let handler = handler_of(cx, value.clone(), self.model, call);
            let definition =
                Definition { handler: value, span: function.code.span, ..Definition::default() };
            for mut entry in
                definitions::entries_of(cx, ItemKind::Completion, definition, false, when)
            {
                entry.handler = Some(handler.clone());
                add_entry(cx, self.server, entry, call.span);
            }
        }
    }
}

fn handler_of<'p>(cx: &Cx, function: Value, model: &'p Model, call: &Call) -> Handler<'p> {
    let validates = enforces_schema(cx, model, call);
    Handler { function, model: Some(model), validates, confines_variables: false, span: call.span }
}

/// Keeps a tool for the program to read back. One that is set again has the new handler.
fn note_given<'p>(cx: &mut Cx<'p>, server: usize, definition: &Value, handler: &Handler<'p>) {
    let replaces = cx.host.registry.reads_back && cx.facts().is_default();
    let Some(tool) = cx.host.registry.given.find(server, definition) else {
        let (definition, handler) = (definition.clone(), handler.function.clone());
        cx.host.registry.given.add(GivenTool { server, definition, handler });
        return;
    };
    if !replaces {
        return;
    }
    tool.handler = handler.function.clone();
    let name = cx.field(definition, "name").sketch();
    let entries = cx.host.registry.servers[server].entries.iter_mut();
    for entry in entries.filter(|it| it.item.kind == ItemKind::Tool && it.item.name == name) {
        entry.handler = Some(handler.clone());
    }
}

fn read_arguments(cx: &mut Cx, definition: &mut Definition, register: &Register, call: &Call) {
    let keyword = |name| call.args.keyword(name).cloned();
    let set = |part: &mut Value, given: Option<Value>| {
        if let Some(given) = given.filter(|given| !given.is_nil()) {
            *part = given;
        }
    };
    set(&mut definition.name, select(cx, &register.name, call).filter(|it| !it.is_callable()));
    let description = select(cx, &register.description, call).or(keyword("description"));
    set(&mut definition.description, description);
    set(&mut definition.uri, select(cx, &register.uri, call));
    let handler = keyword("%handler").or_else(|| select(cx, &register.handler, call));
    set(&mut definition.handler, handler);
    set(&mut definition.title, keyword("title"));
    set(&mut definition.annotations, keyword("annotations"));
    if register.overloaded
        && let [_, middle @ .., _] = &call.args.positional[..]
    {
        read_overloads(cx, definition, middle);
    }
}

/// Between the name and the handler, only its shape says what an argument is.
fn read_overloads(cx: &mut Cx, definition: &mut Definition, middle: &[Element]) {
    let hints = ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint", "title"];
    let is_hint = |it: &Value| matches!(it, Value::Bool(_) | Value::Str(_));
    for value in middle.iter().map(|element| element.value.non_nil()) {
        let is_hints = hints.iter().any(|key| cx.field(&value, key).alternatives().any(is_hint));
        let is_object = value.alternatives().any(|value| match value {
            Value::Lib(lib) => lib.content.is_none() || cx.module_of(lib) == "zod",
            other => matches!(other, Value::Obj(_)),
        });
        match (is_hints, is_object) {
            (true, _) => definition.annotations = value,
            (false, false) if definition.description.is_nil() => definition.description = value,
            _ if definition.schema.is_nil() => definition.schema = value,
            _ => {}
        }
    }
}

pub fn add_entry<'p>(cx: &mut Cx<'p>, server: usize, mut entry: Entry<'p>, site: Span) {
    if let Some(handler) = &entry.handler {
        web::note_handler(cx, Some(&entry.item.name), &handler.function, handler.span);
    }
    let item = &mut entry.item;
    if item.name.contains(Text::HOLE) && item.kind == ItemKind::Tool {
        cx.host.registry.unresolved.push((server, site));
        if cx.phase() == Phase::Tracing && !cx.host.web.is_probing() {
            super::additions::note_added(cx, server, item, site);
        }
        if item.handler.is_none() || item.name.chars().count() == 1 {
            return;
        }
    }
    if cx.phase() == Phase::Tracing {
        item.listed_when.push(Origin::EarlierCall);
    }
    let (program, registry) = (cx.program(), &mut cx.host.registry);
    registry.servers[server].removals.retain(|it| !it.is_of(item));
    let entries = &mut registry.servers[server].entries;
    let is_twin = |other: &Entry| {
        (other.item.span, other.item.kind, &other.item.name) == (item.span, item.kind, &item.name)
    };
    let quality = |item: &Item| {
        let description = item.description.as_ref();
        (item.handler.is_some(), description.is_some_and(|it| !it.value.starts_with(Text::HOLE)))
    };
    match entries.iter().position(is_twin) {
        Some(at) if quality(item) > quality(&entries[at].item) => entries[at] = entry,
        Some(at) => {
            let known = &mut entries[at].item;
            known.enabled_by.take_if(|it| item.enabled_by.as_ref() != Some(it));
            known.listed_by.take_if(|it| item.listed_by.as_ref() != Some(it));
        }
        None if registry.defined.has_room(program, crate::eval::limits::FACT_BYTES.0) => {
            registry.defined.add(&entry.item);
            entries.push(entry);
        }
        None => {}
    }
}

fn handle<'p>(cx: &mut Cx<'p>, handles: &Handles, model: &'p Model, call: &Call) -> bool {
    if let [_, .., last] = &call.args.positional[..] {
        dependencies::notice_supplied(cx, &last.value, &Value::Nil, call.span);
    }
    let decorated = call.args.keyword("%handler").cloned();
    let Some(function) = decorated.or_else(|| select(cx, &handles.handler, call)) else {
        return false;
    };
    let method = handles.method.clone().or_else(|| method_named(cx, &call.args.at(0)));
    let server = server_for(cx, &Value::Lib(call.callee.clone()), call.span);
    let handler = handler_of(cx, function, model, call);
    web::note_handler(cx, None, &handler.function, handler.span);
    let handlers = &mut cx.host.registry.servers[server].handlers;
    if let Some(method) = method
        && handlers.iter().all(|(known, other)| *known != method || other.span != call.span)
    {
        handlers.push((method, handler));
    }
    true
}

/// The protocol method that a request type, a request schema or a string names.
fn method_named(cx: &mut Cx, key: &Value) -> Option<String> {
    const METHODS: [(&str, &str); 8] = [
        ("ListTools", "tools/list"),
        ("CallTool", "tools/call"),
        ("ListResourceTemplates", "resources/templates/list"),
        ("ListResources", "resources/list"),
        ("ReadResource", "resources/read"),
        ("ListPrompts", "prompts/list"),
        ("GetPrompt", "prompts/get"),
        ("Complete", "completion/complete"),
    ];
    let name = key.as_lib().map_or_else(|| key.sketch(), |lib| cx.name_of(lib).to_owned());
    let fields = schema::schema_of(cx, key).fields.unwrap_or_default();
    let field = fields.iter().find(|field| field.param.name == "method");
    let literal = field.and_then(|it| it.param.choices.first()).map(|it| it.value.as_str());
    let is_named = |(start, method): &(&str, &str)| {
        name.starts_with(start) || name == *method || literal == Some(method)
    };
    METHODS.into_iter().find(is_named).map(|(_, method)| method.to_owned())
}

/// While sweeping, a lost receiver at a registration site is taken to be the project's server.
pub fn presumed_server_method(cx: &mut Cx, name: &str, span: Span) -> Option<Rc<Lib>> {
    if !cx.watched_calls().contains_key(&span) || !cx.is_sweeping() {
        return None;
    }
    let registers = |model: &&Model| {
        (model.register.is_some() || model.handles.is_some())
            && model.api.names().any(|own| own == name)
            && cx.host.registry.imports.may_use(model, cx.lang())
    };
    let model = cx.models().iter().find(registers)?;
    let owner = model.api.first().rsplit_once('.')?.0.replace("**.", "");
    let owner = cx.apis_mut().path(&owner);
    Some(Rc::new(Lib::named(cx.apis_mut().member(owner, name), span)))
}
