//! Finds a config's entries, and reads each one whatever its client calls the fields.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::command::{Command, Remote, Runs};
use super::credentials::{self, Credential};
use super::document::{Node, Syntax, Value};
use super::knowledge::CLIENTS;
use super::permissions::{Lists, Permissions};
use super::places::{self, Place, Scope};
use super::word::{Folders, Word};
use super::{ClientConfig, source};
use crate::launch::{Launch, words};

pub struct Entry {
    pub name: String,
    /// Those of its name.
    pub(super) bytes: Range<usize>,
    /// The one folder in which the client starts it.
    pub(super) project: Option<PathBuf>,
    pub(super) is_off: bool,
    pub(super) command: Command,
    pub(super) permissions: Permissions,
    pub(super) credentials: Vec<Credential>,
}

/// An entry as it stands in its table.
pub struct Listed<'d> {
    pub name: String,
    pub node: &'d Node,
    project: Option<&'d str>,
    /// What holds the table.
    holder: &'d Node,
}

/// Other programs' files have tables of some of these names too, with no command in them.
pub fn has_table(document: &Node, syntax: Syntax) -> bool {
    CLIENTS.tables.iter().any(|path| {
        document.select(path).iter().any(|(_, table)| match &**path {
            "servers" => table.is_map() && table.fields().all(|(_, it)| it.is_map()),
            "extensions" => {
                syntax == Syntax::Yaml && table.fields().any(|it| it.1.at("type").is_some())
            }
            _ => table.text().is_none(),
        })
    })
}

pub fn listed<'d>(document: &'d Node, place: &Place) -> Vec<Listed<'d>> {
    let syntax = Syntax::of(&place.file_name());
    let mut found = Vec::new();
    let mut add = |name: &str, node, project, holder| {
        found.push(Listed { name: name.into(), node, project, holder })
    };
    for path in CLIENTS.tables.iter().filter(|it| *it != "extensions" || syntax == Syntax::Yaml) {
        for (project, table) in document.select(path) {
            let holder =
                project.and_then(|it| document.at("projects")?.field(it)).unwrap_or(document);
            table.fields().for_each(|(name, node)| add(name, node, project, holder));
            for (node, number) in table.items().iter().zip(1..) {
                let name = ["name", "uses"].iter().find_map(|key| node.at(key)?.text());
                add(name.unwrap_or(&format!("entry {number}")), node, project, holder);
            }
        }
    }
    if let Some(line) = document.at("mcp/serverCommand") {
        add("mcp", line, None, document);
    }
    // A plugin's file is a table with nothing around it, and one of Continue's may be one entry.
    if !has_table(document, syntax) && starts_something(document) {
        add(crate::load::paths::without_extension(&place.file_name()), document, None, document);
    } else if !has_table(document, syntax) && document.fields().all(|it| starts_something(it.1)) {
        document.fields().for_each(|(name, node)| add(name, node, None, document));
    }
    let is_built_in =
        |it: &Listed| CLIENTS.fields.built_in.iter().any(|kind| it.node.says("type", kind));
    found.retain(|it| !is_built_in(it) || starts_something(it.node));
    found
}

fn starts_something(node: &Node) -> bool {
    let fields = &CLIENTS.fields;
    all(node, &fields.command).chain(all(node, &fields.url)).any(|it| it.text().is_some())
}

fn all<'d>(node: &'d Node, spellings: &'static [String]) -> impl Iterator<Item = &'d Node> {
    spellings.iter().filter_map(|path| node.at(path))
}

impl Entry {
    pub(super) fn read(listed: &Listed, config: &ClientConfig, lists: &mut Lists) -> Self {
        let (node, place, home) = (listed.node, &config.place, places::home());
        let own_project = (place.scope == Scope::Project).then(|| place.root.clone());
        let project = listed.project.map(PathBuf::from).or(own_project);
        let workspace = project.as_deref().or(place.path.parent()).unwrap_or(Path::new("."));
        let is_placed = project.is_some() || place.scope != Scope::User;
        let folders = Folders { home: home.as_deref(), workspace: is_placed.then_some(workspace) };
        let mut command = command(node, folders);
        read_variable_files(&mut command, workspace, config);
        Self {
            name: listed.name.clone(),
            bytes: node.at("name").filter(|_| node.key == node.bytes).unwrap_or(node).key.clone(),
            is_off: is_off(listed, place),
            permissions: lists.of(listed, project.as_deref()),
            credentials: credentials::written_in(node),
            command,
            project,
        }
    }

