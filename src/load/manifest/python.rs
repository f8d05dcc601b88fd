use serde_json::Value;

use super::{Dependency, Ecosystem, Manifest, entries, strings, text};
use crate::source::FileId;
use crate::syntax::{self, Grammar, Node};

fn empty() -> Manifest {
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
    for (name, source) in entries(&uv["sources"]).chain(entries(&poetry["dependencies"])) {
        // The workspace says where a member is.
        let folder = text(&source["path"]).or((source["workspace"] == true).then(|| ".".into()));
        manifest.local.extend(folder.map(|folder| (Ecosystem::PyPI.normalise(name), folder)));
    }
    let scripts = entries(&project["scripts"]).chain(entries(&poetry["scripts"]));
    manifest.scripts = scripts.filter_map(|(_, script)| text(script)).collect();
    manifest
}

pub fn pipfile(document: &Value) -> Manifest {
    let mut manifest = empty();
    add_table(&mut manifest, &document["packages"], false);
    add_table(&mut manifest, &document["dev-packages"], true);
    manifest
}

fn add_table(manifest: &mut Manifest, table: &Value, dev: bool) {
    for (name, value) in entries(table).filter(|(name, _)| *name != "python") {
        let requirement = text(value).or_else(|| text(&value["version"])).unwrap_or_default();
        let name = Ecosystem::PyPI.normalise(name);
        manifest.dependencies.push(Dependency { name, requirement, dev });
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
            ("options", "install_requires") => {
                manifest.dependencies.extend(requirement(value, false));
            }
            ("options.entry_points", "console_scripts") => manifest.scripts.extend(script(value)),
            ("console_scripts", _) => manifest.scripts.push(value.to_owned()),
            _ => {}
        }
    }
    manifest
}

/// `setup.py` is a program. Only the literals that it gives to a keyword, a key or a variable are taken.
pub fn setup_py(text: &str) -> Manifest {
    let Ok(tree) = syntax::parse(FileId::default(), text, Grammar::Python) else { return empty() };
    let nodes = |range: std::ops::Range<u32>| range.map(|at| tree.node(at));
    let literals = |name: &str| -> Vec<&str> {
        let is_it = |node: &Node| {
            let is_binding = matches!(node.kind(), "keyword_argument" | "pair" | "assignment");
            is_binding && node.first().text().trim_matches(['"', '\'']) == name
        };
        let values =
            nodes(tree.root().indexes()).filter(is_it).map(|it| nodes(it.last().indexes()));
        // Only the first few are looked into, since they can nest.
        let mut texts = values.take(8).map(|it| {
            Vec::from_iter(it.filter(|it| it.kind() == "string_content").map(Node::text))
        });
        texts.find(|it| !it.is_empty()).unwrap_or_default()
    };
    let required = literals("install_requires").into_iter();
    Manifest {
        name: literals("name").first().map(|name| Ecosystem::PyPI.normalise(name)),
        dependencies: required.filter_map(|line| requirement(line, false)).collect(),
        scripts: literals("console_scripts").into_iter().filter_map(script).collect(),
        ..empty()
    }
}

fn script(line: &str) -> Option<String> {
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

pub fn requirements(text: &str) -> Manifest {
    let text = text.replace("\\\n", " ");
    Manifest {
        dependencies: text.lines().filter_map(|it| requirement(it, false)).collect(),
        ..empty()
    }
}

/// One requirement as PEP 508 writes it, less extras, markers, options and comments.
pub fn requirement(line: &str, dev: bool) -> Option<Dependency> {
    let line = line.split(['#', ';']).next()?.split(" -").next()?.trim();
    let end = line.find(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c));
    let (name, rest) = line.split_at(end.unwrap_or(line.len()));
    if !name.starts_with(|c: char| c.is_ascii_alphanumeric()) || rest.starts_with([':', '/', '+']) {
        return None;
    }
    let rest = rest.split_once(']').map_or(rest, |(_, rest)| rest);
    let requirement = rest.trim().trim_matches(['(', ')']).trim().to_owned();
    Some(Dependency { name: Ecosystem::PyPI.normalise(name), requirement, dev })
}

/// Whether an extra, a group or a requirements file is named for development.
pub fn is_dev(name: &str) -> bool {
    let starts = ["dev", "test", "lint", "doc", "typing", "bench"];
    name.split(['-', '_', '.', '/']).any(|word| starts.iter().any(|it| word.starts_with(it)))
        && !name.contains("docker")
}
