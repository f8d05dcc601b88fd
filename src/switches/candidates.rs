//! Chooses the settings that are worth trying, and the value for each.

use std::collections::BTreeSet;

use crate::facts::dependence::ItemKey;
use crate::facts::{
    Analysis, Flow, GuardKind, Hazard, Item, Server, Setting, SettingKind, Verdict,
};
use crate::finding::Finding;
use crate::launch::Launch;
use crate::launch::words::{Name, WORDS, truth_of};
use crate::load::has_word;
use crate::powers::{self, telemetry};
use crate::secrets::is_credential_name;
use crate::severity::Severity;

#[derive(Clone, Debug, PartialEq)]
pub struct Switch {
    pub kind: SettingKind,
    pub name: String,
    value: Option<Choice>,
    pub(super) promise: Promise,
    /// If it does any good, it does so in these. It is empty where that may be any tool.
    pub(super) witnesses: BTreeSet<ItemKey>,
}

#[derive(Clone, Debug, PartialEq)]
enum Choice {
    Exactly(String),
    /// The user fills it in. The trial has the example.
    Theirs {
        placeholder: &'static str,
        example: &'static str,
    },
}

const FOLDER: Choice = Choice::Theirs { placeholder: "DIR", example: "/srv/files" };
const HOST: Choice = Choice::Theirs { placeholder: "HOST", example: "example.com" };
const ANYTHING: Choice = Choice::Theirs { placeholder: "VALUE", example: "value" };

impl Switch {
    pub(super) fn apply(&self, launch: &mut Launch) {
        let value = self.value.as_ref().map(|value| match value {
            Choice::Exactly(text) => text.as_str(),
            Choice::Theirs { example, .. } => example,
        });
        match (self.kind, value) {
            (SettingKind::Flag, Some(value)) if self.is_attached() => {
                launch.push(&format!("{}={value}", self.name))
            }
            (SettingKind::Flag, _) => {
                [&*self.name].into_iter().chain(value).for_each(|it| launch.push(it))
            }
            _ => launch.set(&self.name, value.unwrap_or_default()),
        }
    }

    pub(super) fn may_change_listeners(&self) -> bool {
        let (name, words) = (Name::of(&self.name), &*WORDS);
        let lists = [&words.listeners, &words.transports, &words.protections, &words.hosts];
        // Only a switch that is about tools or telemetry is known not to.
        self.promise == Promise::Guards || lists.into_iter().any(|list| name.has(list))
    }

    /// A flag that is true or false takes its value only in the same word.
    fn is_attached(&self) -> bool {
        matches!(&self.value, Some(Choice::Exactly(text)) if truth_of(text).is_some())
    }

    /// As the user writes it: `NAME=VALUE` for a variable, or the words of a flag.
    pub fn words(&self) -> Vec<String> {
        let value = self.value.as_ref().map(|value| match value {
            Choice::Exactly(text) => text.as_str(),
            Choice::Theirs { placeholder, .. } => placeholder,
        });
        match value {
            Some(value) if self.kind == SettingKind::Flag && !self.is_attached() => {
                vec![self.name.clone(), value.into()]
            }
            Some(value) => vec![format!("{}={value}", self.name)],
            None => vec![self.name.clone()],
        }
    }
}

/// What there is to close in a server.
struct Needs<'a> {
    server: &'a Server,
    has_risks: bool,
    sends_telemetry: bool,
    binds_openly: bool,
    hazards: BTreeSet<Hazard>,
    /// The settings that were seen to turn a guard on, each with what it guards against.
    guards: Vec<(&'a str, Hazard)>,
}

impl<'a> Needs<'a> {
    fn of(server: &'a Server, findings: &[&Finding]) -> Self {
        let flows = server.items.iter().flat_map(|item| &item.flows);
        let open = flows.filter(|flow| !matches!(flow.verdict, Verdict::Guarded(_)));
        let powers = powers::of_server(server);
        Self {
            server,
            has_risks: powers.iter().flatten().any(|it| it.kind.needs_control())
                || findings.iter().any(|it| it.severity >= Severity::High),
            sends_telemetry: !telemetry::recipients(server).is_empty(),
            binds_openly: findings.iter().any(|it| it.rule == "open-bind"),
            hazards: open.clone().map(|flow| flow.hazard).collect(),
            guards: open.filter_map(|it| Some((guarding_setting(it)?, it.hazard))).collect(),
        }
    }
}

fn guarding_setting(flow: &Flow) -> Option<&str> {
    let dormant = flow.weak_guards.iter().find_map(|guard| match &guard.kind {
        GuardKind::OffUnless(setting) => Some(setting),
        _ => None,
    });
    dormant.or(flow.on_switch.as_ref()).map(String::as_str)
}

/// How likely a switch is to matter, the likeliest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Promise {
    Restricts,
    Confines,
    /// A guard was seen to depend on it.
    Guards,
    Telemetry,
    /// It may turn off some part of the server, for better or worse.
    Removes,
}

/// The most promising come first. What the launch already sets is left as it is.
pub fn among(analysis: &Analysis, findings: &[Finding], launch: Option<&Launch>) -> Vec<Switch> {
    let mut found = Vec::new();
    for (index, server) in
        analysis.servers.iter().enumerate().filter(|it| !it.1.settings.is_empty())
    {
        let own: Vec<_> = findings.iter().filter(|it| it.server == Some(index)).collect();
        let needs = Needs::of(server, &own);
        let is_free = |it: &&Setting| launch.is_none_or(|launch| !launch.gives(it));
        found.extend(server.settings.iter().filter(is_free).filter_map(|it| candidate(it, &needs)));
    }
    found.sort_by_key(|switch| switch.promise);
    let mut seen = BTreeSet::new();
    found.into_iter().filter(|it| seen.insert(it.name.clone())).collect()
}

