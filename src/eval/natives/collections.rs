//! Mappings, and the functions that build or inspect objects and collections.

use super::{Method, disguises, lists, reflection};
use crate::eval::domain::{
    Alt, Args, Element, Known, ObjId, Object, ObjectKind, Presence, Traits, Value,
    push_within_limit,
};
use crate::eval::interp::{CHANNEL, Eval, FACTORY};
use crate::eval::rooms::Cx;
use crate::eval::{guards, web};
use crate::models::Collection;
use crate::source::Span;

pub fn mapping_method(cx: &mut Cx, mapping: &Value, method: Method) -> Eval<Option<Value>> {
    let Method { name, args, span } = method;
    let key = args.at(0);
    let is_object = matches!(mapping, Value::Obj(_));
    if matches!(name, "pop" | "delete" | "clear") {
        web::note_table_removal(cx, mapping, &key);
    }
    Ok(Some(match name {
        "get" | "Get" | "pop" | "setdefault"
            if args.get(0).is_some()
                && (is_object || mapping.is_tainted() || !key.is_tainted())
                && !matches!(key, Value::Num(_)) =>
        {
            let default = args.keyword("default").cloned().unwrap_or_else(|| args.at(1));
            let found = match mapping {
                Value::Input(input) if matches!(key, Value::Str(_)) => {
                    cx.input_field(input, &key.sketch(), span)
                }
                // A table that input is looked up in was filled by code that was not followed.
                Value::Obj(id) if name == "get" && key.is_tainted() && is_empty_table(cx, *id) => {
                    let listed = cx.facts_for(&key, &Known::described(Traits::CONSTANT));
                    let missing = cx.index(mapping, &key, span)?;
                    Value::either(vec![missing.into(), Alt::new(Value::something(), listed)])
                }
                _ => cx.index(mapping, &key, span)?,
            };
            let value = found.map(|found| match found {
                Value::Nil => default.clone(),
                Value::Unknown(_) if !default.is_nil() => {
                    Value::any_of([default.clone(), found.clone()])
                }
                _ => found.clone(),
            });
            if name == "setdefault" {
                cx.set(mapping, &key, value.clone(), span);
            }
            cx.refreshed(value)
        }
        "set" if is_object => {
            cx.set(mapping, &key, args.at(1), span);
            mapping.clone()
        }
        "has" | "hasOwnProperty" => guards::contains(cx, mapping, &key, span)?,
        "keys" | "values" => {
            let parts = cx.entry_parts(mapping, usize::from(name == "values"));
            cx.list(parts)
        }
        "items" | "entries" => {
            let entries = cx.entries(mapping);
            cx.list(entries)
        }
        "update" if let Value::Obj(id) = mapping => {
            cx.spread_into(*id, &key);
            cx.heap_mut().edit(*id).fields.extend(args.named.iter().cloned());
            Value::Nil
        }
        "copy" if is_object => cx.mapping_from(ObjectKind::Record, mapping, span),
        "copy" => mapping.clone(),
        "delete" | "clear" if is_object => Value::unknown(),
        _ => return Ok(None),
    }))
}

fn is_empty_table(cx: &Cx, id: ObjId) -> bool {
    let object = &cx.heap()[id];
    object.fields.is_empty() && object.elements.is_empty() && object.fallback.is_none()
}

