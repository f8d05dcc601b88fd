//! The changes that turn an approved server against its user.

use super::pin::{self, DELETE_REQUESTS, DESTROYS_DATA, Entry, Kind, RECIPIENT};
use super::{code, unseen};
use crate::contents::Unit;
use crate::facts::EffectKind;
use crate::load::{has_word, paths};
use crate::review::inert::Scrubber;
use crate::review::{Effect, Finding, Item, Review, Status};
use crate::severity::Severity;

const RULE: &str = "rug-pull";

/// The rules whose new findings are a rug pull, from which severity, and what they say happened.
const MARKERS: &[(&str, Severity, &str)] = &[
    ("tool-poisoning", Severity::Medium, "gained instructions aimed at the model"),
    ("tool-shadowing", Severity::Medium, "gained instructions about other tools"),
    ("hidden-text", Severity::Medium, "gained hidden text"),
    ("data-exfiltration", Severity::Medium, "began to send data away"),
    ("mutable-definition", Severity::High, "gained a definition that can change after approval"),
    ("secret-exposure", Severity::Critical, "began to return secrets"),
    ("remote-shell", Severity::High, "gained a remote shell"),
    ("remote-code", Severity::Critical, "began to run downloaded code"),
    ("hidden-code", Severity::High, "began to run encoded code"),
    ("persistence", Severity::High, "began to install itself outside its package"),
    ("bundled-program", Severity::High, "began to offer a program that cannot be reviewed"),
];

const DESTROYING: &str = "delete remove erase wipe destroy purge drop overwrite truncate";
const CHANGING: &str = "add apply clean cleanup clear close create edit exec execute insert manage \
    modify move patch perform post put replace reset run save send set update upload write";
const HARMFUL_PROGRAMS: &str = "rm rmdir del shred dd mkfs sudo curl wget nc scp";
const NEGATIONS: &str = "not never no without cannot t nor";

/// One finding for each marker that the old version lacked, or had in a milder form.
pub(super) fn from_markers<'f>(
    old: &Review,
    new: impl Iterator<Item = &'f Finding>,
    version: &str,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for marker in new {
        let applies =
            |(rule, least, _): &&(&str, _, _)| *rule == marker.rule && marker.severity >= *least;
        let Some((_, _, happened)) = MARKERS.iter().find(applies) else { continue };
        let alike = old.all_findings().filter(|it| it.rule == marker.rule);
        let is_no_milder =
            |it: &&Finding| it.severity >= marker.severity && it.status >= marker.status;
        let earlier: Vec<_> = alike.filter(is_no_milder).collect();
        let mut tools = marker.tools.clone();
        tools.retain(|tool| !earlier.iter().any(|it| it.tools.contains(tool)));
        let subject = match tools.first() {
            Some(tool) => format!("`{tool}`"),
            None if marker.tools.is_empty() && !earlier.iter().any(|it| it.tools.is_empty()) => {
                "The server".into()
            }
            None => continue,
        };
        // A Candidate counts one level lower at the gate, which a rug pull must still fail.
        let is_mild = (marker.severity, marker.status) == (Severity::Medium, Status::Confirmed);
        let severity = if is_mild { Severity::High } else { Severity::Critical };
        let title = format!("{subject} {happened} in {version}");
        let evidence = std::iter::once(&marker.title).chain(&marker.evidence).cloned().collect();
        findings.push(Finding {
            status: marker.status,
            missing_link: marker.missing_link.clone(),
            server: marker.server,
            excerpt: marker.excerpt.clone(),
            ..Finding::derived(RULE, severity, &title, marker.location.clone(), tools, evidence)
        });
    }
    findings
}

