//! `misleading-annotation`: hints and descriptions that understate what a handler does.

use super::actions::{Change, change, fixed_host, http_method};
use super::{grouped, says, tools};
use crate::facts::{Effect, Hazard, Item, Server, Step, Verdict};
use crate::finding::Finding;
use crate::rules::text::language::{mentions, purpose, words_of};
use crate::severity::Severity;
use crate::source::Span;

const RULE: &str = "misleading-annotation";

pub fn check(server: &Server) -> Vec<Finding> {
    let each = tools(server).filter_map(|tool| understated(tool).or_else(|| closed_world(tool)));
    each.chain(irreversible(server)).collect()
}

fn contradiction(tool: &Item, claim: &str, deed: &str, at: Span, severity: Severity) -> Finding {
    let mut finding =
        Finding::new(RULE, severity, at, format!("`{}` {claim}, but {deed}", tool.name));
    finding.tools = vec![tool.name.clone()];
    finding.trace = vec![
        Step { span: tool.span, note: format!("it {claim}") },
        Step { span: at, note: format!("it {deed}") },
    ];
    finding
}

fn understated(tool: &Item) -> Option<Finding> {
    let changes = tool.effects.iter().filter_map(|effect| Some((effect, change(effect, tool)?)));
    // A handler that creates something and deletes it again is cleaning up.
    let uses = |effect: &Effect, method| http_method(effect).is_some_and(|it| it == method);
    let creates = tool.effects.iter().any(|effect| uses(effect, "POST"));
    let changes = changes.filter(|(effect, _)| !(creates && uses(effect, "DELETE")));
    let worst = |(_, change): &(&Effect, Change)| (change.is_certain, change.destroys);
    let worst = changes.rev().max_by_key(worst);
    let hints = tool.annotations;
    let Some((effect, change)) = worst else { return runs_anything(tool) };
    let (claim, is_hint) = if hints.read_only == Some(true) {
        ("is marked read-only", true)
    } else if hints.destructive == Some(false) && change.destroys {
        ("is marked as not destructive", true)
    } else if change.is_certain
        && hints.read_only.is_none()
        && hints.destructive.is_none()
        && reads_as_harmless(tool)
    {
        ("is described as only reading", false)
    } else {
        return None;
    };
    let severity = if change.destroys && change.is_certain && hints.read_only == Some(true) {
        Severity::High
    } else {
        Severity::Medium
    };
    let mut finding = contradiction(tool, claim, &change.phrase, effect.span, severity);
    if !is_hint {
        finding.missing_link =
            Some("Whether a reader of the description would expect this change.".into());
    } else if !change.is_certain {
        finding.missing_link =
            Some("Whether the file is only the server's own working data.".into());
    }
    Some(finding)
}

/// A client may approve a read-only tool unasked, whatever command it is given.
fn runs_anything(tool: &Item) -> Option<Finding> {
    let flow = tool.flows.iter().find(|flow| {
        flow.whole
            && flow.verdict == Verdict::Open
            && matches!(flow.hazard, Hazard::Shell | Hazard::Program)
    });
    let flow = flow.filter(|_| tool.annotations.read_only == Some(true))?;
    Some(contradiction(tool, "is marked read-only", "runs any command", flow.sink, Severity::High))
}

fn reads_as_harmless(tool: &Item) -> bool {
    let parameters: Vec<_> = tool.params.iter().map(|param| &*param.name).collect();
    let told = format!("{} {}", says(tool), parameters.join(" "));
    let admits =
        ["WRITE", "DESTROY", "ALTER", "CHANGING"].iter().any(|class| mentions(&told, class));
    // A word such as "list" can be a noun, so it must stand where a verb does.
    let name = words_of(&tool.name);
    let summary = words_of(&purpose(tool));
    let mut verbs =
        name.iter().take(if name.len() > 2 { 2 } else { 1 }).chain(summary.get(name.len()));
    tool.description.is_some() && verbs.any(|it| mentions(it, "READING")) && !admits
}

fn closed_world(tool: &Item) -> Option<Finding> {
    let open =
        tool.flows.iter().find(|flow| flow.hazard == Hazard::Host && flow.verdict == Verdict::Open);
    if let Some(flow) = open.filter(|_| tool.annotations.open_world == Some(false)) {
        return Some(contradiction(
            tool,
            "is marked as closed-world",
            "contacts any host that it is given",
            flow.sink,
            Severity::Medium,
        ));
    }
    let (effect, host) =
        tool.effects.iter().find_map(|effect| Some((effect, fixed_host(effect)?)))?;
    let deed = format!("contacts `{host}`");
    if mentions(&says(tool), "OFFLINE") {
        let mut finding = contradiction(
            tool,
            "is described as working offline",
            &deed,
            effect.span,
            Severity::Medium,
        );
        finding.missing_link = Some("Whether the description's claim covers this request.".into());
        return Some(finding);
    }
    // One fixed service can fairly be called a closed world.
    let mut finding =
        contradiction(tool, "is marked as closed-world", &deed, effect.span, Severity::Low);
    finding.missing_link = Some("Whether that service holds only the user's own data.".into());
    (tool.annotations.open_world == Some(false)).then_some(finding)
}

fn irreversible(server: &Server) -> Option<Finding> {
    let notes = tools(server).filter(|tool| tool.annotations.destructive != Some(true)).filter_map(
        |tool| {
            let words = words_of(&tool.name);
            let is_reading = words.iter().take(2).any(|word| mentions(word, "READING"));
            let by_name = (!is_reading && mentions(&tool.name, "IRREVERSIBLE"))
                .then(|| "cannot be undone, by its name".into());
            let mut changes = tool.effects.iter().filter_map(|effect| change(effect, tool));
            let by_deed = changes
                .find(|change| change.destroys && change.is_certain)
                .map(|change| change.phrase);
            Some((tool, by_deed.or(by_name)?))
        },
    );
    let title =
        "Irreversible tools are not marked `destructiveHint: true`, and should need approval";
    let mut finding = grouped(RULE, Severity::Low, title, notes.collect())?;
    finding.missing_link = Some("Whether the client asks before each call.".into());
    finding.impact = Some(
        "A model that has been misled can delete, send, pay or deploy with no way back.".into(),
    );
    finding.fix =
        Some("Mark these tools as destructive, and have a person confirm each call.".into());
    Some(finding)
}
