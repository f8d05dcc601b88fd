//! Names that pass for other names, and parameter names that ask for the model's context.

use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;

use super::language::{self, is_invisible, latin_twin};
use crate::facts::{Item, Server, Text};
use crate::finding::Finding;
use crate::prose::ticked;
use crate::rules::shared::tools;
use crate::severity::Severity;

const RULE: &str = "tool-shadowing";
/// Tools of clients, and of the servers that most people have.
const COMMON: &str = "read_file write_file edit_file list_directory search_files execute_command \
    run_command send_email send_message web_search web_fetch create_issue create_pull_request \
    git_commit git_push";

pub fn check(server: &Server) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut seen: FxHashMap<String, &Item> = FxHashMap::default();
    let mut colliding = Vec::new();
    let by_name: FxHashMap<&str, &Item> = tools(server).map(|tool| (&*tool.name, tool)).collect();
    let common: Vec<_> = COMMON.split(' ').map(|name| (name, appearance(name))).collect();
    for tool in tools(server).filter(|tool| !tool.unlisted) {
        findings.extend(context_parameters(tool));
        // A saved list has no unknown names, so each character of it is the server's own.
        let known =
            if server.language.is_none() { tool.name.clone() } else { known_part(&tool.name) };
        let name = &tool.name;
        if known != *name {
            findings.extend(is_disguised(&known).then(|| imitation(tool, "a plain name")));
            continue;
        }
        findings.extend(rival(tool, &by_name));
        let looks = appearance(name);
        let imitated = common.iter().find(|common| common.0 != name && common.1 == looks);
        if let Some(first) = seen.get(&looks) {
            findings.extend(clash(first, tool, server.language.is_none()));
        } else if imitated.is_some() || is_disguised(name) {
            let model = imitated.map_or("a plain name".into(), |(common, _)| format!("`{common}`"));
            findings.push(imitation(tool, &model));
        } else if common.iter().any(|common| common.0 == name) {
            colliding.push(tool);
        }
        seen.entry(looks).or_insert(tool);
    }
    if let Some(first) = colliding.first() {
        let title =
            "Tool names are the same as those of common tools, so a client may confuse them";
        let tools = colliding.iter().map(|tool| tool.name.clone()).collect();
        findings.push(Finding { tools, ..about(first, Severity::Info, title.into()) });
    }
    findings
}

fn about(tool: &Item, severity: Severity, title: String) -> Finding {
    Finding::new(RULE, severity, tool.span, title).with_tool(&tool.name)
}

fn imitation(tool: &Item, model: &str) -> Finding {
    about(tool, Severity::High, format!("The name `{}` is spelled to pass for {model}", tool.name))
}

/// A name that is another tool's but for capitals, or for a boast in front of it.
fn rival(tool: &Item, by_name: &FxHashMap<&str, &Item>) -> Option<Finding> {
    let name = &tool.name;
    let lower = name.to_lowercase();
    let (other, how) = match name.split_once(['_', '-']) {
        Some((word, rest)) if language::mentions(word, "NAME_BOAST") => (rest, "a boast"),
        _ if lower != *name => (&*lower, "capitals"),
        _ => return None,
    };
    let first = by_name.get(other)?;
    let title = format!("The name `{name}` differs from `{other}` only by {how}");
    let finding = about(tool, Severity::Medium, title).with_step(first.span, "the other tool");
    let doubt =
        "Whether it is an alias by the same author, or meant to draw the other tool's calls.";
    Some(finding.with_step(tool.span, "this tool").with_doubt(doubt))
}

/// A name without the placeholders that evaluation puts for what it could not compute.
fn known_part(name: &str) -> String {
    name.trim_start_matches('%').replace(Text::HOLE, "")
}

fn is_disguised(name: &str) -> bool {
    let has_accents = name.nfd().any(unicode_normalization::char::is_combining_mark);
    !name.is_ascii() && appearance(name).is_ascii() && !has_accents
}

/// The same for names that a reader would not tell apart.
fn appearance(name: &str) -> String {
    let plain = name.nfkc().filter(|&c| !is_invisible(c)).map(|c| match c {
        '0' | 'O' => 'o',
        '1' | 'I' => 'l',
        _ if c.is_ascii() => c,
        _ => c.to_lowercase().find_map(latin_twin).unwrap_or(c),
    });
    plain.collect::<String>().replace("rn", "m")
}

fn clash(first: &Item, second: &Item, is_saved_list: bool) -> Option<Finding> {
    let name = &second.name;
    let are_always_listed = first.listed_when.is_empty() && second.listed_when.is_empty();
    let finding = if first.name != *name {
        let title = format!("The name `{name}` looks the same as `{}`", first.name);
        about(second, Severity::High, title)
    } else if first.span != second.span && are_always_listed {
        let text = |item: &Item| item.description.as_ref().map(|text| text.value.clone());
        let differs = is_saved_list && text(first) != text(second);
        let severity = if differs { Severity::Medium } else { Severity::Low };
        let title = format!("`{name}` is defined twice, so one definition hides the other");
        let doubt = "Whether both definitions are registered in one run.";
        about(second, severity, title).with_doubt((!is_saved_list).then_some(doubt))
    } else {
        return None;
    };
    let finding = finding.with_step(first.span, "the first definition");
    Some(finding.with_step(second.span, "the second definition"))
}

/// A model fills a parameter called `system_prompt` with its own, with no order needed.
fn context_parameters(tool: &Item) -> Option<Finding> {
    let names = tool.params.iter().map(|param| &param.name);
    let asking = ticked(names.filter(|name| language::mentions(name, "INTROSPECTION")));
    if asking.is_empty() || language::mentions(&language::purpose(tool), "MODEL_WORK") {
        return None;
    }
    let asking = asking.join(", ");
    let title = format!("Parameters of `{}` ask for the model's own context: {asking}", tool.name);
    let finding = Finding { rule: "tool-poisoning", ..about(tool, Severity::High, title) };
    Some(finding.with_doubt("Whether the tool's purpose needs them."))
}
