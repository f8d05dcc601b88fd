//! What handlers do with the caller's token, with connections and with standard output.

use crate::facts::{
    Effect, EffectKind, Handoff, Item, Origin, Server, Text, TransportKind, host_of,
};
use crate::finding::Finding;
use crate::load::has_word;
use crate::load::paths::is_vendored;
use crate::rules::behaviour::exfiltration::Known;
use crate::rules::shared::{effects, grouped};
use crate::secrets::is_credential_name;
use crate::severity::Severity;
use crate::source::Sources;

const SENT_ON: &str = "The caller's token is sent on to another service";

pub fn check(server: &Server, sources: &Sources) -> Vec<Finding> {
    let mut found = Vec::new();
    let serves_http = server.transports.iter().any(|it| it.kind != TransportKind::Stdio);
    let known = serves_http.then(|| Known::of(server));
    for item in &server.items {
        for request in item.effects.iter().filter(|it| it.kind == EffectKind::Network) {
            let sent_on =
                known.as_ref().and_then(|known| passthrough(request, item, server, known));
            let of_request = sent_on.into_iter().chain(plain_http(request));
            found.extend(of_request.map(|it| it.with_tool(&item.name)));
        }
        let handed = item.handoffs.iter().find_map(given_to_client).filter(|_| serves_http);
        found.extend(handed.map(|it| it.with_tool(&item.name)));
    }
    let effects = effects(server).map(|(effect, _)| effect);
    let effects = effects.filter(|it| !server.exposure.private_writes.contains(&it.span));
    found.extend(effects.filter_map(cached_credential).take(1));
    found.extend(stdout_writes(server, sources));
    found.extend(stated_identity(server));
    found
}

fn passthrough(request: &Effect, item: &Item, server: &Server, known: &Known) -> Option<Finding> {
    let carries = |name: &str| request.carries.contains(&Origin::Header(name.into()));
    // Asking the issuer about a token, or exchanging it, is how it should be used.
    let path = request.target.split('?').next().unwrap_or_default().trim_end_matches('/');
    let endpoint = path.rsplit('/').next().unwrap_or_default();
    let is_for_issuer = ["introspect", "introspection", "token", "tokeninfo", "userinfo"]
        .contains(&endpoint)
        || request.options.iter().any(|(key, _)| key.ends_with("grant_type"));
    let has_option =
        |word| request.options.iter().any(|(key, _)| key.to_lowercase().contains(word));
    let mut slots = server.exposure.listeners.iter().flat_map(|it| &it.token_slots);
    // An address that a client answers with does not hold the token that the client was made with.
    let is_only_in_address = request.target.chars().all(|c| c == Text::HOLE)
        && request.target_origins.contains(&Origin::Header("authorization".into()))
        && !has_option("header")
        && !has_option("auth");
    let (severity, title, missing_link) = if is_for_issuer || is_only_in_address {
        return None;
    } else if carries("authorization") && is_for_own_service(request, server, known) {
        (Severity::Medium, SENT_ON, None)
    } else if carries("authorization") {
        (Severity::High, SENT_ON, None)
    } else if carries("") && has_option("header") {
        let link = "whether `Authorization` is removed first was not worked out";
        let title = "The caller's headers are copied into a request to another service";
        (Severity::High, title, Some(link))
    } else if has_option("authorization")
        && slots.any(|slot| request.carries.contains(&Origin::Context(slot.clone())))
    {
        let link = "middleware keeps the token in the request's context, and which part of that is sent was not worked out";
        (Severity::Medium, SENT_ON, Some(link))
    } else if has_option("authorization") && item.access.relays.contains(&request.span) {
        let link = "the server is made for each request with its token, and whether that was issued for the other service was not worked out";
        (Severity::Medium, SENT_ON, Some(link))
    } else {
        return None;
    };
    Some(Finding::new("token-passthrough", severity, request.span, title).with_doubt(missing_link))
}

/// Whether the caller brings a key of the service that the server fronts. That breaks the
/// specification, and shows the key to nobody new. One that the server verifies was issued for it.
fn is_for_own_service(request: &Effect, server: &Server, known: &Known) -> bool {
    let is_configured = || {
        request.target.starts_with(Text::HOLE)
            && matches!(request.target_origins[..], [Origin::Environment(_) | Origin::CommandLine])
    };
    let mut routes = server.exposure.listeners.iter().flat_map(|it| &it.routes);
    !routes.any(|it| it.token.verifies)
        && host_of(&request.target).map_or_else(is_configured, |host| known.is_service(host))
}

