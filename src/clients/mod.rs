//! Clients' configs: the servers that they start, and what is wrong with how they start them.
//!
//! Nothing here runs a command of a config, or contacts an address in one. A config's text reaches
//! a report only as the single words that a finding is about, so that no secret comes with it.

mod checks;
mod command;
mod credentials;
mod document;
mod entries;
mod installs;
mod knowledge;
mod permissions;
mod places;
mod source;
mod word;

use std::path::Path;

use crate::load::{self, Repository, has_word, paths};
use crate::source::{SourceFile, Sources};
pub use checks::{Subject, judge};
use document::{Node, Syntax};
pub use entries::Entry;
use knowledge::CLIENTS;
use places::{Place, Scope};
pub use source::{Source, Unreviewed};

/// Claude Code keeps its history in the same file.
const MAX_BYTES: u64 = 64 << 20;
const MAX_ENTRIES: usize = 1000;

pub struct ClientConfig {
    place: Place,
    /// Its one file, under the name that reports give it.
    sources: Sources,
    /// It was found in a project and not named by the user, so it leads to nothing outside that.
    is_confined: bool,
    /// It was found with the client's other configs, which apply together with it.
    is_installed: bool,
    repository: Option<Repository>,
    pub entries: Vec<Entry>,
}

/// A client's config that cannot be used, and why. Neither quotes it.
pub struct Unusable {
    pub name: String,
    pub problem: String,
}

/// `None` if the path is no client's config. A sole target goes by its file's name.
pub fn named(path: &Path, is_sole: bool) -> Option<Result<ClientConfig, Unusable>> {
    let extension = paths::extension(&path.to_string_lossy()).to_ascii_lowercase();
    if !path.is_file() || has_word("js mjs cjs jsx ts mts cts tsx py go", &extension) {
        return None;
    }
    let place = Place::of(std::path::absolute(path).ok()?);
    let name = if is_sole { place.file_name() } else { places::shown(&place.path) };
    let has_its_name = place.client.is_some() || CLIENTS.names.contains(&place.file_name());
    let unusable = |problem| Some(Err(Unusable { name: name.clone(), problem }));
    let text = match text_of(&place.path) {
        Ok(text) => text,
        Err(problem) => return unusable(problem).filter(|_| has_its_name),
    };
    let syntax = Syntax::of(&place.file_name());
    let mentions = |table: &String| {
        let key = paths::name(table);
        if syntax == Syntax::Json {
            text.contains(&format!("\"{key}\""))
        } else {
            text.contains(key)
        }
    };
    let is_surely_one = has_its_name || text.contains("\"mcpServers\"") || syntax != Syntax::Json;
    if !has_its_name && !CLIENTS.tables.iter().any(mentions) {
        return None;
    }
    let document = match document::parse(&text, syntax) {
        Ok(document) => document,
        Err(problem) => return unusable(problem).filter(|_| is_surely_one),
    };
    let has_tools = |node: &Node| {
        ["tools", "result/tools"].iter().any(|at| node.at(at).is_some_and(|it| !it.is_map()))
    };
    let is_tool_list = has_tools(&document) || !document.items().is_empty();
    let is_config = entries::has_table(&document, syntax) || has_its_name && !is_tool_list;
    is_config.then(|| ClientConfig::new(place, name, text, &document, Found::Named))
}

/// The configs in their usual places, for the user and for the project in the working folder.
pub fn installed(trusts_project: bool) -> Vec<Result<ClientConfig, Unusable>> {
    let project = std::env::current_dir().unwrap_or_default();
    let read = |place: Place| {
        let name = places::shown(&place.path);
        let unusable = |problem| Unusable { name: name.clone(), problem };
        let text = text_of(&place.path).map_err(unusable)?;
        let document = document::parse(&text, Syntax::of(&place.file_name())).map_err(unusable)?;
        let is_confined = place.scope == Scope::Project && !trusts_project;
        ClientConfig::new(place, name, text, &document, Found::Installed { is_confined })
    };
    places::installed(&project).into_iter().map(read).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Found {
    Named,
    Installed { is_confined: bool },
}

fn text_of(path: &Path) -> Result<String, String> {
    let metadata = path.metadata().map_err(|error| error.to_string())?;
    if !metadata.is_file() || metadata.len() > MAX_BYTES {
        return Err(format!("it is no regular file of at most {} MB", MAX_BYTES >> 20));
    }
    load::decode(std::fs::read(path).map_err(|error| error.to_string())?, None)
}

impl ClientConfig {
    fn new(
        mut place: Place,
        name: String,
        text: String,
        document: &Node,
        found: Found,
    ) -> Result<Self, Unusable> {
        let has_its_table = |table: &String| document.at(table).is_some();
        let by_table =
            || CLIENTS.all.iter().find(|it| it.table.as_ref().is_some_and(has_its_table));
        place.client = place.client.or_else(by_table);
        let listed = entries::listed(document, &place);
        if listed.len() > MAX_ENTRIES {
            return Err(Unusable { name, problem: format!("it has over {MAX_ENTRIES} entries") });
        }
        let mut sources = Sources::default();
        sources.add(SourceFile::new(name, text, None));
        let mut config = Self {
            repository: Repository::open(&place.path).ok(),
            place,
            sources,
            is_confined: found == Found::Installed { is_confined: true },
            is_installed: found != Found::Named,
            entries: Vec::new(),
        };
        let mut lists = permissions::Lists::new(&config, document);
        config.entries =
            listed.into_iter().map(|it| Entry::read(&it, &config, &mut lists)).collect();
        Ok(config)
    }

    /// In a folder that does not exist, and confined to it.
    #[cfg(feature = "fuzzing")]
    pub fn of_text(name: &str, text: String) -> Option<Self> {
        let place = Place::of(Path::new("/no such folder").join(name));
        let document = document::parse(&text, Syntax::of(&place.file_name())).ok()?;
        Self::new(place, name.into(), text, &document, Found::Installed { is_confined: true }).ok()
    }

    fn file(&self) -> &SourceFile {
        &self.sources[crate::source::FileId::default()]
    }

    pub fn name(&self) -> &str {
        &self.file().path
    }

    pub fn path(&self) -> &Path {
        &self.place.path
    }

    pub fn client(&self) -> Option<&'static str> {
        self.place.client.map(|it| &*it.name)
    }

    /// The credentials that are written in it, for redaction.
    pub fn secrets(&self) -> impl Iterator<Item = crate::secrets::Value> {
        let all = self.entries.iter().flat_map(|entry| &entry.credentials);
        all.map(|it| (it.value.clone(), it.kind))
    }

    /// The text of a file that an entry leads to.
    fn text_at(&self, path: &Path) -> Option<String> {
        self.may_read(path).then(|| text_of(path).ok())?
    }

    /// Whether an entry may lead us to this file or folder.
    fn may_read(&self, path: &Path) -> bool {
        !self.is_confined || places::is_within(path, &self.place.root)
    }
}
