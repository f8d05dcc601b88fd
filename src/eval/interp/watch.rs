//! Remembers where strings were written, which functions were made, and which watched calls ran.

use rustc_hash::FxHashMap;

use super::{Host, Interp};
use crate::eval::domain::{Closure, Value};
use crate::eval::limits;
use crate::ir::{Function, Name};
use crate::source::Span;

#[derive(Default)]
pub(super) struct Watch {
    pub calls: FxHashMap<Span, bool>,
    closures: FxHashMap<*const Function, Closure>,
    pub literals: Literals,
}

/// By their address. The string is held so that it keeps that address.
pub(super) type Literals = FxHashMap<*const u8, (Name, Span)>;

impl<'p, H: Host<'p>> Interp<'p, H> {
    pub fn watch_call(&mut self, call: Span) {
        self.watch.calls.entry(call).or_insert(false);
    }

    pub fn stop_watching(&mut self, is_it: impl Fn(Span) -> bool) {
        self.watch.calls.retain(|call, _| !is_it(*call));
    }

    /// Each has whether it was evaluated.
    pub fn watched_calls(&self) -> &FxHashMap<Span, bool> {
        &self.watch.calls
    }

    pub fn latest_closure(&self, code: *const Function) -> Option<&Closure> {
        self.watch.closures.get(&code)
    }

    pub fn note_literal(&mut self, text: &Name, span: Span) {
        if text.len() >= 12 && self.watch.literals.len() < limits::LITERALS {
            self.watch.literals.insert(text.as_ptr(), (text.clone(), span));
        }
    }

    /// A trimmed or otherwise tidied string is still written where its source is.
    pub fn note_rewrite(&mut self, source: &Name, result: &Value) {
        if let (Some(span), Value::Str(text)) = (self.literal_span(source), result) {
            self.note_literal(text, span);
        }
    }

    pub fn literal_span(&self, text: &Name) -> Option<Span> {
        self.watch.literals.get(&text.as_ptr()).map(|(_, span)| *span)
    }

    pub(super) fn note_call(&mut self, span: Span) {
        if let Some(is_reached) = self.watch.calls.get_mut(&span) {
            *is_reached = true;
        }
    }

    pub(super) fn note_closure(&mut self, closure: &Closure) {
        self.watch.closures.insert(std::sync::Arc::as_ptr(&closure.code), closure.clone());
    }
}
