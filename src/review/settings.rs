//! The settings that each server reads, and what trying its switches showed.

use serde::Serialize;

use super::Inputs;
use super::inert::{Inert, Scrubber};
use super::model::{Finding, Place, Review};
use crate::facts::{self, SettingKind};
use crate::launch::{Given, Launch};
use crate::powers::PowerKind;
use crate::prose::{abridged, ticked};
use crate::secrets::is_credential_name;
use crate::switches::{self, Risk};

pub const WITHHELD: &str = "[withheld]";

#[derive(Clone, Debug, Serialize)]
pub struct LaunchedWith {
    /// Each as `NAME=VALUE`.
    pub environment: Vec<Inert>,
    pub arguments: Vec<Inert>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Setting {
    pub kind: SettingKind,
    pub name: Inert,
    /// `None` when it is unset, not a constant, or a credential.
    pub default: Option<Inert>,
    pub location: Place,
    /// `None` unless the server was evaluated again with it set.
    pub trial: Option<Trial>,
    #[serde(skip)]
    pub(super) is_on_unless_set: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Trial {
    /// `NAME=VALUE`, or a flag and its value. `DIR`, `HOST` and `VALUE` are for the user to fill in.
    pub words: Vec<Inert>,
    pub removes_tools: Vec<Inert>,
    /// The tools that stay, and lose every power that needs a control.
    pub disarms_tools: Vec<Inert>,
    /// The tools that keep such a power, behind a further check.
    pub narrows_tools: Vec<Inert>,
    pub check: Option<Place>,
    /// The ids of the open findings that it closes in all of their tools.
    pub closes_findings: Vec<String>,
    pub stops_telemetry: bool,
    #[serde(skip)]
    pub(super) is_recommended: bool,
    #[serde(skip)]
    closed_findings: Vec<(&'static str, Option<Inert>)>,
    #[serde(skip)]
    closed_powers: Vec<(Inert, PowerKind)>,
}

impl Trial {
    /// As the user writes it.
    pub fn written(&self) -> String {
        self.words.iter().map(|word| &**word).collect::<Vec<_>>().join(" ")
    }

    pub(super) fn closes_in(&self, finding: &Finding, tool: Option<&Inert>) -> bool {
        self.closed_findings.iter().any(|(rule, own)| *rule == finding.rule && own.as_ref() == tool)
    }

    pub(super) fn closes(&self, finding: &Finding) -> bool {
        match &finding.tools[..] {
            [] => self.closes_in(finding, None),
            tools => tools.iter().all(|tool| self.closes_in(finding, Some(tool))),
        }
    }

    pub(super) fn takes_away(&self, tool: &Inert, kind: PowerKind) -> bool {
        self.closed_powers.iter().any(|it| (&it.0, it.1) == (tool, kind))
    }
}

pub(super) fn describe(review: &mut Review, inputs: &Inputs, scrubber: &Scrubber) {
    for (index, server) in inputs.analysis.servers.iter().enumerate() {
        let describe = |setting: &facts::Setting| {
            let is_its =
                |it: &&switches::Trial| it.server == index && it.switch.name == setting.name;
            let tried = inputs.trials.tried.iter().find(is_its);
            Setting {
                kind: setting.kind,
                name: scrubber.text(&setting.name),
                default: scrubber.optional(
                    setting.default.as_ref().filter(|_| !is_credential_name(&setting.name)),
                ),
                location: scrubber.place(setting.span),
                is_on_unless_set: is_on_unless_set(setting),
                trial: tried.map(|it| trial(it, review, scrubber)),
            }
        };
        review.servers[index].settings = server.settings.iter().map(describe).collect();
    }
    if !inputs.trials.untried.is_empty() {
        let names = abridged(ticked(&inputs.trials.untried), 6);
        review.notes.push(scrubber.text(&format!(
            "These settings may restrict the server, and were not tried: {names}. --env, or arguments after --, review it with one set."
        )));
    }
    if let Some(launch) = &inputs.options.launch {
        review.scope.launch = Some(launched_with(launch, scrubber));
        review.notes.extend(scrubber.optional(unread(launch, inputs.open)));
    }
}

/// Such as a variable that is only compared with "false".
fn is_on_unless_set(setting: &facts::Setting) -> bool {
    let truths = || setting.choices.iter().filter_map(|it| crate::launch::words::truth_of(it));
    truths().any(|is_true| !is_true) && truths().all(|is_true| !is_true)
}

fn trial(tried: &switches::Trial, review: &Review, scrubber: &Scrubber) -> Trial {
    let gain = &tried.gain;
    let (mut closed_findings, mut closed_powers) = (Vec::new(), Vec::new());
    for risk in &gain.closed {
        match risk {
            Risk::Finding { rule, tool } => {
                closed_findings.push((*rule, scrubber.optional(tool.as_ref())))
            }
            Risk::Power { tool, kind } => closed_powers.push((scrubber.text(tool), *kind)),
        }
    }
    let mut trial = Trial {
        words: scrubber.all(tried.switch.words()),
        removes_tools: scrubber.all(&gain.removed),
        disarms_tools: Vec::new(),
        narrows_tools: scrubber.all(gain.narrowed.iter().map(|it| &it.0)),
        check: gain.narrowed.first().map(|it| scrubber.place(it.1)),
        closes_findings: Vec::new(),
        stops_telemetry: gain.stops_telemetry,
        is_recommended: tried.is_recommended,
        closed_findings,
        closed_powers,
    };
    for item in review.items().filter(|it| it.server == tried.server) {
        let mut risky = item.powers.iter().filter(|it| it.kind.needs_control()).peekable();
        if risky.peek().is_some()
            && risky.all(|it| trial.takes_away(&item.name, it.kind))
            && !trial.removes_tools.contains(&item.name)
        {
            trial.narrows_tools.retain(|it| *it != item.name);
            trial.disarms_tools.push(item.name.clone());
        }
    }
    trial
}

/// Findings are numbered anew whenever a review is settled.
pub(super) fn name_closed_findings(review: &mut Review) {
    for (index, server) in review.servers.iter_mut().enumerate() {
        for trial in server.settings.iter_mut().filter_map(|it| it.trial.as_mut()) {
            let causes = [&review.findings, &review.known].map(|it| super::groups::members(it));
            let is_closed = |it: &&Finding| it.server == Some(index) && trial.closes(it);
            let closed =
                causes.into_iter().flatten().filter(|members| members.iter().all(is_closed));
            trial.closes_findings = closed.map(|members| members[0].told_as().to_owned()).collect();
        }
    }
}

fn launched_with(launch: &Launch, scrubber: &Scrubber) -> LaunchedWith {
    let shown = |given: &Given| given.text().unwrap_or(WITHHELD).to_owned();
    LaunchedWith {
        environment: scrubber
            .all(launch.variables().map(|(name, it)| format!("{name}={}", shown(it)))),
        arguments: scrubber.all(launch.arguments().iter().map(shown)),
    }
}

/// A misspelt switch must not pass for one that is in force.
fn unread(launch: &Launch, open: &facts::Analysis) -> Option<String> {
    let settings = || open.servers.iter().flat_map(|server| &server.settings);
    let bare = |name: &str| name.trim_start_matches('-').trim_start_matches("no-").to_owned();
    let is_read = |given: &&str| {
        settings()
            .flat_map(|it| it.aliases.iter().chain([&it.name]))
            .any(|it| bare(it) == bare(given))
    };
    let given = launch.variables().map(|(name, _)| name).chain(launch.flags());
    let names = ticked(given.filter(|it| !is_read(it)));
    (!names.is_empty()).then(|| {
        format!(
            "The server was not seen to read {}, so this review does not rest on that.",
            abridged(names, 8)
        )
    })
}
