//! The launchers that download what they run, and the ways of naming a package to them.

use super::options::Call;
use super::{Command, Runs};
use crate::clients::knowledge::{Form, LAUNCHERS};
use crate::clients::word::Word;
use crate::load::manifest::Ecosystem;
use crate::load::{has_word, paths, remote};

#[derive(Clone)]
pub struct Package {
    pub ecosystem: Ecosystem,
    pub name: String,
    /// As its ecosystem writes one. Empty for any version.
    pub range: String,
    pub prefers_installed: bool,
    /// The one of its commands that is run, if that is said.
    pub command: Option<String>,
}

/// `npx`, `uvx` and their like.
pub fn tool(command: &mut Command, call: &Call) {
    note_indexes(command, call);
    let is_npm = call.launcher.form == Form::Npm;
    if let Some(line) = call.values("--call -c").next().filter(|_| is_npm) {
        call.values("--package -p").for_each(|it| add(command, call, it));
        return super::shells::line(command, line, &[], super::shells::Dialect::Posix);
    }
    let Some((first, mut rest)) = call.operands.split_first() else { return };
    let mut specs =
        Vec::from_iter(call.values(if is_npm { "--package -p" } else { "--from --spec" }));
    let program = (!specs.is_empty()).then_some(first);
    let is_its = |it: &&Word| paths::name(name_in(&it.text)) == first.text;
    let spec = if specs.is_empty() {
        first
    } else {
        specs.remove(specs.iter().position(is_its).unwrap_or(0))
    };
    specs
        .into_iter()
        .chain(call.values(ADDED).filter(|_| !is_npm))
        .for_each(|it| add(command, call, it));
    if is_npm && rest.first().is_some_and(|it| it.text == "--") {
        rest = &rest[1..];
    }
    let mut runs = parse(command, call, spec);
    if let Runs::Package(package) = &mut runs {
        package.command = program.map(|it| it.text.clone());
        if has_word(&LAUNCHERS.installers, &package.name) {
            return command.unknown(&format!(
                "`{}` picks and starts another server when it runs",
                package.name
            ));
        }
        // The package may itself be a launcher, such as `tsx` or a bridge.
        let inner = package.command.as_ref().unwrap_or(&package.name);
        if Call::of(inner, rest).is_some() {
            if *inner != package.name {
                command.also_runs(spec, format!("the package `{}`", package.name));
            }
            return command.run(&[&[first.with(inner)], rest].concat());
        }
    }
    command.start(runs, rest);
}

const ADDED: &str = "--with -w --with-editable --with-requirements";

/// `uv run` and its like.
pub fn project(command: &mut Command, launcher: &Word, call: &Call) {
    note_indexes(command, call);
    let project = call.values("--project -P").next().cloned();
    let program = call.operands.first().map_or("", |it| &it.text);
    let mut server = None;
    for spec in call.values(ADDED) {
        match name_in(&spec.text) {
            // The SDK is modelled, and is what nearly every script is run with.
            "mcp" | "fastmcp" => {}
            name if name == program => server = Some(parse(command, call, spec)),
            _ => add(command, call, spec),
        }
    }
    // The interpreter is that of the project's environment.
    let interpreter =
        launcher.with(&format!("{}/.venv/bin/python", project.as_ref().map_or(".", |it| &it.text)));
    match (call.values("--module -m").next(), server, call.operands) {
        (Some(name), _, rest) => {
            command.start(Runs::Module { interpreter, name: name.clone() }, rest)
        }
        (None, Some(runs), [_, rest @ ..]) => command.start(runs, rest),
        (None, _, [first, rest @ ..]) if first.program() == "python" => {
            command.run(&[&[interpreter], rest].concat())
        }
        (None, _, [first, rest @ ..]) if Call::of(&first.program(), rest).is_some() => {
            command.run(call.operands)
        }
        (None, _, [file, rest @ ..]) if paths::extension(&file.text) == "py" => {
            command.start(Runs::Path(file.clone()), rest)
        }
        (None, _, [name, rest @ ..]) => {
            command.start(Runs::ProjectCommand { project, name: name.clone() }, rest)
        }
        (None, _, []) => {}
    }
}

fn note_indexes(command: &mut Command, call: &Call) {
    let is_index =
        |name: &str| has_word(&LAUNCHERS.index_options, name) || name.ends_with(":registry");
    command.indexes.extend(
        call.options.iter().filter(|it| is_index(&it.name) && !it.value.text.is_empty()).cloned(),
    );
}

/// A package that is installed beside the server.
fn add(command: &mut Command, call: &Call, spec: &Word) {
    parse(command, call, spec);
    command.also_runs(spec, format!("`{}`, which is installed beside the server", spec.shown()));
}

fn parse(command: &mut Command, call: &Call, spec: &Word) -> Runs {
    if call.launcher.form == Form::Npm {
        npm(command, call, spec)
    } else {
        pypi(command, call, spec)
    }
}

