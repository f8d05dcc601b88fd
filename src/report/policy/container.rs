//! A container with only the mounts, variables and network that a server was seen to need.

use std::collections::BTreeSet;

use serde::Serialize;

use super::entry::{Entry, Package, Start};
use super::{Block, NAMES_SHOWN, is_plain};
use crate::catalogue::ControlKind;
use crate::facts::EffectKind;
use crate::powers::PowerKind;
use crate::report::words;
use crate::review::Effect;

#[derive(Serialize)]
pub struct Recipe {
    /// A control asks for it.
    is_required: bool,
    blocks: Vec<Block>,
    notes: Vec<String>,
}

pub fn recipe(entry: &Entry) -> Recipe {
    let (mut blocks, mut notes) = (Vec::new(), Vec::new());
    let image = match &entry.start {
        Start::Package(package) => {
            blocks.push(Block {
                place: "`Dockerfile`",
                language: "dockerfile",
                text: dockerfile(package),
            });
            notes.push(format!("Build it with `docker build --tag {} .`.", entry.key));
            &entry.key
        }
        _ => {
            notes.push("`IMAGE` is one that you build from the reviewed source, and that starts the server.".into());
            "IMAGE"
        }
    };
    let programs = programs(entry);
    if !programs.is_empty() {
        notes.push(format!(
            "It runs {}, which the image must have.",
            words::names(programs, NAMES_SHOWN)
        ));
    }
    let powers = powers_left(entry);
    let (mount, is_online) = (mount(entry, &powers), uses_network(entry, &powers));
    notes.extend(mount.map(|_| "`DIR` is the full path of the one folder that it may use, to which user 1000 needs access.".into()));
    let place = match entry.start {
        Start::Remote(_) => {
            "The command that serves it, where `PORT` is the one that it listens on"
        }
        _ => "The command, in place of the entry's `command` and `args`",
    };
    blocks.push(Block { place, language: "sh", text: command(entry, image, mount, is_online) });

    let hosts = hosts(entry);
    notes.push(match (is_online, hosts.is_empty()) {
        (false, _) => "It has no network, since none was seen to be needed.",
        (true, true) => "Docker does not filter by host. `NETWORK` is one whose firewall or proxy lets through only the services that you mean it to use.",
        (true, false) => "Docker does not filter by host. `NETWORK` is one whose firewall or proxy lets through only these hosts, and any that you configure it to use.",
    }.into());
    if is_online && !hosts.is_empty() {
        blocks.push(Block {
            place: "The hosts to allow",
            language: "text",
            text: hosts.join("\n"),
        });
    }
    let is_required =
        entry.controls().any(|it| matches!(it.kind, ControlKind::Mount | ControlKind::AllowHost));
    Recipe { is_required, blocks, notes }
}

/// It installs at build time, so that the running server needs no registry.
fn dockerfile(package: &Package) -> String {
    match package {
        Package::Npm { name, version } => format!(
            "FROM node:24-slim\nWORKDIR /app\nRUN npm install --ignore-scripts {}\nENTRYPOINT {}",
            quoted(&format!("{name}@{version}")),
            serde_json::json!(["npx", "--offline", name])
        ),
        Package::PyPI { name, version } => format!(
            "FROM python:3.13-slim\nRUN pip install --only-binary :all: {}\nENTRYPOINT {}",
            quoted(&format!("{name}=={version}")),
            serde_json::json!([name])
        ),
    }
}

fn command(entry: &Entry, image: &str, mount: Option<&str>, is_online: bool) -> String {
    let mut lines = vec![
        "docker run --rm --interactive --read-only --tmpfs /tmp --env HOME=/tmp".to_owned(),
        "--user 1000:1000 --cap-drop ALL --security-opt no-new-privileges".into(),
        format!("--network {}", if is_online { "NETWORK" } else { "none" }),
    ];
    if matches!(entry.start, Start::Remote(_)) {
        lines.push("--publish 127.0.0.1:PORT:PORT".into());
    }
    lines.extend(mount.map(|mount| format!("--mount {mount}")));
    let set = entry.variables.iter().map(|(name, value)| format!("{name}={value}"));
    let variables = set.chain(entry.passed_on.iter().map(ToString::to_string));
    lines.extend(variables.map(|it| format!("--env {}", quoted(&it))));
    let words = [image].into_iter().chain(entry.arguments.iter().copied());
    lines.push(words.map(quoted).collect::<Vec<_>>().join(" "));
    lines.join(" \\\n  ")
}

/// Only a NUL cannot be quoted, and a review has none.
fn quoted(word: &str) -> String {
    shlex::try_quote(word).map(String::from).unwrap_or_default()
}

fn effects<'r>(entry: &Entry<'r>) -> impl Iterator<Item = &'r Effect> {
    let at_start = entry.servers().flat_map(|server| &server.startup);
    at_start.chain(entry.items().flat_map(|item| &item.effects))
}

fn programs<'r>(entry: &Entry<'r>) -> BTreeSet<&'r str> {
    let commands = effects(entry).filter(|effect| effect.kind == EffectKind::Process);
    let programs = commands.filter_map(|effect| effect.target.split_whitespace().next());
    programs.filter(|name| is_plain(name, "-_./")).collect()
}

/// Those of the tools that are neither denied nor turned off.
fn powers_left(entry: &Entry) -> BTreeSet<PowerKind> {
    let mut off = entry.values_of(ControlKind::DenyTool);
    off.extend(entry.switches().flat_map(|it| &it.removes_tools));
    let items = entry.items().filter(|item| !off.contains(&item.name));
    items.flat_map(|item| &item.powers).map(|power| power.kind).collect()
}

fn mount(entry: &Entry, powers: &BTreeSet<PowerKind>) -> Option<&'static str> {
    let is_needed = powers.contains(&PowerKind::ReadFiles)
        || powers.contains(&PowerKind::WriteFiles)
        || !entry.values_of(ControlKind::Mount).is_empty()
        || entry.given().any(|word| word == "DIR");
    let is_written = powers
        .iter()
        .any(|it| it.needs_control() && !matches!(it, PowerKind::Pay | PowerKind::Send));
    is_needed.then_some(match is_written {
        true => "type=bind,source=DIR,target=DIR",
        false => "type=bind,source=DIR,target=DIR,readonly",
    })
}

fn uses_network(entry: &Entry, powers: &BTreeSet<PowerKind>) -> bool {
    matches!(entry.start, Start::Remote(_))
        || !entry.passed_on.is_empty()
        || [PowerKind::FetchUrls, PowerKind::Send, PowerKind::Pay]
            .iter()
            .any(|it| powers.contains(it))
        || effects(entry).any(|effect| effect.kind == EffectKind::Network)
}

/// Those that get its telemetry are not needed.
fn hosts<'r>(entry: &Entry<'r>) -> Vec<&'r str> {
    let unasked: BTreeSet<_> =
        entry.servers().flat_map(|it| &it.telemetry).map(|it| &it.recipient).collect();
    let hosts: BTreeSet<_> = entry.servers().flat_map(|server| &server.upstream_hosts).collect();
    let needed = hosts.difference(&unasked).map(|&host| &**host);
    needed.filter(|host| !entry.is_distrusted() && is_plain(host, "-.:")).collect()
}
