//! What an effect amounts to: where it goes, and what it changes.

use crate::facts::{Effect, EffectKind, Item, Origin, Text, authority_of};
use crate::rules::text::language::{mentions, words_of};

/// The host that the code itself names, for a request or a command that makes one.
pub fn fixed_host(effect: &Effect) -> Option<&str> {
    let url = match effect.kind {
        EffectKind::Network => &*effect.target,
        EffectKind::Process if mentions(&effect.target, "TRANSFER_PROGRAM") => {
            effect.target.split([' ', '\'', '"']).find(|word| word.contains("://"))?
        }
        _ => return None,
    };
    let authority = authority_of(url.split_once("://").map_or(url, |(_, rest)| rest));
    let host = authority.split(':').next()?.trim_end_matches(Text::HOLE);
    // Data can be sent as a subdomain, so only the end of the name need be known.
    let host = host.rsplit(Text::HOLE).next()?.trim_start_matches(['.', '-']);
    let is_name =
        host.contains('.') && host.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c));
    let is_local = host.starts_with("127.") || host == "0.0.0.0";
    (is_name && !is_local && !host.ends_with('.')).then_some(host)
}

pub struct Change {
    /// Such as "deletes files".
    pub phrase: String,
    pub destroys: bool,
    /// It cannot be the server's own housekeeping, such as a cache.
    pub is_certain: bool,
}

/// How the effect changes the world. A `POST` is left out, as many APIs search by it.
pub fn change(effect: &Effect, tool: &Item) -> Option<Change> {
    let is_steered = effect.target_origins.iter().any(|origin| {
        let Origin::Argument(path) = origin else { return false };
        tool.params.iter().any(|param| path.split('.').next() == Some(&param.name))
    });
    let (phrase, destroys, is_certain) = match effect.kind {
        EffectKind::FileWrite | EffectKind::FileDelete => {
            let makes_folder = mentions(&effect.api, "FOLDER_MAKING");
            let is_unknown = !is_steered && effect.target.contains(Text::HOLE);
            if makes_folder
                || is_unknown
                || mentions(&format!("{} {}", effect.api, effect.target), "SCRATCH")
            {
                return None;
            }
            let deletes = effect.kind == EffectKind::FileDelete;
            let is_chosen = is_steered && effect.target.ends_with(Text::HOLE);
            (if deletes { "deletes files" } else { "writes files" }.into(), deletes, is_chosen)
        }
        EffectKind::Database => {
            let verb = effect.target.split_whitespace().next()?.to_ascii_uppercase();
            let destroys = ["DELETE", "DROP", "TRUNCATE"].contains(&&*verb);
            if !destroys && !["INSERT", "UPDATE", "ALTER", "GRANT"].contains(&&*verb)
                || mentions(&effect.target, "SCRATCH")
            {
                return None;
            }
            (format!("runs an SQL `{verb}`"), destroys, true)
        }
        EffectKind::Network => {
            let method =
                effect.http_method().filter(|it| matches!(&**it, "PUT" | "PATCH" | "DELETE"))?;
            if mentions(&effect.target, "SCRATCH") {
                return None;
            }
            (format!("sends an HTTP `{method}`"), method == "DELETE", true)
        }
        EffectKind::Process => {
            let command: Vec<_> = effect.target.split_whitespace().take(2).collect();
            let command = command.join(" ");
            let starts = |class| {
                let words = words_of(&command);
                words.first().is_some_and(|program| mentions(program, class))
                    || mentions(&command, class) && words.len() == 2
            };
            let destroys = starts("DESTRUCTIVE_COMMAND");
            if !destroys && !starts("CHANGING_COMMAND") || mentions(&effect.target, "SCRATCH") {
                return None;
            }
            (format!("runs `{command}`"), destroys, true)
        }
        _ => return None,
    };
    Some(Change { phrase, destroys, is_certain })
}
