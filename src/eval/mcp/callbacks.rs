//! Runs the callbacks that start-up handed to libraries, as far as they may lead to a server.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{bundles, discovery};
use crate::eval::domain::{Args, Element, Value};
use crate::eval::interp::Eval;
use crate::eval::rooms::{Cx, Rooms};
use crate::eval::{limits, natives};
use crate::ir::{ExprKind, Param, Pattern};
use crate::models::{Builtin, SettingOp};
use crate::source::Span;

/// Calls a command's function with the options that were declared for it.
pub fn call_with_options(cx: &mut Cx, function: &Value, data: &Value, span: Span) {
    if let Some(command) = cx.unwrapped(function).filter(|_| cx.lang().keyword_arguments) {
        cx.in_scope(command.scope, |cx| {
            command.code.params.iter().for_each(|param| _ = declare_parameter(cx, param))
        });
    }
    let named = if cx.lang().keyword_arguments { cx.host.options.clone() } else { Vec::new() };
    let positional = if data.is_nil() { Vec::new() } else { vec![Element::many(data.clone())] };
    let _ = cx.call(function, Args { positional, named, more_named: None }, span);
}

/// A default can declare an option, which is then named after its parameter.
fn declare_parameter(cx: &mut Cx, param: &Param) -> Eval<()> {
    let option = Builtin::Setting(SettingOp::Option);
    if let (Pattern::Name(name), Some(default)) = (&param.target, &param.default)
        && let ExprKind::Call { callee, args, .. } = &default.kind
        && let Value::Lib(callee) = cx.eval(callee)?
        && cx.models_of(&callee).iter().any(|it| it.builtin() == Some(option))
    {
        let mut args = cx.eval_args(args)?;
        args.named.push(("%flag".into(), Value::str(&format!("--{}", name.replace('_', "-")))));
        args.named.push(("dest".into(), Value::Str(name.clone())));
        natives::call_library(cx, &callee, args, default.span)?;
    }
    Ok(())
}

pub fn run_deferred(cx: &mut Cx) {
    let mut next = 0;
    let mut idle_runs: FxHashMap<_, u32> = FxHashMap::default();
    while let Some((callback, data, span)) =
        cx.host.registry.deferred.get(next).cloned().filter(|_| next < limits::CALLBACKS)
    {
        next += 1;
        let closure = cx.unwrapped(&callback).map(|it| (Arc::as_ptr(&it.code), it.scope));
        // Each decorator of a stack passes the same function on in a new wrapper.
        if closure.is_some_and(|it| !cx.host.registry.ran.insert(it)) {
            continue;
        }
        let code = closure.map(|(code, _)| code);
        if code.is_some_and(|code| idle_runs.get(&code) >= Some(&limits::IDLE_CALLBACK_RUNS)) {
            continue;
        }
        let function = cx.unwrapped(&callback).map_or(span, |it| it.code.span);
        if cx.host.trial.is_some_and(|it| it.reported.idle_callbacks.contains(&function)) {
            continue;
        }
        let Some(steps) = steps_for(cx, &callback) else { continue };
        let (left, first, checkpoint) =
            (left_with_libraries(cx), cx.heap().next_id(), cx.heap_mut().open());
        let before = (cx.host.registry.additions, cx.steps_left());
        let cut_short = cx.omissions().cuts.len();
        discovery::start_up(cx, steps, false, |cx| {
            cx.perhaps(|cx| {
                call_with_options(cx, &callback, &data, span);
                Ok(Value::Nil)
            });
        });
        let is_used =
            left != left_with_libraries(cx) || cx.heap().writes(checkpoint).any(|it| it.0 < first);
        cx.heap_mut().close(checkpoint);
        let is_idle = !is_used && before.1 - cx.steps_left() > limits::IDLE_CALLBACK_STEPS;
        *cx.host.registry.is_idle.entry(function).or_insert(true) &= is_idle;
        let was_costly = before.1 - cx.steps_left() > limits::GLANCE_STEPS / 4;
        if let Some(code) = code.filter(|_| was_costly && cx.host.registry.additions == before.0) {
            *idle_runs.entry(code).or_default() += 1;
        }
        if steps < limits::CALLBACK_STEPS {
            cx.omissions_mut().cuts.truncate(cut_short);
        }
    }
    if let Some(&(.., span)) = cx.host.registry.deferred.get(next) {
        cx.lose_at_limit(span, "start-up hands more functions to libraries than were run");
    }
    cx.host.registry.deferred.clear();
}

/// Changes when start-up leaves something outside the heap on which a server may depend.
fn left_with_libraries(cx: &Cx) -> [usize; 5] {
    let Rooms { registry, bindings, web, .. } = &cx.host;
    let transports = registry.servers.iter().map(|it| it.server.transports.len()).sum::<usize>();
    let surface = registry.additions as usize + transports + registry.transports.len();
    [surface, registry.deferred.len(), bindings.len(), web.size(), cx.background_tasks()]
}

/// Most callbacks have nothing to do with serving. Only one whose file leads to a site that is
/// still unreached is run in full; near the SDK, a glance finds a transport or a route.
fn steps_for(cx: &mut Cx, callback: &Value) -> Option<u64> {
    let function = cx.unwrapped(callback);
    if function.as_ref().is_some_and(|it| cx.host.registry.is_handler(it)) {
        return None;
    }
    if cx.host.registry.follows_input {
        return Some(limits::SECOND_LOOK_STEPS);
    }
    if let Some(code) =
        function.as_ref().map(|it| it.code.span).filter(|it| bundles::is_in_library(cx, *it))
    {
        return bundles::has_room_for(cx, code).then_some(limits::GLANCE_STEPS);
    }
    let has_surface = cx.host.registry.servers.iter().any(|record| {
        record.entries.len() > 2
            && cx.main_file().is_some_and(|main| record.server.entry_points.contains(&main))
    });
    let file = function.map(|it| it.code.span.file).or(cx.main_file())?;
    let unreached = cx.watched_calls().iter().filter(|(_, is_reached)| !**is_reached);
    // Once a dependency answers requests itself, what else it could register is not this server's.
    let is_served = cx.host.registry.servers.iter().any(|record| !record.handlers.is_empty());
    let unreached =
        unreached.filter(|(site, _)| !is_served || cx.program().dependency_of(site.file).is_none());
    let imports = &cx.host.registry.imports;
    let leads_to_unreached = imports.reaching(unreached.map(|(site, _)| site.file)).contains(&file);
    let is_near = cx.main_file() == Some(file) || imports.near_sdk.contains(&file);
    if leads_to_unreached && cx.can_serve(vec![callback.clone()]) {
        return Some(if has_surface { limits::SECOND_LOOK_STEPS } else { limits::CALLBACK_STEPS });
    }
    (leads_to_unreached || is_near).then_some(limits::GLANCE_STEPS)
}