fn candidate(setting: &Setting, needs: &Needs) -> Option<Switch> {
    let (name, words) = (Name::of(&setting.name), &*WORDS);
    let is_plain = setting.name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    if setting.kind == SettingKind::ConfigKey || !is_plain || is_credential_name(&setting.name) {
        return None;
    }
    let guarded = needs.guards.iter().find(|it| it.0 == setting.name).map(|it| it.1);
    let holds_value = name.has(&words.values) || name.has(&words.folders);
    let (forbids, permits) = (name.has(&words.forbids), name.has(&words.permits));
    let is_boolean = setting.stands_alone
        || setting.choices.iter().chain(&setting.default).any(|it| truth_of(it).is_some());
    let is_dangerous = name.has(&words.dangers);
    // `DISABLE_SANDBOX` names a restriction in order to lift it, and `ALLOW_ONLY_…` permits nothing.
    let restricts = name.has(&words.restricts) && !forbids && !name.has("unsafe dangerously");
    let confines = |list, hazard| {
        name.has(list)
            && (guarded == Some(hazard)
                || name.has(&words.bounds) && needs.hazards.contains(&hazard))
    };
    let safe_mode =
        setting.choices.iter().find(|it| has_word(&words.safe_modes, &it.to_lowercase()));
    let (promise, value) = if name.has(&words.telemetry) {
        (
            Promise::Telemetry,
            turned(setting, forbids || name.has("not")).filter(|_| needs.sends_telemetry)?,
        )
    } else if needs.binds_openly && setting.default.as_deref() == Some("0.0.0.0") {
        (Promise::Guards, Some(Choice::Exactly("127.0.0.1".into())))
    } else if !needs.has_risks && needs.hazards.is_empty()
        || name.has(&words.cosmetic)
        || forbids && name.has(&words.protections)
    {
        return None;
    } else if let Some(mode) = safe_mode.filter(|it| setting.default.as_ref() != Some(it)) {
        (Promise::Restricts, Some(Choice::Exactly(mode.clone())))
    } else if setting.default.is_none()
        && !setting.stands_alone
        && confines(&words.folders, Hazard::Path)
    {
        (Promise::Confines, Some(FOLDER))
    } else if setting.default.is_none()
        && !setting.stands_alone
        && confines(&words.hosts, Hazard::Host)
    {
        (Promise::Confines, Some(HOST))
    } else if holds_value && !is_boolean {
        (Promise::Guards, guarded.filter(|_| name.has(&words.bounds)).map(|_| Some(ANYTHING))?)
    } else if restricts || forbids && is_dangerous {
        (Promise::Restricts, turned(setting, true)?)
    } else if permits && !forbids {
        (if is_dangerous { Promise::Restricts } else { Promise::Removes }, turned(setting, false)?)
    } else if let Some(hazard) = guarded {
        let sample = match hazard {
            Hazard::Path => FOLDER,
            Hazard::Host => HOST,
            _ => ANYTHING,
        };
        (Promise::Guards, if is_boolean { turned(setting, true)? } else { Some(sample) })
    } else if (forbids || name.has("only")) && !name.has(&words.tool_lists) {
        (Promise::Removes, turned(setting, true)?)
    } else {
        return None;
    };
    let witnesses = witnesses(needs.server, &setting.name, promise);
    Some(Switch { kind: setting.kind, name: setting.name.clone(), value, promise, witnesses })
}

fn witnesses(server: &Server, setting: &str, promise: Promise) -> BTreeSet<ItemKey> {
    let items = server.items.iter();
    let is_guarded =
        |item: &&Item| item.flows.iter().any(|it| guarding_setting(it) == Some(setting));
    let sends = |item: &&Item| !telemetry::recipients_of(server, [*item]).is_empty();
    match promise {
        Promise::Guards => items.filter(is_guarded).map(Item::key).collect(),
        // One that goes on sending is enough to show that the switch does not stop it.
        Promise::Telemetry => items
            .filter(sends)
            .min_by_key(|it| it.coverage.functions.len())
            .map(Item::key)
            .into_iter()
            .collect(),
        Promise::Restricts | Promise::Confines | Promise::Removes => BTreeSet::new(),
    }
}

/// The value that turns a switch on or off. `None` if that is how it is by default.
fn turned(setting: &Setting, on: bool) -> Option<Option<Choice>> {
    let spelt = |truth| setting.choices.iter().find(|it| truth_of(it) == Some(truth));
    // A variable that is only compared with "false" is on until it is set to that.
    let is_on = setting
        .default
        .as_deref()
        .and_then(truth_of)
        .unwrap_or(spelt(false).is_some() && spelt(true).is_none());
    if setting.stands_alone && (on || setting.name.starts_with("--no-")) {
        return (on && (!is_on || setting.name.starts_with("--no-"))).then_some(None);
    }
    let value = spelt(on).cloned().unwrap_or_else(|| on.to_string());
    (is_on != on).then_some(Some(Choice::Exactly(value)))
}
