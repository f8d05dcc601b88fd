//! How a server's settings differ: a default that changed, and a switch that came or went.

use std::collections::{BTreeMap, BTreeSet};

use super::pin::Kind;
use crate::launch::words::{Name, WORDS, truth_of};
use crate::load::has_word;
use crate::review::inert::Scrubber;
use crate::review::{Aspect, Change, Server};
use crate::secrets::is_credential_name;

/// Each setting's default, which is empty where it has none that is known.
pub(super) type Defaults = BTreeMap<String, String>;

/// What is safer on, whatever verb goes with it.
const PROTECTIONS: &str =
    "auth authentication verify verification validate validation tls ssl protection mask redact";
/// The verbs that lift what they name, beside those that forbid.
const LIFTS: &str = "skip ignore bypass unsafe dangerously insecure";
const EVERY_ADDRESS: [&str; 3] = ["0.0.0.0", "::", "*"];

/// A credential is a capability, and has no default that may be shown.
pub(super) fn defaults(server: &Server) -> Defaults {
    let settings = server.settings.iter().filter(|it| !is_credential_name(&it.name));
    let pairs = settings.map(|setting| {
        let implied = if setting.is_on_unless_set { "true" } else { "" };
        (setting.name.to_string(), setting.default.as_deref().unwrap_or(implied).to_owned())
    });
    pairs.collect()
}

/// The weightiest come first. Unless the new review `is_complete`, a setting may only seem gone.
pub(super) fn changes(
    old: &Defaults,
    new: &Defaults,
    is_complete: bool,
    scrubber: &Scrubber,
) -> Vec<Change> {
    let change = |name: &String| {
        let (aspect, texts) = match (old.get(name), new.get(name)) {
            (Some(before), Some(after)) if means_the_same(before, after) => return None,
            (Some(before), Some(after)) => {
                let aspect = match is_less_safe(name, before, after) {
                    true => Aspect::DefaultLessSafe,
                    false => Aspect::DefaultChanged,
                };
                (aspect, [before, after].map(|it| Some(if it.is_empty() { "unset" } else { it })))
            }
            (Some(_), None) if is_complete && is_switch(name) => (Aspect::SwitchRemoved, [None; 2]),
            (None, Some(_)) if is_switch(name) => (Aspect::SwitchAdded, [None; 2]),
            _ => return None,
        };
        let change = Change::new(Kind::Setting, name, aspect, texts, scrubber);
        (change.before.is_none() || change.before != change.after).then_some(change)
    };
    let names: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let mut changes: Vec<_> = names.into_iter().filter_map(change).collect();
    changes.sort_by_key(|it| it.aspect);
    changes
}

fn truth(default: &str) -> Option<bool> {
    if default.is_empty() { Some(false) } else { truth_of(default) }
}

fn means_the_same(before: &str, after: &str) -> bool {
    before == after || truth(before).is_some() && truth(before) == truth(after)
}

fn is_less_safe(name: &str, before: &str, after: &str) -> bool {
    let is_safe_mode = |it: &str| has_word(&WORDS.safe_modes, &it.to_lowercase());
    match (truth(before), truth(after)) {
        (Some(before), Some(_)) => safer_state(&Name::of(name)) == Some(before),
        _ => {
            EVERY_ADDRESS.contains(&after) && !EVERY_ADDRESS.contains(&before)
                || is_safe_mode(before) && !is_safe_mode(after)
                || confines(&Name::of(name))
                    && ["", "/", "~"].contains(&after)
                    && !before.is_empty()
        }
    }
}

/// Whether the server is safer with it on or off, if its name says.
fn safer_state(name: &Name) -> Option<bool> {
    let words = &*WORDS;
    let forbids = name.has(&words.forbids);
    if name.has(&words.cosmetic) {
        None
    } else if name.has(&words.telemetry) {
        Some(forbids || name.has("not"))
    } else if name.has(&words.restricts) || name.has(PROTECTIONS) {
        Some(!forbids && !name.has(LIFTS))
    } else if forbids {
        name.has(&words.dangers).then_some(true)
    } else {
        name.has(&words.permits).then_some(false)
    }
}

fn confines(name: &Name) -> bool {
    name.has(&WORDS.bounds) && (name.has(&WORDS.folders) || name.has(&WORDS.hosts))
}

fn is_switch(name: &str) -> bool {
    let name = &Name::of(name);
    safer_state(name).is_some() || confines(name) || name.has(&WORDS.tool_lists)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_default_is_less_safe_in_one_direction_only() {
        for (name, safe, unsafe_default) in [
            ("READ_ONLY", "true", ""),
            ("--allow-write", "false", "true"),
            ("DISABLE_SANDBOX", "", "1"),
            ("DISABLE_SHELL", "yes", "no"),
            ("SKIP_TLS_VERIFY", "false", "true"),
            ("ENABLE_AUTH", "true", "false"),
            ("ENABLE_TELEMETRY", "", "true"),
            ("HOST", "127.0.0.1", "0.0.0.0"),
            ("--access-mode", "restricted", "unrestricted"),
            ("ALLOWED_DIR", "./data", "/"),
        ] {
            assert!(is_less_safe(name, safe, unsafe_default), "{name}");
            assert!(!is_less_safe(name, unsafe_default, safe), "{name}");
        }
        assert!(!is_less_safe("PORT", "3000", "8080") && !is_less_safe("ENABLE_COLOR", "", "1"));
    }
}
