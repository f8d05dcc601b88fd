//! Equality tests, and what any test establishes.

use super::containment;
use crate::eval::domain::{
    Alt, Chars, Choice, Input, Known, Link, MarkKind, PathFacts, Sort, Traits, Value,
};
use crate::eval::interp::unless_missing;
use crate::eval::rooms::Cx;
use crate::eval::{natives, sinks, web};
use crate::facts::{Hazard, Origin, Text};
use crate::source::Span;

pub(super) const DENYLIST: &str = "it refuses some known values and lets all others pass";

pub(super) fn scheme_only(span: Span) -> Known {
    let kind = MarkKind::Sorting("it checks only the scheme, and any host passes");
    Known::marked(kind, span, Some(Hazard::Host))
}

/// A test that establishes these facts when it passes, and nothing when it fails.
pub fn shows(facts: PathFacts) -> Value {
    Value::test(facts, PathFacts::default())
}

/// A root of `/` is the operator's choice to confine nothing.
fn whole_disk_test() -> Value {
    shows(PathFacts::choosing(Choice::Setting(Origin::CommandLine, "%root".into())))
}

/// Whether it may be one character of a string, and not a word of a list.
pub(super) fn is_character(input: &Input) -> bool {
    input.node.link() == Some(Link::Element)
        && !input.known.has(Traits::STRING)
        && input.node.lineage().nth(1).is_none_or(|whole| whole.link() != Some(Link::Split))
}

/// A library that was given only a count or a digest cannot have checked the text.
fn is_made_from_number(input: &Input) -> bool {
    let steps = input.node.lineage().filter_map(|node| node.link());
    steps.filter(|link| matches!(link, Link::Number | Link::Opaque)).last() == Some(Link::Number)
}

/// Knowledge about the inputs that a string can start with.
pub fn facts_for_start(value: &Value, known: &Known) -> PathFacts {
    let leading = value.occurrences().into_iter().filter(|place| place.before.is_empty());
    leading.fold(PathFacts::default(), |facts, place| {
        facts.and(&PathFacts::about(&place.input, known.clone()))
    })
}

pub fn equal(cx: &mut Cx, left: &Value, right: &Value, span: Span) -> Value {
    if cx.host.web.is_probing() {
        web::note_compared(cx, left, right);
    }
    web::note_test(cx, left, right, span);
    cx.note_choice(left, right);
    cx.note_choice(right, left);
    if left.alternatives().count() * right.alternatives().count() > 256 {
        return Value::unknown();
    }
    if let Some(test) = test_together(cx, left, span, |cx, left| equal(cx, left, right, span)) {
        return test;
    }
    left.map(|left| {
        right.map(|right| {
            natives::is_flag(cx, left, right, span)
                .or_else(|| natives::is_flag(cx, right, left, span))
                .or_else(|| equal_once(cx, left, right, span))
                .or_else(|| equal_once(cx, right, left, span))
                .unwrap_or_else(|| cx.unknown_test(&[left.clone(), right.clone()]))
        })
    })
}

