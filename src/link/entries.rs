//! Finds where execution starts.

use serde_json::Value;

use crate::ir::{Module, Pattern, Stmt};
use crate::lang::Resolution;
use crate::lang::Workspace;
use crate::lang::javascript::imports as javascript;
use crate::lang::python::imports as python;
use crate::load::manifest::{entries, strings};
use crate::load::{View, has_word, paths};
use crate::source::{FileId, Language, Sources};

type Entry = (FileId, Option<String>);

/// What the target's manifests name, wherever it lies.
pub fn declared(view: &View, workspace: &Workspace) -> Vec<Entry> {
    let mut found = Vec::new();
    for (id, file) in view.sources.iter().filter(|(id, _)| view.target.was_walked(*id)) {
        if view.target.single_file {
            found.push((id, None));
        } else if !paths::is_incidental(workspace.telling_part(&file.path)) {
            found.extend(named_by(view, id));
        }
    }
    found.retain(|(file, _)| view.sources[*file].language.is_some());
    found
}

/// What a manifest names. Looking notes any of it that cannot be read.
pub fn named_by(view: &View, manifest: FileId) -> Vec<Entry> {
    let folder = view.folder_of(manifest);
    let plain = |files: Vec<FileId>| files.into_iter().map(|file| (file, None)).collect();
    let document = || view.document(manifest).unwrap_or_default();
    match paths::name(&view.sources[manifest].path) {
        "package.json" => plain(package(view, folder, &document())),
        "manifest.json" => plain(bundle(view, folder, &document()["server"])),
        "pyproject.toml" | "setup.cfg" | "setup.py" => scripts(view, manifest, folder),
        "entry_points.txt" => scripts(view, manifest, paths::folder(folder)),
        "mcp.json" | ".mcp.json" => plain(client_config(view, folder, &document())),
        "Dockerfile" | "Containerfile" => plain(image(view, folder, &view.sources[manifest].text)),
        _ => Vec::new(),
    }
}

fn client_config(view: &View, folder: &str, config: &Value) -> Vec<FileId> {
    let servers = entries(&config["mcpServers"]).chain(entries(&config["servers"]));
    let words = servers.flat_map(|(_, it)| strings(&it["command"]).chain(strings(&it["args"])));
    in_command(view, folder, words)
}

fn image(view: &View, folder: &str, dockerfile: &str) -> Vec<FileId> {
    let lines = dockerfile.lines().filter_map(|line| line.trim().split_once(char::is_whitespace));
    let commands = lines.filter(|(verb, _)| has_word("CMD ENTRYPOINT", &verb.to_ascii_uppercase()));
    in_command(view, folder, commands.flat_map(|(_, it)| it.split([' ', '\t', ',', '[', ']'])))
}

fn package(view: &View, folder: &str, package: &Value) -> Vec<FileId> {
    let bin = &package["bin"];
    let programs = strings(bin).chain(entries(bin).filter_map(|(_, path)| path.as_str()));
    let mut files: Vec<FileId> = programs.filter_map(|path| script(view, folder, path)).collect();
    let start = package["scripts"]["start"].as_str().unwrap_or_default();
    files.extend(in_command(view, folder, start.split_whitespace()));
    if package.get("main").or(package.get("exports")).is_some() {
        files.extend(javascript::package_export(view, folder, ""));
    }
    files
}

/// The `server` of an MCP bundle's manifest.
fn bundle(view: &View, folder: &str, server: &Value) -> Vec<FileId> {
    let config = &server["mcp_config"];
    let words = strings(&config["command"]).chain(strings(&config["args"]));
    let named = strings(&server["entry_point"]).filter_map(|path| script(view, folder, path));
    named.chain(in_command(view, folder, words)).collect()
}

fn in_command<'a>(view: &View, folder: &str, words: impl Iterator<Item = &'a str>) -> Vec<FileId> {
    let words = words.map(|it| it.trim_matches(['"', '\'']).trim_start_matches("${__dirname}/"));
    let is_script = |word: &&str| has_word("js mjs cjs ts mts py", paths::extension(word));
    words.filter(is_script).filter_map(|path| script(view, folder, path)).collect()
}

fn script(view: &View, folder: &str, path: &str) -> Option<FileId> {
    javascript::module_at(view, &view.layout.join(folder, &path.replace('\\', "/"))?, None)
}

fn scripts(view: &View, manifest: FileId, folder: &str) -> Vec<Entry> {
    let Some(manifest) = view.manifest(manifest) else { return Vec::new() };
    let entry = |script: &String| {
        let (module, function) = script.split_once(':').unwrap_or((script, ""));
        let function = function.split_whitespace().next().map(str::to_owned);
        match python::script_module(view, folder, module.trim())? {
            Resolution::File(file) => Some((file, function)),
            _ => None,
        }
    };
    manifest.scripts.iter().filter_map(entry).collect()
}

/// Python's `__main__.py`, and the file of a Go `package main` that has the function.
pub fn conventional(sources: &Sources, module: &Module) -> Option<Entry> {
    let file = &sources[module.file];
    match module.language {
        Language::Python if paths::name(&file.path) == "__main__.py" => Some((module.file, None)),
        Language::Go if module.package.as_deref() == Some("main") => {
            let is_main = |statement: &Stmt| matches!(statement, Stmt::Declare { target: Pattern::Name(name), .. } if &**name == "main");
            module.body.iter().any(is_main).then(|| (module.file, Some("main".to_owned())))
        }
        _ => None,
    }
}
