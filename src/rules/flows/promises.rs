//! Limits that a server takes up and then does not keep: the client's Roots, and robots.txt.

use crate::facts::{Effect, EffectKind, Hazard, Item, Server, Verdict};
use crate::finding::Finding;
use crate::severity::Severity;

pub fn check(server: &Server) -> impl Iterator<Item = Finding> {
    roots(server).into_iter().chain(server.items.iter().filter_map(robots))
}

fn roots(server: &Server) -> Option<Finding> {
    let span = server.roots_requested?;
    let is_unchecked = |item: &&Item| {
        item.flows.iter().any(|flow| {
            flow.hazard == Hazard::Path
                && flow.verdict == Verdict::Open
                && flow.weak_guards.is_empty()
        })
    };
    let tools: Vec<String> =
        server.items.iter().filter(is_unchecked).map(|item| item.name.clone()).collect();
    let title = "The client's Roots are requested, but paths are not held to them";
    let finding = Finding::new("roots-not-enforced", Severity::Medium, span, title);
    (!tools.is_empty()).then_some(Finding { tools, ..finding })
}

fn robots(item: &Item) -> Option<Finding> {
    let requests = || item.effects.iter().filter(|effect| effect.kind == EffectKind::Network);
    let is_check = |effect: &&Effect| effect.target.ends_with("robots.txt");
    let check = requests().find(is_check)?;
    let follows = |effect: &&Effect| {
        item.flows.iter().any(|flow| flow.sink == effect.span && flow.follows_redirects)
    };
    let fetch = requests().filter(|effect| !is_check(effect)).find(follows)?;
    let title = "A redirect skips the robots.txt check";
    let finding = Finding::new("robots-bypass", Severity::Low, fetch.span, title)
        .with_step(check.span, "robots.txt is read for the first host")
        .with_step(fetch.span, "redirects are followed to any other");
    Some(finding.with_tool(&item.name))
}
