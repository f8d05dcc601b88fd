//! How tokens are checked, and options that weaken a connection.

use super::listeners::{LEGACY_SSE, worst_of_each_rule};
use crate::facts::exposure::{Defence, WeaknessKind};
use crate::facts::{Server, Text, TransportKind};
use crate::finding::Finding;
use crate::severity::Severity;

pub fn check(server: &Server) -> Vec<Finding> {
    let serves_http = !server.exposure.listeners.is_empty();
    let weaknesses = super::weaknesses::of(&server.exposure).into_iter().filter(|it| {
        serves_http
            || matches!(
                it.kind,
                WeaknessKind::TlsOff | WeaknessKind::DebugMode | WeaknessKind::ElicitedCredential
            )
    });
    let has_sse = server.transports.iter().any(|it| it.kind == TransportKind::Sse);
    let mut found: Vec<_> = weaknesses
        .filter(|it| it.kind != WeaknessKind::SseByName || !has_sse)
        .map(|weakness| {
            let (rule, severity, title) = wording(weakness.kind);
            let finding = Finding::new(rule, severity, weakness.span, title.into());
            Finding { missing_link: weakness.missing_link, trace: weakness.trace, ..finding }
        })
        .collect();
    // One option of a client is often repeated at each of its requests.
    let unverified = found.extract_if(.., |it| it.rule == "tls-verification-off").collect();
    found.extend(worst_of_each_rule(unverified));
    found.extend(challenges(server));
    found
}

fn wording(kind: WeaknessKind) -> (&'static str, Severity, &'static str) {
    use Severity::{Critical, High, Low, Medium};
    use WeaknessKind as Kind;
    match kind {
        Kind::TlsOff => ("tls-verification-off", Medium, "Certificates are not verified"),
        Kind::DebugMode => ("debug-mode", Low, "A debugger or debug pages are on by default"),
        Kind::UnverifiedSignature => (
            "unverified-token",
            Critical,
            "The caller's token is decoded, and its signature is never verified",
        ),
        Kind::UncheckedExpiry => ("unverified-token", High, "Expired tokens are accepted"),
        Kind::UncheckedAudience => {
            ("unverified-token", Medium, "The token's audience is not checked")
        }
        Kind::UncheckedIssuer => ("unverified-token", Low, "The token's issuer is not checked"),
        Kind::AnyToken => (
            "unverified-token",
            Medium,
            "A credential must be present, but a made-up one is let through",
        ),
        Kind::TokenInQuery => {
            ("token-in-query", Medium, "A credential is read from the query string")
        }
        Kind::GuessableSession => (
            "guessable-session",
            Medium,
            "Session ids come from a counter, the clock or a weak generator",
        ),
        Kind::WildcardScope => {
            ("broad-scope", Medium, "A wildcard scope stands for every permission")
        }
        Kind::ConsentSkipped => (
            "missing-consent",
            High,
            "The authorization route sends the user upstream without asking for consent",
        ),
        Kind::UncheckedRedirect => (
            "weak-oauth-flow",
            High,
            "The user is sent to the client's `redirect_uri`, which is not matched exactly",
        ),
        Kind::GuessableState => {
            ("weak-oauth-flow", Medium, "The OAuth `state` is constant or can be guessed")
        }
        Kind::LooseCookie => {
            ("weak-oauth-flow", Low, "A consent or state cookie lacks Secure or HttpOnly")
        }
        Kind::ElicitedCredential => {
            ("elicited-credential", Medium, "A form asks the user for a credential")
        }
        Kind::StoredRedirect => (
            "weak-oauth-flow",
            High,
            "The client's `redirect_uri` is kept for the callback without being matched exactly",
        ),
        Kind::UncheckedState => {
            ("weak-oauth-flow", Medium, "The OAuth callback takes a code without checking `state`")
        }
        Kind::FetchedDocument => {
            ("metadata-ssrf", High, "An OAuth parameter chooses the host that the server contacts")
        }
        Kind::LastingSession => {
            ("unexpiring-session", Low, "Sessions hold no time and are never removed")
        }
        Kind::UnboundSession => (
            "unbound-session",
            Low,
            "A session is looked up by its id alone, whoever the caller is",
        ),
        Kind::TrustedMirror => (
            "header-mismatch",
            Medium,
            "`Mcp-Method` or `Mcp-Name` is used without being compared with the body",
        ),
        Kind::IgnoredMirrors => (
            "header-mismatch",
            Low,
            "The transport speaks revision 2026-07-28, and reads neither `Mcp-Method` nor `Mcp-Name`",
        ),
        Kind::UnstableOrder => {
            ("unstable-tool-order", Low, "The tools are listed in an order that can change")
        }
        Kind::SseByName => ("deprecated-transport", Low, LEGACY_SSE),
        Kind::NoConsent => {
            ("missing-consent", High, "The OAuth proxy's consent step is turned off")
        }
    }
}

/// Whether a client that is refused can find out how to authorize.
fn challenges(server: &Server) -> Option<Finding> {
    let mut routes = server
        .exposure
        .listeners
        .iter()
        .flat_map(|it| it.routes.iter().map(move |route| (it, route)));
    routes.find_map(|(listener, route)| {
        let Defence::Present(step) = &route.auth else { return None };
        let (title, missing_link) =
            if route.refuses_with.contains(&403) && !route.refuses_with.contains(&401) {
                ("A request without a credential gets 403 instead of 401", None)
            } else if route.token.verifies
                && !route.has_sdk_oauth
                && !listener.paths.iter().any(|it| may_be_metadata(it))
            {
                let link = "a library, a gateway or a hand-written router may publish it";
                (
                    "Tokens are demanded, but no route publishes the resource's metadata",
                    Some(link.into()),
                )
            } else {
                return None;
            };
        Some(Finding {
            missing_link,
            ..Finding::new("auth-discovery", Severity::Low, step.span, title.into())
        })
    })
}

pub fn is_metadata(path: &str) -> bool {
    path.contains("oauth-protected-resource")
}

fn may_be_metadata(path: &str) -> bool {
    is_metadata(path) || path.contains(Text::HOLE)
}
