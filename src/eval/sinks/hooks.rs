//! The project's own code that an HTTP client runs on the way to a host.

use crate::eval::domain::{Args, Lib, ObjId, Value};
use crate::eval::judge::Hooks;
use crate::eval::limits;
use crate::eval::natives::Call;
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
    let checks = cx.log().address_checks > before;
    hooks.check_connection |= checks && stage == Stage::Connection;
    hooks.check_addresses |= checks;
    hooks.can_refuse |= throws && stage == Stage::Request;
}
