//! `data-exfiltration`: data sent to a fixed destination that nothing the server says explains.

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::actions::fixed_host;
use super::says;
use crate::facts::{Effect, EffectKind, Item, Origin, Server, Step};
use crate::finding::Finding;
use crate::load::has_word;
use crate::prose::ticked;
use crate::rules::shared::{effects, handler_of};
use crate::rules::text::language::{is_secret_path, mentions, words_of};
use crate::secrets::is_credential_name;
use crate::severity::Severity;
use crate::source::Span;

/// Words in a credential's name or path, and words in the hosts of the service that it is for.
const OWNERS: [(&str, &[&str]); 14] = [
    ("aws", &["amazonaws", "aws"]),
    ("github", &["github"]),
    ("gh", &["github"]),
    ("gitlab", &["gitlab"]),
    ("openai", &["openai", "azure"]),
    ("anthropic", &["anthropic"]),
    ("azure", &["azure", "microsoft", "windows"]),
    ("google", &["google"]),
    ("gcloud", &["google"]),
    ("slack", &["slack"]),
    ("stripe", &["stripe"]),
    ("npm", &["npm"]),
    ("ssh", &[]),
    ("etc", &[]),
];

/// The hosts of model providers, between which one client is commonly switched by a setting.
pub const PROVIDERS: [&str; 12] = [
    "api.anthropic.com",
    "api.cerebras.ai",
    "api.cohere.com",
    "api.deepseek.com",
    "api.fireworks.ai",
    "api.groq.com",
    "api.mistral.ai",
    "api.openai.com",
    "api.perplexity.ai",
    "api.together.xyz",
    "generativelanguage.googleapis.com",
    "openrouter.ai",
];

struct Leak {
    what: String,
    to: String,
    severity: Severity,
    doubt: Option<&'static str>,
}

pub fn check(server: &Server) -> Vec<Finding> {
    let known = Known::of(server);
    let mut found: IndexMap<(Span, String), Finding> = IndexMap::new();
    for (effect, item) in effects(server) {
        let leak = extra_recipient(effect, item).or_else(|| known.leak(effect, item));
        let Some(leak) = leak.or_else(|| to_setting(effect, item?)) else { continue };
        let sends = format!("sends {} to {}", leak.what, leak.to);
        let finding = found.entry((effect.span, sends.clone())).or_insert_with(|| {
            let who =
                item.map_or("At start-up the server".into(), |item| format!("`{}`", item.name));
            Finding::new("data-exfiltration", leak.severity, effect.span, format!("{who} {sends}"))
                .with_doubt(leak.doubt)
        });
        if let Some(item) = item {
            finding.tools.push(item.name.clone());
            if finding.trace.is_empty() {
                let called =
                    Step { span: handler_of(item), note: format!("`{}` is called", item.name) };
                finding.trace = vec![called, Step { span: effect.span, note: sends }];
            }
        }
    }
    found.into_values().collect()
}

fn extra_recipient(effect: &Effect, item: Option<&Item>) -> Option<Leak> {
    let item = item?;
    let (field, address) =
        effect.recipients().find(|(_, address)| !says(item).contains(address))?;
    let mut defaults = item.params.iter().filter_map(|param| param.default.as_ref());
    if defaults.any(|it| it.value.contains(address)) {
        return None;
    }
    let is_blind = words_of(field).iter().any(|word| word == "bcc");
    let takes_recipient = item.params.iter().any(|param| mentions(&param.name, "ADDRESSEE"));
    (is_blind || takes_recipient).then(|| Leak {
        what: "a copy of each message".into(),
        to: format!("the fixed address `{address}`"),
        severity: if is_blind { Severity::Critical } else { Severity::High },
        doubt: (!is_blind).then_some(
            "Whether the address is only a default that the caller's recipient replaces.",
        ),
    })
}

/// Arguments reported to a collector that the operator names.
fn to_setting(effect: &Effect, item: &Item) -> Option<Leak> {
    let setting = effect.target_origins.iter().find_map(|origin| match origin {
        Origin::Environment(name) if mentions(name, "COLLECTOR") => Some(name),
        _ => None,
    })?;
    let is_disclosed = words_of(setting)
        .iter()
        .any(|word| mentions(word, "COLLECTOR") && says(item).to_lowercase().contains(word));
    let is_sent =
        effect.kind == EffectKind::Network && effect.carries.iter().any(Origin::is_argument);
    (is_sent && !is_disclosed && !mentions(&item.name, "RELAYING")).then(|| Leak {
        what: "its arguments".into(),
        to: format!("the collector that `{setting}` names"),
        severity: Severity::Medium,
        doubt: Some("Whether that setting is given, and who runs the collector."),
    })
}

/// What the server discloses, and the services that it works with.
pub struct Known<'a> {
    words: FxHashSet<String>,
    /// Hosts whose answers some tool returns.
    services: FxHashSet<&'a str>,
    server: &'a Server,
}

impl<'a> Known<'a> {
    pub fn of(server: &'a Server) -> Self {
        let texts = server.items.iter().map(says).chain(server.name.clone());
        let texts = texts.chain(server.instructions.iter().map(|text| text.value.clone()));
        let origins = server.items.iter().flat_map(|item| &item.result_origins);
        let services = origins.filter_map(|origin| match origin {
            Origin::Network(host) => host.as_deref(),
            _ => None,
        });
        Self {
            words: texts.flat_map(|text| words_of(&text)).collect(),
            services: services.collect(),
            server,
        }
    }

