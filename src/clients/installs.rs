//! Finds what is installed on this machine as a launcher would, by looking at files only.

use std::env;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::ClientConfig;
use super::command::{Command, Package, Runs};
use super::document::{self, Node, Syntax};
use super::places::{children, home};
use super::source::{Unreviewed, local};
use super::word::Word;
use crate::load::manifest::Ecosystem;
use crate::load::{has_word, paths};

/// Node adds the extension.
pub fn script(path: PathBuf) -> PathBuf {
    let whole = path.with_added_extension("js");
    if !path.exists() && whole.is_file() { whole } else { path }
}

fn manifest(config: &ClientConfig, path: &Path) -> Option<Node> {
    let syntax = Syntax::of(&path.file_name()?.to_string_lossy());
    document::parse(&config.text_at(path)?, syntax).ok()
}

/// The path of a script's folder from the root of its package, up to which its imports may lead.
pub fn folder_in_package(config: &ClientConfig, script: &Path) -> Option<String> {
    const DEEPEST: usize = 5;
    let folder = script.parent().filter(|_| script.is_file())?;
    let is_root = |it: &&Path| {
        ["package.json", "pyproject.toml", ".git"].iter().any(|name| it.join(name).exists())
    };
    let root = folder.ancestors().take(DEEPEST).find(is_root)?;
    let is_package = config.may_read(root) && home().is_none_or(|it| !it.starts_with(root));
    Some(
        folder.strip_prefix(root).ok().filter(|_| is_package)?.to_string_lossy().replace('\\', "/"),
    )
}

/// The file that a script of a `package.json` runs, or else the package's folder.
pub fn npm_script(config: &ClientConfig, name: &str, folder: &Path) -> Result<PathBuf, Unreviewed> {
    let package = manifest(config, &folder.join("package.json"));
    let line = package
        .as_ref()
        .and_then(|it| it.at("scripts")?.fields().find(|it| it.0 == name)?.1.text());
    let line = line.ok_or_else(|| {
        Unreviewed::because("no `package.json` in its working folder has that script")
    })?;
    let mut command = Command::default();
    command.read(Word::default().with(line), Vec::new());
    match &command.runs {
        Runs::Path(file) if command.folders.is_empty() => Ok(script(local(file, folder)?)),
        _ => Ok(folder.into()),
    }
}

/// The program and the version of a project's own copy of a package, if the launcher would take it.
pub fn npm_copy(
    config: &ClientConfig,
    package: &Package,
    folder: &Path,
) -> Option<(PathBuf, String)> {
    let is_name = !package.name.split('/').any(|it| it.starts_with('.'));
    if package.ecosystem != Ecosystem::Npm || !package.prefers_installed || !is_name {
        return None;
    }
    let copy = folder.join("node_modules").join(&package.name);
    let manifest = manifest(config, &copy.join("package.json"))?;
    let version = manifest.at("version")?.text()?;
    let fits = || {
        Some(nodejs_semver::Range::parse(&package.range).ok()?.satisfies(&version.parse().ok()?))
    };
    if !package.range.is_empty() && fits() != Some(true) {
        return None;
    }
    let (bin, wanted) =
        (manifest.at("bin")?, package.command.as_deref().unwrap_or(paths::name(&package.name)));
    let named =
        bin.fields().find(|it| it.0 == wanted).or(bin.fields().next()).map_or(bin, |it| it.1);
    Some((copy.join(named.text()?), version.into()))
}

/// The registry that a project's `.npmrc` gives for a package.
pub fn npm_registry(config: &ClientConfig, package: &Package, folder: &Path) -> Option<String> {
    // The one in the home folder is the user's own, which our download obeys too.
    if package.ecosystem != Ecosystem::Npm || home().is_some_and(|it| it == folder) {
        return None;
    }
    let text = config.text_at(&folder.join(".npmrc"))?;
    let value = |key: &str| {
        let mut settings = text.lines().rev().filter_map(|line| line.split_once('='));
        settings.find(|it| it.0.trim() == key).map(|it| it.1.trim().to_owned())
    };
    value(&format!("{}:registry", paths::folder(&package.name))).or_else(|| value("registry"))
}

/// The version that `uv tool install` left, which `uvx` runs when none is asked for.
pub fn uv_tool(package: &Package) -> Option<String> {
    if package.ecosystem != Ecosystem::PyPI
        || !package.prefers_installed
        || !package.range.is_empty()
    {
        return None;
    }
    let under = |name: &str, rest: &str| env::var_os(name).map(|it| Path::new(&it).join(rest));
    let tools = (under("UV_TOOL_DIR", "").or_else(|| under("XDG_DATA_HOME", "uv/tools")))
        .or_else(|| under("APPDATA", "uv/tools"))
        .or_else(|| Some(home()?.join(".local/share/uv/tools")))?;
    let name = Ecosystem::PyPI.normalise(&package.name);
    site_packages(&tools.join(&name)).iter().flat_map(|it| children(it)).find_map(|path| {
        let (own, version) =
            path.file_name()?.to_str()?.strip_suffix(".dist-info")?.split_once('-')?;
        (Ecosystem::PyPI.normalise(own) == name).then(|| version.to_owned())
    })
}

fn site_packages(prefix: &Path) -> Vec<PathBuf> {
    let versions = children(&prefix.join("lib")).into_iter().rev().chain([prefix.join("Lib")]);
    let folders =
        versions.flat_map(|it| ["site-packages", "dist-packages"].map(|name| it.join(name)));
    folders.filter(|it| it.is_dir()).collect()
}

