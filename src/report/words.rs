//! Wording that several formats share.

use std::collections::BTreeMap;

use super::{outline, overview, settings};
use crate::facts::{EffectKind, ItemKind, TransportKind};
use crate::gap::Weight;
use crate::powers::Basis;
use crate::prose::{abridged, ticked};
use crate::review::{
    Comparison, Decision, Deployment, FileChange, Finding, Gap, Handoff, Inert, Item, Place,
    Review, Scorecard, Server, Status,
};
use crate::severity::Severity;
use crate::source::Language;

const CREDENTIALS: &str = "Credentials";
const UPSTREAM: &str = "Upstream";

pub fn decision(decision: Decision) -> &'static str {
    match decision {
        Decision::Adopt => "adopt",
        Decision::AdoptWithConditions => "adopt with conditions",
        Decision::DoNotAdopt => "do not adopt",
        Decision::Inconclusive => "inconclusive",
    }
}

pub fn status(status: Status) -> &'static str {
    match status {
        Status::Confirmed => "Confirmed",
        Status::Candidate => "Candidate",
    }
}

fn sink(kind: EffectKind) -> &'static str {
    match kind {
        EffectKind::Process => "command",
        EffectKind::Code => "code",
        EffectKind::FileRead | EffectKind::FileWrite | EffectKind::FileDelete => "file",
        EffectKind::Network => "URL",
        EffectKind::Database => "query",
        EffectKind::Log | EffectKind::Stdout => "log",
    }
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn place(place: &Place) -> String {
    let source = place.mapped_from.as_ref().map_or(String::new(), |it| format!(", from {it}"));
    format!("{}:{}{source}", place.path, place.line)
}

pub fn score(card: &Scorecard) -> String {
    let cap = card.capped_by.map_or(String::new(), |why| format!(", capped by {why}"));
    card.score.map_or("No score".to_owned(), |score| format!("Score {score} of 100{cap}"))
}

/// All of a gap but its place. A remark asks for nothing, so its remedy is left to the JSON.
pub fn gap(gap: &Gap) -> String {
    let is_unnamed = |tool: &Inert| !gap.reason.contains(&format!("`{tool}`"));
    let tools = match gap.tools.iter().any(is_unnamed) {
        true => format!(" Tools: {}.", names(&gap.tools, 6)),
        false => String::new(),
    };
    let (reason, remedy) = (&gap.reason, sentence(gap.remedy));
    match gap.weight {
        Weight::Blocking => format!("{reason} (the review is incomplete).{tools} {remedy}"),
        Weight::Open => format!("{reason}.{tools} {remedy}"),
        Weight::Remark => reason.to_string(),
    }
}

/// Such as `` `url` → `lib:get` (not read; looks like a URL) ``.
pub fn handoff(handoff: &Handoff) -> String {
    let input = match &*handoff.input {
        "" => "the arguments".to_owned(),
        name => format!("`{name}`"),
    };
    let likeness = handoff.looks_like.map(|it| format!("; looks like {}", it.phrase()));
    format!("{input} → `{}` (not read{})", handoff.api, likeness.unwrap_or_default())
}

/// Each hand-off that sets a condition, with its tool.
pub fn suspect_handoffs(review: &Review) -> impl Iterator<Item = (&Place, String)> {
    review.items().flat_map(|item| {
        let suspects = item.handoffs.iter().filter(|it| it.looks_like.is_some());
        suspects.map(|it| (&it.location, format!("in `{}`, {}", item.name, handoff(it))))
    })
}

pub fn names(names: impl IntoIterator<Item = impl std::fmt::Display>, most: usize) -> String {
    abridged(ticked(names), most)
}

/// The target's path as seen from the root of its repository.
pub fn repository_path(review: &Review, path: &str) -> String {
    if let Some(entry) = review.entry.as_ref().filter(|it| &*it.location.path == path) {
        return entry.repository_path.as_deref().unwrap_or(path).into();
    }
    let mut parts: Vec<&str> = Vec::new();
    for part in review.target.repository_prefix.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    if parts.is_empty() { ".".into() } else { parts.join("/") }
}

/// Such as `1 critical, 2 high (1 Candidate)`.
pub fn tally<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> String {
    let mut counts: BTreeMap<Severity, (usize, usize)> = BTreeMap::new();
    for finding in findings.into_iter().filter(|it| it.leads()) {
        let (all, candidates) = counts.entry(finding.severity).or_default();
        *all += 1;
        *candidates += usize::from(finding.status == Status::Candidate);
    }
    let parts: Vec<_> = (counts.iter().rev())
        .map(|(severity, &(all, candidates))| match candidates {
            0 => format!("{all} {severity}"),
            _ => format!("{all} {severity} ({})", count(candidates, "Candidate")),
        })
        .collect();
    if parts.is_empty() { "none".into() } else { parts.join(", ") }
}

