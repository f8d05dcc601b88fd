//! The lockfiles of uv, Poetry, PDM and Pipenv, `pylock.toml`, and pinned requirements.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Index, Lock, Locked, Origin, Parsed, unknown_version};
use crate::load::manifest::{self, Ecosystem, entries, items, strings};

/// More would let a file make the graph grow with the square of its size.
const MAX_VERSIONS: usize = 16;
const MAX_SOURCES: usize = 100;

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl Lock {
    fn add_python(
        &mut self,
        name: &str,
        version: &str,
        origin: Origin,
        dev: Option<bool>,
    ) -> &mut Locked {
        let marker = format!("name = \"{name}\"\nversion = \"{version}\"");
        let (name, version) = (Ecosystem::PyPI.normalise(name), version.to_owned());
        self.by_request.insert(name.clone(), self.packages.len());
        let index = self.add(Locked { name, version, origin, marker, dev, ..Locked::default() });
        &mut self.packages[index]
    }

    /// One name can be locked at several versions, for different platforms.
    fn by_name(&self) -> impl Fn(&str) -> Vec<usize> + use<> {
        let mut indexes: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for (index, package) in self.packages.iter().enumerate() {
            let versions = indexes.entry(package.name.clone()).or_default();
            versions.extend((versions.len() < MAX_VERSIONS).then_some(index));
        }
        move |name| indexes.get(&Ecosystem::PyPI.normalise(name)).cloned().unwrap_or_default()
    }
}

/// By the keys of a table that says where a package comes from.
fn origin(table: &Value) -> Origin {
    let has =
        |keys: &[&str]| keys.iter().any(|key| table.get(key).is_some() || table["type"] == *key);
    if table["type"] == "legacy" {
        Origin::Registry
    } else if has(&["git", "vcs", "url", "archive"]) {
        Origin::Elsewhere
    } else if has(&["editable", "virtual", "directory", "path", "file"]) {
        Origin::Local
    } else {
        Origin::Registry
    }
}

fn index_at(url: &Value) -> Index {
    url.as_str().map_or(Index::Unstated, |url| Index::At(url.to_owned()))
}

pub fn uv(document: &Value) -> Parsed {
    if document["version"] != 1 {
        return Err(unknown_version(&document["version"]));
    }
    let mut lock = Lock::default();
    for it in items(&document["package"]) {
        lock.add_python(text(&it["name"]), text(&it["version"]), origin(&it["source"]), None)
            .index = index_at(&it["source"]["registry"]);
    }
    let find = lock.by_name();
    let needs = |list: &Value| -> Vec<usize> {
        items(list).iter().flat_map(|it| find(text(&it["name"]))).collect()
    };
    for (index, entry) in items(&document["package"]).iter().enumerate() {
        let is_project = lock.packages[index].origin == Origin::Local;
        let extras = entries(&entry["optional-dependencies"]);
        let mut lists = vec![(&entry["dependencies"], false)];
        lists.extend(extras.map(|(name, list)| (list, is_project && manifest::is_dev(name))));
        lists.extend(entries(&entry["dev-dependencies"]).map(|(_, list)| (list, true)));
        for (list, dev) in lists {
            lock.roots.extend(needs(list).into_iter().filter(|_| is_project).map(|it| (it, dev)));
            lock.packages[index].needs.extend(needs(list).into_iter().filter(|_| !dev));
        }
    }
    Ok(lock)
}

pub fn poetry_or_pdm(document: &Value) -> Parsed {
    let metadata = &document["metadata"];
    let (poetry, pdm) = (text(&metadata["lock-version"]), text(&metadata["lock_version"]));
    let is_known =
        |version: &str, majors: &str| majors.contains(version.split('.').next().unwrap_or(""));
    if !is_known(poetry, "12") || !is_known(pdm, "234") {
        return Err(unknown_version(format!("{poetry}{pdm}")));
    }
    let mut lock = Lock::default();
    for it in items(&document["package"]) {
        let groups: Vec<&str> = strings(&it["groups"]).chain(strings(&it["category"])).collect();
        let dev = (!groups.is_empty()).then(|| groups.iter().all(|it| manifest::is_dev(it)));
        let origin = origin(it.get("source").unwrap_or(it));
        lock.add_python(text(&it["name"]), text(&it["version"]), origin, dev).index =
            match it.get("source") {
                // Poetry names every source but the usual one.
                None if !poetry.is_empty() => Index::Public,
                _ => index_at(&it["source"]["url"]),
            };
    }
    let find = lock.by_name();
    for (package, entry) in lock.packages.iter_mut().zip(items(&document["package"])) {
        let needs = &entry["dependencies"];
        let listed =
            strings(needs).filter_map(|line| Some(manifest::requirement(line, false)?.name));
        let names = entries(needs).map(|(name, _)| name.clone()).chain(listed);
        package.needs = names.flat_map(|name| find(&name)).collect();
    }
    Ok(lock)
}

pub fn pipfile(document: &Value) -> Parsed {
    let version = &document["_meta"]["pipfile-spec"];
    if !version.is_null() && version != 6 {
        return Err(unknown_version(version));
    }
    let mut lock = Lock::default();
    let sources = items(&document["_meta"]["sources"]);
    let mut categories: Vec<_> = entries(document).filter(|(name, _)| *name != "_meta").collect();
    // Where a package is in several, a manifest's request goes to the last.
    categories.sort_by_key(|(name, _)| !manifest::is_dev(name));
    for (category, table) in categories {
        for (name, entry) in entries(table) {
            let version = text(&entry["version"]).trim_start_matches('=');
            let named = sources.iter().take(MAX_SOURCES).find(|it| it["name"] == entry["index"]);
            let source = named.or(sources.first()).map(|it| index_at(&it["url"]));
            let is_url = text(&entry["file"]).starts_with("http");
            let origin = if is_url { Origin::Elsewhere } else { origin(entry) };
            lock.add_python(name, version, origin, Some(manifest::is_dev(category))).index =
                source.unwrap_or_default();
        }
    }
    Ok(lock)
}

pub fn pylock(document: &Value) -> Parsed {
    if !text(&document["lock-version"]).starts_with("1.") {
        return Err(unknown_version(&document["lock-version"]));
    }
    let mut lock = Lock::default();
    for it in items(&document["packages"]) {
        lock.add_python(text(&it["name"]), text(&it["version"]), origin(it), None).index =
            index_at(&it["index"]);
    }
    Ok(lock)
}

/// A name with no `==` gets an empty version.
pub fn requirements(text: &str, dev: bool) -> Lock {
    const SIGNS_OF_A_RESOLVER: [&str; 4] = ["--hash", "# via", "generated by", "pip freeze"];
    let listed = manifest::requirements(text);
    let mut lock = Lock {
        is_handwritten: !SIGNS_OF_A_RESOLVER.iter().any(|it| text.contains(it)),
        includes: listed.includes,
        indexes: listed.indexes.into_iter().map(|(_, url)| url).collect(),
        ..Lock::default()
    };
    for dependency in listed.dependencies {
        let version = dependency.exact_version(Ecosystem::PyPI).unwrap_or_default();
        lock.add_python(&dependency.name, version, Origin::of(&dependency.requirement), Some(dev));
    }
    lock
}
