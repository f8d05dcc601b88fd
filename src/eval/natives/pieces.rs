//! Takes a string apart, into substrings or tokens.

use crate::eval::domain::{Alt, Chars, Element, Input, Known, Link, Traits, Value};
use crate::eval::limits;
use crate::eval::rooms::Cx;

/// Some substring, whose surrounding text is not known.
pub fn piece(cx: &mut Cx, text: &Value, key: &str) -> Value {
    let mut inputs = text.inputs();
    let rest: Vec<Value> =
        inputs.drain(inputs.len().min(limits::PIECES)..).map(Value::Input).collect();
    let pieces: Vec<Value> =
        inputs.iter().map(|input| cx.derive(input, Link::Slice, key).into()).collect();
    let span = inputs.first().map(|it| it.source_span()).unwrap_or_default();
    let unknown = Value::from_origins(text.origins());
    let around =
        unknown.with_losses(&cx.losses_in(&rest, "it is in a part of a long string", span));
    match text {
        Value::Input(_) => Value::any_of(pieces),
        _ => Value::concat(std::iter::once(around).chain(pieces)),
    }
}

/// A URL with a fixed host, up to a `?` or `#`. Either ends the host, so the host is the same.
pub fn url_before(cx: &mut Cx, text: &Value, separator: &Value) -> Option<Value> {
    let (Value::Input(url), Some(mark @ ("?" | "#"))) = (text, separator.as_str()) else {
        return None;
    };
    cx.known(url).has(Traits::HOST_FIXED).then(|| {
        let start = cx.derive(url, Link::Slice, &format!("before {mark}"));
        start.knowing(&Known::described(Traits::HOST_FIXED)).into()
    })
}

/// Splits at a separator, or at white space when it is nil or a pattern. An input that may
/// hold the separator stands for any number of further tokens.
pub fn split_text(cx: &mut Cx, text: &Value, separator: &Value) -> Vec<Element> {
    let at_slashes =
        separator.as_lib().is_some_and(|regex| regex.args.at(0).sketch().contains('/'));
    let separator = if at_slashes { Some("/") } else { separator.as_str().filter(|it| *it != " ") };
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
    let holds_separator =
        |text: &str| separator.map_or(text.contains(char::is_whitespace), |it| text.contains(it));
    for (at, part) in text.parts().iter().enumerate() {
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
                let single = separator.filter(|it| it.len() == 1).unwrap_or_default();
                let absent = Chars::of(if at_slashes { "/\\" } else { single });
                let token = cx.derive(&split, Link::Element, "");
                tokens.push(Element::many(
                    token.knowing(&Known { absent, ..Known::default() }).into(),
                ));
            }
            Value::Union(_)
                if part.is_tainted()
                    || part.spellings().iter().any(|(spelling, _)| holds_separator(spelling)) =>
            {
                if !current.is_empty() {
                    flush(&mut tokens, &mut current);
                }
                let ends_token = text.parts().get(at + 1).is_none_or(|next| {
                    next.as_str().is_some_and(|it| it.starts_with(separator.unwrap_or(" ")))
                });
                let is_start = tokens.is_empty();
                tokens.extend(split_alternatives(cx, part, separator, is_start, ends_token));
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

/// The tokens of each form that a text can take. If each starts the whole with a word that holds
/// no input, the first token is surely one of those.
fn split_alternatives(
    cx: &mut Cx,
    text: &Value,
    separator: Option<&str>,
    is_start: bool,
    ends_token: bool,
) -> Vec<Element> {
    let (alts, separator) = (text.alts(), separator.map_or(Value::Nil, Value::str));
    let forms: Vec<_> = alts.iter().map(|alt| split_text(cx, &alt.value, &separator)).collect();
    let head = |(form, alt): (&Vec<Element>, &Alt)| {
        let first = form.first().filter(|it| it.is_sure() && !it.value.is_tainted())?;
        (is_start && (ends_token || form.len() > 1))
            .then(|| Alt::new(first.value.clone(), alt.when.clone()))
    };
    let heads: Option<Vec<Alt>> = forms.iter().zip(&alts).map(head).collect();
    let mut tokens = Vec::from_iter(heads.map(|heads| Element::sure(Value::either(heads))));
    let taken = tokens.len();
    for (form, alt) in forms.iter().zip(&alts) {
        let group = cx.heap_mut().new_group();
        tokens.extend(form.iter().skip(taken).map(|token| token.optional(group, &alt.when)));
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
