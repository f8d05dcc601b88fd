//! A credential that goes to a host that it did not go to before.

use indexmap::IndexMap;

use super::pin::{self, Pin};
use crate::facts::{Text, host_of};
use crate::prose::ticked;
use crate::review::inert::Scrubber;
use crate::review::{Effect, Finding, Inert, Review};
use crate::severity::Severity;

const RULE: &str = "credential-to-new-host";

/// `was_unseen` says of a tool whether the old review could not follow it.
pub(super) fn to_new_hosts(
    old: &Pin,
    review: &Review,
    was_unseen: impl Fn(&str) -> bool,
) -> Vec<Finding> {
    let of_servers = review.servers.iter().flat_map(|it| &it.startup).map(|effect| (effect, None));
    let of_items =
        review.items().flat_map(|item| item.effects.iter().map(|it| (it, Some(&item.name))));
    let mut routes: IndexMap<(&str, &str), (&Effect, Vec<Inert>)> = IndexMap::new();
    for (effect, tool) in of_servers.chain(of_items) {
        let Some(host) = host_of(&effect.target).filter(|it| !is_local(it)) else { continue };
        let is_blind = tool.is_some_and(|it| was_unseen(it));
        for credential in effect.credentials.iter().filter(|it| is_new(old, it, host, is_blind)) {
            let (_, tools) = routes.entry((credential, host)).or_insert((effect, Vec::new()));
            tools.extend(tool.cloned());
        }
    }
    let finding = |((credential, host), (effect, tools)): ((&str, &str), (&Effect, Vec<Inert>))| {
        let earlier = old.package.as_ref().and_then(|it| it.credentials.get(credential));
        let known = ticked(earlier.into_iter().flatten().filter(|it| !is_unknown(it)));
        let evidence =
            (!known.is_empty()).then(|| format!("Before, it went to {}", known.join(", ")));
        let title = format!("`{credential}` is now sent to `{host}`");
        let evidence = Scrubber::plain().all(evidence);
        Finding::derived(RULE, Severity::High, &title, effect.location.clone(), tools, evidence)
    };
    routes.into_iter().map(finding).collect()
}

fn is_local(host: &str) -> bool {
    ["localhost", "127.0.0.1", "[::1]"].iter().any(|it| {
        host.strip_prefix(it).is_some_and(|port| port.is_empty() || port.starts_with(':'))
    })
}

fn is_unknown(host: &str) -> bool {
    host.chars().eq([Text::HOLE])
}

fn is_new(old: &Pin, credential: &str, host: &str, is_blind: bool) -> bool {
    let is_new_host = !old.has_capability(&pin::contact(host));
    let Some(package) = &old.package else { return is_new_host };
    let earlier = package.credentials.get(credential);
    let went_to = |is_it: &dyn Fn(&str) -> bool| {
        earlier.is_some_and(|hosts| hosts.iter().any(|it| is_it(it)))
    };
    // The old code names the host, and where the credential went was not worked out.
    let may_have_gone = package.hosts.contains(host) && (is_blind || went_to(&is_unknown));
    // A credential that has a new name, and goes where one went before, was only renamed.
    let is_own = earlier.is_some() || old.has_capability(&pin::credential(credential));
    let had_one = package.credentials.values().any(|hosts| hosts.contains(host));
    !went_to(&|it| it == host) && !may_have_gone && (is_own || is_new_host && !had_one)
}