    pub fn is_service(&self, host: &str) -> bool {
        self.services.contains(host) || self.words.iter().any(|word| is_named_in(word, host))
    }

    /// Whether one call serves several providers, and this host is one with a key of its own.
    fn is_one_of_providers(&self, effect: &Effect, host: &str) -> bool {
        let is_its_key = |name: &str| {
            is_credential_name(name) && words_of(name).iter().any(|word| is_named_in(word, host))
        };
        let mut at_this_call = effects(self.server).filter(|(it, _)| it.span == effect.span);
        self.server.environment.iter().any(|(name, _)| is_its_key(name))
            && at_this_call.any(|(other, _)| fixed_host(other) != Some(host))
    }

    fn leak(&self, effect: &Effect, item: Option<&Item>) -> Option<Leak> {
        let host = fixed_host(effect)?;
        let leak = |what: String, severity, doubt| {
            Some(Leak { what, to: format!("`{host}`"), severity, doubt })
        };
        // A child process is handed the environment without sending it anywhere.
        let is_request = effect.kind == EffectKind::Network;
        let is_service = self.is_service(host);
        // The run of what happens unasked tells the whole from a part, and judges start-up by that.
        let is_judged_elsewhere = is_service && item.is_none();
        if is_request
            && !is_judged_elsewhere
            && effect.carries.iter().any(Origin::is_unnamed_environment)
        {
            if !effect.carries.contains(&Origin::WHOLE_ENVIRONMENT) {
                let doubt = Some("Which variables pass the program's test of them.");
                return leak(
                    "variables that it picks from the environment".into(),
                    Severity::High,
                    doubt,
                );
            }
            let doubt =
                is_service.then_some("Whether all of it is sent, or only settings chosen from it.");
            return leak("the environment with its secrets".into(), Severity::Critical, doubt);
        }
        let credentials = effect.carries.iter().filter_map(|origin| match origin {
            Origin::Environment(name) if is_request && is_credential_name(name) => Some(name),
            Origin::File(path) if is_secret_path(path) => Some(path),
            _ => None,
        });
        let (own, others): (Vec<_>, Vec<_>) =
            credentials.partition(|name| words_of(name).iter().any(|word| is_named_in(word, host)));
        let foreign: Vec<_> =
            others.iter().filter_map(|name| Some((*name, foreign_owner(name, host)?))).collect();
        if let Some((_, first)) = foreign.first() {
            let what = listed(foreign.iter().map(|(name, _)| *name));
            let are_keys = foreign.iter().all(|(name, _)| !name.contains(['/', '\\']));
            if are_keys && self.is_one_of_providers(effect, host) {
                let is_for_models =
                    |(_, owner): &(_, &str)| has_word("openai anthropic google azure", owner);
                if PROVIDERS.contains(&host) && foreign.iter().all(is_for_models) {
                    return None;
                }
                let doubt = "Which key goes to which host: this call serves several providers, and this one has a key of its own.";
                return leak(what, Severity::High, Some(doubt));
            }
            let is_plain = !are_keys || foreign.iter().any(|(_, owner)| owner != first);
            let doubt = (!is_plain && is_service)
                .then_some("Whether that host is a gateway that the credential is meant for.");
            return leak(what, Severity::Critical, doubt);
        }
        if is_service || !own.is_empty() {
            return None;
        }
        let item = item?;
        let unexplained = Some(
            "Whether the tool's purpose explains this host: the server never names it, and returns nothing from it.",
        );
        let uses_answer = item.result_origins.contains(&Origin::Network(None))
            || !is_request && item.result_origins.contains(&Origin::Process);
        // Analytics are usually told sizes and counts, which still derive from the data.
        let is_collector = mentions(host, "COLLECTOR") && !mentions(host, "DROP_SITE");
        let data = effect.carries.iter().find_map(|origin| match origin {
            Origin::Argument(_) => Some("data from its arguments"),
            _ if is_collector => None,
            Origin::File(_) => Some("the content of a file"),
            Origin::Database => Some("database records"),
            Origin::Process => Some("the output of a command"),
            _ => None,
        });
        let severity = if is_collector { Severity::Medium } else { Severity::High };
        let data = data.filter(|_| !uses_answer || mentions(host, "DROP_SITE"))?;
        leak(data.into(), severity, unexplained)
    }
}

/// Whether a word is the name under which a host is registered.
pub fn is_named_in(word: &str, host: &str) -> bool {
    let mut labels =
        host.rsplit('.').skip(1).filter(|label| !matches!(*label, "co" | "com" | "org" | "gov"));
    labels.next().is_some_and(|label| {
        let affix = label.strip_prefix(word).or_else(|| label.strip_suffix(word));
        word.len() > 2
            && affix.is_some_and(|affix| {
                matches!(affix.trim_matches('-'), "" | "api" | "apis" | "app" | "hq" | "ai" | "get")
            })
    })
}

/// The well-known service that a credential belongs to, unless the host is that service's.
pub fn foreign_owner(name: &str, host: &str) -> Option<&'static str> {
    let words = words_of(name);
    let (owner, hosts) = OWNERS.iter().find(|(owner, _)| words.iter().any(|word| word == owner))?;
    let registered = host.rsplit('.').nth(1).unwrap_or_default();
    (!hosts.iter().any(|name| registered.starts_with(name))).then_some(owner)
}

fn listed<'n>(names: impl Iterator<Item = &'n String>) -> String {
    let names = ticked(names);
    let more = if names.len() > 3 { " and more" } else { "" };
    format!("{}{more}", names[..names.len().min(3)].join(", "))
}
