//! `pnpm-lock.yaml`, versions 5, 6 and 9.

use rustc_hash::FxHashMap;

use super::outline::{self, Node};
use super::{Lock, Locked, Origin, Parsed, request_from, split_descriptor, unknown_version};
use crate::load::paths::Layout;

const RUNTIME: [&str; 2] = ["dependencies", "optionalDependencies"];

pub fn parse(text: &str) -> Parsed {
    // When there are two documents, the first locks pnpm itself.
    let document = text.rsplit("\n---").find(|it| it.contains("lockfileVersion"));
    let root = outline::parse(document.ok_or("it has no format version")?);
    let version = root.value_of("lockfileVersion");
    let slashes = match version.split('.').next() {
        Some("5") => true,
        Some("6" | "9") => false,
        _ => return Err(unknown_version(version)),
    };
    let mut lock = Lock::default();
    let mut indexes = FxHashMap::default();
    for entry in root.under("packages") {
        let (name, version) = identify(entry.key, slashes);
        indexes.entry((name, version)).or_insert_with(|| lock.add(package(entry, name, version)));
    }
    let single = [&root].map(|project| (".", project));
    let mut projects: Vec<_> = root.under("importers").iter().map(|it| (it.key, it)).collect();
    projects.extend(single.into_iter().filter(|_| root.get("importers").is_none()));
    let layout = Layout::default();
    let project_indexes: FxHashMap<String, usize> = (projects.iter())
        .map(|(key, _)| {
            let index = lock.add(Locked { origin: Origin::Local, ..Locked::default() });
            (layout.rooted(key), index)
        })
        .collect();
    let find = |from: &str, edge: &Node| {
        let reference = edge.get("version").map_or(edge.value, |it| it.value);
        if let Some(folder) = reference.strip_prefix("link:") {
            return project_indexes.get(&layout.join(from, folder)?).copied();
        }
        let plain = indexes.get(&(edge.key, without_peers(reference, slashes)));
        plain.or_else(|| indexes.get(&identify(reference, slashes))).copied()
    };
    for entry in root.under("packages").iter().chain(root.under("snapshots")) {
        let Some(&index) = indexes.get(&identify(entry.key, slashes)) else { continue };
        let edges = RUNTIME.iter().flat_map(|table| entry.under(table));
        lock.packages[index].needs.extend(edges.filter_map(|edge| find("", edge)));
    }
    for (key, project) in projects {
        let folder = layout.rooted(key);
        for table in RUNTIME.into_iter().chain(["devDependencies"]) {
            for edge in project.under(table) {
                let Some(index) = find(&folder, edge) else { continue };
                let dev = !RUNTIME.contains(&table);
                lock.roots.push((index, dev));
                lock.by_request.insert(request_from(&folder, edge.key), index);
                if !dev {
                    lock.packages[project_indexes[&folder]].needs.push(index);
                }
            }
        }
    }
    Ok(lock)
}

fn package(entry: &Node, name: &str, version: &str) -> Locked {
    let stated =
        |key: &str, otherwise: &str| entry.get(key).map_or(otherwise, |it| it.value).to_owned();
    let resolution = |key: &str| {
        let fields = entry.value_of("resolution").trim_matches(['{', '}']).split(", ");
        let inline = fields.filter_map(|it| it.split_once(": ")).find(|it| it.0.trim() == key);
        let below = || Some(entry.get("resolution")?.get(key)?.value);
        inline.map(|it| outline::unquote(it.1)).or_else(below)
    };
    let tarball = resolution("tarball").unwrap_or_default();
    let origin = if entry.key.starts_with("file:")
        || tarball.starts_with("file:")
        || resolution("directory").is_some()
    {
        Origin::Local
    } else if !stated("version", version).starts_with(|c: char| c.is_ascii_digit())
        || resolution("commit").is_some()
    {
        Origin::Elsewhere
    } else {
        Origin::of(&stated("version", version))
    };
    Locked {
        name: stated("name", name),
        version: stated("version", version),
        origin,
        marker: entry.key.to_owned(),
        dev: entry.get("dev").map(|it| it.value == "true"),
        ..Locked::default()
    }
    .served_from(tarball)
}

/// The name and version in `/name/1.0.0_peers`, `/name@1.0.0(peers)` or `name@1.0.0`.
fn identify(key: &str, slashes: bool) -> (&str, &str) {
    // Older keys start with a slash, or with the host of another registry.
    let path = match key.split_once('/') {
        Some((host, rest)) if slashes || !host.contains('@') => rest,
        _ => key,
    };
    let (name, version) =
        if slashes { path.rsplit_once('/').unwrap_or((path, "")) } else { split_descriptor(path) };
    (name, without_peers(version, slashes))
}

fn without_peers(version: &str, slashes: bool) -> &str {
    version.split(if slashes { '_' } else { '(' }).next().unwrap_or(version)
}
