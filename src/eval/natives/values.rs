//! Small shapes of value that many builtins give or take.

use crate::eval::domain::{Args, Known, Object, Sort, Unknown, Value};
use crate::facts::Origin;

pub fn from_origin(origin: Origin) -> Value {
    Value::from_origins(vec![origin])
}

/// Text of no known shape, which comes from these origins and holds these parts.
pub fn text_holding(origins: Vec<Origin>, parts: impl IntoIterator<Item = Value>) -> Value {
    Value::concat(std::iter::once(Value::from_origins(origins)).chain(parts))
}

/// A constant start, and then these parts.
pub fn prefixed(start: &str, rest: &[Value]) -> Value {
    Value::concat(std::iter::once(Value::str(start)).chain(rest.iter().cloned()))
}

/// The index that a search gives, where `found` says whether there was a match.
pub fn position(found: Value, at_start: Option<Value>) -> Value {
    Unknown { sort: Sort::Position(found), at_start, ..Unknown::default() }.into()
}

/// The same value, with this known of each input in it.
pub fn knowing(value: &Value, known: &Known) -> Value {
    value.map_inputs(&mut |input| input.knowing(known).into())
}

/// Each element of a tuple as an argument, or any other value as the only one.
pub fn spread(value: &Value) -> Args {
    match value {
        Value::Tuple(values) => Args::of(values.iter().cloned()),
        other => Args::of([other.clone()]),
    }
}

/// The ways to spell a value, whichever paths lead to them.
pub fn spellings(value: &Value) -> Vec<String> {
    value.spellings().into_iter().map(|(spelling, _)| spelling).collect()
}

/// An object's fields and elements, without its fallback.
pub fn contents(object: &Object) -> impl Iterator<Item = &Value> {
    object.fields.values().chain(object.elements.iter().map(|element| &element.value))
}

pub fn random_token() -> Value {
    let origins = vec![Origin::Random].into();
    Unknown { origins, truthy: true, ..Default::default() }.into()
}
