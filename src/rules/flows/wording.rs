//! What a flow finding says.

use indexmap::IndexSet;

use super::{Reach, purpose};
use crate::facts::{Effect, EffectKind, GuardKind, Hazard, Origin, Text, WINDOWS};
use crate::prose::ticked;

pub fn source_name(origin: &Origin) -> String {
    match origin {
        Origin::Argument(path) if path.is_empty() => "an argument".into(),
        Origin::Argument(path) if path.starts_with("(archive entry)") => "an archive entry".into(),
        Origin::Argument(path) if path.starts_with('(') => {
            format!("the client's {}", path.replace(['(', ')'], ""))
        }
        Origin::Argument(path) => format!("`{path}`"),
        Origin::Header(name) if name.is_empty() => "a request header".into(),
        Origin::Header(name) => format!("the `{name}` header"),
        _ => "a response from another service".into(),
    }
}

pub fn listed(names: &[&str]) -> String {
    let shown = ticked(names.iter().take(3));
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

pub fn title(reach: &Reach) -> String {
    let (flow, source) = (reach.flow, source_name(&reach.flow.source));
    let dialect = |otherwise| flow.dialect_or(otherwise);
    let verb = match flow.effect {
        EffectKind::FileWrite => "written",
        EffectKind::FileDelete => "deleted or moved",
        _ => "read",
    };
    let title = match flow.hazard {
        Hazard::Shell | Hazard::Program if reach.by_design => {
            format!("runs any command given in {source}")
        }
        Hazard::Query | Hazard::Code if reach.by_design => {
            format!("runs any {} given in {source}", dialect("code"))
        }
        Hazard::Path if flow.is_isolated => {
            format!("{source} chooses what is mounted into a container")
        }
        Hazard::Path if reach.by_design => format!("any file named in {source} can be {verb}"),
        Hazard::Shell => format!("{source} reaches a shell"),
        Hazard::Program => format!("{source} chooses the program to run"),
        Hazard::Option => {
            let program = flow.program.as_ref().map_or("a program".into(), |it| format!("`{it}`"));
            format!("{source} can be read as an option by {program}")
        }
        Hazard::Path => format!("{source} chooses the file that is {verb}"),
        Hazard::PathRace => "paths are checked first and opened later".into(),
        Hazard::Host if reach.missing_link.is_some() && !flow.with_credentials => {
            format!("{source} may reach internal hosts")
        }
        Hazard::Host if flow.with_credentials => {
            format!("{source} chooses the host, and credentials go along")
        }
        Hazard::Host => format!("{source} chooses the host that is contacted"),
        Hazard::UrlPath => format!("{source} can change the path requested from a fixed host"),
        Hazard::Query if flow.whole => {
            format!("{source} is run as {} beyond the tool's stated limit", dialect("a query"))
        }
        Hazard::Query => format!("{source} is built into {}", dialect("a query")),
        Hazard::Code => format!("{source} is run as {}", dialect("code")),
        Hazard::Deserialization => format!("{source} chooses data that is unsafely deserialised"),
        Hazard::Regex => format!("{source} is compiled as a regular expression"),
    };
    let title = if title.starts_with('`') { format!("argument {title}") } else { title };
    match reach.opt_in {
        Some(switch) => format!("If you set `{switch}`, {title}"),
        None => title[..1].to_uppercase() + &title[1..],
    }
}

pub fn condition(reach: &Reach) -> Option<String> {
    const MOUNT: &str = "Run the server with only the folders that it needs mounted, since any \
                         file that you can open is open to {tools}";
    let names_files = reach.by_design && reach.flow.hazard == Hazard::Path;
    match reach.opt_in {
        Some(switch) => {
            Some(format!("Leave `{switch}` unset, or have a person approve each call to {{tools}}"))
        }
        None => names_files.then(|| MOUNT.into()),
    }
}

/// The setting without which none of the tools exists.
pub fn registration<'a>(all: &[Reach<'a>]) -> Option<&'a str> {
    let setting = all.first()?.enabled_by?;
    all.iter().all(|reach| reach.enabled_by == Some(setting)).then_some(setting)
}

