//! One server as a client's config would have it, in no client's syntax.

use std::collections::BTreeSet;

use heck::ToKebabCase;
use indexmap::{IndexMap, IndexSet};

use super::is_plain;
use crate::catalogue::ControlKind;
use crate::facts::{ItemKind, TransportKind};
use crate::load::paths;
use crate::review::{Control, Decision, Inert, Item, Review, Server, Trial, WITHHELD};

/// Some clients shorten a tool's full name, which starts with the key.
const LONGEST_KEY: usize = 24;

const PLACEHOLDERS: [(&str, &str); 7] = [
    ("COMMAND", "what starts the copy that was reviewed"),
    ("SOURCE", "the folder that was reviewed"),
    ("URL", "the address at which you run the server"),
    ("DIR", "the one folder that the server may use"),
    ("HOST", "a host that the server may reach"),
    ("VALUE", "your own value for the setting"),
    ("SECRET", "the secret that you gave, which is never printed"),
];

pub struct Entry<'r> {
    pub review: &'r Review,
    /// Indexes into the review's servers. A package has one command, however many it makes.
    servers: Vec<usize>,
    /// Lower-case letters, digits and single hyphens, which no client rewrites or splits at.
    pub key: String,
    pub start: Start<'r>,
    /// Those of the launch that was reviewed, and then the recommended switches.
    pub variables: IndexMap<&'r str, &'r str>,
    pub arguments: Vec<&'r str>,
    /// The variables whose values come from the user's own environment.
    pub passed_on: IndexSet<&'r str>,
}

pub enum Start<'r> {
    Package(Package<'r>),
    /// A file under the reviewed folder, and its interpreter.
    Script(&'static str, &'r str),
    /// It must be built first, or its source was not given.
    Unknown,
    /// It only serves HTTP.
    Remote(TransportKind),
}

pub enum Package<'r> {
    Npm { name: &'r str, version: &'r str },
    PyPI { name: &'r str, version: &'r str },
}

pub fn all<'r>(reviews: &[&'r Review]) -> Vec<Entry<'r>> {
    let (mut entries, mut keys) = (Vec::new(), BTreeSet::new());
    for review in reviews {
        let servers = Vec::from_iter(0..review.servers.len());
        let together = if Package::of(review).is_some() || review.entry.is_some() {
            servers.len().max(1)
        } else {
            1
        };
        for servers in servers.chunks(together) {
            // A client's rules for a server go by the name that its config has.
            let given = review.entry.as_ref().map(|it| &*it.name).filter(|it| is_plain(it, "-_"));
            let key = given.map_or_else(|| key_for(&review.servers[servers[0]].name), String::from);
            let key = unused(key, &mut keys);
            entries.push(Entry::new(review, servers.to_vec(), key));
        }
    }
    entries
}

fn key_for(name: &str) -> String {
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), " ").to_lowercase();
    let key: String = name.to_kebab_case().chars().take(LONGEST_KEY).collect();
    if key.is_empty() { "server".into() } else { key.trim_end_matches('-').into() }
}

fn unused(key: String, taken: &mut BTreeSet<String>) -> String {
    let numbered = (2..).map(|number| format!("{key}-{number}"));
    let mut choices = std::iter::once(key.clone()).chain(numbered);
    choices.find(|it| taken.insert(it.clone())).unwrap_or_default()
}

impl<'r> Package<'r> {
    /// The name is the one that the user gave: what a manifest claims may be another package.
    fn of(review: &'r Review) -> Option<Self> {
        let version = review.target.version.as_deref().filter(|it| is_plain(it, ".+-_!"))?;
        let (registry, spec) = review.target.name.split_once(':')?;
        let end =
            spec.match_indices(['@', '=', '<', '>', '~', '!']).map(|it| it.0).find(|at| *at > 0);
        let name = Some(&spec[..end.unwrap_or(spec.len())]).filter(|it| is_plain(it, "@/-_."))?;
        match registry {
            "npm" => Some(Self::Npm { name, version }),
            "pypi" => Some(Self::PyPI { name, version }),
            _ => None,
        }
    }
}

impl<'r> Start<'r> {
    fn of(review: &'r Review, servers: &[usize]) -> Self {
        let transports = servers.iter().flat_map(|&index| &review.servers[index].transports);
        let kinds: BTreeSet<_> = transports.map(|it| it.kind).collect();
        if !kinds.is_empty() && !kinds.contains(&TransportKind::Stdio) {
            let is_old = !kinds.contains(&TransportKind::StreamableHttp);
            return Self::Remote(if is_old {
                TransportKind::Sse
            } else {
                TransportKind::StreamableHttp
            });
        }
        match (Package::of(review), &review.servers[servers[0]].entry_points[..]) {
            (Some(package), _) => Self::Package(package),
            (None, [file]) if is_plain(file, "/-_.") => match paths::extension(file) {
                "js" | "mjs" | "cjs" => Self::Script("node", file),
                // A module of a package does not run as a script.
                "py" if !file.contains('/') && !file.starts_with("__") => {
                    Self::Script("python3", file)
                }
                _ => Self::Unknown,
            },
            _ => Self::Unknown,
        }
    }

