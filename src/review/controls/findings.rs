//! The controls for what the switches leave of the findings.

use indexmap::{IndexMap, IndexSet};

use super::plan::{Plan, Tool, ids, names, tool_of};
use crate::catalogue::ControlKind::{
    self, AllowHost, ApproveTool, DenyTool, Mount, Pin, ScopeCredential,
};
use crate::prose::abridged;
use crate::review::{Finding, Review, Status};

const APPROVAL: &str = "Have a person approve each call to {tools}";

/// The findings that one action answers.
type Actions<'r> = IndexMap<(ControlKind, &'r str), Vec<&'r Finding>>;

pub fn control<'r>(plan: &mut Plan<'r>, deciding: &[&'r Finding]) {
    let is_left = |it: &&Finding| !plan.switches_of(it.server).any(|switch| switch.closes(it));
    let mut actions = Actions::new();
    for finding in deciding.iter().copied().filter(is_left) {
        actions.entry(action(finding)).or_default().push(finding);
    }
    // What is denied needs nothing else.
    actions.sort_by_key(|(kind, _), _| *kind != DenyTool);
    let mut contained: IndexMap<ControlKind, Vec<&Finding>> = IndexMap::new();
    for ((kind, sentence), mut findings) in actions {
        findings.retain(|it| it.tools.is_empty() || open_tools(plan, it).next().is_some());
        let tools: IndexSet<Tool> = findings.iter().flat_map(|it| open_tools(plan, it)).collect();
        let can_contain = findings.iter().all(|it| it.definition.contained_by.is_some());
        let is_everything = plan.tools().all(|item| tools.contains(&tool_of(item)));
        let is_by_design = findings.iter().any(|it| it.by_design);
        let (action, contains) = match kind {
            DenyTool | ApproveTool if !tools.iter().any(|it| plan.is_tool(*it)) && can_contain => {
                (None, true)
            }
            DenyTool if is_everything => (Some((ApproveTool, APPROVAL)), true),
            // Approving every call of a whole server is a habit that nobody keeps.
            ApproveTool if is_everything && tools.len() > 3 && can_contain && !is_by_design => {
                (None, true)
            }
            _ => (Some((kind, sentence)), kind == ApproveTool && is_by_design),
        };
        if let Some((kind, sentence)) = action.filter(|_| !findings.is_empty()) {
            take(plan, kind, sentence, &findings);
        }
        for finding in findings.iter().filter(|_| contains) {
            finding
                .definition
                .contained_by
                .into_iter()
                .for_each(|kind| contained.entry(kind).or_default().push(finding));
        }
    }
    for (kind, findings) in contained {
        take(plan, kind, containment(kind), &findings);
    }
}

fn action(finding: &Finding) -> (ControlKind, &str) {
    let rule = finding.definition;
    match (&finding.condition, rule.contained_by) {
        (Some(own), Some(Mount)) if finding.by_design && finding.settings.is_empty() => {
            (Mount, own)
        }
        (Some(own), _) => (ControlKind::Review, own),
        _ if finding.by_design
            || rule.control == DenyTool && finding.status == Status::Candidate =>
        {
            (ApproveTool, APPROVAL)
        }
        _ => (rule.control, &rule.condition),
    }
}

fn containment(kind: ControlKind) -> &'static str {
    match kind {
        AllowHost => {
            "Let the server reach only the hosts that it needs, and no private, loopback or metadata address"
        }
        ScopeCredential => {
            "Give the server only credentials that are limited to what the model may see and change"
        }
        _ => "Run the server in a sandbox with only the folders that it needs mounted",
    }
}

fn open_tools<'r>(plan: &Plan<'r>, finding: &'r Finding) -> impl Iterator<Item = Tool<'r>> {
    let is_closed = move |tool: &Tool| {
        plan.is_off(*tool) || plan.switches_of(tool.0).any(|it| it.closes_in(finding, Some(tool.1)))
    };
    finding.tools.iter().map(|name| (finding.server, name)).filter(move |it| !is_closed(it))
}

fn take<'r>(plan: &mut Plan<'r>, kind: ControlKind, sentence: &str, findings: &[&'r Finding]) {
    let tools: Vec<Vec<Tool>> = findings.iter().map(|it| open_tools(plan, it).collect()).collect();
    let sentence = sentence.replace("{tools}", &names(tools.iter().flatten().map(|it| it.1)));
    plan.tell(kind, &sentence, findings);
    for (finding, tools) in findings.iter().zip(tools) {
        let (server, id) = (finding.server, || ids(&[finding]));
        if !matches!(kind, DenyTool | ApproveTool) {
            for value in values(plan.review, kind, finding) {
                plan.add(kind, server, &value, &format!("{sentence}."), id());
            }
            continue;
        }
        let reason = format!("{}.", finding.title);
        for tool in &tools {
            let kind = if plan.is_tool(*tool) { kind } else { ControlKind::Review };
            plan.add(kind, server, tool.1, &reason, id());
        }
        if tools.is_empty() {
            plan.add(ControlKind::Review, server, &place(finding), &reason, id());
        }
    }
}

fn place(finding: &Finding) -> String {
    format!("{}:{}", finding.location.path, finding.location.line)
}

/// What a control of this kind is about. A word in capitals is for the user to fill in.
fn values(review: &Review, kind: ControlKind, finding: &Finding) -> Vec<String> {
    let server = finding.server.and_then(|index| review.servers.get(index));
    let known_or =
        |known: Option<&Vec<_>>, placeholder: &str| match known.filter(|it| !it.is_empty()) {
            Some(known) => known.iter().map(crate::review::Inert::to_string).collect(),
            None => vec![placeholder.to_owned()],
        };
    match kind {
        Mount => vec!["DIR".into()],
        // Among the hosts that it contacts is the one that must be kept out.
        AllowHost if finding.definition.deliberate => vec!["HOST".into()],
        AllowHost => known_or(server.map(|it| &it.upstream_hosts), "HOST"),
        ScopeCredential => known_or(server.map(|it| &it.credentials), "CREDENTIAL"),
        Pin => {
            let packaged = || server?.package.as_ref()?.version.as_ref();
            let version =
                review.target.version.as_ref().or(review.target.commit.as_ref()).or_else(packaged);
            vec![version.map_or("VERSION".into(), ToString::to_string)]
        }
        _ => vec![place(finding)],
    }
}

/// One sentence for each rule that changes no decision.
pub fn advice(review: &Review) -> Vec<String> {
    let mut groups: IndexMap<&str, Vec<&Finding>> = IndexMap::new();
    for finding in review.findings.iter().filter(|it| it.advice) {
        let sentence = finding.condition.as_deref().unwrap_or(&finding.definition.condition);
        groups.entry(sentence).or_default().push(finding);
    }
    let tell = |(sentence, findings): (&str, Vec<&Finding>)| {
        let tools = names(findings.iter().flat_map(|it| &it.tools));
        format!(
            "{} ({}).",
            sentence.trim_end_matches('.').replace("{tools}", &tools),
            abridged(ids(&findings), 4)
        )
    };
    groups.into_iter().map(tell).collect()
}
