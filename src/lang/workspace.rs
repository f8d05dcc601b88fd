//! Finds the projects of a repository, which can import one another by name.

use std::collections::{BTreeMap, BTreeSet};

use crate::load::manifest::{Ecosystem, go_directives, strings};
use crate::load::{View, paths};

/// How far `**` in a workspace pattern descends.
const MAX_GLOB_DEPTH: usize = 4;
const MAX_PATTERNS: usize = 500;

#[derive(Debug, Default)]
pub struct Workspace {
    /// The folders of the projects that bear a name.
    projects: BTreeMap<(Ecosystem, String), Vec<String>>,
    /// For a top-level Python name, the projects that provide it, and their import roots.
    python: BTreeMap<String, Vec<(String, String)>>,
    /// For the name of a Python module or package, the folders of the target that hold one.
    python_folders: BTreeMap<String, Vec<String>>,
    /// The folders of real projects that are named as tests, examples or documents are.
    misnamed: BTreeSet<String>,
}

impl Workspace {
    pub fn discover(view: &View) -> Self {
        let mut ecosystems = BTreeSet::new();
        let mut folders = BTreeSet::new();
        let mut workspace = Self::default();
        for (_, file) in view.sources.iter().filter(|(id, _)| view.target.was_walked(*id)) {
            ecosystems.extend(file.language.map(Ecosystem::of));
            if let Some(module) = file.path.strip_suffix(".py") {
                let module = module.strip_suffix("/__init__").unwrap_or(module);
                let holders = workspace.python_folders.entry(paths::name(module).to_owned());
                holders.or_default().push(paths::folder(module).to_owned());
            }
            let name = paths::name(&file.path);
            if Ecosystem::ALL.iter().any(|it| it.manifest_names().contains(&name)) {
                folders.insert(paths::folder(&file.path).to_owned());
            }
        }
        folders.extend(view.layout.ancestors(""));
        for ecosystem in ecosystems {
            let listed: BTreeSet<_> =
                folders.iter().flat_map(|folder| members(view, folder, ecosystem)).collect();
            for folder in listed.union(&folders) {
                if is_misnamed(view, folder, ecosystem, listed.contains(folder)) {
                    workspace.misnamed.insert(format!("{folder}/"));
                }
                workspace.add(view, folder.clone(), ecosystem);
            }
        }
        workspace
    }

    fn add(&mut self, view: &View, folder: String, ecosystem: Ecosystem) {
        let manifests = view.manifests_in(&folder, ecosystem);
        let Some(name) = manifests.iter().find_map(|it| it.name.clone()) else { return };
        if ecosystem == Ecosystem::PyPI {
            for root in [paths::child(&folder, "src"), folder.clone()] {
                let modules = view.file_names(&root).filter_map(|it| it.strip_suffix(".py"));
                for top in view.folder_names(&root).chain(modules) {
                    let providers = self.python.entry(top.to_owned()).or_default();
                    providers.push((name.clone(), root.clone()));
                }
            }
        }
        self.projects.entry((ecosystem, name)).or_default().push(folder);
    }

    /// The part of a path that says whether it is a test or an example.
    pub fn telling_part<'p>(&self, path: &'p str) -> &'p str {
        self.misnamed.iter().find_map(|folder| path.strip_prefix(folder)).unwrap_or(path)
    }

    /// The folder of the project with this name; of several, the one closest to `near`.
    pub fn project(&self, ecosystem: Ecosystem, name: &str, near: &str) -> Option<&str> {
        let shared = |folder: &&String| {
            paths::parts(folder).zip(paths::parts(near)).take_while(|(a, b)| a == b).count()
        };
        let folders = self.projects.get(&(ecosystem, name.to_owned()))?;
        folders.iter().rev().max_by_key(shared).map(String::as_str)
    }

    pub fn python_folders(&self, top: &str) -> &[String] {
        self.python_folders.get(top).map_or(&[], Vec::as_slice)
    }

    pub fn python_providers(&self, top: &str) -> &[(String, String)] {
        self.python.get(top).map_or(&[], Vec::as_slice)
    }
}

