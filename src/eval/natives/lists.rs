//! Methods of lists and sets. Anything that can be iterated may be the receiver.

use super::values::position;
use super::{Method, strings};
use crate::eval::domain::{Alt, Args, Element, Object, ObjectKind, PathFacts, Presence, Value};
use crate::eval::guards;
use crate::eval::interp::{Eval, Growth, Split};
use crate::eval::rooms::Cx;
use crate::source::Span;

pub fn list_method(cx: &mut Cx, list: &Value, method: Method) -> Eval<Option<Value>> {
    let Method { name, args, span } = method;
    let first = args.at(0);
    Ok(Some(match name {
        "push" | "append" | "add" | "unshift" | "insert" | "extend" | "update" | "splice"
        | "put" | "put_nowait" | "%send" | "appendleft" | "extendleft" => {
            let added = match name {
                "extend" | "update" | "extendleft" => cx.elements(&first),
                "insert" => args.skip(1).positional,
                "splice"
                    if let (Some(id), Some(0), None) =
                        (list.as_obj(), first.as_index(), args.get(1)) =>
                {
                    let all = cx.elements(list);
                    cx.heap_mut().edit(id).elements.clear();
                    return Ok(Some(cx.list(all)));
                }
                "splice" if args.get(2).is_none() => {
                    list.as_obj().into_iter().for_each(|id| cx.forget_positions(id));
                    let args = &Args::of([Value::unknown()]);
                    return list_method(cx, list, Method { name: "slice", args, span });
                }
                "splice" => args.skip(2).positional,
                _ => args.positional.clone(),
            };
            let Some(id) = list.as_obj() else { return Ok(None) };
            let at = if matches!(name, "unshift" | "appendleft" | "extendleft") {
                Some(0)
            } else {
                first.as_index().filter(|_| matches!(name, "insert" | "splice"))
            };
            let at = at.and_then(|at| usize::try_from(at).ok());
            match at.filter(|at| *at <= cx.heap()[id].elements.len()) {
                Some(at) => drop(cx.heap_mut().edit(id).elements.splice(at..at, added)),
                None => added.into_iter().for_each(|element| cx.heap_mut().push(id, element)),
            }
            if name == "add" { list.clone() } else { Value::unknown() }
        }
        "intersection" => cx.intersection(list, &first, span)?,
        "issubset" | "issuperset" | "isdisjoint" => {
            let against = match name {
                "issubset" => sifted(cx, list, &first, false, span)?,
                "issuperset" => sifted(cx, &first, list, false, span)?,
                _ => cx.intersection(list, &first, span)?,
            };
            let count = length(cx, &against, span);
            cx.split(&count, span).negated().into_value()
        }
        "pop" if !first.is_nil() && !matches!(first.as_index(), Some(0 | -1)) => {
            list.as_obj().into_iter().for_each(|id| cx.forget_positions(id));
            cx.any_element(list)
        }
        "shift" | "pop" | "popleft" => {
            taken(cx, list, name != "pop" || first.as_index() == Some(0))
        }
        "at" => match first.as_index() {
            Some(at) => cx.element_at(list, at),
            None => cx.any_element(list),
        },
        "next" if cx.is_list(list) && cx.lang().own_methods.contains(&name) => {
            let value =
                if first.is_nil() { taken(cx, list, true) } else { cx.resumed(list, first, span)? };
            cx.record([("value", value), ("done", Value::unknown())])
        }
        "send" | "asend" if cx.is_list(list) => cx.resumed(list, first, span)?,
        "__next__" | "__anext__" if cx.is_list(list) => taken(cx, list, true),
        "%yield" => {
            list.as_obj().into_iter().for_each(|id| {
                cx.heap_mut().push(id, Element::sure(Value::tuple(args.values().cloned())))
            });
            Value::Bool(true)
        }
        "fill" if let Value::Obj(id) = list => {
            cx.forget_positions(*id);
            cx.heap_mut().push(*id, Element::many(first));
            list.clone()
        }
        "sort" | "toSorted" | "remove" | "discard" | "delete" | "clear" => {
            // Any element can come first now, which matters only for input.
            if let Some(id) = list.as_obj().filter(|_| cx.heap().has_input([list])) {
                cx.forget_positions(id);
            }
            list.clone()
        }
        "values" | "toArray" | "fill" => list.clone(),
        "reverse" if let Value::Obj(id) = list => {
            cx.heap_mut().edit(*id).elements.reverse();
            list.clone()
        }
        "reverse" | "toReversed" => {
            let reversed = cx.elements(list).into_iter().rev().collect();
            cx.list(reversed)
        }
        "slice" | "copy" => {
            let kept = sliced(cx, list, &first, &args.at(1));
            cx.list(kept)
        }
        "concat" | "union" | "flat" => {
            let parts = match name {
                "flat" => cx.elements(list),
                _ => [&[Element::sure(list.clone())], &args.positional[..]].concat(),
            };
            let mut flat = Vec::new();
            for part in parts {
                let is_own = name != "flat" && part.value.same(list);
                flat.extend(if is_own { cx.elements(list) } else { flattened(cx, &part) });
            }
            cx.spend(flat.len() / 4, span)?;
            cx.list(flat)
        }
        "entries" => {
            let pairs = cx.numbered(list);
            cx.list(pairs)
        }
        "join" => {
            strings::joined(cx, list, &if first.is_nil() { Value::str(",") } else { first }, span)
        }
        "toString" => strings::build_text(cx, vec![list.clone()], span),
        "includes" | "has" => guards::contains(cx, list, &first, span)?,
        "indexOf" | "index" => position(guards::contains(cx, list, &first, span)?, None),
        _ if !first.is_callable() && !matches!(first, Value::Lib(_)) => return Ok(None),
        "forEach" | "map" | "flatMap" => mapped(cx, list, &first, name, span)?,
        "filter" | "find" | "findLast" | "findIndex" | "some" | "every" => {
            searched(cx, list, &first, name, span)?
        }
        "reduce" | "reduceRight" => reduced(cx, list, &first, args.at(1), span)?,
        _ => return Ok(None),
    }))
}

