//! The calls that construct a server, register on it, and serve it.

use std::rc::Rc;

use super::definitions::Definition;
use super::given::GivenTool;
use super::registry::{Entry, Handler, Record};
use super::{declared, definitions, dependencies, schema, texts};
use crate::eval::domain::{Args, Lib, Native, PathFacts, Value};
use crate::eval::interp::{Eval, Phase};
use crate::eval::natives::{Call, select};
use crate::eval::rooms::Cx;
use crate::eval::{natives, web};
use crate::facts::{Item, ItemKind, Origin, Server, Text, Transport, TransportKind};
use crate::models::{Handles, Model, Register, Takes, Term};
use crate::secrets::is_credential_name;
use crate::source::Span;

/// `Some` when the model has such a role, and this is the call's result.
pub fn apply_protocol_roles<'p>(
    cx: &mut Cx<'p>,
    model: &'p Model,
    call: &Call,
) -> Eval<Option<Value>> {
    if let Some(kind) = model.transport {
        let server = call
            .args
            .values()
            .chain([&Value::Lib(call.callee.clone())])
            .find_map(|value| cx.host.registry.server_of(value, cx.heap()));
        add_transport(cx, server, kind, call.span);
    }
    cx.host.registry.additions +=
        u32::from(model.server.is_some() || model.register.is_some() || model.handles.is_some());
    if let Some(sdk) = &model.server {
        let server = construct_server(cx, sdk, call)?;
        if let Some(register) = &model.register {
            declared::register_routes(cx, &server, register, model, call);
        }
        return Ok(Some(server));
    }
    let is_registered = match (&model.register, &model.handles) {
        (Some(register), _) if register.subclasses => return Ok(None),
        (Some(register), _) => self::register(cx, register, model, call)?,
        (_, Some(handles)) => handle(cx, handles, model, call),
        _ => return Ok(None),
    };
    if !is_registered && cx.lang().plain_decorators {
        return Ok(Some(
            Native::Decorator {
                callee: call.callee.clone(),
                args: call.args.clone(),
                span: call.span,
            }
            .into(),
        ));
    }
    if model.returns.as_deref() == Some("self") {
        return Ok(call.callee.receiver.clone().map(Value::Lib));
    }
    let function = call
        .args
        .get(0)
        .filter(|function| function.is_callable() && cx.lang().plain_decorators)
        .cloned();
    let passed = function.or_else(|| select(cx, model.passed(), call));
    Ok(Some(passed.unwrap_or_else(|| {
        cx.instance_of("mcp:Registered()", call.args.get(0).cloned(), call.span)
    })))
}

pub fn register_decorated(
    cx: &mut Cx,
    callee: &Rc<Lib>,
    first: &Args,
    function: Value,
    span: Span,
) -> Eval {
    dependencies::notice_supplied(
        cx,
        &function,
        &first.keyword("name").cloned().unwrap_or_default(),
        span,
    );
    let mut args = first.clone();
    args.named.push((
        "%handler".into(),
        if function.is_callable() { function } else { Value::unknown() },
    ));
    natives::call_library(cx, callee, args, span)
}

fn construct_server(cx: &mut Cx, sdk: &str, call: &Call) -> Eval {
    let mut option = |name: &str| {
        let from_objects = call.args.values().map(|value| cx.field(value, name));
        call.args
            .keyword(name)
            .cloned()
            .into_iter()
            .chain(from_objects)
            .find(|value| !value.is_nil())
    };
    let name = option("name")
        .or_else(|| call.args.get(0).cloned())
        .map(|name| name.sketch())
        .filter(|name| !name.contains(Text::HOLE));
    let (instructions, lifespan) = (option("instructions"), option("lifespan"));
    let with_option = |wanted: Term| {
        call.args
            .values()
            .filter_map(Value::as_lib)
            .find(|option| Term::of(cx.name_of(option)) == Some(wanted))
            .map(|option| option.args.at(0))
    };
    let instructions = instructions.or_else(|| with_option(Term::Instructions)).or_else(|| {
        call.args.get(1).filter(|text| cx.lang().keyword_arguments && text.is_constant()).cloned()
    });
    let validates = with_option(Term::Validation).is_some();
    cx.host.registry.lifespan = lifespan.or(cx.host.registry.lifespan.take());
    let known = cx.host.registry.servers.iter().position(|record| {
        record.is_constructed
            && record.server.span == call.span
            && (record.server.name == name || name.is_none() || record.server.name.is_none())
    });
    let index = known.unwrap_or_else(|| add_server(cx, Some(sdk), call.span, true));
    let instructions = instructions.and_then(|text| texts::text(cx, &text, call.span));
    let main = cx.main_file();
    let server = &mut cx.host.registry.servers[index].server;
    server.name = server.name.take().or(name);
    server.instructions = server.instructions.take().or(instructions);
    server.entry_points.extend(main.filter(|main| !server.entry_points.contains(main)));
    let state = cx.heap_mut().add_empty();
    cx.host.registry.by_state.insert(state, index);
    if validates {
        cx.heap_mut().edit(state).fields.insert("%validates".into(), Value::Bool(true));
    }
    let api = cx.result_type(call.callee);
    let instance = Rc::new(Lib {
        args: call.args.clone(),
        state: Some(state),
        truthy: true,
        ..Lib::named(api, call.span)
    });
    register_from_constructor(cx, &instance, call)?;
    Ok(Value::Lib(instance))
}

