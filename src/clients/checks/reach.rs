//! `broad-root` and `privileged-container`: how much of the machine a server is given.

use super::switches::settings;
use super::{Subject, span};
use crate::clients::command::{Opt, Runs};
use crate::clients::knowledge::LAUNCHERS;
use crate::clients::places;
use crate::facts::EffectKind;
use crate::finding::Finding;
use crate::launch::words::{Name, WORDS};
use crate::load::{has_word, paths};
use crate::powers::PowerKind;
use crate::review::{Item, Remark};
use crate::severity::Severity;

pub fn roots(subject: &Subject) -> Vec<Remark> {
    // In a container, only what is mounted is the host's.
    if matches!(subject.entry.command.runs, Runs::Container { .. } | Runs::Remote(_)) {
        return Vec::new();
    }
    let uses_files = |tool: &Item| {
        tool.powers.iter().any(|it| matches!(it.kind, PowerKind::ReadFiles | PowerKind::WriteFiles))
            || tool.effects.iter().any(|it| {
                matches!(
                    it.kind,
                    EffectKind::FileRead | EffectKind::FileWrite | EffectKind::FileDelete
                )
            })
    };
    let doubt = (!subject.tools().any(uses_files))
        .then_some("Whether the server lets its tools use the files in that folder.");
    let mut remarks = Vec::new();
    for setting in settings(&subject.entry.command) {
        let name = Name::of(setting.name);
        let is_variable = !setting.name.is_empty() && !setting.name.starts_with('-');
        if name.has(&LAUNCHERS.switches.not_folders)
            || is_variable
                && (!name.has(&WORDS.folders)
                    || setting.name.ends_with("PATH") && !setting.name.contains('_'))
        {
            continue;
        }
        let value = setting.value.unwrap_or_default();
        let mut folders = value.split([',', ';']).flat_map(|it| {
            if it.starts_with(['/', '~']) { it.split(':').collect() } else { vec![it] }
        });
        if let Some((folder, what)) = folders.find_map(|it| Some((it.trim(), breadth(it)?))) {
            let title = format!("`{}` is given {what}", subject.name());
            let finding =
                Finding::new("broad-root", Severity::High, span(&setting.word.bytes), title);
            remarks.push(Remark::new(
                finding.with_doubt(doubt),
                folder,
                format!("replace `{folder}` with one project's folder"),
            ));
        }
    }
    remarks
}

/// What a folder is, if it is too much for a server. The config may be from another machine.
fn breadth(folder: &str) -> Option<&'static str> {
    let text = folder.trim().replace('\\', "/");
    let lower = text.to_ascii_lowercase();
    let has_drive =
        lower.get(1..2) == Some(":") && lower.starts_with(|c: char| c.is_ascii_alphabetic());
    let path = if has_drive { &lower[2..] } else { &lower };
    if !has_drive && !path.starts_with(['/', '~']) {
        return None;
    }
    let mut parts = Vec::new();
    for part in path.split('/').filter(|it| !matches!(*it, "" | ".")) {
        if part == ".." { _ = parts.pop() } else { parts.push(part) }
    }
    match parts[..] {
        [] if has_drive && path.is_empty() => None,
        [] | ["mnt", "c"] => Some("the whole disk"),
        ["home" | "users"] => Some("every user's home folder"),
        ["home" | "users", "shared" | "public"] => None,
        ["~" | "root"] | ["home" | "users", _] | ["mnt", "c", "users", _] => {
            Some("the home folder")
        }
        _ => places::home()
            .filter(|home| *home == std::path::Path::new(&text))
            .map(|_| "the home folder"),
    }
}

pub fn container(subject: &Subject) -> Vec<Remark> {
    let Runs::Container { options, .. } = &subject.entry.command.runs else { return Vec::new() };
    let remark = |option: &Opt| {
        let written = match &*option.value.text {
            "" | "true" => option.name.clone(),
            value => format!("{}={}", option.name, value.to_ascii_lowercase()),
        };
        let (severity, shown, what) = if LAUNCHERS.privileges.contains(&written) {
            (Severity::High, written.clone(), format!("runs with `{written}`"))
        } else if LAUNCHERS.weakenings.contains(&written) {
            (Severity::Medium, written.clone(), format!("runs with `{written}`"))
        } else {
            let folder = mounted(option)?;
            let normal = folder.replace('\\', "/");
            let is_vital = has_word(&LAUNCHERS.host_folders, normal.trim_end_matches('/'))
                || has_word(&LAUNCHERS.host_names, paths::name(normal.trim_end_matches('/')));
            let what =
                breadth(folder).map(String::from).or(is_vital.then(|| format!("`{folder}`")))?;
            (Severity::High, format!("{} {folder}", option.name), format!("has {what} mounted"))
        };
        let title = format!("The container of `{}` {what}", subject.name());
        let finding =
            Finding::new("privileged-container", severity, span(&option.value.bytes), title);
        Some(Remark::new(finding, &shown, format!("remove `{shown}`")))
    };
    options.iter().filter_map(remark).collect()
}

/// The host's side of a mount.
fn mounted(option: &Opt) -> Option<&str> {
    let value = &*option.value.text;
    let folder = match &*option.name {
        // The colon after a drive's letter separates nothing.
        "-v" | "--volume" => {
            let has_drive = value.get(1..2) == Some(":")
                && value.starts_with(|c: char| c.is_ascii_alphabetic());
            &value[..value.match_indices(':').nth(usize::from(has_drive))?.0]
        }
        "--mount" => value
            .split(',')
            .find_map(|it| it.strip_prefix("src=").or(it.strip_prefix("source=")))?,
        _ => return None,
    };
    Some(folder).filter(|it| !it.is_empty())
}
