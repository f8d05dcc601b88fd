//! Options that weaken a connection or a check.

use std::rc::Rc;

use super::opt_in::OptIn;
use super::{defaults, opt_in};
use crate::eval::domain::{Args, Lib, ObjId, Value};
use crate::eval::mcp;
use crate::eval::natives::{Call, select};
use crate::eval::rooms::Cx;
use crate::facts::exposure::{Weakness, WeaknessKind};
use crate::models::{Flaw, HttpModel, Role, Selector};
use crate::secrets::is_credential_name;
use crate::source::Span;

fn is_surely_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    ["pass", "secret", "api", "access", "private", "auth"].iter().any(|word| name.contains(word))
}

pub fn note_weaknesses(cx: &mut Cx, model: &HttpModel, call: &Call) {
    for flaw in model.flaws.iter().filter(|_| model.role != Role::Decode) {
        if !has_flaw(cx, flaw, call) {
            continue;
        }
        let link = match opt_in::opt_in(cx, call.span) {
            OptIn::Yes => continue,
            OptIn::Perhaps => Some("it depends on a flag, and who sets that was not worked out"),
            OptIn::No => None,
        };
        add_weakness(cx, Weakness::new(flaw.kind, call.span, link));
    }
    let mode = select(cx, model.at.as_ref().filter(|_| model.role == Role::FileMode), call);
    if mode.and_then(|it| it.as_index()).is_some_and(|it| it & 0o077 == 0) {
        cx.host.web.private_writes.insert(call.span);
    }
    if let Some(form) = select(cx, model.at.as_ref().filter(|_| model.role == Role::Elicit), call) {
        let mut fields = mcp::schema_of(cx, &form).fields.into_iter().flatten();
        // A bare `key` or `token` is as often the name of a record or a currency.
        if fields.any(|it| {
            is_credential_name(&it.param.name) && !it.is_pinned && is_surely_secret(&it.param.name)
        }) {
            add_weakness(cx, Weakness::new(WeaknessKind::ElicitedCredential, call.span, None));
        }
    }
}

/// A field of a library's struct can be set after its literal.
pub fn note_option_store(cx: &mut Cx, id: ObjId, key: &Value, value: &Value, span: Span) {
    if cx.lang().functional_options
        && let (Some(Value::Lib(library)), Some(name)) =
            (cx.heap()[id].fallback.clone(), key.as_str())
    {
        let api = cx.apis_mut().member(library.api, &format!("{name}="));
        let setter = Lib { receiver: Some(library.clone()), ..Lib::named(api, span) };
        if let Some(model) = super::http_model(cx, &setter) {
            let args = Args::of([key.clone(), value.clone()]);
            note_weaknesses(cx, model, &Call { callee: &Rc::new(setter), args: &args, span });
        }
    }
}

pub fn add_weakness(cx: &mut Cx, weakness: Weakness) {
    let found = (cx.main_file(), weakness);
    let all = &mut cx.host.web.weaknesses;
    all.extend((!all.contains(&found)).then_some(found));
}

pub fn has_flaw(cx: &mut Cx, flaw: &Flaw, call: &Call) -> bool {
    (flaw.at.as_ref()).is_none_or(|at| option_is(cx, at, &flaw.is, call))
        && defaults::option(cx, &flaw.without, call).is_none()
}

pub fn option_is(cx: &mut Cx, at: &Selector, wanted: &[String], call: &Call) -> bool {
    let value = defaults::option(cx, Some(at), call).unwrap_or_default();
    let is_it = |value: &Value| {
        let name = value.as_lib().map(|lib| cx.name_of(lib).to_owned());
        wanted.contains(&name.unwrap_or_else(|| value.sketch()))
    };
    defaults::usual(cx, &value).iter().all(|value| match value {
        Value::Obj(id) => cx.heap()[*id].elements.iter().any(|it| is_it(&it.value)),
        other => is_it(other),
    })
}
