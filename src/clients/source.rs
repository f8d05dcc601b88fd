//! Finds the source of what an entry runs: a release, a repository, or files on this machine.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::command::{Command, LATEST, Package, Runs};
use super::knowledge::LAUNCHERS;
use super::word::Word;
use super::{ClientConfig, Entry, installs, places};
use crate::load::manifest::Ecosystem;
use crate::load::{has_word, remote};

#[derive(Default)]
pub struct Source {
    /// As a target is named on the command line.
    pub target: PathBuf,
    /// For a script, its folder as seen from the root of its package.
    pub folder_in_package: Option<String>,
    /// How it was chosen.
    pub note: Option<String>,
}

/// Why an entry is not reviewed, and what the user can do.
#[derive(Clone)]
pub struct Unreviewed {
    pub reason: String,
    pub remedy: &'static str,
}

const BY_HAND: &str = "Review its source as a target of its own";
const SAVED_LIST: &str =
    "Review its source, or a saved `tools/list` result, as a target of its own";
const NAME_IT: &str = "If you trust this config, name it as the target or pass --trust-target";

impl Unreviewed {
    pub fn because(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), remedy: BY_HAND }
    }

    pub(super) fn outside() -> Self {
        let reason =
            "it runs code outside the project, and a project's config is not trusted to lead there";
        Self { reason: reason.into(), remedy: NAME_IT }
    }
}

impl ClientConfig {
    /// `mirrors` are the registries that the user says hold only public packages.
    pub fn source_of(&self, entry: &Entry, mirrors: &[String]) -> Result<Source, Unreviewed> {
        if entry.is_off {
            return Err(Unreviewed {
                reason: "it is turned off".into(),
                remedy: "Review it again if you turn it on",
            });
        }
        let (command, start) =
            (&entry.command, entry.project.as_deref().or(self.place.path.parent()));
        let folder = || working_folder(command, start.unwrap_or(Path::new(".")));
        let on_disk = |path: PathBuf| self.on_disk(path, None);
        let out_of_reach = |reason| Err(Unreviewed { reason, remedy: SAVED_LIST });
        match &command.runs {
            Runs::Nothing => Err(Unreviewed::because("its command names nothing to run")),
            Runs::Unknown(why) => Err(Unreviewed::because(why)),
            Runs::Remote(remote) => {
                let host = url::Url::parse(&remote.url.text).ok().filter(|_| remote.url.is_known);
                let at = host.and_then(|it| Some(format!(" at `{}`", it.host_str()?)));
                out_of_reach(format!(
                    "it is a remote server{}, which is never contacted",
                    at.unwrap_or_default()
                ))
            }
            Runs::Container { image, .. } => {
                let name = image.with(image.text.split('@').next().unwrap_or_default());
                out_of_reach(format!(
                    "it runs the container image `{}`, which holds no source that we read",
                    name.shown()
                ))
            }
            Runs::Package(package) => {
                // Without a project or a `cwd`, the client's own working folder is not known.
                let is_placed = entry.project.is_some() || !command.folders.is_empty();
                self.package(package, command, folder().ok().filter(|_| is_placed), mirrors)
            }
            Runs::Repository(url) => self.repository(&url.text),
            Runs::Path(path) => on_disk(installs::script(local(path, &folder()?)?)),
            Runs::NpmScript(name) => on_disk(installs::npm_script(self, &name.text, &folder()?)?),
            Runs::Module { interpreter, name } => {
                on_disk(installs::module(name, interpreter, command, &folder()?)?)
            }
            Runs::ProjectCommand { project, name } => {
                let project = project.as_ref().map_or_else(folder, |it| local(it, &folder()?))?;
                on_disk(installs::project_command(self, name, command, &project)?)
            }
            Runs::Program(name) => on_disk(installs::program(self, name, command, &folder()?)?),
            Runs::GoModule { path, version } => match installs::go_module(&path.text, version) {
                Some(cached) if !self.is_confined => on_disk(cached),
                _ => self.repository(&go_repository(&path.text, version)?),
            },
        }
    }

    fn on_disk(&self, path: PathBuf, note: Option<String>) -> Result<Source, Unreviewed> {
        let named = || format!("`{}`", Word::default().with(&places::shown(&path)).shown());
        match path.canonicalize() {
            Ok(target) if self.may_read(&target) => Ok(Source {
                folder_in_package: installs::folder_in_package(self, &target),
                target,
                note,
            }),
            Ok(_) => Err(Unreviewed::outside()),
            Err(_) => Err(Unreviewed::because(format!("{} is not on this machine", named()))),
        }
    }

    fn repository(&self, url: &str) -> Result<Source, Unreviewed> {
        if self.is_confined {
            let reason = "it is installed from a repository, and a project's config is not trusted to pick one";
            return Err(Unreviewed { reason: reason.into(), remedy: NAME_IT });
        }
        match remote::Address::parse(url) {
            Some(Ok(_)) if !url.contains('?') => {
                Ok(Source { target: url.into(), ..Source::default() })
            }
            _ => Err(Unreviewed::because("its repository's address is not one that can be cloned")),
        }
    }

