//! Format strings, and conversions between data and text.

use super::{clearing, strings, values};
use crate::eval::domain::{Args, Known, Link, ObjId, ObjectKind, Traits, Value};
use crate::eval::interp::Phase;
use crate::eval::judge::leaves_quotes;
use crate::eval::limits;
use crate::eval::rooms::Cx;
use crate::models::{Clears, Form};
use crate::source::Span;

/// The `%` operator.
pub fn percent_format(cx: &mut Cx, format: &Value, values: &Value, span: Span) -> Value {
    printf(cx, format, &values::spread(values), span)
}

/// `Sprintf`, `util.format` and `%`.
pub fn printf(cx: &mut Cx, format: &Value, args: &Args, span: Span) -> Value {
    fill_in(cx, format, args, span, |cx, mut rest, next, parts| {
        while let Some((before, after)) = rest.split_once('%') {
            parts.push(Value::str(before));
            let keyed = after.strip_prefix('(').and_then(|inner| inner.split_once(')'));
            let (key, after) = keyed.map_or((None, after), |(key, after)| (Some(key), after));
            let end = after.find(|c: char| c.is_alphabetic() || c == '%').unwrap_or(after.len());
            let index = after[..end].strip_prefix('[').and_then(|index| index.split(']').next());
            if let Some(Ok(position)) = index.map(str::parse::<usize>) {
                *next = position.saturating_sub(1);
            }
            let Some(verb) = after[end..].chars().next() else {
                rest = after;
                break;
            };
            rest = &after[end + verb.len_utf8()..];
            if verb == '%' {
                parts.push(Value::str("%"));
                continue;
            }
            let value = key.map_or_else(|| args.at(*next), |key| entry(cx, &args.at(0), key, span));
            *next += 1;
            parts.push(match verb {
                'd' | 'f' | 'x' | 't' | 'g' if value.is_tainted() => cx.number_from(&[value], span),
                'q' | 'r' | 'j' => serialized(cx, &value, span),
                _ => value,
            });
        }
        parts.push(Value::str(rest));
        // Some print the arguments that no verb takes.
        if cx.lang().prints_spare_arguments && format.as_str().is_some() {
            parts.extend(args.values().skip(*next).filter(|it| it.is_tainted()).cloned());
        }
    })
}

/// `str.format`.
pub fn brace_format(cx: &mut Cx, format: &Value, args: &Args, span: Span) -> Value {
    fill_in(cx, format, args, span, |cx, mut rest, next, parts| {
        while let Some((before, after)) = rest.split_once('{') {
            parts.push(Value::str(&before.replace("}}", "}")));
            let Some((field, after)) = after.split_once('}').filter(|_| !after.starts_with('{'))
            else {
                parts.push(Value::str("{"));
                rest = after.strip_prefix('{').unwrap_or(after);
                continue;
            };
            rest = after;
            let name = field.split([':', '!', '.', '[']).next().unwrap_or_default();
            let value = match (name.parse::<usize>(), args.keyword(name), &args.more_named) {
                _ if name.is_empty() => args.at(std::mem::replace(next, *next + 1)),
                (Ok(at), ..) => args.at(at),
                (_, Some(value), _) => value.clone(),
                (_, None, Some(more)) => entry(cx, more, name, span),
                (_, None, None) => Value::unknown(),
            };
            parts.push(if field.contains("!r") { serialized(cx, &value, span) } else { value });
        }
        parts.push(Value::str(&rest.replace("}}", "}")));
    })
}

/// `string.Template`.
pub fn dollar_format(cx: &mut Cx, format: &Value, args: &Args, span: Span) -> Value {
    let mapping = args.more_named.clone().unwrap_or_else(|| args.at(0));
    fill_in(cx, format, args, span, |cx, text, _, parts| {
        let mut pieces = text.split('$');
        parts.extend(pieces.next().map(Value::str));
        for piece in pieces {
            let is_after_name = |c: char| !c.is_alphanumeric() && c != '_';
            let braced = piece.strip_prefix('{').and_then(|inner| inner.split_once('}'));
            let (name, rest) = braced.unwrap_or_else(|| {
                piece.split_at(piece.find(is_after_name).unwrap_or(piece.len()))
            });
            let value =
                args.keyword(name).cloned().unwrap_or_else(|| entry(cx, &mapping, name, span));
            parts.extend([value, Value::str(rest)]);
        }
    })
}

fn entry(cx: &mut Cx, mapping: &Value, key: &str, span: Span) -> Value {
    cx.index(mapping, &Value::str(key), span).unwrap_or_default()
}

fn fill_in<'p>(
    cx: &mut Cx<'p>,
    format: &Value,
    args: &Args,
    span: Span,
    fill: impl Fn(&mut Cx<'p>, &str, &mut usize, &mut Vec<Value>),
) -> Value {
    format.map(|format| {
        let (mut parts, mut next) = (Vec::new(), 0);
        for part in format.parts() {
            match part {
                Value::Str(text) => fill(cx, text, &mut next, &mut parts),
                other => parts.push(other.clone()),
            }
        }
        if !format.parts().iter().any(Value::is_constant) {
            parts.extend(args.values().flat_map(|value| [value.clone(), Value::unknown()]));
        }
        strings::build_text(cx, parts, span)
    })
}

/// `JSON.stringify` and its kin: each input ends up in a well-formed literal.
pub fn serialized(cx: &mut Cx, value: &Value, span: Span) -> Value {
    if let Value::Str(text) = value
        && text.len() < 1 << 20
    {
        return Value::str(&serde_json::Value::from(&**text).to_string());
    }
    // Decoding it again gives back the structure, which is a way to convert between types.
    let is_copied = cx.phase() != Phase::Tracing && matches!(value, Value::Obj(_));
    if is_copied || cx.lang().structs && matches!(value, Value::Input(_) | Value::Obj(_)) {
        let text = literal_text(cx, value, span);
        let encoded = cx.instance_of("unknown:Encoded()", Some(text), span);
        cx.set(&encoded, &Value::str("%original"), value.clone(), span);
        return encoded;
    }
    literal_text(cx, value, span)
}

