//! Reads the compiler options that move modules, following `extends`.

use serde_json::Value;

use super::imports;
use crate::load::View;
use crate::load::manifest::strings;
use crate::source::FileId;

/// Also what ends a cycle of `extends`.
const MAX_CONFIGS: usize = 12;

/// The paths that `paths` and `baseUrl` make of a bare specifier.
pub fn candidates(view: &View, folder: &str, specifier: &str) -> Vec<String> {
    let configs = chain(view, folder);
    let base = folder_option(view, &configs, "baseUrl");
    let aliases = option(view, &configs, |options| {
        options.get("paths").map(|paths| imports::mapped(paths, specifier))
    });
    let mut found = Vec::new();
    if let Some((declared_in, targets)) = aliases {
        let base = base.as_deref().unwrap_or(declared_in);
        found.extend(targets.iter().filter_map(|target| view.layout.join(base, target)));
    }
    found.extend(base.and_then(|base| view.layout.join(&base, specifier)));
    found
}

/// The nearest configuration, then those that it extends, in the order in which they win.
pub fn chain(view: &View, folder: &str) -> Vec<FileId> {
    let nearest = view.layout.ancestors(folder).find_map(|folder| {
        let name = ["tsconfig.json", "jsconfig.json"].into_iter().find(|it| view.has(&folder, it));
        view.file_in(&folder, name?)
    });
    let mut pending: Vec<FileId> = nearest.into_iter().collect();
    let mut configs = Vec::new();
    while let Some(file) = pending.pop().filter(|_| configs.len() < MAX_CONFIGS) {
        configs.push(file);
        let Some(config) = view.document(file) else { continue };
        let folder = view.folder_of(file);
        pending.extend(strings(&config["extends"]).take(MAX_CONFIGS).filter_map(|base| {
            view.file_in(folder, base).or_else(|| view.file_in(folder, &format!("{base}.json")))
        }));
    }
    configs
}

/// An option that names a folder, such as `outDir`.
pub fn folder_option(view: &View, configs: &[FileId], name: &str) -> Option<String> {
    let (declared_in, path) =
        option(view, configs, |options| options[name].as_str().map(str::to_owned))?;
    match path.strip_prefix("${configDir}") {
        Some(rest) => view.layout.join(view.folder_of(configs[0]), rest.trim_start_matches('/')),
        None => view.layout.join(declared_in, &path),
    }
}

/// The first value that `read` finds, with the folder of the file that gives it.
fn option<'t, T>(
    view: &View<'t>,
    configs: &[FileId],
    read: impl Fn(&Value) -> Option<T>,
) -> Option<(&'t str, T)> {
    configs.iter().find_map(|&file| {
        Some((view.folder_of(file), read(&view.document(file)?["compilerOptions"])?))
    })
}
