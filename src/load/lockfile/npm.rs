//! `package-lock.json` and `bun.lock`, which both key packages by where they are installed.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Lock, Locked, Origin, Parsed, request_from, split_descriptor, unknown_version};
use crate::load::manifest::entries;

const RUNTIME: [&str; 4] = ["dependencies", "optionalDependencies", "peerDependencies", "requires"];

fn names<'v>(entry: &'v Value, tables: &[&str]) -> Vec<&'v str> {
    tables.iter().flat_map(|table| entries(&entry[table])).map(|(name, _)| name.as_str()).collect()
}

pub fn package_lock(document: &Value) -> Parsed {
    let version = &document["lockfileVersion"];
    if !version.is_null() && !matches!(version.as_u64(), Some(1..=4)) {
        return Err(unknown_version(version));
    }
    let mut placed: BTreeMap<String, &Value> =
        entries(&document["packages"]).map(|(path, entry)| (path.clone(), entry)).collect();
    let is_nested = placed.is_empty();
    let mut pending = vec![(String::new(), document)];
    while let Some((parent, entry)) = pending.pop().filter(|_| is_nested) {
        for (name, child) in entries(&entry["dependencies"]) {
            pending.push((install_path(&parent, name), child));
            placed.insert(install_path(&parent, name), child);
        }
    }
    let indexes: BTreeMap<&str, usize> = placed.keys().map(String::as_str).zip(0..).collect();
    let find = |from: &str, name: &str| {
        let folders = from.rmatch_indices('/').map(|(at, _)| &from[..at]);
        let mut folders = [from].into_iter().chain(folders).chain([""]);
        folders.find_map(|folder| indexes.get(&*install_path(folder, name)).copied())
    };
    let mut lock = Lock { yields_to_manifest: true, ..Lock::default() };
    for (path, entry) in &placed {
        let mut package = installed(path, entry, is_nested);
        let runtime = names(entry, &RUNTIME).into_iter().filter_map(|name| find(path, name));
        let linked = entry["resolved"].as_str().and_then(|folder| indexes.get(folder).copied());
        package.needs = runtime.chain(linked).collect();
        let index = lock.add(package);
        match path.split_once("node_modules/") {
            Some(("", name)) => lock.by_request.insert(name.to_owned(), index),
            Some((project, name)) => {
                lock.by_request.insert(request_from(project.trim_end_matches('/'), name), index)
            }
            None => None,
        };
    }
    Ok(lock)
}

fn install_path(parent: &str, name: &str) -> String {
    crate::load::paths::child(parent, &format!("node_modules/{name}"))
}

fn installed(path: &str, entry: &Value, is_nested: bool) -> Locked {
    let text = |key: &str| entry[key].as_str().unwrap_or_default();
    let key = path.rsplit_once("node_modules/").map(|(_, name)| name);
    let (name, version) = match text("version").strip_prefix("npm:") {
        Some(alias) => split_descriptor(alias),
        None => (entry["name"].as_str().or(key).unwrap_or(path), text("version")),
    };
    let origin = match text("resolved") {
        _ if key.is_none() || entry["link"] == true => Origin::Local,
        url if url.is_empty() || url.starts_with("http") => Origin::of(version),
        url => Origin::of(url),
    };
    Locked {
        name: name.to_owned(),
        version: version.to_owned(),
        origin,
        marker: if is_nested { format!("\"{name}\": {{") } else { format!("\"{path}\"") },
        dev: Some(entry["dev"] == true),
        ..Locked::default()
    }
    .served_from(text("resolved"))
}

pub fn bun(document: &Value) -> Parsed {
    let version = &document["lockfileVersion"];
    if !matches!(version.as_u64(), Some(0..=3)) {
        return Err(unknown_version(version));
    }
    let packages = || entries(&document["packages"]);
    if packages().any(|(_, tuple)| !tuple[0].is_string()) {
        return Err("a package in it has no name".to_owned());
    }
    let indexes: BTreeMap<&str, usize> = packages().map(|(key, _)| key.as_str()).zip(0..).collect();
    let find = |from: &str, name: &str| {
        let parents = from.rmatch_indices('/').map(|(at, _)| &from[..at]);
        // A scope alone is no parent: `@a` and `b` would name the package `@a/b`.
        let is_package = |parent: &&str| !crate::load::paths::name(parent).starts_with('@');
        let nested = [from].into_iter().chain(parents).filter(is_package);
        let mut keys = nested.map(|parent| format!("{parent}/{name}")).chain([name.to_owned()]);
        keys.find_map(|key| indexes.get(&*key).copied())
    };
    let mut lock = Lock::default();
    for (key, tuple) in packages() {
        let (name, version) = split_descriptor(tuple[0].as_str().unwrap_or_default());
        let details = match version.strip_prefix("workspace:") {
            Some(folder) => &document["workspaces"][folder],
            None if tuple[1].is_object() => &tuple[1],
            None => &tuple[2],
        };
        let package = Locked {
            name: name.to_owned(),
            version: version.to_owned(),
            origin: Origin::of(version),
            marker: format!("\"{key}\": ["),
            needs: names(details, &RUNTIME).iter().filter_map(|name| find(key, name)).collect(),
            ..Locked::default()
        };
        lock.add(package.served_from(tuple[1].as_str().unwrap_or_default()));
    }
    for (folder, project) in entries(&document["workspaces"]) {
        let from = project["name"].as_str().filter(|_| !folder.is_empty()).unwrap_or_default();
        for (tables, dev) in [(&RUNTIME[..], false), (&["devDependencies"], true)] {
            for name in names(project, tables) {
                let Some(index) = find(from, name) else { continue };
                lock.roots.push((index, dev));
                lock.by_request.insert(request_from(folder, name), index);
            }
        }
    }
    Ok(lock)
}
