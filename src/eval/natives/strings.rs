//! String methods. A function that does the same arrives under the method's name.

use super::{formats, library, regexes};
use crate::eval::domain::{
    Alt, Args, Chars, Element, Input, Known, Link, PathFacts, Presence, Sort, Traits, Unknown,
    Value,
};
use crate::eval::interp::Eval;
use crate::eval::rooms::Cx;
use crate::eval::{guards, limits};
use crate::lang::Semantics;
use crate::models::Clears;
use crate::source::Span;

pub fn string_method(
    cx: &mut Cx,
    text: &Value,
    name: &str,
    args: &Args,
    span: Span,
) -> Eval<Option<Value>> {
    let first = args.at(0);
    if let (Value::Str(constant), true) = (text, args.values().all(Value::is_constant))
        && let Some(folded) = fold(constant, name, args, cx.lang())
    {
        cx.note_rewrite(constant, &folded);
        return Ok(Some(folded));
    }
    if let Some(result) = guards::modelled_text_method(cx, text, name, args, span)? {
        return Ok(Some(result));
    }
    Ok(Some(match name {
        "toString" | "String" | "toLowerCase" | "toUpperCase" | "toLocaleLowerCase" | "lower"
        | "upper" | "casefold" | "title" | "capitalize" | "encode" | "decode" | "valueOf"
        | "padStart" | "padEnd" | "ljust" | "rjust" | "repeat" | "get_secret_value" => {
            let is_encoding = matches!(first.as_str(), Some("base64" | "hex" | "base64url"))
                && name == "toString";
            match args.at(1) {
                _ if is_encoding => library::cleared(cx, text, Clears::Symbols, span),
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
            let options =
                if cx.is_list(&first) { cx.elements(&first) } else { vec![Element::sure(first)] };
            let tests = options
                .into_iter()
                .map(|option| {
                    option.holding(guards::affix_test(
                        cx,
                        text,
                        &option.value,
                        name.starts_with('s'),
                        span,
                    ))
                })
                .collect();
            cx.any_true(tests, true, span)
        }
        "includes" => guards::contains(cx, text, &first, span)?,
        "includesAny" => {
            let tests = cx
                .elements(&first)
                .into_iter()
                .map(|c| Ok(c.holding(guards::contains(cx, text, &c.value, span)?)))
                .collect::<Eval<_>>()?;
            cx.any_true(tests, true, span)
        }
        "indexOfAny" => {
            let found = string_method(cx, text, "includesAny", args, span)?;
            Unknown { sort: Sort::Position(found.unwrap_or_default()), ..Unknown::default() }.into()
        }
        "equals" => guards::equal(cx, text, &first, span),
        "indexOf" | "lastIndexOf" | "find" | "rfind" => Unknown {
            sort: Sort::Position(guards::contains(cx, text, &first, span)?),
            at_start: (text.is_tainted() && matches!(name, "indexOf" | "find"))
                .then(|| guards::affix_test(cx, text, &first, true, span)),
            ..Unknown::default()
        }
        .into(),
        "isdigit" | "isnumeric" | "isdecimal" | "isalnum" | "isalpha" | "isidentifier" => {
            let plain =
                Known::without(Chars::matching(|c| !c.is_ascii_alphanumeric() && c != '_'), span);
            Value::test(cx.facts_for(text, &plain), PathFacts::default())
        }
        "match" | "search" | "matchAll" if cx.lang().own_methods.contains(&name) => {
            regexes::regex_method(cx, &first, name, &Args::of([text.clone()]), span)?
        }
        "slice" | "substring" | "substr"
            if matches!(first, Value::Nil | Value::Num(0.0)) && matches!(text, Value::Text(_)) =>
        {
            text.clone()
        }
        "slice" | "substring"
            if matches!(first, Value::Nil | Value::Num(0.0))
                && args.at(1).as_index() == Some(1) =>
        {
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
            if let ([Value::Str(start), rest @ ..], Some(prefix)) =
                (text.parts(), first.as_str())
                && let Some(left) = start.strip_prefix(prefix) =>
        {
            Value::concat(std::iter::once(Value::str(left)).chain(rest.iter().cloned()))
        }
        "slice" | "substring" | "substr" | "removeprefix" => {
            self::piece(cx, text, &format!("slice {}:{}", first.sketch(), args.at(1).sketch()))
        }
        "partition" | "rpartition" | "cut" => {
            let (before, after) = (self::piece(cx, text, "before"), self::piece(cx, text, "after"));
            Value::tuple(if name == "cut" {
                [before, after, Value::unknown()]
            } else {
                [before, first, after]
            })
        }
        "split" | "rsplit" | "splitlines" => {
            let separator = if name == "splitlines" { Value::str("\n") } else { first };
            let tokens = split_text(cx, text, &separator);
            cx.list(tokens)
        }
        "join" if cx.lang().own_methods.contains(&name) => joined(cx, &first, text, span),
        "concat" if !matches!(text, Value::Input(_) | Value::Unknown(_)) => {
            build_text(cx, std::iter::once(text).chain(args.values()).cloned().collect(), span)
        }
        "format" if cx.lang().own_methods.contains(&name) => {
            formats::brace_format(cx, text, args, span)
        }
        "format_map" => formats::brace_format(
            cx,
            text,
            &Args { more_named: Some(first), ..Args::default() },
            span,
        ),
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
            Value::concat(
                std::iter::once(Value::from_origins(origins))
                    .chain(inputs.into_iter().map(Value::Input)),
            )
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
                run.push(if cx.is_list(&element.value) {
                    cx.lost([&element.value], "it is in a nested list that is joined", span)
                } else {
                    element.value.clone()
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
    let gained = [('-', Traits::NO_LEADING_DASH), ('/', Traits::RELATIVE)]
        .into_iter()
        .filter(|(c, _)| removed.has(*c));
    match gained.map(|(_, gained)| gained).reduce(Traits::union) {
        Some(traits) if matches!(text, Value::Input(_)) => {
            cx.derive_all(text, Link::Rewritten, &characters.sketch(), &Known::with(traits, span))
        }
        _ => match text.parts() {
            [Value::Str(first), rest @ ..] if characters.is_nil() && at_start => Value::concat(
                std::iter::once(Value::str(first.trim_start())).chain(rest.iter().cloned()),
            ),
            _ => text.clone(),
        },
    }
}

/// Some substring, whose surrounding text is not known.
pub fn piece(cx: &mut Cx, text: &Value, key: &str) -> Value {
    let mut inputs = text.inputs();
    let rest: Vec<Value> =
        inputs.drain(inputs.len().min(limits::PIECES)..).map(Value::Input).collect();
    let pieces: Vec<Value> =
        inputs.iter().map(|input| cx.derive(input, Link::Slice, key).into()).collect();
    let span = inputs.first().map(|it| it.source_span()).unwrap_or_default();
    let around = Value::from_origins(text.origins()).with_losses(&cx.losses_in(
        &rest,
        "it is in a part of a long string",
        span,
    ));
    match text {
        Value::Input(_) => Value::any_of(pieces),
        _ => Value::concat(std::iter::once(around).chain(pieces)),
    }
}

/// Splits at a separator, or at white space when it is nil or a pattern. An input that may
/// hold the separator stands for any number of further tokens.
pub fn split_text(cx: &mut Cx, text: &Value, separator: &Value) -> Vec<Element> {
    let at_slashes =
        separator.as_lib().is_some_and(|regex| regex.args.at(0).sketch().contains('/'));
    let separator = if at_slashes {
        Some("/")
    } else {
        separator.as_str().filter(|separator| *separator != " ")
    };
    if let (Value::Str(_) | Value::Input(_), Some("")) = (text, separator) {
        return cx.elements(text);
    }
    let (mut tokens, mut current) = (Vec::new(), Vec::<Value>::new());
    let flush = |tokens: &mut Vec<Element>, current: &mut Vec<Value>| {
        let token = Value::concat(std::mem::take(current));
        tokens.extend(
            (separator.is_some() || token.as_str() != Some("")).then(|| Element::sure(token)),
        );
    };
    let holds_separator = |spelling: &str| {
        separator.map_or(spelling.contains(char::is_whitespace), |separator| {
            spelling.contains(separator)
        })
    };
    for part in text.parts() {
        match part {
            Value::Str(constant) => {
                let pieces: Vec<&str> = separator.map_or_else(
                    || constant.split(char::is_whitespace).collect(),
                    |separator| constant.split(separator).collect(),
                );
                for (at, piece) in pieces.into_iter().enumerate() {
                    if at > 0 {
                        flush(&mut tokens, &mut current);
                    }
                    current.push(Value::str(piece));
                }
            }
            Value::Input(input) if !stays_whole(cx, input, separator) => {
                let split = cx.derive(input, Link::Split, separator.unwrap_or_default());
                if current.iter().any(|part| part.as_str() != Some("")) {
                    current.push(Value::unknown());
                    flush(&mut tokens, &mut current);
                }
                let absent = Chars::of(if at_slashes {
                    "/\\"
                } else {
                    separator.filter(|separator| separator.len() == 1).unwrap_or_default()
                });
                tokens.push(Element::many(
                    cx.derive(&split, Link::Element, "")
                        .knowing(&Known { absent, ..Known::default() })
                        .into(),
                ));
            }
            Value::Union(_)
                if part.is_tainted()
                    || part.spellings().iter().any(|(spelling, _)| holds_separator(spelling)) =>
            {
                flush(&mut tokens, &mut current);
                for alt in part.alts() {
                    let group = cx.heap_mut().new_group();
                    let inner =
                        split_text(cx, &alt.value, &separator.map_or(Value::Nil, Value::str));
                    tokens.extend(inner.iter().map(|token| token.optional(group, &alt.when)));
                }
            }
            Value::Unknown(_) if text.parts().len() == 1 => {
                tokens.push(Element::many(Value::from_origins(part.origins())))
            }
            other => current.push(other.clone()),
        }
    }
    if !current.is_empty() {
        flush(&mut tokens, &mut current);
    }
    tokens
}

fn stays_whole(cx: &Cx, input: &Input, separator: Option<&str>) -> bool {
    let known = cx.known(input);
    let lacks_it =
        known.absent.covers(Chars::of(separator.unwrap_or(" "))) && separator != Some("");
    lacks_it
        || known.has(Traits::CONSTANT)
        || separator.is_none() && known.has(Traits::SHELL_QUOTED)
}

/// The result of a method on constants.
fn fold(text: &str, name: &str, args: &Args, lang: &'static Semantics) -> Option<Value> {
    let first = args.at(0);
    let other = first.as_str();
    let in_set = |c: char| other.map_or(c.is_whitespace(), |set| set.contains(c));
    let cased = |test: fn(char) -> bool| {
        Value::Bool(
            text.chars().any(char::is_alphabetic)
                && text.chars().filter(|c| c.is_alphabetic()).all(test),
        )
    };
    let capitalised = |word: &str| {
        word.chars()
            .take(1)
            .flat_map(char::to_uppercase)
            .chain(word.chars().skip(1).flat_map(char::to_lowercase))
            .collect::<String>()
    };
    Some(match name {
        "toLowerCase" | "toLocaleLowerCase" | "lower" | "casefold" => {
            Value::str(&text.to_lowercase())
        }
        "toUpperCase" | "upper" => Value::str(&text.to_uppercase()),
        "capitalize" => Value::str(&capitalised(text)),
        "title" => Value::str(
            &text
                .split_inclusive(|c: char| !c.is_alphabetic())
                .map(capitalised)
                .collect::<String>(),
        ),
        "isupper" => cased(char::is_uppercase),
        "islower" => cased(char::is_lowercase),
        "trim" | "strip" => Value::str(text.trim_matches(in_set)),
        "trimStart" | "lstrip" => Value::str(text.trim_start_matches(in_set)),
        "trimEnd" | "rstrip" => Value::str(text.trim_end_matches(in_set)),
        "removeprefix" => Value::str(text.strip_prefix(other?).unwrap_or(text)),
        "removesuffix" => Value::str(text.strip_suffix(other?).unwrap_or(text)),
        "repeat" => Value::str(
            &text.repeat(
                usize::try_from(first.as_index()?)
                    .ok()
                    .filter(|times| times.saturating_mul(text.len()) < 1 << 16)?,
            ),
        ),
        "indexOf" | "find" => {
            Value::Num(text.find(other?).map_or(-1.0, |at| text[..at].chars().count() as f64))
        }
        "slice" | "substring" => {
            let length = text.chars().count() as i64;
            let bound = |value: Value, missing| {
                value.as_index().map_or(missing, |at| {
                    if at < 0 { (length + at).max(0) } else { at.min(length) }
                }) as usize
            };
            let (from, to) = (bound(first.clone(), 0), bound(args.at(1), length));
            Value::str(&text.chars().take(to).skip(from).collect::<String>())
        }
        "charAt" if lang.own_methods.contains(&name) => Value::str(
            &text
                .chars()
                .skip(usize::try_from(first.as_index()?).ok()?)
                .take(1)
                .collect::<String>(),
        ),
        _ => return None,
    })
}
