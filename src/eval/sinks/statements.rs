//! What limits a statement: a driver that takes one at a time, or a parser that reads it first.

use super::Sighting;
use crate::eval::builtins::Call;
use crate::eval::domain::Value;
use crate::eval::machine::Machine;

impl Machine<'_> {
    pub fn note_inspected(&mut self, query: &Value) {
        for input in query.inputs() {
            self.sight(Sighting::Inspected(input.node.origin.clone()));
        }
    }

    pub(super) fn takes_one_statement(&mut self, call: &Call) -> bool {
        self.connection_stacks(call).map_or_else(|| self.is_prepared(call), |stacks| !stacks)
    }

    /// What the connection was opened to allow, for a driver that has such an option.
    fn connection_stacks(&mut self, call: &Call) -> Option<bool> {
        call.callee.chain().find_map(|made| {
            let callee = made.receiver.as_ref().filter(|_| made.state.is_some())?;
            let models = self.apis.models(callee.api);
            let option = models.iter().find_map(|model| model.stacks_if.as_ref())?;
            let given = self.select(Some(option), &Call { callee, args: &made.args, ..*call });
            let is_on =
                |value: Value| !matches!(value.by_default(), Value::Nil | Value::Bool(false));
            // A connection string names its options too.
            let address = made.args.at(0).sketch();
            let mut names = option.0.iter().filter_map(|(_, fields)| fields.last());
            Some(given.is_some_and(is_on) || names.any(|name| address.contains(name)))
        })
    }

    fn is_prepared(&mut self, call: &Call) -> bool {
        let models = self.apis.models(call.callee.api);
        let values = self.select(models.iter().find_map(|model| model.prepared_by.as_ref()), call);
        values.is_some_and(|values| {
            values.alternatives().all(|list| {
                self.is_list(list) && self.elements(list).iter().any(|value| value.is_sure())
            })
        })
    }
}
