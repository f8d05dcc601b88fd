//! `yarn.lock`, classic and berry.

use std::collections::BTreeMap;

use super::outline::{self, Node};
use super::{Index, Lock, Locked, Origin, Parsed, split_descriptor, unknown_version};
use crate::load::manifest::Dependency;

pub fn parse(text: &str) -> Parsed {
    let root = outline::parse(text);
    let version = root.get("__metadata").map(|it| it.value_of("version"));
    if let Some(version) = version.filter(|it| !matches!(it.parse(), Ok(4..=10))) {
        return Err(unknown_version(version));
    }
    let entries: Vec<&Node> = root.children.iter().filter(|it| it.key != "__metadata").collect();
    if entries.iter().any(|entry| !entry.value.is_empty()) {
        return Err("it does not parse".to_owned());
    }
    let mut lock = Lock::default();
    for entry in &entries {
        let index = lock.add(package(entry));
        let descriptors = entry.key.split(',').map(outline::unquote);
        lock.by_request.extend(descriptors.map(|descriptor| (descriptor.to_owned(), index)));
    }
    for (index, entry) in entries.iter().enumerate() {
        let edges = entry.under("dependencies").iter().chain(entry.under("optionalDependencies"));
        let request = |edge: &Node| Dependency {
            name: edge.key.into(),
            requirement: edge.value.into(),
            dev: false,
        };
        lock.packages[index].needs = edges.filter_map(|it| lock.direct("", &request(it))).collect();
    }
    forget_default_registry(&mut lock);
    Ok(lock)
}

/// Classic yarn writes down an alias of the public registry that only it knows, so a bare
/// `registry.` host that serves most unscoped packages is left for the configuration to judge.
fn forget_default_registry(lock: &mut Lock) {
    let mut counts: BTreeMap<&String, usize> = BTreeMap::new();
    for package in lock.packages.iter().filter(|it| !it.name.starts_with('@')) {
        if let Index::At(url) = &package.index {
            *counts.entry(url).or_default() += 1;
        }
    }
    let is_bare = |url: &str| {
        url.strip_prefix("https://registry.").is_some_and(|it| !it.contains(['/', ':']))
    };
    let most = counts.into_iter().max_by_key(|(url, count)| (*count, is_bare(url)));
    let Some(usual) = most.filter(|it| is_bare(it.0)).map(|it| Index::At(it.0.clone())) else {
        return;
    };
    for package in lock.packages.iter_mut().filter(|it| it.index == usual) {
        package.index = Index::Unstated;
    }
}

fn package(entry: &Node) -> Locked {
    let first = outline::unquote(entry.key.split(',').next().unwrap_or_default());
    let (mut name, mut reference) =
        split_descriptor(entry.get("resolution").map_or(first, |it| it.value));
    if let Some(rest) = reference.strip_prefix("npm:") {
        (name, reference) = match split_descriptor(rest) {
            (_, "") => (name, rest),
            alias => alias,
        };
    }
    Locked {
        name: name.to_owned(),
        version: entry.value_of("version").to_owned(),
        origin: if reference.starts_with("patch:") {
            Origin::Registry
        } else {
            Origin::of(reference)
        },
        marker: first.to_owned(),
        ..Locked::default()
    }
    .served_from(entry.value_of("resolved"))
}
