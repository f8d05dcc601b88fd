//! Each requirement on transport and authorization that applies, as passed, failed or not determined.

use super::tokens::is_metadata;
use crate::facts::exposure::{Bind, Defence, Route};
use crate::facts::{Server, TransportKind};
use crate::finding::{Conformance, Finding, Mark};
use crate::source::Span;

/// What shows that a requirement is met.
type Proof = Option<(&'static str, Option<Span>)>;

pub fn table(server: &Server, index: usize, findings: &[Finding]) -> Vec<Conformance> {
    let listeners = &server.exposure.listeners;
    let routes: Vec<&Route> = listeners.iter().flat_map(|it| &it.routes).collect();
    let has = |kind| server.transports.iter().any(|it| it.kind == kind);
    let all_refuse = |defence: fn(&Route) -> &Defence, text| -> Proof {
        let spans = routes.iter().map(|route| match defence(route) {
            Defence::Present(step) => Some(step.span),
            _ => None,
        });
        Some((text, Some(*spans.collect::<Option<Vec<_>>>()?.first()?)))
    };
    let proof = |holds: bool, text| -> Proof { holds.then_some((text, None)) };
    let mut rows: Vec<(&'static str, &str, Proof)> = Vec::new();
    if has(TransportKind::StreamableHttp) || has(TransportKind::Sse) || !routes.is_empty() {
        let is_local = listeners.iter().all(|it| it.bind == Bind::Loopback);
        let first = listeners.first().filter(|_| is_local);
        let local = first.map(|it| ("Every listener binds to loopback by default", Some(it.span)));
        let is_current = !routes.is_empty() && !has(TransportKind::Sse);
        let origin =
            all_refuse(|it| &it.origin, "A foreign Host and Origin are refused on every route");
        let auth =
            all_refuse(|it| &it.auth, "A request without a credential is refused on every route");
        rows.extend([
            ("H1", "missing-origin-check", origin),
            ("H2", "open-bind", local),
            ("H3", "missing-auth", auth),
            ("H6", "deprecated-transport", proof(is_current, "Only Streamable HTTP was found")),
            ("S2", "guessable-session", None),
            ("A3", "token-passthrough", None),
        ]);
    }
    if routes.iter().any(|it| matches!(it.auth, Defence::Present(_) | Defence::Unjudged(_))) {
        let verifies = routes.iter().all(|it| it.token.verifies);
        let publishes = routes.iter().all(|it| it.has_sdk_oauth)
            || listeners.iter().all(|it| it.paths.iter().any(|path| is_metadata(path)));
        let verified = proof(verifies, "A token library verifies the signature and expiry");
        rows.extend([
            ("A1", "unverified-token", verified),
            ("A4", "token-in-query", None),
            ("A5", "auth-discovery", proof(publishes, "A route or the SDK publishes the metadata")),
            ("A11", "broad-scope", None),
        ]);
    }
    if server.exposure.has_users() {
        rows.extend([("T2", "missing-owner-check", None), ("A9", "unenforced-scope", None)]);
    }
    if routes.iter().any(|it| it.is_hand_written) {
        rows.push(("H5", "header-mismatch", None));
    }
    // These apply only to servers that proxy OAuth, elicit or keep state, which a finding shows.
    let occasional = [
        ("S1", "session-as-credential"),
        ("S3", "unsigned-state"),
        ("T6", "unstable-tool-order"),
        ("A14", "metadata-ssrf"),
        ("A7", "cleartext-credential"),
        ("A12", "missing-consent"),
        ("A13", "weak-oauth-flow"),
        ("E1", "elicited-credential"),
    ];
    let shown =
        occasional.into_iter().filter(|(_, rule)| findings.iter().any(|it| it.rule == *rule));
    rows.extend(shown.map(|(requirement, rule)| (requirement, rule, None)));
    if has(TransportKind::Stdio) {
        let is_read =
            !server.items.is_empty() && server.items.iter().all(|it| it.handler.is_some());
        let quiet = proof(is_read, "No handler was seen to write to standard output");
        rows.push(("H7", "stdout-write", quiet));
    }
    let row = |(requirement, rule, proof): (&'static str, &str, Proof)| {
        // A wrong status is no evidence about the metadata.
        let is_evidence = |it: &&Finding| match requirement {
            "A5" => it.rule == rule && it.missing_link.is_some(),
            "S2" => it.rule == rule || it.rule == "unbound-session",
            "H3" => it.rule == rule || it.rule == "session-as-credential",
            _ => it.rule == rule,
        };
        let finding =
            findings.iter().filter(is_evidence).min_by_key(|it| it.missing_link.is_some());
        let (mark, evidence, span) = match (finding, proof) {
            (Some(it), _) => match &it.missing_link {
                None => (Mark::Fail, it.title.clone(), Some(it.span)),
                Some(link) => {
                    (Mark::Unknown, format!("{}. Unresolved: {link}", it.title), Some(it.span))
                }
            },
            (None, Some((text, span))) => (Mark::Pass, text.into(), span),
            (None, None) if routes.is_empty() && requirement != "H7" => {
                (Mark::Unknown, "No route to the HTTP transport was found".into(), None)
            }
            (None, None) => {
                (Mark::Unknown, "Nothing shows that it is broken, or that it is met".into(), None)
            }
        };
        Conformance { server: index, requirement, mark, evidence, span }
    };
    rows.into_iter().map(row).collect()
}
