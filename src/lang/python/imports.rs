//! Resolves Python imports. `sys.path` is not known, so the folders that could be on it are
//! tried in order of likelihood, with care that a local name does not capture a library's.

use crate::ir::Module;
use crate::lang::{Resolution, Workspace};
use crate::load::manifest::Ecosystem;
use crate::load::{View, has_word, paths};

const MAX_IMPORTS_TRIED: usize = 20;
const SDKS: &str = "mcp fastmcp";
/// The standard modules that projects also name their own after, or that rules care about.
const STANDARD: &str = "abc argparse ast asyncio base64 builtins calendar cmd code codecs \
    collections concurrent configparser contextlib copy csv ctypes dataclasses datetime email \
    enum errno fnmatch functools glob hashlib hmac html http importlib inspect io ipaddress \
    itertools json logging marshal math multiprocessing operator os pathlib pickle platform \
    profile pty queue random re resource runpy secrets select shelve shlex shutil signal site \
    socket sqlite3 ssl stat statistics string subprocess sys tarfile tempfile threading time \
    token trace traceback types typing urllib uuid warnings webbrowser xml zipfile";
/// Libraries that are often used without being declared, or under another name.
const POPULAR: &str = "aiohttp anyio docker dotenv fastapi flask git github httpx jwt openai \
    pydantic redis requests sqlalchemy starlette uvicorn yaml";

pub fn resolve(view: &View, workspace: &Workspace, from: &Module, specifier: &str) -> Resolution {
    let folder = view.folder_of(from.file);
    let dotted = specifier.trim_start_matches('.');
    if let Some(levels) = (specifier.len() - dotted.len()).checked_sub(1) {
        let base = view.layout.ancestors(folder).nth(levels);
        let found = base.and_then(|base| {
            find(view, &base, dotted).or_else(|| data_folder(view, &base, dotted))
        });
        return found.unwrap_or(Resolution::Missing);
    }
    // The target's folders are not on the path of an installed package.
    if view.target.dependencies.holding(&view.sources[from.file].path).is_some() {
        return Resolution::Library;
    }
    let top = dotted.split('.').next().unwrap_or_default();
    if top.is_empty() || has_word(STANDARD, top) && !view.has(folder, &format!("{top}.py")) {
        return Resolution::Library;
    }
    if let Some(found) = in_target_package(view, top, dotted) {
        return found;
    }
    let mut roots = roots(view, workspace, folder, top);
    roots.retain(|root| {
        find(view, root, top)
            .is_some_and(|it| it != Resolution::File(from.file) || is_init(view, from))
    });
    // A file that changes the search path may mean any folder that has such a module.
    if let ([], holders @ [_, ..]) = (&roots[..], workspace.python_folders(top))
        && from.specifiers.iter().take(MAX_IMPORTS_TRIED).any(|it| has_word("sys site", it))
        && ["sys.path", "addsitedir"].iter().any(|it| view.sources[from.file].text.contains(it))
        && !is_library(view, folder, top)
    {
        roots.extend(holders.iter().take(MAX_IMPORTS_TRIED).cloned());
    }
    if !roots.is_empty() && is_library(view, folder, top) {
        roots.retain(|root| shadows(view, from, root, top));
    }
    let found: Vec<Resolution> = roots.iter().filter_map(|it| find(view, it, dotted)).collect();
    // A module anywhere on the path wins over a namespace package.
    if let Some(best) = found.iter().find(|it| **it != Resolution::Namespace).or(found.first()) {
        return best.clone();
    }
    // The other parts of a namespace package can be installed ones.
    let parents = dotted.rmatch_indices('.').map(|(end, _)| &dotted[..end]);
    let mut local =
        parents.flat_map(|it| roots.iter().filter_map(move |root| find(view, root, it)));
    if local.any(|it| it != Resolution::Namespace) || is_unpublished(view, folder, dotted) {
        Resolution::Missing
    } else {
        Resolution::Library
    }
}

/// Whether a manifest takes the module's project from a folder or from the workspace.
fn is_unpublished(view: &View, folder: &str, dotted: &str) -> bool {
    let ends = dotted.match_indices('.').map(|(end, _)| end).chain([dotted.len()]).take(2);
    let names: Vec<_> = ends.map(|end| Ecosystem::PyPI.normalise(&dotted[..end])).collect();
    !names.iter().any(|name| has_word(SDKS, name))
        && (view.manifests_above(folder, Ecosystem::PyPI))
            .any(|manifest| manifest.local.iter().any(|(name, _)| names.contains(name)))
}

fn is_init(view: &View, module: &Module) -> bool {
    paths::name(&view.sources[module.file].path) == "__init__.py"
}

/// When the target is itself a package and nothing above it can be read, it is still imported
/// by its own name.
fn in_target_package(view: &View, top: &str, dotted: &str) -> Option<Resolution> {
    if view.target.folder_name != top || view.layout.join("", "..").is_some() {
        return None;
    }
    let is_package = view.has("", "__init__.py") && find(view, "", top).is_none();
    (is_package && !has_word(SDKS, top))
        .then(|| find(view, "", &dotted[top.len()..]).unwrap_or(Resolution::Missing))
}

