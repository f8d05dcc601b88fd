//! `secret-exposure`: credentials that reach a log, a result or a definition.

use indexmap::IndexMap;

use super::Context;
use super::shared::{effects, grouped, handler_of, merged};
use super::text::{language, passages};
use crate::facts::{Effect, EffectKind, Hazard, Item, Origin, Server, Text, Verdict};
use crate::finding::{Finding, Results};
use crate::load::has_word;
use crate::secrets::{self, is_credential_name};
use crate::severity::Severity;
use crate::source::{Sources, Span};

const EXPOSURE: &str = "secret-exposure";
const PERHAPS_DERIVED: &str =
    "Whether the value itself is returned, or only a part that is no secret.";

pub fn check(context: &Context, results: &mut Results) {
    for (index, server) in context.analysis.servers.iter().enumerate() {
        let mut found = in_logs(server);
        found.extend(server.items.iter().filter_map(in_result));
        found.extend(in_texts(server, &results.secrets, context.program.sources));
        found.extend(stack_traces(server));
        found.extend(credential_files(server));
        results.add(index, merged(found));
    }
}

/// What the origin is, if it is a credential.
fn credential(origin: &Origin) -> Option<String> {
    match origin {
        Origin::Environment(name) if name.is_empty() => Some("the environment".into()),
        _ if origin.is_unnamed_environment() => Some("variables from the environment".into()),
        // By custom these name a file or a method.
        Origin::Environment(name) if name.ends_with("CREDENTIALS") || name.ends_with("AUTH") => {
            None
        }
        Origin::Environment(name) if is_credential_name(name) => Some(format!("`{name}`")),
        Origin::Header(name) if is_credential_name(name) => Some(format!("the `{name}` header")),
        _ => None,
    }
}

/// Whatever an unmodelled client returns derives from its key, so the origin alone proves little.
/// The words just before a value must say that it is a credential.
fn announces(text: &str, is_environment: bool) -> bool {
    let class = if is_environment { "SETTINGS_DUMP" } else { "CREDENTIAL_LABEL" };
    let mut labels = text.split_inclusive([Text::HOLE, '%']).map(language::words_of);
    // "Token file: …" and "credentials from …" are followed by where it is kept.
    const PLACES: &str = "path file dir directory folder location at in from to";
    labels.any(|words| {
        words.last().is_some_and(|last| !has_word(PLACES, last))
            && language::mentions(&words[words.len().saturating_sub(2)..].join(" "), class)
    })
}

fn in_logs(server: &Server) -> Vec<Finding> {
    let is_log = |effect: &Effect| matches!(effect.kind, EffectKind::Log | EffectKind::Stdout);
    let mut found: IndexMap<Span, Finding> = IndexMap::new();
    for (effect, item) in effects(server).filter(|(effect, _)| is_log(effect)) {
        let printed = effect.prints.iter().find_map(credential);
        let Some(what) = printed.clone().or_else(|| effect.carries.iter().find_map(credential))
        else {
            continue;
        };
        let is_environment = effect.carries.iter().any(Origin::is_unnamed_environment);
        // What a client answers derives from its address or its arguments as well as from its key.
        let is_bare = !effect.target.contains(char::is_alphabetic) && effect.carries.len() == 1;
        let is_masked =
            ["mask", "redact"].iter().any(|it| effect.target.to_lowercase().contains(it));
        // A line that says it masks a value may still print the variable as it was read.
        if printed.is_none()
            && (is_masked || !is_bare && !announces(&effect.target, is_environment))
        {
            continue;
        }
        let finding = found.entry(effect.span).or_insert_with(|| {
            let title = format!("A log line is given {what}");
            Finding::new(EXPOSURE, Severity::Medium, effect.span, title)
                .with_doubt("Whether it is masked or shortened before it is written.")
        });
        finding.tools.extend(item.map(|item| item.name.clone()));
    }
    found.into_values().collect()
}

