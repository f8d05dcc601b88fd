//! The entries of clients' configs in one report: a table, what is wrong in the configs themselves,
//! and then what the format can hold of each server.

use indexmap::IndexSet;
use serde::Serialize;
use serde_json::json;

use super::several::{self, Attempt};
use super::{Format, Style, html, markdown, policy, terminal, words};
use crate::error::Error;
use crate::review::{Decision, Entry, Finding, Review, SCHEMA_VERSION};
use crate::severity::Severity;

const MARKDOWN: &str = include_str!("../../templates/entries.md.j2");
const PAGE: &str = include_str!("../../templates/entries.html.j2");

/// Its path is safe to show.
#[derive(Serialize)]
pub struct ConfigRead {
    pub path: String,
    pub client: Option<&'static str>,
    pub entries: usize,
}

#[derive(Serialize)]
pub struct Row<'r> {
    #[serde(flatten)]
    pub cells: several::Row,
    /// What was reviewed for the entry.
    pub source: Option<&'r str>,
    pub entry: Option<&'r Entry>,
    #[serde(skip)]
    pub review: Option<&'r Review>,
}

impl<'r> Row<'r> {
    fn of(attempt: &'r Attempt) -> Self {
        let (mut cells, review) = (several::Row::of(attempt), attempt.as_ref().ok());
        let Some((review, entry)) = review.and_then(|it| Some((it, it.entry.as_ref()?))) else {
            return Self { cells, source: None, entry: None, review };
        };
        cells.target = entry.name.to_string();
        let offered = review.items().filter(|it| !review.is_denied(&it.name));
        cells.powers = offered.flat_map(|it| &it.powers).map(|it| it.kind).collect();
        cells.what_to_change = what_to_change(review, entry);
        if let Some(reason) = &entry.not_reviewed {
            (cells.decision, cells.tools, cells.complete) = (None, None, false);
            cells.error = Some(reason.to_string());
        }
        let source = entry.not_reviewed.is_none().then_some(&*review.target.name);
        Self { cells, source, entry: Some(entry), review: Some(review) }
    }

    pub fn outcome(&self) -> String {
        if self.entry.is_some_and(|it| it.disabled) {
            "turned off".into()
        } else {
            self.cells.outcome()
        }
    }

    /// The open findings that lie in the config.
    pub fn remarks(&self) -> impl Iterator<Item = &'r Finding> + use<'r> {
        let (entry, findings) = (self.entry, self.review.into_iter().flat_map(|it| &it.findings));
        findings.filter(move |it| entry.is_some_and(|entry| entry.change_for(it).is_some()))
    }

    /// Why it was not reviewed, and what to do about that.
    pub fn excuse(&self) -> Option<String> {
        let reason =
            self.cells.error.as_ref().filter(|_| !self.entry.is_some_and(|it| it.disabled))?;
        let remedy =
            self.review.and_then(|it| it.gaps.first()).map(|it| format!(" {}.", it.remedy));
        Some(words::sentence(reason) + &remedy.unwrap_or_default())
    }
}

/// The edits that the config needs, then the controls that the server itself needs, then advice.
fn what_to_change(review: &Review, entry: &Entry) -> Option<String> {
    let edits = |is_urgent: bool| {
        let notable = review
            .findings
            .iter()
            .filter(move |it| it.severity >= Severity::Medium && it.decides() == is_urgent);
        notable.filter_map(|it| entry.change_for(it)).map(ToString::to_string)
    };
    let mut changes: IndexSet<_> = edits(true).collect();
    let is_in_config = |id: &String| {
        review.findings.iter().any(|it| it.id == *id && entry.change_for(it).is_some())
    };
    let mut controls = review.verdict.controls.clone();
    controls.retain(|it| it.findings.is_empty() || !it.findings.iter().all(is_in_config));
    match review.verdict.decision {
        _ if entry.not_reviewed.is_some() => {}
        Decision::Adopt if edits(false).next().is_some() => {}
        Decision::DoNotAdopt => return Some("remove it".into()),
        _ => _ = changes.insert(several::what_to_change(review, &controls)),
    }
    changes.extend(edits(false));
    changes.retain(|it| !it.is_empty());
    (!changes.is_empty()).then(|| Vec::from_iter(changes).join("; "))
}

