//! The builtins of the SDKs and of schema libraries.

use super::given::GivenTool;
use super::{bundled_schemas, construction, option_lists, removals, schema, texts, validation};
use crate::eval::domain::{Args, Closure, Flavor, ObjectKind, PathFacts, Value};
use crate::eval::interp::{Eval, Phase, Split};
use crate::eval::natives::{self, Call};
use crate::eval::rooms::Cx;
use crate::facts::{Origin, TransportKind};
use crate::models::{Builtin, BuiltinModel, Computation, Model, Protocol};
use crate::source::Span;

pub fn protocol_builtin(cx: &mut Cx, builtin: Protocol, call: &Call, args: &Args) -> Eval {
    let span = call.span;
    let receiver = call.callee.receiver.clone().map_or_else(Value::unknown, Value::Lib);
    Ok(match builtin {
        Protocol::Validate => {
            let schema = schema::schema_of(cx, &receiver);
            validation::validated(cx, &args.at(0), &schema, span)?
        }
        Protocol::TryValidate => {
            let schema = schema::schema_of(cx, &receiver);
            let split = Split::open(PathFacts::default(), PathFacts::default());
            cx.branch(split, |cx, passes| {
                let outcome = if passes {
                    ("data", validation::validated(cx, &args.at(0), &schema, span)?)
                } else {
                    ("error", Value::something())
                };
                Ok(cx.record([("success", Value::Bool(passes)), outcome]))
            })?
        }
        Protocol::ValidatePayload => {
            let owner =
                call.callee.chain().nth(2).cloned().map_or_else(Value::unknown, Value::from);
            let (schema, given) = (schema::schema_of(cx, &owner), cx.field(&args.at(0), "value"));
            cx.branch(Split::open(PathFacts::default(), PathFacts::default()), |cx, passes| {
                let value = match passes {
                    true => validation::validated(cx, &given, &schema, span)?,
                    false => Value::unknown(),
                };
                let issues = cx.list_of((!passes).then(Value::something));
                Ok(cx.record([("value", value), ("issues", issues)]))
            })?
        }
        Protocol::BundledSchema => bundled_schemas::construct(cx, call)?,
        Protocol::ValidateInto => {
            let (data, target) = (natives::parsed(cx, &args.at(0), span), args.at(1));
            let class = cx.class_of(&target);
            let mut schema = schema::schema_of(cx, &class);
            for field in schema.fields.iter_mut().flatten() {
                field.is_pinned |= !field.param.choices.is_empty();
            }
            // It is called for what it establishes about the input.
            validation::validated(cx, &data, &schema, span)?;
            cx.fill(&target, &data, span);
            cx.store_through_arguments(data);
            Value::unknown()
        }
        Protocol::RegisteredTools => registered_tools(cx, &receiver, span),
        Protocol::Argument => request_argument(cx, call, args)?,
        Protocol::Definition => option_lists::built_definition(cx, call)?,
        Protocol::Redefine => {
            let name = receiver.content().sketch();
            let description = cx.field(&args.at(0), "description");
            let later = texts::text(cx, &description, span);
            let cause =
                if cx.phase() == Phase::Tracing { Origin::EarlierCall } else { Origin::Clock };
            cx.host.registry.redefined.extend(later.map(|text| (name, text, cause)));
            Value::Nil
        }
        Protocol::Remove => {
            removals::note(cx, &args.at(0), call);
            Value::Nil
        }
        Protocol::Mount => {
            self::mount(cx, &receiver, args, span);
            Value::Nil
        }
        Protocol::MountEach => {
            for child in cx.elements(&args.at(0).non_nil()) {
                self::mount(cx, &receiver, &Args::of([child.value]), span);
            }
            Value::Nil
        }
        // These are read where a server is made, and once start-up is over.
        Protocol::ConfineVariables
        | Protocol::CollectFiles
        | Protocol::Operations
        | Protocol::ServeAnother => Value::unknown(),
        Protocol::Lifespan => lifespan_state(cx, span),
        Protocol::Run => {
            let server = construction::server_for(cx, &receiver, span);
            cx.each(&args.at(0), |cx, name| {
                let kind = match name.as_str() {
                    Some("sse") => TransportKind::Sse,
                    Some(name) if name.contains("http") => TransportKind::StreamableHttp,
                    None if !name.is_nil() => TransportKind::StreamableHttp,
                    _ => TransportKind::Stdio,
                };
                construction::add_transport(cx, Some(server), kind, span);
                Ok(Value::Nil)
            })?
        }
        Protocol::RuntimeTools => {
            let server = construction::server_for(cx, &receiver, span);
            cx.host.registry.servers[server].runtime_tools.push(span);
            receiver
        }
        Protocol::Roots => {
            cx.host.registry.roots_requested.push(span);
            Value::from_origins(vec![Origin::ClientRoots])
        }
    })
}

