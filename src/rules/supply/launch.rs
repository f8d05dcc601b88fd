//! `unpinned-launch`: instructions that run whatever the registry serves that day.

use std::collections::BTreeSet;

use serde_json::Value;

use super::shell::{self, Download};
use super::{Project, span};
use crate::finding::{Finding, Results};
use crate::load::manifest::entries;
use crate::load::{has_word, paths};
use crate::severity::Severity;
use crate::source::{FileId, Span};

/// A README repeats one command for every client, and the advice is the same for all.
const MAX_FINDINGS: usize = 3;
const MAX_LINES: usize = 10_000;
/// How far a configuration's `args` can be from its `command`.
const CONFIG_BYTES: usize = 2000;

pub fn check(project: &Project, results: &mut Results) {
    let mut found: Vec<(String, Span)> = Vec::new();
    for (id, file) in project.files().filter(|(_, file)| file.language.is_none()) {
        let name = paths::name(&file.path).to_ascii_lowercase();
        let is_readme = name.starts_with("readme") || name == "metadata" || name == "pkg-info";
        if name == "server.json" {
            found.extend(registry_entry(project, id));
        }
        if is_readme
            || name.contains("dockerfile")
            || has_word("manifest.json server.json mcp.json .mcp.json", &name)
        {
            let commands = commands(&file.text, is_readme);
            found.extend(commands.iter().flat_map(|it| in_command(project, id, &file.text, it)));
        }
    }
    let mut seen = BTreeSet::new();
    let distinct = found.into_iter().filter(|(title, _)| seen.insert(title.clone()));
    let findings = distinct
        .map(|(title, span)| Finding::new("unpinned-launch", Severity::Medium, span, title));
    results.findings.extend(findings.take(MAX_FINDINGS));
}

struct Command<'t> {
    words: Vec<&'t str>,
    /// It configures a client, so whatever it names is a server.
    is_config: bool,
}

/// In prose, only code blocks and code spans hold commands.
fn commands(text: &str, is_prose: bool) -> Vec<Command<'_>> {
    let mut found = Vec::new();
    let (mut in_fence, mut start, mut end) = (false, 0, 0);
    for line in text.split_inclusive('\n').take(MAX_LINES) {
        end += line.len();
        if line.trim_end().ends_with('\\') {
            continue;
        }
        let (at, line) = (start, &text[start..end]);
        start = end;
        if line.trim_start().starts_with("```") || line.trim_start().starts_with("~~~") {
            in_fence = !in_fence;
        } else if is_prose && !in_fence && !line.starts_with("    ") {
            let spans = line.split('`').skip(1).step_by(2);
            found.extend(spans.map(|it| Command { words: shell::words(it), is_config: false }));
        } else if let Some(words) = configured(text, at, line) {
            // Under a shell, the arguments are a script, in which a launcher may be only mentioned.
            let is_config = words.first().is_some_and(|it| !has_word("sh bash zsh", it));
            found.push(Command { words, is_config });
        } else if !line.trim_start().starts_with('#') {
            found.push(Command { words: shell::words(line), is_config: false });
        }
    }
    found
}

/// A `command` key and the `args` list after it, in JSON or TOML, as one command.
fn configured<'t>(text: &'t str, at: usize, line: &str) -> Option<Vec<&'t str>> {
    let key = at + line.find("\"command\"").or(line.find("command = "))?;
    let config = &text[key..text.floor_char_boundary(key + CONFIG_BYTES)];
    let config = &config[..config.find("```").unwrap_or(config.len())];
    let value = config.split_once([':', '='])?.1.trim_start();
    let list = |text: &'t str| {
        Some(shell::words(&text[text.find('[')?..text.find(']')?.max(text.find('[')?)]))
    };
    if value.starts_with('[') {
        return list(value);
    }
    let mut words = shell::words(value.split('"').nth(1)?);
    let arguments = value.split("command").next()?.split_once("args");
    words.extend(arguments.and_then(|(_, rest)| list(rest)).unwrap_or_default());
    Some(words)
}

fn in_command(
    project: &Project,
    file: FileId,
    text: &str,
    command: &Command,
) -> Vec<(String, Span)> {
    let locate =
        |word: &str| span(file, word.as_ptr() as usize - text.as_ptr() as usize, word.len());
    let describe = |(first, download)| match download {
        Download::Piped => {
            Some(("A downloaded script is piped to an interpreter".to_owned(), locate(first)))
        }
        Download::Unpinned { launcher, package } => {
            let is_own = project.manifests.iter().any(|manifest| {
                manifest.name == Some(manifest.ecosystem.normalise(shell::name_of(package)))
            });
            // Other packages in a README are mostly tools for its developers.
            let is_image = has_word("docker podman", launcher);
            let is_server = is_own || command.is_config || (is_image && package.contains("mcp"));
            let name = shell::name_of(package).trim_end_matches(":latest");
            is_server.then(|| {
                (format!("`{launcher}` runs `{name}` with no fixed version"), locate(package))
            })
        }
    };
    shell::downloads(&command.words).into_iter().filter_map(describe).collect()
}

/// The packages of an MCP registry entry.
fn registry_entry(project: &Project, file: FileId) -> Vec<(String, Span)> {
    let document = project.view.document(file).unwrap_or_default();
    let floating = |package: &Value| {
        let field =
            |names: &str| entries(package).find(|(key, _)| has_word(names, key))?.1.as_str();
        let (name, version) = (field("identifier name")?, field("version").unwrap_or_default());
        let has_tag = paths::name(name).split_once(':').is_some_and(|(_, tag)| tag != "latest");
        let is_range = version.starts_with(['^', '~', '>', '*']) || version == "latest";
        let is_fixed = has_tag
            || field("fileSha256 file_sha256").is_some()
            || !(version.is_empty() || is_range);
        let title = format!("The registry entry names `{name}` with no fixed version");
        (!is_fixed).then(|| (title, project.locate_name(file, "", name)))
    };
    document["packages"].as_array().into_iter().flatten().filter_map(floating).collect()
}
