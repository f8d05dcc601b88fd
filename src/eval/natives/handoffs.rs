//! Lists the calls that give input to code which was neither read nor modelled.

use std::rc::Rc;

use crate::eval::domain::{Args, Input, Lib, Traits, Value};
use crate::eval::interp::{Event, Phase};
use crate::eval::limits;
use crate::eval::rooms::Cx;
use crate::facts::{ForeignCall, Handoff};
use crate::models::{Model, SinkKind};
use crate::source::Span;

/// The API as a model would name it, unless it is known to act on nothing.
pub fn foreign_api(cx: &Cx, callee: &Lib) -> Option<(String, String)> {
    let (package, members) = (cx.apis().imported_module(callee.api), cx.apis().members(callee.api));
    let api = format!("{package}:{members}");
    let inert = crate::models::inert_paths(cx.lang().family);
    // What a sink returns is data, whose methods are those of strings and collections.
    let sinks = [SinkKind::Request, SinkKind::Query, SinkKind::Shell, SinkKind::Process];
    let gives_data = |model: &Model| model.sink_kind().is_some_and(|kind| sinks.contains(&kind));
    let is_inert = inert.iter().any(|start| api.starts_with(start))
        || cx.apis().passes_through(callee.api, gives_data);
    (!is_inert).then(|| (package.into(), api))
}

pub fn note_call(cx: &mut Cx, api: &str, span: Span) {
    let setting = cx.facts().last_setting().map(|it| it.to_string());
    let call = ForeignCall { api: api.into(), span, setting };
    if cx.phase() == Phase::Tracing {
        cx.emit(Event::Call(Rc::new(call)));
    } else if !api.starts_with("unknown:") && cx.host.startup_calls.len() < limits::STARTUP_CALLS {
        cx.host.startup_calls.entry(span).or_insert(call);
    }
}

pub fn hand_off(cx: &mut Cx, (package, api): (String, String), args: &Args, span: Span) {
    if cx.phase() != Phase::Tracing {
        return;
    }
    let positional =
        args.positional.iter().map(|it| &it.value).chain(&args.more_named).map(|it| (None, it));
    let named = args.named.iter().map(|(name, value)| (Some(&**name), value));
    let mut given = Vec::new();
    for (name, value) in positional.chain(named) {
        find_given(cx, name, value, 0, &mut given);
    }
    for (input, passed_as, before) in given {
        if !cx.known(&input).has(Traits::CONSTANT) {
            let (source, package, api) = (input.node.origin.clone(), package.clone(), api.clone());
            let handoff = Handoff { source, package, api, span, passed_as, before };
            cx.emit(Event::Handoff(Rc::new(handoff)));
        }
    }
}

/// Each input in a value, with the name that it is passed under and the text before it.
fn find_given(
    cx: &Cx,
    name: Option<&str>,
    value: &Value,
    depth: u32,
    given: &mut Vec<(Rc<Input>, Option<String>, String)>,
) {
    let passed_as = || name.map(str::to_owned);
    given.extend(value.occurrences().into_iter().map(|it| (it.input, passed_as(), it.before)));
    if depth == 0 {
        for id in value.alternatives().filter_map(Value::as_obj) {
            for (key, inner) in cx.heap()[id].fields.iter() {
                find_given(cx, Some(key), inner, 1, given);
            }
        }
    }
    if value.holds_objects() {
        let inputs = cx.heap().inputs_in([value]);
        given.extend(inputs.into_iter().map(|it| (it, passed_as(), String::new())));
    }
}
