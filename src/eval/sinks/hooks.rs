//! The project's own code that an HTTP client runs on the way to a host.

use crate::eval::domain::{Args, Lib, ObjId, Value};
use crate::eval::judge::Hooks;
use crate::eval::limits;
use crate::eval::natives::{Call, contents};
use crate::eval::rooms::Cx;
use crate::source::Span;

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Connection,
    Request,
}

const ON_CONNECTION: [&str; 8] = [
    "lookup",
    "connect",
    "createConnection",
    "Control",
    "ControlContext",
    "DialContext",
    "connect_tcp",
    "resolve",
];
const ON_REQUEST: [&str; 9] = [
    "request",
    "beforeRequest",
    "use",
    "RoundTrip",
    "handle_request",
    "handle_async_request",
    "send",
    "http_open",
    "https_open",
];
/// Options that say how a client connects.
const CONNECTORS: [&str; 9] = [
    "fetch",
    "agent",
    "httpagent",
    "httpsagent",
    "dispatcher",
    "lookup",
    "transport",
    "connector",
    "event_hooks",
];

type Found = (Option<Stage>, Value);

fn staged(name: &str, value: &Value) -> Found {
    let connection = ON_CONNECTION.contains(&name).then_some(Stage::Connection);
    (connection.or(ON_REQUEST.contains(&name).then_some(Stage::Request)), value.clone())
}

fn given(args: &Args) -> impl Iterator<Item = Found> {
    let named = args.named.iter().map(|(name, value)| staged(name, value));
    named.chain(args.positional.iter().map(|element| (None, element.value.clone())))
}

fn settings_of<'l>(cx: &'l Cx, lib: &'l Lib) -> impl Iterator<Item = Found> + 'l {
    let stored = |lib: &Lib| Some((None, Value::Obj(cx.host.web.settings_at(lib.state?))));
    lib.chain().take(limits::CLIENT_LINKS).flat_map(move |lib| given(&lib.args).chain(stored(lib)))
}

pub fn hooks_of(cx: &mut Cx, call: &Call) -> Hooks {
    let mut pending: Vec<Found> = given(call.args).chain(settings_of(cx, call.callee)).collect();
    let (mut hooks, mut next) = (Hooks::default(), 0);
    while let Some((stage, value)) =
        pending.get(next).cloned().filter(|_| next < limits::HOOK_VALUES)
    {
        next += 1;
        match (stage, value.non_nil().by_default()) {
            (Some(stage), hook @ Value::Func(_)) => {
                run_hook(cx, hook, stage, &mut hooks, call.span)
            }
            (_, Value::Obj(id)) => pending.extend(parts_of(cx, *id, stage, call.span)),
            (_, Value::Lib(lib)) if cx.name_of(lib) == "FilteringAgent" => {
                hooks.check_connection = true
            }
            (_, Value::Lib(lib)) => pending.extend(settings_of(cx, lib)),
            _ => {}
        }
    }
    hooks
}

fn parts_of(cx: &mut Cx, id: ObjId, stage: Option<Stage>, span: Span) -> Vec<Found> {
    let object = cx.heap().shared(id);
    let Some(class) = object.class else {
        let fields =
            object.fields.iter().take(limits::HOOK_VALUES).map(|(name, value)| staged(name, value));
        let listed =
            object.elements.iter().take(limits::HOOK_VALUES).map(|it| (stage, it.value.clone()));
        return fields.chain(listed).collect();
    };
    let mut methods = Vec::new();
    for name in ON_CONNECTION.iter().chain(&ON_REQUEST) {
        if cx.inherited(class, name).is_some() {
            methods.push(staged(name, &cx.member(&Value::Obj(id), name, span).unwrap_or_default()));
        }
    }
    methods
}

fn run_hook(cx: &mut Cx, hook: &Value, stage: Stage, hooks: &mut Hooks, span: Span) {
    let before = cx.log().address_checks;
    let unknowns = Args::all(Value::unknown());
    let throws = cx.throws(|cx| cx.call(hook, unknowns, span));
    let mut checks = cx.log().address_checks > before;
    // A hook that keeps the outcome of its check does not make it again for each request.
    if let Value::Func(hook) = hook {
        cx.host.checking_hooks.extend(checks.then_some(hook.code.span));
        checks = cx.host.checking_hooks.contains(&hook.code.span);
    }
    hooks.check_connection |= checks && stage == Stage::Connection;
    hooks.check_addresses |= checks;
    hooks.can_refuse |= throws && stage == Stage::Request;
}

pub fn is_connector(option: &str) -> bool {
    CONNECTORS.contains(&option.to_lowercase().as_str())
}

/// Whether the client connects through a known library's parts, made with only plain settings.
pub fn has_stock_connectors(cx: &Cx, call: &Call) -> bool {
    let made = call.callee.chain().take(limits::CLIENT_LINKS).map(|lib| &lib.args);
    let mut connectors = Vec::new();
    for args in std::iter::once(call.args).chain(made) {
        let objects = args.values().filter_map(Value::as_obj);
        let fields = objects.flat_map(|id| cx.heap()[id].fields.iter());
        let options = args.named.iter().map(|(name, value)| (name, value)).chain(fields);
        connectors.extend(options.filter(|it| is_connector(it.0)).map(|it| it.1.clone()));
    }
    !connectors.is_empty() && are_stock(cx, connectors)
}

fn are_stock(cx: &Cx, mut pending: Vec<Value>) -> bool {
    for _ in 0..limits::HOOK_VALUES {
        let Some(value) = pending.pop() else { return true };
        match &value {
            Value::Union(_) => pending.extend(value.alternatives().cloned()),
            Value::Lib(lib) if cx.apis().is_known(lib.api) || is_made_by_known(cx, lib) => {
                pending.extend(settings_of(cx, lib).map(|(_, setting)| setting))
            }
            Value::Obj(id) if cx.heap()[*id].class.is_none() => {
                let object = &cx.heap()[*id];
                pending.extend(contents(object).chain(&object.fallback).cloned())
            }
            other if other.is_constant() => {}
            _ => return false,
        }
    }
    false
}

fn is_made_by_known(cx: &Cx, lib: &Lib) -> bool {
    lib.receiver.as_ref().is_some_and(|it| lib.state.is_some() && !cx.models_of(it).is_empty())
}
