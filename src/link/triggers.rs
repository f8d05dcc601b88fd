//! Finds what the target has run with nobody asking: hooks, build scripts and editors' settings.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;

use super::{Program, Resolution, helper_scripts, mentions_sdk};
use crate::facts::Analysis;
use crate::facts::conduct::{Occasion, Prompt, Trigger};
use crate::ir::Module;
use crate::lang;
use crate::lang::javascript::imports as javascript;
use crate::load::manifest::{entries, items, strings};
use crate::load::{View, has_word, paths};
use crate::source::{FileId, Language, SourceFile, Span};

/// Code, and what it takes for it to run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Root {
    pub occasion: Occasion,
    pub code: Code,
    /// Where it is written or started.
    pub span: Span,
    /// The words after its name on the command line.
    pub arguments: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Code {
    Shell(String),
    ShellScript(FileId),
    Inline(Language, String),
    /// A program, with the function that is then called.
    Main(FileId, Option<String>),
    /// A module, with the names of its functions and methods that are then called.
    Import(FileId, &'static str),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Triggers {
    hooks: Vec<String>,
    source_hooks: Vec<String>,
    build_functions: String,
    build_hooks: String,
    interpreter_modules: String,
    settings: Vec<Settings>,
    scripts: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    path: String,
    keys: String,
    only_with: Option<String>,
}

static TRIGGERS: LazyLock<Triggers> = LazyLock::new(|| {
    toml::from_str(include_str!("../../rules/malice/triggers.toml")).expect("the file is tested")
});

pub fn roots(program: &Program, analysis: &Analysis) -> Vec<Root> {
    let view = &program.target.view();
    let mut roots = Vec::new();
    for (id, file) in view.sources.iter().filter(|(id, _)| view.target.was_walked(*id)) {
        roots.extend(in_folder(view, id));
        if paths::is_incidental(&file.path) {
            continue;
        }
        let whole = |trigger, code| root(trigger, code, place(view, id, ""));
        match paths::name(&file.path) {
            "package.json" => roots.extend(hooks(view, id)),
            "binding.gyp" => roots.extend(expansions(view, id)),
            "setup.py" => roots.push(whole(Trigger::Build, Code::Main(id, None))),
            "pyproject.toml" => roots.extend(back_ends(view, id)),
            name if name.ends_with(".pth") => roots.extend(path_file(view, id)),
            name if has_word(&TRIGGERS.build_hooks, name) => {
                roots.push(whole(Trigger::Build, Code::Import(id, &TRIGGERS.build_functions)))
            }
            name if has_word(&TRIGGERS.interpreter_modules, name) => {
                roots.push(whole(Trigger::Interpreter, Code::Import(id, "")))
            }
            _ => {}
        }
    }
    roots.extend(starts(program, analysis));
    roots
}

fn root(trigger: Trigger, code: Code, span: Span) -> Root {
    let occasion = Occasion { trigger, span, ..Occasion::default() };
    Root { occasion, code, span, arguments: Vec::new() }
}

/// Where a file first has this text, or else its start.
fn place(view: &View, file: FileId, text: &str) -> Span {
    let found = view.sources[file].text.find(text).map(|at| (at, at + text.len()));
    let (start, end) = found.unwrap_or_default();
    Span { file, start: start as u32, end: end as u32 }
}

fn hooks(view: &View, manifest: FileId) -> Vec<Root> {
    let package = view.document(manifest).unwrap_or_default();
    let of_source = TRIGGERS.source_hooks.iter().filter(|_| !view.target.published);
    let hook = |name: &String| {
        let code = Code::Shell(package["scripts"][name].as_str()?.to_owned());
        Some(root(Trigger::Hook(name.clone()), code, place(view, manifest, &format!("\"{name}\""))))
    };
    TRIGGERS.hooks.iter().chain(of_source).filter_map(hook).collect()
}

/// gyp runs the command in `<!(…)` as it reads the file.
fn expansions(view: &View, file: FileId) -> Vec<Root> {
    let command = |line: &str| {
        let rest = line.split_once("<!")?.1.trim_start_matches('@').strip_prefix('(')?;
        let command = rest.rsplit_once(')')?.0;
        let code = Code::Shell(command.replace("\\\"", "\""));
        Some(root(Trigger::Build, code, place(view, file, command)))
    };
    view.sources[file].text.lines().filter_map(command).collect()
}

/// A back end that the project brings itself, and the scripts that it tells a back end to run.
fn back_ends(view: &View, manifest: FileId) -> Vec<Root> {
    let (project, folder) = (view.document(manifest).unwrap_or_default(), view.folder_of(manifest));
    let (system, tool) = (&project["build-system"], &project["tool"]);
    let module = system["build-backend"].as_str().and_then(|it| it.split(':').next());
    let module = module.unwrap_or_default().replace('.', "/");
    let own = strings(&system["backend-path"])
        .flat_map(|path| [".py", "/__init__.py"].map(|end| format!("{path}/{module}{end}")));
    let (hatch, poetry) = (&tool["hatch"]["build"], &tool["poetry"]["build"]);
    let hooks = [hatch, &hatch["targets"]["wheel"]].map(|it| &it["hooks"]["custom"]["path"]);
    let imported = own.chain(hooks.into_iter().flat_map(strings).map(String::from));
    let imported = imported.filter_map(|path| view.file_in(folder, &path));
    let scripts = strings(poetry).chain(strings(&poetry["script"]));
    let scripts = scripts.filter_map(|path| Some(Code::Main(view.file_in(folder, path)?, None)));
    let all = imported.map(|file| Code::Import(file, &TRIGGERS.build_functions)).chain(scripts);
    all.map(|code| root(Trigger::Build, code, place(view, manifest, "build-backend"))).collect()
}

/// Python executes each line of a `.pth` file that starts with `import`.
fn path_file(view: &View, file: FileId) -> Vec<Root> {
    let is_code = |line: &&str| line.starts_with("import ") || line.starts_with("import\t");
    let run = |line: &str| {
        let code = Code::Inline(Language::Python, line.to_owned());
        root(Trigger::Interpreter, code, place(view, file, line))
    };
    view.sources[file].text.lines().filter(is_code).map(run).collect()
}

/// What a file has an editor, an agent or git run in the target's own folder.
fn in_folder(view: &View, file: FileId) -> Vec<Root> {
    let path = &view.sources[file].path;
    if has_word(&TRIGGERS.scripts, path) || has_word(&TRIGGERS.scripts, paths::folder(path)) {
        return vec![root(Trigger::Folder, code_of(view, file), place(view, file, ""))];
    }
    let Some(settings) = TRIGGERS.settings.iter().find(|it| it.path == *path) else {
        return Vec::new();
    };
    let document = view.document(file).unwrap_or_default();
    let mut commands = Vec::new();
    for value in settings.keys.split_whitespace().map(|key| &document[key]) {
        commands.extend(value.as_str().map(String::from));
        match &settings.only_with {
            None => commands_in(value, &mut commands),
            Some(needed) => (items(value).iter().filter(|it| it.to_string().contains(needed)))
                .for_each(|entry| commands_in(entry, &mut commands)),
        }
    }
    let run = |command: String| {
        let start = command.split(['"', '\\', '\'', '\n']).next().unwrap_or_default().trim();
        let span = place(view, file, start);
        root(Trigger::Folder, Code::Shell(command), span)
    };
    commands.into_iter().map(run).collect()
}

fn commands_in(value: &Value, found: &mut Vec<String>) {
    if let Some(command) = value["command"].as_str() {
        let quoted = strings(&value["args"]).map(|it| format!(" '{}'", it.replace('\'', r"'\''")));
        found.push(std::iter::once(command.to_owned()).chain(quoted).collect());
    }
    let inner = entries(value).map(|(_, inner)| inner).chain(items(value));
    inner.for_each(|inner| commands_in(inner, found));
}

/// The servers first, then what importing the package runs, and then its other programs, which
/// a user starts on purpose.
fn starts(program: &Program, analysis: &Analysis) -> Vec<Root> {
    let view = &program.target.view();
    let start = |code, file| root(Trigger::Start, code, place(view, file, ""));
    let servers = || analysis.servers.iter().filter(|server| server.language.is_some());
    let mut serving: Vec<FileId> = servers().flat_map(|it| it.entry_points.clone()).collect();
    serving.extend(servers().filter(|it| it.entry_points.is_empty()).map(|it| it.span.file));
    let declared = program.entry_points();
    let undeclared = serving.iter().filter(|file| declared.iter().all(|it| it.0 != **file));
    // With nothing else to go by, any file at the top may be the program.
    let is_at_top = |file: &&FileId| {
        let path = &program.sources[**file].path;
        serving.is_empty() && declared.is_empty() && !path.contains('/') && path != "setup.py"
    };
    let undeclared = undeclared.chain(program.own_files().iter().filter(is_at_top));
    let programs = declared.iter().cloned().chain(undeclared.map(|file| (*file, None)));
    let is_only_program = serving.is_empty()
        && !declared.is_empty()
        && declared.windows(2).all(|it| it[0].0 == it[1].0);
    let mut roots = Vec::new();
    for (file, function) in programs {
        let is_named_for_it = function.as_ref().is_none_or(|name| {
            declared.iter().filter(|it| it.0 == file && it.1.is_some()).count() == 1
                || !["install", "setup", "config"].iter().any(|word| name.contains(word))
        });
        let mut root = start(Code::Main(file, function), file);
        if !(serving.contains(&file) && is_named_for_it || is_only_program) {
            root.occasion.prompt = Prompt::User;
        }
        roots.push(root);
    }
    let imported = program.own_files().iter().filter(|file| is_imported(program, **file));
    roots.extend(imported.map(|file| start(Code::Import(*file, ""), *file)));
    roots.extend(servers().map(|it| start(Code::Import(it.span.file, ""), it.span.file)));
    roots.sort_by_key(|root| root.occasion.prompt);
    roots
}

/// The entry points that only the program as it is built has.
pub fn build_output(built: &Program, source: &Program) -> Vec<Root> {
    let mut entries = built.entry_points().to_vec();
    entries.retain(|entry| !source.entry_points().contains(entry));
    let start = |(file, function): &(FileId, Option<String>)| {
        let code = Code::Main(*file, function.clone());
        let mut root = root(Trigger::Start, code, place(&built.target.view(), *file, ""));
        if entries.len() > 1 && !mentions_sdk(&built.sources[*file]) {
            root.occasion.prompt = Prompt::User;
        }
        root
    };
    entries.iter().map(start).collect()
}

/// Whether importing the package by its name runs this file.
fn is_imported(program: &Program, file: FileId) -> bool {
    let (view, source) = (program.target.view(), &program.sources[file]);
    let (folder, name) = (view.folder_of(file), paths::name(&source.path));
    match source.language {
        Some(Language::Python) if name == "__init__.py" => {
            !view.has(paths::folder(folder), name) || folder.is_empty()
        }
        Some(Language::Python) => {
            let package = program.manifest_of(file).and_then(|it| it.name.clone());
            package.is_some_and(|it| it.replace('-', "_") == paths::without_extension(name))
                || folder.is_empty() && mentions_sdk(source)
        }
        Some(Language::JavaScript | Language::TypeScript) => {
            let package = program.manifest_of(file).map(|it| view.folder_of(it.file));
            let is_entry =
                name == "index.js" || program.entry_points().iter().any(|it| it.0 == file);
            is_entry && javascript::package_export(&view, package.unwrap_or(""), "") == Some(file)
        }
        Some(Language::Go) => {
            folder.is_empty() && ["func init()", "\nvar "].iter().any(|it| source.text.contains(it))
        }
        None => false,
    }
}

fn code_of(view: &View, file: FileId) -> Code {
    match view.sources[file].language {
        Some(_) => Code::Main(file, None),
        None => Code::ShellScript(file),
    }
}

/// The target's script that a command in `from` names.
pub fn script(program: &Program, from: FileId, path: &str) -> Option<Code> {
    let view = &program.target.view();
    let named = || {
        let path = view.layout.join(program.project_of(from), path)?;
        view.file(&path).or_else(|| javascript::module_at(view, &path, None))
    };
    let anywhere = || view.sources.find(&helper_scripts::script_at(program, path)?);
    let beside = || view.file_in(view.folder_of(from), path);
    let find = || beside().or_else(named).or_else(anywhere);
    Some(code_of(view, program.scripts.get((from, path.to_owned()), find)?))
}

/// The target's module that `-m` names.
pub fn module(program: &Program, from: FileId, name: &str) -> Option<Code> {
    [format!("{name}.__main__"), name.to_owned()].iter().find_map(|name| {
        let Resolution::File(file) = program.resolve(from, name) else { return None };
        Some(Code::Main(file, None))
    })
}

/// The commands behind `npm run NAME`.
pub fn package_scripts(program: &Program, from: FileId, name: &str) -> Vec<String> {
    let view = program.target.view();
    let mut folders = view.layout.ancestors(view.folder_of(from));
    let package = folders.find_map(|it| view.document(view.file_in(&it, "package.json")?));
    let package = package.unwrap_or_default();
    let script = |when| Some(package["scripts"][format!("{when}{name}")].as_str()?.to_owned());
    ["pre", "", "post"].into_iter().filter_map(script).collect()
}

/// What imports are resolved from, for a file that is no source but holds one-line programs.
pub(super) fn inline_host(id: FileId, file: &SourceFile) -> Option<Module> {
    let language = match paths::extension(&file.path) {
        "pth" => Language::Python,
        "gyp" | "json" => Language::JavaScript,
        _ => return None,
    };
    Some(lang::lower(id, &SourceFile::new(String::new(), String::new(), None), language))
}