pub fn render(
    configs: &[ConfigRead],
    attempts: &[Attempt],
    format: Format,
    style: Style,
) -> Result<String, Error> {
    let rows = Vec::from_iter(attempts.iter().map(Row::of));
    let reviewed = || rows.iter().filter(|it| it.cells.error.is_none()).filter_map(|it| it.review);
    let each =
        || reviewed().map(|it| super::render(it, format, style)).collect::<Result<Vec<_>, _>>();
    let context = |sections: &[Option<String>]| -> minijinja::Value {
        let shown = rows.iter().enumerate().map(|(at, row)| {
            json!({
                "section": sections.get(at),
                "row": row,
                "outcome": row.outcome(),
                "powers": row.cells.powers_in_words(),
                "excuse": row.excuse(),
                "remarks": Vec::from_iter(row.remarks()),
            })
        });
        minijinja::value::Serde(json!({"configs": configs, "entries": Vec::from_iter(shown)}))
            .into()
    };
    Ok(match format {
        Format::Terminal if style.verbose => {
            [vec![terminal::entries(configs, &rows, style)], each()?].concat().join("\n")
        }
        Format::Terminal => terminal::entries(configs, &rows, style),
        Format::Markdown => markdown::render(MARKDOWN, context(&[]))? + "\n" + &each()?.join("\n"),
        Format::Html => {
            let section = |(number, row): (usize, &Row)| {
                let review = row.review.filter(|_| row.cells.error.is_none());
                review.map(|it| html::section(it, number)).transpose()
            };
            let sections = (1..).zip(&rows).map(section).collect::<Result<Vec<_>, _>>()?;
            html::render(PAGE, context(&sections))?
        }
        Format::Json => {
            // An entry that was not reviewed has a review only to hold its findings.
            let is_told = |row: &&Row| {
                row.cells.error.is_none()
                    || row.review.is_some_and(|it| it.all_findings().next().is_some())
            };
            let reviews =
                rows.iter().filter(is_told).filter_map(|it| it.review).map(Review::by_cause);
            super::json(&json!({
                "schema_version": SCHEMA_VERSION,
                "configs": configs,
                "comparison": rows,
                "reviews": Vec::from_iter(reviews),
            }))
        }
        Format::Summary => {
            let line = |(number, row): (usize, &Row)| {
                let findings =
                    row.cells.findings.as_ref().map(|it| format!(" Open findings: {it}."));
                format!("- Entry {number}: {}.{}\n", row.outcome(), findings.unwrap_or_default())
            };
            let read = format!("- Read: {}.\n", words::count(configs.len(), "config"));
            std::iter::once(read).chain((1..).zip(&rows).map(line)).collect()
        }
        // The maintainer of a server cannot mend its user's config.
        Format::Advisory => {
            let own = rows.iter().filter(|it| it.cells.error.is_none()).filter_map(|row| {
                let mut review = row.review?.clone();
                review
                    .findings
                    .retain(|it| row.entry.is_none_or(|entry| entry.change_for(it).is_none()));
                Some(super::render(&review, format, style))
            });
            own.collect::<Result<Vec<_>, _>>()?.join("\n")
        }
        Format::Policy => {
            let left_out = rows
                .iter()
                .filter_map(|it| Some((it.cells.target.clone(), it.cells.error.clone()?)));
            let left_out = Vec::from_iter(left_out);
            policy::render(&Vec::from_iter(reviewed()), &Vec::from_iter(&left_out), style.client)?
        }
        Format::Sarif | Format::Github | Format::Patch => several::render(attempts, format, style)?,
    })
}
