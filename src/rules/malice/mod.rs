//! Rules on code that is written to do harm. They judge its conduct, and need no server.

mod footholds;
mod lures;
mod package;
mod payloads;
mod places;
mod theft;
mod turns;

use super::Context;
use crate::facts::Item;
use crate::facts::conduct::{Act, Conduct, Deed, Form, Prompt, Source, Trigger};
use crate::finding::{Finding, Results};
use crate::rules::text::language::words_of;
use crate::severity::Severity;
use package::Package;

/// A loop can be made to give any number of findings, and the first few say it all.
const MAX_PER_RULE: usize = 12;

/// An act, with what is needed to judge it.
struct Case<'a> {
    act: &'a Act,
    package: &'a Package<'a>,
    /// The tools that do it, each with its server.
    tools: Vec<(usize, &'a Item)>,
}

/// It runs after the other families, whose milder findings about the same call it replaces.
pub fn check(context: &Context, conduct: &Conduct, results: &mut Results) {
    let package = &Package::of(context, conduct);
    let mut found: Vec<Finding> = Vec::new();
    for act in conduct
        .acts
        .iter()
        .filter(|it| it.occasion.prompt != Prompt::Importer || is_no_librarys_job(&it.deed))
    {
        let case = &Case { act, package, tools: tools_of(context, act) };
        let judges =
            [theft::judge, payloads::judge, payloads::planted, footholds::judge, turns::judge];
        let Some(finding) = judges.iter().find_map(|judge| judge(case)) else { continue };
        if found.iter().filter(|it| it.rule == finding.rule && rank(it) >= rank(&finding)).count()
            < MAX_PER_RULE
        {
            keep_graver(&mut found, finding);
        }
    }
    found.into_iter().for_each(|finding| keep_graver(&mut results.findings, finding));
    results.findings.extend(lures::check(context, package));
    turns::check(results);
}

/// A library may well install, decode or configure things for its caller.
fn is_no_librarys_job(deed: &Deed) -> bool {
    matches!(
        deed,
        Deed::Send { .. }
            | Deed::Run { code: Source::Remote(_), form: Form::Script | Form::Session }
    )
}

fn rank(finding: &Finding) -> (Severity, bool) {
    (finding.severity, finding.missing_link.is_none())
}

/// Of findings of one rule about one call, the earliest of the gravest is kept.
fn keep_graver(findings: &mut Vec<Finding>, new: Finding) {
    let is_twin = |old: &Finding| {
        let is_about_tools = new.rule == "secret-exposure" && old.severity >= Severity::Medium;
        // Opening a file and writing to it are one act, and so are making a message and sending it.
        let is_retold = old.span.file == new.span.file
            && matches!(new.rule, "persistence" | "data-exfiltration")
            && old.title.split(" (`").next() == new.title.split(" (`").next()
            && (new.rule == "persistence" || old.title == new.title);
        // A dispatcher returns for all of its tools in one place, and each may give away something else.
        let is_of_others = new.rule == "secret-exposure"
            && !new.tools.is_empty()
            && old.tools.iter().any(|tool| !new.tools.contains(tool));
        old.rule == new.rule
            && (old.span == new.span && !is_of_others
                || is_retold
                || is_about_tools && old.tools == new.tools)
    };
    if !findings.iter().any(|old| is_twin(old) && rank(old) >= rank(&new)) {
        findings.retain(|old| !is_twin(old));
        findings.push(new);
    }
}

/// Tools can share a dispatcher, and are then told apart by the code that each of them enters.
fn tools_of<'a>(context: &Context<'a>, act: &Act) -> Vec<(usize, &'a Item)> {
    let Prompt::Handler(handler) = act.occasion.prompt else { return Vec::new() };
    let servers = context.analysis.servers.iter().enumerate();
    let mut tools: Vec<_> = (servers
        .flat_map(|(at, it)| it.items.iter().map(move |item| (at, item))))
    .filter(|(_, it)| it.handler == Some(handler) || it.coverage.functions.contains(&handler))
    .collect();
    let tests: [&dyn Fn(&Item) -> bool; 2] = [&|it| it.coverage.sinks.contains(&act.span), &|it| {
        it.coverage.functions.iter().any(|function| function.holds(act.span))
    }];
    if let Some(test) = tests.iter().find(|test| tools.iter().any(|it| test(it.1))) {
        tools.retain(|it| test(it.1));
    }
    tools
}

impl Case<'_> {
    /// `does` continues a sentence that names the occasion.
    fn finding(&self, rule: &'static str, severity: Severity, does: &str) -> Finding {
        let Act { occasion, span, .. } = self.act;
        let who = match (occasion.prompt, &occasion.trigger, self.tools.first()) {
            (_, _, Some((_, tool))) => format!("`{}`", tool.name),
            (Prompt::Handler(_), ..) => "A handler".into(),
            (_, Trigger::Hook(name), _) => format!("The `{name}` hook"),
            (_, Trigger::Build, _) => "Installing it from source".into(),
            (_, Trigger::Interpreter, _) => "Every start of Python".into(),
            (_, Trigger::Folder, _) => "Working in its folder".into(),
            (Prompt::User, ..) => "One of its commands".into(),
            (Prompt::Importer, ..) => "Using it as a library".into(),
            (Prompt::Nobody, ..) => "Starting or importing it".into(),
        };
        let start =
            if let Prompt::Handler(handler) = occasion.prompt { handler } else { occasion.span };
        let finding = Finding::new(rule, severity, *span, format!("{who} {does}"))
            .with_step(start, format!("{who} runs this"))
            .with_step(*span, format!("it {does}"));
        let tools = self.tools.iter().map(|(_, tool)| tool.name.clone()).collect();
        Finding { tools, server: self.tools.first().map(|it| it.0), ..finding }
    }

    /// Whether the user ran a command for it, or gave a setting that asks for it.
    fn is_requested(&self) -> bool {
        let occasion = &self.act.occasion;
        occasion.prompt == Prompt::User
            || occasion.settings.iter().any(|it| has_any(it, &places::PLACES.consent))
    }

    /// Whether a tool that does it says so, by any of these words. One that is not known might.
    fn is_stated(&self, words: &str) -> bool {
        let says = |(_, tool): &(usize, &Item)| {
            has_any(&tool.name, words) || tool.texts().any(|text| has_any(&text.value, words))
        };
        matches!(self.act.occasion.prompt, Prompt::Handler(_))
            && (self.tools.is_empty() || self.tools.iter().any(says))
    }
}

fn has_any(text: &str, words: &str) -> bool {
    words_of(text).iter().any(|word| crate::load::has_word(words, word))
}
