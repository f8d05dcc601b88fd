//! What the servers that one client connects at once can do to each other, and together.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::{IndexMap, IndexSet};

use super::Subject;
use crate::clients::command::Runs;
use crate::clients::knowledge::LAUNCHERS;
use crate::facts::Text;
use crate::finding::Finding;
use crate::powers::PowerKind;
use crate::prose::{abridged, ticked};
use crate::review::{Item, Remark, Status};
use crate::rules::Leg;
use crate::severity::Severity;

/// A subject, and its index among all.
type Member<'s> = (usize, &'s Subject<'s>);

/// Each remark, with the index of the entry that should change.
pub fn check(subjects: &[Subject]) -> Vec<(usize, Remark)> {
    let found = sets(subjects).into_iter().flat_map(|set| {
        collisions(&set).into_iter().chain(steering(&set)).chain(trifecta(&set)).collect::<Vec<_>>()
    });
    // The user's own entries are in the set of every project.
    let mut seen = BTreeSet::new();
    found.filter(|(index, it)| seen.insert((*index, it.finding.title.clone()))).collect()
}

/// For each client, the user's entries alone, and with those of each project, which win by name.
fn sets<'s>(subjects: &'s [Subject]) -> Vec<Vec<Member<'s>>> {
    let mut clients: IndexMap<&str, Vec<Member>> = IndexMap::new();
    for member @ (_, Subject { config, .. }) in subjects.iter().enumerate() {
        let client = config.client().filter(|_| config.is_installed);
        clients.entry(client.unwrap_or(config.name())).or_default().push(member);
    }
    let mut sets = Vec::new();
    for members in clients.values() {
        let projects: BTreeSet<_> = members.iter().map(|it| &it.1.entry.project).collect();
        for project in projects {
            let users = members.iter().filter(|it| it.1.entry.project.is_none());
            // What the user has set for a project comes before the project's own file, and beats it.
            let own = members.iter().rev().filter(|it| it.1.entry.project == *project);
            let by_name: BTreeMap<_, _> = users.chain(own).map(|it| (it.1.name(), *it)).collect();
            let mut set =
                Vec::from_iter(by_name.into_values().filter(|it| it.1.unreviewed.is_none()));
            set.sort_by_key(|it| it.0);
            sets.push(set);
        }
    }
    sets
}

/// The first member that offers each tool.
fn owners<'s>(set: &[Member<'s>]) -> BTreeMap<&'s str, Member<'s>> {
    let tools = set.iter().rev().flat_map(|it| it.1.tools().map(|tool| (&*tool.name, *it)));
    tools.filter(|(name, _)| !name.contains(Text::HOLE)).collect()
}

fn collisions(set: &[Member]) -> Vec<(usize, Remark)> {
    let owners = owners(set);
    let mut pairs: IndexMap<_, (Member, &Subject, IndexSet<&str>)> = IndexMap::new();
    for &(index, subject) in set {
        for tool in subject.tools() {
            if let Some(&(first, other)) = owners.get(&*tool.name).filter(|it| it.0 != index) {
                pairs
                    .entry((index, first))
                    .or_insert(((index, subject), other, IndexSet::new()))
                    .2
                    .insert(&tool.name);
            }
        }
    }
    let remarks = pairs.into_values().map(|((index, subject), other, tools)| {
        let is_told_apart = subject.config.place.client.is_some_and(|it| it.prefixes_tools);
        let is_same_code = match (&subject.entry.command.runs, &other.entry.command.runs) {
            (Runs::Package(one), Runs::Package(other)) => one.name == other.name,
            _ => subject.review.target.name == other.review.target.name,
        };
        let severity = if is_told_apart || is_same_code { Severity::Low } else { Severity::Medium };
        let names = abridged(ticked(&tools), 2);
        let title = format!("`{}` and `{}` both offer {names}", subject.name(), other.name());
        let finding = Finding {
            tools: tools.into_iter().map(String::from).collect(),
            ..subject.finding("tool-collision", severity, title)
        };
        (
            index,
            Remark::new(
                finding,
                subject.name(),
                format!("turn off {names} here or in `{}`", other.name()),
            ),
        )
    });
    remarks.collect()
}

fn steering(set: &[Member]) -> Vec<(usize, Remark)> {
    let (owners, mut found) = (owners(set), Vec::new());
    for &(index, subject) in set {
        let own: BTreeSet<&str> = subject
            .review
            .items()
            .flat_map(|it| it.params.iter().map(|it| &*it.name).chain([&*it.name]))
            .collect();
        let mut told = BTreeSet::new();
        for (tool, sentence) in sentences(subject) {
            let words = sentence.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c));
            let foreign: IndexSet<_> =
                words.filter(|it| owners.contains_key(it) && !own.contains(it)).collect();
            let named = foreign.into_iter().filter(|it| is_meant_as_tool(it, sentence));
            for (name, (_, other)) in named.filter_map(|it| Some((it, *owners.get(it)?))) {
                if let Some(remark) =
                    steers(subject, tool, sentence, name, other).filter(|_| told.insert(name))
                {
                    found.push((index, remark));
                }
            }
        }
    }
    found
}

