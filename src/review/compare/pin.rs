//! What a server offers and can do, without where or how it is written. Two versions are compared
//! in this form, and a pin file is this form as TOML.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::package::Package;
use super::settings::{self, Defaults};
use crate::facts::{EffectKind, ItemKind, Text, host_of};
use crate::own_output::PIN_TITLE;
use crate::powers::PowerKind;
use crate::review::{Effect, Inert, Item, Param, Review, defuse};
use crate::versioned;

const VERSION: u32 = 3;
/// The first version that records powers and settings.
const WITH_POWERS: u32 = 3;
const USAGE: &str =
    "# `mcp-review TARGET --pinned FILE` fails when the server has drifted from them.";

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    version: u32,
    /// A pin that was cut short must not pass for a smaller one.
    entries: usize,
    /// Version 1 has none.
    pub(super) package: Option<Package>,
    #[serde(rename = "entry")]
    pub(super) list: Vec<Entry>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Its instructions, and what it does at start-up.
    Server,
    #[default]
    Tool,
    Resource,
    Prompt,
    Completion,
    /// What comes with the servers. It is no entry of a pin.
    #[serde(skip_deserializing)]
    Package,
    /// One of a server's settings. It is no entry either.
    #[serde(skip_deserializing)]
    Setting,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Entry {
    pub kind: Kind,
    pub name: String,
    /// Given only where there are several.
    pub server: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unlisted: bool,
    /// Its handler was not found, so its capabilities are unknown.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unreviewed: bool,
    pub title: Option<String>,
    pub uri: Option<String>,
    pub description: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub annotations: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub powers: BTreeSet<PowerKind>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub capabilities: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub settings: Defaults,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub params: BTreeMap<String, String>,
    /// Index into the review's servers for a server, and otherwise into its items.
    #[serde(skip)]
    pub source: usize,
}

impl Pin {
    pub fn of(review: &Review) -> Self {
        let servers = review.servers.iter().enumerate().map(|(source, server)| Entry {
            kind: Kind::Server,
            name: server.name.to_string(),
            description: server.instructions.as_deref().map(String::from),
            capabilities: capabilities(&server.startup, &server.credentials),
            settings: settings::defaults(server),
            source,
            ..Entry::default()
        });
        let items = review.items().enumerate().map(|(source, item)| Entry {
            server: (review.servers.len() > 1)
                .then(|| review.servers[item.server].name.to_string()),
            // A name with holes is that of a listed tool, though no report lists it.
            unlisted: source >= review.surface.len()
                && !item.name.contains(crate::facts::Text::HOLE),
            source,
            ..entry(item)
        });
        let mut list: Vec<_> = servers.chain(items).collect();
        list.sort_by(|a, b| (a.kind, &a.server, &a.name).cmp(&(b.kind, &b.server, &b.name)));
        Self { version: VERSION, entries: list.len(), package: Some(Package::of(review)), list }
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        let pin: Self = versioned::from_toml(&defuse(text), VERSION)?;
        match pin.list.len() {
            length if length == pin.entries => Ok(pin),
            length => Err(format!("it should have {} entries, but has {length}", pin.entries)),
        }
    }

    pub fn to_text(&self) -> String {
        let tables = toml::to_string_pretty(self).expect("a pin is plain tables");
        defuse(&format!("{PIN_TITLE}\n{USAGE}\n{tables}"))
    }

    /// As it is after being written, which defuses its texts, and read again.
    pub(super) fn stored(self) -> Self {
        let Ok(mut stored) = Self::parse(&self.to_text()) else { return self };
        stored.list.iter_mut().zip(&self.list).for_each(|(stored, own)| stored.source = own.source);
        stored
    }

    /// Without what the other pin's version could not record, which would all look new.
    pub(super) fn comparable_with(mut self, other: &Self) -> Self {
        for entry in self.list.iter_mut().filter(|_| other.version < WITH_POWERS) {
            entry.powers.clear();
            entry.settings.clear();
        }
        self
    }

    pub(super) fn has_capability(&self, capability: &str) -> bool {
        self.list.iter().any(|entry| entry.capabilities.contains(capability))
    }
}