/// The elements that are, or are not, members of another collection.
pub fn sifted(cx: &mut Cx, list: &Value, other: &Value, members: bool, span: Span) -> Eval {
    let mut outcomes = Vec::new();
    for element in cx.elements(list) {
        cx.spend(1, span)?;
        let test = guards::contains(cx, other, &element.value, span)?;
        let split = cx.split(&test, span);
        outcomes.push((element, if members { split } else { split.negated() }.into_value()));
    }
    Ok(found(cx, outcomes, "filter", span))
}

pub fn taken(cx: &mut Cx, list: &Value, from_front: bool) -> Value {
    let value = cx.element_at(list, if from_front { 0 } else { -1 });
    if let Some(id) = list.as_obj().filter(|id| !cx.heap()[*id].elements.is_empty()) {
        let at = if from_front { 0 } else { cx.heap()[id].elements.len() - 1 };
        if cx.heap()[id].elements[at].is_sure() {
            cx.heap_mut().edit(id).elements.remove(at);
        }
    }
    value
}

fn sliced(cx: &mut Cx, list: &Value, from: &Value, to: &Value) -> Vec<Element> {
    let start = from.as_index().and_then(|at| usize::try_from(at).ok());
    let mut kept = cx.elements_from(list, start.unwrap_or(0));
    let is_exact = (from.is_nil() || start.is_some()) && kept.iter().all(Element::is_sure);
    match to.as_index() {
        Some(end) if is_exact => kept.truncate(if end < 0 {
            kept.len().saturating_sub(end.unsigned_abs() as usize)
        } else {
            (end as usize).saturating_sub(start.unwrap_or(0))
        }),
        None if to.is_nil() && (from.is_nil() || start.is_some()) => {}
        _ => {
            for element in &mut kept {
                *element = element.optional(cx.heap_mut().new_group(), &PathFacts::default());
            }
        }
    }
    kept
}

fn flattened(cx: &mut Cx, part: &Element) -> Vec<Element> {
    if !part.value.alternatives().any(|value| cx.is_list(value)) {
        return vec![part.clone()];
    }
    let group = cx.heap_mut().new_group();
    let inner = cx.elements(&part.value).into_iter();
    let with_presence = |element: Element| match part.presence {
        Presence::Sure => element,
        Presence::Many => {
            Element { presence: Presence::Many, ..element.optional(group, &part.when) }
        }
        Presence::Maybe(_) => {
            let presence = element.optional(group, &part.when).presence;
            Element { presence, ..element.optional(group, &part.when) }
        }
    };
    inner.map(with_presence).collect()
}

/// Calls a function on each element, and gives the elements with what it returned.
fn applied(cx: &mut Cx, list: &Value, function: &Value, span: Span) -> Eval<Vec<(Element, Value)>> {
    let is_mapping = list.as_obj().is_some_and(|id| matches!(cx.heap()[id].kind, ObjectKind::Map));
    let mut results = Vec::new();
    for entry in if is_mapping { cx.entries(list) } else { cx.numbered(list) } {
        let Value::Tuple(pair) = &entry.value else { continue };
        let gets_index = cx.lang().callbacks_get_index && matches!(function, Value::Func(_));
        let element = entry.holding(pair[1].clone());
        let mut returned = Vec::new();
        cx.for_each(vec![element.clone()], span, |cx, value| {
            let given = std::iter::once(value).chain(gets_index.then(|| pair[0].clone()));
            returned.push(cx.call(function, Args::of(given), span)?);
            Ok(Value::Nil)
        })?;
        // A further turn counts only if it brings other input.
        let gains = |a: &Value, b: &Value| cx.growth_of_value(a, b) == Growth::Input;
        let result = returned
            .into_iter()
            .reduce(|a, b| if gains(&a, &b) { Value::any_of([a, b]) } else { a });
        results.extend(result.map(|result| (element, result)));
    }
    Ok(results)
}

pub fn mapped(cx: &mut Cx, list: &Value, function: &Value, name: &str, span: Span) -> Eval {
    let results = applied(cx, list, function, span)?
        .into_iter()
        .map(|(element, result)| element.holding(result));
    let elements = match name {
        "forEach" => return Ok(Value::Nil),
        "flatMap" => results.flat_map(|part| flattened(cx, &part)).collect(),
        _ => results.collect(),
    };
    Ok(cx.list(elements))
}

