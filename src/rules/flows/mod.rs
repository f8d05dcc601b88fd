//! Findings from input that reaches a sink. One flaw is one finding, which lists its tools.

mod causes;
mod fixes;
mod named_files;
mod offered;
mod promises;
mod purpose;
mod repeats;
mod setting;
mod wording;

use indexmap::IndexMap;

use super::Context;
use crate::facts::{Dialect, EffectKind, Flow, Hazard, Item, Server, Verdict, WINDOWS};
use crate::finding::{Finding, ObservationKind, Repeated, Results};
use crate::severity::Severity;
use crate::source::Span;

pub fn check(context: &Context, results: &mut Results) {
    for (index, server) in context.analysis.servers.iter().enumerate() {
        let site = Site {
            server,
            named_files: &named_files::NamedFiles::of(server),
            offers: &offered::Offers::of(server),
            has_no_private_network: setting::has_no_private_network(server, context.program),
        };
        results.add(index, findings_of(site).into_iter().chain(promises::check(server)));
        observe_guards(server, index, results);
    }
}

/// A server, and what holds for all of its flows.
#[derive(Clone, Copy)]
struct Site<'a> {
    server: &'a Server,
    named_files: &'a named_files::NamedFiles,
    offers: &'a offered::Offers<'a>,
    has_no_private_network: bool,
}

/// A flow as one tool has it.
struct Reach<'a> {
    item: &'a Item,
    flow: &'a Flow,
    missing_link: Option<String>,
    by_design: bool,
    severity: Severity,
    /// The setting without which no tool has this name.
    enabled_by: Option<&'a str>,
    /// The switch, off by default, without which there is no such flow.
    opt_in: Option<&'a str>,
    /// It is a request that can only go to public hosts.
    stays_public: bool,
    /// A tool whose stated purpose is all that this flow can do.
    offered_by: Option<&'a Item>,
}

fn rule_of(hazard: Hazard) -> &'static str {
    match hazard {
        Hazard::Shell | Hazard::Program => "command-injection",
        Hazard::Option => "argument-injection",
        Hazard::Path => "path-traversal",
        Hazard::PathRace => "path-race",
        Hazard::Host => "ssrf",
        Hazard::UrlPath => "url-path-injection",
        Hazard::Query => "sql-injection",
        Hazard::Code => "code-injection",
        Hazard::Deserialization => "unsafe-deserialization",
        Hazard::Regex => "regex-injection",
    }
}

fn severity_of(flow: &Flow, by_design: bool) -> Severity {
    let in_browser = matches!(flow.dialect, Some(Dialect::InBrowser(_)));
    let full = match flow.hazard {
        Hazard::PathRace | Hazard::UrlPath => return Severity::Low,
        Hazard::Code if in_browser => Severity::High,
        Hazard::Shell | Hazard::Program | Hazard::Code | Hazard::Deserialization => {
            Severity::Critical
        }
        Hazard::Option | Hazard::Path | Hazard::Host | Hazard::Query => Severity::High,
        Hazard::Regex => Severity::Medium,
    };
    if by_design || flow.is_limited { full.lowered() } else { full }
}

fn reach<'a>(
    item: &'a Item,
    flow: &'a Flow,
    enabled_by: Option<&'a str>,
    site: Site<'a>,
) -> Option<Reach<'a>> {
    let missing_link = match &flow.verdict {
        Verdict::Guarded(_) => return None,
        Verdict::Doubtful(link) => Some(link.clone()),
        Verdict::Open => purpose::doubt_about_limit(item, flow)
            .or_else(|| purpose::doubt_about_option(item, flow)),
    };
    let by_design = purpose::is_by_design(item, flow) || site.named_files.is_stated_job(item, flow);
    let opt_in = setting::opt_in(flow, enabled_by, site.server);
    let stays_public =
        site.has_no_private_network && flow.hazard == Hazard::Host && !flow.with_credentials;
    let offered_by = site.offers.covering(item, flow).filter(|_| !by_design);
    let is_minor = opt_in.is_some() || stays_public || offered_by.is_some();
    let most = if is_minor { Severity::Medium } else { Severity::Critical };
    let severity = severity_of(flow, by_design);
    let in_sandbox = site.offers.is_in_sandbox(item, flow);
    let severity = if in_sandbox { severity.lowered() } else { severity }.min(most);
    Some(Reach {
        item,
        flow,
        missing_link,
        by_design,
        severity,
        enabled_by,
        opt_in,
        stays_public,
        offered_by,
    })
}