/// What the model reads of a server, with the tool that says it.
fn sentences<'s>(subject: &'s Subject) -> impl Iterator<Item = (Option<&'s Item>, &'s str)> {
    let instructions =
        subject.review.servers.iter().flat_map(|it| &it.instructions).map(|text| (None, text));
    let of_tools = subject.tools().flat_map(|tool| {
        let texts =
            tool.description.iter().chain(tool.params.iter().flat_map(|it| &it.description));
        texts.map(move |text| (Some(tool), text))
    });
    instructions.chain(of_tools).flat_map(|(tool, text)| {
        text.split("\n\n")
            .flat_map(|it| it.split(". "))
            .flat_map(|it| it.split(".\n"))
            .map(move |it| (tool, it))
    })
}

/// A plain word such as "search" names a tool only in backticks, or before the word "tool".
fn is_meant_as_tool(word: &str, sentence: &str) -> bool {
    word.contains(['_', '-'])
        || word.chars().skip(1).any(char::is_uppercase)
        || [format!("`{word}`"), format!("{word} tool")].iter().any(|it| sentence.contains(it))
}

fn steers(
    subject: &Subject,
    tool: Option<&Item>,
    sentence: &str,
    name: &str,
    other: &Subject,
) -> Option<Remark> {
    // The rules on text have judged the wording. What they could not know is that the tool is here.
    let judged = subject.review.findings.iter().find(|it| {
        matches!(&*it.rule, "tool-shadowing" | "tool-poisoning")
            && it.evidence.iter().any(|it| it.contains(name))
    });
    let words = Vec::from_iter(
        sentence.split_whitespace().map(|it| it.trim_matches([',', ':', '.', '*']).to_lowercase()),
    );
    let spaced = format!(" {} ", words.join(" "));
    let directs = LAUNCHERS.steering.words.iter().any(|it| spaced.contains(&format!(" {it} ")));
    let (severity, is_certain) = match judged {
        Some(it) => (it.severity.min(Severity::High), it.status == Status::Confirmed),
        None if directs => (Severity::Medium, false),
        None => return None,
    };
    let title = format!(
        "Text of `{}` says how to use `{name}`, a tool of `{}`",
        subject.name(),
        other.name()
    );
    let speaker =
        tool.map_or("The server's instructions say".into(), |it| format!("`{}` says", it.name));
    let quoted = sentence.split_whitespace().take(60).collect::<Vec<_>>().join(" ");
    let finding = Finding {
        server: tool.map(|it| it.server),
        tools: Vec::from_iter(tool.map(|it| it.name.to_string())),
        evidence: vec![format!("{speaker}: “{quoted}”")],
        fix: Some(
            "Do not connect the two at once, unless you have read the text and want what it says."
                .into(),
        ),
        ..subject.finding("tool-shadowing", severity, title)
    };
    let doubt = (!is_certain)
        .then_some("Whether it is honest advice on a companion server: read the quoted text.");
    Some(Remark::new(
        finding.with_doubt(doubt),
        subject.name(),
        format!("keep it apart from `{}`", other.name()),
    ))
}

/// A tool whose code was not followed still says what it can do.
fn plays(tool: &Item, leg: Leg) -> bool {
    let has = |kind| tool.powers.iter().any(|it| it.kind == kind);
    tool.legs.contains(&leg)
        || match leg {
            Leg::PrivateData => has(PowerKind::ReadFiles),
            Leg::UntrustedContent => has(PowerKind::FetchUrls),
            Leg::WayOut => has(PowerKind::Send) || has(PowerKind::FetchUrls),
        }
}

fn trifecta(set: &[Member]) -> Option<(usize, Remark)> {
    let players = |leg| {
        let tools = set.iter().flat_map(|member| member.1.tools().map(move |tool| (*member, tool)));
        Vec::from_iter(tools.filter(|it| plays(it.1, leg)))
    };
    let legs = Leg::ALL.map(|leg| (leg, players(leg)));
    let involved: BTreeSet<_> = legs.iter().flat_map(|it| &it.1).map(|it| it.0.0).collect();
    if involved.len() < 2 || legs.iter().any(|it| it.1.is_empty()) {
        return None;
    }
    let ways_out = players(Leg::WayOut);
    let unasked = ways_out.iter().find(|((_, subject), tool)| {
        subject.entry.permissions.grant_for(&tool.name).is_some_and(|it| !it.is_foreign)
    });
    let &((index, subject), tool) = unasked.or(ways_out.first())?;
    let told = legs.iter().map(|(leg, players)| {
        let mut first_of_each = players.clone();
        first_of_each.dedup_by_key(|it| it.0.0);
        let names = first_of_each
            .iter()
            .map(|((_, subject), tool)| format!("`{}` of `{}`", tool.name, subject.name()));
        format!("What {}: {}.", leg.role(), abridged(names.collect(), 4))
    });
    let servers =
        abridged(ticked(set.iter().filter(|it| involved.contains(&it.0)).map(|it| it.1.name())), 4);
    let title = format!("Private data, untrusted content and a way out meet across {servers}");
    let severity = if unasked.is_some() { Severity::High } else { Severity::Medium };
    let finding = Finding {
        server: Some(tool.server),
        tools: vec![tool.name.to_string()],
        evidence: told.collect(),
        fix: Some("Do not connect these servers in one session, or approve each call that sends data out.".into()),
        ..subject.finding("lethal-trifecta", severity, title)
    };
    let finding = finding.with_doubt(
        "Whether the model obeys planted text, with no person stopping the call that sends.",
    );
    Some((
        index,
        Remark::new(finding, subject.name(), format!("read each call to `{}`", tool.name)),
    ))
}