/// What is open, and what was set aside.
pub fn findings_line(review: &Review) -> String {
    let causes = |findings: &[Finding]| findings.iter().filter(|it| it.leads()).count();
    let aside =
        [(causes(&review.known), "known from before"), (causes(&review.accepted), "accepted")];
    let aside = aside.iter().filter(|(count, _)| *count > 0);
    let aside: String = aside.map(|(count, why)| format!("; {count} {why}")).collect();
    format!("Open findings: {}{aside}.", tally(&review.findings))
}

/// Minor findings are not counted, since nearly every server has one with a patch.
pub fn patches_line(review: &Review) -> Option<String> {
    let mended = review.findings.iter().filter(|it| it.patch.is_some() && !outline::is_minor(it));
    let ids: Vec<_> = mended.map(|finding| finding.id.clone()).collect();
    (!ids.is_empty()).then(|| format!("`--format patch` prints a fix for {}.", abridged(ids, 4)))
}

/// Such as `3 tools, 1 prompt, 2 unlisted`.
pub fn surface_line(review: &Review, server: Option<usize>) -> String {
    let is_in = |item: &&Item| server.is_none_or(|server| item.server == server);
    let kinds =
        [(ItemKind::Tool, "tool"), (ItemKind::Resource, "resource"), (ItemKind::Prompt, "prompt")];
    let mut parts = Vec::new();
    for (kind, noun) in kinds {
        let number = review.surface.iter().filter(is_in).filter(|item| item.kind == kind).count();
        if number > 0 || kind == ItemKind::Tool {
            parts.push(count(number, noun));
        }
    }
    let unlisted = review.unlisted.iter().filter(is_in).filter(|i| i.kind != ItemKind::Completion);
    parts.extend(Some(unlisted.count()).filter(|n| *n > 0).map(|n| format!("{n} unlisted")));
    let caveat = match review.tool_list {
        crate::review::ToolList::Complete => "",
        crate::review::ToolList::Partial => " (the list may be partial)",
        crate::review::ToolList::Unknown => " (no tool was seen)",
        crate::review::ToolList::Relayed => " (it relays another server's tools)",
    };
    parts.join(", ") + caveat
}

/// A server's recon as labelled rows. Rows with nothing to say are left out.
pub fn recon(review: &Review, index: usize, most: usize) -> Vec<(&'static str, String)> {
    let server = &review.servers[index];
    let mut rows = vec![
        ("Built with", built_with(server)),
        ("Protocol", server.protocol_revisions.join(", ")),
        ("Transport", transports(server)),
        ("Entry point", names(&server.entry_points, most)),
        (CREDENTIALS, names(&server.credentials, most)),
        (UPSTREAM, names(&server.upstream_hosts, most)),
        ("Surface", surface_line(review, Some(index))),
    ];
    rows.retain(|(_, value)| !value.is_empty());
    rows
}

/// The recon that the overview leaves unsaid, and the launch that was reviewed.
pub fn server_details(review: &Review, index: usize, most: usize) -> Vec<(&'static str, String)> {
    let server = &review.servers[index];
    let mut rows = recon(review, index, most);
    rows.retain(|(label, _)| match *label {
        CREDENTIALS => !overview::names_all(review, &server.credentials),
        UPSTREAM => !overview::names_all(review, &server.upstream_hosts),
        _ => true,
    });
    let sent =
        server.telemetry.iter().map(|it| format!("`{}` ({})", it.recipient, place(&it.location)));
    rows.extend(
        (!server.telemetry.is_empty()).then(|| ("Telemetry", abridged(sent.collect(), most))),
    );
    rows.extend((!server.languages.is_empty()).then(|| ("Launch", settings::launch(review))));
    rows
}

fn built_with(server: &Server) -> String {
    let languages = server.languages.iter().map(|language| match language {
        Language::TypeScript => "TypeScript",
        Language::JavaScript => "JavaScript",
        Language::Python => "Python",
        Language::Go => "Go",
    });
    let languages = languages.collect::<Vec<_>>().join(", ");
    match (&server.sdk, &server.sdk_version) {
        _ if languages.is_empty() => "a saved tool list, without its code".into(),
        (Some(sdk), Some(version)) => format!("{languages}, `{sdk}` {version}"),
        (Some(sdk), None) => format!("{languages}, `{sdk}` (version unknown)"),
        (None, _) => format!("{languages}, no SDK"),
    }
}

