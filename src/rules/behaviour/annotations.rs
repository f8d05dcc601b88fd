//! `misleading-annotation`: hints and descriptions that understate what a handler does.

use super::actions::{Change, change, fixed_host};
use super::says;
use crate::facts::{Effect, Hazard, Item, Server, Verdict};
use crate::finding::Finding;
use crate::rules::shared::{grouped, tools};
use crate::rules::text::language::{mentions, purpose, words_of};
use crate::severity::Severity;
use crate::source::Span;

const RULE: &str = "misleading-annotation";

pub fn check(server: &Server) -> Vec<Finding> {
    let each = tools(server).filter_map(|tool| understated(tool).or_else(|| closed_world(tool)));
    each.chain(irreversible(server)).collect()
}

fn contradiction(tool: &Item, claim: &str, deed: &str, at: Span, severity: Severity) -> Finding {
    Finding::new(RULE, severity, at, format!("`{}` {claim}, but {deed}", tool.name))
        .with_tool(&tool.name)
        .with_step(tool.span, format!("it {claim}"))
        .with_step(at, format!("it {deed}"))
}

fn understated(tool: &Item) -> Option<Finding> {
    let changes = tool.effects.iter().filter_map(|effect| Some((effect, change(effect, tool)?)));
    // A handler that creates something and deletes it again is cleaning up.
    let uses = |effect: &Effect, method| effect.http_method().is_some_and(|it| it == method);
    let creates = tool.effects.iter().any(|effect| uses(effect, "POST"));
    let changes = changes.filter(|(effect, _)| !(creates && uses(effect, "DELETE")));
    let worst = |(_, change): &(&Effect, Change)| (change.is_certain, change.destroys);
    let worst = changes.rev().max_by_key(worst);
    let hints = tool.annotations;
    let Some((effect, change)) = worst else { return runs_anything(tool) };
    let working_data =
        (!change.is_certain).then_some("Whether the file is only the server's own working data.");
    let (claim, doubt) = if hints.read_only == Some(true) {
        ("is marked read-only", working_data)
    } else if hints.destructive == Some(false) && change.destroys {
        ("is marked as not destructive", working_data)
    } else if change.is_certain
        && hints.read_only.is_none()
        && hints.destructive.is_none()
        && reads_as_harmless(tool)
    {
        let doubt = "Whether a reader of the description would expect this change.";
        ("is described as only reading", Some(doubt))
    } else {
        return None;
    };
    let severity = if change.destroys && change.is_certain && hints.read_only == Some(true) {
        Severity::High
    } else {
        Severity::Medium
    };
    Some(contradiction(tool, claim, &change.phrase, effect.span, severity).with_doubt(doubt))
}

/// A client may approve a read-only tool unasked, whatever command it is given.
fn runs_anything(tool: &Item) -> Option<Finding> {
    let flow = tool.flows.iter().find(|flow| {
        // A faulty check is one hole, which the injection's own finding tells of.
        flow.whole
            && flow.weak_guards.is_empty()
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
    const CLOSED: &str = "is marked as closed-world";
    let is_closed = tool.annotations.open_world == Some(false);
    let open =
        tool.flows.iter().find(|flow| flow.hazard == Hazard::Host && flow.verdict == Verdict::Open);
    if let Some(flow) = open.filter(|_| is_closed) {
        let deed = "contacts any host that it is given";
        return Some(contradiction(tool, CLOSED, deed, flow.sink, Severity::Medium));
    }
    let (span, host) = tool.effects.iter().find_map(|it| Some((it.span, fixed_host(it)?)))?;
    let deed = format!("contacts `{host}`");
    if mentions(&says(tool), "OFFLINE") {
        let claim = "is described as working offline";
        let doubt = "Whether the description's claim covers this request.";
        return Some(contradiction(tool, claim, &deed, span, Severity::Medium).with_doubt(doubt));
    }
    // One fixed service can fairly be called a closed world.
    let doubt = "Whether that service holds only the user's own data.";
    is_closed.then(|| contradiction(tool, CLOSED, &deed, span, Severity::Low).with_doubt(doubt))
}

fn irreversible(server: &Server) -> Option<Finding> {
    let unmarked = tools(server).filter(|tool| tool.annotations.destructive != Some(true));
    let notes = unmarked.filter_map(|tool| {
        let is_reading = words_of(&tool.name).iter().take(2).any(|word| mentions(word, "READING"));
        let by_name = (!is_reading && mentions(&tool.name, "IRREVERSIBLE"))
            .then(|| "cannot be undone, by its name".into());
        let mut changes = tool.effects.iter().filter_map(|effect| change(effect, tool));
        let by_deed = changes.find(|it| it.destroys && it.is_certain).map(|it| it.phrase);
        Some((tool, by_deed.or(by_name)?))
    });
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