pub fn collection_builtin(cx: &mut Cx, builtin: Collection, args: &Args, span: Span) -> Eval {
    let (first, second) = (args.at(0), args.at(1));
    Ok(match builtin {
        Collection::GetAttribute
            if args.get(2).is_some() && reflection::lacks_mark(cx, &first, &second) =>
        {
            args.at(2)
        }
        Collection::GetAttribute => attribute(cx, &first, &second, args.get(2), span)?,
        Collection::SetAttribute => {
            cx.assign(&first, &second, args.at(2), false, span)?;
            Value::Bool(true)
        }
        Collection::HasAttribute if reflection::lacks_mark(cx, &first, &second) => {
            Value::Bool(false)
        }
        Collection::HasAttribute => {
            match attribute(cx, &first, &second, Some(&Value::Nil), span)? {
                Value::Func(_) | Value::Obj(_) | Value::Str(_) => Value::Bool(true),
                _ => Value::unknown(),
            }
        }
        Collection::DefineProperty => {
            super::descriptors::define_property(cx, &first, &second, &args.at(2), span);
            first
        }
        Collection::DefineProperties => {
            super::descriptors::define_properties(cx, &first, &second, span);
            first
        }
        Collection::DescribeProperties => super::descriptors::describe_properties(cx, &first, span),
        Collection::Assign => {
            let target = match &first {
                Value::Func(closure) => Some(closure.properties),
                other => other.identity(),
            };
            if first.as_lib().is_some_and(|it| super::is_environment(cx, it)) {
                args.skip(1).values().for_each(|source| super::note_presets(cx, source));
            }
            if let Some(id) = target {
                args.skip(1).values().for_each(|source| cx.spread_into(id, source));
            }
            first
        }
        Collection::IsInstance => {
            match (first.as_obj().filter(|id| cx.class_info(*id).is_some()), second.as_obj()) {
                (Some(class), Some(base)) => Value::Bool(cx.ancestors(class).contains(&base)),
                _ => cx.is_instance(&first, &second, span),
            }
        }
        Collection::IsList => {
            let list = cx.global("list", span);
            cx.is_instance(&first, &list, span)
        }
        Collection::IsFunction => first.map(|value| match value {
            Value::Func(_) => Value::Bool(true),
            value if value.is_constant() => Value::Bool(false),
            _ => Value::unknown(),
        }),
        Collection::TypeOf => cx.class_of(&first),
        Collection::Length => lists::length(cx, &first, span),
        Collection::List if second.is_callable() && cx.lang().lists_from_operands => {
            lists::mapped(cx, &first, &second, "map", span)?
        }
        Collection::List if cx.lang().lists_from_operands && args.get(1).is_some() => {
            cx.list(args.positional.clone())
        }
        Collection::List => {
            let elements = cx.elements(&first);
            cx.list(elements)
        }
        Collection::Dict | Collection::Map => {
            let kind =
                if builtin == Collection::Map { ObjectKind::Map } else { ObjectKind::Record };
            let mapping = cx.mapping_from(kind, &first, span);
            for (key, value) in &args.named {
                cx.set(&mapping, &Value::Str(key.clone()), value.clone(), span);
            }
            mapping
        }
        Collection::Record => {
            let mut record = Object { span, ..Object::default() };
            if cx.lang().prototypes {
                record.fallback = first.as_obj().map(Value::Obj);
            } else if cx.lang().special_methods && !first.is_nil() {
                record.fields.insert(FACTORY.into(), first);
            }
            Value::Obj(cx.heap_mut().add(record))
        }
        Collection::Make if first.as_lib().is_some_and(|it| cx.name_of(it) == "chan") => {
            let channel = cx.list_of([]);
            cx.set(&channel, &Value::str(CHANNEL), Value::Bool(true), span);
            channel
        }
        Collection::Make => {
            let made = match cx.zero(&first, span) {
                Value::Nil if matches!(first, Value::Unknown(_)) => cx.list(Vec::new()),
                made => made,
            };
            made.as_obj().into_iter().for_each(|id| cx.heap_mut().edit(id).maybe_nil = false);
            made
        }
        Collection::Append => {
            let mut elements = cx.elements(&first);
            for added in args.skip(1).positional {
                push_within_limit(&mut elements, added);
            }
            cx.spend(elements.len() / 16, span)?;
            cx.list(elements)
        }
        Collection::Copy => {
            let elements = cx.elements(&second);
            if let Value::Obj(id) = first {
                cx.heap_mut().edit(id).elements = elements;
            }
            Value::unknown()
        }
        Collection::Globals => {
            std::iter::successors(Some(cx.scope()), |scope| cx.heap().parent(*scope))
                .last()
                .map_or_else(Value::unknown, Value::Obj)
        }
        Collection::Members => {
            let test = args.keyword("predicate").unwrap_or(&second);
            let mut members = reflection::members(cx, &first, span);
            members.retain(|member| reflection::may_pass(cx, member, test, span));
            cx.list(members)
        }
        Collection::MemberNames => reflection::member_names(cx, &first, span),
        Collection::IsAsync => match &first {
            Value::Func(function) => Value::Bool(function.code.is_async),
            _ => Value::unknown(),
        },
        Collection::IsClass => reflection::is_class(cx, &first),
        Collection::Enumerate => {
            let pairs = cx.numbered(&first);
            cx.list(pairs)
        }
        Collection::Chain => {
            let elements = chained(cx, &first);
            cx.list(elements)
        }
        Collection::Zip => {
            let elements = cx.elements(&first);
            let is_exact = elements.iter().all(Element::is_sure);
            let row = |(at, element): (usize, Element)| {
                let others = args.positional.iter().skip(1).map(|other| match is_exact {
                    true => cx.element_at(&other.value, at as i64),
                    false => cx.any_element(&other.value),
                });
                element.holding(Value::tuple(std::iter::once(element.value.clone()).chain(others)))
            };
            let rows = elements.into_iter().enumerate().map(row).collect();
            cx.list(rows)
        }
        Collection::Next if let Some(item) = cx.next_of(&first, span) => item,
        Collection::Next => lists::taken(cx, &first, true)
            .map(|value| if value.is_nil() { second.clone() } else { value.clone() }),
        Collection::Any | Collection::All => {
            let tests = cx.elements(&first);
            cx.any_true(tests, builtin == Collection::Any, span)
        }
        Collection::Apply => lists::mapped(cx, &second, &first, "map", span)?,
        Collection::Keep if first.is_nil() => second,
        Collection::Keep => lists::searched(cx, &second, &first, "filter", span)?,
    })
}

pub fn chained(cx: &mut Cx, lists: &Value) -> Vec<Element> {
    let mut all = Vec::new();
    for list in cx.elements(lists) {
        let group = cx.heap_mut().new_group();
        for element in cx.elements(&list.value) {
            let element = match list.presence {
                Presence::Sure => element,
                Presence::Maybe(_) => element.optional(group, &list.when),
                Presence::Many => Element::many(element.value),
            };
            push_within_limit(&mut all, element);
        }
    }
    cx.charge(all.len() / 16);
    all
}

pub fn attribute(
    cx: &mut Cx,
    owner: &Value,
    name: &Value,
    default: Option<&Value>,
    span: Span,
) -> Eval {
    let value = match (name, owner) {
        (_, Value::Lib(lib))
            if let Some(member) = disguises::reflected_index(cx, lib, name, span) =>
        {
            member
        }
        (Value::Str(name), _) => cx.member(owner, name, span)?,
        (_, Value::Obj(id)) if !matches!(name, Value::Union(_)) => cx.lookup(*id, name, span)?,
        (Value::Union(_), _) => {
            name.map(|name| attribute(cx, owner, name, None, span).unwrap_or_default())
        }
        _ => cx.lost([owner], "it is read by a name that was not worked out", span),
    };
    let Some(default) = default else { return Ok(value) };
    Ok(value.map(|value| match value {
        Value::Unknown(unknown) if unknown.class.is_none() => {
            Value::any_of([default.clone(), value.clone()])
        }
        Value::Nil => default.clone(),
        _ => value.clone(),
    }))
}
