//! Functions that write text to whatever they are given: a buffer, a file or a process.

use super::{Call, held, select, strings, unmodelled};
use crate::eval::domain::{Args, Value};
use crate::eval::interp::Eval;
use crate::eval::rooms::Cx;
use crate::models::{Builtin, BuiltinModel, Model, SinkKind, TextOp};
use crate::source::Span;

/// Writes `rest` to `at`.
pub fn write_builtin(cx: &mut Cx, model: &BuiltinModel, call: &Call) -> Eval {
    let writer = select(cx, &model.at, call).unwrap_or_default();
    let text = select(cx, &model.rest, call).unwrap_or_default();
    let is_taken = write_to(cx, &writer, &text, call.span);
    if is_taken || cx.models_of(call.callee).iter().any(|it| it.sink.is_some()) {
        return Ok(Value::unknown());
    }
    unmodelled::call_unmodelled(cx, call)
}

/// Returns whether it is known what the writer does with the text.
pub fn write_to(cx: &mut Cx, writer: &Value, text: &Value, span: Span) -> bool {
    let name = cx.lang().write_method;
    let keeps_text = |model: &&Model| {
        matches!(model.sink_kind(), Some(SinkKind::Stdin | SinkKind::Content | SinkKind::Shell))
            || model.builtin() == Some(Builtin::Text(TextOp::Buffer))
    };
    let method = cx.member(&writer.non_nil(), name, span).unwrap_or_default();
    let is_known = method.alternatives().any(|method| match method {
        Value::Lib(lib) => cx.models_of(lib).iter().any(keeps_text),
        other => other.is_callable(),
    });
    if is_known {
        let text = text_held(cx, text, span);
        let _ = cx.call(&method, Args::of([text]), span);
    }
    is_known
}

/// The text in a buffer, a reader or a list of lines.
pub fn text_held(cx: &mut Cx, source: &Value, span: Span) -> Value {
    source.non_nil().map(|source| {
        if cx.is_list(source) {
            return strings::joined(cx, source, &Value::str(" "), span);
        }
        let inner = source.as_obj().and_then(|id| cx.heap()[id].fallback.as_ref());
        let source = inner.unwrap_or(source);
        let written = source.identity().and_then(|id| cx.heap()[id].fields.get("%text"));
        written.unwrap_or(source).content()
    })
}

/// A string builder: appends what is `added`, or with nothing to add gives its text.
pub fn buffered(cx: &mut Cx, buffer: Value, added: Option<Value>, span: Span) -> Value {
    let buffer = buffer.as_obj().and_then(|id| cx.heap()[id].fallback.clone()).unwrap_or(buffer);
    let buffer = held::with_held(cx, buffer);
    let Some((lib, state)) = buffer.as_lib().and_then(|lib| Some((lib, lib.state?))) else {
        return Value::unknown();
    };
    let so_far =
        cx.heap()[state].fields.get("%text").or(lib.content.as_ref()).cloned().unwrap_or_default();
    let Some(added) = added else {
        let lost = Some(buffer.losses()).filter(|it| !it.is_empty()).map(Value::from_origins);
        let text = Value::concat([so_far.clone()].into_iter().chain(lost));
        return if text.as_str() == Some("") && so_far.is_nil() { Value::unknown() } else { text };
    };
    let text = strings::build_text(cx, vec![so_far, added], span);
    cx.heap_mut().edit(state).fields.insert("%text".into(), text);
    Value::unknown()
}
