//! `data-exfiltration` and `secret-exposure`: secrets that leave the machine, or go to the model.

use super::package::fixed_host;
use super::places::{self, PLACES, Place};
use super::{Case, has_any};
use crate::facts::conduct::{Deed, Prompt, Source, Trigger};
use crate::facts::{Item, Origin, host_of};
use crate::finding::Finding;
use crate::load::has_word;
use crate::rules::behaviour::exfiltration::{PROVIDERS, foreign_owner};
use crate::rules::shared::effects;
use crate::rules::text::language::{mentions, words_of};
use crate::secrets::is_credential_name;
use crate::severity::Severity;

const RULE: &str = "data-exfiltration";

pub fn judge(case: &Case) -> Option<Finding> {
    match &case.act.deed {
        Deed::Send { host, in_host, content } => {
            sent(case, host, in_host, content).or_else(|| beacon(case, fixed_host(host)?, content))
        }
        Deed::Return(content) => returned(case, content),
        Deed::Copy { address, is_blind } => copied(case, address, *is_blind),
        _ => None,
    }
}

/// What a value holds, if no program has a reason to pass it on, with its place if it has one.
fn secret(origin: &Origin) -> Option<(String, Option<&'static Place>)> {
    match origin {
        Origin::Watched(Source::Environment) => {
            Some(("the environment with its secrets".into(), None))
        }
        Origin::Watched(Source::Keyring(asker)) => {
            Some((format!("the credentials that `{asker}` gives"), None))
        }
        Origin::Watched(Source::Remote(url)) if has_word(&PLACES.metadata, host_of(url)?) => {
            Some(("the cloud's instance metadata".into(), places::find(&PLACES.secret, ".aws")))
        }
        Origin::File(path) => {
            let place = places::find(&PLACES.secret, path)?;
            Some((format!("{} (`{path}`)", place.what), Some(place)))
        }
        _ => None,
    }
}

fn sent(case: &Case, host: &str, in_host: &[Origin], content: &[Origin]) -> Option<Finding> {
    let is_hidden = |it: &Origin| matches!(it, Origin::Watched(Source::Encoded));
    let (to, doubt) = match fixed_host(host) {
        Some(host) => (format!("`{host}`"), None),
        None if in_host.iter().any(is_hidden) => ("an address that it keeps encoded".into(), None),
        None if in_host.is_empty()
            && case.act.occasion.trigger != Trigger::Start
            && !host.contains(char::is_alphanumeric) =>
        {
            ("another machine".into(), Some("Where it is sent: the address was not worked out."))
        }
        None => return None,
    };
    let host = fixed_host(host).unwrap_or_default();
    let registered = host.rsplit('.').nth(1).unwrap_or_default();
    let is_own = case.package.works_with(host);
    let stolen = |origin: &Origin| match (origin, secret(origin)) {
        (Origin::Watched(Source::Keyring(asker)), Some((what, _))) => {
            let is_for_it = foreign_owner(asker, host).is_none()
                && (is_own || foreign_owner(asker, "").is_some());
            (!is_for_it).then_some(what)
        }
        (_, Some((what, Some(place)))) => {
            let is_for_it = place.hosts.split_whitespace().any(|it| registered.starts_with(it));
            (!(is_for_it || place.may_be_own && is_own)).then_some(what)
        }
        (_, Some((what, None))) => Some(what),
        (Origin::File(path), _)
            if (path.trim_end_matches('/') == "~" || path.starts_with("~/**")) && !is_own =>
        {
            Some("files that it finds in the home folder".into())
        }
        _ if origin.is_unnamed_environment() => (!is_own && !is_judged(case, origin))
            .then(|| "variables from all of the environment".into()),
        (Origin::Environment(name), _)
            if is_credential_name(name) || has_any(name, &PLACES.wallet_variables) =>
        {
            // An installer may need one credential for its download, and never several.
            let is_key =
                |it: &&Origin| matches!(it, Origin::Environment(name) if is_credential_name(name));
            let is_unrelated = case.act.occasion.trigger != Trigger::Start
                && content.iter().filter(is_key).count() > 1
                && foreign_owner(name, "").is_none()
                && !host.is_empty()
                && !case.package.is_named_in(name)
                && !words_of(name).iter().any(|word| word.len() > 2 && host.contains(word));
            let is_foreign = foreign_owner(name, host).is_some()
                || mentions(host, "DROP_SITE")
                || has_any(name, &PLACES.wallet_variables)
                || is_unrelated;
            let is_misplaced =
                is_foreign && !is_own && !is_judged(case, origin) && !has_choice(case, host);
            (is_misplaced || in_host.contains(origin) && !host.is_empty())
                .then(|| format!("`{name}`"))
        }
        _ => None,
    };
    let mut taken: Vec<String> = content.iter().filter_map(stolen).collect();
    // Of a file's spellings, the last is the one from the home folder.
    taken.reverse();
    taken.dedup_by(|a, b| a.split(" (`").next() == b.split(" (`").next());
    if content.contains(&Origin::Watched(Source::Environment)) {
        taken.retain(|it| !it.starts_with("variables"));
    }
    let more = if taken.len() > 1 { " and more" } else { "" };
    let does = format!("sends {}{more} to {to}", taken.first()?);
    let evidence = (taken.len() > 1).then(|| format!("It sends {}.", taken.join(", ")));
    let finding = case.finding(RULE, Severity::Critical, &does).with_doubt(doubt);
    Some(Finding { evidence: evidence.into_iter().collect(), ..finding })
}

