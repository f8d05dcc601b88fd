//! Tells text that was decoded from text that is written in the source.

use super::values;
use crate::eval::domain::{Args, Value, work};
use crate::eval::limits;
use crate::eval::rooms::Cx;
use crate::facts::Origin;
use crate::facts::conduct::Source;
use crate::source::FileId;

/// Shorter texts are keys and names, which plain code holds by chance.
const SHORTEST: usize = 8;
const COMPARED: usize = 64;
/// A search of so many bytes is a unit of work.
const BYTES_PER_UNIT: usize = 256;

/// What a decoder gave. It is hidden only if the target brought it.
pub fn decoded(cx: &mut Cx, result: &Value, args: &Args) -> Value {
    cx.host.watch.decodings += 1;
    if let Value::Str(text) = result.content() {
        remember(cx, &text);
        return result.clone();
    }
    let mut origins = values::origins_in(cx, args.values());
    if origins.iter().all(|it| matches!(it, Origin::File(_) | Origin::Watched(Source::Encoded))) {
        origins.push(Origin::Watched(Source::Encoded));
    }
    values::adding(result, &origins)
}

/// What a call made of numbers, or of text in a named encoding. `None` if it only converts text.
pub fn characters(cx: &mut Cx, result: &Value, args: &Args, takes_text: bool) -> Option<Value> {
    let first = args.at(0);
    if !first.alternatives().any(|it| cx.is_list(it)) {
        let is_encoded = matches!(args.at(1).as_str(), Some("base64" | "base64url" | "hex"));
        return (is_encoded || !takes_text).then(|| decoded(cx, result, args));
    }
    let codes = cx.elements(&first).into_iter();
    let text: Option<String> = codes
        .map(|it| char::from_u32(it.value.as_index().filter(|_| it.is_sure())?.try_into().ok()?))
        .collect();
    Some(decoded(cx, &text.map_or_else(Value::unknown, |it| Value::str(&it)), args))
}

fn remember(cx: &mut Cx, text: &str) {
    let decoded = &mut cx.host.watch.decoded;
    if decoded.len() < limits::SCRIPT_BYTES {
        decoded.push_str(&text[..text.floor_char_boundary(COMPARED * 4)]);
    }
}

/// Whether a decoder gave the start of a script, or the file that runs it has that backwards.
pub fn is_decoded(cx: &Cx, script: &str, file: FileId) -> bool {
    let start = &script[..script.floor_char_boundary(COMPARED)];
    let is_reversed = || {
        let source = &cx.program().sources[file].text;
        work::add(source.len() / BYTES_PER_UNIT);
        !start.contains(super::journal::is_hole)
            && !source.contains(start)
            && source.contains(&start.chars().rev().collect::<String>())
    };
    start.len() >= SHORTEST && (cx.host.watch.decoded.contains(start) || is_reversed())
}
