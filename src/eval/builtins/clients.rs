//! What is done to a client, a connection, a statement or a holder of one value after it is made.

use super::Call;
use crate::eval::domain::Value;
use crate::eval::library::Builtin;
use crate::eval::machine::Machine;

impl Machine<'_> {
    pub(super) fn cell(&mut self, call: &Call) -> Value {
        const HELD: &str = "%held";
        let Some(state) = call.callee.chain().find_map(|lib| lib.state) else {
            return Value::unknown();
        };
        if let Some(stored) = call.args.positional.last() {
            self.heap.edit(state).fields.insert(HELD.into(), stored.value.clone());
            return Value::unknown();
        }
        self.note_read(state, HELD);
        self.heap[state].fields.get(HELD).cloned().unwrap_or_else(Value::unknown)
    }

    pub(super) fn client_builtin(&mut self, builtin: Builtin, call: &Call) -> Value {
        if builtin == Builtin::IsReadOnly {
            self.summaries.spoil();
            let effects = self.observed.effects.iter_mut();
            effects
                .filter(|effect| call.callee.chain().any(|made| made.span == effect.span))
                .for_each(|effect| effect.options.push(("readonly".into(), "true".into())));
            return Value::unknown();
        }
        if let Some(state) = call.callee.chain().find_map(|lib| lib.state) {
            let method = self.apis.name(call.callee.api).into();
            let given = self.list(call.args.positional.clone());
            for (name, value) in call.args.named.iter().cloned().chain([(method, given)]) {
                self.set(&Value::Obj(state), &Value::Str(name), value, call.span);
            }
        }
        self.run_callbacks(call.args, &Value::unknown(), call.span);
        Value::unknown()
    }
}
