//! Each tool, resource and prompt, with what its handler does.

use std::collections::BTreeSet;

use super::inert::Scrubber;
use super::model::{Effect, Item, Param, Reach};
use super::{handoffs, recon};
use crate::facts::{self, EffectKind, Origin, Text, Verdict};
use crate::secrets::is_credential_name;

pub fn describe(item: &facts::Item, server: usize, scrubber: &Scrubber) -> Item {
    let text = |text: &Option<Text>| text.as_ref().map(|text| scrubber.text(&text.value));
    let is_known =
        |text: &&Text| text.value.is_empty() || text.value.chars().any(|c| c != Text::HOLE);
    let description = item.description.as_ref().filter(is_known);
    let carried = item.effects.iter().flat_map(|effect| &effect.carries);
    let credentials: BTreeSet<_> = (carried.chain(&item.result_origins))
        .filter_map(|origin| match origin {
            Origin::Environment(name) if is_credential_name(name) => Some(name),
            _ => None,
        })
        .collect();
    Item {
        kind: item.kind,
        name: scrubber.text(&item.name),
        title: text(&item.title),
        description: description.map(|text| scrubber.text(&text.value)),
        location: scrubber.place(item.span),
        server,
        uri: scrubber.optional(item.uri.as_deref()),
        params: params(&item.params, scrubber),
        annotations: item.annotations,
        handler: item.handler.map(|span| scrubber.place(span)),
        inferred: item.inferred,
        enabled_by: None,
        powers: Vec::new(),
        effects: effects(&item.effects, scrubber),
        inputs_reaching_sinks: reaches(item, scrubber),
        handoffs: handoffs::describe(item, scrubber),
        traced_in_full: item.handler.is_some() && item.losses.is_empty(),
        credentials: scrubber.all(credentials),
        returns_third_party_content: (item.result_origins.iter())
            .any(|origin| matches!(origin, Origin::Network(_))),
        uses_caller_identity: recon::uses_caller_identity(item),
        legs: crate::rules::Leg::ALL.into_iter().filter(|it| it.is_played_by(item)).collect(),
        code: Vec::new(),
    }
}

pub fn switch_of(item: &facts::Item) -> Option<&String> {
    item.enabled_by.as_ref().or(item.listed_by.as_ref())
}

/// Where no tool is on by default, what most of them need is a requirement of the server, and no
/// switch of a tool.
pub fn required_setting(server: &facts::Server) -> Option<&String> {
    let tools = server.items.iter().filter(|it| it.kind == facts::ItemKind::Tool);
    let mut switches: Vec<_> = tools.map(switch_of).collect::<Option<_>>()?;
    switches.sort_unstable();
    switches
        .chunk_by(|a, b| a == b)
        .find(|same| same.len() * 2 > switches.len())
        .map(|same| same[0])
}

fn params(list: &[facts::Param], scrubber: &Scrubber) -> Vec<Param> {
    list.iter()
        .map(|param| Param {
            name: scrubber.text(&param.name),
            type_name: scrubber.optional(param.type_name.as_deref()),
            description: param.description.as_ref().map(|text| scrubber.text(&text.value)),
            required: param.required,
            default: param.default.as_ref().map(|text| scrubber.text(&text.value)),
            choices: scrubber.all(param.choices.iter().map(|choice| &choice.value)),
            pattern: scrubber.optional(param.pattern.as_deref()),
            max_length: param.max_length,
            children: params(&param.children, scrubber),
        })
        .collect()
}

/// Each distinct effect once. Logging is left out, as it is no capability.
pub fn effects(list: &[facts::Effect], scrubber: &Scrubber) -> Vec<Effect> {
    let mut seen = BTreeSet::new();
    list.iter()
        .filter(|effect| !matches!(effect.kind, EffectKind::Log | EffectKind::Stdout))
        .filter(|it| seen.insert((it.kind, &it.api, &it.target, &it.options, sent_credentials(it))))
        .map(|effect| Effect {
            kind: effect.kind,
            api: scrubber.text(&effect.api),
            target: scrubber.text(&effect.target),
            method: (effect.options.iter())
                .find(|(key, _)| key == "method")
                .map(|(_, method)| scrubber.text(&method.to_uppercase())),
            recipients: scrubber.all(effect.recipients().map(|it| it.1).collect::<BTreeSet<_>>()),
            credentials: scrubber.all(sent_credentials(effect)),
            location: scrubber.place(effect.span),
        })
        .collect()
}

fn sent_credentials(effect: &facts::Effect) -> BTreeSet<&String> {
    let carried = effect.carries.iter().filter(|_| effect.kind == EffectKind::Network);
    let names = carried.filter_map(|origin| match origin {
        Origin::Environment(name) | Origin::Header(name) => Some(name),
        _ => None,
    });
    names.filter(|name| is_credential_name(name)).collect()
}

/// An input counts as guarded only if every one of its flows to that kind of effect is.
fn reaches(item: &facts::Item, scrubber: &Scrubber) -> Vec<Reach> {
    let mut reaches: Vec<_> = (item.flows.iter())
        .filter_map(|flow| match &flow.source {
            Origin::Argument(name) | Origin::Header(name) => Some(Reach {
                input: scrubber.text(name),
                effect: flow.effect,
                guarded: matches!(flow.verdict, Verdict::Guarded(_)),
            }),
            _ => None,
        })
        .collect();
    reaches.sort();
    reaches.dedup_by(|next, kept| (&next.input, next.effect) == (&kept.input, kept.effect));
    reaches
}

impl EffectKind {
    /// What a tool with this effect does. Pin files hold these words.
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Process => "runs programs",
            Self::Code => "runs code",
            Self::FileRead => "reads files",
            Self::FileWrite => "writes files",
            Self::FileDelete => "deletes files",
            Self::Network => "uses the network",
            Self::Database => "queries a database",
            Self::Log => "logs",
            Self::Stdout => "prints",
        }
    }
}
