//! What limits a statement: a driver that takes one at a time, or a parser that reads it first.

use crate::eval::domain::Value;
use crate::eval::interp::Event;
use crate::eval::natives::{Call, select};
use crate::eval::rooms::Cx;
use crate::source::Span;

pub fn note_inspected(cx: &mut Cx, query: &Value) {
    for input in query.inputs() {
        cx.emit(Event::Inspected(input.node.origin.clone()));
    }
}

/// Notes a search for the end of a statement, which may be a scanner's that minds the quotes.
pub fn note_search(cx: &mut Cx, text: &Value, wanted: &Value) {
    if wanted.as_str() == Some(";") {
        for input in text.inputs() {
            cx.emit(Event::SeparatorSearch(input.node.origin.clone()));
        }
    }
}

/// How a query is read and run.
#[derive(Clone, Copy, Default)]
pub struct Driver {
    pub takes_one_statement: bool,
    pub backslash_escapes: bool,
    /// The call that began the read-only transaction in which it runs.
    pub read_only: Option<Span>,
}

pub fn driver_of(cx: &mut Cx, call: &Call) -> Driver {
    Driver {
        takes_one_statement: takes_one_statement(cx, call),
        backslash_escapes: cx.models_of(call.callee).iter().any(|it| it.backslash_escapes),
        read_only: read_only_transaction(cx, call),
    }
}

fn read_only_transaction(cx: &mut Cx, call: &Call) -> Option<Span> {
    call.callee.chain().find_map(|made| {
        let callee = made.receiver.as_ref().filter(|_| made.state.is_some())?;
        let models = cx.models_of(callee);
        let option = models.iter().find_map(|model| model.read_only_if.as_ref())?;
        let mode = select(cx, option, &Call { callee, args: &made.args, ..*call })?;
        (matches!(mode, Value::Bool(true)) || mode.as_str() == Some("read only"))
            .then_some(made.span)
    })
}

fn takes_one_statement(cx: &mut Cx, call: &Call) -> bool {
    connection_stacks(cx, call).map_or_else(|| is_prepared(cx, call), |stacks| !stacks)
}

/// What the connection was opened to allow, for a driver that has such an option.
fn connection_stacks(cx: &mut Cx, call: &Call) -> Option<bool> {
    call.callee.chain().find_map(|made| {
        let callee = made.receiver.as_ref().filter(|_| made.state.is_some())?;
        let models = cx.models_of(callee);
        let option = models.iter().find_map(|model| model.stacks_if.as_ref())?;
        let given = select(cx, option, &Call { callee, args: &made.args, ..*call });
        let is_on = |value: Value| !matches!(value.by_default(), Value::Nil | Value::Bool(false));
        // A connection string names its options too.
        let address = made.args.at(0).sketch();
        let mut names = option.0.iter().filter_map(|(_, fields)| fields.last());
        Some(given.is_some_and(is_on) || names.any(|name| address.contains(name)))
    })
}

fn is_prepared(cx: &mut Cx, call: &Call) -> bool {
    let models = cx.models_of(call.callee);
    let values = select(cx, models.iter().find_map(|model| model.prepared_by.as_ref()), call);
    models.iter().any(|model| model.prepared) || values.is_some_and(|values| is_filled(cx, &values))
}

/// Whether an object that holds a query also holds values for it.
pub fn has_values(cx: &mut Cx, query: &Value) -> bool {
    let values = query.as_obj().map(|_| cx.field(query, "values"));
    values.is_some_and(|values| is_filled(cx, &values))
}

fn is_filled(cx: &mut Cx, values: &Value) -> bool {
    values.alternatives().all(|it| cx.is_list(it) && cx.elements(it).iter().any(|it| it.is_sure()))
}
