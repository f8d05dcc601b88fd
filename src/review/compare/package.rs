//! What comes with a server's tools: its version, dependencies, install hooks and hosts.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::pin::Kind;
use crate::facts::{Text, host_of};
use crate::load::manifest::Ecosystem;
use crate::load::supply::compare_versions;
use crate::review::inert::Scrubber;
use crate::review::{Aspect, Change, Effect, Review, findings};

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Package {
    pub version: Option<String>,
    /// Of the archive that a registry served.
    pub sha256: Option<String>,
    /// Of the shipped files, whatever their formatting and their paths.
    pub digest: String,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub hosts: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub dependencies: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub install_hooks: BTreeMap<String, String>,
    /// The hosts that each credential is sent to, with `…` for one that is not known.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub credentials: BTreeMap<String, BTreeSet<String>>,
}

pub(super) fn all_effects(review: &Review) -> impl Iterator<Item = &Effect> {
    let of_servers = review.servers.iter().flat_map(|it| &it.startup);
    of_servers.chain(review.items().flat_map(|it| &it.effects))
}

impl Package {
    pub fn of(review: &Review) -> Self {
        let (contents, scrubber) =
            (&review.unshown.contents, Scrubber::plain().knowing(review.secrets()));
        let shown = |text: &String| scrubber.text(text).to_string();
        let table = |it: &BTreeMap<String, String>| {
            it.iter().map(|(key, value)| (shown(key), shown(value))).collect()
        };
        let mut credentials: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for effect in all_effects(review) {
            let host = host_of(&effect.target).map_or(Text::HOLE.into(), String::from);
            for name in &effect.credentials {
                credentials.entry(name.to_string()).or_default().insert(host.clone());
            }
        }
        let contacted =
            review.servers.iter().flat_map(|it| &it.upstream_hosts).map(ToString::to_string);
        let digests: BTreeSet<String> =
            contents.files.values().map(|it| format!("{it:02x?}")).collect();
        let of_release = review.target.sha256.as_ref().filter(|_| review.target.version.is_some());
        Self {
            version: contents.version.as_ref().map(shown),
            sha256: of_release.map(ToString::to_string),
            digest: findings::digest(digests),
            hosts: contents.hosts.iter().map(shown).chain(contacted).collect(),
            dependencies: table(&contents.dependencies),
            install_hooks: table(&contents.hooks),
            credentials,
        }
    }

    pub fn is_older_than(&self, other: &Self) -> bool {
        let Some((own, other)) = self.version.as_ref().zip(other.version.as_ref()) else {
            return false;
        };
        let order = |ecosystem| compare_versions(ecosystem, own, other);
        order(Ecosystem::Npm).or_else(|| order(Ecosystem::PyPI)).is_some_and(|it| it.is_lt())
    }

    pub fn version_change(&self, new: &Self, name: &str, scrubber: &Scrubber) -> Option<Change> {
        let versions = [&self.version, &new.version].map(Option::as_deref);
        (self.version != new.version)
            .then(|| Change::new(Kind::Package, name, Aspect::Version, versions, scrubber))
    }

    /// A host that one of the `listed` changes names already is left out.
    pub fn changes(&self, new: &Self, listed: &[Change], scrubber: &Scrubber) -> Vec<Change> {
        let mut changes = Vec::new();
        let mut add = |name: &str, aspect, texts| {
            changes.push(Change::new(Kind::Package, name, aspect, texts, scrubber))
        };
        for (name, texts) in differences(&self.dependencies, &new.dependencies) {
            let aspect = match texts {
                [None, _] => Aspect::DependencyAdded,
                [_, None] => Aspect::DependencyRemoved,
                _ => Aspect::DependencyChanged,
            };
            add(name, aspect, texts);
        }
        differences(&self.install_hooks, &new.install_hooks)
            .for_each(|(name, texts)| add(name, Aspect::InstallHook, texts));
        let gains = listed.iter().filter(|it| it.aspect == Aspect::CapabilityGained);
        let gains = gains.filter_map(|it| it.after.as_deref());
        let gained: BTreeSet<&str> = gains.flat_map(|it| it.split(", ")).collect();
        let is_listed = |host: &str| gained.contains(&*super::pin::contact(host));
        for host in new.hosts.difference(&self.hosts).filter(|it| !is_listed(it)) {
            add(host, Aspect::Host, [None, None]);
        }
        changes.sort_by_key(|it| it.aspect);
        changes
    }
}

fn differences<'t>(
    old: &'t BTreeMap<String, String>,
    new: &'t BTreeMap<String, String>,
) -> impl Iterator<Item = (&'t str, [Option<&'t str>; 2])> {
    let names: BTreeSet<&String> = old.keys().chain(new.keys()).collect();
    let texts =
        move |name: &'t String| (&**name, [old, new].map(|it| it.get(name).map(String::as_str)));
    names.into_iter().map(texts).filter(|(_, [before, after])| before != after)
}
