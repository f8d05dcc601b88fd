//! `auto-approved-tool`: dangerous tools that the client runs without asking.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::{Subject, span};
use crate::clients::permissions::{Origin, Permission};
use crate::facts;
use crate::finding::Finding;
use crate::powers::{self, PowerKind};
use crate::prose::{abridged, ticked};
use crate::review::{Item, Remark, Status};
use crate::severity::Severity;

const RULE: &str = "auto-approved-tool";
const UNSEEN: &str = "What the server's tools do, since they were not seen.";

struct Danger<'a> {
    tool: &'a str,
    server: Option<usize>,
    severity: Severity,
    /// What follows "it".
    what: String,
}

pub fn check(subject: &Subject) -> Vec<Remark> {
    let permissions = &subject.entry.permissions;
    let is_seen = !subject.review.lacks_surface();
    let mut dangers = Vec::from_iter(subject.tools().filter_map(|tool| of_tool(subject, tool)));
    let named: BTreeSet<_> = permissions
        .grants()
        .map(|it| &*it.tool)
        .filter(|it| !is_seen && !it.contains('*'))
        .collect();
    dangers.extend(named.into_iter().filter_map(by_name));

    let mut groups: IndexMap<_, (&Permission, Vec<Danger>)> = IndexMap::new();
    for danger in dangers {
        if let Some(grant) = permissions.grant_for(danger.tool) {
            groups
                .entry((grant.field, danger.server))
                .or_insert((grant, Vec::new()))
                .1
                .push(danger);
        }
    }
    let mut remarks = Vec::from_iter(
        groups.into_values().map(|(grant, dangers)| granted(subject, grant, dangers)),
    );
    if let Some(grant) = permissions.grants().find(|it| it.tool == "*" && !is_seen) {
        let title = format!("Every tool of `{}` runs without asking", subject.name());
        let finding = subject.finding(RULE, Severity::High, title).with_doubt(UNSEEN);
        remarks.push(remark(subject, grant, finding, "stop approving all of its tools".into()));
    }
    remarks
}

fn of_tool<'a>(subject: &Subject, tool: &'a Item) -> Option<Danger<'a>> {
    let flaw = subject.review.findings.iter().find(|it| {
        it.definition.handler
            && it.status == Status::Confirmed
            && it.severity >= Severity::High
            && it.tools.contains(&tool.name)
    });
    let by_flaw = flaw.map(|it| (Severity::High, format!("has a Confirmed `{}`", it.rule)));
    let (severity, what) = by_flaw.or_else(|| by_powers(&tool.powers))?;
    Some(Danger { tool: &tool.name, server: Some(tool.server), severity, what })
}

fn by_name(tool: &str) -> Option<Danger<'_>> {
    let item = facts::Item { kind: facts::ItemKind::Tool, name: tool.into(), ..Default::default() };
    let powers = powers::of_server(&facts::Server { items: vec![item], ..Default::default() });
    let (severity, what) = by_powers(powers.first()?)?;
    Some(Danger { tool, server: None, severity, what })
}

fn by_powers(powers: &[powers::Power]) -> Option<(Severity, String)> {
    let worst = powers.iter().map(|it| it.kind).min().filter(|it| it.needs_control())?;
    let severity = if worst == PowerKind::ChangeData { Severity::Medium } else { Severity::High };
    Some((severity, format!("can {}", worst.phrase())))
}

fn granted(subject: &Subject, grant: &Permission, mut dangers: Vec<Danger>) -> Remark {
    dangers.sort_by_key(|it| std::cmp::Reverse(it.severity));
    let names = abridged(ticked(dangers.iter().map(|it| it.tool)), 2);
    let title = format!("`{}` runs {names} without asking", subject.name());
    let finding = Finding {
        server: dangers[0].server,
        tools: dangers.iter().map(|it| it.tool.to_owned()).collect(),
        evidence: dangers.iter().take(8).map(|it| format!("`{}` {}.", it.tool, it.what)).collect(),
        ..subject.finding(RULE, dangers[0].severity, title)
    };
    let finding = finding.with_doubt(dangers[0].server.is_none().then_some(UNSEEN));
    remark(subject, grant, finding, format!("stop auto-approving {names}"))
}

fn remark(subject: &Subject, grant: &Permission, mut finding: Finding, change: String) -> Remark {
    let field = grant.field.replace('/', ".");
    if let Some(client) = subject.config.client().filter(|_| grant.is_foreign) {
        finding.missing_link =
            Some(format!("Whether {client} obeys `{field}`, which is another client's setting."));
    }
    match &grant.origin {
        Origin::Config(bytes) => {
            Remark::new(Finding { span: span(bytes), ..finding }, &field, change)
        }
        Origin::File(file) => {
            finding.evidence.insert(0, format!("`{field}` in `{file}` allows it."));
            Remark::new(finding, subject.name(), change)
        }
    }
}
