//! Tests of whether a collection or a string contains something.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::comparisons::{DENYLIST, character_test, is_character, shows, test_together};
use super::{comparisons, containment};
use crate::eval::domain::{Chars, Choice, Known, Link, ObjectKind, PathFacts, Traits, Value};
use crate::eval::interp::Eval;
use crate::eval::rooms::Cx;
use crate::eval::{mcp, natives, sinks, web};
use crate::facts::{Hazard, Origin};
use crate::source::Span;

/// Whether a collection has an element or a key, or a string a substring.
pub fn contains(cx: &mut Cx, whole: &Value, part: &Value, span: Span) -> Eval {
    if cx.host.web.is_probing() {
        web::note_membership(cx, whole, part, span);
    }
    web::note_test(cx, whole, part, span);
    if matches!(part, Value::Union(_)) && !part.is_tainted() && cx.is_list(whole) {
        cx.elements(whole).iter().for_each(|it| cx.note_choice(part, &it.value));
    }
    let test = |cx: &mut Cx, whole: &Value, part: &Value| {
        contains(cx, whole, part, span).unwrap_or_default()
    };
    let together = test_together(cx, part, span, |cx, part| test(cx, whole, part))
        .or_else(|| test_together(cx, whole, span, |cx, whole| test(cx, whole, part)));
    Ok(together.unwrap_or_else(|| {
        whole.map(|whole| part.map(|part| contains_once(cx, whole, part, span)))
    }))
}

fn contains_once(cx: &mut Cx, whole: &Value, part: &Value, span: Span) -> Value {
    if let Some(lib) = whole.as_lib() {
        return match cx.name_of(lib) {
            "environment" => natives::environment_variable(cx, part, Value::Nil, span)
                .map(|value| Value::Bool(!value.is_nil())),
            "Parents" => shows(containment::inside_root(cx, &whole.content(), span)),
            _ => contains(cx, &whole.content(), part, span).unwrap_or_default(),
        };
    }
    let part = &part.content();
    match (whole, part) {
        (Value::Nil, _) => Value::Bool(false),
        (Value::Str(text), Value::Str(inner)) => Value::Bool(text.contains(&**inner)),
        (Value::Str(alphabet), Value::Input(input)) if input.node.link() == Some(Link::Element) => {
            character_test(input, Chars::of(alphabet), span)
        }
        (Value::Obj(_) | Value::Tuple(_), _) => has_element(cx, whole, part, span),
        _ if whole.is_tainted() => has_substring(cx, whole, part, span),
        _ if part.is_tainted() => membership(cx, part, None, span),
        (Value::Unknown(unknown), Value::Str(flag))
            if *unknown.origins == [Origin::CommandLine] =>
        {
            let chosen = PathFacts::choosing(Choice::Setting(Origin::CommandLine, (**flag).into()));
            natives::is_flag(cx, whole, part, span).unwrap_or_else(|| shows(chosen))
        }
        _ => cx.unknown_test(&[whole.clone(), part.clone()]),
    }
}

fn has_element(cx: &mut Cx, collection: &Value, wanted: &Value, span: Span) -> Value {
    if let (Value::Obj(id), Value::Str(key)) = (collection, wanted)
        && !cx.is_list(collection)
    {
        mcp::note_lookup(cx, key, *id);
        if cx.heap()[*id].fields.get(key).is_some_and(|value| !matches!(value, Value::Union(_))) {
            return Value::Bool(true);
        }
        if cx.heap()[*id].class.is_some() || matches!(cx.heap()[*id].kind, ObjectKind::Class(_)) {
            return Value::unknown();
        }
    }
    let candidates = if cx.is_list(collection) {
        cx.elements(collection)
    } else {
        cx.entry_parts(collection, 0)
    };
    let values = || candidates.iter().map(|candidate| &candidate.value);
    if wanted.is_tainted() && candidates.len() > 1 && !values().any(Value::is_tainted) {
        let is_characters = values().all(|it| it.as_str().is_some_and(|text| text.len() == 1));
        if is_characters && wanted.inputs().iter().all(|input| is_character(input)) {
            return contains_once(cx, &Value::concat(values().cloned()), wanted, span);
        }
        values().for_each(|it| sinks::note_program(cx, it, span));
        let refuses_parent = values().any(|it| it.as_str() == Some(".."));
        let parent_test =
            refuses_parent.then(|| comparisons::equal(cx, wanted, &Value::str(".."), span));
        let absent = parent_test.and_then(|test| cx.split(&test, span).no);
        return membership(cx, wanted, absent, span);
    }
    cx.charge(candidates.len() / 8);
    let is_probe = cx.host.registry.pause_probe();
    let mut tests = candidates;
    tests.retain(|it| !matches!((&it.value, wanted), (Value::Str(a), Value::Str(b)) if a != b));
    for test in &mut tests {
        let is_one_of_many = test.is_repeated() && test.value.is_tainted();
        test.value = comparisons::equal(cx, &test.value, wanted, span);
        if is_one_of_many {
            // That one element is it says nothing of the others.
            let no = cx.split(&test.value, span).no.unwrap_or_default();
            test.value = Value::test(PathFacts::default(), no);
        }
    }
    cx.host.registry.resume_probe(is_probe);
    cx.any_true(tests, true, span)
}

