//! Makes the record of each server, and notes its transports.

use std::rc::Rc;

use super::registry::Record;
use super::texts;
use crate::eval::domain::{Args, Lib, Value};
use crate::eval::interp::Eval;
use crate::eval::natives::{self, Call};
use crate::eval::rooms::Cx;
use crate::facts::{Server, Text, Transport, TransportKind};
use crate::models::Term;
use crate::secrets::is_credential_name;
use crate::source::Span;

pub fn construct_server(cx: &mut Cx, sdk: &str, call: &Call) -> Eval {
    let mut option = |name: &str| {
        let given = call.args.keyword(name).filter(|value| !value.is_nil()).cloned();
        given.or_else(|| call.args.values().map(|it| cx.field(it, name)).find(|it| !it.is_nil()))
    };
    let name = option("name").or_else(|| call.args.get(0).cloned());
    let name = name.map(|name| name.sketch()).filter(|name| !name.contains(Text::HOLE));
    let (instructions, lifespan) = (option("instructions"), option("lifespan"));
    let with_option = |wanted: Term| {
        let mut options = call.args.values().filter_map(Value::as_lib);
        options.find(|it| Term::of(cx.name_of(it)) == Some(wanted)).map(|it| it.args.at(0))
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
    // Each is later held against the others, and their mounts.
    cx.charge(cx.host.registry.servers.len().pow(2) / 100);
    let server = Server {
        language: cx.program().sources[span.file].language,
        sdk: sdk.map(str::to_owned),
        span,
        ..Server::default()
    };
    cx.host.registry.servers.push(Record { server, is_constructed, ..Record::default() });
    cx.host.registry.servers.len() - 1
}

/// The server that a value is or, when that was lost, a stand-in for its project's.
pub fn server_for(cx: &mut Cx, value: &Value, span: Span) -> usize {
    let project = cx.program().project_of(span.file);
    let is_stand_in = |record: &Record| {
        !record.is_constructed && cx.program().project_of(record.server.span.file) == project
    };
    let known = cx.host.registry.server_of(value, cx.heap());
    let known = known.or_else(|| cx.host.registry.servers.iter().position(is_stand_in));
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
