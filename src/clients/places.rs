//! Where clients keep their configs, and whose a given file is.

use std::path::{Path, PathBuf};
use std::{env, fs};

use indexmap::IndexMap;

use super::knowledge::{CLIENTS, Client};

/// A config, and what its place says of it.
#[derive(Clone)]
pub struct Place {
    /// Absolute.
    pub path: PathBuf,
    pub client: Option<&'static Client>,
    /// The folder that the client's own files start from, or else the config's.
    pub root: PathBuf,
    pub scope: Scope,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// Its servers start in whichever folder the client has open.
    User,
    /// Its servers start in `root`.
    Project,
    /// It is in no usual place.
    Unknown,
}

pub fn home() -> Option<PathBuf> {
    env::home_dir().filter(|it| it.is_absolute())
}

/// The user's configs, and then those of the project in a folder.
pub fn installed(project: &Path) -> Vec<Place> {
    let mut found = IndexMap::<PathBuf, Place>::new();
    let mut look = |client, root: &Path, rest: &str, scope: Scope| {
        for path in files(root, rest) {
            // A project is not trusted with a link that leads out of it.
            let real =
                path.canonicalize().ok().filter(|it| scope == Scope::User || is_within(it, root));
            if let Some(real) = real {
                let place = Place { path, client: Some(client), root: root.into(), scope };
                found.entry(real).or_insert(place);
            }
        }
    };
    for client in &CLIENTS.all {
        for (start, rest) in client.user.iter().filter_map(|it| it.split_once('/')) {
            roots(start).iter().for_each(|root| look(client, root, rest, Scope::User));
        }
    }
    for client in &CLIENTS.all {
        client.project.iter().for_each(|rest| look(client, project, rest, Scope::Project));
    }
    found.into_values().collect()
}

pub fn is_within(path: &Path, folder: &Path) -> bool {
    let real = path.canonicalize().ok().zip(folder.canonicalize().ok());
    real.is_some_and(|(path, folder)| path.starts_with(folder))
}

fn roots(start: &str) -> Vec<PathBuf> {
    let variable = |name: &str| env::var_os(name).map(PathBuf::from).filter(|it| it.is_absolute());
    let at_home = |folder: &str| home().map(|it| it.join(folder));
    let roots = match start {
        "~" => vec![home()],
        "APP" => vec![
            at_home("Library/Application Support"),
            variable("APPDATA"),
            variable("XDG_CONFIG_HOME"),
            at_home(".config"),
        ],
        name => vec![variable(name.trim_start_matches('$'))],
    };
    roots.into_iter().flatten().collect()
}

fn files(root: &Path, rest: &str) -> Vec<PathBuf> {
    let mut paths = match rest.strip_suffix("/*") {
        Some(folder) => children(&root.join(folder)),
        None => vec![root.join(rest)],
    };
    let is_data = |it: &Path| {
        it.extension()
            .is_some_and(|it| ["json", "yaml", "yml", "toml"].iter().any(|own| it == *own))
    };
    paths.retain(|it| it.is_file() && is_data(it));
    paths
}

/// Sorted.
pub fn children(folder: &Path) -> Vec<PathBuf> {
    let mut paths =
        Vec::from_iter(fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()));
    paths.sort();
    paths
}

impl Place {
    /// Of a file that the user names, which may be a copy.
    pub fn of(path: PathBuf) -> Self {
        let folder = path.parent().unwrap_or(&path).to_owned();
        let root_before = |rest: &str| {
            let (own, rest) = rest.strip_suffix("/*").map_or((&path, rest), |rest| (&folder, rest));
            own.ends_with(rest).then(|| own.ancestors().nth(rest.split('/').count()))?
        };
        let usual = CLIENTS.all.iter().find_map(|client| {
            let users = client.user.iter().filter(|it| !it.starts_with('$'));
            let users = users.filter_map(|it| Some((it.split_once('/')?.1, false)));
            let mut places = client.project.iter().map(|it| (&**it, true)).chain(users);
            places.find_map(|(rest, is_project)| {
                let root = root_before(rest)?.to_owned();
                let is_project = is_project && Some(&root) != home().as_ref();
                Some((Some(client), root, if is_project { Scope::Project } else { Scope::User }))
            })
        });
        let is_its = |client: &&Client| client.names.iter().any(|name| path.ends_with(name));
        let (client, root, scope) = usual
            .unwrap_or_else(|| (CLIENTS.all.iter().find(is_its), folder.clone(), Scope::Unknown));
        Self { path, client, root, scope }
    }

    pub fn file_name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }
}

/// From the working folder if it lies there, and otherwise with `~` for the home folder.
pub fn shown(path: &Path) -> String {
    let here =
        env::current_dir().ok().filter(|it| !home().is_some_and(|home| home.starts_with(it)));
    let below = |folder: Option<PathBuf>| path.strip_prefix(folder?).ok();
    let short =
        below(here).map(PathBuf::from).or_else(|| Some(Path::new("~").join(below(home())?)));
    let text = short.as_deref().unwrap_or(path).to_string_lossy().replace('\\', "/");
    if text.is_empty() { ".".into() } else { text }
}