/// Tests a value that is one of several inputs. Only one of them is the value, so whatever the
/// test shows may be taken to hold of all.
pub fn test_together<'p>(
    cx: &mut Cx<'p>,
    value: &Value,
    span: Span,
    mut test: impl FnMut(&mut Cx<'p>, &Value) -> Value,
) -> Option<Value> {
    let is_stand_in = |alt: &Alt| {
        let is_text = matches!(alt.value, Value::Str(_) | Value::Text(_) | Value::Unknown(_));
        is_text && !alt.value.is_tainted() && alt.value.as_str() != Some("")
    };
    let inputs = value.alternatives().filter(|value| value.is_tainted()).count();
    let has_stand_in = || matches!(value, Value::Union(_)) && value.alts().iter().any(is_stand_in);
    if inputs == 0 || inputs == 1 && !has_stand_in() {
        return None;
    }
    let (mut yes, mut no) = (PathFacts::default(), PathFacts::default());
    for one in value.alternatives().filter(|value| value.is_tainted()) {
        let outcome = test(cx, one);
        let split = cx.split(&outcome, span);
        (yes, no) =
            (yes.and(&split.yes.unwrap_or_default()), no.and(&split.no.unwrap_or_default()));
    }
    // A path with no input in it comes with facts of its own, such as a helper's refusal.
    let outcome = |alt: Alt| {
        let result = if alt.value.is_tainted() {
            Value::test(yes.clone(), no.clone())
        } else if is_stand_in(&alt) && yes.has_guard() {
            // A default that passes takes nothing away from what the input had to pass.
            let result = test(cx, &alt.value);
            let split = cx.split(&result, span);
            match (split.yes, split.no) {
                (Some(passed), Some(failed)) => Value::test(passed.and(&yes), failed.and(&no)),
                (Some(_), None) => return Alt::new(result, alt.when.and(&yes)),
                _ => return Alt::new(result, alt.when.and(&no)),
            }
        } else {
            test(cx, &alt.value)
        };
        Alt::new(result, alt.when)
    };
    Some(Value::either(value.alts().into_iter().map(outcome).collect()))
}

/// `None` when nothing follows in this order of the operands.
fn equal_once(cx: &mut Cx, left: &Value, right: &Value, span: Span) -> Option<Value> {
    let is_empty = |value: &Value| {
        matches!(value, Value::Nil | Value::Num(0.0) | Value::Bool(false))
            || value.as_str() == Some("")
    };
    Some(match (left, right) {
        (Value::Str(a), Value::Str(b)) => {
            cx.host.registry.note_comparison(a, b, span);
            Value::Bool(a == b)
        }
        (Value::Nil, other) if cx.lang().zero_values && other.is_constant() => {
            Value::Bool(is_empty(other))
        }
        (a, b) if a.is_constant() && b.is_constant() => Value::Bool(a.same(b)),
        (Value::Obj(id), Value::Nil) if cx.heap()[*id].maybe_nil => Value::unknown(),
        (
            Value::Obj(_) | Value::Func(_) | Value::Native(_) | Value::Tuple(_) | Value::Text(_),
            Value::Nil,
        ) => Value::Bool(false),
        (Value::Obj(_) | Value::Func(_), Value::Str(_) | Value::Bool(_) | Value::Num(_)) => {
            Value::Bool(false)
        }
        (Value::Obj(a), Value::Obj(b))
            if a == b || cx.class_info(*a).is_some() || cx.lang().compares_by_identity =>
        {
            Value::Bool(a == b)
        }
        (Value::Lib(lib), Value::Nil) if lib.truthy => Value::Bool(false),
        _ if let Some(test) = equals_answer(cx, left, right, span) => test,
        (Value::Lib(lib), _) if cx.name_of(lib) == "CommonPath" => {
            shows(containment::inside_root(cx, &left.content(), span))
        }
        (Value::Lib(_), Value::Nil)
            if !left.inputs().iter().any(|input| input.node.derives_by(Link::Opaque)) =>
        {
            Value::unknown()
        }
        (Value::Lib(lib), _) if lib.content.is_some() => {
            return Some(equal(cx, &left.content(), &right.content(), span));
        }
        (Value::Unknown(unknown), other) if unknown.truthy && is_empty(other) => Value::Bool(false),
        _ if let Some(is_root) = containment::if_no_longer(cx, left, right, span) => shows(is_root),
        (Value::Unknown(unknown), Value::Num(-1.0)) => match &unknown.sort {
            Sort::Position(found) => cx.split(found, span).negated().into_value(),
            _ => return None,
        },
        (Value::Unknown(unknown), Value::Num(0.0)) => unknown.at_start.clone()?,
        (Value::Text(_), Value::Str(name))
            if &**name == "/" && !left.is_tainted() && left.sketch().starts_with(Text::HOLE) =>
        {
            whole_disk_test()
        }
        (Value::Unknown(unknown), Value::Str(name)) => match &unknown.sort {
            Sort::TypeOf(input) => type_test(cx, input, name, span),
            Sort::Path if &**name == "/" => whole_disk_test(),
            _ => return None,
        },
        _ if let Some(same) = equals_respelling(cx, left, right, span) => shows(same),
        (Value::Input(input), Value::Input(other)) if input.node.id != other.node.id => {
            // `basename(x) == x` shows that `x` is what its rewriting is.
            let kept = Traits::CONFINED | Traits::CONTAINED | Traits::CONSTANT;
            let learn = |to: &Input, from: &Input| {
                PathFacts::about(
                    to,
                    Known { guard: Some(span), ..cx.known(from).keeping(kept, true) },
                )
            };
            shows(learn(input, other).and(&learn(other, input)))
        }
        (Value::Input(input), Value::Nil) if input.known.has(Traits::NOT_EMPTY) => {
            Value::Bool(false)
        }
        (Value::Input(input), other) if !other.is_tainted() => input_equals(cx, input, other, span),
        (Value::Text(text), Value::Str(constant)) if cannot_spell(&text.parts, constant) => {
            Value::Bool(false)
        }
        (Value::Text(_), other) if left.is_tainted() && !other.is_tainted() => {
            shows(cx.facts_for(left, &Known::with(Traits::CONSTANT, span)))
        }
        _ => return None,
    })
}