fn entry(item: &Item) -> Entry {
    let hints = item.annotations;
    let hints = [
        ("readOnlyHint", hints.read_only),
        ("destructiveHint", hints.destructive),
        ("idempotentHint", hints.idempotent),
        ("openWorldHint", hints.open_world),
    ];
    let mut params = BTreeMap::new();
    flatten(&item.params, "", &mut params);
    Entry {
        kind: match item.kind {
            ItemKind::Tool => Kind::Tool,
            ItemKind::Resource => Kind::Resource,
            ItemKind::Prompt => Kind::Prompt,
            ItemKind::Completion => Kind::Completion,
        },
        name: item.name.to_string(),
        unreviewed: item.handler.is_none(),
        title: item.title.as_deref().map(String::from),
        uri: item.uri.as_deref().map(String::from),
        description: item.description.as_deref().map(String::from),
        annotations: (hints.iter())
            .filter_map(|(name, value)| Some(format!("{name}={}", (*value)?)))
            .collect(),
        powers: item.powers.iter().map(|power| power.kind).collect(),
        capabilities: capabilities(&item.effects, &item.credentials),
        params,
        ..Entry::default()
    }
}

fn capabilities(effects: &[Effect], credentials: &[Inert]) -> BTreeSet<String> {
    let credentials = credentials.iter().map(|name| credential(name));
    effects.iter().flat_map(capabilities_of).chain(credentials).collect()
}

/// Each parameter as one line, under its path.
fn flatten(params: &[Param], prefix: &str, lines: &mut BTreeMap<String, String>) {
    for param in params {
        let path = format!("{prefix}{}", param.name);
        let mut choices: Vec<_> = param.choices.iter().map(|choice| &**choice).collect();
        choices.sort_unstable();
        let traits = [
            Some(param.type_name.as_deref().unwrap_or("any").to_owned()),
            param.required.then(|| "required".into()),
            param.default.as_ref().map(|value| format!("default {value}")),
            (!choices.is_empty()).then(|| format!("one of {}", choices.join(" | "))),
            param.pattern.as_ref().map(|pattern| format!("pattern {pattern}")),
            param.max_length.map(|length| format!("at most {length} long")),
        ];
        let mut line = traits.into_iter().flatten().collect::<Vec<_>>().join(", ");
        line.extend(param.description.as_ref().map(|text| format!(": {text}")));
        flatten(&param.children, &format!("{path}."), lines);
        lines.insert(path, line);
    }
}

pub(super) fn credential(name: &str) -> String {
    format!("uses the credential {name}")
}

pub(super) fn contact(host: &str) -> String {
    format!("contacts {host}")
}

pub(super) const RECIPIENT: &str = "sends to the fixed recipient";
pub(super) const DESTROYS_DATA: &str = "deletes from a database";
pub(super) const DELETE_REQUESTS: &str = "sends DELETE requests";

/// Library calls are left out, so that a change of library is no change of capability.
pub(super) fn capabilities_of(effect: &Effect) -> Vec<String> {
    let is_constant = |text: &&str| !text.is_empty() && !text.contains(Text::HOLE);
    let first_word = effect.target.split_whitespace().next().filter(is_constant);
    let detail = match effect.kind {
        EffectKind::Process => first_word.map(|program| format!("runs {program}")),
        EffectKind::Network => host_of(&effect.target).map(contact),
        EffectKind::FileRead | EffectKind::FileWrite | EffectKind::FileDelete => {
            let name = effect.target.rsplit('/').next().filter(is_constant);
            name.map(|name| format!("{} named {name}", effect.kind.phrase()))
        }
        EffectKind::Database => first_word
            .filter(|verb| ["DELETE", "DROP", "TRUNCATE"].contains(&&*verb.to_uppercase()))
            .map(|_| DESTROYS_DATA.into()),
        EffectKind::Code | EffectKind::Log | EffectKind::Stdout => None,
    };
    let mut capabilities = vec![effect.kind.phrase().to_owned()];
    capabilities.extend(detail);
    capabilities
        .extend((effect.method.as_deref() == Some("DELETE")).then(|| DELETE_REQUESTS.into()));
    capabilities.extend(effect.recipients.iter().map(|address| format!("{RECIPIENT} {address}")));
    capabilities
}