/// A module's name is not a package's, so it is never downloaded.
pub fn module(
    name: &Word,
    interpreter: &Word,
    command: &Command,
    folder: &Path,
) -> Result<PathBuf, Unreviewed> {
    let mut places = vec![folder.to_owned()];
    places.extend(search_path(command, "PYTHONPATH").iter().map(|it| folder.join(it)));
    // An editable install of the project leads here.
    places.push(folder.join("src"));
    if let Some(program) = executable(interpreter, command, folder) {
        let prefix = program.ancestors().nth(2).unwrap_or(folder);
        places.extend(site_packages(prefix));
        if !prefix.join("pyvenv.cfg").exists() {
            places.extend(home().iter().flat_map(|it| site_packages(&it.join(".local"))));
            places.extend(site_packages(&prefix.join("local")));
        }
    }
    let top =
        name.text.split('.').next().filter(|it| {
            !it.is_empty() && it.chars().all(|c| c.is_alphanumeric() || "_-".contains(c))
        });
    let forms = |place: &PathBuf| top.map(|top| [place.join(top), place.join(format!("{top}.py"))]);
    let is_module = |it: &PathBuf| {
        it.is_file() && it.extension().is_some()
            || children(it).iter().any(|it| it.extension().is_some_and(|it| it == "py"))
    };
    places.iter().filter_map(forms).flatten().find(is_module).ok_or_else(|| {
        Unreviewed::because(format!(
            "the module `{}` is not in its working folder or among its interpreter's packages, and a module's name is not one to download",
            name.shown()
        ))
    })
}

/// The project if the command is its own, and otherwise what its environment has installed.
pub fn project_command(
    config: &ClientConfig,
    name: &Word,
    command: &Command,
    project: &Path,
) -> Result<PathBuf, Unreviewed> {
    let declares = |manifest: Node| {
        let tables =
            ["project/scripts", "tool/poetry/scripts"].into_iter().filter_map(|it| manifest.at(it));
        tables.flat_map(Node::fields).any(|it| it.0 == name.text)
    };
    if manifest(config, &project.join("pyproject.toml")).is_some_and(declares) {
        return Ok(project.into());
    }
    let installed = name.with(&format!(".venv/bin/{}", name.text));
    program(
        config,
        if project.join(&installed.text).is_file() { &installed } else { name },
        command,
        project,
    )
}

/// A script, or the module that an installed Python command starts.
pub fn program(
    config: &ClientConfig,
    name: &Word,
    command: &Command,
    folder: &Path,
) -> Result<PathBuf, Unreviewed> {
    let refusal = |why: &str| Unreviewed::because(format!("`{}` {why}", name.shown()));
    local(name, folder)?;
    let path = executable(name, command, folder).and_then(|it| it.canonicalize().ok());
    let path = path.ok_or_else(|| refusal("is not on this machine, or not on the PATH"))?;
    if !config.may_read(&path) {
        return Err(Unreviewed::outside());
    }
    let mut head = Vec::new();
    let read = std::fs::File::open(&path).and_then(|it| it.take(1024).read_to_end(&mut head));
    read.map_err(|_| refusal("cannot be read"))?;
    let head = String::from_utf8_lossy(&head);
    let interpreter = head
        .lines()
        .next()
        .and_then(|it| it.strip_prefix("#!")?.split_whitespace().rfind(|it| !it.starts_with('-')));
    let interpreter = name.with(interpreter.unwrap_or_default());
    // What pip and uv write for a console script imports one function and exits with its result.
    let started = head.lines().find_map(|line| line.strip_prefix("from ")?.split(' ').next());
    let is_source = has_word("js mjs cjs ts mts py", paths::extension(&path.to_string_lossy()));
    match (&*interpreter.program(), started) {
        _ if is_source => Ok(path),
        ("python", Some(started)) if head.contains("sys.argv[0]") && head.contains("sys.exit(") => {
            module(&name.with(started), &interpreter, command, path.parent().unwrap_or(folder))
        }
        ("python" | "node", _) => Ok(path),
        _ => Err(refusal("is a compiled program or a shell script, which is not read")),
    }
}

/// Links are not followed, since a virtual environment's interpreter is one.
fn executable(name: &Word, command: &Command, folder: &Path) -> Option<PathBuf> {
    let places = if name.text.contains(['/', '\\']) {
        vec![local(name, folder).ok()?]
    } else {
        let own = env::var_os("PATH").unwrap_or_default();
        let folders = search_path(command, "PATH").into_iter().chain(env::split_paths(&own));
        folders.map(|it| folder.join(it).join(&name.text)).collect()
    };
    places.into_iter().flat_map(|it| [it.with_added_extension("exe"), it]).find(|it| it.is_file())
}

fn search_path(command: &Command, variable: &str) -> Vec<PathBuf> {
    let folders =
        command.environment.get(variable).into_iter().flat_map(|it| env::split_paths(&it.text));
    folders.filter(|it| !it.to_string_lossy().replace('\\', "/").starts_with("//")).collect()
}

/// The folder of the module that holds a package, in Go's module cache.
pub fn go_module(path: &str, version: &str) -> Option<PathBuf> {
    let cache = (env::var_os("GOMODCACHE").map(PathBuf::from))
        .or_else(|| Some(env::split_paths(&env::var_os("GOPATH")?).next()?.join("pkg/mod")))
        .or_else(|| Some(home()?.join("go/pkg/mod")))?;
    let escape = |c: char| {
        if c.is_ascii_uppercase() { format!("!{}", c.to_ascii_lowercase()) } else { c.into() }
    };
    let escaped: String = path.chars().map(escape).collect();
    let modules = Path::new(&escaped).ancestors().filter(|it| it.is_relative());
    modules.map(|it| cache.join(format!("{}@{version}", it.display()))).find(|it| it.is_dir())
}