/// A constructor's argument that registers is modelled as the store of that property.
fn register_from_constructor(cx: &mut Cx, server: &Rc<Lib>, call: &Call) -> Eval<()> {
    let options =
        call.args.values().filter_map(Value::as_obj).flat_map(|id| cx.heap()[id].fields.clone());
    for (name, value) in call.args.named.iter().cloned().chain(options).collect::<Vec<_>>() {
        let api = cx.apis_mut().member(server.api, &format!("{name}="));
        if !cx.apis().models(api).is_empty() {
            let setter =
                Rc::new(Lib { receiver: Some(server.clone()), ..Lib::named(api, call.span) });
            natives::call_library(cx, &setter, Args::of([Value::Str(name), value]), call.span)?;
        }
    }
    Ok(())
}

pub fn add_server(cx: &mut Cx, sdk: Option<&str>, span: Span, is_constructed: bool) -> usize {
    cx.draw_on_reserve();
    let server = Server {
        language: cx.program().sources[span.file].language,
        sdk: sdk.map(str::to_owned),
        span,
        ..Server::default()
    };
    cx.host.registry.servers.push(Record {
        server,
        is_constructed,
        entries: Vec::new(),
        handlers: Vec::new(),
        mounts: Vec::new(),
        runtime_tools: Vec::new(),
    });
    cx.host.registry.servers.len() - 1
}

/// The server that a value is or, when that was lost, a stand-in for its project's.
pub fn server_for(cx: &mut Cx, value: &Value, span: Span) -> usize {
    let project = cx.program().project_of(span.file);
    let is_stand_in = |record: &Record| {
        !record.is_constructed && cx.program().project_of(record.server.span.file) == project
    };
    let known = cx
        .host
        .registry
        .server_of(value, cx.heap())
        .or_else(|| cx.host.registry.servers.iter().position(is_stand_in));
    known.unwrap_or_else(|| {
        let sdk = value.as_lib().map(|lib| cx.module_of(lib).to_owned());
        add_server(cx, sdk.as_deref(), span, false)
    })
}

pub fn add_transport(cx: &mut Cx, server: Option<usize>, kind: TransportKind, span: Span) {
    // A credential that start-up insists on selects nothing.
    let settings = cx.facts().settings().filter(|name| !name.starts_with('%'));
    let setting =
        settings.max_by_key(|name| !is_credential_name(name)).map(|name| name.to_string());
    let transport = Transport { kind, span, setting };
    match server {
        Some(index) => cx.host.registry.servers[index].server.transports.push(transport),
        None => cx.host.registry.transports.push((cx.main_file(), transport)),
    }
}

pub fn enforces_schema(cx: &mut Cx, model: &Model, call: &Call) -> bool {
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
fn register<'p>(cx: &mut Cx<'p>, register: &Register, model: &'p Model, call: &Call) -> Eval<bool> {
    let on = select(cx, &register.on, call).unwrap_or_else(|| Value::Lib(call.callee.clone()));
    if register.routes.is_some() {
        declared::register_routes(cx, &on, register, model, call);
        return Ok(true);
    }
    let server = server_for(cx, &on, call.span);
    if let Some(factory) = select(cx, &register.factory, call) {
        declared::register_made(cx, server, &factory, register, model, call);
        return Ok(true);
    }
    let Some(list) = select(cx, &register.each, call) else {
        return Ok(register.each.is_some()
            || register_one(cx, server, register, model, call, &PathFacts::default()));
    };
    for element in cx.elements(&list) {
        let args = Args::of([element.value]);
        register_one(cx, server, register, model, &Call { args: &args, ..*call }, &element.when);
    }
    Ok(true)
}

