//! What the library functions that escape, quote or decode do to the input in a value.

use super::formats;
use crate::eval::domain::{Chars, Known, Link, Traits, Value};
use crate::eval::rooms::Cx;
use crate::facts::Origin;
use crate::models::Clears;
use crate::source::Span;

pub fn cleared(cx: &mut Cx, value: &Value, clears: Clears, span: Span) -> Value {
    cleared_but(cx, value, clears, "", span)
}

/// The characters in `kept` are not removed or encoded.
pub fn cleared_but(cx: &mut Cx, value: &Value, clears: Clears, kept: &str, span: Span) -> Value {
    let only = |allowed: &str| {
        Chars::matching(|c| !c.is_ascii_alphanumeric() && !allowed.contains(c) && !kept.contains(c))
    };
    let (link, known) = match clears {
        Clears::Everything => return cx.number_from(std::slice::from_ref(value), span),
        Clears::Shell => (Link::Rewritten, Known::with(Traits::SHELL_QUOTED, span)),
        Clears::Sql => (Link::Rewritten, Known::with(Traits::SQL_QUOTED, span)),
        Clears::Regex => (Link::Rewritten, Known::with(Traits::REGEX_ESCAPED, span)),
        Clears::UrlComponent => (Link::Rewritten, Known::without(only("-_.!~*'()%"), span)),
        Clears::Symbols => (Link::Rewritten, Known::without(only("_=+"), span)),
        Clears::Markup => (Link::Rewritten, Known::without(Chars::of("<>\"'"), span)),
        Clears::Folders => (Link::Slice, Known::without(Chars::of("/\\"), span)),
        Clears::Path => (Link::Rewritten, Known::with(Traits::CONFINED, span)),
        Clears::Host => (Link::Rewritten, Known::with(Traits::HOST_FIXED, span)),
        Clears::Literal => return formats::serialized(cx, value, span),
        Clears::Nothing => (Link::Decoded, Known::default()),
    };
    let value = &if clears == Clears::Nothing { value.clone() } else { value.without_losses() };
    match value {
        Value::Str(text) if clears == Clears::Folders => {
            Value::str(text.rsplit('/').next().unwrap_or_default())
        }
        // The text is one word now, so its own quotes mean nothing to this shell.
        Value::Text(_) if clears == Clears::Shell && value.is_tainted() => {
            let escaped = Known::with(Traits::SHELL_SINGLE_ESCAPED, span);
            let inner = cx.derive_all(value, link, "word", &escaped);
            let parts = inner.parts().iter().map(|part| match part {
                Value::Str(text) => Value::str(&text.replace('\'', "'\\''")),
                other => other.clone(),
            });
            Value::concat([Value::str("'"), Value::concat(parts), Value::str("'")])
        }
        Value::Obj(_) if clears == Clears::Symbols && is_noise(cx, value) => {
            super::values::random_token()
        }
        Value::Obj(_) => {
            let mut elements = cx.elements(value);
            for element in &mut elements {
                element.value = match &element.value {
                    text @ Value::Text(_) if clears == Clears::Shell => {
                        cleared(cx, text, clears, span)
                    }
                    other => cx.derive_all(other, link, &format!("{clears:?}"), &known),
                };
            }
            cx.list(elements)
        }
        _ => cx.derive_all(&value.content(), link, &format!("{clears:?}{kept}"), &known),
    }
}

/// A buffer that a generator filled.
fn is_noise(cx: &Cx, buffer: &Value) -> bool {
    let (inputs, origins) = cx.heap().gather([buffer]);
    inputs.is_empty() && origins == [Origin::Random]
}