/// A comparison that tells whether a look-up found anything.
fn equals_answer(cx: &mut Cx, answer: &Value, other: &Value, span: Span) -> Option<Value> {
    let is_open = match answer {
        Value::Unknown(unknown) => !unknown.truthy,
        other => other.as_lib().is_some() && !other.is_tainted(),
    };
    let means_found = match other {
        _ if !is_open => return None,
        // Where errors are results, what is compared with nil is the error.
        Value::Nil if cx.lang().multiple_results => return None,
        Value::Nil => false,
        Value::Bool(truth) => *truth,
        Value::Num(count @ (0.0 | 1.0)) => *count == 1.0,
        _ => return None,
    };
    let (found, none) = (cx.if_found(answer, span)?, PathFacts::default());
    Some(if means_found { Value::test(found, none) } else { Value::test(none, found) })
}

fn cannot_spell(parts: &[Value], constant: &str) -> bool {
    parts.first().and_then(Value::as_str).is_some_and(|start| !constant.starts_with(start))
        || parts.iter().filter_map(Value::as_str).any(|part| !constant.contains(part))
}

/// A path that equals its real path holds no link, and one that equals its parent is `/`.
fn equals_respelling(cx: &Cx, left: &Value, right: &Value, span: Span) -> Option<PathFacts> {
    let (left, right) = (left.inputs(), right.inputs());
    let ([a], [b]) = (&left[..], &right[..]) else { return None };
    let (path, respelled) = if a.node.depth < b.node.depth { (a, b) } else { (b, a) };
    let (parent, link) = respelled.node.parent.as_ref()?;
    if parent.id != path.node.id || *link != Link::Path {
        return None;
    }
    let gained = respelled.known.traits - path.known.traits;
    if gained.contains(Traits::REAL) {
        let is_confined = cx.known(path).has(Traits::CONTAINED);
        let traits = if is_confined { Traits::CONFINED } else { Traits::REAL };
        return Some(PathFacts::about(path, Known::with(traits, span)));
    }
    (gained.is_empty() && !path.known.has(Traits::REAL)).then(|| {
        PathFacts::about(path, Known::described(Traits::CONSTANT))
            .retaining(|node, _| node.id == path.node.id)
    })
}

