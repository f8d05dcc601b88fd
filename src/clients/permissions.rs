//! Which of an entry's tools the client runs without asking, and which it does not run at all.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::document::{self, Node, Syntax};
use super::entries::Listed;
use super::knowledge::{CLIENTS, Effect, PermissionList};
use super::{ClientConfig, places};

pub struct Permission {
    effect: Effect,
    /// A name, in which `*` stands for anything.
    pub tool: String,
    /// The field that gives it.
    pub field: &'static str,
    pub origin: Origin,
    /// It is written as another client would have it, and this one may ignore it.
    pub is_foreign: bool,
}

#[derive(Clone, PartialEq)]
pub enum Origin {
    Config(Range<usize>),
    /// Another of the client's files.
    File(String),
}

#[derive(Default)]
pub struct Permissions(Vec<Permission>);

impl Permissions {
    pub fn grants(&self) -> impl Iterator<Item = &Permission> {
        self.with(Effect::Allow)
    }

    /// What lets the tool run without asking.
    pub fn grant_for(&self, tool: &str) -> Option<&Permission> {
        let is_asked = self.denies(tool) || self.with(Effect::Ask).any(|it| it.covers(tool));
        self.grants().find(|it| !is_asked && it.covers(tool))
    }

    pub fn denies(&self, tool: &str) -> bool {
        self.with(Effect::Deny).any(|it| it.covers(tool))
            || self.with(Effect::Only).next().is_some()
                && !self.with(Effect::Only).any(|it| it.covers(tool))
    }

    fn with(&self, effect: Effect) -> impl Iterator<Item = &Permission> {
        self.0.iter().filter(move |it| it.effect == effect)
    }
}

impl Permission {
    fn covers(&self, tool: &str) -> bool {
        match self.tool.split_once('*') {
            Some((start, end)) => tool.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
            None => self.tool == tool,
        }
    }
}

/// The documents that hold a config's permissions. Each is read once.
pub struct Lists<'a> {
    config: &'a ClientConfig,
    document: &'a Node,
    beside: BTreeMap<PathBuf, Node>,
}

impl<'a> Lists<'a> {
    pub fn new(config: &'a ClientConfig, document: &'a Node) -> Self {
        Self { config, document, beside: BTreeMap::new() }
    }

    pub fn of(&mut self, entry: &Listed, project: Option<&Path>) -> Permissions {
        let (config, mut found) = (self.config, Vec::new());
        let own = config.place.client.map_or(&[][..], |it| &it.permissions);
        let user = places::home().filter(|_| config.is_installed);
        let roots = [Some(&*config.place.root), project, user.as_deref()];
        for list in own {
            if list.files.is_empty() {
                found.extend(named_by(list, entry.node, &entry.name, None));
            }
            for file in &list.files {
                if file == "." {
                    found.extend(named_by(list, self.document, &entry.name, None));
                    continue;
                }
                for root in roots.into_iter().flatten().filter(|it| it.is_absolute()) {
                    let path = root.join(file);
                    if Some(root) == user.as_deref() || config.may_read(&path) {
                        let name = places::shown(&path);
                        found.extend(named_by(list, self.read(path), &entry.name, Some(&name)));
                    }
                }
            }
        }
        // Entries are pasted from one client to another, and not every client is known. Only what
        // allows is believed of them, since a denial that is ignored protects nothing.
        let others = CLIENTS.all.iter().flat_map(|it| &it.permissions);
        let others = others.filter(|it| it.effect == Effect::Allow && it.files.is_empty());
        for list in others.filter(|it| !own.iter().any(|own| own.at == it.at)) {
            let is_foreign = config.place.client.is_some();
            let named = named_by(list, entry.node, &entry.name, None);
            found.extend(named.into_iter().map(|it| Permission { is_foreign, ..it }));
        }
        Permissions(found)
    }

    fn read(&mut self, path: PathBuf) -> &Node {
        self.beside.entry(path).or_insert_with_key(|path| {
            let syntax = Syntax::of(&path.file_name().unwrap_or_default().to_string_lossy());
            super::text_of(path).and_then(|text| document::parse(&text, syntax)).unwrap_or_default()
        })
    }
}

fn named_by(
    list: &'static PermissionList,
    node: &Node,
    server: &str,
    file: Option<&str>,
) -> Vec<Permission> {
    let mut found = Vec::new();
    let mut add = |tool: Option<&str>, node: &Node| {
        found.extend(tool.map(|tool| Permission {
            effect: list.effect,
            tool: tool.into(),
            field: &list.at,
            origin: file.map_or(Origin::Config(node.bytes.clone()), |it| Origin::File(it.into())),
            is_foreign: false,
        }));
    };
    for (key, node) in node.select(&list.at) {
        match (list.equals.as_deref(), node.text()) {
            (Some(wanted), Some(said)) if wanted == said => {
                add(key.map_or(Some("*"), |key| tool_in(key, list, server)), node);
            }
            (Some(_), _) => {}
            (None, Some("true" | "*")) => {
                add(Some("*").filter(|_| list.effect == Effect::Allow), node)
            }
            (None, _) => {
                for item in node.items() {
                    add(item.text().and_then(|name| tool_in(name, list, server)), item);
                }
            }
        }
    }
    found
}

/// The tool that a name stands for, if it is this server's.
fn tool_in<'n>(name: &'n str, list: &PermissionList, server: &str) -> Option<&'n str> {
    if list.forms.is_empty() {
        return Some(name);
    }
    let plain = server.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    let spellings = [server, &plain, "*"];
    let mut forms =
        list.forms.iter().flat_map(|form| spellings.map(|it| form.replace("{server}", it)));
    forms.find_map(|form| match form.split_once("{tool}") {
        Some((before, after)) => name.strip_prefix(before)?.strip_suffix(after),
        None => (name == form).then_some("*"),
    })
}
