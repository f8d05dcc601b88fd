//! Tells a list of all the environment's variables from a choice among them, and from their names.

use crate::eval::domain::{Args, Element, Value};
use crate::eval::natives;
use crate::eval::rooms::Cx;
use crate::facts::{Origin, Text};

/// What the present handler has done with the environment as a whole.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Listing {
    #[default]
    None,
    Whole,
    /// Its entries were tested, and so perhaps filtered or masked.
    Sifted,
}

const TESTS: [&str; 10] = [
    "startsWith",
    "startswith",
    "endsWith",
    "endswith",
    "includes",
    "has",
    "test",
    "match",
    "search",
    "indexOf",
];

/// Notes a call on `subject`. Gives the result, if it lists the environment.
pub fn note_call(cx: &mut Cx, name: &str, subject: &Value, args: &Args) -> Option<Value> {
    if TESTS.contains(&name) {
        args.values().chain([subject]).for_each(|it| note_test(cx, it));
    }
    if !subject.as_lib().is_some_and(|it| natives::is_environment(cx, it)) {
        return None;
    }
    let [key, value] =
        [Text::HOLE.into(), String::new()].map(|it| natives::from_origin(Origin::Environment(it)));
    let (element, listing) = match name {
        "keys" => (key, Listing::None),
        "values" => (value, Listing::Whole),
        "items" | "entries" => (Value::tuple([key, value]), Listing::Whole),
        _ => return None,
    };
    cx.host.watch.listing = cx.host.watch.listing.max(listing);
    Some(cx.list(vec![Element::many(element)]))
}

pub fn note_test(cx: &mut Cx, tested: &Value) {
    let is_entry = |it: &Origin| matches!(it, Origin::Environment(name) if name.chars().all(|c| c == Text::HOLE));
    if cx.host.watch.listing == Listing::Whole && tested.origins().iter().any(is_entry) {
        cx.host.watch.listing = Listing::Sifted;
    }
}
