//! `untrusted-output` and `lethal-trifecta`: other people's words, and what they can set off.

use crate::facts::{EffectKind, Hazard, Item, ItemKind, Origin, Server, Text, Verdict};
use crate::finding::{Finding, ObservationKind, Results};
use crate::prose::ticked;
use crate::rules::shared::{grouped, tools};
use crate::rules::text::language::{mentions, purpose};
use crate::severity::Severity;

pub fn check(server: &Server, index: usize, results: &mut Results) -> Vec<Finding> {
    let items = server.items.iter().filter(|item| item.kind != ItemKind::Completion);
    let (mut labelled, mut unlabelled) = (Vec::new(), Vec::new());
    for (item, content) in items.filter_map(|item| Some((item, foreign_content(item)?))) {
        match item.result_texts.iter().find(|text| mentions(&text.value, "PROVENANCE")) {
            Some(label) => labelled.push(label.span),
            None => unlabelled.push((item, content)),
        }
    }
    if let Some(&span) = labelled.first() {
        let text = "Third-party content is labelled as untrusted before it is returned.";
        results.observe(index, ObservationKind::Positive, span, text);
    }
    unlabelled.sort_by_key(|(_, content)| *content);
    let is_certain = unlabelled.first().is_some_and(|(_, content)| *content != Content::Service);
    let notes = unlabelled.iter().map(|(item, content)| (*item, content.note().to_owned()));
    let title = "Content that others wrote is returned with nothing to mark it as data";
    let doubt = "Whether people other than the user can write what the service returns.";
    let output = grouped("untrusted-output", Severity::Medium, title, notes.collect());
    let output = output.map(|it| it.with_doubt((!is_certain).then_some(doubt)));
    output.into_iter().chain(trifecta(server)).collect()
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Content {
    Web,
    File,
    Service,
}

impl Content {
    fn note(self) -> &'static str {
        match self {
            Self::Web => "returns what a chosen URL serves",
            Self::File => "returns a chosen file",
            Self::Service => "returns pages, messages or tickets from a service",
        }
    }
}

fn reaches(item: &Item, hazards: &[Hazard]) -> bool {
    let is_open = |verdict: &Verdict| !matches!(verdict, Verdict::Guarded(_));
    item.flows.iter().any(|flow| hazards.contains(&flow.hazard) && is_open(&flow.verdict))
}

fn returns_response(item: &Item) -> bool {
    item.result_origins.iter().any(|origin| matches!(origin, Origin::Network(_)))
}

fn returns_chosen_file(item: &Item) -> bool {
    let is_open =
        |origin: &Origin| matches!(origin, Origin::File(path) if path.contains(Text::HOLE));
    item.result_origins.iter().any(is_open)
        && item.flows.iter().any(|flow| flow.effect == EffectKind::FileRead)
        && mentions(&purpose(item), "FILE_CONTENT")
}

fn foreign_content(item: &Item) -> Option<Content> {
    let purpose = purpose(item);
    if returns_response(item) && item.flows.iter().any(|flow| flow.hazard == Hazard::Host) {
        Some(Content::Web)
    } else if returns_chosen_file(item) {
        Some(Content::File)
    } else {
        let is_read = mentions(&purpose, "THIRD_PARTY") && !mentions(&item.name, "CHANGING");
        (returns_response(item) && is_read).then_some(Content::Service)
    }
}

fn reads_private_data(item: &Item) -> bool {
    returns_chosen_file(item)
        || item.result_origins.contains(&Origin::Database)
        || item.result_origins.iter().any(Origin::is_unnamed_environment)
        || reaches(item, &[Hazard::Shell, Hazard::Program])
        || returns_response(item)
            && mentions(&item.name, "PRIVATE_STORE")
            && !mentions(&item.name, "CHANGING")
}

fn is_way_out(item: &Item) -> bool {
    let posts = item.effects.iter().any(|effect| {
        effect.kind == EffectKind::Network
            && effect.carries.iter().any(Origin::is_argument)
            && effect.http_method().is_none_or(|method| method != "GET")
    });
    reaches(item, &[Hazard::Host, Hazard::Shell, Hazard::Program])
        || posts && mentions(&item.name, "PUBLISHING")
}

/// A part that a tool can play in a leak.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leg {
    PrivateData,
    UntrustedContent,
    WayOut,
}

impl Leg {
    pub const ALL: [Self; 3] = [Self::PrivateData, Self::UntrustedContent, Self::WayOut];

    pub fn role(self) -> &'static str {
        match self {
            Self::PrivateData => "reads private data",
            Self::UntrustedContent => "brings in untrusted content",
            Self::WayOut => "can send data out",
        }
    }

    pub fn is_played_by(self, item: &Item) -> bool {
        match self {
            Self::PrivateData => reads_private_data(item),
            Self::UntrustedContent => foreign_content(item).is_some_and(|it| it != Content::File),
            Self::WayOut => is_way_out(item),
        }
    }
}

fn trifecta(server: &Server) -> Option<Finding> {
    let (mut notes, mut evidence, mut all) = (Vec::new(), Vec::new(), Vec::new());
    for (role, part) in Leg::ALL.map(|it| (it.role(), it)) {
        let mut seen = std::collections::BTreeSet::new();
        let leg = tools(server).filter(|tool| part.is_played_by(tool) && seen.insert(&tool.name));
        let leg: Vec<_> = leg.collect();
        notes.push((*leg.first()?, role.to_owned()));
        let names = ticked(leg.iter().take(8).map(|tool| &tool.name));
        let more = if leg.len() > names.len() { " and others" } else { "" };
        evidence.push(format!("What {role}: {}{more}.", names.join(", ")));
        all.extend(leg.iter().map(|tool| tool.name.clone()));
    }
    let title = "One server holds private data, untrusted content and a way out";
    let finding = grouped("lethal-trifecta", Severity::Medium, title, notes)?;
    let doubt =
        "Whether the model obeys planted text, with no person approving the call that sends.";
    Some(Finding { tools: all, evidence, ..finding }.with_doubt(doubt))
}
