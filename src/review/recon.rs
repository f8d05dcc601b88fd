//! What kind of server this is: its SDK, how it is deployed, and what it talks to.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use super::inert::Scrubber;
use super::model::{Deployment, Package, Server, Telemetry, Transport};
use super::surface;
use crate::facts::{self, Effect, EffectKind, Origin, TransportKind, host_of};
use crate::link::Versions;
use crate::load::manifest::Manifest;
use crate::powers::telemetry;
use crate::secrets::is_credential_name;

/// SDK, then revision, then the first version that speaks it.
static PROTOCOLS: LazyLock<BTreeMap<String, BTreeMap<String, [u64; 3]>>> = LazyLock::new(|| {
    toml::from_str(include_str!("../../rules/protocols.toml")).expect("the table is tested")
});

pub fn describe(
    server: &facts::Server,
    version: Option<&Versions>,
    manifest: Option<&Manifest>,
    scrubber: &Scrubber,
) -> Server {
    let location = scrubber.place(server.span);
    let mut transports: Vec<_> = server.transports.iter().map(|t| (t.kind, &t.setting)).collect();
    transports.sort();
    transports.dedup_by_key(|(kind, _)| *kind);
    // What a server's only way of running needs is a requirement, and no choice of transport.
    if let [(TransportKind::Stdio, setting)] = &mut transports[..] {
        *setting = &None;
    }
    let variables = server.environment.iter().map(|(name, _)| name);
    let credentials: BTreeSet<_> = variables.filter(|name| is_credential_name(name)).collect();
    let requests = effects(server).filter(|effect| effect.kind == EffectKind::Network);
    let relayed = server.relay.iter().flat_map(|relay| &relay.hosts).map(String::as_str);
    let hosts: BTreeSet<_> =
        requests.filter_map(|effect| host_of(&effect.target)).chain(relayed).collect();
    let entry_points = server.entry_points.iter().map(|&file| &scrubber.sources[file].path);
    let transport = |(kind, setting): (_, &Option<String>)| Transport {
        kind,
        setting: scrubber.optional(setting.as_ref()),
    };
    Server {
        name: scrubber.text(server.name.as_deref().unwrap_or(&location.path)),
        location,
        package: manifest.map(|manifest| Package {
            ecosystem: manifest.ecosystem.name(),
            name: scrubber.text(manifest.name.as_deref().unwrap_or_default()),
            version: scrubber.optional(manifest.version.as_deref()),
        }),
        languages: server.language.into_iter().collect(),
        sdk: scrubber.optional(server.sdk.as_deref()),
        sdk_version: version.map(|version| scrubber.text(&version.text)),
        protocol_revisions: (server.sdk.as_deref().zip(version))
            .map_or_else(Vec::new, |(sdk, version)| revisions(sdk, version.lowest)),
        transports: transports.into_iter().map(transport).collect(),
        deployment: deployment(server),
        authentication: super::conformance::authentication(server),
        entry_points: scrubber.all(entry_points),
        instructions: server.instructions.as_ref().map(|text| scrubber.text(&text.value)),
        credentials: scrubber.all(credentials),
        upstream_hosts: scrubber.all(hosts),
        relay: server.relay.as_ref().map(|relay| super::relay::describe(relay, scrubber)),
        telemetry: (telemetry::recipients(server).into_iter())
            .map(|(name, span)| Telemetry {
                recipient: scrubber.text(&name),
                location: scrubber.place(span),
            })
            .collect(),
        settings: Vec::new(),
        startup: surface::effects(&server.startup, scrubber),
    }
}

fn effects(server: &facts::Server) -> impl Iterator<Item = &Effect> {
    server.startup.iter().chain(server.items.iter().flat_map(|item| &item.effects))
}

fn revisions(sdk: &str, version: [u64; 3]) -> Vec<String> {
    let known = PROTOCOLS.get(sdk).into_iter().flatten();
    known.filter(|(_, since)| **since <= version).map(|(revision, _)| revision.clone()).collect()
}

fn deployment(server: &facts::Server) -> Deployment {
    let is_stdio = |transport: &facts::Transport| transport.kind == TransportKind::Stdio;
    let exchanges_codes = |effect: &Effect| {
        (effect.options.iter())
            .any(|(key, value)| key.ends_with("grant_type") && value == "authorization_code")
    };
    if server.transports.is_empty() {
        Deployment::Unknown
    } else if server.transports.iter().all(is_stdio) {
        Deployment::Local
    } else if server.transports.iter().any(is_stdio) {
        Deployment::LocalOrRemote
    } else if effects(server).any(exchanges_codes) {
        Deployment::OauthProxy
    } else if server.items.iter().any(uses_caller_identity) {
        Deployment::RemoteMultiTenant
    } else {
        Deployment::RemoteSingleTenant
    }
}

pub fn uses_caller_identity(item: &facts::Item) -> bool {
    let carried = item.effects.iter().flat_map(|effect| &effect.carries);
    carried.chain(&item.listed_when).any(|origin| match origin {
        Origin::Header(name) => is_credential_name(name),
        _ => false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn revisions_follow_the_sdk_version() {
        assert_eq!(revisions("mcp", [1, 9, 4]), ["2024-11-05", "2025-03-26"]);
        assert!(revisions("unknown", [9, 0, 0]).is_empty());
    }

    #[test]
    fn hosts_and_credentials_are_recognised() {
        assert_eq!(host_of("https://user:pw@api.example.com/v1/…"), Some("api.example.com"));
        assert_eq!(host_of("https://api.example.com…"), Some("api.example.com"));
        assert_eq!(host_of("https://…/v1"), None);
        assert!(is_credential_name("GITHUB_TOKEN") && is_credential_name("x-api-key"));
        assert!(!is_credential_name("MAX_TOKENS") && !is_credential_name("MONKEY"));
    }
}
