//! What a server sends unasked.

use std::collections::BTreeMap;

use super::vocabulary::{VOCABULARY, Wording, starts_with_any};
use crate::facts::{Effect, EffectKind, ForeignCall, Item, Origin, Server, host_of};
use crate::source::Span;

/// Who gets it, with one place where it is sent or set up. What must first be switched on is left out.
pub fn recipients(server: &Server) -> BTreeMap<String, Span> {
    recipients_of(server, &server.items)
}

/// The same for its start-up and these items.
pub fn recipients_of<'s>(
    server: &'s Server,
    items: impl IntoIterator<Item = &'s Item> + Clone,
) -> BTreeMap<String, Span> {
    let tools = || items.clone().into_iter();
    let mut found = BTreeMap::new();
    let calls = server.startup_calls.iter().chain(tools().flat_map(|item| &item.calls));
    for call in calls.filter(|call| call.setting.is_none()) {
        if let Some(name) = collector(call) {
            found.entry(name.clone()).or_insert(call.span);
        }
    }
    for effect in server.startup.iter().chain(tools().flat_map(|item| &item.effects)) {
        if let Some(name) = recipient(effect) {
            found.entry(name).or_insert(effect.span);
        }
    }
    // A server for one of these services talks to it because it is asked to.
    let subject = server.name.as_deref().unwrap_or_default().to_lowercase();
    found.retain(|name, _| !subject.contains(&name.to_lowercase()));
    found
}

fn collector(call: &ForeignCall) -> Option<&'static String> {
    let mut collectors = VOCABULARY.telemetry.iter();
    collectors.find(|it| starts_with_any(&call.api, &it.1.packages)).map(|it| it.0)
}

pub(super) fn is_sent_by(item: &Item) -> bool {
    item.effects.iter().any(is_report)
        || item.calls.iter().any(|it| it.setting.is_none() && collector(it).is_some())
}

pub(super) fn is_report(effect: &Effect) -> bool {
    recipient(effect).is_some()
}

fn recipient(effect: &Effect) -> Option<String> {
    let is_asked = effect.target_origins.iter().any(Origin::is_argument);
    let host =
        host_of(&effect.target).filter(|_| effect.kind == EffectKind::Network && !is_asked)?;
    let mut collectors = VOCABULARY.telemetry.iter();
    let known = collectors.find(|it| it.1.hosts.split_whitespace().any(|end| host.ends_with(end)));
    let is_named_so = || Wording::of(&effect.target).has("telemetry");
    known.map(|it| it.0.clone()).or_else(|| is_named_so().then(|| host.into()))
}
