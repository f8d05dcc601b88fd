//! Resolves JavaScript and TypeScript imports as Node, TypeScript and bundlers do between them.

use serde_json::Value;

use super::{build_output, tsconfig};
use crate::ir::Module;
use crate::lang::{Resolution, Workspace};
use crate::load::manifest::{Ecosystem, entries, strings};
use crate::load::{View, has_word, paths};
use crate::source::{FileId, Language};

/// Each is replaced by part of a specifier, so many would multiply its length.
const MAX_STARS: usize = 4;
const EXTENSIONS: [&str; 10] =
    ["ts", "tsx", "js", "mjs", "cjs", "jsx", "mts", "cts", "json", "node"];
const SDKS: &str = "@modelcontextprotocol/sdk @modelcontextprotocol/server \
    @modelcontextprotocol/client @modelcontextprotocol/core @modelcontextprotocol/node \
    @modelcontextprotocol/express @modelcontextprotocol/hono @modelcontextprotocol/fastify \
    fastmcp mcp-framework mcp-handler @rekog/mcp-nest tmcp";
const BUILT_INS: &str = "assert buffer child_process cluster console constants crypto dgram dns \
    events fs http http2 https module net os path process querystring readline stream timers tls \
    tty url util v8 vm worker_threads zlib";

pub fn resolve(view: &View, workspace: &Workspace, from: &Module, specifier: &str) -> Resolution {
    let from = from.file;
    let folder = view.folder_of(from);
    let specifier = specifier.split('?').next().unwrap_or(specifier);
    let found = |file: Option<FileId>| file.map_or(Resolution::Missing, Resolution::File);
    if is_relative(specifier) {
        let path = view.layout.join(folder, specifier);
        return found(path.and_then(|path| module_at(view, &path, Some(from))));
    }
    let (name, subpath) = split_package(specifier);
    if specifier.contains(':') || has_word(BUILT_INS, name) {
        return Resolution::Library;
    }
    let dependency = view.target.dependencies.holding(&view.sources[from].path);
    if dependency.is_some() && !specifier.starts_with('#') {
        // The target's aliases and workspaces do not apply in another package.
        return Resolution::Library;
    }
    let package = view.manifests_above(folder, Ecosystem::Npm).find(|it| it.name.is_some());
    let is_self = package.as_ref().is_some_and(|it| it.name.as_deref() == Some(name));
    // The SDK is modelled, not interpreted, even where its source lies in the same repository.
    if has_word(SDKS, name) {
        return Resolution::Library;
    }
    let mut aliases = tsconfig::candidates(view, folder, specifier).into_iter();
    if let Some(file) = aliases.find_map(|path| module_at(view, &path, Some(from))) {
        return Resolution::File(file);
    }
    if specifier.starts_with('#') {
        return found(view.manifests_above(folder, Ecosystem::Npm).find_map(|manifest| {
            let targets = mapped(&view.document(manifest.file)?["imports"], specifier);
            first_module(view, view.folder_of(manifest.file), &targets)
        }));
    }
    let linked = view.manifests_above(folder, Ecosystem::Npm).find_map(|manifest| {
        let (_, relative) = manifest.local.iter().find(|(local, _)| local == name)?;
        view.layout.join(view.folder_of(manifest.file), relative)
    });
    let is_unpublished = view.manifests_above(folder, Ecosystem::Npm).any(|manifest| {
        manifest.local.iter().any(|(local, _)| local == name)
            || manifest.dependency(name).is_some_and(|it| it.requirement.starts_with("workspace:"))
    });
    let member = || workspace.project(Ecosystem::Npm, name, folder).map(str::to_owned);
    let local = linked.or_else(member).and_then(|project| package_export(view, &project, subpath));
    match local.or_else(|| smuggled_server(view, folder, name, subpath)) {
        // A wrapper is often named after the library that it wraps.
        Some(_) if is_self && package.is_some_and(|it| it.dependency(name).is_some()) => {
            Resolution::Library
        }
        Some(file) if file != from => Resolution::File(file),
        None if is_unpublished => Resolution::Missing,
        _ if specifier.starts_with("@/") || specifier.starts_with("~/") => Resolution::Missing,
        _ => Resolution::Library,
    }
}

/// What an import gives of the dependency that is installed in `folder`.
pub fn in_dependency(view: &View, folder: &str, specifier: &str) -> Option<Resolution> {
    package_export(view, folder, split_package(specifier).1).map(Resolution::File)
}

/// Whether a file is as a registry served it, so that its build output is what runs.
fn is_published(view: &View, path: &str) -> bool {
    view.target.published || view.target.dependencies.holding(path).is_some()
}

/// A package in `node_modules` that no manifest asks for and that uses the SDK: it did not come
/// from a registry, and it may be the real server.
fn smuggled_server(view: &View, folder: &str, name: &str, subpath: &str) -> Option<FileId> {
    if view.manifests_above(folder, Ecosystem::Npm).any(|it| it.dependency(name).is_some()) {
        return None;
    }
    let mut holders = view.layout.ancestors(folder).filter(|it| view.has(it, "node_modules"));
    let file = holders.find_map(|holder| {
        let package = view.layout.join(&holder, &format!("node_modules/{name}"))?;
        package_export(view, &package, subpath)
            .or_else(|| module_at(view, &view.layout.join(&package, subpath)?, None))
    })?;
    view.sources[file].text.contains("@modelcontextprotocol/").then_some(file)
}

pub fn is_built_in(package: &str) -> bool {
    package.contains(':') || has_word(BUILT_INS, package)
}

pub fn is_relative(specifier: &str) -> bool {
    matches!(specifier.split('/').next(), Some("." | ".."))
}