pub fn searched(cx: &mut Cx, list: &Value, test: &Value, name: &str, span: Span) -> Eval {
    let outcomes = applied(cx, list, test, span)?;
    if !matches!(name, "some" | "every" | "findIndex") {
        return Ok(found(cx, outcomes, name, span));
    }
    let mut tests = Vec::new();
    for (element, outcome) in outcomes {
        let mut split = cx.split(&outcome, span);
        // That one element passed says nothing of the others.
        if element.presence == Presence::Many && element.value.is_tainted() {
            let of_one = if name == "every" { &mut split.no } else { &mut split.yes };
            *of_one = of_one.as_ref().map(PathFacts::only_choices);
        }
        tests.push(element.holding(split.into_value()));
    }
    let found = cx.any_true(tests, name != "every", span);
    Ok(if name == "findIndex" { position(found, None) } else { found })
}

/// The elements that passed a test: all for `filter`, and otherwise the first.
fn found(cx: &mut Cx, outcomes: Vec<(Element, Value)>, name: &str, span: Span) -> Value {
    let (mut kept, mut if_empty, mut is_found) = (Vec::new(), PathFacts::default(), false);
    for (element, outcome) in outcomes {
        let Split { yes, no } = cx.split(&outcome, span);
        if_empty = if_empty.and(&no.clone().unwrap_or_default());
        let Some(yes) = yes.filter(|_| no.is_none() || !element.when.is_sampling()) else {
            continue;
        };
        let value = element.value.non_nil().map_inputs(&mut |input| {
            input.knowing(&yes.of(&input.node).unwrap_or_default()).into()
        });
        let element = element.holding(value);
        is_found = no.is_none() && element.is_sure();
        kept.push(if no.is_none() {
            element
        } else {
            element.optional(cx.heap_mut().new_group(), &yes)
        });
        if is_found && name != "filter" {
            break;
        }
    }
    if name == "filter" {
        let list = Object { kind: ObjectKind::List, elements: kept, if_empty, ..Object::default() };
        return Value::Obj(cx.heap_mut().add(list));
    }
    let found = kept
        .into_iter()
        .map(|element| Alt::new(cx.part_that_is(&element.value, true, span), element.when));
    Value::either(found.chain((!is_found).then(|| Alt::new(Value::Nil, if_empty))).collect())
}

fn reduced(cx: &mut Cx, list: &Value, function: &Value, initial: Value, span: Span) -> Eval {
    let holder = cx.heap_mut().add(Object::default());
    let (holder, key) = (Value::Obj(holder), Value::str("total"));
    let initial = if initial.is_nil() { cx.any_element(list) } else { initial };
    cx.set(&holder, &key, initial, span);
    let elements = cx.elements(list);
    cx.for_each(elements, span, |cx, element| {
        let total = cx.index(&holder, &key, span)?;
        let total = cx.call(function, Args::of([total, element, Value::unknown()]), span)?;
        cx.set(&holder, &key, total, span);
        Ok(Value::Nil)
    })?;
    cx.index(&holder, &key, span)
}

/// A length says whether the value is empty, and nothing else of its content.
pub fn length(cx: &mut Cx, value: &Value, span: Span) -> Value {
    value.map(|value| match value {
        Value::Nil => Value::Num(0.0),
        Value::Str(text) => Value::Num(text.chars().count() as f64),
        Value::Tuple(values) => Value::Num(values.len() as f64),
        Value::Obj(id) => {
            let elements = if cx.is_list(value) { cx.elements(value) } else { cx.entries(value) };
            if elements.iter().all(Element::is_sure) {
                return Value::Num(elements.len() as f64);
            }
            if elements.iter().any(Element::is_sure) {
                return Value::something();
            }
            let choices = elements.iter().map(|element| element.when.only_choices());
            let some = choices.reduce(|a, b| a.or(&b)).unwrap_or_default();
            let repeated =
                elements.iter().filter(|it| it.presence == Presence::Many && it.when.is_empty());
            let if_empty = cx.heap()[*id].if_empty.for_all_elements();
            let none = repeated.fold(if_empty, |facts, element| facts.and(&Cx::absent(element)));
            Value::either(vec![Alt::new(Value::something(), some), Alt::new(Value::Num(0.0), none)])
        }
        _ if let Some(length) = guards::length_under_prefix(cx, value) => length,
        _ => {
            let Split { yes, no } = cx.split(&value.content(), span);
            let is_opaque = |facts: &PathFacts| {
                yes.as_ref().is_some_and(PathFacts::concerns_inputs) && facts.concerns_inputs()
            };
            let empty = no.map(|no| {
                Alt::new(Value::Num(0.0), if is_opaque(&no) { PathFacts::default() } else { no })
            });
            let some = Alt::new(Value::something(), cx.if_found(value, span).unwrap_or_default());
            Value::either(std::iter::once(some).chain(empty).collect())
        }
    })
}
