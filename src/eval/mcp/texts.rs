//! Turns values into the text that the model would read.

use crate::eval::domain::{Alt, Value};
use crate::eval::interp::sorted;
use crate::eval::rooms::Cx;
use crate::eval::{limits, natives};
use crate::facts::{Origin, Text};
use crate::source::{FileId, Span};

/// `None` when there is no value. `span` is used when the place of the text itself is lost.
pub fn text(cx: &Cx, value: &Value, span: Span) -> Option<Text> {
    let value = value.non_nil().content();
    if value.alternatives().all(|it| matches!(it, Value::Nil | Value::Obj(_) | Value::Func(_))) {
        return None;
    }
    let mut origins = value.origins();
    let mut spellings = value.spellings();
    let choices = spellings.iter().flat_map(|(_, when)| when.choices());
    origins.extend(choices.filter_map(|choice| choice.origin().cloned()));
    origins.extend(value.inputs().iter().map(|input| input.node.origin.clone()));
    let chosen = value.sketch();
    spellings.retain(|(it, _)| *it != chosen && it.chars().any(|c| c != Text::HOLE));
    let span = span_of(cx, value.by_default()).unwrap_or(span);
    let variant = |(spelling, _): (String, _)| {
        let own = value.alternatives().find(|value| value.as_str() == Some(&spelling));
        let own = own.and_then(|value| span_of(cx, value));
        Text { value: spelling, span: own.unwrap_or(span), ..Text::default() }
    };
    if spellings.len() > limits::VARIANTS {
        // One last variant has all the wording that the others lack.
        spellings.truncate(limits::VARIANTS);
        let mut rest = Vec::new();
        value.visit_leaves(&mut |leaf| {
            let is_new = |text: &&str| {
                !chosen.contains(text) && !spellings.iter().any(|it| it.0.contains(text))
            };
            rest.extend(leaf.as_str().filter(is_new).map(str::to_owned));
        });
        spellings.extend((!rest.is_empty()).then(|| (rest.join("\n"), Default::default())));
    }
    let variants = spellings.into_iter().map(variant).collect();
    Some(Text { variants, value: chosen, span, origins: sorted(origins) })
}

/// What reading `path` gives, when it can name a file that ships with the server.
pub fn shipped_text(cx: &Cx, path: &Value, from: FileId) -> Option<Value> {
    if path.is_tainted() {
        return None;
    }
    let choices = path.content().non_nil();
    let as_shipped = |path: &Value| {
        let parts = path.parts().iter().map(|part| part.by_default().clone());
        natives::bundled_file(cx, &Value::concat(parts), from)
    };
    let whole = natives::bundled_file(cx, path, from);
    if whole.is_some() && choices.alternatives().count() == 1 {
        return whole;
    }
    let shipped = choices.alts().into_iter();
    let mut texts: Vec<Alt> =
        shipped.filter_map(|it| Some(Alt::new(as_shipped(&it.value)?, it.when))).collect();
    if texts.is_empty() {
        return whole;
    }
    // Another choice of path, or another setting, reads a file that is not known.
    texts.push(Value::from_origins(vec![Origin::File(path.sketch())]).into());
    Some(Value::either(texts))
}

fn span_of(cx: &Cx, value: &Value) -> Option<Span> {
    value.parts().iter().find_map(|part| match part {
        Value::Str(text) => cx.literal_span(text),
        _ => None,
    })
}

/// The wording inside a result or an error.
pub fn texts_in(cx: &Cx, value: &Value, span: Span) -> Vec<Text> {
    let mut texts: Vec<Text> = Vec::new();
    natives::visit_texts(cx, value, &mut |text| {
        let sketch = text.sketch();
        if sketch.len() >= 16 && !texts.iter().any(|seen| seen.value == sketch) {
            texts.extend(self::text(cx, text, span));
        }
    });
    texts
}
