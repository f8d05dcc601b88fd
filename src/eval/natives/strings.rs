//! String methods. A function that does the same arrives under the method's name.

use super::pieces::{piece, split_text, url_before};
use super::values::{position, prefixed, text_holding};
use super::{Method, clearing, folding, formats, regexes};
use crate::eval::domain::{Alt, Args, Chars, Element, Known, Link, Presence, Traits, Value};
use crate::eval::interp::Eval;
use crate::eval::rooms::Cx;
use crate::eval::{guards, sinks};
use crate::models::Clears;
use crate::source::Span;

pub fn string_method(cx: &mut Cx, text: &Value, method: Method) -> Eval<Option<Value>> {
    let Method { name, args, span } = method;
    let first = args.at(0);
    if let (Value::Str(constant), true) = (text, args.values().all(Value::is_constant))
        && let Some(folded) = folding::fold(constant, name, args, cx.lang())
    {
        cx.note_rewrite(constant, &folded);
        return Ok(Some(folded));
    }
    if let Some(result) = guards::modelled_text_method(cx, text, method)? {
        return Ok(Some(result));
    }
    let is_from_start = matches!(first, Value::Nil | Value::Num(0.0));
    Ok(Some(match name {
        "toString" | "String" | "toLowerCase" | "toUpperCase" | "toLocaleLowerCase" | "lower"
        | "upper" | "casefold" | "title" | "capitalize" | "encode" | "decode" | "valueOf"
        | "padStart" | "padEnd" | "ljust" | "rjust" | "repeat" | "get_secret_value" => {
            let is_encoding = matches!(first.as_str(), Some("base64" | "hex" | "base64url"))
                && name == "toString";
            match args.at(1) {
                _ if is_encoding => clearing::cleared(cx, text, Clears::Symbols, span),
                filler if filler.is_tainted() => build_text(cx, vec![text.clone(), filler], span),
                _ => text.clone(),
            }
        }
        "normalize" | "normalise" => cx.derive_all(text, Link::Decoded, name, &Known::default()),
        "trim" | "trimStart" | "trimEnd" | "strip" | "lstrip" | "rstrip" => {
            stripped(cx, text, name, &first, span)
        }
        "toFixed" | "charCodeAt" | "count" | "localeCompare" => {
            cx.number_from(std::slice::from_ref(text), span)
        }
        "startsWith" | "startswith" | "endsWith" | "endswith" => {
            let mut tests =
                if cx.is_list(&first) { cx.elements(&first) } else { vec![Element::sure(first)] };
            for test in &mut tests {
                test.value = guards::affix_test(cx, text, &test.value, name.starts_with('s'), span);
            }
            cx.any_true(tests, true, span)
        }
        "includes" => guards::contains(cx, text, &first, span)?,
        "includesAny" => {
            let mut tests = cx.elements(&first);
            for test in &mut tests {
                test.value = guards::contains(cx, text, &test.value, span)?;
            }
            cx.any_true(tests, true, span)
        }
        "indexOfAny" => {
            let found = string_method(cx, text, Method { name: "includesAny", ..method })?;
            position(found.unwrap_or_default(), None)
        }
        "equals" => guards::equal(cx, text, &first, span),
        "indexOf" | "lastIndexOf" | "find" | "rfind" => {
            let found = guards::contains(cx, text, &first, span)?;
            let finds_first = text.is_tainted() && matches!(name, "indexOf" | "find");
            position(found, finds_first.then(|| guards::affix_test(cx, text, &first, true, span)))
        }
        "isdigit" | "isnumeric" | "isdecimal" | "isalnum" | "isalpha" | "isidentifier" => {
            let plain =
                Known::without(Chars::matching(|c| !c.is_ascii_alphanumeric() && c != '_'), span);
            guards::shows(cx.facts_for(text, &plain))
        }
        "match" | "search" | "matchAll" if cx.lang().own_methods.contains(&name) => {
            regexes::regex_method(cx, &first, name, &Args::of([text.clone()]), span)?
        }
        "slice" | "substring" | "substr" if is_from_start && matches!(text, Value::Text(_)) => {
            text.clone()
        }
        "slice" | "substring" if is_from_start && args.at(1).as_index() == Some(1) => {
            cx.element_at(text, 0)
        }
        "slice"
            if first.as_index() == Some(1)
                && text.inputs().iter().any(|input| input.known.has(Traits::LITERAL)) =>
        {
            let unquoted =
                Known { escaped: Chars::of("\"\\\n"), guard: Some(span), ..Known::default() };
            cx.derive_all(text, Link::Slice, "unquoted", &unquoted)
        }
        "removesuffix" => text.clone(),
        "charAt" | "at" => match first.as_index() {
            Some(at) => cx.element_at(text, at),
            None => cx.any_element(text),
        },
        "removeprefix"
            if let [Value::Str(start), rest @ ..] = text.parts()
                && let Some(left) = first.as_str().and_then(|it| start.strip_prefix(it)) =>
        {
            prefixed(left, rest)
        }
        "slice" | "substring" | "substr" | "removeprefix" => {
            piece(cx, text, &format!("slice {}:{}", first.sketch(), args.at(1).sketch()))
        }
        "partition" | "rpartition" | "cut" => {
            let before = url_before(cx, text, &first).unwrap_or_else(|| piece(cx, text, "before"));
            let after = piece(cx, text, "after");
            Value::tuple(if name == "cut" {
                [before, after, Value::unknown()]
            } else {
                [before, first, after]
            })
        }
        "split" | "rsplit" | "splitlines" => {
            let separator = if name == "splitlines" { Value::str("\n") } else { first };
            sinks::note_search(cx, text, &separator);
            let mut tokens = split_text(cx, text, &separator);
            if tokens.iter().any(Element::is_repeated)
                && let Some(start) = url_before(cx, text, &separator)
            {
                tokens.insert(0, Element::sure(start));
            }
            cx.list(tokens)
        }
        "join" if cx.lang().own_methods.contains(&name) => joined(cx, &first, text, span),
        "concat" if !matches!(text, Value::Input(_) | Value::Unknown(_)) => {
            build_text(cx, std::iter::once(text).chain(args.values()).cloned().collect(), span)
        }
        "format" if cx.lang().own_methods.contains(&name) => {
            formats::brace_format(cx, text, args, span)
        }
        "format_map" => {
            let mapping = Args { more_named: Some(first), ..Args::default() };
            formats::brace_format(cx, text, &mapping, span)
        }
        "substitute" | "safe_substitute" => formats::dollar_format(cx, text, args, span),
        "replace" | "replaceAll" => {
            let is_all = name == "replaceAll"
                || cx.lang().replaces_all && args.get(2).is_none()
                || args.get(2).and_then(Value::as_index) == Some(-1);
            regexes::replaced(cx, text, &first, &args.at(1), is_all, span)?
        }
        _ => return Ok(None),
    }))
}