fn findings_of(site: Site) -> Vec<Finding> {
    let server = site.server;
    let mut groups: IndexMap<_, Vec<Reach>> = IndexMap::new();
    for item in &server.items {
        let enabled_by = setting::of_tool(item, server);
        let mut reaches: Vec<Reach> =
            item.flows.iter().filter_map(|flow| reach(item, flow, enabled_by, site)).collect();
        // A copy reads one path and writes another, and neither must hide the other.
        let reads =
            |flow: &Flow| flow.hazard == Hazard::Path && flow.effect == EffectKind::FileRead;
        // A tool is named once at a sink, by the surest of its inputs.
        let key = |reach: &Reach| (rule_of(reach.flow.hazard), reach.flow.sink, reads(reach.flow));
        let confirmed = reaches.iter().filter(|reach| reach.missing_link.is_none());
        let confirmed: Vec<_> = confirmed.map(|reach| (key(reach), reach.severity)).collect();
        let is_told = |reach: &Reach| {
            confirmed
                .iter()
                .any(|(own, severity)| *own == key(reach) && *severity >= reach.severity)
        };
        reaches.retain(|reach| reach.missing_link.is_none() || !is_told(reach));
        for reach in reaches {
            let (rule, sink, is_read) = key(&reach);
            // Every checked path in a server races alike, and one finding says so.
            let place = if reach.flow.hazard == Hazard::PathRace { Span::default() } else { sink };
            let group = (rule, place, is_read, reach.missing_link.is_some(), reach.by_design);
            groups.entry(group).or_default().push(reach);
        }
    }
    let groups: Vec<_> = groups.into_values().collect();
    let checks = causes::Checks::on(groups.iter().filter_map(|it| shown(it)));
    let finding = |(reaches, first): (&Vec<Reach>, Option<usize>)| {
        let first = first.and_then(|at| shown(&groups[at]));
        let repeats = first.map(|it| Repeated {
            rule: rule_of(it.flow.hazard),
            place: it.flow.sink,
            by_design: it.by_design,
        });
        Some(Finding { repeats, ..finding(reaches, server, &checks)? })
    };
    groups.iter().zip(repeats::find(&groups)).filter_map(finding).collect()
}

fn shown<'r, 'a>(reaches: &'r [Reach<'a>]) -> Option<&'r Reach<'a>> {
    reaches.iter().min_by_key(|reach| {
        (std::cmp::Reverse(reach.severity), reach.flow.setting.is_some(), reach.flow.trace.len())
    })
}

fn finding(reaches: &[Reach], server: &Server, checks: &causes::Checks) -> Option<Finding> {
    let shown = shown(reaches)?;
    let rule = rule_of(shown.flow.hazard);
    let mut tools: Vec<String> = reaches.iter().map(|reach| reach.item.name.clone()).collect();
    tools.sort();
    tools.dedup();
    let mut settings = Vec::from_iter(shown.flow.setting.as_deref());
    settings.extend(wording::registration(reaches).filter(|it| !settings.contains(it)));
    Some(Finding {
        tools,
        trace: shown.flow.trace.clone(),
        missing_link: shown.missing_link.clone(),
        by_design: shown.by_design,
        evidence: wording::evidence(shown, reaches),
        impact: wording::impact(shown),
        cause: checks.cause_of(shown),
        condition: wording::condition(shown),
        settings: settings.into_iter().map(str::to_owned).collect(),
        fix: fixes::fix(shown, server.language),
        ..Finding::new(rule, shown.severity, shown.flow.sink, wording::title(shown))
    })
}

fn observe_guards(server: &Server, index: usize, results: &mut Results) {
    let mut guards: IndexMap<_, (Vec<&str>, Option<&str>)> = IndexMap::new();
    for item in &server.items {
        let is_told = |flow: &&Flow| !matches!(flow.hazard, Hazard::UrlPath | Hazard::PathRace);
        for flow in item.flows.iter().filter(is_told) {
            let Verdict::Guarded(guard) = &flow.verdict else { continue };
            let (tools, switch) = guards.entry((guard.span, &guard.note)).or_default();
            tools.extend((!tools.contains(&item.name.as_str())).then_some(item.name.as_str()));
            *switch = switch.or(flow.off_switch.as_deref().filter(|name| *name != WINDOWS));
        }
    }
    for ((span, why), (tools, switch)) in guards {
        let tools = wording::listed(&tools);
        let text = format!("Input to {tools} is guarded: {why}.");
        results.observe(index, ObservationKind::Positive, span, &text);
        if let Some(switch) = switch {
            let text = format!("Setting `{switch}` turns off the guard on {tools}.");
            results.observe(index, ObservationKind::ResidualRisk, span, &text);
        }
    }
}
