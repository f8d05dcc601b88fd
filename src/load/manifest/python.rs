use std::collections::BTreeMap;

use serde_json::Value;

use super::{Dependency, Ecosystem, Manifest, entries, items, requirement, strings, text};
use crate::load::has_word;

/// Each is tried for every package that names one.
const MAX_INDEXES: usize = 100;

pub fn empty() -> Manifest {
    Manifest { ecosystem: Ecosystem::PyPI, ..Manifest::default() }
}

pub fn pyproject(document: &Value) -> Manifest {
    let (project, poetry, uv) =
        (&document["project"], &document["tool"]["poetry"], &document["tool"]["uv"]);
    let field = |key: &str| text(&project[key]).or_else(|| text(&poetry[key]));
    let mut manifest = Manifest {
        name: field("name").map(|name| Ecosystem::PyPI.normalise(&name)),
        version: field("version"),
        license: field("license").or_else(|| text(&project["license"]["text"])),
        repository: (entries(&project["urls"]).filter_map(|(_, url)| text(url)))
            .chain(text(&poetry["repository"]))
            .find(|url| url.contains("github.com/")),
        private: strings(&project["classifiers"]).any(|it| it.starts_with("Private ::")),
        ..empty()
    };
    let mut lists = vec![(&project["dependencies"], false), (&uv["dev-dependencies"], true)];
    lists.extend(entries(&project["optional-dependencies"]).map(|(it, list)| (list, is_dev(it))));
    lists.extend(entries(&document["dependency-groups"]).map(|(_, list)| (list, true)));
    for (list, dev) in lists {
        manifest.dependencies.extend(strings(list).filter_map(|line| requirement(line, dev)));
    }
    add_table(&mut manifest, &poetry["dependencies"], false);
    add_table(&mut manifest, &poetry["dev-dependencies"], true);
    for (_, group) in entries(&poetry["group"]) {
        add_table(&mut manifest, &group["dependencies"], true);
    }
    add_sources(&mut manifest, &document["tool"]);
    if strings(&project["dynamic"]).any(|it| it == "dependencies") {
        let setuptools = &document["tool"]["setuptools"]["dynamic"]["dependencies"]["file"];
        let hatch = &document["tool"]["hatch"]["metadata"]["hooks"]["requirements_txt"]["files"];
        manifest.includes.extend(strings(setuptools).chain(strings(hatch)).map(String::from));
        manifest.is_partial = manifest.includes.is_empty() && !poetry["dependencies"].is_object();
    }
    let scripts = entries(&project["scripts"]).chain(entries(&poetry["scripts"]));
    manifest.scripts = scripts.filter_map(|(_, script)| text(script)).collect();
    manifest
}

/// Where uv, Poetry and PDM take packages from, if not from the usual index.
fn add_sources(manifest: &mut Manifest, tool: &Value) {
    let (uv, poetry) = (&tool["uv"], &tool["poetry"]);
    let indexes = [&uv["index"], &poetry["source"], &tool["pdm"]["source"]].into_iter();
    let indexes: Vec<&Value> = indexes.flat_map(items).take(MAX_INDEXES).collect();
    let is_for_any = |it: &&&Value| it["explicit"] != true && it["priority"] != "explicit";
    let for_any = indexes.iter().filter(is_for_any).flat_map(|it| strings(&it["url"]));
    let older = strings(&uv["index-url"]).chain(strings(&uv["extra-index-url"]));
    manifest.indexes.extend(for_any.chain(older).map(|url| (None, url.to_owned())));
    let mut addresses = BTreeMap::new();
    for (name, sources) in entries(&uv["sources"]).chain(entries(&poetry["dependencies"])) {
        let name = Ecosystem::PyPI.normalise(name);
        for source in items(sources).iter().chain([sources]) {
            // The workspace says where a member is.
            let folder =
                text(&source["path"]).or((source["workspace"] == true).then(|| ".".into()));
            manifest.local.extend(folder.map(|folder| (name.clone(), folder)));
            addresses.extend(address(source).map(|address| (name.clone(), address)));
            let chosen = source.get("index").or(source.get("source"));
            let index = indexes.iter().find(|it| Some(&it["name"]) == chosen);
            manifest
                .indexes
                .extend(index.and_then(|it| Some((Some(name.clone()), text(&it["url"])?))));
        }
    }
    for dependency in &mut manifest.dependencies {
        if let Some(address) = addresses.get(&dependency.name) {
            dependency.requirement.clone_from(address);
        }
    }
}

/// A git or URL source, as PEP 508 would write it.
fn address(source: &Value) -> Option<String> {
    let Some(repository) = source["git"].as_str() else {
        return Some(format!("@ {}", source["url"].as_str().or(source["file"].as_str())?));
    };
    let reference = ["rev", "ref", "tag", "branch"].iter().find_map(|key| source[key].as_str());
    Some(format!("@ git+{repository}@{}", reference.unwrap_or("HEAD")))
}

