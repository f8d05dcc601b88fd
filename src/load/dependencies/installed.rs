//! Finds a dependency where a package manager has put it.

use std::env;
use std::path::PathBuf;

use super::{Import, Located, Package, download, is_plain_path};
use crate::load::manifest::Ecosystem;
use crate::load::tree::Disk;
use crate::load::{Target, View, paths};

const ENVIRONMENTS: [&str; 4] = [".venv", "venv", "env", ".env"];

pub fn find(target: &mut Target, import: &Import) -> Option<Located> {
    if !is_plain_path(import.top()) {
        return None;
    }
    match import.ecosystem {
        Ecosystem::Npm => target.ask(|view| in_node_modules(view, import)),
        Ecosystem::PyPI => target.ask(|view| in_environment(view, import)),
        Ecosystem::Go => of_go(target, import),
    }
}

fn in_node_modules(view: &View, import: &Import) -> Option<Located> {
    let name = import.top();
    let holders = view.layout.ancestors(view.folder_of(import.file));
    holders.filter(|it| view.has(it, "node_modules")).find_map(|holder| {
        // pnpm links each package to a folder in which its own dependencies lie beside it.
        let path = view.real_folder(&paths::child(&holder, &format!("node_modules/{name}")))?;
        let manifest = view.manifest(view.file_in(&path, "package.json")?)?;
        let package = Package {
            ecosystem: Ecosystem::Npm,
            name: name.to_owned(),
            version: manifest.version.clone(),
            base: path.clone(),
            path,
            ..Package::default()
        };
        Some(Located { import: name.to_owned(), holder, package })
    })
}

fn in_environment(view: &View, import: &Import) -> Option<Located> {
    let top = import.top();
    view.layout.ancestors(view.folder_of(import.file)).find_map(|holder| {
        let usual = ENVIRONMENTS.iter().map(|name| paths::child(&holder, name));
        let seen = view.target.installed.iter().filter(|it| paths::folder(it) == holder);
        let mut sites = usual.chain(seen.cloned()).flat_map(|it| sites_of(view, &it));
        let (base, path) = sites.find_map(|site| {
            let module = || view.real_file(&paths::child(&site, &format!("{top}.py")));
            let path = view.real_folder(&paths::child(&site, top)).or_else(module)?;
            Some((site, path))
        })?;
        let declared = download::declared(view, import).map(|it| it.name);
        let name = declared.unwrap_or_else(|| Ecosystem::PyPI.normalise(top));
        let records = view.folder_names(&base).filter_map(|it| it.strip_suffix(".dist-info"));
        let mut records = records.filter_map(|it| it.split_once('-'));
        let record = records.find(|(own, _)| Ecosystem::PyPI.normalise(own) == name);
        let version = record.map(|(_, version)| version.to_owned());
        let package =
            Package { ecosystem: Ecosystem::PyPI, name, version, base, path, ..Package::default() };
        Some(Located { import: top.to_owned(), holder, package })
    })
}

/// The folders of packages in an environment, or in what `pip install --target` left.
fn sites_of(view: &View, folder: &str) -> Vec<String> {
    if !view.has(folder, "pyvenv.cfg") && !view.has(folder, "conda-meta") {
        let is_site = view.folder_names(folder).any(|it| it.ends_with(".dist-info"));
        return Vec::from_iter(is_site.then(|| folder.to_owned()));
    }
    let lib = paths::child(folder, "lib");
    let sites = view.folder_names(&lib).map(|it| format!("{lib}/{it}/site-packages"));
    let sites = sites.chain([format!("{folder}/Lib/site-packages")]);
    sites.filter_map(|it| view.real_folder(&it)).collect()
}

fn of_go(target: &mut Target, import: &Import) -> Option<Located> {
    let request = target.ask(|view| download::declared(view, import))?;
    let (name, version) = (request.name, request.range);
    if !is_plain_path(&name) || !is_plain_path(&version) {
        return None;
    }
    let vendored = paths::child(&request.holder, &format!("vendor/{name}"));
    let path = target.ask(|view| view.real_folder(&vendored)).or_else(|| {
        let path = format!("go:{name}@{version}");
        if !target.is_mounted(&path) {
            let folder = module_cache()?.join(escaped(&format!("{name}@{version}")));
            let folder = folder.canonicalize().ok().filter(|it| it.is_dir())?;
            target.mount(&path, Box::new(Disk::new(&folder))).ok()?;
        }
        Some(path)
    })?;
    let package = Package {
        ecosystem: Ecosystem::Go,
        name: name.clone(),
        version: Some(version),
        base: path.clone(),
        path,
        ..Package::default()
    };
    Some(Located { import: name, holder: request.holder, package })
}

/// `go` is not asked, since a module can make it download and run another toolchain.
fn module_cache() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|it| !it.is_empty());
    variable("GOMODCACHE").map(PathBuf::from).or_else(|| {
        let path = variable("GOPATH").and_then(|it| env::split_paths(&it).next());
        Some(path.or_else(|| Some(env::home_dir()?.join("go")))?.join("pkg/mod"))
    })
}

/// The cache writes a capital as `!` and the small letter.
fn escaped(path: &str) -> String {
    let marked = |c: char| c.is_ascii_uppercase().then_some('!');
    path.chars().flat_map(|c| marked(c).into_iter().chain([c.to_ascii_lowercase()])).collect()
}