fn type_test(cx: &Cx, input: &Input, name: &str, span: Span) -> Value {
    let known = cx.known(input);
    let learnt = match name {
        "string" if input.known.has(Traits::STRING) => return unless_missing(input),
        "string" => {
            let described = |traits| PathFacts::about(input, Known::described(traits));
            let is_scalar = input.known.has(Traits::STRING_OR_CONSTANT);
            let other_type = Traits::NO_LEADING_DASH | Traits::OTHER_TYPE;
            let otherwise = if is_scalar { Traits::CONSTANT } else { other_type };
            return Value::test(described(Traits::STRING), described(otherwise));
        }
        "undefined" => Known::described(Traits::CONSTANT),
        _ if known.has(Traits::STRING) => return Value::Bool(false),
        "number" | "boolean" | "bigint" => Known::with(Traits::CONSTANT, span),
        _ => Known::default(),
    };
    shows(PathFacts::about(input, learnt))
}

fn input_equals(cx: &mut Cx, input: &Input, other: &Value, span: Span) -> Value {
    cx.touch(input);
    if input.node.parent.is_some() {
        sinks::note_search(cx, &input.clone().into(), other);
    }
    if let Some(inside) = containment::separator_follows(cx, input, other, span) {
        return shows(inside);
    }
    let about = |known| PathFacts::about(input, known);
    if input.node.derives_by(Link::Opaque) && !is_made_from_number(input) {
        let went = |way| about(Known::marked(MarkKind::Unjudged(way), span, None));
        return Value::test(went(true), went(false));
    }
    if input.known.has(Traits::CONSTANT) {
        return Value::unknown();
    }
    if input.known.has(Traits::SCHEME) {
        return shows(about(scheme_only(span)));
    }
    let grandparent = input.node.parent.as_ref().and_then(|(element, _)| element.parent.as_ref());
    let whole = grandparent.filter(|_| input.node.link() == Some(Link::First));
    let differs = match other.as_str() {
        Some("-") if let Some((node, _)) = whole => {
            let whole = Input { node: node.clone(), ..input.clone() };
            PathFacts::about(&whole, Known::with(Traits::NO_LEADING_DASH, span))
        }
        Some("..") if input.known.has(Traits::FROM_ROOT) => {
            first_step_stays_inside(cx, input, span)
        }
        Some("..")
            if input.node.link() == Some(Link::Element) && !input.known.has(Traits::ANCHORED) =>
        {
            about(Known::with(Traits::NO_PARENT, span))
        }
        // A path that goes on with this character must undo what the other path excludes.
        Some(single) if single.len() == 1 && is_character(input) => {
            return character_test(input, Chars::of(single), span);
        }
        Some(text) if text.len() > 2 && input.node.derives_by(Link::Host) => {
            let why = "it refuses some hosts by name, and others can point at the same addresses";
            about(Known::weak(why, span, None))
        }
        _ => PathFacts::default(),
    };
    sinks::note_program(cx, other, span);
    let is_presence_test = other.is_nil() || other.as_str() == Some("");
    let guard = (!is_presence_test).then_some(span);
    Value::test(about(Known { guard, ..Known::described(Traits::CONSTANT) }), differs)
}

/// `relative(root, path).split(sep)[0] !== ".."`.
fn first_step_stays_inside(cx: &mut Cx, first: &Input, span: Span) -> PathFacts {
    let mut parents =
        std::iter::successors(first.node.parent.as_ref(), |(node, _)| node.parent.as_ref());
    match parents.find(|(_, link)| *link == Link::Split) {
        Some((node, _)) if first.node.link() == Some(Link::First) => {
            let path = Input { node: node.clone(), ..first.clone() };
            containment::inside_root(cx, &path.into(), span)
        }
        _ => PathFacts::default(),
    }
}

/// Whether a character is one of these.
pub(super) fn character_test(character: &Input, listed: Chars, span: Span) -> Value {
    let without = |absent| PathFacts::about(character, Known::without(absent, span));
    Value::test(without(listed.complement()), without(listed))
}
