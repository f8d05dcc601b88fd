//! Works out which registry a package resolves to, since only a public name may leave the machine.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::{env, fs};

use serde_json::Value;

use crate::load::lockfile::{self, Index, outline};
use crate::load::manifest::{Ecosystem, entries, items, strings};
use crate::load::{View, user_settings};

/// A package that may come from more than these is not from the public registry anyway.
const MAX_HOSTS: usize = 4;
/// Of a configuration file, which is read for each project below it.
const MAX_SETTINGS_BYTES: usize = 64 << 10;
const MAX_SETTINGS: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Home {
    Public,
    /// One of these, each of which may yet be the public registry.
    Hosts(BTreeSet<String>),
    /// The user's Go settings call it private, or nothing shows that it is published.
    Private,
}

/// The registries that are configured for one folder's packages.
#[derive(Default)]
pub struct Registries {
    for_any: BTreeSet<String>,
    /// The user's own, which apply where the project names none.
    defaults: BTreeSet<String>,
    /// By a package's name, or by its scope.
    by_name: BTreeMap<String, String>,
    /// The patterns of `GOPRIVATE` and its like.
    private: Vec<globset::GlobMatcher>,
}

impl Registries {
    pub fn of(view: &View, folder: &str, ecosystem: Ecosystem) -> Self {
        let mut registries = Self::default();
        match ecosystem {
            Ecosystem::Npm => {
                registries.add_npmrc(&users_npmrc());
                let set = ["npm_config_registry", "NPM_CONFIG_REGISTRY"].map(env::var);
                let in_file = std::mem::take(&mut registries.for_any);
                let set = set.iter().flatten().find(|it| !it.is_empty());
                registries.defaults = set.map_or(in_file, |url| [host_of(url)].into());
            }
            Ecosystem::Go => registries.private = private_modules(),
            Ecosystem::PyPI => registries.defaults = users_indexes(),
        }
        // Installing a published package obeys no configuration in it.
        for above in view.layout.ancestors(folder).filter(|_| !view.target.published) {
            match ecosystem {
                Ecosystem::Npm => registries.add_npm(view, &above),
                Ecosystem::PyPI => registries.add_python(view, &above, above == folder),
                Ecosystem::Go => {}
            }
        }
        registries
    }

    pub fn home(&self, name: &str, index: &Index) -> Home {
        let mut modules = name.match_indices('/').map(|(at, _)| &name[..at]).chain([name]);
        let named = || self.by_name.get(name).or(self.by_name.get(name.split('/').next()?));
        let hosts = if self.for_any.is_empty() { &self.defaults } else { &self.for_any };
        match index {
            _ if modules.any(|it| self.private.iter().any(|glob| glob.is_match(it))) => {
                Home::Private
            }
            Index::Public => Home::Public,
            Index::At(url) => Home::Hosts([host_of(url)].into()),
            Index::Unstated if let Some(host) = named() => Home::Hosts([host.clone()].into()),
            Index::Unstated if hosts.is_empty() => Home::Public,
            Index::Unstated => Home::Hosts(hosts.iter().take(MAX_HOSTS).cloned().collect()),
        }
    }

    pub fn add(&mut self, name: Option<&str>, url: &str) {
        match name {
            _ if url.is_empty() => {}
            Some(name) => _ = self.by_name.insert(name.to_owned(), host_of(url)),
            None => _ = self.for_any.insert(host_of(url)),
        }
    }

    fn add_npm(&mut self, view: &View, folder: &str) {
        let file = |name| view.has(folder, name).then(|| view.file_in(folder, name)).flatten();
        let text = |name| {
            let text = file(name).map_or("", |file| &view.sources[file].text);
            &text[..text.floor_char_boundary(MAX_SETTINGS_BYTES)]
        };
        self.add_npmrc(text(".npmrc"));
        self.add_npmrc(text(".yarnrc"));
        let yarn = outline::parse(text(".yarnrc.yml"));
        self.add(None, yarn.value_of("npmRegistryServer"));
        for scope in yarn.under("npmScopes") {
            self.add(Some(&scope_named(scope.key)), scope.value_of("npmRegistryServer"));
        }
        let bun = file("bunfig.toml").and_then(|it| view.document(it)).unwrap_or_default();
        let url = |it: &Value| it.as_str().or(it["url"].as_str()).unwrap_or_default().to_owned();
        self.add(None, &url(&bun["install"]["registry"]));
        for (scope, registry) in entries(&bun["install"]["scopes"]) {
            self.add(Some(&scope_named(scope)), &url(registry));
        }
    }