    /// The program, and its words before the server's own.
    pub fn command(&self) -> (&'static str, Vec<String>) {
        match self {
            Self::Package(Package::Npm { name, version }) => {
                ("npx", vec!["-y".into(), format!("{name}@{version}")])
            }
            Self::Package(Package::PyPI { name, version }) => {
                ("uvx", vec![format!("{name}@{version}")])
            }
            Self::Script(interpreter, file) => (interpreter, vec![format!("SOURCE/{file}")]),
            Self::Unknown | Self::Remote(_) => ("COMMAND", Vec::new()),
        }
    }
}

impl<'r> Entry<'r> {
    fn new(review: &'r Review, servers: Vec<usize>, key: String) -> Self {
        let mut entry = Self {
            review,
            start: Start::of(review, &servers),
            servers,
            key,
            variables: IndexMap::new(),
            arguments: Vec::new(),
            passed_on: IndexSet::new(),
        };
        if let Some(launch) = &review.scope.launch {
            launch.environment.iter().for_each(|assignment| entry.assign(assignment));
            let shown = |word: &'r Inert| if **word == *WITHHELD { "SECRET" } else { &**word };
            entry.arguments.extend(launch.arguments.iter().map(shown));
        }
        let switches: IndexSet<_> = entry.switches().map(|it| &it.words).collect();
        for words in switches {
            match &words[..] {
                [assignment] if !assignment.starts_with('-') => entry.assign(assignment),
                words => entry.arguments.extend(words.iter().map(|word| &**word)),
            }
        }
        if !entry.is_distrusted() {
            let names = entry.credentials().into_iter().map(|name| &**name);
            entry
                .passed_on
                .extend(names.filter(|it| is_variable(it) && !entry.variables.contains_key(it)));
        }
        entry
    }

    fn assign(&mut self, assignment: &'r str) {
        match assignment.split_once('=') {
            Some((name, WITHHELD)) => drop(self.passed_on.insert(name)),
            Some((name, value)) => drop(self.variables.insert(name, value)),
            None => {}
        }
    }

    fn has(&self, server: Option<usize>) -> bool {
        server.is_none_or(|index| self.servers.contains(&index))
    }

    pub fn servers(&self) -> impl Iterator<Item = &'r Server> {
        self.servers.iter().map(|&index| &self.review.servers[index])
    }

    pub fn items(&self) -> impl Iterator<Item = &'r Item> {
        self.review.items().filter(|item| self.has(Some(item.server)))
    }

    pub fn controls(&self) -> impl Iterator<Item = &'r Control> {
        self.review.verdict.controls.iter().filter(|control| self.has(control.server))
    }

    pub fn values_of(&self, kind: ControlKind) -> IndexSet<&'r Inert> {
        self.controls().filter(|it| it.kind == kind).map(|it| &it.value).collect()
    }

    pub fn credentials(&self) -> IndexSet<&'r Inert> {
        self.servers().flat_map(|server| &server.credentials).collect()
    }

    pub fn trials(&self) -> impl Iterator<Item = &'r Trial> {
        self.servers().flat_map(|it| &it.settings).filter_map(|it| it.trial.as_ref())
    }

    /// Those that the controls recommend.
    pub fn switches(&self) -> impl Iterator<Item = &'r Trial> {
        let written = self.values_of(ControlKind::SetOption);
        self.trials().filter(move |trial| written.iter().any(|it| ***it == trial.written()))
    }

    pub fn risky_tools_turned_off(&self) -> IndexSet<&'r Inert> {
        let removed: BTreeSet<_> = self.switches().flat_map(|it| &it.removes_tools).collect();
        let deciding =
            self.review.findings.iter().chain(&self.review.known).filter(|it| it.decides());
        let flawed: BTreeSet<_> = deciding.flat_map(|it| &it.tools).collect();
        let is_risky = |item: &&Item| {
            flawed.contains(&item.name) || item.powers.iter().any(|it| it.kind.needs_control())
        };
        let tools =
            self.items().filter(|it| it.kind == ItemKind::Tool && removed.contains(&it.name));
        tools.filter(is_risky).map(|item| &item.name).collect()
    }

    /// The credentials and hosts that such a server asks for may be part of the harm.
    pub fn is_distrusted(&self) -> bool {
        let findings = self.review.findings.iter().chain(&self.review.known);
        self.review.verdict.decision == Decision::DoNotAdopt
            || findings
                .filter(|it| self.has(it.server))
                .any(|it| it.decides() && it.definition.deliberate)
    }

    /// The server's own arguments, and the values of its variables.
    pub fn given(&self) -> impl Iterator<Item = &'r str> {
        self.arguments.iter().chain(self.variables.values()).copied()
    }

    pub fn placeholders(&self) -> Vec<String> {
        let of_start = match self.start {
            Start::Package(_) => None,
            Start::Script(..) => Some("SOURCE"),
            Start::Unknown => Some("COMMAND"),
            Start::Remote(_) => Some("URL"),
        };
        let used: BTreeSet<_> = self.given().chain(of_start).collect();
        let known = PLACEHOLDERS.iter().filter(|(word, _)| used.contains(word));
        known.map(|(word, meaning)| format!("`{word}` with {meaning}")).collect()
    }
}

fn is_variable(name: &str) -> bool {
    is_plain(name, "_") && !name.starts_with(|c: char| c.is_ascii_digit())
}