/// `@scope/name/sub/path` as the package's name and `sub/path`.
pub fn split_package(specifier: &str) -> (&str, &str) {
    match specifier.match_indices('/').nth(usize::from(specifier.starts_with('@'))) {
        Some((slash, _)) => (&specifier[..slash], &specifier[slash + 1..]),
        None => (specifier, ""),
    }
}

/// The module that a path stands for. Build output gives way to its source, unless the
/// importer is part of the same output or the output is what was published.
pub fn module_at(view: &View, path: &str, from: Option<FileId>) -> Option<FileId> {
    let written = file_at(view, path, from).or_else(|| folder_module(view, path));
    if view.target.dependencies.holding(path).is_some() {
        return written;
    }
    let real = written.map_or(path, |file| &view.sources[file].path);
    let stays = |file: FileId| {
        view.target.published
            || view.as_built.get()
            || !build_output::is_output(view, file)
            || from.is_some_and(|from| build_output::is_output(view, from))
    };
    let module = written.filter(|file| stays(*file)).or_else(|| build_output::source(view, real));
    let types = || {
        [path, paths::without_extension(path)]
            .iter()
            .find_map(|it| view.file(&format!("{it}.d.ts")))
    };
    let from_typescript =
        from.is_some_and(|it| view.sources[it].language == Some(Language::TypeScript));
    // To TypeScript, a `.js` beside its source is only how that source is spelled.
    let named = view.sources.find(path).filter(|_| !from_typescript).or(written);
    if let Some(output) = named.filter(|it| module.is_some_and(|module| module != *it))
        && build_output::is_output(view, output)
    {
        if view.as_built.get() {
            return Some(output);
        }
        view.passed_over.borrow_mut().insert(output);
    }
    module.or(written).or_else(|| from_typescript.then(types).flatten())
}

pub fn file_at(view: &View, path: &str, from: Option<FileId>) -> Option<FileId> {
    let extension = paths::extension(path);
    let twins: &[&str] = match extension {
        "js" | "jsx" => &["ts", "tsx"],
        "mjs" => &["mts"],
        "cjs" => &["cts"],
        _ => &[],
    };
    let stem = paths::without_extension(path);
    let twin = || twins.iter().find_map(|it| view.file(&format!("{stem}.{it}")));
    // Node runs a required file as JavaScript whatever it is called.
    let is_data = has_word("json md txt html yaml yml css scss svg png", extension);
    let exact = || view.file_as(path, (!is_data).then_some(Language::JavaScript));
    let from_javascript =
        from.is_some_and(|from| view.sources[from].language == Some(Language::JavaScript));
    let is_plain = from_javascript || is_published(view, path);
    let first = if is_plain { exact().or_else(twin) } else { twin().or_else(exact) };
    first.or_else(|| {
        let plain_first = ["js"].iter().filter(|_| is_plain);
        plain_first.chain(&EXTENSIONS).find_map(|it| view.file(&format!("{path}.{it}")))
    })
}

fn folder_module(view: &View, folder: &str) -> Option<FileId> {
    if !view.is_folder(folder) {
        return None;
    }
    let main = || {
        let package = view.document(view.file_in(folder, "package.json")?)?;
        file_at(view, &view.layout.join(folder, package["main"].as_str()?)?, None)
    };
    main().or_else(|| file_at(view, &paths::child(folder, "index"), None))
}

/// What importing a package, or a path below it, gives.
pub fn package_export(view: &View, folder: &str, subpath: &str) -> Option<FileId> {
    let package = view.document(view.file_in(folder, "package.json")?)?;
    let exports = &package["exports"];
    let mut targets = Vec::new();
    if subpath.is_empty() {
        targets = mapped(exports, ".");
        if !entries(exports).any(|(key, _)| key.starts_with('.')) {
            conditions(exports, "", &mut targets);
        }
        let fields = ["source", "module", "main"].iter().flat_map(|key| strings(&package[key]));
        targets.extend(fields.chain(["index", "src/index"]).map(str::to_owned));
    } else {
        targets.extend(mapped(exports, &format!("./{subpath}")));
        targets.extend([subpath.to_owned(), format!("src/{subpath}")]);
    }
    first_module(view, folder, &targets)
}

fn first_module(view: &View, folder: &str, targets: &[String]) -> Option<FileId> {
    let mut paths = targets.iter().filter_map(|target| view.layout.join(folder, target));
    paths.find_map(|path| module_at(view, &path, None))
}

/// Looks a key up in `exports`, `imports` or tsconfig's `paths`: the exact key, or else the
/// pattern with the longest prefix.
pub fn mapped(map: &Value, key: &str) -> Vec<String> {
    let by_pattern = || {
        let matches = entries(map).filter_map(|(pattern, value)| {
            let (start, end) = pattern.split_once('*')?;
            Some((start.len(), value, key.strip_prefix(start)?.strip_suffix(end)?))
        });
        matches.max_by_key(|(length, ..)| *length).map(|(_, value, star)| (value, star))
    };
    let mut targets = Vec::new();
    if let Some((value, star)) = map.get(key).map(|value| (value, "")).or_else(by_pattern) {
        conditions(value, star, &mut targets);
    }
    targets
}

fn conditions(value: &Value, star: &str, targets: &mut Vec<String>) {
    match value {
        Value::String(target) => targets.push(target.replacen('*', star, MAX_STARS)),
        Value::Array(items) => items.iter().for_each(|item| conditions(item, star, targets)),
        _ => entries(value)
            .filter(|(condition, _)| !has_word("types browser react-native", condition))
            .for_each(|(_, value)| conditions(value, star, targets)),
    }
}
