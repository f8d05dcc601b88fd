//! Resolves Go import paths through `go.mod`, local replacements and `go.work`.

use crate::ir::Module;
use crate::lang::{Resolution, Workspace};
use crate::load::manifest::Ecosystem;
use crate::load::{View, paths};
use crate::source::FileId;

const SDKS: [&str; 6] = [
    "github.com/modelcontextprotocol/go-sdk",
    "github.com/mark3labs/mcp-go",
    "github.com/metoro-io/mcp-golang",
    "github.com/ThinkInAIXYZ/go-mcp",
    "github.com/FreePeak/cortex",
    "github.com/strowk/foxy-contexts",
];

/// The versions by which a module is required when only a workspace provides it.
const UNPUBLISHED: [&str; 2] = ["v0.0.0", "v0.0.0-00010101000000-000000000000"];

pub fn resolve(view: &View, workspace: &Workspace, from: &Module, import: &str) -> Resolution {
    let from = from.file;
    // The SDK is modelled, not interpreted, even where its source lies in the same repository.
    if SDKS.iter().any(|sdk| below(sdk, import).is_some()) {
        return Resolution::Library;
    }
    if view.target.dependencies.holding(&view.sources[from].path).is_some() {
        return Resolution::Library;
    }
    let folder = view.folder_of(from);
    let Some(module) = view.manifests_above(folder, Ecosystem::Go).next() else {
        return without_module(view, import);
    };
    let root = view.folder_of(module.file);
    // The longest module path that the import starts with provides it.
    let ends = import.rmatch_indices('/').map(|(end, _)| end);
    for path in [import.len()].into_iter().chain(ends).map(|end| &import[..end]) {
        let replaced = module.local.iter().find(|(old, _)| old == path);
        let provider = match replaced {
            _ if module.name.as_deref() == Some(path) => Some(root.to_owned()),
            Some((_, relative)) => view.layout.join(root, relative),
            None => workspace.project(Ecosystem::Go, path, folder).map(str::to_owned),
        };
        let package = provider.and_then(|it| view.layout.join(&it, below(path, import)?));
        match package.map(|package| files_in(view, &package)) {
            Some(files) if files.is_empty() => return Resolution::Missing,
            Some(files) => return Resolution::Package(files),
            None if replaced.is_some() => return Resolution::Missing,
            None if let Some(dependency) = module.dependency(path) => {
                if UNPUBLISHED.contains(&&*dependency.requirement) {
                    return Resolution::Missing;
                }
                break;
            }
            None => {}
        }
    }
    Resolution::Library
}

/// What an import gives of the module whose files are in `folder`.
pub fn in_dependency(view: &View, folder: &str, module: &str, import: &str) -> Option<Resolution> {
    let files = files_in(view, &view.layout.join(folder, below(module, import)?)?);
    (!files.is_empty()).then_some(Resolution::Package(files))
}

fn below<'a>(module: &str, import: &'a str) -> Option<&'a str> {
    let rest = import.strip_prefix(module)?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// A folder copied out of its module has no `go.mod`. Its packages are then known by their
/// path after the host, the owner and the repository.
fn without_module(view: &View, import: &str) -> Resolution {
    let rest = import.splitn(4, '/').nth(3).and_then(|rest| view.layout.join("", rest));
    let files = rest.map(|folder| files_in(view, &folder)).filter(|files| !files.is_empty());
    files.map_or(Resolution::Library, Resolution::Package)
}

/// Files with opposite build tags are all kept, since any of them may be the one that runs.
pub fn files_in(view: &View, folder: &str) -> Vec<FileId> {
    let names =
        view.file_names(folder).filter(|it| it.ends_with(".go") && !it.ends_with("_test.go"));
    let mut files: Vec<FileId> =
        names.filter_map(|name| view.file(&paths::child(folder, name))).collect();
    files.retain(|file| !is_ignored(view, *file));
    files.sort();
    files
}

/// A generator or script that shares a package's folder without being part of it.
pub fn is_ignored(view: &View, file: FileId) -> bool {
    let mut header =
        view.sources[file].text.lines().take_while(|it| it.is_empty() || it.starts_with("//"));
    header.any(|line| line.trim_end() == "//go:build ignore")
}