    fn package(
        &self,
        package: &Package,
        command: &Command,
        folder: Option<PathBuf>,
        mirrors: &[String],
    ) -> Result<Source, Unreviewed> {
        let Package { ecosystem, name, range, .. } = package;
        let folder = folder.filter(|it| self.may_read(it));
        let own_copy = folder.as_deref().and_then(|it| installs::npm_copy(self, package, it));
        if let Some((file, version)) = own_copy {
            return self.on_disk(
                file,
                Some(format!("The project's own copy of `{name}`, {version}, is what runs.")),
            );
        }
        let of_project = folder.as_deref();
        let mut indexes = indexes(package, command);
        indexes.extend(
            of_project
                .and_then(|it| installs::npm_registry(self, package, it))
                .map(|it| (".npmrc".into(), it)),
        );
        if let Some((setting, _)) = indexes.iter().find(|it| !is_ours(*ecosystem, &it.1, mirrors)) {
            return Err(Unreviewed {
                reason: format!(
                    "`{setting}` takes `{name}` from another registry, where that name may be another package"
                ),
                remedy: "If you trust that registry, set `npm_config_registry` or `PIP_INDEX_URL` to it and review again",
            });
        }
        let (spec, note) = match (ecosystem, installs::uv_tool(package)) {
            (Ecosystem::Npm, _) if range.is_empty() => (format!("npm:{name}"), None),
            (Ecosystem::Npm, _) => (format!("npm:{name}@{range}"), None),
            (_, Some(version)) => (format!("pypi:{name}=={version}"), Some(format!("uv has {version} installed as a tool, so that is what runs."))),
            (_, None) if range.is_empty() => {
                (format!("pypi:{name}"), Some("The newest release was reviewed. The launcher may run an older one from its cache.".into()))
            }
            (_, None) if range == LATEST => (format!("pypi:{name}"), None),
            (_, None) => (format!("pypi:{name}{range}"), None),
        };
        Ok(Source { target: spec.into(), note, ..Source::default() })
    }
}

/// Each setting that says where the package comes from, with its value.
fn indexes(package: &Package, command: &Command) -> Vec<(String, String)> {
    let is_npm = package.ecosystem == Ecosystem::Npm;
    let names =
        if is_npm { &LAUNCHERS.npm_index_variables } else { &LAUNCHERS.pypi_index_variables };
    let is_index = |name: &str| {
        has_word(names, &name.to_ascii_lowercase()) || is_npm && name.ends_with(":registry")
    };
    let variables = command.environment.iter().filter(|it| is_index(it.0));
    let options = command.indexes.iter().map(|it| (&it.name, &it.value));
    variables.chain(options).map(|(name, value)| (name.clone(), value.text.clone())).collect()
}

/// Whether our own download gives the same packages. A config never chooses where we download from.
fn is_ours(ecosystem: Ecosystem, index: &str, mirrors: &[String]) -> bool {
    let is_it = |other: &String| other.trim_end_matches('/') == index.trim_end_matches('/');
    let variable =
        if ecosystem == Ecosystem::Npm { "npm_config_registry" } else { "PIP_INDEX_URL" };
    let own = [variable.to_owned(), variable.to_uppercase()].map(|name| std::env::var(name).ok());
    static BUILT_IN: [OnceLock<Option<String>>; 2] = [const { OnceLock::new() }; 2];
    let built_in = || {
        BUILT_IN[usize::from(ecosystem == Ecosystem::Npm)]
            .get_or_init(|| remote::default_registry(ecosystem))
    };
    own.iter().flatten().chain(mirrors).any(is_it) || built_in().iter().any(is_it)
}

fn go_repository(path: &str, version: &str) -> Result<String, Unreviewed> {
    let parts = Vec::from_iter(path.split('/').take(3));
    if parts.len() < 3 || !has_word(&LAUNCHERS.go_hosts, parts[0]) {
        return Err(Unreviewed::because(
            "its Go module is not in the module cache, and its path names no repository",
        ));
    }
    if version == LATEST {
        // From the second major version on, the module's path names it.
        let major = path.split('/').nth(3).and_then(|it| it.strip_prefix('v')?.parse::<u64>().ok());
        let range = major.map_or("<2".into(), |major| major.to_string());
        return Ok(format!("https://{}#semver:{range}", parts.join("/")));
    }
    // A pseudo-version ends in its commit.
    let commit = version.rsplit_once('-').map(|it| it.1).filter(|it| it.len() == 12);
    Ok(format!("https://{}#{}", parts.join("/"), commit.unwrap_or(version)))
}

pub fn working_folder(command: &Command, start: &Path) -> Result<PathBuf, Unreviewed> {
    command.folders.iter().try_fold(start.to_owned(), |folder, next| local(next, &folder))
}

/// A path of a config as this machine has it.
pub fn local(word: &Word, folder: &Path) -> Result<PathBuf, Unreviewed> {
    let text = word.text.replace('\\', "/");
    let has_drive = text.get(1..2) == Some(":");
    if !word.is_known {
        Err(Unreviewed::because("a variable decides where its code is"))
    } else if text.starts_with("//") {
        Err(Unreviewed::because("its code is on a network share, which is not contacted"))
    } else if has_drive && !cfg!(windows) {
        // Under WSL the drives of Windows are mounted here.
        let mounted = PathBuf::from(format!("/mnt/{}{}", text[..1].to_lowercase(), &text[2..]));
        let missing = || {
            Unreviewed::because(format!(
                "`{}` is a Windows path, which is not on this machine",
                word.shown()
            ))
        };
        Some(mounted).filter(|it| it.exists()).ok_or_else(missing)
    } else if let Some((rest, home)) = text.strip_prefix("~/").zip(places::home()) {
        Ok(home.join(rest))
    } else {
        Ok(folder.join(text).components().collect())
    }
}
