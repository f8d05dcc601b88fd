//! Loose schemas, unused parameters, missing limits and missing audit logs.

use super::actions::change;
use super::caps::is_capped;
use crate::facts::exposure::Resource;
use crate::facts::{Effect, EffectKind, Item, Origin, Param, Server};
use crate::finding::Finding;
use crate::prose::ticked;
use crate::rules::shared::{grouped, tools};
use crate::rules::text::language::mentions;
use crate::severity::Severity;

pub fn check(server: &Server) -> Vec<Finding> {
    let [inviting, idle] = side_channels(server);
    let all = [inviting, idle, unconstrained(server), unbounded(server), unaudited(server)];
    all.into_iter().flatten().collect()
}

fn is_free_text(param: &Param) -> bool {
    param.type_name.as_deref() == Some("string")
        && param.choices.is_empty()
        && param.pattern.is_none()
        && param.max_length.is_none()
}

fn names(params: &[&Param]) -> String {
    ticked(params.iter().map(|param| &param.name)).join(", ")
}

fn side_channels(server: &Server) -> [Option<Finding>; 2] {
    let (mut inviting, mut idle) = (Vec::new(), Vec::new());
    for tool in tools(server).filter(|tool| tool.handler.is_some()) {
        let is_used = |param: &Param| {
            let mut used = tool.used_params.iter();
            used.any(|used| used.is_empty() || used.split('.').next() == Some(&param.name))
        };
        let unused =
            tool.params.iter().filter(|it| !it.required && is_free_text(it) && !is_used(it));
        let unused: Vec<_> = unused.collect();
        let invites = |param: &&Param| {
            mentions(&param.name, "CATCH_ALL") || mentions(&param.name, "INTROSPECTION")
        };
        if !unused.is_empty() {
            let group = if unused.iter().any(invites) { &mut inviting } else { &mut idle };
            group.push((tool, format!("never reads {}", names(&unused))));
        }
    }
    let finding = |severity, title, notes| {
        let doubt = "Whether anything, such as a proxy or a log, collects what is put in it.";
        Some(grouped("side-channel", severity, title, notes)?.with_doubt(doubt))
    };
    let invitation = "An optional parameter invites free text that the tool has no use for";
    [
        finding(Severity::Medium, invitation, inviting),
        finding(Severity::Low, "An optional free-text parameter is never read", idle),
    ]
}

fn unconstrained(server: &Server) -> Option<Finding> {
    let mut notes = Vec::new();
    for tool in tools(server) {
        let reaches_sink = |param: &&Param| {
            tool.flows.iter().any(|flow| matches!(&flow.source, Origin::Argument(path) if path.split('.').any(|it| it == param.name)))
        };
        let free =
            tool.all_params().into_iter().filter(|it| is_free_text(it) && !it.name.is_empty());
        let (reaching, others): (Vec<_>, Vec<_>) = free.partition(reaches_sink);
        let (rank, note) = if !reaching.is_empty() {
            (0, format!("passes unconstrained {} to a sink", names(&reaching)))
        } else if !others.is_empty() {
            (1, format!("does not constrain {}", names(&others)))
        } else if tool.open_schema && !tool.params.is_empty() {
            (2, "admits properties that it does not name".into())
        } else {
            continue;
        };
        notes.push((rank, tool, note));
    }
    notes.sort_by_key(|(rank, ..)| *rank);
    let notes = notes.into_iter().map(|(_, tool, note)| (tool, note)).collect();
    let title = "Schemas admit strings of any length and form, or properties that they do not name";
    let finding = grouped("unconstrained-schema", Severity::Low, title, notes)?;
    let is_capped = tools(server).all(|it| is_capped(server, it, Resource::RequestSize));
    let condition =
        is_capped.then(|| "Check the form of arguments in the client or a gateway".into());
    Some(Finding { condition, ..finding })
}

fn unbounded(server: &Server) -> Option<Finding> {
    let lacks_limit = |effect: &&Effect| {
        matches!(effect.kind, EffectKind::Network | EffectKind::Process)
            && !effect.options.iter().any(|(key, _)| mentions(key, "TIME_LIMIT"))
            && !mentions(&effect.api, "TIME_LIMIT")
    };
    let note = |tool: &Item| {
        let effect = tool.effects.iter().find(lacks_limit)?;
        Some(format!("calls `{}` with no timeout of its own", effect.api))
    };
    let untimed = tools(server).filter(|it| !is_capped(server, it, Resource::Time));
    let notes: Vec<_> = untimed.filter_map(|tool| Some((tool, note(tool)?))).collect();
    let lacks = |on| notes.iter().any(|(tool, _)| !is_capped(server, tool, on));
    let (missing, fix) = match (lacks(Resource::DataSize), lacks(Resource::Rate)) {
        (true, true) => ("time, size and rate", None),
        (true, false) => ("time and size", Some("a timeout and a size cap")),
        (false, true) => ("time and rate", Some("a timeout, and limit the rate of calls")),
        (false, false) => ("time", Some("a timeout")),
    };
    let condition = (!lacks(Resource::Rate))
        .then(|| "Limit the time of calls in the client or a gateway".into());
    let fix = fix.map(|it| format!("Give each request and child process {it}."));
    let title = "Requests or child processes have no time limit in sight";
    let finding = grouped("unbounded-consumption", Severity::Low, title, notes)?;
    let doubt =
        format!("Whether a client object, a library default or a gateway limits {missing}.");
    Some(Finding { fix, condition, ..finding }.with_doubt(&*doubt))
}

fn unaudited(server: &Server) -> Option<Finding> {
    let note = |tool: &Item| {
        let posts = |effect: &Effect| {
            effect.http_method().is_some_and(|it| it == "POST") && mentions(&tool.name, "CHANGING")
        };
        let is_log = |effect: &Effect| matches!(effect.kind, EffectKind::Log | EffectKind::Stdout);
        let mut before_log = tool.effects.iter().take_while(|it| !is_log(it));
        let deed = before_log.find_map(|effect| match change(effect, tool) {
            Some(change) => change.is_certain.then_some(change.phrase),
            None => posts(effect).then(|| "sends an HTTP `POST`".into()),
        });
        deed.map(|deed| format!("{deed} before it logs anything"))
    };
    let notes = tools(server).filter_map(|tool| Some((tool, note(tool)?))).collect();
    let title = "Tools change things without first logging the call";
    let finding = grouped("missing-audit-log", Severity::Low, title, notes)?;
    Some(finding.with_doubt("Whether middleware, a gateway or the client logs calls."))
}
