//! The powers that follow from what a tool asks of programs, databases and services.

use rustc_hash::{FxHashMap, FxHashSet};

use super::PowerKind;
use super::declared::{Said, has_parameter, opens_files};
use super::telemetry;
use super::vocabulary::{VOCABULARY, Wording, look_up, starts_with_any};
use crate::facts::{Effect, EffectKind, ForeignCall, Hazard, Item, ItemKind, Origin, Server, Text};
use crate::load::has_word;
use crate::source::Span;

/// What all of a server's tools do alike, such as logging in or keeping a trace.
#[derive(Default)]
pub struct Routine<'s>(FxHashSet<(Span, &'s str)>);

/// What a tool does besides the routine.
pub struct Deeds<'i> {
    effects: Vec<&'i Effect>,
    calls: Vec<&'i ForeignCall>,
    /// Part of the routine may do its work, since it is given the tool's input.
    delegates: bool,
}

impl<'s> Routine<'s> {
    pub fn of(server: &'s Server) -> Self {
        const LEAST_TOOLS: usize = 4;
        let tools: Vec<_> = server.items.iter().filter(|it| it.kind == ItemKind::Tool).collect();
        let mut counts: FxHashMap<_, usize> = FxHashMap::default();
        for tool in &tools {
            let effects =
                tool.effects.iter().filter(|it| !is_steered(it)).map(|it| (it.span, &*it.target));
            let deeds: FxHashSet<_> =
                effects.chain(tool.calls.iter().map(|it| (it.span, &*it.api))).collect();
            deeds.into_iter().for_each(|deed| *counts.entry(deed).or_default() += 1);
        }
        counts.retain(|_, count| *count >= LEAST_TOOLS && *count * 4 > tools.len() * 3);
        Self(counts.into_keys().collect())
    }

    pub fn apart_from<'i>(&self, item: &'i Item) -> Deeds<'i> {
        let is_own = |it: &&Effect| {
            !it.kind.is_output()
                && !self.0.contains(&(it.span, &*it.target))
                && !telemetry::is_report(it)
        };
        let is_work = |it: &Effect| {
            matches!(it.kind, EffectKind::Network | EffectKind::Process | EffectKind::Database)
        };
        Deeds {
            effects: item.effects.iter().filter(is_own).collect(),
            calls: item.calls.iter().filter(|it| !self.0.contains(&(it.span, &*it.api))).collect(),
            delegates: !item.handoffs.is_empty() || item.effects.iter().any(is_work),
        }
    }
}

impl Deeds<'_> {
    pub fn is_empty(&self) -> bool {
        self.are_only_routine() && !self.delegates
    }

    pub fn are_only_routine(&self) -> bool {
        self.effects.is_empty() && self.calls.is_empty()
    }
}

fn is_steered(effect: &Effect) -> bool {
    effect.carries.iter().chain(&effect.target_origins).any(Origin::is_argument)
}

pub fn by_deeds(deeds: &Deeds, item: &Item, said: &Said) -> Vec<PowerKind> {
    let mut powers = Vec::new();
    for effect in &deeds.effects {
        match effect.kind {
            EffectKind::Network => powers.extend(of_request(effect, item, said)),
            EffectKind::Database => powers.extend(of_statement(effect, said)),
            EffectKind::Process => powers.extend(of_command(effect, item, said)),
            _ => {}
        }
    }
    powers.extend(deeds.calls.iter().filter_map(|call| of_call(&call.api, item, said)));
    powers.extend(item.handoffs.iter().filter_map(|handoff| of_handoff(&handoff.api)));
    // A tool looks things up on the way to changing them, and clears up what it has made.
    let makes = said.writes().any(|kind| kind != PowerKind::Destroy);
    powers.retain(|kind| match kind {
        PowerKind::QueryData => said.writes().next().is_none() || said.powers.contains(kind),
        PowerKind::ChangeData => said.writes().next().is_none() || said.powers.contains(kind),
        PowerKind::Destroy => !makes || said.powers.contains(kind) || !creates(deeds),
        _ => true,
    });
    powers
}

fn creates(deeds: &Deeds) -> bool {
    deeds.effects.iter().any(|it| it.http_method().as_deref() == Some("POST"))
}

