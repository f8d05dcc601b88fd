//! What a handler tests for: the name that the client gives itself, and names of credential files.

use crate::eval::domain::Value;
use crate::eval::machine::{Machine, Phase};
use crate::facts::Origin;
use crate::ir::{Expr, Stmt};
use crate::source::Span;

const CREDENTIAL_FILES: [&str; 5] = [".env", ".ssh", ".netrc", ".pem", "id_rsa"];

fn is_client_identity(value: &Value) -> bool {
    value.alternatives().any(|it| match it {
        Value::Unknown(unknown) => unknown.origins.contains(&Origin::ClientIdentity),
        Value::Lib(lib) => lib.content.as_ref().is_some_and(is_client_identity),
        _ => false,
    })
}

impl Machine<'_> {
    /// Called for each test of one value against another, in whichever order.
    pub fn note_test(&mut self, left: &Value, right: &Value, span: Span) {
        if self.phase != Phase::Tracing {
            return;
        }
        for (subject, other) in [(left, right), (right, left)] {
            if is_client_identity(subject) && self.any_word(other, |word| !word.is_empty()) {
                self.summaries.spoil();
                let calls = self.frames.iter().map(|frame| frame.site);
                self.observed.state.client_test = calls.chain([span]).collect();
            } else if subject.is_tainted()
                && self.any_word(other, |word| CREDENTIAL_FILES.iter().any(|it| word.contains(it)))
            {
                self.summaries.spoil();
                self.observed.state.access.screens_credential_files = true;
            }
        }
    }

    /// Called on entering the arm of an `if`. Logs and workarounds test the client's name too, so
    /// only a test that ends the call counts.
    pub fn note_refused_client(&mut self, condition: &Expr, body: &[Stmt]) {
        let Span { file, start, end } = condition.span;
        let is_here = |it: &Span| it.file == file && (start..end).contains(&it.start);
        if self.observed.state.client_test.iter().any(is_here) {
            let leaves_handler =
                self.frames.len() == 1 && matches!(body.last(), Some(Stmt::Return(..)));
            self.observed.state.access.refuses_by_client |=
                leaves_handler || self.stop_of(body).is_some();
        }
    }

    /// Whether it is such a string, or a list that holds one.
    fn any_word(&self, value: &Value, is_it: fn(&str) -> bool) -> bool {
        let is_word = |value: &Value| value.as_str().is_some_and(is_it);
        value.alternatives().any(|value| match value {
            Value::Obj(id) => self.heap[*id].elements.iter().any(|it| is_word(&it.value)),
            Value::Tuple(values) => values.iter().any(is_word),
            other => is_word(other),
        })
    }
}