fn roots(view: &View, workspace: &Workspace, folder: &str, top: &str) -> Vec<String> {
    let (packages, plain): (Vec<_>, Vec<_>) =
        view.layout.ancestors(folder).partition(|it| view.has(it, "__init__.py"));
    let mut roots = Vec::new();
    for root in plain {
        let src = view.has(&root, "src").then(|| view.layout.join(&root, "src")).flatten();
        roots.push(root);
        roots.extend(src);
    }
    // A script is run from its folder even if that is a package too.
    roots.extend(packages);
    for (project, root) in workspace.python_providers(top) {
        let mut manifests = view.manifests_above(folder, Ecosystem::PyPI);
        if manifests.any(|manifest| manifest.dependency(project).is_some()) {
            roots.push(root.clone());
        }
    }
    roots
}

fn is_library(view: &View, folder: &str, top: &str) -> bool {
    [SDKS, STANDARD, POPULAR].iter().any(|list| has_word(list, top))
        || view.manifests_above(folder, Ecosystem::PyPI).any(|it| it.dependency(top).is_some())
}

/// Whether Python would take the local `top` under `root` instead of the library of that name.
fn shadows(view: &View, from: &Module, root: &str, top: &str) -> bool {
    let folder = view.folder_of(from.file);
    let project = paths::parts(root)
        .next_back()
        .filter(|it| *it == "src")
        .map_or(root, |_| paths::folder(root));
    let manifests = view.manifests_in(project, Ecosystem::PyPI);
    if manifests.iter().any(|it| it.name == Some(Ecosystem::PyPI.normalise(top))) {
        // It is that library. The SDK is modelled, not interpreted.
        return !has_word(SDKS, top);
    }
    let mut declared = view.manifests_above(folder, Ecosystem::PyPI);
    if has_word(SDKS, top)
        && declared.any(|it| SDKS.split(' ').any(|sdk| it.dependency(sdk).is_some()))
    {
        return false;
    }
    let is_script = root == folder && view.sources[from.file].text.contains("__main__");
    let is_on_path = is_script || project.is_empty() || !manifests.is_empty();
    if !is_on_path || (view.has(root, "__init__.py") && !is_script) {
        return false;
    }
    // Every import of that name in the file must work, or its author meant the library.
    let is_other_file = |dotted: &str| matches!(find(view, root, dotted), Some(Resolution::File(file)) if file != from.file);
    let provides = |dotted: &str| {
        let Some((module, member)) = dotted.rsplit_once('.') else { return false };
        from.specifiers.iter().any(|it| **it == *module)
            && matches!(find(view, root, module), Some(Resolution::File(file))
                if file != from.file && view.sources[file].text.contains(member))
    };
    let imports = from.specifiers.iter().filter(|it| it.split('.').next() == Some(top));
    is_other_file(top)
        && imports.take(MAX_IMPORTS_TRIED).all(|it| is_other_file(it) || provides(it))
}

/// The module or package at a dotted path below a folder.
fn find(view: &View, root: &str, dotted: &str) -> Option<Resolution> {
    let relative = dotted.trim_start_matches('.').replace('.', "/");
    if !relative.is_empty() {
        let top = relative.split('/').next()?;
        if !view.has(root, top) && !view.has(root, &format!("{top}.py")) && relative != top {
            return None;
        }
    }
    let path = view.layout.join(root, &relative)?;
    // An extension module wins over source of its name. Looking it up notes that it is unread.
    let beside = view.names_starting(paths::folder(&path), &format!("{}.", paths::name(&path)));
    let has_source = beside.iter().any(|name| name.ends_with(".py"));
    for name in beside.into_iter().filter(|_| !relative.is_empty()) {
        if has_word("so pyd", paths::extension(name)) || (name.ends_with(".pyc") && !has_source) {
            view.file_in(paths::folder(&path), name);
        }
    }
    let module = || (!relative.is_empty()).then(|| view.file(&format!("{path}.py"))).flatten();
    if let Some(file) = view.file(&paths::child(&path, "__init__.py")).or_else(module) {
        return Some(Resolution::File(file));
    }
    holds_python(view, &path, 3).then_some(Resolution::Namespace)
}

/// A folder of nothing but data can be imported too, and runs nothing.
fn data_folder(view: &View, root: &str, dotted: &str) -> Option<Resolution> {
    let path = view.layout.join(root, &dotted.replace('.', "/"))?;
    let mut extensions = view.file_names(&path).map(paths::extension).peekable();
    extensions.peek()?;
    extensions
        .all(|it| has_word("json yaml yml toml txt md csv", it))
        .then_some(Resolution::Namespace)
}

fn holds_python(view: &View, folder: &str, depth: usize) -> bool {
    view.file_names(folder).any(|name| name.ends_with(".py"))
        || depth > 0
            && view.folder_names(folder).any(|name| {
                !name.contains(['.', '-'])
                    && name != "node_modules"
                    && holds_python(view, &paths::child(folder, name), depth - 1)
            })
}

/// What an import gives of the dependencies that are installed in `folder`, or of one's source.
pub fn in_dependency(view: &View, folder: &str, dotted: &str) -> Option<Resolution> {
    find(view, folder, dotted).or_else(|| find(view, &paths::child(folder, "src"), dotted))
}

/// The module that a manifest in `folder` names as a script.
pub fn script_module(view: &View, folder: &str, dotted: &str) -> Option<Resolution> {
    let below = view.folder_names(folder).filter(|name| has_word("src lib python", name));
    let mut roots = below.map(|name| paths::child(folder, name)).chain([folder.to_owned()]);
    roots.find_map(|root| find(view, &root, dotted))
}
