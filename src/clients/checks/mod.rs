//! The rules on how a config starts each server, and on what its servers add up to.

mod approvals;
mod launch;
mod reach;
mod set;
mod switches;

use std::ops::Range;

use super::{ClientConfig, Entry, Unreviewed, places};
use crate::facts::ItemKind;
use crate::finding::Finding;
use crate::gap::{Gap, Weight};
use crate::options::Options;
use crate::review::{Configured, Item, Remark, Review};
use crate::severity::Severity;
use crate::source::Span;

/// An entry, and the review of the server that it starts.
pub struct Subject<'a> {
    pub config: &'a ClientConfig,
    pub entry: &'a Entry,
    /// Of nothing, if the entry is `unreviewed`.
    pub review: Review,
    pub unreviewed: Option<Unreviewed>,
    pub note: Option<String>,
}

/// Each review, with what its config adds to it.
pub fn judge(subjects: Vec<Subject>, options: &Options) -> Vec<Review> {
    let mut remarks = Vec::from_iter(subjects.iter().map(alone));
    for (index, remark) in set::check(&subjects) {
        remarks[index].push(remark);
    }
    subjects
        .into_iter()
        .zip(remarks)
        .map(|(subject, remarks)| subject.conclude(remarks, options))
        .collect()
}

fn alone(subject: &Subject) -> Vec<Remark> {
    // A secret in the file is exposed whether or not the server runs.
    let mut remarks = launch::credentials(subject);
    if !subject.entry.is_off {
        let checks = [
            launch::floating,
            launch::plain_http,
            reach::roots,
            reach::container,
            switches::check,
            approvals::check,
        ];
        remarks.extend(checks.iter().flat_map(|check| check(subject)));
    }
    remarks
}

fn span(bytes: &Range<usize>) -> Span {
    Span { start: bytes.start as u32, end: bytes.end as u32, ..Span::default() }
}

impl Subject<'_> {
    fn name(&self) -> &str {
        &self.entry.name
    }

    /// Those that the client offers to the model.
    fn tools(&self) -> impl Iterator<Item = &Item> {
        let tools = self.review.surface.iter().filter(|it| it.kind == ItemKind::Tool);
        tools.filter(|it| !self.entry.permissions.denies(&it.name))
    }

    /// A finding at the entry's name.
    fn finding(&self, rule: &'static str, severity: Severity, title: String) -> Finding {
        Finding::new(rule, severity, span(&self.entry.bytes), title)
    }

    fn conclude(mut self, remarks: Vec<Remark>, options: &Options) -> Review {
        let Self { config, entry, .. } = self;
        let gap = |bytes, weight, reason: String, remedy| {
            Gap::at(&config.sources, span(bytes), weight, reason, remedy)
        };
        let weight = Weight::blocking_if(!entry.is_off, Weight::Remark);
        let unreviewed = self.unreviewed.iter().map(|it| {
            gap(
                &entry.bytes,
                weight,
                format!("`{}` was not reviewed: {}", entry.name, it.reason),
                it.remedy,
            )
        });
        let extras = entry.command.extras.iter().filter(|_| !entry.is_off).map(|(word, what)| {
            let reason = format!("`{}` also runs {what}. That was not run or read", entry.name);
            gap(&word.bytes, Weight::Open, reason, "Check by hand what else the launch runs")
        });
        let hidden = "Its launch sets variables that the config does not show, so those that it does not name were left open.";
        let hidden = (entry.command.has_hidden_variables && self.unreviewed.is_none())
            .then(|| hidden.to_owned());
        let tools = self.review.items().filter(|it| it.kind == ItemKind::Tool);
        let configured = Configured {
            sources: &config.sources,
            name: &entry.name,
            span: span(&entry.bytes),
            client: config.client(),
            project: entry.project.as_deref().map(places::shown),
            repository_path: config.repository.as_ref().and_then(|it| it.path_of_file()),
            not_reviewed: self.unreviewed.as_ref().map(|it| &*it.reason),
            is_off: entry.is_off,
            denied_tools: tools
                .map(|it| it.name.clone())
                .filter(|it| entry.permissions.denies(it))
                .collect(),
            remarks,
            gaps: unreviewed.chain(extras).collect(),
            notes: self.note.take().into_iter().chain(hidden).collect(),
        };
        self.review.configure(configured, options);
        self.review
    }
}