    /// npm's `key=value`, or classic yarn's `key "value"`.
    fn add_npmrc(&mut self, text: &str) {
        for (key, url) in text.lines().filter_map(|line| line.trim().split_once(['=', ' '])) {
            let url = outline::unquote(url.trim_start_matches(['=', ' ']));
            match outline::unquote(key).strip_suffix("registry") {
                Some("") => self.add(None, url),
                Some(scope) if scope.starts_with('@') => {
                    self.add(Some(scope.trim_end_matches(':')), url)
                }
                _ => {}
            }
        }
    }

    fn add_python(&mut self, view: &View, folder: &str, is_own: bool) {
        for manifest in view.manifests_in(folder, Ecosystem::PyPI) {
            manifest
                .indexes
                .iter()
                .take(MAX_SETTINGS)
                .for_each(|(name, url)| self.add(name.as_deref(), url));
        }
        let uv =
            view.has(folder, "uv.toml").then(|| view.document(view.file_in(folder, "uv.toml")?));
        let uv = uv.flatten().unwrap_or_default();
        let urls = items(&uv["index"]).iter().map(|it| &it["url"]);
        let urls = urls.chain([&uv["index-url"], &uv["extra-index-url"]]);
        urls.flat_map(strings).for_each(|url| self.add(None, url));
        // An option in one requirements file holds for all that are installed with it.
        let files =
            if is_own { lockfile::in_folder(view, folder, Ecosystem::PyPI) } else { Vec::new() };
        for lock in files.into_iter().map(|file| view.lock(file)) {
            lock.iter().flat_map(|it| &it.indexes).for_each(|url| self.add(None, url));
        }
    }
}

/// Without credentials. An address may also be a folder, or a variable.
pub fn host_of(url: &str) -> String {
    let authority = url.split_once("://").and_then(|(_, rest)| rest.split('/').next());
    let host = authority.and_then(|it| it.rsplit('@').next()).filter(|it| !it.is_empty());
    let host = host.unwrap_or("an unnamed host");
    host[..host.floor_char_boundary(256)].to_ascii_lowercase()
}

fn scope_named(name: &str) -> String {
    format!("@{}", name.trim_start_matches('@'))
}

fn users_npmrc() -> String {
    user_settings::npmrc().and_then(|path| fs::read_to_string(path).ok()).unwrap_or_default()
}

/// The indexes that pip and uv are given by the environment, and by the user's and the system's files.
fn users_indexes() -> BTreeSet<String> {
    const VARIABLES: &str = "PIP_INDEX_URL PIP_EXTRA_INDEX_URL UV_INDEX UV_DEFAULT_INDEX UV_INDEX_URL UV_EXTRA_INDEX_URL";
    let mut values: Vec<String> = VARIABLES.split(' ').filter_map(|it| env::var(it).ok()).collect();
    for text in
        user_settings::python_files().iter().filter_map(|path| fs::read_to_string(path).ok())
    {
        // A value goes on over indented lines.
        let mut is_index = false;
        for line in text.lines().filter(|it| !it.trim_start().starts_with(['#', ';'])) {
            if !line.starts_with(char::is_whitespace) {
                let key =
                    line.split(['=', ':']).next().unwrap_or_default().trim().replace('_', "-");
                is_index = key == "url" || key.ends_with("index-url");
            }
            values.extend(is_index.then(|| line.to_owned()));
        }
    }
    let words = values.iter().flat_map(|it| it.split([' ', '\t', '"', '\'']));
    words.filter(|word| word.contains("://")).map(host_of).collect()
}

/// From the environment, and from the file that `go env -w` writes.
fn private_modules() -> Vec<globset::GlobMatcher> {
    let folders =
        ["XDG_CONFIG_HOME", "APPDATA"].into_iter().filter_map(env::var_os).map(Into::into);
    let usual =
        [".config", "Library/Application Support"].map(|it| Some(env::home_dir()?.join(it)));
    let files = folders.chain(usual.into_iter().flatten()).map(|it: PathBuf| it.join("go/env"));
    let mut files = env::var_os("GOENV").map(Into::into).into_iter().chain(files);
    let saved = files.find_map(|path| fs::read_to_string(path).ok()).unwrap_or_default();
    let setting = |name: &str| {
        let in_file = || saved.lines().find_map(|it| it.strip_prefix(name)?.strip_prefix('='));
        env::var(name).ok().or_else(|| in_file().map(String::from)).unwrap_or_default()
    };
    let patterns = ["GOPRIVATE", "GONOPROXY", "GONOSUMDB"].map(setting).join(",");
    let patterns =
        patterns.split(',').map(|it| it.trim().trim_end_matches('/')).filter(|it| !it.is_empty());
    let glob = |it| globset::GlobBuilder::new(it).literal_separator(true).build().ok();
    patterns.filter_map(glob).map(|glob| glob.compile_matcher()).collect()
}