    /// Its arguments and environment, added to those that the client is said to have.
    pub fn launch(&self, mut launch: Launch) -> Launch {
        for (name, value) in &self.command.environment {
            if value.is_known { launch.set(name, &value.text) } else { launch.leave_open(name) }
        }
        for word in &self.command.arguments {
            if word.is_known { launch.push(&word.text) } else { launch.push_unknown(&word.text) }
        }
        if self.command.has_hidden_variables {
            launch.leave_the_rest_open();
        }
        launch
    }

    /// Whether some call needs no person's approval.
    pub fn approves_in_advance(&self) -> bool {
        self.permissions.grants().next().is_some()
    }
}

fn is_off(listed: &Listed, place: &Place) -> bool {
    let names_it = |list: &Node| list.items().iter().any(|it| it.text() == Some(&listed.name));
    let is_listed_off = place.client.is_some_and(|client| {
        all(listed.holder, &client.turned_off).any(names_it)
            || all(listed.holder, &client.turned_on)
                .any(|it| !it.items().is_empty() && !names_it(it))
    });
    is_listed_off || listed.node.says("disabled", "true") || listed.node.says("enabled", "false")
}

fn command(node: &Node, folders: Folders) -> Command {
    let fields = &CLIENTS.fields;
    let word = |node: &Node| Word::of(node, folders);
    let first =
        |spellings| all(node, spellings).filter_map(word).find(|it| !it.text.trim().is_empty());
    let pairs = |spellings| {
        let fields = all(node, spellings).flat_map(Node::fields);
        fields.filter_map(|(name, value)| Some((name.to_owned(), word(value)?)))
    };
    let mut command = Command::default();
    let passed_on = all(node, &fields.passed_on).flat_map(Node::items).filter_map(word);
    command
        .environment
        .extend(passed_on.map(|it| (it.text.clone(), Word { is_known: false, ..it })));
    command.environment.extend(pairs(&fields.environment));
    command.variable_files.extend(first(&fields.environment_file));
    command.folders.extend(first(&fields.folder));
    if let Some(helper) = first(&fields.helper) {
        command.also_runs(&helper, "a helper command, which makes its headers".into());
    }
    let is_remote = node
        .at("type")
        .and_then(Node::text)
        .is_some_and(|it| it.to_lowercase().contains("http") || it == "sse" || it == "ws");
    let program = first(&fields.command).or_else(|| word(node));
    let arguments = all(node, &fields.arguments).next();
    let is_malformed = |list: &Node| {
        !matches!(list.value, Value::List(_)) || list.items().iter().any(|it| it.text().is_none())
    };
    match (program, first(&fields.url)) {
        (program, Some(url)) if is_remote || program.is_none() => {
            let has_header =
                pairs(&fields.headers).any(|it| credentials::is_header(&it.0, &it.1.text));
            let sends_credential = has_header || all(node, &fields.credentials).next().is_some();
            command.runs = Runs::Remote(Remote { url, sends_credential });
        }
        (Some(_), _) if arguments.is_some_and(is_malformed) => {
            command.runs = Runs::Unknown("its `args` are not a list of strings".into());
        }
        (Some(program), _) => {
            command.read(
                program,
                arguments.iter().flat_map(|it| it.items()).filter_map(word).collect(),
            );
        }
        (None, _) => {
            let why = "it has no command or URL. The client, or an extension of it, may supply one";
            command.runs = Runs::Unknown(why.into());
        }
    }
    command
}

/// Such a file is where secrets are kept, so only the values of switches are taken from it.
fn read_variable_files(command: &mut Command, workspace: &Path, config: &ClientConfig) {
    for file in std::mem::take(&mut command.variable_files) {
        let path =
            source::working_folder(command, workspace).and_then(|it| source::local(&file, &it));
        let text = path.ok().and_then(|it| config.text_at(&it));
        let pairs = text.and_then(|it| {
            dotenvy::from_read_iter(it.as_bytes()).collect::<Result<Vec<_>, _>>().ok()
        });
        command.has_hidden_variables |= pairs.is_none();
        for (name, value) in pairs.into_iter().flatten() {
            let value = match words::truth_of(&value) {
                Some(_) => file.with(&value),
                None => Word { is_known: false, ..file.with("") },
            };
            command.environment.entry(name).or_insert(value);
        }
    }
}