/// Membership in a set that the caller does not choose.
fn membership(cx: &mut Cx, member: &Value, if_absent: Option<PathFacts>, span: Span) -> Value {
    let listed = comparisons::equal(cx, member, &Value::unknown(), span);
    let split = cx.split(&listed, span);
    let refused = cx.facts_for(member, &Known::weak(DENYLIST, span, None));
    Value::test(
        split.yes.unwrap_or_default(),
        refused.and(&split.no.unwrap_or_default()).and(&if_absent.unwrap_or_default()),
    )
}

fn has_substring(cx: &mut Cx, text: &Value, part: &Value, span: Span) -> Value {
    cx.touch_all(text);
    sinks::note_search(cx, text, part);
    if part.is_tainted() {
        return Value::unknown();
    }
    let mut constants = text.parts().iter().filter_map(Value::as_str);
    if part.as_str().is_some_and(|part| constants.any(|own| own.contains(part))) {
        return Value::Bool(true);
    }
    let is_keys = text.inputs().iter().all(|input| {
        let are_arguments = matches!(&input.node.origin, Origin::Argument(path) if path.is_empty());
        let is_whole = input.node.lineage().all(|it| matches!(it.link(), None | Some(Link::Field)));
        are_arguments && is_whole || input.node.parent.is_none() && cx.lang().sequence_operators
    });
    let absent = cx.facts_by(text, |input| match part.as_str() {
        _ if is_keys => Known::default(),
        Some(single) if single.len() == 1 => Known::without(Chars::of(single), span),
        Some(".." | "../") if input.known.has(Traits::ANCHORED) => {
            let why = "it looks for `..` after the path was normalised, when none is left";
            Known::weak(why, span, Some(Hazard::Path))
        }
        Some(".." | "../") => Known::with(Traits::NO_PARENT, span),
        // Without the opening of a substitution, a dollar sign can only expand a variable.
        Some("$(") => Known::without(Chars::of("$"), span),
        _ => Known::weak(DENYLIST, span, None),
    });
    // If it is a mapping, a key that it lacks holds nothing.
    let absent = match (text, part.as_str()) {
        (Value::Input(input), Some(key))
            if !input.known.has(Traits::STRING) && key.starts_with(char::is_alphabetic) =>
        {
            let field = cx.derive(input, Link::Field, key);
            absent.and(&PathFacts::about(&field, Known::described(Traits::CONSTANT)))
        }
        _ => absent,
    };
    let why = "it looks for the text anywhere in the value, and the rest is free";
    let anywhere = Known::of_form(why, span);
    let present = if is_keys { PathFacts::default() } else { cx.facts_for(text, &anywhere) };
    match search_flag(text, part) {
        Some(flag) => {
            let went = |way| PathFacts::choosing(Choice::Flag(flag, way));
            Value::test(present.and(&went(true)), absent.and(&went(false)))
        }
        None => Value::test(present, absent),
    }
}

/// A search of a whole argument for punctuation goes the same way wherever it is repeated.
fn search_flag(text: &Value, part: &Value) -> Option<u64> {
    let (Value::Input(input), Value::Str(part)) = (text, part) else { return None };
    let is_whole = input.node.lineage().all(|node| matches!(node.link(), None | Some(Link::Field)));
    (is_whole && input.known.has(Traits::STRING) && !part.contains(char::is_alphanumeric))
        .then(|| FxBuildHasher.hash_one((&input.node.origin, part)))
}
