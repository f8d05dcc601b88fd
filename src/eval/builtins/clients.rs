//! What is done to a client, a connection or a statement after it is made.

use super::Call;
use crate::eval::domain::Value;
use crate::eval::library::Builtin;
use crate::eval::machine::Machine;

impl Machine<'_> {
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
