//! The form with which a hand-written OAuth proxy asks for consent, and what protects it.

use super::{oauth, project_says, request};
use crate::eval::domain::Value;
use crate::eval::natives::Call;
use crate::eval::rooms::Cx;
use crate::facts::Origin;
use crate::facts::exposure::ConsentForm;
use crate::models::{HttpModel, Role};

pub fn watch_page(cx: &mut Cx, model: Option<&HttpModel>, call: &Call) {
    let answers = model.is_some_and(|it| matches!(it.role, Role::Respond | Role::End));
    if !oauth::is_in_route(cx, &["/authorize", "/consent"])
        || !answers && !request::is_given_request(cx, call.args)
    {
        return;
    }
    let mut texts = call.args.values().map(|it| Value::content(it).sketch().to_lowercase());
    let Some(page) = texts.find(|it| it.contains("<form")) else { return };
    let may_resist_forgery = page.contains("password")
        || cx.heap().gather(call.args.values()).1.contains(&Origin::Random);
    let form = ConsentForm { span: call.span, may_resist_forgery, may_forbid_framing: false };
    request::probe(cx).outcome.oauth.consent_form.get_or_insert(form);
}

/// Headers are set in many ways, so a defence that is named anywhere counts.
pub fn with_defences(cx: &Cx, form: &ConsentForm) -> ConsentForm {
    let says = |words: &[&str]| project_says(cx, form.span, words);
    ConsentForm {
        span: form.span,
        may_resist_forgery: form.may_resist_forgery
            || says(&["csrf", "xsrf", "csurf", "sec-fetch-site", "crossoriginprotection"]),
        may_forbid_framing: cx.host.web.forbids_framing
            || says(&["frame-options", "frame-ancestors", "framedeny"]),
    }
}
