//! `yarn.lock`, classic and berry.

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

/// Classic yarn writes down its makers' alias of the public registry, where no other is configured.
fn forget_default_registry(lock: &mut Lock) {
    let is_alias = |url: &str| {
        let domain = url.split_once("://registry.").and_then(|it| it.1.split_once('.'));
        domain
            .is_some_and(|(owner, end)| owner == "yarnpkg" && end.chars().all(char::is_alphabetic))
    };
    for package in &mut lock.packages {
        if matches!(&package.index, Index::At(url) if is_alias(url)) {
            package.index = Index::Unstated;
        }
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