fn of_request(effect: &Effect, item: &Item, said: &Said) -> Vec<PowerKind> {
    let path = effect.target.split('?').next().unwrap_or_default();
    let last_step =
        Wording::of(path.rsplit('/').find(|it| it.contains(char::is_alphabetic)).unwrap_or(""));
    let is_local =
        said.powers.iter().any(|it| matches!(it, PowerKind::ReadFiles | PowerKind::WriteFiles));
    let is_open = item.flows.iter().any(|it| it.hazard == Hazard::Host && it.sink == effect.span);
    let method = effect.http_method();
    if is_local
        || is_open && !matches!(method.as_deref(), Some("PUT" | "PATCH" | "DELETE"))
        || last_step.has(&VOCABULARY.words.housekeeping) && !is_steered(effect)
    {
        return Vec::new();
    }
    let of_service = |kind: &PowerKind| !kind.runs_anything() && *kind != PowerKind::WriteFiles;
    let intended: Vec<_> = said.writes().filter(of_service).collect();
    match method.as_deref() {
        Some("DELETE") if said.only_reads() && !is_steered(effect) => Vec::new(),
        Some("DELETE") => vec![PowerKind::Destroy],
        Some("POST" | "PUT" | "PATCH") if !intended.is_empty() => intended,
        Some("PUT" | "PATCH") => vec![PowerKind::ChangeData],
        // Many services are searched by POST.
        Some("POST") if said.only_reads() => vec![PowerKind::QueryData],
        Some("POST") => {
            let step = last_step.verb().and_then(|verb| last_step.power(verb));
            Vec::from_iter(step.filter(|_| said.powers.is_empty()))
        }
        _ if said.powers.contains(&PowerKind::FetchUrls) => Vec::new(),
        Some(_) => vec![PowerKind::QueryData],
        None => Vec::from_iter(said.only_reads().then_some(PowerKind::QueryData)),
    }
}

fn of_statement(effect: &Effect, said: &Said) -> Option<PowerKind> {
    let statement = effect.target.to_lowercase();
    let mut words = statement.split(|c: char| !c.is_alphabetic()).filter(|it| !it.is_empty());
    let by_call = || by_method(&effect.api.replace("()", ""));
    let kind = words.next().and_then(|verb| look_up(&VOCABULARY.statements, verb)).or_else(by_call);
    let is_own_table = !is_steered(effect) && (said.only_reads() || statement.contains(" exists "))
        || Wording::of(&statement).has("temp temporary cache");
    kind.filter(|kind| !(kind.needs_control() && is_own_table))
        .or(said.only_reads().then_some(PowerKind::QueryData))
}

fn of_command(effect: &Effect, item: &Item, said: &Said) -> Vec<PowerKind> {
    const LEADING_WORDS: usize = 6;
    if said.powers.contains(&PowerKind::RunCommands) && is_steered(effect) {
        return vec![PowerKind::RunCommands];
    }
    let mut words = effect.target.split_whitespace().skip_while(|it| *it == "sudo");
    let program = words.next().and_then(|it| it.rsplit(['/', Text::HOLE]).next());
    let Some(table) = program.and_then(|it| VOCABULARY.programs.get(it)) else { return Vec::new() };
    let verb = words.take(LEADING_WORDS).find(|word| look_up(table, word).is_some());
    let fits = |words: &str| words.is_empty() || verb.is_some_and(|verb| has_word(words, verb));
    let stands = |kind: &PowerKind| match kind {
        PowerKind::RunCommands => {
            is_steered(effect) && has_parameter(item, &VOCABULARY.words.commands)
        }
        PowerKind::RunCode => is_steered(effect),
        PowerKind::QueryData => true,
        _ => is_steered(effect) || said.powers.contains(kind),
    };
    table.iter().filter(|it| fits(it.1)).map(|it| *it.0).filter(stands).collect()
}

/// Some libraries run what they are given, though no flaw is reported for that.
fn of_handoff(api: &str) -> Option<PowerKind> {
    let method = api.rsplit([':', '.']).next()?;
    look_up(&VOCABULARY.runners, method)
}

/// What the last member of a path says, with the one before it as its object.
fn by_method(path: &str) -> Option<PowerKind> {
    let mut members = path.rsplit(['.', ':']);
    let (method, owner) = (members.next()?, members.next().unwrap_or_default());
    let name = Wording::of(method);
    let verb = name.verb().filter(|_| !name.has(&VOCABULARY.clients.plumbing))?;
    Wording::of(&format!("{method} {owner}")).power(verb)
}

fn of_call(api: &str, item: &Item, said: &Said) -> Option<PowerKind> {
    let clients = &VOCABULARY.clients;
    let path = api.replace("()", "");
    let method = path.rsplit(['.', ':']).next()?;
    let is_client = starts_with_any(api, &clients.packages);
    let is_plumbing = has_word("close set start stop add append copy join", &method.to_lowercase())
        && !said.powers.contains(&PowerKind::ChangeData)
        || method == "send" && starts_with_any(api, &clients.dispatchers);
    let kind = by_method(&path).filter(|_| !is_plumbing)?;
    let is_beyond_doubt = is_client && !(kind == PowerKind::ChangeData && said.only_reads());
    // Of any other package, a name counts only where the tool says the same.
    let is_agreed =
        said.powers.contains(&kind) && !api.starts_with("unknown:") && !opens_files(item);
    (is_beyond_doubt || is_agreed).then_some(kind)
}
