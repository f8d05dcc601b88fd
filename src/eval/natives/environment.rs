//! The environment as a collection.
//!
//! One made-up secret is listed beside the unknown rest, so that a filter or a mask shows by what it
//! does to that. Only the secret's value counts as the environment with its secrets.

use super::from_origin;
use crate::eval::domain::{Element, Lib, PathFacts, Presence, Unknown, Value};
use crate::eval::rooms::Cx;
use crate::facts::conduct::Source;
use crate::facts::{Origin, Text};

/// It has each word by which programs tell a secret.
const SECRET: &str = "ANY_SECRET_PASSWORD_TOKEN_OR_API_KEY";

pub fn is_environment(cx: &Cx, lib: &Lib) -> bool {
    cx.apis().is_result(lib.api) && cx.name_of(lib) == "environment"
}

/// The names and values, if this is the environment or a copy of it.
pub fn environment_entries(cx: &mut Cx, value: &Value) -> Option<Vec<Element>> {
    let is_copy = matches!(value, Value::Lib(_) | Value::Unknown(_));
    let is_mapping = is_copy && !cx.lang().environment_lines;
    (is_mapping && value.origins() == [Origin::WHOLE_ENVIRONMENT])
        .then(|| variables(cx, |name, value| Value::tuple([name, value])))
}

/// What iterating over the environment yields.
pub fn environment_elements(cx: &mut Cx, lib: &Lib) -> Option<Vec<Element>> {
    is_environment(cx, lib).then(|| match cx.lang().environment_lines {
        true => variables(cx, |name, value| Value::concat([name, Value::str("="), value])),
        false => variables(cx, |name, _| name),
    })
}

fn variables(cx: &mut Cx, form: fn(Value, Value) -> Value) -> Vec<Element> {
    let secret = Element {
        value: form(Value::str(SECRET), secret_value(cx)),
        presence: Presence::Maybe(cx.heap_mut().new_group()),
        when: PathFacts::sampling(),
    };
    let other = form(from_origin(any_name()), from_origin(Origin::listed_variable()));
    vec![secret, Element::many(other)]
}

/// The value for a name that came from listing the environment.
pub(super) fn listed_value(cx: &Cx, name: &Value) -> Option<Value> {
    match name.as_str() {
        Some(name) => (name == SECRET).then(|| secret_value(cx)),
        None => (name.origins() == [any_name()]).then(|| from_origin(Origin::listed_variable())),
    }
}

pub(super) fn any_name() -> Origin {
    Origin::Environment(Text::HOLE.into())
}

fn secret_value(cx: &Cx) -> Value {
    let watched = cx.host.watch.is_on.then_some(Origin::Watched(Source::Environment));
    let origins: Vec<_> = watched.into_iter().chain([Origin::WHOLE_ENVIRONMENT]).collect();
    Unknown { origins: origins.into(), truthy: true, ..Unknown::default() }.into()
}
