//! Equality tests, and what any test establishes.

use super::containment;
use crate::eval::domain::{
    Alt, Chars, Choice, Input, Known, Link, MarkKind, PathFacts, Sort, Traits, Value,
};
use crate::eval::interp::unless_missing;
use crate::eval::rooms::Cx;
use crate::eval::{sinks, web};
use crate::facts::{Hazard, Origin, Text};
use crate::source::Span;

pub(super) const DENYLIST: &str = "it refuses some known values and lets all others pass";

/// A root of `/` is the operator's choice to confine nothing.
fn whole_disk_test() -> Value {
    let choice = Choice::Setting(Origin::CommandLine, "%root".into());
    Value::test(PathFacts::choosing(choice), PathFacts::default())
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
    if left.alternatives().count() * right.alternatives().count() > 256 {
        return Value::unknown();
    }
    if let Some(test) = test_together(cx, left, span, |cx, left| equal(cx, left, right, span)) {
        return test;
    }
    left.map(|left| {
        right.map(|right| {
            equal_once(cx, left, right, span)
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
    if inputs == 0
        || inputs == 1
            && !(matches!(value, Value::Union(_)) && value.alts().iter().any(is_stand_in))
    {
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
        (Value::Lib(lib), _) if cx.name_of(lib) == "CommonPath" => {
            Value::test(containment::inside_root(cx, &left.content(), span), PathFacts::default())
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
        _ if let Some(is_root) = containment::if_no_longer(cx, left, right, span) => {
            Value::test(is_root, PathFacts::default())
        }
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
        _ if let Some(same) = equals_respelling(cx, left, right, span) => {
            Value::test(same, PathFacts::default())
        }
        (Value::Input(input), Value::Input(other)) if input.node.id != other.node.id => {
            // `basename(x) == x` shows that `x` is what its rewriting is.
            let learn = |to: &Input, from: &Input| {
                PathFacts::about(
                    to,
                    Known {
                        guard: Some(span),
                        ..cx.known(from)
                            .keeping(Traits::CONFINED | Traits::CONTAINED | Traits::CONSTANT, true)
                    },
                )
            };
            Value::test(learn(input, other).and(&learn(other, input)), PathFacts::default())
        }
        (Value::Input(input), Value::Nil) if input.known.has(Traits::NOT_EMPTY) => {
            Value::Bool(false)
        }
        (Value::Input(input), other) if !other.is_tainted() => input_equals(cx, input, other, span),
        (Value::Text(_), Value::Str(constant))
            if left.parts()[0].as_str().is_some_and(|start| !constant.starts_with(start))
                || left
                    .parts()
                    .iter()
                    .filter_map(Value::as_str)
                    .any(|part| !constant.contains(part)) =>
        {
            Value::Bool(false)
        }
        (Value::Text(_), other) if left.is_tainted() && !other.is_tainted() => Value::test(
            cx.facts_for(left, &Known::with(Traits::CONSTANT, span)),
            PathFacts::default(),
        ),
        _ => return None,
    })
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
            return Value::test(
                PathFacts::about(input, Known::described(Traits::STRING)),
                PathFacts::about(input, Known::described(Traits::NO_LEADING_DASH)),
            );
        }
        "undefined" => Known::described(Traits::CONSTANT),
        _ if known.has(Traits::STRING) => return Value::Bool(false),
        "number" | "boolean" | "bigint" => Known::with(Traits::CONSTANT, span),
        _ => Known::default(),
    };
    Value::test(PathFacts::about(input, learnt), PathFacts::default())
}

fn input_equals(cx: &mut Cx, input: &Input, other: &Value, span: Span) -> Value {
    cx.touch(input);
    if let Some(inside) = containment::separator_follows(cx, input, other, span) {
        return Value::test(inside, PathFacts::default());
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
        return Value::test(
            about(Known::weak(
                "it checks only the scheme, and any host passes",
                span,
                Some(Hazard::Host),
            )),
            PathFacts::default(),
        );
    }
    let whole = input.node.lineage().nth(2).filter(|_| input.node.link() == Some(Link::First));
    let differs = match other.as_str() {
        Some("-") if whole.is_some() => first_is_not(input, Traits::NO_LEADING_DASH, span),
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
            let own = Chars::of(single);
            return Value::test(
                about(Known::without(own.complement(), span)),
                about(Known::without(own, span)),
            );
        }
        Some(text) if text.len() > 2 && input.node.derives_by(Link::Host) => about(Known::weak(
            "it refuses some hosts by name, and others can point at the same addresses",
            span,
            None,
        )),
        _ => PathFacts::default(),
    };
    sinks::note_program(cx, other, span);
    let is_presence_test = other.is_nil() || other.as_str() == Some("");
    Value::test(
        about(if is_presence_test {
            Known::described(Traits::CONSTANT)
        } else {
            Known::with(Traits::CONSTANT, span)
        }),
        differs,
    )
}

/// `relative(root, path).split(sep)[0] !== ".."`.
fn first_step_stays_inside(cx: &mut Cx, first: &Input, span: Span) -> PathFacts {
    let mut parents =
        std::iter::successors(first.node.parent.as_ref(), |(node, _)| node.parent.as_ref());
    let path = parents
        .find(|(_, link)| *link == Link::Split)
        .filter(|_| first.node.link() == Some(Link::First));
    path.map(|(node, _)| {
        containment::inside_root(cx, &Input { node: node.clone(), ..first.clone() }.into(), span)
    })
    .unwrap_or_default()
}

fn first_is_not(first: &Input, traits: Traits, span: Span) -> PathFacts {
    let whole = first.node.parent.as_ref().and_then(|(element, _)| element.parent.as_ref());
    whole
        .map(|(node, _)| {
            PathFacts::about(
                &Input { node: node.clone(), ..first.clone() },
                Known::with(traits, span),
            )
        })
        .unwrap_or_default()
}
