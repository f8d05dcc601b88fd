//! A review's controls as settings to paste into a client. It is markdown, in which each fenced
//! block is the whole of what goes in one file.

mod clients;
mod container;
mod entry;
mod rules;

use indexmap::{IndexMap, IndexSet};
use minijinja::value::Serde;
use serde::Serialize;

use super::{markdown, words};
use crate::catalogue::ControlKind;
use crate::error::Error;
use crate::review::{Control, Decision, Inert, Review};
pub use clients::Client;
use entry::{Entry, Start};
use rules::Rules;

const TEMPLATE: &str = include_str!("../../../templates/policy.md.j2");
/// The blocks have every name.
const NAMES_SHOWN: usize = 12;

#[derive(Serialize)]
struct Policy<'r> {
    client: &'static str,
    warnings: Vec<String>,
    /// What each word in capitals stands for.
    placeholders: Vec<String>,
    files: Vec<Block>,
    /// What the client cannot do as asked.
    limits: Vec<String>,
    servers: Vec<Section<'r>>,
}

#[derive(Serialize)]
struct Block {
    /// Where it goes.
    place: &'static str,
    language: &'static str,
    text: String,
}

#[derive(Serialize)]
struct Section<'r> {
    key: &'r str,
    target: &'r str,
    decision: &'static str,
    reasons: Vec<String>,
    jobs: Vec<String>,
    remains: &'r [Inert],
    container: container::Recipe,
}

/// `unopened` has the name of each target that could not be reviewed, and the reason.
pub fn render(
    reviews: &[&Review],
    unopened: &[&(String, String)],
    client: Client,
) -> Result<String, Error> {
    let entries = entry::all(reviews);
    let rules: Vec<Rules> = entries.iter().map(|entry| Rules::of(entry, client)).collect();
    let missing = |(name, why): &&(String, String)| {
        format!("`{name}` was not reviewed, and has no entry: {}", words::sentence(why))
    };
    let warnings = reviews.iter().flat_map(|it| [warning(it), edits(it)]).flatten();
    let warnings = warnings.chain(unopened.iter().map(missing));
    let placeholders: IndexSet<_> = entries.iter().flat_map(Entry::placeholders).collect();
    let policy = Policy {
        client: client.name(),
        warnings: warnings.collect(),
        placeholders: placeholders.into_iter().collect(),
        files: client.files(&rules),
        limits: rules
            .iter()
            .flat_map(|it| it.caveats.clone())
            .chain(client.limits(&rules))
            .collect(),
        servers: entries.iter().map(section).collect(),
    };
    markdown::render(TEMPLATE, Serde(policy))
}

/// The blocks repeat an entry's launch, with whatever is wrong in it.
fn edits(review: &Review) -> Option<String> {
    let entry = review.entry.as_ref()?;
    let edits =
        review.findings.iter().filter(|it| it.decides()).filter_map(|it| entry.change_for(it));
    let edits = Vec::from_iter(edits.map(|it| &**it)).join("; ");
    (!edits.is_empty()).then(|| format!("In the entry `{}`, also: {edits}.", entry.name))
}

fn warning(review: &Review) -> Option<String> {
    let name = &review.target.name;
    match review.verdict.decision {
        Decision::DoNotAdopt => Some(format!(
            "Do not adopt `{name}`: it has a Confirmed critical finding. What follows only limits the harm if you must run it."
        )),
        Decision::Inconclusive if review.servers.is_empty() => Some(format!(
            "The review of `{name}` is inconclusive: no MCP server was found, so it has no entry."
        )),
        Decision::Inconclusive => Some(format!(
            "The review of `{name}` is inconclusive: none of its tools was seen, so nothing here shows that it is safe."
        )),
        Decision::Adopt | Decision::AdoptWithConditions => None,
    }
}

fn section<'r>(entry: &'r Entry) -> Section<'r> {
    let verdict = &entry.review.verdict;
    Section {
        key: &entry.key,
        target: &entry.review.target.name,
        decision: words::decision(verdict.decision),
        reasons: reasons(entry),
        jobs: jobs(entry),
        remains: &verdict.remains,
        container: container::recipe(entry),
    }
}

/// The values of the controls that have the same kind and reason.
fn alike<'r>(
    controls: impl Iterator<Item = &'r Control>,
) -> impl Iterator<Item = (ControlKind, String, &'r Inert)> {
    let mut groups: IndexMap<_, IndexSet<_>> = IndexMap::new();
    for control in controls {
        groups.entry((control.kind, &control.reason)).or_default().insert(&control.value);
    }
    groups.into_iter().map(|((kind, why), values)| (kind, words::names(values, NAMES_SHOWN), why))
}

fn reasons(entry: &Entry) -> Vec<String> {
    let told = alike(entry.controls()).filter_map(|(kind, values, reason)| match kind {
        ControlKind::SetOption => Some(format!("Set {values}: {reason}")),
        ControlKind::ApproveTool => Some(format!("Ask before {values}: {reason}")),
        ControlKind::DenyTool => Some(format!("Deny {values}: {reason}")),
        _ => None,
    });
    let turned_off = entry.risky_tools_turned_off();
    let fallback = (!turned_off.is_empty()).then(|| {
        let tools = words::names(turned_off, NAMES_SHOWN);
        format!("Ask before {tools} too, in case the switch is left out.")
    });
    told.chain(fallback).collect()
}

/// The controls that no setting of a client can hold.
fn jobs(entry: &Entry) -> Vec<String> {
    let is_pinned = matches!(entry.start, Start::Package(_));
    let is_remote = matches!(entry.start, Start::Remote(_));
    let told = alike(entry.controls()).filter_map(|(kind, values, reason)| match kind {
        ControlKind::SetOption if is_remote => {
            Some(format!("Set {values} where the server runs: the client only connects to it."))
        }
        ControlKind::Pin if is_pinned => None,
        ControlKind::Mount | ControlKind::AllowHost => {
            Some(format!("{reason} The container below is for that."))
        }
        ControlKind::ScopeCredential if entry.credentials().is_empty() => Some(reason.to_string()),
        ControlKind::ScopeCredential | ControlKind::Pin | ControlKind::Review => {
            Some(format!("{values}: {reason}"))
        }
        ControlKind::SetOption | ControlKind::ApproveTool | ControlKind::DenyTool => None,
    });
    let credentials = Some(entry.credentials()).filter(|it| !it.is_empty() && !is_remote);
    let credentials = credentials.map(|names| match words::names(names, NAMES_SHOWN) {
        names if entry.is_distrusted() => format!("It reads {names}. Nothing here passes it a credential."),
        names => format!("It reads {names}. Set those that you mean it to have in the client's environment, and delete the others from these blocks."),
    });
    let trials = entry.trials().filter(|it| it.stops_telemetry);
    let telemetry = trials.map(|it| format!("To stop its telemetry, add `{}`.", it.written()));
    told.chain(credentials).chain(telemetry).collect()
}

/// Whether no shell, client or file format reads a meaning into the word.
fn is_plain(word: &str, punctuation: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}
