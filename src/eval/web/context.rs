//! What goes from middleware to a handler, through the request's context.
//!
//! Handlers are traced apart from middleware. So each side names the slot that it uses, and the
//! rule joins the two.

use super::request::Outcome;
use super::{headers, request, steering};
use crate::eval::domain::Value;
use crate::eval::interp::Phase;
use crate::eval::natives::{Call, select};
use crate::eval::rooms::Cx;
use crate::facts::Origin;
use crate::models::{HttpModel, Role};
use crate::secrets::is_credential_name;

pub fn keep_in_context(cx: &mut Cx, model: &HttpModel, call: &Call) {
    let Some(value) = select(cx, &model.at, call).filter(|_| cx.host.web.is_probing()) else {
        return;
    };
    if let Some(slot) = self::slot(cx, model, call) {
        steering::keep_for_handlers(cx, slot, value.clone());
    }
    let slot = self::slot(cx, model, call);
    let (inputs, origins) = cx.heap().gather([&value]);
    let holds = |is_it: fn(&str) -> bool| {
        inputs.iter().any(|it| matches!(&it.node.origin, Origin::Header(name) if is_it(name)))
    };
    let is_operators =
        |it: &Origin| matches!(it, Origin::Environment(name) if is_credential_name(name));
    let outcome = &mut request::probe(cx).outcome;
    if holds(|name| name == "authorization") {
        outcome.token_slots.extend(slot.clone());
    }
    if holds(headers::is_credential) {
        outcome.credential_slots.push(slot);
    } else if value.as_obj().is_none() && origins.iter().any(is_operators) {
        outcome.operator_slots.extend(slot);
    }
    // In `storage.run(value, next)`, what runs is no function of the program.
    if call.args.at(1).as_lib().is_some_and(|it| super::has_role(cx, it, Role::Next)) {
        request::pass_on(cx);
    }
}

/// Whether a credential is only kept where nothing reads it, or where the operator's replaces it.
pub fn makes_no_difference(cx: &Cx, trusted: &Outcome, anonymous: &Outcome) -> bool {
    let web = &cx.host.web;
    let is_idle = |slot: &String| {
        anonymous.operator_slots.contains(slot)
            || !web.may_read_context
                && !web.slot_readers.contains_key(slot)
                && trusted.factories.is_empty()
    };
    let slots = &trusted.credential_slots;
    !slots.is_empty() && slots.iter().all(|it| it.as_ref().is_some_and(is_idle))
}

pub fn read_from_context(cx: &mut Cx, model: &HttpModel, call: &Call) -> Option<Value> {
    let slot = self::slot(cx, model, call).filter(|_| cx.phase() == Phase::Tracing)?;
    let reader = cx.frames().last().map(|frame| frame.function.code.span);
    cx.host.web.slot_readers.entry(slot.clone()).or_default().extend(reader);
    let kept = cx.host.web.steering.as_ref().and_then(|it| it.kept.get(&slot)).cloned();
    Some(kept.unwrap_or_else(|| Value::from_origins(vec![Origin::Context(slot)])))
}

/// A key's value or type, or where the variable that holds the context is made.
fn slot(cx: &mut Cx, model: &HttpModel, call: &Call) -> Option<String> {
    let made = match select(cx, &model.key, call) {
        Some(key) if key.is_constant() => return Some(key.sketch()),
        Some(key) => {
            let key = &cx.heap()[key.as_obj()?];
            key.class.and_then(|it| cx.class_info(it)).map_or(key.span, |it| it.code.span)
        }
        None if model.key.is_some() => return None,
        None => call.callee.receiver.as_ref()?.span,
    };
    Some(format!("{made:?}"))
}