/// A project among others, of which only its own folder's name says that it is incidental.
fn is_misnamed(view: &View, folder: &str, ecosystem: Ecosystem, is_member: bool) -> bool {
    let (name, inside) = (paths::name(folder).to_ascii_lowercase(), format!("{folder}/"));
    if !paths::is_incidental(&inside)
        || paths::is_incidental(folder)
        || paths::is_vendored(&inside)
        || !is_member && (name.starts_with('.') || paths::folder(folder).is_empty())
    {
        return false;
    }
    view.manifests_in(folder, ecosystem).iter().any(|manifest| {
        let is_program = match ecosystem {
            Ecosystem::Npm => {
                view.document(manifest.file).is_some_and(|it| it.get("bin").is_some())
            }
            Ecosystem::PyPI => !manifest.scripts.is_empty(),
            Ecosystem::Go => is_member,
        };
        is_program || paths::is_topic(&name)
    })
}

/// The folders that a folder's manifests name as workspace members or local dependencies.
fn members(view: &View, folder: &str, ecosystem: Ecosystem) -> Vec<String> {
    let file = |name: &str| view.has(folder, name).then(|| view.file_in(folder, name)).flatten();
    let document = |name: &str| view.document(file(name)?);
    let text = |name: &str| file(name).map_or("", |file| &view.sources[file].text);
    let mut patterns: Vec<String> = Vec::new();
    match ecosystem {
        Ecosystem::Npm => {
            if let Some(package) = document("package.json") {
                let list = &package["workspaces"];
                patterns.extend(strings(list).chain(strings(&list["packages"])).map(Into::into));
            }
            patterns.extend(pnpm_patterns(text("pnpm-workspace.yaml")));
        }
        Ecosystem::PyPI => {
            if let Some(project) = document("pyproject.toml") {
                let list = &project["tool"]["uv"]["workspace"]["members"];
                patterns.extend(strings(list).map(Into::into));
            }
        }
        Ecosystem::Go => {
            let used = go_directives(text("go.work")).into_iter().filter(|it| it.0 == "use");
            patterns.extend(used.flat_map(|(_, folders)| folders).map(Into::into));
        }
    }
    for manifest in view.manifests_in(folder, ecosystem) {
        patterns.extend(manifest.local.iter().map(|(_, folder)| folder.clone()));
    }
    let included =
        patterns.iter().filter(|pattern| !pattern.starts_with('!') && pattern.len() < 200);
    included.take(MAX_PATTERNS).flat_map(|pattern| expand(view, folder, pattern)).collect()
}

/// The items of the top-level `packages` list, in block or flow style.
fn pnpm_patterns(yaml: &str) -> Vec<String> {
    let mut lines = yaml.lines().skip_while(|line| !line.starts_with("packages:"));
    let first = lines.next().map_or("", |line| &line["packages:".len()..]);
    let rest = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t', '-', '#']));
    let items =
        rest.chain([first]).flat_map(|line| line.split('#').next().unwrap_or(line).split(','));
    let items = items.map(|item| item.trim_matches(|c| " \t-[]'\"".contains(c)));
    items.filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

fn expand(view: &View, folder: &str, pattern: &str) -> BTreeSet<String> {
    let children = |folders: &BTreeSet<String>, start: &str, end: &str| -> BTreeSet<String> {
        let wanted = |name: &&str| {
            name.starts_with(start)
                && name.ends_with(end)
                && !name.starts_with('.')
                && *name != "node_modules"
        };
        let below =
            |it| view.folder_names(it).filter(wanted).filter_map(|name| view.layout.join(it, name));
        folders.iter().flat_map(|folder| below(folder).collect::<Vec<_>>()).collect()
    };
    let mut folders = BTreeSet::from([folder.to_owned()]);
    for part in paths::parts(pattern) {
        if part == "**" {
            for _ in 0..MAX_GLOB_DEPTH {
                folders.extend(children(&folders, "", ""));
            }
        } else if let Some((start, end)) = part.split_once('*') {
            folders = children(&folders, start, end);
        } else {
            folders = folders.iter().filter_map(|it| view.layout.join(it, part)).collect();
        }
    }
    folders
}
