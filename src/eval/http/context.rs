//! What goes from middleware to a handler, through the request's context.
//!
//! Handlers are traced apart from middleware. So each side names the slot that it uses, and the
//! rule joins the two.

use super::model::{HttpModel, Role};
use crate::eval::builtins::Call;
use crate::eval::domain::{Lib, Value};
use crate::eval::machine::{Machine, Phase};
use crate::facts::Origin;

impl Machine<'_> {
    pub(super) fn keep_in_context(&mut self, model: &HttpModel, call: &Call) {
        let Some(value) = self.select(model.at.as_ref(), call).filter(|_| self.web.is_probing())
        else {
            return;
        };
        if let Some(slot) = self.slot(model, call) {
            self.keep_for_handlers(slot, value.clone());
        }
        let token = Origin::Header("authorization".into());
        if self.heap.gather([&value]).0.iter().any(|input| input.node.origin == token) {
            let slot = self.slot(model, call);
            self.probe().outcome.token_slots.extend(slot);
        }
        // In `storage.run(value, next)`, what runs is no function of the program.
        let is_next = |it: &Lib| self.http_model(it).is_some_and(|it| it.role == Role::Next);
        if call.args.at(1).as_lib().is_some_and(|it| is_next(it)) {
            self.pass_on();
        }
    }

    pub(super) fn read_from_context(&mut self, model: &HttpModel, call: &Call) -> Option<Value> {
        let slot = self.slot(model, call).filter(|_| self.phase == Phase::Tracing)?;
        let reader = self.frames.last().map(|frame| frame.function.code.span);
        self.web.slot_readers.entry(slot.clone()).or_default().extend(reader);
        let kept = self.web.steering.as_ref().and_then(|it| it.kept.get(&slot)).cloned();
        Some(kept.unwrap_or_else(|| Value::from_origins(vec![Origin::Context(slot)])))
    }

    /// A key's value or type, or where the variable that holds the context is made.
    fn slot(&mut self, model: &HttpModel, call: &Call) -> Option<String> {
        let made = match self.select(model.key.as_ref(), call) {
            Some(key) if key.is_constant() => return Some(key.sketch()),
            Some(key) => {
                let key = &self.heap[key.as_obj()?];
                key.class.and_then(|it| self.class_info(it)).map_or(key.span, |it| it.code.span)
            }
            None if model.key.is_some() => return None,
            None => call.callee.receiver.as_ref()?.span,
        };
        Some(format!("{made:?}"))
    }
}
