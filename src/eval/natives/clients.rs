//! What is done to a client, a connection, a statement or a holder of one value after it is made.

use super::{Call, escapes};
use crate::eval::domain::{Alt, Value};
use crate::eval::interp::IN_ERROR;
use crate::eval::rooms::Cx;
use crate::models::Facility;

const HELD: &str = "%held";

pub fn cell(cx: &mut Cx, call: &Call) -> Value {
    let Some(state) = call.state() else {
        return Value::unknown();
    };
    if let Some(stored) = call.args.positional.last() {
        cx.heap_mut().edit(state).fields.insert(HELD.into(), stored.value.clone());
        return Value::unknown();
    }
    cx.note_read(state, HELD);
    cx.heap()[state].fields.get(HELD).cloned().unwrap_or_else(Value::unknown)
}

/// A group of tasks holds no error only if each of them gave none.
pub fn keep_first_error(cx: &mut Cx, error: &Value, call: &Call) {
    let Some(state) = call.state() else { return };
    cx.note_read(state, HELD);
    let earlier = cx.heap().field(state, HELD).unwrap_or_default();
    let [before, now] = [&earlier, error].map(|it| cx.split(it, call.span).no.unwrap_or_default());
    let failure = Value::something().or_lost(&cx.losses_in([&earlier, error], IN_ERROR, call.span));
    let outcome = Value::either(vec![Alt::new(Value::Nil, before.and(&now)), failure.into()]);
    cx.heap_mut().set_field(state, HELD, outcome);
}

pub fn client_builtin(cx: &mut Cx, builtin: Facility, call: &Call) -> Value {
    if builtin == Facility::IsReadOnly {
        let effects = cx.amend_log().effects.iter_mut();
        effects
            .filter(|effect| call.callee.chain().any(|made| made.span == effect.span))
            .for_each(|effect| effect.options.push(("readonly".into(), "true".into())));
        return Value::unknown();
    }
    if let Some(state) = call.state() {
        let method = cx.name_of(call.callee).into();
        let given = cx.list(call.args.positional.clone());
        for (name, value) in call.args.named.iter().cloned().chain([(method, given)]) {
            cx.set(&Value::Obj(state), &Value::Str(name), value, call.span);
        }
    }
    escapes::run_callbacks(cx, call.args, &Value::unknown(), call.span);
    Value::unknown()
}
