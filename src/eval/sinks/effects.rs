//! What a run does to the world, whether or not input steers it.

use std::rc::Rc;

use super::Sink;
use crate::eval::domain::{Args, Value};
use crate::eval::interp::{Event, Phase, sorted};
use crate::eval::natives::Call;
use crate::eval::rooms::Cx;
use crate::eval::{limits, mcp, natives};
use crate::facts::{Effect, EffectKind, Origin, Text};
use crate::models::program;
use crate::source::Span;

/// Only a variable that was read is known to be set: what is derived from it no longer is.
fn variables_in(args: &Args) -> Vec<Origin> {
    let mut found = Vec::new();
    for value in args.values() {
        value.visit_leaves(&mut |leaf| {
            if let Value::Unknown(unknown) = leaf
                && unknown.truthy
                && let [origin @ Origin::Environment(_)] = &unknown.origins[..]
            {
                found.push(origin.clone());
            }
        });
    }
    sorted(found)
}

pub const HTTP_METHODS: [&str; 5] = ["GET", "POST", "PUT", "PATCH", "DELETE"];

pub fn note_program(cx: &mut Cx, name: &Value, test: Span) {
    if let Value::Str(name) = name
        && program(name).is_some()
    {
        cx.emit(Event::Program(test, name.clone()));
    }
}

pub fn record_effect(cx: &mut Cx, sink: &Sink, target: &Value, call: &Call) {
    let is_output = sink.effect.is_output();
    let links = if is_output { 0 } else { limits::CLIENT_LINKS };
    let given = call.callee.chain().take(links).flat_map(|lib| lib.args.values());
    let prepared = prepared_parts(cx, call);
    let (inputs, mut carries) =
        cx.heap().gather(call.args.values().chain(given).chain(&prepared).chain([target]));
    if !is_output {
        // Of a request, only the start of the address decides anything.
        let decisive = if sink.effect == EffectKind::Network { &target.parts()[0] } else { target };
        if matches!(sink.effect, EffectKind::Network | EffectKind::Process | EffectKind::Code) {
            cx.need_exact(decisive);
        }
        cx.notice_dropped(&decisive.losses(), sink.span);

        inputs.iter().for_each(|input| cx.touch(input));
    }
    carries.extend(inputs.iter().map(|input| input.node.origin.clone()));
    let of_inputs = target.inputs().into_iter().map(|input| input.node.origin.clone());
    let is_encoded = match sink.effect {
        EffectKind::Code => natives::is_encoded(cx, target),
        EffectKind::Process => call.args.values().any(|it| natives::is_encoded(cx, it)),
        _ => false,
    };
    cx.emit(Event::Effect(Rc::new(Effect {
        is_encoded,
        kind: sink.effect,
        span: sink.span,
        api: sink.api.into(),
        target: target.sketch(),
        target_origins: sorted(target.origins().into_iter().chain(of_inputs).collect()),
        carries: sorted(carries),
        prints: if is_output { variables_in(call.args) } else { Vec::new() },
        options: if is_output { Vec::new() } else { options_of(cx, call) },
    })));
}

/// What went into a request object that is passed to the call.
pub fn prepared_parts(cx: &Cx, call: &Call) -> Vec<Value> {
    let requests =
        call.args.values().filter_map(Value::as_lib).filter(|lib| cx.name_of(lib) == "Request");
    requests
        .flat_map(|request| request.args.values().cloned().chain(request.state.map(Value::Obj)))
        .collect()
}

/// A call's named arguments and the fields of its option objects, nested ones included.
pub fn options_of(cx: &Cx, call: &Call) -> Vec<(String, String)> {
    options_with_values(cx, call).into_iter().map(|(name, text, _)| (name, text)).collect()
}

/// Each option's name, its value as text, and that value.
pub fn options_with_values(cx: &Cx, call: &Call) -> Vec<(String, String, Value)> {
    let made = call.callee.chain().take(limits::CLIENT_LINKS).map(|lib| &lib.args);
    let mut pending: Vec<(String, Value)> = Vec::new();
    for args in std::iter::once(call.args).chain(made) {
        pending.extend(args.named.iter().map(|(name, value)| (name.to_string(), value.clone())));
        pending.extend(args.positional.iter().map(|it| (String::new(), it.value.clone())));
    }
    pending.extend(prepared_parts(cx, call).into_iter().map(|part| (String::new(), part)));
    let configured = call.callee.chain().take(limits::CLIENT_LINKS).filter_map(|lib| lib.state);
    pending.extend(configured.map(|state| (String::new(), Value::Obj(state))));
    let (mut options, mut next) = (Vec::new(), 0);
    while options.len() < limits::OPTIONS && next < 8 * limits::OPTIONS {
        let Some((name, value)) = pending.get(next).cloned() else { break };
        next += 1;
        let present = value.non_nil();
        match present.by_default() {
            list if cx.is_list(list) && !name.is_empty() => {
                let items = list.as_obj().into_iter().flat_map(|id| &cx.heap()[id].elements);
                let items: Vec<_> =
                    items.take(limits::OPTIONS).map(|it| it.value.sketch()).collect();
                options.push((name, items.join(", "), value));
            }
            Value::Obj(id) if cx.heap()[*id].class.is_none() => {
                let fields = cx.heap()[*id].fields.iter().take(limits::OPTIONS);
                pending.extend(fields.map(|(key, value)| (key.to_string(), value.clone())));
                options.extend((!name.is_empty()).then(|| (name, Text::HOLE.into(), value)));
            }
            Value::Str(text) if name.is_empty() && HTTP_METHODS.contains(&&**text) => {
                options.push(("method".into(), text.to_string(), value))
            }
            // A connection string carries its options after a question mark.
            text if name.is_empty() && text.sketch().contains("?mode=") => {
                options.push(("uri".into(), text.sketch(), value))
            }
            _ if name.is_empty() || present.is_nil() => {}
            _ => options.push((name, present.sketch(), value)),
        }
    }
    options
}

/// An error's message is also text that the model reads.
pub fn note_error(cx: &mut Cx, error: &Value, span: Span) {
    if cx.phase() == Phase::Tracing && cx.wants_errors() {
        let texts = mcp::texts_in(cx, error, span);
        cx.emit(Event::Errors(texts.into()));
    }
}
