//! Tells the target's own source from its tests, examples, vendored code and build output.

use std::collections::BTreeSet;

use crate::lang::Workspace;
use crate::lang::javascript::build_output;
use crate::lang::javascript::tsconfig;
use crate::load::manifest::strings;
use crate::load::{View, has_word, paths};
use crate::source::{FileId, Language, SourceFile};

/// The source files that the walk found, as own and other. Only paths below the target count,
/// so a folder of examples is own code when it is the target.
pub fn split(view: &View, workspace: &Workspace) -> (BTreeSet<FileId>, BTreeSet<FileId>) {
    let walked = view.sources.iter().filter(|(id, _)| view.target.was_walked(*id));
    let source: Vec<FileId> = walked.filter_map(|(id, file)| file.language.map(|_| id)).collect();
    if view.target.single_file {
        return (source.into_iter().collect(), BTreeSet::new());
    }
    let is_built = |file: &FileId| build_output::is_output(view, *file);
    let runs_output = view.target.published && source.iter().any(is_built);
    source.into_iter().partition(|file| {
        let path = &view.sources[*file].path;
        is_own_path(workspace.telling_part(path))
            && !is_uncompiled_example(view, *file)
            && !is_development_script(view, *file)
            && match view.sources[*file].language {
                Some(Language::TypeScript) => !runs_output,
                Some(Language::JavaScript) if runs_output => {
                    is_built(file) || !path.starts_with("src/")
                }
                Some(Language::JavaScript) => !is_built(file),
                Some(Language::Python) => !path.starts_with("build/lib/"),
                _ => true,
            }
    })
}

/// TypeScript that is named like an example, and lies outside the folder that is compiled.
fn is_uncompiled_example(view: &View, file: FileId) -> bool {
    let source = &view.sources[file];
    let mut words = paths::without_extension(paths::name(&source.path)).split(['.', '-', '_']);
    source.language == Some(Language::TypeScript)
        && words.any(|word| has_word("example examples sample demo", word))
        && tsconfig::folder_option(view, &tsconfig::chain(view, view.folder_of(file)), "rootDir")
            .is_some_and(|root| view.layout.below(&root, &source.path).is_none())
}

/// A file in a package's folder of scripts, if the package is published without that folder, or
/// the file is named for development. One that an entry point names or imports is own all the same.
fn is_development_script(view: &View, file: FileId) -> bool {
    let folder = view.folder_of(file);
    let name = paths::name(folder);
    if view.target.published || !has_word("scripts hack", name) {
        return false;
    }
    let package = view.file_in(paths::folder(folder), "package.json");
    let is_left_out = package.and_then(|it| view.document(it)).is_some_and(|package| {
        let tops = strings(&package["files"]).map(|it| paths::parts(it).find(|it| *it != "."));
        let mut tops = tops.flatten().peekable();
        !package["bin"].is_null()
            && tops.peek().is_some()
            && !tops.any(|top| top == name || top.starts_with('*') && !top.contains('.'))
    });
    let stem = paths::without_extension(paths::name(&view.sources[file].path));
    is_left_out || stem.split(['.', '-', '_']).any(|word| has_word("dev debug mock", word))
}

pub fn is_own_path(path: &str) -> bool {
    !paths::is_incidental(path) && !is_test_or_declaration(paths::name(path))
}

/// Whether an imported file may be code, rather than data or an asset for a bundler.
pub fn could_run(path: &str) -> bool {
    let data = "json toml yaml yml txt md html css scss svg png jpg gif ico webp woff woff2";
    !has_word(data, paths::extension(path))
}

fn is_test_or_declaration(name: &str) -> bool {
    let stem = paths::without_extension(name);
    match paths::extension(name) {
        "go" => stem.ends_with("_test"),
        "py" => stem.starts_with("test_") || stem.ends_with("_test") || stem == "conftest",
        _ => has_word("test spec e2e bench eval stories d test-d", paths::extension(stem)),
    }
}

/// A quick sign that a file is part of a server or of a client.
pub fn mentions_sdk(file: &SourceFile) -> bool {
    struct NamesSdk(bool);
    file.noted(|| NamesSdk(names_sdk(&file.text))).0
}

pub fn names_sdk(text: &str) -> bool {
    let signs = [
        "modelcontextprotocol/",
        "from mcp",
        "import mcp",
        "fastmcp",
        "litemcp",
        "/mcp-go",
        "tools/call",
        "mcp-framework",
        "mcp-nest",
        "'tmcp'",
        "\"tmcp\"",
        "fastapi_mcp",
        "/go-mcp",
        "/foxy-contexts",
        "FreePeak/cortex",
    ];
    signs.iter().any(|sign| text.contains(sign))
}