fn transports(server: &Server) -> String {
    let kinds = server.transports.iter().map(|transport| {
        let kind = match transport.kind {
            TransportKind::Stdio => "stdio",
            TransportKind::StreamableHttp => "Streamable HTTP",
            TransportKind::Sse => "SSE",
        };
        transport.setting.as_ref().map_or(kind.into(), |setting| format!("{kind} by {setting}"))
    });
    let deployment = match server.deployment {
        Deployment::Local => "local",
        Deployment::LocalOrRemote => "local or remote",
        Deployment::RemoteSingleTenant => "remote, single-tenant",
        Deployment::RemoteMultiTenant => "remote, multi-tenant",
        Deployment::OauthProxy => "OAuth proxy",
        Deployment::Unknown => return String::new(),
    };
    format!("{} ({deployment})", kinds.collect::<Vec<_>>().join(", "))
}

/// Such as `can run commands, delete things (declared)`. An unread part is never left unsaid.
pub fn powers(item: &Item) -> String {
    let powers = item.powers.iter().map(|power| match power.basis {
        Basis::Traced => power.kind.phrase().to_owned(),
        Basis::Declared => format!("{} (declared)", power.kind.phrase()),
    });
    let powers = powers.collect::<Vec<_>>().join(", ");
    let doubt = match &item.handler {
        None => Some("not reviewed"),
        Some(_) if !item.traced_in_full => Some("not followed in full"),
        Some(_) if powers.is_empty() && !item.handoffs.is_empty() => {
            Some("depends on code that was not read")
        }
        Some(_) => None,
    };
    match doubt {
        _ if powers.is_empty() => doubt.unwrap_or("no power seen").into(),
        Some(doubt) => format!("can {powers}; {doubt}"),
        None => format!("can {powers}"),
    }
}

pub fn inputs(item: &Item) -> String {
    let mut reaches: Vec<_> = (item.inputs_reaching_sinks.iter())
        .map(|reach| {
            let guarded = if reach.guarded { " (guarded)" } else { "" };
            format!("`{}` → {}{guarded}", reach.input, sink(reach.effect))
        })
        .collect();
    let mut handoffs: Vec<_> = item.handoffs.iter().collect();
    handoffs.sort_by_key(|it| it.looks_like.is_none());
    reaches.extend(handoffs.into_iter().map(handoff));
    reaches.dedup();
    abridged(reaches, 6)
}

/// A finding's sentences, for formats that take one message.
pub fn message(finding: &Finding) -> String {
    let mut sentences = vec![finding.title.to_string()];
    if !finding.tools.is_empty() {
        sentences.push(format!("Tools: {}", names(&finding.tools, 8)));
    }
    if !finding.places.is_empty() {
        sentences.push(format!("It has {} places", finding.places.len()));
    }
    sentences.extend(finding.evidence.iter().map(ToString::to_string));
    sentences.push(match &finding.missing_link {
        Some(link) => format!("Candidate, with a missing link: {link}"),
        None => "Confirmed".into(),
    });
    sentences.push(format!("Fix: {}", finding.fix));
    sentences.iter().map(|text| sentence(text)).collect::<Vec<_>>().join(" ")
}

pub fn capitalised(text: &str) -> String {
    let mut text = text.to_owned();
    if let Some(first) = text.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    text
}

pub fn sentence(text: &str) -> String {
    let text = capitalised(&text.split_whitespace().collect::<Vec<_>>().join(" "));
    if text.ends_with(['.', '?', '!']) { text } else { text + "." }
}

/// Such as `` `a.py`, `b.py` (added) ``.
pub fn files(step: &Comparison, most: usize) -> String {
    let name = |file: &FileChange| match file.how {
        "changed" => format!("`{}`", file.path),
        how => format!("`{}` ({how})", file.path),
    };
    abridged(step.files.iter().map(name).collect(), most)
}

/// One step between versions in a line, such as `added (3); 1 finding fixed`.
pub fn step(step: &Comparison) -> String {
    let mut aspects = BTreeMap::<_, std::collections::BTreeSet<_>>::new();
    for change in step.listed_changes() {
        aspects.entry(change.aspect).or_default().insert((change.kind, &change.name));
    }
    let mut fates = BTreeMap::<_, usize>::new();
    for mention in step.findings.iter().filter(|mention| mention.severity >= Severity::Medium) {
        *fates.entry(mention.fate).or_default() += 1;
    }
    let rug_pulls = step.rug_pulls.iter().map(|title| format!("rug pull: {title}"));
    let files =
        (!step.files.is_empty()).then(|| format!("{} changed", count(step.files.len(), "file")));
    let aspects = aspects.into_iter().map(|(aspect, names)| match Vec::from_iter(names)[..] {
        [(_, name)] => format!("{} (`{name}`)", aspect.label()),
        ref names => format!("{} ({})", aspect.label(), names.len()),
    });
    let fates = fates.iter().map(|(fate, &n)| format!("{} {}", count(n, "finding"), fate.label()));
    match rug_pulls.chain(aspects).chain(fates).chain(files).collect::<Vec<_>>().join("; ") {
        _ if !step.comparable => "no server was found".into(),
        line if line.is_empty() => "no change".into(),
        line => line,
    }
}