pub fn register_one<'p>(
    cx: &mut Cx<'p>,
    server: usize,
    register: &Register,
    model: &'p Model,
    call: &Call,
    when: &PathFacts,
) -> bool {
    let objects = select(cx, &register.definition, call).unwrap_or_default();
    let by_signature = model.takes.contains(&Takes::Signature);
    for object in objects.alternatives().filter(|object| !object.is_nil() || objects.is_nil()) {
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
        let handler = Handler {
            function: definition.handler.clone(),
            model: Some(model),
            validates: enforces_schema(cx, model, call),
            span: call.span,
        };
        cx.host.registry.handler_code.extend(
            cx.unwrapped(&handler.function).map(|function| std::sync::Arc::as_ptr(&function.code)),
        );
        if definition.schema.is_nil() && cx.lang().enforces_types {
            definition.schema = typed_arguments(cx, &handler);
        }
        for mut entry in definitions::entries_of(cx, register.kind, definition, by_signature, when)
        {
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
    let is_text = |value: &Value| !value.is_callable();
    let parts = [
        (&mut definition.name, select(cx, &register.name, call).filter(is_text)),
        (
            &mut definition.description,
            select(cx, &register.description, call).or(keyword("description")),
        ),
        (&mut definition.uri, select(cx, &register.uri, call)),
        (
            &mut definition.handler,
            keyword("%handler").or_else(|| select(cx, &register.handler, call)),
        ),
        (&mut definition.title, keyword("title")),
        (&mut definition.annotations, keyword("annotations")),
    ];
    for (part, given) in parts {
        *part = given.filter(|given| !given.is_nil()).unwrap_or_else(|| part.clone());
    }
    let middle = call
        .args
        .positional
        .iter()
        .skip(1)
        .take(call.args.positional.len().saturating_sub(2))
        .filter(|_| register.overloaded);
    for value in middle.map(|element| element.value.non_nil()) {
        let is_hints =
            ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint", "title"]
                .iter()
                .any(|key| {
                    cx.field(&value, key)
                        .alternatives()
                        .any(|hint| matches!(hint, Value::Bool(_) | Value::Str(_)))
                });
        let is_object = value.alternatives().any(|value| {
            matches!(value, Value::Obj(_))
                || value
                    .as_lib()
                    .is_some_and(|lib| lib.content.is_none() || cx.module_of(lib) == "zod")
        });
        match (is_hints, is_object) {
            (true, _) => definition.annotations = value,
            (false, false) if definition.description.is_nil() => definition.description = value,
            _ if definition.schema.is_nil() => definition.schema = value,
            _ => {}
        }
    }
}

/// The struct that a typed handler takes its arguments in.
fn typed_arguments(cx: &mut Cx, handler: &Handler) -> Value {
    let function = cx.unwrapped(&handler.function);
    let param =
        function.as_ref().and_then(|function| Some((function, function.code.params.last()?)));
    param
        .map(|(function, param)| definitions::declaration_of(cx, function, param).0)
        .filter(|declared| matches!(declared, Value::Obj(_)))
        .unwrap_or_default()
}

pub fn add_entry<'p>(cx: &mut Cx<'p>, server: usize, mut entry: Entry<'p>, site: Span) {
    entry
        .handler
        .iter()
        .for_each(|it| web::note_handler(cx, Some(&entry.item.name), &it.function, it.span));
    let item = &mut entry.item;
    if item.name.contains(Text::HOLE) && item.kind == ItemKind::Tool {
        cx.host.registry.unresolved.push((server, site));
        if item.handler.is_none() || item.name.chars().count() == 1 {
            return;
        }
    }
    if cx.phase() == Phase::Tracing {
        item.listed_when.push(Origin::EarlierCall);
    }
    let entries = &mut cx.host.registry.servers[server].entries;
    let is_twin = |other: &Entry| {
        (other.item.kind, &other.item.name, other.item.span) == (item.kind, &item.name, item.span)
    };
    let quality = |item: &Item| {
        (
            item.handler.is_some(),
            item.description.as_ref().is_some_and(|text| !text.value.starts_with(Text::HOLE)),
        )
    };
    match entries.iter().position(is_twin) {
        Some(at) if quality(item) > quality(&entries[at].item) => entries[at] = entry,
        Some(at) if item.enabled_by != entries[at].item.enabled_by => {
            entries[at].item.enabled_by = None
        }
        Some(_) => {}
        None => entries.push(entry),
    }
}

fn handle<'p>(cx: &mut Cx<'p>, handles: &Handles, model: &'p Model, call: &Call) -> bool {
    if let [_, .., last] = &call.args.positional[..] {
        dependencies::notice_supplied(cx, &last.value, &Value::Nil, call.span);
    }
    let Some(function) =
        call.args.keyword("%handler").cloned().or_else(|| select(cx, Some(&handles.handler), call))
    else {
        return false;
    };
    let method = handles.method.clone().or_else(|| method_named(cx, &call.args.at(0)));
    let server = server_for(cx, &Value::Lib(call.callee.clone()), call.span);
    let handler = Handler {
        function,
        model: Some(model),
        validates: enforces_schema(cx, model, call),
        span: call.span,
    };
    web::note_handler(cx, None, &handler.function, handler.span);
    let handlers = &mut cx.host.registry.servers[server].handlers;
    match method {
        Some(method)
            if handlers
                .iter()
                .all(|(known, other)| *known != method || other.span != call.span) =>
        {
            handlers.push((method, handler))
        }
        _ => {}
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
    let literal = schema::schema_of(cx, key)
        .fields
        .into_iter()
        .flatten()
        .find(|field| field.param.name == "method")
        .and_then(|field| Some(field.param.choices.first()?.value.clone()));
    let found = METHODS.iter().find(|(start, method)| {
        name.starts_with(start) || name == *method || literal.as_deref() == Some(method)
    });
    found.map(|(_, method)| (*method).to_owned())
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
