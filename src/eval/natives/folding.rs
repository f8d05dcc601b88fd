//! String methods on constants, whose results are constants too.

use crate::eval::domain::{Args, Value};
use crate::lang::Semantics;

pub fn fold(text: &str, name: &str, args: &Args, lang: &'static Semantics) -> Option<Value> {
    let first = args.at(0);
    let other = first.as_str();
    let in_set = |c: char| other.map_or(c.is_whitespace(), |set| set.contains(c));
    let letters = || text.chars().filter(|c| c.is_alphabetic());
    let cased =
        |test: fn(char) -> bool| Value::Bool(letters().next().is_some() && letters().all(test));
    let capitalised = |word: &str| -> String {
        let rest = word.chars().skip(1).flat_map(char::to_lowercase);
        word.chars().take(1).flat_map(char::to_uppercase).chain(rest).collect()
    };
    let count = || usize::try_from(first.as_index()?).ok();
    Some(match name {
        "toLowerCase" | "toLocaleLowerCase" | "lower" | "casefold" => {
            Value::str(&text.to_lowercase())
        }
        "toUpperCase" | "upper" => Value::str(&text.to_uppercase()),
        "capitalize" => Value::str(&capitalised(text)),
        "title" => {
            let words = text.split_inclusive(|c: char| !c.is_alphabetic());
            Value::str(&words.map(capitalised).collect::<String>())
        }
        "isupper" => cased(char::is_uppercase),
        "islower" => cased(char::is_lowercase),
        "isalnum" if !text.is_empty() && lang.special_methods => {
            Value::Bool(text.chars().all(char::is_alphanumeric))
        }
        "isalpha" if !text.is_empty() => Value::Bool(text.chars().all(char::is_alphabetic)),
        "isdigit" if !text.is_empty() && text.is_ascii() => {
            Value::Bool(text.bytes().all(|it| it.is_ascii_digit()))
        }
        "trim" | "strip" => Value::str(text.trim_matches(in_set)),
        "trimStart" | "lstrip" => Value::str(text.trim_start_matches(in_set)),
        "trimEnd" | "rstrip" => Value::str(text.trim_end_matches(in_set)),
        "removeprefix" => Value::str(text.strip_prefix(other?).unwrap_or(text)),
        "removesuffix" => Value::str(text.strip_suffix(other?).unwrap_or(text)),
        "repeat" if count()?.saturating_mul(text.len()) < 1 << 16 => {
            Value::str(&text.repeat(count()?))
        }
        // Text can be kept as the characters that its bytes spell in another encoding.
        "encode" => Value::str(&crate::encodings::as_utf16(text, other?)?),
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
        "charAt" if lang.own_methods.contains(&name) => {
            Value::str(&text.chars().skip(count()?).take(1).collect::<String>())
        }
        _ => return None,
    })
}