/// The name at the start of a package's spec.
fn name_in(spec: &str) -> &str {
    let end = spec.match_indices(['@', '[', '=', '<', '>', '~', '!', ' ', ';']).find(|it| it.0 > 0);
    &spec[..end.map_or(spec.len(), |it| it.0)]
}

fn is_path(text: &str) -> bool {
    text.starts_with(['.', '/', '~', '\\']) || text.get(1..2) == Some(":")
}

const ARCHIVE: &str =
    "it installs from an address, which is not contacted. Download that file, and review it";

pub fn npm(command: &mut Command, call: &Call, spec: &Word) -> Runs {
    let text = &*spec.text;
    let (name, range) = (name_in(text), text[name_in(text).len()..].trim_start_matches('@'));
    let hosted =
        text.strip_prefix("github:").or(Some(text)
            .filter(|_| !name.starts_with('@') && name.contains('/') && !name.contains(':')));
    if let Some(path) = text.strip_prefix("file:").or(Some(text).filter(|it| is_path(it))) {
        Runs::Path(spec.with(path))
    } else if !spec.is_known {
        Runs::Unknown(VARIABLE.into())
    } else if let Some(path) = hosted {
        repository(command, call, &spec.with(&format!("https://github.com/{path}")))
    } else if text.starts_with("git") && text.contains(':')
        || text.contains("://") && !text.ends_with("gz") && text.starts_with("https://github.com/")
    {
        repository(command, call, spec)
    } else if let Some(alias) = range.strip_prefix("npm:").filter(|it| !it.contains(':')) {
        npm(command, call, &spec.with(alias))
    } else if text.contains(':') {
        Runs::Unknown(ARCHIVE.into())
    } else {
        let is_exact = semver::Version::parse(range.trim_start_matches(['v', '='])).is_ok();
        let range = if is_exact { range.trim_start_matches(['v', '=']) } else { range };
        published(command, call, Ecosystem::Npm, spec.with(name), range, is_exact)
    }
}

/// It asks for the newest release even where one is installed.
pub const LATEST: &str = "latest";
const VARIABLE: &str = "a variable decides which package it runs";

fn pypi(command: &mut Command, call: &Call, spec: &Word) -> Runs {
    let text = spec.text.trim();
    let name = name_in(text);
    let rest = text[name.len()..].trim_start();
    let rest =
        rest.strip_prefix('[').and_then(|it| it.split_once(']')).map_or(rest, |it| it.1).trim();
    // `NAME @ URL` takes the package from that address.
    let origin = rest
        .strip_prefix('@')
        .map(str::trim)
        .filter(|it| it.contains("://") && !name.contains(':'))
        .unwrap_or(text);
    if let Some(path) = origin.strip_prefix("file://").or(Some(origin).filter(|it| is_path(it))) {
        Runs::Path(spec.with(path.split('[').next().unwrap_or(path)))
    } else if !spec.is_known {
        Runs::Unknown(VARIABLE.into())
    } else if origin.starts_with("git+") {
        repository(command, call, &spec.with(origin))
    } else if origin.contains("://") {
        Runs::Unknown(ARCHIVE.into())
    } else {
        let range = match rest.strip_prefix('@') {
            Some("latest") => LATEST.into(),
            Some(version) => format!("=={version}"),
            None => rest.replace(' ', ""),
        };
        let is_exact = range.starts_with("==") && !range.contains(['*', ',']);
        published(command, call, Ecosystem::PyPI, spec.with(name), &range, is_exact)
    }
}

fn published(
    command: &mut Command,
    call: &Call,
    ecosystem: Ecosystem,
    name: Word,
    range: &str,
    is_exact: bool,
) -> Runs {
    if !crate::secrets::find(&name.text).is_empty() {
        return Runs::Unknown("what stands in the place of its package looks like a secret".into());
    }
    let (prefers_installed, range) = (call.launcher.prefers_installed, range.to_owned());
    let package =
        Package { ecosystem, name: name.text.clone(), range, prefers_installed, command: None };
    if !is_exact {
        command.float(call.name, name);
    }
    Runs::Package(package)
}

fn repository(command: &mut Command, call: &Call, url: &Word) -> Runs {
    let plain = remote::without_credentials(url.text.split('?').next().unwrap_or_default());
    let address = plain
        .split("#subdirectory")
        .next()
        .and_then(|it| it.split("#egg").next())
        .unwrap_or_default();
    let reference = address.rsplit_once(['#', '@']).map(|it| it.1);
    if !reference.is_some_and(is_fixed_reference) {
        command.float(call.name, url.with(&plain));
    }
    Runs::Repository(url.clone())
}

/// A commit, or what is written as the tag of a release.
pub fn is_fixed_reference(reference: &str) -> bool {
    reference.len() >= 7 && reference.bytes().all(|it| it.is_ascii_hexdigit())
        || semver::Version::parse(reference.trim_start_matches('v')).is_ok()
}