fn in_result(item: &Item) -> Option<Finding> {
    let file = |origin: &Origin| match origin {
        Origin::File(path) if language::is_secret_path(path) => {
            Some(format!("the content of `{path}`"))
        }
        _ => None,
    };
    // The message of an error that is thrown is among the texts, and not in the result.
    let secret = |origin: &Origin| credential(origin).or_else(|| file(origin));
    let in_errors = item.result_texts.iter().filter(|text| {
        text.origins.iter().any(|it| secret(it).is_some()) && announces(&text.value, false)
    });
    let (origin, what) = (item.result_origins.iter())
        .chain(in_errors.flat_map(|text| &text.origins))
        .find_map(|it| Some((it, secret(it)?)))?;
    let is_environment = origin.is_unnamed_environment();
    let is_labelled =
        |text: &Text| text.origins.contains(origin) && announces(&text.value, is_environment);
    let is_evident = item.result_texts.iter().any(is_labelled)
        || language::mentions(&item.name, "SETTINGS_DUMP");
    let is_used = |effect: &Effect| {
        effect.kind != EffectKind::Log
            && effect.kind != EffectKind::FileRead
            && effect.carries.contains(origin)
    };
    // What a program or a service answers derives from all that it was given.
    let is_only_returned = !item.effects.iter().any(is_used);
    let is_plain = (is_environment || matches!(origin, Origin::File(_))) && is_only_returned;
    if !is_evident && !is_plain {
        return None;
    }
    let title = format!("`{}` returns {what} to the model", item.name);
    let is_certain = *origin == Origin::WHOLE_ENVIRONMENT && is_evident && is_only_returned;
    let severity = if is_certain { Severity::High } else { Severity::Medium };
    let finding = Finding::new(EXPOSURE, severity, handler_of(item), title)
        .with_step(item.span, format!("`{}` is defined", item.name))
        .with_step(handler_of(item), format!("its result holds {what}"));
    Some(finding.with_tool(&item.name).with_doubt((!is_certain).then_some(PERHAPS_DERIVED)))
}

/// Definitions go to every client that connects, and into every conversation.
fn in_texts(server: &Server, known: &[secrets::Value], sources: &Sources) -> Vec<Finding> {
    let passages = passages(server);
    let exposed = passages.iter().filter(|passage| !passage.is_result()).filter_map(|passage| {
        let text = &passage.text.value;
        // A credential that only chooses between two texts is in neither.
        let is_filled = |form: &Text| {
            form.value.contains(Text::HOLE)
                && form.value.replace(Text::HOLE, "") == text.replace(Text::HOLE, "")
        };
        let forms = passage.text.forms();
        let filled = forms.into_iter().find(|it| is_filled(it));
        // What a client answers derives from its key, and mostly from its address too.
        let signs = filled.map(|it| [announces(&it.value, false), passage.text.origins.len() == 1]);
        let signs =
            if secrets::find(text).is_empty() { signs.unwrap_or_default() } else { [true; 2] };
        let read =
            passage.text.origins.iter().find_map(credential).filter(|_| signs.contains(&true));
        let is_doubtful = read.is_some() && signs.contains(&false);
        // One that is written in the text itself has been reported where it stands.
        let written =
            sources.get(passage.text.span.file).map_or("", |_| sources.text(passage.text.span));
        let is_copied =
            |(value, _): &&(String, &str)| text.contains(value) && !written.contains(value);
        let what = read.or_else(|| {
            known.iter().take(200).find(is_copied).map(|(_, kind)| format!("a secret ({kind})"))
        })?;
        let severity = if is_doubtful { Severity::Medium } else { Severity::High };
        let finding =
            passage.finding(EXPOSURE, severity, &format!("holds {what}"), 0..text.len(), sources);
        Some(finding.with_doubt(is_doubtful.then_some(PERHAPS_DERIVED)))
    });
    exposed.collect()
}

fn stack_traces(server: &Server) -> Option<Finding> {
    let items =
        server.items.iter().filter(|item| item.result_origins.contains(&Origin::StackTrace));
    let notes = items.map(|item| (item, "returns a stack trace".to_owned())).collect();
    let mut finding =
        grouped(EXPOSURE, Severity::Low, "Stack traces are returned to the model", notes)?;
    finding.impact =
        Some("Paths, library versions and values in error messages enter the conversation.".into());
    finding.fix = Some("Log the trace, and return a short message.".into());
    Some(finding)
}

/// An unconfined path is reported as `path-traversal`. This is about what lies inside the root.
fn credential_files(server: &Server) -> Option<Finding> {
    let reads = |item: &&Item| {
        !item.access.screens_credential_files
            && item.result_origins.iter().any(|origin| matches!(origin, Origin::File(_)))
            && item.flows.iter().any(|flow| {
                (flow.hazard, flow.effect) == (Hazard::Path, EffectKind::FileRead)
                    && matches!(flow.verdict, Verdict::Guarded(_))
            })
    };
    let notes =
        server.items.iter().filter(reads).map(|item| (item, "reads a chosen file".to_owned()));
    let title =
        "File tools can return credential files, such as `.env`, that lie inside their root";
    let mut finding = grouped(EXPOSURE, Severity::Low, title, notes.collect())?;
    let fix = "Refuse `.env`, key files and the like by default, and keep them out of the root.";
    finding.fix = Some(fix.into());
    let doubt = "Whether the root holds such files, and whether their names are refused.";
    Some(finding.with_doubt(doubt))
}
