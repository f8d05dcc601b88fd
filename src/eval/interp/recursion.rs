//! Decides when recursion has shown all that it will, and what the call then returns.

use std::sync::Arc;

use super::{Frame, Host, Interp, Phase};
use crate::eval::domain::{Args, Closure, Known, Mark, Value};
use crate::eval::limits;
use crate::source::Span;

pub(super) fn tainted_positions(args: &Args) -> u64 {
    let tainted = args.values().enumerate().filter(|(_, value)| value.is_tainted());
    tainted.fold(0, |bits, (at, _)| bits | 1 << (at % 64))
}

impl<'p, H: Host<'p>> Interp<'p, H> {
    /// The calls in progress of a closure's code.
    fn frames_of(&self, closure: &Closure) -> impl Iterator<Item = &Frame> {
        self.frames.iter().filter(|frame| Arc::ptr_eq(&frame.function.code, &closure.code))
    }

    pub(super) fn is_active(&self, closure: &Closure) -> bool {
        self.frames_of(closure).next().is_some()
    }

    /// Whether a parameter holds input that held none in any outer call of the function.
    pub(super) fn brings_other_input(&self, closure: &Closure, tainted: u64) -> bool {
        tainted & !self.frames_of(closure).fold(0, |bits, frame| bits | frame.tainted) != 0
    }

    pub(super) fn recurs_too_often(&self, closure: &Closure, args: &Args, span: Span) -> bool {
        let own = || self.frames_of(closure).filter(|frame| frame.function.scope == closure.scope);
        let from_here = limits::REENTRY.0 + usize::from(self.phase == Phase::Discovering) * 2;
        let from_anywhere =
            limits::REENTRY.0 + usize::from(args.values().any(Value::is_callable)) * 4;
        own().filter(|frame| frame.site == span).count() + 1 >= from_here
            || self.phase == Phase::Tracing
                && own().filter(|frame| frame.function.this.is_none()).count() >= from_anywhere
            || self.frames_of(closure).count() >= limits::REENTRY.1
    }

    /// Recursion into data of unknown shape would only repeat what the outer call is doing.
    pub(super) fn walks_unknown_data(&self, closure: &Closure, args: &Args) -> bool {
        let is_vague = |value: &Value| match value {
            Value::Lib(lib) => !self.apis.is_known(lib.api) && !value.is_callable(),
            other => matches!(other, Value::Unknown(_) | Value::Text(_)),
        };
        let mut values = args.values().flat_map(Value::alternatives);
        let is_same_receiver = |frame: &Frame| match (&frame.function.this, &closure.this) {
            (Some(outer), Some(inner)) => outer.same(inner) || is_vague(inner),
            _ => true,
        };
        args.values().flat_map(Value::alternatives).any(is_vague)
            && values.all(|value| {
                !value.is_tainted()
                    && (is_vague(value) || value.is_constant() || self.is_blank(value))
            })
            && self.frames_of(closure).any(is_same_receiver)
    }

    fn is_blank(&self, value: &Value) -> bool {
        let Some(object) = value.as_obj().map(|id| &self.heap[id]) else { return false };
        let is_plain = |it: &Value| !it.is_tainted() && !it.is_callable() && it.as_obj().is_none();
        object.class.is_none() && object.values().flat_map(Value::alternatives).all(is_plain)
    }

    /// A recursive call has been seen once already; its result is taken to be like its arguments.
    pub(super) fn recursive_result(&mut self, args: &Args, span: Span) -> Value {
        let tainted = args.values().filter(|value| value.is_tainted()).cloned();
        let rest = args.values().filter(|value| !value.is_tainted());
        let value = Value::any_of(tainted.chain([self.lost(rest, Mark::RECURSION, span)]));
        let site = self.frames.last().map(|frame| frame.site).unwrap_or_default();
        let doubt = Known::unresolved(Mark::RECURSION, site);
        value.map_inputs(&mut |input| input.knowing(&doubt).into())
    }
}
