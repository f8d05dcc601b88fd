//! What each tool's powers reach, and which of those paths have a finding.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::Serialize;

use crate::powers::PowerKind;
use crate::review::{Item, Review};
use crate::severity::Severity;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
enum Capability {
    Shell,
    Files,
    Network,
    Data,
    Messages,
    Money,
    Secrets,
}

/// Tools with the same paths share a node, which keeps a hundred tools readable.
#[derive(Serialize)]
pub struct Picture {
    groups: Vec<Group>,
    capabilities: Vec<Capability>,
}

#[derive(Serialize)]
struct Group {
    label: String,
    tools: Vec<String>,
    edges: Vec<Edge>,
}

#[derive(Serialize)]
struct Edge {
    /// Index into the picture's capabilities.
    to: usize,
    /// That of the worst finding of medium or above on this path.
    severity: Option<Severity>,
}

type Paths = BTreeMap<Capability, Option<Severity>>;

impl Picture {
    pub fn of(review: &Review) -> Self {
        let mut groups: BTreeMap<Paths, Vec<String>> = BTreeMap::new();
        for item in review.items() {
            groups.entry(paths(review, item)).or_default().push(item.name.to_string());
        }
        groups.remove(&Paths::new());
        let mut capabilities: Vec<_> = groups.keys().flat_map(Paths::keys).copied().collect();
        capabilities.sort();
        capabilities.dedup();
        let mut groups: Vec<_> = groups.into_iter().collect();
        groups.sort_by_key(|(paths, _)| std::cmp::Reverse(paths.values().max().copied()));
        let groups = groups.into_iter().map(|(paths, tools)| Group {
            label: label(&tools),
            tools,
            edges: (paths.into_iter())
                .map(|(to, severity)| Edge {
                    to: capabilities.partition_point(|it| *it < to),
                    severity,
                })
                .collect(),
        });
        Self { groups: groups.collect(), capabilities }
    }

    /// `None` when there is nothing to draw, or too much to read.
    pub fn mermaid(&self) -> Option<String> {
        const MOST_GROUPS: usize = 14;
        if self.groups.is_empty() || self.groups.len() > MOST_GROUPS {
            return None;
        }
        let mut text = String::from("flowchart LR\n");
        for (index, capability) in self.capabilities.iter().enumerate() {
            let _ = writeln!(text, "  c{index}([{capability:?}])");
        }
        for (index, group) in self.groups.iter().enumerate() {
            // Mermaid reads markup even inside quotes.
            let is_plain = |c: char| c.is_ascii_alphanumeric() || " _-.+…".contains(c);
            let label = group.label.replace(|c| !is_plain(c), "?");
            let _ = writeln!(text, "  t{index}[\"{label}\"]");
            for edge in &group.edges {
                let arrow = edge.severity.map_or("-.->".into(), |it| format!("==>|{it}|"));
                let _ = writeln!(text, "  t{index} {arrow} c{}", edge.to);
            }
        }
        Some(text)
    }
}

fn label(tools: &[String]) -> String {
    let name = super::terminal::head(&tools[0], 28);
    match tools.len() - 1 {
        0 => name,
        more => format!("{name} +{more} more"),
    }
}

fn paths(review: &Review, item: &Item) -> Paths {
    let reached = item.powers.iter().map(|power| match power.kind {
        PowerKind::RunCommands | PowerKind::RunCode => Capability::Shell,
        PowerKind::ReadFiles | PowerKind::WriteFiles => Capability::Files,
        PowerKind::FetchUrls => Capability::Network,
        PowerKind::QueryData | PowerKind::ChangeData | PowerKind::Destroy => Capability::Data,
        PowerKind::Send => Capability::Messages,
        PowerKind::Pay => Capability::Money,
    });
    let secrets = (!item.credentials.is_empty()).then_some(Capability::Secrets);
    let mut paths: Paths = reached.chain(secrets).map(|capability| (capability, None)).collect();
    let findings = review.findings.iter().chain(&review.known);
    for finding in findings.filter(|it| it.severity >= Severity::Medium) {
        if let Some(capability) = at_risk(&finding.rule)
            && finding.server.is_none_or(|server| server == item.server)
            && finding.tools.contains(&item.name)
        {
            let worst = paths.entry(capability).or_default();
            *worst = Some(finding.severity).max(*worst);
        }
    }
    paths
}

fn at_risk(rule: &str) -> Option<Capability> {
    Some(match rule {
        "command-injection"
        | "argument-injection"
        | "code-injection"
        | "unsafe-deserialization" => Capability::Shell,
        "path-traversal" | "path-race" | "roots-not-enforced" => Capability::Files,
        "ssrf" | "url-path-injection" | "data-exfiltration" => Capability::Network,
        "sql-injection" => Capability::Data,
        "secret-exposure" | "token-passthrough" => Capability::Secrets,
        _ => return None,
    })
}
