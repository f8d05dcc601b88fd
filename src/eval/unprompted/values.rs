//! Between the interpreter's values and the journal's text.

use rustc_hash::FxHashSet;

use super::journal::literal;
use super::streams::Stream;
use crate::eval::domain::{Lib, ObjectKind, Unknown, Value};
use crate::eval::rooms::Cx;
use crate::eval::{limits, natives};
use crate::facts::Origin;
use crate::facts::conduct::Source;
use crate::load::has_word;
use crate::models::conduct::CALLS;

/// Each way in which a value can be spelled, up to a limit.
pub fn spellings(cx: &mut Cx, value: &Value) -> Vec<String> {
    let mut all = match value {
        Value::Text(text) => text.parts.iter().fold(vec![String::new()], |starts, part| {
            let ends = spellings(cx, part);
            let pairs =
                starts.iter().flat_map(|start| ends.iter().map(move |end| format!("{start}{end}")));
            pairs.take(limits::UNION_DATA).collect()
        }),
        Value::Union(_) if !value.non_nil().is_nil() => {
            let present = value.alternatives().filter(|it| !it.is_nil());
            present.flat_map(|it| spellings(cx, it)).take(limits::UNION_DATA).collect()
        }
        // A socket's address is a host and a port.
        Value::Tuple(parts) => parts.first().map(|it| spellings(cx, it)).unwrap_or_default(),
        Value::Lib(lib) => match natives::present_content(cx, lib) {
            Some(content) if content.alternatives().any(Value::is_text) => spellings(cx, &content),
            _ => vec![held_by(cx, [value])],
        },
        Value::Unknown(unknown)
            if let [Origin::Environment(name)] = &unknown.origins[..]
                && let Some(place) = CALLS.variables.get(name) =>
        {
            vec![place.clone()]
        }
        constant if constant.is_constant() => vec![literal(&constant.sketch())],
        _ => vec![held_by(cx, [value])],
    };
    all.dedup();
    cx.charge(all.iter().map(|it| 1 + it.len() / 64).sum());
    if all.is_empty() { vec![String::new()] } else { all }
}

/// All that a value may be or hold, as one text.
pub fn content(cx: &mut Cx, value: &Value) -> String {
    if value.is_constant() { literal(&value.sketch()) } else { held_by(cx, [value]) }
}

/// The same, with the constant parts of a text that holds nothing from outside: it may be a script.
pub fn written(cx: &mut Cx, value: &Value) -> String {
    let is_outside = |it: &Origin| matches!(it, Origin::Watched(_) | Origin::File(_));
    match value {
        Value::Text(_) if !value.origins().iter().any(is_outside) => {
            spellings(cx, value).join("\n")
        }
        _ => content(cx, value),
    }
}

/// A hole for all that some values hold.
pub fn held_by<'v>(cx: &mut Cx, values: impl IntoIterator<Item = &'v Value>) -> String {
    let origins = origins_in(cx, values);
    cx.host.watch.journal.hole(origins)
}

pub fn origins_in<'v>(cx: &mut Cx, values: impl IntoIterator<Item = &'v Value>) -> Vec<Origin> {
    let mut origins = Vec::new();
    let visited = visit(cx, values.into_iter().map(|it| ("", it)), &mut |_, value| match value {
        Value::Unknown(unknown) => origins.extend(unknown.origins.iter().map(as_identity)),
        Value::Lib(lib) if natives::is_environment(cx, lib) => {
            origins.push(Origin::Watched(Source::Environment))
        }
        Value::Lib(lib) => {
            for state in lib.chain().filter_map(|link| link.state) {
                origins.extend(cx.host.watch.held.get(&state).into_iter().flatten().cloned());
                if let Some(Stream::Connection(address)) = cx.host.watch.streams.get(&state) {
                    origins.push(Origin::Watched(Source::Remote(super::journal::plain(address))));
                }
            }
        }
        _ => {}
    });
    cx.charge(visited / 4);
    origins.sort();
    origins.dedup();
    origins
}

fn as_identity(origin: &Origin) -> Origin {
    match origin {
        Origin::Environment(name) if let Some(identity) = CALLS.identities.get(name) => {
            Origin::Watched(Source::Identity(*identity))
        }
        other => other.clone(),
    }
}

/// Visits values and all that they hold, each with the name of the field that it is in. Gives
/// how many there were.
pub fn visit<'v>(
    cx: &Cx,
    values: impl Iterator<Item = (&'v str, &'v Value)>,
    visitor: &mut impl FnMut(&str, &Value),
) -> usize {
    let mut pending: Vec<(crate::ir::Name, Value)> =
        values.map(|(key, value)| (key.into(), value.clone())).collect();
    let (mut seen, mut next) = (FxHashSet::default(), 0);
    while let Some((key, value)) =
        pending.get(next).cloned().filter(|_| next < limits::TEXT_HOLDERS)
    {
        next += 1;
        if has_word(&CALLS.connection_options, &key) {
            continue;
        }
        visitor(&key, &value);
        let under = |inner: &Value| (key.clone(), inner.clone());
        match &value {
            Value::Text(text) => pending.extend(text.parts.iter().map(under)),
            Value::Union(_) => pending.extend(value.alternatives().map(under)),
            Value::Tuple(parts) => pending.extend(parts.iter().map(under)),
            Value::Lib(lib) => {
                pending.extend(lib.content.iter().chain(&lib.state.map(Value::Obj)).map(under))
            }
            Value::Obj(id) if seen.insert(*id) => {
                let object = &cx.heap()[*id];
                if matches!(object.kind, ObjectKind::Record | ObjectKind::List | ObjectKind::Map) {
                    let fields = object.fields.iter().filter(|it| !it.1.is_callable());
                    pending.extend(fields.map(|(key, value)| (key.clone(), value.clone())));
                    let elements = object.elements.iter().map(|it| &it.value);
                    pending.extend(elements.chain(&object.fallback).map(under));
                }
            }
            _ => {}
        }
    }
    next
}

/// A library's result, with other data in it.
pub fn standing_for(result: &Value, data: &Value) -> Value {
    result.map(|result| match result {
        Value::Lib(lib) => Lib { content: Some(data.clone()), ..Lib::clone(lib) }.into(),
        _ => data.clone(),
    })
}

/// The same data, which now comes from these origins too.
pub fn adding(value: &Value, origins: &[Origin]) -> Value {
    if origins.is_empty() {
        return value.clone();
    }
    value.map(|value| match value {
        Value::Lib(lib) => {
            let content = adding(&lib.content.clone().unwrap_or_else(Value::unknown), origins);
            Lib { content: Some(content), ..Lib::clone(lib) }.into()
        }
        Value::Unknown(unknown) => {
            let origins = unknown.origins.union(&origins.to_vec().into());
            Unknown { origins, ..Unknown::clone(unknown) }.into()
        }
        Value::Text(_) => {
            let own = value.origins();
            let new: Vec<_> = origins.iter().filter(|it| !own.contains(it)).cloned().collect();
            let more = (!new.is_empty()).then(|| Value::from_origins(new));
            Value::concat(std::iter::once(value.clone()).chain(more))
        }
        other => other.clone(),
    })
}

/// A value for some text of the journal's.
pub fn value_of(cx: &Cx, text: &str) -> Value {
    Value::from_origins(cx.host.watch.journal.origins(text))
}
