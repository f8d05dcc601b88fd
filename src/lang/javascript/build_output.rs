//! Tells compiled JavaScript from source, and finds the source that a built path stands for.

use super::{imports, tsconfig};
use crate::load::{View, has_word, paths};
use crate::source::{FileId, Language};

const OUTPUT_FOLDERS: &str = "dist build out";

/// Whether the file was built from source that is present too.
pub fn is_output(view: &View, file: FileId) -> bool {
    let path = &view.sources[file].path;
    if view.sources[file].language != Some(Language::JavaScript) {
        return false;
    }
    let twin = format!("{}.ts", paths::without_extension(paths::name(path)));
    if view.has(paths::folder(path), &twin) {
        return true;
    }
    let Some((project, output, _)) = split(view, path) else { return false };
    // `lib` and `bin` are as often written by hand. A bundle has no twin of its own name.
    let is_conventional = has_word(OUTPUT_FOLDERS, paths::name(&output));
    (is_conventional && has_source(view, &paths::child(&project, "src")))
        || source(view, path).is_some_and(|source| {
            is_conventional || view.sources[source].language == Some(Language::TypeScript)
        })
}

fn has_source(view: &View, folder: &str) -> bool {
    view.file_names(folder).any(|name| has_word("ts tsx mts js mjs", paths::extension(name)))
}

/// The source of a path in an output folder, whether or not the output exists.
pub fn source(view: &View, path: &str) -> Option<FileId> {
    let (project, _, rest) = split(view, path)?;
    let declared = tsconfig::folder_option(view, &tsconfig::chain(view, &project), "rootDir");
    let usual = ["src", "source", "lib", ""].map(|name| view.layout.join(&project, name));
    let roots: Vec<String> = [declared].into_iter().chain(usual).flatten().collect();
    let without_format = rest.split_once('/').filter(|(it, _)| has_word("esm cjs es node", it));
    for rest in [rest.as_str()].into_iter().chain(without_format.map(|(_, rest)| rest)) {
        let is_script = has_word("js mjs cjs jsx", paths::extension(rest));
        let stem = if is_script { paths::without_extension(rest) } else { rest };
        let stems = roots.iter().flat_map(|root| {
            [stem.to_owned(), format!("{stem}/index")].map(|it| view.layout.join(root, &it))
        });
        let mut files = stems.flatten().filter_map(|stem| imports::file_at(view, &stem, None));
        if let Some(file) = files.find(|file| view.sources[*file].path != path) {
            return Some(file);
        }
    }
    None
}

/// A path as its project, its output folder, and the rest.
fn split(view: &View, path: &str) -> Option<(String, String, String)> {
    view.layout.ancestors(paths::folder(path)).find_map(|project| {
        let is_project = view.has(&project, "package.json") || view.has(&project, "tsconfig.json");
        if !is_project && !project.is_empty() {
            return None;
        }
        let declared = tsconfig::folder_option(view, &tsconfig::chain(view, &project), "outDir");
        let declared = declared.filter(|output| {
            view.layout.below(&project, output).is_some_and(|below| !below.is_empty())
        });
        let usual = ["dist", "build", "out", "lib", "bin"].map(|it| view.layout.join(&project, it));
        [declared].into_iter().chain(usual).flatten().find_map(|output| {
            let rest = view.layout.below(&output, path)?;
            Some((project.clone(), output, rest))
        })
    })
}
