//! Definitions that are built from a list of options, as in `NewTool(name, WithString(…))`.

use crate::eval::domain::{Args, Element, Lib, Value};
use crate::eval::interp::Eval;
use crate::eval::natives::Call;
use crate::eval::rooms::Cx;
use crate::models::Term;

/// What a constructor makes from a name and options, as a plain definition.
pub fn built_definition(cx: &mut Cx, call: &Call) -> Eval {
    let (constructor, span) = (Term::of(cx.name_of(call.callee)), call.span);
    let (properties, required, annotations) = (cx.record([]), cx.list_of([]), cx.record([]));
    let schema = cx.record([
        ("Type", Value::str("object")),
        ("Properties", properties.clone()),
        ("Required", required.clone()),
    ]);
    let mut fields = vec![("InputSchema", schema), ("Annotations", annotations.clone())];
    let [first, second, third] = [0, 1, 2].map(|at| call.args.at(at));
    fields.extend(match constructor {
        Some(Term::Resource) => vec![("URI", first), ("Name", second)],
        Some(Term::ToolWithSchema) => {
            vec![("Name", first), ("Description", second), ("InputSchema", third)]
        }
        // Its schema is that of a struct, of which an example is given.
        Some(Term::Tool) if let class @ Value::Obj(_) = cx.class_of(&third) => {
            vec![("Name", first), ("Description", second), ("InputSchema", class)]
        }
        Some(Term::Tool) if matches!(second, Value::Str(_) | Value::Text(_)) => {
            vec![("Name", first), ("Description", second)]
        }
        _ => vec![("Name", first)],
    });
    let definition = cx.record(fields);
    cx.place_at(&definition, span);
    for option in call.args.values().flat_map(Value::alternatives) {
        let Value::Lib(option) = option else {
            if option.is_callable() {
                cx.perhaps(|cx| cx.call(option, Args::of([definition.clone()]), span));
            }
            continue;
        };
        let term = Term::of(cx.name_of(option));
        let name = cx.name_of(option).trim_start_matches("With").to_owned();
        let (owner, key, value) = match term {
            Some(Term::Property | Term::RequiredProperty) => {
                if term == Some(Term::RequiredProperty) {
                    require(cx, option, &required);
                }
                let kind = name.trim_start_matches("Required");
                (&properties, option.args.at(0), built_property(cx, kind, option, &required))
            }
            Some(Term::Annotations) => (&definition, Value::str("Annotations"), option.args.at(0)),
            Some(Term::InputSchema) => {
                let schema = option.chain().find_map(|lib| lib.args.get(0));
                (&definition, Value::str("InputSchema"), schema.cloned().unwrap_or_default())
            }
            _ if name.ends_with("Description") => {
                (&definition, Value::str("Description"), option.args.at(0))
            }
            _ => (&annotations, Value::str(name.trim_end_matches("Annotation")), option.args.at(0)),
        };
        cx.set(owner, &key, value, span);
    }
    Ok(definition)
}

fn built_property(cx: &mut Cx, kind: &str, option: &Lib, required: &Value) -> Value {
    let kind =
        if matches!(kind, "Argument" | "Any") { "string".into() } else { kind.to_lowercase() };
    let property = cx.record([("type", Value::str(&kind))]);
    cx.place_at(&property, option.span);
    if let text @ (Value::Str(_) | Value::Text(_)) = option.args.at(1) {
        cx.set(&property, &Value::str("description"), text, option.span);
    }
    for setting in option.args.values().filter_map(Value::as_lib) {
        let name = cx.name_of(setting).to_owned();
        let (key, value) = match Term::of(&name) {
            Some(Term::Required) => {
                require(cx, option, required);
                continue;
            }
            Some(Term::Choices) => ("enum".to_owned(), cx.list(setting.args.positional.clone())),
            _ if name.starts_with("Default") => ("default".into(), setting.args.at(0)),
            _ => (name.trim_start_matches("Argument").into(), setting.args.at(0)),
        };
        cx.set(&property, &Value::str(&key), value, setting.span);
    }
    property
}

fn require(cx: &mut Cx, property: &Lib, required: &Value) {
    if let Some(id) = required.as_obj() {
        cx.heap_mut().push(id, Element::sure(property.args.at(0)));
    }
}
