//! Parts of the surface that a dependency supplies, whose code is not read.

use crate::eval::domain::{Lib, Value};
use crate::eval::interp::Phase;
use crate::eval::natives::Call;
use crate::eval::rooms::Cx;
use crate::gap::{Gap, LIST_TOOLS, Weight};
use crate::lang::Modules;
use crate::models::Model;
use crate::source::Span;

/// A package of which no row says anything can register what it likes on a server.
pub fn notice_handed_server(cx: &mut Cx, call: &Call) {
    if cx.host.registry.by_state.is_empty() {
        return;
    }
    let objects = call.args.values().filter_map(Value::as_obj).map(|id| &cx.heap()[id]);
    // Handlers pass large contexts around, and tools are added at start-up.
    let objects = objects.filter(|_| cx.phase() == Phase::Discovering);
    let options = objects.flat_map(|object| object.fields.values());
    if !call.args.values().chain(options).any(|value| is_server(cx, value)) {
        return;
    }
    let package = cx.module_of(call.callee).to_owned();
    let is_standard = cx.lang().modules == Modules::Packages && !package.contains('.');
    let is_known = cx.models().iter().any(|model| model.api.modules().any(|it| it == package));
    // What a known package gives back can be anyone's code, as a plug-in is.
    if !is_standard && !is_known || cx.apis().is_result(call.callee.api) {
        let reason = format!("the server is handed to `{package}` here, which may add tools");
        let gap = Gap::at(cx.program().sources, call.span, Weight::Open, reason, LIST_TOOLS);
        cx.host.disguises.unseen.insert(gap.hiding_surface().for_want_of(&package));
    }
}

/// The server itself, and not what one of its methods gave.
fn is_server(cx: &Cx, value: &Value) -> bool {
    value.alternatives().any(|value| match value {
        Value::Lib(lib) => (lib.chain().find_map(|lib| lib.state))
            .is_some_and(|state| cx.host.registry.by_state.contains_key(&state)),
        Value::Obj(_) => cx.host.registry.server_of(value, cx.heap()).is_some(),
        _ => false,
    })
}

/// Notes a handler, or a whole tool, that is a package's and wraps no function of the target.
pub fn notice_supplied(cx: &mut Cx, handler: &Value, name: &Value, span: Span) {
    let mut foreign = handler.alternatives().filter_map(Value::as_lib);
    let Some(package) = foreign.find_map(|lib| supplier_of(cx, lib)) else { return };
    let reason = format!("this handler is code of `{package}`, which was not read");
    let remedy = "Review that package too, or disable the tools that it serves";
    let gap = Gap::at(cx.program().sources, span, Weight::Blocking, reason, remedy);
    let gap = gap.for_tools(name.as_str()).for_want_of(package);
    cx.host.disguises.unseen.insert(gap);
}

fn supplier_of<'c>(cx: &'c Cx, lib: &Lib) -> Option<&'c str> {
    let mut wraps = false;
    for value in lib.chain().flat_map(|lib| lib.content.iter().chain(lib.args.values())) {
        cx.heap().visit_deep(value, &mut |value| wraps |= value.is_callable());
    }
    let package = cx.module_of(lib);
    let is_sdk = |model: &Model| {
        (model.server.is_some() || model.register.is_some())
            && model.api.modules().any(|module| module == package)
    };
    let is_lost = matches!(package, "unknown" | "global" | "mcp");
    (!wraps && !is_lost && !cx.models().iter().any(is_sdk)).then_some(package)
}
