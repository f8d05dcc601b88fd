//! Where the user's package managers keep their settings, which are read without starting them.

use std::env;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::manifest::Ecosystem;
use super::tree::read_regular;

const MAX_BYTES: u64 = 1 << 20;

pub fn npmrc() -> Option<PathBuf> {
    let named = ["npm_config_userconfig", "NPM_CONFIG_USERCONFIG"].iter().find_map(env::var_os);
    named.map(Into::into).or_else(|| Some(env::home_dir()?.join(".npmrc")))
}

/// Those of pip and of uv, the user's and the system's.
pub fn python_files() -> Vec<PathBuf> {
    const FILES: [&str; 4] = ["pip/pip.conf", "pip/pip.ini", ".pip/pip.conf", "uv/uv.toml"];
    let set = ["XDG_CONFIG_HOME", "APPDATA", "PROGRAMDATA"].into_iter().filter_map(env::var_os);
    let usual =
        ["", ".config", "Library/Application Support"].map(|it| Some(env::home_dir()?.join(it)));
    let shared = env::var_os("XDG_CONFIG_DIRS").unwrap_or("/etc/xdg".into());
    let system = ["/etc", "/Library/Application Support"].map(PathBuf::from);
    let folders = set.map(PathBuf::from).chain(usual.into_iter().flatten());
    let folders = folders.chain(env::split_paths(&shared)).chain(system);
    let named = ["PIP_CONFIG_FILE", "UV_CONFIG_FILE"].into_iter().filter_map(env::var_os);
    let files = folders.flat_map(|folder| FILES.map(|it| folder.join(it)));
    files.chain(["/etc/pip.conf".into()]).chain(named.map(PathBuf::from)).collect()
}

/// A hash that changes with whatever can make the package manager ask another registry: its
/// variables, its files with the variables that they name, and which program it is.
pub fn digest(ecosystem: Ecosystem) -> [u8; 32] {
    let (prefixes, programs, mut files): (&[&str], &[&str], _) = match ecosystem {
        Ecosystem::Npm => (&["npm_config_", "prefix"], &["npm", "npm.cmd", "node"], npm_files()),
        _ => (&["pip_", "uv_", "pyenv_version"], &["pip", "pip3", "python3", "uv"], python_files()),
    };
    let programs = Vec::from_iter(programs.iter().filter_map(|name| on_the_path(name)));
    for prefix in programs.iter().filter_map(|it| it.ancestors().nth(2)) {
        files.extend(["etc/npmrc", "npmrc", "pip.conf", "pip.ini"].map(|it| prefix.join(it)));
    }
    let text = |path: &PathBuf| read_regular(&path.canonicalize().ok()?, MAX_BYTES).ok();
    let texts = files.iter().filter_map(text).map(|it| String::from_utf8_lossy(&it).into_owned());
    let texts = Vec::from_iter(texts);
    let mut variables = Vec::from_iter(env::vars_os().filter(|(name, _)| {
        let name = name.to_string_lossy();
        prefixes.iter().any(|it| name.to_ascii_lowercase().starts_with(it))
            || texts.iter().any(|it| it.contains(&format!("${{{name}")))
    }));
    variables.sort();
    Sha256::digest(format!("{programs:?} {texts:?} {variables:?}")).into()
}

fn npm_files() -> Vec<PathBuf> {
    let set = |name: &str| env::var_os(name).or_else(|| env::var_os(name.to_uppercase()));
    let prefixes = ["npm_config_prefix", "prefix"].into_iter().filter_map(set).map(PathBuf::from);
    let prefixes = prefixes.chain(env::var_os("APPDATA").map(|it| Path::new(&it).join("npm")));
    let global = prefixes.chain(["/".into()]).map(|it| it.join("etc/npmrc"));
    global.chain(set("npm_config_globalconfig").map(PathBuf::from)).chain(npmrc()).collect()
}

/// As the `PATH` has it, since a virtual environment's program is a link out of it.
fn on_the_path(name: &str) -> Option<PathBuf> {
    let folders = env::var_os("PATH")?;
    let places = env::split_paths(&folders).map(|it| it.join(name));
    places.flat_map(|it| [it.with_added_extension("exe"), it]).find(|it| it.is_file())
}
