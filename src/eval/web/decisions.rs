//! What a handler tests for: the name that the client gives itself, and names of credential files.

use super::{records, start_up};
use crate::eval::domain::Value;
use crate::eval::interp::Phase;
use crate::eval::rooms::Cx;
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

/// Called for each test of one value against another, in whichever order.
pub fn note_test(cx: &mut Cx, left: &Value, right: &Value, span: Span) {
    if cx.phase() != Phase::Tracing {
        return;
    }
    for (subject, other) in [(left, right), (right, left)] {
        records::note_column_test(cx, subject, other, span);
        if is_client_identity(subject) && any_word(cx, other, |word| !word.is_empty()) {
            cx.prevent_reuse();
            let calls = cx.frames().iter().map(|frame| frame.site);
            cx.host.web.state.client_test = calls.chain([span]).collect();
        } else if subject.is_tainted()
            && any_word(cx, other, |word| CREDENTIAL_FILES.iter().any(|it| word.contains(it)))
        {
            cx.prevent_reuse();
            cx.host.web.state.access.screens_credential_files = true;
        }
    }
}

/// Called on entering the arm of an `if`. Logs and workarounds test the client's name too, so
/// only a test that ends the call counts.
pub fn note_refused_client(cx: &mut Cx, condition: &Expr, body: &[Stmt]) {
    let Span { file, start, end } = condition.span;
    let is_here = |it: &Span| it.file == file && (start..end).contains(&it.start);
    if cx.host.web.state.client_test.iter().any(is_here) {
        let leaves_handler =
            cx.frames().len() == 1 && matches!(body.last(), Some(Stmt::Return(..)));
        cx.host.web.state.access.refuses_by_client |=
            leaves_handler || start_up::stop_of(cx, body).is_some();
    }
}

/// Whether it is such a string, or a list that holds one.
fn any_word(cx: &Cx, value: &Value, is_it: fn(&str) -> bool) -> bool {
    let is_word = |value: &Value| value.as_str().is_some_and(is_it);
    value.alternatives().any(|value| match value {
        Value::Obj(id) => cx.heap()[*id].elements.iter().any(|it| is_word(&it.value)),
        Value::Tuple(values) => values.iter().any(is_word),
        other => is_word(other),
    })
}
