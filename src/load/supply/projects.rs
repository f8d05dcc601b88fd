//! Finds the target's projects by their manifests, and the manifests that cannot be read.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::load::manifest::{Ecosystem, Manifest};
use crate::load::{View, has_word, paths};
use crate::source::{FileId, Language, SourceFile};

/// The manifests of the target's projects. A folder inside a project has those of that project.
pub fn projects(view: &View) -> Vec<Arc<Manifest>> {
    let (mut found, folders) = (Vec::new(), folders(view));
    for ecosystem in Ecosystem::ALL {
        let before = found.len();
        for folder in &folders {
            found.extend(view.manifests_in(folder, ecosystem));
        }
        let is_used = |(id, file): (FileId, &SourceFile)| {
            view.target.was_walked(id) && file.language.map(Ecosystem::of) == Some(ecosystem)
        };
        let scripts = if ecosystem == Ecosystem::PyPI { scripts(view) } else { Vec::new() };
        let stands_alone = view.target.single_file && !scripts.is_empty();
        if found.len() == before && !stands_alone && view.sources.iter().any(is_used) {
            found.extend(view.manifests_above("", ecosystem).next());
        }
        found.extend(scripts);
    }
    found
}

/// Whether the manifest is a Python script that names its own dependencies.
pub fn is_script(file: &SourceFile) -> bool {
    file.language == Some(Language::Python) && paths::name(&file.path) != "setup.py"
}

fn scripts(view: &View) -> Vec<Arc<Manifest>> {
    let files = view.sources.iter().filter(|(id, file)| {
        view.target.was_walked(*id) && is_script(file) && !paths::is_incidental(&file.path)
    });
    files.filter(|_| !view.target.published).filter_map(|(id, _)| view.manifest(id)).collect()
}

/// In a published package, only the top folder is a project.
pub(super) fn folders<'t>(view: &View<'t>) -> BTreeSet<&'t str> {
    let files = view.sources.iter().filter(|(id, file)| {
        view.target.was_walked(*id) && file.language.is_none() && !paths::is_incidental(&file.path)
    });
    let below = files.map(|(_, file)| paths::folder(&file.path));
    let is_bundle = view.has("", "manifest.json");
    below.filter(|_| !view.target.published || is_bundle).chain([""]).collect()
}

/// Manifests that cannot be read or do not parse, and so declare nothing that we can see.
pub(super) fn damaged(view: &View) -> Vec<String> {
    const DOCUMENTS: &str = "package.json pyproject.toml Pipfile server.json";
    const OTHERS: &str = "go.mod setup.cfg requirements.txt";
    let is_damaged = |path: &String| match (view.file(path), paths::name(path)) {
        (None, _) => true,
        // Without its name, the module's own packages are taken for libraries.
        (Some(file), "go.mod") => view.manifest(file).is_none_or(|module| module.name.is_none()),
        (Some(file), name) => {
            has_word(DOCUMENTS, name) && view.document(file).is_none_or(|it| !it.is_object())
        }
    };
    let has_one_project = view.target.published && !view.has("", "manifest.json");
    let is_project =
        |folder: &str| !paths::is_outside(folder) && (folder.is_empty() || !has_one_project);
    let files = view.target.listed_files().filter(|(folder, name)| {
        (has_word(DOCUMENTS, name) || has_word(OTHERS, name)) && is_project(folder)
    });
    let files = files.map(|(folder, name)| paths::child(folder, name));
    let files: BTreeSet<_> = files
        .filter(|path| !paths::is_incidental(path) && !view.target.is_uncommitted(path))
        .collect();
    files.into_iter().filter(|_| !view.target.single_file).filter(is_damaged).collect()
}

/// Whether the project's own documents have users install it from a registry.
pub(super) fn is_advertised(view: &View, folder: &str, name: &str) -> bool {
    const INSTALLERS: &str = "npx bunx dlx uvx pipx install add identifier";
    /// The options of a command, or the keys of a client's configuration.
    const MOST_BETWEEN: usize = 4;
    let is_document =
        |it: &&str| it.to_ascii_lowercase().starts_with("readme") || *it == "server.json";
    let files =
        view.file_names(folder).filter(is_document).filter_map(|it| view.file_in(folder, it));
    files.take(4).any(|file| {
        let mut since_installer = usize::MAX;
        let is_gap = |c: char| c.is_whitespace() || "\"'`,:[]=".contains(c);
        view.sources[file].text.split(is_gap).filter(|it| !it.is_empty()).any(|word| {
            let is_near = since_installer <= MOST_BETWEEN;
            since_installer = match word {
                _ if has_word(INSTALLERS, word) => 0,
                _ if word.starts_with('-') || word == "args" || word == "run" => {
                    since_installer.saturating_add(1)
                }
                _ => usize::MAX,
            };
            is_near
                && word
                    .strip_prefix(name)
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with('@'))
        })
    })
}
