//! The options, versions and uses with which a sink's call is safe.

use super::{Sink, flows};
use crate::eval::domain::{Known, Link, Occurrence, Value};
use crate::eval::judge::Judgement;
use crate::eval::natives::{Call, select};
use crate::eval::rooms::Cx;
use crate::facts::Hazard;
use crate::models::{SinkKind, SinkModel};

pub fn is_exempt(
    cx: &mut Cx,
    model: &SinkModel,
    subject: &Value,
    call: &Call,
    sink: &Sink,
) -> bool {
    let is_off = model.only_if.is_some()
        && matches!(select(cx, &model.only_if, call), None | Some(Value::Bool(false)));
    let exemption = select(cx, &model.unless, call);
    if is_off
        || exemption.as_ref().is_some_and(|it| is_exemption(cx, model, it.by_default()))
        || model.unless_defined.iter().any(|it| is_overridden(cx, it, call))
    {
        return true;
    }
    let why = if exemption.is_none() && is_safe_by_default(cx, model, call) {
        "this version of the library is safe by default"
    } else if model.compiles && cx.is_discarded(call.span) {
        "it is only compiled, and the result is not used"
    } else if model.only_text && !holds_text(subject) {
        "it is held by an object, and is not parsed as text"
    } else {
        return false;
    };
    note_harmless(cx, model, subject, why, sink);
    true
}

/// The call's arguments do not show why it is safe, so the ledger needs a judged flow.
fn note_harmless(cx: &mut Cx, model: &SinkModel, subject: &Value, why: &'static str, sink: &Sink) {
    let loads = model.kind == SinkKind::Deserialize;
    let hazard = if loads { Hazard::Deserialization } else { Hazard::Code };
    let known = Known { guard: Some(sink.span), ..Known::default() };
    for input in cx.heap().inputs_in([subject]) {
        flows::add_flow(cx, hazard, sink, &Occurrence::alone(input), &known, Judgement::safe(why));
    }
}

/// A library's own constant, such as a loader class, exempts a sink unless it is marked unsafe.
fn is_exemption(cx: &Cx, model: &SinkModel, value: &Value) -> bool {
    match value {
        Value::Lib(lib) => cx.models_of(lib).iter().all(|model| model.sink.is_none()),
        Value::Str(text) => !model.except.iter().any(|own| **own == **text),
        other => !matches!(other, Value::Bool(false) | Value::Nil),
    }
}

/// An open range installs the newest release, but an undeclared library may be any.
fn is_safe_by_default(cx: &Cx, model: &SinkModel, call: &Call) -> bool {
    let Some(since) = model.safe_from.filter(|_| call.args.more_named.is_none()) else {
        return false;
    };
    let versions = cx.program().version_of(call.span.file, cx.module_of(call.callee));
    versions.is_some_and(|it| it.reaches(&since))
}

/// What another library call has made of input is taken for an object.
fn holds_text(subject: &Value) -> bool {
    subject.alternatives().any(|value| match value {
        Value::Input(input) => !input.node.derives_by(Link::Opaque),
        Value::Text(_) => value.inputs().iter().any(|it| !it.node.derives_by(Link::Opaque)),
        _ => false,
    })
}

/// Whether a class that derives from the callee has this method.
fn is_overridden(cx: &Cx, method: &str, call: &Call) -> bool {
    let mut classes =
        cx.classes().all.iter().filter(|it| cx.heap()[**it].fields.contains_key(method));
    classes.any(|class| cx.library_bases(*class).iter().any(|it| it.api == call.callee.api))
}
