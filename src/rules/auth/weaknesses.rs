//! Decides which signs in a server's handling of tokens, sessions and OAuth are weaknesses, and how sure each is.

use crate::facts::exposure::{
    Defence, Exposure, Listener, OauthUse, Route, Weakness, WeaknessKind,
};
use crate::facts::{Flow, Hazard, Verdict};

pub fn of(exposure: &Exposure) -> Vec<Weakness> {
    let mut all: Vec<Weakness> = exposure.listeners.iter().flat_map(of_listener).collect();
    all.extend(exposure.weaknesses.iter().cloned());
    for weakness in all.iter_mut().filter(|it| it.missing_link.is_none()) {
        weakness.missing_link = standing_doubt(weakness.kind).map(Into::into);
    }
    all.sort_by_key(|it| (it.kind, it.span));
    all.dedup_by_key(|it| (it.kind, it.span));
    all
}

fn standing_doubt(kind: WeaknessKind) -> Option<&'static str> {
    Some(match kind {
        WeaknessKind::AnyToken => "a tool, or the service behind it, may still check the value",
        WeaknessKind::LastingSession => "code that was not reached may remove old sessions",
        WeaknessKind::UnboundSession => {
            "middleware or a tool may compare the session's user with the token's"
        }
        WeaknessKind::ReusableState => {
            "the entry may be marked as used, or removed in a way that was not followed"
        }
        WeaknessKind::ForgeableConsent => {
            "a SameSite cookie or a check of Origin may protect the form"
        }
        WeaknessKind::FrameableConsent => "a proxy in front may add the header",
        WeaknessKind::TrustedMirror => "the two may be compared in a way that was not followed",
        _ => return None,
    })
}

fn of_listener(listener: &Listener) -> Vec<Weakness> {
    let mut found = Vec::new();
    for route in &listener.routes {
        found.extend(of_token(route));
        let is_told = found.iter().any(|it| it.kind == WeaknessKind::UnverifiedSignature);
        let forged = route.admits_forged.filter(|_| !is_told);
        found.extend(forged.map(|span| Weakness::new(WeaknessKind::AnyToken, span, None)));
    }
    found.extend(of_oauth(listener));
    found
}

fn of_token(route: &Route) -> impl Iterator<Item = Weakness> {
    let token = &route.token;
    let is_guarded = matches!(route.auth, Defence::Present(_) | Defence::Unjudged(_));
    let reads = |claim: &str| token.claims.iter().any(|it| it == claim);
    token.signs.iter().filter_map(move |&(kind, span)| {
        let missing_link = match kind {
            WeaknessKind::UnverifiedSignature if token.verifies || !is_guarded => return None,
            WeaknessKind::UnverifiedSignature if token.asks_elsewhere => {
                Some("the token is also sent to another service, which may verify it")
            }
            WeaknessKind::UnverifiedSignature if token.may_verify => {
                Some("it is also given to another check, which may be enough")
            }
            WeaknessKind::UncheckedExpiry if reads("exp") => return None,
            WeaknessKind::UncheckedIssuer if reads("iss") => return None,
            WeaknessKind::UncheckedAudience if reads("aud") => return None,
            WeaknessKind::UncheckedAudience | WeaknessKind::UncheckedIssuer => {
                Some("the key may sign tokens for this server alone")
            }
            _ => None,
        };
        Some(Weakness::new(kind, span, missing_link))
    })
}

fn of_oauth(listener: &Listener) -> impl Iterator<Item = Weakness> {
    let is_consent = |path: &&String| ["consent", "approv"].iter().any(|it| path.contains(it));
    let forms = listener.paths.iter().filter(|it| it.ends_with("/authorize")).count();
    // A form is posted to a route of its own, or to a second handler of the same path.
    let may_ask =
        listener.oauth.reads_cookie || listener.paths.iter().any(|it| is_consent(&it)) || forms > 1;
    let of_routes = listener.oauth.signs.iter().filter_map(move |&(kind, span)| {
        let missing_link = match kind {
            WeaknessKind::ConsentSkipped if may_ask => return None,
            WeaknessKind::ConsentSkipped => {
                Some("whether all clients share one upstream client id was not worked out")
            }
            WeaknessKind::StoredRedirect if listener.oauth.matches_redirect_late => return None,
            WeaknessKind::UncheckedRedirect | WeaknessKind::StoredRedirect => {
                Some("a comparison with stored addresses may not have been followed")
            }
            _ => None,
        };
        Some(Weakness::new(kind, span, missing_link))
    });
    let fetches = listener.oauth.document_flows.iter().filter_map(fetched_document);
    of_routes
        .chain(unchecked_state(&listener.oauth))
        .chain(replays_and_tricks(&listener.oauth))
        .chain(fetches)
}

/// The ways in which someone else can use a step of the sign-in that the user takes.
fn replays_and_tricks(oauth: &OauthUse) -> impl Iterator<Item = Weakness> {
    let (callback, form) = (&oauth.callback, oauth.consent_form.as_ref());
    let places = [
        (WeaknessKind::ReusableState, callback.looks_up_state.filter(|_| !callback.removes_state)),
        (
            WeaknessKind::ForgeableConsent,
            form.filter(|it| !it.may_resist_forgery).map(|it| it.span),
        ),
        (
            WeaknessKind::FrameableConsent,
            form.filter(|it| !it.may_forbid_framing).map(|it| it.span),
        ),
    ];
    places.into_iter().filter_map(|(kind, span)| Some(Weakness::new(kind, span?, None)))
}

fn unchecked_state(oauth: &OauthUse) -> Option<Weakness> {
    let callback = &oauth.callback;
    let span = callback.reads_code.filter(|_| !callback.checks_state && !callback.is_delegated)?;
    let missing_link = (callback.reads_state || oauth.is_cut_short)
        .then_some("it may be checked in a way that was not followed");
    Some(Weakness::new(WeaknessKind::UncheckedState, span, missing_link))
}

fn fetched_document(flow: &Flow) -> Option<Weakness> {
    let missing_link = match &flow.verdict {
        _ if flow.hazard != Hazard::Host || flow.setting.is_some() => return None,
        Verdict::Guarded(_) => return None,
        Verdict::Doubtful(link) => Some(link.as_str()),
        Verdict::Open => None,
    };
    let weakness = Weakness::new(WeaknessKind::FetchedDocument, flow.sink, missing_link);
    Some(Weakness { trace: flow.trace.clone(), ..weakness })
}
