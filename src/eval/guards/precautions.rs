//! Checks that are made of several calls, and are noticed but not judged. Each leaves a doubt.

use crate::eval::domain::{Alt, Input, Known, Link, Traits, Value};
use crate::eval::interp::{Event, Phase};
use crate::eval::natives::{self, Call, select};
use crate::eval::rooms::Cx;
use crate::facts::Origin;
use crate::models::BuiltinModel;

const SCREENED: &str = "%screened";

pub fn note_link_test(cx: &mut Cx, model: &BuiltinModel, call: &Call) {
    let path = select(cx, &model.at, call).unwrap_or_default();
    for input in path.inputs().iter().filter(|it| is_step_of_walk(it)) {
        cx.emit(Event::CheckedAsResolved(input.node.origin.clone()));
    }
}

/// Whether a path is built up segment by segment, or is climbed parent by parent.
fn is_step_of_walk(path: &Input) -> bool {
    let parents =
        path.node.lineage().filter(|it| it.link() == Some(Link::Path) && &*it.key == "parent");
    path.node.derives_by(Link::Split) || parents.count() > 1
}

pub fn note_screen(cx: &mut Cx, model: &BuiltinModel, call: &Call) {
    let glob = select(cx, &model.at, call).unwrap_or_default();
    let takes_all = glob.as_str().is_none_or(|glob| glob.chars().all(|c| "*/".contains(c)));
    let handler = select(cx, &model.rest, call).and_then(|it| cx.unwrapped(&it));
    let mut names = model.pattern.iter().flat_map(|it| it.split(' '));
    let can_refuse = handler.is_some_and(|it| names.all(|name| cx.uses_member(&it, name)));
    if let Some(state) = call.state().filter(|_| takes_all && can_refuse) {
        cx.set(&Value::Obj(state), &Value::str(SCREENED), Value::Bool(true), call.span);
    }
}

/// The doubt on a request of a page that has a screen, or whose context has one.
pub fn screening_doubt(cx: &mut Cx, call: &Call) -> Option<Known> {
    let is_on = |it: Value| matches!(it.by_default(), Value::Bool(true));
    let mut states = call.callee.chain().filter_map(|it| it.state);
    let screened = states.find(|it| cx.heap().field(*it, SCREENED).is_some_and(is_on))?;
    cx.note_read(screened, SCREENED);
    let doubt = "the browser's requests go through a route that can refuse them, and which addresses it refuses was not worked out";
    Some(Known::unresolved(doubt, call.span))
}

/// Notes the inputs that a query, or a statement that was prepared from one, selects rows by.
pub fn note_lookup(cx: &mut Cx, call: &Call) {
    let selects = |query: &Value| {
        let text = query.sketch().to_lowercase();
        let mut words = text.split_whitespace();
        words.next() == Some("select") && words.any(|word| word == "where")
    };
    if cx.phase() != Phase::Tracing {
        return;
    }
    let bound = cx.heap().inputs_in(call.args.values().filter(|it| !selects(it)));
    let prepared = call.callee.receiver.iter().flat_map(|it| it.args.values());
    if !bound.is_empty() && call.args.values().chain(prepared).any(selects) {
        let bound = Value::any_of(bound.into_iter().map(Value::Input));
        cx.assume(&cx.facts_for(&bound, &Known::described(Traits::LOOKED_UP)));
    }
}

pub fn scan_row(cx: &mut Cx, call: &Call) -> Value {
    let row = natives::from_origin(Origin::Database);
    let found = cx.if_found(&row, call.span).unwrap_or_default();
    call.args.values().for_each(|target| cx.fill(target, &row, call.span));
    cx.store_through_arguments(row);
    Value::either(vec![Alt::new(Value::Nil, found), Value::something().into()])
}
