//! Functions that write text to whatever they are given: a buffer, a file or a process.

use super::Call;
use crate::eval::domain::{Args, Value};
use crate::eval::library::{Builtin, Family, Model, SinkKind};
use crate::eval::machine::{Eval, Machine};
use crate::source::Span;

impl Machine<'_> {
    /// Writes `rest` to `at`.
    pub(super) fn write_builtin(&mut self, model: &Model, call: &Call) -> Eval {
        let writer = self.select(model.at.as_ref(), call).unwrap_or_default();
        let text = self.select(model.rest.as_ref(), call).unwrap_or_default();
        let is_taken = self.write_to(&writer, &text, call.span);
        if is_taken || self.apis.models(call.callee.api).iter().any(|it| it.sink.is_some()) {
            return Ok(Value::unknown());
        }
        self.call_unmodelled(call)
    }

    /// Returns whether it is known what the writer does with the text.
    pub fn write_to(&mut self, writer: &Value, text: &Value, span: Span) -> bool {
        let name = if self.is(Family::Go) { "Write" } else { "write" };
        let keeps_text = |model: &&Model| {
            matches!(model.sink, Some(SinkKind::Stdin | SinkKind::Content | SinkKind::Shell))
                || model.builtin == Some(Builtin::Buffer)
        };
        let method = self.member(&writer.non_nil(), name, span).unwrap_or_default();
        let is_known = method.alternatives().any(|method| match method {
            Value::Lib(lib) => self.apis.models(lib.api).iter().any(keeps_text),
            other => other.is_callable(),
        });
        if is_known {
            let text = self.text_held(text, span);
            let _ = self.call(&method, Args::of([text]), span);
        }
        is_known
    }

    /// The text in a buffer, a reader or a list of lines.
    pub fn text_held(&mut self, source: &Value, span: Span) -> Value {
        source.non_nil().map(|source| {
            if self.is_list(source) {
                return self.joined(source, &Value::str(" "), span);
            }
            let inner = source.as_obj().and_then(|id| self.heap[id].fallback.as_ref());
            let source = inner.unwrap_or(source);
            let written = source.identity().and_then(|id| self.heap[id].fields.get("%text"));
            written.unwrap_or(source).content()
        })
    }
}