fn literal_text(cx: &mut Cx, value: &Value, span: Span) -> Value {
    let (inputs, origins) = cx.heap().gather([value]);
    let mut escapable = Vec::new();
    visit_texts(cx, value, &mut |text| {
        let places = text.occurrences().into_iter();
        escapable.extend(places.filter(|place| leaves_quotes(place, &cx.known(&place.input))));
    });
    let literals = inputs.iter().map(|input| {
        let inner = escapable.iter().any(|place| place.input.node.id == input.node.id);
        let traits =
            if inner { Traits::LITERAL | Traits::LEAVES_INNER_QUOTES } else { Traits::LITERAL };
        Value::from(cx.derive(input, Link::Rewritten, "json").knowing(&Known::with(traits, span)))
    });
    let literals: Vec<Value> = literals.collect();
    match (&literals[..], value) {
        ([only], Value::Input(_)) => only.clone(),
        _ => values::text_holding(origins, literals),
    }
}

/// Visits the composed strings in a value, and in the records and lists that it holds.
pub fn visit_texts(cx: &Cx, value: &Value, visit: &mut impl FnMut(&Value)) {
    let mut pending = vec![(value.clone(), 0u32)];
    for _ in 0..limits::TEXT_HOLDERS {
        let Some((value, depth)) = pending.pop() else { break };
        for value in value.alternatives() {
            match value {
                Value::Text(_) | Value::Str(_) => visit(value),
                Value::Tuple(values) => {
                    pending.extend(values.iter().map(|value| (value.clone(), depth)))
                }
                Value::Lib(lib) if depth < limits::TEXT_DEPTH => {
                    let original =
                        lib.state.and_then(|state| cx.heap()[state].fields.get("%original"));
                    let inner = original.into_iter().chain(lib.args.values()).chain(&lib.content);
                    pending.extend(inner.map(|value| (value.clone(), depth + 1)));
                }
                Value::Obj(id)
                    if depth < limits::TEXT_DEPTH
                        && cx.class_info(*id).is_none()
                        && !matches!(cx.heap()[*id].kind, ObjectKind::Module(_)) =>
                {
                    let inner = values::contents(&cx.heap()[*id]);
                    pending.extend(inner.map(|value| (value.clone(), depth + 1)));
                }
                _ => {}
            }
        }
    }
}

/// `JSON.parse` and its kin.
pub fn parsed(cx: &mut Cx, text: &Value, span: Span) -> Value {
    parsed_as(cx, text, None, span)
}

pub fn parsed_as(cx: &mut Cx, text: &Value, syntax: Option<Form>, span: Span) -> Value {
    text.map(|text| {
        let original =
            text.as_lib().and_then(|lib| cx.heap()[lib.state?].fields.get("%original").cloned());
        match original.unwrap_or_else(|| text.content()) {
            Value::Str(text) => {
                cx.charge(text.len() / if syntax.is_some() { 16 } else { 128 });
                constant_data(&text, syntax)
                    .map_or_else(Value::unknown, |data| cx.json_value(&data, span))
            }
            // An open file that may be one of several.
            texts @ Value::Union(_) if !texts.is_tainted() => parsed_as(cx, &texts, syntax, span),
            structure @ Value::Obj(_) if cx.lang().structs || cx.phase() == Phase::Tracing => {
                structure
            }
            structure @ Value::Obj(_) => copy_of(cx, &structure, &mut { limits::COPIED_OBJECTS }),
            Value::Input(input) if input.node.parent.is_none() || cx.lang().structs => {
                Value::Input(input)
            }
            text if text.is_tainted() => {
                let inputs = text.inputs().into_iter().map(Value::Input);
                Value::any_of(inputs.map(|it| clearing::cleared(cx, &it, Clears::Nothing, span)))
            }
            _ if let Some(request) = &cx.host.registry.wire_request => request.clone(),
            text => Value::from_origins(text.origins()),
        }
    })
}

/// Start-up copies a definition through its text, and then changes the copy.
fn copy_of(cx: &mut Cx, value: &Value, left: &mut usize) -> Value {
    let is_data = |id: &ObjId| matches!(cx.heap()[*id].kind, ObjectKind::Record | ObjectKind::List);
    let Some(id) = value.as_obj().filter(|id| *left > 0 && is_data(id)) else {
        return value.clone();
    };
    *left -= 1;
    cx.charge(2);
    let mut copy = cx.heap()[id].clone();
    for (key, field) in copy.fields.clone() {
        copy.fields.insert(key, copy_of(cx, &field, left));
    }
    for element in &mut copy.elements {
        element.value = copy_of(cx, &element.value, left);
    }
    Value::Obj(cx.heap_mut().add(copy))
}

fn constant_data(text: &str, syntax: Option<Form>) -> Option<serde_json::Value> {
    match syntax {
        Some(Form::Toml) => toml::from_str(text).ok(),
        Some(Form::Yaml) => {
            serde_json::from_str(text).ok().or_else(|| serde_saphyr::from_str(text).ok())
        }
        _ => serde_json::from_str(text).ok(),
    }
}

/// Removes the indentation that all lines after the first share.
pub fn dedented(text: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let shared =
        text.lines().skip(1).filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
    let lines: Vec<&str> = text.split('\n').map(|line| &line[shared.min(indent(line))..]).collect();
    lines.join("\n").trim_matches([' ', '\t', '\n']).to_owned()
}