pub fn evidence(shown: &Reach, all: &[Reach]) -> Vec<String> {
    let flow = shown.flow;
    let has_real_check = flow.faulty_guards().next().is_some();
    let told = flow
        .weak_guards
        .iter()
        .filter(|it| !has_real_check || flow.faulty_guards().any(|own| own == *it));
    let notes: IndexSet<_> = told.map(|guard| &guard.note).collect();
    let openings = std::iter::once("A").chain(std::iter::repeat("Another"));
    let mut evidence: Vec<String> = (openings.zip(notes))
        .map(|(opening, note)| format!("{opening} check is on the path, but {note}."))
        .collect();
    // What is not known of a Candidate may be a check.
    let is_unchecked = evidence.is_empty() && shown.missing_link.is_none();
    if is_unchecked && flow.hazard == Hazard::Path {
        evidence.push("No check keeps the path inside a folder.".into());
    }
    if shown.stays_public {
        evidence.push(
            "It runs as a Cloudflare Worker with no private network, and reaches public hosts only."
                .into(),
        );
    }
    if is_unchecked && !shown.stays_public && flow.hazard == Hazard::Host {
        evidence.push("No check keeps out private and cloud-metadata addresses.".into());
    }
    if shown.missing_link.is_none() && purpose::broken_promise(shown.item, flow) {
        evidence.push(
            "The tool's description or annotations claim a limit, and no check enforces it.".into(),
        );
    }
    evidence.extend(flow.setting.as_deref().map(|setting| match setting {
        // Of several settings that lead to one sink, only one is kept.
        WINDOWS => "This path is taken on Windows.".into(),
        _ if shown.opt_in.is_some() => format!("This path is taken only when `{setting}` is set."),
        _ => format!("This path is taken when `{setting}` is set."),
    }));
    evidence.extend(registration(all).map(|setting| match setting {
        WINDOWS => "It is offered only on Windows.".into(),
        _ => format!("It is offered only when `{setting}` is set."),
    }));
    if flow.is_isolated && flow.hazard.runs_code() {
        evidence.push("It runs in a container, and reaches what that container can.".into());
    }
    evidence.extend(shown.offered_by.map(|tool| {
        format!("`{}` can do as much by design, so this matters where that tool is off or needs approval.", tool.name)
    }));
    let sources = all.iter().map(|reach| &reach.flow.source).filter(|it| **it != flow.source);
    let mut others: Vec<String> = sources.map(source_name).collect();
    others.sort();
    others.dedup();
    if !others.is_empty() && flow.hazard != Hazard::PathRace {
        let more = others.split_off(others.len().min(8)).len();
        let more = if more > 0 { format!(" and {more} more") } else { String::new() };
        evidence.push(format!("Also reached by {}{more}.", others.join(", ")));
    }
    evidence
}

pub fn impact(reach: &Reach) -> Option<String> {
    let text = match (reach.flow.hazard, reach.flow.effect) {
        (Hazard::Regex, _) => return None,
        _ if reach.stays_public => {
            "Whoever can influence the model can have the server send requests to any public host."
        }
        _ if reach.by_design => {
            "This is the tool's stated purpose. Whoever can influence the model gets that capability with the server's privileges."
        }
        (Hazard::Path, _) if reach.flow.is_isolated => {
            "Whoever can influence the model can mount any folder of the host into a container, and read or change it from there."
        }
        (Hazard::Path, EffectKind::FileRead) if can_disclose_any(reach) => {
            "Whoever can influence the model can have the server read or list files outside the intended folder, such as keys and tokens."
        }
        (Hazard::Path, EffectKind::FileRead) => {
            "Whoever can influence the model can have the server open files outside the intended folder, and learn what the tool makes of them."
        }
        (Hazard::Path, EffectKind::FileWrite) => {
            "Whoever can influence the model can create or overwrite files outside the intended folder, which can lead to code execution."
        }
        (Hazard::Path, EffectKind::FileDelete) => {
            "Whoever can influence the model can delete or move files outside the intended folder."
        }
        (Hazard::Host, _) if reach.flow.with_credentials => {
            "Whoever can influence the model can reach internal services, and receives the server's credentials at a host of their own."
        }
        _ => return None,
    };
    Some(text.into())
}

/// Whether the file's name is free to its end, and its content is returned or may be sent.
fn can_disclose_any(Reach { item, flow, .. }: &Reach) -> bool {
    let is_free = |it: &Effect| it.span == flow.sink && it.target.ends_with(Text::HOLE);
    let is_given_out = item.result_origins.iter().any(|it| matches!(it, Origin::File(_)))
        || item.effects.iter().any(|it| it.kind == EffectKind::Network);
    is_given_out
        && item.effects.iter().any(is_free)
        && flow.weak_guards.iter().all(|it| it.kind != GuardKind::Sorting)
}