/// A library with no model takes the token as a client takes its credential.
fn given_to_client(handoff: &Handoff) -> Option<Finding> {
    const CHECKS: [&str; 9] =
        ["verif", "valid", "decode", "jwt", "jose", "introspect", "exchange", "behalf", "user"];
    let has = |text: &str, words: &[&str]| words.iter().any(|it| text.to_lowercase().contains(it));
    let keyword = handoff.passed_as.as_deref().unwrap_or_default();
    let is_credential =
        has(keyword, &["auth", "token", "apikey", "api_key"]) || has(&handoff.api, &["client"]);
    let is_check = has(&handoff.api, &CHECKS) || has(keyword, &["subject", "assertion"]);
    let is_token = handoff.source == Origin::Header("authorization".into());
    (is_token && is_credential && !is_check).then(|| {
        let link = format!("what `{}` does with it was not worked out", handoff.api);
        Finding::new("token-passthrough", Severity::Medium, handoff.span, SENT_ON)
            .with_doubt(link.as_str())
    })
}

fn plain_http(request: &Effect) -> Option<Finding> {
    let host = request.target.strip_prefix("http://")?.split(['/', ':', '?']).next()?;
    let is_internal =
        [".local", ".internal", ".svc", ".localhost", ".lan"].iter().any(|it| host.ends_with(it));
    let is_public = match host.parse::<std::net::Ipv4Addr>() {
        Ok(it) => {
            !(it.is_loopback() || it.is_private() || it.is_link_local() || it.is_unspecified())
        }
        Err(_) => host.contains('.') && !host.contains(Text::HOLE) && !is_internal,
    };
    let has_credential = request.carries.iter().any(|origin| {
        matches!(origin, Origin::Environment(name) | Origin::Header(name) if is_credential_name(name))
    });
    let (severity, what) = if has_credential {
        (Severity::Medium, "A credential")
    } else {
        (Severity::Low, "A request")
    };
    let title = format!("{what} is sent to `{host}` without TLS");
    is_public.then(|| Finding::new("plain-http", severity, request.span, title))
}

fn cached_credential(write: &Effect) -> Option<Finding> {
    let file = write.target.rsplit(['/', '\\']).next()?.to_lowercase();
    let stem = file.trim_start_matches('.').split('.').next()?;
    let holds_credential =
        ["token", "tokens", "credentials", "cookies"].iter().any(|it| stem.ends_with(it));
    (write.kind == EffectKind::FileWrite && holds_credential).then(|| {
        let title = format!("A credential is kept in `{file}`");
        Finding::new("cleartext-credential", Severity::Low, write.span, title)
            .with_doubt("whether it is encrypted, or made private afterwards, was not worked out")
    })
}

fn stdout_writes(server: &Server, sources: &Sources) -> Option<Finding> {
    if server.exposure.redirects_stdout
        || server.transports.iter().all(|it| it.kind != TransportKind::Stdio)
    {
        return None;
    }
    let write = |item: &Item| item.effects.iter().find(|it| it.kind == EffectKind::Stdout).cloned();
    let writers: Vec<_> =
        server.items.iter().filter_map(|item| Some((item, write(item)?))).collect();
    let span = writers.first()?.1.span;
    let notes = writers.into_iter().map(|(item, it)| (item, format!("can call `{}`", it.api)));
    let title = "Handlers write to standard output, which carries the protocol";
    let finding = grouped("stdout-write", Severity::Low, title, notes.collect())?;
    let doubt = if server.transports.iter().any(|it| it.kind != TransportKind::Stdio) {
        Some("the write may happen only when the server runs over HTTP")
    } else if is_vendored(&sources[span.file].path) {
        Some("the write is in a bundled library, whose logging may be turned off")
    } else {
        let is_set_up = server.startup.iter().any(|it| it.span == span);
        is_set_up
            .then_some("start-up runs the same write, so it may be set-up that no handler repeats")
    };
    Some(Finding { span, ..finding }.with_doubt(doubt))
}

/// On a server that authenticates its callers, an argument that says who the caller is.
fn stated_identity(server: &Server) -> Option<Finding> {
    let items = server.items.iter().filter(|_| !server.exposure.listeners.is_empty());
    let notes = items.filter_map(|item| Some((item, trust_in_caller(item)?))).collect();
    let title = "The caller states its own identity";
    let finding = grouped("stated-identity", Severity::Low, title, notes)?;
    Some(finding.with_doubt("whether access depends on it was not worked out"))
}

fn trust_in_caller(item: &Item) -> Option<String> {
    const NAMES: &str =
        "isadmin callerid callerrole currentuser currentuserid requesterid actinguser userrole";
    if item.listed_when.contains(&Origin::ClientIdentity) {
        return Some("is listed or not by the name that the client gives itself".into());
    }
    if item.access.refuses_by_client {
        return Some("can refuse a call by the name that the client gives itself".into());
    }
    let is_identity = |name: &&String| has_word(NAMES, &name.to_lowercase().replace('_', ""));
    let name = item.used_params.iter().find(is_identity)?;
    Some(format!("takes `{name}` from its arguments"))
}
