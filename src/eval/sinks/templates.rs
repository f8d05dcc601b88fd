//! Input in a template that can call only the functions and the methods that it is given.

use super::Sink;
use super::flows::Judgement;
use crate::eval::builtins::Call;
use crate::eval::domain::Value;
use crate::eval::library::Model;
use crate::eval::limits;
use crate::eval::machine::Machine;
use crate::facts::{Hazard, Origin};

#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Nothing,
    Functions,
    Sinks,
}

impl Machine<'_> {
    /// Returns whether the template has input in it and anything to call.
    pub(super) fn judge_template(
        &mut self,
        text: &Value,
        model: &Model,
        call: &Call,
        sink: &Sink,
    ) -> bool {
        if !text.is_tainted() && !text.origins().iter().any(|it| matches!(it, Origin::File(_))) {
            return false;
        }
        self.touch_all(text);
        let reach = match &model.rest {
            Some(data) => {
                let data = self.select(Some(data), call);
                self.reach_of(data.into_iter().collect(), false)
            }
            None => {
                let configured = call.callee.chain().filter_map(|lib| lib.state.map(Value::Obj));
                self.reach_of(configured.collect(), true)
            }
        };
        if reach == Reach::Nothing {
            return false;
        }
        let doubt =
            "what the functions and methods that the template can call do was not worked out";
        self.judge(text, Hazard::Code, sink, |_, place, _| {
            Some(Judgement {
                dialect: Some("a template".into()),
                whole: place.is_last && place.before.is_empty(),
                doubt: (reach == Reach::Functions).then(|| doubt.into()),
                ..Judgement::default()
            })
        });
        self.judge_chosen_content(text, Hazard::Code, sink);
        text.is_tainted()
    }

    /// A library's value is taken for a function only among `are_functions`, since data holds many.
    fn reach_of(&self, mut pending: Vec<Value>, are_functions: bool) -> Reach {
        let (mut reach, mut next) = (Reach::Nothing, 0);
        while let Some(value) =
            pending.get(next).cloned().filter(|_| next < limits::TEMPLATE_VALUES)
        {
            next += 1;
            match &value {
                Value::Union(_) => pending.extend(value.alternatives().cloned()),
                Value::Obj(id) => {
                    let object = &self.heap[*id];
                    let methods = object.class.into_iter().flat_map(|id| &self.heap[id].fields);
                    let exported = methods.filter(|(name, _)| name.starts_with(char::is_uppercase));
                    pending.extend(exported.map(|(_, method)| method.clone()));
                    pending.extend(object.fields.values().cloned());
                    pending.extend(object.elements.iter().map(|it| it.value.clone()));
                }
                Value::Lib(lib) if are_functions => {
                    let models = self.apis.models(lib.api);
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
}