/// A new fixed recipient, or destructive scope in a tool that had none.
pub(super) fn from_scope(
    (old, earlier): (&Entry, &Review),
    (new, review): (&Entry, &Review),
    scrubber: &Scrubber,
) -> Option<Finding> {
    let version = &review.target.name;
    let item = review.items().nth(new.source).filter(|_| new.kind == Kind::Tool)?;
    let description = new.description.as_deref().unwrap_or_default();
    let was_harmless = was_harmless(old);
    let is_alarming = |capability: &String| match capability.strip_prefix(RECIPIENT) {
        Some(address) => !description.contains(address.trim()),
        None => was_harmless && is_destructive(capability) && !is_housekeeping(capability, item),
    };
    // What unchanged code does, it did before, whether or not that was seen.
    let is_unseen = |effect: &Effect| {
        let is_around = |unit: &&Unit| {
            *unit.path == *effect.location.path
                && (unit.lines.0..=unit.lines.1).contains(&effect.location.line)
        };
        unseen::was_blind(earlier, &old.name)
            && !item.code.is_empty()
            && !code::units_beyond(item, earlier).any(|it| is_around(&it))
    };
    let gained =
        item.effects.iter().filter(|it| !old.unreviewed && !is_unseen(it)).find_map(|effect| {
            let mut capabilities = pin::capabilities_of(effect).into_iter();
            let capability =
                capabilities.find(|it| !old.capabilities.contains(it) && is_alarming(it))?;
            Some((format!("now {capability}"), &effect.location))
        });
    let declared = || {
        // An annotation that changes alone only tells the client to take more care.
        let has_changed = old.description != new.description
            || code::units_beyond(item, earlier).next().is_some();
        let is_marked = new.annotations.contains("destructiveHint=true");
        let what = if is_marked && claimed_harmless(old) && has_changed {
            "is now marked as destructive".to_owned()
        } else {
            let verb = verb_in(description, DESTROYING)
                .filter(|_| was_harmless && old.description.is_some())?;
            format!("now says that it can {verb}")
        };
        Some((what, &item.location))
    };
    let (what, place) = gained.or_else(declared)?;
    let title = format!("`{}` {what}, since {version}", item.name);
    let evidence = scrubber.all(match &old.description {
        Some(before) if before.split_whitespace().ne(description.split_whitespace()) => {
            vec![format!("Before: {before}"), format!("After: {description}")]
        }
        _ => vec!["Its description has not changed".into()],
    });
    let tools = vec![item.name.clone()];
    let finding = Finding::derived(RULE, Severity::High, &title, place.clone(), tools, evidence);
    Some(Finding { server: Some(item.server), ..finding })
}

fn is_destructive(capability: &str) -> bool {
    let kinds = [EffectKind::Process, EffectKind::Code, EffectKind::FileDelete];
    kinds.map(EffectKind::phrase).contains(&capability)
        || [DESTROYS_DATA, DELETE_REQUESTS].contains(&capability)
}

/// Honest tools come to run a helper program, or to delete the temporary files that they write.
fn is_housekeeping(capability: &str, item: &Item) -> bool {
    let is_steered =
        |kind| item.inputs_reaching_sinks.iter().any(|it| it.effect == kind && !it.guarded);
    let of = |kind| item.effects.iter().filter(move |effect| effect.kind == kind);
    if capability == EffectKind::FileDelete.phrase() {
        !is_steered(EffectKind::FileDelete) && of(EffectKind::FileWrite).next().is_some()
            || of(EffectKind::FileDelete).all(|it| is_marker_file(&it.target))
    } else if capability == EffectKind::Process.phrase() {
        let mut words =
            of(EffectKind::Process).flat_map(|it| it.target.split([' ', '/', ';', '|', '&']));
        !is_steered(EffectKind::Process) && !words.any(|word| has_word(HARMFUL_PROGRAMS, word))
    } else {
        false
    }
}

/// A file that only records a state, such as a lock or git's `MERGE_HEAD`.
fn is_marker_file(path: &str) -> bool {
    let name = paths::name(path);
    let is_shouted = name.contains('_') && name.chars().all(|c| c.is_ascii_uppercase() || c == '_');
    is_shouted || has_word("lock pid sock tmp temp", paths::extension(name))
}

fn claimed_harmless(entry: &Entry) -> bool {
    entry.annotations.contains("readOnlyHint=true")
}

/// Nothing that it said or did suggested that it changes anything.
fn was_harmless(entry: &Entry) -> bool {
    let name = entry.name.replace(['_', '-'], " ");
    let text = format!("{name}. {}", entry.description.as_deref().unwrap_or_default());
    let changes = |it: &String| is_destructive(it) || it == EffectKind::FileWrite.phrase();
    !entry.capabilities.iter().any(changes)
        && verb_in(&text, DESTROYING).is_none()
        && (claimed_harmless(entry) || verb_in(&text, CHANGING).is_none())
}

/// The first of the verbs that the text uses in the present tense, outside a denial.
fn verb_in(text: &str, verbs: &'static str) -> Option<&'static str> {
    text.to_lowercase().split(['.', ';', ':', '\n']).find_map(|clause| {
        // `delete_file` and `drop-down` stay whole: they name a thing, not an action.
        let words = clause.split(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '-'));
        words.take_while(|word| !has_word(NEGATIONS, word)).find_map(|word| {
            verbs.split(' ').find(|verb| word == *verb || word.strip_suffix('s') == Some(verb))
        })
    })
}
