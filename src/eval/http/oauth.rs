//! What the routes of a hand-written OAuth proxy do, as seen in their redirects and cookies.

use super::request::Outcome;
use crate::eval::builtins::Call;
use crate::eval::domain::{Traits, Value};
use crate::eval::library::Family;
use crate::eval::machine::Machine;
use crate::exposure::{Weakness, WeaknessKind};
use crate::facts::{Origin, Text};
use crate::source::Span;

const REDIRECT_URI: &str = "redirect_uri";

#[derive(Default)]
pub(super) struct Sightings {
    /// Consent can be remembered in one.
    pub reads_cookie: bool,
    found: Vec<(WeaknessKind, Span)>,
}

impl Machine<'_> {
    fn is_in_route(&mut self, words: &[&str]) -> bool {
        let route = self.probe().place.route.as_ref();
        route.is_some_and(|(_, path, _)| words.iter().any(|word| path.ends_with(word)))
    }

    /// The client's redirect address is input, so that checks of it are followed.
    pub(super) fn oauth_parameter(&mut self, name: &str, span: Span) -> Option<Value> {
        (name == REDIRECT_URI && self.is_in_route(&["/authorize"])).then(|| {
            Value::Input(self.new_input(
                Origin::Argument(name.into()),
                span,
                "the client's address",
            ))
        })
    }

    pub(super) fn watch_oauth(&mut self, call: &Call) {
        if !self.is_in_route(&["/authorize", "/consent", "/approve", "/callback"]) {
            return;
        }
        let name = self.apis.name(call.callee.api).to_lowercase();
        let kinds = if name.contains("redirect") && self.is_in_route(&["/authorize"]) {
            self.redirect_weaknesses(call)
        } else if name.ends_with("cookie") && self.is_loose_cookie(call) {
            vec![WeaknessKind::LooseCookie]
        } else {
            Vec::new()
        };
        if self.settings_here().is_empty() {
            self.probe().outcome.oauth.found.extend(kinds.into_iter().map(|it| (it, call.span)));
        }
    }

    fn redirect_weaknesses(&mut self, call: &Call) -> Vec<WeaknessKind> {
        let position = if self.is(Family::Go) {
            call.args.get(2)
        } else {
            call.args.values().find(|it| it.as_index().is_none())
        };
        let target = position.map(Value::content).unwrap_or_default();
        let leading = target.occurrences().into_iter().find(|it| it.before.is_empty());
        if let Some(place) = leading {
            let is_client_address =
                place.input.node.origin == Origin::Argument(REDIRECT_URI.into());
            let is_loose = is_client_address && !self.known(&place.input).has(Traits::CONSTANT);
            return is_loose.then_some(WeaknessKind::UncheckedRedirect).into_iter().collect();
        }
        let text = target.sketch();
        let is_upstream = text.starts_with("https://")
            || text.starts_with(Text::HOLE) && text.contains("client_id=");
        if !is_upstream {
            return Vec::new();
        }
        let parts = target.parts();
        let state =
            parts.iter().position(|it| it.as_str().is_some_and(|it| it.ends_with("state=")));
        let is_weak = match state {
            Some(at) => parts.get(at + 1).is_some_and(|it| self.is_guessable(it)),
            None => text
                .split(['?', '&'])
                .any(|it| it.starts_with("state=") && !it.contains(Text::HOLE)),
        };
        let weak_state = is_weak.then_some(WeaknessKind::GuessableState);
        std::iter::once(WeaknessKind::ConsentSkipped).chain(weak_state).collect()
    }

    fn is_loose_cookie(&mut self, call: &Call) -> bool {
        let options = call.args.positional.last().map(|it| it.value.clone()).unwrap_or_default();
        let name = if self.is(Family::Go) {
            self.field(&options, "Name")
        } else {
            call.args.keyword("key").cloned().unwrap_or_else(|| call.args.at(0))
        };
        let name = name.sketch().to_lowercase();
        let is_written_out = call.args.more_named.is_none()
            && (options.as_obj().is_some()
                || call.args.positional.len() <= 2 && !self.is(Family::Go));
        let is_removal = matches!(self.apis.name(call.callee.api), "clearCookie" | "delete_cookie");
        is_written_out
            && !is_removal
            && ["consent", "approv", "state"].iter().any(|word| name.contains(word))
            && ["secure", "httponly"].iter().any(|flag| {
                let value =
                    call.args.keyword(flag).cloned().unwrap_or_else(|| self.field(&options, flag));
                matches!(value, Value::Nil | Value::Bool(false))
            })
    }
}

pub(super) fn weaknesses(survey: &Outcome) -> impl Iterator<Item = Weakness> {
    let is_consent = |path: &&String| ["consent", "approv"].iter().any(|it| path.contains(it));
    let forms = survey.paths.iter().filter(|it| it.ends_with("/authorize")).count();
    // A form is posted to a route of its own, or to a second handler of the same path.
    let may_ask =
        survey.oauth.reads_cookie || survey.paths.iter().any(|it| is_consent(&it)) || forms > 1;
    survey.oauth.found.iter().filter_map(move |&(kind, span)| {
        let missing_link = match kind {
            WeaknessKind::ConsentSkipped if may_ask => return None,
            WeaknessKind::ConsentSkipped => {
                Some("whether all clients share one upstream client id was not worked out")
            }
            WeaknessKind::UncheckedRedirect => {
                Some("a comparison with stored addresses may not have been followed")
            }
            _ => None,
        };
        Some(Weakness { kind, span, missing_link: missing_link.map(Into::into) })
    })
}