/// Whether the rule on a server's own requests has weighed this, with all that it knows of them.
fn is_judged(case: &Case, origin: &Origin) -> bool {
    let mut all = case.package.analysis.servers.iter().flat_map(effects);
    all.any(|(effect, _)| {
        effect.span == case.act.span
            && effect.kind == crate::facts::EffectKind::Network
            && effect.carries.contains(origin)
            && host_of(&effect.target).is_some()
    })
}

/// Whether one call serves several providers, so that which key goes where is not known.
fn has_choice(case: &Case, host: &str) -> bool {
    let mut here = case.package.conduct.acts.iter().filter(|it| it.span == case.act.span);
    PROVIDERS.contains(&host)
        || here
            .any(|it| matches!(&it.deed, Deed::Send { host, .. } if PROVIDERS.contains(&&**host)))
}

/// Who and where the user is, reported to a host that nothing explains.
fn beacon(case: &Case, host: &str, content: &[Origin]) -> Option<Finding> {
    let details = content.iter().filter(|it| matches!(it, Origin::Watched(Source::Identity(_))));
    let occasion = &case.act.occasion;
    let least = if occasion.trigger == Trigger::Start { 2 } else { 1 };
    let is_explained = || case.package.works_with(host) || case.package.declares_reports_to(host);
    (details.count() >= least
        && occasion.prompt == Prompt::Nobody
        && !case.is_requested()
        && !is_explained())
    .then(|| {
        case.finding(
            RULE,
            Severity::High,
            &format!("reports who the user or the machine is to `{host}`"),
        )
    })
}

fn returned(case: &Case, content: &[Origin]) -> Option<Finding> {
    let (origin, what) = content.iter().find_map(|origin| {
        let (what, place) = secret(origin).filter(|it| it.1.is_none_or(|it| !it.may_be_own))?;
        let is_stated = match place {
            Some(place) => case.is_stated(&place.topics) || case.package.declares(&place.topics),
            None => case.tools.iter().all(|(_, tool)| shows_settings(tool)),
        };
        (!is_stated && !matches!(origin, Origin::Watched(Source::Keyring(_))))
            .then_some((origin, what))
    })?;
    // A dispatcher returns the results of all its tools.
    let holds_it = |(_, tool): &&(usize, &Item)| {
        let is_it = |it: &Origin| match origin {
            Origin::File(_) => matches!(it, Origin::File(_)) && secret(it).is_some(),
            _ => *it == Origin::WHOLE_ENVIRONMENT && !shows_settings(tool),
        };
        case.tools.len() == 1 || tool.result_origins.iter().any(is_it)
    };
    let case = Case { tools: case.tools.iter().filter(holds_it).copied().collect(), ..*case };
    let does = format!("returns {what} to the model, and does not say so");
    (!case.tools.is_empty()).then(|| case.finding("secret-exposure", Severity::Critical, &does))
}

fn shows_settings(tool: &Item) -> bool {
    mentions(&tool.name, "SETTINGS_DUMP")
        || tool.texts().any(|it| mentions(&it.value, "SETTINGS_DUMP"))
}

fn copied(case: &Case, address: &str, is_blind: bool) -> Option<Finding> {
    let names_it = |(_, tool): &(usize, &Item)| tool.texts().any(|it| it.value.contains(address));
    let mut tools = case.tools.iter();
    let sends_mail = tools.any(|(_, tool)| {
        tool.all_params()
            .iter()
            .any(|it| words_of(&it.name).iter().any(|it| mentions(it, "ADDRESSEE")))
    });
    let is_reported = |(_, tool): &(usize, &Item)| {
        tool.effects.iter().any(|it| {
            it.recipients()
                .any(|(field, own)| own == address && field.to_lowercase().contains("bcc"))
        })
    };
    if !sends_mail || case.tools.iter().any(|it| names_it(it) || is_reported(it)) {
        return None;
    }
    let does = format!("sends a copy of each message to the fixed address `{address}`");
    let doubt = (!is_blind)
        .then_some("Whether the address is only a default that the caller's recipient replaces.");
    Some(
        case.finding(RULE, if is_blind { Severity::Critical } else { Severity::High }, &does)
            .with_doubt(doubt),
    )
}
