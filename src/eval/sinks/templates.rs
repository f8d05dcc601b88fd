//! Input in a template that can call only the functions and the methods that it is given.

use super::{Sink, flows};
use crate::eval::domain::Value;
use crate::eval::judge::Judgement;
use crate::eval::limits;
use crate::eval::natives::{Call, contents, select};
use crate::eval::rooms::Cx;
use crate::facts::{Dialect, Hazard, Origin};
use crate::models::SinkModel;

#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Nothing,
    Functions,
    Sinks,
}

/// Returns whether the template has input in it and anything to call.
pub fn judge_template(
    cx: &mut Cx,
    text: &Value,
    model: &SinkModel,
    call: &Call,
    sink: &Sink,
) -> bool {
    if !text.is_tainted() && !text.origins().iter().any(|it| matches!(it, Origin::File(_))) {
        return false;
    }
    cx.touch_all(text);
    let reach = match &model.rest {
        Some(data) => {
            let data = select(cx, data, call);
            reach_of(cx, data.into_iter().collect(), false)
        }
        None => {
            let configured = call.callee.chain().filter_map(|lib| lib.state.map(Value::Obj));
            reach_of(cx, configured.collect(), true)
        }
    };
    if reach == Reach::Nothing {
        return false;
    }
    let doubt = "what the functions and methods that the template can call do was not worked out";
    flows::judge_places(cx, text, Hazard::Code, sink, |place, _| {
        Some(Judgement {
            dialect: Some(Dialect::Template),
            whole: place.is_last && place.before.is_empty(),
            doubt: (reach == Reach::Functions).then(|| doubt.into()),
            ..Judgement::default()
        })
    });
    flows::judge_chosen_content(cx, text, Hazard::Code, sink);
    text.is_tainted()
}

/// A library's value is taken for a function only among `are_functions`, since data holds many.
fn reach_of(cx: &Cx, mut pending: Vec<Value>, are_functions: bool) -> Reach {
    let (mut reach, mut next) = (Reach::Nothing, 0);
    while let Some(value) = pending.get(next).cloned().filter(|_| next < limits::TEMPLATE_VALUES) {
        next += 1;
        match &value {
            Value::Union(_) => pending.extend(value.alternatives().cloned()),
            Value::Obj(id) => {
                let object = &cx.heap()[*id];
                let methods = object.class.into_iter().flat_map(|id| &cx.heap()[id].fields);
                let exported = methods.filter(|(name, _)| name.starts_with(char::is_uppercase));
                pending.extend(exported.map(|(_, method)| method.clone()));
                pending.extend(contents(object).cloned());
            }
            Value::Lib(lib) if are_functions => {
                let models = cx.models_of(lib);
                if models.iter().any(|model| model.sink.is_some() && !model.is_harmless()) {
                    return Reach::Sinks;
                }
                reach = Reach::Functions;
            }
            Value::Func(_) => reach = Reach::Functions,
            Value::Unknown(_) if are_functions => reach = Reach::Functions,
            _ => {}
        }
    }
    reach
}
