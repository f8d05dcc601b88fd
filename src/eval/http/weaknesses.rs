//! Options that weaken a connection or a check.

use std::rc::Rc;

use super::model::{Flaw, HttpModel, Role};
use super::opt_in::OptIn;
use crate::eval::builtins::Call;
use crate::eval::domain::{Args, Lib, ObjId, Value};
use crate::eval::library::{Family, Selector};
use crate::eval::machine::Machine;
use crate::exposure::{Weakness, WeaknessKind};
use crate::secrets::is_credential_name;
use crate::source::Span;

fn is_surely_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    ["pass", "secret", "api", "access", "private", "auth"].iter().any(|word| name.contains(word))
}

impl Machine<'_> {
    pub(super) fn note_weaknesses(&mut self, model: &HttpModel, call: &Call) {
        for flaw in model.flaws.iter().filter(|_| model.role != Role::Decode) {
            if !self.has_flaw(flaw, call) {
                continue;
            }
            let link = match self.opt_in(call.span) {
                OptIn::Yes => continue,
                OptIn::Perhaps => {
                    Some("it depends on a flag, and who sets that was not worked out")
                }
                OptIn::No => None,
            };
            self.add_weakness(Weakness::new(flaw.kind, call.span, link));
        }
        let mode = self.select(model.at.as_ref().filter(|_| model.role == Role::FileMode), call);
        if mode.and_then(|it| it.as_index()).is_some_and(|it| it & 0o077 == 0) {
            self.web.private_writes.insert(call.span);
        }
        if let Some(form) =
            self.select(model.at.as_ref().filter(|_| model.role == Role::Elicit), call)
        {
            let mut fields = self.schema_of(&form).fields.into_iter().flatten();
            // A bare `key` or `token` is as often the name of a record or a currency.
            if fields.any(|it| {
                is_credential_name(&it.param.name)
                    && !it.is_pinned
                    && is_surely_secret(&it.param.name)
            }) {
                self.add_weakness(Weakness::new(WeaknessKind::ElicitedCredential, call.span, None));
            }
        }
    }

    /// A field of a library's Go struct can be set after its literal.
    pub fn note_option_store(&mut self, id: ObjId, key: &Value, value: &Value, span: Span) {
        if self.is(Family::Go)
            && let (Some(Value::Lib(library)), Some(name)) = (&self.heap[id].fallback, key.as_str())
        {
            let api = self.apis.member(library.api, &format!("{name}="));
            let setter = Lib { receiver: Some(library.clone()), ..Lib::named(api, span) };
            if let Some(model) = self.http_model(&setter) {
                let args = Args::of([key.clone(), value.clone()]);
                self.note_weaknesses(model, &Call { callee: &Rc::new(setter), args: &args, span });
            }
        }
    }

    pub(super) fn add_weakness(&mut self, weakness: Weakness) {
        let found = (self.modules.main, weakness);
        let all = &mut self.web.weaknesses;
        all.extend((!all.contains(&found)).then_some(found));
    }

    pub(super) fn has_flaw(&mut self, flaw: &Flaw, call: &Call) -> bool {
        (flaw.at.as_ref()).is_none_or(|at| self.option_is(at, &flaw.is, call))
            && self.option(flaw.without.as_ref(), call).is_none()
    }

    pub(super) fn option_is(&mut self, at: &Selector, wanted: &[String], call: &Call) -> bool {
        let value = self.option(Some(at), call).unwrap_or_default();
        let is_it = |value: &Value| {
            let name = value.as_lib().map(|lib| self.apis.name(lib.api).to_owned());
            wanted.contains(&name.unwrap_or_else(|| value.sketch()))
        };
        self.usual(&value).iter().all(|value| match value {
            Value::Obj(id) => self.heap[*id].elements.iter().any(|it| is_it(&it.value)),
            other => is_it(other),
        })
    }
}
