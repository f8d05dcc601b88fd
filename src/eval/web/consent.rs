//! The form with which a hand-written OAuth proxy asks for consent, and what protects it.

use super::{oauth, project_says, request};

use crate::eval::natives::Call;
use crate::eval::rooms::Cx;
use crate::facts::exposure::ConsentForm;
use crate::facts::{Origin, Text};
use crate::models::{Model, Role};
use crate::source::Span;

const FORGERY: [&str; 5] = ["csrf", "xsrf", "csurf", "sec-fetch-site", "crossoriginprotection"];
/// A field that the page does not show may come from another template.
const INCLUDES: [&str; 4] = ["include", "{{>", "{{template", "{{ template"];

pub fn watch_page(cx: &mut Cx, models: &[&Model], call: &Call) {
    if !oauth::is_in_route(cx, &["/authorize", "/consent"]) {
        return;
    }
    let has = |role| models.iter().any(|it| super::role_of(it) == Some(role));
    let page = if has(Role::Render) {
        template_of(cx, call)
    } else if has(Role::Respond) || has(Role::End) || request::is_given_request(cx, call.args) {
        call.args.values().find_map(|it| with_form(&it.content().sketch()))
    } else {
        None
    };
    let Some(page) = page else { return };
    let says = |words: &[&str]| words.iter().any(|it| page.contains(it));
    let may_resist_forgery = says(&["password"])
        || says(&FORGERY)
        || has(Role::Render) && says(&INCLUDES)
        || cx.heap().gather(call.args.values()).1.contains(&Origin::Random);
    let form = ConsentForm { span: call.span, may_resist_forgery, may_forbid_framing: false };
    request::probe(cx).outcome.oauth.consent_form.get_or_insert(form);
}

/// In lower case. Pug writes a tag as a word at the start of a line.
fn with_form(page: &str) -> Option<String> {
    let page = page.to_lowercase();
    let is_tag = |line: &str| line.trim_start().starts_with("form(");
    (page.contains("<form") || page.lines().any(is_tag)).then_some(page)
}

fn template_of(cx: &Cx, call: &Call) -> Option<String> {
    let earlier = call.callee.chain().flat_map(|it| it.args.values());
    let texts = call.args.values().chain(earlier).map(|it| it.content().by_default().sketch());
    texts
        .into_iter()
        .find_map(|it| with_form(&it).or_else(|| with_form(file_named(cx, &it, call.span)?)))
}

/// Engines look in folders that are set elsewhere, and may add the extension.
fn file_named<'p>(cx: &Cx<'p>, name: &str, near: Span) -> Option<&'p str> {
    let name = name.rsplit(Text::HOLE).next()?.trim_start_matches(['.', '/']);
    let program = cx.program();
    let project = program.project_of(near.file);
    let is_named =
        |path: &str| path.strip_suffix(name).is_some_and(|it| it.is_empty() || it.ends_with('/'));
    let named = program.sources.paths().filter(|(_, path)| {
        let stem = path.rsplit_once('.').map(|(stem, _)| stem);
        path.starts_with(project) && (is_named(path) || stem.is_some_and(is_named))
    });
    let mut files = named.map(|(id, _)| &program.sources[id]).filter(|it| it.language.is_none());
    files.find(|_| !name.is_empty()).map(|file| &*file.text)
}

/// Headers are set in many ways, so a defence that is named anywhere counts.
pub fn with_defences(cx: &Cx, form: &ConsentForm) -> ConsentForm {
    let says = |words: &[&str]| project_says(cx, form.span, words);
    ConsentForm {
        span: form.span,
        may_resist_forgery: form.may_resist_forgery || says(&FORGERY),
        may_forbid_framing: cx.host.web.forbids_framing
            || says(&["frame-options", "frame-ancestors", "framedeny"]),
    }
}
