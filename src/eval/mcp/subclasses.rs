//! A program's own subclass of an SDK's server, which calls its base and is called by it.

use std::sync::Arc;

use super::registration::Registrar;
use super::sites::Site;
use crate::eval::domain::{Args, Value};
use crate::eval::interp::Eval;
use crate::eval::natives::{self, Call};
use crate::eval::rooms::Cx;
use crate::ir::Function;
use crate::lang::Receiver;

/// A method that is taken from the SDK's class and given the instance, as in `Server.tool(self)`.
pub fn call_on_subclass(cx: &mut Cx, call: &Call) -> Option<Eval> {
    let this =
        call.args.get(0)?.as_obj().filter(|_| cx.lang().receiver == Receiver::FirstParameter)?;
    let base = call.callee.receiver.as_ref().filter(|it| it.state.is_none())?;
    let class = cx.heap()[this].class?;
    if cx.models_of(base).iter().all(|it| it.server.is_none())
        || cx.library_bases(class).iter().all(|it| cx.module_of(it) != cx.module_of(base))
    {
        return None;
    }
    let (name, rest) = (cx.name_of(call.callee).to_owned(), call.args.skip(1));
    if cx.lang().constructor == Some(&name) {
        return Some(natives::call_library(cx, base, rest, call.span).map(|server| {
            cx.heap_mut().edit(this).fallback = Some(server);
            Value::Nil
        }));
    }
    let server = cx.heap()[this].fallback.clone()?;
    Some(cx.member(&server, &name, call.span).and_then(|method| cx.call(&method, rest, call.span)))
}

/// An SDK's decorator registers through another method, which a subclass may have overridden.
pub fn register_through_override(cx: &mut Cx, registrar: Registrar, call: &Call) -> Option<()> {
    let method = registrar.register.through.as_deref()?;
    let function = call.args.keyword("%handler")?.clone();
    let server = &cx.host.registry.servers[registrar.server].server;
    registrar.model.api.modules().next().filter(|sdk| server.sdk.as_deref() == Some(sdk))?;
    let is_it = |instance: &&Value| {
        cx.host.registry.server_of(instance, cx.heap()) == Some(registrar.server)
    };
    let overriding =
        cx.classes().all.iter().filter(|class| cx.inherited(**class, method).is_some());
    let instance =
        overriding.filter_map(|class| cx.classes().examples.get(class)).find(is_it)?.clone();
    let mut named = call.args.named.clone();
    named.retain(|(name, _)| !name.starts_with('%'));
    named.extend(call.args.get(0).map(|name| ("name".into(), name.clone())));
    let method = cx.member(&instance, method, call.span).ok()?;
    cx.perhaps(|cx| cx.call(&method, Args { named, ..Args::of([function]) }, call.span)).map(drop)
}

/// An override may call its base in several ways, and registers only what its callers give it.
/// Once one of those calls was reached, the others are forms that nobody uses.
pub fn is_idle_in_override(site: &Site, all: &[Site], is_reached: impl Fn(&Site) -> bool) -> bool {
    let is_override = |it: &&Arc<Function>| it.name.as_ref() == Some(&site.name);
    let Some(method) = site.functions.first().filter(is_override) else { return false };
    let is_beside =
        |other: &&Site| other.functions.first().is_some_and(|it| Arc::ptr_eq(it, method));
    !is_reached(site) && all.iter().filter(is_beside).any(is_reached)
}