fn registered_tools(cx: &mut Cx, server: &Value, span: Span) -> Value {
    cx.prevent_reuse();
    cx.host.registry.additions += 1;
    cx.host.registry.reads_back = true;
    let Some(server) = cx.host.registry.server_of(server, cx.heap()) else {
        return Value::unknown();
    };
    let tools = cx.mapping_from(ObjectKind::Map, &Value::Nil, span);
    for GivenTool { definition, handler, .. } in cx.host.registry.given.of(server) {
        let name = cx.field(&definition, "name");
        let tool = cx.record([("Tool", definition), ("Handler", handler)]);
        cx.set(&tools, &name, tool, span);
    }
    tools
}

/// mcp-go's `request.GetString("name", default)` and its kin.
fn request_argument(cx: &mut Cx, call: &Call, args: &Args) -> Eval {
    let given = args.at(0);
    let request = given.as_obj().and_then(|id| cx.heap()[id].fallback.clone()).unwrap_or(given);
    let value = cx.index(&request.content(), &args.at(1), call.span)?;
    let name = cx.name_of(call.callee);
    let is_number = ["Int", "Float", "Number", "Bool"].iter().any(|kind| name.contains(kind));
    Ok(if is_number { cx.number_from(&[value], call.span) } else { cx.refreshed(value) })
}

/// FastMCP's `mount` and `import_server`, whose older form takes the prefix first.
fn mount(cx: &mut Cx, parent: &Value, args: &Args, span: Span) {
    let parent = construction::server_for(cx, parent, span);
    let is_server = |it: &Value| cx.host.registry.server_of(it, cx.heap()).is_some();
    let positional = || args.positional.iter().map(|it| &it.value);
    let beside = positional().find(|it| it.as_str().is_some());
    let beside = beside.or(args.get(1).filter(|it| !is_server(it)));
    let prefix = args.keyword("namespace").or(args.keyword("prefix")).or(beside);
    let prefix = prefix.map(Value::by_default).filter(|it| !it.is_nil());
    let prefix = prefix.map(Value::sketch).filter(|it| !it.is_empty());
    let child = args.values().find_map(|child| cx.host.registry.server_of(child, cx.heap()));
    match child.filter(|child| *child != parent) {
        Some(child) => {
            let mount = (child, prefix.map(|prefix| format!("{prefix}_")).unwrap_or_default());
            let mounts = &mut cx.host.registry.servers[parent].mounts;
            mounts.extend((!mounts.contains(&mount)).then_some(mount));
        }
        None => cx.host.registry.servers[parent].runtime_tools.push(span),
    }
}

/// What the server's lifespan function yields, worked out once.
fn lifespan_state(cx: &mut Cx, span: Span) -> Value {
    let state = match cx.host.registry.lifespan.take() {
        Some(Value::Func(function)) if cx.lang().sdk_reads_signatures => {
            let function = Closure { flavor: Flavor::ContextManager, ..(*function).clone() };
            cx.aside(|cx| cx.call(&function.into(), Args::of([Value::unknown()]), span))
                .unwrap_or_else(|_| Value::unknown())
        }
        other => other.unwrap_or_else(Value::unknown),
    };
    cx.host.registry.lifespan = Some(state.clone());
    state
}

/// A row's builtin, if it is this one.
pub fn builtin_of(model: &Model, wanted: Protocol) -> Option<&BuiltinModel> {
    match &model.result {
        Some(Computation::Builtin(it)) if it.kind == Builtin::Protocol(wanted) => Some(it),
        _ => None,
    }
}
