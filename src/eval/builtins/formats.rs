//! Format strings, and conversions between data and text.

use crate::eval::domain::{Args, Known, Link, Object, ObjectKind, Traits, Value};
use crate::eval::library::{Clears, Family};
use crate::eval::limits;
use crate::eval::machine::Machine;
use crate::eval::sinks::leaves_quotes;
use crate::facts::{Origin, Text};
use crate::source::{FileId, Span};

impl Machine<'_> {
    /// Python's `%`.
    pub fn percent_format(&mut self, format: &Value, values: &Value, span: Span) -> Value {
        let args = if let Value::Tuple(values) = values {
            Args::of(values.iter().cloned())
        } else {
            Args::of([values.clone()])
        };
        self.printf(format, &args, span)
    }

    /// Go's `Sprintf`, Node's `util.format` and Python's `%`.
    pub fn printf(&mut self, format: &Value, args: &Args, span: Span) -> Value {
        self.fill_in(format, args, span, |machine, mut rest, next, parts| {
            while let Some((before, after)) = rest.split_once('%') {
                parts.push(Value::str(before));
                let (key, after) = after
                    .strip_prefix('(')
                    .and_then(|inner| inner.split_once(')'))
                    .map_or((None, after), |(key, after)| (Some(key), after));
                let end =
                    after.find(|c: char| c.is_alphabetic() || c == '%').unwrap_or(after.len());
                if let Some(position) = after[..end]
                    .strip_prefix('[')
                    .and_then(|index| index.split(']').next()?.parse::<usize>().ok())
                {
                    *next = position.saturating_sub(1);
                }
                let Some(verb) = after[end..].chars().next() else {
                    return parts.push(Value::str(after));
                };
                rest = &after[end + verb.len_utf8()..];
                if verb == '%' {
                    parts.push(Value::str("%"));
                    continue;
                }
                let value = key.map_or_else(
                    || args.at(*next),
                    |key| machine.index(&args.at(0), &Value::str(key), span).unwrap_or_default(),
                );
                *next += 1;
                parts.push(match verb {
                    'd' | 'f' | 'x' | 't' | 'g' if value.is_tainted() => {
                        machine.number_from(&[value], span)
                    }
                    'q' | 'r' | 'j' => machine.serialized(&value, span),
                    _ => value,
                });
            }
            parts.push(Value::str(rest));
            // Go and Node print the arguments that no verb takes.
            if !machine.is(Family::Python) && format.as_str().is_some() {
                parts.extend(args.values().skip(*next).filter(|it| it.is_tainted()).cloned());
            }
        })
    }

    /// Python's `str.format`.
    pub fn brace_format(&mut self, format: &Value, args: &Args, span: Span) -> Value {
        self.fill_in(format, args, span, |machine, mut rest, next, parts| {
            while let Some((before, after)) = rest.split_once('{') {
                parts.push(Value::str(&before.replace("}}", "}")));
                let Some((field, after)) =
                    after.split_once('}').filter(|_| !after.starts_with('{'))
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
                    (_, None, Some(more)) => {
                        machine.index(more, &Value::str(name), span).unwrap_or_default()
                    }
                    (_, None, None) => Value::unknown(),
                };
                parts.push(if field.contains("!r") {
                    machine.serialized(&value, span)
                } else {
                    value
                });
            }
            parts.push(Value::str(&rest.replace("}}", "}")));
        })
    }

    /// Python's `string.Template`.
    pub fn dollar_format(&mut self, format: &Value, args: &Args, span: Span) -> Value {
        let mapping = args.more_named.clone().unwrap_or_else(|| args.at(0));
        self.fill_in(format, args, span, |machine, text, _, parts| {
            let mut pieces = text.split('$');
            parts.extend(pieces.next().map(Value::str));
            for piece in pieces {
                let is_after_name = |c: char| !c.is_alphanumeric() && c != '_';
                let braced = piece.strip_prefix('{').and_then(|inner| inner.split_once('}'));
                let (name, rest) = braced.unwrap_or_else(|| {
                    piece.split_at(piece.find(is_after_name).unwrap_or(piece.len()))
                });
                let value = args.keyword(name).cloned().unwrap_or_else(|| {
                    machine.index(&mapping, &Value::str(name), span).unwrap_or_default()
                });
                parts.extend([value, Value::str(rest)]);
            }
        })
    }

    fn fill_in(
        &mut self,
        format: &Value,
        args: &Args,
        span: Span,
        fill: impl Fn(&mut Self, &str, &mut usize, &mut Vec<Value>),
    ) -> Value {
        format.map(|format| {
            let (mut parts, mut next) = (Vec::new(), 0);
            for part in format.parts() {
                match part {
                    Value::Str(text) => fill(self, text, &mut next, &mut parts),
                    other => parts.push(other.clone()),
                }
            }
            if !format.parts().iter().any(Value::is_constant) {
                parts.extend(args.values().flat_map(|value| [value.clone(), Value::unknown()]));
            }
            self.build_text(parts, span)
        })
    }

    /// `JSON.stringify` and its kin: each input ends up in a well-formed literal.
    pub fn serialized(&mut self, value: &Value, span: Span) -> Value {
        if let Value::Str(text) = value
            && text.len() < 1 << 20
        {
            return Value::str(&serde_json::Value::from(&**text).to_string());
        }
        // Decoding it again gives back the structure, which Go uses to convert between types.
        if self.is(Family::Go) && matches!(value, Value::Input(_) | Value::Obj(_)) {
            let text = self.literal_text(value, span);
            let encoded = self.instance_of("unknown:Encoded()", Some(text), span);
            self.set(&encoded, &Value::str("%original"), value.clone(), span);
            return encoded;
        }
        self.literal_text(value, span)
    }

    fn literal_text(&mut self, value: &Value, span: Span) -> Value {
        let (inputs, origins) = self.heap.gather([value]);
        let mut escapable = Vec::new();
        self.visit_texts(value, &mut |text| {
            escapable.extend(
                text.occurrences()
                    .into_iter()
                    .filter(|place| leaves_quotes(place, &self.known(&place.input))),
            )
        });
        let literals = inputs.iter().map(|input| {
            let inner = escapable.iter().any(|place| place.input.node.id == input.node.id);
            let traits =
                if inner { Traits::LITERAL | Traits::LEAVES_INNER_QUOTES } else { Traits::LITERAL };
            Value::from(
                self.derive(input, Link::Rewritten, "json").knowing(&Known::with(traits, span)),
            )
        });
        let literals: Vec<Value> = literals.collect();
        match (&literals[..], value) {
            ([only], Value::Input(_)) => only.clone(),
            _ => Value::concat(std::iter::once(Value::from_origins(origins)).chain(literals)),
        }
    }

    /// Visits the composed strings in a value, and in the records and lists that it holds.
    pub fn visit_texts(&self, value: &Value, visit: &mut impl FnMut(&Value)) {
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
                            lib.state.and_then(|state| self.heap[state].fields.get("%original"));
                        pending.extend(
                            original
                                .into_iter()
                                .chain(lib.args.values())
                                .chain(&lib.content)
                                .map(|value| (value.clone(), depth + 1)),
                        );
                    }
                    Value::Obj(id)
                        if depth < limits::TEXT_DEPTH
                            && self.class_info(*id).is_none()
                            && !matches!(self.heap[*id].kind, ObjectKind::Module(_)) =>
                    {
                        let object = &self.heap[*id];
                        let inner = object
                            .fields
                            .values()
                            .chain(object.elements.iter().map(|element| &element.value));
                        pending.extend(inner.map(|value| (value.clone(), depth + 1)));
                    }
                    _ => {}
                }
            }
        }
    }

    /// `JSON.parse` and its kin.
    pub fn parsed(&mut self, text: &Value, span: Span) -> Value {
        text.map(|text| {
            let original = text
                .as_lib()
                .and_then(|lib| self.heap[lib.state?].fields.get("%original").cloned());
            match original.unwrap_or_else(|| text.content()) {
                Value::Str(json) => serde_json::from_str(&json)
                    .map_or_else(|_| Value::unknown(), |json| self.json_value(&json, span)),
                structure @ Value::Obj(_) => structure,
                Value::Input(input) if input.node.parent.is_none() || self.is(Family::Go) => {
                    Value::Input(input)
                }
                text if text.is_tainted() => Value::any_of(
                    text.inputs()
                        .iter()
                        .map(|input| {
                            self.cleared(&Value::Input(input.clone()), Clears::Nothing, span)
                        })
                        .collect::<Vec<_>>(),
                ),
                text => self
                    .registry
                    .wire_request
                    .clone()
                    .unwrap_or_else(|| Value::from_origins(text.origins())),
            }
        })
    }

    pub fn json_value(&mut self, json: &serde_json::Value, span: Span) -> Value {
        self.json_within(json, span, &mut { limits::JSON_VALUES })
    }

    fn json_within(&mut self, json: &serde_json::Value, span: Span, left: &mut usize) -> Value {
        use serde_json::Value as Json;
        *left = left.saturating_sub(1);
        match json {
            _ if *left == 0 => Value::unknown(),
            Json::Null => Value::Nil,
            Json::Bool(value) => Value::Bool(*value),
            Json::Number(number) => number.as_f64().map_or_else(Value::unknown, Value::Num),
            Json::String(text) => Value::str(text),
            Json::Array(items) => {
                let items: Vec<Value> =
                    items.iter().map(|item| self.json_within(item, span, left)).collect();
                self.list_of(items)
            }
            Json::Object(fields) => {
                let fields = fields
                    .iter()
                    .map(|(key, value)| (key.as_str().into(), self.json_within(value, span, left)))
                    .collect();
                Value::Obj(self.heap.add(Object { fields, span, ..Object::default() }))
            }
        }
    }

    /// The text of a file that ships with the server, when a path can only mean that file.
    pub fn bundled_file(&self, path: &Value, from: FileId) -> Option<Value> {
        let sketch = path.sketch();
        let tail = sketch.rsplit(Text::HOLE).next()?.trim_start_matches(['.', '/']);
        if path.is_tainted()
            || !tail.contains('.')
            || path.origins().iter().any(|origin| !matches!(origin, Origin::File(_)))
        {
            return None;
        }
        let sources = self.program.sources;
        let folders = std::iter::successors(Some(sources[from].path.as_str()), |path| {
            (!path.is_empty()).then(|| path.rsplit_once('/').map_or("", |(folder, _)| folder))
        });
        let file = folders
            .skip(1)
            .find_map(|folder| sources.find(format!("{folder}/{tail}").trim_start_matches('/')))?;
        (sources[file].language.is_none() && sources[file].text.len() < 1 << 20)
            .then(|| Value::str(&sources[file].text))
    }

    /// Removes the indentation that all lines after the first share.
    pub fn dedented(text: &str) -> String {
        let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
        let shared = text
            .lines()
            .skip(1)
            .filter(|line| !line.trim().is_empty())
            .map(indent)
            .min()
            .unwrap_or(0);
        let lines: Vec<&str> =
            text.split('\n').map(|line| &line[shared.min(indent(line))..]).collect();
        lines.join("\n").trim_matches([' ', '\t', '\n']).to_owned()
    }
}