/// The metadata of a script that names its own dependencies (PEP 723).
pub fn script(text: &str) -> Option<Manifest> {
    let start = text.find("# /// script\n").filter(|at| *at == 0 || text[..*at].ends_with('\n'))?;
    let lines = text[start..].lines().skip(1).map_while(|line| line.strip_prefix('#'));
    let block: Vec<&str> = lines.take_while(|it| it.trim_end() != " ///").collect();
    let block = Some(block.join("\n")).filter(|it| !super::is_too_dense(it));
    let Some(document) = block.and_then(|it| toml::from_str::<Value>(&it).ok()) else {
        return Some(Manifest { is_partial: true, ..empty() });
    };
    // One that has nothing to do with MCP is a helper of the project's developers.
    let lines = || strings(&document["dependencies"]);
    let dev = !lines().any(|line| line.to_ascii_lowercase().contains("mcp"));
    let mut manifest = empty();
    manifest.dependencies.extend(lines().filter_map(|line| requirement(line, dev)));
    add_sources(&mut manifest, &document["tool"]);
    Some(manifest)
}

pub fn pipfile(document: &Value) -> Manifest {
    let mut manifest = empty();
    for (category, table) in entries(document) {
        if !has_word("source requires scripts pipenv", category) {
            add_table(&mut manifest, table, is_dev(category));
        }
    }
    let urls = items(&document["source"]).iter().filter_map(|it| text(&it["url"]));
    manifest.indexes.extend(urls.map(|url| (None, url)));
    manifest
}

fn add_table(manifest: &mut Manifest, table: &Value, dev: bool) {
    for (name, value) in entries(table).filter(|(name, _)| *name != "python") {
        let requirement =
            text(value).or_else(|| address(value)).or_else(|| text(&value["version"]));
        let name = Ecosystem::PyPI.normalise(name);
        manifest.dependencies.push(Dependency {
            name,
            requirement: requirement.unwrap_or_default(),
            dev,
        });
    }
}

/// Also a wheel's `entry_points.txt`, which has the same syntax.
pub fn setup_cfg(text: &str) -> Manifest {
    let mut manifest = empty();
    let (mut section, mut key) = ("", "");
    for line in text.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
        let value = if let Some(name) = line.strip_prefix('[') {
            section = name.trim_end().trim_end_matches(']');
            continue;
        } else if line.starts_with([' ', '\t']) {
            line.trim()
        } else if let Some((name, value)) = line.split_once('=') {
            key = name.trim();
            value.trim()
        } else {
            continue;
        };
        match (section, &*key.to_ascii_lowercase().replace('-', "_")) {
            ("metadata", "name") => manifest.name = Some(Ecosystem::PyPI.normalise(value)),
            ("metadata", "version") => manifest.version = Some(value.to_owned()),
            ("metadata", "license") => manifest.license = Some(value.to_owned()),
            ("options", "install_requires") if let Some(files) = value.strip_prefix("file:") => {
                manifest.includes.extend(files.split(',').map(|it| it.trim().to_owned()));
            }
            ("options", "install_requires") => {
                manifest.dependencies.extend(requirement(value, false));
            }
            ("options.entry_points", "console_scripts") => {
                manifest.scripts.extend(console_script(value))
            }
            ("console_scripts", _) => manifest.scripts.push(value.to_owned()),
            _ => {}
        }
    }
    manifest
}

pub fn console_script(line: &str) -> Option<String> {
    Some(line.split_once('=')?.1.trim().to_owned())
}

/// The headers of a wheel's `METADATA` or a source distribution's `PKG-INFO`.
pub fn metadata(text: &str) -> Manifest {
    let mut manifest = empty();
    let headers = text.lines().take_while(|line| !line.is_empty());
    for (key, value) in headers.filter_map(|line| line.split_once(": ")) {
        match key {
            "Name" => manifest.name = Some(Ecosystem::PyPI.normalise(value.trim())),
            "Version" => manifest.version = Some(value.trim().to_owned()),
            "License" | "License-Expression" => manifest.license = Some(value.trim().to_owned()),
            "Home-page" | "Project-URL" if value.contains("github.com/") => {
                manifest.repository.get_or_insert(value.rsplit(' ').next().unwrap_or(value).into());
            }
            // An extra is not installed unless it is asked for.
            "Requires-Dist" => {
                manifest.dependencies.extend(requirement(value, value.contains("extra ==")));
            }
            _ => {}
        }
    }
    manifest
}

/// Whether an extra, a group or a requirements file is named for development.
pub fn is_dev(name: &str) -> bool {
    const WORDS: &str = "dev devel develop development test tests testing lint linters linting doc \
        docs documentation typing bench benchmark benchmarks";
    name.split(['-', '_', '.', '/']).any(|word| has_word(WORDS, &word.to_ascii_lowercase()))
}
