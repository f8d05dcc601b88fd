//! How tokens are checked, and options that weaken a connection.

use super::listeners::worst_of_each_rule;
use super::{weaknesses, wording};
use crate::facts::exposure::{Defence, Listener, Weakness, WeaknessKind};
use crate::facts::{Server, Text, TransportKind};
use crate::finding::Finding;
use crate::severity::Severity;

pub fn check(server: &Server) -> Vec<Finding> {
    let serves_http = !server.exposure.listeners.is_empty();
    let has_sse = server.transports.iter().any(|it| it.kind == TransportKind::Sse);
    let applies = |weakness: &Weakness| match weakness.kind {
        WeaknessKind::TlsOff | WeaknessKind::DebugMode | WeaknessKind::ElicitedCredential => true,
        WeaknessKind::SseByName => serves_http && !has_sse,
        _ => serves_http,
    };
    let finding = |weakness: Weakness| {
        let (rule, severity) = wording::rating(weakness.kind);
        let finding = Finding::new(rule, severity, weakness.span, wording::title(weakness.kind));
        Finding { missing_link: weakness.missing_link, trace: weakness.trace, ..finding }
    };
    let weaknesses = weaknesses::of(&server.exposure).into_iter().filter(applies);
    let mut found: Vec<_> = weaknesses.map(finding).collect();
    // One option of a client is often repeated at each of its requests.
    let unverified = found.extract_if(.., |it| it.rule == "tls-verification-off").collect();
    found.extend(worst_of_each_rule(unverified));
    found.extend(server.exposure.listeners.iter().find_map(challenge));
    found
}

/// Whether a client that is refused can find out how to authorize.
fn challenge(listener: &Listener) -> Option<Finding> {
    let may_publish = listener.paths.iter().any(|it| is_metadata(it) || it.contains(Text::HOLE));
    listener.routes.iter().find_map(|route| {
        let Defence::Present(step) = &route.auth else { return None };
        let finding = |title: &str| Finding::new("auth-discovery", Severity::Low, step.span, title);
        if let Some(status) =
            route.refuses_with.first().filter(|_| !route.refuses_with.contains(&401))
        {
            return Some(finding(&format!(
                "A request without a credential gets {status} instead of 401"
            )));
        }
        (route.token.verifies && !route.has_sdk_oauth && !may_publish).then(|| {
            finding("Tokens are demanded, but no route publishes the resource's metadata")
                .with_doubt("a library, a gateway or a hand-written router may publish it")
        })
    })
}

pub fn is_metadata(path: &str) -> bool {
    path.contains("oauth-protected-resource")
}