/// Joins parts into a string, noting the place in the trace of each input.
pub fn build_text(cx: &mut Cx, parts: Vec<Value>, span: Span) -> Value {
    let is_composed = parts.len() > 1;
    let parts = parts.into_iter().map(|part| match part {
        Value::Input(input) if is_composed => {
            (*input).clone().passing(span, "built into a string").into()
        }
        part if part.holds_objects() => part.map(|value| shown(cx, value, span)),
        part => part,
    });
    let text = Value::concat(parts.collect::<Vec<_>>());
    if let Value::Str(constant) = &text {
        cx.charge(constant.len() / 256);
        cx.note_literal(constant, span);
    }
    text
}

fn shown(cx: &mut Cx, value: &Value, span: Span) -> Value {
    match value {
        Value::Obj(_) if cx.is_list(value) && cx.lang().lists_show_joined => {
            cx.nested(span, |cx| Ok(joined(cx, value, &Value::str(","), span))).unwrap_or_default()
        }
        Value::Obj(id) if let Some(text) = cx.converted(*id, span) => text,
        Value::Tuple(parts) => build_text(cx, parts.to_vec(), span),
        Value::Lib(_) => build_text(cx, vec![value.content()], span),
        Value::Obj(id) if cx.heap()[*id].class.is_none() => {
            let (inputs, origins) = cx.heap().gather([value]);
            text_holding(origins, inputs.into_iter().map(Value::Input))
        }
        other => other.clone(),
    }
}

pub fn joined(cx: &mut Cx, list: &Value, separator: &Value, span: Span) -> Value {
    list.map(|list| {
        let mut parts = Vec::new();
        let elements = cx.elements(list);
        for group in elements.chunk_by(|a, b| a.presence == b.presence) {
            let mut run = Vec::new();
            for element in group {
                run.extend((!parts.is_empty() || !run.is_empty()).then(|| separator.clone()));
                let part = |cx: &Cx, wanted: bool| {
                    let mut alts = element.value.alts();
                    alts.retain(|it| cx.is_list(&it.value) == wanted);
                    alts
                };
                let lists: Vec<Value> = part(cx, true).into_iter().map(|it| it.value).collect();
                run.push(if lists.is_empty() {
                    element.value.clone()
                } else {
                    let lost = cx.lost(&lists, "it is in a nested list that is joined", span);
                    Value::either(part(cx, false).into_iter().chain([lost.into()]).collect())
                });
            }
            let run = build_text(cx, run, span);
            parts.push(match group[0].presence {
                Presence::Maybe(_) => {
                    Value::either(vec![Alt::new(run, group[0].when.clone()), Value::str("").into()])
                }
                Presence::Sure | Presence::Many => run,
            });
        }
        build_text(cx, parts, span)
    })
}

fn stripped(cx: &mut Cx, text: &Value, name: &str, characters: &Value, span: Span) -> Value {
    let at_start = !matches!(name, "rstrip" | "trimEnd");
    let removed = Chars::of(characters.as_str().filter(|_| at_start).unwrap_or_default());
    let mut gained = Traits::empty();
    gained.set(Traits::NO_LEADING_DASH, removed.has('-'));
    gained.set(Traits::RELATIVE, removed.has('/'));
    match text.parts() {
        _ if !gained.is_empty() && matches!(text, Value::Input(_)) => {
            cx.derive_all(text, Link::Rewritten, &characters.sketch(), &Known::with(gained, span))
        }
        [Value::Str(first), rest @ ..] if characters.is_nil() && at_start => {
            prefixed(first.trim_start(), rest)
        }
        _ => text.clone(),
    }
}
